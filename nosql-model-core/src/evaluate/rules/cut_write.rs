//! `cut-write`.

use crate::design::rule::{CutFault, RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::Write;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "cut-write",
    "A write that is cut off can leave something that sending it again doesn't mend",
    "If a process dies or a reply is lost between two commits, a total, a claim, a derived row or some of the \
     write's records stay wrong. `audit --repair` mends all but the last.",
    "State `approximate` on the reads of a total, or `generated` on the key of a record that comes with others. \
     Otherwise use an engine whose transactions hold all of the write.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/architecture/guarantees.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Sale: {count: 50M, fields: {id: uuid, shop: {type: int, distinct: 1k}}}
reads:
  sales: {from: Sale, where: [shop = :shop], aggregate: {n: count(*)}, rate: 200/s}
writes:
  sell: {insert: Sale, rate: 1/s} # a counter can't be in a batch
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: sale, entity: Sale, role: home, partition_key: [id]}
  - {name: by_shop, entity: Sale, partition_key: [shop], totals: [count(*)]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let finding = |write: &Write, fault: &CutFault| {
        let (severity, message) = match fault {
            CutFault::Total(id) => (
                Severity::Warning,
                format!("it changes the totals in `{}` apart from its record", context.schema[*id].name),
            ),
            CutFault::Counter(id) => (
                Severity::Note,
                format!("it counts its record in `{}` apart from storing it", context.schema[*id].name),
            ),
            CutFault::Claim(id) => (
                Severity::Warning,
                format!("it gives up its old value in `{}` after changing its record", context.schema[*id].name),
            ),
            CutFault::Unfound(id) => (
                Severity::Warning,
                format!(
                    "it changes `{}` after its records, and could not find those rows again",
                    context.schema[*id].name
                ),
            ),
            _ => (
                Severity::Warning,
                "its records commit apart, and once one is stored the call is a duplicate".to_owned(),
            ),
        };
        RULE.finding(severity, &write.name, format!("{message}; its rate is {}", write.traffic.rate))
    };
    let plans = context.model.writes().iter().zip(context.write_plans());
    plans.flat_map(|(write, plan)| plan.cut_faults.iter().map(|fault| finding(write, fault))).collect()
}
