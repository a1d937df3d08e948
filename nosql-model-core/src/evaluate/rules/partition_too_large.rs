//! `partition-too-large`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Quantity, Severity, USABLE};
use crate::model::{ByteSize, Count};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "partition-too-large",
    "A partition or key is too big",
    "It lives on one node, where it is slow to read, compact, repair and move.",
    "Add a time bucket or `shard(n)` to the partition key, or give the entity a retention.",
)
.options(&["limits.partition_bytes", "limits.partition_rows"])
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_refining.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Reading:
    count: 50M
    fields: {id: uuid, site: {type: int, distinct: 100, hottest: 1%}, at: {type: timestamp, monotonic: true}}
reads: {}
writes:
  report: {insert: Reading, rate: 20/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: reading, entity: Reading, role: home, partition_key: [site], sort_key: [at, id]} # grows for ever
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let (most_bytes, most_rows) = (context.limits.partition_bytes, context.limits.partition_rows);
    let findings = context.design.structures.iter().filter_map(|structure| {
        let (size, rows) = (structure.partition_bytes.max, structure.partition_records.max);
        let (by_size, by_rows) = (size / most_bytes.bytes(), rows / most_rows.get());
        let (excess, guideline, quantity) = match by_rows > by_size {
            true => (by_rows, format!("{most_rows} rows"), Quantity::PartitionRecords),
            false => (by_size, most_bytes.to_string(), Quantity::PartitionBytes),
        };
        (excess > 1.0).then(|| {
            let (rows, size) = (Count::new(rows.round()), ByteSize::from_bytes(size.round()));
            let when = context.reached(&structure.name, quantity).unwrap_or_default();
            let message =
                format!("its largest partition holds {rows} rows in {size}, and the guideline is {guideline}{when}");
            let ways = Count::new((excess / USABLE).ceil());
            let fix = format!(
                "Split it {ways} ways, with a time bucket or `shard(n)` in the partition key; or give the entity a \
                 retention."
            );
            RULE.finding(Severity::Warning, &structure.name, message).with_fix(fix)
        })
    });
    findings.collect()
}
