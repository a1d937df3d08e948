//! The reads that follow a commit, where it can't guard all that the write's derived rows depend on.

use std::collections::BTreeMap;

use super::gather::{Gathered, Reached};
use super::maintenance::Trigger;
use super::{EffectKind, PlannedPreRead, PlannedWrite, Timing};
use crate::estimate::HotRecord;
use crate::model::{Action, Change, EntityId, FieldId, Hop, KeyPart, Model, Path, Write};
use crate::plan::{RequiredFields, Subject};
use crate::planner::{Catalog, CatalogKey, Freshness, PlanRequest, Planner};
use crate::storage::structure::may_be_absent;

#[derive(Clone, Debug)]
pub(crate) struct PlannedReread {
    pub(crate) read: PlannedPreRead,
    pub(crate) is_usual: bool,
}

/// Adds those reads to a plan whose effects have their timing.
pub(super) struct Rereads<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) catalog: &'a Catalog,
    pub(super) write: &'a Write,
    pub(super) gathered: &'a Gathered<'a>,
    pub(super) plan: &'a mut PlannedWrite,
}

/// What the derived rows of one action come from.
#[derive(Default)]
struct Sources {
    own: RequiredFields,
    /// Of each relative that the caller names.
    named: BTreeMap<Hop, RequiredFields>,
    /// Whether any of the rows is written outside the commit.
    is_late: bool,
}

