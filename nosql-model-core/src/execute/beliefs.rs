//! Bringing a working set up to date with what a later reading shows.

use super::working_set::{Event, Identity, Time, WorkingSet};
use crate::model::value::Value;
use crate::model::{FieldId, Hop, Path};
use crate::plan::PreRead;
use crate::storage::structure::Row;

impl<'m> WorkingSet<'m> {
    /// Learns the rows of a read, and returns their records.
    pub(super) fn learn_rows(&mut self, read: &PreRead, rows: &[Row]) -> Vec<Identity> {
        let records =
            rows.iter().filter_map(|row| self.take_in(&read.mapping, row, row.len() - read.mapping.includes()));
        let records = records.collect();
        self.learn_gone();
        records
    }

    /// Learns the answer to a read of one record.
    pub(super) fn learn_record(&mut self, read: &PreRead, record: &Identity, rows: &[Row]) {
        let record = self.name(record.0, record.1.clone());
        if self.learn_rows(read, rows).is_empty() {
            self.learn_missing(record);
        } else {
            self.found.insert(record);
        }
    }

    pub(super) fn learn_pair(&mut self, near: &Identity, hop: Hop, far: &Identity, is_linked: bool) {
        let [near, far] = [near, far].map(|(entity, key)| self.name(*entity, key.clone()));
        if is_linked {
            self.learn_link(&near, hop, &far);
        }
        self.pairs.insert((near, hop, far), is_linked);
    }

    /// Learns what `known` has of a record that has gone: its values, and what it referred to.
    pub(super) fn learn_former(&mut self, known: &WorkingSet<'_>, record: &Identity) {
        let model = self.model;
        for (field, value) in known.before.fields.get(record).into_iter().flatten() {
            self.learn(record, *field, value.clone());
        }
        for hop in model[record.0].hops.iter().filter(|hop| model.holds(**hop)) {
            for (entity, key) in known.relatives(Time::Before, record, *hop) {
                let relative = self.name(*entity, key.clone());
                self.learn_link(record, *hop, &relative);
            }
        }
    }

    /// Whether a stored record could be the one that `inserted` makes: they agree in all that no write changes.
    pub(super) fn could_be(&self, inserted: &WorkingSet<'_>, record: &Identity) -> bool {
        self.model.record_paths(record.0).iter().filter(|path| !self.model.is_mutable(path)).all(|path| {
            let [stored, new] = [self, inserted].map(|it| it.value(Time::After, record, &path.hops, path.field));
            stored.zip(new).is_none_or(|(stored, new)| stored == new)
        })
    }

    /// The outer values of a read of one record: its key, and what else places its home.
    pub(super) fn locate(&self, record: &Identity, read: &PreRead) -> Option<Vec<Value>> {
        let value = |path: &Path| {
            let at = |time| self.value(time, record, &path.hops, path.field).filter(|value| !value.is_null());
            at(Time::After).or_else(|| at(Time::Before))
        };
        record.1.iter().cloned().map(Some).chain(read.locator.iter().map(value)).collect()
    }

    /// The records that this write deletes.
    pub(super) fn deleted(&self) -> impl Iterator<Item = &Identity> {
        self.events.iter().filter_map(|event| match event {
            Event::Existence(record) if !self.exists(Time::After, record) => Some(record),
            _ => None,
        })
    }

    /// Whether one record now names or is linked to another, even if that is gone.
    pub(super) fn is_tied(&self, from: &Identity, hop: Hop, to: &Identity) -> bool {
        self.after.relatives.get(from).and_then(|hops| hops.get(&hop)).is_some_and(|known| known.contains(to))
    }

    /// Takes a record to have been there before, so that the rows which came from it can be found.
    pub(super) fn suppose(&mut self, record: &Identity) {
        self.before.missing.remove(record);
    }

    /// A working set that starts where this one ends.
    pub(super) fn advanced(&self) -> Self {
        Self { before: self.after.clone(), after: self.after.clone(), ..Self::new(self.model) }
    }

    /// A working set that goes from where this one ends to what `fresh` shows, as if by a write.
    pub(super) fn moved_on(&self, fresh: &WorkingSet<'_>) -> Self {
        let (model, mut next) = (self.model, self.advanced());
        let is_there = |record: &Identity| fresh.exists(Time::After, record);
        for (record, fields) in fresh.after.fields.iter().filter(|(record, _)| is_there(record)) {
            next.name(record.0, record.1.clone());
            for (field, value) in fields {
                next.learn(record, *field, value.clone());
                if next.after.fields[record][field] != *value {
                    next.set(record, *field, value.clone());
                }
            }
        }
        for (record, hops) in fresh.after.relatives.iter().filter(|(record, _)| is_there(record)) {
            for (hop, now) in hops.iter().filter(|(hop, _)| model.holds(**hop)) {
                match (self.after.relatives.get(record).and_then(|hops| hops.get(hop)), now.first()) {
                    (Some(believed), _) if believed == now => {}
                    (Some(_), relative) => next.refer(record, *hop, relative),
                    (None, Some(relative)) => next.learn_link(record, *hop, relative),
                    (None, None) => next.learn_nothing(record, *hop),
                }
            }
        }
        // An only child has no row of its own to put right: its values are in those of its parent.
        for (record, hops) in fresh.after.relatives.iter().filter(|(record, _)| is_there(record)) {
            for (hop, now) in hops.iter().filter(|(hop, _)| !model.holds(**hop) && !model.is_many(**hop)) {
                let Some(believed) = self.after.relatives.get(record).and_then(|hops| hops.get(hop)) else { continue };
                believed.difference(now).for_each(|child| next.relink(record, *hop, child, false));
                now.difference(believed).for_each(|child| next.relink(record, *hop, child, true));
            }
        }
        for ((record, hop), members) in &fresh.lists {
            members.iter().for_each(|member| next.learn_link(record, *hop, member));
            for left in self.relatives(Time::After, record, *hop).filter(|relative| !members.contains(*relative)) {
                if model.is_link(*hop) {
                    next.relink(record, *hop, left, false);
                } else if model.is_deleted(left.0) && !model.is_repointed(*hop) {
                    next.set_existence(left, false);
                }
            }
        }
        for ((near, hop, far), is_linked) in &fresh.pairs {
            if self.is_tied(near, *hop, far) != *is_linked {
                next.relink(near, *hop, far, *is_linked);
            }
        }
        fresh.found.iter().for_each(|record| next.set_existence(record, true));
        fresh.after.missing.iter().for_each(|record| next.set_existence(record, false));
        next
    }

    fn set_existence(&mut self, record: &Identity, exists: bool) {
        let is_changed =
            if exists { self.after.missing.remove(record) } else { self.after.missing.insert(record.clone()) };
        self.events.extend(is_changed.then(|| Event::Existence(record.clone())));
    }

    /// Whether an event falls on the value at the end of a to-one path, though it may leave that as it was.
    pub(super) fn touches(&self, record: &Identity, hops: &[Hop], field: FieldId) -> bool {
        let has = |event| self.events.contains(&event);
        has(Event::Existence(record.clone()))
            || match hops.split_first() {
                None => has(Event::Field(record.clone(), field)),
                Some((hop, rest)) => {
                    has(Event::Reference(record.clone(), *hop))
                        || self.relatives(Time::After, record, *hop).any(|relative| self.touches(relative, rest, field))
                }
            }
    }
}
