//! The records that a write knows of, as they were and as it leaves them.

use std::collections::{BTreeMap, BTreeSet};

use super::patch::Obstacle;
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Condition, Duration, EntityId, FieldId, Hop, KeyPart, Model, Operand, Path};
use crate::plan::RowMapping;
use crate::storage::structure::{StructureId, expires_apart, expiry_sources, is_perishable};

/// A record, by its entity and its key.
pub(super) type Identity = (EntityId, Vec<Value>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Time {
    Before,
    After,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    /// The record was inserted or deleted.
    Existence(Identity),
    Field(Identity, FieldId),
    /// A held reference was set, whether or not its old and new ends are known.
    Reference(Identity, Hop),
    /// A link from the first record to the second was made or broken.
    Link(Identity, Hop, Identity),
}

/// What a write does to a field where it is stored, whatever it has read of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Native {
    pub(super) amount: Option<Value>,
    /// How the stored value must stand to each of these.
    pub(super) bounds: Vec<(Comparison, Value)>,
}

/// What is known at one time. A to-one hop that has an entry is known, even to lead nowhere.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    pub(super) fields: BTreeMap<Identity, BTreeMap<FieldId, Value>>,
    pub(super) relatives: BTreeMap<Identity, BTreeMap<Hop, BTreeSet<Identity>>>,
    pub(super) missing: BTreeSet<Identity>,
}

impl Facts {
    fn relatives_mut(&mut self, record: &Identity, hop: Hop) -> &mut BTreeSet<Identity> {
        self.relatives.entry(record.clone()).or_default().entry(hop).or_default()
    }

    fn link(&mut self, from: &Identity, hop: Hop, to: &Identity) {
        self.relatives_mut(from, hop).insert(to.clone());
        self.relatives_mut(to, hop.reversed()).insert(from.clone());
    }

    fn unlink(&mut self, from: &Identity, hop: Hop, to: &Identity) {
        self.relatives_mut(from, hop).remove(to);
        self.relatives_mut(to, hop.reversed()).remove(from);
    }
}

#[derive(Clone, Debug)]
pub(super) struct WorkingSet<'m> {
    pub(super) model: &'m Model,
    pub(super) before: Facts,
    pub(super) after: Facts,
    /// The links that are only taken to have been there, from their `from` end.
    pub(super) assumed: BTreeSet<(Identity, Hop, Identity)>,
    /// The written record's values that were not read, but that its guard is to check.
    pub(super) assumed_paths: Vec<Path>,
    /// All the live relatives along a hop, where a read has given them.
    pub(super) lists: BTreeMap<(Identity, Hop), BTreeSet<Identity>>,
    /// Whether each pair that was looked for is linked.
    pub(super) pairs: BTreeMap<(Identity, Hop, Identity), bool>,
    /// The records that were looked for by their keys, and are there.
    pub(super) found: BTreeSet<Identity>,
    /// Whether a new record takes the place of any that has its key.
    pub(super) overwrites: bool,
    /// The records that a read has shown to be there.
    pub(super) seen: BTreeSet<Identity>,
    pub(super) events: BTreeSet<Event>,
    /// The records whose stored rows must still be as they were read.
    pub(super) guarded: BTreeSet<Identity>,
    /// The records that only have to be there at the commit, each with its home.
    pub(super) checked: Vec<(StructureId, Identity)>,
    pub(super) native: BTreeMap<(Identity, FieldId), Native>,
    /// The new records whose keys must be free, with what it means if they are not.
    pub(super) claimed: BTreeMap<Identity, Obstacle>,
    /// The links that were looked for, and must still be as they were found.
    pub(super) probed: BTreeSet<(Identity, Hop, Identity)>,
}

impl<'m> WorkingSet<'m> {
    pub(super) fn new(model: &'m Model) -> Self {
        let (before, after, assumed, assumed_paths, lists, pairs, found, overwrites) = Default::default();
        let (seen, events, guarded, native, claimed, probed) = Default::default();
        Self {
            model,
            before,
            after,
            assumed,
            assumed_paths,
            lists,
            pairs,
            found,
            overwrites,
            seen,
            events,
            guarded,
            checked: Vec::new(),
            native,
            claimed,
            probed,
        }
    }

    fn at(&self, time: Time) -> &Facts {
        if time == Time::Before { &self.before } else { &self.after }
    }

    pub(super) fn exists(&self, time: Time, record: &Identity) -> bool {
        !self.at(time).missing.contains(record)
    }

