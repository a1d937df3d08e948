//! Which records a write makes or names, and whose children they are.

use super::Hostile;
use super::fields::absent_share;
use crate::data::dataset::{key_in, references};
use crate::data::generator::{Style, Target, assign, queries};
use crate::data::{Key, Stored, View};
use crate::model::value::Value;
use crate::model::{Action, Cardinality, Change, EntityId, Hop, Largest, Path};

/// The share of updates and deletes whose key names no live record.
const MISSING: f64 = 0.1;
/// The shares of inserts whose key is taken, and whose owner is missing, where that is checked.
const TAKEN: f64 = 0.25;
const ORPHANED: f64 = 0.08;
/// The share of new children that go to the parent which has the most: usually, and where a limit has to be passed.
const FAVOURED: (f64, f64) = (0.2, 0.6);
/// The shares of links, and of unlinks, whose pair is linked before the call.
const LINKED: (f64, f64) = (0.1, 0.85);

impl Hostile {
    pub(super) fn target(&mut self, view: View<'_>, action: &Action) -> Option<Target> {
        let (model, entity) = (view.data.model(), action.entity);
        Some(match action.change {
            Change::Insert { .. } => {
                let mut record = self.record(view, entity, None)?;
                let taken = self
                    .rng
                    .pick(view.data.oldest_first(entity))
                    .filter(|_| model.checks_key(action) && self.rng.chance(TAKEN));
                taken.inspect(|key| assign(&mut record, &model[entity].key, key));
                for hop in references(model, entity).filter(|hop| model.checks_parent(*hop) && !action.is_loading) {
                    if self.rng.chance(ORPHANED) {
                        assign(&mut record, &model.reference(hop), &self.missing(view, model.target(hop)));
                    }
                }
                Target::New(record)
            }
            Change::Link(hop) | Change::Unlink(hop) => {
                let near = self.relative(view, hop.reversed())?;
                Target::Pair(near.clone(), self.far_end(view, action, hop, near)?)
            }
            _ => match self.witness(view, entity, &action.conditions, &[]) {
                witness if action.is_by_key() && (witness.key.is_none() || self.rng.chance(MISSING)) => {
                    Target::Missing(self.missing(view, entity))
                }
                witness => Target::Stored(witness),
            },
        })
    }

    /// The key of an expired record, or a new key that may share parts with others.
    fn missing(&mut self, view: View<'_>, entity: EntityId) -> Key {
        let expired: Vec<&Key> =
            view.data.oldest_first(entity).iter().filter(|key| !view.is_live(entity, key)).collect();
        let expired = self.rng.pick(&expired).filter(|_| self.rng.chance(0.5)).map(|key| (*key).clone());
        expired
            .unwrap_or_else(|| view.data.model()[entity].key.iter().map(|path| self.field(view, path.field)).collect())
    }

    /// A new record, but for the reference along `known`.
    pub(super) fn record(&mut self, view: View<'_>, entity: EntityId, known: Option<Hop>) -> Option<Stored> {
        let model = view.data.model();
        let mut record: Stored =
            model[entity].fields.iter().map(|id| (Path::own(*id), self.field(view, *id))).collect();
        let mut unmet = Vec::new();
        for hop in references(model, entity).filter(|hop| Some(*hop) != known) {
            match self.reference(view, hop) {
                Some(parent) => assign(&mut record, &model.reference(hop), &parent),
                None => unmet.push(hop),
            }
        }
        for hop in unmet {
            // The first record of an entity whose records all need a parent among them is its own.
            let own = key_in(&record, &model[entity].key).filter(|_| model.target(hop) == entity)?;
            assign(&mut record, &model.reference(hop), &own);
        }
        Some(record)
    }

    /// A live parent with room, or absent values where that is allowed.
    pub(super) fn reference(&mut self, view: View<'_>, hop: Hop) -> Option<Key> {
        let model = view.data.model();
        let relationship = &model[hop.relationship];
        let absent = relationship.optional && self.rng.chance(absent_share(relationship.absent));
        let none = || relationship.optional.then(|| vec![Value::Null; model[model.target(hop)].key.len()].into());
        self.relative(view, hop).filter(|_| !absent).cloned().or_else(none)
    }

    /// A live record at the end of `hop` that has room for another relative, often the one that has the most.
    fn relative<'a>(&mut self, view: View<'a>, hop: Hop) -> Option<&'a Key> {
        let (model, back) = (view.data.model(), hop.reversed());
        let limited = queries(model).iter().any(|query| query.entity == model.source(hop) && query.limit.is_some());
        let declared = if let Some(Largest::Share(share)) = model.side(back).largest { share.get() } else { 0.0 };
        let favoured = self.rng.chance(declared.max(if limited { FAVOURED.1 } else { FAVOURED.0 }));
        let has_room = |key: &Key| match model[hop.relationship].kind {
            // An only child that has expired can be replaced.
            Cardinality::OneToOne => view.relatives(back, key).is_empty(),
            _ => view.data.has_room(back, key),
        };
        let is_open = |key: &&Key| view.is_live(model.target(hop), key) && has_room(key);
        let keys = view.data.oldest_first(model.target(hop));
        // The busiest of a few pairs' ends is nearly always the busiest of all.
        let pairs: Vec<(&Key, &Key)> = if favoured { view.data.links(hop).collect() } else { Vec::new() };
        let ends = (0..8).filter_map(|_| self.rng.pick(&pairs)).map(|(_, end)| *end);
        let busiest = ends.filter(is_open).max_by_key(|key| view.data.tied(back, key).len());
        let (before, after) = keys.split_at(self.rng.below(keys.len()));
        busiest.or_else(|| after.iter().chain(before).find(is_open))
    }

    pub(super) fn far_end(&mut self, view: View<'_>, action: &Action, hop: Hop, near: &Key) -> Option<Key> {
        let share = if matches!(action.change, Change::Link(_)) { LINKED.0 } else { LINKED.1 };
        let linked = self.rng.pick(&view.relatives(hop, near)).copied().filter(|_| self.rng.chance(share));
        linked.or_else(|| self.relative(view, hop)).cloned()
    }
}
