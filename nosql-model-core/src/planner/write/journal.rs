//! Which writes go through the journal, what each of them locks, and the work that this takes.

use std::collections::{BTreeMap, BTreeSet};

use super::gather::Gathered;
use super::{Effect, EffectKind, Hazard, PlannedWrite, Timing};
use crate::estimate::Work;
use crate::model::{Action, Change, EntityId, FieldId, Hop, KeyPart, Model, Write};
use crate::plan::RequiredFields;
use crate::planner::{Catalog, Planner};
use crate::storage::profile::{Stamps, Transactions};
use crate::storage::structure::StructureId;

/// The bytes of a lock, an open entry or a noted row: two keys of about 40, and the names of its columns.
pub(super) const JOURNAL_ROW_BYTES: f64 = 120.0;

/// Something of which one write's change can matter to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    /// That a record has not been deleted.
    Life(EntityId),
    /// That all of a record's rows are there.
    Rows(EntityId),
    Field(FieldId),
    /// The relatives along a hop.
    Relatives(Hop),
    /// A column that is read in order to be written; 0 stands for a whole row.
    Column(StructureId, usize),
}

impl Fact {
    /// The entity whose records' locks cover it. Rows have locks of their own.
    fn entity(self, model: &Model) -> Option<EntityId> {
        match self {
            Fact::Life(entity) | Fact::Rows(entity) => Some(entity),
            Fact::Field(field) => Some(model[field].entity),
            Fact::Relatives(hop) => Some(model.source(hop)),
            Fact::Column(..) => None,
        }
    }
}

#[derive(Default)]
struct Footprint {
    read: BTreeSet<Fact>,
    changed: BTreeSet<Fact>,
}

impl Footprint {
    fn of(planner: &Planner<'_>, catalog: &Catalog, write: &Write) -> Self {
        let (model, mut footprint) = (planner.model, Self::default());
        for write in std::iter::once(write).chain(write.creation.as_deref()) {
            let gathered = Gathered::of_write(planner, catalog, write, true);
            gathered.required().for_each(|(entity, _, required)| footprint.read(model, entity, required));
            for action in write.actions() {
                footprint.read(model, action.entity, &RequiredFields::of(action.tests().map(|it| &it.term.path)));
                match &action.change {
                    Change::Insert { .. } => footprint.come_or_go(model, action.entity, false),
                    Change::Delete => footprint.come_or_go(model, action.entity, true),
                    Change::Update { set, increment } => {
                        footprint.read.insert(Fact::Rows(action.entity));
                        for part in set.iter().copied().chain(increment.iter().copied().map(KeyPart::Field)) {
                            match part {
                                KeyPart::Field(field) => _ = footprint.changed.insert(Fact::Field(field)),
                                KeyPart::Reference(hop) => footprint.tie(hop),
                            }
                        }
                    }
                    Change::Link(hop) | Change::Unlink(hop) => footprint.tie(*hop),
                }
                let is_new = matches!(action.change, Change::Insert { .. });
                let tie = action.route.last().filter(|hop| is_new && !model.holds(hop.reversed()));
                tie.into_iter().for_each(|hop| footprint.tie(*hop));
            }
            for reached in &gathered.reached {
                let structure = &reached.entry.structure;
                let is_summed = planner.engine.profile().capabilities.accumulates(&structure.shape);
                let whole = (structure.unique || (reached.is_total() && !is_summed)).then_some(0);
                let column = reached.rows.chain.first().copied().or(whole);
                footprint.changed.extend(column.map(|column| Fact::Column(reached.entry.id, column)));
            }
        }
        footprint
    }

    fn read(&mut self, model: &Model, entity: EntityId, required: &RequiredFields) {
        self.read.insert(Fact::Life(entity));
        self.read.extend(required.fields.iter().copied().map(Fact::Field));
        for (hop, far) in &required.hops {
            self.read.insert(Fact::Relatives(*hop));
            if !model.holds(*hop)
                || (far.alive && model.may_dangle(*hop))
                || !far.follows_from_key(model, model.target(*hop))
            {
                self.read(model, model.target(*hop), far);
            }
        }
    }

    fn tie(&mut self, hop: Hop) {
        self.changed.extend([hop, hop.reversed()].map(Fact::Relatives));
    }

    fn come_or_go(&mut self, model: &Model, entity: EntityId, goes: bool) {
        if !self.changed.insert(if goes { Fact::Life(entity) } else { Fact::Rows(entity) }) {
            return;
        }
        self.read.extend([Fact::Rows(entity), Fact::Life(entity)]);
        for hop in &model[entity].hops {
            if model.holds(*hop) && !goes {
                self.changed.insert(Fact::Relatives(hop.reversed()));
            } else if model.owns(*hop) && goes {
                self.come_or_go(model, model.target(*hop), true);
            }
        }
    }

    /// What one of the two changes, and the other reads or changes.
    fn shared_with<'f>(&'f self, other: &'f Self) -> impl Iterator<Item = &'f Fact> {
        let changed = self.changed.iter().filter(|fact| other.changed.contains(fact) || other.read.contains(fact));
        changed.chain(self.read.intersection(&other.changed))
    }
}

