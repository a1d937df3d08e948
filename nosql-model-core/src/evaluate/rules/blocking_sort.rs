//! `blocking-sort`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::Count;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "blocking-sort",
    "A read sorts at query time",
    "Every match is read and held in memory before the first row is returned.",
    "Order by the field that the range is on, narrow the conditions, or keep the order in a key.",
)
.options(&["limits.sorted_records"])
.reference("https://www.mongodb.com/docs/manual/tutorial/sort-results-with-indexes/")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 10M, fields: {id: uuid, buyer: {type: uuid, distinct: 2k}, total: int}}
reads:
  largest: {from: Order, where: [buyer = :buyer], order_by: [total desc], rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [buyer], sort_key: [id]} # not in order of total
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let most = context.limits.sorted_records;
    let findings = context.design.reads.iter().filter_map(|read| {
        let sorted = Count::new(read.records_sorted.filter(|sorted| *sorted > most.get())?.round());
        let message = format!("the caller sorts {sorted} records a call, and the guideline is {most}");
        Some(RULE.finding(Severity::Warning, &read.name, message))
    });
    findings.collect()
}
