//! `empty-buckets`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::execute::MOST_PARTITION_READS;
use crate::model::Count;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "empty-buckets",
    "A read's window spans many time buckets that have no rows",
    "It asks for each of them. It is an error where they pass the 100,000 partitions that one call may read.",
    "Shorten its `window` to the time that has data, or keep a list of the buckets that have rows.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_refining.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Event: {count: 1M, fields: {id: uuid, at: {type: timestamp, monotonic: true}}}
reads:
  export: {from: Event, where: [at between :a and :b], order_by: [at], limit: 100, window: 50y, rate: 1/s}
writes:
  log: {insert: Event, rate: 1/min}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: event, entity: Event, role: home, partition_key: [hour(at)], sort_key: [at, id]}
";

/// So many requests take most of a second. Our own guideline.
const MANY: f64 = 1000.0;

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.plans.iter().filter_map(|plan| {
        let lookup = plan
            .lookups
            .iter()
            .filter(|it| it.empty_buckets > MANY)
            .max_by(|a, b| a.empty_buckets.total_cmp(&b.empty_buckets))?;
        let (buckets, name) = (Count::new(lookup.empty_buckets.round()), &context.schema[lookup.structure].name);
        let severity = if buckets.get() > MOST_PARTITION_READS as f64 { Severity::Error } else { Severity::Warning };
        Some(RULE.finding(
            severity,
            &plan.name,
            format!("its window spans {buckets} more buckets of {name} than have rows"),
        ))
    });
    findings.collect()
}
