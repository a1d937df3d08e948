//! Core's values as CQL's, and back.

use nosql_model_core::backend::CodecError;
use nosql_model_core::value::{Decimal, Type, Value};

use super::cql::CqlValue;
use super::cql::names::quote;
use crate::binding::table::{Column, Form, Table};
use crate::keys::is_blank;

impl Table {
    pub(crate) fn encode(&self, column: &Column, value: &Value) -> Result<CqlValue, CodecError> {
        column.encode(value).ok_or_else(|| match (&column.form, value) {
            (Form::Counter, Value::Decimal(_)) => self.unrepresentable(column, &format!("{value} overflows a counter")),
            _ => self.unrepresentable(column, &format!("{value} is not of type {}", column.ty)),
        })
    }

    pub(crate) fn decode(&self, column: &Column, value: &CqlValue) -> Result<Value, CodecError> {
        column.decode(value).ok_or_else(|| {
            CodecError::Malformed(format!("`{}.{}` holds {value}, which is no {}", self.name, column.name, column.ty))
        })
    }

    pub(crate) fn unrepresentable(&self, column: &Column, problem: &str) -> CodecError {
        CodecError::Unrepresentable { place: format!("{}.{}", self.name, column.name), problem: problem.to_owned() }
    }
}

impl Column {
    /// Its type, as a table's definition spells it. Collections are frozen: they are always written whole, and
    /// only a frozen one tells empty from absent and is written without a tombstone.
    pub(crate) fn cql_type(&self) -> String {
        match &self.form {
            Form::Plain | Form::NeverEmpty => plain_type(&self.ty),
            Form::Shard => "int".to_owned(),
            Form::UuidBytes => "blob".to_owned(),
            Form::Counter => "counter".to_owned(),
            Form::Embed { type_name, .. } => format!("frozen<list<frozen<{}>>>", quote(type_name)),
        }
    }

    fn encode(&self, value: &Value) -> Option<CqlValue> {
        Some(match (&self.form, value) {
            (_, Value::Null) => CqlValue::Null,
            (_, Value::Unbound(name)) => CqlValue::Unbound(name.clone()),
            (Form::Embed { fields, .. }, Value::List(rows)) => {
                CqlValue::List(rows.iter().map(|row| encode_record(fields, row)).collect::<Option<_>>()?)
            }
            (Form::Embed { .. }, _) => return None,
            (form, _) => match (form, encode_plain(&self.ty, value)?) {
                (Form::UuidBytes, CqlValue::Uuid(bytes)) => CqlValue::Blob(bytes.to_vec()),
                (Form::NeverEmpty, CqlValue::Text(text)) if is_blank(text.as_bytes()) => CqlValue::Text(text + "\0"),
                (Form::NeverEmpty, CqlValue::Blob(bytes)) if is_blank(&bytes) => {
                    CqlValue::Blob(vec![0; bytes.len() + 1])
                }
                (Form::Counter, CqlValue::Decimal(number)) => CqlValue::Integer(number.units().try_into().ok()?),
                (_, plain) => plain,
            },
        })
    }

    fn decode(&self, value: &CqlValue) -> Option<Value> {
        match (&self.form, value, &self.ty) {
            (Form::Counter, CqlValue::Null, _) => self.decode(&CqlValue::Integer(0)),
            (Form::Counter, CqlValue::Integer(units), Type::Decimal { scale }) => {
                Decimal::new((*units).into(), *scale).map(Value::Decimal)
            }
            (Form::Embed { .. }, CqlValue::Null, _) => Some(Value::List(Vec::new())),
            (Form::Embed { fields, .. }, CqlValue::List(rows), _) => {
                rows.iter().map(|row| decode_record(fields, row)).collect::<Option<_>>().map(Value::List)
            }
            (Form::Embed { .. }, ..) => None,
            (Form::UuidBytes, CqlValue::Blob(bytes), _) => bytes[..].try_into().ok().map(Value::Uuid),
            (Form::NeverEmpty, CqlValue::Text(text), _) if is_blank(text.as_bytes()) => text.get(1..).map(Value::from),
            (Form::NeverEmpty, CqlValue::Blob(bytes), _) if is_blank(bytes) => {
                Some(Value::Bytes(bytes.get(1..)?.to_vec()))
            }
            _ => decode_plain(&self.ty, value),
        }
    }
}

fn encode_record(fields: &[Column], row: &Value) -> Option<CqlValue> {
    match row {
        Value::Unbound(name) => Some(CqlValue::Unbound(name.clone())),
        Value::List(values) if values.len() == fields.len() => {
            let entries =
                fields.iter().zip(values).map(|(field, value)| Some((field.name.clone(), field.encode(value)?)));
            entries.collect::<Option<_>>().map(CqlValue::Record)
        }
        _ => None,
    }
}

