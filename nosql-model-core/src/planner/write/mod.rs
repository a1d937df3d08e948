//! Planning a write: the reads that it makes first, and the structures that it keeps up.

mod effect;
mod gather;
mod maintenance;
mod pre_read;
mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Catalog, Freshness, Goal, Planner, Reach, Topic};
use crate::estimate::{Favourite, Work};
use crate::model::value::Type;
use crate::model::{Change, Condition, EntityId, FieldId, Hop, KeyPart, Order, Path, SortBy, Write};
use crate::plan::Need;
use crate::storage::engine::Engine;
use crate::storage::profile::Transactions;
use crate::storage::structure::{Source, StructureId, expiry_sources};
pub(crate) use effect::{Effect, EffectKind, Timing};
use gather::Gathered;
pub(crate) use pre_read::Context;
use schedule::Protocol;

/// A write's plan with its estimates. The fields that a [`Procedure`](crate::plan::Procedure) has are described there.
#[derive(Clone, Debug, Default)]
pub(crate) struct WritePlan {
    pub(crate) target: Option<Context>,
    pub(crate) holders: Option<Context>,
    pub(crate) seeds: BTreeMap<(usize, Hop), Context>,
    pub(crate) probes: BTreeMap<usize, Context>,
    pub(crate) vacancies: BTreeMap<EntityId, Context>,
    pub(crate) refills: BTreeMap<(StructureId, Vec<usize>), Context>,
    pub(crate) structures: BTreeMap<StructureId, bool>,
    pub(crate) added: Vec<usize>,
    pub(crate) effects: Vec<Effect>,
    /// The reads of a usual call.
    pub(crate) reach: Reach,
    pub(crate) protocol: Protocol,
    /// The refreshes that a usual call leaves to a stream's worker, with how many of each.
    pub(crate) deferred: Vec<(WritePlan, f64)>,
}

impl WritePlan {
    /// The work of a usual call, without what it defers.
    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        let mut work = self.reach.work(engine);
        work.add(&self.protocol.work, 1.0);
        work
    }

    /// Every read that it can make, usual or not.
    pub(crate) fn contexts(&self) -> impl Iterator<Item = &Context> {
        self.target
            .iter()
            .chain(&self.holders)
            .chain(self.seeds.values())
            .chain(self.probes.values())
            .chain(self.refills.values())
    }

    /// Itself once, and what it defers, each with how often it runs per call.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&WritePlan, f64)> {
        std::iter::once((self, 1.0)).chain(self.deferred.iter().map(|(plan, runs)| (plan, *runs)))
    }
}

