//! Sorted sets as ordered indexes: members whose bytes sort as their rows do, and how they are forgotten.
//!
//! Every score is 0. A member is its sort key's parts, each of which marks its own end, then the other columns.

use std::ops::Bound;

use nosql_model_core::request::Slice;
use nosql_model_core::structure::{Expiry, Form, Shape};
use nosql_model_core::value::{Decimal, Timestamp, Type, Uuid, Value};

use crate::codec::values::hole;

// Text and bytes. A descending part has all its bytes inverted.
const TEXT_ABSENT: u8 = 0;
const TEXT_END: u8 = 1;
const TEXT_ESCAPE: u8 = 2;

// Every other type is letters, digits and `-`.
const ABSENT_FIRST: u8 = b'!';
const ABSENT_LAST: u8 = b'~';
const PART_END: u8 = b':';
/// The digits that one letter counts; `z` adds as many to the next letter's.
const DIGITS_PER_LETTER: usize = 25;
const SIGN_BIT: u64 = 1 << 63;

/// How one structure's sort keys become members.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    /// Each part's type, and whether its bytes descend.
    parts: Vec<(Type, bool)>,
    /// Whether the set runs against the structure's order. That keeps the last part, mostly an id, legible.
    pub(crate) flipped: bool,
    /// Whether the last part has no end mark or escapes.
    is_bare: bool,
}

/// The ends of a run of members, as `ZRANGE BYLEX` takes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) min: Vec<u8>,
    pub(crate) max: Vec<u8>,
}

/// A part of a sort key, by its position, that can't be encoded, and why.
pub(crate) type PartError = (usize, String);

/// A place between members: before these bytes, or past all members.
type Cut = Option<Vec<u8>>;

impl Order {
    /// The first `skipped` parts of the sort key are not in the member.
    pub(crate) fn of(shape: &Shape, skipped: usize) -> Self {
        let flipped = shape.descending.last() == Some(&true);
        let parts = shape.sort_key().iter().zip(&shape.descending).skip(skipped);
        let is_bare = shape.sort_key().last().is_some_and(|column| column.is_legible);
        Self {
            parts: parts.map(|(column, descends)| (column.ty.clone(), *descends != flipped)).collect(),
            flipped,
            is_bare,
        }
    }

    fn is_bare_at(&self, at: usize) -> bool {
        self.is_bare && at + 1 == self.parts.len()
    }

    /// What every member starts with whose sort key starts with `values`.
    pub(crate) fn encode<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Result<Vec<u8>, PartError> {
        let mut member = Vec::new();
        for (at, ((ty, descends), value)) in self.parts.iter().zip(values).enumerate() {
            let encoded = if self.is_bare_at(at) { bare(ty, value) } else { part(ty, *descends, value) };
            member.extend(encoded.ok_or_else(|| (at, format!("{value} is not of type {ty}")))?);
        }
        Ok(member)
    }