fn decode_record(fields: &[Column], row: &CqlValue) -> Option<Value> {
    let CqlValue::Record(entries) = row else { return None };
    let value = |field: &Column| field.decode(&entries.iter().find(|(name, _)| *name == field.name)?.1);
    fields.iter().map(value).collect::<Option<_>>().map(Value::List)
}

fn plain_type(ty: &Type) -> String {
    let name = match ty {
        Type::Bool => "boolean",
        Type::Int => "bigint",
        Type::Float => "double",
        Type::Decimal { .. } => "decimal",
        Type::String | Type::Enum | Type::Json => "text",
        Type::Bytes => "blob",
        Type::Uuid => "uuid",
        Type::Timestamp => "timestamp",
        Type::Date => "date",
        Type::List(element) => return format!("frozen<list<{}>>", plain_type(element)),
        Type::Set(element) => return format!("frozen<set<{}>>", plain_type(element)),
        Type::Map(element) => return format!("frozen<map<text, {}>>", plain_type(element)),
    };
    name.to_owned()
}

fn encode_plain(ty: &Type, value: &Value) -> Option<CqlValue> {
    let each = |ty, items: &[Value]| items.iter().map(|item| encode_plain(ty, item)).collect::<Option<Vec<_>>>();
    Some(match (ty, value) {
        (_, Value::Unbound(name)) => CqlValue::Unbound(name.clone()),
        (Type::Bool, Value::Bool(value)) => CqlValue::Boolean(*value),
        (Type::Int, Value::Int(value)) => CqlValue::Integer(*value),
        // A partition is found by its key's bytes, so equal numbers must be written alike.
        (Type::Float, Value::Float(value)) if value.is_finite() => CqlValue::Double(value + 0.0),
        (Type::Decimal { scale }, Value::Decimal(value)) => CqlValue::Decimal(value.rescaled(*scale)?),
        (Type::String | Type::Enum | Type::Json, Value::Text(text)) => CqlValue::Text(text.clone()),
        (Type::Bytes, Value::Bytes(bytes)) => CqlValue::Blob(bytes.clone()),
        (Type::Uuid, Value::Uuid(bytes)) => CqlValue::Uuid(*bytes),
        (Type::Timestamp, Value::Timestamp(time)) => CqlValue::Timestamp(*time),
        (Type::Date, Value::Date(days)) => CqlValue::Date(*days),
        (Type::List(ty), Value::List(items)) => CqlValue::List(each(ty, items)?),
        (Type::Set(ty), Value::List(items)) => {
            let mut items = each(ty, items)?;
            items.sort_by_key(uuid_rank);
            CqlValue::Set(items)
        }
        (Type::Map(ty), Value::Map(entries)) => {
            let entries = entries.iter().map(|(key, item)| Some((key.clone(), encode_plain(ty, item)?)));
            CqlValue::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// What Cassandra sorts uuids by before their bytes: the version, then a version 1 uuid's time. A set inside a
/// user-defined type is stored as it is sent, so it must be sent in that order.
fn uuid_rank(value: &CqlValue) -> (u8, [u8; 8]) {
    match value {
        CqlValue::Uuid(bytes) if bytes[6] >> 4 == 1 => (1, [6, 7, 4, 5, 0, 1, 2, 3].map(|at| bytes[at])),
        CqlValue::Uuid(bytes) => (bytes[6] >> 4, [0; 8]),
        _ => (0, [0; 8]),
    }
}

fn decode_plain(ty: &Type, value: &CqlValue) -> Option<Value> {
    let each = |ty, items: &[CqlValue]| items.iter().map(|item| decode_plain(ty, item)).collect::<Option<Vec<_>>>();
    Some(match (ty, value) {
        (_, CqlValue::Null) => Value::Null,
        (Type::Bool, CqlValue::Boolean(value)) => Value::Bool(*value),
        (Type::Int, CqlValue::Integer(value)) => Value::Int(*value),
        (Type::Float, CqlValue::Double(value)) if value.is_finite() => Value::Float(value + 0.0),
        (Type::Decimal { scale }, CqlValue::Decimal(value)) => Value::Decimal(value.rescaled(*scale)?),
        (Type::String | Type::Enum | Type::Json, CqlValue::Text(text)) => Value::Text(text.clone()),
        (Type::Bytes, CqlValue::Blob(bytes)) => Value::Bytes(bytes.clone()),
        (Type::Uuid, CqlValue::Uuid(bytes)) => Value::Uuid(*bytes),
        (Type::Timestamp, CqlValue::Timestamp(time)) => Value::Timestamp(*time),
        (Type::Date, CqlValue::Date(days)) => Value::Date(*days),
        (Type::List(ty), CqlValue::List(items)) => Value::List(each(ty, items)?),
        (Type::Set(ty), CqlValue::Set(items)) => {
            let mut items = each(ty, items)?;
            items.sort();
            Value::List(items)
        }
        (Type::Map(ty), CqlValue::Map(entries)) => {
            let entries = entries.iter().map(|(key, item)| Some((key.clone(), decode_plain(ty, item)?)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
