//! One value as one part of a key string.
//!
//! No part is empty, holds a character below `$`, or is another part followed by a bare `$`. So parts joined by `#`
//! sort as their values do, and a part followed by `$` lies between its own keys and those of the next value.

use std::fmt::Write as _;

use nosql_model_core::backend::Extent;
use nosql_model_core::structure::{Column, Source};
use nosql_model_core::value::{Decimal, MILLIS_PER_DAY, TimeUnit, Type, Value};

use crate::codec::values::plain_text;

const ABSENT: &str = "$absent";
const EMPTY: &str = "$empty";
const ABSENT_LAST: &str = "~absent";
/// Ends inverted text, so that a longer text comes before its own beginning.
const INVERTED_END: char = '~';
/// The digits of the greatest magnitude of an `int`.
const INT_DIGITS: usize = 19;

/// What a part must keep of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Only that they differ, as in a partition key.
    None,
    /// Their order.
    Kept,
    /// The opposite order.
    Inverted,
}

pub(crate) fn is_variable(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Enum | Type::Bytes)
}

pub(crate) fn encode(column: &Column, order: Order, value: &Value) -> Result<String, String> {
    let inverted = order == Order::Inverted;
    let flipped = |text: String, radix| if inverted { complement(&text, radix) } else { text };
    Ok(match (value, &column.ty) {
        (Value::Unbound(name), _) if inverted => format!("{{inverted({name})}}"),
        (Value::Unbound(name), _) => format!("{{{name}}}"),
        (Value::Null, _) => if inverted { ABSENT_LAST } else { ABSENT }.to_owned(),
        (Value::Bool(value), Type::Bool) if inverted => u8::from(!value).to_string(),
        (Value::Bool(value), Type::Bool) => value.to_string(),
        (Value::Int(number), Type::Int) if order == Order::None => number.to_string(),
        (Value::Int(number), Type::Int) => {
            signed(*number != 0 && (*number < 0) != inverted, format!("{:0INT_DIGITS$}", number.unsigned_abs()))
        }
        (Value::Decimal(number), Type::Decimal { scale }) => {
            let number = number.rescaled(*scale).ok_or_else(|| format!("{number} doesn't fit {scale} places"))?;
            let text = number.to_string();
            let digits = text.trim_start_matches('-');
            let whole = digits.find('.').unwrap_or(digits.len());
            match order {
                Order::None => text,
                _ => signed(number.units() != 0 && (number.units() < 0) != inverted, format!("{whole:02}:{digits}")),
            }
        }
        (Value::Float(number), Type::Float) => {
            let bits = (number + 0.0).to_bits();
            flipped(format!("{:016x}", if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }), 16)
        }
        (Value::Text(text), Type::String | Type::Enum) if inverted => inverted_bytes(text.as_bytes()),
        (Value::Bytes(bytes), Type::Bytes) if inverted => inverted_bytes(bytes),
        (Value::Text(text), Type::String | Type::Enum) if text.is_empty() => EMPTY.to_owned(),
        (Value::Bytes(bytes), Type::Bytes) if bytes.is_empty() => EMPTY.to_owned(),
        (Value::Text(text), Type::String | Type::Enum) => escape(text),
        (Value::Bytes(bytes), Type::Bytes) => hex::encode(bytes),
        (Value::Uuid(_), Type::Uuid) => flipped(plain_text(value)?, 16),
        (Value::Timestamp(time), Type::Timestamp)
            if order == Order::None && is_bucket(column) && time.millis() % MILLIS_PER_DAY == 0 =>
        {
            plain_text(&Value::Date(time.day()))?
        }
        (Value::Timestamp(_), Type::Timestamp) | (Value::Date(_), Type::Date) => flipped(plain_text(value)?, 10),
        (_, ty) => return Err(format!("{value} is not of type {ty}")),
    })
}