    /// The known relatives that exist. Those of a to-many hop are only as complete as the plan made them.
    pub(super) fn relatives(&self, time: Time, record: &Identity, hop: Hop) -> impl Iterator<Item = &Identity> {
        let known = self.at(time).relatives.get(record).and_then(|hops| hops.get(&hop));
        known.into_iter().flatten().filter(move |relative| self.exists(time, relative))
    }

    pub(super) fn is_linked(&self, time: Time, from: &Identity, hop: Hop, to: &Identity) -> bool {
        let known = self.at(time).relatives.get(from).and_then(|hops| hops.get(&hop));
        known.is_some_and(|relatives| relatives.contains(to)) && self.exists(time, from) && self.exists(time, to)
    }

    pub(super) fn along(
        &self,
        time: Time,
        start: impl IntoIterator<Item = Identity>,
        route: &[Hop],
    ) -> BTreeSet<Identity> {
        route.iter().fold(start.into_iter().collect(), |records, hop| {
            records.iter().flat_map(|record| self.relatives(time, record, *hop)).cloned().collect()
        })
    }

    /// The records that a route now leads to. From one that this write has deleted, it goes on as it did before.
    pub(super) fn onward(&self, start: &[Identity], route: &[Hop], now: Timestamp) -> BTreeSet<Identity> {
        route.iter().fold(start.iter().cloned().collect(), |records, hop| {
            let relatives = records.iter().flat_map(|record| {
                let is_deleted = self.exists(Time::Before, record) && !self.exists(Time::After, record);
                self.relatives(if is_deleted { Time::Before } else { Time::After }, record, *hop)
            });
            relatives.filter(|relative| !self.is_born_expired(relative, now)).cloned().collect()
        })
    }

    fn is_born_expired(&self, record: &Identity, now: Timestamp) -> bool {
        let has_passed = |(path, keep): (Path, Duration)| {
            let time = self.value(Time::After, record, &path.hops, path.field).and_then(|value| value.as_time());
            time.is_some_and(|time| time.plus_millis(keep.millis()) <= now)
        };
        !self.exists(Time::Before, record) && expiry_sources(self.model, record.0).into_iter().any(has_passed)
    }

    /// The value at the end of a to-one path as a structure stores it; `None` if it is not known.
    pub(super) fn value(&self, time: Time, record: &Identity, hops: &[Hop], field: FieldId) -> Option<Value> {
        let facts = self.at(time);
        let Some((hop, rest)) = hops.split_first() else { return facts.fields.get(record)?.get(&field).cloned() };
        let Some(relatives) = facts.relatives.get(record).and_then(|known| known.get(hop)) else {
            let is_new = !self.exists(Time::Before, record) && self.exists(Time::After, record);
            return is_new.then_some(Value::Null);
        };
        // A reference stays in its record when what it refers to is gone.
        let is_reference = || {
            self.model.holds(*hop)
                && self.model[self.model.target(*hop)].key.contains(&Path { hops: rest.to_vec(), field })
        };
        match relatives.iter().find(|relative| self.exists(time, relative) || is_reference()) {
            Some(relative) => self.value(time, relative, rest, field),
            None => Some(Value::Null),
        }
    }

    /// Whether a record now meets `conditions`, where those that share a to-many hop speak of one relative.
    /// `None` if a value is not known.
    pub(super) fn meets<'a>(
        &self,
        record: Option<&Identity>,
        conditions: &[(&'a [Hop], &'a Condition)],
        resolve: &impl Fn(&'a Operand) -> &'a Value,
    ) -> Option<bool> {
        let is_own = |(hops, condition): &(&[Hop], &Condition)| {
            hops.is_empty() || self.model.outlives_delete(hops, condition.term.path.field)
        };
        let (own, conditions): (Vec<_>, Vec<_>) = conditions.iter().copied().partition(is_own);
        for (hops, condition) in own {
            let field = condition.term.path.field;
            let value = record.map_or(Some(Value::Null), |record| self.value(Time::After, record, hops, field))?;
            if !condition.test.holds(&condition.term.apply(&value), resolve) {
                return Some(false);
            }
        }
        let hops: BTreeSet<Hop> = conditions.iter().filter_map(|(hops, _)| hops.first().copied()).collect();
        let along = |hop: Hop| {
            let beyond =
                conditions.iter().filter_map(|(hops, condition)| Some((hops.strip_prefix(&[hop])?, *condition)));
            let beyond: Vec<_> = beyond.collect();
            let mut relatives = record.into_iter().flat_map(|record| self.relatives(Time::After, record, hop));
            if self.model.is_many(hop) {
                relatives.try_fold(false, |any, relative| Some(any || self.meets(Some(relative), &beyond, resolve)?))
            } else {
                self.meets(relatives.next(), &beyond, resolve)
            }
        };
        hops.into_iter().try_fold(true, |all, hop| Some(all && along(hop)?))
    }

