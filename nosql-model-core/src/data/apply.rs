//! What a write does to the normalized data.

use std::collections::{BTreeMap, BTreeSet};

use super::assigned::Assigner;
use super::dataset::key_in;
use super::view::{Parameters, has_values};
use super::{Dataset, Key, Stored, View};
use crate::execute::call::{Call, Outcome, Receipt, Record};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Cardinality, Change, EntityId, FieldId, Hop, KeyPart, Model, Path, Setting, Write};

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
        self.apply_for_receipt(write, call, now).map(|receipt| receipt.outcome)
    }

    /// As [`apply`](Self::apply), with all that the caller learns.
    pub fn apply_for_receipt(&mut self, write: &Write, call: &Call, now: Timestamp) -> Result<Receipt, BrokenPromise> {
        let attempt = Attempt::new(self, self.at(now).branch(write, call), now).through(call)?;
        let (receipt, data) = attempt.finish()?;
        *self = data;
        Ok(receipt)
    }

    /// Applies one of several overlapping calls, whose references may so come to name deleted records.
    pub(crate) fn apply_among(
        &mut self,
        write: &Write,
        call: &Call,
        now: Timestamp,
        overlap: &mut Overlap,
    ) -> Kept<Receipt> {
        let write = self.at(now).branch(write, call);
        let attempt =
            Attempt { may_dangle: true, overlap: overlap.clone(), ..Attempt::new(self, write, now) }.through(call)?;
        let (groups, written) = (attempt.groups(), attempt.written.clone());
        let (receipt, data) = attempt.finish()?;
        if receipt.outcome == Outcome::Applied {
            overlap.untrimmed.iter_mut().for_each(|untrimmed| untrimmed.extend(groups.iter().cloned()));
            let main = &write.action;
            let is_reordered = |queue: &Action| {
                queue.limit.is_some()
                    && queue.entity == main.entity
                    && queue.order.iter().any(|(path, _)| main.changes(path.first_part()))
            };
            if main.limit.is_some() || self.model.writes().iter().any(|write| is_reordered(&write.action)) {
                overlap.moved.extend(written.into_iter().map(|key| (main.entity, key)));
            }
        }
        *self = data;
        Ok(receipt)
    }

    /// Deletes what is beyond the caps of groups that `write` has left untrimmed.
    pub(crate) fn trim(&mut self, write: &Write, groups: &[Group], now: Timestamp) -> Kept {
        let mut attempt = Attempt::new(self, write, now);
        attempt.trim(groups)?;
        *self = attempt.data;
        Ok(())
    }
}

/// A group of a capped entity, as the parameters of its trim.
pub(crate) type Group = (EntityId, Parameters);

/// The ways in which overlapping calls may differ from the same calls made one after the other.
#[derive(Clone, Default)]
pub(crate) struct Overlap {
    /// If set, a call leaves its trims for later, and notes their groups here.
    pub(crate) untrimmed: Option<Vec<Group>>,
    /// The records that calls have taken from a queue, or moved in it.
    moved: BTreeSet<(EntityId, Key)>,
    /// Whether a write with a limit passes over those.
    pub(crate) skips_moved: bool,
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
    write: &'a Write,
    data: Dataset,
    now: Timestamp,
    /// The records of the main action.
    written: Vec<Key>,
    /// For each action so far, the records that it has changed.
    changed: Vec<Vec<Key>>,
    /// The last values of each record that has been deleted.
    last: BTreeMap<(EntityId, Key), Stored>,
    /// The records that were live when they were deleted.
    deleted: Vec<(EntityId, Key)>,
    /// The records that met another's unique value.
    clashed: Vec<(EntityId, Key)>,
    key_taken: bool,
    unmet: bool,
    lacks_parent: bool,
    may_dangle: bool,
    overlap: Overlap,
}

