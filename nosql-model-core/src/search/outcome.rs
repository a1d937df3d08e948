//! How one pattern, pin or structure fares in a layout: what it costs, and what it breaches.

use std::cell::OnceCell;
use std::sync::Arc;

use super::variables::Space;
use crate::estimate::Work;
use crate::evaluate::{Load, Loads};
use crate::model::{Duration, EntityId, Model};
use crate::planner::{Catalog, CatalogEntry, CatalogKey, PlanEstimate, PlanRequest, PlannedRead, Planner};
use crate::planner::{Hazard, LookupEstimate, PlannedWrite};
use crate::storage::structure::{StructureId, broken_pin};

/// Something that the search avoids at any cost. A number is the position of a pin, or else as for [`Outcome::of`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Breach {
    Unserved(usize),
    Pin(usize),
    RecordSize(EntityId),
    Atomicity(usize),
    TakenKey(usize),
    Throttled(EntityId),
    Tombstones(usize),
    Scan(usize),
    Latency(usize),
    Bulky(EntityId),
    HotRecord(EntityId),
    Contention(EntityId),
    PartitionSize(EntityId),
    Unsafe(usize),
    Journal(usize),
    Redeploys,
}

impl Breach {
    pub(super) const RANKS: usize = 8;

    /// 0 is the gravest.
    pub(super) fn rank(self) -> usize {
        match self {
            Breach::Unserved(_) | Breach::Pin(_) => 0,
            Breach::RecordSize(_) | Breach::Atomicity(_) | Breach::TakenKey(_) => 1,
            Breach::Unsafe(_) => 2,
            Breach::Throttled(_) | Breach::Tombstones(_) => 3,
            Breach::Scan(_) | Breach::Latency(_) => 4,
            Breach::Bulky(_) | Breach::HotRecord(_) | Breach::Contention(_) | Breach::PartitionSize(_) => 5,
            Breach::Journal(_) => 6,
            Breach::Redeploys => 7,
        }
    }

    pub(super) fn spell(self, model: &Model) -> String {
        let name = |at: usize| pattern_name(model, at).unwrap_or("loading data");
        match self {
            Breach::Unserved(at) => format!("{} has no plan", name(at)),
            Breach::Pin(pin) => format!("a pin is broken: {}", model.spell_pin(&model.pins()[pin])),
            Breach::RecordSize(id) => format!("a record of {} could pass the size limit", model[id].name),
            Breach::Atomicity(at) => format!("{} is not atomic", name(at)),
            Breach::TakenKey(at) => format!("{} can miss a taken key", name(at)),
            Breach::Throttled(id) => format!("a key of {} is throttled", model[id].name),
            Breach::Tombstones(at) => format!("{} crosses more tombstones than the engine allows", name(at)),
            Breach::Scan(at) => format!("{} scans", name(at)),
            Breach::Latency(at) => format!("{} misses its latency budget", name(at)),
            Breach::Bulky(id) => format!("a record of {} could grow past the advised size", model[id].name),
            Breach::HotRecord(id) => format!("a record of {} is written too often", model[id].name),
            Breach::Contention(id) => format!("writes contend for a record of {}", model[id].name),
            Breach::PartitionSize(id) => format!("a partition of {} is too large", model[id].name),
            Breach::Unsafe(at) => format!("{} can leave a copy or, without `approximate`, a total wrong", name(at)),
            Breach::Journal(at) => format!("{} needs the journal", name(at)),
            Breach::Redeploys => "a deployed structure has to be rebuilt".to_owned(),
        }
    }

    /// What a structure breaches under the sum of its loads.
    pub(super) fn of_structure(planner: &Planner<'_>, entry: &CatalogEntry, load: &Load) -> Vec<Breach> {
        let (profile, shape) = (planner.engine.profile(), &entry.structure.shape);
        let (capabilities, limits, entity) = (&profile.capabilities, &profile.limits, shape.entity);
        let largest = entry.measured.largest_size.record;
        let embeds = !entry.level.embeds.is_empty();
        let breaches = [
            (largest > limits.record_bytes.bytes(), Breach::RecordSize(entity)),
            (embeds && largest > limits.advised_record_bytes.bytes(), Breach::Bulky(entity)),
            (
                capabilities.throttles && load.of_partition(limits).max(load.of_record(limits)) > 1.0,
                Breach::Throttled(entity),
            ),
            (load.record.write_units > limits.record_writes.get(), Breach::HotRecord(entity)),
            (load.contention.utilization > 1.0, Breach::Contention(entity)),
            (!capabilities.unpartitioned && entry.fullness(limits) > 1.0, Breach::PartitionSize(entity)),
        ];
        breaches.into_iter().filter_map(|(holds, breach)| holds.then_some(breach)).collect()
    }
}

