//! Parameters that mostly find data, with bounds that fall on stored values.

use super::values::hostile_scalar;
use super::{Hostile, WAYS};
use crate::data::generator::{Purpose, Slot, Witness, held};
use crate::data::{View, values};
use crate::model::value::{MILLIS_PER_DAY, Value};
use crate::model::{Comparison, Condition, EntityId, Path, Test};

const ABSENT: f64 = 0.02;
/// How far a bound on time lies from its record at most, as each bucket in a range takes a request.
const WINDOW_MILLIS: i64 = 40 * MILLIS_PER_DAY;
/// The share of requirements that are not made to fit their record.
const CONTRARY: f64 = 0.4;
const STRANGE: f64 = 0.06;

impl Hostile {
    pub(super) fn parameter(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        let is_contrary = matches!((slot.purpose, &slot.condition.test), (Purpose::Require, Test::Compare(..)));
        if is_contrary && self.rng.chance(CONTRARY) {
            self.stranger(view, slot.entity, &slot.condition.term.path)
        } else if self.rng.chance(ABSENT) {
            Value::Null
        } else {
            self.fitting(view, slot)
        }
    }

    /// A value that some record holds or held, or else a strange one.
    fn stranger(&mut self, view: View<'_>, entity: EntityId, path: &Path) -> Value {
        let field = &view.data.model()[path.field];
        // Straight from the field's own entity, it may be that of a record which has expired or has no relatives.
        let (entity, path) =
            if self.rng.chance(0.5) { (entity, path.clone()) } else { (field.entity, Path::own(path.field)) };
        let witness = Witness::new(self.rng.pick(view.data.oldest_first(entity)), self.rng.below(WAYS));
        let held = held(view, &witness, &path).filter(|_| !self.rng.chance(2.0 * STRANGE));
        held.unwrap_or_else(|| hostile_scalar(&mut self.rng, field, view.now))
    }

    /// A value with which the witness usually meets the condition.
    fn fitting(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        let Slot { entity, condition, position, ref own, .. } = *slot;
        let Condition { term, test } = condition;
        let centre = own.as_ref().and_then(Value::as_time).unwrap_or(view.now);
        let is_near = |value: &Value| {
            !condition.is_range()
                || value.as_time().is_none_or(|time| (time.millis() - centre.millis()).abs() < WINDOW_MILLIS)
        };
        let own = own.clone().filter(|_| !self.rng.chance(STRANGE));
        let own = own.or_else(|| Some(self.stranger(view, entity, &term.path)).filter(is_near));
        let own = own.unwrap_or_else(|| values::time(&view.data.model()[term.path.field].ty, centre));
        let count = self.rng.one_of([0, 1, 2, 6]);
        let mut others: Vec<Value> = (0..count).map(|_| self.stranger(view, entity, &term.path)).collect();
        others.retain(is_near);
        // A time within a period equals no period, and bounds them between two.
        let truncates = !self.rng.chance(2.0 * STRANGE);
        others.push(own.clone());
        let mut values = others.iter().map(|value| if truncates { term.apply(value) } else { value.clone() });
        let value = match (test, position) {
            (Test::Compare(Comparison::Equal, _) | Test::Contains(_), _) => values.next_back(),
            (Test::In(_) | Test::ContainsAny(_), _) => {
                Some(Value::List(values.filter(|_| !self.rng.chance(STRANGE)).collect()))
            }
            (Test::StartsWith(_), _) => match &own {
                Value::Text(text) => {
                    Some(text[..text.floor_char_boundary(self.rng.one_of([0, 1, 1, 2, 4, text.len()]))].into())
                }
                _ => None,
            },
            (Test::HasSubstring(_), _) => own.as_text().map(|text| {
                let (skipped, taken) = (self.rng.below(3), self.rng.below(3));
                text.chars().skip(skipped).take(taken).collect::<String>().into()
            }),
            _ if self.rng.chance(STRANGE) => values.next(),
            (Test::Compare(Comparison::Greater | Comparison::AtLeast, _), _) | (Test::Between(..), 0) => values.min(),
            (Test::Compare(Comparison::Less | Comparison::AtMost, _) | Test::Between(..), _) => values.max(),
            _ => values.next(),
        };
        value.unwrap_or(own)
    }
}
