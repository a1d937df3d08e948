//! A whole write in one request, for which the engine finds the row and tells what became of it.

use super::request::{Mutation, Slice};
use super::structure::{Row, StructureId};
use crate::model::value::Value;

/// An update or delete of rows of one structure, made at once. It leaves a row alone that has expired or fails the
/// guard. [`Reply::Rows`](super::request::Reply::Rows) answers it with each row that it changed, in any order: as it
/// left it, or as it was before a delete.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Modification {
    /// The change, under a [`Guard::Matches`](super::request::Guard::Matches). Only the values that it names count,
    /// and the key unless there is a `pick`. It may set the expiry column of a structure that has only one.
    pub mutation: Mutation,
    /// Finds the rows in place of a key. It comes with a guard that tests nothing, and where rows expire only to [clear blindly](Clears::Blindly).
    pub pick: Option<Pick>,
    /// The row to store if none has the key. It has the values that the mutation sets, adds and tests for equality.
    pub creation: Option<Row>,
    /// Changes to lists and sets that the update doesn't set, each with its column.
    pub elements: Vec<(usize, Elements)>,
    /// The columns wanted, ascending. Others may come back as [`Value::Null`].
    pub returning: Vec<usize>,
}

/// Some of the rows of a slice.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pick {
    /// The changed structure, or an index of it.
    pub structure: StructureId,
    /// The run, which has no `start`.
    pub slice: Slice,
    /// Whether to go against the stored order.
    pub reverse: bool,
    /// Which of them.
    pub share: Picked,
}

/// The rows that a [`Pick`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picked {
    /// The first so many.
    First(usize),
    /// All after the first so many.
    Beyond(usize),
    /// All of them, for a delete that returns no column. [`Reply::Counts`](super::request::Reply::Counts) answers it.
    All,
}

/// A change to a list or set, given a list of at least one element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Elements {
    /// Appends to a list, or adds to a set. A row whose set has one of them already is left alone.
    Add(Value),
    /// Removes each wherever it is.
    Remove(Value),
}

/// The [modifications](Modification) that an engine takes. By default it takes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Modifications {
    /// It changes a row by its key. All else here needs this, but for `clears`.
    pub by_key: bool,
    /// It returns columns.
    pub returning: bool,
    /// It takes a creation.
    pub creations: bool,
    /// It changes lists and sets, other than of bytes.
    pub elements: bool,
    /// The most rows that it picks to update.
    pub picked_updates: usize,
    /// The most rows that it picks to delete.
    pub picked_deletes: usize,
    /// It deletes the rows [beyond](Picked::Beyond) the first.
    pub trims: bool,
    /// Whether it deletes [all](Picked::All) the rows of a run.
    pub clears: Clears,
}

/// How an engine deletes a whole run of rows, without going through them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clears {
    /// It can't.
    #[default]
    None,
    /// It can't tell how many there were, and answers with no count. The run is never an index's, and may expire.
    Blindly,
    /// It counts them.
    Counting,
}

impl Modification {
    /// A change by key that returns nothing.
    pub fn new(mutation: Mutation) -> Self {
        Self { mutation, pick: None, creation: None, elements: Vec::new(), returning: Vec::new() }
    }
}

impl Modifications {
    /// Whether it can pick so much for a delete, or else for an update.
    pub(crate) fn can_pick(&self, share: Picked, deletes: bool) -> bool {
        match share {
            Picked::First(limit) => limit <= if deletes { self.picked_deletes } else { self.picked_updates },
            Picked::Beyond(_) => deletes && self.trims,
            Picked::All => deletes && self.clears != Clears::None,
        }
    }
}
