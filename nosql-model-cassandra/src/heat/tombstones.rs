//! The deleted and expired rows that stay in a table until `gc_grace_seconds` have passed.

use nosql_model_core::backend::RunsRead;
use nosql_model_core::design::{PatternReport, Spread, rounded};
use nosql_model_core::structure::Source;

use crate::annotate::BoundTable;
use crate::binding::table::Kind;
use crate::codec::expiry;

/// The tombstones of one table.
pub(crate) struct Tombstones {
    /// Those that lie among the live rows, for each of them.
    pub(crate) per_row: f64,
    /// Those in the largest partition.
    pub(crate) deleted: f64,
    /// The expired rows there, which lie together at its old end.
    pub(crate) expired: f64,
}

impl Tombstones {
    pub(crate) fn of(BoundTable { options, table, usage, report, .. }: &BoundTable<'_>) -> Option<Self> {
        if matches!(table.kind, Kind::Attached(_)) {
            return None;
        }
        let (shape, grace) = (&table.shape, options.gc_grace.seconds());
        let (all, rows) = (report.records.max(1.0), report.partition_records.max);
        let per_row = usage.deletes_per_s * grace / all + usage.expired_per_row;
        // A time bucket expires whole, and is then no longer read.
        let is_bucketed = (shape.partition_key().iter())
            .any(|column| matches!(&column.source, Source::Term(term) if term.truncate.is_some()));
        let share_per_s = match expiry::retention(shape) {
            _ if is_bucketed || !table.expires() || usage.expired_per_row > 0.0 => 0.0,
            Some(seconds) => 1.0 / seconds.max(1.0),
            // Rows that say when they expire leave as fast as they come.
            None => (usage.inserts_per_s - usage.deletes_per_s).max(0.0) / all,
        };
        let expired = rows * grace * share_per_s;
        Some(Self { per_row, deleted: per_row * rows.min(all), expired })
    }

    /// Those that a run steps over in a partition of so many rows. A queue's all lie before its first row.
    pub(crate) fn crossed(&self, run: &RunsRead, partition_rows: f64) -> f64 {
        self.per_row * if run.takes_first { run.rows.max(partition_rows) } else { run.rows }
    }
}

/// The tombstones that a usual call steps over, and the most that one of its queries can; `None` if it meets none.
pub(crate) fn crossed_by(pattern: &PatternReport, tables: &[BoundTable<'_>]) -> Option<Spread> {
    let (mut avg, mut max) = (0.0, 0.0_f64);
    for (bound, tombstones) in tables.iter().filter_map(|bound| Some((bound, Tombstones::of(bound)?))) {
        for run in bound.usage.runs.iter().filter(|run| run.pattern == pattern.name) {
            avg += tombstones.crossed(run, bound.report.partition_records.avg);
            max = max.max(tombstones.deleted + tombstones.expired);
        }
    }
    (max > 0.0).then(|| Spread { avg: rounded(avg), max: rounded(max.max(avg)) })
}
