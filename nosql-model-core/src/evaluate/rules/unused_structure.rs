//! `unused-structure`.

use crate::design::rule::{DifferenceKind, RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::ByteSize;
use crate::storage::structure::Role;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unused-structure",
    "No pattern reads a derived structure",
    "It is written and stored for nothing.",
    "Drop it, or add the read that needs it to the model.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-indexes-general.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: string, team: string}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, index_of: user, partition_key: [city], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let derived = context.structures().filter(|(.., report)| report.role == Role::Derived && !report.unique);
    let is_guessed =
        |name: &String| context.differences.iter().any(|it| it.kind == DifferenceKind::Guessed && it.subject == *name);
    let derived = derived.filter(|(.., report)| !is_guessed(&report.name));
    let bases = Vec::from_iter(context.schema.structures().filter_map(|(_, it)| Some(&context.schema[it.base?].name)));
    let findings =
        derived.filter(|(_, usage, report)| !usage.is_needed && !bases.contains(&&report.name)).map(|(.., report)| {
            let message = format!("nothing reads its {}", ByteSize::from_bytes(report.bytes));
            RULE.finding(Severity::Warning, &report.name, message)
        });
    findings.collect()
}
