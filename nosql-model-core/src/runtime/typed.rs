//! Between Rust's types and [`Value`]s.

use std::collections::BTreeMap;

use crate::execute::Columns;
use crate::execute::call::Record;
use crate::model::value::{Date, Decimal, Timestamp, Uuid, Value, ValueError};

/// A type that can be a parameter or a stored value.
pub trait ToValue {
    /// The value that it stands for.
    fn to_value(&self) -> Value;
}

/// A type that a value, or a whole row, can be read as.
///
/// ```
/// use nosql_model_core::runtime::{Fields, FromValue, Value, ValueError};
///
/// struct Line {
///     quantity: i64,
///     note: Option<String>,
/// }
///
/// impl FromValue for Line {
///     fn from_value(value: Value) -> Result<Self, ValueError> {
///         let mut fields = Fields::from_value(value)?;
///         Ok(Self { quantity: fields.take("quantity")?, note: fields.take("note")? })
///     }
/// }
///
/// let row = |quantity| Value::Map([("quantity".into(), quantity), ("note".into(), Value::Null)].into());
/// assert_eq!(Line::from_value(row(Value::Int(2)))?.quantity, 2);
/// assert_eq!(Line::from_value(row("two".into())).err().unwrap().to_string(), "'two' is not an int, in `quantity`");
/// # Ok::<(), ValueError>(())
/// ```
pub trait FromValue: Sized {
    /// Converts nothing: a value of another type is an error.
    fn from_value(value: Value) -> Result<Self, ValueError>;

    /// The same for a row of a result. By default that is made into a map first, which [`Fields::of_row`] spares.
    fn from_row(columns: &Columns, row: Vec<Value>) -> Result<Self, ValueError> {
        Self::from_value(Value::Map(columns.record(row)))
    }

    /// The same for each entry of a map.
    #[doc(hidden)]
    fn from_entries(entries: Record) -> Result<BTreeMap<String, Self>, ValueError> {
        entries.into_iter().map(|(key, item)| Ok((key, Self::from_value(item)?))).collect()
    }

    /// The same for the rows of an include.
    #[doc(hidden)]
    fn from_rows(columns: &Columns, rows: Value) -> Result<Self, ValueError> {
        Self::from_value(columns.records(rows))
    }
}

/// The values of one row, to be taken by name.
#[derive(Clone, Debug)]
pub struct Fields(Held);

#[derive(Clone, Debug)]
enum Held {
    Named(Record),
    /// Values are mostly taken in their order, so the search for a name starts at `next`.
    Row {
        columns: Columns,
        values: Vec<Value>,
        next: usize,
    },
}

impl Fields {
    /// The values of a row that [`FromValue::from_row`] is given.
    pub fn of_row(columns: &Columns, values: Vec<Value>) -> Self {
        Self(Held::Row { columns: columns.clone(), values, next: 0 })
    }

    /// The value of a selected path, term or aggregate, or the rows of an include. Each can be taken once.
    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<T, ValueError> {
        let taken = match &mut self.0 {
            Held::Named(record) => record.remove(name).map(T::from_value),
            Held::Row { columns, values, next } => columns.find(name, *next).and_then(|(at, included)| {
                let value = std::mem::take(values.get_mut(at)?);
                *next = at + 1;
                Some(if let Some(columns) = included { T::from_rows(columns, value) } else { T::from_value(value) })
            }),
        };
        let taken = taken.ok_or_else(|| ValueError::new("the row", format!("one with `{name}`")))?;
        taken.map_err(|error| ValueError::new(error.found, format!("{}, in `{name}`", error.expected)))
    }

    /// The one row of an include that aggregates with no `group_by`.
    pub fn take_only<T: FromValue>(&mut self, name: &str) -> Result<T, ValueError> {
        let [row] = <[T; 1]>::try_from(self.take::<Vec<T>>(name)?)
            .map_err(|rows| ValueError::new(format!("a list of {}", rows.len()), format!("one row, in `{name}`")))?;
        Ok(row)
    }
}

impl FromValue for Fields {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        Record::from_value(value).map(Held::Named).map(Self)
    }

    fn from_row(columns: &Columns, row: Vec<Value>) -> Result<Self, ValueError> {
        Ok(Self::of_row(columns, row))
    }
}

macro_rules! scalars {
    ($($ty:ty, $expected:literal: $variant:ident($held:pat) => $read:expr, |$own:ident| $written:expr;)*) => {$(
        impl FromValue for $ty {
            fn from_value(value: Value) -> Result<Self, ValueError> {
                match value {
                    Value::$variant($held) => Ok($read),
                    other => Err(ValueError::new(other, $expected)),
                }
            }
        }

        impl ToValue for $ty {
            fn to_value(&self) -> Value {
                let $own = self;
                Value::$variant($written)
            }
        }
    )*};
}

scalars! {
    bool, "a bool": Bool(held) => held, |own| *own;
    i64, "an int": Int(held) => held, |own| *own;
    f64, "a float": Float(held) => held, |own| *own;
    Decimal, "a decimal": Decimal(held) => held, |own| *own;
    String, "text": Text(held) => held, |own| own.clone();
    Vec<u8>, "bytes": Bytes(held) => held, |own| own.clone();
    Uuid, "a uuid": Uuid(held) => Uuid::from_bytes(held), |own| own.into_bytes();
    Timestamp, "a timestamp": Timestamp(held) => held, |own| *own;
    Date, "a date": Date(held) => Date::from_days(held), |own| own.days();
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        Ok(value)
    }

    fn from_entries(entries: Record) -> Result<Record, ValueError> {
        Ok(entries)
    }
}

impl ToValue for Value {
    fn to_value(&self) -> Value {
        self.clone()
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        match value {
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            other => Err(ValueError::new(other, "a list")),
        }
    }

    fn from_rows(columns: &Columns, rows: Value) -> Result<Self, ValueError> {
        columns.rows(rows).map(|row| T::from_row(columns, row)).collect()
    }
}

impl<T: ToValue> ToValue for Vec<T> {
    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }
}

impl<T: FromValue> FromValue for BTreeMap<String, T> {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        match value {
            Value::Map(entries) => T::from_entries(entries),
            other => Err(ValueError::new(other, "a map")),
        }
    }
}

impl<T: ToValue> ToValue for BTreeMap<String, T> {
    fn to_value(&self) -> Value {
        Value::Map(self.iter().map(|(key, item)| (key.clone(), item.to_value())).collect())
    }
}
