//! `record-too-large`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use super::BoundTable;
use crate::binding::table::Kind;
use crate::capabilities::KEY_BYTES;
use crate::size::key_bytes;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "record-too-large",
    "A key can pass Cassandra's 65,535 bytes",
    "A write with such a key fails.",
    "Give the key's fields a smaller `max_size`, or look records up by a digest of the long one.",
)
.reference("https://docs.datastax.com/en/cql-oss/3.3/cql/cql_reference/refLimits.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Query: {count: 1M, key: [text], fields: {text: {type: string, size: 300, max_size: 100KB}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: query, entity: Query, role: home, partition_key: [text]}
";

pub(super) fn check(BoundTable { table, usage, report, .. }: &BoundTable<'_>) -> Option<Finding> {
    let (partition, clustering) = key_bytes(&table.shape, &usage.largest);
    let (which, bytes) = if partition > clustering { ("partition", partition) } else { ("clustering", clustering) };
    (bytes > KEY_BYTES as f64 && !matches!(table.kind, Kind::Attached(_))).then(|| {
        let message = format!("its {which} key can reach {bytes:.0} bytes, and Cassandra refuses one over {KEY_BYTES}");
        RULE.finding(Severity::Error, &report.name, message)
    })
}
