//! What every style needs to make a value of a field.

use crate::model::Field;
use crate::model::value::{Decimal, Timestamp, Type, Value};

pub(crate) fn scalar_type(field: &Field) -> &Type {
    field.ty.element().unwrap_or(&field.ty)
}

/// The most bytes of a value.
pub(crate) fn room(field: &Field) -> usize {
    field.max_size.map_or(usize::MAX, |size| size.bytes() as usize)
}

pub(crate) fn clipped(text: &str, field: &Field) -> Value {
    text[..text.floor_char_boundary(room(field))].into()
}

/// A number of `ty` that counts its smallest steps; for a float those are quarters, which add up exactly.
pub(crate) fn number(ty: &Type, steps: i128) -> Value {
    match ty {
        Type::Float => Value::Float(steps as f64 / 4.0),
        Type::Decimal { scale } => Decimal::new(steps, *scale).map_or(Value::Null, Value::Decimal),
        _ => Value::Int(steps.clamp(i64::MIN.into(), i64::MAX.into()) as i64),
    }
}

/// An instant as a timestamp or date.
pub(crate) fn time(ty: &Type, time: Timestamp) -> Value {
    let time = time.clamp(Timestamp::MIN, Timestamp::MAX);
    if *ty == Type::Date { Value::Date(time.day()) } else { Value::Timestamp(time) }
}

/// A collection's elements, or the value itself.
pub(super) fn scalars(value: &Value) -> Vec<&Value> {
    match value {
        Value::Null => Vec::new(),
        Value::List(items) => items.iter().collect(),
        Value::Map(entries) => entries.values().collect(),
        scalar => vec![scalar],
    }
}

/// The enum value in whose share `point` falls, where the shares lie end to end from 0 to 1.
pub(super) fn variant_at(field: &Field, point: f64) -> Option<Value> {
    let mut left = point;
    let found = field.values.iter().find(|(_, share)| {
        left -= share.get();
        left < 0.0
    });
    found.map(|(name, _)| name.as_str().into())
}

/// Whether the field's size or list of values admits `value`.
pub(super) fn can_hold(field: &Field, value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Text(text) if field.values.is_empty() => text.len() <= room(field),
        Value::Text(text) => field.values.iter().any(|(name, _)| name == text),
        _ => true,
    }
}

/// The declared `range` of a number or time.
pub(super) fn range(field: &Field) -> Option<(f64, f64)> {
    field.range.as_ref().and_then(|(low, high)| low.as_f64().zip(high.as_f64()))
}
