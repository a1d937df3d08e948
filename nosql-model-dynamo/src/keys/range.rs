//! A slice as the one condition that a query may put on a sort key string.

use std::ops::Bound;

use nosql_model_core::request::Slice;
use nosql_model_core::structure::Shape;
use nosql_model_core::value::{Timestamp, Value};

use super::{KeyAttributeFormat, SEPARATOR, is_backward};

/// The character after the separator. It ends no key, and sorts before all that continues a part.
pub(crate) const AFTER_SEPARATOR: char = '$';

/// A condition on a sort key. None of them reaches another item type of the collection.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SortCondition {
    Equal(String),
    BeginsWith(String),
    /// Both ends are included.
    Between(String, String),
}

/// Which side of the keys that begin with some values a bound lies on, and whether it takes them in.
#[derive(Clone, Copy)]
enum Edge {
    From,
    After,
    Through,
    Before,
}

impl KeyAttributeFormat {
    /// The condition for a slice, or `None` if no key can meet it.
    pub(crate) fn range(&self, shape: &Shape, slice: &Slice, reverse: bool) -> Result<Option<SortCondition>, String> {
        let depth = slice.prefix.len();
        if depth >= shape.descending.len() {
            return self.encode(shape, &slice.prefix).map(|key| Some(SortCondition::Equal(key)));
        }
        let Some((low, high)) = storable_bounds(slice) else { return Ok(None) };
        if low == Bound::Unbounded && high == Bound::Unbounded && slice.start.is_none() {
            let prefix = self.within_limit(format!("{}{SEPARATOR}", self.encode(shape, &slice.prefix)?))?;
            return Ok(Some(SortCondition::BeginsWith(prefix)));
        }
        let (first, last) =
            if shape.descending.get(depth) == shape.descending.first() { (low, high) } else { (high, low) };
        let mut ends = [first.map(std::slice::from_ref), last.map(std::slice::from_ref)];
        if let Some(start) = &slice.start {
            let values = &start.values[..];
            ends[usize::from(reverse != is_backward(shape))] =
                if start.inclusive { Bound::Included(values) } else { Bound::Excluded(values) };
        }
        let edge = |end: Bound<&[Value]>, included, excluded| match end {
            Bound::Unbounded => self.edge(shape, &slice.prefix, included),
            Bound::Included(values) => self.edge(shape, &[&slice.prefix, values].concat(), included),
            Bound::Excluded(values) => self.edge(shape, &[&slice.prefix, values].concat(), excluded),
        };
        let (from, to) = (edge(ends[0], Edge::From, Edge::After)?, edge(ends[1], Edge::Through, Edge::Before)?);
        // DynamoDB refuses ends that are the wrong way round.
        Ok((from <= to || is_template(slice)).then_some(SortCondition::Between(from, to)))
    }

    fn edge(&self, shape: &Shape, values: &[Value], edge: Edge) -> Result<String, String> {
        let text = self.encode(shape, values)?;
        match (edge, values.len() >= shape.descending.len()) {
            (Edge::From, _) | (Edge::Through, true) | (Edge::Before, false) => Ok(text),
            (Edge::After | Edge::Through, false) => self.within_limit(format!("{text}{AFTER_SEPARATOR}")),
            (Edge::After, true) => Ok(neighbour(text, values, 1)),
            (Edge::Before, true) => Ok(neighbour(text, values, -1)),
        }
    }
}

/// The string just before or after a whole key, which ends in ASCII and begins no other key.
fn neighbour(mut key: String, values: &[Value], step: i8) -> String {
    if matches!(values.last(), Some(Value::Unbound(_))) && !key.ends_with(SEPARATOR) {
        key.pop();
        return format!("{key}, last character {step:+}}}");
    }
    let last = key.pop().and_then(|last| u8::try_from(last).ok());
    key.extend(last.map(|last| char::from(last.wrapping_add_signed(step))));
    key
}

pub(crate) fn is_template(slice: &Slice) -> bool {
    let bounds = [&slice.low, &slice.high].into_iter().filter_map(|bound| match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    });
    let start = slice.start.iter().flat_map(|start| &start.values);
    bounds.chain(start).any(|value| matches!(value, Value::Unbound(_)))
}

/// The slice's bounds without times that have no text, as the end of the year 9999; `None` if nothing is left.
pub(crate) fn storable_bounds(slice: &Slice) -> Option<(Bound<&Value>, Bound<&Value>)> {
    let time = |bound: &Bound<Value>| match bound {
        Bound::Included(value) | Bound::Excluded(value) => value.as_time(),
        Bound::Unbounded => None,
    };
    let low = match time(&slice.low) {
        Some(time) if time > Timestamp::MAX => return None,
        Some(time) if time < Timestamp::MIN => Bound::Excluded(&Value::Null),
        _ => slice.low.as_ref(),
    };
    let high = match time(&slice.high) {
        Some(time) if time > Timestamp::MAX => Bound::Unbounded,
        Some(time) if time < Timestamp::MIN => Bound::Included(&Value::Null),
        _ => slice.high.as_ref(),
    };
    Some((low, high))
}
