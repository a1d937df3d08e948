//! The seams where a user's own judgement goes in. A policy vetoes candidates, cost chooses among the rest, and
//! a model's pins override both. None of them can make a plan wrong.

use std::sync::Arc;

pub use crate::estimate::Work;
use crate::model::{Count, Duration, EntityId, FieldId, Hop, Model, Rate};
use crate::storage::profile::{CostWeights, Limits};

/// A policy's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The search may choose it.
    Allow,
    /// It may not, for this reason, which the design shows.
    Veto(String),
}

/// Relatives that could be stored inside a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EmbedCandidate<'a> {
    /// The model.
    pub model: &'a Model,
    /// The engine's limits.
    pub limits: &'a Limits,
    /// What leads from the record to the relatives.
    pub hop: Hop,
    /// The most that a record would hold: the relationship's `max`, or a subset's limit.
    pub most: Count,
    /// Whether they would live there, rather than be copied there.
    pub is_home: bool,
}

/// Decides what may be embedded. It is never asked about what nothing bounds: that is never embedded.
///
/// ```
/// use nosql_model::policy::{EmbedCandidate, EmbeddingPolicy, Verdict};
///
/// struct Shallow;
///
/// impl EmbeddingPolicy for Shallow {
///     fn judge(&self, candidate: &EmbedCandidate<'_>) -> Verdict {
///         if candidate.most.get() <= 10.0 { Verdict::Allow } else { Verdict::Veto("we embed ten at most".to_owned()) }
///     }
/// }
///
/// let designer = nosql_model::Designer::<nosql_model::Mongo>::new().embedding(Shallow);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait EmbeddingPolicy: Send + Sync {
    /// Whether the search may embed these relatives.
    fn judge(&self, candidate: &EmbedCandidate<'_>) -> Verdict;
}

/// A field that could be copied into another entity's records.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopyCandidate<'a> {
    /// The model.
    pub model: &'a Model,
    /// The original.
    pub field: FieldId,
    /// The entity that would hold the copy.
    pub into: EntityId,
    /// How often one record's value changes.
    pub changes: Rate,
}

/// Decides what may be copied. It is not asked about keys, nor about what a read filters or sorts by.
///
/// ```
/// use nosql_model::policy::{CopyCandidate, DefaultPolicy, DenormalizationPolicy, Verdict};
///
/// struct NoPersonalCopies;
///
/// impl DenormalizationPolicy for NoPersonalCopies {
///     fn judge(&self, candidate: &CopyCandidate<'_>) -> Verdict {
///         match candidate.model[candidate.field].name.as_str() {
///             "email" => Verdict::Veto("it has to be erasable in one place".to_owned()),
///             _ => DefaultPolicy::default().judge(candidate),
///         }
///     }
/// }
///
/// let designer = nosql_model::Designer::<nosql_model::Mongo>::new().denormalization(NoPersonalCopies);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait DenormalizationPolicy: Send + Sync {
    /// Whether the search may make this copy.
    fn judge(&self, candidate: &CopyCandidate<'_>) -> Verdict;
}

/// Prices work. The price must not fall as work grows, and that of a sum must be the sum of the prices.
///
/// ```
/// use nosql_model::backend::CostWeights;
/// use nosql_model::policy::{CostPolicy, DefaultPolicy, Work};
///
/// /// For an application that is far from its database.
/// struct Distant;
///
/// impl CostPolicy for Distant {
///     fn price(&self, work: &Work, weights: &CostWeights) -> f64 {
///         DefaultPolicy::default().price(work, weights) + 20.0 * work.round_trips
///     }
/// }
///
/// let designer = nosql_model::Designer::<nosql_model::Mongo>::new().cost(Distant);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait CostPolicy: Send + Sync {
    /// The price of `work`, given the engine's weights.
    fn price(&self, work: &Work, weights: &CostWeights) -> f64;
}

/// The built-in judgement, which a custom policy can fall back on.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DefaultPolicy;

/// A field that changes more often than this is referenced, not copied: each change is a window in which its
/// copies disagree. Our own guideline.
const FAST_CHANGING: Duration = Duration::from_seconds(7.0 * 86_400.0);

impl EmbeddingPolicy for DefaultPolicy {
    fn judge(&self, candidate: &EmbedCandidate<'_>) -> Verdict {
        let (most, allowed) = (candidate.most, candidate.limits.embedded_records);
        if most > allowed {
            return Verdict::Veto(format!(
                "up to {most} records would pass the {allowed} that one record should embed"
            ));
        }
        Verdict::Allow
    }
}

impl DenormalizationPolicy for DefaultPolicy {
    fn judge(&self, candidate: &CopyCandidate<'_>) -> Verdict {
        if candidate.changes.get() * FAST_CHANGING.seconds() > 1.0 {
            let (field, period) = (candidate.model.spell_field(candidate.field), 1.0 / candidate.changes.get());
            return Verdict::Veto(format!(
                "a {field} changes every {}, too fast to copy",
                Duration::from_seconds(period.round())
            ));
        }
        Verdict::Allow
    }
}

impl CostPolicy for DefaultPolicy {
    fn price(&self, work: &Work, weights: &CostWeights) -> f64 {
        let priced = [
            (work.requests, weights.request),
            (work.scattered, weights.scattered),
            (work.round_trips, weights.round_trip),
            (work.partitions, weights.partition),
            (work.joined_rows, weights.joined_row),
            (work.rows_fetched(), weights.record_read),
            (work.bytes_read / 1e3, weights.kilobyte_read),
            (work.read_units, weights.read_unit),
            (work.records_written, weights.record_written),
            (work.bytes_written / 1e3, weights.kilobyte_written),
            (work.write_units, weights.write_unit),
            (work.commits, weights.commit),
            (work.transactions, weights.transaction),
            (work.guards, weights.guard),
            (work.bytes_stored / 1e9, weights.gigabyte_stored),
            (work.structures, weights.structure),
            (work.kept_by_application, weights.kept_by_application),
        ];
        priced.iter().map(|(amount, weight)| amount * weight.get()).sum()
    }
}

#[derive(Clone)]
pub(crate) struct Policies {
    pub(crate) embedding: Arc<dyn EmbeddingPolicy>,
    pub(crate) denormalization: Arc<dyn DenormalizationPolicy>,
    pub(crate) cost: Arc<dyn CostPolicy>,
}

impl Default for Policies {
    fn default() -> Self {
        let policy = Arc::new(DefaultPolicy);
        Self { embedding: policy.clone(), denormalization: policy.clone(), cost: policy }
    }
}
