//! `too-many-indexes`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::capabilities::MAX_INDEXES;
use crate::codec::Collection;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "too-many-indexes",
    "A collection has more indexes than advised, with those on `_id`, its expiry and its shard key",
    "Each one slows every write and takes a share of the cache. A 65th can't be created, which is an error.",
    "Let rare reads share an index, or lower `limits.indexes`.",
)
.options(&["advised_indexes"])
.reference("https://www.mongodb.com/docs/manual/data-modeling/design-antipatterns/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: string, team: string}}
reads: {}
targets:
  mongo: {advised_indexes: 2} # 30 unless you say
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, sort_key: [id]}
  - {name: by_city, entity: User, index_of: user, sort_key: [city, id]}
  - {name: by_team, entity: User, index_of: user, sort_key: [team, id]}
";

pub(super) fn check(layout: &BoundLayout<'_>) -> Vec<Finding> {
    let advised = layout.options.advised_indexes.get();
    let check = |collection: &Collection| {
        let count = collection.indexes.len() + 1;
        let (severity, limit) = match count {
            _ if count > MAX_INDEXES => (Severity::Error, format!("the limit of {MAX_INDEXES}")),
            _ if count as f64 > advised => (Severity::Warning, format!("the advised {advised}")),
            _ => return None,
        };
        let message = format!("it has {count} indexes with the one on `_id`, past {limit}");
        Some(RULE.finding(severity, &layout.schema[collection.structure].name, message))
    };
    layout.codec.collections.iter().filter_map(check).collect()
}
