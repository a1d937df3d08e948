//! Values outside the key, as the bytes of a field, a string or a member's tail.
//!
//! Equal values get equal bytes, which is how a guard compares them. Only edits in place can leave an embed's rows,
//! and their fields, in another order.

use std::borrow::Cow;

use nosql_model_core::structure::{Column, Embed, Shape};
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};
use serde_json::Value as Json;

/// The field of a hash that holds its schema version. No column's name has an `@`.
pub(crate) const VERSION_FIELD: &str = "@v";
/// What stands between the values in a member's tail.
pub(crate) const SEPARATOR: u8 = b'|';
const ABSENT: &[u8] = b"%N";

/// How an unbound value is shown.
pub(crate) fn hole(name: &str) -> String {
    format!("<{name}>")
}

/// A column's value; `None` if it is absent. The error says why it doesn't fit.
pub(crate) fn encode(column: &Column, value: &Value) -> Result<Option<Vec<u8>>, String> {
    let text = match (value, column.embed()) {
        (Value::Null, _) => return Ok(None),
        (Value::Unbound(name), _) => hole(name),
        (_, Some(embed)) => embed_text(&embed.shape, value)?,
        (_, None) if is_template(value) => value.to_json().to_string(),
        (_, None) => match fit(value, &column.ty)? {
            Value::Bytes(bytes) => return Ok(Some(bytes)),
            Value::Text(text) => text,
            Value::Bool(value) => u8::from(value).to_string(),
            Value::Float(number) => format!("{number:?}"),
            Value::Decimal(number) if !column.is_legible => number.units().to_string(),
            Value::Timestamp(time) => time.millis().to_string(),
            other => match other.to_json() {
                Json::String(text) => text,
                json => json.to_string(),
            },
        },
    };
    Ok(Some(text.into_bytes()))
}

/// The value that [`encode`] gave these bytes; `None` if there is none.
pub(crate) fn decode(column: &Column, bytes: Cow<'_, [u8]>) -> Option<Value> {
    if let Some(embed) = column.embed() {
        return embed_rows(embed, &serde_json::from_slice(&bytes).ok()?);
    }
    let text = || str::from_utf8(&bytes).ok();
    let value = match &column.ty {
        Type::Bytes => return Some(Value::Bytes(bytes.into_owned())),
        Type::String | Type::Enum | Type::Json => return String::from_utf8(bytes.into_owned()).ok().map(Value::Text),
        Type::Int => return text()?.parse().ok().map(Value::Int),
        Type::Bool => Value::Bool([b"0", b"1"].iter().position(|digit| **digit == *bytes)? == 1),
        Type::Float => Value::Float(text()?.parse().ok()?),
        Type::Decimal { .. } if column.is_legible => text()?.into(),
        Type::Decimal { scale } => Value::Decimal(Decimal::new(text()?.parse().ok()?, *scale)?),
        Type::Timestamp => Value::Timestamp(Timestamp::from_millis(text()?.parse().ok()?)),
        Type::Uuid | Type::Date => text()?.into(),
        Type::List(_) | Type::Set(_) | Type::Map(_) => Value::from_json(&serde_json::from_slice(&bytes).ok()?),
    };
    value.fit(&column.ty).ok()
}

fn fit(value: &Value, ty: &Type) -> Result<Value, String> {
    value.fit(ty).map_err(|error| error.to_string())
}

/// Whether a value is a hole, or has one among its elements.
fn is_template(value: &Value) -> bool {
    matches!(value, Value::Unbound(_)) || value.elements().iter().any(is_template)
}

/// A value inside an embed's row, as JSON.
pub(crate) fn json_text(column: &Column, value: &Value) -> Result<String, String> {
    Ok(match (value, column.embed()) {
        (Value::Unbound(name), _) => hole(name),
        (_, Some(embed)) => embed_text(&embed.shape, value)?,
        (_, None) if is_template(value) => value.to_json().to_string(),
        (_, None) => fit(value, &column.ty)?.to_json().to_string(),
    })
}

/// An array of objects, written by hand so that their keys come in the columns' order in every build.
fn embed_text(shape: &Shape, rows: &Value) -> Result<String, String> {
    let entry = |(column, value): (&Column, &Value)| {
        Ok(format!("{}:{}", Json::from(column.name.as_str()), json_text(column, value)?))
    };
    let object = |row: &Value| match row {
        Value::Unbound(name) => Ok(hole(name)),
        Value::List(row) if row.len() == shape.columns.len() => {
            let entries = shape.columns.iter().zip(row).filter(|(_, value)| !value.is_null()).map(entry);
            Ok(format!("{{{}}}", entries.collect::<Result<Vec<_>, String>>()?.join(",")))
        }
        _ => Err(format!("an embedded row needs {} values", shape.columns.len())),
    };
    let Value::List(rows) = rows else { return Err(format!("{rows} is not a list of rows")) };
    Ok(format!("[{}]", rows.iter().map(object).collect::<Result<Vec<_>, _>>()?.join(",")))
}

