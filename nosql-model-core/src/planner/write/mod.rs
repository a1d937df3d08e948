//! Planning a write: the reads that it makes first, and the structures that it keeps up.

mod effect;
mod gather;
mod maintenance;
mod pre_read;
mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::PlannedRead;
use super::{Catalog, CatalogKey, Freshness, PlanEstimate, PlanRequest, Planner};
use crate::estimate::Work;
use crate::model::value::Type;
use crate::model::{Change, EntityId, FieldId, Hop, KeyPart, Path, Write};
use crate::plan::RequiredFields;
use crate::storage::engine::Engine;
use crate::storage::profile::Transactions;
use crate::storage::structure::{StructureId, expiry_sources};
pub(crate) use effect::{Effect, EffectKind, Shares, Timing};
use gather::Gathered;
pub(crate) use pre_read::PlannedPreRead;
use pre_read::PreReads;
use schedule::CommitSchedule;

/// A write's plan with its estimates. The fields that a [`WritePlan`](crate::plan::Procedure) has are described there.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlannedWrite {
    pub(crate) target: Option<PlannedPreRead>,
    pub(crate) holders: Option<PlannedPreRead>,
    pub(crate) seeds: BTreeMap<(usize, Hop), PlannedPreRead>,
    pub(crate) probes: BTreeMap<usize, PlannedPreRead>,
    pub(crate) vacancies: BTreeMap<EntityId, PlannedPreRead>,
    pub(crate) refills: BTreeMap<(StructureId, Vec<usize>), PlannedPreRead>,
    pub(crate) structures: BTreeMap<StructureId, bool>,
    pub(crate) added: Vec<usize>,
    pub(crate) effects: Vec<Effect>,
    /// The reads of a usual call.
    pub(crate) estimate: PlanEstimate,
    /// The plans that make up those reads, in order, each with how often it runs.
    pub(crate) usual_reads: Vec<(Arc<PlannedRead>, f64)>,
    pub(crate) schedule: CommitSchedule,
    /// The refreshes that a usual call leaves to a stream's worker, with how many of each.
    pub(crate) deferred: Vec<(PlannedWrite, f64)>,
}

impl PlannedWrite {
    /// The work of a usual call, without what it defers.
    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        let mut work = self.estimate.work(engine);
        work.add(&self.schedule.work, 1.0);
        work
    }

    /// Every read that it can make, usual or not.
    pub(crate) fn pre_reads(&self) -> impl Iterator<Item = &PlannedPreRead> {
        self.target
            .iter()
            .chain(&self.holders)
            .chain(self.seeds.values())
            .chain(self.probes.values())
            .chain(self.refills.values())
    }

    /// Itself once, and what it defers, each with how often it runs per call.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&PlannedWrite, f64)> {
        std::iter::once((self, 1.0)).chain(self.deferred.iter().map(|(plan, runs)| (plan, *runs)))
    }
}

