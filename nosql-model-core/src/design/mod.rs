//! The design document. Sizes and rates are at the horizon, before replication; heat is at peak.

mod bill;
mod cluster;
mod error;
mod forecast;
mod key;
pub mod rule;
mod saved;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use bill::{Bill, MonthlyCost, Throughput};
pub use cluster::{Cluster, NodeLoad, Rental, Resource, UNIT_CORES};
pub use error::{DesignError, OptionError};
pub use forecast::{Forecast, Quantity};

pub use crate::storage::layout::FORMAT_VERSION;
pub use key::{ContainerKind, KeyColumn, KeySource};
pub use saved::read_saved;
pub(crate) use saved::read_versioned;

use crate::storage::layout::LayoutError;
use crate::storage::structure::{Form, Role};

/// The share of a limit that advice aims for, leaving room for error in the estimates. Our own judgement.
pub const USABLE: f64 = 0.7;

/// A layout for one target, the requests for each pattern, how big and hot it gets, and why.
///
/// ```
/// use nosql_model::{Design, Designer, Modeler, Mongo};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let design = Designer::<Mongo>::new().design(&model)?;
/// assert_eq!((design.reads[0].requests, design.has_errors()), (1, false));
/// let saved = &design.artifacts()?[0];
/// assert_eq!((saved.name.as_str(), Design::from_json(&saved.text)?), ("design.json", design));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Design {
    /// [`FORMAT_VERSION`].
    pub version: u32,
    /// The model's name.
    pub model: String,
    /// The target's name.
    pub target: String,
    /// The whole model, as a [model file](crate::Model::to_json), so that a saved design needs nothing beside it.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub workload: Json,
    /// The modeler's layout, serialized.
    pub layout: Json,
    /// Each place where records, or entries pointing to them, are kept.
    pub structures: Vec<StructureReport>,
    /// Each read, by name.
    pub reads: Vec<PatternReport>,
    /// Each write, by name.
    pub writes: Vec<PatternReport>,
    /// What was chosen, and why.
    pub decisions: Vec<Decision>,
    /// What needs attention, worst first.
    pub findings: Vec<Finding>,
    /// Each statistic that was defaulted.
    pub assumptions: Vec<Assumption>,
    /// What keys hold besides their records' identities, and no write changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub immutable: Vec<Immutable>,
    /// Whatever grows towards a limit, soonest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forecasts: Vec<Forecast>,
    /// The whole design's size and cost.
    pub totals: Totals,
}

impl Design {
    /// An empty design, for a modeler to fill.
    pub fn new(model: impl Into<String>, target: impl Into<String>) -> Self {
        Self { version: FORMAT_VERSION, model: model.into(), target: target.into(), ..Self::default() }
    }

    /// The layout, as its modeler's own type.
    pub fn layout<L: DeserializeOwned>(&self) -> Result<L, LayoutError> {
        L::deserialize(&self.layout).map_err(|error| LayoutError::new("layout", error.to_string()))
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// The structure of that name.
    pub fn structure(&self, name: &str) -> Option<&StructureReport> {
        self.structures.iter().find(|structure| structure.name == name)
    }

    /// The read or write of that name.
    pub fn pattern(&self, name: &str) -> Option<&PatternReport> {
        self.patterns().find(|pattern| pattern.name == name)
    }

    /// The reads, then the writes.
    pub fn patterns(&self) -> impl Iterator<Item = &PatternReport> {
        self.reads.iter().chain(&self.writes)
    }
}

/// How something derived is kept current.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Propagation {
    /// Its source never changes.
    Never,
    /// The engine maintains it.
    Engine,
    /// In the same transaction or logged batch as its source.
    Atomic,
    /// In the same call, after its source.
    Inline,
    /// By a worker that follows a change stream.
    Stream,
}

/// An average and a greatest value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spread {
    /// The average.
    pub avg: f64,
    /// The greatest.
    pub max: f64,
}

