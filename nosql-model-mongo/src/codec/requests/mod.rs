//! Requests as database commands, and their responses as replies.

mod command;
mod edit;
mod filter;
mod get;
mod join;
mod modify;
mod range;
mod write;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request, Slice};
use nosql_model_core::structure::Row;
use nosql_model_core::value::{Timestamp, Value};

pub use command::{Command, Response, Write};
pub(crate) use filter::Filter;

use super::document::{Document, doc};
use super::{MongoCodec, View};
use crate::binding::fields::ID;
use crate::indexes::Origin;

pub(crate) fn encode(codec: &MongoCodec, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
    match request {
        Request::Get { fetch, keys } => Reader::new(codec, fetch)?.get(keys),
        Request::Scan(fetch) => Ok(vec![Reader::new(codec, fetch)?.find(Document::default(), Document::default())]),
        Request::Range { fetch, slices, reverse, limit } => {
            Reader::of_slices(codec, fetch, slices)?.range(slices, *reverse, *limit)
        }
        Request::Count { fetch, slices } => Reader::new(codec, fetch)?.count(slices),
        Request::Commit { mutations, atomic } => write::encode(codec, mutations, *atomic, now),
        Request::Modify(modification) => Ok(vec![modify::encode(codec, modification, now)?]),
        Request::Join(join) => join::encode(codec, join, now),
        _ => Err(CodecError::unknown_kind()),
    }
}

pub(crate) fn decode(codec: &MongoCodec, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
    match request {
        Request::Get { fetch, keys } => Reader::new(codec, fetch)?.found(keys, &documents(responses)?.concat()),
        Request::Scan(fetch) => {
            let (reader, documents) = (Reader::new(codec, fetch)?, documents(responses)?);
            let rows =
                documents.iter().flatten().map(|found| reader.rows(found, &Slice::new(Vec::new(), Vec::new()), false));
            Ok(Reply::Rows(rows.collect::<Result<Vec<_>, _>>()?.concat()))
        }
        Request::Range { fetch, slices, reverse, limit } => {
            Reader::of_slices(codec, fetch, slices)?.runs(slices, *reverse, *limit, &documents(responses)?)
        }
        Request::Count { slices, .. } => range::counts(slices.len(), &documents(responses)?),
        Request::Commit { mutations, atomic } => write::decode(codec, mutations, *atomic, &responses),
        Request::Modify(modification) => modify::decode(codec, modification, &responses),
        Request::Join(join) => join::decode(codec, join, documents(responses)?),
        _ => Err(CodecError::unknown_kind()),
    }
}

fn documents(responses: Vec<Response>) -> Result<Vec<Vec<Document>>, CodecError> {
    let documents = |response| match response {
        Response::Documents(documents) => Ok(documents),
        other => Err(CodecError::Malformed(format!("{other:?} to a query"))),
    };
    responses.into_iter().map(documents).collect()
}

/// Reads the wanted columns of one structure.
struct Reader<'a> {
    view: View<'a>,
    fetch: &'a Fetch,
    /// Whether its slices bound a value of embedded rows, which then have to be read.
    reads_elements: bool,
}

impl<'a> Reader<'a> {
    fn new(codec: &'a MongoCodec, fetch: &'a Fetch) -> Result<Self, CodecError> {
        Ok(Self { view: codec.view(fetch.structure)?, fetch, reads_elements: false })
    }

    fn of_slices(codec: &'a MongoCodec, fetch: &'a Fetch, slices: &[Slice]) -> Result<Self, CodecError> {
        let reader = Self::new(codec, fetch)?;
        Ok(Self { reads_elements: slices.iter().any(|slice| reader.view.bounded_embed(slice).is_some()), ..reader })
    }

    fn wants(&self, column: usize) -> bool {
        column < self.view.shape.key_len() || self.fetch.columns.contains(&column)
    }