impl Rereads<'_> {
    pub(super) fn plan(mut self) {
        let first = self.plan.estimate.round_trips;
        for (index, action) in self.write.actions().enumerate() {
            self.action(index, action, first);
        }
        self.leftovers(first);
        self.reused_keys();
        self.restocks();
        self.plan.is_split |= self.plan.rereads.values().any(|reread| reread.is_usual);
    }

    fn is_late(&self, reached: &Reached) -> bool {
        let effects = self.plan.effects.iter().filter(|effect| effect.entry.id == reached.entry.id);
        // A claim is given up after the commit, and by then the record may want it back.
        effects.into_iter().any(|effect| match effect.timing {
            Timing::Essential => effect.is_alone && effect.is_claim() && effect.kind == EffectKind::Move,
            timing => timing > Timing::Together,
        })
    }

    fn sources(&self, index: usize, action: &Action) -> Sources {
        let (model, mut sources) = (self.planner.model, Sources::default());
        let reached = self.gathered.reached.iter().filter(|it| it.action == index && it.is_direct && !it.is_total());
        for reached in reached {
            sources.is_late |= self.is_late(reached);
            sources.own.merge(&reached.rows.near);
            let Some(hop) = reached.link.filter(|hop| model.source(*hop) == action.entity) else { continue };
            if model.is_link(hop) {
                sources.named.entry(hop).or_default().merge(&reached.rows.far);
            } else {
                sources.own.at(&[hop]).merge(&reached.rows.far);
            }
        }
        match &action.change {
            Change::Insert { .. } => {
                // Nothing refers to a new record, and what it refers to can be read at the same time as itself.
                sources.own.hops.retain(|hop, _| model.holds(*hop));
                for hop in
                    model[action.entity].hops.iter().filter(|hop| self.gathered.parents.contains(&(index, **hop)))
                {
                    sources.own.at(&[*hop]);
                }
                for (hop, far) in sources.own.hops.iter_mut().filter(|(hop, _)| !model.is_repointed(**hop)) {
                    sources.named.insert(*hop, std::mem::take(far));
                }
            }
            Change::Update { set, increment } => {
                let fields = set.iter().filter_map(|part| part.field()).chain(increment.iter().copied());
                let is_known = |field: &FieldId| {
                    self.catalog.counter(*field).is_none()
                        && !(increment.contains(field) && self.plan.native.contains(field))
                };
                sources.own.fields.extend(fields.filter(is_known));
            }
            Change::Link(hop) | Change::Unlink(hop) => _ = sources.named.entry(*hop).or_default(),
            Change::Delete => {
                let held =
                    sources.own.hops.iter().filter(|(hop, far)| model.holds(**hop) && far.others_can_change(model));
                sources.named.extend(held.map(|(hop, far)| (*hop, far.clone())));
            }
        }
        sources
    }

    /// Whether a row that the action removes may have to be put back: its record can return, or never goes.
    fn may_restore(&self, index: usize, action: &Action) -> bool {
        let model = self.planner.model;
        match action.change {
            Change::Delete => {
                model.is_reinserted(action.entity)
                    || self.plan.effects.iter().any(|it| it.action == index && it.is_noted)
            }
            Change::Unlink(hop) => model.is_linked(hop),
            _ => false,
        }
    }

    fn checks(&self, index: usize, hop: Hop) -> bool {
        self.gathered.parents.contains(&(index, hop))
    }

    /// Whether an action has any row that a second look could bring to change.
    fn has_consequences(&self, index: usize, action: &Action) -> bool {
        let is_derived = |it: &Reached| (!it.rows.is_home && !it.is_total()) || it.rows.has_copies();
        self.gathered.parents.iter().any(|(at, _)| *at == index)
            || self.gathered.reached.iter().any(|it| it.action == index && is_derived(it))
            || (action.change == Change::Delete && self.plan.is_split)
    }

    /// Whether a relative that the caller names can change, or go, in a way that matters.
    fn is_unsteady(&self, index: usize, hop: Hop, far: &RequiredFields) -> bool {
        let model = self.planner.model;
        let is_cleared = model.may_dangle(hop) && !far.follows_from_key(model, model.target(hop));
        self.checks(index, hop) || is_cleared || far.can_change(model)
    }

    /// Whether another write can change what the action's rows come from, unnoticed by its guard.
    fn is_exposed(&self, index: usize, action: &Action, Sources { own, named, is_late }: &Sources) -> bool {
        let (model, is_late) = (self.planner.model, *is_late);
        let names_unsteady = named.iter().any(|(hop, far)| self.is_unsteady(index, *hop, far));
        let reads_unguarded = || {
            let mut reached = self.gathered.reached.iter().filter(|it| it.action == index);
            !self.plan.guarded.contains(&index) && reached.any(|it| it.rows.near.can_change(model))
        };
        match action.change {
            // What it leaves behind of its own is found by listing that.
            Change::Delete => names_unsteady || (is_late && model.is_reinserted(action.entity)),
            Change::Update { .. } => is_late || own.others_can_change(model) || reads_unguarded(),
            Change::Insert { .. } => {
                let is_unsteady = model.is_deleted(action.entity) || own.can_change(model);
                names_unsteady || own.others_can_change(model) || (is_late && is_unsteady)
            }
            Change::Link(hop) => {
                let is_unsteady = self.checks(index, hop.reversed()) || own.can_change(model);
                names_unsteady || is_unsteady || (is_late && model.is_unlinked(hop))
            }
            Change::Unlink(hop) => names_unsteady || own.can_change(model) || (is_late && model.is_linked(hop)),
        }
    }

    /// A read of each subject, if there is one, and whether what it finds can differ from what the call believes.
    fn reads(&self, index: usize, action: &Action, sources: &Sources) -> Vec<(Subject, Option<PlannedPreRead>, bool)> {
        let (model, entity, mut reads) = (self.planner.model, action.entity, Vec::new());
        let Sources { own, named, is_late } = sources;
        let link = match action.change {
            Change::Link(hop) => Some((hop, model.is_unlinked(hop))),
            Change::Unlink(hop) => Some((hop, model.is_linked(hop))),
            _ => None,
        };
        if link.is_none_or(|(hop, _)| !own.follows_from_key(model, entity) || self.checks(index, hop.reversed())) {
            let read = self.planner.at_home(self.catalog, entity, own, link.is_none());
            reads.push((Subject::Record(index), read, own.can_change(model) || model.is_deleted(entity)));
        }
        for (hop, far) in named {
            if self.checks(index, *hop) || !far.follows_from_key(model, model.target(*hop)) {
                let read = self.planner.at_home(self.catalog, model.target(*hop), far, false);
                reads.push((Subject::Relative(index, *hop), read, self.is_unsteady(index, *hop, far)));
            }
        }
        let is_apart = *is_late || self.plan.is_split;
        // A call that is sent again and finds an end gone has to learn whether it left the link behind.
        let can_orphan = |hop: Hop| self.checks(index, hop) || self.checks(index, hop.reversed());
        if let Some((hop, can_flip)) = link.filter(|(hop, _)| is_apart || can_orphan(*hop)) {
            reads.push((Subject::Link(index), self.planner.probe(self.catalog, hop), can_flip && is_apart));
        }
        reads
    }

    fn action(&mut self, index: usize, action: &Action, start: f64) {
        if !self.has_consequences(index, action) {
            return;
        }
        let mut sources = self.sources(index, action);
        if sources.is_late && self.may_restore(index, action) {
            for rows in self.gathered.restored(action) {
                sources.own.merge(&rows.near);
                sources.named.values_mut().for_each(|far| far.merge(&rows.far));
            }
        }
        let is_exposed = self.is_exposed(index, action, &sources);
        if !is_exposed && !self.plan.is_split {
            return;
        }
        let wanted = self.reads(index, action, &sources);
        if wanted.iter().any(|(_, read, _)| read.as_ref().is_none_or(PlannedPreRead::scans)) {
            self.plan.unsettled.extend(is_exposed.then_some(index));
            self.plan.effects.iter_mut().filter(|it| it.action == index).for_each(|effect| effect.is_noted = false);
            return;
        }
        let (statistics, main) = (self.planner.statistics, &self.write.action);
        let changed = statistics.records_per_call(main, action);
        for (subject, read, can_differ) in wanted {
            let (Some(read), is_usual) = (read, is_exposed && can_differ) else { continue };
            let runs = match (subject, &action.change) {
                _ if !is_usual => 0.0,
                // Many pairs share their near end.
                (Subject::Record(_), Change::Link(_) | Change::Unlink(_)) => {
                    changed.min(statistics.records_per_call(main, main) * statistics.fan_along(&action.route))
                }
                _ => changed,
            };
            let first = self.plan.estimate.lookups.len();
            self.plan.read(&read, runs, start);
            if let Subject::Relative(_, hop) = subject {
                let share = statistics.hot_record(action.entity, &[hop]).share;
                self.plan.estimate.note_hot_record(first, HotRecord::found(share, runs));
            }
            self.plan.rereads.insert(subject, PlannedReread { read, is_usual });
        }
    }

    /// Lists what belongs or refers to a deleted record once more, since some may have come after the first listing.
    fn leftovers(&mut self, start: f64) {
        let model = self.planner.model;
        for (hop, (required, runs)) in &self.gathered.leftovers {
            let is_embedded = model.owns(*hop) && self.catalog.is_embedded(model, hop.reversed());
            let is_open = model.can_gain_while_deleted(*hop);
            if is_embedded || !(is_open || self.plan.is_split) {
                continue;
            }
            let mut required = required.clone();
            if model.holds(hop.reversed()) {
                required.hops.remove(&hop.reversed());
            }
            let of_parent = |request: &mut PlanRequest| request.correlate(model, *hop);
            let read = self.planner.pre_read(self.catalog, model.target(*hop), &required, Freshness::Strong, of_parent);
            let Some(read) = read.filter(|read| !read.scans()) else { continue };
            // It usually finds nothing, so nothing is joined to it.
            self.plan.read_first(&read, *runs, start);
            self.plan.sources.extend(read.planned.estimate.lookups.iter().map(|lookup| lookup.entry.id));
            self.plan.leftovers.insert(*hop, read);
        }
    }

    /// Has a delete that finds leftovers look for its record first, as they may be those of a new one with its key.
    fn reused_keys(&mut self) {
        for (index, action) in self.write.actions().enumerate().filter(|(_, action)| action.change == Change::Delete) {
            if self.plan.leftovers.is_empty() || !self.planner.model.is_reinserted(action.entity) {
                continue;
            }
            let read = self.planner.at_home(self.catalog, action.entity, &RequiredFields::default(), true);
            if let Some(read) = read {
                self.plan.rereads.entry(Subject::Record(index)).or_insert(PlannedReread { read, is_usual: false });
            }
        }
    }

    /// Compares each subset with its records, unless the write can only have pushed a row into it.
    fn restocks(&mut self) {
        let start = self.plan.estimate.round_trips;
        for ((structure, chain), refill) in self.plan.refills.clone() {
            let [column] = chain[..] else { continue };
            let Some(embed) = self.catalog[structure].structure.shape.columns[column].embed() else { continue };
            let can_fill = self
                .planner
                .statistics
                .bound(embed.hop)
                .zip(embed.limit)
                .is_none_or(|(most, limit)| most > limit as f64);
            let reached = self.gathered.reached.iter().filter(|it| it.entry.id == structure && it.rows.chain == chain);
            if reached.into_iter().any(|it| (it.rows.kind != EffectKind::Put && can_fill) || self.is_late(it)) {
                let rows = self.plan.effects.iter().filter(|it| it.entry.id == structure).map(|it| it.rows).sum();
                self.plan.read(&refill, rows, start);
                let patches =
                    self.plan.effects.iter_mut().filter(|it| it.entry.id == structure && it.columns.contains(&column));
                patches.for_each(|effect| effect.is_restocked = true);
                self.plan.restocks.push((structure, column));
            }
        }
    }
}

