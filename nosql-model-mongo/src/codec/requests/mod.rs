//! Requests as database commands, and their responses as replies.

mod command;
mod edit;
mod filter;
mod get;
mod modify;
mod range;
mod write;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request};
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
        Request::Range { fetch, slices, reverse, limit } => Reader::new(codec, fetch)?.range(slices, *reverse, *limit),
        Request::Count { fetch, slices } => Reader::new(codec, fetch)?.count(slices),
        Request::Commit { mutations, atomic } => write::encode(codec, mutations, *atomic, now),
        Request::Modify(modification) => Ok(vec![modify::encode(codec, modification, now)?]),
        _ => Err(CodecError::unknown_kind()),
    }
}

pub(crate) fn decode(codec: &MongoCodec, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
    match request {
        Request::Get { fetch, keys } => Reader::new(codec, fetch)?.found(keys, &documents(responses)?.concat()),
        Request::Scan(fetch) => {
            let (reader, documents) = (Reader::new(codec, fetch)?, documents(responses)?);
            documents.iter().flatten().map(|found| reader.row(found, &[])).collect::<Result<_, _>>().map(Reply::Rows)
        }
        Request::Range { fetch, slices, reverse, limit } => {
            Reader::new(codec, fetch)?.runs(slices, *reverse, *limit, &documents(responses)?)
        }
        Request::Count { slices, .. } => range::counts(slices.len(), &documents(responses)?),
        Request::Commit { mutations, atomic } => write::decode(codec, mutations, *atomic, &responses),
        Request::Modify(modification) => modify::decode(codec, modification, &responses),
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
}

impl<'a> Reader<'a> {
    fn new(codec: &'a MongoCodec, fetch: &'a Fetch) -> Result<Self, CodecError> {
        Ok(Self { view: codec.view(fetch.structure)?, fetch })
    }

    fn wants(&self, column: usize) -> bool {
        column < self.view.shape.key_len() || self.fetch.columns.contains(&column)
    }

    /// Empty if the whole document is wanted.
    fn projection(&self) -> Document {
        let fields = &self.view.collection.fields;
        let origins = self.view.plan.origins.iter().enumerate().filter(|(at, _)| self.wants(*at));
        let mut columns: Vec<usize> = (origins.filter_map(|(_, origin)| match origin {
            Origin::Column(column) if *column >= fields.key_len => Some(*column),
            _ => None,
        }))
        .collect();
        columns.sort_unstable();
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
