//! Where a plan falls short of being right under every overlap and cut.

use super::gather::Gathered;
use super::{Effect, EffectKind, PlannedWrite, Timing};
use crate::design::rule::{CutFault, UnguardedReads};
use crate::model::{Change, EntityId, Hop, KeyPart, Model, Write};
use crate::plan::RequiredFields;

impl PlannedWrite {
    /// What a call that is cut off can leave wrong, even if it is sent again.
    pub(crate) fn cut_faults(&self, model: &Model, write: &Write) -> Vec<CutFault> {
        let is_record = |effect: &Effect| effect.timing == Timing::Essential && !effect.is_claim();
        let is_apart = |effect: &&Effect| !effect.is_in_commit() && !is_record(effect);
        let may_repeat = write.actions().any(|action| !action.increments().is_empty());
        let main = &write.action;
        let loses_records = !main.conditions.is_empty()
            && !model.names_key(main)
            && (main.change == Change::Delete
                || main.conditions.iter().any(|condition| main.changes(condition.term.path.first_part())));
        let apart = self.effects.iter().filter(is_apart).filter_map(|effect| {
            let (structure, id) = (&effect.entry.structure, effect.entry.id);
            match effect.total_of {
                _ if structure.counter => (effect.kind != EffectKind::Add).then_some(CutFault::Counter(id)),
                Some(entity) => (!may_repeat && !model.has_approximate_totals(entity)).then_some(CutFault::Total(id)),
                None if effect.is_claim() => (effect.kind != EffectKind::Put).then_some(CutFault::Claim(id)),
                None => (!effect.entry.is_directory()
                    && (loses_records
                        || (self.sources.len() > 1 && self.sources.contains(&id))
                        || (effect.rests_on_record && !effect.is_early)))
                    .then_some(CutFault::Unfound(id)),
            }
        });
        let inserts_checked = write
            .actions()
            .enumerate()
            .any(|(index, action)| self.guarded.contains(&index) && model.checks_key(action));
        let records = (inserts_checked && self.schedule.split.is_some()).then_some(CutFault::Records);
        let created =
            self.creation.iter().zip(&write.creation).flat_map(|((plan, _), write)| plan.cut_faults(model, write));
        let mut faults: Vec<CutFault> = apart.chain(records).chain(created).collect();
        faults.dedup();
        faults
    }

    /// Whether a call that is sent again can count twice.
    pub(crate) fn may_count_twice(&self, write: &Write) -> bool {
        let is_loose_total =
            |effect: &Effect| (effect.total_of.is_some() || effect.entry.structure.counter) && !effect.is_in_commit();
        write.actions().any(|action| !action.increments().is_empty()) || self.effects.iter().any(is_loose_total)
    }
}

impl UnguardedReads {
    /// What a write's totals take from other records, what it reads of owned ones, and all that an action relies on if it can't look again.
    pub(super) fn of(model: &Model, write: &Write, gathered: &Gathered<'_>, unsettled: &[usize]) -> Self {
        let mut reads = Self::default();
        for reached in
            gathered.reached.iter().filter(|it| it.is_total() || it.owner.is_some() || unsettled.contains(&it.action))
        {
            let Some(action) = write.actions().nth(reached.action) else { continue };
            let (near, is_new) = (&reached.rows.near, matches!(action.change, Change::Insert { .. }));
            let is_guarded =
                reached.is_total() && reached.is_direct && reached.link.is_none_or(|hop| !model.is_link(hop));
            if !is_guarded {
                reads.add_own(model, reached.entity, near);
            }
            for (hop, far) in near.hops.iter().filter(|(hop, _)| !is_new || model.holds(**hop)) {
                reads.add(model, *hop, far);
            }
            reached.link.iter().for_each(|hop| reads.add_own(model, model.target(*hop), &reached.rows.far));
            reached.rows.far.hops.iter().for_each(|(hop, far)| reads.add(model, *hop, far));
            // What goes with its owner is deleted with no guard of its own.
            reads.relatives.extend(reached.owner.filter(|_| reached.is_total()));
        }
        reads
    }

    fn add_own(&mut self, model: &Model, entity: EntityId, required: &RequiredFields) {
        let held = required.hops.keys().filter(|hop| model.holds(**hop)).copied().map(KeyPart::Reference);
        self.values.extend(required.fields.iter().copied().map(KeyPart::Field).chain(held).map(|part| (entity, part)));
    }

    fn add(&mut self, model: &Model, hop: Hop, required: &RequiredFields) {
        self.relatives.extend((!model.holds(hop)).then_some(hop));
        self.add_own(model, model.target(hop), required);
        required.hops.iter().for_each(|(hop, far)| self.add(model, *hop, far));
    }
}
