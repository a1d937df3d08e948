//! What a table's definition shows by itself. The restrictions are those of API_CreateTable.

use std::collections::BTreeSet;

use nosql_model_core::design::Severity::{Error, Note, Warning};
use nosql_model_core::native::{NativeIndex, NativeKey, NativeSchema};

use super::Declared;
use crate::capabilities::{GSI_QUOTA, INCLUDED_PER_INDEX, INCLUDED_PER_TABLE, LSI_QUOTA};

/// From so many indexes that project all, their writes are most of a table's. Our own guideline.
const MANY_COPIES: usize = 3;

fn texts(key: &NativeKey) -> impl Iterator<Item = &String> {
    key.names().map(|name| &name.text)
}

pub(super) fn find(declared: &Declared, schema: &mut NativeSchema) {
    let table = &declared.table;
    let (local, global): (Vec<&NativeIndex>, Vec<_>) = table.indexes.iter().partition(|index| index.kind.is_some());
    for (problem, fix) in refusals(declared, &local, &global) {
        schema.fault(Error, &table.name, format!("DynamoDB refuses it: {problem}"), fix);
    }
    for index in &global {
        let writes = table.capacity.zip(index.capacity).map(|([_, own], [_, index])| (own, index));
        if let Some((own, less)) = writes.filter(|(own, index)| index < own) {
            let message = format!(
                "`{}` has {less} write units against its {own}, and a GSI that is throttled throttles its table",
                index.name.text
            );
            schema.doubt(Warning, &table.name, message, "Give the index as many, unless few items are in it.");
        }
    }
    if !local.is_empty() {
        let message = "it has an LSI, so a write is refused once the items of one partition key take 10 GB";
        schema.doubt(Note, &table.name, message, "Use a GSI, unless a read has to be strong.");
    }
    let copies = table.indexes.iter().filter(|index| index.holds.is_none()).count();
    if copies >= MANY_COPIES {
        let message = format!(
            "{copies} of its indexes project all attributes, so a write to an item is paid for {} times",
            copies + 1
        );
        schema.doubt(Warning, &table.name, message, "Project only what their reads need.");
    }
}

fn refusals(
    Declared { table, defined, .. }: &Declared,
    local: &[&NativeIndex],
    global: &[&NativeIndex],
) -> Vec<(String, &'static str)> {
    let mut found = Vec::new();
    let keyed = BTreeSet::from_iter(texts(&table.key).chain(table.indexes.iter().flat_map(|index| texts(&index.key))));
    for name in &keyed {
        match table.types.get(*name).map(|ty| ty.spelled.as_str()) {
            Some("S" | "N" | "B") => {}
            Some(other) => {
                found.push((format!("the key attribute `{name}` has the type {other}"), "Make it `S`, `N` or `B`."))
            }
            None => found.extend(
                defined
                    .as_ref()
                    .filter(|all| !all.contains(name))
                    .map(|_| (format!("the key attribute `{name}` is not defined"), "Define it.")),
            ),
        }
    }
    let unused = defined.iter().flatten().filter(|name| !keyed.contains(name));
    found.extend(
        unused.map(|name| (format!("`{name}` is defined, and is in no key"), "Define only the attributes of keys.")),
    );
    for (kind, indexes, most) in [("LSIs", local, LSI_QUOTA), ("GSIs", global, GSI_QUOTA)] {
        let many = format!("it has {} {kind}, and the quota is {most}", indexes.len());
        found.extend((indexes.len() > most as usize).then_some((many, "Drop some, or let item types share them.")));
    }
    let first = |key: &NativeKey| texts(key).next().cloned();
    for index in local.iter().filter(|index| {
        first(&index.key) != first(&table.key) || index.key.sort.is_empty() || table.key.sort.is_empty()
    }) {
        let problem = format!("the LSI `{}` needs its table's partition key, and a sort key in both", index.name.text);
        found.push((problem, "Make it a GSI."));
    }
    let included = Vec::from_iter(table.indexes.iter().map(|index| index.holds.as_ref().map_or(0, Vec::len)));
    if included.iter().any(|names| *names > INCLUDED_PER_INDEX) || included.iter().sum::<usize>() > INCLUDED_PER_TABLE {
        let problem = format!(
            "its projections name more than {INCLUDED_PER_INDEX} attributes in one index, or {INCLUDED_PER_TABLE} in all"
        );
        found.push((problem, "Project fewer, or all."));
    }
    let mut names = BTreeSet::new();
    let twice = table.indexes.iter().filter(|index| index.caveat.is_none() && !names.insert(&index.name.text));
    found.extend(twice.map(|index| (format!("two indexes are named `{}`", index.name.text), "Rename one.")));
    found
}
