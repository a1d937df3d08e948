//! Commits. A guard is part of its write's filter, so the server checks it with the change.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation, Reply};
use nosql_model_core::value::{Timestamp, Value};

use super::command::write_concern;
use super::edit::Modifiers;
use super::{Command, Filter, Response, Write};
use crate::binding::fields::VERSION;
use crate::capabilities::{MAX_DOCUMENT_BYTES, MUTATIONS_PER_BATCH};
use crate::codec::document::{Document, doc, number};
use crate::codec::{MongoCodec, View};

/// A command must fit in a document too, with room for its envelope.
const BATCH_BYTES: usize = MAX_DOCUMENT_BYTES / 2;

/// A write command's name, and the field that lists its statements.
type Verb = (&'static str, &'static str);
const INSERT: Verb = ("insert", "documents");
const UPDATE: Verb = ("update", "updates");
const DELETE: Verb = ("delete", "deletes");

fn is_transaction(mutations: &[Mutation], atomic: bool) -> bool {
    atomic && mutations.len() > 1
}

/// The statements of one write command.
struct Batch<'a> {
    verb: Verb,
    collection: &'a str,
    statements: Vec<Document>,
    bytes: usize,
    /// The position of its mutation, if that has a guard. It is then alone, so that a failure tells which guard it was.
    guarded: Option<usize>,
}

fn batches<'a>(
    codec: &'a MongoCodec,
    mutations: &[Mutation],
    in_transaction: bool,
    now: Timestamp,
) -> Result<Vec<Batch<'a>>, CodecError> {
    let mut batches: Vec<Batch<'a>> = Vec::new();
    for (at, mutation) in mutations.iter().enumerate() {
        let view = codec.view(mutation.structure)?;
        let guarded = (mutation.guard != Guard::None).then_some(at);
        if view.collection.structure != mutation.structure
            || (guarded.is_some() && !in_transaction && mutations.len() > 1)
        {
            return Err(CodecError::Unsupported(
                "a write to an index, or a guard in a batch that is not atomic".into(),
            ));
        }
        let (verb, statement) = view.statement(mutation, now, in_transaction)?;
        let (collection, bytes) = (view.collection.name.as_str(), statement.bytes());
        // One document may free a unique value for a later one, so their order is kept.
        let keeps_order = in_transaction && view.collection.indexes.iter().any(|index| index.unique);
        let latest =
            batches.iter_mut().rfind(|batch| batch.collection == collection && (keeps_order || batch.verb == verb));
        let open = latest.filter(|batch| batch.verb == verb && batch.guarded.or(guarded).is_none());
        match open.filter(|batch| batch.statements.len() < MUTATIONS_PER_BATCH && batch.bytes + bytes <= BATCH_BYTES) {
            Some(batch) => {
                batch.statements.push(statement);
                batch.bytes += bytes;
            }
            None => batches.push(Batch { verb, collection, statements: vec![statement], bytes, guarded }),
        }
    }
    Ok(batches)
}

pub(super) fn encode(
    codec: &MongoCodec,
    mutations: &[Mutation],
    atomic: bool,
    now: Timestamp,
) -> Result<Vec<Command>, CodecError> {
    let in_transaction = is_transaction(mutations, atomic);
    let write = |Batch { verb: (name, list), collection, statements, guarded, .. }| {
        let is_lone = statements.len() == 1;
        let mut command = doc! { name => collection, list => statements };
        if !in_transaction {
            command.append(if is_lone {
                Document::default()
            } else {
                doc! { "ordered" => false }
            });
            command.push("writeConcern", write_concern());
        }
        Write { command, must_match: guarded.is_some_and(|at| matches!(mutations[at].guard, Guard::Matches(_))) }
    };
    let writes = batches(codec, mutations, in_transaction, now)?.into_iter().map(write);
    Ok(if in_transaction { vec![Command::Transaction(writes.collect())] } else { writes.map(Command::Write).collect() })
}

pub(super) fn decode(
    codec: &MongoCodec,
    mutations: &[Mutation],
    atomic: bool,
    responses: &[Response],
) -> Result<Reply, CodecError> {
    let Some(failure) = responses.iter().find(|response| **response != Response::Applied) else {
        let missing = || CodecError::Malformed("no response to a commit".to_owned());
        return responses.first().map(|_| Reply::Committed).ok_or_else(missing);
    };
    if !atomic && mutations.len() > 1 {
        return Err(CodecError::Malformed(format!("a batch was applied in part: {failure:?}")));
    }
    let guarded = match failure {
        Response::Unmatched { write } | Response::DuplicateKey { write, .. } => {
            let batches = batches(codec, mutations, is_transaction(mutations, atomic), Timestamp::from_millis(0))?;
            batches.get(*write).and_then(|batch| batch.guarded)
        }
        _ => None,
    };
    match (failure, guarded) {
        (Response::Unmatched { .. }, Some(at)) => Ok(Reply::Refused(at)),
        (Response::DuplicateKey { on_id: true, .. }, Some(at)) => Ok(Reply::Refused(at)),
        (Response::DuplicateKey { on_id: false, .. }, _) => Ok(Reply::Duplicate),
        // Two upserts raced to create one document.
        (Response::DuplicateKey { .. } | Response::Conflict, _) => Ok(Reply::Contended),
        _ => Err(CodecError::Malformed("it doesn't answer this commit".to_owned())),
    }
}

