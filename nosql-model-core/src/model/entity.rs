//! Entities, fields and relationships. A statistic that the model left out is `None`.

use super::value::{Type, Value};
use super::{ByteSize, Cap, Condition, Count, Derivation, Duration, EntityId, FieldId, Hop, Path, Rate, Share};

/// A kind of record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entity {
    /// Its name.
    pub name: String,
    /// Its description.
    pub about: Option<String>,
    /// The relational table that it comes from, after its schema if it has one; empty if the model doesn't say.
    pub table: Vec<String>,
    /// Its fields, sorted by name. An object is its fields, named as `address.city`. Derived fields are among them.
    pub fields: Vec<FieldId>,
    /// The relationships that lead away from it, sorted by name.
    pub hops: Vec<Hop>,
    /// What identifies a record, as declared. No part is optional.
    pub key_parts: Vec<KeyPart>,
    /// The key, with each relationship spelled out to its target's key.
    pub key: Vec<Path>,
    /// Other identifying lists, spelled out like `key` and sorted; `unique` fields are among them.
    /// A record that lacks any part of a list is exempt from it.
    pub unique: Vec<Vec<Path>>,
    /// The lists that are unique only among some records.
    pub partially_unique: Vec<PartialUnique>,
    /// Records today.
    pub count: Count,
    /// Net new records.
    pub growth: Option<Rate>,
    /// When records expire.
    pub retention: Option<Retention>,
    /// How many records are kept.
    pub cap: Option<Cap>,
    /// Whether its latest writes have to outlast a failover.
    pub durable: bool,
}

impl Entity {
    /// What decides which unique values a record has.
    #[cfg(feature = "design")]
    pub(crate) fn constrained(&self) -> impl Iterator<Item = &Path> {
        self.constraints().flat_map(|(paths, filter)| paths.iter().chain(filter.iter().map(|it| &it.term.path)))
    }

    /// Each list that is unique, with the conditions that a record has to meet to count.
    pub fn constraints(&self) -> impl Iterator<Item = (&[Path], &[Condition])> {
        let whole = self.unique.iter().map(|paths| (&paths[..], &[][..]));
        whole.chain(self.partially_unique.iter().map(|it| (&it.paths[..], &it.conditions[..])))
    }
}

/// A list that no two of the records which meet some conditions share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct PartialUnique {
    /// The list, spelled out as a key is.
    pub paths: Vec<Path>,
    /// Comparisons of the record's own fields with constants, sorted.
    pub conditions: Vec<Condition>,
}

/// A field, or a reference that the record [holds](super::Model::holds).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyPart {
    /// One of the entity's fields.
    Field(FieldId),
    /// A to-one relationship, standing for its target's key.
    Reference(Hop),
}

/// A record is gone from the instant `field + keep` on. It never expires while the field is absent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Retention {
    /// A timestamp or date of the entity.
    pub field: FieldId,
    /// How long after it the record lives. With zero, the field is the instant of expiry.
    pub keep: Duration,
    /// For how much longer the [totals by its periods](super::Model::outlasts) count it.
    pub totals: Option<Duration>,
}

/// One value of a record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its description.
    pub about: Option<String>,
    /// The relational column that it comes from.
    pub column: Option<String>,
    /// What an insert that leaves it out stores, and what a rollout gives the records from before it was added.
    pub default: Option<Value>,
    /// Whose it is.
    pub entity: EntityId,
    /// Its type.
    pub ty: Type,
    /// Average bytes of a value, or of one element.
    pub size: Option<ByteSize>,
    /// Greatest bytes of a value, or of one element.
    pub max_size: Option<ByteSize>,
    /// Average elements of a collection.
    pub items: Option<Count>,
    /// Greatest elements of a collection; unbounded if `None`.
    pub max_items: Option<Count>,
    /// An enum's names, sorted, each with its share: even, if the model only lists them.
    pub values: Vec<(String, Share)>,
    /// Different values or elements.
    pub distinct: Option<Count>,
    /// The share of records that hold the commonest value.
    pub hottest: Option<Share>,
    /// The least and greatest value, in the field's or element's type. An estimate, not a constraint.
    pub range: Option<(Value, Value)>,
    /// Whether a record may lack it.
    pub optional: bool,
    /// The share of records that lack it.
    pub absent: Option<Share>,
    /// Whether it rises with the time of insertion.
    pub monotonic: bool,
    /// Whether a value comes twice only when a call is sent again. Only for a part of the key.
    pub generated: bool,
    /// For a case-insensitive string, the field that holds its folded text.
    pub folded: Option<FieldId>,
    /// Set if it follows from another field.
    pub derivation: Option<Derivation>,
}

/// How many records each side of a relationship may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cardinality {
    /// Each `to` record refers to a `from` record that no other does. A `from` record may have none.
    OneToOne,
    /// Each `to` record refers to one `from` record.
    OneToMany,
    /// Pairs, each present at most once.
    ManyToMany,
}

/// The relatives of the record that has the most, at the horizon.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Largest {
    /// That many.
    Count(Count),
    /// That share of all the records on the other side.
    Share(Share),
}

/// One end of a relationship, and the relatives that a record at this end has.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// The entity at this end.
    pub entity: EntityId,
    /// The name that leads from it to the other end.
    pub name: String,
    /// A guaranteed bound on relatives, as declared.
    pub max: Option<Count>,
    /// An estimate of the most relatives.
    pub largest: Option<Largest>,
}

/// A tie between two entities.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Relationship {
    /// Its description.
    pub about: Option<String>,
    /// The junction table that a many-to-many comes from, as for an [entity](Entity::table).
    pub table: Vec<String>,
    /// The columns that hold the `from` record's key; in a junction table, followed by those of the `to` record's.
    pub columns: Vec<String>,
    /// Its kind.
    pub kind: Cardinality,
    /// The parent's end.
    pub from: Side,
    /// The child's end.
    pub to: Side,
    /// `to` records per `from` record; set exactly for many-to-many.
    pub avg: Option<Count>,
    /// Whether a child may have no parent. Never for many-to-many.
    pub optional: bool,
    /// The share of children that have no parent.
    pub absent: Option<Share>,
    /// Whether a child stays with its parent and dies with it. Never for many-to-many, and never in a cycle.
    pub owned: bool,
    /// Whether the application never names a parent, or an end of a link, that is missing or being deleted.
    pub trusted: bool,
}

impl KeyPart {
    pub(crate) fn field(self) -> Option<FieldId> {
        if let Self::Field(field) = self { Some(field) } else { None }
    }

    pub(crate) fn reference(self) -> Option<Hop> {
        if let Self::Reference(hop) = self { Some(hop) } else { None }
    }
}
