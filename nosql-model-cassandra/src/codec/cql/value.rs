//! Values as CQL has them.

use std::fmt;

use nosql_model_core::value::{Decimal, Timestamp, Value};

use super::names::quote;

/// A value that is bound to a statement, or comes back in a row. It displays as a CQL literal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum CqlValue {
    /// No value. Writing it leaves a tombstone.
    Null,
    /// A marker that is left unset, so that its column isn't written at all.
    Unset,
    /// A `boolean`.
    Boolean(bool),
    /// A `tinyint`, `int`, `bigint` or `counter`, whichever its column is.
    Integer(i64),
    /// A `double`.
    Double(f64),
    /// A `decimal`.
    Decimal(Decimal),
    /// A `text`.
    Text(String),
    /// A `blob`.
    Blob(Vec<u8>),
    /// A `uuid`.
    Uuid([u8; 16]),
    /// A `timestamp`.
    Timestamp(Timestamp),
    /// A `date`, as days since 1970-01-01.
    Date(i32),
    /// A `list`.
    List(Vec<CqlValue>),
    /// A `set`.
    Set(Vec<CqlValue>),
    /// A `map` with `text` keys.
    Map(Vec<(String, CqlValue)>),
    /// A user-defined type's fields, in the type's order.
    Record(Vec<(String, CqlValue)>),
    /// A named hole in a template.
    Unbound(String),
}

impl CqlValue {
    /// Its bytes on the wire, without its own length.
    pub(crate) fn bytes(&self) -> usize {
        const LENGTH: usize = 4;
        let framed = |value: &CqlValue| LENGTH + value.bytes();
        match self {
            Self::Null | Self::Unset | Self::Unbound(_) => 0,
            Self::Boolean(_) => 1,
            Self::Date(_) => 4,
            Self::Integer(_) | Self::Double(_) | Self::Timestamp(_) => 8,
            Self::Uuid(_) => 16,
            Self::Decimal(number) => 4 + (number.units().unsigned_abs().max(1).ilog2() as usize + 1) / 8 + 1,
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
            Self::List(items) | Self::Set(items) => LENGTH + items.iter().map(framed).sum::<usize>(),
            Self::Map(entries) => {
                LENGTH + entries.iter().map(|(key, item)| LENGTH + key.len() + framed(item)).sum::<usize>()
            }
            Self::Record(fields) => fields.iter().map(|(_, value)| framed(value)).sum(),
        }
    }
}

/// CQL has no escapes, and cqlsh changes line breaks and strips block comments before it parses. Such text goes as hex.
fn text_literal(text: &str) -> String {
    let breaks = |c: char| c.is_control() || ['\u{2028}', '\u{2029}'].contains(&c);
    if text.contains(breaks) || text.contains("/*") || text.contains("*/") {
        return format!("blobAsText({})", CqlValue::Blob(text.into()));
    }
    format!("'{}'", text.replace('\'', "''"))
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

impl fmt::Display for CqlValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Cassandra reads a time's text in the Julian calendar before October 1582; a number is the same in both.
        const YEAR_1583: Timestamp = Timestamp::from_millis(-12_212_553_600_000);
        match self {
            Self::Null | Self::Unset => f.write_str("null"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Decimal(value) => write!(f, "{value}"),
            Self::Text(text) => f.write_str(&text_literal(text)),
            Self::Blob(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Self::Uuid(bytes) => f.write_str(Value::Uuid(*bytes).to_string().trim_matches('\'')),
            Self::Timestamp(time) if *time < YEAR_1583 => write!(f, "{}", time.millis()),
            Self::Timestamp(time) => write!(f, "'{time}'"),
            Self::Date(days) => write!(f, "{}", Value::Date(*days)),
            Self::List(items) => write!(f, "[{}]", joined(items.iter().map(Self::to_string))),
            Self::Set(items) => write!(f, "{{{}}}", joined(items.iter().map(Self::to_string))),
            Self::Map(entries) => {
                write!(f, "{{{}}}", joined(entries.iter().map(|(key, item)| format!("{}: {item}", text_literal(key)))))
            }
            Self::Record(fields) => {
                write!(f, "{{{}}}", joined(fields.iter().map(|(name, value)| format!("{}: {value}", quote(name)))))
            }
            Self::Unbound(name) => write!(f, ":{}", quote(name)),
        }
    }
}
