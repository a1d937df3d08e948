//! A comparison as text.

use super::Options;
use super::page::Page;
use super::table::Column::{Figure, Words};
use super::table::Table;
use super::words::{bytes, count};
use crate::compare::Comparison;
use crate::compare::wording::{average, engine, severity, tally};
use crate::design::Finding;

/// More would bury the comparison; its JSON has them all.
const RISKS_SHOWN: usize = 3;

/// The comparison for a person to read: the recommendation, the figures, the risks, the advice and the replays.
pub fn render_comparison(comparison: &Comparison, options: Options) -> String {
    let mut page = Page::new(options.width);
    let recommendation = &comparison.recommendation;
    page.hanging("", 2, &format!("{}: {} fits best", comparison.model, engine(&recommendation.target)));
    for reason in &recommendation.reasons {
        page.paragraph("  ", reason);
    }
    for other in &recommendation.rejected {
        page.hanging("  ", 4, &format!("Not {}: {}.", engine(&other.target), other.because));
    }
    for advice in &comparison.advice {
        page.heading(&advice.message);
        advice.reasons.iter().for_each(|reason| page.paragraph("  ", reason));
    }
    write_figures(&mut page, comparison);
    write_risks(&mut page, comparison);
    write_replays(&mut page, comparison);
    page.finish()
}

fn write_figures(page: &mut Page, comparison: &Comparison) {
    let mut table = Table::new([
        Words("engine"),
        Figure("served"),
        Figure("trips/read"),
        Figure("trips/write"),
        Figure("records/write"),
        Figure("storage"),
        Figure("a month"),
        Words("risks"),
    ]);
    for design in &comparison.designs {
        let cells = [
            engine(&design.target).to_owned(),
            format!("{}/{}", design.served, design.patterns),
            average(design.round_trips_per_read),
            average(design.round_trips_per_write),
            average(design.write_amplification),
            bytes(design.bytes),
            design.running_cost(),
            tally(&design.risks),
        ];
        table.row(cells, String::new());
    }
    table.write(page, "Side by side, at the horizon");
    comparison.resizing().iter().for_each(|note| page.paragraph("  ", note));
}

fn spell(finding: &Finding) -> String {
    format!("{}[{}] {}: {}", severity(finding.severity), finding.rule, finding.subject, finding.message)
}

fn write_risks(page: &mut Page, comparison: &Comparison) {
    for design in comparison.designs.iter().filter(|design| !design.risks.is_empty()) {
        page.heading(&format!("Risks on {}", engine(&design.target)));
        design.risks.iter().take(RISKS_SHOWN).for_each(|risk| page.hanging("  ", 4, &spell(risk)));
        if let more @ 1.. = design.risks.len().saturating_sub(RISKS_SHOWN) {
            page.paragraph("  ", &format!("and {more} more; see `design --target {}`", design.target));
        }
    }
}

fn write_replays(page: &mut Page, comparison: &Comparison) {
    let mut table =
        Table::new([Words("engine"), Figure("traffic"), Figure("storage"), Figure("a month"), Words("new risks")]);
    for replay in &comparison.replays {
        for step in &replay.steps {
            let (name, traffic) = (engine(&replay.target).to_owned(), format!("{}x", count(step.factor)));
            table.row([name, traffic, bytes(step.bytes), step.running_cost(), tally(&step.new_risks)], String::new());
        }
    }
    table.write(page, "The same layouts with more traffic");
    if !comparison.replays.is_empty() {
        page.heading("What breaks first");
    }
    for replay in &comparison.replays {
        let mut say = |outcome: String| page.hanging("  ", 4, &format!("{}, {outcome}", engine(&replay.target)));
        if replay.first_break.is_none() {
            say(replay.holds());
        }
        replay.breaks().for_each(|found| say(format!("{}: {}", found.when(), spell(&found.finding))));
    }
}
