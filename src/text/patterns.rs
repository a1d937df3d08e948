//! The path of each read and write.

use super::page::Page;
use super::table::Column::{Figure, Words};
use super::table::Table;
use super::words::{count, latency, rate};
use crate::design::{Access, Design, PatternReport};

/// A tenth of those that Cassandra warns of.
const NOTABLE_TOMBSTONES: f64 = 100.0;

pub(super) fn write_reads(page: &mut Page, design: &Design) {
    write(page, "Reads, per call", "examines", &design.reads, |read| read.records_examined);
}

pub(super) fn write_writes(page: &mut Page, design: &Design) {
    write(page, "Writes, per call", "writes", &design.writes, |write| write.records_written);
}

fn write(
    page: &mut Page,
    heading: &str,
    records_title: &'static str,
    patterns: &[PatternReport],
    records: fn(&PatternReport) -> Option<f64>,
) {
    let mut table = Table::new([
        Words("name"),
        Figure("rate"),
        Words("access"),
        Figure("requests"),
        Figure(records_title),
        Figure("latency"),
        Words("uses"),
    ]);
    for pattern in patterns {
        let planned = |figure: String| if pattern.access == Access::Unserved { String::new() } else { figure };
        let cells = [
            pattern.name.clone(),
            rate(pattern.calls_per_s),
            access(pattern.access).to_owned(),
            planned(count(pattern.requests as f64)),
            planned(records(pattern).map(count).unwrap_or_default()),
            planned(latency(pattern.latency_ms)),
            pattern.uses.join(", "),
        ];
        let tombstones =
            pattern.tombstones.filter(|tombstones| tombstones.max >= NOTABLE_TOMBSTONES).map(|tombstones| {
                let [usual, most] = [tombstones.avg, tombstones.max].map(|crossed| count(crossed.round()));
                match tombstones.avg.round() > 0.0 {
                    true => format!("steps over {usual} tombstones, and at worst {most}"),
                    false => format!("steps over {most} tombstones at worst"),
                }
            });
        table.row(cells, tombstones.unwrap_or_default());
    }
    table.write(page, heading);
}

/// The ways that don't scale stand out.
fn access(access: Access) -> &'static str {
    match access {
        Access::Key => "key",
        Access::Range => "range",
        Access::Fanout => "fanout",
        Access::Scatter => "SCATTER",
        Access::Scan => "SCAN",
        Access::Unserved => "UNSERVED",
    }
}
