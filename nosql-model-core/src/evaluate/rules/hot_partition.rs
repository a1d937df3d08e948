//! `hot-partition`.

use super::heat::{HOT_PARTITIONS, excess, too_hot};
use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, USABLE};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "hot-partition",
    "A partition or key is too busy",
    "One node takes all of its load, however many the cluster has. It is an error where the engine throttles.",
    "Spread its writes with `shard(n)`; put a cache before its reads.",
)
.options(&["limits.partition_reads", "limits.partition_writes"])
.reference(HOT_PARTITIONS)
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Reading:
    count: 50M
    fields: {id: uuid, site: {type: int, distinct: 100, hottest: 1%}, at: {type: timestamp, monotonic: true}}
reads: {}
writes:
  report: {insert: Reading, rate: 3k/s, hottest: 50%} # half are from one site
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: reading, entity: Reading, role: home, partition_key: [site], sort_key: [at, id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let limits = context.limits;
    // Where one record makes the heat, no partition key helps.
    let hot = context
        .structures()
        .filter(|(.., report)| report.hottest.utilization > 1.0 && report.hottest_record.utilization <= 1.0);
    let findings = hot.map(|(structure, _, report)| {
        if context.profile.capabilities.unpartitioned {
            let fix = "Add shards, under a shard key with many values of which none is common; or cache its reads.";
            return too_hot(context, RULE, &report.name, &report.hottest, "shard").with_fix(fix);
        }
        let (cached, writes) = excess(&report.hottest, limits.partition_reads, limits.partition_writes);
        let shards = writes.map(|times| (f64::from(structure.shape.shards().unwrap_or(1)) * times / USABLE).ceil());
        let fixes = [
            shards.map(|shards| format!("Spread its writes with `shard({shards})` in the partition key.")),
            cached.map(|share| format!("Serve {share} of its reads from a cache, since each read asks every shard.")),
        ];
        too_hot(context, RULE, &report.name, &report.hottest, "partition")
            .with_fix(fixes.into_iter().flatten().collect::<Vec<_>>().join(" "))
    });
    findings.collect()
}
