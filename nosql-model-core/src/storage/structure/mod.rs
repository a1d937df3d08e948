//! One vocabulary for storage: what a place holds and how it is keyed, on any engine.

mod build;
mod copies;
mod counter;
mod definition;
mod edits;
mod form;
pub(crate) mod journal;
mod pins;
mod ranking;
mod recount;
mod rows;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use build::{expires_apart, expiry_sources, identity_paths, is_perishable, may_be_absent};
pub(crate) use copies::{copies, embeds};
pub(crate) use definition::{Content, Definition, EmbedDefinition, Part};
pub(crate) use form::{CLOCK_SKEW, band};
pub use form::{EXACT_IN_A_DOUBLE, Form};
pub use journal::JOURNAL;
pub(crate) use pins::broken_pin;
pub(crate) use rows::shard_of;

use crate::model::value::{TimeUnit, Type, Value};
use crate::model::{Condition, Duration, EntityId, FieldId, Hop, Model, Path, Term};

/// One value for each of a [`Shape`]'s columns. An embed is a [`Value::List`] of rows, each a [`Value::List`].
pub type Row = Vec<Value>;

/// A structure of one [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct StructureId(pub(crate) u32);

impl StructureId {
    /// The position in its schema, for use as a dense index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Whether a structure is the source of truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It holds records, or many-to-many links, whole.
    Home,
    /// It can be rebuilt from the homes.
    #[default]
    Derived,
}

/// A number kept for a group of records.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Total {
    /// The records.
    Count,
    /// The records that have a value.
    Present(Path),
    /// The sum of the values; zero if there are none.
    Sum(Path),
    /// The least value.
    Min(Path),
    /// The greatest value.
    Max(Path),
}

impl Total {
    /// The path that it is kept of.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Total::Count => None,
            Total::Present(path) | Total::Sum(path) | Total::Min(path) | Total::Max(path) => Some(path),
        }
    }

    /// Whether a change to it is an amount to add.
    pub(crate) fn is_additive(&self) -> bool {
        !matches!(self, Total::Min(_) | Total::Max(_))
    }

    /// `sum(total)`.
    pub fn spell(&self, model: &Model) -> String {
        let function = match self {
            Total::Count | Total::Present(_) => "count",
            Total::Sum(_) => "sum",
            Total::Min(_) => "min",
            Total::Max(_) => "max",
        };
        format!("{function}({})", self.path().map_or("*".to_owned(), |path| model.spell(path)))
    }
}

/// Where a column's values come from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// A field, or the period that it falls in.
    Term(Term),
    /// One element of a list or set; each distinct element has a row. Only in a key.
    Element(Path),
    /// A hash from 0 to `count - 1` that spreads a partition. Only in a partition key, or at the end
    /// of a counter's key.
    Shard {
        /// How many shards there are.
        count: u32,
        /// What is hashed; nothing in a counter.
        of: Vec<Path>,
    },
    /// A total of the group. Only an index or a ranking has one in its key.
    Total(Total),
    /// Relatives, stored inside the row. Never in a key, and never absent.
    Embed(Box<Embed>),
    /// The runtime's own value, in the [journal](Schema::journal).
    Journal,
    /// When the row was put, by the [clock](crate::backend::Stamps::Clock) of the engine, which gives it to each read.
    WriteTime,
}

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// Unique in its shape, and the same in an index as in its base: `customer.id`, `day(at)`, `each(tags)`,
    /// `shard(8)`, `sum(total)`, `lines`. Names that differ only in case are different.
    pub name: String,
    /// What it holds.
    pub source: Source,
    /// Its type; [`Type::Json`] for an embed.
    pub ty: Type,
    /// Whether it can be [`Value::Null`], as even a key column can.
    pub nullable: bool,
    /// Whether it is only kept up, for another version of the application. Rows may then lack it.
    pub unread: bool,
    /// Whether it is stored in the [form that other programs expect](crate::backend::Engine::has_legible_form).
    pub is_legible: bool,
}

impl Column {
    /// The path whose value it holds as it is.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::Term(Term { path, truncate: None }) => Some(path),
            _ => None,
        }
    }

    /// The relatives that it holds.
    pub fn embed(&self) -> Option<&Embed> {
        match &self.source {
            Source::Embed(embed) => Some(embed),
            _ => None,
        }
    }
}

/// Relatives inside a row, in the order of their shape's sort key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Embed {
    /// What leads to them. If it is to-one, there is at most one.
    pub hop: Hop,
    /// Whether this is where those records, or those links, live.
    pub role: Role,
    /// How many a subset keeps.
    pub limit: Option<usize>,
    /// Whether each row is stored under its key, for an engine that can only then change it in place.
    pub keyed: bool,
    /// Their rows, which have no partition key.
    pub shape: Shape,
}

/// One reason for a row to expire.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expiry {
    /// A timestamp or date column. While it is absent, it doesn't expire the row.
    pub column: usize,
    /// If set, the time counts from the end of the period that the column starts.
    pub after_period: Option<TimeUnit>,
    /// How long the row lives after that.
    pub keep: Duration,
    /// The part of `keep` for which a group outlasts its records.
    pub outlasts: Option<Duration>,
}

