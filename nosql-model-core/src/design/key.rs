//! A structure's key and kind as values, for tools that walk a design.

use super::StructureReport;
use crate::model::value::TimeUnit;

/// One part of a structure's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyColumn<'a> {
    /// Where its value comes from.
    pub source: KeySource<'a>,
    /// Whether greater values come first. That is never so in a partition key.
    pub descending: bool,
}

/// Where the value of a [`KeyColumn`] comes from. Paths start from the structure's entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeySource<'a> {
    /// The value at a path; of a collection, each element.
    Path(&'a str),
    /// The period that holds the time at a path.
    Bucket {
        /// The path.
        path: &'a str,
        /// The length of a period.
        unit: TimeUnit,
    },
    /// A number that spreads rows over this many keys.
    Shards(u32),
}

/// The kind of native object that holds a structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContainerKind<'a> {
    /// A collection of documents.
    Collection,
    /// A table.
    Table,
    /// An index that is stored with its base.
    Index,
    /// A global secondary index, which has partitions of its own.
    GlobalIndex,
    /// A materialized view.
    View,
    /// A hash for each row.
    Hash,
    /// A string for each row.
    String,
    /// A sorted set for each partition.
    SortedSet,
    /// A Redis set.
    Set,
    /// A Redis list.
    List,
    /// Another, by its backend's word for it.
    Other(&'a str),
}

impl<'a> KeyColumn<'a> {
    /// A model's names have no spaces or brackets, so a saved design's text tells all of this.
    fn read(text: &'a str) -> Self {
        let part = text.strip_suffix(" desc");
        let (descending, part) = (part.is_some(), part.unwrap_or(text));
        let call = part.strip_suffix(')').and_then(|call| call.split_once('('));
        let source = call.and_then(|(function, argument)| {
            match TimeUnit::ALL.into_iter().find(|unit| unit.name() == function) {
                Some(unit) => Some(KeySource::Bucket { path: argument, unit }),
                None => argument.parse().ok().filter(|_| function == "shard").map(KeySource::Shards),
            }
        });
        Self { source: source.unwrap_or(KeySource::Path(part)), descending }
    }
}

impl StructureReport {
    /// What picks the partition.
    ///
    /// ```
    /// use nosql_model::design::{ContainerKind, KeySource};
    /// use nosql_model::{Cassandra, Designer, Model, Modeler};
    ///
    /// let model = Model::from_yaml(
    ///     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
    /// reads: {note: {from: Note, where: [id = :id], rate: 100/s}}",
    /// )?;
    /// let design = Designer::<Cassandra>::new().design(&model)?;
    /// let note = design.structure("note").unwrap();
    /// assert_eq!(note.container_kind(), ContainerKind::Table);
    /// assert_eq!(note.partition_columns()[0].source, KeySource::Path("id"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn partition_columns(&self) -> Vec<KeyColumn<'_>> {
        self.partition_key.iter().map(|part| KeyColumn::read(part)).collect()
    }

    /// What orders the rows of a partition.
    pub fn sort_columns(&self) -> Vec<KeyColumn<'_>> {
        self.sort_key.iter().map(|part| KeyColumn::read(part)).collect()
    }

    /// Its [`kind`](Self::kind).
    pub fn container_kind(&self) -> ContainerKind<'_> {
        match self.kind.as_str() {
            "collection" => ContainerKind::Collection,
            "table" => ContainerKind::Table,
            "index" => ContainerKind::Index,
            "gsi" => ContainerKind::GlobalIndex,
            "view" => ContainerKind::View,
            "hash" => ContainerKind::Hash,
            "string" => ContainerKind::String,
            "zset" => ContainerKind::SortedSet,
            "set" => ContainerKind::Set,
            "list" => ContainerKind::List,
            other => ContainerKind::Other(other),
        }
    }
}