/// The load on the busiest partition or key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Heat {
    /// Reads a second.
    pub reads_per_s: f64,
    /// Rows written a second.
    pub writes_per_s: f64,
    /// Bytes examined a second.
    pub read_bytes_per_s: f64,
    /// The bytes of the rows written in a second.
    pub write_bytes_per_s: f64,
    /// The reads, in the units of the engine's limits: capacity units on DynamoDB.
    pub read_units_per_s: f64,
    /// The writes, likewise.
    pub write_units_per_s: f64,
    /// The share of the engine's limit that this takes.
    pub utilization: f64,
}

/// An index whose throttling the engine passes on to the writes of its base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BackPressure {
    /// The name of the index's structure.
    pub index: String,
    /// The share of the writes that it bears which it takes at peak. Past 1, the base is throttled.
    pub utilization: f64,
}

/// One structure. Paths are spelled from its `entity`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct StructureReport {
    /// Unique in the design.
    pub name: String,
    /// The native object that holds it.
    pub container: String,
    /// That object's kind.
    pub kind: String,
    /// Its key and contents on one line, as the engine's users write them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub native: String,
    /// Whose records it holds, or counts.
    pub entity: String,
    /// Whether it is the source of truth.
    pub role: Role,
    /// The slowest way in which a derived structure is kept current.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propagation: Option<Propagation>,
    /// What picks the partition, as text. [`StructureReport::partition_columns`] has it as values.
    pub partition_key: Vec<String>,
    /// The order within it, as text. [`StructureReport::sort_columns`] has it as values.
    pub sort_key: Vec<String>,
    /// The conditions of a partial structure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filter: Vec<String>,
    /// Whether it enforces uniqueness.
    pub unique: bool,
    /// Totals kept on write. One inside a record is prefixed with its relationship: `orders.count(*)`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aggregates: Vec<String>,
    /// How its rows are held.
    #[serde(skip_serializing_if = "Form::is_plain")]
    pub form: Form,
    /// Relatives stored inside the record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub embeds: Vec<EmbedReport>,
    /// Fields duplicated from other entities.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<CopyReport>,
    /// How long its rows live after the time in their retention's field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<u64>,
    /// Rows in all.
    pub records: f64,
    /// Bytes in all.
    pub bytes: f64,
    /// The size of a row.
    pub record_bytes: Spread,
    /// The size of a partition; of a row, on an engine with no partitions.
    pub partition_bytes: Spread,
    /// The rows in a partition.
    pub partition_records: Spread,
    /// The load of all its reads at peak, a second, in the units of [`Heat`].
    pub peak_read_units: f64,
    /// The load of all its writes, likewise.
    pub peak_write_units: f64,
    /// The busiest partition.
    pub hottest: Heat,
    /// The busiest row.
    pub hottest_record: Heat,
    /// Whether its partition key is constant, or only the period of a rising time, so that every new row goes to one
    /// partition.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rising_key: bool,
    /// Of its indexes, the nearest to throttling its writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub back_pressure: Option<BackPressure>,
    /// The price of storing it for a month, where prices apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_usd: Option<f64>,
}

/// Relatives stored inside a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EmbedReport {
    /// The relationship.
    pub path: String,
    /// How many a subset keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

/// A field duplicated from another entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CopyReport {
    /// The copy.
    pub path: String,
    /// The original, as `Customer.name`.
    pub owner: String,
    /// The writes that change the original.
    pub updated_by: Vec<String>,
    /// How the copy follows.
    pub propagation: Propagation,
}

/// How far a pattern reaches, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// One row, by its key.
    #[default]
    Key,
    /// A run within one partition.
    Range,
    /// A bounded set of partitions.
    Fanout,
    /// Every node.
    Scatter,
    /// A whole container.
    Scan,
    /// There is no correct plan.
    Unserved,
}

