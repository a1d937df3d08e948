//! The item types of a table that holds several, each as a table of its own with the fields of its key templates.

use std::collections::BTreeMap;

use nosql_model_core::diagnostic::DiagnosticKind::{InvalidValue, MissingKey};
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Name, NativeKey, NativeTable, Node};

use super::{Declared, PARTITION_PREFIX, SORT_PREFIX};
use crate::keys::SEPARATOR;

/// The attributes by which libraries tell an item's type.
const TYPE_ATTRIBUTES: [&str; 8] =
    ["type", "_type", "entity", "entitytype", "entity_type", "_et", "__edb_e__", "__typename"];
const EXAMPLE: &str = "--item 'Task PK=TEAM#{team.id} SK=TASK#{id}'";

/// The strings and numbers of a sample item.
pub(super) type Sample = BTreeMap<String, String>;

/// One kind of item, with the template of each key attribute that it has.
#[derive(Clone)]
pub(super) struct ItemType {
    name: String,
    templates: BTreeMap<String, String>,
}

pub(super) fn sample(item: &Node) -> Sample {
    let scalar = |value: &Node| Some(value.get("S").or(value.get("N"))?.text()?.to_owned());
    item.entries().iter().filter_map(|(name, value)| Some((name.text()?.to_owned(), scalar(value)?))).collect()
}

/// The items of a scan's output, or of an export's lines.
pub(super) fn of_scan(file: &LayoutFile) -> Result<Vec<Sample>, ModelError> {
    let documents = file.documents()?;
    Ok(documents.iter().filter_map(|it| it.get("Items").or(it.get("Item"))).flat_map(Node::items).map(sample).collect())
}

/// Whether a key attribute's name says nothing of what it holds, as `PK` and `GSI1SK` don't.
fn is_generic(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let role = name.trim_start_matches("gsi").trim_start_matches("lsi").trim_matches(|c: char| c.is_ascii_digit());
    ["pk", "sk", "partitionkey", "sortkey", "hashkey", "rangekey"].contains(&role)
}

fn key_attributes(table: &NativeTable) -> impl Iterator<Item = &String> {
    table.key.names().chain(table.indexes.iter().flat_map(|index| index.key.names())).map(|name| &name.text)
}

/// The item types that the user has given.
pub(super) fn given(file: &LayoutFile, tables: &[Declared]) -> Result<Vec<ItemType>, ModelError> {
    let parse = |line: &String| {
        let refuse = |problem: String| {
            file.mistake(
                0..0,
                InvalidValue,
                format!("the item type `{line}` {problem}"),
                format!("write it as {EXAMPLE}"),
            )
        };
        let mut words = line.split_whitespace().map(|word| word.trim_end_matches([':', ',']));
        let name = words
            .next()
            .filter(|name| !name.contains('='))
            .ok_or_else(|| refuse("doesn't start with its entity".into()))?;
        let pair = |word: &str| word.split_once('=').map(|(name, template)| (name.to_owned(), template.to_owned()));
        let templates: BTreeMap<_, _> =
            words.map(pair).collect::<Option<_>>().ok_or_else(|| refuse("has a part with no `=`".into()))?;
        if let Some(unknown) =
            templates.keys().find(|name| tables.iter().all(|it| key_attributes(&it.table).all(|key| key != *name)))
        {
            return Err(refuse(format!("names `{unknown}`, which is no key attribute")));
        }
        let item = ItemType { name: name.to_owned(), templates };
        if tables.iter().any(|it| item.has(&it.table.key)) {
            Ok(item)
        } else {
            Err(refuse("lacks part of its table's key".into()))
        }
    };
    file.items().iter().map(parse).collect()
}

impl ItemType {
    fn has(&self, key: &NativeKey) -> bool {
        key.names().all(|name| self.templates.contains_key(&name.text))
    }

    /// The fields in the templates of a key, and the text that each half of it starts with.
    fn key(&self, key: &NativeKey) -> (NativeKey, [(&'static str, String); 2]) {
        let template = |name: &Name| self.templates.get(&name.text).map_or("", String::as_str);
        let fields = |name: &Name| {
            let holes = template(name).split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
            Vec::from_iter(holes.map(|field| Name::new(field, name.span.clone())))
        };
        let prefix = |name: Option<&Name>| {
            let words =
                name.map_or("", template).split('{').next().unwrap_or_default().split(|c: char| !c.is_alphanumeric());
            Vec::from_iter(words.filter(|word| !word.is_empty())).join("_")
        };
        let mut own = NativeKey::default();
        own.partition = key.partition.iter().flat_map(fields).collect();
        own.sort = key.sort.iter().flat_map(|(name, _)| fields(name)).map(|name| (name, false)).collect();
        (
            own,
            [
                (PARTITION_PREFIX, prefix(key.partition.first())),
                (SORT_PREFIX, prefix(key.sort.first().map(|(name, _)| name))),
            ],
        )
    }

    fn table(&self, whole: &NativeTable) -> NativeTable {
        let (mut table, (key, prefixes)) = (whole.clone(), self.key(&whole.key));
        (table.name.text, table.key) = (self.name.clone(), key);
        table.settings.extend(prefixes);
        let leads = self
            .templates
            .iter()
            .map(|(name, template)| (name.clone(), template.split('{').next().unwrap_or_default().to_owned()));
        table.within = Some((whole.name.text.clone(), leads.collect()));
        table.types.retain(|name, _| !self.templates.contains_key(name));
        table.indexes.retain(|index| self.has(&index.key));
        for index in &mut table.indexes {
            let (key, prefixes) = self.key(&index.key);
            index.key = key;
            index.settings.extend(prefixes);
        }
        table
    }
}

/// `TEAM`, `ORDER_ITEM` or `c`: what stands before a value, as opposed to one.
fn is_label(piece: &str, sample: &Sample, keys: &[&String]) -> bool {
    let is_value = sample.iter().any(|(name, value)| {
        value == piece && !keys.contains(&name) && !TYPE_ATTRIBUTES.contains(&&*name.to_lowercase())
    });
    !is_value && piece.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
}

/// A key's pieces: each label, and `None` for a value. What follows a label is a value, unless that too is in capitals.
fn skeleton<'s>(text: &'s str, sample: &Sample, keys: &[&String]) -> Vec<Option<&'s str>> {
    let mut pieces: Vec<Option<&str>> = Vec::new();
    for piece in text.split(SEPARATOR).filter(|piece| !piece.is_empty()) {
        let follows = pieces.last().is_some_and(Option::is_some) && piece != piece.to_ascii_uppercase();
        pieces.push(Some(piece).filter(|_| !follows && is_label(piece, sample, keys)));
    }
    pieces
}

