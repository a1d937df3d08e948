//! What a rule looks at.

use std::any::Any;

use crate::design::{Access, Design, Quantity, Severity, StructureReport};
use crate::model::{Model, Path};
use crate::storage::engine::{Engine, Usage};
use crate::storage::profile::{Limits, Profile};
use crate::storage::structure::{Schema, Structure, StructureId};

/// What a rule looks at.
pub struct RuleContext<'a> {
    /// The model.
    pub model: &'a Model,
    /// The layout's structures.
    pub schema: &'a Schema,
    /// The design, still without findings.
    pub design: &'a Design,
    /// The engine's limits, with the user's changes.
    pub limits: &'a Limits,
    /// Those limits, with its capabilities and latencies.
    pub profile: &'a Profile,
    /// How the plans use each structure, in the schema's order.
    pub usage: &'a [Usage],
    /// The plan of each read, then of each write, and then of each [loader](Model::loaders).
    pub plans: &'a [PlanSummary],
    /// Each entity's records at the horizon, by its [index](crate::model::EntityId::index).
    pub records: &'a [f64],
    /// In a review, where the schema and the model differ.
    pub differences: &'a [Difference],
    pub(crate) backend: &'a dyn Any,
    pub(crate) codec: &'a dyn Any,
}

impl<'a> RuleContext<'a> {
    /// A context with no `plans`, `records` or `differences` yet. A test can give it any figures that it likes.
    pub fn new(
        backend: &'a (impl Engine + 'static),
        codec: &'a dyn Any,
        schema: &'a Schema,
        design: &'a Design,
        usage: &'a [Usage],
    ) -> Self {
        let (model, profile) = (schema.model(), backend.profile());
        let (limits, plans, records, differences) = (&profile.limits, &[], &[], &[]);
        Self { model, schema, design, limits, profile, usage, plans, records, differences, backend, codec }
    }

    /// The backend with its options, if it is a `B`.
    pub fn backend<B: 'static>(&self) -> Option<&'a B> {
        self.backend.downcast_ref()
    }

    /// The codec, which knows the layout's native names, if it is a `C`.
    pub fn codec<C: 'static>(&self) -> Option<&'a C> {
        self.codec.downcast_ref()
    }

    /// Each of the layout's structures, with its use and its report.
    pub fn structures(&self) -> impl Iterator<Item = (&'a Structure, &'a Usage, &'a StructureReport)> + use<'a> {
        let known = self.schema.structures().zip(self.usage).zip(&self.design.structures);
        known.map(|(((_, structure), usage), report)| (structure, usage, report))
    }

    /// The plans of the model's writes, in their order.
    pub fn write_plans(&self) -> &'a [PlanSummary] {
        let first = self.model.reads().len();
        self.plans.get(first..first + self.model.writes().len()).unwrap_or_default()
    }

    /// A clause such as `, which it reaches in 40 days` to follow a limit in a message, if the quantity grows to reach it.
    pub fn reached(&self, subject: &str, quantity: Quantity) -> Option<String> {
        let mut forecasts = self.design.forecasts.iter().filter(|forecast| forecast.days_left.is_some());
        let forecast = forecasts.find(|forecast| forecast.subject == subject && forecast.quantity == quantity)?;
        let is_past = forecast.days_left == Some(0.0);
        Some(if is_past {
            ", which it is past today".to_owned()
        } else {
            format!(", which it reaches {}", forecast.when())
        })
    }
}

/// What a pattern's plan does, besides what its [report](crate::design::PatternReport) says.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PlanSummary {
    /// The pattern's name.
    pub name: String,
    /// Whether there is a plan at all.
    pub is_served: bool,
    /// What a usual call reads, in order.
    pub lookups: Vec<LookupSummary>,
    /// For a strong read that scans or has no plan: an index that would serve it better, if it could bear a lag.
    pub lagging_index: Option<StructureId>,
    /// For a write whose records can't all be committed at once, the reason.
    pub not_atomic: Option<String>,
    /// Whether two calls of an insert can both find the same key free.
    pub misses_taken_key: bool,
    /// What can leave a write's rows wrong when calls overlap or are cut off, as a clause about it.
    pub hazard: Option<String>,
    /// Whether a journal would put that right.
    pub lacks_journal: bool,
}

/// One read of one structure, over a whole call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LookupSummary {
    /// What it reads.
    pub structure: StructureId,
    /// How far each of its requests reaches.
    pub access: Access,
    /// The requests that it takes.
    pub requests: f64,
    /// The rows that it examines.
    pub rows: f64,
    /// The time buckets that its range spans beyond all the data, and that it has to ask for.
    pub empty_buckets: f64,
    /// Whether it is made for each row of an earlier lookup.
    pub is_joined: bool,
}

/// One way in which a reviewed schema and its model differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// What kind it is.
    pub kind: DifferenceKind,
    /// How much it matters.
    pub severity: Severity,
    /// The table, index or structure.
    pub subject: String,
    /// What differs.
    pub message: String,
    /// What to do, if there is something particular to say; else empty.
    pub fix: String,
}

/// The kinds of [`Difference`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// The schema has no place for some records or links, so one was assumed.
    MissingHome,
    /// The schema has something that the model lacks.
    UnmatchedName,
    /// The schema was planned with something that it doesn't declare.
    Assumed,
    /// The server refuses part of the schema, or that part can't do what it was meant to.
    Fault,
    /// A structure was matched to the model on too little evidence to advise dropping it.
    Guessed,
    /// An index's declared key begins that of another.
    RedundantIndex,
    /// An index was planned with more at the end of its key, to tell its entries apart.
    LengthenedKey {
        /// What was added.
        by: Vec<Path>,
        /// Whether the engine's own cursor can resume among entries with equal keys.
        resumes: bool,
    },
}
