//! `unbounded-growth`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::model::Duration;
use nosql_model_core::rule::RuleInfo;

use super::BoundTable;
use crate::binding::table::Kind;
use crate::codec::expiry::{SAFE_RETENTION, retention};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unbounded-growth",
    "A retention is too long for a TTL",
    "A TTL can't pass 20 years or, on Cassandra, January 2038. Such rows are hidden from reads once they expire, \
     but stay on disk.",
    "Shorten the retention, or delete expired rows with a job of your own.",
)
.reference("https://github.com/apache/cassandra/blob/trunk/CASSANDRA-14092.txt")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Invoice: {count: 1M, retention: {field: at, keep: 15y}, fields: {id: uuid, at: timestamp}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: invoice, entity: Invoice, role: home, partition_key: [id]}
";

pub(super) fn check(BoundTable { table, report, .. }: &BoundTable<'_>) -> Option<Finding> {
    let [kept, safe] = [retention(&table.shape)?, SAFE_RETENTION].map(Duration::from_seconds);
    let message = format!("its rows live for {kept}, and one that lives for over {safe} may get no TTL");
    (table.kind == Kind::Table && table.expires() && kept > safe)
        .then(|| RULE.finding(Severity::Warning, &report.name, message))
}
