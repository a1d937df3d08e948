//! The report on a model's designs: one HTML page that works offline, and Markdown with Mermaid for a pull request.
//!
//! ```
//! use nosql_model::Model;
//! use nosql_model::report::Report;
//!
//! let model = Model::from_yaml(
//!     "
//! entities: {Order: {count: 24M, fields: {id: uuid, total: decimal}}}
//! reads: {order: {from: Order, where: [id = :id], rate: 100/s}}
//! ",
//! )?;
//! let modelers = nosql_model::modelers();
//! let designs = modelers.iter().map(|modeler| modeler.design(&model)).collect::<Result<Vec<_>, _>>()?;
//! let report = Report::new(&model, &modelers, &designs)?;
//! assert!(report.html().starts_with("<!DOCTYPE html>"));
//! assert!(report.markdown().contains("```mermaid"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some kinds of figure are drawn for one engine only.
#![cfg_attr(
    not(all(feature = "mongo", feature = "dynamo", feature = "cassandra", feature = "redis")),
    allow(dead_code, unused_imports)
)]

// `content` and `physical` say what the report holds, as a `document` with no markup in it. `html` and `markdown`
// each write any document, and are the only places where text is escaped.
mod content;
mod document;
mod html;
mod markdown;
mod physical;

use crate::backend::{Artifact, Profile};
use crate::compare::{self, CompareError, Comparison, Replay};
use crate::modeler::DynModeler;
use crate::structure::Schema;
use crate::{Design, Model};

/// A model and its designs, set out for a review. The same input always gives the same text.
#[derive(Clone, Debug)]
pub struct Report {
    document: document::Document,
    comparison: Comparison,
}

/// One design, with all that is known of it.
struct ReportedDesign<'a> {
    model: &'a Model,
    design: &'a Design,
    profile: Option<Profile>,
    schema: Option<Schema>,
    modeler: &'a dyn DynModeler,
    is_recommended: bool,
    replay: Option<&'a Replay>,
}

impl Report {
    /// The report on one or more `designs` of `model`. Each needs the modeler of its target among `modelers`.
    pub fn new(model: &Model, modelers: &[Box<dyn DynModeler>], designs: &[Design]) -> Result<Self, CompareError> {
        let comparison = compare::compare(model, modelers, designs, &compare::Options::default())?;
        let mut subjects = Vec::new();
        for (at, design) in designs.iter().enumerate() {
            let modeler = compare::modeler_of(modelers, design)?;
            subjects.push(ReportedDesign {
                model,
                design,
                profile: modeler.profile(model).map_err(CompareError::of(design))?,
                schema: modeler.schema(model, &design.layout).map_err(CompareError::of(design))?,
                modeler,
                is_recommended: design.target == comparison.recommendation.target,
                replay: comparison.replays.get(at),
            });
        }
        Ok(Self { document: content::document(model, &comparison, &subjects), comparison })
    }

    /// The comparison that it shows.
    pub fn comparison(&self) -> &Comparison {
        &self.comparison
    }

    /// One page, with no script and nothing to fetch. It follows the reader's light or dark setting.
    pub fn html(&self) -> String {
        html::render(&self.document)
    }

    /// The same content as GitHub's Markdown, with the diagrams in Mermaid.
    pub fn markdown(&self) -> String {
        markdown::render(&self.document)
    }

    /// `report.html` and `report.md`.
    pub fn artifacts(&self) -> Vec<Artifact> {
        vec![Artifact::new("report.html", self.html()), Artifact::new("report.md", self.markdown())]
    }
}
