//! A source's values as a model's. Nothing is rounded.

use std::collections::BTreeMap;

use nosql_model_core::model::Field;
use nosql_model_core::value::{Decimal, Type, Value};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Allowances;

/// As much of a value as a message shows.
const SHOWN_LETTERS: usize = 60;
const MILLISECOND_DIGITS: usize = 3;
/// From here on, a float's shortest digits are not the whole number that it is.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The error says why the field can't hold it.
pub(super) fn convert(raw: &Value, field: &Field, allow: Allowances) -> Result<Value, String> {
    let is_zero_date = field.ty.is_time()
        && as_text(raw)
            .is_some_and(|text| text.starts_with("0000-00-00") && text.chars().all(|c| "0-:. T".contains(c)));
    let converted = match field.ty.element() {
        _ if raw.is_null() || (is_zero_date && allow.zero_dates) => return Ok(Value::Null),
        Some(element) => collection(raw, &field.ty, element, allow.truncated_times),
        None => scalar(raw, &field.ty, allow.truncated_times),
    };
    let is_name = |value: &Value| field.values.iter().any(|(name, _)| *value == name.as_str().into());
    let is_listed = |value: &Value| match value {
        Value::List(items) => items.iter().all(is_name),
        Value::Map(entries) => entries.values().all(is_name),
        value => is_name(value),
    };
    converted.filter(|value| field.values.is_empty() || is_listed(value)).ok_or_else(|| {
        let shown: String = as_text(raw).unwrap_or_else(|| raw.to_string()).chars().take(SHOWN_LETTERS).collect();
        let expected = match &field.ty {
            _ if is_zero_date => "a date; to carry zero dates as absent, add `--zero-dates-absent`".to_owned(),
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
        Value::Float(number) => Some(format!("{number:?}")),
        _ => None,
    }
}

/// From an array, or from JSON. A number keeps its digits, as it is never read as a float on the way.
fn collection(raw: &Value, ty: &Type, element: &Type, truncates_times: bool) -> Option<Value> {
    let each = |item: &Value| scalar(item, element, truncates_times);
    let of_json = |item: &RawValue| match serde_json::from_str::<String>(item.get()) {
        _ if *element == Type::Json => each(&item.get().into()),
        Ok(text) => each(&text.into()),
        Err(_) if item.get() == "null" || item.get().starts_with(['[', '{']) => None,
        Err(_) => each(&item.get().into()),
    };
    let items: Vec<Value> = match (raw, ty) {
        (Value::List(items), _) => items.iter().map(each).collect::<Option<_>>()?,
        (_, Type::Map(_)) => {
            let Members(members) = serde_json::from_str(&as_text(raw)?).ok()?;
            let entries = members.into_iter().map(|(key, item)| Some((key, of_json(&item)?)));
            return entries.collect::<Option<_>>().map(Value::Map);
        }
        _ => serde_json::from_str::<Vec<&RawValue>>(&as_text(raw)?)
            .ok()?
            .into_iter()
            .map(of_json)
            .collect::<Option<_>>()?,
    };
    let count = items.len();
    Value::List(items).fit(ty).ok().filter(|value| value.elements().len() == count)
}

/// A JSON object in which no key comes twice.
struct Members(BTreeMap<String, Box<RawValue>>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((key, item)) = object.next_entry()? {
            if self.0.insert(key, item).is_some() {
                return Err(A::Error::custom("a key comes twice"));
            }
        }
        Ok(self)
    }
}

fn scalar(raw: &Value, ty: &Type, truncates_times: bool) -> Option<Value> {
    let value = match (ty, raw) {
        (Type::Bytes, Value::Bytes(_)) | (Type::Float, Value::Float(_)) => raw.clone(),
        (Type::Bytes, Value::Text(text)) => Value::Bytes(text.clone().into_bytes()),
        (Type::Bytes, _) => return None,
        (Type::Float, _) => Value::Float(float(&as_text(raw)?)?),
        (Type::Bool, _) => match as_text(raw)?.to_lowercase().as_str() {
            "1" | "1.0" | "t" | "true" | "\u{1}" => Value::Bool(true),
            "0" | "0.0" | "f" | "false" | "\0" => Value::Bool(false),
            _ => return None,
        },
        (Type::Uuid, Value::Bytes(bytes)) if bytes.len() == 16 => Value::Uuid(bytes[..].try_into().ok()?),
        (Type::Int | Type::Decimal { .. }, Value::Float(whole)) if whole.abs() >= EXACT_INTEGERS => {
            Value::Decimal(format!("{whole:.0}").parse().ok()?)
        }
        (Type::Int | Type::Decimal { .. }, _) => Value::Decimal(number(&as_text(raw)?)?),
        (Type::Timestamp | Type::Date, Value::Text(_) | Value::Bytes(_)) => {
            Value::Text(time(&as_text(raw)?, truncates_times)?)
        }
        (Type::Timestamp | Type::Date, _) => return None,
        _ => Value::Text(as_text(raw)?),
    };
    value.fit(ty).ok()
}

/// The float that gives back every digit of the text.
fn float(text: &str) -> Option<f64> {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned()
    };
    let (float, given) = (text.parse::<f64>().ok()?, digits(text));
    let places = given.len().saturating_sub(1).min(usize::from(u16::MAX) - 1);
    [format!("{float:e}"), format!("{float:.places$e}")].iter().any(|back| digits(back) == given).then_some(float)
}

