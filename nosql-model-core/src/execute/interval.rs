//! The run of a column's values that range conditions leave.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use crate::model::value::{MILLIS_PER_DAY, TimeUnit, Timestamp, Type, Value};
use crate::model::{Comparison, Condition, Operand, Test};
use crate::storage::structure::{Column, Source};

pub(super) type Interval = (Bound<Value>, Bound<Value>);

/// The values of `column` in rows that can meet all of `conditions`; `None` if there are none.
pub(super) fn interval<'a>(
    column: &Column,
    conditions: &'a [Condition],
    resolve: impl Fn(&'a Operand) -> &'a Value,
) -> Option<Interval> {
    let (mut low, mut high) = (Unbounded, Unbounded);
    for condition in conditions {
        if condition.test.operands().any(|operand| resolve(operand).is_null()) {
            return None;
        }
        let value = |operand| resolve(operand).clone();
        let (from, to) = match &condition.test {
            Test::Compare(Comparison::Equal, at) => (Included(value(at)), Included(value(at))),
            Test::Compare(Comparison::Less, to) => (Unbounded, Excluded(value(to))),
            Test::Compare(Comparison::AtMost, to) => (Unbounded, Included(value(to))),
            Test::Compare(Comparison::Greater, from) => (Excluded(value(from)), Unbounded),
            Test::Compare(Comparison::AtLeast, from) => (Included(value(from)), Unbounded),
            Test::Between(from, to) => (Included(value(from)), Included(value(to))),
            Test::StartsWith(prefix) => (Included(value(prefix)), after_all_with(resolve(prefix))),
            _ => (Unbounded, Unbounded),
        };
        let (from, to) =
            if column.ty.is_time() { of_times(column, condition.term.truncate, from, to)? } else { (from, to) };
        low = tighter(low, from, std::cmp::Ordering::Greater);
        high = tighter(high, to, std::cmp::Ordering::Less);
    }
    if low == Unbounded && column.nullable && !conditions.is_empty() {
        low = Excluded(Value::Null);
    }
    Some((low, high))
}

fn tighter(a: Bound<Value>, b: Bound<Value>, inward: std::cmp::Ordering) -> Bound<Value> {
    match (&a, &b) {
        (_, Unbounded) => a,
        (Unbounded, _) => b,
        (Included(x) | Excluded(x), Included(y) | Excluded(y)) => {
            if x.cmp(y) == inward || (x == y && matches!(a, Excluded(_))) { a } else { b }
        }
    }
}

/// The least text above all that start with `prefix`.
fn after_all_with(prefix: &Value) -> Bound<Value> {
    let Value::Text(prefix) = prefix else { return Unbounded };
    let mut text = prefix.clone();
    while let Some(last) = text.pop() {
        if let Some(next) = (last..=char::MAX).nth(1) {
            text.push(next);
            return Excluded(Value::Text(text));
        }
    }
    Unbounded
}

/// Turns bounds on a time's period into inclusive bounds on the column, which may hold a period itself.
fn of_times(column: &Column, unit: Option<TimeUnit>, from: Bound<Value>, to: Bound<Value>) -> Option<Interval> {
    let step = if column.ty == Type::Date { MILLIS_PER_DAY } else { 1 };
    let next = |time: Timestamp| unit.map_or(time.plus_millis(step), |unit| unit.next(time));
    let ceiling = |time: Timestamp| unit.filter(|unit| unit.floor(time) != time).map_or(time, |unit| unit.next(time));
    let first = match &from {
        Included(value) => Some(ceiling(value.as_time()?)),
        Excluded(value) => Some(next(value.as_time()?)),
        Unbounded => None,
    };
    let last = match &to {
        Included(value) => Some(next(value.as_time()?).plus_millis(-step)),
        Excluded(value) => Some(ceiling(value.as_time()?).plus_millis(-step)),
        Unbounded => None,
    };
    if first.unwrap_or(Timestamp::MIN).max(Timestamp::MIN) > last.unwrap_or(Timestamp::MAX).min(Timestamp::MAX) {
        return None;
    }
    let bound = |time: Option<Timestamp>| {
        time.map_or(Unbounded, |time| Included(as_column(column, time.clamp(Timestamp::MIN, Timestamp::MAX))))
    };
    Some((bound(first), bound(last)))
}

/// `time` as the column holds it.
pub(super) fn as_column(column: &Column, time: Timestamp) -> Value {
    let value = if column.ty == Type::Date { Value::Date(time.day()) } else { Value::Timestamp(time) };
    if let Source::Term(term) = &column.source { term.apply(&value) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_ends_before_the_next_text_that_lacks_it() {
        for (prefix, end) in
            [("ab", Some("ac")), ("a\u{d7ff}", Some("a\u{e000}")), ("a\u{10ffff}", Some("b")), ("", None)]
        {
            assert_eq!(after_all_with(&prefix.into()), end.map_or(Unbounded, |end| Excluded(end.into())));
        }
    }

    #[test]
    fn of_two_bounds_on_one_value_the_exclusive_is_tighter() {
        let (at, past) = (Included(Value::Int(1)), Excluded(Value::Int(1)));
        assert_eq!(tighter(at.clone(), past.clone(), std::cmp::Ordering::Greater), past);
        assert_eq!(tighter(past.clone(), at, std::cmp::Ordering::Greater), past);
    }
}
