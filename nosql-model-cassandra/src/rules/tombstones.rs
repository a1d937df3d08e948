//! `tombstones`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::model::Count;
use nosql_model_core::rule::RuleInfo;

use super::BoundTable;
use crate::heat::tombstones::Tombstones;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "tombstones",
    "A partition that is read by range gathers many deleted or expired rows",
    "Each stays as a tombstone for ten days. A read that crosses 1,000 is logged, and one that crosses 100,000 \
     fails. It is an error where a usual call crosses that many, and a take from a queue crosses all of its \
     partition's. Expired rows that are in the order of their time lie together at one end, so they are only a note.",
    "Keep what changes often out of the key, add a time bucket, or lower `gc_grace` and repair more often.",
)
.options(&["tombstone_warn", "tombstone_failure"])
.reference("https://cassandra.apache.org/doc/latest/cassandra/managing/operating/compaction/tombstones.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Job: {count: 10k, fields: {id: uuid, queue: {type: int, distinct: 10, hottest: 10%}}}
reads:
  next: {from: Job, where: [queue = :queue], limit: 1, rate: 10/s}
writes:
  add: {insert: Job, rate: 5k/day}
  finish: {delete: Job, where: [queue = :queue, id = :id], rate: 5k/day}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: job, entity: Job, role: home, partition_key: [queue], sort_key: [id]} # a queue
";

/// Tombstones for each live row, below which a read of part of a partition meets few. Our own guideline.
const DENSE: f64 = 0.1;
/// The server counts for each page, and this is the drivers' default size of one.
const PAGE_ROWS: f64 = 5000.0;

pub(super) fn check(bound: &BoundTable<'_>) -> Option<Finding> {
    let BoundTable { options, usage, report, .. } = bound;
    let tombstones = Tombstones::of(bound).filter(|_| usage.ranged)?;
    let (warned, failed) = (options.tombstone_warn, options.tombstone_failure);
    let limits = format!("Cassandra warns of a read that crosses {warned}, and fails it at {failed}");
    let [deleted, expired, rows] =
        [tombstones.deleted, tombstones.expired, report.partition_records.max].map(|rows| Count::new(rows.round()));
    if let Some(take) = usage.runs.iter().find(|run| run.takes_first && deleted > failed) {
        let message = format!(
            "{} leaves up to {deleted} tombstones before the first row of a partition, and crosses them all; {limits}",
            take.pattern
        );
        let fix = "Keep the queue on another engine, or lower `gc_grace` and repair more often.";
        return Some(RULE.finding(Severity::Error, &report.name, message).with_fix(fix));
    }
    let longest = usage.runs.iter().max_by(|a, b| a.rows.total_cmp(&b.rows));
    let usual = longest.map(|run| (&run.pattern, Count::new((run.rows * tombstones.per_row).round())));
    let is_met = tombstones.per_row > DENSE || usual.is_some_and(|(_, crossed)| crossed > warned);
    if deleted > failed || (deleted > warned && is_met) {
        let (cause, fix) = match 2.0 * usage.expired_per_row > tombstones.per_row {
            true => {
                ("expiry leaves", "Put a bucket of the retention's time in the partition key, or lower `gc_grace`.")
            }
            false => (
                "deletes and moving keys leave",
                "Keep what changes often out of the key, or lower `gc_grace` and repair more often.",
            ),
        };
        let usual = usual.map_or(String::new(), |(name, crossed)| format!(", and a usual {name} crosses {crossed}"));
        let message = format!(
            "{cause} up to {deleted} tombstones among the {rows} rows of its largest partition{usual}; {limits}"
        );
        let fails = usage
            .runs
            .iter()
            .any(|run| (run.rows / run.partition_reads.max(1.0)).min(PAGE_ROWS) * tombstones.per_row > failed.get());
        return Some(
            RULE.finding(if fails { Severity::Error } else { Severity::Warning }, &report.name, message).with_fix(fix),
        );
    }
    let message = format!("up to {expired} expired rows stay in its largest partition as tombstones; {limits}");
    let fix = "Bound each read by time, or lower `gc_grace` if no row is ever deleted.";
    (expired > warned).then(|| RULE.finding(Severity::Note, &report.name, message).with_fix(fix))
}
