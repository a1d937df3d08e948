//! Values that every engine can hold, but that careless encodings lose, confuse or sort wrongly.

use crate::data::Rng;
use crate::data::values::{clipped, number, room, scalar_type, time};
use crate::model::Field;
use crate::model::value::{Decimal, MILLIS_PER_DAY, TimeUnit, Timestamp, Type, Value};
use crate::storage::structure::EXACT_IN_A_DOUBLE;

#[rustfmt::skip]
const TEXTS: [&str; 48] = [
    "", " ", "a", "A", "aa", "ab", "aB", "b", "a ", "a!", "a#", "a#b", "#", "##", "a:", "a:b", ":", "a|b", "|", "$", "$a",
    "{a}", "{", "}", "{}", "'", "a'b", "\"", "\\", "a\\#", "%", "%23", "*", "a.b", "\0", "a\0", "a\0b", "a\u{1}", "a\nb", "~",
    "null", "10", "9", "é", "e\u{301}", "\u{ffff}", "😀", "a\u{10ffff}",
];
/// MongoDB has no NUL in a name, and DynamoDB no empty one.
const MAP_KEYS: [&str; 10] = ["a", "A", "b", "a.b", "$a", "a b", "#", "é", "0", "_id"];
const DOCUMENTS: [&str; 10] = [
    r#"{"a":[1,-2.5,null,{}],"b":{"c":"$d","e":""}}"#,
    r#"{"b":1,"a":0.0000001}"#,
    r#"{"$a":1.0}"#,
    "0",
    "{}",
    "null",
    "\"\"",
    "[1, 2.50]",
    "{\"b\": 1, \"a\": {\"$x\": \"é\"}}",
    "1e400",
];
const BYTES: [&[u8]; 11] = [b"", b"\0", b"\0\0", b"\0\x01", b"\x01", b"#", b"a", b"a\0", b"\x80", b"\xff", b"\xff\xff"];
/// The first integer that a float can't hold.
const PAST_FLOATS: i64 = (1 << 53) + 1;
const INTS: [i64; 14] =
    [0, 1, -1, 9, 10, -10, 255, 256, 1 << 31, PAST_FLOATS - 1, PAST_FLOATS, -PAST_FLOATS, i64::MIN, i64::MAX];
const FLOATS: [f64; 13] =
    [0.0, 1.0, -1.0, 0.1, -0.1, 0.3, 0.30000000000000004, 9.5, 10.0, 1e-100, -1e-100, 1e100, -1e100];
const MOST_ELEMENTS: usize = 4;

/// A value of the field made from scalars: one of them, or a collection of a few.
pub(crate) fn collect(rng: &mut Rng, field: &Field, mut scalar: impl FnMut(&mut Rng) -> Value) -> Value {
    let most = field.max_items.map_or(MOST_ELEMENTS, |max| MOST_ELEMENTS.min(max.get() as usize));
    let count = rng.below(most + 1);
    match &field.ty {
        Type::Map(_) => Value::Map((0..count).map(|_| (rng.one_of(MAP_KEYS).to_owned(), scalar(rng))).collect()),
        Type::List(_) => Value::List((0..count).map(|_| scalar(rng)).collect()),
        Type::Set(_) => {
            let elements: std::collections::BTreeSet<Value> = (0..count).map(|_| scalar(rng)).collect();
            Value::List(elements.into_iter().collect())
        }
        _ => scalar(rng),
    }
}

/// An awkward value of the field, or of one of its elements.
pub(crate) fn hostile_scalar(rng: &mut Rng, field: &Field, now: Timestamp) -> Value {
    let ty = scalar_type(field);
    match ty {
        Type::Bool => Value::Bool(rng.chance(0.5)),
        // Such a field can be a score, which holds no more.
        Type::Int if field.is_narrow_int() => Value::Int(rng.one_of(INTS).clamp(-EXACT_IN_A_DOUBLE, EXACT_IN_A_DOUBLE)),
        Type::Int => Value::Int(rng.one_of(INTS)),
        Type::Float => Value::Float(rng.one_of(FLOATS)),
        Type::Decimal { .. } => {
            let widest = 10i128.pow(Decimal::MAX_DIGITS) - 1;
            let units =
                if rng.chance(0.15) { rng.one_of([widest, widest - 1, -widest]) } else { rng.one_of(INTS).into() };
            number(ty, units)
        }
        Type::Bytes => Value::Bytes(rng.one_of(BYTES).iter().copied().take(room(field)).collect()),
        Type::Uuid => {
            let mut bytes = [rng.one_of([0x00, 0x7f, 0x80, 0xff]); 16];
            // The version, and the bytes that engines compare out of turn or as signed.
            bytes[rng.one_of([0, 4, 6, 8, 15])] = rng.one_of([0x00, 0x10, 0x40, 0x80, 0xff]);
            Value::Uuid(if rng.chance(0.3) { rng.bytes() } else { bytes })
        }
        Type::Timestamp | Type::Date => {
            let ends = [Timestamp::MIN, Timestamp::MAX, Timestamp::from_millis(-1), Timestamp::from_millis(0)];
            time(ty, if rng.chance(0.4) { rng.one_of(ends) } else { edge(rng, now) })
        }
        Type::Enum => rng.pick(&field.values).map_or(Value::Null, |(name, _)| name.as_str().into()),
        Type::Json => Some(rng.one_of(DOCUMENTS)).filter(|text| text.len() <= room(field)).unwrap_or("0").into(),
        _ => clipped(rng.one_of(TEXTS), field),
    }
}

/// An instant at or beside the start of a recent hour, day, week, month or year.
pub(crate) fn edge(rng: &mut Rng, now: Timestamp) -> Timestamp {
    let unit = rng.one_of(TimeUnit::ALL);
    let start = (0..rng.below(3)).fold(unit.floor(now), |start, _| unit.floor(start.plus_millis(-1)));
    start.plus_millis(rng.one_of([-1, 0, 0, 1, MILLIS_PER_DAY / 48]))
}
