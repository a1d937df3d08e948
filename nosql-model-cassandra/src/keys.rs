//! Key encoding 1. Stored data depends on these rules, so they can never change.
//!
//! A key is held in native columns, but for four things that Cassandra would refuse or sort differently:
//!
//! - A structure with no partition key gets a constant one.
//! - A part that can be absent is a boolean, then the value or a filler. Absent then sorts first.
//! - A uuid that orders rows is a `blob`, as the `uuid` type sorts by version first.
//! - Text or bytes that are a whole partition key, or are indexed, get one more NUL if they hold nothing else,
//!   as a partition key can't be empty. That keeps their order, and leaves every usual value as it is.

use nosql_model_core::backend::{CodecError, KeyCodec};
use nosql_model_core::structure::{Shape, StructureId};
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};

use crate::CassandraCodec;
use crate::binding::table::{Column, Form, Table};
use crate::capabilities::KEY_BYTES;
use crate::codec::cql::{Assignment, CqlValue};
use crate::indexes::IndexKind;

/// What each part of a composite partition key takes besides its value: a length and an end byte.
pub(crate) const COMPOSITE_PART_BYTES: usize = 3;

/// How the column `at` of a table is stored, given the table's indexes.
pub(crate) fn form(shape: &Shape, at: usize, indexes: &[(&Shape, IndexKind)]) -> Form {
    let column = &shape.columns[at];
    let has_presence = at < shape.key_len() && column.nullable;
    let is_in = |columns: &[nosql_model_core::structure::Column]| columns.iter().any(|other| other.name == column.name);
    let keyed = || indexes.iter().copied().chain([(shape, IndexKind::View)]);
    let orders = keyed().any(|(shape, kind)| kind != IndexKind::Attached && is_in(shape.sort_key()));
    let stands_alone = keyed().any(|(shape, _)| shape.partition_len == 1 && is_in(shape.partition_key()));
    match column.ty {
        Type::Uuid if orders => Form::UuidBytes,
        Type::String | Type::Enum | Type::Bytes if stands_alone && !has_presence => Form::NeverEmpty,
        _ => Form::Plain,
    }
}

/// Whether [`Form::NeverEmpty`] changes these bytes.
pub(crate) fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

fn filler(ty: &Type) -> Value {
    match ty {
        Type::Bool => Value::Bool(false),
        Type::Int => Value::Int(0),
        Type::Float => Value::Float(0.0),
        Type::Decimal { scale } => Decimal::new(0, *scale).map_or(Value::Null, Value::Decimal),
        Type::Bytes => Value::Bytes(Vec::new()),
        Type::Uuid => Value::Uuid([0; 16]),
        Type::Timestamp => Value::Timestamp(Timestamp::from_millis(0)),
        Type::Date => Value::Date(0),
        _ => Value::Text(String::new()),
    }
}

/// A key is the name and value of each column of the primary key. Other columns are ignored.
impl KeyCodec for CassandraCodec {
    type Key = Vec<(String, CqlValue)>;

    fn build_key(&self, structure: StructureId, key: &[Value]) -> Result<Self::Key, CodecError> {
        self.table(structure)?.primary_key(key)
    }

    fn parse_key(&self, structure: StructureId, key: &Self::Key) -> Result<Vec<Value>, CodecError> {
        let table = self.table(structure)?;
        let cell = |name: &str| {
            let found = key.iter().find(|(held, _)| held == name).map(|(_, value)| value);
            found.ok_or_else(|| CodecError::Malformed(format!("a key of `{}` lacks the column `{name}`", table.name)))
        };
        let part = |column: &Column| match column.presence.as_deref().map(cell).transpose()? {
            Some(CqlValue::Boolean(false)) => Ok(Value::Null),
            _ => table.decode(column, cell(&column.name)?),
        };
        table.columns[..table.shape.key_len()].iter().map(part).collect()
    }
}

impl Table {
    /// The native partition key for these values.
    pub(crate) fn partition(&self, values: &[Value]) -> Result<Vec<Assignment>, CodecError> {
        if values.len() != self.shape.partition_len {
            return Err(CodecError::Unsupported(format!("`{}` is asked with part of a partition key", self.name)));
        }
        let mut key = self.key_parts(self.partition_key(), values)?;
        key.extend(self.constant.iter().map(|name| (name.clone(), CqlValue::Integer(0))));
        let framing = if key.len() > 1 { COMPOSITE_PART_BYTES * key.len() } else { 0 };
        self.check_length("partition", &key, framing)?;
        Ok(key)
    }

    /// The native clustering columns for the first values of a sort key.
    pub(crate) fn prefix(&self, values: &[Value]) -> Result<Vec<Assignment>, CodecError> {
        let key = self.key_parts(self.sort_key(), values)?;
        self.check_length("clustering", &key, 0)?;
        Ok(key)
    }

    /// The native primary key of a row that begins with its whole key.
    pub(crate) fn primary_key(&self, row: &[Value]) -> Result<Vec<Assignment>, CodecError> {
        let key = row.get(..self.shape.key_len());
        let key = key.ok_or_else(|| CodecError::Unsupported(format!("`{}` is asked with part of a key", self.name)))?;
        let (partition, sort) = key.split_at(self.shape.partition_len);
        Ok([self.partition(partition)?, self.prefix(sort)?].concat())
    }

    fn key_parts(&self, columns: &[Column], values: &[Value]) -> Result<Vec<Assignment>, CodecError> {
        if values.len() > columns.len() {
            return Err(CodecError::Unsupported(format!("`{}` is asked with too long a key", self.name)));
        }
        let mut parts = Vec::with_capacity(values.len());
        for (column, value) in columns.iter().zip(values) {
            if let Some(presence) = &column.presence {
                let is_there = match value {
                    Value::Unbound(name) => CqlValue::Unbound(format!("has_{name}")),
                    _ => CqlValue::Boolean(!value.is_null()),
                };
                parts.push((presence.clone(), is_there));
            }
            let stored = match (value, &column.presence) {
                (Value::Null, Some(_)) => self.encode(column, &filler(&column.ty))?,
                (Value::Null, None) => return Err(self.unrepresentable(column, "this key part can't be absent")),
                _ => self.encode(column, value)?,
            };
            parts.push((column.name.clone(), stored));
        }
        Ok(parts)
    }

    fn check_length(&self, which: &str, key: &[Assignment], framing: usize) -> Result<(), CodecError> {
        let bytes = framing + key.iter().map(|(_, value)| value.bytes()).sum::<usize>();
        if bytes <= KEY_BYTES {
            return Ok(());
        }
        let problem = format!("a {which} key of {bytes} bytes passes the limit of {KEY_BYTES}");
        Err(CodecError::Unrepresentable { place: self.name.clone(), problem })
    }
}
