//! The load on each structure: in all, and on its busiest partition and row at peak.
//!
//! Calls follow the data's skew unless they state `hottest`. The newest bucket of a monotonic time takes every write, and
//! a read of a sharded key asks every shard. A range on the busiest partition reads that partition's own rows, up to its
//! limit, and the busiest record has the largest embeds.

use super::billing::{Billing, Charge};
use super::contention;
use super::skew::{self, SkewAdjustment};
use crate::design::{Access, Heat, rounded};
use crate::model::{Consistency, Traffic, Write};
use crate::plan::{KeyValue, Method};
use crate::planner::{Catalog, CatalogEntry, Effect, EffectKind, LookupEstimate, PlannedWrite, Planner};
use crate::planner::{CatalogKey, PlannedRead, Shares, note_work};
use crate::storage::engine::{BoundSize, Contention};
use crate::storage::profile::{Limits, Transactions};
use crate::storage::structure::StructureId;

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
    fn add_reads(&mut self, reads: f64, Charge { units, bytes }: Charge) {
        self.reads += reads;
        self.read_units += reads * units;
        self.read_bytes += reads * bytes;
    }

    fn add_writes(&mut self, writes: f64, Charge { units, bytes }: Charge) {
        self.writes += writes;
        self.write_units += writes * units;
        self.write_bytes += writes * bytes;
    }

    /// Each figure of this, combined with those of two others.
    fn with(self, [a, b]: [Self; 2], of: impl Fn(f64, f64, f64) -> f64) -> Self {
        Self {
            reads: of(self.reads, a.reads, b.reads),
            read_units: of(self.read_units, a.read_units, b.read_units),
            writes: of(self.writes, a.writes, b.writes),
            write_units: of(self.write_units, a.write_units, b.write_units),
            read_bytes: of(self.read_bytes, a.read_bytes, b.read_bytes),
            write_bytes: of(self.write_bytes, a.write_bytes, b.write_bytes),
        }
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
    /// By [`parts`].
    partition: [Pressure; 3],
    pub(crate) record: Pressure,
    /// The read units of all its partitions.
    pub(crate) read_units: f64,
    /// Of those, the units of strong reads.
    pub(crate) strong_read_units: f64,
    /// Of those, the units of reads that ask every node.
    pub(crate) scattered_read_units: f64,
    /// The rows that they examine beyond one each.
    pub(crate) further_rows: f64,
    /// The write units of all its partitions.
    pub(crate) write_units: f64,
    pub(crate) contention: Contention,
}

impl Load {
    /// Adds the units and the contention of another load on the busiest partition and row.
    pub(crate) fn add_units(&mut self, other: &Load) {
        self.contention.add(other.contention);
        let sums = self.partition.iter_mut().chain([&mut self.record]);
        for (sum, part) in sums.zip(other.partition.iter().chain([&other.record])) {
            sum.read_units += part.read_units;
            sum.write_units += part.write_units;
        }
    }

    /// Adds the busiest record's reads, which its partition has already counted at the `usual` charge.
    fn add_record_reads(&mut self, reads: f64, usual: Charge, busiest: Charge) {
        let [.., by_record] = &mut self.partition;
        by_record.read_units += reads * (busiest.units - usual.units);
        by_record.read_bytes += reads * (busiest.bytes - usual.bytes);
        self.record.add_reads(reads, busiest);
    }

    /// The same for its writes.
    fn add_record_writes(&mut self, writes: f64, usual: Charge, busiest: Charge) {
        let [.., by_record] = &mut self.partition;
        by_record.write_units += writes * (busiest.units - usual.units);
        by_record.write_bytes += writes * (busiest.bytes - usual.bytes);
        self.record.add_writes(writes, busiest);
    }

    /// The partition that chance fills is seldom the busiest record's, so those two add as independent errors do.
    pub(crate) fn partition(&self) -> Pressure {
        let [usual, by_chance, by_record] = self.partition;
        let all = usual.with([by_chance, by_record], |usual, a, b| usual + (a * a + b * b).sqrt());
        all.with([self.record; 2], |all, record, _| all.max(record))
    }

