//! Core's requests as commands, and their responses as replies.

use nosql_model_core::backend::{Codec, CodecError, Placement};
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Run};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde::Serialize;

use crate::keys::{self, END};

/// The codec of one layout.
#[derive(Clone)]
pub struct Tables {
    pub(crate) schema: Schema,
    pub(crate) names: Vec<String>,
}

/// A design prints these as its steps.
#[derive(Serialize)]
pub enum Command {
    Read { table: String, from: String, until: String, reverse: bool, limit: Option<usize> },
    Write(Vec<Change>),
}

#[derive(Serialize)]
pub struct Change {
    pub table: String,
    pub key: String,
    /// There must be no row that is alive at this time.
    pub if_absent_at: Option<i64>,
    /// There must be a row with these values.
    pub if_matches: Option<Vec<(usize, Value)>>,
    pub effect: Effect,
}

#[derive(Serialize)]
pub enum Effect {
    Put { row: Row, expires: Option<i64> },
    Set(Vec<(usize, Value)>),
    Delete,
}

/// The rows that were read; or for a write, none, or else the position of the change that was refused.
pub type Response = Result<Vec<Row>, usize>;

impl Tables {
    fn change(&self, mutation: &Mutation, now: Timestamp) -> Result<Change, CodecError> {
        let (shape, row) = (&self.schema[mutation.structure].shape, &mutation.row);
        let effect = match &mutation.edit {
            Edit::Put { .. } => Effect::Put { row: row.clone(), expires: shape.expires_at(row).map(Timestamp::millis) },
            Edit::Update { set, add } if add.is_empty() => {
                Effect::Set(set.iter().map(|at| (*at, row[*at].clone())).collect())
            }
            Edit::Delete => Effect::Delete,
            _ => return Err(CodecError::unknown_kind()),
        };
        let (if_absent_at, if_matches) = match &mutation.guard {
            Guard::None => (None, None),
            Guard::Absent => (Some(now.millis()), None),
            Guard::Matches(values) => (None, Some(values.clone())),
            _ => return Err(CodecError::unknown_kind()),
        };
        let table = self.names[mutation.structure.index()].clone();
        Ok(Change { table, key: keys::encode(shape, row), if_absent_at, if_matches, effect })
    }
}

impl Codec for Tables {
    type Command = Command;
    type Response = Response;

    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
        let shape = |fetch: &Fetch| &self.schema[fetch.structure].shape;
        let read = |fetch: &Fetch, (from, until), reverse, limit| Command::Read {
            table: self.names[fetch.structure.index()].clone(),
            from,
            until,
            reverse,
            limit,
        };
        let starting = |fetch, key: String| read(fetch, (key.clone(), key + END), false, None);
        Ok(match request {
            Request::Get { fetch, keys } => {
                keys.iter().map(|key| starting(fetch, keys::encode(shape(fetch), key))).collect()
            }
            Request::Scan(fetch) => vec![starting(fetch, String::new())],
            Request::Range { fetch, slices, reverse, limit } => {
                let spans = slices.iter().map(|slice| keys::span(shape(fetch), slice, *reverse));
                spans.map(|span| read(fetch, span, *reverse, *limit)).collect()
            }
            Request::Commit { mutations, .. } => {
                vec![Command::Write(mutations.iter().map(|edit| self.change(edit, now)).collect::<Result<_, _>>()?)]
            }
            _ => return Err(CodecError::unknown_kind()),
        })
    }

    fn decode(&self, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
        let found = match responses.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(found) => found.into_iter(),
            Err(at) => return Ok(Reply::Refused(at)),
        };
        Ok(match request {
            Request::Get { .. } => Reply::Found(found.map(|mut rows| rows.pop()).collect()),
            Request::Scan(_) => Reply::Rows(found.flatten().collect()),
            Request::Range { limit, .. } => {
                Reply::Runs(found.map(|rows| Run { more: Some(rows.len()) == *limit, rows }).collect())
            }
            _ => Reply::Committed,
        })
    }

    fn placement(&self, structure: StructureId) -> Placement {
        Placement { container: self.names[structure.index()].clone(), kind: "table".to_owned() }
    }
}
