//! The model that the search works on, whose ids follow its figures and not its names.
//!
//! The order of ids breaks every tie and so can decide between local optima. Only declarations that are alike in each figure
//! and each use keep the order of their names.

mod mentions;
mod order;

use self::mentions::{Id, Walk};
use crate::model::{Changes, Count, EntityId, FieldId, Hop, Model, Rate, RelationshipId};
use crate::planner::policy::{CopyCandidate, EmbedCandidate, Policies, Verdict};
use crate::storage::profile::Limits;
use crate::storage::structure::Definition;

/// A number for each entity, field and relationship, by its id.
struct Numbers {
    entities: Vec<u32>,
    fields: Vec<u32>,
    relationships: Vec<u32>,
}

impl Numbers {
    fn inverse(&self) -> Self {
        let inverse = |numbers: &[u32]| {
            let mut places = Vec::from_iter(0..numbers.len() as u32);
            places.sort_by_key(|at| numbers[*at as usize]);
            places
        };
        Self {
            entities: inverse(&self.entities),
            fields: inverse(&self.fields),
            relationships: inverse(&self.relationships),
        }
    }

    fn walk(&self) -> Walk<impl FnMut(&str, Id<'_>)> {
        Walk::new(|_: &str, id: Id<'_>| match id {
            Id::Entity(id) => *id = EntityId(self.entities[id.index()]),
            Id::Field(id) => *id = FieldId(self.fields[id.index()]),
            Id::Relationship(id) => *id = RelationshipId(self.relationships[id.index()]),
        })
    }
}

pub(super) struct Renumbered<'a> {
    /// Nothing can be looked up by name in it.
    pub(super) model: Model,
    stated: &'a Model,
    policies: &'a Policies,
    new: Numbers,
    old: Numbers,
}

fn arranged<T: Clone>(items: &[T], order: &[u32]) -> Vec<T> {
    order.iter().map(|at| items[*at as usize].clone()).collect()
}

impl<'a> Renumbered<'a> {
    pub(super) fn new(stated: &'a Model, policies: &'a Policies) -> Self {
        let [entities, fields, relationships, reads, writes] = order::of(stated);
        let mut model = Model {
            name: stated.name.clone(),
            about: None,
            horizon: stated.horizon,
            entities: arranged(&stated.entities, &entities),
            fields: arranged(&stated.fields, &fields),
            relationships: arranged(&stated.relationships, &relationships),
            reads: arranged(&stated.reads, &reads),
            writes: arranged(&stated.writes, &writes),
            pins: stated.pins.clone(),
            targets: stated.targets.clone(),
            changes: Changes::default(),
        };
        let old = Numbers { entities, fields, relationships };
        let new = old.inverse();
        new.walk().model(&mut model);
        model.changes = Changes::of(&model);
        Self { model, stated, policies, new, old }
    }

    pub(super) fn field(&self, stated: FieldId) -> FieldId {
        FieldId(self.new.fields[stated.index()])
    }

    pub(super) fn definition(&self, mut stated: Definition) -> Definition {
        self.new.walk().definition(&mut stated);
        stated
    }

    pub(super) fn as_stated(&self, mut definition: Definition) -> Definition {
        self.old.walk().definition(&mut definition);
        definition
    }

    /// A policy may have kept ids of the stated model, so it is asked in those.
    pub(super) fn judge_copy(&self, field: FieldId, into: EntityId, changes: Rate) -> Verdict {
        let (field, into) = (FieldId(self.old.fields[field.index()]), EntityId(self.old.entities[into.index()]));
        self.policies.denormalization.judge(&CopyCandidate { model: self.stated, field, into, changes })
    }

    pub(super) fn judge_embed(&self, limits: &Limits, hop: Hop, most: Count, is_home: bool) -> Verdict {
        let hop = Hop { relationship: RelationshipId(self.old.relationships[hop.relationship.index()]), ..hop };
        self.policies.embedding.judge(&EmbedCandidate { model: self.stated, limits, hop, most, is_home })
    }
}
