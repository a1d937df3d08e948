//! Which writes an engine can make in one request, with no read before it.

use super::gather::Reached;
use super::guards::Guards;
use super::{PlannedPreRead, PlannedWrite};
use crate::model::value::Type;
use crate::model::{Change, Comparison, Condition, FieldId, KeyPart, Path, Setting, Test};
use crate::plan::{DirectPlan, Input, KeyValue};
use crate::planner::CatalogEntry;
use crate::storage::request::Clears;
use crate::storage::structure::{Shape, paths};

impl Guards<'_> {
    /// `target` is the read that would otherwise find its records.
    pub(super) fn direct(&self, target: Option<&PlannedPreRead>) -> Option<DirectPlan> {
        let (main, can) = (&self.write.action, self.planner.engine.profile().capabilities.modifications);
        let is_plain = matches!(main.change, Change::Update { .. } | Change::Delete) && main.is_conjunctive();
        let home = ((can.by_key || can.clears != Clears::None) && is_plain).then(|| self.only_home())??;
        let is_found = can.by_key
            && match main.picked() {
                Some(share) => {
                    can.can_pick(share, main.change == Change::Delete) && self.can_pick(home, target?, false)
                }
                None => self.can_find(&home.structure.shape),
            };
        let clears = !is_found && self.can_clear(home, target?);
        let can_return = main.returning.is_empty() || can.returning;
        ((is_found || clears) && can_return && self.can_change(home)).then_some(DirectPlan {
            home: home.id,
            creates: false,
            clears,
        })
    }

    /// Whether it deletes a whole run, and the engine can tell all that its caller wants to know.
    fn can_clear(&self, home: &CatalogEntry, target: &PlannedPreRead) -> bool {
        let main = &self.write.action;
        let is_whole = main.change == Change::Delete && main.picked().is_none() && main.returning.is_empty();
        is_whole
            && match self.planner.engine.profile().capabilities.modifications.clears {
                Clears::None => false,
                Clears::Blindly => main.blind && self.guarded().is_empty() && self.can_pick(home, target, true),
                Clears::Counting => self.can_pick(home, target, false),
            }
    }

    /// The home of its records, if it changes nothing else and needs nothing of other records.
    fn only_home(&self) -> Option<&CatalogEntry> {
        let (model, main, gathered) = (self.planner.model, &self.write.action, self.gathered);
        // A directory never loses a row.
        let reached = || gathered.reached.iter().filter(|it| main.change != Change::Delete || !it.entry.is_directory());
        let (home, own) = (&reached().next()?.entry, model.record_paths(main.entity));
        let is_own_row = |it: &Reached| {
            let is_own = it.rows.changed.iter().all(|path| own.contains(path)) || main.change == Change::Delete;
            it.entry.id == home.id && it.is_direct && it.rows.is_home && it.rows.chain.is_empty() && is_own
        };
        let is_streamed = |field: &FieldId| self.catalog.is_streamed(*field) && main.changes(KeyPart::Field(*field));
        let is_alone = self.write.also.is_empty()
            && !(gathered.is_journaled || home.structure.counter || main.is_loading)
            && home.structure.shape.expands.is_empty()
            && gathered.leftovers.is_empty()
            && gathered.recounts.is_empty()
            && model.overfilled(self.write).is_empty()
            && !model[main.entity].fields.iter().any(is_streamed)
            && !gathered.seeds.iter().any(|((index, hop), required)| gathered.reads_seed(*index, *hop, required));
        (is_alone && reached().all(is_own_row)).then_some(home)
    }

    /// Whether the call gives the row's key, and a guard can test all the rest.
    fn can_find(&self, shape: &Shape) -> bool {
        let (model, main) = (self.planner.model, &self.write.action);
        let key = &model[main.entity].key;
        let can_test = |Condition { term, test }: &Condition| {
            let is_own = model.is_self_contained(main.entity, &term.path);
            let column = shape.find(&term.path).filter(|_| is_own && term.truncate.is_none());
            column.is_some_and(|at| match test {
                Test::Compare(Comparison::Equal, _) | Test::IsNull => true,
                _ => {
                    let can_order = self.planner.engine.profile().capabilities.comparisons && at >= shape.key_len();
                    can_order && !test.comparisons().is_empty() && shape.columns[at].ty.is_exactly_ordered()
                }
            })
        };
        (main.is_by_key() || model.names_key(main))
            && shape.columns[..shape.key_len()].iter().flat_map(paths).all(|path| key.contains(path))
            && main.tests().all(can_test)
    }

    /// Whether its records are the first of one run of the home, or of an index that never lags.
    fn can_pick(&self, home: &CatalogEntry, target: &PlannedPreRead, is_blind: bool) -> bool {
        let (main, plan, flow) = (&self.write.action, &target.planned.plan, &target.planned.flow);
        let (Input::Stored { lookup, .. }, Some(stored)) = (&plan.input, &flow.stored) else { return false };
        let is_single = |value: &KeyValue| matches!(value, KeyValue::One(_) | KeyValue::Absent);
        (stored.entry.id == home.id || (stored.entry.structure.base == Some(home.id) && !is_blind))
            && flow.view.is_direct
            && flow.view.joined.is_empty()
            && lookup.driver.is_none()
            && lookup.key.iter().all(is_single)
            && plan.stream.is_some()
            && plan.filter.is_empty()
            && plan.choices.is_empty()
            && (is_blind || home.structure.shape.expiry.is_empty())
            && (main.limit == Some(1) || !main.order.iter().any(|(path, _)| main.changes(path.first_part())))
            && !main.requires()
            && main.edited_collections().next().is_none()
            && !main.where_tests().any(|it| self.planner.model.can_perish(&it.term.path))
    }

    /// Whether the engine can work out each new value.
    fn can_change(&self, home: &CatalogEntry) -> bool {
        let (model, main, shape) = (self.planner.model, &self.write.action, &home.structure.shape);
        let capabilities = &self.planner.engine.profile().capabilities;
        let changes = |at: &usize| paths(&shape.columns[*at]).iter().any(|path| main.changes(path.first_part()));
        let is_known = |at: &usize| {
            let is_given =
                |path: &Path| main.replaces(model, path.first_part()) && model.record_paths(main.entity).contains(path);
            (*at < shape.key_len() && main.picked().is_none()) || shape.columns[*at].path().is_some_and(is_given)
        };
        let can_add = |field: &FieldId| {
            let is_exact = model[*field].ty != Type::Float || capabilities.float_counters;
            let is_stored = shape.find(&Path::own(*field)).is_some();
            capabilities.increments && is_exact && is_stored && !model[*field].optional
        };
        let can_edit = |field: FieldId| {
            let is_plain =
                matches!(&model[field].ty, Type::List(element) | Type::Set(element) if **element != Type::Bytes);
            let does_both = *main.setting(KeyPart::Field(field)) == Setting::Elements { adds: true, removes: true };
            capabilities.modifications.elements && is_plain && !does_both
        };
        let composed = self.catalog.indexes(home.id).filter(|it| it.index.is_some_and(|access| access.composed_key));
        let mut inputs = composed.map(|index| index.structure.shape.inputs(shape));
        !(0..shape.key_len()).any(|at| changes(&at))
            && (shape.expiry.len() == 1 || !shape.expiry.iter().any(|expiry| changes(&expiry.column)))
            && inputs.all(|inputs| !inputs.iter().any(changes) || inputs.iter().all(is_known))
            && main.increments().iter().all(can_add)
            && main.edited_collections().all(can_edit)
    }
}

impl PlannedWrite {
    /// Has an upsert's one request carry its `creation`, if that only puts the row and reads nothing.
    pub(super) fn absorb(&mut self, creation: &mut PlannedWrite) {
        let is_one_put = creation.structures.len() == 1 && creation.effects.len() == 1 && creation.hazard.is_none();
        let is_unread = creation.pre_reads().next().is_none() && creation.journal.is_none();
        let Some(direct) = self.direct.as_mut().filter(|_| is_one_put && is_unread) else { return };
        direct.creates = true;
        // What is left is the entries of its indexes.
        let records_written = (creation.schedule.work.records_written - 1.0).max(0.0);
        creation.schedule.work = crate::estimate::Work { records_written, ..Default::default() };
    }
}
