//! Rules, which judge a finished design. Each of core's has a file, with its text, its example and its check.

mod atomicity;
mod blocking_sort;
mod consistency;
mod heat;
mod hot_partition;
mod hot_record;
mod info;
mod key_collision;
mod latency_budget;
mod low_cardinality_key;
pub(crate) mod missing_home;
mod monotonic_key;
mod n_plus_one;
mod out_of_disk;
mod overloaded_node;
mod partition_too_large;
mod pin;
mod read_amplification;
mod record_too_large;
mod redundant_index;
mod scan;
mod scatter;
pub(crate) mod schema_mismatch;
mod stale_copy;
mod too_many_indexes;
mod unbounded_growth;
mod uniqueness;
pub(crate) mod unmatched_name;
mod unserved;
mod unused_structure;
mod write_amplification;
mod write_race;

pub use info::{Example, RuleInfo};

use crate::backend::Limits;
use crate::design::{Design, Finding, PatternReport, Quantity, StructureReport};
use crate::evaluate::Assessment;
use crate::model::Model;
use crate::plan::{Catalog, Planner, Prepared, Reach};
use crate::structure::Schema;

/// Looks for one kind of fault in a design. Add one with [`Designer::rule`](crate::Designer::rule).
///
/// ```
/// use nosql_model::design::{Finding, Severity};
/// use nosql_model::rule::{Rule, RuleContext, RuleInfo};
/// use nosql_model::{Designer, Modeler, Mongo};
///
/// struct KeptForever;
///
/// impl Rule for KeptForever {
///     fn info(&self) -> RuleInfo {
///         RuleInfo::new("kept-forever", "Rows never expire", "Old data is a liability.", "Add a `retention`.")
///     }
///
///     fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
///         let lasting = context.design.structures.iter().filter(|structure| structure.ttl_seconds.is_none());
///         lasting.map(|structure| self.info().finding(Severity::Error, &structure.name, "it has no TTL")).collect()
///     }
/// }
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// assert!(Designer::<Mongo>::new().rule(KeptForever).design(&model)?.has_errors());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Rule: Send + Sync {
    /// What it is about. Its findings carry this name.
    fn info(&self) -> RuleInfo;

    /// Its findings; the same ones for the same design.
    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding>;
}

/// What a rule looks at.
pub struct RuleContext<'a> {
    /// The model.
    pub model: &'a Model,
    /// The layout's structures.
    pub schema: &'a Schema,
    /// The design, still without the rules' findings.
    pub design: &'a Design,
    /// The engine's limits, with the user's changes.
    pub limits: &'a Limits,
    pub(crate) planner: &'a Planner<'a>,
    pub(crate) catalog: &'a Catalog,
    pub(crate) assessment: &'a Assessment,
}

impl<'a> RuleContext<'a> {
    fn structures(&self) -> impl Iterator<Item = (&'a Prepared, &'a StructureReport)> + use<'a> {
        self.catalog.structures.iter().map(|prepared| &**prepared).zip(&self.design.structures)
    }

    /// Each pattern that has a plan, with what that reads.
    fn reaches(&self) -> impl Iterator<Item = (&'a PatternReport, &'a Reach)> + use<'a> {
        let reads = self.assessment.reads.iter().map(|planned| planned.as_ref().map(|planned| &planned.reach));
        let writes = self.assessment.writes.iter().map(|plan| plan.as_ref().map(|plan| &plan.reach));
        self.design.patterns().zip(reads.chain(writes)).filter_map(|(pattern, reach)| Some((pattern, reach?)))
    }

    /// A clause to follow a limit, if the quantity grows to reach it.
    fn reached(&self, subject: &str, quantity: Quantity) -> Option<String> {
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

/// A rule of core's.
struct BuiltIn(RuleInfo, fn(&RuleContext<'_>) -> Vec<Finding>);

impl Rule for BuiltIn {
    fn info(&self) -> RuleInfo {
        self.0
    }

    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
        self.1(context)
    }
}

const BUILT_IN: &[BuiltIn] = &[
    BuiltIn(atomicity::RULE, atomicity::check),
    BuiltIn(blocking_sort::RULE, blocking_sort::check),
    BuiltIn(consistency::RULE, consistency::check),
    BuiltIn(hot_partition::RULE, hot_partition::check),
    BuiltIn(hot_record::RULE, hot_record::check),
    BuiltIn(key_collision::RULE, key_collision::check),
    BuiltIn(latency_budget::RULE, latency_budget::check),
    BuiltIn(low_cardinality_key::RULE, low_cardinality_key::check),
    BuiltIn(monotonic_key::RULE, monotonic_key::check),
    BuiltIn(n_plus_one::RULE, n_plus_one::check),
    BuiltIn(out_of_disk::RULE, out_of_disk::check),
    BuiltIn(overloaded_node::RULE, overloaded_node::check),
    BuiltIn(partition_too_large::RULE, partition_too_large::check),
    BuiltIn(pin::RULE, pin::check),
    BuiltIn(read_amplification::RULE, read_amplification::check),
    BuiltIn(record_too_large::RULE, record_too_large::check),
    BuiltIn(redundant_index::RULE, redundant_index::check),
    BuiltIn(scan::RULE, scan::check),
    BuiltIn(scatter::RULE, scatter::check),
    BuiltIn(stale_copy::RULE, stale_copy::check),
    BuiltIn(too_many_indexes::RULE, too_many_indexes::check),
    BuiltIn(unbounded_growth::RULE, unbounded_growth::check),
    BuiltIn(uniqueness::RULE, uniqueness::check),
    BuiltIn(unserved::RULE, unserved::check),
    BuiltIn(unused_structure::RULE, unused_structure::check),
    BuiltIn(write_amplification::RULE, write_amplification::check),
    BuiltIn(write_race::RULE, write_race::check),
];

pub(crate) fn built_in<'r>() -> impl Iterator<Item = &'r dyn Rule> {
    BUILT_IN.iter().map(|rule| rule as &dyn Rule)
}
