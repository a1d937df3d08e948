//! Parameters that find a given record, with lists, windows and ranges as wide as estimates take them to be.

use std::collections::{BTreeMap, BTreeSet};

use super::observe::scalars;
use super::population::Population;
use crate::data::values::time;
use crate::estimate::{CLOSED_RANGE_SHARE, Hints, OPEN_RANGE_SHARE, Statistics};
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Condition, FieldId, Operand, Path, Test};

pub(super) type Parameters = BTreeMap<String, Value>;

/// Gives the parameters of some conditions.
pub(super) struct Aim<'c> {
    /// Those that name a value of the record, each with its parameter.
    picking: Vec<(&'c Condition, &'c String)>,
    /// For each `in`, the values that fill its list.
    fillers: BTreeMap<&'c String, (usize, Vec<Value>)>,
    /// What is the same in every call.
    pub(super) fixed: Parameters,
}

impl<'c> Aim<'c> {
    /// With no hints, the conditions are requirements, which every record is to meet.
    pub(super) fn new(population: &Population<'_>, conditions: &'c [Condition], hints: Option<&Hints>) -> Self {
        let (model, statistics) = (population.model, Statistics::new(population.model));
        let mut aim = Self { picking: Vec::new(), fillers: BTreeMap::new(), fixed: Parameters::new() };
        for condition @ Condition { term, test } in conditions {
            let (field, sorted) = (&model[term.path.field], population.sorted(term.path.field));
            let (_, last) = population.supplies[term.path.field.index()].period;
            let before_last = |millis: i64| term.apply(&time(&field.ty, Timestamp::from_millis(last - millis)));
            let quantile = |share: f64| {
                let at = (share * sorted.len().saturating_sub(1) as f64) as usize;
                sorted.get(at).map_or(Value::Null, |value| term.apply(value))
            };
            let is_closed = matches!(test, Test::Between(..))
                || conditions.iter().filter(|other| other.term.path == term.path && other.is_range()).count() > 1;
            let bound = |is_low: bool| match hints {
                None => quantile(if is_low { 0.0 } else { 1.0 }),
                Some(hints) if field.ty.is_time() => {
                    let (first, _) = population.supplies[term.path.field.index()].period;
                    let window = ((statistics.window(term, hints) * 1000.0) as i64).min(last - first);
                    before_last(if is_low {
                        window
                    } else if is_closed {
                        0
                    } else {
                        last - first - window
                    })
                }
                Some(_) if is_closed => {
                    quantile((1.0 + if is_low { -CLOSED_RANGE_SHARE } else { CLOSED_RANGE_SHARE }) / 2.0)
                }
                Some(_) => quantile(if is_low { 1.0 - OPEN_RANGE_SHARE } else { OPEN_RANGE_SHARE }),
            };
            for (position, operand) in test.operands().enumerate() {
                let Operand::Parameter(name) = operand else { continue };
                let value = match test {
                    Test::Compare(Comparison::Greater | Comparison::AtLeast, _) => bound(true),
                    Test::Compare(Comparison::Less | Comparison::AtMost, _) => bound(false),
                    Test::Between(..) => bound(position == 0),
                    Test::Compare(Comparison::NotEqual, _) => quantile(0.0),
                    // Callers ask for the newest period.
                    Test::Compare(..) if term.truncate.is_some() && field.monotonic => before_last(0),
                    _ => {
                        if let Test::In(_) = test {
                            let size = statistics.list_size(term, operand, &hints.copied().unwrap_or_default());
                            let values: BTreeSet<Value> = sorted.iter().map(|value| term.apply(value)).collect();
                            aim.fillers.insert(name, (size as usize, values.into_iter().collect()));
                        }
                        aim.picking.push((condition, name));
                        continue;
                    }
                };
                aim.fixed.insert(name.clone(), value);
            }
        }
        aim
    }

    /// Every way to find a record: one for each relative or element of the first condition that has several.
    pub(super) fn at(&self, population: &Population<'_>, record: usize) -> Vec<Parameters> {
        let mut ways = vec![self.fixed.clone()];
        for (Condition { term, test }, name) in &self.picking {
            let records = &population.records[population.model[term.path.field].entity.index()];
            let (ends, own) = (population.follow(record, &term.path.hops), Path::own(term.path.field));
            let held = ends.into_iter().filter_map(|end| records[end].get(&own)).flat_map(scalars);
            let values: Vec<Value> = held.map(|value| self.operand(test, name, term.apply(value))).collect();
            let with = |way: &Parameters, value: &Value| {
                let mut way = way.clone();
                way.insert((*name).clone(), value.clone());
                way
            };
            ways = match &ways[..] {
                [way] => values.iter().map(|value| with(way, value)).collect(),
                _ => ways.iter().zip(values.iter().cycle()).map(|(way, value)| with(way, value)).collect(),
            };
        }
        ways
    }

    fn operand(&self, test: &Test, name: &String, value: Value) -> Value {
        match (test, self.fillers.get(name), value) {
            (Test::StartsWith(_), _, Value::Text(text)) => Value::Text(text.chars().take(1).collect()),
            (_, Some((size, all)), value) => {
                let start = all.binary_search(&value).unwrap_or(0);
                Value::List(all.iter().cycle().skip(start).take(all.len().min(*size)).cloned().collect())
            }
            (.., value) => value,
        }
    }
}

impl Population<'_> {
    fn sorted(&self, field: FieldId) -> Vec<&Value> {
        let (records, path) = (&self.records[self.model[field].entity.index()], Path::own(field));
        let mut values: Vec<&Value> = records.iter().filter_map(|record| record.get(&path)).flat_map(scalars).collect();
        values.sort();
        values
    }
}