    /// Learns what a record's key tells: its key fields, and the records that its key refers to.
    pub(super) fn name(&mut self, entity: EntityId, key: Vec<Value>) -> Identity {
        let (model, record) = (self.model, (entity, key));
        if self.after.fields.contains_key(&record) {
            return record;
        }
        self.after.fields.insert(record.clone(), BTreeMap::new());
        let paths = || model[entity].key.iter().zip(&record.1);
        for part in &model[entity].key_parts {
            match part {
                KeyPart::Field(field) => {
                    let value = paths().find(|(path, _)| **path == Path::own(*field)).map(|(_, value)| value.clone());
                    self.learn(&record, *field, value.unwrap_or_default());
                }
                KeyPart::Reference(hop) => {
                    let key =
                        paths().filter(|(path, _)| path.hops.first() == Some(hop)).map(|(_, value)| value.clone());
                    let relative = self.name(model.target(*hop), key.collect());
                    self.learn_link(&record, *hop, &relative);
                }
            }
        }
        record
    }

    /// Learns a value that is not known yet.
    pub(super) fn learn(&mut self, record: &Identity, field: FieldId, value: Value) {
        self.before.fields.entry(record.clone()).or_default().entry(field).or_insert_with(|| value.clone());
        self.after.fields.entry(record.clone()).or_default().entry(field).or_insert(value);
    }

    /// Learns that a link was there. It still is, unless this write has changed it.
    pub(super) fn learn_link(&mut self, from: &Identity, hop: Hop, to: &Identity) {
        let (child, held, parent) = if hop.forward { (to, hop.reversed(), from) } else { (from, hop, to) };
        let is_known = |facts: &Facts| {
            facts
                .relatives
                .get(child)
                .and_then(|hops| hops.get(&held))
                .is_some_and(|known| self.model.holds(held) || known.contains(parent))
        };
        let is_changed = self.events.contains(&Event::Link(from.clone(), hop, to.clone()))
            || self.events.contains(&Event::Link(to.clone(), hop.reversed(), from.clone()));
        let (was, is) = (is_known(&self.before), is_known(&self.after));
        if !was && !is_changed {
            self.before.link(from, hop, to);
        }
        if !is && !is_changed {
            self.after.link(from, hop, to);
        }
    }

    /// Takes a link to have been there, or not, so that changing it writes its rows. What was read overrules that.
    pub(super) fn assume_link(&mut self, from: &Identity, hop: Hop, to: &Identity, was_there: bool) {
        let link =
            if hop.forward { (from.clone(), hop, to.clone()) } else { (to.clone(), hop.reversed(), from.clone()) };
        if was_there && !self.is_linked(Time::Before, from, hop, to) {
            self.before.link(from, hop, to);
            self.assumed.insert(link);
        } else if !was_there && self.assumed.remove(&link) {
            self.before.unlink(from, hop, to);
        }
    }

    pub(super) fn learn_nothing(&mut self, record: &Identity, hop: Hop) {
        self.before.relatives_mut(record, hop);
        self.after.relatives_mut(record, hop);
    }

    pub(super) fn learn_missing(&mut self, record: Identity) {
        self.before.missing.insert(record.clone());
        self.after.missing.insert(record);
    }

    /// Learns one row of a read, and returns its record, unless the row has none there.
    pub(super) fn take_in(&mut self, mapping: &RowMapping, row: &[Value], includes: usize) -> Option<Identity> {
        let key: Vec<Value> = mapping
            .key
            .iter()
            .map(|at| row.get(*at).filter(|value| !value.is_null()).cloned())
            .collect::<Option<_>>()?;
        let record = self.name(mapping.entity, key);
        self.seen.insert(record.clone());
        for (field, at) in &mapping.fields {
            self.learn(&record, *field, row.get(*at)?.clone());
        }
        for (hop, nested) in &mapping.selected {
            match self.take_in(nested, row, includes) {
                Some(relative) => self.learn_link(&record, *hop, &relative),
                None => self.learn_nothing(&record, *hop),
            }
        }
        for (hop, number, nested) in &mapping.included {
            let rows = row.get(includes + number)?.elements();
            let mut live = BTreeSet::new();
            for row in rows.iter().map(Value::elements) {
                let relative = self.take_in(nested, row, row.len() - nested.includes())?;
                self.learn_link(&record, *hop, &relative);
                live.insert(relative);
            }
            if rows.is_empty() && is_perishable(self.model, *hop) {
                self.learn_nothing(&record, *hop);
            }
            self.lists.entry((record.clone(), *hop)).or_default().extend(live);
        }
        Some(record)
    }

