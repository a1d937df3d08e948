//! `collection-too-large`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::model::ByteSize;
use nosql_model_core::rule::RuleInfo;

use crate::annotate::{BoundLayout, report};
use crate::capabilities::COLLECTION_BYTES;
use crate::codec::Located;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "collection-too-large",
    "An item collection passes 10 GB in a table that has an LSI",
    "DynamoDB then refuses every write that would make it larger.",
    "Move to a table with a GSI in place of the LSI, or to a partition key with more values.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/LSI.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Event: {count: 1B, fields: {id: uuid, tenant: {type: uuid, distinct: 100, hottest: 10%}, at: timestamp}}
reads:
  latest: {from: Event, where: [tenant = :tenant], order_by: [at desc], limit: 20, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: event, entity: Event, role: home, partition_key: [tenant], sort_key: [id]}
  - {name: by_time, entity: Event, index_of: event, kind: lsi, partition_key: [tenant], sort_key: [at, id]}
";

pub(super) fn check(layout: BoundLayout<'_>, design: &Design) -> Vec<Finding> {
    let place = |found: &Located<'_>| (found.table.name.clone(), found.keys.map(|keys| keys.partition.prefix.clone()));
    let limited = layout.codec.all().filter(|found| found.table.indexes.iter().any(|index| index.is_local));
    let members = Vec::from_iter(limited.filter(|found| found.index.is_none_or(|index| index.is_local)));
    let firsts = members
        .iter()
        .enumerate()
        .filter(|(at, found)| members[..*at].iter().all(|other| place(other) != place(found)));
    let findings = firsts.filter_map(|(_, found)| {
        let together = members.iter().filter(|other| place(other) == place(found)).filter_map(|other| report(design, *other));
        let bytes: f64 = together.map(|report| report.partition_bytes.max).sum();
        let [largest, most] = [bytes, COLLECTION_BYTES].map(ByteSize::from_bytes);
        let message = format!("its table has an LSI, so one partition key may hold {most} with its entries, and the largest holds {largest}");
        (largest > most).then(|| RULE.finding(Severity::Error, &found.structure.name, message))
    });
    findings.collect()
}