    /// The fields of an index, if nothing else is wanted. The server then fetches no document.
    fn covered(&self) -> Option<Document> {
        let View { shape, plan, collection, .. } = self.view;
        let is_index = collection.structure != self.fetch.structure;
        (is_index && plan.can_cover(shape) && self.fetch.columns.iter().all(|at| *at < shape.key_len()))
            .then_some(())?;
        let paths = Vec::from_iter(plan.origins[..shape.key_len()].iter().map(|origin| collection.locate(*origin).1));
        let has_id = paths.iter().any(|path| path.split('.').next() == Some(ID));
        let mut projection: Document = paths.iter().map(|path| (path.as_str(), 1.into())).collect();
        if !has_id {
            projection.push(ID, 0);
        }
        Some(projection)
    }

    /// Empty if the whole document is wanted.
    fn projection(&self) -> Document {
        if self.view.buckets().is_some() {
            return Document::default();
        }
        if let Some(covered) = self.covered() {
            return covered;
        }
        let fields = &self.view.collection.fields;
        let origins = self.view.plan.origins.iter().enumerate().filter(|(at, _)| self.wants(*at));
        let mut columns: Vec<usize> = (origins.filter_map(|(_, origin)| match origin {
            Origin::Column(column) if *column >= fields.key_len => Some(*column),
            Origin::Embedded { embed, .. } if self.reads_elements => Some(*embed),
            _ => None,
        }))
        .collect();
        columns.sort_unstable();
        columns.dedup();
        match columns.len() {
            count if count + fields.key_len == fields.list.len() => Document::default(),
            0 => doc! { ID => 1 },
            _ => columns.into_iter().map(|column| (fields.list[column].path.as_str(), 1.into())).collect(),
        }
    }

    /// Writes are acknowledged by a majority, so a majority read of the primary sees them all.
    fn read_concern(&self) -> Document {
        doc! { "level" => if self.fetch.consistency == Consistency::Strong { "majority" } else { "local" } }
    }

    fn find(&self, filter: Document, options: Document) -> Command {
        let mut command = doc! { "find" => self.view.collection.name.as_str(), "filter" => filter };
        command.push_filled("projection", self.projection());
        command.append(options);
        command.push("readConcern", self.read_concern());
        Command::Query(command)
    }

    /// A document's rows that are in a slice. It has several if it is a bucket, or was found by a range of its elements.
    fn rows(&self, document: &Document, slice: &Slice, reverse: bool) -> Result<Vec<Row>, CodecError> {
        let (View { shape, plan, collection, .. }, prefix) = (self.view, &slice.prefix);
        if let Some(buckets) = self.view.buckets() {
            return buckets.rows(document, |key| slice.admits(shape, key, reverse));
        }
        let Some(embed) = self.view.bounded_embed(slice) else { return Ok(vec![self.row(document, prefix)?]) };
        let (field, mut rows) = (collection.fields.get(embed)?, std::collections::BTreeSet::new());
        let whole = self.row(document, &vec![Value::Null; shape.key_len()])?;
        for element in field.decode(document.at(&field.path))?.elements() {
            let value = |(origin, own): (&Origin, &Value)| match origin {
                Origin::Embedded { column, .. } => crate::codec::values::cell(element.elements(), *column).cloned(),
                _ => Ok(own.clone()),
            };
            let row: Row = plan.origins.iter().zip(&whole).map(value).collect::<Result<_, _>>()?;
            rows.extend(slice.admits(shape, &row[..shape.key_len()], reverse).then_some(row));
        }
        Ok(rows.into_iter().collect())
    }

    /// A document as a row. The element that a multikey index found it by is the one in `prefix`.
    fn row(&self, document: &Document, prefix: &[Value]) -> Result<Row, CodecError> {
        let value = |(at, origin): (usize, &Origin)| match origin {
            _ if !self.wants(at) => Ok(Value::Null),
            Origin::Column(column) => {
                let field = self.view.collection.fields.get(*column)?;
                field.decode(document.at(&field.path))
            }
            _ => crate::codec::values::cell(prefix, at).cloned(),
        };
        self.view.plan.origins.iter().enumerate().map(value).collect()
    }
}
