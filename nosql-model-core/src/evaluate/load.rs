//! The load on each structure: in all, and on its busiest partition and row at peak.

use crate::backend::{BoundSize, Engine, Limits};
use crate::design::{Access, Heat, rounded};
use crate::model::{Consistency, Rate, Traffic};
use crate::plan::{Catalog, Effect, EffectKind, KeyValue, Method, Prepared, Reach, Touch, WritePlan};
use crate::structure::StructureId;

/// Requests, bytes and the engine's units, a second.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pressure {
    pub(crate) reads: f64,
    pub(crate) read_units: f64,
    pub(crate) writes: f64,
    pub(crate) write_units: f64,
    read_bytes: f64,
    write_bytes: f64,
}

impl Pressure {
    fn add_reads(&mut self, reads: f64, units: f64, bytes: f64) {
        self.reads += reads;
        self.read_units += reads * units;
        self.read_bytes += reads * bytes;
    }

    fn add_writes(&mut self, writes: f64, units: f64, bytes: f64) {
        self.writes += writes;
        self.write_units += writes * units;
        self.write_bytes += writes * bytes;
    }

    pub(super) fn heat(&self, utilization: f64) -> Heat {
        Heat {
            reads_per_s: rounded(self.reads),
            writes_per_s: rounded(self.writes),
            read_bytes_per_s: rounded(self.read_bytes),
            write_bytes_per_s: rounded(self.write_bytes),
            read_units_per_s: rounded(self.read_units),
            write_units_per_s: rounded(self.write_units),
            utilization: rounded(utilization),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    pub(crate) partition: Pressure,
    pub(crate) record: Pressure,
    /// The read units of all its partitions.
    pub(crate) read_units: f64,
    /// Of those, the units of strong reads.
    pub(crate) strong_read_units: f64,
    /// Of those, the units of reads that ask every node.
    pub(crate) scattered_read_units: f64,
    /// The write units of all its partitions.
    pub(crate) write_units: f64,
}

impl Load {
    /// Adds the units of another load on the busiest partition and row.
    pub(crate) fn add_units(&mut self, other: &Load) {
        for (sum, part) in [(&mut self.partition, &other.partition), (&mut self.record, &other.record)] {
            sum.read_units += part.read_units;
            sum.write_units += part.write_units;
        }
    }

    pub(crate) fn of_partition(&self, limits: &Limits) -> f64 {
        (self.partition.read_units / limits.partition_reads.get())
            .max(self.partition.write_units / limits.partition_writes.get())
    }

    pub(crate) fn of_record(&self, limits: &Limits) -> f64 {
        (self.record.read_units / limits.record_reads.get()).max(self.record.write_units / limits.record_writes.get())
    }
}

/// Every pattern is taken to peak at once, and on the same key.
#[derive(Debug, Default)]
pub(crate) struct Loads {
    /// Sorted, with a load for each.
    structures: Vec<StructureId>,
    loads: Vec<Load>,
    /// In the schema's order; empty before there is a binding, or where it changes no size.
    sizes: Vec<BoundSize>,
}

fn peak(traffic: &Traffic) -> f64 {
    traffic.rate.get() * traffic.peak
}

impl Loads {
    pub(crate) fn sized(sizes: &[BoundSize]) -> Self {
        Self { sizes: sizes.to_vec(), ..Self::default() }
    }

    /// The read units and the write units that a binding's `sizes` add to one call, which `add` makes.
    pub(super) fn added_by(sizes: &[BoundSize], traffic: &Traffic, add: impl Fn(&mut Self, &Traffic)) -> (f64, f64) {
        let once = Traffic { rate: Rate::per_second(1.0), peak: 1.0, ..*traffic };
        let [bound, unbound] = [sizes, &[]].map(|sizes| {
            let mut loads = Self::sized(sizes);
            add(&mut loads, &once);
            loads.loads.iter().fold((0.0, 0.0), |sum, load| (sum.0 + load.read_units, sum.1 + load.write_units))
        });
        (bound.0 - unbound.0, bound.1 - unbound.1)
    }

    pub(crate) fn add_reach(&mut self, engine: &dyn Engine, traffic: &Traffic, reach: &Reach, runs: f64) {
        reach.touches.iter().for_each(|touch| self.add_touch(engine, traffic, touch, runs));
    }

    pub(crate) fn add_write(&mut self, engine: &dyn Engine, catalog: &Catalog, traffic: &Traffic, plan: &WritePlan) {
        for (part, runs) in plan.parts() {
            self.add_reach(engine, traffic, &part.reach, runs);
            for effect in &part.effects {
                let in_transaction = effect.is_in_commit() && part.protocol.is_transaction;
                self.add_effect(engine, catalog, traffic, effect, runs, in_transaction);
            }
        }
    }

    pub(crate) fn structures(&self) -> &[StructureId] {
        &self.structures
    }

    fn entry(&mut self, structure: StructureId) -> &mut Load {
        let at = self.structures.binary_search(&structure).unwrap_or_else(|at| {
            self.structures.insert(at, structure);
            self.loads.insert(at, Load::default());
            at
        });
        &mut self.loads[at]
    }

    pub(crate) fn of(&self, structure: StructureId) -> Load {
        self.structures.binary_search(&structure).map_or_else(|_| Load::default(), |at| self.loads[at])
    }

    fn add_touch(&mut self, engine: &dyn Engine, traffic: &Traffic, touch: &Touch, runs: f64) {
        let measured = &touch.prepared.measured;
        let picks = touch.lanes / touch.spread.max(1.0);
        // The most popular call asks for one partition, and for whatever that joins to.
        let popular = traffic.hottest.map(|share| share.get() * picks.min(1.0));
        let shared_by = if touch.lookup.key.contains(&KeyValue::AnyShard) { measured.shards } else { 1.0 };
        let busiest = |share: f64| {
            let by_data = (picks * share.max(touch.favourite)).min(1.0);
            peak(traffic) * runs / shared_by
                * popular.map_or(
                    by_data,
                    |popular| if touch.is_joined || share >= 1.0 { popular.max(by_data) } else { popular },
                )
        };
        let row_bytes = self.sizes.get(touch.prepared.id.index()).map_or(touch.prepared.read_bytes, |size| {
            if touch.lookup.method == Method::Scan && measured.rows > 0.0 {
                size.scanned / measured.rows
            } else {
                size.record
            }
        });
        let (load, units) = (self.entry(touch.prepared.id), touch.units_per_lane_at(engine, row_bytes));
        let all_units = peak(traffic) * runs * touch.lanes * units;
        load.read_units += all_units;
        load.strong_read_units += if touch.lookup.fetch.consistency == Consistency::Strong { all_units } else { 0.0 };
        load.scattered_read_units += if touch.access >= Access::Scatter { all_units } else { 0.0 };
        let bytes = if touch.lanes > 0.0 { touch.rows / touch.lanes * row_bytes } else { 0.0 };
        let is_get = touch.lookup.method == Method::Get;
        if touch.lookup.method != Method::Scan {
            load.partition.add_reads(busiest(touch.shares.0), units, bytes);
        }
        if is_get {
            load.record.add_reads(busiest(touch.shares.1), units, bytes);
        }
    }

    pub(crate) fn add_effect(
        &mut self,
        engine: &dyn Engine,
        catalog: &Catalog,
        traffic: &Traffic,
        effect: &Effect,
        runs: f64,
        in_transaction: bool,
    ) {
        self.add_rows(engine, traffic, effect, (&effect.prepared, effect.mutations()), runs, in_transaction);
        for index in catalog.indexes(effect.prepared.id) {
            self.add_rows(engine, traffic, effect, (index, effect.index_entries(index)), runs, false);
        }
    }

    fn add_rows(
        &mut self,
        engine: &dyn Engine,
        traffic: &Traffic,
        effect: &Effect,
        (prepared, rows): (&Prepared, f64),
        runs: f64,
        in_transaction: bool,
    ) {
        let measured = &prepared.measured;
        let bytes = self.sizes.get(prepared.id.index()).map_or(measured.size.record, |size| size.record);
        let units = measured.write_units(
            engine,
            bytes,
            if prepared.index.is_some() { 1.0 } else { effect.fill },
            in_transaction,
        );
        // A new record, or one that goes, is written once however popular its call is.
        let recurs = prepared.structure.shape.grouped || !matches!(effect.kind, EffectKind::Put | EffectKind::Delete);
        let popular = traffic.hottest.map_or(0.0, |share| share.get() * rows.min(1.0));
        let of_record = if recurs {
            (rows * measured.row_share * effect.skew)
                .min(rows)
                .max(popular / if prepared.structure.shape.grouped { measured.shards } else { 1.0 })
        } else {
            0.0
        };
        let popular = if measured.partition_rows.max > 1.0 { popular / measured.shards } else { 0.0 };
        // Nor does a partition that comes and goes with its record stay busy.
        let is_brief =
            !recurs && (measured.partition_rows.max <= 1.0 || effect.opens_partition && prepared.index.is_none());
        let of_partition = if is_brief { 0.0 } else { (rows * measured.write_share).max(popular).max(of_record) };
        let load = self.entry(prepared.id);
        let calls = peak(traffic) * runs;
        load.write_units += calls * rows * units;
        // A row is read before it is patched.
        let reads = if effect.kind == EffectKind::Patch && prepared.index.is_none() { calls } else { 0.0 };
        let read_units = engine.read_units(1.0, bytes, true);
        load.read_units += reads * rows * read_units;
        load.strong_read_units += reads * rows * read_units;
        for (pressure, rows) in [(&mut load.partition, of_partition), (&mut load.record, of_record)] {
            pressure.add_writes(calls * rows, units, bytes);
            pressure.add_reads(reads * rows, read_units, bytes);
        }
    }
}

impl Prepared {
    /// Its largest partition, where 1 is the limit.
    pub(crate) fn fullness(&self, limits: &Limits) -> f64 {
        let measured = &self.measured;
        (measured.partition_bytes().max / limits.partition_bytes.bytes())
            .max(measured.partition_rows.max / limits.partition_rows.get())
    }
}
