//! The types that an application holds uuids and dates in, and the text of those and of times.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{MILLIS_PER_DAY, Timestamp, Type, Value, ValueError};

/// A `uuid`. Its text, also for serde, is the usual one.
///
/// ```
/// use nosql_model_core::value::Uuid;
///
/// let id: Uuid = "00000000-0000-0000-0000-00000000002a".parse()?;
/// assert_eq!(id, Uuid::from_bytes(42_u128.to_be_bytes()));
/// # Ok::<(), nosql_model_core::value::ValueError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid([u8; 16]);

impl Uuid {
    /// The uuid of these bytes, as the `uuid` crate's `into_bytes` gives them.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn into_bytes(self) -> [u8; 16] {
        self.0
    }
}

/// A `date`. Its text, also for serde, is like `2026-12-25`.
///
/// ```
/// let date: nosql_model_core::value::Date = "1970-01-03".parse()?;
/// assert_eq!(date.days(), 2);
/// # Ok::<(), nosql_model_core::value::ValueError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i32);

impl Date {
    /// The day this many after 1970-01-01.
    pub const fn from_days(days: i32) -> Self {
        Self(days)
    }

    /// The days since 1970-01-01.
    pub const fn days(self) -> i32 {
        self.0
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&uuid::Uuid::from_bytes(self.0), f)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Timestamp::from_millis(i64::from(self.0) * MILLIS_PER_DAY).date_text())
    }
}

macro_rules! textual {
    ($($ty:ident($held:ident: $plain:ty) => $made:expr, $raw:expr;)*) => {$(
        impl FromStr for $ty {
            type Err = ValueError;

            fn from_str(text: &str) -> Result<Self, ValueError> {
                match Value::from(text).fit(&Type::$ty)? {
                    Value::$ty($held) => Ok($made),
                    other => Err(ValueError::new(other, format!("of type {}", Type::$ty))),
                }
            }
        }

        impl Serialize for $ty {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() { serializer.collect_str(self) } else { self.0.serialize(serializer) }
            }
        }

        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
                } else {
                    <$plain>::deserialize(deserializer).map($raw)
                }
            }
        }
    )*};
}

textual! {
    Uuid(bytes: [u8; 16]) => Self(bytes), Self;
    Date(days: i32) => Self(days), Self;
    Timestamp(time: i64) => time, Self;
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Uuid> for Value {
    fn from(uuid: Uuid) -> Self {
        Value::Uuid(uuid.0)
    }
}

impl From<Date> for Value {
    fn from(date: Date) -> Self {
        Value::Date(date.0)
    }
}
