//! Choosing among engines. The choice is a run of plain
//! questions, gravest first, each of which drops the designs that answer it clearly worse than the best.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Summary;
use super::summary::average;
use super::wording::{self, engine, listed};
use crate::design::{Design, Propagation, Severity};
use crate::structure::Role;
use crate::text::words::{bytes, count, counted, dollars};

/// The engine to choose, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recommendation {
    /// The target's name.
    pub target: String,
    /// What speaks for it, and what to know before relying on it.
    pub reasons: Vec<String>,
    /// The others, runner-up first.
    pub rejected: Vec<Rejection>,
}

/// An engine that was not chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejection {
    /// The target's name.
    pub target: String,
    /// The first thing in which it fell behind.
    pub because: String,
    /// Whether it fell behind only in economy, and not in what it serves, risks or costs.
    pub close: bool,
}

#[derive(Clone, Copy)]
struct Contender<'a> {
    design: &'a Design,
    summary: &'a Summary,
}

struct Question {
    /// Less is better; NaN where the question doesn't apply.
    measure: fn(Contender<'_>) -> f64,
    /// The share by which a design may be behind the best, and stay. Questions of soundness allow none.
    margin: f64,
    /// Why the first lost to the second.
    because: fn(Contender<'_>, Contender<'_>) -> String,
}

impl Question {
    fn order(&self, a: Contender<'_>, b: Contender<'_>) -> Ordering {
        (self.measure)(a).total_cmp(&(self.measure)(b))
    }

    fn is_behind(&self, it: Contender<'_>, other: Contender<'_>) -> bool {
        (self.measure)(it) > (self.measure)(other) * (1.0 + self.margin)
    }
}

// Our own judgement of what is too small a difference to choose an engine by.
const MONEY_MARGIN: f64 = 0.5;
/// Any bill of up to this many dollars a month is small beside the time of those who run the system.
const FEW_DOLLARS: f64 = 1000.0;
const ROUND_TRIP_MARGIN: f64 = 0.1;
const ESTIMATE_MARGIN: f64 = 0.25;

/// The position of the question of money.
const MONEY: usize = 3;

const QUESTIONS: [Question; 9] = [
    Question {
        measure: |it| (it.summary.patterns - it.summary.served) as f64,
        margin: 0.0,
        because: |it, _| format!("it serves only {} of {}", it.summary.served, counted(it.summary.patterns, "pattern")),
    },
    Question {
        measure: |it| it.rules(Severity::Error).len() as f64,
        margin: 0.0,
        because: |it, _| format!("it has {}", it.spell_rules(Severity::Error)),
    },
    Question { measure: |it| f64::from(it.lasts_in_memory()), margin: 0.0, because: |it, _| it.spell_memory() },
    Question {
        measure: |it| it.summary.monthly_usd.map_or(f64::NAN, |usd| usd.max(FEW_DOLLARS)),
        margin: MONEY_MARGIN,
        because: |it, best| {
            let [costs, against] = [it, best].map(|contender| dollars(contender.summary.monthly_usd.unwrap_or(0.0)));
            format!("it costs {costs} a month, against {against}")
        },
    },
    Question {
        measure: |it| it.rules(Severity::Warning).len() as f64,
        margin: 0.0,
        because: |it, _| format!("it has {}", it.spell_rules(Severity::Warning)),
    },
    Question {
        measure: |it| it.round_trips(),
        margin: ROUND_TRIP_MARGIN,
        because: |it, best| {
            format!("an average call takes {} round trips, against {}", it.round_trips(), best.round_trips())
        },
    },
    Question {
        measure: |it| it.records(),
        margin: ESTIMATE_MARGIN,
        because: |it, best| {
            format!("an average call touches {} records, against {}", count(it.records()), count(best.records()))
        },
    },
    Question {
        measure: |it| it.kept_by_application() as f64,
        margin: ESTIMATE_MARGIN,
        because: |it, best| {
            let kept = counted(it.kept_by_application(), "derived structure");
            format!("the application must keep {kept} current, against {}", best.kept_by_application())
        },
    },
    Question {
        measure: |it| it.summary.bytes,
        margin: ESTIMATE_MARGIN,
        because: |it, best| format!("it stores {}, against {}", bytes(it.summary.bytes), bytes(best.summary.bytes)),
    },
];

impl<'a> Contender<'a> {
    /// Rules are counted rather than findings, since engines split the same data into more or fewer structures.
    fn rules(self, severity: Severity) -> BTreeSet<&'a str> {
        self.summary.risks.iter().filter(|risk| risk.severity == severity).map(|risk| risk.rule.as_str()).collect()
    }