    /// Learns that the records which only references name, and which a list of relatives lacks, have gone.
    pub(super) fn learn_gone(&mut self) {
        let can_go =
            |hop: Hop| self.model.may_dangle(hop) || (!self.model.is_link(hop) && expires_apart(self.model, hop));
        let expiring = self.lists.iter().filter(|((_, hop), _)| can_go(*hop));
        let unlisted = expiring.flat_map(|((record, hop), live)| {
            self.relatives(Time::Before, record, *hop).filter(|relative| !live.contains(*relative))
        });
        for record in unlisted.cloned().collect::<Vec<_>>() {
            self.learn_missing(record);
        }
    }

    pub(super) fn insert(&mut self, record: &Identity) {
        if !self.events.contains(&Event::Existence(record.clone())) {
            self.before.missing.insert(record.clone());
        }
        self.after.missing.remove(record);
        self.events.insert(Event::Existence(record.clone()));
    }

    /// Deletes a record and what it is known to own.
    pub(super) fn delete(&mut self, record: &Identity) {
        let mut pending = vec![record.clone()];
        while let Some(record) = pending.pop() {
            for hop in self.model[record.0].hops.iter().filter(|hop| self.model.owns(**hop)) {
                pending.extend(self.relatives(Time::After, &record, *hop).cloned());
            }
            self.after.missing.insert(record.clone());
            self.events.insert(Event::Existence(record));
        }
    }

    /// Forgets all of a record, so that another with its key can be learned.
    pub(super) fn forget(&mut self, record: &Identity) {
        for facts in [&mut self.before, &mut self.after] {
            facts.fields.remove(record);
            facts.relatives.remove(record);
            facts.missing.remove(record);
        }
        self.events.remove(&Event::Existence(record.clone()));
    }

    /// Gives a new record's field its value.
    pub(super) fn fill(&mut self, record: &Identity, field: FieldId, value: Value) {
        self.after.fields.entry(record.clone()).or_default().insert(field, value);
    }

    /// Gives a new record's reference its end.
    pub(super) fn tie(&mut self, record: &Identity, hop: Hop, to: Option<&Identity>) {
        // A record that had this key, or still has it, may have been read.
        for old in self.after.relatives_mut(record, hop).clone() {
            self.after.unlink(record, hop, &old);
        }
        if let Some(to) = to {
            self.learn_vacant(to, hop.reversed());
            self.after.link(record, hop, to);
        }
    }

    /// Learns from the caller's promise that a parent which gets its one child had none, unless that is known.
    fn learn_vacant(&mut self, parent: &Identity, hop: Hop) {
        if !self.model.is_many(hop) {
            self.before.relatives_mut(parent, hop);
        }
    }

    pub(super) fn set(&mut self, record: &Identity, field: FieldId, value: Value) {
        self.fill(record, field, value);
        self.events.insert(Event::Field(record.clone(), field));
    }

    /// Takes a field's value as new, so that every copy of it is written.
    pub(super) fn renew(&mut self, record: &Identity, field: FieldId) {
        self.before.fields.get_mut(record).map(|fields| fields.remove(&field));
        self.events.insert(Event::Field(record.clone(), field));
    }

    /// Points a held reference at another record, or at none.
    pub(super) fn refer(&mut self, record: &Identity, hop: Hop, to: Option<&Identity>) {
        for old in self.after.relatives_mut(record, hop).clone() {
            self.relink(record, hop, &old, false);
        }
        if let Some(to) = to {
            self.learn_vacant(to, hop.reversed());
            self.relink(record, hop, to, true);
        }
        self.events.insert(Event::Reference(record.clone(), hop));
    }

    pub(super) fn relink(&mut self, from: &Identity, hop: Hop, to: &Identity, linked: bool) {
        if linked {
            self.after.link(from, hop, to)
        } else {
            self.after.unlink(from, hop, to)
        }
        self.events.insert(Event::Link(from.clone(), hop, to.clone()));
    }

    /// Whether this write changes the record itself.
    pub(super) fn changes(&self, record: &Identity) -> bool {
        let fields = self.model[record.0].fields.iter().map(|field| Event::Field(record.clone(), *field));
        let references = self.model[record.0].hops.iter().map(|hop| Event::Reference(record.clone(), *hop));
        fields.chain(references).any(|event| self.events.contains(&event))
    }
}
