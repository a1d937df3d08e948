//! `hot-record`.

use super::contention;
use super::heat::{HOT_PARTITIONS, excess, too_hot};
use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity, StructureReport, USABLE};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "hot-record",
    "One record is too busy for any key design",
    "Calls for that record queue up or are throttled. It is an error where the engine throttles, and where \
     writes that take turns come at five times their limit.",
    "Cache its reads, gather its writes before sending them, keep what is only incremented in a sharded counter, or \
     record each change as a new entity.",
)
.options(&["limits.record_reads", "limits.record_writes"])
.reference(HOT_PARTITIONS)
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Auction: {count: 100k, fields: {id: uuid, price: int}}
reads: {}
writes:
  bid: {update: Auction, set: [price], rate: 3k/s, hottest: 50%} # half are for one auction
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: auction, entity: Auction, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.structures().filter_map(|(_, usage, report)| {
        if usage.contention.utilization > contention::SURELY_BEHIND {
            let message = contention::message(context, usage.contention.writes_per_s, usage.contention.utilization);
            return Some(RULE.finding(Severity::Error, &report.name, message).with_fix(contention::RULE.fix));
        }
        (report.hottest_record.utilization > 1.0).then(|| overheated(context, report))
    });
    findings.collect()
}

fn overheated(context: &RuleContext<'_>, report: &StructureReport) -> Finding {
    let (cached, writes) = excess(&report.hottest_record, context.limits.record_reads, context.limits.record_writes);
    let gathered = writes.map(|times| (times / USABLE).ceil());
    let fixes = [
        gathered.map(|writes| format!("Gather every {writes} writes into one, or record each change as a new entity.")),
        cached.map(|share| format!("Serve {share} of its reads from a cache.")),
    ];
    too_hot(context, RULE, &report.name, &report.hottest_record, "record")
        .with_fix(fixes.into_iter().flatten().collect::<Vec<_>>().join(" "))
}
