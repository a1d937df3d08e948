//! `unsafe-write`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unsafe-write",
    "Calls that overlap or are cut off can leave wrong rows",
    "The engine's guards and transactions don't cover all that the write reads and changes in this layout. A total, a \
     claim or a derived row can then stay wrong until `audit --repair`.",
    "Make the totals `guarded` and add `journal: true`, or state `approximate` on their reads, or design the layout again.",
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

const ADD_A_JOURNAL: &str = "Add `journal: true` to the layout, or design it again.";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.write_plans().iter().filter_map(|plan| {
        let finding = RULE.finding(Severity::Error, &plan.name, plan.hazard.as_ref()?);
        let can_journal = plan.lacks_journal && context.profile.capabilities.can_journal();
        Some(if can_journal { finding.with_fix(ADD_A_JOURNAL) } else { finding })
    });
    findings.collect()
}