fn number(text: &str) -> Option<Decimal> {
    let has_fraction = text.contains('.') && !text.contains(['e', 'E']);
    (if has_fraction {
        text.trim_end_matches('0').strip_suffix('.').unwrap_or(text.trim_end_matches('0'))
    } else {
        text
    })
    .parse()
    .ok()
}

/// As RFC 3339. A time with no offset is in UTC.
fn time(text: &str, truncates: bool) -> Option<String> {
    // The parser would take a number for a date, pass over a zone's name, and make a leap second the one before it.
    if !text.contains('-') || text.contains('[') {
        return None;
    }
    let Some((day, rest)) = text.split_once([' ', 'T', 't']) else { return Some(text.to_owned()) };
    let (clock, offset) = rest.split_at(rest.find(['+', '-', 'Z', 'z']).unwrap_or(rest.len()));
    let (clock, fraction) = clock.trim_end().split_once('.').unwrap_or((clock.trim_end(), "0"));
    let (millis, finer) = fraction.split_at_checked(fraction.len().min(MILLISECOND_DIGITS))?;
    let is_kept =
        !clock.ends_with("60") && finer.bytes().all(|digit| digit == b'0' || truncates && digit.is_ascii_digit());
    let seconds = if clock.matches(':').count() == 1 { ":00" } else { "" };
    is_kept.then(|| format!("{day}T{clock}{seconds}.{millis}{}", if offset.is_empty() { "Z" } else { offset }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_carried_exactly_or_not_at_all() {
        let cents = Type::Decimal { scale: 2 };
        let cases: Vec<(Value, Type, Option<&str>)> = vec![
            (0.99.into(), cents.clone(), Some("0.99")),
            ("$1,5".into(), cents.clone(), None),
            ("1.50000000000000000000000".into(), cents.clone(), Some("1.50")),
            (0.125.into(), cents.clone(), None),
            ("1,5".into(), cents, None),
            ("18446744073709551615".into(), Type::Int, None),
            (4611686018427387904.0.into(), Type::Int, Some("4611686018427387904")),
            (((1i64 << 53) + 1).into(), Type::Float, None),
            ("0.1000000000000000000001".into(), Type::Float, None),
            ("1e-400".into(), Type::Float, None),
            ("0.10".into(), Type::Float, Some("0.1")),
            ("NaN".into(), Type::Float, None),
            (2.into(), Type::Bool, None),
            (1.0.into(), Type::String, Some("'1.0'")),
            (Value::Bytes(vec![0xff]), Type::String, None),
            ("2024-02-29 23:59:59.5+02".into(), Type::Timestamp, Some("'2024-02-29T21:59:59.500Z'")),
            ("2024-02-29 23:59:59.000001".into(), Type::Timestamp, None),
            ("2016-12-31 23:59:60".into(), Type::Timestamp, None),
            ("2024-02-29T12:00:00[Europe/Paris]".into(), Type::Timestamp, None),
            ("0000-00-00 00:00:00.000000".into(), Type::Timestamp, None),
            ("0044-03-15 00:00:00 BC".into(), Type::Timestamp, None),
            ("2024-02-29 00:00:00".into(), Type::Date, Some("'2024-02-29'")),
            ("2024-02-29 00:00:01".into(), Type::Date, None),
        ];
        for (raw, ty, expected) in cases {
            assert_eq!(scalar(&raw, &ty, false).map(|value| value.to_string()).as_deref(), expected, "{raw} as {ty}");
        }
    }

    #[test]
    fn json_becomes_a_collection_with_nothing_lost() {
        let exact = Type::Decimal { scale: 18 };
        for (json, make, element, expected) in [
            ("[0.100000000000000001]", Type::List as fn(_) -> _, exact, Some("(0.100000000000000001)")),
            ("[1.50, \"a\"]", Type::List, Type::String, Some("('1.50', 'a')")),
            ("[\"a\", {\"b\": 1}]", Type::List, Type::Json, Some("('\"a\"', '{\"b\": 1}')")),
            ("[1, null]", Type::List, Type::String, None),
            ("[1, 1]", Type::Set, Type::Int, None),
            ("{\"a\": 1}", Type::Map, Type::Int, Some("{\"a\":1}")),
            ("{\"a\": 1, \"a\": 2}", Type::Map, Type::Int, None),
        ] {
            let carried = collection(&json.into(), &make(Box::new(element.clone())), &element, false);
            assert_eq!(carried.map(|value| value.to_string()).as_deref(), expected, "{json}");
        }
    }
}
