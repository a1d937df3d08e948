//! Counters: incremented fields that live apart from their record, so that they can be added to blindly and spread.

use std::collections::BTreeSet;

use super::{Content, Shape, Source, Structure, Total, expiry_sources, identity_paths, paths};
use crate::model::value::Type;
use crate::model::{Action, Change, FieldId, KeyPart, Model, Path, Write};

impl Model {
    /// Why `field` can't live in a counter, if it can't.
    pub(crate) fn uncountable(&self, id: FieldId) -> Option<&'static str> {
        let field = &self[id];
        let is_set =
            |change: &Change| matches!(change, Change::Update { set, .. } if set.contains(&KeyPart::Field(id)));
        let is_required = self.actions().flat_map(Action::require_tests).any(|c| c.term.path.field == id);
        match () {
            // A sum of floats depends on the order of its terms.
            () if !matches!(field.ty, Type::Int | Type::Decimal { .. }) => Some("it is no int or decimal"),
            () if field.optional || self.is_key_field(id) => Some("it is optional, or part of a key"),
            () if !expiry_sources(self, field.entity).is_empty() => Some("its records expire"),
            () if self.updaters(id).flat_map(Write::actions).any(|action| is_set(&action.change)) => {
                Some("a write sets it")
            }
            () if is_required => Some("a write's `require` checks it"),
            () if self.actions().any(|action| action.returning.contains(&Path::own(id))) => Some("a write returns it"),
            () if self.actions().any(|action| action.order.iter().any(|(path, _)| path.field == id)) => {
                Some("a write takes records in its order")
            }
            () => None,
        }
    }
}

impl Structure {
    /// The fields that live here, if it is a [counter](Structure::counter).
    pub fn counted(&self) -> impl Iterator<Item = FieldId> {
        self.shape.columns.iter().filter(|_| self.counter).filter_map(|column| match &column.source {
            Source::Total(Total::Sum(path)) => Some(path.field),
            _ => None,
        })
    }
}

impl Shape {
    /// The paths that tell its rows apart: its entity's key, and the keys of the relatives that it expands.
    pub fn identity(&self, model: &Model) -> Vec<Path> {
        identity_paths(model, self.entity, &self.expands)
    }

    /// How many shards its key has, if it has any.
    pub fn shards(&self) -> Option<u32> {
        self.columns.iter().find_map(|column| match column.source {
            Source::Shard { count, .. } => Some(count),
            _ => None,
        })
    }

    /// Whether its rows, or their embeds, hold or are filtered by `field`.
    pub(crate) fn depends_on(&self, field: FieldId) -> bool {
        let mut used = self.columns.iter().flat_map(paths).chain(self.filter.iter().map(|c| &c.term.path));
        used.any(|path| path.field == field)
            || self.columns.iter().filter_map(|column| column.embed()).any(|embed| embed.shape.depends_on(field))
    }
}

impl Content {
    /// Stops storing `fields`, at any depth, and returns those that it did store.
    pub(crate) fn omit(&mut self, fields: &BTreeSet<FieldId>) -> Vec<FieldId> {
        let own = self.stores.extract_if(.., |path| fields.contains(&path.field)).map(|path| path.field);
        own.chain(self.embeds.iter_mut().flat_map(|embed| embed.content.omit(fields))).collect()
    }
}