impl Gathered<'_> {
    /// What it needs of each record that it starts from, with the way there from the written one.
    fn required(&self) -> impl Iterator<Item = (EntityId, Vec<Hop>, &RequiredFields)> {
        let (model, route) = (self.model(), |index: usize| self.actions[index].route.clone());
        let seeds = self.seeds.iter().filter(move |((index, hop), required)| self.reads_seed(*index, *hop, required));
        let seeds = seeds.map(move |((index, hop), it)| (model.target(*hop), [route(*index), vec![*hop]].concat(), it));
        let keyed = self.keyed.iter().map(move |(index, it)| (self.actions[*index].entity, route(*index), it));
        [(self.actions[0].entity, Vec::new(), &self.main)].into_iter().chain(seeds).chain(keyed)
    }
}

impl Planner<'_> {
    /// Whether any write would lock or note anything in a journal.
    pub(crate) fn needs_journal(&self, catalog: &Catalog) -> bool {
        let uses = |part: &PlannedWrite| {
            part.effects.iter().any(|it| it.is_noted) || part.hazard.is_some_and(Hazard::is_curable)
        };
        let mut plans = self.model.writes().iter().filter_map(|write| self.plan_as(catalog, write, false));
        self.engine.profile().capabilities.can_journal() && plans.any(|plan| plan.parts().any(|(part, _)| uses(part)))
    }

    /// By name, the writes that have a hazard, and those that can meet one of them or each other, each with the entities
    /// whose records it locks. A write that took no lock could change what another has locked.
    pub(crate) fn journaled_writes(&self, catalog: &Catalog) -> BTreeMap<String, Vec<EntityId>> {
        let plans = self.model.writes().iter().filter_map(|write| Some((write, self.plan_write(catalog, write)?)));
        let (mut rest, mut journaled) = (Vec::new(), Vec::new());
        for (write, plan) in plans {
            let is_needy = plan.parts().any(|(part, _)| part.hazard.is_some_and(|hazard| hazard.is_curable()));
            if is_needy { &mut journaled } else { &mut rest }.push((write, Footprint::of(self, catalog, write)));
        }
        let mut next = 0;
        while let Some((_, footprint)) = journaled.get(next) {
            let met = Vec::from_iter(rest.extract_if(.., |(_, other)| footprint.shared_with(other).next().is_some()));
            journaled.extend(met);
            next += 1;
        }
        let locked = |footprint: &Footprint| {
            let facts = journaled.iter().flat_map(|(_, other)| footprint.shared_with(other));
            Vec::from_iter(BTreeSet::from_iter(facts.filter_map(|fact| fact.entity(self.model))))
        };
        journaled.iter().map(|(write, footprint)| (write.name.clone(), locked(footprint))).collect()
    }
}

/// How a usual call goes through the journal.
#[derive(Clone, Debug, Default)]
pub(crate) struct JournalPlan {
    pub(crate) locked: Vec<EntityId>,
    /// For each way to records that it locks: their entity, and the share of calls that lock the busiest of them.
    pub(crate) busiest: Vec<(EntityId, f64)>,
    /// Whether the engine commits its changes at once, so that the entry need not hold them.
    pub(crate) is_one_commit: bool,
    /// The requests to the journal, and the reads that test guards.
    pub(crate) work: Work,
}

impl PlannedWrite {
    /// Makes it a plan that locks the records of `locked` entities, reads twice, and commits everything as one.
    pub(super) fn go_through_journal(&mut self, planner: &Planner<'_>, gathered: &Gathered<'_>, locked: &[EntityId]) {
        let profile = planner.engine.profile();
        let capabilities = &profile.capabilities;
        for effect in &mut self.effects {
            let is_lone_sum = capabilities.adds_unstamped(&effect.entry.structure.shape);
            effect.timing = if is_lone_sum { Timing::After } else { effect.timing.min(Timing::Together) };
            effect.is_alone = is_lone_sum;
        }
        self.estimate.lookups.extend_from_within(..);
        self.usual_reads.extend_from_within(..);
        self.estimate.round_trips *= 2.0;
        (self.lookups_before, self.is_split) = (self.estimate.lookups.len(), false);

        let rows: f64 = self.effects.iter().map(Effect::mutations).sum();
        let is_one_commit =
            capabilities.transactions == Transactions::Anywhere && rows + 1.0 <= profile.limits.atomic_rows.get();
        let mut journal = JournalPlan { locked: locked.to_vec(), is_one_commit, ..JournalPlan::default() };
        let locks = journal.count_locks(planner, gathered, &self.effects);
        journal.work = self.journal_work(planner, locks, is_one_commit);
        self.journal = Some(journal);
    }

