//! `scan`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::model::Count;
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "scan",
    "A binding leaves out the index that ranges of a compound `_id` need",
    "The automatic index finds only a whole `_id`, so a read by its first part scans and sorts the collection.",
    "Index the parts of its key; in a layout file, set `key_index: true` in its binding.",
)
.reference("https://www.mongodb.com/docs/manual/tutorial/sort-results-with-indexes/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Room: {count: 50, fields: {id: int, topic: string}}
  Message: {count: 1B, key: [room, id], fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Room.messages, to: Message.room}
reads:
  messages: {from: Message, where: [room.id = :room], limit: 20, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: room, entity: Room, role: home, sort_key: [id]}
  - {name: message, entity: Message, role: home, sort_key: [room.id, id]}
binding:
  encoding: 1
  collections:
    room: {name: room, fields: {id: _id}}
    message: {name: message, fields: {room.id: _id.room_id, id: _id.id}, key_index: false}
";

pub(super) fn check(layout: &BoundLayout<'_>) -> Vec<Finding> {
    let lacks_index = |id| layout.codec.view(id).is_ok_and(|view| view.index.is_none());
    let lacking = layout.collections().filter(|(collection, usage)| usage.ranged && lacks_index(collection.structure));
    let findings = lacking.map(|(collection, usage)| {
        let rows = Count::new(usage.rows.round());
        let message =
            format!("it is read by parts of `_id`, which have no index, so each such read scans {rows} documents");
        RULE.finding(Severity::Warning, &layout.schema[collection.structure].name, message)
    });
    findings.collect()
}
