//! A row's key as `_id`, and its expiry as a date that a TTL index can watch.

pub(crate) mod sharding;

use nosql_model_core::backend::{CodecError, KeyCodec};
use nosql_model_core::structure::{Shape, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use crate::MongoCodec;
use crate::binding::fields::{EXPIRES_AT, Fields, ID};
use crate::codec::document::{Bson, Document, doc};
use crate::codec::values::cell;

/// The `_id` of the one document of a structure that has no key.
pub(crate) const ONLY_ID: &str = "all";

impl Fields {
    /// The `_id` of a row or key: its one part, or a subdocument of all parts, where an absent one is `null`.
    pub(crate) fn id(&self, key: &[Value]) -> Result<Bson, CodecError> {
        let mut parts = Document::default();
        for (at, field) in self.list[..self.key_len].iter().enumerate() {
            let stored = field.encode(cell(key, at)?)?;
            match field.path.split_once('.') {
                Some((_, name)) => parts.push(name, stored),
                None => return Ok(stored),
            }
        }
        Ok(if parts.is_empty() { ONLY_ID.into() } else { parts.into() })
    }

    /// The filter that finds one document.
    pub(crate) fn by_id(&self, key: &[Value]) -> Result<Document, CodecError> {
        Ok(doc! { ID => self.id(key)? })
    }

    pub(crate) fn decode_key(&self, document: &Document) -> Result<Vec<Value>, CodecError> {
        self.list[..self.key_len].iter().map(|field| field.decode(document.at(&field.path))).collect()
    }
}

/// A key is a document's `_id`.
impl KeyCodec for MongoCodec {
    type Key = Bson;

    fn build_key(&self, structure: StructureId, key: &[Value]) -> Result<Bson, CodecError> {
        let view = self.view(structure)?;
        view.collection.fields.id(&view.buckets().map_or_else(|| key.to_vec(), |buckets| buckets.key(key)))
    }

    fn parse_key(&self, structure: StructureId, key: &Bson) -> Result<Vec<Value>, CodecError> {
        let fields = &self.view(structure)?.collection.fields;
        let values = fields.decode_key(&doc! { ID => key.clone() })?;
        let foreign = || CodecError::Malformed("the `_id` has other parts than the collection's".to_owned());
        if fields.id(&values)? == *key { Ok(values) } else { Err(foreign()) }
    }
}

/// The date that a collection's TTL index watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ttl {
    /// A document expires this long after one of its columns.
    After { column: usize, seconds: i32 },
    /// It expires at [`EXPIRES_AT`], since a TTL index takes one date outside `_id`, and whole seconds.
    Computed,
}

impl Ttl {
    pub(crate) fn of(shape: &Shape) -> Option<Self> {
        let [expiry, others @ ..] = &shape.expiry[..] else { return None };
        let millis = expiry.keep.millis();
        let plain = others.is_empty() && expiry.after_period.is_none() && expiry.column >= shape.key_len();
        let seconds = i32::try_from(millis / 1000).ok().filter(|_| plain && millis % 1000 == 0);
        Some(seconds.map_or(Ttl::Computed, |seconds| Ttl::After { column: expiry.column, seconds }))
    }

    /// The watched field, and `expireAfterSeconds`.
    pub(crate) fn watches(self, fields: &Fields) -> (&str, i32) {
        match self {
            Ttl::After { column, seconds } => (&fields.list[column].path, seconds),
            Ttl::Computed => (EXPIRES_AT, 0),
        }
    }

    /// The condition that a document has expired, though the server may not have removed it yet.
    pub(crate) fn expired(self, fields: &Fields, now: Timestamp, is_template: bool) -> Document {
        let (path, seconds) = self.watches(fields);
        let cutoff = match (is_template, seconds) {
            (true, 0) => Bson::Unbound("now".to_owned()),
            (true, _) => Bson::Unbound(format!("now - {seconds}s")),
            (false, _) => Bson::DateTime(now.plus_millis(-i64::from(seconds) * 1000)),
        };
        doc! { path => doc! { "$lte" => cutoff } }
    }

    /// What a row stores for it, beyond its columns.
    pub(crate) fn stamp(self, shape: &Shape, row: &[Value]) -> Document {
        let is_hole = |column: usize| matches!(row.get(column), Some(Value::Unbound(_)));
        match (self, shape.expires_at(row)) {
            (Ttl::After { .. }, _) => Document::default(),
            _ if shape.expiry.iter().any(|expiry| is_hole(expiry.column)) => {
                doc! { EXPIRES_AT => Bson::Unbound("expires_at".to_owned()) }
            }
            (_, Some(time)) => doc! { EXPIRES_AT => Bson::DateTime(time) },
            (_, None) => Document::default(),
        }
    }
}
