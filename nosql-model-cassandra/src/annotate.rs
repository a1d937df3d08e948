//! What only this backend knows of a finished design.

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Decision, Design, StructureReport};

use crate::binding::table::{Kind, Table};
use crate::heat::{self, tombstones};
use crate::{Cassandra, CassandraCodec, Compaction, Options};

/// All that is known of one structure.
pub(crate) struct BoundTable<'a> {
    pub(crate) options: &'a Options,
    pub(crate) table: &'a Table,
    pub(crate) usage: &'a Usage,
    pub(crate) report: &'a StructureReport,
}

impl<'a> BoundTable<'a> {
    pub(crate) fn all(
        Cassandra { options, .. }: &'a Cassandra,
        codec: &'a CassandraCodec,
        usage: &'a [Usage],
        reports: &'a [StructureReport],
    ) -> Vec<Self> {
        let known = codec.tables.iter().zip(usage).zip(reports);
        known.map(|((table, usage), report)| Self { options, table, usage, report }).collect()
    }
}

pub(crate) fn annotate(backend: &Cassandra, codec: &CassandraCodec, usage: &[Usage], design: &mut Design) {
    let (options, tables) = (&backend.options, BoundTable::all(backend, codec, usage, &design.structures));
    design.decisions.extend(tables.iter().filter(|bound| bound.table.kind == Kind::Table).flat_map(table_decisions));
    for pattern in design.reads.iter_mut().chain(&mut design.writes) {
        pattern.tombstones = tombstones::crossed_by(pattern, &tables);
    }
    design.totals.cluster = Some(heat::cluster(options, &tables));
    design.decisions.push(keyspace(options));
}

fn table_decisions(BoundTable { table, report, .. }: &BoundTable<'_>) -> Vec<Decision> {
    let mut decisions = Vec::new();
    let mut decide = |choice: &str, because: &str| decisions.push(Decision::new(&report.name, choice, because));
    let statics: Vec<&str> =
        table.columns.iter().filter(|column| column.is_static).map(|column| &*column.holds).collect();
    if !statics.is_empty() {
        let rows = report.partition_records.avg;
        let because = format!("the partition key determines each, so one cell serves {rows:.0} rows on average");
        decide(&format!("static columns for {}", statics.join(", ")), &because);
    }
    if table.version.is_none() {
        let because = "each total is a count or an exact sum, so a write adds to it without a read; \
                       an addition that times out can't safely be sent again";
        decide("a table of counters", because);
    }
    if table.compaction == Compaction::TimeWindow {
        decide(
            "time-window compaction",
            "rows that expire in the order in which they were written leave in whole files",
        );
    }
    decisions
}

fn keyspace(Options { replication, .. }: &Options) -> Decision {
    let choice = format!("replication {replication}, with LOCAL_QUORUM for writes and strong reads, else LOCAL_ONE");
    Decision::new("keyspace", choice, "any two quorums overlap, so a strong read sees every acknowledged write")
}