/// Where an engine doesn't throttle, [`Breach::of_structure`] looks at writes alone.
fn reads_can_breach(planner: &Planner<'_>) -> bool {
    planner.engine.profile().capabilities.throttles
}

/// The name of the read or write at a position among both.
pub(super) fn pattern_name(model: &Model, at: usize) -> Option<&str> {
    let write = || model.writes().get(at - model.reads().len()).map(|write| &*write.name);
    model.reads().get(at).map(|read| &*read.name).or_else(write)
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The price of one second of it.
    pub(super) cost: f64,
    pub(super) breaches: Vec<Breach>,
    /// The structures whose load from it can breach a limit. Sorted.
    pub(super) loaded: Vec<StructureId>,
    /// Most trials are given up before anything asks for it.
    loads: OnceCell<Loads>,
    /// The structures that it reads, or that keep a value of its own. Sorted.
    pub(super) needs: Vec<StructureId>,
    /// The requests that no key serves.
    pub(super) scanned: Vec<PlanRequest>,
    pub(super) depends_on: Vec<CatalogKey>,
    /// Whether it is a write that needs locks in the journal.
    pub(super) takes_locks: bool,
    /// Its plan, if it is a read.
    pub(super) planned: Option<Arc<PlannedRead>>,
    /// Its plan, if it is a write that has calls.
    written: Option<Arc<PlannedWrite>>,
}

impl Outcome {
    /// `at` is a position among the reads, then the writes, the loaders and the pins.
    pub(super) fn of(planner: &Planner<'_>, space: &Space<'_>, catalog: &Catalog, at: usize) -> Self {
        let mut outcome = Self::default();
        let (reads, patterns) = (space.requests.len(), space.requests.len() + space.writes.len());
        let (served, depends_on) = planner.with_dependencies(|| match at {
            _ if at < reads => outcome.read(planner, space, catalog, at),
            _ if at < patterns => outcome.write(planner, space, catalog, at),
            _ => {
                let pin = &planner.model.pins()[at - patterns];
                planner.record_dependency([CatalogKey::of_pin(pin)]);
                let structures = catalog.under(CatalogKey::of_pin(pin)).map(|held| &*held.structure);
                outcome.breaches.extend(broken_pin(planner.model, structures, pin).map(|_| Breach::Pin(at - patterns)));
                Some(())
            }
        });
        outcome.breaches.extend(served.is_none().then_some(Breach::Unserved(at)));
        outcome.breaches.extend((!outcome.scanned.is_empty()).then_some(Breach::Scan(at)));
        for ids in [&mut outcome.needs, &mut outcome.loaded] {
            ids.sort_unstable();
            ids.dedup();
        }
        Self { depends_on, ..outcome }
    }

    /// Its load on each structure, as far as that can breach a limit. `at` and `catalog` are those that it is current for.
    pub(super) fn loads(&self, planner: &Planner<'_>, catalog: &Catalog, at: usize) -> &Loads {
        self.loads.get_or_init(|| {
            let (model, mut loads) = (planner.model, Loads::default());
            if let Some(planned) = &self.planned {
                loads.add_read(planner, &model.reads()[at].traffic, planned);
            }
            if let Some(plan) = &self.written {
                let write = &model.writes()[at - model.reads().len()];
                match reads_can_breach(planner) {
                    true => loads.add_write(planner, catalog, (write, &write.traffic), plan),
                    false => plan.parts().for_each(|(part, runs)| {
                        loads.add_effects(planner, catalog, (write, &write.traffic), part, runs)
                    }),
                }
            }
            loads
        })
    }