    /// A member's sort key, and its tail.
    pub(crate) fn decode<'a>(&self, member: &'a [u8]) -> Option<(Vec<Value>, &'a [u8])> {
        let mut key = Vec::new();
        self.decode_into(member, &mut key).map(|tail| (key, tail))
    }

    /// Appends a member's sort key to a row, and gives its tail.
    pub(crate) fn decode_into<'a>(&self, mut member: &'a [u8], row: &mut Vec<Value>) -> Option<&'a [u8]> {
        for (at, (ty, descends)) in self.parts.iter().enumerate() {
            row.push(match self.is_bare_at(at) {
                true => take_bare(ty, std::mem::take(&mut member))?,
                false => take_part(ty, *descends, &mut member)?,
            });
        }
        Some(member)
    }

    /// The members of a slice that is read in that direction.
    pub(crate) fn span(&self, slice: &Slice, reverse: bool) -> Result<Span, PartError> {
        let before = |values: &[Value]| self.encode(slice.prefix.iter().chain(values)).map(Some);
        let after = |values: &[Value]| {
            let is_whole = self.is_bare && slice.prefix.len() + values.len() == self.parts.len();
            let member = self.encode(slice.prefix.iter().chain(values))?;
            Ok(if is_whole { Some([&member[..], &[0]].concat()) } else { successor(member) })
        };
        let descends = self.parts.get(slice.prefix.len()).is_some_and(|(_, descends)| *descends);
        let (first, last) = if descends { (&slice.high, &slice.low) } else { (&slice.low, &slice.high) };
        let mut from: Cut = match first {
            Bound::Unbounded => before(&[])?,
            Bound::Included(value) => before(std::slice::from_ref(value))?,
            Bound::Excluded(value) => after(std::slice::from_ref(value))?,
        };
        let mut to: Cut = match last {
            Bound::Unbounded => after(&[])?,
            Bound::Included(value) => after(std::slice::from_ref(value))?,
            Bound::Excluded(value) => before(std::slice::from_ref(value))?,
        };
        if let Some(start) = &slice.start {
            match (reverse == self.flipped, start.inclusive) {
                (true, true) => from = before(&start.values)?,
                (true, false) => from = after(&start.values)?,
                (false, true) => to = after(&start.values)?,
                (false, false) => to = before(&start.values)?,
            }
        }
        let end = |cut: Cut, mark: &[u8]| match cut {
            None => b"+".to_vec(),
            Some(bytes) if bytes.is_empty() => b"-".to_vec(),
            Some(bytes) => [mark, &bytes].concat(),
        };
        Ok(Span { min: end(from, b"["), max: end(to, b"(") })
    }
}

/// The place after everything that starts with `prefix`.
fn successor(mut prefix: Vec<u8>) -> Cut {
    prefix.truncate(prefix.iter().rposition(|byte| *byte < u8::MAX)? + 1);
    *prefix.last_mut()? += 1;
    Some(prefix)
}

/// Whether a column ends every member, and needs no mark there. A uuid can't start another, and a set, by score or in no
/// order, looks for whole members only.
pub(crate) fn can_be_bare(shape: &Shape, at: usize) -> bool {
    let column = &shape.columns[at];
    let is_last = at >= shape.partition_len && at + 1 == shape.key_len() && !column.nullable;
    is_last
        && match shape.form {
            Form::Scored => matches!(column.ty, Type::Uuid | Type::String | Type::Enum),
            Form::Set => matches!(column.ty, Type::Uuid | Type::String | Type::Enum | Type::Int),
            _ => column.ty == Type::Uuid && shape.columns.len() == shape.key_len(),
        }
}

fn bare(ty: &Type, value: &Value) -> Option<Vec<u8>> {
    match (value, ty) {
        (Value::Unbound(name), _) => Some(hole(name).into()),
        (Value::Text(text), Type::String | Type::Enum) => Some(text.clone().into()),
        (Value::Int(number), Type::Int) => Some(number.to_string().into()),
        (Value::Uuid(_), Type::Uuid) => Some(value.to_json().as_str()?.into()),
        _ => None,
    }
}

fn take_bare(ty: &Type, bytes: &[u8]) -> Option<Value> {
    let text = std::str::from_utf8(bytes).ok()?;
    match ty {
        Type::Int => text.parse().ok().map(Value::Int),
        Type::Uuid => text.parse().ok().map(|id: Uuid| Value::Uuid(id.into_bytes())),
        _ => Some(text.into()),
    }
}

fn is_text(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Enum | Type::Bytes)
}

fn part(ty: &Type, descends: bool, value: &Value) -> Option<Vec<u8>> {
    let mask = if descends { u8::MAX } else { 0 };
    let signed = |number: i128| integer(if descends { -number } else { number });
    let mut bytes = match (value, ty) {
        (Value::Unbound(name), _) => {
            let shown = hole(&if descends { format!("{name} desc") } else { name.clone() });
            return Some([shown.as_bytes(), &[if is_text(ty) { TEXT_END ^ mask } else { PART_END }]].concat());
        }
        (Value::Null, _) if is_text(ty) => return Some(vec![TEXT_ABSENT ^ mask]),
        (Value::Text(value), Type::String | Type::Enum) => return Some(text(value.as_bytes(), mask)),
        (Value::Bytes(value), Type::Bytes) => return Some(text(value, mask)),
        (Value::Null, _) => vec![if descends { ABSENT_LAST } else { ABSENT_FIRST }],
        (Value::Bool(value), Type::Bool) => signed((*value).into()),
        (Value::Int(value), Type::Int) => signed((*value).into()),
        (Value::Decimal(value), Type::Decimal { scale }) => signed(value.rescaled(*scale)?.units()),
        (Value::Timestamp(value), Type::Timestamp) => signed(value.millis().into()),
        (Value::Date(value), Type::Date) => signed((*value).into()),
        (Value::Float(value), Type::Float) if value.is_finite() => {
            let bits = (if descends { 0.0 - value } else { value + 0.0 }).to_bits();
            format!("{:016x}", if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits }).into_bytes()
        }
        (Value::Uuid(value), Type::Uuid) => Value::Uuid(value.map(|byte| byte ^ mask)).to_json().as_str()?.into(),
        _ => return None,
    };
    bytes.push(PART_END);
    Some(bytes)
}

