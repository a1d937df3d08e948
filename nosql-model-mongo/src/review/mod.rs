//! Reading collections from what `getIndexes()` gives, as JSON or as a shell prints it.

mod faults;
mod index;
mod rename;

use std::path::Path;

use nosql_model_core::diagnostic::DiagnosticKind::{InvalidValue, MissingKey};
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Lifetime, Name, NativeSchema, NativeTable, Node};
use nosql_model_core::structure::JOURNAL;

pub(crate) use rename::rename;

use crate::binding::fields::ID;

/// Words around a collection's name in a heading such as `Indexes for orders:`.
const HEADING_WORDS: [&str; 6] = ["indexes", "indices", "for", "on", "of", "collection"];
const FORMS: &str = "give each `db.NAME.getIndexes()` with its output, or one JSON object of such lists by collection";

pub(crate) fn recognizes(file: &LayoutFile) -> bool {
    file.parts().any(lists_indexes)
}

fn lists_indexes(file: &LayoutFile) -> bool {
    let text = file.text();
    let is_key = |(at, key): (usize, &str)| {
        let after = text[at + key.len()..].trim_start_matches(['"', '\'', ' ']);
        after.strip_prefix(':').is_some_and(|value| value.trim_start().starts_with('{'))
    };
    text.contains("getIndexes") || text.contains("_id_") || text.match_indices("key").any(is_key)
}

pub(crate) fn read(file: &LayoutFile) -> Result<NativeSchema, ModelError> {
    let mut schema = NativeSchema::default();
    for (at, part) in file.parts().enumerate().filter(|(_, part)| lists_indexes(part)) {
        let file_name = Path::new(part.name()).file_name().unwrap_or_default().to_string_lossy();
        let stem = file_name.strip_suffix(".metadata.json").or(file_name.split('.').next()).unwrap_or_default();
        let first = schema.tables.len();
        for (before, value) in part.printed_values()? {
            find(part, &value, Name::new(label(before).unwrap_or(stem), value.span()), &mut schema)?;
        }
        schema.tables[first..].iter_mut().for_each(|table| table.file = at);
    }
    schema.journal = schema.tables.iter().any(|table| table.name.text == JOURNAL);
    schema.tables.retain(|table| ![crate::LEDGER, JOURNAL].contains(&&*table.name.text));
    if schema.tables.is_empty() {
        return Err(file.mistake(0..0, MissingKey, "the file lists no index", FORMS));
    }
    faults::of_collections(&mut schema);
    Ok(schema)
}

/// The collection that the text before a value names: in a command, or as a heading.
fn label(before: &str) -> Option<&str> {
    if let Some((command, _)) = before.rsplit_once(".getIndex") {
        let line = command.rsplit('\n').next()?;
        let quoted = line.ends_with([')', ']']).then(|| line.rsplit(['\'', '"']).nth(1)).flatten();
        return quoted.or_else(|| Some(line.rsplit_once(" db.").or(line.split_once("db."))?.1));
    }
    let heading = before.lines().rfind(|line| !line.trim().is_empty())?;
    let words =
        heading.split(|c: char| !c.is_alphanumeric() && !"_.-".contains(c)).map(|word| word.trim_matches(['-', '.']));
    let mut names =
        words.filter(|word| !word.is_empty() && !HEADING_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)));
    names.next().filter(|_| names.next().is_none())
}

/// The collection that a map says it is about. `ns` has the database first.
fn own_name(map: &Node) -> Option<Name> {
    let plain = ["collection", "collectionName"].iter().find_map(|key| Some((map.get(key)?, map.get(key)?.text()?)));
    let namespaced = map.get("ns").and_then(|node| Some((node, node.text()?.split_once('.')?.1)));
    let named = map.get("indexes").and(map.get("name")).and_then(|node| Some((node, node.text()?)));
    plain.or(namespaced).or(named).map(|(node, name)| Name::new(name, node.span()))
}

/// Adds the collections at or within `node`. `label` names one that has no name of its own.
fn find(file: &LayoutFile, node: &Node, label: Name, schema: &mut NativeSchema) -> Result<(), ModelError> {
    let is_index = |item: &Node| item.get("key").is_some_and(Node::is_map);
    if node.items().iter().any(is_index) {
        let name = node.items().iter().find_map(own_name).unwrap_or(label);
        if schema.tables.last().is_none_or(|last| last.name.text != name.text) {
            let mut table = NativeTable::default();
            (table.name, table.identity, table.lifetime) = (name, Some(ID.to_owned()), Lifetime::Forever);
            schema.tables.push(table);
        }
        let table = schema.tables.len() - 1;
        for item in node.items() {
            let stray = || {
                file.mistake(
                    item.span(),
                    InvalidValue,
                    format!("{} is no index: it has no `key`", item.describe()),
                    FORMS,
                )
            };
            let key = item.get("key").filter(|key| !key.entries().is_empty()).ok_or_else(stray)?;
            index::add(item, key, &mut schema.tables[table]);
            faults::of_index(item, key, &schema.tables[table].name.clone(), schema);
        }
        return Ok(());
    }
    if node.is_list() {
        return node.items().iter().try_for_each(|item| find(file, item, label.clone(), schema));
    }
    let own = own_name(node);
    // A validator in `options` can have a property named `key`.
    for (key, value) in node.entries().iter().filter(|(key, _)| own.is_none() || key.text() != Some("options")) {
        let name = match key.text().unwrap_or_default() {
            "indexes" | "firstBatch" | "cursor" => own.clone().unwrap_or(label.clone()),
            collection => Name::new(collection, key.span()),
        };
        find(file, value, name, schema)?;
    }
    Ok(())
}
