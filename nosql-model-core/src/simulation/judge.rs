//! Whether some order of the calls explains their outcomes, and every row that they leave.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::Facts;
use super::rows::{Rows, derived, summed, tables};
use super::run::{CallEnding, Ending};
use super::scenarios::{Planned, Stage};
use super::story::{self, NAMES};
use crate::data::Overlap;
use crate::execute::ExecutionError;
use crate::execute::call::{Outcome, Receipt};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Change, Model, Write};
use crate::storage::structure::journal::BODY;
use crate::storage::structure::{Row, Schema, Shape, Source, StructureId, Total};

/// Floats are compared to this fraction, as a sum depends on the order of its terms.
const FLOAT_STEP: f64 = 1e-6;

/// What calls leave, one after the other.
struct Serial {
    /// Each call's last; `None` if any will do.
    receipts: Vec<Option<Receipt>>,
    rows: Rows,
}

/// One way for calls to come after each other.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Course {
    order: Vec<usize>,
    /// The calls that trim their groups only once all have applied.
    trimming_late: Vec<usize>,
    /// Whether each of those trims its groups as soon as the next call has applied.
    trims_soon: bool,
    /// Those of them that never do.
    not_trimming: Vec<usize>,
    /// The calls with a limit that pass over what another has taken, or has moved in their order.
    skipping: Vec<usize>,
}

impl Course {
    fn of(order: &[usize]) -> Self {
        Self { order: order.to_vec(), ..Self::default() }
    }

    fn repeats(&self) -> bool {
        (1..self.order.len()).any(|at| self.order[..at].contains(&self.order[at]))
    }
}

/// What the cuts of a schedule excuse.
#[derive(Clone, Copy, PartialEq)]
enum Cuts {
    None,
    Resent,
    /// An audit has run since.
    Abandoned,
}

pub(super) struct Judge<'s> {
    stage: &'s Stage<'s>,
    calls: &'s [Planned<'s>],
    /// `None` if it breaks a promise of the caller's.
    known: BTreeMap<Course, Option<Serial>>,
}

