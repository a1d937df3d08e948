//! A structure as Cassandra holds it, with its binding resolved.

use nosql_model_core::structure::{Shape, StructureId};
use nosql_model_core::value::Type;

use crate::Compaction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Table,
    /// A materialized view of that table.
    View(StructureId),
    /// A storage-attached index on that table.
    Attached(StructureId),
}

/// How a column's values are stored.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    /// In the CQL type of the same meaning.
    Plain,
    /// As an `int`.
    Shard,
    /// A uuid as a `blob`, which sorts by its bytes.
    UuidBytes,
    /// Text or bytes, with one more NUL if they hold nothing else.
    NeverEmpty,
    /// A total as a `counter`; a decimal as its units.
    Counter,
    /// Rows as a frozen list of a user-defined type.
    Embed { type_name: String, fields: Vec<Column> },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Column {
    /// The name of the structure's column.
    pub(crate) holds: String,
    pub(crate) name: String,
    /// The boolean key column before this one, which says whether it has a value.
    pub(crate) presence: Option<String>,
    pub(crate) ty: Type,
    pub(crate) form: Form,
    pub(crate) is_static: bool,
    pub(crate) never_updated: bool,
}

impl Column {
    /// The native columns that it takes, in order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.presence.iter().chain([&self.name]).map(String::as_str)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) shape: Shape,
    /// One for each of the shape's.
    pub(crate) columns: Vec<Column>,
    pub(crate) constant: Option<String>,
    /// `None` for counters.
    pub(crate) version: Option<String>,
    pub(crate) schema_version: u32,
    pub(crate) compaction: Compaction,
}

impl Table {
    pub(crate) fn partition_key(&self) -> &[Column] {
        &self.columns[..self.shape.partition_len]
    }

    pub(crate) fn sort_key(&self) -> &[Column] {
        &self.columns[self.shape.partition_len..self.shape.key_len()]
    }

    /// The native columns of the partition key.
    pub(crate) fn partition_names(&self) -> Vec<&str> {
        self.constant.iter().map(String::as_str).chain(self.partition_key().iter().flat_map(Column::names)).collect()
    }

    /// The native columns of the first `parts` of the sort key, and whether each descends.
    pub(crate) fn clustering(&self, parts: usize) -> Vec<(&str, bool)> {
        let columns = self.sort_key().iter().zip(&self.shape.descending).take(parts);
        columns.flat_map(|(column, descending)| column.names().map(|name| (name, *descending))).collect()
    }
}
