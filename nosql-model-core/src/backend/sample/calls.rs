//! One call for each pattern: a read that finds as much as it can, and a write that applies.

use std::collections::{BTreeMap, BTreeSet};

use super::records::{Birth, Maker, TRIES, applied, give};
use super::values::nudged;
use crate::data::{Dataset, Key, View};
use crate::execute::call::Call;
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Change, Comparison, Condition, EntityId, Hop, KeyPart, Operand, Path, Query, Test, Write};

type Parameters = BTreeMap<String, Value>;

/// The records that an `also` inserts or links, where it can take several.
const ENTRIES: usize = 2;
const PREFIX_CHARACTERS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    view: View<'a>,
}

impl<'a> Caller<'a> {
    pub fn new(data: &'a Dataset, now: Timestamp) -> Self {
        Self { view: data.at(now) }
    }

    pub fn read(self, query: &Query) -> Call {
        let mut call = Call::new();
        call.parameters = self.best(query, &self.view.keys(query.entity), &Parameters::new()).1;
        call
    }

    /// The parameters, `given` among them, with which the query and its includes find the most of `keys`.
    fn best(self, query: &Query, keys: &[&'a Key], given: &Parameters) -> (usize, Parameters) {
        let witnesses = keys.iter().copied().map(Some).chain(keys.is_empty().then_some(None));
        let choices = witnesses.map(|witness| {
            let mut parameters = given.clone();
            self.bind(query.entity, witness, &query.conditions, &mut parameters);
            parameters
        });
        let score = |mut parameters: Parameters| {
            let mut found = keys.to_vec();
            found.retain(|key| self.view.meets(key, &query.conditions, &parameters));
            let mut score = found.len();
            for include in &query.includes {
                let reached: BTreeSet<&Key> =
                    found.iter().flat_map(|key| self.view.follow(key, &include.route)).collect();
                let (more, all) = self.best(&include.query, &Vec::from_iter(reached), &parameters);
                (score, parameters) = (score + more, all);
            }
            (score, parameters)
        };
        choices.collect::<BTreeSet<_>>().into_iter().map(score).max_by_key(|(score, _)| *score).unwrap_or_default()
    }

    /// Adds the parameters that `conditions` name, such that `witness` meets them, and any range is wide.
    fn bind(self, entity: EntityId, witness: Option<&'a Key>, conditions: &[Condition], parameters: &mut Parameters) {
        for Condition { term, test } in conditions {
            let of = |key: &'a Key| term.apply(&self.view.value(key, &term.path));
            let own = witness.map(of).unwrap_or_default();
            let mut all: Vec<Value> =
                self.view.keys(entity).into_iter().map(of).filter(|value| !value.is_null()).collect();
            all.sort();
            let (least, greatest) = (all.first().unwrap_or(&own), all.last().unwrap_or(&own));
            let other = all.iter().find(|value| **value != own);
            let beyond = |value: &Value, way| term.apply(&nudged(value, way, term.truncate));
            for (position, operand) in test.operands().enumerate() {
                let Operand::Parameter(name) = operand else { continue };
                parameters.entry(name.clone()).or_insert_with(|| match (test, position, &own) {
                    (Test::Compare(Comparison::AtLeast, _), ..) | (Test::Between(..), 0, _) => least.clone(),
                    (Test::Compare(Comparison::AtMost, _) | Test::Between(..), ..) => greatest.clone(),
                    (Test::Compare(Comparison::Greater, _), ..) => beyond(least, -1),
                    (Test::Compare(Comparison::Less, _), ..) => beyond(greatest, 1),
                    (Test::Compare(Comparison::NotEqual, _), ..) => other.cloned().unwrap_or_else(|| beyond(&own, 1)),
                    (Test::In(_), ..) => {
                        Value::List([&own].into_iter().chain(other).filter(|value| !value.is_null()).cloned().collect())
                    }
                    (Test::Contains(_), ..) => own.elements().first().cloned().unwrap_or_default(),
                    (Test::StartsWith(_), _, Value::Text(text)) => {
                        text.chars().take(PREFIX_CHARACTERS).collect::<String>().into()
                    }
                    _ => own.clone(),
                });
            }
        }
    }

    /// A call that applies, and the data that it leaves.
    pub fn write(self, maker: &mut Maker<'_>, write: &Write) -> Option<(Call, Dataset)> {
        let View { data, now } = self.view;
        let keys = maker.keys(data, write.action.entity);
        (0..TRIES.max(2 * keys.len())).find_map(|attempt| {
            let (mut call, written) =
                self.main(maker, &write.action, keys.get(attempt % keys.len().max(1)), attempt)?;
            let mut so_far = Write { also: Vec::new(), ..write.clone() };
            for action in &write.also {
                // After a delete, routes are followed as they were before it.
                let after = applied(data, &so_far, &call, now)?;
                let state = if write.action.change == Change::Delete { data } else { &after };
                let entries =
                    Caller::new(state, now).entries(maker, action, &written, &mut call.parameters, attempt)?;
                call.also.insert(action.label.clone(), entries);
                so_far.also.push(action.clone());
            }
            let after = applied(data, write, &call, now)?;
            Some((call, after))
        })
    }

    /// The inputs of a main action, and the key of a record that it writes.
    fn main(self, maker: &mut Maker<'_>, action: &Action, key: Option<&Key>, attempt: usize) -> Option<(Call, Key)> {
        let (model, entity) = (maker.model, action.entity);
        if let Change::Insert { .. } = action.change {
            let call = maker.record(self.view.data, entity, None, attempt)?;
            return maker.key(entity, &call).map(|key| (call, key));
        }
        let (mut call, key) = (Call::new(), key?);
        if action.conditions.is_empty() {
            give(model, &mut call, &model[entity].key, key);
        }
        match action.change {
            Change::Link(hop) | Change::Unlink(hop) => {
                give(model, &mut call, &model.reference(hop), self.far_ends(maker, action, hop, key).first()?);
            }
            _ => {
                let mut parameters = Parameters::new();
                self.change(maker, action, key, &mut call, &mut parameters)?;
                call.parameters = parameters;
            }
        }
        Some((call, key.clone()))
    }

    fn entries(
        self,
        maker: &mut Maker<'_>,
        action: &Action,
        written: &Key,
        parameters: &mut Parameters,
        attempt: usize,
    ) -> Option<Vec<Call>> {
        let (model, entity) = (maker.model, action.entity);
        // Later attempts ask for less, in case a bound or a key leaves no room for more.
        let most = if attempt < TRIES / 2 { ENTRIES } else { 1 };
        match (&action.change, action.route.split_last()) {
            (Change::Insert { .. }, Some((hop, base))) => {
                let Some(parent) = self.view.follow(written, base).pop_first() else { return Some(Vec::new()) };
                let birth = |elder| Birth { hop: hop.reversed(), parent, elder };
                let entry = |elder| maker.record(self.view.data, entity, Some(birth(elder)), attempt);
                (0..if model.is_many(*hop) { most } else { 1 }).map(entry).collect()
            }
            (Change::Link(hop) | Change::Unlink(hop), _) => {
                let Some(near) = self.view.follow(written, &action.route).pop_first() else { return Some(Vec::new()) };
                let entry = |far: &Key| {
                    let mut entry = Call::new();
                    give(model, &mut entry, &model[entity].key, near);
                    give(model, &mut entry, &model.reference(*hop), far);
                    entry
                };
                Some(self.far_ends(maker, action, *hop, near).iter().take(most).map(entry).collect())
            }
            _ => {
                let reached = self.view.follow(written, &action.route).pop_first().cloned();
                let witness = reached.or_else(|| maker.keys(self.view.data, entity).into_iter().next())?;
                let mut entry = Call::new();
                self.change(maker, action, &witness, &mut entry, parameters)?;
                Some(vec![entry])
            }
        }
    }

    /// The records that a link can add to `near`, or an unlink remove.
    fn far_ends(self, maker: &Maker<'_>, action: &Action, hop: Hop, near: &Key) -> Vec<Key> {
        let linked: Vec<Key> = self.view.relatives(hop, near).into_iter().cloned().collect();
        if matches!(action.change, Change::Unlink(_)) {
            return linked;
        }
        maker.with_room(self.view.data, hop).into_iter().filter(|key| key != near && !linked.contains(key)).collect()
    }

    /// The parameters of an update or delete that `key`'s record meets, and new values for it.
    fn change(
        self,
        maker: &mut Maker<'_>,
        action: &Action,
        key: &Key,
        call: &mut Call,
        parameters: &mut Parameters,
    ) -> Option<()> {
        let (model, entity) = (maker.model, action.entity);
        let key = self.view.keys(entity).into_iter().find(|found| *found == key)?;
        self.bind(entity, Some(key), &action.conditions, parameters);
        self.bind(entity, Some(key), &action.require, parameters);
        let Change::Update { set, increment } = &action.change else { return Some(()) };
        let serial = maker.serial(entity);
        for part in set {
            match *part {
                KeyPart::Field(field) => {
                    let old = self.view.value(key, &Path::own(field));
                    let new = (serial..serial + TRIES).map(|serial| maker.value(field, serial)).find(|new| *new != old);
                    call.values.insert(model[field].name.clone(), new.unwrap_or(old));
                }
                KeyPart::Reference(hop) => {
                    let old = self.view.relatives(hop, key);
                    let others = maker.with_room(self.view.data, hop);
                    let new = others.iter().find(|other| *other != key && !old.contains(other));
                    give(model, call, &model.reference(hop), new.or(old.first().copied())?);
                }
            }
        }
        for field in increment {
            call.values.insert(model[*field].name.clone(), Value::Int(1).fit(&model[*field].ty).ok()?);
        }
        Some(())
    }
}
