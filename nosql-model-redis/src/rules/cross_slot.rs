//! `cross-slot`.

use nosql_model_core::design::{Finding, Propagation, Severity, StructureReport};
use nosql_model_core::rule::{RuleContext, RuleInfo};

use crate::{Options, Redis};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "cross-slot",
    "A structure and its source are in different slots of a cluster",
    "No command or function spans slots, so a caller that stops midway leaves the structure out of step.",
    "Retry a write that fails, or give both the same partition key.",
)
.reference("https://redis.io/docs/latest/operate/oss_and_stack/management/scaling/")
.example("redis", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: {type: string, distinct: 5k}}}
reads:
  neighbours: {from: User, where: [city = :city], rate: 10/s}
writes:
  join: {insert: User, rate: 1/min}
targets:
  redis: {nodes: 3}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, partition_key: [city], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let Some(Redis { options, .. }) = context.backend() else { return Vec::new() };
    context.design.structures.iter().filter_map(|structure| finding(options, structure)).collect()
}

fn finding(options: &Options, structure: &StructureReport) -> Option<Finding> {
    (options.is_cluster() && structure.propagation == Some(Propagation::Inline)).then(|| {
        let message = format!(
            "{} is written by a command of its own, apart from the {} that it is made from",
            structure.container, structure.entity
        );
        RULE.finding(Severity::Note, &structure.name, message)
    })
}
