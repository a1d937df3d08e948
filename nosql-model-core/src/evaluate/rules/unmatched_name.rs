//! `unmatched-name`.

use super::differences;
use crate::design::Finding;
use crate::design::rule::{DifferenceKind, RuleContext, RuleInfo};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unmatched-name",
    "A table, index or column of a reviewed schema is left out of the review, or matched by a guess",
    "Its bytes and the writes to it are not counted, and a read that it would serve is planned without it.",
    "Add it to the model, or say what it means with `--map`.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_logical.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid}}
reads: {}
";

const LAYOUT: &str = "\
CREATE TABLE users (id uuid PRIMARY KEY);
CREATE TABLE audit (ticket int PRIMARY KEY);
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let mut findings = differences(context, &DifferenceKind::UnmatchedName, RULE);
    findings
        .extend(differences(context, &DifferenceKind::Guessed, RULE).into_iter().filter(|it| !it.message.is_empty()));
    findings
}
