//! The plans of a whole workload on one catalog, and their cost.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Loads;
use crate::estimate::Work;
use crate::model::Write;
use crate::planner::{Catalog, PlanEstimate, PlanRequest, PlannedRead, PlannedWrite, Planner};
use crate::storage::engine::BoundSize;
use crate::storage::structure::StructureId;

pub(crate) struct Assessment {
    /// In the order of the model's reads.
    pub(crate) reads: Vec<Option<Arc<PlannedRead>>>,
    /// In the order of the model's writes, then its loaders.
    pub(crate) writes: Vec<Option<Arc<PlannedWrite>>>,
    /// The structures that something reads, or that keep a value unique, or where one lives.
    pub(crate) used: BTreeSet<StructureId>,
    /// For each structure, the positions of the reads, and of the writes, that can reach it.
    reaching: FxHashMap<StructureId, [BTreeSet<usize>; 2]>,
}

impl Assessment {
    pub(crate) fn new(planner: &Planner<'_>, catalog: &Catalog, requests: &[PlanRequest], writes: &[Write]) -> Self {
        let reads: Vec<_> = requests.iter().map(|request| planner.plan(catalog, request)).collect();
        let writes: Vec<_> = writes.iter().map(|write| planner.plan_write(catalog, write)).collect();
        let mut reaching = FxHashMap::<StructureId, [BTreeSet<usize>; 2]>::default();
        for (at, planned) in reads.iter().enumerate() {
            for lookup in planned.iter().flat_map(|planned| &planned.estimate.lookups) {
                reaching.entry(lookup.entry.id).or_default()[0].insert(at);
            }
        }
        for (at, plan) in writes.iter().enumerate() {
            for (part, _) in plan.iter().flat_map(|plan| plan.parts()) {
                let lookups = part
                    .pre_reads()
                    .flat_map(|pre_read| &pre_read.planned.estimate.lookups)
                    .chain(&part.estimate.lookups);
                for entry in lookups.map(|lookup| &lookup.entry).chain(part.effects.iter().map(|effect| &effect.entry))
                {
                    reaching.entry(entry.id).or_default()[1].insert(at);
                }
            }
        }
        let assessment = Self { reads, writes, used: BTreeSet::new(), reaching };
        Self { used: assessment.find_used(), ..assessment }
    }

    /// The reads that use a structure, by their positions.
    pub(super) fn reads_of(&self, id: StructureId) -> impl Iterator<Item = (usize, &PlannedRead)> {
        self.reaching
            .get(&id)
            .into_iter()
            .flat_map(|[reads, _]| reads)
            .filter_map(|at| Some((*at, self.reads[*at].as_deref()?)))
    }

    /// Likewise the writes and loaders that can read or change it.
    pub(super) fn writes_of(&self, id: StructureId) -> impl Iterator<Item = (usize, &PlannedWrite)> {
        self.reaching
            .get(&id)
            .into_iter()
            .flat_map(|[_, writes]| writes)
            .filter_map(|at| Some((*at, self.writes[*at].as_deref()?)))
    }

    /// Every read that any call can make.
    fn estimates(&self) -> impl Iterator<Item = &PlanEstimate> {
        let parts = self.writes.iter().flatten().flat_map(|plan| plan.parts());
        let pre_reads = parts.flat_map(|(part, _)| part.pre_reads()).map(|pre_read| &pre_read.planned);
        self.reads.iter().flatten().chain(pre_reads).map(|planned| &planned.estimate)
    }

    fn find_used(&self) -> BTreeSet<StructureId> {
        let effects = || self.writes.iter().flatten().flat_map(|plan| &plan.effects);
        let rankings = Vec::from_iter(effects().map(|it| &it.entry.structure).filter(|it| it.is_ranking()));
        let is_ranked =
            |totals: &crate::planner::Effect| rankings.iter().any(|it| it.shape.ranks(&totals.entry.structure.shape));
        let written = effects()
            .filter(|effect| effect.entry.structure.unique || effect.entry.structure.counter || is_ranked(effect));
        let read = self.estimates().flat_map(|estimate| &estimate.lookups).map(|lookup| lookup.entry.id);
        read.chain(written.map(|effect| effect.entry.id)).collect()
    }

    pub(crate) fn loads(&self, planner: &Planner<'_>, catalog: &Catalog, sizes: &[BoundSize]) -> Loads {
        let (model, mut loads) = (planner.model, Loads::sized(sizes));
        for (read, planned) in model.reads().iter().zip(&self.reads) {
            planned.iter().for_each(|planned| loads.add_read(planner, &read.traffic, planned));
        }
        for (write, plan) in model.writes().iter().zip(&self.writes) {
            plan.iter().for_each(|plan| loads.add_write(planner, catalog, (write, &write.traffic), plan));
        }
        loads
    }

    /// The price of one second's work at the average rates, and of keeping the structures.
    pub(crate) fn cost(&self, planner: &Planner<'_>, catalog: &Catalog) -> f64 {
        let (model, engine) = (planner.model, planner.engine);
        let mut work = Work::default();
        catalog.structures.iter().for_each(|entry| work.add(&entry.keeping(), 1.0));
        for (read, planned) in model.reads().iter().zip(&self.reads) {
            planned.iter().for_each(|planned| work.add(&planned.estimate.work(engine), read.traffic.rate.get()));
        }
        for (write, plan) in model.writes().iter().zip(&self.writes) {
            plan.iter()
                .flat_map(|plan| plan.parts())
                .for_each(|(part, runs)| work.add(&part.work(engine), write.traffic.rate.get() * runs));
        }
        planner.price(&work)
    }
}
