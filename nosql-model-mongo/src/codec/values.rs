//! Rows as documents, and back.
//!
//! An absent value is a missing field, and the order of fields depends on the layout alone. So equal embeds are
//! equal BSON, unless they have been edited in place.

use nosql_model_core::backend::CodecError;
use nosql_model_core::value::{MILLIS_PER_DAY, Timestamp, Type, Value};

use super::document::{Bson, Document, doc};
use super::json;
use crate::binding::fields::{Embedded, Field, Fields, ID, Node};

/// The fields of a map's entry. A map is an array of entries, since not every text can name a field.
pub(crate) const MAP_KEY: &str = "k";
pub(crate) const MAP_VALUE: &str = "v";

impl Field {
    /// The stored form of one of the column's values; `Null` if it is absent.
    pub(crate) fn encode(&self, value: &Value) -> Result<Bson, CodecError> {
        match (&self.embedded, value) {
            (Some(Embedded { fields, single, .. }), Value::List(rows)) => {
                let mut rows = rows.iter().map(|row| match row {
                    Value::Unbound(name) => Ok(Bson::Unbound(name.clone())),
                    row => fields.encode(row.elements()).map(Bson::Document),
                });
                match (single, rows.len()) {
                    (false, _) => rows.collect::<Result<_, _>>().map(Bson::Array),
                    (true, 0 | 1) => rows.next().unwrap_or(Ok(Bson::Null)),
                    (true, count) => Err(CodecError::Unsupported(format!("{count} rows in `{}`", self.column))),
                }
            }
            (None, Value::Text(text)) if self.is_legible => Ok(json::encode(text)),
            _ => Ok(encode(value, self.hex)),
        }
    }

    pub(crate) fn decode(&self, stored: Option<&Bson>) -> Result<Value, CodecError> {
        let malformed = |found: &Bson| CodecError::Malformed(format!("`{}` can't hold {found}", self.column));
        let stored = stored.filter(|stored| **stored != Bson::Null);
        let Some(Embedded { fields, single, editable }) = &self.embedded else {
            return stored.map_or(Ok(Value::Null), |it| decode(it, &self.ty, self.hex).ok_or_else(|| malformed(it)));
        };
        let rows = match stored {
            None => &[],
            Some(one) if *single => std::slice::from_ref(one),
            Some(Bson::Array(rows)) => &rows[..],
            Some(other) => return Err(malformed(other)),
        };
        let row = |stored: &Bson| match stored {
            Bson::Document(document) => fields.decode(document),
            other => Err(malformed(other)),
        };
        let rows = rows.iter().map(row).collect::<Result<Vec<_>, _>>()?;
        Ok(match editable {
            Some(embed) => embed.value_of(rows),
            None => Value::List(rows.into_iter().map(Value::List).collect()),
        })
    }
}

impl Fields {
    /// The fields of a row, apart from a collection's `_id`.
    pub(crate) fn encode(&self, row: &[Value]) -> Result<Document, CodecError> {
        let outside_id = self.tree.iter().filter(|(name, _)| self.key_len == 0 || name != ID);
        self.encode_nodes(&mut outside_id.into_iter(), row)
    }

    fn encode_nodes(
        &self,
        nodes: &mut dyn Iterator<Item = &(String, Node)>,
        row: &[Value],
    ) -> Result<Document, CodecError> {
        let mut document = Document::default();
        for (name, node) in nodes {
            match node {
                Node::Subdocument(inner) => document.push_filled(name, self.encode_nodes(&mut inner.iter(), row)?),
                Node::Column(at) => match self.list[*at].encode(cell(row, *at)?)? {
                    Bson::Null => {}
                    stored => document.push(name, stored),
                },
            }
        }
        Ok(document)
    }

    pub(crate) fn decode(&self, document: &Document) -> Result<Vec<Value>, CodecError> {
        self.list.iter().map(|field| field.decode(document.at(&field.path))).collect()
    }

    pub(crate) fn get(&self, column: usize) -> Result<&Field, CodecError> {
        self.list.get(column).ok_or_else(|| CodecError::Unsupported(format!("there is no column {column}")))
    }
}

pub(crate) fn cell(row: &[Value], column: usize) -> Result<&Value, CodecError> {
    row.get(column).ok_or_else(|| CodecError::Unsupported(format!("a row lacks column {column}")))
}

pub(crate) fn encode(value: &Value, hex: bool) -> Bson {
    match value {
        Value::Null => Bson::Null,
        Value::Bool(value) => Bson::Bool(*value),
        Value::Int(number) => Bson::Int64(*number),
        Value::Float(number) => Bson::Double(*number),
        Value::Decimal(number) => Bson::Decimal128(*number),
        Value::Text(text) => Bson::String(text.clone()),
        Value::Bytes(bytes) if hex => Bson::String(hex::encode(bytes)),
        Value::Bytes(bytes) => Bson::Binary(bytes.clone()),
        Value::Uuid(bytes) => Bson::Uuid(*bytes),
        Value::Timestamp(time) => Bson::DateTime(*time),
        Value::Date(days) => Bson::DateTime(Timestamp::from_millis(i64::from(*days) * MILLIS_PER_DAY)),
        Value::List(items) => Bson::Array(items.iter().map(|item| encode(item, hex)).collect()),
        Value::Map(entries) => {
            let entry =
                |(key, item): (&String, _)| doc! { MAP_KEY => key.as_str(), MAP_VALUE => encode(item, hex) }.into();
            Bson::Array(entries.iter().map(entry).collect())
        }
        Value::Unbound(name) => Bson::Unbound(name.clone()),
    }
}

fn decode(stored: &Bson, ty: &Type, hex: bool) -> Option<Value> {
    let value = match (stored, ty) {
        (Bson::Array(items), Type::List(element) | Type::Set(element)) => {
            Value::List(items.iter().map(|item| decode(item, element, hex)).collect::<Option<_>>()?)
        }
        (Bson::Array(entries), Type::Map(element)) => {
            let entry = |entry: &Bson| {
                let Bson::Document(entry) = entry else { return None };
                let Bson::String(key) = entry.get(MAP_KEY)? else { return None };
                Some((key.clone(), decode(entry.get(MAP_VALUE)?, element, hex)?))
            };
            Value::Map(entries.iter().map(entry).collect::<Option<_>>()?)
        }
        (Bson::String(text), Type::Bytes) if hex => Value::Bytes(hex::decode(text).ok()?),
        (Bson::String(text), Type::String | Type::Enum | Type::Json) => return Some(Value::Text(text.clone())),
        (Bson::Document(_), Type::Json) => return json::decode(stored).map(Value::Text),
        (Bson::Bool(value), _) => Value::Bool(*value),
        (Bson::Int32(_) | Bson::Int64(_), _) => Value::Int(stored.as_i64()?),
        (Bson::Double(number), Type::Float) => Value::Float(*number),
        (Bson::Decimal128(number), _) => Value::Decimal(*number),
        (Bson::Binary(bytes), _) => Value::Bytes(bytes.clone()),
        (Bson::Uuid(bytes), _) => Value::Uuid(*bytes),
        (Bson::DateTime(time), _) => Value::Timestamp(*time),
        _ => return None,
    };
    value.fit(ty).ok()
}
