//! What a write leaves to the engine: additions, comparisons, and changes to the rows of embeds.

use std::collections::BTreeSet;

use super::gather::Reached;
use super::guards::Guards;
use super::{Effect, EffectKind, PlannedWrite, Timing};
use crate::model::value::Type;
use crate::model::{Action, Change, Condition, FieldId, Model, Path};
use crate::plan::MOST_AMENDED;
use crate::storage::profile::Capabilities;
use crate::storage::structure::{Embed, paths};

/// A change to rows of an embed that the engine makes in place.
#[derive(Clone, Debug)]
pub(crate) struct Amendment {
    /// A put, an update, a delete or an addition.
    pub(crate) kind: EffectKind,
    /// The embed's columns that an update changes.
    pub(crate) columns: BTreeSet<usize>,
    /// The action whose own records the rows are.
    pub(crate) home_of: Option<usize>,
}

impl Reached {
    /// The embed that it is in, if the engine can change that in place.
    fn edited(&self, model: &Model, capabilities: &Capabilities) -> Option<&Embed> {
        let (shape, [column]) = (&self.entry.structure.shape, &self.rows.chain[..]) else { return None };
        // A guard can't tell that the row around it has expired.
        shape.columns[*column].embed().filter(|embed| shape.expiry.is_empty() && capabilities.edits(model, embed))
    }

    /// How `records` changed records are amended here, if they can be.
    pub(super) fn amendment(&self, model: &Model, capabilities: &Capabilities, records: f64) -> Option<Amendment> {
        let shape = &self.edited(model, capabilities)?.shape;
        let can_move = shape.columns[..shape.key_len()].iter().flat_map(paths).any(|path| model.can_change(path));
        let kind = match self.rows.kind {
            _ if shape.grouped => EffectKind::Add,
            _ if records > MOST_AMENDED as f64 => return None,
            // A call that was cut off may have left the record's row under another key.
            EffectKind::Put if can_move => return None,
            kind @ (EffectKind::Put | EffectKind::Update | EffectKind::Delete) => kind,
            _ => return None,
        };
        let is_changed = |at: &usize| shape.columns[*at].path().is_some_and(|path| self.rows.changed.contains(path));
        let columns = (shape.key_len()..shape.columns.len()).filter(is_changed).collect();
        Some(Amendment { kind, columns, home_of: (self.rows.is_home && self.is_direct).then_some(self.action) })
    }
}

impl Guards<'_> {
    /// The fields that `guarded` actions add to or compare, and that nothing else depends on.
    pub(super) fn native(&self, guarded: &BTreeSet<usize>) -> Vec<FieldId> {
        let actions = self
            .write
            .actions()
            .enumerate()
            .filter(|(index, _)| guarded.contains(index) && !self.gathered.is_journaled);
        let fields = actions.flat_map(|(index, action)| {
            let fields = self.planner.model[action.entity].fields.iter().copied();
            fields.filter(move |field| self.is_native(index, action, *field))
        });
        fields.collect()
    }

    fn is_native(&self, index: usize, action: &Action, field: FieldId) -> bool {
        let (model, capabilities) = (self.planner.model, &self.planner.engine.profile().capabilities);
        let (is_added, own) = (action.increments().contains(&field), Path::own(field));
        let is_about = |condition: &&Condition| condition.term.path.field == field;
        let mut tests = action.tests().filter(is_about);
        if !is_added && tests.clone().all(|condition| condition.equates(&own).is_some()) {
            return false;
        }
        let is_home = |it: &&Reached| it.action == index && it.is_direct && it.rows.is_home && it.link.is_none();
        let Some(home) = self.gathered.reached.iter().find(is_home) else { return false };
        // The executor does both itself to a row that it has to read.
        let is_patched = !home.rows.chain.is_empty() && home.edited(model, capabilities).is_none();
        let is_comparison = |condition: &Condition| {
            condition.term == own.clone().into()
                && !condition.test.comparisons().is_empty()
                && model[field].ty.is_exactly_ordered()
                && (capabilities.comparisons || is_patched)
        };
        let is_addable = || {
            let is_copied =
                |it: &Reached| !std::ptr::eq(it, home) && it.rows.changed.iter().any(|it| it.field == field);
            (capabilities.increments || is_patched)
                && !model[field].optional
                && (model[field].ty != Type::Float || (capabilities.float_counters && home.rows.chain.is_empty()))
                && !self.gathered.reached.iter().any(is_copied)
        };
        let is_needed = |it: &Reached| {
            [&it.rows.near, &it.rows.far].into_iter().chain(&it.rows.old_far).any(|required| required.mentions(field))
        };
        let is_shared = |(at, other): (usize, &Action)| {
            at != index && (other.entity == action.entity || other.tests().any(|it| is_about(&it)))
        };
        matches!(action.change, Change::Update { .. } | Change::Delete)
            && action.is_conjunctive()
            && !action.returning.iter().chain(action.order.iter().map(|(path, _)| path)).any(|path| *path == own)
            && !model[action.entity].cap.iter().any(|cap| cap.per.contains(&own))
            && !action.edited_collections().any(|edited| edited == field)
            && !model[action.entity].key.contains(&own)
            && self.catalog.counter(field).is_none()
            && tests.all(is_comparison)
            && (!is_added || is_addable())
            && !self.gathered.reached.iter().any(is_needed)
            && !self.write.actions().enumerate().any(is_shared)
    }
}

impl Effect {
    /// Takes in the amendments of another change to the same rows. One embed takes one kind at a time.
    pub(super) fn merge_amendments(&mut self, other: &Effect) {
        for (column, amendment) in &other.amendments {
            let held = self.amendments.entry(*column).or_insert_with(|| amendment.clone());
            held.columns.extend(&amendment.columns);
            held.home_of = held.home_of.or(amendment.home_of);
            if held.kind != amendment.kind {
                self.kind = self.kind.max(EffectKind::Patch);
            }
        }
    }
}

impl PlannedWrite {
    /// Has embeds read first where the commit has several steps, since an amendment can't be taken back, and in a
    /// structure of which some rows are read anyway.
    pub(super) fn limit_amendments(&mut self) {
        let has_steps = self.schedule.split.is_some()
            || (self.effects.iter().filter(|it| it.timing <= Timing::Together).count() > 1
                && self.effects.iter().any(|it| it.timing == Timing::Essential && it.is_alone));
        let is_read = |effect: &&Effect| {
            effect.kind == EffectKind::Patch
                || (effect.kind == EffectKind::Amend && has_steps && effect.timing <= Timing::Together)
        };
        let read: BTreeSet<_> = self.effects.iter().filter(is_read).map(|effect| effect.entry.id).collect();
        for effect in &mut self.effects {
            if effect.kind == EffectKind::Amend && read.contains(&effect.entry.id) {
                effect.kind = EffectKind::Patch;
            }
        }
    }
}
