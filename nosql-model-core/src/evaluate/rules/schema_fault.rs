//! `schema-fault`.

use super::differences;
use crate::design::Finding;
use crate::design::rule::{DifferenceKind, RuleContext, RuleInfo};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "schema-fault",
    "A reviewed schema declares what the server refuses, sorts wrongly or never expires",
    "The statement fails, a write is refused, or reads give wrong answers. The plans are for the schema with that mended.",
    "Change the schema as the finding says.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/cql/ddl.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Revision: {count: 1M, key: [doc, version], fields: {doc: {type: uuid, distinct: 20k}, version: int}}
reads:
  latest: {from: Revision, where: [doc = :doc], order_by: [version desc], limit: 1, rate: 10/s}
";

const LAYOUT: &str = "\
CREATE TABLE revisions (doc uuid, version text, PRIMARY KEY (doc, version)); -- '9' comes after '10'
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    differences(context, &DifferenceKind::Fault, RULE)
}
