//! Walking from an entity to its relatives and their fields, and spelling the walk.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::{TimeUnit, Value};
use super::{Cardinality, EntityId, FieldId, Model, RelationshipId, Side};

/// A relationship, followed in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Hop {
    /// The relationship.
    pub relationship: RelationshipId,
    /// Whether it leads from the `from` side to the `to` side.
    pub forward: bool,
}

impl Hop {
    /// The way back.
    pub fn reversed(self) -> Self {
        Self { forward: !self.forward, ..self }
    }
}

/// The way back along `route`.
pub(crate) fn reversed(route: &[Hop]) -> Vec<Hop> {
    route.iter().rev().map(|hop| hop.reversed()).collect()
}

/// `route` as seen from the end of `anchor`; both start at the same entity.
pub(crate) fn rerooted(route: &[Hop], anchor: &[Hop]) -> Vec<Hop> {
    let shared = route.iter().zip(anchor).take_while(|(a, b)| a == b).count();
    [&reversed(&anchor[shared..]), &route[shared..]].concat()
}

/// A field, after any number of hops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Path {
    /// The route to the field's entity.
    pub hops: Vec<Hop>,
    /// The field.
    pub field: FieldId,
}

impl Path {
    /// A field of the entity itself.
    pub fn own(field: FieldId) -> Self {
        Self { hops: Vec::new(), field }
    }

    /// This path as seen from the start of `route`.
    pub fn under(&self, route: &[Hop]) -> Self {
        Self { hops: [route, &self.hops].concat(), field: self.field }
    }

    /// This path as seen from the end of `anchor`, going back up if need be.
    pub(crate) fn rerooted(&self, anchor: &[Hop]) -> Self {
        Self { hops: rerooted(&self.hops, anchor), field: self.field }
    }

    /// This path as seen from the end of `route`, if it goes that way.
    pub fn beyond(&self, route: &[Hop]) -> Option<Self> {
        self.hops.strip_prefix(route).map(|hops| Self { hops: hops.to_vec(), field: self.field })
    }
}

/// A path, or the period that its time falls in. Truncating keeps the type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Term {
    /// The path.
    pub path: Path,
    /// The period, as in `day(at)`.
    pub truncate: Option<TimeUnit>,
}

impl Term {
    /// The term's value, given its path's.
    pub fn apply(&self, value: &Value) -> Value {
        self.truncate.map_or_else(|| value.clone(), |unit| value.truncated(unit))
    }
}

impl From<Path> for Term {
    fn from(path: Path) -> Self {
        Self { path, truncate: None }
    }
}

impl Model {
    /// The end that `hop` starts from.
    pub fn side(&self, hop: Hop) -> &Side {
        let relationship = &self[hop.relationship];
        if hop.forward { &relationship.from } else { &relationship.to }
    }

    /// The entity that `hop` starts from.
    pub fn source(&self, hop: Hop) -> EntityId {
        self.side(hop).entity
    }

    /// The entity that `hop` leads to.
    pub fn target(&self, hop: Hop) -> EntityId {
        self.source(hop.reversed())
    }

    /// The entity that `route` leads to from `entity`.
    pub fn end(&self, entity: EntityId, route: &[Hop]) -> EntityId {
        route.last().map_or(entity, |hop| self.target(*hop))
    }

    /// `route` without its steps to a child and straight back.
    pub(crate) fn shortened(&self, route: &[Hop]) -> Vec<Hop> {
        route.iter().fold(Vec::new(), |mut kept, hop| {
            if kept.last() == Some(&hop.reversed()) && self.holds(*hop) {
                kept.pop();
            } else {
                kept.push(*hop);
            }
            kept
        })
    }

    /// Whether `hop` can lead to several records.
    pub fn is_many(&self, hop: Hop) -> bool {
        match self[hop.relationship].kind {
            Cardinality::OneToOne => false,
            Cardinality::OneToMany => hop.forward,
            Cardinality::ManyToMany => true,
        }
    }

