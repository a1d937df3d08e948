//! DynamoDB: each table and GSI with the keys of its item types, and sample item collections.

use serde_json::Value as Json;

use super::find;
use super::samples::{Samples, shortened};
use crate::dynamo::{Binding, IndexBinding, Projection, TableBinding};
use crate::report::ReportedDesign;
use crate::report::document::{Block, Branch, Table, Text, words};
use crate::structure::{Column, Schema, Structure};
use crate::text::words::{counted, grouped};

/// Enough to show the order within a collection.
const ITEMS_PER_TYPE: usize = 2;
const ATTRIBUTES_SHOWN: usize = 4;
const VALUE_SHOWN: usize = 24;
const KEY_SHOWN: usize = 120;

/// One structure's items in a table, or entries in a GSI.
struct ItemType<'a> {
    structure: &'a Structure,
    /// The attributes of its partition key, and of its sort key.
    attributes: [Vec<String>; 2],
    /// How the two keys are made: `ORDER#{id}`.
    templates: [String; 2],
}

pub fn draw(subject: &ReportedDesign<'_>, schema: &Schema) -> Option<Vec<Block>> {
    let (binding, samples) = (subject.binding::<Binding>()?, Samples::of(subject));
    let (mut tree, mut tables) = (Vec::new(), Vec::new());
    for table in &binding.tables {
        let items = table.items.iter().map(|item| {
            Some(prefixed(find(schema, &item.structure)?, "", [&item.partition_prefix, &item.sort_prefix]))
        });
        let mut places =
            vec![(Text::strong("Table").then(" ").then(Text::code(&table.name)), items.collect::<Option<Vec<_>>>()?)];
        for index in &table.indexes {
            let projection = match &index.projection {
                Projection::KeysOnly => "keys only".to_owned(),
                Projection::Include(names) => format!("keys and {}", counted(names.len(), "attribute")),
                Projection::All => "whole items".to_owned(),
            };
            let title = Text::strong(&index.name)
                .then(" of ")
                .then(Text::code(&table.name))
                .then(Text::quiet(format!(", with {projection}")));
            places.push((title, entries(schema, table, index)?));
        }
        for (title, types) in places {
            tree.push(Branch { label: title.clone(), branches: collections(subject, &types) });
            let items = sample_items(&samples, table, &types);
            if !items.rows.is_empty() {
                tables.extend([Block::Paragraph(title), items.into()]);
            }
        }
    }
    let mut blocks = vec![
        Block::caption(
            "Item types under one partition key form an item collection. Each has its sort key, and the reads that use it.",
        ),
        Block::Tree(tree),
    ];
    let caption = "Sample item collections, shortened. `samples.json` has every item whole, with its GSI keys.";
    blocks.extend((!tables.is_empty()).then(|| Block::caption(caption)));
    blocks.extend(tables);
    Some(blocks)
}

fn prefixed<'a>(structure: &'a Structure, index: &str, [partition, sort]: [&String; 2]) -> ItemType<'a> {
    let template = |prefix: &String, columns: &[Column]| {
        columns.iter().fold(prefix.clone(), |key, column| format!("{key}#{{{}}}", column.name))
    };
    ItemType {
        structure,
        attributes: ["PK", "SK"].map(|key| vec![format!("{index}{key}")]),
        templates: [template(partition, structure.shape.partition_key()), template(sort, structure.shape.sort_key())],
    }
}

fn entries<'a>(schema: &'a Schema, table: &TableBinding, index: &IndexBinding) -> Option<Vec<ItemType<'a>>> {
    let types = index.entries.iter().map(|entry| {
        let structure = find(schema, &entry.structure)?;
        if !index.multi_attribute {
            return Some(prefixed(structure, &index.name, [&entry.partition_prefix, &entry.sort_prefix]));
        }
        let base = &schema[structure.base?].name;
        let renamed = &table.items.iter().find(|item| item.structure == *base)?.attributes;
        let attributes = [structure.shape.partition_key(), structure.shape.sort_key()].map(|columns| {
            columns.iter().map(|column| renamed.get(&column.name).unwrap_or(&column.name).clone()).collect::<Vec<_>>()
        });
        Some(ItemType { structure, templates: attributes.each_ref().map(|names| names.join(", ")), attributes })
    });
    types.collect()
}

