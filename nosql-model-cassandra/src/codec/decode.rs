//! Responses as replies.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Fetch, Guard, Reply, Request, Run, Slice};
use nosql_model_core::structure::Row;
use nosql_model_core::value::Value;

use crate::binding::table::Table;
use crate::{CassandraCodec, CqlValue, Response};

pub(super) fn reply(codec: &CassandraCodec, request: &Request, responses: &[Response]) -> Result<Reply, CodecError> {
    match request {
        Request::Get { fetch, keys } => {
            let table = codec.table(fetch.structure)?;
            expect(responses, keys.len())?;
            let found = responses.iter().map(|response| Ok(rows(table, fetch, response)?.pop()));
            found.collect::<Result<_, _>>().map(Reply::Found)
        }
        Request::Range { fetch, slices, reverse, limit } => {
            let table = codec.table(fetch.structure)?;
            let runs = by_slice(codec, table, slices, *reverse, responses)?.into_iter();
            runs.map(|pieces| run(table, fetch, pieces, *limit)).collect::<Result<_, _>>().map(Reply::Runs)
        }
        Request::Count { fetch, slices } => {
            let counts = by_slice(codec, codec.table(fetch.structure)?, slices, false, responses)?.into_iter();
            counts.map(|pieces| pieces.iter().map(count).sum()).collect::<Result<_, _>>().map(Reply::Counts)
        }
        Request::Scan(fetch) => {
            expect(responses, 1)?;
            rows(codec.table(fetch.structure)?, fetch, &responses[0]).map(Reply::Rows)
        }
        Request::Commit { mutations, .. } => {
            if mutations.iter().any(|mutation| mutation.guard != Guard::None) {
                expect(responses, 1)?;
            }
            if responses.iter().any(|response| response.is_uncertain) {
                return Ok(Reply::Uncertain);
            }
            let is_refused = responses.iter().any(|response| response.refusal().is_some());
            Ok(if is_refused { Reply::Refused(0) } else { Reply::Committed })
        }
        Request::Modify(_) => Ok(Reply::Counts(Vec::new())),
        _ => Err(CodecError::unknown_kind()),
    }
}

fn expect(responses: &[Response], commands: usize) -> Result<(), CodecError> {
    if responses.len() == commands {
        return Ok(());
    }
    Err(CodecError::Malformed(format!("{} responses to {commands} commands", responses.len())))
}

/// The responses to each slice's pieces.
fn by_slice<'r>(
    codec: &CassandraCodec,
    table: &Table,
    slices: &[Slice],
    reverse: bool,
    mut responses: &'r [Response],
) -> Result<Vec<&'r [Response]>, CodecError> {
    let pieces: Vec<usize> = slices.iter().map(|slice| codec.pieces(table, slice, reverse).len()).collect();
    expect(responses, pieces.iter().sum())?;
    Ok(pieces.into_iter().filter_map(|count| responses.split_off(..count)).collect())
}

fn run(table: &Table, fetch: &Fetch, pieces: &[Response], limit: Option<usize>) -> Result<Run, CodecError> {
    let limit = limit.unwrap_or(usize::MAX);
    let mut run = Run::default();
    for response in pieces {
        let rows = rows(table, fetch, response)?;
        // A piece that its limit cut short ends the run. One with no row at all was widened to its end.
        let is_cut = response.rows.len() >= limit && !rows.is_empty();
        run.rows.extend(rows);
        if is_cut || run.rows.len() >= limit {
            run.rows.truncate(limit);
            run.more = true;
            break;
        }
    }
    Ok(run)
}

fn count(response: &Response) -> Result<u64, CodecError> {
    let count = match response.rows.first().map(Vec::as_slice) {
        Some([CqlValue::Integer(count)]) => u64::try_from(*count).ok(),
        _ => None,
    };
    count.ok_or_else(|| CodecError::Malformed("a count is not one number".into()))
}

/// The rows that have a schema version.
fn rows(table: &Table, fetch: &Fetch, response: &Response) -> Result<Vec<Row>, CodecError> {
    let mut rows = Vec::with_capacity(response.rows.len());
    for cells in &response.rows {
        let cell = |name: &str| {
            let lacking = || CodecError::Malformed(format!("a row of `{}` lacks the column `{name}`", table.name));
            response.cell(cells, name).ok_or_else(lacking)
        };
        if table.version.as_deref().map(cell).transpose()? == Some(&CqlValue::Null) {
            continue;
        }
        let mut row = vec![Value::Null; table.columns.len()];
        for at in &fetch.columns {
            let column = table.column(*at)?;
            if column.presence.as_deref().map(cell).transpose()? != Some(&CqlValue::Boolean(false)) {
                row[*at] = table.decode(column, cell(&column.name)?)?;
            }
        }
        rows.push(row);
    }
    Ok(rows)
}