fn take_part(ty: &Type, descends: bool, member: &mut &[u8]) -> Option<Value> {
    let mask = if descends { u8::MAX } else { 0 };
    if is_text(ty) {
        return take_text(ty, mask, member);
    }
    let bytes = member.split_off(..member.iter().position(|byte| *byte == PART_END)?)?;
    member.split_off_first()?;
    let signed = || parse_integer(bytes).map(|number| if descends { -number } else { number });
    let text = std::str::from_utf8(bytes).ok()?;
    Some(match ty {
        _ if matches!(bytes, [ABSENT_FIRST | ABSENT_LAST]) => Value::Null,
        Type::Bool => Value::Bool(signed()? != 0),
        Type::Int => Value::Int(signed()?.try_into().ok()?),
        Type::Decimal { scale } => Value::Decimal(Decimal::new(signed()?, *scale)?),
        Type::Timestamp => Value::Timestamp(Timestamp::from_millis(signed()?.try_into().ok()?)),
        Type::Date => Value::Date(signed()?.try_into().ok()?),
        Type::Float => {
            let bits = u64::from_str_radix(text, 16).ok()?;
            let value = f64::from_bits(if bits & SIGN_BIT == 0 { !bits } else { bits ^ SIGN_BIT });
            Value::Float(if descends { 0.0 - value } else { value })
        }
        Type::Uuid => Value::Uuid(text.parse::<Uuid>().ok()?.into_bytes().map(|byte| byte ^ mask)),
        _ => return None,
    })
}

fn text(bytes: &[u8], mask: u8) -> Vec<u8> {
    let escaped =
        bytes.iter().flat_map(|byte| (*byte <= TEXT_ESCAPE).then_some(TEXT_ESCAPE).into_iter().chain([*byte]));
    escaped.chain([TEXT_END]).map(|byte| byte ^ mask).collect()
}

fn take_text(ty: &Type, mask: u8, member: &mut &[u8]) -> Option<Value> {
    let mut bytes = Vec::new();
    loop {
        match member.split_off_first()? ^ mask {
            TEXT_ABSENT => return bytes.is_empty().then_some(Value::Null),
            TEXT_END if *ty == Type::Bytes => return Some(Value::Bytes(bytes)),
            TEXT_END => return String::from_utf8(bytes).ok().map(Value::Text),
            TEXT_ESCAPE => bytes.push(member.split_off_first()? ^ mask),
            byte => bytes.push(byte),
        }
    }
}

/// The digits, after a letter that counts them: `a7`, `c123`. A negative number is the mirror image of that.
fn integer(number: i128) -> Vec<u8> {
    let digits = number.unsigned_abs().to_string();
    let mut bytes = vec![b'z'; (digits.len() - 1) / DIGITS_PER_LETTER];
    bytes.push(b'a' + ((digits.len() - 1) % DIGITS_PER_LETTER) as u8);
    bytes.extend(digits.bytes());
    if number < 0 { bytes.into_iter().map(mirror).collect() } else { bytes }
}

/// Reverses the order of digits and of letters, and changes a letter's case.
fn mirror(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => b'9' - (byte - b'0'),
        b'a'..=b'z' => b'Z' - (byte - b'a'),
        other => other,
    }
}

