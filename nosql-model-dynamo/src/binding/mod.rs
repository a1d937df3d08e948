//! Where each structure of a layout lives: its table, its key prefixes, its attribute names and its index.

mod beside;
mod collections;
pub(crate) mod definition;
pub(crate) mod names;
mod native;
mod neighbours;
mod objects;
mod slots;
mod tables;

use std::collections::BTreeMap;

use nosql_model_core::backend::Usage;
use nosql_model_core::structure::{Schema, Shape, StructureId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use beside::beside;
pub(crate) use native::keep_native;
pub(crate) use slots::has_own_keys;

use crate::keys::KEY_ENCODING;
use crate::{Billing, Dynamo};
use names::Names;

/// The share of provisioned capacity that the peak may use: the default target of DynamoDB's auto scaling.
pub(crate) const TARGET_UTILIZATION: f64 = 0.7;

/// DynamoDB's part of a layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Binding {
    /// The version of the way in which values become key strings: 1.
    pub key_encoding: u32,
    /// The tables.
    pub tables: Vec<TableBinding>,
}

/// A table, whose key attributes are the strings `PK` and `SK`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableBinding {
    /// Its name.
    pub name: String,
    /// Its provisioned capacity. Left out, it is billed on demand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// Its item types.
    pub items: Vec<ItemBinding>,
    /// Its global secondary indexes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<IndexBinding>,
}

/// The items of one structure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ItemBinding {
    /// The structure's name.
    pub structure: String,
    /// What `PK` begins with. Item types that have the same one share item collections.
    pub partition_prefix: String,
    /// What `SK` begins with; no other item type of the table has it.
    pub sort_prefix: String,
    /// The attribute of each column that has another name than its own. A column of an embed is `lines/product.id`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    /// For a column whose attribute is a map, as an object's is: the keys that lead to its value there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub nested: BTreeMap<String, Vec<String>>,
}

/// A secondary index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IndexBinding {
    /// Its name. Its key attributes are this followed by `PK` and `SK`.
    pub name: String,
    /// Whether it is keyed by the item's own attributes instead. It then serves one structure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multi_attribute: bool,
    /// Whether it is a local index, whose partition key is the table's and which has no capacity of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
    /// What its entries hold besides the keys.
    pub projection: Projection,
    /// Its provisioned capacity; set exactly if its table's is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// The structures that it serves, at most one for each item type.
    pub entries: Vec<EntryBinding>,
}

/// The entries of one structure in an index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EntryBinding {
    /// The structure's name.
    pub structure: String,
    /// What the index's partition key begins with; nothing, in a multi-attribute index.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub partition_prefix: String,
    /// What the index's sort key begins with; nothing, in a multi-attribute index.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub sort_prefix: String,
}

/// What an index's entries hold besides the keys of the index and of the table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    /// Nothing.
    KeysOnly,
    /// These attributes, of any item type that has them.
    Include(Vec<String>),
    /// The whole item.
    All,
}

impl Projection {
    pub(crate) fn holds(&self, attribute: &str) -> bool {
        *self == Projection::All || self.included().iter().any(|name| name == attribute)
    }

    /// Its `NonKeyAttributes`.
    pub fn included(&self) -> &[String] {
        if let Projection::Include(names) = self { names } else { &[] }
    }

    /// Its `ProjectionType`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Projection::KeysOnly => "KEYS_ONLY",
            Projection::Include(_) => "INCLUDE",
            Projection::All => "ALL",
        }
    }
}

/// Provisioned capacity units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Capacity {
    /// Read units; at least 1.
    pub read: u32,
    /// Write units; at least 1.
    pub write: u32,
}

/// What every choice of a binding is made from.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    backend: &'a Dynamo,
    schema: &'a Schema,
    usage: &'a [Usage],
}

impl Inputs<'_> {
    fn usage(&self, id: StructureId) -> Usage {
        self.usage.get(id.index()).cloned().unwrap_or_default()
    }

    /// What a table or index of these structures is provisioned with, if anything.
    fn capacity(&self, members: &[StructureId]) -> Option<Capacity> {
        (self.backend.options.billing == Billing::Provisioned).then(|| self.needed(members))
    }

    /// The capacity that bears their peak.
    fn needed(&self, members: &[StructureId]) -> Capacity {
        let units = |of: fn(Usage) -> f64| {
            let peak: f64 = members.iter().map(|id| of(self.usage(*id))).sum();
            ((peak / TARGET_UTILIZATION).ceil() as u32).max(1)
        };
        Capacity { read: units(|usage| usage.peak_read_units), write: units(|usage| usage.peak_write_units) }
    }
}

pub(crate) fn choose(backend: &Dynamo, schema: &Schema, usage: &[Usage]) -> Binding {
    let inputs = Inputs { backend, schema, usage };
    let table = |(name, members): (String, Vec<StructureId>)| {
        let item = |(id, entry): (&StructureId, EntryBinding)| {
            let mut attributes = BTreeMap::new();
            rename(&schema[*id].shape, "", &mut attributes);
            let EntryBinding { structure, partition_prefix, sort_prefix } = entry;
            let mut item =
                ItemBinding { structure, partition_prefix, sort_prefix, attributes, nested: BTreeMap::new() };
            objects::nest(schema, *id, &mut item);
            item
        };
        let items: Vec<ItemBinding> = members.iter().zip(collections::prefixes(inputs, &members)).map(item).collect();
        let indexes = slots::pack(inputs, &members, &items);
        TableBinding { name, capacity: inputs.capacity(&members), items, indexes }
    };
    Binding { key_encoding: KEY_ENCODING, tables: tables::group(inputs).into_iter().map(table).collect() }
}

/// Notes each column whose attribute can't have its name. `within` is the path of the embed, or empty.
fn rename(shape: &Shape, within: &str, renamed: &mut BTreeMap<String, String>) {
    let wanted = |column: &str| match names::attribute(column) {
        name if within.is_empty() && names::is_reserved(&name) => format!("{name}_"),
        name => name,
    };
    // A field keeps its own name before any other column is given it.
    let mut columns: Vec<_> = shape.columns.iter().collect();
    columns.sort_by_key(|column| wanted(&column.name) != column.name);
    let mut taken = Names::default();
    for column in columns {
        let (path, name) = (format!("{within}{}", column.name), taken.claim(&wanted(&column.name)));
        if let Some(embed) = column.embed() {
            rename(&embed.shape, &format!("{path}/"), renamed);
        }
        if name != column.name {
            renamed.insert(path, name);
        }
    }
    if within.is_empty() {
        let unstored = (0..shape.key_len()).filter(|at| !crate::codec::values::is_stored(shape, *at));
        unstored.for_each(|at| drop(renamed.remove(&shape.columns[at].name)));
    }
}

impl ItemBinding {
    /// The attribute of the column at `path`.
    pub(crate) fn attribute<'a>(&'a self, path: &str, column: &'a str) -> &'a str {
        self.attributes.get(path).map_or(column, String::as_str)
    }
}
