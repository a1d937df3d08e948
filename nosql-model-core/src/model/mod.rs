//! The resolved model: every name is a typed id, and every reference has been checked.
//!
//! Ids follow the order of names, never the order of declaration.

mod action;
mod cap;
mod change;
mod condition;
mod derived;
pub mod diagnostic;
mod document;
mod entity;
#[cfg(feature = "design")]
mod facts;
pub(crate) mod node;
mod path;
mod pattern;
mod source;
mod spelling;
mod targets;
mod units;
pub mod value;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use action::{Action, Batch, Change, Setting, Write};
pub use cap::Cap;
pub(crate) use change::Changes;
pub use derived::Derivation;
pub use entity::{Cardinality, Entity, Field, KeyPart, Largest, PartialUnique, Relationship, Retention, Side};
#[cfg(feature = "design")]
pub(crate) use facts::Fact;
pub(crate) use node::{Content, Node};
pub use path::{Hop, Path, Term};
pub(crate) use path::{rerooted, reversed};
pub use pattern::{
    Aggregate, Clause, Comparison, Condition, Consistency, Disjunction, Function, Include, LIMIT, Operand, Order,
    Query, Read, SortBy, Test, Traffic,
};
pub(crate) use source::Source;
pub use spelling::QuantityError;
pub(crate) use spelling::ungroup;
pub(crate) use targets::{Targets, key_text, untyped};
pub use units::{ByteSize, Count, Dollars, Duration, Rate, Share};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident => $item:ty, $list:ident, $pairs:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub struct $id(pub(crate) u32);

        impl $id {
            /// The position among its kind, for use as a dense index.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$id> for Model {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.index()]
            }
        }

        impl Model {
            #[doc = concat!("All ", stringify!($list), " with their ids.")]
            pub fn $pairs(&self) -> impl ExactSizeIterator<Item = ($id, &$item)> {
                self.$list.iter().enumerate().map(|(index, item)| ($id(index as u32), item))
            }
        }
    )*};
}

ids! {
    /// An entity of one model.
    EntityId => Entity, entities, entities;
    /// A field of one model.
    FieldId => Field, fields, fields;
    /// A relationship of one model.
    RelationshipId => Relationship, relationships, relationships;
}

/// What an application stores, and how it reads and writes it. Index it by id: `model[entity]`.
///
/// ```
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let note = &model[model.find_entity("Note").unwrap()];
/// assert_eq!((note.count.get(), model.spell(&note.key[0]).as_str()), (1e6, "id"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Model {
    pub(crate) name: String,
    pub(crate) about: Option<String>,
    pub(crate) horizon: Duration,
    /// Sorted by name.
    pub(crate) entities: Vec<Entity>,
    /// Sorted by entity, then name.
    pub(crate) fields: Vec<Field>,
    /// Sorted by their `from` side's entity, then its name.
    pub(crate) relationships: Vec<Relationship>,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    pub(crate) pins: Vec<Pin>,
    pub(crate) targets: Targets,
    pub(crate) changes: Changes,
}

/// A decision that the user has made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pin {
    /// Keep these relatives inside the record.
    Embed(Hop),
    /// Never keep these relatives inside the record.
    Reference(Hop),
    /// Copy a field into another entity's records.
    Copy {
        /// The entity that receives the copy.
        into: EntityId,
        /// The shortest to-one path from it to the field.
        path: Path,
    },
    /// Never copy this field into another entity's records.
    NeverCopy(FieldId),
}

impl Model {
    /// The model's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its free-text description.
    pub fn about(&self) -> Option<&str> {
        self.about.as_deref()
    }

    /// How long a design must hold.
    pub fn horizon(&self) -> Duration {
        self.horizon
    }

    /// The reads, sorted by name.
    pub fn reads(&self) -> &[Read] {
        &self.reads
    }

    /// The writes, sorted by name. Those that [enforce caps](Write::is_trim) are among them.
    pub fn writes(&self) -> &[Write] {
        &self.writes
    }

    /// The pins, sorted.
    pub fn pins(&self) -> &[Pin] {
        &self.pins
    }

    /// The entity of that name.
    pub fn find_entity(&self, name: &str) -> Option<EntityId> {
        self.entities.binary_search_by(|entity| entity.name.as_str().cmp(name)).ok().map(|at| EntityId(at as u32))
    }

    /// A write for each entity and many-to-many relationship that stores one record or link, for loading data.
    ///
    /// They are named `load Order` and `load Article.tags`, which no pattern can be. They check neither keys nor parents.
    pub fn loaders(&self) -> Vec<Write> {
        let inserts =
            self.entities().map(|(id, entity)| (entity.name.clone(), id, Change::Insert { if_absent: false }));
        let links = self.relationships().filter(|(_, relationship)| relationship.kind == Cardinality::ManyToMany).map(
            |(relationship, _)| {
                let hop = Hop { relationship, forward: true };
                (self.spell_hop(hop), self.source(hop), Change::Link(hop))
            },
        );
        let traffic = Traffic { rate: Rate::per_second(0.0), peak: 1.0, hottest: None, latency: None };
        let write = |(name, entity, change)| {
            Write::implied(format!("load {name}"), Action { is_loading: true, ..Action::new(entity, change) }, traffic)
        };
        inserts.chain(links).map(write).collect()
    }
}

impl Model {
    /// Whether storing `path` duplicates another entity's field, its key aside.
    pub(crate) fn is_copy(&self, path: &Path) -> bool {
        !path.hops.is_empty() && !self.is_key_field(path.field)
    }

    pub(crate) fn is_key_field(&self, field: FieldId) -> bool {
        self[self[field].entity].key_parts.contains(&KeyPart::Field(field))
    }

    /// A pin as a model file has it.
    pub fn spell_pin(&self, pin: &Pin) -> String {
        match pin {
            Pin::Embed(hop) => format!("embed {}", self.spell_hop(*hop)),
            Pin::Reference(hop) => format!("reference {}", self.spell_hop(*hop)),
            Pin::Copy { into, path } => format!("copy {} into {}", self.spell_field(path.field), self[*into].name),
            Pin::NeverCopy(field) => format!("never_copy {}", self.spell_field(*field)),
        }
    }
}