impl Planner<'_> {
    /// A read of one record, which starts at its home if the key finds that. With `is_located`, the caller also knows
    /// what else places the home.
    pub(super) fn at_home(
        &self,
        catalog: &Catalog,
        entity: EntityId,
        required: &RequiredFields,
        is_located: bool,
    ) -> Option<PlannedPreRead> {
        let (model, key) = (self.model, &self.model[entity].key);
        self.record_dependency([CatalogKey::Home(entity)]);
        let locator = catalog.locator(entity).iter().filter(|path| is_located && !key.contains(path));
        let locator: Vec<_> = locator.filter(|path| !may_be_absent(model, path)).cloned().collect();
        let read = |at_home: bool, locator: &[Path]| {
            let read = self.pre_read(catalog, entity, required, Freshness::Strong, |request| {
                (request.at_home, request.matches) = (at_home, Some(1));
                request.bind(key.iter().chain(locator).cloned())
            });
            read.map(|read| PlannedPreRead { locator: locator.to_vec(), ..read })
        };
        // A record's own derived rows can't vouch for it: they are what is being checked.
        read(true, &locator).filter(|read| !read.scans()).or_else(|| if is_located { None } else { read(false, &[]) })
    }
}

impl RequiredFields {
    /// Whether some write can change any of it.
    pub(super) fn can_change(&self, model: &Model) -> bool {
        self.own_can_change(model) || self.others_can_change(model)
    }

