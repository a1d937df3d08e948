//! The bucket pattern: the rows of one source and period in one document, each under its milliseconds into the period.
//!
//! A put is an upsert that sets its own field, so it can be sent twice, and needs no read.

use std::ops::Bound;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation, Slice};
use nosql_model_core::structure::{Form, Row, Shape};
use nosql_model_core::value::{TimeUnit, Timestamp, Value};

use super::View;
use super::document::{Bson, Document, doc};
use super::values::cell;

/// The subdocument that holds a bucket's rows.
pub(crate) const ROWS: &str = "rows";

/// A packed structure's collection.
#[derive(Clone, Copy)]
pub(crate) struct Buckets<'a> {
    view: View<'a>,
    unit: TimeUnit,
}

pub(crate) fn unit(shape: &Shape) -> Option<TimeUnit> {
    if let Form::Packed(unit) = shape.form { Some(unit) } else { None }
}

impl<'a> View<'a> {
    pub(crate) fn buckets(self) -> Option<Buckets<'a>> {
        unit(self.shape).map(|unit| Buckets { view: self, unit })
    }
}

impl Buckets<'_> {
    /// The column of the time.
    fn time(self) -> usize {
        self.view.shape.key_len() - 1
    }

    fn start(self, time: &Value) -> Value {
        match time {
            Value::Unbound(name) => Value::Unbound(format!("{}({name})", self.unit.name())),
            time => time.truncated(self.unit),
        }
    }

    /// The key of the bucket that holds a row, or as much of it as `values` give.
    pub(crate) fn key(self, values: &[Value]) -> Vec<Value> {
        let values = values.iter().take(self.time() + 1).enumerate();
        values.map(|(at, value)| if at == self.time() { self.start(value) } else { value.clone() }).collect()
    }

    /// The buckets that hold a slice's rows.
    pub(crate) fn slice(self, slice: &Slice) -> Slice {
        let mut buckets = slice.clone();
        buckets.prefix = self.key(&slice.prefix);
        for bound in [&mut buckets.low, &mut buckets.high].into_iter().filter(|_| slice.prefix.len() == self.time()) {
            if let Bound::Included(time) | Bound::Excluded(time) = &*bound {
                *bound = Bound::Included(self.start(time));
            }
        }
        if let Some(start) = buckets.start.as_mut().filter(|it| slice.prefix.len() + it.values.len() > self.time()) {
            start.values = self.key(&[&slice.prefix[..], &start.values].concat()).split_off(slice.prefix.len());
            start.inclusive = true;
        }
        buckets
    }

    /// The buckets to ask for so many rows. The first may have none that is wanted.
    pub(crate) fn limit(self, rows: usize) -> usize {
        rows.div_ceil(self.view.collection.packed_rows.max(1)).saturating_add(1)
    }

    fn name(self, row: &[Value]) -> Result<String, CodecError> {
        Ok(match cell(row, self.time())?.as_time() {
            Some(time) => (time.millis() - self.unit.floor(time).millis()).to_string(),
            None => "<milliseconds>".to_owned(),
        })
    }

    /// A bucket's version, and the expiry of the last row that it could hold.
    fn stamps(self, row: &[Value]) -> Document {
        let mut last = row.to_vec();
        if let Some(time) = row.get(self.time()).and_then(Value::as_time) {
            last[self.time()] = self.unit.next(self.unit.floor(time)).plus_millis(-1).into();
        }
        self.view.stamps(&last)
    }

    pub(crate) fn update(self, mutation: &Mutation, now: Timestamp) -> Result<Document, CodecError> {
        let Mutation { row, edit, guard, .. } = mutation;
        let (fields, path) = (&self.view.collection.fields, format!("{ROWS}.{}", self.name(row)?));
        let mut filter = fields.by_id(&self.key(row))?;
        match guard {
            // If the row is there, the upsert collides with its bucket's `_id`. It would have expired with this one.
            Guard::Absent if self.view.shape.is_live(row, now) => filter.push(&path, doc! { "$exists" => false }),
            Guard::Matches(values) => {
                filter.push(&path, doc! { "$exists" => true });
                for (at, value) in values.iter().filter(|(at, _)| *at > self.time()) {
                    let field = fields.get(*at)?;
                    filter.push(format!("{path}.{}", field.path), doc! { "$eq" => field.encode(value)? });
                }
            }
            _ => {}
        }
        match edit {
            Edit::Put { .. } if mutation.compared.is_empty() => {
                let update =
                    doc! { "$set" => doc! { path => fields.encode(row)? }, "$setOnInsert" => self.stamps(row) };
                Ok(doc! { "q" => filter, "u" => update, "upsert" => !matches!(guard, Guard::Matches(_)) })
            }
            Edit::Delete if mutation.compared.is_empty() => {
                Ok(doc! { "q" => filter, "u" => doc! { "$unset" => doc! { path => 1 } } })
            }
            _ => Err(CodecError::Unsupported("a packed row is only put or deleted, with no comparison".to_owned())),
        }
    }

    /// The documents that hold rows which are in the order of their keys.
    pub(crate) fn documents(self, rows: &[Row]) -> Result<Vec<Document>, CodecError> {
        let fields = &self.view.collection.fields;
        let document = |rows: &[Row]| {
            let (mut document, mut packed) = (fields.by_id(&self.key(&rows[0]))?, Document::default());
            for row in rows {
                packed.push(self.name(row)?, fields.encode(row)?);
            }
            document.push(ROWS, packed);
            document.append(self.stamps(&rows[0]));
            Ok(document)
        };
        rows.chunk_by(|a, b| self.key(a) == self.key(b)).map(document).collect()
    }

    /// A bucket's rows whose keys are wanted, in no order.
    pub(crate) fn rows(
        self,
        bucket: &Document,
        mut is_wanted: impl FnMut(&[Value]) -> bool,
    ) -> Result<Vec<Row>, CodecError> {
        let fields = &self.view.collection.fields;
        let malformed = || CodecError::Malformed(format!("a document of `{}` is no bucket", self.view.collection.name));
        let (mut key, mut rows) = (fields.decode_key(bucket)?, Vec::new());
        let (Some(start), Some(Bson::Document(packed))) = (key[self.time()].as_time(), bucket.get(ROWS)) else {
            return Err(malformed());
        };
        for (name, stored) in packed.iter() {
            let (Ok(millis), Bson::Document(stored)) = (name.parse(), stored) else { return Err(malformed()) };
            key[self.time()] = start.plus_millis(millis).into();
            if is_wanted(&key) {
                let rest = fields.list[key.len()..].iter().map(|field| field.decode(stored.at(&field.path)));
                rows.push(key.iter().cloned().map(Ok).chain(rest).collect::<Result<_, _>>()?);
            }
        }
        Ok(rows)
    }
}
