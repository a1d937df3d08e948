//! What a write does to the normalized data.

use std::collections::BTreeSet;

use super::dataset::key_in;
use super::{Dataset, Key, Stored, View};
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Cardinality, Change, EntityId, FieldId, Hop, KeyPart, Model, Path, Write};

/// A call that a caller has promised not to make, or whose effect the model leaves open.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{entity}`: {problem}")]
#[non_exhaustive]
pub struct BrokenPromise {
    /// The entity whose record it concerns.
    pub entity: String,
    /// What the call does.
    pub problem: &'static str,
}

type Kept<T = ()> = Result<T, BrokenPromise>;

impl Dataset {
    /// Applies a call whose parameters are already in their types. Unless it ends as applied, nothing changes.
    pub fn apply(&mut self, write: &Write, call: &Call, now: Timestamp) -> Result<Outcome, BrokenPromise> {
        self.apply_with(write, call, now, false)
    }

    /// With `may_dangle`, a reference may come to name a deleted record, as it can when calls overlap.
    pub(crate) fn apply_with(&mut self, write: &Write, call: &Call, now: Timestamp, may_dangle: bool) -> Kept<Outcome> {
        let write = self.at(now).branch(write, call);
        let mut attempt = Attempt { may_dangle, ..Attempt::new(self, now) };
        write.actions().try_for_each(|action| attempt.step(action, call))?;
        let (outcome, data) = attempt.finish(write)?;
        *self = data;
        Ok(outcome)
    }
}

impl View<'_> {
    /// What a call of `write` comes to: for an upsert of a key that no record has, its insert.
    pub(super) fn branch<'w>(self, write: &'w Write, call: &Call) -> &'w Write {
        let (model, entity) = (self.data.model(), write.action.entity);
        let value = |path: &Path| call.values.get(&model.spell(path))?.fit(&model[path.field].ty).ok();
        let is_there = || {
            model[entity].key.iter().map(value).collect::<Option<Key>>().is_some_and(|key| self.is_live(entity, &key))
        };
        write.creation.as_deref().filter(|_| !is_there()).unwrap_or(write)
    }
}