    pub(crate) fn of_partition(&self, limits: &Limits) -> f64 {
        let Pressure { read_units, write_units, .. } = self.partition();
        (read_units / limits.partition_reads.get()).max(write_units / limits.partition_writes.get())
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

    /// The read units and the write units of all structures.
    pub(super) fn units(&self) -> (f64, f64) {
        self.loads.iter().fold((0.0, 0.0), |sum, load| (sum.0 + load.read_units, sum.1 + load.write_units))
    }

    pub(crate) fn add_read(&mut self, planner: &Planner<'_>, traffic: &Traffic, planned: &PlannedRead) {
        for (lookup, skew) in planned.estimate.lookups.iter().zip(skew::of_read(planner.statistics, planned)) {
            self.add_lookup(planner, traffic, (lookup, &skew), 1.0);
        }
    }

    pub(crate) fn add_write(
        &mut self,
        planner: &Planner<'_>,
        catalog: &Catalog,
        call: (&Write, &Traffic),
        plan: &PlannedWrite,
    ) {
        for (part, runs) in plan.parts() {
            for (lookup, skew) in part.estimate.lookups.iter().zip(skew::of_runs(planner.statistics, &part.usual_reads))
            {
                self.add_lookup(planner, call.1, (lookup, &skew), runs * lookup.needed);
            }
            self.add_effects(planner, catalog, call, part, runs);
        }
    }

    /// Adds what `runs` of one part of a write change, without what they read first.
    pub(crate) fn add_effects(
        &mut self,
        planner: &Planner<'_>,
        catalog: &Catalog,
        call: (&Write, &Traffic),
        part: &PlannedWrite,
        runs: f64,
    ) {
        let in_commit =
            |effect: &Effect| f64::from(effect.is_in_commit()) * effect.mutations() * effect.written().overall;
        let committed: f64 = part.effects.iter().map(in_commit).sum();
        for effect in &part.effects {
            // A row is in a transaction as often as another goes with it.
            let transacted = match part.journal {
                Some(_) => f64::from(planner.engine.profile().capabilities.transactions == Transactions::Anywhere),
                None => f64::from(effect.is_in_commit()) * (committed - in_commit(effect).min(1.0)).min(1.0),
            };
            self.add_effect(planner, catalog, call, effect, runs, transacted);
        }
        self.add_journal(planner, catalog, call, part, runs);
        if call.0.action.limit.is_some() && part.direct.is_none() && part.target.is_some() {
            self.add_queue(planner, catalog, call, part, runs);
        }
    }

    /// Calls that read the same first record race for it, so those of one queue succeed one at a time.
    fn add_queue(
        &mut self,
        planner: &Planner<'_>,
        catalog: &Catalog,
        (write, traffic): (&Write, &Traffic),
        part: &PlannedWrite,
        runs: f64,
    ) {
        let (main, latency) = (&write.action, &planner.engine.profile().latency);
        let named = main
            .conditions
            .iter()
            .filter(|it| it.pins() && !it.is_constant() && planner.model.expansions([&it.term.path]).is_empty());
        let share = planner.statistics.asked_share(main.entity, &[], &Vec::from_iter(named.map(|it| it.term.clone())));
        let writes_per_s = peak(traffic) * runs * traffic.hottest.map_or(share, |hottest| hottest.get());
        let utilization = writes_per_s * part.work(planner.engine).seconds(latency);
        for home in catalog.under(CatalogKey::Home(main.entity)).take(1) {
            self.entry(home.id).contention.add(Contention { writes_per_s, utilization });
        }
    }

    /// Adds the journal's units to the written record's home, and the waits for each lock to the home of its record.
    fn add_journal(
        &mut self,
        planner: &Planner<'_>,
        catalog: &Catalog,
        (write, traffic): (&Write, &Traffic),
        part: &PlannedWrite,
        runs: f64,
    ) {
        let work =
            part.journal.as_ref().map_or_else(|| note_work(planner.engine, &part.effects), |journal| journal.work);
        let (calls, home) =
            (peak(traffic) * runs, |entity| catalog.under(CatalogKey::Home(entity)).next().map(|it| it.id));
        if let Some(load) = home(write.action.entity).filter(|_| work.requests > 0.0).map(|id| self.entry(id)) {
            load.write_units += calls * work.write_units;
            load.read_units += calls * work.read_units;
            load.strong_read_units += calls * work.read_units;
        }
        let Some(journal) = &part.journal else { return };
        let seconds = part.work(planner.engine).seconds(&planner.engine.profile().latency);
        for (entity, share) in &journal.busiest {
            let popular = traffic.hottest.filter(|_| *share > 0.0).map_or(0.0, |hottest| hottest.get());
            let writes_per_s = calls * share.max(popular);
            let utilization = writes_per_s * seconds;
            home(*entity)
                .into_iter()
                .for_each(|id| self.entry(id).contention.add(Contention { writes_per_s, utilization }));
        }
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

    fn add_lookup(
        &mut self,
        planner: &Planner<'_>,
        traffic: &Traffic,
        (lookup, skew): (&LookupEstimate, &SkewAdjustment),
        runs: f64,
    ) {
        let billing = Billing { planner, sizes: &self.sizes };
        let bytes = if lookup.partition_reads > 0.0 {
            lookup.rows / lookup.partition_reads * billing.read_bytes(lookup)
        } else {
            0.0
        };
        let usual = Charge { units: billing.of_lookup(lookup, skew.row_share), bytes };
        let busiest = billing.of_busiest_partition_read(lookup, usual);
        let (load, calls) = (self.entry(lookup.entry.id), peak(traffic) * runs);
        let all_units = calls * lookup.partition_reads * usual.units;
        load.read_units += all_units;
        load.further_rows += calls * (lookup.rows - lookup.partition_reads).max(0.0);
        if lookup.is_probe() {
            let latency = &planner.engine.profile().latency;
            load.further_rows += calls * lookup.probes() * latency.joined_row.seconds()
                / latency.record_read.seconds().max(f64::EPSILON);
        }
        load.strong_read_units += if lookup.plan.fetch.consistency == Consistency::Strong { all_units } else { 0.0 };
        load.scattered_read_units += if lookup.access >= Access::Scatter { all_units } else { 0.0 };
        let is_get = lookup.plan.method == Method::Get;
        let (of_partition, of_record) = busiest_partition_reads(traffic, lookup, skew);
        if lookup.plan.method != Method::Scan {
            for (pressure, partition_reads) in load.partition.iter_mut().zip(of_partition) {
                pressure.add_reads(calls * partition_reads, if is_get { usual } else { busiest });
            }
        }
        if is_get {
            load.add_record_reads(calls * of_record, usual, busiest);
        }
    }

    /// `transacted` is the share of its rows that are written in a transaction.
    pub(crate) fn add_effect(
        &mut self,
        planner: &Planner<'_>,
        catalog: &Catalog,
        (write, traffic): (&Write, &Traffic),
        effect: &Effect,
        runs: f64,
        transacted: f64,
    ) {
        let entries = catalog.indexes(effect.entry.id).map(|index| (index, effect.index_entries(index), 0.0));
        let (calls, Shares { overall: written, busiest: written_if_busiest }) =
            (peak(traffic) * runs, effect.written());
        for (entry, rows, transacted) in [(&effect.entry, effect.mutations(), transacted)].into_iter().chain(entries) {
            let billing = Billing { planner, sizes: &self.sizes };
            let (units, bytes) =
                (billing.of_effect(catalog, (write, effect), entry, transacted), billing.record_bytes(entry));
            // A row is read before it is patched.
            let is_reread = effect.kind == EffectKind::Patch && entry.index.is_none();
            let (reads, read_units) =
                if is_reread { (calls * effect.readings(), billing.of_reread(effect)) } else { (0.0, 0.0) };
            let (reread, change) = (Charge { units: read_units, bytes }, Charge { units, bytes });
            let [busiest_reread, busiest_change] = billing.of_busiest_change(entry, [reread, change], transacted);
            let load = self.entry(entry.id);
            // The busiest record is taken to be in a structure that only some records are in.
            let is_sparse = !entry.structure.shape.filter.is_empty() && rows < 1.0;
            let excess = if is_sparse { rows * entry.measured.row_share * (effect.skew - 1.0) } else { 0.0 };
            load.write_units += calls * (rows + excess.min(1.0) * (1.0 - rows)) * written * units;
            load.read_units += reads * rows * read_units;
            load.strong_read_units += reads * rows * read_units;
            let (of_partition, of_record) = busiest_rows(traffic, effect, entry, rows);
            let all: f64 = of_partition.iter().sum();
            let writes = (all - of_record).max(0.0) * written + of_record * written_if_busiest;
            for (pressure, part) in load.partition.iter_mut().zip(of_partition).filter(|(_, part)| *part > 0.0) {
                pressure.add_writes(calls * writes * (part / all), change);
                pressure.add_reads(reads * part, reread);
            }
            load.add_record_writes(calls * of_record * written_if_busiest, change, busiest_change);
            load.add_record_reads(reads * of_record, reread, busiest_reread);
            if entry.index.is_none() {
                let rates = [writes, of_record * written_if_busiest].map(|rows| calls * rows);
                load.contention.add(contention::of(planner.engine.profile(), effect, rates, transacted));
            }
        }
    }
}

/// Splits what comes to the busiest partition, `for_its_rows` of it by their number: what any such partition gets,
/// what chance adds by giving it more rows, and what the busiest record adds.
fn parts(all: f64, for_its_rows: f64, luck: f64) -> [f64; 3] {
    let for_its_rows = for_its_rows.min(all);
    [for_its_rows * (1.0 - luck), for_its_rows * luck, all - for_its_rows]
}

/// Of one call's partition reads, those that go to the busiest partition and to the busiest row.
fn busiest_partition_reads(traffic: &Traffic, lookup: &LookupEstimate, skew: &SkewAdjustment) -> ([f64; 3], f64) {
    let (measured, key) = (&lookup.entry.measured, &lookup.plan.key);
    let picks = lookup.partition_reads / lookup.spread.max(1.0);
    let hot_share = (picks * lookup.hot_record).max(skew.busiest).min(1.0);
    let by_share = |share: f64| picks * skew.multiplier * share;
    let is_hashed = key.iter().any(|value| matches!(value, KeyValue::Shard(_))) && measured.read_share > 0.0;
    let share = skew.partition_share * if is_hashed { measured.write_share / measured.read_share } else { 1.0 };
    let of_record = by_share(skew.row_share).max(hot_share).min(1.0);
    let of_partition = if lookup.plan.method == Method::Get {
        // Each key counts, and the busiest row is in that partition.
        let excess = (of_record - by_share(skew.row_share)).max(0.0);
        (by_share(share) + excess * (1.0 - share)).min(measured.partition_rows.max).max(of_record)
    } else {
        by_share(share).max(hot_share).min(1.0)
    };
    // The most popular call asks for one partition, and for whatever that joins to.
    let busiest = |by_data: f64, share: f64| match traffic.hottest.map(|hottest| hottest.get() * picks.min(1.0)) {
        Some(popular) if lookup.is_joined || share >= 1.0 => popular.max(by_data),
        popular => popular.unwrap_or(by_data),
    };
    let shared_by = if key.contains(&KeyValue::AnyShard) { measured.shards } else { 1.0 };
    let of_partition = parts(busiest(of_partition, skew.partition_share), by_share(share), measured.luck);
    (of_partition.map(|partition_reads| partition_reads / shared_by), busiest(of_record, skew.row_share) / shared_by)
}

/// Of the `rows` that one call changes in `entry`, those that are in the busiest partition and the busiest row.
fn busiest_rows(traffic: &Traffic, effect: &Effect, entry: &CatalogEntry, rows: f64) -> ([f64; 3], f64) {
    let (measured, is_grouped) = (&entry.measured, entry.structure.shape.grouped);
    // A new record, or one that goes, is written once however popular its call is.
    let recurs = is_grouped || effect.is_repeated || !matches!(effect.kind, EffectKind::Put | EffectKind::Delete);
    let popular = traffic.hottest.map_or(0.0, |share| share.get() * rows.min(1.0));
    let row_share =
        if effect.regroups { f64::midpoint(measured.row_share, measured.arrival_share) } else { measured.row_share };
    let by_data = if recurs { (rows * row_share * effect.skew).min(rows.max(1.0)) } else { 0.0 };
    let of_record = if recurs { by_data.max(popular / if is_grouped { measured.shards } else { 1.0 }) } else { 0.0 };
    let popular = if measured.partition_rows.max > 1.0 { popular / measured.shards } else { 0.0 };
    // Nor does a partition that comes and goes with its record stay busy.
    if !recurs && (measured.partition_rows.max <= 1.0 || effect.opens_partition && entry.index.is_none()) {
        return ([0.0; 3], 0.0);
    }
    let excess = (by_data - rows * row_share).max(0.0);
    let of_partition = (rows * measured.write_share + excess).min(rows.max(1.0)).max(popular).max(of_record);
    (parts(of_partition, rows * measured.write_share, measured.luck), of_record)
}

impl CatalogEntry {
    /// Its largest partition, where 1 is the limit.
    pub(crate) fn fullness(&self, limits: &Limits) -> f64 {
        let measured = &self.measured;
        (measured.partition_bytes().max / limits.partition_bytes.bytes())
            .max(measured.partition_rows.max / limits.partition_rows.get())
    }
}
