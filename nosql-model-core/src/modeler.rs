//! What designs for one target, and the one implementation that every backend shares.

mod review;

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::backend::{Artifact, Backend, BoundSize, Codec, CodecError, OptionError, Profile, Usage};
use crate::design::{Decision, Design};
use crate::estimate::Statistics;
use crate::evaluate::{Assessment, forecast, lower_bound, read_report, rounded, structure_report, usage, write_report};
use crate::execute::Executor;
use crate::layout::{Layout, LayoutError, LayoutFile};
use crate::plan::{Catalog, Goal, Planner};
use crate::policy::{CostPolicy, DenormalizationPolicy, EmbeddingPolicy, Policies};
use crate::rule::{self, Rule, RuleContext, RuleInfo};
use crate::runtime::Deployment;
use crate::saved::workload;
use crate::search::Kept;
use crate::structure::Schema;
use crate::{Model, ModelError};

/// Why there is no design. A design that merely has faults is no error: see its findings.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DesignError {
    /// The model's options for the target, or a layout's file, have mistakes.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An option can't be used.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// The layout doesn't fit the model or the engine.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// A plan can't be put in the engine's terms, as when a literal is beyond what it holds.
    #[error(transparent)]
    Codec(#[from] CodecError),
}

/// Designs for one target. The same input always gives the same output.
pub trait Modeler {
    /// What it decides. A design's `layout` is this, serialized.
    type Layout: Serialize + DeserializeOwned;

    /// The target's name.
    fn target(&self) -> &str;

    /// Chooses a layout, and evaluates it. A pattern that can't be served gets an `unserved` finding.
    fn design(&self, model: &Model) -> Result<Design, DesignError>;

    /// Plans, estimates and checks a layout, whoever chose it.
    fn evaluate(&self, model: &Model, layout: &Self::Layout) -> Result<Design, DesignError>;

    /// Evaluates the layout in a file, which may be in the engine's own schema language. What the file and the model
    /// don't have in common is among the findings, and the design's `layout` is what was understood.
    ///
    /// ```
    /// use nosql_model::layout::LayoutFile;
    /// use nosql_model::{Cassandra, Designer, Modeler};
    ///
    /// # let model = nosql_model::Model::from_yaml(
    /// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
    /// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
    /// # writes: {post: {insert: Note, rate: 1/min}}",
    /// # )?;
    /// let schema = LayoutFile::new("notes.cql", "CREATE TABLE notes (id bigint PRIMARY KEY, text text);")?;
    /// let design = Designer::<Cassandra>::new().review(&model, &schema)?;
    /// assert_eq!(design.reads[0].uses, ["notes"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.evaluate(model, &file.deserialize()?)
    }

    /// The files that put a layout in place, and that try it out on sample data.
    fn artifacts(&self, model: &Model, layout: &Self::Layout) -> Result<Vec<Artifact>, DesignError>;

    /// The limits that it holds `model` to, if it states them. A report charts sizes against these.
    fn profile(&self, _model: &Model) -> Result<Option<Profile>, DesignError> {
        Ok(None)
    }

    /// A layout in core's vocabulary, if it can be put so. A report draws its diagrams from this.
    fn schema(&self, _model: &Model, _layout: &Self::Layout) -> Result<Option<Schema>, DesignError> {
        Ok(None)
    }

    /// The rules that its findings can name.
    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }

    /// This modeler in the form that lets a tool hold several.
    fn boxed(self) -> Box<dyn DynModeler>
    where
        Self: Sized + Send + Sync + 'static,
    {
        Box::new(Erased(self))
    }
}

/// A [`Modeler`] whose layouts are JSON. Get one from [`Modeler::boxed`].
///
/// ```
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// for modeler in nosql_model::modelers() {
///     let design = modeler.design(&model)?;
///     assert!(modeler.artifacts(&model, &design.layout)?[0].name.starts_with("schema."));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait DynModeler: Send + Sync {
    /// See [`Modeler::target`].
    fn target(&self) -> &str;
    /// See [`Modeler::design`].
    fn design(&self, model: &Model) -> Result<Design, DesignError>;
    /// See [`Modeler::evaluate`].
    fn evaluate(&self, model: &Model, layout: &Json) -> Result<Design, DesignError>;
    /// See [`Modeler::review`].
    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError>;
    /// See [`Modeler::artifacts`].
    fn artifacts(&self, model: &Model, layout: &Json) -> Result<Vec<Artifact>, DesignError>;
    /// See [`Modeler::profile`].
    fn profile(&self, model: &Model) -> Result<Option<Profile>, DesignError>;
    /// See [`Modeler::schema`].
    fn schema(&self, model: &Model, layout: &Json) -> Result<Option<Schema>, DesignError>;
    /// See [`Modeler::rules`].
    fn rules(&self) -> Vec<RuleInfo>;
}

