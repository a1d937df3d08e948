//! The native names of a layout's structures, as a layout file keeps them.

mod beside;
mod choose;
mod resolve;
pub(crate) mod statics;
pub(crate) mod table;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use beside::beside;
pub(crate) use choose::choose;
pub(crate) use resolve::resolve;

/// The version of the rules in [`crate::keys`].
const KEY_ENCODING: u32 = 1;

fn is_false(value: &bool) -> bool {
    !value
}

/// How Cassandra holds a layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Binding {
    /// The version of the rules by which keys are stored: 1.
    pub key_encoding: u32,
    /// The keyspace that the scripts create and use.
    pub keyspace: String,
    /// A table for each structure that is no index.
    pub tables: Vec<TableBinding>,
    /// The indexes that are materialized views.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<IndexBinding>,
    /// The indexes that are storage-attached. Those on one column share a name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<IndexBinding>,
}

/// One table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableBinding {
    /// The structure that it holds.
    pub structure: String,
    /// The table's name.
    pub name: String,
    /// The partition key, always 0, of a structure that has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constant_column: Option<String>,
    /// The column for the schema version. A table of counters can't have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_column: Option<String>,
    /// How its files are merged.
    #[serde(default)]
    pub compaction: Compaction,
    /// A column for each of the structure's.
    pub columns: Vec<ColumnBinding>,
}

/// One column of a table, or field of a user-defined type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ColumnBinding {
    /// The structure's column, as `customer.id`.
    pub holds: String,
    /// The column's name.
    pub name: String,
    /// For a key column that can be absent, the boolean column before it that says whether it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presence_column: Option<String>,
    /// Whether it is stored once for each partition.
    #[serde(default, rename = "static", skip_serializing_if = "is_false")]
    pub is_static: bool,
    /// For a column that can be absent: no update sets it, so a new row that lacks it needs no tombstone.
    #[serde(default, skip_serializing_if = "is_false")]
    pub never_updated: bool,
    /// For an embed, the name of its user-defined type.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// For an embed, that type's fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<ColumnBinding>,
}

/// One view or index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IndexBinding {
    /// The structure that it holds.
    pub structure: String,
    /// Its name.
    pub name: String,
}

/// How a table's files are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compaction {
    /// By size, which makes writes cheap.
    #[default]
    Tiered,
    /// In levels, so that a read visits few files.
    Leveled,
    /// In windows of time that divide the rows' lifetime, so that whole files expire.
    TimeWindow,
}
