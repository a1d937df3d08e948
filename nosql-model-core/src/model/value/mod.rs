//! Values, their types, and the one order that every engine must reproduce.

mod convert;
mod decimal;
mod json;
mod text;
mod time;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use convert::ValueError;
pub use decimal::Decimal;
pub use json::JsonTree;
pub use text::{Date, Uuid};
pub use time::{MILLIS_PER_DAY, TimeUnit, Timestamp};

/// The type of a field or column. The list is closed, since every backend has to hold each of them exactly.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// `true` or `false`.
    Bool,
    /// A signed 64-bit integer.
    Int,
    /// A finite 64-bit float.
    Float,
    /// An exact number.
    Decimal {
        /// Digits after the point.
        scale: u8,
    },
    /// UTF-8 text.
    String,
    /// Raw bytes.
    Bytes,
    /// Sixteen bytes, ordered as unsigned bytes.
    Uuid,
    /// UTC milliseconds, in the years 1 to 9999.
    Timestamp,
    /// A day in the years 1 to 9999.
    Date,
    /// One of a field's listed names, held as text.
    Enum,
    /// An opaque document, held as text.
    Json,
    /// Scalars in the caller's order.
    List(Box<Type>),
    /// Distinct scalars, held in ascending order.
    Set(Box<Type>),
    /// Scalars by text key.
    Map(Box<Type>),
}

impl Type {
    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The type of what is removed from a collection: a list of its elements, or of a map's keys.
    pub fn removed(&self) -> Type {
        match self {
            Type::List(element) | Type::Set(element) => Type::List(element.clone()),
            _ => Type::List(Box::new(Type::String)),
        }
    }

    /// A collection of this type with nothing in it.
    pub fn empty(&self) -> Value {
        if let Type::Map(_) = self { Value::Map(BTreeMap::new()) } else { Value::List(Vec::new()) }
    }

    /// Whether values can be added up.
    pub fn is_number(&self) -> bool {
        matches!(self, Type::Int | Type::Float | Type::Decimal { .. })
    }

    /// Whether every engine orders its stored values as we do, so that a guard can compare them.
    pub fn is_exactly_ordered(&self) -> bool {
        matches!(self, Type::Int | Type::Decimal { .. }) || self.is_time()
    }

    /// Whether values can be truncated to a [`TimeUnit`].
    pub fn is_time(&self) -> bool {
        matches!(self, Type::Timestamp | Type::Date)
    }

    /// Whether values can be compared, and so be part of a key.
    pub fn is_ordered(&self) -> bool {
        self.element().is_none() && *self != Type::Json
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Type::Bool => "bool",
            Type::Int => "int",
            Type::Float => "float",
            Type::Decimal { .. } => "decimal",
            Type::String => "string",
            Type::Bytes => "bytes",
            Type::Uuid => "uuid",
            Type::Timestamp => "timestamp",
            Type::Date => "date",
            Type::Enum => "enum",
            Type::Json => "json",
            Type::List(element) => return write!(f, "list<{element}>"),
            Type::Set(element) => return write!(f, "set<{element}>"),
            Type::Map(element) => return write!(f, "map<{element}>"),
        })
    }
}

