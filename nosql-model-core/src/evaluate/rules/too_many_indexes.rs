//! `too-many-indexes`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "too-many-indexes",
    "A structure has more indexes than allowed",
    "Each one slows every write, and past the engine's limit it can't be created.",
    "Drop or merge indexes, or keep some as structures that the application writes.",
)
.options(&["limits.indexes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-indexes-general.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: string, team: string}}
reads: {}
targets:
  dynamo: {max_gsis: 1}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, index_of: user, partition_key: [city], sort_key: [id]}
  - {name: by_team, entity: User, index_of: user, partition_key: [team], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let most = context.limits.indexes;
    let findings = context.schema.structures().filter_map(|(id, structure)| {
        let indexes = context.schema.indexes(id).count();
        let message = format!("it has {indexes} indexes, past the {most} allowed");
        (indexes as f64 > most.get()).then(|| RULE.finding(Severity::Error, &structure.name, message))
    });
    findings.collect()
}
