//! The journal: where a write that its engine can't keep right alone holds its locks, and then its changes.
//!
//! A row is a lock, a call's entry or note, or a further part of one of those. `execute/journal` has the protocol.

use super::{Column, Role, Row, Schema, Shape, Source, Structure, StructureId};
use crate::model::value::{Type, Value};
use crate::model::{Consistency, EntityId};
use crate::storage::profile::{Capabilities, Stamps};
use crate::storage::request::{Edit, Fetch, Guard, Mutation};

/// The name of a layout's journal, as a structure, table or collection.
pub const JOURNAL: &str = "nosql_model_journal";

/// The attempt at a call that a row belongs to.
pub(crate) const HOLDER: usize = 1;
/// In an entry, how many of its changes have been made. Absent until it is committed.
pub(crate) const DONE: usize = 2;
/// In a lock, how many its holder takes. In an entry, its further parts.
pub(crate) const COUNT: usize = 3;
pub(crate) const BODY: usize = 4;
/// Only on an engine with [`Stamps::Clock`].
pub(crate) const WRITTEN_AT: usize = 5;

impl Structure {
    /// A journal's rows are of no entity, so any will do.
    pub(crate) fn journal(entity: EntityId, capabilities: &Capabilities) -> Self {
        let column = |name: &str, ty, nullable| Column {
            name: name.to_owned(),
            source: Source::Journal,
            ty,
            nullable,
            unread: false,
            is_legible: false,
        };
        let mut columns = vec![
            column("id", Type::String, false),
            column("holder", Type::String, false),
            column("done", Type::Int, true),
            column("size", Type::Int, true),
            column("body", Type::String, true),
        ];
        if capabilities.stamps == Stamps::Clock {
            columns.push(Column { source: Source::WriteTime, ..column("written_at", Type::Int, true) });
        }
        let shape = Shape {
            entity,
            expands: Vec::new(),
            filter: Vec::new(),
            columns,
            partition_len: usize::from(!capabilities.unpartitioned),
            descending: vec![false; usize::from(capabilities.unpartitioned)],
            grouped: false,
            guarded: false,
            form: super::Form::Rows,
            expiry: Vec::new(),
        };
        let (name, role) = (JOURNAL.to_owned(), Role::Derived);
        Self { name, role, shape, base: None, kind: None, unique: false, counter: false, unread: true }
    }
}

/// Makes the requests to a journal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Journal {
    pub(crate) id: StructureId,
    width: usize,
}

impl Journal {
    pub(crate) fn of(schema: &Schema) -> Option<Self> {
        schema.journal().map(|id| Self { id, width: schema[id].shape.columns.len() })
    }

    fn row(self, id: &Value, holder: &Value) -> Row {
        let mut row = vec![id.clone(), holder.clone()];
        row.resize(self.width, Value::Null);
        row
    }

    pub(crate) fn fetch(self) -> Fetch {
        Fetch::new(self.id, (0..self.width).collect(), Consistency::Strong)
    }

    /// Takes a lock or opens an entry, unless another has.
    pub(crate) fn take(self, id: &Value, holder: &Value, count: Value) -> Mutation {
        let mut row = self.row(id, holder);
        row[COUNT] = count;
        Mutation::new(self.id, row, Edit::Put { replaces: false }, Guard::Absent)
    }

    /// Removes a row if it is the holder's.
    pub(crate) fn release(self, id: &Value, holder: &Value) -> Mutation {
        Mutation::new(self.id, self.row(id, holder), Edit::Delete, Guard::Matches(vec![(HOLDER, holder.clone())]))
    }

    /// Removes an entry if it is the holder's, and not committed.
    pub(crate) fn close(self, id: &Value, holder: &Value) -> Mutation {
        Mutation { guard: Self::at(holder, Value::Null), ..self.release(id, holder) }
    }

    /// Sets columns of an entry that has got as far as `done`.
    pub(crate) fn advance(self, id: &Value, holder: &Value, done: Value, values: Vec<(usize, Value)>) -> Mutation {
        let (mut row, set) = (self.row(id, holder), values.iter().map(|(at, _)| *at).collect());
        values.into_iter().for_each(|(at, value)| row[at] = value);
        Mutation::new(self.id, row, Edit::Update { set, add: Vec::new() }, Self::at(holder, done))
    }

    /// Stores a note or a further part, or with no `body` removes it.
    pub(crate) fn part(self, id: &Value, holder: &Value, body: Option<&str>) -> Mutation {
        let mut row = self.row(id, holder);
        row[BODY] = body.map(Value::from).unwrap_or_default();
        Mutation::new(self.id, row, body.map_or(Edit::Delete, |_| Edit::Put { replaces: true }), Guard::None)
    }

    fn at(holder: &Value, done: Value) -> Guard {
        Guard::Matches(vec![(HOLDER, holder.clone()), (DONE, done)])
    }
}
