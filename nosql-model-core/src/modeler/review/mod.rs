//! Reviewing the layout in a file.

mod columns;
mod counters;
mod homes;
mod indexes;
mod meanings;
mod remarks;
pub(super) mod signed;
mod subject;
mod tables;
mod types;
mod vocabulary;
mod words;
mod written;

use remarks::Remarks;
use tables::Translation;

use super::Designer;
use crate::backend::Backend;
use crate::backend::native::{Lifetime, Name, NativeKey, NativeSchema};
use crate::design::rule::{Difference, DifferenceKind};
use crate::design::{Alternative, Decision, Design, DesignError, StructureReport};
use crate::estimate::Statistics;
use crate::model::Model;
use crate::model::diagnostic::DiagnosticKind::{Conflict, MissingKey, Syntax};
use crate::storage::layout::{Layout, LayoutFile};
use crate::storage::structure::Role;

/// An assumed table with up to this share of the calls and the bytes hardly changes a price. Our own judgement.
const NEGLIGIBLE: f64 = 0.01;

impl<B: Backend> Designer<B> {
    pub(super) fn review_file(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        let backend = self.backend(model)?;
        if file.text().trim_start().starts_with("```") {
            let (message, suggestion) = ("the file starts with a Markdown fence", "remove the lines of backticks");
            return Err(file.mistake(0..3, Syntax, message, suggestion).into());
        }
        if let Some(layout) =
            signed::layout(file.text()).filter(|_| file.parts().count() == 1 && file.meanings.is_empty())
        {
            // It may be of an earlier model, whose names the script can still be matched without.
            if let Ok(design) = self.review_written(&backend, model, &LayoutFile::new(file.name(), &layout)?) {
                return Ok(design);
            }
        }
        let is_layout = written::is_layout(file) && !signed::is_signed(file.text()) && file.parts().count() == 1;
        match (!is_layout).then(|| B::read_native(file)).flatten() {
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
        let mut design = self.report(backend, model, &layout, decisions, &remarks.differences)?;
        let expires =
            native.tables.iter().filter(|table| table.lifetime != Lifetime::Forever).map(|table| &table.name.text);
        let expires = Vec::from_iter(expires);
        for report in &mut design.structures {
            // It would be in nosql-model's own spelling, where the user has another.
            report.native.clear();
            let is_given = |container: &String| report.container.starts_with(&format!("{container}."));
            if report.container.ends_with(".ttl") && !expires.iter().copied().any(is_given) {
                report.name.insert_str(0, "assumed_");
            }
        }
        let is_unsure = |it: &Difference| match it.kind {
            DifferenceKind::MissingHome => design.weight_of(&it.subject) > NEGLIGIBLE,
            _ => it.kind == DifferenceKind::Guessed,
        };
        if remarks.differences.iter().any(is_unsure) {
            design.forget_prices();
        }
        Ok(design)
    }

    /// What a native schema shows by itself, with no model: its tables and indexes as `structures`, and its faults.
    pub fn inspect(&self, file: &LayoutFile) -> Result<Design, DesignError> {
        let native = B::read_native(file).ok_or_else(|| {
            let formats =
                B::NATIVE_FORMAT.map_or("a model".to_owned(), |format| format!("{format}, or else a model too"));
            file.mistake(
                0..0,
                MissingKey,
                "this is no schema that can be reviewed without a model",
                format!("give {formats}"),
            )
        })??;
        let mut design = Design::new(file.name(), B::TARGET);
        for table in &native.tables {
            let outline = |name: &Name, kind: &str, key: &NativeKey| StructureReport {
                name: name.text.clone(),
                container: table.name.text.clone(),
                kind: kind.to_owned(),
                partition_key: key.partition.iter().map(|name| name.text.clone()).collect(),
                sort_key: key
                    .sort
                    .iter()
                    .map(|(name, down)| name.text.clone() + if *down { " desc" } else { "" })
                    .collect(),
                ..StructureReport::default()
            };
            let kind = if table.identity.is_some() { "collection" } else { "table" };
            design.structures.push(StructureReport { role: Role::Home, ..outline(&table.name, kind, &table.key) });
            let indexes = table.indexes.iter();
            design.structures.extend(indexes.map(|it| StructureReport {
                unique: it.unique,
                ..outline(&it.name, it.kind.unwrap_or("index"), &it.key)
            }));
        }
        design.findings = [native.faults, native.doubts].concat();
        design.findings.sort_by_key(|finding| finding.severity);
        Ok(design)
    }
}

impl Design {
    /// The greater of a structure's shares of the bytes and of the calls.
    fn weight_of(&self, structure: &str) -> f64 {
        let Some(report) = self.structure(structure) else { return 1.0 };
        let using = self.patterns().filter(|pattern| pattern.uses.contains(&report.name));
        let calls = using.map(|it| it.calls_per_s).sum::<f64>() / self.patterns().map(|it| it.calls_per_s).sum::<f64>();
        calls.max(report.bytes / self.totals.bytes)
    }

    /// A price would be of structures that the schema may not have.
    fn forget_prices(&mut self) {
        (self.totals.monthly_usd, self.totals.bill) = (None, None);
        self.totals.cluster.iter_mut().for_each(|cluster| cluster.rental = None);
        self.structures.iter_mut().for_each(|structure| structure.monthly_usd = None);
        self.reads.iter_mut().chain(&mut self.writes).for_each(|pattern| pattern.monthly_usd = None);
        self.decisions.retain(|decision| decision.subject != "billing");
    }

    /// Puts first among a reviewed design's decisions, with the subject `layout`, what `own` would cost in its place.
    /// `own` is the modeler's design for the same model.
    pub fn set_beside(&mut self, own: &Design) {
        let mut decision = Decision::new("layout", "the layout under review", "it was given");
        let choice = "nosql-model's own design".to_owned();
        decision.rejected.push(Alternative { choice, cost: Some(own.totals.cost), ..Alternative::default() });
        self.decisions.insert(0, decision);
    }
}
