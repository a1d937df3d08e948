//! What needs attention, why each choice was made, and what was assumed. What several entries share is said once.

use super::page::Page;
use super::words::{counted, grouped};
use crate::design::{Alternative, Design, Severity};

/// More would bury the design; its JSON has them all.
const ASSUMPTIONS_SHOWN: usize = 8;

/// Writes the findings that are at least as bad as `mildest`.
pub(super) fn write_findings(page: &mut Page, design: &Design, mildest: Severity) {
    let findings = design.findings.iter().filter(|finding| finding.severity <= mildest);
    let mut groups = grouped(findings, |finding| (finding.severity, &finding.rule, &finding.fix));
    groups.sort_by_key(|((severity, ..), _)| *severity);
    if !groups.is_empty() {
        page.heading("Findings");
    }
    for (position, ((severity, rule, fix), findings)) in groups.into_iter().enumerate() {
        page.entry(position);
        let severity = match severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        page.paragraph("  ", &format!("{severity}[{rule}]"));
        for finding in findings {
            page.hanging("    ", 6, &format!("{}: {}", finding.subject, finding.message));
        }
        if !fix.is_empty() {
            page.paragraph("    fix: ", fix);
        }
    }
}

pub(super) fn write_decisions(page: &mut Page, design: &Design) {
    if !design.decisions.is_empty() {
        page.heading("Reasons");
    }
    let groups = grouped(&design.decisions, |decision| (&decision.because, decision.rejected.first()));
    for (position, ((because, runner_up), decisions)) in groups.into_iter().enumerate() {
        page.entry(position);
        for (choice, alike) in grouped(decisions, |decision| &decision.choice) {
            let subjects: Vec<_> = alike.iter().map(|decision| decision.subject.as_str()).collect();
            page.hanging("  ", 4, &format!("{}: {choice}", subjects.join(", ")));
        }
        page.paragraph("      why: ", because);
        if let Some(alternative) = runner_up {
            page.paragraph("      not: ", &rejection(alternative, because));
        }
    }
}

fn rejection(alternative: &Alternative, because: &str) -> String {
    match alternative.broke.as_ref().filter(|broke| !because.contains(*broke)) {
        Some(broke) => format!("{}, since {broke}", alternative.choice),
        None => alternative.choice.clone(),
    }
}

pub(super) fn write_immutable(page: &mut Page, design: &Design) {
    if !design.immutable.is_empty() {
        page.heading("Keys assume that these never change");
    }
    for (structures, alike) in grouped(&design.immutable, |it| &it.structures) {
        let subjects = Vec::from_iter(alike.iter().map(|it| it.subject.as_str()));
        page.hanging("  ", 4, &format!("{}, in {}", subjects.join(", "), structures.join(", ")));
    }
}

pub(super) fn write_assumptions(page: &mut Page, design: &Design) {
    if design.assumptions.is_empty() {
        return;
    }
    page.heading("Assumed, where the model is silent");
    for assumption in design.assumptions.iter().take(ASSUMPTIONS_SHOWN) {
        page.hanging("  ", 4, &format!("{}: {}", assumption.subject, assumption.value));
    }
    if let more @ 1.. = design.assumptions.len().saturating_sub(ASSUMPTIONS_SHOWN) {
        page.paragraph("  ", &format!("and {}, in the design's JSON", counted(more, "other")));
    }
}