fn embed_rows(Embed { shape, .. }: &Embed, json: &Json) -> Option<Value> {
    let row = |object: &Json| {
        let object = object.as_object()?;
        let value = |column: &Column| match (object.get(&column.name), column.embed()) {
            (None, _) => Some(Value::Null),
            (Some(json), Some(embed)) => embed_rows(embed, json),
            (Some(json), None) => Value::from_json(json).fit(&column.ty).ok(),
        };
        shape.columns.iter().map(value).collect::<Option<Vec<_>>>()
    };
    let mut rows = json.as_array()?.iter().map(row).collect::<Option<Vec<_>>>()?;
    rows.sort_by(|a, b| shape.compare_sort_keys(a, b));
    Some(Value::List(rows.into_iter().map(Value::List).collect()))
}

/// An encoded value as it stands in a member's tail, free of separators.
pub(crate) fn pack(value: Option<&[u8]>) -> Vec<u8> {
    let Some(bytes) = value else { return ABSENT.to_vec() };
    let mut packed = Vec::with_capacity(bytes.len());
    for byte in bytes {
        match *byte {
            b'%' => packed.extend(b"%25"),
            SEPARATOR => packed.extend(b"%7C"),
            other => packed.push(other),
        }
    }
    packed
}

/// The value that was encoded, then [packed](pack), as these bytes.
pub(crate) fn unpack(column: &Column, mut packed: &[u8]) -> Option<Value> {
    if packed == ABSENT {
        return Some(Value::Null);
    }
    if !packed.contains(&b'%') {
        return decode(column, packed.into());
    }
    let mut bytes = Vec::with_capacity(packed.len());
    loop {
        let (byte, rest) = match packed {
            [] => return decode(column, bytes.into()),
            [b'%', b'2', b'5', rest @ ..] => (b'%', rest),
            [b'%', b'7', b'C', rest @ ..] => (SEPARATOR, rest),
            [b'%', ..] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        packed = rest;
    }
}

#[cfg(test)]
pub(crate) mod strategies {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub(crate) fn config() -> ProptestConfig {
        ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
    }

    /// Values that often tie, or differ only at an edge.
    fn value(ty: &Type) -> BoxedStrategy<Value> {
        let number = |digits: u32| {
            (0..digits, -2i128..=2, any::<bool>())
                .prop_map(|(power, off, negative)| (10i128.pow(power) + off) * if negative { -1 } else { 1 })
        };
        let present = match ty.clone() {
            Type::Bool => any::<bool>().prop_map(Value::Bool).boxed(),
            Type::Int => prop_oneof![number(19).prop_map(|n| n as i64), Just(i64::MIN), Just(i64::MAX)]
                .prop_map(Value::Int)
                .boxed(),
            Type::Float => select(vec![f64::MIN, -1.5, -5e-324, 0.0, 5e-324, 0.1, 1.0, 1e21, f64::MAX])
                .prop_map(Value::Float)
                .boxed(),
            Type::Decimal { scale } => {
                number(34).prop_map(move |units| Value::Decimal(Decimal::new(units, scale).unwrap())).boxed()
            }
            Type::Bytes => {
                prop::collection::vec(select(vec![0, 1, 2, 3, 253, 254, 255]), 0..3).prop_map(Value::Bytes).boxed()
            }
            Type::Uuid => select(vec![0, 9, 10, 0x9f, 0xa0, 255]).prop_map(|byte| Value::Uuid([byte; 16])).boxed(),
            Type::Timestamp => number(14).prop_map(|n| Timestamp::from_millis(n as i64).into()).boxed(),
            Type::Date => number(6).prop_map(|n| Value::Date(n as i32)).boxed(),
            _ => "[\0\u{1}\u{2}\u{3}:%{}|NEaé\u{10ffff}]{0,3}".prop_map(Value::Text).boxed(),
        };
        prop_oneof![1 => Just(Value::Null), 6 => present].boxed()
    }

    /// Types, each with whether it descends, and two rows of them.
    pub(crate) fn pair_of_rows() -> impl Strategy<Value = (Vec<(Type, bool)>, Vec<Value>, Vec<Value>)> {
        use Type::{Bool, Bytes, Date, Float, Int, String, Timestamp, Uuid};
        let types = vec![Bool, Int, Float, Type::Decimal { scale: 2 }, String, String, Bytes, Uuid, Timestamp, Date];
        prop::collection::vec((select(types), any::<bool>()), 1..4).prop_flat_map(|parts| {
            let row: Vec<_> = parts.iter().map(|(ty, _)| value(ty)).collect();
            (Just(parts), row.clone(), row)
        })
    }
}
