//! The native names and encodings of a layout, as its file keeps them.

pub(crate) mod fields;

use std::collections::{BTreeMap, BTreeSet};

use nosql_model_core::backend::Usage;
use nosql_model_core::structure::{JOURNAL, Schema, StructureId};
use nosql_model_core::value::Type;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Options;
use crate::capabilities::MAX_NAME_BYTES;
use crate::indexes::{IndexPlan, Origin};
use crate::keys::sharding;
use fields::Fields;

/// The version of the way in which rows become documents.
pub(crate) const ENCODING: u32 = 1;

pub(crate) const ID_INDEX: &str = "_id_";
pub(crate) const KEY_INDEX: &str = "key";
pub(crate) const TTL_INDEX: &str = "ttl";
pub(crate) const SHARD_INDEX: &str = "shard_key";
pub(crate) const RESERVED_INDEXES: [&str; 4] = [ID_INDEX, KEY_INDEX, TTL_INDEX, SHARD_INDEX];

/// How MongoDB holds a layout's structures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MongoBinding")]
#[non_exhaustive]
pub struct Binding {
    /// The version of the way in which keys and values are stored: 1.
    pub encoding: u32,
    /// The collection of each structure that is no index.
    pub collections: BTreeMap<String, CollectionBinding>,
    /// The native name of each index.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub indexes: BTreeMap<String, String>,
}

/// One collection. A column inside an embed is named after it: `lines/sku`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CollectionBinding {
    /// Its name.
    pub name: String,
    /// The dotted path of each column that doesn't lie under its own name. A key lies in `_id`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    /// The `bytes` columns that are stored as hexadecimal text, which sorts as they do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hex: Vec<String>,
    /// Whether the parts of `_id` have an index of their own, for ranges.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub key_index: bool,
    /// If its rows are packed, how many a usual document holds. A read with a limit asks for documents by this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed_rows: Option<usize>,
    /// What spreads it over shards. Left out, it stays on the database's primary shard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard_key: Option<ShardKey>,
}

impl CollectionBinding {
    pub(crate) fn of_journal() -> Self {
        Self {
            name: JOURNAL.to_owned(),
            fields: BTreeMap::new(),
            hex: Vec::new(),
            key_index: false,
            packed_rows: None,
            shard_key: None,
        }
    }
}

/// A shard key. A column outside `_id` must never change or be absent, in a home that doesn't expire and
/// whose keys are generated: only then does `_id` stay unique across shards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum ShardKey {
    /// A hash of the whole `_id`.
    HashedId,
    /// A hash of one column.
    Hashed {
        /// That column.
        column: String,
    },
    /// Ranges of one column, split further by a hash of another.
    Compound {
        /// The first column.
        ranged: String,
        /// The second.
        hashed: String,
    },
}

pub(crate) fn bind(options: &Options, schema: &Schema, usage: &[Usage]) -> Binding {
    let mut binding = Binding { encoding: ENCODING, collections: BTreeMap::new(), indexes: BTreeMap::new() };
    let mut collections = BTreeSet::new();
    let mut shard_keys = sharding::choose(options, schema, usage);
    let unused = Usage::default();
    for (id, structure) in schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        let (shape, usage) = (&structure.shape, usage.get(id.index()).unwrap_or(&unused));
        let fields = Fields::choose(schema.model(), shape);
        let moved = fields.all().into_iter().filter(|field| field.column.rsplit('/').next() != Some(&field.path));
        let collection = CollectionBinding {
            name: fresh_name(&structure.name, &mut collections),
            fields: moved.map(|field| (field.column.clone(), field.path.clone())).collect(),
            hex: ordered_bytes(schema, id),
            key_index: usage.ranged && shape.key_len() > 1,
            packed_rows: crate::size::packed_rows(shape, &usage.average).map(|rows| rows as usize),
            shard_key: shard_keys.remove(&id).and_then(|(key, _)| key),
        };
        binding.collections.insert(structure.name.clone(), collection);
        let mut names = RESERVED_INDEXES.map(str::to_owned).into();
        for (_, index) in schema.indexes(id) {
            binding.indexes.insert(index.name.clone(), fresh_name(&index.name, &mut names));
        }
    }
    binding
}

/// The `bytes` columns of a collection that its key or an index puts in order.
pub(crate) fn ordered_bytes(schema: &Schema, id: StructureId) -> Vec<String> {
    let base = &schema[id];
    let mut ordered: BTreeSet<usize> = (0..base.shape.key_len()).collect();
    for (_, index) in schema.indexes(id) {
        let origins = IndexPlan::new(schema.model(), index, base).map(|plan| plan.origins).unwrap_or_default();
        for origin in origins.into_iter().take(index.shape.key_len()) {
            if let Origin::Column(at) = origin {
                ordered.insert(at);
            }
        }
    }
    let columns = ordered.into_iter().map(|at| &base.shape.columns[at]);
    columns.filter(|column| column.ty == Type::Bytes).map(|column| column.name.clone()).collect()
}

/// `wanted`, cut to fit and numbered if it is taken.
pub(crate) fn fresh_name(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    const NUMBER_BYTES: usize = 8;
    let stem = &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - NUMBER_BYTES)];
    let mut name = stem.to_owned();
    for number in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}_{number}");
    }
    name
}
