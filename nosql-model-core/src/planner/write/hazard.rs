//! Where guards, transactions and second looks don't keep a write right under every overlap and cut.

use std::sync::Arc;

use super::gather::{Gathered, Reached};
use super::{Effect, EffectKind, PlannedWrite, Timing};
use crate::model::{Action, Change, Condition, Hop, KeyPart, Model, Write};
use crate::plan::Subject;
use crate::planner::{Catalog, CatalogEntry, Planner};
use crate::storage::profile::Transactions;
use crate::storage::structure::{Role, Structure, StructureId, paths};

/// What can go wrong with a write, unless it goes through the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hazard {
    /// Not even the journal can tell whether a sum has been added.
    Sum(StructureId),
    /// Nor does it hold the worker back.
    Lag(StructureId),
    Stray(StructureId),
    Total(StructureId),
    Claim(StructureId),
    Unfound(StructureId),
    Records,
    Unguarded(StructureId),
    Moving(StructureId),
    Orphan,
    Leftovers,
}

impl Hazard {
    pub(crate) fn is_curable(self) -> bool {
        !matches!(self, Hazard::Sum(_) | Hazard::Lag(_) | Hazard::Stray(_))
    }

    /// A clause about the write.
    pub(crate) fn spell(self, catalog: &Catalog) -> String {
        let name = |id: StructureId| &catalog[id].structure.name;
        match self {
            Hazard::Sum(id) => format!("a cut or repeated call leaves the counters in `{}` off", name(id)),
            Hazard::Lag(id) => format!("the worker lists its copies in `{}`, which can lag and miss one", name(id)),
            Hazard::Stray(id) => {
                format!("the worker can put a copy in `{}` that has become another record's", name(id))
            }
            Hazard::Total(id) => format!("it changes the totals in `{}` apart from its record", name(id)),
            Hazard::Claim(id) => format!("it gives up a value in `{}` apart from changing its record", name(id)),
            Hazard::Unfound(id) => format!("if it is cut off, it can't find its old rows in `{}` again", name(id)),
            Hazard::Records => "its records don't commit at once".to_owned(),
            Hazard::Unguarded(id) => format!("its rows in `{}` rest on what another write can change", name(id)),
            Hazard::Moving(id) => format!("it can miss a record that moves within `{}`", name(id)),
            Hazard::Orphan => "it can't test its new key and its owner at once".to_owned(),
            Hazard::Leftovers => "it can miss the rows of a relative that comes while it deletes".to_owned(),
        }
    }
}

/// Judges a plan that is finished.
pub(super) struct Hazards<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) catalog: &'a Catalog,
    pub(super) write: &'a Write,
    pub(super) gathered: &'a Gathered<'a>,
    pub(super) plan: &'a PlannedWrite,
}

