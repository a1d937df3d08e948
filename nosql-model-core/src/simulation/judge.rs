//! Whether some order of the calls explains their outcomes, and every row that they leave.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::run::{CallEnding, Ending};
use super::scenarios::{Planned, Stage};
use super::story::{self, NAMES};
use crate::execute::Records;
use crate::execute::call::Outcome;
use crate::model::value::Value;
use crate::model::{Action, Change, EntityId, Model, Write};
use crate::storage::structure::journal::BODY;
use crate::storage::structure::{Row, Schema, Shape, Source, Structure, StructureId, Total};

/// Floats are compared to this fraction, as a sum depends on the order of its terms.
const FLOAT_STEP: f64 = 1e-6;

/// By structure and key.
type Rows = BTreeMap<(StructureId, Vec<Value>), Row>;

/// What calls leave, one after the other.
struct Serial {
    /// Each call's last; `None` if any will do.
    outcomes: Vec<Option<Outcome>>,
    rows: Rows,
}

pub(super) struct Judge<'s> {
    stage: &'s Stage<'s>,
    calls: &'s [Planned<'s>],
    /// By the order of the calls; `None` if that order breaks a promise of the caller's.
    known: BTreeMap<Vec<usize>, Option<Serial>>,
}

impl<'s> Judge<'s> {
    pub fn new(stage: &'s Stage<'s>, calls: &'s [Planned<'s>]) -> Self {
        Self { stage, calls, known: BTreeMap::new() }
    }

    /// What is wrong, as a sentence. Calls that keep their promises in some orders only are not judged.
    pub fn problem(&mut self, ending: &Ending) -> Option<String> {
        let orders = orders(&ending.calls);
        for order in &orders {
            if !self.known.contains_key(order) {
                self.known.insert(order.clone(), self.serial(order));
            }
        }
        let repeats = |order: &Vec<usize>| (1..order.len()).any(|at| order[..at].contains(&order[at]));
        if orders.iter().any(|order| self.known[order].is_none() && !repeats(order)) {
            return None;
        }
        if ending.error.is_some() {
            return ending.error.clone();
        }
        let schema = self.stage.executor.schema();
        let agrees = |serial: &Serial| {
            ending
                .calls
                .iter()
                .zip(&serial.outcomes)
                .all(|(call, outcome)| call.outcome.is_none() || outcome.is_none() || call.outcome == *outcome)
        };
        let serials =
            orders.iter().filter_map(|order| Some((order, self.known[order].as_ref().filter(|it| agrees(it))?)));
        let serials: Vec<_> = serials.collect();
        if serials.is_empty() {
            return Some("No order of the calls gives these outcomes.".to_owned());
        }
        let is_abandoned = ending.calls.iter().any(|call| call.outcome.is_none());
        // Only its own process adds to a counter where that can't be told from the store.
        if ending.is_half_done || (is_abandoned && self.has_lone_sums()) {
            return None;
        }
        if schema.journal().into_iter().flat_map(|id| ending.rows.rows(id)).any(|row| !row[BODY].is_null()) {
            return Some("The journal still holds a call's values.".to_owned());
        }
        let stored = tables(schema).flat_map(|(id, _)| ending.rows.rows(id).map(move |row| (id, row.clone())));
        let (found, was_cut) = (self.settled(stored)?, ending.calls.iter().any(|call| call.was_cut));
        if self.calls.iter().any(|call| finds_several(schema.model(), call.write))
            && self.holds_by_record(&serials, &found, was_cut)
        {
            return None;
        }
        let differences =
            serials.into_iter().map(|(order, serial)| (order, differences(schema, &serial.rows, &found, was_cut)));
        let (order, differences) = differences.min_by_key(|(_, differences)| differences.len())?;
        let order: Vec<&str> = order.iter().map(|call| NAMES[*call]).collect();
        differences.first().map(|first| format!("After {}, {first}.", order.join(" then ")))
    }

    fn has_lone_sums(&self) -> bool {
        let capabilities = &self.stage.profile.capabilities;
        tables(self.stage.executor.schema()).any(|(_, it)| capabilities.adds_unstamped(&it.shape))
    }

    /// Whether each record is as some order leaves it, and all else follows from the records. No more is promised of a
    /// write that finds its records by a condition.
    fn holds_by_record(&self, serials: &[(&Vec<usize>, &Serial)], found: &Rows, was_cut: bool) -> bool {
        let (executor, schema) = (self.stage.executor, self.stage.executor.schema());
        let facts = |rows: &Rows| Facts::of(executor, rows.iter().map(|((id, _), row)| (*id, row)));
        let (stored, serials) = (facts(found), Vec::from_iter(serials.iter().map(|(_, serial)| facts(&serial.rows))));
        let derived = || self.derived(&stored, |entity| stored.keys(entity));
        stored.is_among(&serials) && derived().is_some_and(|rows| differences(schema, &rows, found, was_cut).is_empty())
    }

    fn serial(&self, order: &[usize]) -> Option<Serial> {
        let (mut data, mut outcomes) = (self.stage.data.clone(), vec![None; self.calls.len()]);
        for at in order {
            let Planned { write, call, .. } = &self.calls[*at];
            outcomes[*at] = match data.apply_with(write, call, self.stage.now, true) {
                Ok(outcome) => Some(outcome),
                // The model leaves open how a repeat ends that brings a generated key again, or fails in two ways.
                Err(_) if outcomes[*at] == Some(Outcome::Applied) => None,
                Err(_) => return None,
            };
        }
        let keys = |entity| data.records(entity).map(|(key, _)| key.to_vec()).collect();
        Some(Serial { outcomes, rows: self.derived(&data, keys)? })
    }

    fn derived(&self, data: &dyn Records, keys: impl Fn(EntityId) -> Vec<Vec<Value>>) -> Option<Rows> {
        let mut rows = Vec::new();
        for (id, structure) in tables(self.stage.executor.schema()) {
            for key in keys(structure.shape.entity) {
                rows.extend(self.stage.executor.rows_of(id, &key, data).ok()?.into_iter().map(|row| (id, row)));
            }
        }
        self.settled(rows.into_iter())
    }

    /// The live rows, with each group's shares and each counter's shards added up, and no empty group.
    fn settled(&self, rows: impl Iterator<Item = (StructureId, Row)>) -> Option<Rows> {
        let (schema, mut all) = (self.stage.executor.schema(), Rows::new());
        for (id, mut row) in
            rows.filter(|(id, row)| schema[*id].shape.expires_at(row).is_none_or(|end| end > self.stage.now))
        {
            let shape = &schema[id].shape;
            if schema[id].counter && shape.shards().is_some() {
                row[shape.key_len() - 1] = Value::Null;
            }
            let key = (id, row[..shape.key_len()].to_vec());
            let held = all.remove(&key).filter(|_| shape.grouped);
            all.insert(key, held.map_or(Ok(row.clone()), |held| shape.combined(&held, &row)).ok()?);
        }
        all.values_mut().flatten().for_each(round);
        let is_empty = |shape: &Shape, row: &Row| {
            let mut columns = shape.columns.iter().zip(row);
            columns.any(|(column, value)| column.source == Source::Total(Total::Count) && *value == Value::Int(0))
        };
        all.retain(|(id, _), row| !is_empty(&schema[*id].shape, row));
        // A counter's count only says that its record is there, and each upsert adds to it.
        for ((id, _), row) in all
            .iter_mut()
            .filter(|((id, _), _)| schema[*id].counter && !schema.model().is_deleted(schema[*id].shape.entity))
        {
            row[schema[*id].shape.key_len()] = Value::Int(1);
        }
        Some(all)
    }
}

fn finds_several(model: &Model, write: &Write) -> bool {
    let is_listed = |action: &Action| {
        matches!(action.change, Change::Update { .. } | Change::Delete)
            && action.route.iter().any(|hop| model.is_many(*hop))
    };
    (!write.action.conditions.is_empty() && !model.names_key(&write.action)) || write.also.iter().any(is_listed)
}

fn tables(schema: &Schema) -> impl Iterator<Item = (StructureId, &Structure)> {
    schema.structures().filter(|(_, structure)| structure.base.is_none())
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

fn differences(schema: &Schema, expected: &Rows, found: &Rows, was_cut: bool) -> Vec<String> {
    let may_be_off =
        |model: &Model, shape: &Shape| was_cut && shape.grouped && model.has_approximate_totals(shape.entity);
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
            _ if shape.grouped && shape.columns.len() == shape.key_len() => None,
            _ => Some(format!("{} would not be there, but it is", place())),
        }
    };
    keys.filter_map(describe).collect()
}
