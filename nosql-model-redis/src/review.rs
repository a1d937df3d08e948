//! What only Redis knows of a finished design.

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Cluster, Decision, Design, NodeLoad, StructureReport, rounded};
use nosql_model_core::structure::Schema;

use crate::binding::Kind;
use crate::requests::{Place, RedisCodec};
use crate::size::Footprint;
use crate::{Options, rules};

pub(crate) fn review(options: &Options, schema: &Schema, codec: &RedisCodec, usage: &[Usage], design: &mut Design) {
    for (((id, _), usage), report) in schema.structures().zip(usage).zip(&mut design.structures) {
        let place = codec.place(id);
        design.totals.bytes += resize(
            &Footprint::new(&place.binding.after(&codec.prefix), place.shape, codec.hash_tags, &usage.average),
            report,
        );
        design.decisions.push(key_type(place));
        design.findings.extend(rules::dangling_index::check(place, report));
        design.findings.extend(rules::cross_slot::check(options, report));
    }
    design.totals.cluster = Some(cluster(options, usage, design));
    design.findings.extend(rules::out_of_memory::check(options, design));
}

/// The fewest primaries of a Redis Cluster.
const LEAST_CLUSTER: u64 = 3;

/// One primary has the biggest or busiest key, and an even share of the rest. No replica is read.
fn cluster(options: &Options, usage: &[Usage], design: &Design) -> Cluster {
    let greatest = |of: fn(&StructureReport) -> f64| design.structures.iter().map(of).fold(0.0, f64::max);
    let key = NodeLoad {
        bytes: greatest(|report| report.partition_bytes.max.min(report.bytes)),
        reads_per_s: greatest(|report| report.hottest.read_units_per_s),
        writes_per_s: greatest(|report| report.hottest.write_units_per_s),
    };
    let rest = |of: fn(&Usage) -> f64, key: f64| (usage.iter().map(of).sum::<f64>() - key).max(0.0);
    let divided = NodeLoad {
        bytes: (design.totals.bytes - key.bytes).max(0.0),
        reads_per_s: rest(|usage| usage.peak_read_units, key.reads_per_s),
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

/// Sizes keys by their bound names, and sorted sets by the encoding that their members' number gives them. It
/// returns the change in bytes.
fn resize(footprint: &Footprint, report: &mut StructureReport) -> f64 {
    let partition = footprint.partition_bytes(report.partition_records, report.records);
    let before = report.bytes;
    report.partition_bytes = partition;
    report.bytes = partition.avg * report.records / report.partition_records.avg.max(1.0);
    report.bytes - before
}

fn key_type(place: Place<'_>) -> Decision {
    let because = match place.binding.kind {
        Kind::String => "a row has one value besides its key, and a string is the smallest type that holds it",
        Kind::Hash => "a row is found by its whole key, and its fields can be read and changed one by one",
        Kind::Zset => {
            "members that sort by their bytes give ranges, pages and counts in logarithmic time, and are exact for \
             values that a score would round"
        }
    };
    let choice = format!("a {} at {}", place.binding.kind.name(), place.template());
    Decision::new(&place.binding.structure, choice, because)
}
