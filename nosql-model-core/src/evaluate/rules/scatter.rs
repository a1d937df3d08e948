//! `scatter`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Access, Finding, Severity};
use crate::model::Rate;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "scatter",
    "A read asks every node",
    "More nodes don't make it cheaper, and the slowest node sets its latency. A pattern that takes under 0.1% of what a node bears is not reported.",
    "Give it a structure partitioned by its conditions.",
)
.reference("https://www.mongodb.com/docs/manual/core/sharded-cluster-query-router/")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: {type: string, distinct: 5k}}}
reads:
  neighbours: {from: User, where: [city = :city], rate: 100/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, index_of: user, partition_key: [city], sort_key: [id]} # an index on each node
";

/// Under this share of the reads that a node bears, nobody would change a design for it. Our own guideline.
const FELT: f64 = 0.001;

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let cluster = context.design.totals.cluster.as_ref();
    let nodes = cluster.map_or(String::new(), |cluster| format!(" of {}", cluster.nodes));
    let least = cluster.map_or(0.0, |cluster| FELT * cluster.node_capacity.reads_per_s);
    let scattering =
        context.design.patterns().filter(|it| it.access == Access::Scatter && it.peak_calls_per_s >= least);
    let findings = scattering.map(|pattern| {
        let message = format!("it asks every node{nodes}, at {}", Rate::per_second(pattern.calls_per_s));
        RULE.finding(Severity::Warning, &pattern.name, message)
    });
    findings.collect()
}
