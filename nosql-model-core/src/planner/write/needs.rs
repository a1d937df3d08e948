//! Which records a write has to read, and what of each: those that are stored along a route, and those that it ties there.

use super::gather::Gathered;
use crate::model::{Action, Change, Disjunction, FieldId, Hop, KeyPart, Model};
use crate::plan::RequiredFields;

impl Gathered<'_> {
    /// Notes an action's need of the live records along `route`.
    pub(super) fn find(&mut self, index: usize, route: &[Hop], required: &RequiredFields) {
        self.reach(route);
        self.place(route, required);
        self.anticipate(index, &required.under(route).living_along(route));
    }

    /// Drops fields from all that is needed.
    pub(super) fn spare(&mut self, fields: &[FieldId]) {
        for required in [&mut self.main].into_iter().chain(self.seeds.values_mut()).chain(self.keyed.values_mut()) {
            *required = required.without(fields);
        }
    }

    /// Whether a record that the caller names is read: for its values, or to learn that it is there.
    pub(super) fn reads_seed(&self, action: usize, hop: Hop, required: &RequiredFields) -> bool {
        let model = self.model();
        !required.follows_from_key(model, model.target(hop))
            || self.parents.contains(&(action, hop))
            || (required.alive && model.may_dangle(hop))
    }

    pub(super) fn seed(&mut self, action: usize, hop: Hop, required: &RequiredFields) {
        self.seeds.entry((action, hop)).or_default().merge(required);
    }

    /// Makes sure that the live records along `route` are found.
    fn reach(&mut self, route: &[Hop]) {
        if !route.is_empty() {
            self.place(&[], &RequiredFields::default().under(route).living());
        }
    }

    /// Notes a need of every record along `route`: those that are stored there, and those that this write ties there.
    fn place(&mut self, route: &[Hop], required: &RequiredFields) {
        let required = required.under(route);
        self.main.merge(&required);
        self.follow(&[], &required);
    }

    /// Extends an action's `required` to the records that earlier actions tie along the same relationships. They may be
    /// among those that it reaches, by whatever route they were tied.
    fn anticipate(&mut self, index: usize, required: &RequiredFields) {
        let model = self.model();
        for (hop, below) in &required.hops {
            for earlier in 0..index {
                let action = self.actions[earlier];
                let names = |hop: Hop| match &action.change {
                    Change::Insert { .. } => {
                        model.source(hop) == action.entity
                            && model.holds(hop)
                            && action.route.last() != Some(&hop.reversed())
                    }
                    Change::Link(linked) => *linked == hop,
                    _ => action.changes(KeyPart::Reference(hop)),
                };
                if names(*hop) {
                    self.seed(earlier, *hop, below);
                }
                match (&action.change, action.route.split_last()) {
                    (Change::Insert { .. }, Some((last, upper))) if *last == hop.reversed() => self.place(upper, below),
                    // All of a new record is known, and the next step covers what it refers to.
                    (Change::Insert { .. }, _) => {}
                    _ if names(hop.reversed()) => self.place(&action.route, below),
                    _ => {}
                }
            }
            self.anticipate(index, below);
        }
    }

    fn follow(&mut self, route: &[Hop], required: &RequiredFields) {
        let model = self.model();
        for (hop, below) in &required.hops {
            let onward = [route, &[*hop]].concat();
            for index in 0..self.actions.len() {
                let action = self.actions[index];
                let names = match &action.change {
                    Change::Insert { .. } => model.holds(*hop) && route.last() != Some(&hop.reversed()),
                    Change::Link(linked) => linked == hop,
                    _ => action.changes(KeyPart::Reference(*hop)),
                };
                if names && action.route == route {
                    self.seed(index, *hop, below);
                }
                // The way back from a new relative leads to this record, though nothing stored says so yet.
                let ties = match action.change {
                    Change::Insert { .. } => action.route == onward,
                    _ => names && action.route == route,
                };
                if let Some(back) = below.hops.get(&hop.reversed()).filter(|_| ties) {
                    self.place(route, back);
                }
            }
            self.follow(&onward, below);
        }
    }
}

/// What an update or delete needs of its record, whatever rows that is in.
pub(super) fn own_needs(model: &Model, action: &Action, is_main: bool) -> RequiredFields {
    let (conditions, disjunctions) =
        if is_main { model.rechecked(action) } else { (action.conditions.clone(), action.disjunctions.clone()) };
    let checked = conditions.iter().chain(disjunctions.iter().flat_map(Disjunction::tests));
    let mut required = RequiredFields::of(checked.map(|condition| &condition.term.path)).living();
    required.merge(&RequiredFields::of(action.require_tests().map(|condition| &condition.term.path)));
    let group = model[action.entity].cap.iter().filter(|cap| cap.is_filled_by(action)).flat_map(|cap| &cap.per);
    let left = action.returning.iter().chain(group).filter(|path| !action.replaces(model, path.first_part()));
    let sorted = action.order.iter().map(|(path, _)| path);
    required.merge(&RequiredFields::of(left.chain(sorted).filter(|path| !model[action.entity].key.contains(path))));
    required.fields.extend(action.edited_collections());
    required
}