impl View<'_> {
    fn statement(
        &self,
        mutation: &Mutation,
        now: Timestamp,
        in_transaction: bool,
    ) -> Result<(Verb, Document), CodecError> {
        if let Some(buckets) = self.buckets() {
            return Ok((UPDATE, buckets.update(mutation, now)?));
        }
        let Mutation { row, edit, guard, .. } = mutation;
        let fields = &self.collection.fields;
        let mut filter = fields.by_id(row)?;
        match (guard, edit, self.collection.ttl) {
            (Guard::None, ..) => {}
            (Guard::Absent, Edit::Put { .. }, None) => return Ok((INSERT, self.document(row)?)),
            // An expired document is replaced. A live one doesn't match, so the upsert collides with its `_id`.
            (Guard::Absent, Edit::Put { .. }, Some(ttl)) => {
                let is_template = row.iter().any(|value| matches!(value, Value::Unbound(_)));
                filter.append(ttl.expired(fields, now, is_template));
            }
            (Guard::Absent, ..) | (_, Edit::Accumulate, _) => {
                return Err(CodecError::Unsupported(format!("{guard:?} as the guard of {edit:?}")));
            }
            (Guard::Matches(_), ..) => filter.append(fields.guard(mutation, Filter::default())?),
            _ => return Err(CodecError::unknown_kind()),
        }
        // With the shard key, the router sends a write to one shard. A template can't say whether it will be known.
        if let Some(sharding) = &self.collection.sharding {
            let is_known = |at: &usize| {
                matches!(edit, Edit::Put { .. })
                    || !matches!(row.get(*at), None | Some(Value::Null | Value::Unbound(_)))
            };
            let named = |at: &usize| {
                matches!(guard, Guard::Matches(values) if values.iter().any(|(held, _)| held == at))
                    || mutation.compared.iter().any(|compared| compared.column == *at)
            };
            let outside =
                sharding.columns.iter().copied().filter(|at| *at >= fields.key_len && !named(at) && is_known(at));
            filter.append(fields.assignments(row, outside, "")?);
        }
        let (update, upsert) = match edit {
            Edit::Delete => return Ok((DELETE, doc! { "q" => filter, "limit" => 1 })),
            Edit::Put { .. } => (self.document(row)?, !matches!(guard, Guard::Matches(_))),
            Edit::Accumulate => {
                let totals = fields.assignments(row, fields.key_len..fields.list.len(), "")?;
                (doc! { "$inc" => totals, "$setOnInsert" => self.stamps(row) }, true)
            }
            Edit::Update { .. } => {
                let (mut modifiers, mut statement) = (Modifiers::of(fields, mutation)?, doc! { "q" => filter });
                if in_transaction && *guard != Guard::None && !surely_changes(mutation) {
                    modifiers.lock();
                }
                statement.append(modifiers.statement());
                return Ok((UPDATE, statement));
            }
            _ => return Err(CodecError::unknown_kind()),
        };
        let mut statement = doc! { "q" => filter, "u" => update };
        if upsert {
            statement.push("upsert", true);
        }
        Ok((UPDATE, statement))
    }

    pub(crate) fn stamps(&self, row: &[Value]) -> Document {
        let mut stamps = self.collection.ttl.map(|ttl| ttl.stamp(self.shape, row)).unwrap_or_default();
        stamps.push(VERSION, number(self.version));
        stamps
    }

    pub(crate) fn document(&self, row: &[Value]) -> Result<Document, CodecError> {
        if self.buckets().is_some() {
            let problem = "shares each document among rows, so it can only be loaded through a server";
            return Err(CodecError::Unsupported(format!("`{}` {problem}", self.collection.name)));
        }
        let mut document = self.collection.fields.by_id(row)?;
        document.append(self.collection.fields.encode(row)?);
        document.append(self.stamps(row));
        match document.bytes() {
            0..=MAX_DOCUMENT_BYTES => Ok(document),
            bytes => Err(CodecError::Unrepresentable {
                place: self.collection.name.clone(),
                problem: format!("a document of {bytes} bytes passes the limit of {MAX_DOCUMENT_BYTES}"),
            }),
        }
    }
}

/// The server skips an update that changes nothing, and its guard would then not hold until the commit.
fn surely_changes(Mutation { row, edit, guard, embedded, .. }: &Mutation) -> bool {
    let moves = |column: &usize| match row.get(*column) {
        Some(Value::Int(amount)) => *amount != 0,
        Some(Value::Decimal(amount)) => amount.units() != 0,
        other => matches!(other, Some(Value::Unbound(_))),
    };
    match (edit, guard) {
        (Edit::Update { set, add }, Guard::Matches(before)) => {
            add.iter().any(moves)
                || before.iter().any(|(column, old)| set.contains(column) && row.get(*column) != Some(old))
                || embedded.iter().any(|(_, inner)| surely_changes(inner))
        }
        (Edit::Accumulate, _) => (0..row.len()).any(|column| moves(&column)),
        _ => matches!(edit, Edit::Put { .. } | Edit::Delete),
    }
}