fn parse_integer(bytes: &[u8]) -> Option<i128> {
    let negative = bytes.first()?.is_ascii_uppercase();
    let mut digits = bytes.iter().skip_while(|byte| byte.is_ascii_alphabetic()).peekable();
    digits.peek()?;
    let magnitude = digits.try_fold(0_i128, |number, byte| {
        let digit = char::from(if negative { mirror(*byte) } else { *byte }).to_digit(10)?;
        number.checked_mul(10)?.checked_add(digit.into())
    })?;
    Some(if negative { -magnitude } else { magnitude })
}

/// How rows that expire are removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Forgetting {
    /// None expires.
    Never,
    /// All that a key holds expires at once, with the key.
    WithKey,
    /// The members are in the order of their expiry, so writes trim one end.
    Trimmed(Expiry),
    /// A second sorted set has each member's expiry, by which writes find those to remove.
    Tracked,
}

impl Forgetting {
    pub(crate) fn of(shape: &Shape) -> Self {
        match shape.expiry[..] {
            [] => Self::Never,
            _ if shape.descending.is_empty() => Self::WithKey,
            _ if shape.expiry.iter().all(|expiry| expiry.column < shape.partition_len) => Self::WithKey,
            [expiry] if expiry.column == shape.partition_len => Self::Trimmed(expiry),
            _ => Self::Tracked,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::codec::values::strategies::{config, pair_of_rows};

    #[test]
    fn encoding_1_is_pinned() {
        let decimal = |text: &str| Value::Decimal(text.parse().unwrap());
        let cases: [(Type, Value, &[u8], &[u8]); 11] = [
            (Type::Int, 0.into(), b"a0:", b"a0:"),
            (Type::Int, 123.into(), b"c123:", b"X876:"),
            (Type::Int, Value::Null, b"!:", b"~:"),
            (Type::Bool, true.into(), b"a1:", b"Z8:"),
            (Type::Date, Value::Date(-10), b"Y89:", b"b10:"),
            (Type::Timestamp, Timestamp::from_millis(1000).into(), b"d1000:", b"W8999:"),
            (
                Type::Decimal { scale: 2 },
                decimal("1e23"),
                b"za10000000000000000000000000:",
                b"AZ89999999999999999999999999:",
            ),
            (Type::Float, 1.0.into(), b"bff0000000000000:", b"400fffffffffffff:"),
            (
                Type::Uuid,
                Value::Uuid([1; 16]),
                b"01010101-0101-0101-0101-010101010101:",
                b"fefefefe-fefe-fefe-fefe-fefefefefefe:",
            ),
            (Type::String, "a\0".into(), b"a\x02\x00\x01", b"\x9e\xfd\xff\xfe"),
            (Type::String, Value::Null, b"\x00", b"\xff"),
        ];
        for (ty, value, rising, falling) in cases {
            assert_eq!(part(&ty, false, &value).unwrap(), rising, "{value}");
            assert_eq!(part(&ty, true, &value).unwrap(), falling, "{value}");
        }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn members_keep_order_whatever_follows_and_read_back((parts, a, b) in pair_of_rows()) {
            let orders = parts.iter().zip(a.iter().zip(&b)).map(|((_, descends), (a, b))| if *descends { b.cmp(a) } else { a.cmp(b) });
            let expected = orders.fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then);
            let order = Order { parts, flipped: false, is_bare: false };
            let (first, second) = (order.encode(&a).unwrap(), order.encode(&b).unwrap());
            prop_assert_eq!(first.cmp(&second), expected);
            let member = [&first[..], b"\xff\xff"].concat();
            prop_assert_eq!(member < second, expected.is_lt());
            prop_assert!(successor(first).is_none_or(|cut| member < cut && (second < cut) == expected.is_ge()));
            prop_assert_eq!(order.decode(&member), Some((a, &b"\xff\xff"[..])));
        }

        #[test]
        fn foreign_members_never_panic((parts, _, _) in pair_of_rows(), member in "[-+azAZ09!:\u{1}\u{2}é]{0,8}") {
            let tail = Order { parts, flipped: false, is_bare: false }.decode(member.as_bytes()).map(|(_, tail)| tail.len());
            prop_assert!(tail.is_none_or(|tail| tail < member.len()));
        }
    }
}