    /// Whether some write can change the part of it that is in the record itself.
    pub(super) fn own_can_change(&self, model: &Model) -> bool {
        self.fields.iter().any(|field| model.is_updated(*field)) || self.hops.keys().any(|hop| model.is_repointed(*hop))
    }

    /// Whether some write can change the rest.
    pub(super) fn others_can_change(&self, model: &Model) -> bool {
        self.hops.iter().any(|(hop, far)| far.can_change_along(model, *hop))
    }

    /// Whether some write can change it, or which relatives along `hop` it is needed of.
    pub(super) fn can_change_along(&self, model: &Model, hop: Hop) -> bool {
        let comes_and_goes = match model.holds(hop) {
            true => model.may_dangle(hop) && !self.follows_from_key(model, model.target(hop)),
            false => model.relatives_change(hop),
        };
        comes_and_goes || self.can_change(model)
    }

    /// Whether it lists relatives that some write can take away.
    pub(super) fn can_shrink(&self, model: &Model) -> bool {
        self.hops.iter().any(|(hop, far)| (model.is_many(*hop) && model.is_unlinked(*hop)) || far.can_shrink(model))
    }

    /// Whether it has a value of the record itself that is not in its key.
    pub(super) fn outlives_key(&self, model: &Model, entity: EntityId) -> bool {
        let in_key = |part| model[entity].key_parts.contains(&part);
        let is_lost = |(hop, far): (&Hop, &Self)| {
            model.holds(*hop) && !(in_key(KeyPart::Reference(*hop)) && far.follows_from_key(model, model.target(*hop)))
        };
        self.fields.iter().any(|field| !in_key(KeyPart::Field(*field))) || self.hops.iter().any(is_lost)
    }
}

impl Trigger<'_> {
    /// What puts back the rows that `action` removes.
    pub(super) fn undoing(action: &Action) -> Self {
        match action.change {
            Change::Unlink(hop) => Trigger::Link { hop, adds: true, removes: false },
            _ => Trigger::Restore,
        }
    }
}
