//! Whether a design is ready for production, item by item.
//!
//! Where the design has the figures, an item is judged by them and not only by findings, which `allow` can silence.

use std::collections::BTreeSet;

use super::fault;
use crate::Model;
use crate::design::{Access, Design, Finding, PatternReport, Propagation, Severity, StructureReport};
use crate::report::ReportedDesign;
use crate::report::document::{Table, Text, Tone, words};
use crate::text::words::{count, counted};

/// What more names would only bury.
const NAMES_SHOWN: usize = 8;

struct Item {
    tone: Tone,
    claim: String,
    detail: Text,
}

struct Checklist<'a> {
    design: &'a Design,
    items: Vec<Item>,
    /// The rules that some item speaks for.
    covered: Vec<&'static str>,
}

pub fn is_late(model: &Model, plan: &PatternReport) -> bool {
    let reads = model.reads().iter().map(|read| (&read.name, read.traffic));
    let mut patterns = reads.chain(model.writes().iter().map(|write| (&write.name, write.traffic)));
    let budget = patterns.find(|(name, _)| **name == plan.name).and_then(|(_, traffic)| traffic.latency);
    plan.access != Access::Unserved && budget.is_some_and(|budget| plan.latency_ms > budget.seconds() * 1000.0)
}

fn names<'n>(names: impl IntoIterator<Item = &'n String>) -> Text {
    let names: BTreeSet<_> = names.into_iter().collect();
    let more = names.len().checked_sub(NAMES_SHOWN).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    Text::codes(names.into_iter().take(NAMES_SHOWN)).then(more.unwrap_or_default())
}

impl<'a> Checklist<'a> {
    fn risks(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        self.design.findings.iter().filter(|finding| finding.severity <= Severity::Warning)
    }

    /// Passes unless one of `rules` was found, or the figures show `culprits`, which are as grave as `tone`.
    fn check(&mut self, claim: &str, rules: &[&'static str], tone: Tone, culprits: Vec<&'a String>) {
        self.covered.extend(rules);
        let found: Vec<_> = self.risks().filter(|finding| rules.contains(&finding.rule.as_str())).collect();
        let tones = found.iter().map(|finding| Tone::from(finding.severity)).chain(culprits.first().map(|_| tone));
        let tone = tones.min().unwrap_or(Tone::Good);
        let detail = names(culprits.into_iter().chain(found.iter().map(|finding| &finding.subject)));
        self.items.push(Item { tone, claim: claim.to_owned(), detail });
    }

    /// Work for the team, if there is anything to do it to.
    fn task(&mut self, claim: &str, detail: Text) {
        self.items.extend((!detail.is_empty()).then(|| Item { tone: Tone::Note, claim: claim.to_owned(), detail }));
    }

    fn plans(&self, is_culprit: impl Fn(&PatternReport) -> bool) -> Vec<&'a String> {
        self.design.patterns().filter(|plan| is_culprit(plan)).map(|plan| &plan.name).collect()
    }

