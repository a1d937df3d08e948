//! Calls for writes. Each is proposed, tried on the data, and dropped if it breaks a promise.

use super::apply::Attempt;
use super::fields::{absent_share, queries};
use super::{Dataset, Key, Seeder, View};
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Cardinality, Change, EntityId, Hop, KeyPart, Largest, Model, Path, Write};

const TRIES: usize = 24;
/// The tries whose call is kept even though it fails.
const TRIES_THAT_MAY_FAIL: usize = 2;
const MISSING: f64 = 0.1;
const UNCHANGED: f64 = 0.15;
/// The share of new children that go to the parent which has the most: usually, and where a limit has to be passed.
const FAVOURED: (f64, f64) = (0.2, 0.6);

impl Seeder {
    /// A call for a write or [loader](Model::loaders) of this seeder's model that keeps the caller's promises.
    /// It may well fail or change nothing. `None` if none was found, as when every record is pointed to.
    pub fn write(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Option<Call> {
        let mut failing = None;
        for attempt in 0..TRIES {
            match self.propose(data, write, now) {
                Some((call, outcome, _)) if outcome == Outcome::Applied || attempt < TRIES_THAT_MAY_FAIL => {
                    return Some(call);
                }
                Some((call, ..)) => failing = Some(call),
                None => {}
            }
        }
        failing
    }

    /// A call that applies, and the data that it leaves.
    pub(super) fn applying(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Option<(Call, Dataset)> {
        let mut proposals = (0..TRIES).filter_map(|_| self.propose(data, write, now));
        proposals.find(|(_, outcome, _)| *outcome == Outcome::Applied).map(|(call, _, data)| (call, data))
    }

    fn propose(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Option<(Call, Outcome, Dataset)> {
        let mut attempt = Attempt::new(data, now);
        let mut call = self.main(data.at(now), &write.action)?;
        attempt.step(&write.action, &call).ok()?;
        for action in &write.also {
            let entries = self.entries(&attempt, write, action, &mut call)?;
            call.also.insert(action.label.clone(), entries);
            attempt.step(action, &call).ok()?;
        }
        let (outcome, data) = attempt.finish(write).ok()?;
        Some((call, outcome, data))
    }

    fn main(&mut self, view: View<'_>, action: &Action) -> Option<Call> {
        let (model, entity) = (view.data.model(), action.entity);
        let mut call = Call::new();
        match action.change {
            Change::Insert { if_absent } => return self.record(view, entity, if_absent, None),
            Change::Link(hop) | Change::Unlink(hop) => {
                let near = self.relative(view, hop.reversed())?;
                give(model, &mut call, &model[entity].key, near);
                self.far_end(view, action, hop, near, &mut call)?;
            }
            _ => {
                let witness = self.witness(view, entity, &action.conditions);
                if action.conditions.is_empty() {
                    let key = match witness.filter(|_| !self.rng.chance(MISSING)) {
                        Some(key) => key.clone(),
                        None => self.missing(view, entity),
                    };
                    give(model, &mut call, &model[entity].key, &key);
                }
                self.parameters(view, entity, witness, &action.conditions, &mut call.parameters);
                self.requirements(view, entity, witness, &action.require, &mut call.parameters);
                self.changes(view, action, witness, &mut call)?;
            }
        }
        Some(call)
    }

    /// The key of an expired record, or a new key that may share parts with others.
    fn missing(&mut self, view: View<'_>, entity: EntityId) -> Key {
        let expired: Vec<&Key> =
            view.data.records(entity).map(|(key, _)| key).filter(|key| !view.is_live(entity, key)).collect();
        let expired = self.rng.pick(&expired).filter(|_| self.rng.chance(0.5)).map(|key| (*key).clone());
        expired
            .unwrap_or_else(|| view.data.model()[entity].key.iter().map(|path| self.field(view, path.field)).collect())
    }

    fn entries(&mut self, attempt: &Attempt<'_>, write: &Write, action: &Action, call: &mut Call) -> Option<Vec<Call>> {
        let (view, entity) = (attempt.view(), action.entity);
        let model = view.data.model();
        let count: usize = self.rng.one_of([0, 1, 1, 2, 3]);
        let mut entries = Vec::new();
        match (&action.change, action.route.split_last()) {
            (Change::Insert { if_absent }, Some((hop, base))) => {
                let parents = attempt.reach(base, model.source(*hop));
                for _ in 0..if model.is_many(*hop) { count } else { count.min(1) } {
                    let Some(parent) = self.rng.pick(&parents) else { break };
                    let mut entry = self.record(view, entity, *if_absent, Some(hop.reversed()))?;
                    if parents.len() > 1 || self.rng.chance(0.3) {
                        give(model, &mut entry, &model.reference(hop.reversed()), parent);
                    }
                    entries.push(entry);
                }
            }
            (Change::Link(hop) | Change::Unlink(hop), _) => {
                let reached = attempt.reach(&action.route, entity);
                for _ in 0..count {
                    let (Some(near), mut entry) = (self.rng.pick(&reached), Call::new()) else { break };
                    if reached.len() > 1 || self.rng.chance(0.3) {
                        give(model, &mut entry, &model[entity].key, near);
                    }
                    entries.extend(self.far_end(view, action, *hop, near, &mut entry).map(|()| entry));
                }
            }
            _ => {
                let reached = attempt.reach(&action.route, entity);
                let witness = self.rng.pick(&reached);
                self.parameters(view, entity, witness, &action.conditions, &mut call.parameters);
                self.requirements(view, entity, witness, &action.require, &mut call.parameters);
                let keyed = self.rng.some(reached.iter().map(Some).collect(), count.saturating_sub(1));
                for key in keyed.into_iter().chain([None]) {
                    let mut entry = Call::new();
                    key.inspect(|key| give(model, &mut entry, &model[entity].key, key));
                    if self.rng.chance(0.5) {
                        self.requirements(view, entity, key.or(witness), &action.require, &mut entry.parameters);
                        entry.parameters.retain(|name, _| !selects_by(write, name));
                    }
                    self.changes(view, action, key.or(witness), &mut entry)?;
                    entries.push(entry);
                }
            }
        }
        Some(entries)
    }

    /// The values of a new record, but for the reference along `known`.
    fn record(&mut self, view: View<'_>, entity: EntityId, if_absent: bool, known: Option<Hop>) -> Option<Call> {
        let model = view.data.model();
        let mut call = Call::new();
        for field in &model[entity].fields {
            call.values.insert(model[*field].name.clone(), self.field(view, *field));
        }
        let references = || model[entity].hops.iter().filter(|hop| model.holds(**hop) && Some(**hop) != known);
        let unmet: Vec<Hop> =
            references().filter(|hop| self.point(view, **hop, &mut call).is_none()).copied().collect();
        for hop in unmet {
            // The first record of an entity whose records all need a parent among them is its own.
            let own = model[entity].key.iter().map(|path| call.values.get(&model.spell(path)).cloned());
            let own: Key = own.collect::<Option<_>>().filter(|_| model.target(hop) == entity)?;
            give(model, &mut call, &model.reference(hop), &own);
        }
        let mut records = view.data.records(entity);
        let taken = records
            .nth(self.rng.below(records.len()))
            .filter(|_| if_absent && known.is_none() && self.rng.chance(0.25));
        taken.inspect(|(key, _)| give(model, &mut call, &model[entity].key, key));
        if self.rng.chance(0.5) {
            call.values.retain(|_, value| !value.is_null());
        }
        Some(call)
    }

    /// Gives a reference: to a live parent with room, or absent where that is allowed.
    fn point(&mut self, view: View<'_>, hop: Hop, call: &mut Call) -> Option<()> {
        let model = view.data.model();
        let (relationship, paths) = (&model[hop.relationship], model.reference(hop));
        let absent = relationship.optional && self.rng.chance(absent_share(relationship.absent));
        match self.relative(view, hop).filter(|_| !absent) {
            Some(parent) => give(model, call, &paths, parent),
            None if relationship.optional => give(model, call, &paths, &vec![Value::Null; paths.len()]),
            None => return None,
        }
        Some(())
    }

    /// A live record at the end of `hop` that has room for another relative, often the one that has the most.
    fn relative<'a>(&mut self, view: View<'a>, hop: Hop) -> Option<&'a Key> {
        let (model, back) = (view.data.model(), hop.reversed());
        let side = model.side(back);
        let limited = queries(model).iter().any(|query| query.entity == model.source(hop) && query.limit.is_some());
        let declared = if let Some(Largest::Share(share)) = side.largest { share.get() } else { 0.0 };
        let favoured = self.rng.chance(declared.max(if limited { FAVOURED.1 } else { FAVOURED.0 }));
        let has_room = |key: &&Key| match (model[hop.relationship].kind, side.max) {
            (Cardinality::OneToOne, _) => view.relatives(back, key).is_empty(),
            (_, max) => max.is_none_or(|max| (view.data.tied(back, key).len() as f64) < max.get()),
        };
        let is_open = |key: &&Key| view.is_live(model.target(hop), key) && has_room(key);
        let keys: Vec<&Key> = view.data.records(model.target(hop)).map(|(key, _)| key).collect();
        // The busiest of a few pairs' ends is nearly always the busiest of all.
        let pairs: Vec<&(Key, Key)> = if favoured { view.data.links(hop).collect() } else { Vec::new() };
        let ends = (0..8).filter_map(|_| self.rng.pick(&pairs)).map(|(_, end)| end);
        let busiest = ends.filter(is_open).max_by_key(|key| view.data.tied(back, key).len());
        let (before, after) = keys.split_at(self.rng.below(keys.len()));
        busiest.or_else(|| after.iter().chain(before).copied().find(is_open))
    }

    fn far_end(&mut self, view: View<'_>, action: &Action, hop: Hop, near: &Key, call: &mut Call) -> Option<()> {
        let model = view.data.model();
        let share = if matches!(action.change, Change::Link(_)) { 0.1 } else { 0.85 };
        let linked = self.rng.pick(&view.relatives(hop, near)).copied().filter(|_| self.rng.chance(share));
        give(model, call, &model.reference(hop), linked.or_else(|| self.relative(view, hop))?);
        Some(())
    }

    /// Gives an update's new values and amounts, some of them as `key`'s record has them already.
    fn changes(&mut self, view: View<'_>, action: &Action, key: Option<&Key>, call: &mut Call) -> Option<()> {
        let Change::Update { set, increment } = &action.change else { return Some(()) };
        let model = view.data.model();
        for part in set {
            match (key.and_then(|key| view.data.get(action.entity, key)).filter(|_| self.rng.chance(UNCHANGED)), *part)
            {
                (Some(record), part) => {
                    let of_part = record.iter().filter(|(path, _)| match part {
                        KeyPart::Field(field) => **path == Path::own(field),
                        KeyPart::Reference(hop) => path.hops.first() == Some(&hop),
                    });
                    call.values.extend(of_part.map(|(path, value)| (model.spell(path), value.clone())));
                }
                (None, KeyPart::Field(field)) => {
                    _ = call.values.insert(model[field].name.clone(), self.field(view, field))
                }
                (None, KeyPart::Reference(hop)) => self.point(view, hop, call)?,
            }
        }
        for field in increment {
            call.values.insert(model[*field].name.clone(), self.amount(&model[*field]));
        }
        Some(())
    }
}

fn give(model: &Model, call: &mut Call, paths: &[Path], values: &[Value]) {
    call.values.extend(paths.iter().map(|path| model.spell(path)).zip(values.iter().cloned()));
}

/// Whether a `where` of the write names the parameter, which then has one value for the whole call.
fn selects_by(write: &Write, name: &str) -> bool {
    let mut operands =
        write.actions().flat_map(|action| &action.conditions).flat_map(|condition| condition.test.operands());
    operands.any(|operand| matches!(operand, crate::model::Operand::Parameter(found) if found == name))
}
