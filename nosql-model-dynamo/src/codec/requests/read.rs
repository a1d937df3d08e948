//! Reads as GetItem, BatchGetItem, Query and Scan.

use std::collections::BTreeMap;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Request, Slice};
use nosql_model_core::value::Value;

use super::command::{Command, GetItem, KeysAndAttributes, Operation, Query};
use super::expression::Expressions;
use super::{item, key_condition};
use crate::capabilities::KEYS_PER_GET;
use crate::codec::{DynamoCodec, Located};
use crate::indexes;
use crate::keys::is_backward;

/// The most names in a projection, which keeps it well within an expression's limit. A wider read takes all.
const PROJECTED_NAMES: usize = 80;

pub(crate) fn get(found: Located<'_>, fetch: &Fetch, keys: &[Vec<Value>]) -> Result<Vec<Command>, CodecError> {
    if found.index.is_some() {
        return Err(found.unsupported("an index has no get"));
    }
    let consistent_read = fetch.consistency == Consistency::Strong;
    let command = |keys: &[Vec<Value>]| {
        let mut names = Expressions::default();
        let (table_name, projection_expression) = (found.table.name.clone(), projection(found, fetch, &mut names));
        let placeholders = names.placeholders;
        Ok(Command::from(if let [key] = keys {
            let key = item::key(found, key)?;
            Operation::GetItem(GetItem { table_name, key, consistent_read, projection_expression, placeholders })
        } else {
            let keys = keys.iter().map(|key| item::key(found, key)).collect::<Result<_, _>>()?;
            let wanted = KeysAndAttributes { keys, consistent_read, projection_expression, placeholders };
            Operation::BatchGetItem { request_items: BTreeMap::from([(table_name, wanted)]) }
        }))
    };
    keys.chunks(KEYS_PER_GET).map(command).collect()
}

pub(crate) fn scan(found: Located<'_>, fetch: &Fetch) -> Result<Command, CodecError> {
    let (Some(keys), None) = (found.keys, found.index) else { return Err(found.unsupported("an index has no scan")) };
    let everything = keys.sort.range(&found.structure.shape, &Slice::new(Vec::new(), Vec::new()), false);
    let mut names = Expressions::default();
    let mut scan = query(found, fetch)?;
    scan.filter_expression = everything
        .map_err(|problem| found.unrepresentable(problem))?
        .map(|range| key_condition::sort_test(&keys.sort.attribute, range, &mut names));
    scan.projection_expression = projection(found, fetch, &mut names);
    scan.placeholders = names.placeholders;
    Ok(Operation::Scan(scan).into())
}

/// The queries for each slice of a range or count.
pub(crate) fn queries(codec: &DynamoCodec, request: &Request) -> Result<Vec<Vec<Command>>, CodecError> {
    let (fetch, slices, reverse, limit) = match request {
        Request::Range { fetch, slices, reverse, limit } => (fetch, slices, *reverse, *limit),
        Request::Count { fetch, slices } => (fetch, slices, false, None),
        _ => return Ok(Vec::new()),
    };
    let found = codec.locate(fetch.structure)?;
    let common = query(found, fetch)?;
    let command = |(condition, mut names): (String, Expressions)| {
        let mut query = Query { key_condition_expression: Some(condition), ..common.clone() };
        if matches!(request, Request::Count { .. }) {
            query.select = Some("COUNT");
        } else {
            query.projection_expression = projection(found, fetch, &mut names);
            query.scan_index_forward = Some(reverse == is_backward(&found.structure.shape));
            query.limit = limit.map(|limit| i32::try_from(limit).unwrap_or(i32::MAX).max(1));
        }
        query.placeholders = names.placeholders;
        Command::from(Operation::Query(query))
    };
    let commands = |slice| match key_condition::conditions(found, slice, reverse) {
        Ok(conditions) => Ok(conditions.into_iter().map(command).collect()),
        Err(problem) => Err(found.unrepresentable(problem)),
    };
    slices.iter().map(commands).collect()
}

fn query(found: Located<'_>, fetch: &Fetch) -> Result<Query, CodecError> {
    let consistent_read = fetch.consistency == Consistency::Strong;
    if consistent_read && found.index.is_some_and(|index| !index.is_local) {
        return Err(found.unsupported("a global secondary index has no strong read"));
    }
    let (table_name, index_name) = (found.table.name.clone(), found.index.map(|index| index.name.clone()));
    Ok(Query { table_name, index_name, consistent_read, ..Query::default() })
}

/// The keys, and the wanted attributes that they don't give; `None` if that leaves no column out.
fn projection(found: Located<'_>, fetch: &Fetch, names: &mut Expressions) -> Option<String> {
    let shape = &found.structure.shape;
    let held: Vec<usize> = match found.index {
        Some(_) => indexes::projected(shape, &found.item_type().structure.shape).map(|(at, _)| at).collect(),
        None => (shape.key_len()..shape.columns.len()).collect(),
    };
    let wanted: Vec<usize> = held.iter().copied().filter(|at| fetch.columns.contains(at)).collect();
    if wanted.len() == held.len() || wanted.len() > PROJECTED_NAMES {
        return None;
    }
    let keys = found.table.key.iter().chain(found.index.iter().flat_map(|index| &index.key));
    let mut paths: Vec<String> = keys.map(|key| names.name(&key.attribute_name)).collect();
    paths.extend(wanted.iter().map(|at| names.path(found.attributes[*at].path())));
    Some(paths.join(", "))
}