impl Planner<'_> {
    /// `None` if something that the write has to know can't be read.
    pub(crate) fn plan_write(&self, catalog: &Catalog, write: &Write) -> Option<Arc<WritePlan>> {
        self.consult(write.actions().map(|action| Topic::Home(action.entity)));
        self.new_write(catalog, write).map(Arc::new)
    }

    /// The rows that a write changes, whether or not it can read what it needs.
    pub(crate) fn effects(&self, catalog: &Catalog, write: &Write) -> Vec<Effect> {
        Gathered::of_write(self, catalog, write).effects
    }

    fn new_write(&self, catalog: &Catalog, write: &Write) -> Option<WritePlan> {
        let (model, statistics, main) = (self.model, self.statistics, &write.action);
        let mut gathered = Gathered::of_write(self, catalog, write);
        let mut plan = WritePlan::default();
        if let (Change::Update { increment, .. }, true) = (&main.change, self.adds_blindly(catalog, write, &gathered)) {
            let shape = &gathered.effects[0].prepared.structure.shape;
            plan.added = increment.iter().filter_map(|field| shape.find(&Path::own(*field))).collect();
            gathered.main = Need::default();
        }
        let unseen = gathered.main.follows_from_key(model, main.entity)
            && (write.also.is_empty() || matches!(main.change, Change::Link(_) | Change::Unlink(_)));
        // Adding to a counter can't be guarded, so one of its shards is asked whether the record is there.
        let counter = match &main.change {
            Change::Update { increment, .. } => increment.iter().find_map(|field| catalog.counter(*field)),
            _ => None,
        };
        let reads_first = match main.change {
            _ if counter.is_some() => true,
            Change::Insert { .. } => false,
            Change::Link(_) | Change::Unlink(_) => !unseen,
            _ => !(unseen && self.can_guard_existence(catalog, write)),
        };
        if reads_first {
            // What depends on a relative's expiry is checked once the record has been read.
            let conditions: Vec<Condition> =
                main.conditions.iter().filter(|c| !model.can_perish(&c.term.path)).cloned().collect();
            let by_key = main.conditions.is_empty();
            let target = self.context(catalog, main.entity, &gathered.main, Freshness::Strong, |goal| {
                goal.query.conditions = conditions;
                goal.counter = counter.filter(|_| by_key && gathered.main.follows_from_key(model, main.entity));
                goal.matches = main.count.map(|count| count.get().ceil() as u64);
                if by_key { goal.bind(model[main.entity].key.clone()) } else { Vec::new() }
            })?;
            plan.read(&target, 1.0, 0.0);
            plan.target = Some(target);
        }
        let actions: Vec<_> = write.actions().collect();
        for ((index, hop), need) in &gathered.seeds {
            let entity = model.target(*hop);
            if !need.follows_from_key(model, entity) {
                let seed = self
                    .context(catalog, entity, need, Freshness::Strong, |goal| goal.bind(model[entity].key.clone()))?;
                let (runs, first) = (statistics.records_per_call(main, actions[*index]), plan.reach.touches.len());
                plan.read(&seed, runs, 0.0);
                plan.reach
                    .favour(first, Favourite::found(statistics.favourite(model.source(*hop), &[*hop]).share, runs));
                plan.seeds.insert((*index, *hop), seed);
            }
        }
        let first_reads = plan.reach.round_trips;
        for index in &gathered.probes {
            let (Change::Link(hop) | Change::Unlink(hop)) = actions[*index].change else { continue };
            let probe = self.context(catalog, model.target(hop), &Need::default(), Freshness::Strong, |goal| {
                [goal.correlate(model, hop), goal.bind(model[model.target(hop)].key.clone())].concat()
            })?;
            let is_new = matches!(main.change, Change::Insert { .. }) && actions[*index].route.is_empty();
            plan.read(
                &probe,
                if is_new { 0.0 } else { statistics.records_per_call(main, actions[*index]) },
                first_reads,
            );
            plan.probes.insert(*index, probe);
        }
        for action in actions.iter().filter(|action| action.change == Change::Insert { if_absent: true }) {
            // Later actions must not work on a record that is taken to be new, and is not.
            let is_built_on =
                write.also.iter().any(|other| matches!(other.change, Change::Update { .. } | Change::Delete));
            if is_built_on || !catalog.key_finds_home(model, action.entity) {
                let vacancy = self.context(catalog, action.entity, &Need::default(), Freshness::Strong, |goal| {
                    goal.bind(model[action.entity].key.clone())
                })?;
                plan.read(&vacancy, statistics.records_per_call(main, action), first_reads);
                plan.vacancies.insert(action.entity, vacancy);
            }
        }
        for (structure, chain) in &gathered.refills {
            let refill = self.refill(catalog, *structure, chain)?;
            let first = plan.reach.touches.len();
            plan.read(&refill, 1.0, first_reads);
            let drained = gathered.effects.iter().filter(|effect| effect.prepared.id == *structure);
            let needed = drained.map(|effect| effect.written().0).reduce(f64::max).unwrap_or(1.0);
            // Only a full subset is refilled, so the range is long.
            let subset =
                if let [at] = chain[..] { catalog[*structure].structure.shape.columns[at].embed() } else { None };
            let (full, limit) = subset.map_or((1.0, None), |embed| (statistics.share_in_full(embed), embed.limit));
            for touch in &mut plan.reach.touches[first..] {
                touch.pull.needed = needed * full;
                touch.lane_rows.0 += if touch.is_joined { 0.0 } else { limit.unwrap_or(0) as f64 };
            }
            plan.refills.insert((*structure, chain.clone()), refill);
        }
        for action in &actions {
            let is_refreshed = |field: &FieldId| action.changes(KeyPart::Field(*field)) && catalog.is_streamed(*field);
            if model[action.entity].fields.iter().any(is_refreshed) {
                plan.deferred
                    .push((self.plan_refresh(catalog, action.entity)?, statistics.records_per_call(main, action)));
            }
        }
        plan.finish(self, catalog, gathered, Some(write));
        Some(plan)
    }

    /// The plan that brings one record's streamed copies up to date.
    pub(crate) fn plan_refresh(&self, catalog: &Catalog, entity: EntityId) -> Option<WritePlan> {
        let own = self.model[entity].fields.iter().copied();
        self.consult(own.clone().map(Topic::Streamed));
        let fields: Vec<FieldId> = own.filter(|field| catalog.is_streamed(*field)).collect();
        let mut gathered = Gathered::of_refresh(self, catalog, entity, &fields);
        let key = |goal: &mut Goal| goal.bind(self.model[entity].key.clone());
        // The values must be current. The rows that hold copies may come from an index: one written since took the
        // current values itself.
        let own = Need { fields: std::mem::take(&mut gathered.main.fields), ..Need::default() };
        let values = self.context(catalog, entity, &own, Freshness::Strong, key)?;
        let holders = self.context(catalog, entity, &gathered.main, Freshness::Recent, key)?;
        let mut plan = WritePlan::default();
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
        let shape = &effect.prepared.structure.shape;
        let is_composed = |at: &usize| shape.columns[*at].path().is_some_and(|path| increment.contains(&path.field));
        let composed =
            catalog.indexes(effect.prepared.id).filter(|index| index.index.is_some_and(|access| access.composed_key));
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

    fn context(
        &self,
        catalog: &Catalog,
        entity: EntityId,
        need: &Need,
        freshness: Freshness,
        aim: impl FnOnce(&mut Goal) -> Vec<u32>,
    ) -> Option<Context> {
        let (query, intake) = need.query(self.model, entity);
        let mut goal = Goal { raw: true, ..Goal::new(query, freshness) };
        let outer = aim(&mut goal);
        Some(Context { planned: self.plan(catalog, &goal)?, outer, intake })
    }

    fn refill(&self, catalog: &Catalog, structure: StructureId, chain: &[usize]) -> Option<Context> {
        let prepared = &catalog[structure];
        let (mut shape, mut level, mut found) = (&prepared.structure.shape, &prepared.level, None);
        for column in chain {
            let embed = shape.columns[*column].embed()?;
            (shape, level, found) =
                (&embed.shape, &level.embeds.iter().find(|held| held.column == *column)?.level, Some(embed));
        }
        let embed = found?;
        let order = shape.sort_key().iter().zip(&shape.descending).map(|(column, descending)| match &column.source {
            Source::Term(term) => Some(Order { by: SortBy::Term(term.clone()), descending: *descending }),
            _ => None,
        });
        let order: Vec<Order> = order.collect::<Option<_>>()?;
        let need = level.whole_need();
        self.context(catalog, shape.entity, &need, Freshness::Strong, |goal| {
            (goal.query.conditions, goal.query.order) = (shape.filter.clone(), order);
            goal.query.limit = embed.limit.map(|limit| limit + 1);
            goal.correlate(self.model, embed.hop)
        })
    }
}

impl WritePlan {
    /// Accounts for `runs` runs of a read that starts after `start` round trips.
    fn read(&mut self, context: &Context, runs: f64, start: f64) {
        if runs > 0.0 {
            self.reach.include(&context.planned.reach, runs, false);
            self.reach.round_trips = self.reach.round_trips.max(start + context.planned.reach.round_trips);
        }
    }

    fn finish(&mut self, planner: &Planner<'_>, catalog: &Catalog, gathered: Gathered<'_>, write: Option<&Write>) {
        self.effects = gathered.effects;
        self.protocol = Protocol::schedule(planner.engine, catalog, &mut self.effects, write, !self.added.is_empty());
        let is_late = |id: &StructureId| {
            self.effects.iter().any(|effect| effect.prepared.id == *id && effect.timing > Timing::Together)
        };
        self.structures = gathered.structures.iter().map(|id| (*id, !is_late(id))).collect();
    }
}