    /// Whether `hop` leads from a child to its parent, so that the reference is part of the record.
    pub fn holds(&self, hop: Hop) -> bool {
        !hop.forward && !self.is_link(hop)
    }

    /// Whether `hop` is many-to-many.
    pub fn is_link(&self, hop: Hop) -> bool {
        self[hop.relationship].kind == Cardinality::ManyToMany
    }

    /// Whether `hop` leads from an owner to what it owns.
    pub fn owns(&self, hop: Hop) -> bool {
        hop.forward && self[hop.relationship].owned
    }

    /// The paths of the target's key, from the start of `hop`.
    pub fn reference(&self, hop: Hop) -> Vec<Path> {
        self[self.target(hop)].key.iter().map(|path| path.under(&[hop])).collect()
    }

    /// All that makes up a record: its fields, and the references that it holds.
    pub fn record_paths(&self, entity: EntityId) -> Vec<Path> {
        let references = self[entity].hops.iter().filter(|hop| self.holds(**hop)).flat_map(|hop| self.reference(*hop));
        self[entity].fields.iter().map(|field| Path::own(*field)).chain(references).collect()
    }

    /// `path` without its steps down to a to-many relative and straight back up.
    pub(crate) fn fold(&self, path: &Path) -> Path {
        let mut hops: Vec<Hop> = Vec::with_capacity(path.hops.len());
        for hop in &path.hops {
            if hops.last() == Some(&hop.reversed()) && self.holds(*hop) && self.is_many(hop.reversed()) {
                hops.pop();
            } else {
                hops.push(*hop);
            }
        }
        Path { hops, field: path.field }
    }

    /// Whether the paths that are `fixed` pick out one record: by its key, or by a unique list.
    pub fn identifies(&self, entity: EntityId, fixed: impl Fn(&Path) -> bool) -> bool {
        std::iter::once(&self[entity].key).chain(&self[entity].unique).any(|paths| paths.iter().all(&fixed))
    }

    /// The beginnings of `paths` that end in a to-many hop, shortest first.
    pub(crate) fn expansions<'p>(&self, paths: impl IntoIterator<Item = &'p Path>) -> Vec<Vec<Hop>> {
        let mut routes = std::collections::BTreeSet::new();
        for path in paths {
            let many = (0..path.hops.len()).filter(|at| self.is_many(path.hops[*at]));
            routes.extend(many.map(|at| (at, &path.hops[..=at])));
        }
        routes.into_iter().map(|(_, route)| route.to_vec()).collect()
    }

    /// `Order.lines`.
    pub fn spell_hop(&self, hop: Hop) -> String {
        format!("{}.{}", self[self.source(hop)].name, self.side(hop).name)
    }

    /// `Customer.name`.
    pub fn spell_field(&self, field: FieldId) -> String {
        format!("{}.{}", self[self[field].entity].name, self[field].name)
    }

    /// `lines.product`.
    pub fn spell_route(&self, route: &[Hop]) -> String {
        route.iter().map(|hop| self.side(*hop).name.as_str()).collect::<Vec<_>>().join(".")
    }

    /// `customer.name`.
    pub fn spell(&self, path: &Path) -> String {
        let dot = if path.hops.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.spell_route(&path.hops), self[path.field].name)
    }

    /// `day(placed_at)`. Folded text goes by the name of its field.
    pub fn spell_term(&self, term: &Term) -> String {
        let path = self.spell(&self.unfolded(&term.path));
        term.truncate.map_or(path.clone(), |unit| format!("{}({path})", unit.name()))
    }
}

impl Path {
    /// The field or reference of the record itself by which it starts.
    pub fn first_part(&self) -> super::KeyPart {
        self.hops.first().map_or(super::KeyPart::Field(self.field), |hop| super::KeyPart::Reference(*hop))
    }
}
