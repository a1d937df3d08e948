//! `n-plus-one`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::Count;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "n-plus-one",
    "Requests grow with the result",
    "A larger page, or a busier parent, multiplies the load on the engine.",
    "Select less from relatives, bound the relationship so it can be embedded, or pin a copy.",
)
.options(&["limits.joined_requests"])
.reference("https://cassandra.apache.org/doc/latest/data_modeling/intro.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 10M, fields: {id: uuid, buyer: {type: uuid, distinct: 2k}, total: int}}
reads:
  history: {from: Order, where: [buyer = :buyer], limit: 50, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
  - {name: by_buyer, entity: Order, partition_key: [buyer], sort_key: [id]} # lacks the total
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let most = context.limits.joined_requests;
    let findings = context.design.reads.iter().zip(context.plans).filter_map(|(read, plan)| {
        let joined = plan.lookups.iter().filter(|lookup| lookup.is_joined);
        let requests = Count::new(joined.map(|lookup| lookup.requests).sum::<f64>().round());
        let message = format!("it sends {requests} requests for the rows that it joins, and the guideline is {most}");
        (requests > most).then(|| RULE.finding(Severity::Warning, &read.name, message))
    });
    findings.collect()
}
