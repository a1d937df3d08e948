//! Planning a write: the reads that it makes first, and the structures that it keeps up.

mod direct;
mod effect;
mod gather;
mod guards;
mod hazard;
mod journal;
mod maintenance;
mod native;
mod needs;
mod pre_read;
mod recount;
mod rereads;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Catalog, CatalogKey, Freshness, PlanEstimate, PlanRequest, PlannedRead, Planner};
use crate::estimate::{LEAST_CREATED, Work};
use crate::model::{Action, Change, EntityId, FieldId, Hop, KeyPart, Write};
use crate::plan::{DirectPlan, RequiredFields, Subject};
use crate::storage::engine::Engine;
use crate::storage::profile::Transactions;
use crate::storage::structure::{Form, StructureId};
pub(crate) use effect::{Effect, EffectKind, Shares, Timing};
use gather::Gathered;
use guards::Guards;
pub(crate) use hazard::Hazard;
use hazard::Hazards;
pub(crate) use journal::JournalPlan;
pub(crate) use native::Amendment;
pub(crate) use pre_read::PlannedPreRead;
use pre_read::PreReads;
use rereads::{PlannedReread, Rereads};
pub(crate) use schedule::note_work;
use schedule::{CommitSchedule, commit_work, journaled_work};

/// A write's plan with its estimates. The fields that a [`WritePlan`](crate::plan::WritePlan) has are described there.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlannedWrite {
    pub(crate) target: Option<PlannedPreRead>,
    pub(crate) holders: Option<PlannedPreRead>,
    pub(crate) seeds: BTreeMap<(usize, Hop), PlannedPreRead>,
    pub(crate) keyed: BTreeMap<usize, PlannedPreRead>,
    pub(crate) probes: BTreeMap<usize, PlannedPreRead>,
    pub(crate) vacancies: BTreeMap<usize, PlannedPreRead>,
    pub(crate) refills: BTreeMap<(StructureId, Vec<usize>), PlannedPreRead>,
    pub(crate) structures: BTreeMap<StructureId, bool>,
    pub(crate) native: Vec<FieldId>,
    pub(crate) guarded: BTreeSet<usize>,
    pub(crate) assumes: bool,
    pub(crate) direct: Option<DirectPlan>,
    pub(crate) is_separable: bool,
    pub(crate) is_split: bool,
    pub(crate) is_piecemeal: bool,
    pub(crate) cascades_first: bool,
    pub(crate) cleared_again: BTreeSet<StructureId>,
    pub(crate) checked_owners: BTreeMap<Hop, StructureId>,
    pub(crate) rereads: BTreeMap<Subject, PlannedReread>,
    pub(crate) leftovers: BTreeMap<Hop, PlannedPreRead>,
    pub(crate) sources: BTreeSet<StructureId>,
    pub(crate) restocks: Vec<(StructureId, usize)>,
    pub(crate) overwrites: bool,
    /// With the share of calls that come to it.
    pub(crate) creation: Option<(Box<PlannedWrite>, f64)>,
    /// What it knows of the written record and its relatives when it commits.
    pub(crate) known: RequiredFields,
    /// The checks that it leaves out, as no key serves them.
    pub(crate) forgone: Vec<PlanRequest>,
    /// The actions that should look at their sources again, and have no key to do it by.
    unsettled: Vec<usize>,
    /// What can go wrong with it as it is planned.
    pub(crate) hazard: Option<Hazard>,
    pub(crate) journal: Option<JournalPlan>,
    pub(crate) effects: Vec<Effect>,
    /// The reads of a usual call.
    pub(crate) estimate: PlanEstimate,
    /// How many of their lookups come before the commit.
    pub(crate) lookups_before: usize,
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
        self.journal.iter().for_each(|journal| work.add(&journal.work, 1.0));
        work
    }

    /// Whether calls for different records can need the same lock, or read and change the same row.
    pub(crate) fn takes_turns(&self) -> bool {
        let is_shared = |it: &Effect| it.kind == EffectKind::Patch || (it.action > 0 && it.is_compare_and_set());
        self.parts().any(|(part, _)| part.journal.is_some() || part.effects.iter().any(is_shared))
    }

    /// Every read that it can make, usual or not.
    pub(crate) fn pre_reads(&self) -> impl Iterator<Item = &PlannedPreRead> {
        self.target
            .iter()
            .chain(&self.holders)
            .chain(self.seeds.values())
            .chain(self.keyed.values())
            .chain(self.probes.values())
            .chain(self.vacancies.values())
            .chain(self.refills.values())
            .chain(self.rereads.values().map(|reread| &reread.read))
            .chain(self.leftovers.values())
    }

    /// Itself once, its insert if it is an upsert, and what it defers, each with how often it runs per call.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&PlannedWrite, f64)> {
        let creation = self.creation.iter().map(|(plan, share)| (&**plan, *share));
        std::iter::once((self, 1.0)).chain(creation).chain(self.deferred.iter().map(|(plan, runs)| (plan, *runs)))
    }
}