fn collections(subject: &ReportedDesign<'_>, types: &[ItemType<'_>]) -> Vec<Branch> {
    // Item types spell one key in their own terms, so it is the prefix that tells a collection.
    let groups = grouped(types, |of| of.templates[0].split('#').next().map(str::to_owned));
    let collection = |(_, mut types): (_, Vec<&ItemType<'_>>)| {
        let partition = Text::code(&types.first()?.templates[0]);
        types.sort_by_key(|of| &of.templates[1]);
        let leaves = types.iter().map(|of| {
            let readers = Text::codes(subject.readers(&of.structure.name));
            let read_by = if readers.is_empty() { readers } else { Text::quiet(", read by ").then(readers) };
            let holds = Text::quiet(format!(" {}", of.structure.name));
            Branch { label: Text::code(&of.templates[1]).then(holds).then(read_by), branches: Vec::new() }
        });
        Some(Branch { label: partition, branches: leaves.collect() })
    };
    groups.into_iter().filter_map(collection).collect()
}

/// A value of DynamoDB JSON, without its type.
fn plain(value: &Json) -> String {
    match value.as_object().and_then(|typed| typed.values().next()) {
        Some(Json::String(text)) => text.clone(),
        Some(Json::Array(items)) => format!("[{}]", counted(items.len(), "element")),
        Some(Json::Object(entries)) => format!("{{{}}}", counted(entries.len(), "attribute")),
        other => other.map(Json::to_string).unwrap_or_default(),
    }
}

/// The fewest and fullest collections that show every item type.
fn sample_items(samples: &Samples, table: &TableBinding, types: &[ItemType<'_>]) -> Table {
    let key =
        |item: &Json, names: &[String]| names.iter().map(|name| plain(&item[name])).collect::<Vec<_>>().join(", ");
    let items = types.iter().flat_map(|of| samples.records(&of.structure.name).iter().map(move |item| (of, item)));
    let collections = grouped(items, |(of, item)| key(item, &of.attributes[0]));
    let collections: Vec<_> = collections
        .into_iter()
        .map(|(partition, items)| (partition, grouped(items, |(of, _)| &of.structure.name)))
        .collect();

    let (mut rows, mut shown) = (Vec::new(), Vec::new());
    for of in types {
        let name = &of.structure.name;
        let holding =
            collections.iter().filter(|(_, held)| !shown.contains(&name) && held.iter().any(|(held, _)| *held == name));
        let fullness = |held: &[(_, Vec<_>)]| {
            (held.len(), held.iter().map(|(_, items)| items.len().min(ITEMS_PER_TYPE)).sum::<usize>())
        };
        let Some((partition, held)) = holding.min_by_key(|(_, held)| std::cmp::Reverse(fullness(held))) else {
            continue;
        };
        shown.extend(held.iter().map(|(name, _)| *name));
        let mut items: Vec<_> = held.iter().flat_map(|(_, items)| items.iter().take(ITEMS_PER_TYPE)).collect();
        // Each type's items are in order already, and its sort key prefix places it among the others.
        items.sort_by_key(|(of, _)| &of.templates[1]);
        rows.extend(items.into_iter().map(|(of, item)| {
            let [partition, sort] =
                [partition, &key(item, &of.attributes[1])].map(|key| Text::code(shortened(key, KEY_SHOWN)));
            [partition, sort, attributes(table, of, item)]
        }));
    }
    let title = |half: usize| types.first().map_or(String::new(), |of| of.attributes[half].join(", "));
    Table::new([words(title(0)), words(title(1)), words("Attributes")], rows).grouped()
}

fn attributes(table: &TableBinding, of: &ItemType<'_>, item: &Json) -> Text {
    let is_key = |name: &String| {
        let index = name.strip_suffix("PK").or(name.strip_suffix("SK"));
        index.is_some_and(|index| index.is_empty() || table.indexes.iter().any(|other| other.name == index))
            || of.attributes.iter().any(|names| names.contains(name))
    };
    let mut all: Vec<_> = item.as_object().into_iter().flatten().filter(|(name, _)| !is_key(name)).collect();
    // What the keys already show comes late, and the design's own bookkeeping last.
    let keys: Vec<String> = of.attributes.iter().flatten().map(|name| plain(&item[name])).collect();
    let is_shown = |value: &Json| keys.iter().any(|key| key.split('#').any(|part| part == plain(value)));
    all.sort_by_cached_key(|(name, value)| (name.starts_with('_'), is_shown(value), *name));
    let shown = all
        .iter()
        .take(ATTRIBUTES_SHOWN)
        .map(|(name, value)| Text::quiet(format!("{name} ")).then(shortened(&plain(value), VALUE_SHOWN)));
    let more = (all.len() > ATTRIBUTES_SHOWN).then(|| Text::quiet(format!("{} more", all.len() - ATTRIBUTES_SHOWN)));
    shown.chain(more).reduce(|all, next| all.then(Text::quiet(" · ")).then(next)).unwrap_or(Text::quiet("keys only"))
}
