//! What `hot-partition` and `hot-record` share.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Heat, Severity, USABLE};
use crate::model::{ByteSize, Count, Share};

pub(super) const HOT_PARTITIONS: &str = "https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/throttling-key-range-limit-exceeded-mitigation.html";

pub(super) fn too_hot(context: &RuleContext<'_>, rule: RuleInfo, name: &str, heat: &Heat, what: &str) -> Finding {
    let capabilities = &context.profile.capabilities;
    let side = |calls: f64, noun: &str, bytes: f64, units: f64| {
        let units =
            if capabilities.bills_units { format!(", {} units", Count::new(units.round())) } else { String::new() };
        let (calls, bytes) = (Count::new(calls.round()), ByteSize::from_bytes(bytes.round()));
        (calls.get() > 0.0).then(|| format!("{calls} {noun} ({bytes}{units})"))
    };
    let sides = [
        side(heat.reads_per_s, "reads", heat.read_bytes_per_s, heat.read_units_per_s),
        side(heat.writes_per_s, "writes", heat.write_bytes_per_s, heat.write_units_per_s),
    ];
    let sides: Vec<String> = sides.into_iter().flatten().collect();
    let load = if sides.is_empty() { "under one call".to_owned() } else { sides.join(" and ") };
    let percent = heat.utilization * 100.0;
    let message = format!("at peak its busiest {what} takes {load} a second, {percent:.0}% of what one bears");
    rule.finding(if capabilities.throttles { Severity::Error } else { Severity::Warning }, name, message)
}

/// If the reads are too many, the share of them to take away; if the writes are, how many times their limit they are.
pub(super) fn excess(heat: &Heat, most_reads: Count, most_writes: Count) -> (Option<Share>, Option<f64>) {
    let (reads, writes) = (heat.read_units_per_s / most_reads.get(), heat.write_units_per_s / most_writes.get());
    let cached = |times: f64| Share::new((100.0 * (1.0 - USABLE / times)).ceil() / 100.0);
    ((reads >= 1.0).then(|| cached(reads)), (writes >= 1.0).then_some(writes))
}
