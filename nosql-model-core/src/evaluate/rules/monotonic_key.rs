//! `monotonic-key`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::{Rate, Share};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "monotonic-key",
    "A key sends all new writes to one place",
    "One partition takes every insert, so more nodes add no write capacity.",
    "Put something with many values in the partition key, or add `shard(n)` before the rate grows.",
)
.options(&["limits.rising_key_share"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-partition-key-uniform-load.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Event: {count: 1B, fields: {id: uuid, at: {type: timestamp, monotonic: true}}}
reads: {}
writes:
  log: {insert: Event, rate: 600/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: event, entity: Event, role: home, partition_key: [day(at)], sort_key: [at, id]} # today takes every write
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.design.structures.iter().filter(|report| report.rising_key).filter_map(|report| {
        let used = Share::new(report.hottest.write_units_per_s / context.limits.partition_writes.get());
        let rate = Rate::per_second(report.hottest.writes_per_s);
        let message = format!("one partition takes all its writes, {rate} at peak, which is {used} of what one bears");
        (used > context.limits.rising_key_share).then(|| RULE.finding(Severity::Warning, &report.name, message))
    });
    findings.collect()
}
