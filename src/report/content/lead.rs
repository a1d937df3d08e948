//! The first screen: the worst risk, the engine to choose, and the designs side by side.

use super::{comparison, fault, sentence};
use crate::Model;
use crate::compare::wording::{engine, severity};
use crate::compare::{Comparison, risks};
use crate::report::ReportedDesign;
use crate::report::document::{Block, Panel, Text, Tone};
use crate::text::words::counted;

/// A longer description would push the worst risk off a phone's first screen, so it goes below.
const SHORT_ABOUT: usize = 140;

fn is_short(about: &&str) -> bool {
    about.len() <= SHORT_ABOUT
}

pub fn subtitle(model: &Model) -> Text {
    let entities = model.entities().len();
    let facts = format!(
        "{entities} {} · {} · {} · {} horizon",
        if entities == 1 { "entity" } else { "entities" },
        counted(model.reads().len(), "read"),
        counted(model.writes().len(), "write"),
        model.horizon()
    );
    Text::about(model.about().filter(is_short)).below(Text::quiet(facts))
}

pub fn blocks(model: &Model, comparison: &Comparison, subjects: &[ReportedDesign<'_>]) -> Vec<Block> {
    let mut panels = vec![worst_risk(comparison, subjects)];
    panels.extend((comparison.designs.len() > 1).then(|| recommendation(comparison)));
    let mut blocks = vec![Block::Panels(panels), comparison::side_by_side(comparison).into()];
    blocks.extend(comparison.resizing().map(|note| Block::caption(&note)));
    blocks
        .extend(model.about().filter(|about| !is_short(about)).map(|about| Block::Paragraph(Text::about(Some(about)))));
    blocks
}

/// The gravest finding of any design that the report shows, the recommended one's first. With none, what more traffic
/// would break.
fn worst_risk(comparison: &Comparison, subjects: &[ReportedDesign<'_>]) -> Panel {
    let worst = subjects.iter().filter_map(|it| Some((it, risks(it.design).into_iter().next()?)));
    let Some((subject, risk)) = worst.min_by_key(|(it, risk)| (risk.severity, !it.is_recommended)) else {
        return headroom(comparison);
    };
    let (design, risk) = (subject.design, &risk);
    let mut paragraphs = vec![sentence(&risk.message), Text::strong("Fix").then(": ").then(sentence(&risk.fix))];
    let chosen = subjects.iter().find(|other| other.is_recommended && !subject.is_recommended);
    paragraphs.extend(chosen.map(|ReportedDesign { design: chosen, .. }| {
        match risks(chosen).first() {
            Some(own) => {
                Text::from(format!("On {}, the worst is a {}: ", engine(&chosen.target), severity(own.severity)))
                    .then(fault(own))
                    .then(".")
            }
            None => format!("{} has no errors or warnings.", engine(&chosen.target)).into(),
        }
    }));
    Panel {
        tone: risk.severity.into(),
        label: format!("Worst risk · {} on {}", severity(risk.severity), engine(&design.target)),
        title: fault(risk),
        paragraphs,
    }
}

fn headroom(comparison: &Comparison) -> Panel {
    let replay = comparison.replays.iter().find(|replay| replay.target == comparison.recommendation.target);
    let paragraphs = replay.map(|replay| {
        let name = engine(&replay.target);
        match &replay.first_break {
            Some(first) => vec![
                Text::from(format!("As traffic grows, {name} first gives way {} today's: ", first.when()))
                    .then(fault(&first.finding))
                    .then("."),
                Text::from("By then, ").then(Text::prose(&format!("{}.", first.finding.message))),
            ],
            None => vec![format!("As traffic grows, {name} shows {} today's.", replay.holds()).into()],
        }
    });
    Panel {
        tone: Tone::Good,
        label: "Worst risk".to_owned(),
        title: "No errors or warnings".into(),
        paragraphs: paragraphs.unwrap_or_default(),
    }
}

fn recommendation(comparison: &Comparison) -> Panel {
    let recommendation = &comparison.recommendation;
    let mut paragraphs = vec![Text::prose(&recommendation.reasons.join(" "))];
    let advice = comparison.advice.iter().map(|advice| advice.message.as_str());
    paragraphs.extend(advice.take(1).map(|first| Text::strong("Also").then(": ").then(sentence(first))));
    Panel { tone: Tone::Note, label: "Best fit".to_owned(), title: engine(&recommendation.target).into(), paragraphs }
}