    /// The work of one call, with what it leaves to a worker.
    pub(super) fn work(&self, planner: &Planner<'_>) -> Work {
        let mut work = self.planned.as_ref().map(|planned| planned.estimate.work(planner.engine)).unwrap_or_default();
        self.written
            .iter()
            .flat_map(|plan| plan.parts())
            .for_each(|(part, runs)| work.add(&part.work(planner.engine), runs));
        work
    }

    pub(super) fn is_like(&self, other: &Outcome) -> bool {
        self.cost == other.cost && self.breaches == other.breaches
    }

    fn read(&mut self, planner: &Planner<'_>, space: &Space<'_>, catalog: &Catalog, at: usize) -> Option<()> {
        let (planned, traffic) = (planner.plan(catalog, &space.requests[at])?, &planner.model.reads()[at].traffic);
        self.cost = planned.price * traffic.rate.get();
        self.check_latency(planner, at, traffic.latency, || planned.estimate.work(planner.engine));
        self.read_from(planner, &planned.estimate);
        if let Some(tombstones) = planner.engine.profile().capabilities.tombstones {
            let is_refused =
                |it: &LookupEstimate| it.tombstones() / it.partition_reads.max(1.0) > tombstones.most.get();
            self.breaches.extend(planned.estimate.lookups.iter().any(is_refused).then_some(Breach::Tombstones(at)));
        }
        self.need(&planned.estimate);
        self.planned = Some(planned);
        Some(())
    }

    fn write(&mut self, planner: &Planner<'_>, space: &Space<'_>, catalog: &Catalog, at: usize) -> Option<()> {
        let write = &space.writes[at - space.requests.len()];
        let (mut plan, rate) = (planner.plan_write(catalog, write)?, write.traffic.rate.get());
        if plan.gravest_hazard().is_some_and(Hazard::is_curable) && planner.engine.profile().capabilities.can_journal()
        {
            self.breaches.extend(space.shuns_locks.get().then_some(Breach::Journal(at)));
            (plan, self.takes_locks) = (Arc::new(planner.plan_as(catalog, write, true)?), true);
        }
        self.breaches.extend(plan.gravest_hazard().map(|_| Breach::Unsafe(at)));
        plan.parts().flat_map(|(part, _)| part.pre_reads()).for_each(|pre_read| self.need(&pre_read.planned.estimate));
        self.scanned.extend(plan.parts().flat_map(|(part, _)| part.forgone.iter().cloned()));
        let written = plan.effects.iter().map(|effect| &effect.entry);
        self.needs.extend(written.filter(|held| held.structure.unique || held.structure.counter).map(|held| held.id));
        self.breaches.extend(catalog.hides_taken_key(planner.model, write).then_some(Breach::TakenKey(at)));
        self.breaches.extend((write.atomic && plan.schedule.split.is_some()).then_some(Breach::Atomicity(at)));
        let mut work = plan.work(planner.engine);
        self.check_latency(planner, at, write.traffic.latency, || work);
        if rate > 0.0 {
            plan.parts().skip(1).for_each(|(part, runs)| work.add(&part.work(planner.engine), runs));
            self.cost = planner.price(&work) * rate;
            for (part, _) in plan.parts() {
                self.read_from(planner, &part.estimate);
                let changed = part.effects.iter().map(|effect| effect.entry.id);
                self.loaded.extend(changed.flat_map(|id| catalog.indexes(id).map(|index| index.id).chain([id])));
            }
            self.written = Some(plan);
        }
        Some(())
    }

    fn read_from(&mut self, planner: &Planner<'_>, estimate: &PlanEstimate) {
        let lookups = estimate.lookups.iter().filter(|_| reads_can_breach(planner));
        self.loaded.extend(lookups.map(|lookup| lookup.entry.id));
    }

    fn need(&mut self, estimate: &PlanEstimate) {
        self.needs.extend(estimate.lookups.iter().map(|lookup| lookup.entry.id));
        self.scanned.extend_from_slice(&estimate.scanned);
    }

    fn check_latency(
        &mut self,
        planner: &Planner<'_>,
        at: usize,
        budget: Option<Duration>,
        work: impl FnOnce() -> Work,
    ) {
        let is_slow = budget.is_some_and(|budget| work().seconds(&planner.engine.profile().latency) > budget.seconds());
        self.breaches.extend(is_slow.then_some(Breach::Latency(at)));
    }
}
