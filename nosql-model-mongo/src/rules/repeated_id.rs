//! `uniqueness`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::keys::sharding::checked_inserts;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "uniqueness",
    "A shard key outside `_id` hides a taken key",
    "Each shard checks only its own `_id`s, so an insert can store a second record with the same key.",
    "State that the key is `generated`, if it is. Otherwise shard the collection by `_id`.",
)
.reference("https://www.mongodb.com/docs/manual/core/sharding-shard-key/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 1B, fields: {id: int, shop: uuid}}
reads: {}
writes:
  place: {insert: Order, rate: 1/s}
targets:
  mongo: {shards: 4}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, sort_key: [id]}
binding:
  encoding: 1
  collections:
    order: {name: order, fields: {id: _id, shop: shop}, shard_key: {kind: hashed, column: shop}}
";

pub(super) fn check(layout: &BoundLayout<'_>) -> Vec<Finding> {
    let spread = layout.collections().filter(|(held, _)| held.sharding.as_ref().is_some_and(|key| key.is_outside_id));
    let findings = spread.flat_map(|(collection, _)| {
        let name = &layout.schema[collection.structure].name;
        checked_inserts(layout.schema, collection.structure).map(move |write| {
            let message = format!("it succeeds with a key that `{name}` already has on another shard");
            RULE.finding(Severity::Error, &write.name, message)
        })
    });
    findings.collect()
}
