//! `scatter`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Access, Finding, Severity};
use crate::model::Rate;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "scatter",
    "A read asks every node",
    "More nodes don't make it cheaper, and the slowest node sets its latency.",
    "Keep it for rare calls, or give it a structure partitioned by its conditions.",
)
.reference("https://www.mongodb.com/docs/manual/core/sharded-cluster-query-router/")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: {type: string, distinct: 5k}}}
reads:
  neighbours: {from: User, where: [city = :city], rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, index_of: user, partition_key: [city], sort_key: [id]} # an index on each node
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let nodes =
        context.design.totals.cluster.as_ref().map_or(String::new(), |cluster| format!(" of {}", cluster.nodes));
    let scattering = context.design.patterns().filter(|pattern| pattern.access == Access::Scatter);
    let findings = scattering.map(|pattern| {
        let message = format!("it asks every node{nodes}, at {}", Rate::per_second(pattern.calls_per_s));
        RULE.finding(Severity::Warning, &pattern.name, message)
    });
    findings.collect()
}
