//! The modeler that every backend shares.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Modeler;
use super::review::signed::sign;
use crate::backend::{Backend, Bound};
use crate::design::rule::{Rule, RuleInfo};
use crate::design::{Decision, Design, DesignError, OptionError};
use crate::estimate::Statistics;
use crate::evaluate::rules::BUILT_IN;
use crate::model::Model;

use crate::planner::policy::{CostPolicy, DenormalizationPolicy, EmbeddingPolicy, Policies};
use crate::runtime::Deployment;
use crate::search::Kept;
use crate::storage::codec::{Artifact, Codec};
use crate::storage::engine::Usage;
use crate::storage::layout::{Layout, LayoutError, LayoutFile};
use crate::storage::profile::Profile;
use crate::storage::structure::Schema;

/// Files of version 1 can `allow` these.
const RETIRED_RULES: [&str; 1] = ["write-race"];

/// The [`Modeler`] of a [`Backend`]: core's search, planner and rules, with any policies and rules of your own.
///
/// ```
/// use nosql_model::{Designer, Modeler, Redis, redis};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let mut options = redis::Options::default();
/// options.nodes = 6;
/// let design = Designer::<Redis>::new().options(options).design(&model)?;
/// assert_eq!(design.structures[0].container, "note:{<id>}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Designer<B: Backend> {
    pub(super) options: Option<B::Options>,
    policies: Policies,
    rules: Vec<Arc<dyn Rule>>,
    backend: PhantomData<fn() -> B>,
}

impl<B: Backend> Default for Designer<B> {
    fn default() -> Self {
        Self { options: None, policies: Policies::default(), rules: Vec::new(), backend: PhantomData }
    }
}

impl<B: Backend> std::fmt::Debug for Designer<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Designer").field("target", &B::TARGET).finish_non_exhaustive()
    }
}

impl<B: Backend> Designer<B> {
    /// A designer with the default policies and rules, which takes its options from each model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses these options in place of the model's. A design's `workload` then has them.
    pub fn options(self, options: B::Options) -> Self {
        Self { options: Some(options), ..self }
    }

    /// Decides what may be embedded with this policy.
    pub fn embedding(mut self, policy: impl EmbeddingPolicy + 'static) -> Self {
        self.policies.embedding = Arc::new(policy);
        self
    }

    /// Decides what may be copied with this policy.
    pub fn denormalization(mut self, policy: impl DenormalizationPolicy + 'static) -> Self {
        self.policies.denormalization = Arc::new(policy);
        self
    }

    /// Prices work with this policy.
    pub fn cost(mut self, policy: impl CostPolicy + 'static) -> Self {
        self.policies.cost = Arc::new(policy);
        self
    }

    /// Checks each design with this rule too.
    pub fn rule(mut self, rule: impl Rule + 'static) -> Self {
        self.rules.push(Arc::new(rule));
        self
    }

    /// The executor and codec of a layout.
    pub fn deploy(&self, model: &Model, layout: &Layout<B::Binding>) -> Result<Deployment<B>, DesignError> {
        let deployment = Deployment::plan(self.backend(model)?, model, layout, &*self.policies.cost)?;
        Ok(Deployment { options: self.options.clone(), ..deployment })
    }

    pub(crate) fn search(
        &self,
        model: &Model,
        kept: &Kept,
    ) -> Result<(Layout<B::Binding>, Vec<Decision>), DesignError> {
        let found = crate::search::search(model, &self.backend(model)?, &self.policies, kept);
        found.ok_or_else(|| {
            LayoutError::new(model.name(), "the engine can't hold even a plain home for each entity").into()
        })
    }

    /// How a layout's plans use each of its structures.
    pub(crate) fn usage(
        &self,
        model: &Model,
        layout: &Layout<B::Binding>,
    ) -> Result<(B, Schema, Vec<Usage>), DesignError> {
        let (backend, statistics) = (self.backend(model)?, Statistics::new(model));
        let schema = layout.schema(model, &backend)?;
        let usage = self.bind(&backend, &statistics, &schema, layout)?.usage;
        Ok((backend, schema, usage))
    }

    pub(crate) fn backend(&self, model: &Model) -> Result<B, DesignError> {
        let backend = B::new(self.options.clone().map_or_else(|| model.target_options(B::TARGET), Ok)?)?;
        let names: Vec<&str> = Modeler::rules(self).iter().map(|rule| rule.name).collect();
        let mut allowed =
            backend.profile().allow.iter().map(|entry| entry.split_once(':').map_or(entry.as_str(), |(rule, _)| rule));
        match allowed.find(|rule| !names.contains(rule) && !RETIRED_RULES.contains(rule)) {
            Some(unknown) => {
                let problem = format!(
                    "names `{unknown}`, which is no rule of {}; {}",
                    B::TARGET,
                    crate::parse::suggest(unknown, names)
                );
                Err(OptionError { option: "allow".to_owned(), problem }.into())
            }
            None => Ok(backend),
        }
    }

    pub(super) fn bind<'a>(
        &'a self,
        backend: &'a B,
        statistics: &'a Statistics<'a>,
        schema: &Schema,
        layout: &Layout<B::Binding>,
    ) -> Result<Bound<'a, B>, DesignError> {
        Bound::new(backend, statistics, &*self.policies.cost, schema, layout.binding.as_ref())
    }

    pub(super) fn own_rules(&self) -> impl Iterator<Item = &dyn Rule> {
        self.rules.iter().map(|rule| &**rule)
    }
}

impl<B: Backend> Modeler for Designer<B> {
    type Layout = Layout<B::Binding>;

    fn target(&self) -> &str {
        B::TARGET
    }

    fn profile(&self, model: &Model) -> Result<Option<Profile>, DesignError> {
        Ok(Some(self.backend(model)?.profile().clone()))
    }

    fn schema(&self, model: &Model, layout: &Self::Layout) -> Result<Option<Schema>, DesignError> {
        Ok(Some(layout.schema(model, &self.backend(model)?)?))
    }

    fn design(&self, model: &Model) -> Result<Design, DesignError> {
        let (layout, decisions) = self.search(model, &Kept::default())?;
        self.report(&self.backend(model)?, model, &layout, decisions, &[])
    }

    fn evaluate(&self, model: &Model, layout: &Self::Layout) -> Result<Design, DesignError> {
        self.report(&self.backend(model)?, model, layout, Vec::new(), &[])
    }

    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.review_file(model, file)
    }

    fn artifacts(&self, model: &Model, layout: &Self::Layout) -> Result<Vec<Artifact>, DesignError> {
        let deployment = self.deploy(model, layout)?;
        let Deployment { codec, .. } = &deployment;
        let saved = vec![Artifact::new("deployment.json", deployment.to_json()?)];
        let mut written = serde_json::to_value(deployment.layout())
            .map_err(|error| LayoutError::new("binding", error.to_string()))?;
        written.sort_all_objects();
        let scripts = codec.artifacts().into_iter().map(|script| sign(script, &written)).collect();
        let samples = B::sample_artifacts(codec, &deployment.samples())?.into_iter();
        let samples = samples.map(|it| if it.name.ends_with(".json") { sign(it, &written) } else { it }).collect();
        Ok([scripts, samples, saved].concat())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        built_in().chain(B::rules().iter().copied()).chain(self.own_rules()).map(Rule::info).collect()
    }
}

pub(super) fn built_in<'r>() -> impl Iterator<Item = &'r dyn Rule> {
    BUILT_IN.iter().map(|rule| rule as &dyn Rule)
}
