//! `too-many-collections`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "too-many-collections",
    "A database has more collections than advised",
    "Each collection and index is a file with its own share of the cache, and slows checkpoints and restarts.",
    "Embed what is owned, raise `weights.structure`, or split the model between databases.",
)
.options(&["advised_collections"])
.reference("https://www.mongodb.com/docs/manual/data-modeling/design-antipatterns/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid}}
  Shop: {count: 1k, fields: {id: uuid}}
reads: {}
targets:
  mongo: {advised_collections: 1} # 100 unless you say
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, sort_key: [id]}
  - {name: shop, entity: Shop, role: home, sort_key: [id]}
";

pub(super) fn check(layout: &BoundLayout<'_>) -> Option<Finding> {
    let (count, advised) = (layout.codec.collections.len(), layout.options.advised_collections.get());
    let first_past = layout.codec.collections.get(advised as usize)?;
    let message = format!("the design has {count} collections, past the advised {advised}");
    Some(RULE.finding(Severity::Warning, &layout.schema[first_past.structure].name, message))
}