impl<'s> Judge<'s> {
    pub fn new(stage: &'s Stage<'s>, calls: &'s [Planned<'s>]) -> Self {
        Self { stage, calls, known: BTreeMap::new() }
    }

    /// What is wrong, as a sentence. Calls that keep their promises in some orders only are not judged.
    pub fn problem(&mut self, ending: &Ending) -> Option<String> {
        let is_abandoned = ending.calls.iter().any(|call| call.outcome.is_none());
        let mut orders = self.courses(&ending.calls);
        // Until an audit undoes an abandoned call, its claim can refuse another.
        let is_refused = |call: &usize| ending.calls[*call].outcome == Some(Outcome::Duplicate);
        let without_refused = |course: &Course| Course {
            order: Vec::from_iter(course.order.iter().copied().filter(|it| !is_refused(it))),
            ..course.clone()
        };
        let whole = orders.len();
        if is_abandoned && self.stage.executor.schema().stored().any(|(_, it)| it.unique && it.base.is_none()) {
            orders.extend(Vec::from_iter(orders.iter().map(without_refused)));
        }
        for order in &orders {
            if !self.known.contains_key(order) {
                self.known.insert(order.clone(), self.serial(order));
            }
        }
        if orders.iter().any(|order| self.known[order].is_none() && !order.repeats()) {
            return None;
        }
        if let Some((name, error)) = &ending.error {
            // A call that is both wrong and a duplicate may be refused as either.
            let call =
                NAMES.iter().position(|it| it == name).filter(|_| matches!(error, ExecutionError::BadCall { .. }));
            let receipts = orders.iter().filter_map(|order| self.known[order].as_ref()?.receipts.get(call?)?.as_ref());
            let is_duplicate = receipts.into_iter().any(|receipt| receipt.outcome == Outcome::Duplicate);
            return (!is_duplicate).then(|| format!("{name} ends in an error: {error}."));
        }
        let schema = self.stage.executor.schema();
        let is_piecemeal = |(call, ending): (&Planned<'_>, &CallEnding)| {
            !call.write.also.is_empty()
                || schema.model().lists_records(&call.write.action)
                || !schema.model().overfilled(call.write).is_empty()
                || (ending.outcome.is_none() && !call.write.atomic)
        };
        // A call that is sent again, or sees part of another, can rightly tell of other values.
        let is_whole = |it @ (call, ending): (&Planned<'_>, &CallEnding)| {
            !ending.was_cut && (!is_piecemeal(it) || (call.write.action.limit == Some(1) && call.write.also.is_empty()))
        };
        let has_receipts = self.calls.iter().zip(&ending.calls).all(is_whole);
        let agrees = |serial: &Serial| {
            self.calls.iter().zip(&ending.calls).zip(&serial.receipts).all(|((call, ending), expected)| {
                let Some((outcome, expected)) = ending.outcome.as_ref().zip(expected.as_ref()) else { return true };
                *outcome == expected.outcome
                    && ending
                        .receipt
                        .as_ref()
                        .filter(|_| has_receipts)
                        .is_none_or(|it| it.agrees_with(expected, call.write))
            })
        };
        let serials =
            orders.iter().filter_map(|order| Some((order, self.known[order].as_ref().filter(|it| agrees(it))?)));
        let serials: Vec<_> = serials.collect();
        if !serials.iter().any(|(order, _)| orders[..whole].contains(order)) {
            let is_explained = |call: usize| {
                let gives = |serial: &Serial| {
                    serial.receipts[call].as_ref().map(|it| &it.outcome) == ending.calls[call].outcome.as_ref()
                };
                ending.calls[call].outcome.is_none()
                    || orders.iter().filter_map(|order| self.known[order].as_ref()).any(gives)
            };
            // Calls that miss each other each end as they would in some order, though not in the same one.
            let is_excused = self.can_miss_each_other() && (0..self.calls.len()).all(is_explained);
            return (!is_excused).then(|| "No order of the calls gives these outcomes.".to_owned());
        }
        // A counter's amounts have no records that an audit could count.
        if is_abandoned && tables(schema).any(|(_, structure)| structure.counter) {
            return None;
        }
        if schema.journal().into_iter().flat_map(|id| ending.rows.rows(id)).any(|row| !row[BODY].is_null()) {
            return Some("The journal still holds a call's values.".to_owned());
        }
        let stored = tables(schema).flat_map(|(id, _)| ending.rows.rows(id).map(move |row| (id, row.clone())));
        let cuts = match ending.calls.iter().any(|call| call.was_cut) {
            _ if is_abandoned => Cuts::Abandoned,
            true => Cuts::Resent,
            false => Cuts::None,
        };
        let found = self.settled(summed(self.stage, stored)?);
        let differences =
            serials.iter().map(|(order, serial)| (order, differences(schema, &serial.rows, &found, cuts)));
        let (order, differences) = differences.min_by_key(|(_, differences)| differences.len())?;
        let first = differences.first()?;
        if self.calls.iter().zip(&ending.calls).any(is_piecemeal) {
            let mut serials = Vec::from_iter(serials.iter().map(|(_, serial)| *serial));
            let alone = Vec::from_iter(self.unlisted());
            serials.extend(
                orders
                    .iter()
                    .filter_map(|order| self.known[order].as_ref())
                    .filter(|_| !alone.is_empty() || self.can_miss_each_other()),
            );
            if self.holds_by_record(&serials, &alone, &found, cuts) {
                return None;
            }
        }
        let order: Vec<&str> = order.order.iter().map(|call| NAMES[*call]).collect();
        Some(format!("After {}, {first}.", order.join(" then ")))
    }

    /// No guard covers a `where` on relatives, or what a trim counts, so two calls can miss each other's change.
    fn can_miss_each_other(&self) -> bool {
        let model = self.stage.executor.schema().model();
        let looks_around = |call: &&Planned<'_>| {
            let own = model.record_paths(call.write.action.entity);
            call.write.action.where_tests().any(|condition| !own.contains(&condition.term.path))
                || !model.overfilled(call.write).is_empty()
        };
        let has_where = |call: &&Planned<'_>| call.write.action.where_tests().next().is_some();
        let looking = || self.calls.iter().filter(looks_around);
        looking().count() > 1 && looking().any(|call| has_where(&call))
    }

    /// What each call leaves alone, if another lists its records and so may have passed them before that came.
    fn unlisted(&self) -> impl Iterator<Item = Serial> {
        let model = self.stage.executor.schema().model();
        let finds_child = move |action: &Action| {
            matches!(action.change, Change::Update { .. } | Change::Delete)
                && action.route.iter().any(|hop| !model.holds(*hop) && !model.is_many(*hop))
        };
        let lists =
            move |at: usize| self.calls[at].write.also.iter().any(|it| model.lists_records(it) || finds_child(it));
        let calls = 0..self.calls.len();
        let is_passed = move |at: &usize| (0..self.calls.len()).any(|other| other != *at && lists(other));
        calls.filter(is_passed).filter_map(|at| self.serial(&Course::of(&[at])))
    }

    /// Whether each record is as some order leaves it, or as a call `alone` has changed it, and all else follows from the
    /// records. No more is promised of a write of several records, or of one that is abandoned and not atomic.
    fn holds_by_record(&self, serials: &[&Serial], alone: &[Serial], found: &Rows, cuts: Cuts) -> bool {
        let (executor, schema) = (self.stage.executor, self.stage.executor.schema());
        let facts = |rows: &Rows| Facts::of(executor, rows.iter().map(|((id, _), row)| (*id, row)));
        let (stored, mut serials) = (facts(found), Vec::from_iter(serials.iter().map(|serial| facts(&serial.rows))));
        if let Some(start) = alone.first().and_then(|_| self.serial(&Course::default())).map(|start| facts(&start.rows))
        {
            let changed = alone.iter().map(|serial| serials[0].with_changes(&start, &facts(&serial.rows)));
            serials.extend(Vec::from_iter(changed));
        }
        let derived = || derived(self.stage, &stored, |entity| stored.keys(entity)).map(|rows| self.settled(rows));
        // No rows are defined for a record that came after the listing, and so has lost a parent which it must have.
        let is_undefined = !alone.is_empty() && stored.lacks_a_parent();
        stored.is_among(&serials)
            && (is_undefined || derived().is_some_and(|rows| differences(schema, &rows, found, cuts).is_empty()))
    }

    /// Each order of the calls, as it is and in the ways that their caps and limits allow.
    fn courses(&self, endings: &[CallEnding]) -> Vec<Course> {
        let (model, calls) = (self.stage.executor.schema().model(), 0..self.calls.len());
        let mut trims = BTreeSet::from([(Vec::new(), Vec::new())]);
        if self.calls.iter().any(|call| !model.overfilled(call.write).is_empty()) {
            let abandoned = Vec::from_iter(calls.clone().filter(|at| endings[*at].outcome.is_none()));
            for late in [Vec::from_iter(calls.clone().filter(|at| endings[*at].was_cut)), Vec::from_iter(calls)] {
                trims.extend([(late.clone(), Vec::new()), (late, abandoned.clone())]);
            }
        }
        let takers = (0..self.calls.len()).filter(|at| self.calls[*at].write.action.limit.is_some());
        let subsets = takers.fold(vec![Vec::new()], |subsets, at| {
            Vec::from_iter(subsets.into_iter().flat_map(|subset| [[&subset[..], &[at]].concat(), subset]))
        });
        let mut courses = Vec::new();
        for ((late, never), skipping) in
            trims.iter().flat_map(|trims| subsets.iter().map(move |subset| (trims, subset)))
        {
            let paces = if late.is_empty() { &[false][..] } else { &[false, true] };
            let paced =
                orders(endings).into_iter().flat_map(|order| paces.iter().map(move |soon| (order.clone(), *soon)));
            courses.extend(paced.map(|(order, trims_soon)| Course {
                order,
                trims_soon,
                trimming_late: late.clone(),
                not_trimming: never.clone(),
                skipping: skipping.clone(),
            }));
        }
        courses
    }

    fn serial(&self, Course { order, trimming_late, trims_soon, not_trimming, skipping }: &Course) -> Option<Serial> {
        let (mut overlap, mut trims) = (Overlap::default(), Vec::<(&Write, Vec<_>)>::new());
        let (mut data, mut receipts) = (self.stage.data.clone(), vec![None::<Receipt>; self.calls.len()]);
        for at in order {
            let Planned { write, call, .. } = &self.calls[*at];
            overlap.skips_moved = skipping.contains(at);
            overlap.untrimmed = trimming_late.contains(at).then(Vec::new);
            receipts[*at] = match data.apply_among(write, call, self.stage.now, &mut overlap) {
                Ok(receipt) if receipt.outcome == Outcome::Applied => Some(receipt),
                // The model leaves open how a repeat ends that changes nothing, as it can fail in several ways.
                _ if receipts[*at].as_ref().is_some_and(|first| first.outcome == Outcome::Applied) => None,
                Ok(receipt) => Some(receipt),
                Err(_) => return None,
            };
            if *trims_soon {
                trims.drain(..).try_for_each(|(write, groups)| data.trim(write, &groups, self.stage.now)).ok()?;
            }
            let groups = overlap.untrimmed.take().filter(|_| !not_trimming.contains(at));
            trims.extend(groups.map(|groups| (*write, groups)));
        }
        trims.iter().try_for_each(|(write, groups)| data.trim(write, groups, self.stage.now)).ok()?;
        let keys = |entity| data.records(entity).map(|(key, _)| key.to_vec()).collect();
        Some(Serial { receipts, rows: self.settled(derived(self.stage, &data, keys)?) })
    }

    /// The rows with no empty group, and without what may rightly differ.
    fn settled(&self, mut all: Rows) -> Rows {
        let schema = self.stage.executor.schema();
        all.values_mut().flatten().for_each(round);
        all.iter_mut().for_each(|((id, _), row)| drop_expired(&schema[*id].shape, row, self.stage.now));
        let is_empty = |shape: &Shape, row: &Row| {
            let mut columns = shape.columns.iter().zip(row);
            columns.any(|(column, value)| column.source == Source::Total(Total::Count) && *value == Value::Int(0))
        };
        all.retain(|(id, _), row| {
            !is_empty(&schema[*id].shape, row) && !schema[*id].shape.implies(row, self.stage.now)
        });
        // A counter's count only says that its record is there, and each upsert adds to it.
        for ((id, _), row) in all
            .iter_mut()
            .filter(|((id, _), _)| schema[*id].counter && !schema.model().is_deleted(schema[*id].shape.entity))
        {
            row[schema[*id].shape.key_len()] = Value::Int(1);
        }
        all
    }
}

