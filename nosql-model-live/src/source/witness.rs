//! Holding a stored value against a source's, with none of the code that carried it.
//!
//! For the closing comparison, the database spells each value a second time, in a form that leaves nothing to
//! interpret: a letter and then the value. Here the *stored* value is brought to that form.
//!
//! | Letter | What follows |
//! |---|---|
//! | `n` | An exact number |
//! | `d`, `f` | A float of 64 or of 32 bits |
//! | `t` | Microseconds since 1970 |
//! | `b` | Bytes in hexadecimal |
//! | `s` | Text |

use std::collections::BTreeMap;

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use nosql_model_core::value::{Type, Value};
use serde_json::value::RawValue;

use super::Allowances;

/// Whether `held`, a value of that type, is what the witness spells. An array's is a list of its elements'.
pub(super) fn agrees(held: &Value, ty: &Type, witness: &Value, allow: Allowances) -> bool {
    let spelled = match witness {
        Value::Null => return held.is_null(),
        Value::List(witnesses) => return all_agree(held, ty, witnesses, allow),
        Value::Text(text) => text.as_bytes(),
        Value::Bytes(bytes) => bytes,
        _ => return false,
    };
    let Some((letter, rest)) = spelled.split_first() else { return false };
    let text = String::from_utf8_lossy(rest);
    match letter {
        b'n' => is_number(held, &text),
        b'd' => text.parse().is_ok_and(|float| as_float(held) == Some(float)),
        b'f' => text.parse().is_ok_and(|float: f64| as_float(held).map(|held| held as f32) == Some(float as f32)),
        b't' => text.parse().is_ok_and(|micros| is_instant(held, micros, allow)),
        b'b' => hex::decode(rest).is_ok_and(|bytes| is_bytes(held, ty, &bytes, allow)),
        b's' => is_bytes(held, ty, rest, allow),
        _ => false,
    }
}

fn all_agree(held: &Value, ty: &Type, witnesses: &[Value], allow: Allowances) -> bool {
    let (Value::List(items), Some(element)) = (held, ty.element()) else { return false };
    let is = |item, witness| agrees(item, element, witness, allow);
    items.len() == witnesses.len()
        && match ty {
            Type::Set(_) => items.iter().all(|item| witnesses.iter().any(|witness| is(item, witness))),
            _ => items.iter().zip(witnesses).all(|(item, witness)| is(item, witness)),
        }
}

/// Text may spell a value of any type, as all of SQLite's times do.
fn is_bytes(held: &Value, ty: &Type, bytes: &[u8], allow: Allowances) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let of_json = |item: &RawValue| match serde_json::from_str::<String>(item.get()) {
        Ok(text) if ty.element() != Some(&Type::Json) => Value::Text(format!("s{text}")),
        _ => Value::Text(format!("s{item}")),
    };
    match held {
        Value::Text(held) => held.as_bytes() == bytes,
        Value::Bytes(held) => held == bytes,
        Value::Uuid(held) => held == bytes || text.to_lowercase().replace('-', "").contains(&hex::encode(held)),
        Value::Bool(held) if bytes == [u8::from(*held)] => true,
        Value::Bool(truth) => {
            truth.to_string().starts_with(&text.to_lowercase()) && !text.is_empty() || is_number(held, &text)
        }
        Value::Null => {
            allow.zero_dates && ty.is_time() && text.contains("0000") && !text.contains(|c| ('1'..='9').contains(&c))
        }
        Value::Timestamp(_) | Value::Date(_) => micros(&text).is_some_and(|micros| is_instant(held, micros, allow)),
        Value::List(_) => serde_json::from_str::<Vec<&RawValue>>(&text)
            .is_ok_and(|items| all_agree(held, ty, &Vec::from_iter(items.into_iter().map(of_json)), allow)),
        Value::Map(entries) => serde_json::from_str::<BTreeMap<String, &RawValue>>(&text).is_ok_and(|members| {
            let is = |(held, item)| agrees(held, ty.element().unwrap_or(ty), &of_json(item), allow);
            entries.keys().eq(members.keys()) && entries.values().zip(members.into_values()).all(is)
        }),
        _ => is_number(held, &text),
    }
}

