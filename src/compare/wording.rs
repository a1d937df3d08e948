//! A comparison's figures in words, the same in a terminal and in the report.

use super::{Break, Comparison, Replay, ReplayStep, Summary};
use crate::design::{Finding, Severity};
use crate::text::words::{count, counted, dollars};

/// What people call a target.
pub(crate) fn engine(target: &str) -> &str {
    match target {
        "mongo" => "MongoDB",
        "dynamo" => "DynamoDB",
        "cassandra" => "Cassandra",
        "redis" => "Redis",
        other => other,
    }
}

pub(crate) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}

/// `2 errors, 1 warning`, or `none`.
pub(crate) fn tally(findings: &[Finding]) -> String {
    let parts = [Severity::Error, Severity::Warning].into_iter().filter_map(|wanted| {
        let number = findings.iter().filter(|finding| finding.severity == wanted).count();
        (number > 0).then(|| counted(number, severity(wanted)))
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub(crate) fn average(figure: Option<f64>) -> String {
    figure.map_or("-".to_owned(), |figure| if figure < 100.0 { format!("{figure:.2}") } else { count(figure) })
}

fn money_or_servers(monthly_usd: Option<f64>, servers: Option<u64>) -> String {
    let servers = servers.map(|servers| counted(servers as usize, "server"));
    match (monthly_usd.map(dollars), servers) {
        (Some(bill), Some(servers)) => format!("{bill} on {servers}"),
        (bill, servers) => bill.or(servers).unwrap_or("-".to_owned()),
    }
}

impl Summary {
    pub(crate) fn running_cost(&self) -> String {
        money_or_servers(self.monthly_usd, self.servers)
    }
}

impl ReplayStep {
    pub(crate) fn running_cost(&self) -> String {
        money_or_servers(self.monthly_usd, self.servers)
    }
}

impl Break {
    pub(crate) fn when(&self) -> String {
        if self.factor <= 1.0 { "already".to_owned() } else { format!("at about {} times", count(self.factor)) }
    }
}

impl Replay {
    /// The first break, and the first error if that comes later.
    pub(crate) fn breaks(&self) -> impl Iterator<Item = &Break> {
        self.first_break.iter().chain(self.first_error.iter().filter(|error| self.first_break.as_ref() != Some(error)))
    }

    /// What to say when nothing breaks.
    pub(crate) fn holds(&self) -> String {
        format!("nothing new up to {} times", count(self.steps.last().map_or(1.0, |step| step.factor)))
    }
}

impl Comparison {
    /// What tells that some figures are of another cluster and layout than `design` gives.
    pub(crate) fn resizing(&self) -> Option<String> {
        let resized =
            self.designs.iter().filter_map(|it| Some(format!("{} for {} nodes", engine(&it.target), it.resized_to?)));
        let resized = listed(resized);
        (!resized.is_empty()).then(|| format!("These figures are of designs for a cluster that is large enough: {resized}. To get such a design, state that number in the model's `targets`."))
    }
}