/// The plan for one read or write, with the figures of its usual call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct PatternReport {
    /// The pattern's name.
    pub name: String,
    /// The structures that it touches, in the order of first use.
    pub uses: Vec<String>,
    /// The worst of its steps.
    pub access: Access,
    /// Average calls a second.
    pub calls_per_s: f64,
    /// Calls a second at peak.
    pub peak_calls_per_s: f64,
    /// Commands sent.
    pub requests: u64,
    /// How many of them wait on each other.
    pub round_trips: u64,
    /// Partitions or keys touched.
    pub partitions: f64,
    /// Records that a read examines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records_examined: Option<f64>,
    /// Records that a read returns, included ones too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records_returned: Option<f64>,
    /// Records that the caller sorts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records_sorted: Option<f64>,
    /// Rows and index entries that a write changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records_written: Option<f64>,
    /// Capacity units, where the engine bills them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<f64>,
    /// Of those, the read units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_units: Option<f64>,
    /// The price of a month of its calls, where prices apply. Provisioned capacity is shared out by units at peak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_usd: Option<MonthlyCost>,
    /// The deleted and expired rows that its ranges step over: if they lie evenly among the live ones, and if it meets
    /// all those of the largest partition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tombstones: Option<Spread>,
    /// The estimated time of a call.
    pub latency_ms: f64,
    /// Whether a write whose outcome is unknown can be sent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_safe: Option<bool>,
    /// The native requests.
    pub steps: Vec<Step>,
}

/// One native request of a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Step {
    /// What it does, in a few words.
    pub summary: String,
    /// The engine's command, with its parameters unbound.
    pub request: Json,
}

impl Step {
    /// A step that sends `request`.
    pub fn new(summary: impl Into<String>, request: Json) -> Self {
        Self { summary: summary.into(), request }
    }
}

/// One choice, with its reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// What it is about.
    pub subject: String,
    /// What was chosen.
    pub choice: String,
    /// Why.
    pub because: String,
    /// The alternatives, best first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<Alternative>,
}

impl Decision {
    /// A choice with no alternatives listed.
    pub fn new(subject: impl Into<String>, choice: impl Into<String>, because: impl Into<String>) -> Self {
        Self { subject: subject.into(), choice: choice.into(), because: because.into(), rejected: Vec::new() }
    }
}

/// A choice that was not made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Alternative {
    /// What it was.
    pub choice: String,
    /// What the whole design would cost with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The limit, demand or policy that it broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broke: Option<String>,
}

/// How much a finding matters, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A hard limit is passed, a demand of the model is broken, or answers would be wrong.
    Error,
    /// A guideline is passed.
    Warning,
    /// Worth knowing.
    Note,
}

/// Something about a design that needs attention.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name.
    pub rule: String,
    /// How much it matters.
    pub severity: Severity,
    /// The name of a pattern or structure.
    pub subject: String,
    /// What is wrong, with its numbers.
    pub message: String,
    /// What to do.
    pub fix: String,
}

impl Finding {
    /// A finding of `rule`.
    pub fn new(
        rule: impl Into<String>,
        severity: Severity,
        subject: impl Into<String>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { rule: rule.into(), severity, subject: subject.into(), message: message.into(), fix: fix.into() }
    }

    /// Whether it is about how a reviewed schema and its model differ, and not about the design that they make.
    pub fn is_difference(&self) -> bool {
        ["missing-home", "unmatched-name", "schema-mismatch", "schema-fault"].contains(&self.rule.as_str())
    }

    /// The finding with a more exact fix, unless that is empty.
    #[must_use]
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()).filter(|fix| !fix.is_empty()).unwrap_or(self.fix), ..self }
    }
}

/// A statistic that the model left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Assumption {
    /// Its place in the model, as `Order.note.size`.
    pub subject: String,
    /// What was assumed.
    pub value: String,
}

/// A field or relationship that a design relies on to keep its first value. A write that changes it takes a new design.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Immutable {
    /// Its name, as `Order.placed_at`.
    pub subject: String,
    /// The structures whose keys hold it.
    pub structures: Vec<String>,
}

/// A whole design's size and cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Totals {
    /// Bytes stored.
    pub bytes: f64,
    /// Bytes stored with the model's counts.
    #[serde(default)]
    pub bytes_today: f64,
    /// What the search minimizes.
    pub cost: f64,
    /// A cost that no layout can beat.
    pub lower_bound: f64,
    /// The bill, where prices apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monthly_usd: Option<f64>,
    /// What makes up that bill, and what the other way of paying would cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bill: Option<Bill>,
    /// The disk, memory and nodes, where you run the engine yourself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Cluster>,
}

/// `number` to four significant digits, as a design's figures are: estimates have no more, and it keeps their text the
/// same on every platform.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.3e}").parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(f64::MAX)
}