    fn structures(&self, is_culprit: impl Fn(&StructureReport) -> bool) -> Vec<&'a String> {
        self.design
            .structures
            .iter()
            .filter(|structure| is_culprit(structure))
            .map(|structure| &structure.name)
            .collect()
    }

    fn check_patterns(&mut self, model: &Model) {
        self.check(
            "Every pattern is served",
            &["unserved"],
            Tone::Error,
            self.plans(|plan| plan.access == Access::Unserved),
        );
        // Reading a small structure whole is only noted.
        let is_noted = |plan: &PatternReport| {
            let mut notes = self.design.findings.iter().filter(|finding| finding.severity == Severity::Note);
            notes.any(|note| note.subject == plan.name && ["scan", "scatter"].contains(&note.rule.as_str()))
        };
        let wide = self.plans(|plan| matches!(plan.access, Access::Scan | Access::Scatter) && !is_noted(plan));
        self.check("No costly scan, or read of every node", &["scan", "scatter", "shared-scan"], Tone::Warning, wide);
        let traffic =
            model.reads().iter().map(|read| read.traffic).chain(model.writes().iter().map(|write| write.traffic));
        if traffic.into_iter().any(|traffic| traffic.latency.is_some()) {
            let late = self.plans(|plan| is_late(model, plan));
            self.check("Every latency budget is met", &["latency-budget"], Tone::Warning, late);
        } else {
            self.task("State latency budgets", "No pattern has one, so none was checked.".into());
        }
        let demands = ["consistency", "atomicity", "uniqueness", "key-collision", "stale-copy"];
        self.check("No fault in consistency, atomicity or uniqueness", &demands, Tone::Good, Vec::new());
    }

    fn check_limits(&mut self, subject: &ReportedDesign<'_>) {
        if let Some(limits) = subject.profile.as_ref().map(|profile| &profile.limits) {
            let large = self.structures(|of| {
                of.record_bytes.max > limits.advised_record_bytes.bytes().min(limits.record_bytes.bytes())
            });
            self.check(
                "Records are bounded and small enough",
                &["record-too-large", "unbounded-growth"],
                Tone::Warning,
                large,
            );
            let (size, rows) = (limits.partition_bytes.bytes(), limits.partition_rows.get());
            if size.min(rows).is_finite() {
                let large = self.structures(|of| of.partition_bytes.max > size || of.partition_records.max > rows);
                self.check("Partitions are small enough", &["partition-too-large"], Tone::Warning, large);
            }
            let hot = self.structures(|of| of.hottest.utilization.max(of.hottest_record.utilization) > 1.0);
            self.check("No key is too busy at peak", &["hot-partition", "hot-record"], Tone::Warning, hot);
        }
        if let Some(cluster) = &self.design.totals.cluster {
            let tone = if cluster.nodes_needed > cluster.nodes.into() { Tone::Warning } else { Tone::Good };
            let detail =
                format!("It needs {}, and has {}.", counted(cluster.nodes_needed as usize, "node"), cluster.nodes);
            self.items.push(Item { tone, claim: "The cluster has room to spare".to_owned(), detail: detail.into() });
        }
        let others: Vec<_> = self.risks().filter(|finding| !self.covered.contains(&finding.rule.as_str())).collect();
        self.items.push(Item {
            tone: others.iter().map(|finding| finding.severity.into()).min().unwrap_or(Tone::Good),
            claim: "No other rule is broken".to_owned(),
            detail: names(others.iter().map(|finding| &finding.rule)),
        });
        if let Some((replay, step)) = subject.replay.and_then(|replay| Some((replay, replay.steps.first()?))) {
            let first = replay.first_break.as_ref().filter(|first| first.factor <= step.factor);
            self.items.push(Item {
                tone: first.map_or(Tone::Good, |_| Tone::Warning),
                claim: format!("It holds at {} times the traffic", count(step.factor)),
                detail: first
                    .map(|first| fault(&first.finding).then(format!(", {}", first.when())))
                    .unwrap_or_default(),
            });
        }
    }

    fn list_tasks(&mut self, subject: &ReportedDesign<'_>) {
        let design = self.design;
        let copies = design.structures.iter().flat_map(|structure| &structure.copies);
        let streamed = copies.filter(|copy| copy.propagation == Propagation::Stream).map(|copy| &copy.owner);
        self.task("Run a stream worker to refresh copies", names(streamed));
        let recounted = self.structures(|structure| structure.propagation == Some(Propagation::Stream));
        self.task("Run a stream worker to count totals", names(recounted));
        let apart = self.structures(|structure| structure.propagation == Some(Propagation::Inline));
        self.task("Plan to repair what a half-done write can leave stale", names(apart));
        self.task("Don't retry blindly after a timeout", names(self.plans(|plan| plan.retry_safe == Some(false))));
        self.task(
            "Confirm the rules that `allow` silences",
            names(subject.profile.iter().flat_map(|profile| &profile.allow)),
        );
        self.task(
            "Replace assumptions with real statistics",
            names(design.assumptions.iter().map(|assumed| &assumed.subject)),
        );
        let command = format!("nosql-model verify MODEL --target {} --url URL", design.target);
        self.task("Prove the design on a running engine", Text::code(command));
    }
}

pub fn table(subject: &ReportedDesign<'_>) -> Table {
    let mut list = Checklist { design: subject.design, items: Vec::new(), covered: Vec::new() };
    list.check_patterns(subject.model);
    list.check_limits(subject);
    list.list_tasks(subject);
    list.items.sort_by_key(|item| item.tone);
    let rows = list.items.into_iter().map(|Item { tone, claim, detail }| {
        let state = match tone {
            Tone::Error => "fails",
            Tone::Warning => "at risk",
            Tone::Note => "to do",
            Tone::Good => "passes",
        };
        [Text::prose(&claim), Text::badge(tone, state), detail]
    });
    Table::new([words("Check"), words("State"), words("Detail")], rows)
}
