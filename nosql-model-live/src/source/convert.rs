//! A source's values as a model's. Nothing is rounded.

use nosql_model_core::model::Field;
use nosql_model_core::value::{Decimal, Type, Value};

/// As much of a value as a message shows.
const SHOWN_LETTERS: usize = 60;
const MILLISECOND_DIGITS: usize = 3;

/// The error says why the field can't hold it.
pub(super) fn convert(raw: &Value, field: &Field, truncates_times: bool) -> Result<Value, String> {
    let converted = match field.ty.element() {
        _ if raw.is_null() => return Ok(Value::Null),
        Some(element) => collection(raw, &field.ty, element, truncates_times),
        None => scalar(raw, &field.ty, truncates_times),
    };
    let is_listed = |value: &Value| field.values.iter().any(|(name, _)| *value == name.as_str().into());
    let listed = |value: &Value| {
        field.values.is_empty()
            || is_listed(value)
            || matches!(value, Value::List(items) if items.iter().all(is_listed))
    };
    converted.filter(listed).ok_or_else(|| {
        let shown: String = as_text(raw).unwrap_or_else(|| raw.to_string()).chars().take(SHOWN_LETTERS).collect();
        let expected = match &field.ty {
            Type::Timestamp if scalar(raw, &field.ty, true).is_some() => {
                "a whole millisecond; make the field a string, or allow `--truncate-times`".to_owned()
            }
            Type::Decimal { scale } => format!("a decimal of up to {} digits and {scale} places", Decimal::MAX_DIGITS),
            Type::Enum => "one of the enum's values".to_owned(),
            ty => format!("of type {ty}"),
        };
        format!("{shown:?} is not {expected}")
    })
}

fn as_text(raw: &Value) -> Option<String> {
    match raw {
        Value::Text(text) => Some(text.clone()),
        Value::Bytes(bytes) => String::from_utf8(bytes.clone()).ok(),
        Value::Int(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Bool(value) => Some(value.to_string()),
        _ => None,
    }
}

/// From JSON.
fn collection(raw: &Value, ty: &Type, element: &Type, truncates_times: bool) -> Option<Value> {
    let each = |item: &Value| scalar(item, element, truncates_times);
    let (value, count) = match Value::from_json(&serde_json::from_str(&as_text(raw)?).ok()?) {
        Value::List(items) => (Value::List(items.iter().map(each).collect::<Option<_>>()?), items.len()),
        Value::Map(entries) => {
            (Value::Map(entries.iter().map(|(key, item)| Some((key.clone(), each(item)?))).collect::<Option<_>>()?), 0)
        }
        _ => return None,
    };
    value.fit(ty).ok().filter(|value| value.elements().len() == count)
}

fn scalar(raw: &Value, ty: &Type, truncates_times: bool) -> Option<Value> {
    let value = match (ty, raw) {
        (Type::Bytes, Value::Bytes(_)) | (Type::Float, Value::Float(_)) => raw.clone(),
        (Type::Bytes, Value::Text(text)) => Value::Bytes(text.clone().into_bytes()),
        (Type::Bytes, _) => return None,
        (Type::Float, Value::Int(number)) => {
            Value::Float(Some(*number as f64).filter(|float| *float as i128 == i128::from(*number))?)
        }
        (Type::Float, _) => Value::Float(as_text(raw)?.parse().ok()?),
        (Type::Bool, _) => match as_text(raw)?.to_lowercase().as_str() {
            "1" | "t" | "true" | "\u{1}" => Value::Bool(true),
            "0" | "f" | "false" | "\0" => Value::Bool(false),
            _ => return None,
        },
        (Type::Uuid, Value::Bytes(bytes)) if bytes.len() == 16 => Value::Uuid(bytes[..].try_into().ok()?),
        (Type::Int | Type::Decimal { .. }, _) => Value::Decimal(number(&as_text(raw)?)?),
        (Type::Timestamp | Type::Date, Value::Text(_) | Value::Bytes(_)) => {
            Value::Text(time(&as_text(raw)?, truncates_times)?)
        }
        (Type::Timestamp | Type::Date, _) => return None,
        _ => Value::Text(as_text(raw)?),
    };
    value.fit(ty).ok()
}

fn number(text: &str) -> Option<Decimal> {
    // PostgreSQL prints money as `-$1,234.50`.
    let text =
        if text.trim_start_matches('-').starts_with('$') { text.replace(['$', ','], "") } else { text.to_owned() };
    let has_fraction = text.contains('.') && !text.contains(['e', 'E']);
    (if has_fraction { text.trim_end_matches('0').trim_end_matches('.') } else { &text }).parse().ok()
}

/// As RFC 3339. A time with no offset is in UTC.
fn time(text: &str, truncates: bool) -> Option<String> {
    let Some((day, rest)) = text.split_once([' ', 'T']) else { return Some(text.to_owned()) };
    let (clock, offset) = rest.split_at(rest.find(['+', '-', 'Z']).unwrap_or(rest.len()));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let (millis, finer) = fraction.split_at_checked(fraction.len().min(MILLISECOND_DIGITS))?;
    let is_kept = finer.bytes().all(|digit| digit == b'0' || truncates && digit.is_ascii_digit());
    let seconds = if clock.matches(':').count() == 1 { ":00" } else { "" };
    is_kept.then(|| format!("{day}T{clock}{seconds}.{millis}{}", if offset.is_empty() { "Z" } else { offset }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_carried_exactly_or_not_at_all() {
        let cents = Type::Decimal { scale: 2 };
        let cases: [(Value, Type, Option<&str>); 16] = [
            (0.99.into(), cents.clone(), Some("0.99")),
            ("-$1,234.50".into(), cents.clone(), Some("-1234.50")),
            ("1.50000000000000000000000".into(), cents.clone(), Some("1.50")),
            (0.125.into(), cents.clone(), None),
            ("1,5".into(), cents, None),
            ("18446744073709551615".into(), Type::Int, None),
            (((1i64 << 53) + 1).into(), Type::Float, None),
            ("NaN".into(), Type::Float, None),
            (2.into(), Type::Bool, None),
            (Value::Bytes(vec![0xff]), Type::String, None),
            ("2024-02-29 23:59:59.5+02".into(), Type::Timestamp, Some("'2024-02-29T21:59:59.500Z'")),
            ("2024-02-29 23:59:59.000001".into(), Type::Timestamp, None),
            ("0000-00-00 00:00:00.000000".into(), Type::Timestamp, None),
            ("0044-03-15 00:00:00 BC".into(), Type::Timestamp, None),
            ("2024-02-29 00:00:00".into(), Type::Date, Some("'2024-02-29'")),
            ("2024-02-29 00:00:01".into(), Type::Date, None),
        ];
        for (raw, ty, expected) in cases {
            assert_eq!(scalar(&raw, &ty, false).map(|value| value.to_string()).as_deref(), expected, "{raw} as {ty}");
        }
    }
}
