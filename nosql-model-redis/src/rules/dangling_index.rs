//! `dangling-index`.

use nosql_model_core::design::{Finding, Severity, StructureReport};
use nosql_model_core::model::Count;
use nosql_model_core::rule::{RuleContext, RuleInfo};

use crate::RedisCodec;
use crate::codec::Place;
use crate::indexes::Forgetting;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "dangling-index",
    "A sorted set keeps members after their records expire",
    "Members have no expiry of their own. Until a write removes them they take memory, and reads must skip them. \
     It is a warning where some members never expire, and so keep their key.",
    "Skip expired members in any reader of your own, or partition by a period of the retention field.",
)
.reference("https://redis.io/docs/latest/commands/expire/")
.example("redis", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Session:
    count: 1M
    retention: {field: closed_at, keep: 1d}
    fields: {id: uuid, user: {type: uuid, distinct: 100k}, closed_at: {type: timestamp, optional: true}}
reads:
  sessions: {from: Session, where: [user = :user], rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: session, entity: Session, role: home, partition_key: [id]}
  - {name: by_user, entity: Session, partition_key: [user], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let Some(codec) = context.codec::<RedisCodec>() else { return Vec::new() };
    let structures = context.schema.structures().zip(&context.design.structures);
    structures.filter_map(|((id, _), report)| finding(codec.place(id), report)).collect()
}

fn finding(place: Place<'_>, report: &StructureReport) -> Option<Finding> {
    let found_by = match Forgetting::of(place.shape) {
        Forgetting::Never | Forgetting::WithKey => return None,
        Forgetting::Trimmed(_) => String::new(),
        Forgetting::Tracked => format!(", found through {}", place.expiry_template()),
    };
    let some_last = place.shape.expiry.iter().all(|expiry| place.shape.columns[expiry.column].nullable);
    let (severity, end) = if some_last {
        (Severity::Warning, "a member that never expires keeps the key, and so an idle key keeps them for ever")
    } else {
        (Severity::Note, "an idle key keeps them until its last member expires")
    };
    let (key, members) = (place.template(), Count::new(report.partition_records.max.round()));
    let message =
        format!("{key} has up to {members} members, and each write removes a few expired ones{found_by}; {end}");
    Some(RULE.finding(severity, &place.binding.structure, message))
}