impl Hazards<'_> {
    /// The gravest one.
    pub(super) fn find(&self) -> Option<Hazard> {
        let lasting = self.plan.effects.iter().filter_map(|effect| self.of_sum(effect));
        let lasting = lasting.chain(self.gathered.reached.iter().filter_map(|reached| self.of_counter(reached)));
        let lasting = lasting.chain(self.plan.deferred.iter().filter_map(|(refresh, _)| refresh.hazard)).min();
        if lasting.is_some() || self.plan.journal.is_some() {
            return lasting;
        }
        let cut = self.plan.effects.iter().filter_map(|effect| self.of_cut(effect));
        let overlap = self
            .gathered
            .reached
            .iter()
            .filter(|it| self.is_unguarded(it) || self.is_displaced(it) || self.is_overtaken(it));
        let actions = self.write.actions().enumerate().filter_map(|(index, action)| self.of_action(index, action));
        cut.chain(overlap.map(|it| Hazard::Unguarded(it.entry.id)))
            .chain(actions)
            .chain(self.of_lists())
            .chain(self.of_several())
            .chain(self.of_listings())
            .chain(self.of_leftovers())
            .min()
    }

    fn model(&self) -> &Model {
        self.planner.model
    }

    /// Whether an effect changes totals that no cut or repeated call may leave off.
    fn is_exact(&self, effect: &Effect) -> bool {
        // An audit can't recount totals that outlast their records.
        let may_repeat = self.write.actions().any(|action| !action.increments().is_empty())
            && effect.entry.structure.shape.outlasts().is_none();
        match effect.total_of {
            // A call that is sent again can see whether a counter has its new record.
            _ if effect.entry.structure.counter => effect.kind == EffectKind::Delete,
            Some(entity) => !may_repeat && !self.model().has_approximate_totals(entity),
            None => false,
        }
    }

    fn of_sum(&self, effect: &Effect) -> Option<Hazard> {
        let capabilities = &self.planner.engine.profile().capabilities;
        let is_lone = capabilities.adds_unstamped(&effect.entry.structure.shape);
        (is_lone && self.is_exact(effect)).then_some(Hazard::Sum(effect.entry.id))
    }

    /// A counter says whether its record is there. Whoever finishes a call in the journal can't add to it.
    fn of_counter(&self, Reached { entry, rows, .. }: &Reached) -> Option<Hazard> {
        let is_lone = self.planner.engine.profile().capabilities.adds_unstamped(&entry.structure.shape);
        let is_lost = rows.kind == EffectKind::Delete || (rows.kind == EffectKind::Put && self.plan.journal.is_some());
        (entry.structure.counter && is_lone && is_lost).then_some(Hazard::Sum(entry.id))
    }

    /// What a call that is cut off can leave wrong, even if it is sent again.
    fn of_cut(&self, effect: &Effect) -> Option<Hazard> {
        let (main, id) = (&self.write.action, effect.entry.id);
        let loses_records = || {
            !main.is_by_key()
                && !self.model().names_key(main)
                && (main.change == Change::Delete
                    || !main.order.is_empty()
                    || main.where_tests().any(|condition| main.changes(condition.term.path.first_part())))
        };
        match () {
            () if effect.is_in_commit() => None,
            () if effect.total_of.is_some() || effect.entry.structure.counter => {
                self.is_exact(effect).then_some(Hazard::Total(id))
            }
            () if effect.is_claim() => (effect.kind != EffectKind::Put).then_some(Hazard::Claim(id)),
            () if effect.timing == Timing::Essential || effect.entry.is_directory() => None,
            () => {
                let is_listed = self.plan.sources.len() > 1 && self.plan.sources.contains(&id);
                let is_lost =
                    !effect.is_noted && (effect.rests_on_list || (effect.rests_on_record && !self.is_found_in(id)));
                let is_unfound = loses_records() || is_listed || is_lost || self.loses_place();
                is_unfound.then_some(Hazard::Unfound(id))
            }
        }
    }

    /// Whether a delete that is sent again finds nothing, and so can't tell where to look whether its record has gone.
    fn loses_place(&self) -> bool {
        let mut lookups = self.plan.target.iter().flat_map(|read| &read.planned.estimate.lookups);
        self.write.action.change == Change::Delete
            && self.plan.rereads.get(&Subject::Record(0)).is_some_and(|reread| !reread.read.locator.is_empty())
            && !self.plan.effects.iter().any(|effect| effect.is_noted)
            && lookups.any(|lookup| lookup.entry.structure.role == Role::Home)
    }

    /// Whether a delete learns all of its record from a structure, so that its row there outlives a cut to tell it again.
    fn is_found_in(&self, id: StructureId) -> bool {
        let mut lookups = self.plan.target.iter().flat_map(|read| &read.planned.estimate.lookups).peekable();
        self.write.action.change == Change::Delete
            && self.write.also.is_empty()
            && lookups.peek().is_some()
            && lookups.all(|lookup| lookup.entry.id == id || lookup.entry.is_directory())
    }

    fn of_action(&self, index: usize, action: &Action) -> Option<Hazard> {
        let is_checked = self.plan.guarded.contains(&index) && self.model().checks_key(action);
        // A call that is sent again would stop at what its first steps have changed.
        let is_own_obstacle = |test: &Condition| {
            self.write
                .actions()
                .any(|other| other.entity == action.entity && other.changes(test.term.path.first_part()))
        };
        let stops_itself = !self.write.also.is_empty() && action.tests().any(is_own_obstacle);
        // What a record owns can't go first if the delete may yet be refused.
        let is_stepwise = self.planner.engine.profile().capabilities.transactions != Transactions::Anywhere;
        let cascades = |it: &Reached| it.action == index && it.rows.is_home && it.is_cascaded();
        // Nor if its key can be used again before the row that lists it has gone.
        let can_return = |it: &Reached| {
            let shape = &it.entry.structure.shape;
            shape.expands.is_empty()
                && self.model().is_reinserted(shape.entity)
                && !self.plan.sources.contains(&it.entry.id)
        };
        let mut cascaded = self.gathered.reached.iter().filter(|it| cascades(it));
        let may_orphan = is_stepwise && cascaded.any(|it| !self.plan.cascades_first || can_return(it));
        if (is_checked || stops_itself || may_orphan) && self.plan.schedule.split.is_some() {
            return Some(Hazard::Records);
        }
        // Its row could make another call a duplicate before it finds that its owner has gone.
        let has_owner = self.gathered.parents.iter().any(|(at, _)| *at == index);
        (is_checked && has_owner).then_some(Hazard::Orphan)
    }

    /// Whether a second look could not put rows right: they may have gone elsewhere, or be another record's by then.
    fn is_displaced(&self, reached: &Reached) -> bool {
        let (model, rows, level) = (self.model(), &reached.rows, &reached.entry.level);
        let is_put_again = matches!(rows.kind, EffectKind::Move | EffectKind::Replace);
        let holds_more = || {
            let mut children = level.nodes.iter().filter_map(|node| node.first());
            children.any(|hop| !model.is_many(*hop) && model.can_gain(*hop))
                || level.embeds.iter().any(|it| it.level.all_required().can_change_along(model, it.hop))
        };
        let is_in_doubt = || {
            let child = reached.owner.filter(|hop| self.catalog.is_embedded(model, hop.reversed()));
            let mut effects = self.plan.effects.iter().filter(|effect| effect.entry.id == reached.entry.id);
            child.is_some() && effects.any(|effect| !effect.is_in_commit())
        };
        // An unlink knows such a row only by its old key, and a link's home would come back.
        let can_part = |hop: &Hop| model.is_link(*hop) && model.is_unlinked(*hop);
        let is_linked = || level.expands.iter().flatten().any(can_part);
        let is_anew = rows.kind == EffectKind::Move || (is_put_again && reached.entry.structure.role == Role::Home);
        (is_anew && is_linked())
            || (is_put_again && reached.link.is_none() && rows.route.iter().any(can_part))
            || (reached.is_copy() && is_put_again)
            || reached.can_stray(model)
            || (is_put_again && rows.chain.is_empty() && holds_more())
            || is_in_doubt()
    }

    /// Whether a new record's row follows the commit, and holds relatives that can come to it before that.
    fn is_overtaken(&self, reached: &Reached) -> bool {
        let (model, rows, level) = (self.model(), &reached.rows, &reached.entry.level);
        let is_late = |effect: &Effect| effect.entry.id == reached.entry.id && effect.timing > Timing::Together;
        let mut children = level.nodes.iter().filter_map(|node| node.first());
        rows.kind == EffectKind::Put
            && reached.link.is_none()
            && rows.route.is_empty()
            && self.plan.effects.iter().any(is_late)
            && (children.any(|hop| !model.holds(*hop) && !model.is_many(*hop))
                || level.embeds.iter().any(|embed| model.can_gain(embed.hop)))
    }

    /// Two lists of one entity's records are read at two moments, and a record can come or move in between.
    fn of_listings(&self) -> Option<Hazard> {
        let model = self.model();
        let listing = Vec::from_iter(self.write.actions().filter(|action| model.lists_records(action)));
        let is_twice = |(at, action): (usize, &&Action)| {
            let mut others = listing[..at].iter().filter(|other| other.entity == action.entity);
            action.route.iter().any(|hop| model.is_many(*hop) && model.relatives_change(*hop))
                && others.any(|other| other.route != action.route)
        };
        listing.iter().enumerate().any(is_twice).then_some(Hazard::Records)
    }

    /// Relatives that are listed in a deleted record's own row can't be listed again once that has gone.
    fn of_leftovers(&self) -> Option<Hazard> {
        let model = self.model();
        self.gathered.leftovers.iter().find_map(|(hop, (required, _))| {
            let holds_them = |entry: &&Arc<CatalogEntry>| {
                entry.level.entity == model.source(*hop) && entry.level.embeds.iter().any(|embed| embed.hop == *hop)
            };
            let is_embedded = model.owns(*hop) && self.catalog.is_embedded(model, hop.reversed());
            let read = self.plan.leftovers.get(hop).filter(|_| !is_embedded);
            let mut lookups = read.iter().flat_map(|read| &read.planned.estimate.lookups).map(|lookup| &lookup.entry);
            let is_open = model.can_gain_while_deleted(*hop);
            let is_lost = (is_open && (read.is_none() || lookups.any(|entry| holds_them(&entry))))
                || (is_embedded && required.can_change(model));
            is_lost.then_some(Hazard::Leftovers)
        })
    }

    /// A row that moves in two commits is in neither place for a moment.
    fn of_lists(&self) -> Option<Hazard> {
        let lookups = self.plan.target.iter().flat_map(|read| &read.planned.estimate.lookups);
        let mut lists = lookups.chain(&self.plan.estimate.lookups).map(|lookup| &lookup.entry);
        let moves = |entry: &&Arc<CatalogEntry>| {
            let Structure { shape, unique, .. } = &*entry.structure;
            let mut key = shape.columns[shape.partition_len..shape.key_len()].iter().flat_map(paths);
            entry.index.is_none() && !unique && key.any(|path| self.model().is_mutable(path))
        };
        let is_stepwise = self.planner.engine.profile().capabilities.transactions != Transactions::Anywhere;
        lists.find(moves).filter(|_| is_stepwise).map(|entry| Hazard::Moving(entry.id))
    }

    /// A second look, and a call that is sent again, take each action's records alone.
    fn of_several(&self) -> Option<Hazard> {
        let (model, Write { action: main, also, .. }) = (self.model(), self.write);
        let is_late = |effect: &&Effect| {
            effect.timing > Timing::Together && effect.total_of.is_none() && !effect.entry.structure.counter
        };
        let late = self.plan.effects.iter().find(is_late).filter(|_| !also.is_empty())?;
        let only_adds =
            self.write.actions().all(|action| matches!(action.change, Change::Insert { .. } | Change::Link(_)));
        (!only_adds || !self.catalog.key_finds_home(model, main.entity)).then_some(Hazard::Unguarded(late.entry.id))
    }

    /// Whether rows rest on something that can change, and that neither a guard nor a second look covers.
    fn is_unguarded(&self, reached: &Reached) -> bool {
        let (model, rows) = (self.model(), &reached.rows);
        let goes_unguarded = reached.owner.is_some() && !self.plan.is_piecemeal;
        if !(reached.is_total() || goes_unguarded || self.plan.unsettled.contains(&reached.action)) {
            return false;
        }
        let is_new =
            matches!(self.write.actions().nth(reached.action).map(|it| &it.change), Some(Change::Insert { .. }));
        let is_guarded = reached.is_total() && reached.is_direct && reached.link.is_none_or(|hop| !model.is_link(hop));
        let is_replaced = |owner: Hop| {
            let owned = model.target(owner);
            let deletes = |action: &Action| action.entity == owned && action.change == Change::Delete;
            let mut values = rows.near.clone();
            values.hops.remove(&owner.reversed());
            model.is_reinserted(owned)
                && values.outlives_key(model, owned)
                && model.writes().iter().flat_map(Write::actions).any(deletes)
        };
        let mut relatives = rows.near.hops.iter().filter(|(hop, _)| !is_new || model.holds(**hop));
        (!is_guarded && rows.near.own_can_change(model))
            || relatives.any(|(hop, far)| far.can_change_along(model, *hop))
            || (reached.link.is_some() && rows.far.can_change(model))
            || (goes_unguarded && reached.owner.is_some_and(is_replaced))
            // What goes with its owner is deleted with no guard of its own.
            || (reached.is_total() && reached.owner.is_some())
    }
}