/// An embedded row stays until its holder is next written, but no read shows it.
fn drop_expired(shape: &Shape, row: &mut [Value], now: Timestamp) {
    for (column, value) in shape.columns.iter().zip(row) {
        let (Some(embed), Value::List(rows)) = (column.embed(), value) else { continue };
        rows.retain(|row| embed.shape.is_live(row.elements(), now));
        for row in rows {
            if let Value::List(row) = row {
                drop_expired(&embed.shape, row, now);
            }
        }
    }
}

fn round(value: &mut Value) {
    match value {
        Value::Float(number) => *number = (*number / FLOAT_STEP).round() * FLOAT_STEP + 0.0,
        Value::List(items) => items.iter_mut().for_each(round),
        _ => {}
    }
}

/// Every order of the calls. One that was cut may have applied, so it can also come twice, or if it was abandoned, not
/// at all.
fn orders(calls: &[CallEnding]) -> Vec<Vec<usize>> {
    let mut orders = vec![Vec::new()];
    let with = |orders: &[Vec<usize>], call: usize| -> Vec<Vec<usize>> {
        let places = |order: &Vec<usize>| {
            Vec::from_iter((0..=order.len()).map(|at| [&order[..at], &[call], &order[at..]].concat()))
        };
        orders.iter().flat_map(places).collect()
    };
    for (at, call) in calls.iter().enumerate() {
        let once = with(&orders, at);
        orders = match (call.was_cut, &call.outcome) {
            (false, _) => once,
            (true, None) => [once, orders].concat(),
            (true, Some(_)) => [once.clone(), with(&once, at)].concat(),
        };
    }
    orders
}

