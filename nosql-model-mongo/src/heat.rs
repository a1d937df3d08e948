//! The shards that a design takes, and the load on the busiest.

use nosql_model_core::design::{Cluster, ContainerKind, Design, Heat, NodeLoad, StructureReport, rounded};
use nosql_model_core::structure::StructureId;

use crate::Options;
use crate::annotate::BoundLayout;
use crate::codec::Collection;

fn is_index(report: &StructureReport) -> bool {
    report.container_kind() == ContainerKind::Index
}

/// The sum of the structures' loads. An index's entries are written with their document.
pub(crate) fn load(design: &Design) -> NodeLoad {
    let mut load = NodeLoad::default();
    for report in &design.structures {
        load.reads_per_s += report.hottest.reads_per_s;
        load.writes_per_s += if is_index(report) { 0.0 } else { report.hottest.writes_per_s };
    }
    load
}

/// `all` is the whole load, and `busiest` that of one shard if it is the busiest for every collection.
pub(crate) fn cluster(options: &Options, design: &Design, all: NodeLoad, busiest: NodeLoad) -> Cluster {
    let shards = f64::from(options.shards);
    let greatest = |of: fn(&StructureReport) -> f64| design.structures.iter().map(of).fold(0.0, f64::max);
    // One server has no shard keys to judge by, so only the busiest document is known not to divide.
    let undivided = |all: f64, busiest: f64, document: f64| {
        if shards > 1.0 { (busiest * shards - all) / (shards - 1.0) } else { document }.min(all).max(0.0)
    };
    let undivided = NodeLoad {
        bytes: undivided(all.bytes, busiest.bytes, 0.0),
        reads_per_s: undivided(all.reads_per_s, busiest.reads_per_s, greatest(|of| of.hottest_record.reads_per_s)),
        writes_per_s: undivided(all.writes_per_s, busiest.writes_per_s, greatest(|of| of.hottest_record.writes_per_s)),
    };
    let divided = NodeLoad {
        bytes: all.bytes - undivided.bytes,
        reads_per_s: all.reads_per_s - undivided.reads_per_s,
        writes_per_s: all.writes_per_s - undivided.writes_per_s,
    };
    let capacity = NodeLoad {
        bytes: options.shard_bytes.bytes(),
        reads_per_s: options.shard_reads.get(),
        writes_per_s: options.shard_writes.get(),
    };
    // What a collection takes besides its documents is its index on `_id`.
    let index_bytes = design.structures.iter().map(|report| {
        if is_index(report) { report.bytes } else { (report.bytes - report.records * report.record_bytes.avg).max(0.0) }
    });
    let copies = f64::from(options.replication);
    let mut cluster = Cluster::new(options.shards, 1, divided, undivided, capacity);
    cluster.replication = options.replication;
    cluster.servers_needed = cluster.nodes_needed.saturating_mul(options.replication.into());
    cluster.disk_bytes = Some(rounded(all.bytes * copies));
    cluster.memory_bytes = Some(rounded(index_bytes.sum::<f64>() * copies));
    cluster
}

impl BoundLayout<'_> {
    /// A collection's structure, and its indexes'.
    pub(crate) fn family(&self, collection: &Collection) -> Vec<StructureId> {
        let id = collection.structure;
        [id].into_iter().chain(self.schema.indexes(id).map(|(index, _)| index)).collect()
    }

    pub(crate) fn busiest_share(&self, collection: &Collection) -> f64 {
        collection.sharding.as_ref().map_or(1.0, |by| by.busiest_share(self.options.shards, self.schema, self.usage))
    }

    /// Reports the shard key, and turns each structure's load into that of its busiest shard.
    pub(crate) fn spread(&self, collection: &Collection, design: &mut Design) {
        let id = collection.structure;
        let share = self.busiest_share(collection);
        for member in self.family(collection) {
            let is_ranged = self.usage.get(member.index()).is_some_and(|usage| usage.ranged);
            let scatters = (member == id && collection.id_scatters())
                || (is_ranged && self.codec.view(member).is_ok_and(|view| view.scatters(1)));
            let report = &mut design.structures[member.index()];
            let (heat, record) = (&mut report.hottest, report.hottest_record);
            let asked = if scatters { 1.0 } else { share };
            heat.reads_per_s = rounded(heat.reads_per_s * asked).max(record.reads_per_s);
            heat.writes_per_s = rounded(heat.writes_per_s * share).max(record.writes_per_s);
            (heat.read_units_per_s, heat.write_units_per_s) = (heat.reads_per_s, heat.writes_per_s);
            heat.read_bytes_per_s = rounded(heat.read_bytes_per_s * share).max(record.read_bytes_per_s);
            heat.write_bytes_per_s = rounded(heat.write_bytes_per_s * share).max(record.write_bytes_per_s);
            heat.utilization = rounded(self.utilization(heat));
        }
        let columns = &self.schema[id].shape.columns;
        let keyed = collection.sharding.iter().flat_map(|by| &by.columns);
        design.structures[id.index()].partition_key = keyed.map(|at| columns[*at].name.clone()).collect();
    }

    fn utilization(&self, heat: &Heat) -> f64 {
        (heat.reads_per_s / self.options.shard_reads.get()).max(heat.writes_per_s / self.options.shard_writes.get())
    }
}
