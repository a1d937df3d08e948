//! The designs against each other, against other kinds of store, and against more traffic.

use super::{fault, sentence, severity_badge, verdict};
use crate::compare::wording::{average, engine};
use crate::compare::{Comparison, Replay, ReplayStep};
use crate::report::document::{Block, Section, Table, Text, Tone, figure, words};
use crate::text::words::{bytes, count};

pub fn side_by_side(comparison: &Comparison) -> Table {
    let rows = comparison.designs.iter().map(|design| {
        let (tone, tally) = verdict(&design.risks);
        let served = format!("{} of {}", design.served, design.patterns);
        [
            Text::strong(engine(&design.target)),
            if design.served < design.patterns { Text::badge(Tone::Error, served) } else { served.into() },
            average(design.round_trips_per_read).into(),
            average(design.round_trips_per_write).into(),
            average(design.write_amplification).into(),
            bytes(design.bytes).into(),
            design.running_cost().into(),
            Text::badge(tone, tally).below(design.risks.first().map(fault).unwrap_or_default()),
        ]
    });
    let columns = [
        words("Engine"),
        figure("Patterns served"),
        figure("Trips per read"),
        figure("Trips per write"),
        figure("Records per write"),
        figure("Storage"),
        figure("A month"),
        words("Risks"),
    ];
    Table::new(columns, rows)
}

pub fn section(comparison: &Comparison) -> Section {
    let mut blocks = Vec::new();
    let recommendation = &comparison.recommendation;
    if !recommendation.rejected.is_empty() {
        let rows =
            recommendation.rejected.iter().map(|other| [Text::strong(engine(&other.target)), sentence(&other.because)]);
        let title = "Where it first falls behind";
        blocks.extend([Block::Heading("The other engines"), Table::new([words("Engine"), words(title)], rows).into()]);
    }
    if !comparison.advice.is_empty() {
        let rows = comparison.advice.iter().map(|advice| {
            [Text::prose(&advice.message), Text::stacked(advice.reasons.iter().map(|reason| Text::prose(reason)))]
        });
        blocks
            .extend([Block::Heading("Other kinds of store"), Table::new([words("Advice"), words("Why")], rows).into()]);
    }
    blocks.extend([
        Block::Heading("With more traffic"),
        Block::caption(
            "Each layout as it stands, with every rate multiplied; more inserts also mean more data. Risks are for \
             today's cluster, and the servers shown are those that it would then need.",
        ),
        replays(&comparison.replays).into(),
    ]);
    Section { title: "Choice".to_owned(), badge: None, blocks }
}

fn replays(replays: &[Replay]) -> Table {
    let outcome = |step: &ReplayStep| {
        let added = match verdict(&step.new_risks) {
            (Tone::Good, _) => Text::quiet("nothing new"),
            (tone, tally) => Text::badge(tone, format!("+{tally}")),
        };
        Text::from(bytes(step.bytes)).below(step.running_cost()).below(added)
    };
    let rows = replays.iter().map(|replay| {
        let breaks = replay.breaks().map(|first| {
            let when = severity_badge(&first.finding).then(" ").then(Text::strong(first.when())).then(": ");
            when.then(fault(&first.finding)).below(sentence(&first.finding.message))
        });
        let first = if replay.first_break.is_some() { Text::stacked(breaks) } else { Text::quiet(replay.holds()) };
        let cells = [Text::strong(engine(&replay.target)), first];
        cells.into_iter().chain(replay.steps.iter().map(outcome)).collect()
    });
    let steps = replays.iter().take(1).flat_map(|replay| &replay.steps);
    let factors = steps.map(|step| figure(format!("At {} times", count(step.factor))));
    let columns = [words("Engine"), words("What breaks first")].into_iter().chain(factors).collect();
    Table { columns, rows: rows.collect(), is_grouped: false }
}