impl Reached {
    fn is_copy(&self) -> bool {
        self.link.is_none() && self.rows.route.len() > self.rows.chain.len()
    }

    /// Whether a row that was listed as holding a copy can be another source's by the time it is written.
    pub(super) fn can_stray(&self, model: &Model) -> bool {
        let is_placed_by = |back: Hop| {
            self.rows.route.len() == 1 && self.entry.level.placing.iter().any(|path| path.hops.first() == Some(&back))
        };
        let can_pass = |hop: &Hop| {
            let (holder, back) = (model.target(*hop), hop.reversed());
            model.holds(back)
                && model.is_reused(holder)
                && !model[holder].key_parts.contains(&KeyPart::Reference(back))
                && !is_placed_by(back)
        };
        self.is_copy() && self.rows.route.iter().any(|hop| model.is_repointed(*hop) || can_pass(hop))
    }
}

impl PlannedWrite {
    /// That of the write, or of its insert if it is an upsert.
    pub(crate) fn gravest_hazard(&self) -> Option<Hazard> {
        self.hazard.into_iter().chain(self.creation.iter().filter_map(|(plan, _)| plan.hazard)).min()
    }

    /// Whether a call that is sent again can count twice.
    pub(crate) fn may_count_twice(&self, model: &Model, write: &Write) -> bool {
        let is_loose_total =
            |effect: &Effect| (effect.total_of.is_some() || effect.entry.structure.counter) && !effect.is_in_commit();
        write.actions().any(|action| action.is_cumulative(model)) || self.effects.iter().any(is_loose_total)
    }
}
