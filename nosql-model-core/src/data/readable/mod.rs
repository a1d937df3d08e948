//! The style of scripts and reports: a few believable records, reads that find much, and writes that apply.

mod records;
mod text;
mod times;
mod values;
mod words;

use std::collections::BTreeSet;

pub(crate) use records::Readable;
pub(crate) use times::clock;
use values::nudged;

use super::generator::{Birth, Slot, Style, Target, Witness};
use super::view::Parameters;
use super::{Dataset, Generator, Key, Stored, View};
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Change, Comparison, Condition, EntityId, FieldId, Hop, Model, Query, Read, Test, Write};

/// The calls that are tried in search of one that keeps the model's promises.
const TRIES: usize = 12;
/// The records that an `also` inserts or links, where it can take several.
const ENTRIES: usize = 2;
const LINKS_EACH: usize = 2;
const PREFIX_CHARACTERS: usize = 3;

impl<'m> Generator<Readable<'m>> {
    /// The data is meant for the instant of [`clock`].
    pub(crate) fn readable(model: &'m Model) -> Self {
        Self::new(model, Readable::new(model))
    }

    /// The call that finds the most.
    pub(crate) fn best_read(&mut self, data: &Dataset, read: &Read, now: Timestamp) -> Call {
        let (view, keys) = (data.at(now), data.at(now).keys(read.query.entity));
        let witnesses = keys.iter().copied().map(Some).chain(keys.is_empty().then_some(None));
        let calls = witnesses.map(|key| self.read_at(view, read, &Witness::new(key, 0)));
        calls.max_by_key(|call| found(view, &read.query, keys.clone(), &call.parameters)).unwrap_or_default()
    }

    /// A call that applies, and the data that it leaves.
    pub(crate) fn applying(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Option<(Call, Dataset)> {
        (0..TRIES.max(2 * data.records(write.action.entity).len())).find_map(|attempt| {
            let target = self.style.target(data.at(now), write.aimed(), attempt)?;
            let tried = self.tried(data.at(now), write, &target).filter(|tried| tried.outcome == Outcome::Applied)?;
            Some((tried.call, tried.data))
        })
    }

    /// Calls that apply, about two for each record. A delete among them may leave references to its record.
    pub(crate) fn assorted(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Vec<Call> {
        let call = |attempt: usize| {
            let (view, action) = (data.at(now), if attempt.is_multiple_of(3) { write.aimed() } else { &write.action });
            let target = self.style.target(view, action, attempt)?;
            let tried = self.tried(view, write, &target).map(|tried| tried.call);
            let applies = |call: &Call| {
                data.clone()
                    .apply_among(write, call, now, &mut super::Overlap::default())
                    .is_ok_and(|it| it.outcome == Outcome::Applied)
            };
            tried.filter(applies).or_else(|| self.untried(view, write, &target).filter(applies))
        };
        (0..2 * data.records(write.action.entity).len().max(1)).filter_map(call).collect()
    }
}

/// How many records a query and its includes find among `keys`.
fn found<'a>(view: View<'a>, query: &Query, mut keys: Vec<&'a Key>, parameters: &Parameters) -> usize {
    keys.retain(|key| view.admits(key, query.clause(), parameters));
    let included = query.includes.iter().map(|include| {
        let reached: BTreeSet<&Key> = keys.iter().flat_map(|key| view.follow(key, &include.route)).collect();
        found(view, &include.query, Vec::from_iter(reached), parameters)
    });
    keys.len() + included.sum::<usize>()
}

impl Readable<'_> {
    /// Attempts go through the records in turn.
    fn target(&mut self, view: View<'_>, action: &Action, attempt: usize) -> Option<Target> {
        self.attempt = attempt;
        if let Change::Insert { .. } = action.change {
            return self.record(view, action.entity, None).map(Target::New);
        }
        let key = view.data.oldest_first(action.entity).iter().cycle().nth(attempt)?;
        Some(match action.change {
            Change::Link(_) | Change::Unlink(_) => {
                Target::Pair(key.clone(), self.far_ends(view, action, key, 1).pop()?)
            }
            _ => Target::Stored(Witness::new(Some(key), 0)),
        })
    }
}