pub(crate) fn decode(column: &Column, order: Order, part: &str) -> Option<Value> {
    let inverted = order == Order::Inverted;
    if part == if inverted { ABSENT_LAST } else { ABSENT } {
        return Some(Value::Null);
    }
    let flipped = |radix| if inverted { complement(part, radix) } else { part.to_owned() };
    let value = match &column.ty {
        Type::Bool if inverted => Value::Bool(part.parse::<u8>().ok()? == 0),
        Type::Bool => Value::Bool(part.parse().ok()?),
        Type::Int | Type::Decimal { .. } if order == Order::None => Value::Decimal(part.parse().ok()?),
        Type::Int | Type::Decimal { .. } => {
            let below_zero = part.strip_prefix('-');
            let digits = below_zero.map_or(part.to_owned(), |digits| complement(digits, 10));
            let size = Value::Decimal(digits.rsplit(':').next()?.parse::<Decimal>().ok()?);
            if below_zero.is_some() == inverted { size } else { size.checked_neg()? }
        }
        Type::Float => {
            let bits = u64::from_str_radix(&flipped(16), 16).ok()?;
            Value::Float(f64::from_bits(if bits >> 63 == 1 { bits ^ 1 << 63 } else { !bits }))
        }
        ty if is_variable(ty) => {
            let bytes = match (part, ty) {
                _ if inverted => hex::decode(flipped(16).strip_suffix(INVERTED_END)?).ok()?,
                (EMPTY, _) => Vec::new(),
                (_, Type::Bytes) => hex::decode(part).ok()?,
                _ => percent_encoding::percent_decode_str(part).collect(),
            };
            if *ty == Type::Bytes { Value::Bytes(bytes) } else { Value::Text(String::from_utf8(bytes).ok()?) }
        }
        Type::Uuid => Value::Text(flipped(16)),
        _ => Value::Text(flipped(10)),
    };
    value.fit(&column.ty).ok()
}

/// The bytes of a part. `escaped` is the share of a text's bytes that need an escape.
pub(crate) fn length(column: &Column, order: Order, extent: &Extent, escaped: f64) -> f64 {
    let is_hourly = matches!(&column.source, Source::Term(term) if term.truncate == Some(TimeUnit::Hour));
    let present = match (&column.ty, order) {
        (ty, Order::Inverted) if is_variable(ty) => 2.0 * extent.length + 1.0,
        (Type::Bytes, _) => 2.0 * extent.length,
        (Type::Bool, Order::Inverted) => 1.0,
        (Type::Bool, _) => 5.0,
        (Type::Int, Order::None) => extent.length.max(1.0),
        (Type::Int, _) => INT_DIGITS as f64,
        (Type::Decimal { .. }, Order::None) => extent.length + 1.0,
        (Type::Decimal { .. }, _) => extent.length + 4.0,
        (Type::Float, _) => 16.0,
        (Type::Uuid, _) => 36.0,
        (Type::Timestamp, Order::None) if is_bucket(column) && !is_hourly => 10.0,
        (Type::Timestamp, _) => 24.0,
        (Type::Date, _) => 10.0,
        _ => extent.length * (1.0 + 2.0 * escaped),
    };
    if column.nullable { extent.present * present + (1.0 - extent.present) * ABSENT.len() as f64 } else { present }
}

fn is_bucket(column: &Column) -> bool {
    matches!(&column.source, Source::Term(term) if term.truncate.is_some())
}

/// `-` sorts before the digits, and the complement puts the greater magnitude first.
fn signed(negative: bool, digits: String) -> String {
    if negative { format!("-{}", complement(&digits, 10)) } else { digits }
}

/// Replaces each digit by its distance from the highest, and leaves the punctuation.
fn complement(text: &str, radix: u32) -> String {
    let flip = |c: char| c.to_digit(radix).and_then(|digit| char::from_digit(radix - 1 - digit, radix)).unwrap_or(c);
    text.chars().map(flip).collect()
}

fn inverted_bytes(bytes: &[u8]) -> String {
    format!("{}{INVERTED_END}", complement(&hex::encode(bytes), 16))
}

/// As in a URL, but for every character up to `%` and no other, which keeps the order.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c <= '%' {
            let _ = write!(escaped, "%{:02X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