fn differences(schema: &Schema, expected: &Rows, found: &Rows, cuts: Cuts) -> Vec<String> {
    let may_be_off = |model: &Model, shape: &Shape| {
        // An audit can't count records that have expired.
        let is_unmended = cuts == Cuts::Resent || (cuts == Cuts::Abandoned && shape.outlasts().is_some());
        is_unmended && shape.grouped && model.has_approximate_totals(shape.entity)
    };
    let keys = expected.keys().chain(found.keys().filter(|key| !expected.contains_key(key)));
    let describe = |key @ (id, values): &(StructureId, Vec<Value>)| {
        let (shape, place) = (&schema[*id].shape, || story::place(schema, *id, values));
        match (expected.get(key), found.get(key)) {
            _ if may_be_off(schema.model(), shape) && !schema[*id].counter => None,
            (Some(expected), Some(found)) => {
                let differs = |at: &usize| {
                    expected[*at] != found[*at]
                        && !shape.columns[*at].embed().is_some_and(|it| may_be_off(schema.model(), &it.shape))
                };
                let at = (0..expected.len()).find(differs)?;
                Some(format!(
                    "{} would have {} = {}, but it has {}",
                    place(),
                    shape.columns[at].name,
                    expected[at],
                    found[at]
                ))
            }
            (Some(_), None) => Some(format!("{} would be there, but it is missing", place())),
            // A list of buckets may name empty ones.
            _ if shape.is_directory() => None,
            _ => Some(format!("{} would not be there, but it is", place())),
        }
    };
    keys.filter_map(describe).collect()
}
