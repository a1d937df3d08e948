//! `missing-home`.

use super::{differences, with_size};
use crate::design::Finding;
use crate::design::rule::{DifferenceKind, RuleContext, RuleInfo};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "missing-home",
    "A reviewed schema has no place for an entity's whole records, or for a relationship's links",
    "They can't be stored. The review assumes a table keyed by their identity, so plans that use it prove nothing.",
    "Add the table, or say which one it is: `--map TABLE=Entity`, or `role: home` in a layout file.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_logical.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid}}
  Shop: {count: 1k, fields: {id: uuid}}
reads: {}
";

const LAYOUT: &str = "\
CREATE TABLE users (id uuid PRIMARY KEY); -- and no shops
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let finding = |finding| {
        let mut finding = with_size(context.design, finding);
        let users = context.design.patterns().filter(|pattern| pattern.uses.contains(&finding.subject));
        let users: Vec<&str> = users.map(|pattern| pattern.name.as_str()).collect();
        finding.message.extend((!users.is_empty()).then(|| format!("; it serves {}", users.join(", "))));
        finding
    };
    differences(context, &DifferenceKind::MissingHome, RULE).into_iter().map(finding).collect()
}
