//! Which of a write's changes are checked against the stored record, and which reads that saves or takes.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::EffectKind;
use super::gather::{Gathered, Reached};
use crate::model::{Action, Change, Condition, FieldId, KeyPart, Path, Write};
use crate::planner::{Catalog, CatalogEntry, CatalogKey, Planner};
use crate::storage::profile::Transactions;
use crate::storage::structure::{Column, Form, Role, Shape, expiry_sources};

pub(super) struct Guards<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) catalog: &'a Catalog,
    pub(super) write: &'a Write,
    pub(super) gathered: &'a Gathered<'a>,
}

impl Guards<'_> {
    fn are_cheap(&self) -> bool {
        self.gathered.is_journaled || self.planner.engine.profile().capabilities.transactions != Transactions::Unguarded
    }

    fn reached(&self, index: usize) -> impl Iterator<Item = &Reached> {
        self.gathered.reached.iter().filter(move |reached| reached.action == index)
    }

    /// The actions whose records are written under a guard.
    pub(super) fn guarded(&self) -> BTreeSet<usize> {
        let is_guarded = |(index, action): &(usize, &Action)| match action.change {
            Change::Insert { .. } => self.checks_key(action) || (self.are_cheap() && self.fears_resend(*index, action)),
            Change::Update { .. } | Change::Delete => self.are_cheap() || self.needs_guard(*index, action),
            Change::Link(_) | Change::Unlink(_) => self.gathered.probes.contains(index),
        };
        self.write.actions().enumerate().filter(is_guarded).map(|(index, _)| index).collect()
    }

    /// The inserts that first look for their key, each with whether its home is all that has to be asked.
    pub(super) fn vacancies(&self) -> Vec<(usize, bool)> {
        // Later actions must not work on a record that is taken to be new, and is not.
        let is_built_on =
            self.write.also.iter().any(|other| matches!(other.change, Change::Update { .. } | Change::Delete));
        let actions = || self.write.actions().enumerate();
        let checked = actions().filter(|(_, action)| {
            self.checks_key(action) && (is_built_on || !self.catalog.key_finds_home(self.planner.model, action.entity))
        });
        // A call is sent again only once it has ended, so a read tells that as well as a slow guard would.
        let resent = actions().find(|(index, action)| !self.are_cheap() && self.fears_resend(*index, action));
        checked.map(|(index, _)| (index, false)).chain(resent.map(|(index, _)| (index, true))).collect()
    }

    fn checks_key(&self, action: &Action) -> bool {
        self.planner.model.checks_key(action) && !self.planner.model.is_under_new(self.write, action)
    }

    /// Whether an insert of a generated key does harm if it is applied twice.
    fn fears_resend(&self, index: usize, action: &Action) -> bool {
        let (model, entity) = (self.planner.model, action.entity);
        let is_exact =
            |reached: &Reached| self.are_cheap() || !model.has_approximate_totals(reached.entry.structure.shape.entity);
        let is_harmed = |reached: &Reached| {
            let structure = &reached.entry.structure;
            let holds_more = reached.entry.level.embeds.iter().any(|embed| model.relatives_change(embed.hop));
            (reached.is_total() && !structure.counter && is_exact(reached))
                || (reached.rows.chain.is_empty() && holds_more)
        };
        let is_changed = model.is_revised(entity) || (self.are_cheap() && model.is_changed(entity));
        let is_counted = || self.reached(index).any(|reached| reached.entry.structure.counter);
        matches!(action.change, Change::Insert { .. })
            && !(model.checks_key(action) || self.write.action.is_loading || model.is_under_new(self.write, action))
            && !model.is_only_counted(entity)
            && (is_changed
                || model[entity].constraints().next().is_some()
                || is_counted()
                || self.reached(index).any(is_harmed))
    }

    /// Where guards are slow, whether an update or delete takes one all the same. Either all of an entity's do, or only
    /// those that act on what they read: a plain write and a lightweight transaction must not share cells.
    fn needs_guard(&self, index: usize, action: &Action) -> bool {
        let model = self.planner.model;
        let acts_on_reading = |reached: &Reached| {
            let (near, is_removed) =
                (&reached.rows.near, reached.rows.is_home && reached.rows.kind == EffectKind::Delete);
            reached.is_total()
                || (reached.rows.is_home && reached.rows.kind == EffectKind::Replace)
                || near.fields.iter().any(|field| model.is_updated(*field))
                || near.hops.keys().any(|hop| model.holds(*hop) && model.is_repointed(*hop))
                || (!is_removed && model.is_reused(action.entity) && near.outlives_key(model, action.entity))
        };
        // A guard would keep it out of the batch, and values that are only set can be carried over afterwards.
        let only_sets = action.tests().next().is_none()
            && action.returning.is_empty()
            && action.edited_collections().next().is_none()
            && action.increments().is_empty()
            && self.reached(index).all(|reached| reached.rows.kind == EffectKind::Update && !reached.is_total());
        if self.write.atomic && index > 0 && only_sets {
            return false;
        }
        model.is_watched(action.entity) || self.reached(index).any(acts_on_reading)
    }

    /// Whether the record need not be read to learn that it is there: a guard tells that, or nobody asks.
    pub(super) fn spare_presence(&self, guarded: &BTreeSet<usize>) -> bool {
        let action = &self.write.action;
        let is_void =
            matches!(&action.change, Change::Update { set, increment } if set.is_empty() && increment.is_empty());
        (guarded.contains(&0) || action.blind)
            && !self.gathered.is_journaled
            && !is_void
            && self.write.also.is_empty()
            && expiry_sources(self.planner.model, action.entity).is_empty()
            && self.catalog.home_tells_key(action.entity)
    }

    /// Whether the call gives the record's key and all else that the write needs, as its guard can test its conditions.
    pub(super) fn can_assume(&self, guarded: &BTreeSet<usize>, native: &[FieldId]) -> bool {
        let (model, main) = (self.planner.model, &self.write.action);
        let conditions = || main.tests().filter(|condition| !native.contains(&condition.term.path.field));
        let is_given = |path: &Path| conditions().any(|condition| condition.equates(path).is_some());
        let own = model.record_paths(main.entity);
        let is_plain = |condition: &Condition| {
            let path = &condition.term.path;
            own.contains(path)
                && condition.equates(path).is_some()
                && !model.can_perish(path)
                && !main.increments().contains(&path.field)
                && self.catalog.counter(path.field).is_none()
                && path.hops.first().is_none_or(|hop| model.reference(*hop).iter().all(is_given))
        };
        // A call that gives nothing to change has no commit to tell it whether the record is there.
        let may_read = main.tests().next().is_some() || (main.can_be_void() && !main.blind);
        if !(may_read
            && main.is_conjunctive()
            && main.order.is_empty()
            && conditions().all(is_plain)
            && guarded.contains(&0))
        {
            return false;
        }
        let mut rest = self.gathered.main.without(native);
        rest.fields.retain(|field| !is_given(&Path::own(*field)));
        rest.hops.retain(|hop, far| {
            !(model.holds(*hop)
                && model.reference(*hop).iter().all(is_given)
                && far.follows_from_key(model, model.target(*hop)))
        });
        (main.is_by_key() || model.names_key(main))
            && rest.follows_from_key(model, main.entity)
            && self.spare_presence(guarded)
            && self
                .gathered
                .effects
                .iter()
                .all(|it| !it.entry.structure.counter && (!it.rests_on_record || it.kind == EffectKind::Update))
    }

    /// Whether an insert's further actions need nothing that the call doesn't give and one commit can't test.
    pub(super) fn can_assume_relatives(&self, native: &[FieldId]) -> bool {
        let (model, gathered) = (self.planner.model, self.gathered);
        let action = |index: usize| &self.write.also[index - 1];
        let seeds = gathered.seeds.iter().map(|((_, hop), required)| (model.target(*hop), required));
        let keyed = gathered.keyed.iter().map(|(index, required)| (action(*index).entity, required));
        let read = seeds.filter(|(entity, required)| !required.follows_from_key(model, *entity)).chain(keyed);
        let mut read = read.peekable();
        matches!(self.write.action.change, Change::Insert { .. })
            && self.planner.engine.profile().capabilities.transactions == Transactions::Anywhere
            && !gathered.is_journaled
            && read.peek().is_some()
            && read.all(|(entity, required)| required.without(native).follows_from_key(model, entity))
            && gathered.parents.is_empty()
            && gathered.probes.is_empty()
            && gathered.effects.iter().all(|effect| effect.most.is_finite() && !effect.entry.structure.counter)
            && self
                .write
                .also
                .iter()
                .all(|action| expiry_sources(model, action.entity).is_empty() && !action.can_be_void())
    }

    /// Whether a delete has to remove each owned record with its derived rows and under a guard, and can.
    pub(super) fn can_go_piecemeal(&self) -> bool {
        let (model, main, reached) = (self.planner.model, &self.write.action, &self.gathered.reached);
        let owned = || reached.iter().filter(|it| !it.is_direct);
        let is_own_row = |it: &Reached| {
            it.owner.is_some_and(|hop| model.source(hop) == main.entity)
                && it.rows.route.is_empty()
                && it.entry.structure.shape.expands.is_empty()
                && !it.is_total()
                && !it.rows.near.others_can_change(model)
        };
        self.planner.engine.profile().capabilities.transactions == Transactions::Anywhere
            && !self.gathered.is_journaled
            && !self.write.atomic
            && self.write.also.is_empty()
            && main.tests().next().is_none()
            && main.order.is_empty()
            && main.returning.is_empty()
            && owned().any(|it| !it.rows.is_home)
            && owned().all(is_own_row)
    }

    /// Whether a delete that takes several commits can remove what goes with its record first: once it has read the
    /// record, nothing refuses it.
    pub(super) fn can_cascade_first(&self) -> bool {
        let (model, main, reached) = (self.planner.model, &self.write.action, &self.gathered.reached);
        main.change == Change::Delete
            && self.write.also.is_empty()
            && !(self.write.atomic || self.gathered.is_journaled)
            && main.tests().map(|it| &it.term.path).chain(&main.returning).all(|path| !model.is_mutable(path))
            && main.order.is_empty()
            && reached.iter().any(|it| it.rows.is_home && it.is_cascaded())
            && !reached.iter().any(|it| it.is_total() && it.is_cascaded())
    }

    /// Whether an upsert is one put of a row that holds nothing but what the call gives, and its additions to counters.
    pub(super) fn can_overwrite(&self) -> bool {
        let (model, entity) = (self.planner.model, self.write.action.entity);
        let Change::Update { increment, .. } = &self.write.action.change else { return false };
        // Each call also adds to a counter's count of its record, which only a delete would need to be 1.
        let is_counted = |field: &FieldId| self.catalog.counter(*field).is_some() && !model.is_deleted(entity);
        let adds = !increment.is_empty() && increment.iter().all(is_counted);
        let is_given = |part: KeyPart| {
            self.write.action.replaces(model, part)
                || (adds && part.field().is_some_and(|field| increment.contains(&field)))
        };
        // Its own update and insert are two actions.
        let is_alone = || adds && model.actions().filter(|action| action.entity == entity).count() == 2;
        let held = model[entity].hops.iter().filter(|hop| model.holds(**hop)).copied().map(KeyPart::Reference);
        let mut parts = model[entity].fields.iter().copied().map(KeyPart::Field).chain(held);
        let mut rows = self
            .catalog
            .under(CatalogKey::Rows(entity))
            .filter(|entry| entry.index.is_none() && !(adds && entry.structure.counter) && !entry.is_directory());
        // A packed row can only be put. While a rollout keeps it beside a plain one, one transaction puts both.
        let is_packed = |entry: &Arc<CatalogEntry>| matches!(entry.structure.shape.form, Form::Packed(_));
        let has_twins = self.catalog.under(CatalogKey::Rows(entity)).any(is_packed);
        let is_twin = |shape: &Shape| {
            let key = shape.columns[..shape.key_len()].iter().map(Column::path);
            has_twins && shape.filter.is_empty() && key.eq(model[entity].key.iter().map(Some))
        };
        let is_bare = |entry: &Arc<CatalogEntry>| {
            entry.level.entity == entity
                && entry.level.embeds.is_empty()
                && entry.level.nodes.iter().all(|route| route.first().is_none_or(|hop| model.holds(*hop)))
                && !entry.structure.counter
                && !entry.structure.shape.grouped
                && (entry.structure.role == Role::Home || is_twin(&entry.structure.shape))
        };
        !self.write.action.requires()
            && parts.all(|part| is_given(part) || model[entity].key_parts.contains(&part))
            && (self.are_cheap() || !model.is_watched(entity) || is_alone())
            && self
                .gathered
                .structures
                .iter()
                .map(|id| &self.catalog[*id])
                .filter(|it| !it.structure.counter && !it.is_directory())
                .count()
                <= 1 + usize::from(has_twins)
            && self.catalog.key_finds_home(model, entity)
            && model[entity].constraints().next().is_none()
            && rows.all(is_bare)
    }
}
