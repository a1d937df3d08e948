//! Parameters that find a given record, with lists, windows and ranges as wide as estimates take them to be.

use super::Typical;
use crate::data::generator::{self, Purpose, Slot};
use crate::data::values::{scalars, time};
use crate::data::{Key, View};
use crate::estimate::{CLOSED_RANGE_SHARE, Hints, OPEN_RANGE_SHARE};
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Condition, Model, Path, Term, Test};

/// The values that the data has for a term, in ascending order.
pub(super) struct Histogram {
    all: Vec<Value>,
    distinct: Vec<Value>,
}

impl Histogram {
    fn new(view: View<'_>, term: &Term) -> Self {
        let (entity, path) = (view.data.model()[term.path.field].entity, Path::own(term.path.field));
        let held = view.data.records(entity).filter_map(|(_, record)| record.get(&path)).flat_map(scalars);
        let mut all: Vec<Value> = held.map(|value| term.apply(value)).collect();
        all.sort();
        let mut distinct = all.clone();
        distinct.dedup();
        Self { all, distinct }
    }

    fn quantile(&self, share: f64) -> Value {
        self.all.get((share * self.all.len().saturating_sub(1) as f64) as usize).cloned().unwrap_or_default()
    }
}

/// Whether a condition asks for the newest period of a time that only grows.
fn asks_for_newest(model: &Model, Condition { term, test }: &Condition) -> bool {
    matches!(test, Test::Compare(Comparison::Equal, _)) && term.truncate.is_some() && model[term.path.field].monotonic
}

/// How many different calls find a record by these conditions.
pub(super) fn ways(view: View<'_>, key: &Key, conditions: &[Condition]) -> usize {
    let names_own_value = |condition: &&Condition| {
        let (Test::Compare(Comparison::Equal, operand)
        | Test::In(operand)
        | Test::Contains(operand)
        | Test::ContainsAny(operand)
        | Test::StartsWith(operand)) = &condition.test
        else {
            return false;
        };
        operand.parameter().is_some() && !asks_for_newest(view.data.model(), condition)
    };
    generator::ways(view, key, conditions.iter().filter(names_own_value).map(|condition| &condition.term.path))
}

impl Typical<'_> {
    pub(super) fn parameter(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        let Condition { term, test } = slot.condition;
        let own = term.apply(&slot.own.clone().unwrap_or_default());
        match (test, &own) {
            (Test::Compare(Comparison::Greater | Comparison::AtLeast, _), _) => self.bound(view, slot, true),
            (Test::Compare(Comparison::Less | Comparison::AtMost, _), _) => self.bound(view, slot, false),
            (Test::Between(..), _) => self.bound(view, slot, slot.position == 0),
            (Test::Compare(Comparison::NotEqual, _), _) => self.histogram(view, term).quantile(0.0),
            _ if asks_for_newest(self.model, slot.condition) => self.before_last(term, 0),
            (Test::StartsWith(_), Value::Text(text)) => Value::Text(text.chars().take(1).collect()),
            (Test::In(_) | Test::ContainsAny(_), _) => {
                let hints = if let Purpose::Select(hints) = slot.purpose { hints } else { Hints::default() };
                let size = self.statistics.list_size(term, slot.operand, &hints) as usize;
                let all = &self.histogram(view, term).distinct;
                let (before, after) = all.split_at(all.binary_search(&own).unwrap_or(0));
                Value::List(after.iter().chain(before).take(size).cloned().collect())
            }
            _ => own,
        }
    }

    /// One end of a range.
    fn bound(&mut self, view: View<'_>, slot: &Slot<'_>, is_low: bool) -> Value {
        let Condition { term, test } = slot.condition;
        let is_closed = matches!(test, Test::Between(..))
            || slot.conditions.iter().filter(|other| other.term.path == term.path && other.is_range()).count() > 1;
        let share_within = match slot.purpose {
            // Every record is to meet a requirement.
            Purpose::Require => 1.0,
            Purpose::Select(hints) if self.model[term.path.field].ty.is_time() => {
                let (first, last) = self.supplies[term.path.field.index()].period;
                let window = ((self.statistics.window(term, &hints) * 1000.0) as i64).min(last - first);
                let age = match (is_low, is_closed) {
                    (true, _) => window,
                    (false, true) => 0,
                    (false, false) => last - first - window,
                };
                return self.before_last(term, age);
            }
            Purpose::Select(_) if is_closed => (1.0 + CLOSED_RANGE_SHARE) / 2.0,
            Purpose::Select(_) => OPEN_RANGE_SHARE,
        };
        self.histogram(view, term).quantile(if is_low { 1.0 - share_within } else { share_within })
    }

    fn before_last(&self, term: &Term, millis: i64) -> Value {
        let (_, last) = self.supplies[term.path.field.index()].period;
        term.apply(&time(&self.model[term.path.field].ty, Timestamp::from_millis(last - millis)))
    }

    fn histogram(&mut self, view: View<'_>, term: &Term) -> &Histogram {
        self.histograms.entry(term.clone()).or_insert_with(|| Histogram::new(view, term))
    }
}