/// Items are of one type if their keys have the same labels. A value is the attribute that always equals it.
fn inferred(table: &NativeTable, samples: &[Sample]) -> Vec<ItemType> {
    let keys = Vec::from_iter(key_attributes(table));
    let mut groups: BTreeMap<Vec<_>, Vec<&Sample>> = BTreeMap::new();
    for sample in samples {
        let shape = table
            .key
            .names()
            .map(|name| Some(skeleton(sample.get(&name.text)?, sample, &keys)))
            .collect::<Option<Vec<_>>>();
        shape.into_iter().for_each(|shape| groups.entry(shape).or_default().push(sample));
    }
    let infer = |(shape, samples): (Vec<Vec<Option<&str>>>, Vec<&Sample>)| {
        let template = |attribute: &String| {
            let holders = Vec::from_iter(samples.iter().filter(|sample| sample.contains_key(attribute)));
            let first = holders.first()?;
            let pieces = skeleton(&first[attribute], first, &keys);
            let spell = |(at, piece): (usize, &Option<&str>)| {
                let is_it = |name: &&String| {
                    let equals = |it: &&&Sample| {
                        it.get(*name).map(String::as_str)
                            == it[attribute].split(SEPARATOR).filter(|it| !it.is_empty()).nth(at)
                    };
                    (!keys.contains(name) || !is_generic(name)) && holders.iter().all(equals)
                };
                let labelled = || {
                    pieces[..at]
                        .last()
                        .copied()
                        .flatten()
                        .map_or(attribute.clone(), |label| label.to_lowercase() + "_id")
                };
                piece.map_or_else(
                    || format!("{{{}}}", first.keys().find(is_it).cloned().unwrap_or_else(labelled)),
                    str::to_owned,
                )
            };
            Some((attribute.clone(), Vec::from_iter(pieces.iter().enumerate().map(spell)).join("#")))
        };
        let stated = samples[0]
            .iter()
            .find(|(name, _)| TYPE_ATTRIBUTES.contains(&&*name.to_lowercase()))
            .map(|(_, value)| value);
        let stated = stated.filter(|value| samples.iter().all(|sample| sample.values().any(|other| other == *value)));
        let labels =
            shape.iter().flat_map(|pieces| pieces.windows(2).filter_map(|pair| pair[0].filter(|_| pair[1].is_none())));
        let name = stated.map(String::as_str).or(labels.last()).or(shape.iter().flatten().find_map(|piece| *piece));
        ItemType {
            name: name.unwrap_or(&table.name.text).to_owned(),
            templates: keys.iter().filter_map(|key| template(key)).collect(),
        }
    };
    groups.into_iter().map(infer).collect()
}

/// By custom, an attribute named `status#date` joins those two.
fn unjoin(key: &mut NativeKey) {
    let pieces = |name: &Name| {
        Vec::from_iter(
            name.text.split(SEPARATOR).filter(|it| !it.is_empty()).map(|it| Name::new(it, name.span.clone())),
        )
    };
    key.partition = key.partition.iter().flat_map(pieces).collect();
    key.sort = key.sort.iter().flat_map(|(name, _)| pieces(name)).map(|name| (name, false)).collect();
}

pub(super) fn split(
    file: &LayoutFile,
    Declared { mut table, items, .. }: Declared,
    given: &[ItemType],
) -> Result<Vec<NativeTable>, ModelError> {
    let name = &table.name.text;
    let is_mapped =
        |key: &Name| [name.as_str(), "*"].iter().any(|owner| file.is_mapped(&format!("{owner}.{}", key.text)));
    let is_overloaded = table.key.names().any(|key| is_generic(&key.text) && !is_mapped(key)) && !file.is_mapped(name);
    let mut types = Vec::from_iter(given.iter().filter(|item| item.has(&table.key)).cloned());
    if types.is_empty() && is_overloaded {
        types = inferred(&table, &items);
    }
    if types.is_empty() && is_overloaded {
        let message = format!("the keys of `{name}` don't say which item types it holds");
        let suggestion =
            format!("give each as {EXAMPLE}, or add a scan of some items as another file, or write a layout file");
        return Err(file.parts().nth(table.file).unwrap_or(file).mistake(
            table.name.span.clone(),
            MissingKey,
            message,
            suggestion,
        ));
    }
    if types.is_empty() {
        unjoin(&mut table.key);
        table.indexes.iter_mut().for_each(|index| unjoin(&mut index.key));
        return Ok(vec![table]);
    }
    Ok(types.iter().map(|item| item.table(&table)).collect())
}
