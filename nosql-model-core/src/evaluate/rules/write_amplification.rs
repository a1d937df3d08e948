//! `write-amplification`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::{Action, Change, Count, FieldId, KeyPart};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "write-amplification",
    "A write fans out too far",
    "One call changes so many rows that it is slow, costly, and likely to fail halfway.",
    "Run it in the background, or pin `never_copy` or `reference` on what it has to keep up.",
)
.options(&["limits.rows_per_write"])
.reference("https://www.mongodb.com/docs/manual/data-modeling/data-consistency/")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1k, fields: {id: uuid, name: string}}
  Post: {count: 5M, fields: {id: uuid}}
relationships:
  - {kind: one-to-many, from: User.posts, to: Post.author}
reads:
  post: {from: Post, where: [id = :id], select: [author.name], rate: 100/s}
writes:
  rename: {update: User, set: [name], rate: 1/day}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id], stores: [author.name]}
  - {name: by_author, entity: Post, partition_key: [author.id], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let most = context.limits.rows_per_write;
    let findings = context.design.writes.iter().filter_map(|write| {
        let rows = Count::new(write.records_written.filter(|rows| *rows > most.get())?.round());
        let message = format!("a usual call changes {rows} rows and index entries, and the guideline is {most}");
        let mut finding = RULE.finding(Severity::Warning, &write.name, message);
        let action = &context.model.writes().iter().find(|it| it.name == write.name)?.action;
        if let Some(fix) = fix(context, action) {
            finding.fix = fix.to_owned();
        }
        Some(finding)
    });
    findings.collect()
}

/// The fix where the rows are not copies that the call itself keeps up.
fn fix(context: &RuleContext<'_>, action: &Action) -> Option<&'static str> {
    let is_streamed = |field: &FieldId| action.changes(KeyPart::Field(*field));
    match action.change {
        Change::Delete => Some("Run it in the background, or let the records expire by a retention."),
        Change::Update { .. } if !action.is_by_key() => Some("Run it in the background, or give it a `limit`."),
        Change::Update { .. } if context.schema.streamed().iter().any(is_streamed) => {
            Some("Give the stream's worker time for so many rows, or pin `never_copy` on what it changes.")
        }
        _ => None,
    }
}
