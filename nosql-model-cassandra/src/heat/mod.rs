//! Each node's share of the data and the load.

pub(crate) mod tombstones;

use nosql_model_core::design::{Cluster, NodeLoad, rounded};

use crate::Options;
use crate::annotate::BoundTable;
use crate::binding::table::Kind;

/// A partition's replicas each hold and write all of it, and share its reads. The rest is spread evenly.
pub(crate) fn cluster(options: &Options, tables: &[BoundTable<'_>]) -> Cluster {
    let copies = f64::from(options.replication);
    let quorum = f64::from(options.replication / 2 + 1);
    let (mut all, mut greatest, mut scattered) = (NodeLoad::default(), NodeLoad::default(), 0.0);
    for BoundTable { table, usage, report, .. } in tables {
        all.bytes += report.bytes;
        scattered += usage.peak_scattered_read_units;
        all.reads_per_s += usage.peak_further_reads / copies;
        // An attached index is written with its table's rows, and every read of it is scattered.
        if matches!(table.kind, Kind::Attached(_)) {
            continue;
        }
        let strong =
            if usage.peak_read_units > 0.0 { usage.peak_strong_read_units / usage.peak_read_units } else { 0.0 };
        let asked = (1.0 + strong * (quorum - 1.0)) / copies;
        all.reads_per_s += asked * (usage.peak_read_units - usage.peak_scattered_read_units);
        all.writes_per_s += usage.peak_write_units;
        greatest.bytes = greatest.bytes.max(report.partition_bytes.max.min(report.bytes));
        greatest.reads_per_s = greatest.reads_per_s.max(asked * report.hottest.reads_per_s);
        greatest.writes_per_s = greatest.writes_per_s.max(report.hottest.writes_per_s);
    }
    let rest = |of: fn(&NodeLoad) -> f64| (of(&all) - of(&greatest)).max(0.0) * copies;
    let divided = NodeLoad {
        bytes: rest(|load| load.bytes),
        reads_per_s: rest(|load| load.reads_per_s),
        writes_per_s: rest(|load| load.writes_per_s),
    };
    let undivided = NodeLoad { reads_per_s: greatest.reads_per_s + scattered, ..greatest };
    let capacity = NodeLoad {
        bytes: options.node_bytes.bytes(),
        reads_per_s: options.node_reads.get(),
        writes_per_s: options.node_writes.get(),
    };
    let mut cluster = Cluster::new(options.nodes, options.replication, divided, undivided, capacity);
    (cluster.replication, cluster.disk_bytes) = (options.replication, Some(rounded(all.bytes * copies)));
    cluster
}