impl<'a> Attempt<'a> {
    pub fn new(before: &'a Dataset, write: &'a Write, now: Timestamp) -> Self {
        let (written, changed, last, deleted, clashed) = Default::default();
        Self {
            before,
            write,
            changed,
            last,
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
            overlap: Overlap::default(),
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

    fn through(mut self, call: &Call) -> Kept<Self> {
        self.write.actions().try_for_each(|action| self.step(action, call)).map(|()| self)
    }

    pub fn step(&mut self, action: &Action, call: &Call) -> Kept {
        self.changed.push(Vec::new());
        if action.label.is_empty() {
            self.written = self.main(action, call)?;
            return Ok(());
        }
        let (entity, entries) = (action.entity, call.also.get(&action.label).map_or(&[][..], Vec::as_slice));
        if self.written.is_empty() {
            // A duplicate can lack a parent too.
            let model = self.model;
            let names = |hop: &&Hop| action.change == Change::Link(**hop) || model.holds(**hop);
            for (hop, entry) in
                model[entity].hops.iter().filter(names).flat_map(|hop| entries.iter().map(move |entry| (*hop, entry)))
            {
                let far = self.key(entry, &model.reference(hop), entity).ok().flatten().filter(|_| self.key_taken);
                self.lacks_parent |= far.is_some_and(|far| !self.view().is_live(model.target(hop), &far));
            }
            return Ok(());
        }
        let start = action.route.first().map_or(entity, |hop| self.model.source(*hop));
        let expired = |key| self.data.get(start, key).is_some() && !self.view().is_live(start, key);
        self.promise(!self.written.iter().any(expired), start, "`also` starts from a record that has expired")?;
        let is_undone = |key| self.data.get(start, key).is_none() && !self.before.is_live(start, key, self.now);
        self.promise(!self.written.iter().any(is_undone), start, "`also` starts from a record that came and went")?;
        for (id, _) in self.model.entities().filter(|(_, entity)| entity.retention.is_some()) {
            let lapsed = |(key, _)| self.before.is_live(id, key, self.now) && !self.view().is_live(id, key);
            self.promise(!self.data.records(id).any(lapsed), id, "`also` follows an action that expired a record")?;
        }
        match (&action.change, action.route.split_last()) {
            (Change::Insert { .. }, Some((hop, base))) => {
                let (parents, paths) =
                    (self.reach(base, self.model.source(*hop)), self.model.reference(hop.reversed()));
                for entry in entries {
                    let parent = self.anchor(&parents, &paths, entry, entity)?;
                    let mut record = self.assigned(action, entry, None)?;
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
                keys.retain(|key| self.view().admits(key, action.clause(), &call.parameters));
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
                let record = self.assigned(action, call, None)?;
                let key = self.insert(entity, record, self.model.checks_key(action))?;
                // The record that has the key is not the written one, so no route starts from it.
                return Ok(if self.key_taken { Vec::new() } else { vec![key] });
            }
            Change::Link(hop) | Change::Unlink(hop) => {
                let near = key()?;
                self.link(action, *hop, &near, call)?;
                return Ok(vec![near]);
            }
            _ if action.is_by_key() => {
                let keys: Vec<Key> = Some(key()?).into_iter().filter(|key| self.view().is_live(entity, key)).collect();
                let whole = |key| self.model[entity].key.iter().all(|path| !self.view().value(key, path).is_null());
                self.promise(keys.iter().all(whole), entity, "the key names a relative that has expired")?;
                keys
            }
            _ => self.matching(action, &call.parameters),
        };
        self.change(action, &keys.iter().map(|key| (key.clone(), call.clone())).collect::<Vec<_>>())?;
        Ok(keys)
    }

    /// The records that a main action's `where`, order and limit pick.
    fn matching(&self, action: &Action, parameters: &Parameters) -> Vec<Key> {
        let (view, entity) = (self.view(), action.entity);
        let mut keys = view.keys(entity);
        keys.retain(|key| view.admits(key, action.clause(), parameters));
        if self.overlap.skips_moved && action.limit.is_some() {
            keys.retain(|key| !self.overlap.moved.contains(&(entity, Key::clone(key))));
        }
        let value = |key: &Key, path: &Path| self.data.get(entity, key).and_then(|record| record.get(path));
        for (path, descends) in action.order.iter().rev() {
            keys.sort_by(|a, b| {
                if *descends { value(b, path).cmp(&value(a, path)) } else { value(a, path).cmp(&value(b, path)) }
            });
        }
        keys.into_iter().skip(action.spared.unwrap_or(0)).take(action.limit.unwrap_or(usize::MAX)).cloned().collect()
    }

    /// The record that an insert makes, or that an update makes of `old`.
    fn assigned(&self, action: &Action, call: &Call, old: Option<&Stored>) -> Kept<Stored> {
        let is_whole = old.is_none() || self.write.creation.is_some();
        let record = Assigner { model: self.model, action, call, now: self.now, is_whole }.record(old);
        record.or_else(|problem| self.given(None, action.entity, problem))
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
        let only = || reached.first().filter(|_| reached.len() == 1 && !self.key_taken).cloned();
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
        self.data.retire(entity, &key);
        self.put(entity, &key, record, &model[entity].hops)?;
        Ok(key)
    }

    /// Stores a record whose references along `pointed` are newly given.
    fn put(&mut self, entity: EntityId, key: &Key, record: Stored, pointed: &[Hop]) -> Kept {
        let model = self.model;
        let whole = |field: &FieldId| model[*field].optional || key_in(&record, &[Path::own(*field)]).is_some();
        self.promise(
            model.stated_fields(entity).all(|field| whole(&field)),
            entity,
            "a field that is not optional is absent",
        )?;
        self.data.store(entity, key, Some(record));
        self.note_change(key);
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

    fn note_change(&mut self, key: &Key) {
        self.changed.last_mut().into_iter().for_each(|keys| keys.push(key.clone()));
    }

    fn is_within_max(&self, hop: Hop, key: &Key) -> bool {
        self.model.side(hop).max.is_none_or(|max| self.data.tied(hop, key).len() as f64 <= max.get())
    }

    /// Whether another live record shares one of this one's unique lists.
    fn clashes(&self, entity: EntityId, key: &Key) -> Kept<bool> {
        let (view, Some(record)) = (self.view(), self.data.get(entity, key)) else { return Ok(false) };
        let mut clashes = false;
        for (list, filter) in self.model[entity].constraints() {
            let counts = |record: &Stored| has_values(record, filter, &Parameters::new());
            let Some(values) = key_in(record, list).filter(|_| counts(record)) else { continue };
            let same = |record: &Stored| {
                counts(record) && list.iter().zip(&*values).all(|(path, value)| record.get(path) == Some(value))
            };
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
        self.unmet |= inputs.iter().any(|(key, call)| !self.view().admits(key, action.requirement(), &call.parameters));
        for (key, call) in inputs {
            if action.change == Change::Delete {
                self.note_change(key);
                self.delete(entity, key);
                continue;
            }
            let record = self.assigned(action, call, self.data.get(entity, key))?;
            let is_given = |hop: &Hop| {
                *action.setting(KeyPart::Reference(*hop)) != Setting::IfGiven
                    || call.values.contains_key(&model.spell(&model.reference(*hop)[0]))
            };
            let pointed = Vec::from_iter(action.sets().iter().filter_map(|part| part.reference()).filter(is_given));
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
        self.last.extend(self.data.get(entity, key).map(|record| ((entity, key.clone()), record.clone())));
        self.data.store(entity, key, None);
    }

    /// For each action, what it returns of each record that it has changed.
    fn returned(&self) -> Vec<Vec<Record>> {
        let of_action = |(action, keys): (&Action, &Vec<Key>)| {
            let records = keys
                .iter()
                .filter_map(|key| self.data.get(action.entity, key).or(self.last.get(&(action.entity, key.clone()))));
            let named = |record: &Stored| {
                action.returning.iter().map(|path| (self.model.spell(path), record[path].clone())).collect()
            };
            records.map(named).collect()
        };
        self.write.actions().zip(&self.changed).map(of_action).collect()
    }

    /// The capped groups that the write has brought a record into.
    fn groups(&self) -> Vec<Group> {
        let model = self.model;
        let groups = self.write.actions().zip(&self.changed).flat_map(|(action, keys)| {
            let cap = model[action.entity].cap.as_ref().filter(|cap| cap.is_filled_by(action));
            keys.iter().filter_map(move |key| {
                let record = self.data.get(action.entity, key)?;
                Some((action.entity, cap?.per.iter().map(|path| (model.spell(path), record[path].clone())).collect()))
            })
        });
        groups.collect()
    }

    /// Deletes the records beyond their caps.
    fn trim(&mut self, groups: &[Group]) -> Kept {
        for (entity, group) in groups {
            if let Some(cap) = &self.model[*entity].cap {
                let beyond = self.matching(&cap.trim(self.model, *entity), group);
                self.promise(beyond.is_empty() || !self.write.action.is_loading, *entity, "a loader passes a cap")?;
                beyond.iter().for_each(|key| self.delete(*entity, key));
            }
        }
        Ok(())
    }

    /// How the call ends, and the data that it leaves.
    pub fn finish(mut self) -> Kept<(Receipt, Dataset)> {
        let (write, returned) = (self.write, self.returned());
        for (entity, key) in &self.clashed {
            self.promise(self.clashes(*entity, key)?, *entity, "a unique value is shared only midway")?;
        }
        for (action, keys) in write.actions().zip(&self.changed).filter(|(_, keys)| keys.len() > 1) {
            for (list, _) in self.model[action.entity].constraints() {
                let values = |data: &Dataset, key: &Key| key_in(data.get(action.entity, key)?, list);
                let is_handed_on = |to: &Key| {
                    values(&self.data, to).is_some_and(|new| {
                        keys.iter().any(|from| from != to && values(self.before, from).as_ref() == Some(&new))
                    })
                };
                self.promise(
                    !keys.iter().any(is_handed_on) || !self.clashed.is_empty(),
                    action.entity,
                    "a unique value passes between records that change together",
                )?;
            }
        }
        if self.overlap.untrimmed.is_none() {
            self.trim(&self.groups())?;
        }
        for (entity, key) in self.deleted.iter().filter(|(entity, key)| self.data.get(*entity, key).is_none()) {
            let may_dangle = |hop: &Hop| self.may_dangle && self.model.may_dangle(hop.reversed());
            let free = self.model[*entity]
                .hops
                .iter()
                .all(|hop| may_dangle(hop) || self.view().relatives(*hop, key).is_empty());
            self.promise(free, *entity, "something still points to a deleted record")?;
        }
        let duplicate = self.key_taken || !self.clashed.is_empty();
        let untested = self.key_taken && write.actions().any(|action| action.requires());
        let failures = [duplicate, self.unmet, self.lacks_parent].into_iter().filter(|failed| *failed).count();
        self.promise(!untested && failures < 2, write.action.entity, "the call fails in two ways")?;
        let failure = match () {
            _ if duplicate => Outcome::Duplicate,
            _ if self.unmet => Outcome::RequirementFailed,
            _ if self.lacks_parent => Outcome::MissingParent,
            _ if self.written.is_empty() && !write.action.blind => Outcome::NoMatch,
            _ => return Ok((Receipt::new(write, Outcome::Applied, returned), self.data)),
        };
        Ok((Receipt::new(write, failure, Vec::new()), self.before.clone()))
    }
}
