//! Each primary's share of the data and the load.

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Cluster, Design, NodeLoad, StructureReport, rounded};

use crate::Options;

/// The fewest primaries of a Redis Cluster.
const LEAST_CLUSTER: u64 = 3;

/// One primary has the biggest or busiest key, and an even share of the rest. No replica is read.
pub(crate) fn cluster(options: &Options, usage: &[Usage], design: &Design) -> Cluster {
    let greatest = |of: fn(&StructureReport) -> f64| design.structures.iter().map(of).fold(0.0, f64::max);
    let key = NodeLoad {
        bytes: greatest(|report| report.partition_bytes.max.min(report.bytes)),
        reads_per_s: greatest(|report| report.hottest.read_units_per_s),
        writes_per_s: greatest(|report| report.hottest.write_units_per_s),
    };
    let rest = |of: fn(&Usage) -> f64, key: f64| (usage.iter().map(of).sum::<f64>() - key).max(0.0);
    let divided = NodeLoad {
        bytes: (design.totals.bytes - key.bytes).max(0.0),
        reads_per_s: rest(|usage| usage.peak_read_units + usage.peak_further_reads, key.reads_per_s),
        writes_per_s: rest(|usage| usage.peak_write_units, key.writes_per_s),
    };
    let capacity = NodeLoad {
        bytes: options.node_bytes(),
        reads_per_s: options.node_reads.get(),
        writes_per_s: options.node_writes.get(),
    };
    let mut cluster = Cluster::new(options.nodes, 1, divided, key, capacity);
    if cluster.nodes_needed > 1 {
        cluster.nodes_needed = cluster.nodes_needed.max(LEAST_CLUSTER);
    }
    cluster.replication = options.replication;
    cluster.servers_needed = cluster.nodes_needed.saturating_mul(options.replication.into());
    cluster.memory_bytes = Some(rounded(design.totals.bytes * f64::from(options.replication)));
    cluster
}
