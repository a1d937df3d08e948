//! `low-cardinality-key`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::{ByteSize, Count};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "low-cardinality-key",
    "A key has too few values to spread",
    "A few partitions hold all the data, and most nodes hold none of it.",
    "Add a time bucket, `shard(n)` or a field with many values to the partition key.",
)
.options(&["limits.least_partitions", "limits.unspread_bytes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-partition-key-uniform-load.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 100M, fields: {id: uuid, region: {type: int, distinct: 4}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [region], sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let limits = context.limits;
    let partitioned = context.structures().filter(|(_, usage, _)| usage.is_partitioned);
    let findings = partitioned.filter_map(|(_, usage, report)| {
        let (bytes, partitions) = (ByteSize::from_bytes(report.bytes), Count::new(usage.partitions.round()));
        let least = limits.least_partitions;
        let message = format!("its {bytes} lie in {partitions} of the {least} partitions that it should have at least");
        (partitions < least && bytes > limits.unspread_bytes)
            .then(|| RULE.finding(Severity::Warning, &report.name, message))
    });
    findings.collect()
}