    fn journal_work(&self, planner: &Planner<'_>, locks: f64, is_one_commit: bool) -> Work {
        let (engine, capabilities) = (planner.engine, &planner.engine.profile().capabilities);
        // The entry is opened beside the first reads, if there are any. Locks are then taken, and at last released.
        let (opening, rows) = (f64::from(self.estimate.round_trips == 0.0), 2.0 * locks + 2.0);
        let mut work = Work {
            round_trips: opening + 2.0,
            requests: rows - f64::from(is_one_commit),
            commits: rows - f64::from(is_one_commit),
            // Those of one round wait at the same time.
            guards: 3.0,
            partitions: rows,
            records_written: rows,
            bytes_written: (locks + 1.0) * JOURNAL_ROW_BYTES,
            write_units: (rows - 1.0) * engine.write_units(JOURNAL_ROW_BYTES, false)
                + engine.write_units(JOURNAL_ROW_BYTES, is_one_commit),
            ..Work::default()
        };
        if is_one_commit {
            return work;
        }
        let bytes = |effect: &Effect| effect.entry.measured.size.record;
        let tested = self.effects.iter().filter(|effect| effect.is_tested());
        let stamps = if capabilities.stamps == Stamps::Clock { locks + 1.0 } else { 0.0 };
        for (rows, bytes) in tested.map(|effect| (effect.rows, bytes(effect))).chain([(stamps, JOURNAL_ROW_BYTES)]) {
            work.requests += (rows / capabilities.keys_per_get.max(1) as f64).ceil();
            (work.records_read, work.bytes_read) = (work.records_read + rows, work.bytes_read + rows * bytes);
            work.read_units += rows * engine.read_units(1.0, bytes, true);
        }
        let body: f64 = self.effects.iter().map(|effect| effect.mutations() * bytes(effect)).sum();
        // The tests, the commit of the entry, and its removal.
        work.round_trips += f64::from(work.records_read > 0.0) + 2.0;
        (work.requests, work.commits, work.guards) = (work.requests + 1.0, work.commits + 1.0, work.guards + 2.0);
        work.bytes_written += body;
        work.write_units += engine.write_units(body, false);
        work
    }
}

impl Effect {
    /// Whether a journaled write reads its rows to test a guard or a sum.
    pub(crate) fn is_tested(&self) -> bool {
        self.needs_guard() || self.kind == EffectKind::Add || self.entry.structure.counter
    }
}

impl JournalPlan {
    fn count_locks(&mut self, planner: &Planner<'_>, gathered: &Gathered<'_>, effects: &[Effect]) -> f64 {
        let (model, statistics, main) = (planner.model, planner.statistics, gathered.actions[0]);
        let mut routes: BTreeSet<Vec<Hop>> = gathered.actions.iter().map(|action| action.route.clone()).collect();
        // A link changes neither of its ends.
        let is_changing = |action: &&&Action| action.change.link().is_none_or(|hop| !model.is_link(hop));
        let changed = BTreeSet::from_iter(gathered.actions.iter().filter(is_changing).map(|action| &action.route));
        routes.extend(main.change.link().map(|hop| vec![hop]));
        let mut pending: Vec<(Vec<Hop>, &RequiredFields)> =
            gathered.required().map(|(_, route, it)| (route, it)).collect();
        while let Some((route, required)) = pending.pop() {
            let is_back = |hop: &Hop| route.last() == Some(&hop.reversed()) && model.holds(*hop);
            let onward = required.hops.iter().filter(|(hop, _)| !is_back(hop));
            pending.extend(onward.map(|(hop, far)| ([&route[..], &[*hop]].concat(), far)));
            routes.insert(route);
        }
        let is_new = matches!(main.change, Change::Insert { .. });
        let named = model[main.entity].hops.iter().filter(|hop| {
            model.holds(**hop) && (is_new || model[main.entity].key_parts.contains(&KeyPart::Reference(**hop)))
        });
        routes.extend(named.map(|hop| vec![*hop]));
        routes.retain(|route| changed.contains(route) || self.locked.contains(&model.end(main.entity, route)));

        let (written, mut locks) = (statistics.records_per_call(main, main), 0.0);
        for route in routes {
            let (entity, is_named) = (model.end(main.entity, &route), main.change.link() == route.first().copied());
            let is_here = |action: &&&Action| action.route == route && action.change.link().is_none();
            let records =
                match gathered.actions.iter().find(is_here).filter(|_| !self.locked.contains(&entity) || is_new) {
                    Some(action) => statistics.records_per_call(main, action),
                    None => written * statistics.fan_along(&route[usize::from(is_named).min(route.len())..]),
                };
            let share = match route.iter().all(|hop| model.holds(*hop)) {
                true if is_new && route.is_empty() => 0.0,
                true => written * statistics.hot_record(main.entity, &route).share,
                false => records / statistics.records(entity).max(1.0),
            };
            self.busiest.push((entity, share.min(1.0)));
            locks += records;
        }
        let has_lock = |effect: &&Effect| {
            let structure = &effect.entry.structure;
            effect.kind == EffectKind::Patch
                || structure.unique
                || (structure.shape.has_embeds() && !effect.overwrites())
        };
        locks + effects.iter().filter(has_lock).map(Effect::mutations).sum::<f64>()
    }
}

impl Change {
    fn link(&self) -> Option<Hop> {
        if let Change::Link(hop) | Change::Unlink(hop) = self { Some(*hop) } else { None }
    }
}
