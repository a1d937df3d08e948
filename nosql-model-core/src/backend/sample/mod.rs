//! Believable sample data for a layout, and one example of each pattern on that data.
//!
//! The records depend on the model alone, so every engine gets the same ones. They are loaded, and the examples are
//! run, by the layout's executor over a store in memory: a script prints the requests that an application sends.

mod document;
#[cfg(feature = "design")]
mod generate;
#[cfg(feature = "design")]
mod recorder;
mod script;

pub use script::Shell;

use crate::execute::call::{Call, Record};
use crate::model::value::Timestamp;
use crate::storage::request::{Edit, Guard, Mutation, Request};
use crate::storage::structure::{Row, Schema, StructureId};

/// What a layout holds for a few believable records, and its requests for one call of each pattern.
///
/// Get it from [`Deployment::samples`](crate::Deployment::samples).
#[derive(Clone, Debug)]
pub struct Samples {
    schema: Schema,
    now: Timestamp,
    /// One for each structure: its rows, and the edit that stores one of them.
    stored: Vec<(Vec<Row>, Edit)>,
    gaps: Vec<String>,
    examples: Vec<Example>,
}

/// One call of a read or write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Example {
    /// The pattern's name.
    pub name: String,
    /// The pattern's description.
    pub about: Option<String>,
    /// What the caller gives.
    pub call: Call,
    /// The requests, in order.
    pub steps: Vec<Step>,
    /// Whether a client also sends requests to the journal, which the steps leave out.
    pub uses_journal: bool,
    /// What comes of it.
    pub ending: Ending,
}

/// What comes of an [`Example`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// A read returns these records.
    Returned(Vec<Record>),
    /// A write applies.
    Applied,
    /// There is no example, for this reason.
    Skipped(String),
}

/// One request of an [`Example`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// Its round trip, from 1. The steps of one round can be sent at once.
    pub round: usize,
    /// The request.
    pub request: Request,
    /// The rows that it finds, counts or changes.
    pub rows: usize,
    /// How many more keys, slices or updates the whole request has. They meet no row, so an example leaves them out.
    pub left_out: usize,
    /// Whether a stream's worker sends it, after the call has returned.
    pub by_worker: bool,
}

impl Samples {
    /// The structures.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The fixed instant at which the samples are loaded and the examples run.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// A structure's rows, or an index's entries, before any example of a write, in ascending order of their keys.
    pub fn rows(&self, structure: StructureId) -> &[Row] {
        self.stored.get(structure.index()).map_or(&[], |(rows, _)| rows)
    }

    /// What stores a structure's rows in an empty database. An index needs nothing.
    pub fn mutations(&self, structure: StructureId) -> Vec<Mutation> {
        let stored = self.stored.get(structure.index()).filter(|_| self.schema[structure].base.is_none());
        let Some((rows, edit)) = stored else { return Vec::new() };
        rows.iter().map(|row| Mutation::new(structure, row.clone(), edit.clone(), Guard::None)).collect()
    }

    /// A sentence for each kind of record that is missing, as when the layout can't store it.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    /// An example of each read, and then of each write, which finds the data as the one before it left it.
    pub fn examples(&self) -> &[Example] {
        &self.examples
    }
}