/// A value of any [`Type`].
///
/// [`Value::Null`] sorts first, and text by its UTF-8 bytes. An empty text or collection is not absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// Absent.
    #[default]
    Null,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`: finite, and never negative zero.
    Float(f64),
    /// A `decimal`, at its type's scale.
    Decimal(Decimal),
    /// A `string`, `enum` or `json`.
    Text(String),
    /// A `bytes`.
    Bytes(Vec<u8>),
    /// A `uuid`.
    Uuid([u8; 16]),
    /// A `timestamp`.
    Timestamp(Timestamp),
    /// A `date`, as days since 1970-01-01.
    Date(i32),
    /// A `list` or `set`, or nested rows.
    List(Vec<Value>),
    /// A `map`, or a nested record of a result.
    Map(BTreeMap<String, Value>),
    /// A named hole, found only in the request templates that a design prints.
    Unbound(String),
}

impl Value {
    /// Whether the value is absent.
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The elements of a list or set; none for any other value.
    pub fn elements(&self) -> &[Value] {
        match self {
            Value::List(elements) => elements,
            _ => &[],
        }
    }

    /// Its text, if it is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    /// A number or time as a float, for estimates and averages. Times are in milliseconds.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            Value::Decimal(number) => Some(number.to_f64()),
            _ => self.as_time().map(|time| time.millis() as f64),
        }
    }

    /// A timestamp, or the start of a date.
    pub fn as_time(&self) -> Option<Timestamp> {
        match self {
            Value::Timestamp(time) => Some(*time),
            Value::Date(days) => Some(Timestamp::from_millis(i64::from(*days) * MILLIS_PER_DAY)),
            _ => None,
        }
    }

    /// The start of the period that holds this time, in the same type. Other values stay as they are.
    pub fn truncated(&self, unit: TimeUnit) -> Value {
        match (self, self.as_time()) {
            (Value::Date(_), Some(time)) => Value::Date(unit.floor(time).day()),
            (_, Some(time)) => Value::Timestamp(unit.floor(time)),
            _ => self.clone(),
        }
    }

    /// The sum of two numbers of one type; `None` if it overflows, or they are no such pair.
    pub fn checked_add(&self, other: &Value) -> Option<Value> {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.checked_add(*b).map(Value::Int),
            (Value::Float(a), Value::Float(b)) => (a + b).is_finite().then_some(Value::Float(a + b + 0.0)),
            (Value::Decimal(a), Value::Decimal(b)) => a.checked_add(*b).map(Value::Decimal),
            _ => None,
        }
    }

    /// The number with its sign changed; `None` if that overflows, or it is no number.
    pub fn checked_neg(&self) -> Option<Value> {
        match self {
            Value::Int(number) => number.checked_neg().map(Value::Int),
            Value::Float(number) => Some(Value::Float(0.0 - number)),
            Value::Decimal(number) => Decimal::new(-number.units(), number.scale()).map(Value::Decimal),
            _ => None,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Value::Null => 0,
            Value::Bool(_) => 1,
            Value::Int(_) => 2,
            Value::Float(_) => 3,
            Value::Decimal(_) => 4,
            Value::Text(_) => 5,
            Value::Bytes(_) => 6,
            Value::Uuid(_) => 7,
            Value::Timestamp(_) => 8,
            Value::Date(_) => 9,
            Value::List(_) => 10,
            Value::Map(_) => 11,
            Value::Unbound(_) => 12,
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Value::Decimal(a), Value::Decimal(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) | (Value::Unbound(a), Value::Unbound(b)) => a.cmp(b),
            (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
            (Value::Uuid(a), Value::Uuid(b)) => a.cmp(b),
            (Value::Timestamp(a), Value::Timestamp(b)) => a.cmp(b),
            (Value::Date(a), Value::Date(b)) => a.cmp(b),
            (Value::List(a), Value::List(b)) => a.cmp(b),
            (Value::Map(a), Value::Map(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank().hash(state);
        match self {
            Value::Null => {}
            Value::Bool(value) => value.hash(state),
            Value::Int(value) => value.hash(state),
            Value::Float(value) => (value + 0.0).to_bits().hash(state),
            Value::Decimal(value) => value.hash(state),
            Value::Text(value) | Value::Unbound(value) => value.hash(state),
            Value::Bytes(value) => value.hash(state),
            Value::Uuid(value) => value.hash(state),
            Value::Timestamp(value) => value.hash(state),
            Value::Date(value) => value.hash(state),
            Value::List(value) => value.hash(state),
            Value::Map(value) => value.hash(state),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Value::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, Decimal => Decimal, &str => Text, String => Text);
value_from!(Timestamp => Timestamp, Vec<Value> => List);