/// A write under way. It goes on after a failure, to find out whether the call also fails in another way.
pub(super) struct Attempt<'a> {
    before: &'a Dataset,
    model: &'a Model,
    data: Dataset,
    now: Timestamp,
    /// The records of the main action.
    written: Vec<Key>,
    /// The records that were live when they were deleted.
    deleted: Vec<(EntityId, Key)>,
    /// The records that met another's unique value.
    clashed: Vec<(EntityId, Key)>,
    key_taken: bool,
    unmet: bool,
    lacks_parent: bool,
    may_dangle: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(before: &'a Dataset, now: Timestamp) -> Self {
        let (written, deleted, clashed) = Default::default();
        Self {
            before,
            model: before.model(),
            data: before.clone(),
            now,
            written,
            deleted,
            clashed,
            key_taken: false,
            unmet: false,
            lacks_parent: false,
            may_dangle: false,
        }
    }

    pub fn view(&self) -> View<'_> {
        self.data.at(self.now)
    }

    fn promise(&self, kept: bool, entity: EntityId, problem: &'static str) -> Kept {
        self.given(kept.then_some(()), entity, problem)
    }

    fn given<T>(&self, value: Option<T>, entity: EntityId, problem: &'static str) -> Kept<T> {
        value.ok_or_else(|| BrokenPromise { entity: self.model[entity].name.clone(), problem })
    }

    /// The live records of `entity` at the end of a route from the written ones. From a record that the write has
    /// deleted, the route goes on as it did before.
    pub fn reach(&self, route: &[Hop], entity: EntityId) -> Vec<Key> {
        let onward = |keys: BTreeSet<Key>, hop: &Hop| {
            let relatives = |key: &Key| {
                let data = if self.data.get(self.model.source(*hop), key).is_some() { &self.data } else { self.before };
                data.at(self.now).relatives(*hop, key)
            };
            keys.iter().flat_map(relatives).cloned().collect()
        };
        let keys = route.iter().fold(self.written.iter().cloned().collect(), onward);
        keys.into_iter().filter(|key| self.view().is_live(entity, key)).collect()
    }

    pub fn step(&mut self, action: &Action, call: &Call) -> Kept {
        if action.label.is_empty() {
            self.written = self.main(action, call)?;
            return Ok(());
        }
        if self.written.is_empty() {
            return Ok(());
        }
        let entity = action.entity;
        let start = action.route.first().map_or(entity, |hop| self.model.source(*hop));
        let expired = |key| self.data.get(start, key).is_some() && !self.view().is_live(start, key);
        self.promise(!self.written.iter().any(expired), start, "`also` starts from a record that has expired")?;
        let is_undone = |key| self.data.get(start, key).is_none() && !self.before.is_live(start, key, self.now);
        self.promise(!self.written.iter().any(is_undone), start, "`also` starts from a record that came and went")?;
        for (id, _) in self.model.entities().filter(|(_, entity)| entity.retention.is_some()) {
            let lapsed = |(key, _)| self.before.is_live(id, key, self.now) && !self.view().is_live(id, key);
            self.promise(!self.data.records(id).any(lapsed), id, "`also` follows an action that expired a record")?;
        }
        let entries = call.also.get(&action.label).map_or(&[][..], Vec::as_slice);
        match (&action.change, action.route.split_last()) {
            (Change::Insert { .. }, Some((hop, base))) => {
                let (parents, paths) =
                    (self.reach(base, self.model.source(*hop)), self.model.reference(hop.reversed()));
                for entry in entries {
                    let parent = self.anchor(&parents, &paths, entry, entity)?;
                    let mut record = self.values(entry, &self.model.record_paths(entity), entity)?;
                    record.extend(paths.iter().cloned().zip(parent.iter().cloned()));
                    self.insert(entity, record, self.model.checks_key(action))?;
                }
                Ok(())
            }
            (Change::Link(hop) | Change::Unlink(hop), _) => {
                let reached = self.reach(&action.route, entity);
                entries.iter().try_for_each(|entry| {
                    let near = self.anchor(&reached, &self.model[entity].key, entry, entity)?;
                    self.link(action, *hop, &near, entry)
                })
            }
            _ => {
                let keyed = entries.iter().map(|entry| Ok((self.key(entry, &self.model[entity].key, entity)?, entry)));
                let keyed = keyed.collect::<Kept<Vec<_>>>()?;
                let entry =
                    |key: Option<&Key>| keyed.iter().find(|(of, _)| of.as_ref() == key).map(|(_, entry)| *entry);
                let mut keys = self.reach(&action.route, entity);
                keys.retain(|key| self.view().meets(key, &action.conditions, &call.parameters));
                let inputs = keys.into_iter().map(|key| {
                    let mut input = entry(Some(&key)).or(entry(None)).cloned().unwrap_or_default();
                    input.parameters = call.parameters.clone().into_iter().chain(input.parameters).collect();
                    (key, input)
                });
                self.change(action, &inputs.collect::<Vec<_>>())
            }
        }
    }

    fn main(&mut self, action: &Action, call: &Call) -> Kept<Vec<Key>> {
        let entity = action.entity;
        let key = || self.given(self.key(call, &self.model[entity].key, entity)?, entity, "the key is not given");
        let keys = match &action.change {
            Change::Insert { .. } => {
                let record = self.values(call, &self.model.record_paths(entity), entity)?;
                let key = self.insert(entity, record, self.model.checks_key(action))?;
                // The record that has the key is not the written one, so no route starts from it.
                return Ok(if self.key_taken { Vec::new() } else { vec![key] });
            }
            Change::Link(hop) | Change::Unlink(hop) => {
                let near = key()?;
                self.link(action, *hop, &near, call)?;
                return Ok(vec![near]);
            }
            _ if action.conditions.is_empty() => {
                let keys: Vec<Key> = Some(key()?).into_iter().filter(|key| self.view().is_live(entity, key)).collect();
                let whole = |key| self.model[entity].key.iter().all(|path| !self.view().value(key, path).is_null());
                self.promise(keys.iter().all(whole), entity, "the key names a relative that has expired")?;
                keys
            }
            _ => {
                let view = self.view();
                view.keys(entity)
                    .into_iter()
                    .filter(|key| view.meets(key, &action.conditions, &call.parameters))
                    .cloned()
                    .collect()
            }
        };
        self.change(action, &keys.iter().map(|key| (key.clone(), call.clone())).collect::<Vec<_>>())?;
        Ok(keys)
    }

    fn values(&self, call: &Call, paths: &[Path], entity: EntityId) -> Kept<Stored> {
        let value = |path: &Path| {
            let given = call.values.get(&self.model.spell(path)).unwrap_or(&Value::Null);
            let fitted = given.fit(&self.model[path.field].ty).ok();
            Ok((path.clone(), self.given(fitted, entity, "a value is not of its type")?))
        };
        paths.iter().map(value).collect()
    }

    fn key(&self, call: &Call, paths: &[Path], entity: EntityId) -> Kept<Option<Key>> {
        Ok(key_in(&self.values(call, paths, entity)?, paths))
    }

    /// Which of the records that a route reached an entry hangs from.
    fn anchor(&self, reached: &[Key], paths: &[Path], entry: &Call, entity: EntityId) -> Kept<Key> {
        let only = || reached.first().filter(|_| reached.len() == 1).cloned();
        let key = self.key(entry, paths, entity)?.or_else(only).filter(|key| reached.contains(key));
        self.given(key, entity, "an entry hangs from no record that the route reaches")
    }

    fn insert(&mut self, entity: EntityId, record: Stored, checks_key: bool) -> Kept<Key> {
        let model = self.model;
        let key = self.given(key_in(&record, &model[entity].key), entity, "the key is not given")?;
        if self.view().is_live(entity, &key) {
            self.promise(checks_key && self.before.is_live(entity, &key, self.now), entity, "the key is not new")?;
            let mut parents = model[entity].hops.iter().filter(|hop| model.holds(**hop));
            let is_live = |hop: &Hop| {
                key_in(&record, &model.reference(*hop)).is_none_or(|key| self.view().is_live(model.target(*hop), &key))
            };
            let alive = self.data.end(entity, &record).is_none_or(|end| end > self.now) && parents.all(is_live);
            self.promise(alive, entity, "a record that is gone from the start has a taken key")?;
            self.key_taken = true;
            return Ok(key);
        }
        let named = model[entity].hops.iter().any(|hop| !model.holds(*hop) && !self.data.tied(*hop, &key).is_empty());
        self.promise(!named, entity, "the key is still named by the relatives of an earlier record")?;
        let stored_twice =
            self.data.get(entity, &key) != self.before.get(entity, &key) && self.data.get(entity, &key).is_some();
        self.promise(!stored_twice, entity, "the call stores one key twice")?;
        self.put(entity, &key, record, &model[entity].hops)?;
        Ok(key)
    }

    /// Stores a record whose references along `pointed` are newly given.
    fn put(&mut self, entity: EntityId, key: &Key, record: Stored, pointed: &[Hop]) -> Kept {
        let model = self.model;
        let whole = |field: &FieldId| model[*field].optional || key_in(&record, &[Path::own(*field)]).is_some();
        self.promise(model[entity].fields.iter().all(whole), entity, "a field that is not optional is absent")?;
        self.data.store(entity, key, Some(record));
        for hop in pointed.iter().filter(|hop| model.holds(**hop)) {
            let Some(parent) = self.data.tied(*hop, key).first() else {
                self.promise(model[hop.relationship].optional, entity, "a reference that is not optional is absent")?;
                continue;
            };
            if !self.view().is_live(model.target(*hop), parent) {
                let dangles = self.may_dangle && model.may_dangle(*hop);
                self.promise(model.checks_parent(*hop) || dangles, entity, "a reference leads to no live record")?;
                self.lacks_parent |= model.checks_parent(*hop);
                continue;
            }
            let alone = || self.view().relatives(hop.reversed(), parent).iter().all(|child| *child == key);
            let kept = model[hop.relationship].kind != Cardinality::OneToOne || alone();
            self.promise(
                kept && self.is_within_max(hop.reversed(), parent),
                entity,
                "a parent gets too many children",
            )?;
        }
        if self.clashes(entity, key)? {
            self.clashed.push((entity, key.clone()));
        }
        Ok(())
    }

    fn is_within_max(&self, hop: Hop, key: &Key) -> bool {
        self.model.side(hop).max.is_none_or(|max| self.data.tied(hop, key).len() as f64 <= max.get())
    }

    /// Whether another live record shares one of this one's unique lists.
    fn clashes(&self, entity: EntityId, key: &Key) -> Kept<bool> {
        let (view, Some(record)) = (self.view(), self.data.get(entity, key)) else { return Ok(false) };
        let mut clashes = false;
        for list in &self.model[entity].unique {
            let Some(values) = key_in(record, list) else { continue };
            let same = |record: &Stored| list.iter().zip(&*values).all(|(path, value)| record.get(path) == Some(value));
            if self
                .data
                .records(entity)
                .any(|(other, record)| other != key && same(record) && view.is_live(entity, other))
            {
                let live = view.is_live(entity, key) && list.iter().all(|path| !view.value(key, path).is_null());
                self.promise(live, entity, "a unique value is shared by way of what has expired")?;
                clashes = true;
            }
        }
        Ok(clashes)
    }

    fn link(&mut self, action: &Action, hop: Hop, near: &Key, call: &Call) -> Kept {
        let (entity, linked) = (action.entity, matches!(action.change, Change::Link(_)));
        let far =
            self.given(self.key(call, &self.model.reference(hop), entity)?, entity, "the far key is not given")?;
        for (hop, end) in [(hop.reversed(), near), (hop, &far)] {
            if linked && !self.view().is_live(self.model.target(hop), end) {
                self.promise(self.model.checks_parent(hop), entity, "a link has no live record at one end")?;
                self.lacks_parent = true;
            }
        }
        self.data.tie(hop, near, &far, linked);
        let within = self.is_within_max(hop, near) && self.is_within_max(hop.reversed(), &far);
        self.promise(within, entity, "a record gets too many links")
    }

    /// Updates or deletes records, each with its own inputs.
    fn change(&mut self, action: &Action, inputs: &[(Key, Call)]) -> Kept {
        let (model, entity) = (self.model, action.entity);
        self.unmet |= inputs.iter().any(|(key, call)| !self.view().meets(key, &action.require, &call.parameters));
        for (key, call) in inputs {
            let Change::Update { set, increment } = &action.change else {
                self.delete(entity, key);
                continue;
            };
            let mut record = self.data.get(entity, key).cloned().unwrap_or_default();
            let mut pointed = Vec::new();
            for part in set {
                let paths = match part {
                    KeyPart::Field(field) => vec![Path::own(*field)],
                    KeyPart::Reference(hop) => {
                        pointed.push(*hop);
                        model.reference(*hop)
                    }
                };
                record.extend(self.values(call, &paths, entity)?);
            }
            let paths: Vec<Path> = increment.iter().map(|field| Path::own(*field)).collect();
            for (path, amount) in self.values(call, &paths, entity)? {
                if let Some(value) = record.get_mut(&path).filter(|value| !value.is_null()) {
                    *value = self.given(value.checked_add(&amount), entity, "an increment is absent, or overflows")?;
                }
            }
            self.put(entity, key, record, &pointed)?;
        }
        Ok(())
    }

    fn delete(&mut self, entity: EntityId, key: &Key) {
        let model = self.model;
        if self.view().is_live(entity, key) {
            self.deleted.push((entity, key.clone()));
        }
        for hop in model[entity].hops.iter().filter(|hop| model.owns(**hop) || model.is_link(**hop)) {
            for other in self.data.tied(*hop, key).clone() {
                if model.is_link(*hop) {
                    self.data.tie(*hop, key, &other, false);
                } else {
                    self.delete(model.target(*hop), &other);
                }
            }
        }
        self.data.store(entity, key, None);
    }

    /// How the call ends, and the data that it leaves.
    pub fn finish(self, write: &Write) -> Kept<(Outcome, Dataset)> {
        for (entity, key) in self.deleted.iter().filter(|(entity, key)| self.data.get(*entity, key).is_none()) {
            let may_dangle = |hop: &Hop| self.may_dangle && self.model.may_dangle(hop.reversed());
            let free = self.model[*entity]
                .hops
                .iter()
                .all(|hop| may_dangle(hop) || self.view().relatives(*hop, key).is_empty());
            self.promise(free, *entity, "something still points to a deleted record")?;
        }
        for (entity, key) in &self.clashed {
            self.promise(self.clashes(*entity, key)?, *entity, "a unique value is shared only midway")?;
        }
        let duplicate = self.key_taken || !self.clashed.is_empty();
        let untested = self.key_taken && write.actions().any(|action| !action.require.is_empty());
        let failures = [duplicate, self.unmet, self.lacks_parent].into_iter().filter(|failed| *failed).count();
        self.promise(!untested && failures < 2, write.action.entity, "the call fails in two ways")?;
        let failure = match () {
            _ if duplicate => Outcome::Duplicate,
            _ if self.unmet => Outcome::RequirementFailed,
            _ if self.lacks_parent => Outcome::MissingParent,
            _ if self.written.is_empty() && !write.action.blind => Outcome::NoMatch,
            _ => return Ok((Outcome::Applied, self.data)),
        };
        Ok((failure, self.before.clone()))
    }
}
