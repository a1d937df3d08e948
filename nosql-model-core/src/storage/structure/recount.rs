//! Totals that a stream's worker counts again from their records.

use super::{Column, Form, Role, Shape, Source, Structure, Total};
use crate::model::value::Value;
use crate::model::{EntityId, Model};

impl Shape {
    /// A stream gives only a record's key, so that has to tell its group.
    pub(super) fn can_recount(&self, model: &Model) -> bool {
        let (key, totals) = self.columns.split_at(self.key_len());
        let own = model.record_paths(self.entity);
        let is_own = |column: &Column| match &column.source {
            Source::Total(Total::Present(_)) => false,
            Source::Total(total) => total.path().is_none_or(|path| path.hops.is_empty()),
            _ => false,
        };
        !totals.is_empty()
            && totals.iter().all(is_own)
            && key.iter().all(|column| column.path().is_some_and(|path| model[self.entity].key.contains(path)))
            && self.filter.iter().all(|condition| own.contains(&condition.term.path))
            && self.expiry_sources(model, None).is_empty()
    }

    /// The key of the group that the record with this key counts in, or would.
    pub(crate) fn group_for(&self, model: &Model, record: &[Value]) -> Option<Vec<Value>> {
        let at = |column: &Column| model[self.entity].key.iter().position(|path| column.path() == Some(path));
        self.columns[..self.key_len()].iter().map(|column| record.get(at(column)?).cloned()).collect()
    }
}

impl Structure {
    /// Whether it has a row for each record of `entity`, whose changes a stream can thus give.
    pub(crate) fn is_followable(&self, entity: EntityId) -> bool {
        let Shape { expands, form, .. } = &self.shape;
        self.role == Role::Home && self.shape.entity == entity && expands.is_empty() && !matches!(form, Form::Packed(_))
    }
}
