//! The figures of a design that mean the same on every engine.

use serde::{Deserialize, Serialize};

use crate::design::{Access, Design, Finding, PatternReport, Severity, UNIT_CORES, rounded};

/// One design in a few figures. An average is over the patterns that are served, weighted by their rates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The target's name.
    pub target: String,
    /// The model's reads and writes.
    pub patterns: usize,
    /// Those that have a correct plan.
    pub served: usize,
    /// The round trips of an average read.
    pub round_trips_per_read: Option<f64>,
    /// The round trips of an average write.
    pub round_trips_per_write: Option<f64>,
    /// The records, copies and index entries that an average write changes.
    pub write_amplification: Option<f64>,
    /// Bytes stored at the horizon, before replication.
    pub bytes: f64,
    /// The bill, where prices apply.
    pub monthly_usd: Option<f64>,
    /// The servers that it needs, replicas included, where you run the engine yourself.
    pub servers: Option<u64>,
    /// The nodes that it was designed again for, where its default cluster is too small.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resized_to: Option<u32>,
    /// Its errors and warnings, worst first.
    pub risks: Vec<Finding>,
}

impl Summary {
    /// Of the `design` that stands for a `given` one.
    pub(super) fn of((design, given): (&Design, &Design)) -> Self {
        let nodes = |design: &Design| design.totals.cluster.as_ref().map(|cluster| cluster.nodes);
        let round_trips = |pattern: &PatternReport| pattern.round_trips as f64;
        Self {
            target: design.target.clone(),
            patterns: design.patterns().count(),
            served: design.patterns().filter(|pattern| pattern.access != Access::Unserved).count(),
            round_trips_per_read: average(&design.reads, round_trips),
            round_trips_per_write: average(&design.writes, round_trips),
            write_amplification: average(&design.writes, |write| write.records_written.unwrap_or(0.0)),
            bytes: design.totals.bytes,
            monthly_usd: monthly_usd(design),
            servers: servers(design),
            resized_to: nodes(design).filter(|_| nodes(design) != nodes(given)),
            risks: risks(design),
        }
    }

    /// How many of its risks are of that severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.risks.iter().filter(|risk| risk.severity == severity).count()
    }
}

pub(super) fn servers(design: &Design) -> Option<u64> {
    design
        .totals
        .cluster
        .as_ref()
        .map(|it| it.servers_needed.max(it.rental.as_ref().map_or(0, |rental| rental.servers)))
}

/// The bill for the servers that it needs, or for those that the model states if they are more.
pub(super) fn monthly_usd(design: &Design) -> Option<f64> {
    let Some((cluster, rental)) = design.totals.cluster.as_ref().and_then(|it| Some((it, it.rental.as_ref()?))) else {
        return design.totals.monthly_usd;
    };
    let more = cluster.servers_needed as f64 / rental.servers as f64;
    // Servers that keep the data in memory are already large enough for all of it. More of them would be smaller.
    let growth = if cluster.disk_bytes.is_some() { more } else { more * UNIT_CORES / rental.cores };
    Some(rounded(rental.servers_usd * growth.max(1.0) + rental.disk_usd))
}

/// Within a severity, what gives no answer or a wrong one comes before what is slow.
pub(crate) fn risks(design: &Design) -> Vec<Finding> {
    const GRAVEST: [&str; 10] = [
        "unserved",
        "key-collision",
        "uniqueness",
        "atomicity",
        "record-too-large",
        "falls-behind",
        "out-of-memory",
        "hot-record",
        "hot-partition",
        "scan",
    ];
    let mut risks: Vec<Finding> =
        design.findings.iter().filter(|finding| finding.severity <= Severity::Warning).cloned().collect();
    risks.sort_by_key(|risk| (risk.severity, GRAVEST.iter().take_while(|rule| **rule != risk.rule).count()));
    risks
}

/// To two decimals. Where nothing has a rate, each pattern counts the same.
pub(super) fn average<'a>(
    patterns: impl IntoIterator<Item = &'a PatternReport>,
    measure: impl Fn(&PatternReport) -> f64,
) -> Option<f64> {
    let served: Vec<_> = patterns.into_iter().filter(|pattern| pattern.access != Access::Unserved).collect();
    let calls: f64 = served.iter().map(|pattern| pattern.calls_per_s).sum();
    let share =
        |pattern: &PatternReport| if calls > 0.0 { pattern.calls_per_s / calls } else { 1.0 / served.len() as f64 };
    let mean: f64 = served.iter().map(|pattern| share(pattern) * measure(pattern)).sum();
    (!served.is_empty()).then(|| (mean * 100.0).round() / 100.0)
}
