//! Reviewing the layout in a file.

mod columns;
mod counters;
mod homes;
mod indexes;
mod meanings;
mod remarks;
mod subject;
mod tables;
mod vocabulary;
mod words;
mod written;

use remarks::Remarks;
use tables::Translation;

use super::Designer;
use crate::backend::Backend;
use crate::backend::native::NativeSchema;
use crate::design::{Alternative, Decision, Design, DesignError};
use crate::estimate::Statistics;
use crate::model::Model;
use crate::model::diagnostic::DiagnosticKind::{Conflict, Syntax};
use crate::storage::layout::{Layout, LayoutFile};

impl<B: Backend> Designer<B> {
    pub(super) fn review_file(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        let backend = self.backend(model)?;
        if file.text().trim_start().starts_with("```") {
            let (message, suggestion) = ("the file starts with a Markdown fence", "remove the lines of backticks");
            return Err(file.mistake(0..3, Syntax, message, suggestion).into());
        }
        match (!written::is_layout(file)).then(|| B::read_native(file)).flatten() {
            Some(native) => self.review_native(&backend, model, file, &native?),
            None => self.review_written(&backend, model, file),
        }
    }

    fn review_written(&self, backend: &B, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        let mut written = written::read::<B::Binding>(file, model, B::NATIVE_FORMAT)?;
        if let Some((name, _)) = file.meanings.first() {
            let message = format!("`{name}` is given a meaning, and a layout file has only the model's names");
            return Err(file.mistake(0..0, Conflict, message, "leave out `--map`").into());
        }
        let mut remarks = Remarks::default();
        // A binding would lack what is added.
        if written.layout.binding.is_none() {
            let definitions = written.definitions(model);
            homes::missing_homes(model, backend, &definitions, &mut written.layout.structures, &mut remarks);
        }
        let design = self.report(backend, model, &written.layout, remarks.decisions, &remarks.differences);
        design.map_err(|error| match error {
            DesignError::Layout(error) => written.place(file, &error).into(),
            other => other,
        })
    }

    fn review_native(
        &self,
        backend: &B,
        model: &Model,
        file: &LayoutFile,
        native: &NativeSchema,
    ) -> Result<Design, DesignError> {
        let Translation { mut structures, mut origins, remarks } = tables::translate(file, native, model, backend)?;
        let statistics = Statistics::new(model);
        let unbound = |structures| Layout { journal: native.journal, ..Layout::unbound(structures, Vec::new()) };

        // An index that only makes rows expire is one that the backend adds by itself.
        let layout = unbound(structures.clone());
        let schema = layout.schema(model, backend)?;
        let used = self.bind(backend, &statistics, &schema, &layout)?.assessment.used;
        for (id, structure) in schema.structures().collect::<Vec<_>>().into_iter().rev() {
            let expires =
                origins[id.index()].as_ref().and_then(|origin| origin.index).is_some_and(|index| index.expires);
            if expires && structure.base.is_some() && !structure.shape.expiry.is_empty() && !used.contains(&id) {
                structures.remove(id.index());
                origins.remove(id.index());
            }
        }

        let mut layout = unbound(structures);
        let schema = layout.schema(model, backend)?;
        let usage = self.bind(backend, &statistics, &schema, &layout)?.usage;
        let binding = backend.bind_native(&schema, &usage, &origins);
        let refusal = backend.codec(&schema, &binding).err();
        layout.binding = refusal.is_none().then_some(binding);
        let renamed = refusal.map(|error| {
            Decision::new(error.place, "shown under nosql-model's own names and containers", error.problem)
        });
        let decisions = remarks.decisions.into_iter().chain(renamed).collect();
        self.report(backend, model, &layout, decisions, &remarks.differences)
    }
}

impl Design {
    /// Puts first among a reviewed design's decisions, with the subject `layout`, what `own` would cost in its place.
    /// `own` is the modeler's design for the same model.
    pub fn set_beside(&mut self, own: &Design) {
        let mut decision = Decision::new("layout", "the layout under review", "it was given");
        let choice = "nosql-model's own design".to_owned();
        decision.rejected.push(Alternative { choice, cost: Some(own.totals.cost), ..Alternative::default() });
        self.decisions.insert(0, decision);
    }
}
