//! What a backend adds so that data can move into its layouts, and on from one to the next.

use super::Backend;
use crate::model::value::{Timestamp, Value};
use crate::storage::codec::{Artifact, CodecError};
use crate::storage::engine::Usage;
use crate::storage::structure::{Schema, StructureId};

/// A backend whose stored layouts can be filled in bulk, and changed.
pub trait Evolving: Backend {
    /// What a driver sends to change the schema. Sending it again must do no harm.
    type Statement: Clone;

    /// Whether an [alteration](Evolving::alterations) takes a dropped structure's rows with it.
    const DROPS_ROWS: bool;
    /// Whether one takes a dropped column's values with it.
    const DROPS_COLUMNS: bool;

    /// A binding that leaves each structure where the first of `earlier` that names it has it, if it can stay there.
    /// Nothing else gets a place that any of them uses.
    fn bind_beside(&self, schema: &Schema, usage: &[Usage], earlier: &[&Self::Binding]) -> Self::Binding;

    /// Whether two structures with the same logical key are in one place, and store their common columns alike.
    fn shares_rows(earlier: (&Self::Codec, StructureId), later: (&Self::Codec, StructureId)) -> bool;

    /// What turns the `earlier` schema, or none, into the `later` one, in order.
    fn alterations(earlier: Option<&Self::Codec>, later: &Self::Codec) -> Vec<Alteration<Self::Statement>>;

    /// A file for the engine's own shell that sends a statement. Its name is only the extension.
    fn script(codec: &Self::Codec, statement: &Self::Statement) -> Artifact;

    /// A row in the format of the engine's bulk loader: the name of its file, and its bytes there.
    fn bulk_row(
        codec: &Self::Codec,
        structure: StructureId,
        row: &[Value],
        now: Timestamp,
    ) -> Result<(String, Vec<u8>), CodecError>;

    /// A shell script that gives those files to the bulk loader.
    fn bulk_script(codec: &Self::Codec, files: &[String]) -> Artifact;
}

/// One change to a schema, which is a deployment of its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alteration<Statement> {
    /// What it does, as in "create the table order".
    pub summary: String,
    /// What makes it.
    pub statement: Statement,
    /// Whether it loses data.
    pub is_destructive: bool,
    /// The structures of the earlier layout that it takes rows or columns from.
    pub removes: Vec<StructureId>,
}

impl<Statement> Alteration<Statement> {
    /// One that loses nothing.
    pub fn new(summary: impl Into<String>, statement: Statement) -> Self {
        Self { summary: summary.into(), statement, is_destructive: false, removes: Vec::new() }
    }

    /// One that loses data.
    pub fn destructive(summary: impl Into<String>, statement: Statement) -> Self {
        Self { is_destructive: true, ..Self::new(summary, statement) }
    }

    /// Says that it takes rows or columns from this structure of the earlier layout.
    #[must_use]
    pub fn removing(mut self, structure: StructureId) -> Self {
        self.removes.push(structure);
        self
    }
}