fn is_number(held: &Value, text: &str) -> bool {
    let Some(wanted) = Numeral::read(text) else { return false };
    let spellings = match held {
        Value::Bool(truth) => vec![u8::from(*truth).to_string()],
        Value::Float(float) if text.parse() != Ok(*float) => return false,
        Value::Float(float) => {
            vec![format!("{float:e}"), format!("{float:.*e}", wanted.digits.len().clamp(1, 800) - 1)]
        }
        Value::Text(text) => vec![text.clone()],
        Value::Bytes(bytes) => vec![String::from_utf8_lossy(bytes).into_owned()],
        other => vec![other.to_string()],
    };
    spellings.iter().any(|spelling| Numeral::read(spelling).as_ref() == Some(&wanted))
}

/// A number as `0.digits` times a power of ten, in the one way that has no zero at either end.
#[derive(Default, PartialEq)]
struct Numeral {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Numeral {
    fn read(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = Some(format!("{whole}{fraction}"))
            .filter(|all| !all.is_empty() && all.bytes().all(|byte| byte.is_ascii_digit()))?;
        let Some(first) = all.find(|digit| digit != '0') else { return Some(Self::default()) };
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - first as i64;
        Some(Self { is_negative: mantissa.starts_with('-'), digits: all.trim_matches('0').to_owned(), exponent })
    }
}

fn as_float(held: &Value) -> Option<f64> {
    match held {
        Value::Float(float) => Some(*float),
        Value::Bool(truth) => Some(u8::from(*truth).into()),
        Value::Text(text) => text.parse().ok(),
        other => other.to_string().parse().ok(),
    }
}

fn micros(text: &str) -> Option<i128> {
    let text = text.replace(" +", "+").replace(" -", "-");
    let pieces = Pieces::parse(&text).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let since = civil.duration_since(jiff::civil::date(1970, 1, 1).into()).as_nanos().div_euclid(1000);
    Some(since - i128::from(pieces.to_numeric_offset().unwrap_or(Offset::UTC).seconds()) * 1_000_000)
}

fn is_instant(held: &Value, micros: i128, allow: Allowances) -> bool {
    held.as_time().is_some_and(|time| i128::from(time.millis()) == micros.div_euclid(1000))
        && (allow.truncated_times || micros % 1000 == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_was_changed_on_the_way_is_noticed() {
        let list = |ty| Type::List(Box::new(ty));
        let cases: Vec<(Type, Value, Value, Value)> = vec![
            (Type::Decimal { scale: 4 }, "n1234e-0".into(), "1234".into(), "12.34".into()),
            (Type::Int, "d4.611686018427387904e+18".into(), (1i64 << 62).into(), (1i64 << 61).into()),
            (Type::Int, "n49".into(), 49.into(), 1.into()),
            (Type::Float, "n0.10".into(), 0.1.into(), 0.10000000000000002.into()),
            (Type::Float, "f0.10000000149011612".into(), 0.1.into(), 0.1000001.into()),
            (Type::Bool, "sF".into(), false.into(), true.into()),
            (Type::String, "sé".into(), "é".into(), "?".into()),
            (Type::Timestamp, "t-1000".into(), "1969-12-31T23:59:59.999Z".into(), "1970-01-01".into()),
            (Type::Timestamp, "s2024-01-01 00:00+02".into(), "2023-12-31T22:00:00Z".into(), "2024-01-01".into()),
            (
                list(Type::Bytes),
                vec!["b0102".into()].into(),
                vec!["AQI=".into()].into(),
                vec!["XHgwMTAy".into()].into(),
            ),
            (list(Type::Int), "s[1, 2]".into(), vec![1.into(), 2.into()].into(), vec![2.into(), 1.into()].into()),
        ];
        for (ty, witness, right, wrong) in cases {
            let judge = |held: &Value| agrees(&held.fit(&ty).unwrap(), &ty, &witness, Allowances::default());
            assert_eq!([judge(&right), judge(&wrong), judge(&Value::Null)], [true, false, false], "{witness}");
        }
        assert!(!agrees(&9007199254740992.0.into(), &Type::Float, &"n9007199254740993".into(), Allowances::default()));
    }
}
