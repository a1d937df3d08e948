//! Responses as replies, and items as rows.

use std::collections::BTreeMap;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, JoinReply, Mutation, Reply, Request, Run};
use nosql_model_core::structure::Row;
use nosql_model_core::value::Value;

use super::collection::Collection;
use super::command::Response;
use super::{read, write};
use crate::capabilities::KEYS_PER_GET;
use crate::codec::values::{AttributeValue, Item, decode_column};
use crate::codec::{DynamoCodec, Located};

pub(crate) fn reply(codec: &DynamoCodec, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
    if let Request::Commit { mutations, atomic } = request {
        return committed(codec, mutations, *atomic, &responses);
    }
    if let Request::Join(join) = request
        && Collection::of(codec, join).is_none()
    {
        let root = reply(codec, &join.root, responses)?;
        return Ok(Reply::Joined(Box::new(JoinReply { root, found: vec![Vec::new(); join.joined.len()] })));
    }
    let mut responses = responses.into_iter();
    let mut next = || responses.next().ok_or_else(|| CodecError::Malformed("a command has no response".to_owned()));
    match request {
        Request::Get { fetch, keys } => {
            let key_len = codec.locate(fetch.structure)?.structure.shape.key_len();
            let mut found = BTreeMap::new();
            for _ in keys.chunks(KEYS_PER_GET) {
                found.extend(run(codec, fetch, next()?)?.rows.into_iter().map(|row| (row[..key_len].to_vec(), row)));
            }
            Ok(Reply::Found(keys.iter().map(|key| found.remove(key)).collect()))
        }
        Request::Modify(modification) => Ok(match next()? {
            Response::Done if modification.returning.is_empty() => Reply::Rows(vec![modification.mutation.row.clone()]),
            Response::ConditionFailed(_) => Reply::Rows(Vec::new()),
            Response::Conflict => Reply::Contended,
            items => {
                let fetch =
                    Fetch::new(modification.mutation.structure, modification.returning.clone(), Consistency::Strong);
                Reply::Rows(run(codec, &fetch, items)?.rows)
            }
        }),
        Request::Join(join) => Collection::of(codec, join).ok_or_else(CodecError::unknown_kind)?.reply(next()?),
        Request::Scan(fetch) => Ok(Reply::Rows(run(codec, fetch, next()?)?.rows)),
        Request::Range { fetch, limit, .. } => {
            let limit = limit.unwrap_or(usize::MAX);
            let mut runs = Vec::new();
            for queries in read::queries(codec, request)? {
                let mut whole = Run::default();
                for _ in queries {
                    let piece = run(codec, fetch, next()?)?;
                    if !whole.more {
                        whole.rows.extend(piece.rows);
                        whole.more = piece.more || whole.rows.len() > limit;
                    }
                }
                whole.rows.truncate(limit);
                runs.push(whole);
            }
            Ok(Reply::Runs(runs))
        }
        _ => {
            let mut count = || match next()? {
                Response::Count(count) => Ok(count),
                _ => Err(CodecError::Malformed("a count was answered by something else".to_owned())),
            };
            let slices = read::queries(codec, request)?;
            let counts = slices.iter().map(|queries| queries.iter().map(|_| count()).sum::<Result<u64, _>>());
            counts.collect::<Result<_, _>>().map(Reply::Counts)
        }
    }
}

fn committed(
    codec: &DynamoCodec,
    mutations: &[Mutation],
    atomic: bool,
    responses: &[Response],
) -> Result<Reply, CodecError> {
    let is_lone_update = matches!(mutations, [mutation] if write::may_miss(mutation));
    let is_whole = atomic || mutations.len() == 1;
    let refused = match responses {
        [Response::ConditionFailed(at)] if is_whole => Vec::from_iter(mutations.get(*at)),
        // Updates are sent last, each on its own.
        _ => {
            let updates = mutations.iter().filter(|it| matches!(it.edit, Edit::Update { .. } | Edit::Accumulate));
            let answered = updates.rev().zip(responses.iter().rev());
            answered
                .filter(|(_, response)| matches!(response, Response::ConditionFailed(_)))
                .map(|(it, _)| it)
                .collect()
        }
    };
    if let Some(mutation) = refused.into_iter().find(|mutation| mutation.edit == Edit::Accumulate) {
        return Err(codec
            .locate(mutation.structure)?
            .unrepresentable("a sum is beyond the range of its type".to_owned()));
    }
    // Outside a transaction, the only other condition among several writes is that an update finds its item.
    let applied = |response: &Response| match response {
        Response::ConditionFailed(_) => is_lone_update || !is_whole,
        response => *response == Response::Done,
    };
    match responses {
        [_, ..] if responses.iter().all(applied) => Ok(Reply::Committed),
        [Response::ConditionFailed(at)] if *at < mutations.len() => Ok(Reply::Refused(*at)),
        [Response::Conflict] if is_whole => Ok(Reply::Contended),
        _ if responses.contains(&Response::Conflict) => {
            Err(CodecError::Malformed("a transaction kept one of several writes from its item".to_owned()))
        }
        _ => Err(CodecError::Malformed("a write was answered by something else".to_owned())),
    }
}

fn run(codec: &DynamoCodec, fetch: &Fetch, response: Response) -> Result<Run, CodecError> {
    let found = codec.locate(fetch.structure)?;
    let Response::Items { items, more } = response else {
        return Err(CodecError::Malformed(format!("{}: a read was answered without items", found.structure.name)));
    };
    Ok(Run { rows: rows(found, fetch, items.iter())?, more })
}

pub(super) fn rows<'i>(
    found: Located<'_>,
    fetch: &Fetch,
    items: impl Iterator<Item = &'i Item>,
) -> Result<Vec<Row>, CodecError> {
    let rows = items.map(|item| row(found, &fetch.columns, item)).collect::<Result<_, _>>();
    rows.map_err(|problem| CodecError::Malformed(format!("{}: {problem}", found.structure.name)))
}

/// Key columns come from the key strings, which every index projects.
fn row(found: Located<'_>, wanted: &[usize], item: &Item) -> Result<Row, String> {
    let (shape, base) = (&found.structure.shape, found.item_type());
    let table_key = if found.index.is_some() { key(base, item)? } else { Vec::new() };
    let mut row = key(found, item)?;
    for (at, (column, attribute)) in shape.columns.iter().zip(found.attributes).enumerate().skip(row.len()) {
        let in_table_key = base.structure.shape.columns.iter().zip(&table_key).find(|(key, _)| key.name == column.name);
        row.push(match in_table_key {
            Some((_, value)) => value.clone(),
            None if wanted.contains(&at) => decode_column(column, attribute, item)?,
            None => Value::Null,
        });
    }
    Ok(row)
}

/// The values of a structure's key columns.
pub(crate) fn key(found: Located<'_>, item: &Item) -> Result<Row, String> {
    let shape = &found.structure.shape;
    let Some(keys) = found.keys else {
        let key = shape.columns.iter().zip(found.attributes).take(shape.key_len());
        return key.map(|(column, attribute)| decode_column(column, attribute, item)).collect();
    };
    let mut values = Vec::new();
    for format in keys.halves() {
        let Some(AttributeValue::S(text)) = item.get(&format.attribute) else {
            return Err(format!("an item has no string `{}`", format.attribute));
        };
        let decoded = format.decode(shape, text);
        values.extend(decoded.ok_or_else(|| format!("`{text}` is not of the form {}", format.template(shape)))?);
    }
    Ok(values)
}
