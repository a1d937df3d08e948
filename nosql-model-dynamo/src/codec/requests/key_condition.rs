//! Slices as key condition expressions.

use std::ops::Bound;

use nosql_model_core::request::Slice;
use nosql_model_core::structure::Column;
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};

use super::expression::Expressions;
use crate::codec::values::AttributeValue;
use crate::codec::{Located, values};
use crate::keys::KeyFormat;
use crate::keys::range::{SortCondition, is_template, storable_bounds};

/// The conditions whose queries, one after another, give a slice: none, if no item can be in it.
pub(super) fn conditions(
    found: Located<'_>,
    slice: &Slice,
    reverse: bool,
) -> Result<Vec<(String, Expressions)>, String> {
    let Some(keys) = found.keys else {
        let pieces = slice.without_start(&found.structure.shape, reverse);
        return pieces.iter().filter_map(|piece| by_attributes(found, piece).transpose()).collect();
    };
    Ok(by_strings(found, keys, slice, reverse)?.into_iter().collect())
}

fn by_strings(
    found: Located<'_>,
    keys: &KeyFormat,
    slice: &Slice,
    reverse: bool,
) -> Result<Option<(String, Expressions)>, String> {
    let shape = &found.structure.shape;
    let Some(range) = keys.sort.range(shape, slice, reverse)? else { return Ok(None) };
    let mut names = Expressions::default();
    let partition = AttributeValue::S(keys.partition.encode(shape, &slice.partition)?);
    let partition = names.compare(&keys.partition.attribute, "=", "pk", partition);
    let sort = sort_test(&keys.sort.attribute, range, &mut names);
    Ok(Some((format!("{partition} AND {sort}"), names)))
}

pub(super) fn sort_test(attribute: &str, range: SortCondition, names: &mut Expressions) -> String {
    match range {
        SortCondition::Equal(key) => names.compare(attribute, "=", "sk", AttributeValue::S(key)),
        SortCondition::BeginsWith(prefix) => {
            format!("begins_with({}, {})", names.name(attribute), names.value("prefix", AttributeValue::S(prefix)))
        }
        SortCondition::Between(from, to) => between(attribute, AttributeValue::S(from), AttributeValue::S(to), names),
    }
}

fn between(attribute: &str, from: AttributeValue, to: AttributeValue, names: &mut Expressions) -> String {
    format!("{} BETWEEN {} AND {}", names.name(attribute), names.value("from", from), names.value("to", to))
}

/// For a multi-attribute key: equalities, then at most one test of the next attribute.
fn by_attributes(found: Located<'_>, slice: &Slice) -> Result<Option<(String, Expressions)>, String> {
    let shape = &found.structure.shape;
    let mut key = shape.columns.iter().zip(found.attributes).take(shape.key_len());
    let (mut tests, mut names) = (Vec::new(), Expressions::default());
    for (value, (column, attribute)) in slice.partition.iter().chain(&slice.prefix).zip(&mut key) {
        if is_least(value) {
            return Ok(None);
        }
        tests.push(names.compare(&attribute.name, "=", &attribute.name, values::encode(&column.ty, value)?));
    }
    if let Some((column, attribute)) = key.next() {
        let name = &attribute.name;
        let encode = |value: &Value| values::encode(&column.ty, value);
        let Some((low, high)) = storable_bounds(slice) else { return Ok(None) };
        let low = match low {
            Bound::Included(value) | Bound::Excluded(value) if is_least(value) => Bound::Unbounded,
            low => low,
        };
        match (low, high) {
            (_, Bound::Included(value) | Bound::Excluded(value)) if is_least(value) => return Ok(None),
            (Bound::Unbounded, Bound::Unbounded) => {}
            (Bound::Included(from), Bound::Unbounded) => tests.push(names.compare(name, ">=", "from", encode(from)?)),
            (Bound::Excluded(from), Bound::Unbounded) => tests.push(names.compare(name, ">", "from", encode(from)?)),
            (Bound::Unbounded, Bound::Included(to)) => tests.push(names.compare(name, "<=", "to", encode(to)?)),
            (Bound::Unbounded, Bound::Excluded(to)) => tests.push(names.compare(name, "<", "to", encode(to)?)),
            (low, high) => {
                let ends = included(found, column, low, 1).zip(included(found, column, high, -1));
                let Some((from, to)) = ends.filter(|(from, to)| from <= to || is_template(slice)) else {
                    return Ok(None);
                };
                tests.push(between(name, encode(&from)?, encode(&to)?, &mut names));
            }
        }
    }
    Ok(Some((tests.join(" AND "), names)))
}

/// Whether a value comes before all that a key attribute can hold.
fn is_least(value: &Value) -> bool {
    value.is_null() || matches!(value, Value::Text(text) if text.is_empty())
}

/// A bound as BETWEEN takes it: an excluded value gives way to its neighbour, if it has one.
fn included(found: Located<'_>, column: &Column, bound: Bound<&Value>, step: i8) -> Option<Value> {
    let value = match bound {
        Bound::Included(value) => return Some(value.clone()),
        Bound::Excluded(value) => value,
        Bound::Unbounded => return None,
    };
    let neighbour = match (value, &column.ty) {
        (Value::Unbound(name), _) => {
            Value::Unbound(format!("just {} {name}", if step > 0 { "after" } else { "before" }))
        }
        (Value::Int(number), _) => Value::Int(number.checked_add(step.into())?),
        (Value::Decimal(number), Type::Decimal { scale }) => {
            Value::Decimal(number.checked_add(Decimal::new(step.into(), *scale)?)?)
        }
        (Value::Uuid(id), _) => Value::Uuid(u128::from_be_bytes(*id).checked_add_signed(step.into())?.to_be_bytes()),
        (Value::Timestamp(time), _) => Value::Timestamp(time.plus_millis(step.into())),
        (Value::Date(day), _) => Value::Date(day.checked_add(step.into())?),
        (Value::Text(text), _) => {
            let mut names = found.codec.schema.model()[column.path()?.field].values.iter().map(|(name, _)| name);
            Value::Text(
                if step > 0 { names.find(|name| *name > text) } else { names.rfind(|name| *name < text) }?.clone(),
            )
        }
        _ => return None,
    };
    neighbour.as_time().is_none_or(|time| (Timestamp::MIN..=Timestamp::MAX).contains(&time)).then_some(neighbour)
}
