//! A reviewed layout beside the modeler's own design.

use super::page::Page;
use super::table::Column::{Figure, Words};
use super::table::Table;
use super::words::{bytes, counted, dollars, latency, rate};
use super::{Options, render};
use crate::design::{Access, Design, PatternReport, Severity};

/// What [`render`] gives for `reviewed`, then its totals beside those of `own`, and the patterns that the two serve
/// differently. `own` is the modeler's design for the same model.
pub fn render_review(reviewed: &Design, own: &Design, options: Options) -> String {
    let mut page = Page::new(options.width);
    let mut totals = Table::new([Words("measure"), Figure("reviewed"), Figure("own design")]);
    let mut row = |name: &str, figure: &dyn Fn(&Design) -> String| {
        totals.row([name.to_owned(), figure(reviewed), figure(own)], String::new());
    };
    let found =
        |design: &Design, severity| design.findings.iter().filter(|it| it.severity == severity).count().to_string();
    let each_second = |design: &Design, of: fn(&PatternReport) -> f64| {
        rate(design.patterns().map(|it| it.calls_per_s * of(it)).sum())
    };
    row("requests", &|design| each_second(design, |it| it.requests as f64));
    row("rows examined", &|design| each_second(design, |it| it.records_examined.unwrap_or(0.0)));
    row("rows written", &|design| each_second(design, |it| it.records_written.unwrap_or(0.0)));
    if reviewed.totals.monthly_usd.is_some() {
        row("a month", &|design| design.totals.monthly_usd.map(dollars).unwrap_or_default());
    }
    row("size", &|design| bytes(design.totals.bytes));
    row("structures", &|design| design.structures.len().to_string());
    row("errors", &|design| found(design, Severity::Error));
    row("warnings", &|design| found(design, Severity::Warning));
    totals.write(&mut page, "Beside nosql-model's own design");
    if reviewed.patterns().any(|pattern| pattern.access == Access::Unserved) {
        page.paragraph("  ", "The reviewed figures leave out the patterns that can't be served.");
    }

    let mut patterns = Table::new([Words("pattern"), Words("reviewed"), Words("own design")]);
    let pairs = reviewed.patterns().zip(own.patterns());
    for (theirs, ours) in pairs.filter(|(a, b)| (a.access, a.requests) != (b.access, b.requests)) {
        patterns.row([theirs.name.clone(), plan(theirs), plan(ours)], String::new());
    }
    patterns.write(&mut page, "Served differently");
    render(reviewed, options) + &page.finish()
}

/// What [`Designer::inspect`](crate::Designer::inspect) finds in a schema with no model.
pub fn render_inspection(design: &Design, options: Options) -> String {
    let mut page = Page::new(options.width);
    page.hanging("", 2, &format!("{} on {}: {}", design.model, design.target, super::verdict::faults(design)));
    let mut table = Table::new([Words("name"), Words("kind"), Words("partition key"), Words("sort key")]);
    for it in &design.structures {
        let kind = if it.name == it.container { it.kind.clone() } else { format!("{} of {}", it.kind, it.container) };
        table.row([it.name.clone(), kind, it.partition_key.join(", "), it.sort_key.join(", ")], String::new());
    }
    table.write(&mut page, "Structures");
    super::reasons::write_findings(&mut page, design, Severity::Note);
    page.heading(
        "Sizes, heat and plans take a model. `nosql-model import` makes one from the same files, for you to correct.",
    );
    page.finish()
}

fn plan(pattern: &PatternReport) -> String {
    let access = format!("{:?}", pattern.access).to_lowercase();
    match pattern.access {
        Access::Unserved => access,
        _ => format!("{access}, {}, {}", counted(pattern.requests as usize, "request"), latency(pattern.latency_ms)),
    }
}