    /// Such as: 2 errors (`scan`). Empty if there are none.
    fn spell_rules(self, severity: Severity) -> String {
        let rules = listed(self.rules(severity).into_iter().map(|rule| format!("`{rule}`")));
        match self.summary.count(severity) {
            0 => String::new(),
            number => format!("{} ({rules})", counted(number, wording::severity(severity))),
        }
    }

    fn lasts_in_memory(self) -> bool {
        let mut homes = self.design.structures.iter().filter(|structure| structure.role == Role::Home);
        self.design.target == "redis"
            && homes.any(|home| {
                home.ttl_seconds.is_none() && self.design.workload["entities"][&home.entity]["durable"] != false
            })
    }

    fn spell_memory(self) -> String {
        let size = bytes(self.summary.bytes);
        format!("it holds {size} in memory, with records that must last, and a failover can lose the latest writes")
    }

    fn round_trips(self) -> f64 {
        average(self.design.patterns(), |pattern| pattern.round_trips as f64).unwrap_or(0.0)
    }

    fn records(self) -> f64 {
        average(self.design.patterns(), |pattern| pattern.records_examined.or(pattern.records_written).unwrap_or(0.0))
            .unwrap_or(0.0)
    }

    fn kept_by_application(self) -> usize {
        let upkeep = self.design.structures.iter().filter_map(|structure| structure.propagation);
        upkeep.filter(|propagation| *propagation > Propagation::Engine).count()
    }

    fn merits(self) -> Vec<String> {
        let Summary { patterns, served, .. } = *self.summary;
        let served =
            if served == patterns { "every pattern".to_owned() } else { format!("{served} of {patterns} patterns") };
        let faults = match [Severity::Error, Severity::Warning].map(|severity| self.spell_rules(severity)) {
            [errors, _] if !errors.is_empty() => format!(", but it is not ready: it has {errors}"),
            [_, warnings] if !warnings.is_empty() => format!(" with no errors, but has {warnings}"),
            _ => " with no errors or warnings".to_owned(),
        };
        let trips = self.round_trips();
        let mut merits = vec![
            format!("It serves {served}{faults}."),
            format!(
                "An average call takes {trips} round trip{}, and the data comes to {}.",
                if trips == 1.0 { "" } else { "s" },
                bytes(self.summary.bytes)
            ),
        ];
        merits.extend(
            self.summary.monthly_usd.map(|usd| format!("It costs about {} a month at the horizon.", dollars(usd))),
        );
        merits.extend(self.lasts_in_memory().then(|| format!("Plan for durability: {}.", self.spell_memory())));
        merits
    }
}

pub(super) fn recommend<'a>(designs: &'a [Design], summaries: &'a [Summary]) -> Option<(&'a Design, Recommendation)> {
    let mut left: Vec<_> =
        designs.iter().zip(summaries).map(|(design, summary)| Contender { design, summary }).collect();
    let mut dropped = Vec::new();
    for question in &QUESTIONS {
        let measured = left.iter().copied().filter(|contender| !(question.measure)(*contender).is_nan());
        let Some(best) = measured.min_by(|a, b| question.order(*a, *b)) else { continue };
        let mut behind: Vec<_> = left.extract_if(.., |contender| question.is_behind(*contender, best)).collect();
        behind.sort_by(|a, b| question.order(*b, *a));
        dropped.extend(behind.into_iter().map(|contender| (contender, question, best)));
    }
    left.sort_by(|a, b| a.summary.bytes.total_cmp(&b.summary.bytes));
    let (chosen, level) = left.split_first()?;

    let reject = |contender: &Contender<'_>, because, close| Rejection {
        target: contender.design.target.clone(),
        because,
        close,
    };
    let level =
        level.iter().map(|other| reject(other, "it is level on every count, and stores no less".to_owned(), true));
    let behind = dropped.iter().rev().map(|(other, question, best)| {
        let ahead = if question.is_behind(*other, *chosen) { *chosen } else { *best };
        let is_economy = question.margin > 0.0;
        let on = if is_economy { format!(" on {}", engine(&ahead.design.target)) } else { String::new() };
        let is_dearer = (QUESTIONS[MONEY]).is_behind(*other, *chosen);
        reject(other, (question.because)(*other, ahead) + &on, is_economy && !is_dearer)
    });
    let rejected: Vec<_> = level.chain(behind).collect();

    let mut reasons = chosen.merits();
    let close = listed(rejected.iter().filter(|other| other.close).map(|other| engine(&other.target)));
    if !close.is_empty() {
        reasons.push(format!("Its lead over {close} is only in economy, so what you already run may matter more."));
    }
    Some((chosen.design, Recommendation { target: chosen.design.target.clone(), reasons, rejected }))
}