impl Planner<'_> {
    /// `None` if something that the write has to know can't be read.
    pub(crate) fn plan_write(&self, catalog: &Catalog, write: &Write) -> Option<Arc<PlannedWrite>> {
        self.record_dependency(write.actions().map(|action| CatalogKey::Home(action.entity)));
        self.new_write(catalog, write).map(Arc::new)
    }

    /// The rows that a write changes, whether or not it can read what it needs.
    pub(crate) fn effects(&self, catalog: &Catalog, write: &Write) -> Vec<Effect> {
        Gathered::of_write(self, catalog, write).effects
    }

    fn new_write(&self, catalog: &Catalog, write: &Write) -> Option<PlannedWrite> {
        let mut gathered = Gathered::of_write(self, catalog, write);
        let mut plan = PlannedWrite::default();
        if let (Change::Update { increment, .. }, true) =
            (&write.action.change, self.adds_blindly(catalog, write, &gathered))
        {
            let shape = &gathered.effects[0].entry.structure.shape;
            plan.added = increment.iter().filter_map(|field| shape.find(&Path::own(*field))).collect();
            gathered.main = RequiredFields::default();
        }
        let mut reads = PreReads { planner: self, catalog, write, gathered: &gathered, plan: &mut plan, start: 0.0 };
        reads.target()?;
        reads.seeds()?;
        // The caller gives the keys of those. The rest take keys from what they find, so they wait for them.
        reads.start = reads.plan.estimate.round_trips;
        reads.probes()?;
        reads.vacancies()?;
        reads.refills()?;
        for action in write.actions() {
            let is_refreshed = |field: &FieldId| action.changes(KeyPart::Field(*field)) && catalog.is_streamed(*field);
            if self.model[action.entity].fields.iter().any(is_refreshed) {
                let runs = self.statistics.records_per_call(&write.action, action);
                plan.deferred.push((self.plan_refresh(catalog, action.entity)?, runs));
            }
        }
        plan.finish(self, catalog, gathered, Some(write));
        Some(plan)
    }

    /// The plan that brings one record's streamed copies up to date.
    pub(crate) fn plan_refresh(&self, catalog: &Catalog, entity: EntityId) -> Option<PlannedWrite> {
        let own = self.model[entity].fields.iter().copied();
        self.record_dependency(own.clone().map(CatalogKey::Streamed));
        let fields: Vec<FieldId> = own.filter(|field| catalog.is_streamed(*field)).collect();
        let mut gathered = Gathered::of_refresh(self, catalog, entity, &fields);
        let key = |request: &mut PlanRequest| request.bind(self.model[entity].key.clone());
        // The values must be current. The rows that hold copies may come from an index: one written since took the
        // current values itself.
        let own = RequiredFields { fields: std::mem::take(&mut gathered.main.fields), ..RequiredFields::default() };
        let values = self.pre_read(catalog, entity, &own, Freshness::Strong, key)?;
        let holders = self.pre_read(catalog, entity, &gathered.main, Freshness::Recent, key)?;
        let mut plan = PlannedWrite::default();
        plan.read(&values, 1.0, 0.0);
        plan.read(&holders, 1.0, 0.0);
        (plan.target, plan.holders) = (Some(values), Some(holders));
        plan.finish(self, catalog, gathered, None);
        Some(plan)
    }

    /// Whether a guard can stand in for reading that the record is there.
    fn can_guard_existence(&self, catalog: &Catalog, write: &Write) -> bool {
        let action = &write.action;
        self.engine.profile().capabilities.transactions != Transactions::Unguarded
            && action.conditions.is_empty()
            && action.require.is_empty()
            && expiry_sources(self.model, action.entity).is_empty()
            && catalog.home_tells_key(action.entity)
    }

    /// Whether the write's increments change nothing but columns of the record's own row.
    fn adds_blindly(&self, catalog: &Catalog, write: &Write, gathered: &Gathered<'_>) -> bool {
        let capabilities = &self.engine.profile().capabilities;
        let Change::Update { increment, .. } = &write.action.change else { return false };
        let addable = |field: &FieldId| {
            !self.model[*field].optional && (self.model[*field].ty != Type::Float || capabilities.float_counters)
        };
        let mut rest = gathered.main.clone();
        rest.fields.retain(|field| !increment.contains(field));
        let [effect] = &gathered.effects[..] else { return false };
        let shape = &effect.entry.structure.shape;
        let is_composed = |at: &usize| shape.columns[*at].path().is_some_and(|path| increment.contains(&path.field));
        let composed =
            catalog.indexes(effect.entry.id).filter(|index| index.index.is_some_and(|access| access.composed_key));
        capabilities.increments
            && !increment.is_empty()
            && increment.iter().all(addable)
            && write.also.is_empty()
            && self.can_guard_existence(catalog, write)
            && gathered.structures.len() == 1
            && (effect.kind, effect.timing) == (EffectKind::Update, Timing::Essential)
            && !composed.flat_map(|index| index.structure.shape.inputs(shape)).any(|at| is_composed(&at))
            && rest.follows_from_key(self.model, write.action.entity)
    }
}

impl PlannedWrite {
    /// Accounts for `runs` runs of a read that starts after `start` round trips.
    fn read(&mut self, pre_read: &PlannedPreRead, runs: f64, start: f64) {
        if runs > 0.0 {
            self.usual_reads.push((pre_read.planned.clone(), runs));
            self.estimate.include(&pre_read.planned.estimate, runs, false);
            self.estimate.round_trips = self.estimate.round_trips.max(start + pre_read.planned.estimate.round_trips);
        }
    }

    fn finish(&mut self, planner: &Planner<'_>, catalog: &Catalog, gathered: Gathered<'_>, write: Option<&Write>) {
        self.effects = gathered.effects;
        self.schedule = CommitSchedule::new(planner.engine, catalog, &mut self.effects, write, !self.added.is_empty());
        let is_late = |id: &StructureId| {
            self.effects.iter().any(|effect| effect.entry.id == *id && effect.timing > Timing::Together)
        };
        self.structures = gathered.structures.iter().map(|id| (*id, !is_late(id))).collect();
    }
}
