//! A table of a NoSQL schema, with the reads that its keys imply.

use crate::import::database::{Access, Column, Table, Unique};
use crate::import::names;
use crate::native::{Lifetime, NativeKey, NativeTable, NativeType};
use crate::value::Type;

/// The field that stands for MongoDB's `_id`.
pub(super) const ID: &str = "id";

/// What a name suggests, where nothing declares a type.
fn guessed_type(name: &str) -> Type {
    let is_time = ["_at", "_time", "_date", "timestamp"]
        .iter()
        .any(|ending| format!("_{}", names::snake(name)).ends_with(ending));
    if is_time { Type::Timestamp } else { Type::String }
}

fn columns(name: &str, declared: &NativeType) -> Vec<Column> {
    if !declared.fields.is_empty() {
        let fields = declared.fields.iter().flat_map(|(field, ty)| columns(&format!("{name}.{field}"), ty));
        return fields.map(|column| Column { is_nested: true, ..column }).collect();
    }
    let loss = match &declared.ty {
        None => Some(format!("has the type {}, and is kept as JSON", declared.spelled)),
        Some(Type::Decimal { scale }) => Some(format!("has no scale, and is given {scale} places")),
        Some(_) => None,
    };
    // DynamoDB has no type for a time.
    let ty = if declared.spelled == "S" { guessed_type(name) } else { declared.ty.clone().unwrap_or(Type::Json) };
    vec![Column { loss, rises: declared.spelled == "timeuuid", ..Column::new(name, ty) }]
}

/// With no partition key, all but the last of several parts are taken to be given.
fn read(key: &NativeKey) -> Access {
    let given = if key.partition.is_empty() { key.sort.len().saturating_sub(1).max(1) } else { 0 }.min(key.sort.len());
    let equal = key.partition.iter().chain(key.sort[..given].iter().map(|(name, _)| name));
    let order = key.sort[given..].iter().map(|(name, descends)| (name.text.clone(), *descends)).collect();
    Access { verb: "from", tests: equal.map(|name| (name.text.clone(), "=")).collect(), order, ..Access::default() }
}

/// Where it `is_sampled`, what it doesn't declare is left to the records.
pub(super) fn table(native: &NativeTable, line: usize, is_sampled: bool) -> Table {
    let mut table = Table { name: native.name.text.clone(), line, ..Table::default() };
    let mut key = Vec::from_iter(native.key.names().map(|name| name.text.clone()));
    key.extend(native.identity.as_ref().map(|_| ID.to_owned()));
    let indexes = || native.indexes.iter().filter(|index| index.unusable.is_none());
    let stored = native.columns.iter().flatten().map(|column| &column.name.text);
    let indexed =
        indexes().flat_map(|index| index.key.names().chain(index.holds.iter().flatten())).map(|name| &name.text);
    let is_declared = native.columns.is_some();
    for name in
        key.iter().chain(stored).chain(indexed).chain(native.types.keys()).filter(|_| is_declared || !is_sampled)
    {
        if table.columns.iter().all(|column| column.name != *name && !column.name.starts_with(&format!("{name}."))) {
            let guess = || Column {
                loss: Some("declares no type, so that is a guess".to_owned()),
                ..Column::new(name, guessed_type(name))
            };
            table.columns.extend(native.types.get(name).map_or_else(|| vec![guess()], |ty| columns(name, ty)));
        }
    }
    // Nothing says that a value can be absent, and a guess that all can would clutter every read.
    table.columns.iter_mut().for_each(|column| (column.nullable, column.line) = (false, line));
    key.dedup();
    table.primary = Some(Unique { columns: key, ..Unique::default() }).filter(|key| !key.columns.is_empty());
    table.accesses.extend((!native.key.sort.is_empty() && !native.key.partition.is_empty()).then(|| read(&native.key)));
    for index in indexes().filter(|index| !index.expires) {
        let columns = Vec::from_iter(index.key.names().map(|name| name.text.clone()));
        table
            .uniques
            .extend((index.unique && index.filter.is_empty()).then(|| Unique { columns, ..Unique::default() }));
        let mut access = read(&index.key);
        let is_collection = |name: &str| table.column(name).is_some_and(|at| table.columns[at].ty.element().is_some());
        access
            .tests
            .iter_mut()
            .filter(|(name, _)| is_collection(name))
            .for_each(|(_, operator)| *operator = "contains");
        table.accesses.push(access);
    }
    let increment =
        Vec::from_iter(native.columns.iter().flatten().filter(|it| it.is_counter).map(|it| it.name.text.clone()));
    table.accesses.extend((!increment.is_empty()).then(|| Access { verb: "update", increment, ..Access::default() }));
    let watched =
        indexes().filter(|index| index.expires).flat_map(|index| index.key.names()).map(|name| name.text.clone());
    let time =
        watched.chain(table.columns.iter().filter(|it| it.ty == Type::Timestamp).map(|it| it.name.clone())).next();
    table.retention = match native.lifetime {
        Lifetime::Seconds(seconds) => time.map(|time| (time, seconds)),
        Lifetime::PerRow if native.identity.is_some() => time.map(|time| (time, 0)),
        _ => None,
    };
    let expiring = table.retention.as_ref().and_then(|(name, _)| table.column(name));
    expiring.into_iter().for_each(|at| table.columns[at].ty = Type::Timestamp);
    table
}
