//! Calls and their rates, from MongoDB's profiler or its log of slow queries.

use serde_json::Value as Json;

use super::json;
use super::schema::ID;
use crate::import::database::{Access, Database};
use crate::import::{ImportError, Sql};
use crate::value::{Type, Value};

/// Commands that are no part of a workload.
const IDLE: [&str; 9] =
    ["getMore", "profile", "ping", "hello", "listIndexes", "listCollections", "createIndexes", "create", "killCursors"];

fn field(name: &str) -> String {
    if name == "_id" { ID } else { name.strip_prefix("_id.").unwrap_or(name) }.to_owned()
}

fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_object()?.values().next()?.as_str()?.parse().ok())
}

fn millis(time: &Json) -> Option<f64> {
    let parsed = || Some(Value::from(time["$date"].as_str()?).fit(&Type::Timestamp).ok()?.as_time()?.millis() as f64);
    parsed().or_else(|| number(&time["$date"]))
}

fn tests(filter: &Json, found: &mut Vec<(String, &'static str)>) -> Result<(), String> {
    for (name, wanted) in filter.as_object().into_iter().flatten() {
        if name == "$and" {
            wanted.as_array().into_iter().flatten().try_for_each(|part| tests(part, found))?;
            continue;
        }
        if name.starts_with('$') {
            return Err(format!("its filter has `{name}`"));
        }
        let is_value = |key: &str| {
            !key.starts_with('$')
                || ["$oid", "$date", "$uuid", "$binary", "$number"].iter().any(|tag| key.starts_with(tag))
        };
        let operators = Vec::from_iter(
            wanted.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).filter(|key| !is_value(key)),
        );
        for operator in if operators.is_empty() { vec!["$eq"] } else { operators } {
            let known = [
                ("$eq", "="),
                ("$ne", "!="),
                ("$gt", ">"),
                ("$gte", ">="),
                ("$lt", "<"),
                ("$lte", "<="),
                ("$in", "in"),
            ];
            let (_, symbol) = known
                .into_iter()
                .find(|(known, _)| *known == operator)
                .ok_or(format!("its filter has `{operator}`"))?;
            found.push((field(name), symbol));
        }
    }
    found.sort();
    Ok(())
}

/// `None` for what is no call on records. The profiler gives each update and delete of a batch an entry of its own.
fn access(entry: &Json) -> Result<Option<Access>, String> {
    let (command, mut access) = (&entry["command"], Access { verb: "from", ..Access::default() });
    let has = |key: &str| command.get(key).is_some();
    let stage = |name: &str| command["pipeline"].as_array().into_iter().flatten().find_map(|stage| stage.get(name));
    let is_plain =
        |stage: &Json| ["$match", "$sort", "$limit", "$project"].iter().any(|name| stage.get(name).is_some());
    let (filter, sort, limit) = match () {
        () if has("find") => (command.get("filter"), command.get("sort"), command.get("limit")),
        () if has("aggregate") && command["pipeline"].as_array().into_iter().flatten().all(is_plain) => {
            (stage("$match"), stage("$sort"), stage("$limit"))
        }
        () if has("insert") => return Ok(Some(Access { verb: "insert", ..access })),
        () if has("q") || has("findAndModify") => {
            let change = command.get("u").or(command.get("update"));
            let fields = |operator: &str| {
                Vec::from_iter(
                    change.and_then(|it| it[operator].as_object()).into_iter().flatten().map(|(name, _)| field(name)),
                )
            };
            (access.verb, access.set, access.increment) =
                (change.map_or("delete", |_| "update"), fields("$set"), fields("$inc"));
            if change.is_some() && access.set.is_empty() && access.increment.is_empty() {
                return Err("it changes a document by neither `$set` nor `$inc`".to_owned());
            }
            (command.get("q").or(command.get("query")), None, None)
        }
        () if !command.is_object() || IDLE.iter().chain(&["update", "delete"]).any(|name| has(name)) => {
            return Ok(None);
        }
        () => return Err("it is no find, insert, update, delete or plain pipeline".to_owned()),
    };
    tests(filter.unwrap_or(&Json::Null), &mut access.tests)?;
    let order = sort.and_then(Json::as_object).into_iter().flatten();
    access.order = order.map(|(name, way)| (field(name), number(way).is_some_and(|way| way < 0.0))).collect();
    access.limit = limit.and_then(number).map(|limit| limit.abs() as u64).filter(|limit| *limit > 0);
    Ok(Some(access))
}

pub(super) fn add(file: &Sql, database: &mut Database) -> Result<(), ImportError> {
    let (mut first, mut last, mut calls) = (f64::INFINITY, f64::NEG_INFINITY, Vec::<(usize, Access, f64)>::new());
    for (at, line) in json::values(file).enumerate() {
        let line = line?;
        let entry = line.get("attr").unwrap_or(&line);
        if let Some(time) = millis(line.get("ts").unwrap_or(&line["t"])) {
            (first, last) = (first.min(time), last.max(time));
        }
        let name = entry["ns"].as_str().and_then(|name| name.split_once('.')).map(|(_, collection)| collection);
        let Some(table) = database.tables.iter().position(|table| Some(table.name.as_str()) == name) else { continue };
        let times = entry.get("ninserted").and_then(number).unwrap_or(1.0);
        match access(entry) {
            Ok(Some(access)) => match calls.iter_mut().find(|(held, alike, _)| *held == table && *alike == access) {
                Some((.., count)) => *count += times,
                None => calls.push((table, access, times)),
            },
            Ok(None) => {}
            Err(why) => {
                let note = file.note(at + 1, format!("skipped calls on {}: {why}", database.tables[table].name));
                database.notes.extend(database.notes.iter().all(|held| held.message != note.message).then_some(note));
            }
        }
    }
    let seconds = ((last - first) / 1000.0).max(1.0);
    let message = match calls.len() {
        0 => "there is no call on any of the collections, so the patterns are guesses".to_owned(),
        _ => format!("the rates are of {seconds:.0} s, and only of the calls that were recorded"),
    };
    database.notes.push(file.note(1, message));
    for (table, mut access, count) in calls {
        let table = &mut database.tables[table];
        for (name, operator) in &mut access.tests {
            if table.column(name).is_some_and(|at| table.columns[at].ty.element().is_some()) {
                *operator = if *operator == "in" { "contains any" } else { "contains" };
            }
        }
        table.accesses.push(Access { rate: Some(count / seconds), ..access });
    }
    Ok(())
}