impl Planner<'_> {
    /// `None` if something that the write has to know can't be read.
    pub(crate) fn plan_write(&self, catalog: &Catalog, write: &Write) -> Option<Arc<PlannedWrite>> {
        self.record_dependency(write.actions().map(|action| CatalogKey::Home(action.entity)));
        self.plan_as(catalog, write, catalog.journaled.contains_key(&write.name)).map(Arc::new)
    }

    /// The rows that a write changes, whether or not it can read what it needs.
    pub(crate) fn effects(&self, catalog: &Catalog, write: &Write) -> Vec<Effect> {
        Gathered::of_write(self, catalog, write, false).effects
    }

    /// The plan with or without locks in the journal, whatever the catalog says.
    pub(crate) fn plan_as(&self, catalog: &Catalog, write: &Write, is_journaled: bool) -> Option<PlannedWrite> {
        let gathered = Gathered::of_write(self, catalog, write, is_journaled);
        let Some(insert) = &write.creation else { return self.plan_gathered(catalog, write, gathered, false) };
        let inserted = Gathered::of_write(self, catalog, insert, is_journaled);
        let is_streamed = |field: &FieldId| catalog.is_streamed(*field) && write.action.changes(KeyPart::Field(*field));
        let has_copies = gathered.reached.iter().any(|reached| !reached.rows.route.is_empty())
            || self.model[write.action.entity].fields.iter().any(is_streamed);
        if !has_copies && (Guards { planner: self, catalog, write, gathered: &inserted }).can_overwrite() {
            let mut plan = self.plan_gathered(catalog, insert, inserted, true)?;
            let is_repeated = self.created_share(write) < 0.5;
            plan.effects.iter_mut().for_each(|effect| effect.is_repeated = is_repeated && effect.is_new);
            return Some(plan);
        }
        let (mut plan, mut creation) = (
            self.plan_gathered(catalog, write, gathered, false)?,
            self.plan_gathered(catalog, insert, inserted, false)?,
        );
        if self.engine.profile().capabilities.modifications.creations
            && write.action.edited_collections().next().is_none()
        {
            plan.absorb(&mut creation);
        }
        // An update can't tell a stored record from one whose insert was cut off, so it writes that one's rows as well.
        let share = if creation.is_split { 1.0 } else { self.created_share(write) };
        Some(PlannedWrite { creation: Some((Box::new(creation), share)), ..plan })
    }

    /// The share of an upsert's calls that make a record, going by its entity's growth.
    fn created_share(&self, write: &Write) -> f64 {
        let creates = |other: &&Write| {
            let main = &other.creation.as_deref().unwrap_or(other).action;
            main.entity == write.action.entity && matches!(main.change, Change::Insert { .. })
        };
        let creating: f64 = self.model.writes().iter().filter(creates).map(|other| other.traffic.rate.get()).sum();
        let growth = self.model[write.action.entity].growth.map_or(0.0, |rate| rate.get() / creating);
        if growth.is_nan() { 1.0 } else { growth.clamp(LEAST_CREATED, 1.0) }
    }

    fn plan_gathered(
        &self,
        catalog: &Catalog,
        write: &Write,
        mut gathered: Gathered<'_>,
        overwrites: bool,
    ) -> Option<PlannedWrite> {
        let mut plan = PlannedWrite { overwrites, is_separable: gathered.is_separable, ..PlannedWrite::default() };
        let guards = Guards { planner: self, catalog, write, gathered: &gathered };
        let (guarded, vacancies) = if overwrites { Default::default() } else { (guards.guarded(), guards.vacancies()) };
        let spares_presence = guards.spare_presence(&guarded);
        plan.native = guards.native(&guarded);
        // What is tested is read once a guard refuses, to tell why.
        let is_tested =
            |field: &FieldId| write.actions().flat_map(Action::tests).any(|it| it.term.path.field == *field);
        gathered.spare(&Vec::from_iter(plan.native.iter().copied().filter(|field| !is_tested(field))));
        let guards = Guards { planner: self, catalog, write, gathered: &gathered };
        plan.assumes = guards.can_assume(&guarded, &plan.native) || guards.can_assume_relatives(&plan.native);
        (plan.guarded, plan.is_piecemeal) = (guarded, guards.can_go_piecemeal());
        plan.cascades_first = !plan.is_piecemeal && guards.can_cascade_first();
        plan.checked_owners.clone_from(&gathered.checked_owners);

        let mut reads = PreReads { planner: self, catalog, write, gathered: &gathered, plan: &mut plan, start: 0.0 };
        let target = reads.target(spares_presence)?;
        let may_create = write.creation.is_some() && self.engine.profile().capabilities.modifications.creations;
        if may_create || (target.is_some() && !reads.plan.assumes) {
            reads.plan.direct = guards.direct(target.as_ref());
        }
        let is_usual = !reads.plan.assumes && reads.plan.direct.is_none();
        target.iter().for_each(|target| reads.plan.read(target, f64::from(is_usual), 0.0));
        reads.plan.target = target;
        reads.seeds()?;
        // The caller gives the keys of those. The rest take keys from what they find, so they wait for them.
        reads.start = reads.plan.estimate.round_trips;
        reads.keyed()?;
        reads.probes()?;
        reads.vacancies(vacancies)?;
        reads.refills()?;
        for action in write.actions() {
            let is_refreshed = |field: &FieldId| action.changes(KeyPart::Field(*field)) && catalog.is_streamed(*field);
            if self.model[action.entity].fields.iter().any(is_refreshed) {
                let runs = self.statistics.records_per_call(&write.action, action);
                plan.deferred.push((self.plan_refresh(catalog, action.entity)?, runs));
            }
        }
        for effect in gathered.recounts.values() {
            plan.deferred.push(self.plan_recount(catalog, effect)?);
        }
        plan.schedule(self, &mut gathered);
        for (index, required) in std::mem::take(&mut gathered.keyed) {
            gathered.main.at(&write.also[index - 1].route).merge(&required);
        }
        if gathered.is_journaled {
            plan.go_through_journal(self, &gathered, catalog.journaled.get(&write.name).map_or(&[], Vec::as_slice));
        } else {
            plan.note_compare_and_set(write, &gathered.main);
            plan.send_beside(self);
        }
        if !write.action.is_loading && !gathered.is_journaled {
            if !catalog.lacks_journal && self.engine.profile().capabilities.can_journal() {
                plan.note_removals(write, &gathered);
            }
            Rereads { planner: self, catalog, write, gathered: &gathered, plan: &mut plan }.plan();
            plan.postpone_cascade(write);
            plan.order_cascade(&gathered);
        }
        plan.is_split &= !write.action.is_loading;
        if !write.action.is_loading {
            plan.hazard = Hazards { planner: self, catalog, write, gathered: &gathered, plan: &plan }.find();
        }
        let is_packed = |effect: &Effect| matches!(effect.entry.structure.shape.form, Form::Packed(_));
        let is_put = |effect: &Effect| effect.kind == EffectKind::Put && !plan.guarded.contains(&effect.action);
        plan.effects.iter().filter(|effect| is_packed(effect)).all(is_put).then(|| plan.finish(self, catalog, gathered))
    }

    /// The plan that brings one record's streamed copies up to date.
    pub(crate) fn plan_refresh(&self, catalog: &Catalog, entity: EntityId) -> Option<PlannedWrite> {
        let own = self.model[entity].fields.iter().copied();
        self.record_dependency(own.clone().map(CatalogKey::Streamed));
        let fields: Vec<FieldId> = own.filter(|field| catalog.is_streamed(*field)).collect();
        let mut gathered = Gathered::of_refresh(self, catalog, entity, &fields);
        let key = |request: &mut PlanRequest| request.bind(self.model[entity].key.clone());
        let own = RequiredFields { fields: std::mem::take(&mut gathered.main.fields), ..RequiredFields::default() };
        let values = self.pre_read(catalog, entity, &own, Freshness::Strong, key)?;
        let holders = |freshness| self.pre_read(catalog, entity, &gathered.main, freshness, key);
        let (current, mut plan) = (holders(Freshness::Strong), PlannedWrite::default());
        plan.forgone.extend(current.iter().flat_map(|read| read.planned.estimate.scanned.clone()));
        let holders = current.filter(|read| !read.scans()).or_else(|| holders(Freshness::Recent))?;
        // It may not list a holder that has just been stored with the old value.
        let lagging = holders.planned.estimate.lookups.iter().find(|it| it.entry.index.is_some_and(|index| index.lags));
        let stray = gathered.reached.iter().find(|it| it.can_stray(self.model)).map(|it| Hazard::Stray(it.entry.id));
        plan.hazard = lagging.map(|lookup| Hazard::Lag(lookup.entry.id)).or(stray);
        plan.read(&values, 1.0, 0.0);
        plan.read(&holders, 1.0, 0.0);
        plan.schedule(self, &mut gathered);
        plan.effects.iter_mut().for_each(|effect| effect.timing = Timing::Deferred);
        // Two refreshes of one record can overlap.
        plan.read(&values, 1.0, plan.estimate.round_trips);
        plan.rereads.insert(Subject::Record(0), PlannedReread { read: values.clone(), is_usual: true });
        (plan.target, plan.holders) = (Some(values), Some(holders));
        Some(plan.finish(self, catalog, gathered))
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

    /// Likewise for a read that usually finds nothing, and so ends after its first lookup.
    fn read_first(&mut self, pre_read: &PlannedPreRead, runs: f64, start: f64) {
        let (first, round_trips) = (self.estimate.lookups.len(), self.estimate.round_trips);
        self.read(pre_read, runs, start);
        self.estimate.round_trips = round_trips.max(start + 1.0);
        self.estimate.lookups.iter_mut().skip(first + 1).for_each(|lookup| lookup.needed = 0.0);
    }

    fn schedule(&mut self, planner: &Planner<'_>, gathered: &mut Gathered<'_>) {
        self.lookups_before = self.estimate.lookups.len();
        self.effects = std::mem::take(&mut gathered.effects);
        // The totals of a record that is never stored have nothing to commit with.
        let is_loose = |effect: &Effect| effect.total_of.is_some_and(|entity| planner.model.is_only_counted(entity));
        let is_only_loose = self.effects.iter().all(is_loose);
        for effect in self.effects.iter_mut().filter(|effect| !effect.is_claim()) {
            effect.is_demanded &= self.guarded.contains(&effect.action);
        }
        if !is_only_loose {
            self.schedule = CommitSchedule::new(planner.engine, &mut self.effects);
        }
        if self.is_piecemeal {
            let is_owned = |effect: &&mut Effect| effect.entry.structure.shape.entity != gathered.actions[0].entity;
            for effect in self.effects.iter_mut().filter(is_owned).filter(|it| it.kind == EffectKind::Delete) {
                effect.timing = effect.timing.min(Timing::Together);
            }
        }
        // A structure's derived rows are sent together.
        let late =
            BTreeSet::from_iter(self.effects.iter().filter(|it| it.timing == Timing::After).map(|it| it.entry.id));
        for effect in self.effects.iter_mut().filter(|it| it.timing == Timing::Together && late.contains(&it.entry.id))
        {
            effect.timing = Timing::After;
        }
        self.limit_amendments();
        let is_late = |effect: &Effect| {
            effect.timing > Timing::Together && effect.total_of.is_none() && !effect.entry.structure.counter
        };
        let is_cascade = |effect: &Effect| {
            effect.kind == EffectKind::Delete && !effect.is_demanded && effect.timing == Timing::Essential
        };
        let may_overflow = |effect: &Effect| self.schedule.split.is_some() || effect.most.is_infinite();
        self.is_split =
            self.effects.iter().any(|effect| is_late(effect) || (is_cascade(effect) && may_overflow(effect)));
        // A row that is dated ahead is listed after all, and perhaps outside its commit.
        let is_one_commit = match planner.engine.profile().capabilities.transactions {
            Transactions::Anywhere => true,
            Transactions::Unguarded => self.guarded.is_empty(),
            Transactions::SamePartition => false,
        };
        self.is_split |= !is_one_commit
            && gathered
                .reached
                .iter()
                .any(|it| it.entry.structure.shape.form == Form::Ahead && it.rows.kind != EffectKind::Delete);
    }

    /// Marks the updates that read a value of their record and then change it.
    fn note_compare_and_set(&mut self, write: &Write, read: &RequiredFields) {
        for (index, action) in write.actions().enumerate() {
            let is_pinned = |field: &FieldId| action.changes(KeyPart::Field(*field)) && !self.native.contains(field);
            let is_compared = match index {
                0 => !self.assumes && self.direct.is_none() && read.fields.iter().any(is_pinned),
                _ => action.increments().iter().any(is_pinned),
            };
            if is_compared && matches!(action.change, Change::Update { .. }) {
                let own = self.effects.iter_mut().filter(|it| it.action == index && it.is_demanded && !it.is_claim());
                own.for_each(|effect| effect.checks_changed_value = true);
            }
        }
    }

    /// Has approximate totals added to in the round of a commit that has no guard.
    fn send_beside(&mut self, planner: &Planner<'_>) {
        let can_be_refused = planner.engine.profile().capabilities.transactions != Transactions::Unguarded
            || (self.schedule.split.is_some() && !self.overwrites)
            || self.effects.iter().any(|effect| effect.timing == Timing::Essential && effect.is_alone);
        for effect in self.effects.iter_mut().filter(|effect| effect.kind == EffectKind::Add && !can_be_refused) {
            effect.is_beside = (self.overwrites && effect.entry.structure.counter)
                || effect.total_of.is_some_and(|entity| planner.model.has_approximate_totals(entity));
        }
    }

    /// Has rows noted where that is needed, and they can be put back if they are removed in vain. That leaves out writes
    /// of several records, the rows by which the record is found, and those of records that only go with it.
    fn note_removals(&mut self, write: &Write, gathered: &Gathered<'_>) {
        let main = &write.action;
        let only_adds = write.actions().all(|action| matches!(action.change, Change::Insert { .. } | Change::Link(_)));
        if only_adds || (write.also.is_empty() && matches!(main.change, Change::Unlink(_))) {
            return self
                .effects
                .iter_mut()
                .for_each(|it| it.is_noted = it.rests_on_list && it.timing > Timing::Together);
        }
        let is_one = write.also.is_empty() && (main.is_by_key() || gathered.model().names_key(main));
        if !is_one || !matches!(main.change, Change::Update { .. } | Change::Delete) {
            return;
        }
        let may_stay = main.tests().next().is_some();
        let finding =
            self.target.iter().flat_map(|target| &target.planned.estimate.lookups).map(|lookup| lookup.entry.id);
        let cascading = gathered.reached.iter().filter(|reached| !reached.is_direct).map(|reached| reached.entry.id);
        let nesting = gathered
            .reached
            .iter()
            .filter(|it| may_stay && it.rows.chain.is_empty() && it.entry.structure.shape.has_embeds());
        // A note of an update has too little to find the rows that relatives add meanwhile.
        let spreading = gathered
            .reached
            .iter()
            .filter(|it| main.change != Change::Delete && !it.entry.structure.shape.expands.is_empty());
        let kept: BTreeSet<StructureId> =
            finding.chain(cascading).chain(nesting.chain(spreading).map(|it| it.entry.id)).collect();
        for effect in &mut self.effects {
            effect.is_noted = effect.rests_on_record
                && effect.timing > Timing::Together
                && !effect.is_within_row()
                && !kept.contains(&effect.entry.id);
        }
    }

    /// Keeps the owned records that a call lists until their derived rows have gone. Not where totals count them, as a
    /// call that is sent again would take them out twice.
    fn postpone_cascade(&mut self, write: &Write) {
        let is_late_removal = |effect: &Effect| effect.kind == EffectKind::Delete && effect.timing > Timing::Together;
        if write.atomic
            || self.is_piecemeal
            || self.effects.iter().any(|effect| effect.total_of.is_some())
            || !self.effects.iter().any(is_late_removal)
        {
            return;
        }
        for effect in self.effects.iter_mut().filter(|effect| self.sources.contains(&effect.entry.id)) {
            if effect.kind == EffectKind::Delete && !effect.is_demanded {
                effect.timing = Timing::After;
            }
        }
    }

    /// Marks what a delete removes before its record, and the links that can be made again in the meantime.
    fn order_cascade(&mut self, gathered: &Gathered<'_>) {
        let (model, entity) = (gathered.model(), gathered.actions[0].entity);
        if !self.cascades_first {
            return;
        }
        for effect in self.effects.iter_mut().filter(|effect| !effect.is_claim()) {
            let (id, shape) = (effect.entry.id, &effect.entry.structure.shape);
            let removes = effect.kind == EffectKind::Delete && (shape.entity != entity || !shape.expands.is_empty());
            effect.goes_first = removes && self.schedule.split.is_some();
            let embeds = effect.columns.iter().filter_map(|at| shape.columns[*at].embed()).map(|embed| embed.hop);
            let mut hops = effect.entry.level.expands.iter().flatten().copied().chain(embeds);
            if !self.sources.contains(&id) && hops.any(|hop| model.is_link(hop) && model.is_linked(hop)) {
                self.cleared_again.insert(id);
            }
        }
    }

    /// Has a record taken off its relatives' lists before the rows that fan out through it are removed. A write that still
    /// found it there could put one of those back, and its second look would show nothing wrong.
    fn unlist_first(&mut self) {
        let is_late_removal = |effect: &Effect| {
            matches!(effect.kind, EffectKind::Delete | EffectKind::Move | EffectKind::Replace)
                && effect.timing == Timing::After
        };
        let fans_out = |effect: &Effect| effect.most > 1.0 && !effect.entry.structure.shape.expands.is_empty();
        if !self.effects.iter().any(|effect| is_late_removal(effect) && fans_out(effect)) {
            return;
        }
        // A call that is sent again needs these.
        let finding = self.target.iter().flat_map(|target| &target.planned.estimate.lookups);
        let kept: BTreeSet<StructureId> = finding.map(|lookup| lookup.entry.id).chain(self.sources.clone()).collect();
        for effect in self.effects.iter_mut().filter(|effect| is_late_removal(effect) && effect.most <= 1.0) {
            let shape = &effect.entry.structure.shape;
            let is_by_relative = shape.columns.first().and_then(|it| it.path()).is_some_and(|it| !it.hops.is_empty());
            effect.is_leading = is_by_relative && !shape.grouped && !kept.contains(&effect.entry.id);
        }
    }

    fn finish(mut self, planner: &Planner<'_>, catalog: &Catalog, gathered: Gathered<'_>) -> Self {
        self.unlist_first();
        self.schedule.work = match &self.journal {
            Some(journal) => journaled_work(planner.engine, catalog, &self.effects, journal.is_one_commit),
            None if self.direct.is_some_and(|direct| direct.clears) => Work {
                requests: 1.0,
                round_trips: 1.0,
                partitions: 1.0,
                commits: 1.0,
                records_written: 1.0,
                ..Work::default()
            },
            None => commit_work(planner.engine, catalog, &self),
        };
        let is_late = |id: &StructureId| {
            self.effects.iter().any(|effect| effect.entry.id == *id && effect.timing > Timing::Together)
        };
        self.structures = gathered.structures.iter().map(|id| (*id, !is_late(id))).collect();
        Self { known: gathered.main, ..self }
    }
}