struct Erased<M>(M);

fn typed<L: DeserializeOwned>(layout: &Json) -> Result<L, LayoutError> {
    L::deserialize(layout).map_err(|error| LayoutError::new("layout", error.to_string()))
}

impl<M: Modeler + Send + Sync> DynModeler for Erased<M> {
    fn target(&self) -> &str {
        self.0.target()
    }

    fn design(&self, model: &Model) -> Result<Design, DesignError> {
        self.0.design(model)
    }

    fn evaluate(&self, model: &Model, layout: &Json) -> Result<Design, DesignError> {
        self.0.evaluate(model, &typed(layout)?)
    }

    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.0.review(model, file)
    }

    fn artifacts(&self, model: &Model, layout: &Json) -> Result<Vec<Artifact>, DesignError> {
        self.0.artifacts(model, &typed(layout)?)
    }

    fn profile(&self, model: &Model) -> Result<Option<Profile>, DesignError> {
        self.0.profile(model)
    }

    fn schema(&self, model: &Model, layout: &Json) -> Result<Option<Schema>, DesignError> {
        self.0.schema(model, &typed(layout)?)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        self.0.rules()
    }
}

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
    options: Option<B::Options>,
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

/// A layout with its plans, and with a binding if it had none.
struct Bound<'a, B: Backend> {
    planner: Planner<'a>,
    catalog: Catalog,
    assessment: Assessment,
    usage: Vec<Usage>,
    sizes: Vec<BoundSize>,
    binding: B::Binding,
    codec: B::Codec,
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
        let (backend, statistics) = (self.backend(model)?, Statistics::new(model));
        let schema = layout.schema(model, &backend)?;
        let Bound { binding, codec, .. } = self.bind(&backend, &statistics, &schema, layout)?;
        let executor = Executor::new(schema, &backend, &*self.policies.cost);
        let (layout, options) = (Layout { binding: Some(binding), ..layout.clone() }, self.options.clone());
        Ok(Deployment { backend, codec, executor, layout, options, has_saved_plans: false })
    }

    pub(crate) fn search(
        &self,
        model: &Model,
        kept: &Kept,
    ) -> Result<(Layout<B::Binding>, Vec<Decision>), DesignError> {
        let (backend, statistics) = (self.backend(model)?, Statistics::new(model));
        let planner = Planner::new(&statistics, &backend, &*self.policies.cost).allowing_scans();
        let found = crate::search::search(&planner, &self.policies, kept);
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
        match allowed.find(|rule| !names.contains(rule)) {
            Some(unknown) => {
                let problem = format!(
                    "names `{unknown}`, which is no rule of {}; {}",
                    B::TARGET,
                    crate::resolve::suggest(unknown, names)
                );
                Err(OptionError { option: "allow".to_owned(), problem }.into())
            }
            None => Ok(backend),
        }
    }

    fn bind<'a>(
        &'a self,
        backend: &'a B,
        statistics: &'a Statistics<'a>,
        schema: &Schema,
        layout: &Layout<B::Binding>,
    ) -> Result<Bound<'a, B>, DesignError> {
        let (model, planner) = (statistics.model, Planner::new(statistics, backend, &*self.policies.cost));
        let catalog = Catalog::of_schema(statistics, backend, schema);
        let goals: Vec<Goal> = model.reads().iter().map(|read| Goal::of_read(read, backend.profile())).collect();
        let writes: Vec<_> = model.writes().iter().cloned().chain(model.loaders()).collect();
        let assessment = Assessment::new(&planner, &catalog, &goals, &writes);
        let used = |sizes: &[BoundSize]| -> Vec<Usage> {
            let loads = assessment.loads(&planner, &catalog, sizes);
            catalog.structures.iter().map(|prepared| usage(&planner, &assessment, &loads, prepared)).collect()
        };
        let bind = |usage: &[Usage]| {
            let binding = layout.binding.clone().unwrap_or_else(|| backend.bind(schema, usage));
            backend.codec(schema, &binding).map(|codec| (backend.bound_sizes(&codec, usage), binding, codec))
        };
        let mut usage = used(&[]);
        let (mut sizes, mut binding, mut codec) = bind(&usage)?;
        // A binding changes the sizes, and they the capacity that it must provide.
        if !sizes.is_empty() {
            (sizes, binding, codec) = bind(&used(&sizes))?;
            usage = used(&sizes);
        }
        Ok(Bound { planner, catalog, assessment, usage, sizes, binding, codec })
    }

    pub(crate) fn report(
        &self,
        backend: &B,
        model: &Model,
        layout: &Layout<B::Binding>,
        decisions: Vec<Decision>,
    ) -> Result<Design, DesignError> {
        let (schema, statistics) = (layout.schema(model, backend)?, Statistics::new(model).noting_assumptions());
        let Bound { planner, catalog, assessment, usage, sizes, binding, codec } =
            self.bind(backend, &statistics, &schema, layout)?;
        let loads = assessment.loads(&planner, &catalog, &sizes);
        let mut design = Design::new(model.name(), B::TARGET);
        design.layout = serde_json::to_value(Layout { binding: Some(binding), ..layout.clone() })
            .map_err(|error| LayoutError::new("binding", error.to_string()))?;
        design.layout.sort_all_objects();
        (design.workload, design.decisions) = (workload::<B>(model, self.options.as_ref())?, decisions);
        for prepared in &catalog.structures {
            design.structures.push(structure_report(
                &planner,
                &catalog,
                &assessment,
                &loads,
                prepared,
                codec.placement(prepared.id),
            ));
        }
        for (read, planned) in model.reads().iter().zip(&assessment.reads) {
            design.reads.push(read_report(&planner, &codec, &sizes, read, planned.as_deref())?);
        }
        for (write, plan) in model.writes().iter().zip(&assessment.writes) {
            design.writes.push(write_report(&planner, &codec, &catalog, &sizes, write, plan.as_deref())?);
        }
        let cost = assessment.cost(&planner, &catalog);
        design.totals.cost = rounded(cost);
        for alternative in design.decisions.iter_mut().flat_map(|decision| &mut decision.rejected) {
            alternative.cost = alternative.cost.map(|more| rounded(cost + more));
        }
        design.totals.lower_bound = rounded(lower_bound(&planner)).min(design.totals.cost);
        design.totals.bytes = design.structures.iter().map(|structure| structure.bytes).sum();
        backend.review(&schema, &codec, &usage, &mut design);
        design.totals.bytes = rounded(design.structures.iter().map(|structure| structure.bytes).sum());
        forecast(&planner, &catalog, &mut design);

        let context = RuleContext {
            model,
            schema: &schema,
            design: &design,
            limits: &backend.profile().limits,
            planner: &planner,
            catalog: &catalog,
            assessment: &assessment,
        };
        let findings: Vec<_> = rule::built_in()
            .chain(self.rules.iter().map(|rule| &**rule))
            .flat_map(|rule| rule.check(&context))
            .collect();
        design.findings.extend(findings);
        let allowed = &backend.profile().allow;
        design.findings.retain(|finding| {
            !allowed.contains(&finding.rule) && !allowed.contains(&format!("{}:{}", finding.rule, finding.subject))
        });
        design.findings.sort_by(|a, b| (a.severity, &a.rule, &a.subject).cmp(&(b.severity, &b.rule, &b.subject)));
        design.assumptions = statistics.assumptions();
        Ok(design)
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
        self.report(&self.backend(model)?, model, &layout, decisions)
    }

    fn evaluate(&self, model: &Model, layout: &Self::Layout) -> Result<Design, DesignError> {
        self.report(&self.backend(model)?, model, layout, Vec::new())
    }

    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.review_file(model, file)
    }

    fn artifacts(&self, model: &Model, layout: &Self::Layout) -> Result<Vec<Artifact>, DesignError> {
        let deployment = self.deploy(model, layout)?;
        let Deployment { codec, .. } = &deployment;
        let saved = vec![Artifact::new("deployment.json", deployment.to_json()?)];
        Ok([codec.artifacts(), codec.sample_artifacts(&deployment.samples())?, saved].concat())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        rule::built_in()
            .map(Rule::info)
            .chain(crate::native::RULES.iter().copied())
            .chain(B::rules().iter().copied())
            .chain(self.rules.iter().map(|rule| rule.info()))
            .collect()
    }
}