/// The rows of a structure or embed. The partition key's columns come first, then the sort key's, then the rest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// The entity that paths start from.
    pub entity: EntityId,
    /// Routes that end in a to-many hop, shortest first. A record has a row for each combination of relatives.
    pub expands: Vec<Vec<Hop>>,
    /// Conditions on literals that a record must meet to have a row.
    pub filter: Vec<Condition>,
    /// The columns.
    pub columns: Vec<Column>,
    /// How many columns pick the partition; with none, there is one partition.
    pub partition_len: usize,
    /// For each column of the sort key, whether it descends.
    pub descending: Vec<bool>,
    /// Whether a row is a group of records. With no totals, it only says that the group has had records.
    pub grouped: bool,
    /// Whether its totals are read and put back under a guard, though the engine could add to them.
    pub guarded: bool,
    /// How its rows are held.
    pub form: Form,
    /// A row expires at the earliest of these.
    pub expiry: Vec<Expiry>,
}

/// A place where an entity's records, or entries made from them, are kept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Structure {
    /// Unique in its schema: Unicode letters, digits and `_`.
    pub name: String,
    /// Whether it is the source of truth.
    pub role: Role,
    /// Its rows.
    pub shape: Shape,
    /// Set if the engine maintains it as an index of that structure, so that no mutation names it.
    pub base: Option<StructureId>,
    /// The kind of index that a layout demands, among the engine's
    /// [`index_kinds`](crate::backend::Capabilities::index_kinds).
    pub kind: Option<String>,
    /// Whether a second record with the same key is refused.
    pub unique: bool,
    /// Whether the fields that it sums live here and nowhere else. It has a row for each record and shard, and an
    /// increment is added to any one of those.
    pub counter: bool,
    /// Whether it is only kept up, during a rollout. No read uses it, and a write only in place of a scan.
    pub unread: bool,
}

/// The structures of a layout, resolved against their model. Index it by id: `schema[structure]`.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) model: Arc<Model>,
    pub(crate) structures: Vec<Arc<Structure>>,
    pub(crate) streamed: Vec<FieldId>,
    pub(crate) journal: Option<Arc<Structure>>,
    pub(crate) version: u32,
    pub(crate) encoding: u32,
}

impl Schema {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The version that every row is stored with, so that a later design can tell the shapes apart.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The newest [encoding](crate::layout::StructureLayout::encoding) among its structures.
    pub fn encoding(&self) -> u32 {
        self.encoding
    }

    /// The structures. A base comes before its indexes.
    pub fn structures(&self) -> impl ExactSizeIterator<Item = (StructureId, &Structure)> {
        self.structures.iter().enumerate().map(|(index, structure)| (StructureId(index as u32), &**structure))
    }

    /// Where writes keep their locks and unfinished changes, if the layout has such a place. It is not among the
    /// [structures](Self::structures) and has no binding, but requests name it as they do those.
    pub fn journal(&self) -> Option<StructureId> {
        self.journal.as_ref().map(|_| StructureId(self.structures.len() as u32))
    }

    /// The structures, and then the journal.
    pub fn stored(&self) -> impl Iterator<Item = (StructureId, &Structure)> {
        self.structures().chain(self.journal().zip(self.journal.as_deref()))
    }

    pub(crate) fn get(&self, id: StructureId) -> Option<&Structure> {
        self.structures.iter().chain(&self.journal).nth(id.index()).map(|structure| &**structure)
    }

    /// The indexes that the engine maintains on `base`.
    pub fn indexes(&self, base: StructureId) -> impl Iterator<Item = (StructureId, &Structure)> {
        self.structures().filter(move |(_, structure)| structure.base == Some(base))
    }

    /// The fields whose copies are refreshed from a change stream of their entity's home.
    pub fn streamed(&self) -> &[FieldId] {
        &self.streamed
    }

    /// The structure of that name.
    pub fn find(&self, name: &str) -> Option<(StructureId, &Structure)> {
        self.structures().find(|(_, structure)| structure.name == name)
    }

    /// Whether a worker follows the changes to `structure`.
    pub fn is_watched(&self, structure: StructureId) -> bool {
        let entity = self[structure].shape.entity;
        self[structure].is_followable(entity)
            && (self.streamed.iter().any(|field| self.model[*field].entity == entity)
                || self.recounted().any(|(_, it)| it.shape.entity == entity))
    }

    /// The totals that a worker counts. It has to hear of records that come and go for those, and not only of updates.
    pub fn recounted(&self) -> impl Iterator<Item = (StructureId, &Structure)> {
        self.structures().filter(|(_, structure)| structure.shape.form == Form::Recounted)
    }
}

impl std::ops::Index<StructureId> for Schema {
    type Output = Structure;

    fn index(&self, id: StructureId) -> &Structure {
        match &self.journal {
            Some(journal) if id.index() == self.structures.len() => journal,
            _ => &self.structures[id.index()],
        }
    }
}

/// The paths that a column is made from.
pub(crate) fn paths(column: &Column) -> &[Path] {
    match &column.source {
        Source::Term(term) => std::slice::from_ref(&term.path),
        Source::Element(path) => std::slice::from_ref(path),
        Source::Shard { of, .. } => of,
        Source::Total(total) => total.path().map_or(&[], std::slice::from_ref),
        Source::Embed(_) | Source::Journal | Source::WriteTime => &[],
    }
}
