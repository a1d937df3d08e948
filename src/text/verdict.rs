//! The first lines: whether the design holds, and what it takes.

use super::page::Page;
use super::words::{bytes, counted, dollars};
use crate::design::{Access, Design, Severity};

pub(super) fn write(page: &mut Page, design: &Design) {
    page.hanging("", 2, &format!("{} on {}: {}; {}", design.model, design.target, served(design), faults(design)));

    let totals = &design.totals;
    let mut facts =
        vec![counted(design.structures.len(), "structure"), format!("{} before replication", bytes(totals.bytes))];
    facts.extend(totals.monthly_usd.map(|bill| format!("about {} a month", dollars(bill))));
    page.hanging("", 2, &facts.join(", "));
}

fn served(design: &Design) -> String {
    let all = design.patterns().count();
    match design.patterns().filter(|pattern| pattern.access == Access::Unserved).count() {
        0 if all == 1 => "its one pattern is served".to_owned(),
        0 => format!("all {all} patterns are served"),
        unserved => format!("{unserved} of {} can't be served", counted(all, "pattern")),
    }
}

pub(super) fn faults(design: &Design) -> String {
    let number = |severity| design.findings.iter().filter(|finding| finding.severity == severity).count();
    match (number(Severity::Error), number(Severity::Warning)) {
        (0, 0) => "no errors or warnings".to_owned(),
        (0, warnings) => format!("no errors, {}", counted(warnings, "warning")),
        (errors, 0) => counted(errors, "error"),
        (errors, warnings) => format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
    }
}
