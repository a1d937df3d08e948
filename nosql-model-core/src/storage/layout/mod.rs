//! A layout as a file keeps it: structures spelled with the model's names, and a backend's binding.

pub(crate) mod check;
mod file;
pub(crate) mod read;
mod spell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use file::LayoutFile;
pub(crate) use read::{MAX_SHARDS, definition, part, total};
pub(crate) use spell::spell_structure;

use super::structure::{Form, Role};

/// The version of the design document and of its layout.
pub const FORMAT_VERSION: u32 = 1;

/// The [encoding](StructureLayout::encoding) of a new design.
pub(crate) const NEWEST_ENCODING: u32 = 2;

/// Logical structures, and how one engine holds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Layout<Binding> {
    /// [`FORMAT_VERSION`](crate::design::FORMAT_VERSION).
    #[serde(default = "first_version")]
    pub version: u32,
    /// What every row is stored with. A rollout that changes any structure raises it.
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    pub schema_version: u32,

    /// The structures. A base comes before its indexes.
    pub structures: Vec<StructureLayout>,
    /// Fields, as `Customer.name`, whose copies are refreshed from a change stream.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streamed: Vec<String>,
    /// Whether there is a journal, for the writes that the engine can't keep right without one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub journal: bool,
    /// The backend's part. Left out, the backend chooses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

fn first_version() -> u32 {
    1
}

fn is_first_version(version: &u32) -> bool {
    *version == first_version()
}

impl<Binding> Layout<Binding> {
    /// A first version of these structures, which the backend has yet to bind.
    pub(crate) fn unbound(structures: Vec<StructureLayout>, streamed: Vec<String>) -> Self {
        let version = FORMAT_VERSION;
        Self { version, schema_version: first_version(), structures, streamed, journal: false, binding: None }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One structure. Paths start from its entity; one through a to-many relationship gives a row per relative.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StructureLayout {
    /// Letters, digits and `_`.
    pub name: String,
    /// Whose records it holds.
    pub entity: String,
    /// A home stores all of a record, whatever `stores` lists. With a many-to-many path, it is the links' home.
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    /// The structure that the engine maintains it from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub index_of: Option<String>,
    /// The kind of index, where the engine has several. Left out, the target's options decide.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// Paths, time buckets such as `day(at)`, elements such as `each(tags)`, and `shard(8)`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partition_key: Vec<String>,
    /// Likewise, each with ` desc` where it applies. An index of totals can have one of them here, such as `count(*)`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sort_key: Vec<String>,
    /// Whether a second record with the same key is refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unique: bool,
    /// Conditions on literals.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filter: Vec<String>,
    /// Paths stored besides the key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stores: Vec<String>,
    /// Makes each row a group, with totals such as `count(*)` and `sum(total)`. An empty list keeps only which
    /// groups have had records, which is how a read finds the time buckets of another structure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub totals: Option<Vec<String>>,
    /// Makes it the only place of the fields that `totals` sums. Its key is the entity's, and perhaps then `shard(n)`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counter: bool,
    /// Has its `totals` read and written back, and not added to. That lets the journal keep them exact on Cassandra,
    /// and a GSI or a view put them in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guarded: bool,
    /// How its rows are held, where the engine has another way than one by one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub form: Form,
    /// How its keys and values are stored: 1 or 2. An index goes by its base.
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    pub encoding: u32,
    /// Makes it a structure that writes keep up and reads don't use, as during a rollout.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread: bool,
    /// Likewise for some of its columns outside the key, which rows may then lack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread_columns: Vec<String>,
    /// Relatives stored inside each row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub embeds: Vec<EmbedLayout>,
}

/// Relatives inside a row. Paths start from the relatives' entity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EmbedLayout {
    /// The relationship that leads to them.
    pub path: String,
    /// Whether those records, or those links, live here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    /// Their order, which must tell them apart.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sort_key: Vec<String>,
    /// How many a subset keeps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<usize>,
    /// Stores each under its key, so that DynamoDB can change it in place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keyed: bool,
    /// Conditions on literals.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filter: Vec<String>,
    /// Paths stored besides the sort key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stores: Vec<String>,
    /// Makes each row a group, with these totals.
    #[serde(default, skip_serializing_if = "is_default")]
    pub totals: Option<Vec<String>>,
    /// Their own relatives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub embeds: Vec<EmbedLayout>,
}

/// A layout that doesn't fit its model or its engine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("layout: {place}: {problem}")]
#[non_exhaustive]
pub struct LayoutError {
    /// The structure, or other part of the layout.
    pub place: String,
    /// What is wrong there.
    pub problem: String,
}

impl LayoutError {
    /// A problem at one place.
    pub fn new(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { place: place.into(), problem: problem.into() }
    }
}
