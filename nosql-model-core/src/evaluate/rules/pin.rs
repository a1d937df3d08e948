//! `pin`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "pin",
    "A pin is not honoured",
    "The design differs from what the model demands of it.",
    "Remove the pin, or change what stands in its way.",
)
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
pins:
  - {never_copy: User.name}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id], stores: [author.name]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let broken = context.model.pins().iter().filter_map(|pin| Some((pin, context.schema.breaks_pin(pin)?)));
    broken.map(|(pin, why)| RULE.finding(Severity::Error, context.model.spell_pin(pin), why)).collect()
}
