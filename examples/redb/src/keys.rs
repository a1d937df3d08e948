//! Keys as hexadecimal text that sorts as their values do.

use std::ops::Bound;

use nosql_model_core::request::Slice;
use nosql_model_core::structure::Shape;
use nosql_model_core::value::Value;

/// Sorts after every digit, so a key with it sorts after all that begin with that key.
pub const END: &str = "~";

/// The text for the first values of a key. With no partitions, those are the sort key's.
pub fn encode(shape: &Shape, values: &[Value]) -> String {
    let part = |(value, descends): (&Value, &bool)| match value {
        Value::Unbound(name) => format!("{{{name}}}"),
        _ => bytes(value).iter().map(|byte| format!("{:02x}", if *descends { !byte } else { *byte })).collect(),
    };
    values.iter().zip(&shape.descending).map(part).collect()
}

/// No value's bytes begin with another's, so that parts can follow each other and be inverted.
fn bytes(value: &Value) -> Vec<u8> {
    let number = |number: i128| (number ^ i128::MIN).to_be_bytes().to_vec();
    let text = |text: &[u8]| text.iter().flat_map(|byte| [1, *byte]).chain([0]).collect();
    let present = match value {
        Value::Bool(value) => vec![u8::from(*value)],
        Value::Int(value) => number((*value).into()),
        Value::Decimal(value) => number(value.units()),
        Value::Timestamp(value) => number(value.millis().into()),
        Value::Date(value) => number((*value).into()),
        Value::Float(value) => number(i128::from(value.abs().to_bits()) * if *value < 0.0 { -1 } else { 1 }),
        Value::Text(value) => text(value.as_bytes()),
        Value::Bytes(value) => text(value),
        Value::Uuid(value) => value.to_vec(),
        // No collection is ever in a key.
        Value::Null | Value::List(_) | Value::Map(_) | Value::Unbound(_) => return vec![0],
    };
    [vec![1], present].concat()
}

/// The first key of a slice, and the one after its last.
pub fn span(shape: &Shape, slice: &Slice, reverse: bool) -> (String, String) {
    let cut =
        |values: &[Value], after: bool| encode(shape, &[&slice.prefix, values].concat()) + if after { END } else { "" };
    let end = |bound: &Bound<Value>, is_last: bool| match bound {
        Bound::Unbounded => cut(&[], is_last),
        Bound::Included(value) => cut(std::slice::from_ref(value), is_last),
        Bound::Excluded(value) => cut(std::slice::from_ref(value), !is_last),
    };
    let descends = shape.descending.get(slice.prefix.len()) == Some(&true);
    let (first, last) = if descends { (&slice.high, &slice.low) } else { (&slice.low, &slice.high) };
    match &slice.start {
        Some(start) if reverse => (end(first, false), cut(&start.values, start.inclusive)),
        Some(start) => (cut(&start.values, !start.inclusive), end(last, true)),
        None => (end(first, false), end(last, true)),
    }
}