impl Style for Readable<'_> {
    const IS_TRIED: bool = true;
    /// The second pass adds the spare records and the links.
    const PASSES: usize = 2;

    fn wanted(&mut self, view: View<'_>, loader: &Action, pass: usize) -> usize {
        let held = view.data.records(loader.entity).len();
        match (&loader.change, pass) {
            (Change::Link(_), 1) => 0,
            // Among a few records of one entity, a pair has to be left for a write to link.
            (Change::Link(hop), _) => {
                (held * LINKS_EACH).saturating_sub(usize::from(self.model.target(*hop) == loader.entity))
            }
            (_, 1) => self.count(loader.entity),
            _ => held + records::spares(self.model, loader.entity),
        }
    }

    fn loaded(&mut self, view: View<'_>, loader: &Action, place: usize, attempt: usize) -> Option<Target> {
        let Change::Link(hop) = loader.change else { return self.target(view, loader, attempt) };
        let (at, fars) = (place / LINKS_EACH, view.data.oldest_first(self.model.target(hop)));
        let near = view.data.oldest_first(loader.entity).get(at).filter(|_| attempt == 0)?;
        let far = fars.iter().cycle().skip(at).take(fars.len()).filter(|far| *far != near).nth(place % LINKS_EACH)?;
        Some(Target::Pair(near.clone(), far.clone()))
    }

    fn witness(&mut self, view: View<'_>, entity: EntityId, _: &[Condition], near: &[Key]) -> Witness {
        Witness::new(near.first().or(view.data.oldest_first(entity).first()), 0)
    }

    /// A value with which the witness meets the condition, and any range is wide.
    fn operand(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        let Condition { term, test } = slot.condition;
        let own = term.apply(&slot.own.clone().unwrap_or_default());
        let mut all: Vec<Value> =
            view.keys(slot.entity).iter().map(|key| term.apply(&view.value(key, &term.path))).collect();
        all.retain(|value| !value.is_null());
        all.sort();
        let (least, greatest) = (all.first().unwrap_or(&own), all.last().unwrap_or(&own));
        let other = all.iter().find(|value| **value != own);
        let beyond = |value: &Value, way| term.apply(&nudged(value, way, term.truncate));
        match (test, slot.position, &own) {
            (Test::Compare(Comparison::AtLeast, _), ..) | (Test::Between(..), 0, _) => least.clone(),
            (Test::Compare(Comparison::AtMost, _) | Test::Between(..), ..) => greatest.clone(),
            (Test::Compare(Comparison::Greater, _), ..) => beyond(least, -1),
            (Test::Compare(Comparison::Less, _), ..) => beyond(greatest, 1),
            (Test::Compare(Comparison::NotEqual, _), ..) => other.cloned().unwrap_or_else(|| beyond(&own, 1)),
            (Test::In(_), ..) => {
                Value::List([&own].into_iter().chain(other).filter(|value| !value.is_null()).cloned().collect())
            }
            (Test::ContainsAny(_), ..) => Value::List(Vec::from_iter(slot.own.clone())),
            (Test::StartsWith(_) | Test::HasSubstring(_), _, Value::Text(text)) => {
                text.chars().take(PREFIX_CHARACTERS).collect::<String>().into()
            }
            _ => own.clone(),
        }
    }

    /// Later attempts ask for less, in case a bound or a key leaves no room for more.
    fn entries(&mut self, _: &Write, _: &Action) -> usize {
        if self.attempt < TRIES / 2 { ENTRIES } else { 1 }
    }

    fn child(&mut self, view: View<'_>, entity: EntityId, birth: Birth<'_>) -> Option<Stored> {
        self.record(view, entity, Some(birth))
    }

    fn far_ends(&mut self, view: View<'_>, action: &Action, near: &Key, count: usize) -> Vec<Key> {
        let ends = match action.change {
            Change::Link(hop) => others(view, hop, Some(near)),
            Change::Unlink(hop) => view.relatives(hop, near),
            _ => Vec::new(),
        };
        ends.into_iter().take(count).cloned().collect()
    }

    fn value(&mut self, _: View<'_>, field: FieldId, old: Option<&Value>) -> Value {
        let first = self.next_serial(self.model[field].entity) + self.attempt;
        let mut values = (first..first + TRIES).map(|serial| self.value_of(field, serial));
        values.find(|new| Some(new) != old).or(old.cloned()).unwrap_or_default()
    }

    fn parent(&mut self, view: View<'_>, hop: Hop, child: Option<&Key>) -> Option<Key> {
        others(view, hop, child).first().copied().or_else(|| view.data.tied(hop, child?).first()).cloned()
    }
}

/// The records at the end of `hop` that have room, and that are neither `key` nor tied to it.
fn others<'a>(view: View<'a>, hop: Hop, key: Option<&Key>) -> Vec<&'a Key> {
    let mut keys = records::with_room(view, hop);
    keys.retain(|other| key.is_none_or(|key| *other != key && !view.data.tied(hop, key).contains(*other)));
    keys
}
