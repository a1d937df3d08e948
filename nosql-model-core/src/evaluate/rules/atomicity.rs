//! `atomicity`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "atomicity",
    "The engine can't commit an `atomic` write at once",
    "A failure halfway leaves some of its records changed and others not.",
    "Own and bound the other records so that they live with the written one, or drop `atomic` and repair in the \
     application.",
)
.options(&["limits.atomic_rows"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 1M, fields: {id: uuid}}
  Line: {count: 150M, fields: {id: uuid}}
relationships:
  - {kind: one-to-many, from: Order.lines, to: Line.order}
reads: {}
writes:
  place: {insert: Order, also: [{insert: lines, count: 150}], atomic: true, rate: 1/h} # a transaction takes 100
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
  - {name: line, entity: Line, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let atomic = context.model.writes().iter().zip(context.write_plans()).filter(|(write, _)| write.atomic);
    let split = atomic.filter_map(|(write, plan)| Some((write, plan.not_atomic.as_ref()?)));
    split.map(|(write, why)| RULE.finding(Severity::Error, &write.name, why)).collect()
}
