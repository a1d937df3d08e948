//! `latency-budget`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "latency-budget",
    "The plan can't meet the pattern's `latency`",
    "Usual calls, not just unlucky ones, will be slower than the model demands.",
    "Read fewer records or raise the budget; set the target's `latency` constants if yours differ.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-indexes-general.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 10M, fields: {id: uuid, buyer: {type: uuid, distinct: 2k}, total: int}}
reads:
  history: {from: Order, where: [buyer = :buyer], limit: 50, latency: 6ms, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
  - {name: by_buyer, entity: Order, partition_key: [buyer], sort_key: [id]} # the total takes a second trip
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let reads = context.model.reads().iter().map(|read| &read.traffic);
    let traffic = reads.chain(context.model.writes().iter().map(|write| &write.traffic));
    let findings = context.design.patterns().zip(traffic).filter_map(|(pattern, traffic)| {
        let budget = traffic.latency.filter(|budget| pattern.latency_ms / 1e3 > budget.seconds())?;
        let message = format!("a usual call takes about {} ms, and its budget is {budget}", pattern.latency_ms);
        Some(RULE.finding(Severity::Error, &pattern.name, message))
    });
    findings.collect()
}
