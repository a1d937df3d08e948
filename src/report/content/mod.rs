//! What the report holds, in the order in which a reviewer needs it.

mod catalogue;
mod charts;
mod checklist;
mod comparison;
mod engine;
mod entities;
mod lead;
mod running;

use super::ReportedDesign;
use super::document::{Document, Text, Tone};
use crate::Model;
use crate::compare::Comparison;
use crate::compare::wording::{severity, tally};
use crate::design::{Finding, Severity};

pub(super) fn document(model: &Model, comparison: &Comparison, subjects: &[ReportedDesign<'_>]) -> Document {
    let mut sections = vec![comparison::section(comparison), catalogue::section(model), entities::section(model)];
    sections.extend(subjects.iter().map(engine::section));
    let footnote = format!(
        "Made by nosql-model {}. Figures are estimates, not measurements: sizes for the horizon of {}, before \
         compression and replication unless they say otherwise, and heat with every pattern at its peak.",
        env!("CARGO_PKG_VERSION"),
        model.horizon()
    );
    Document {
        title: model.name().to_owned(),
        subtitle: lead::subtitle(model),
        lead: lead::blocks(model, comparison, subjects),
        sections,
        footnote: footnote.into(),
    }
}

/// The tone of the worst finding, and how many errors and warnings there are.
fn verdict(findings: &[Finding]) -> (Tone, String) {
    match findings.iter().map(|finding| finding.severity).min() {
        Some(worst) if worst <= Severity::Warning => (worst.into(), tally(findings)),
        _ => (Tone::Good, "no errors or warnings".to_owned()),
    }
}

fn severity_badge(finding: &Finding) -> Text {
    Text::badge(finding.severity.into(), severity(finding.severity))
}

/// `hot-record` in `lot`.
fn fault(finding: &Finding) -> Text {
    Text::code(&finding.rule).then(" in ").then(Text::code(&finding.subject))
}

/// A message as a sentence.
fn sentence(message: &str) -> Text {
    // Only a plain word can be told from a name, whose case must stay.
    const OPENERS: [&str; 17] = [
        "deletes", "expiry", "if", "it", "its", "at", "the", "a", "an", "each", "one", "no", "what", "nothing", "all",
        "they", "every",
    ];
    let mut words = message.to_owned();
    if message.split(' ').next().is_some_and(|first| OPENERS.contains(&first)) {
        words[..1].make_ascii_uppercase();
    }
    Text::prose(&if words.ends_with('.') || words.is_empty() { words } else { words + "." })
}
