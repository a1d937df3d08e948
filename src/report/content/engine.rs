//! One engine's design.

use serde_json::Value as Json;

use super::{charts, checklist, running, sentence, severity_badge, verdict};
use crate::compare::wording::engine;
use crate::design::{Access, Alternative, ContainerKind, Design, PatternReport, Propagation, StructureReport};
use crate::report::document::{Block, Section, Table, Text, Tone, figure, words};
use crate::report::{ReportedDesign, physical};
use crate::text::words::{bytes, count, counted, dollars, expiry, grouped, latency};

pub fn section(subject: &ReportedDesign<'_>) -> Section {
    let design = subject.design;
    let parts = [
        ("Findings", findings(design)),
        ("Layout", [physical::blocks(subject), structures(subject)].concat()),
        ("Patterns", patterns(subject)),
        ("Size and heat", charts::blocks(subject)),
        ("Running it", running::blocks(design)),
        ("Copies", copies(design)),
        ("Decisions", decisions(subject)),
        ("Assumptions", [immutable(design), assumptions(design)].concat()),
        ("Readiness", vec![checklist::table(subject).into()]),
    ];
    let filled = parts.into_iter().filter(|(_, blocks)| !blocks.is_empty());
    let blocks = filled.flat_map(|(title, blocks)| [Block::Heading(title)].into_iter().chain(blocks)).collect();
    Section { title: engine(&design.target).to_owned(), badge: Some(verdict(&design.findings)), blocks }
}

fn unless_empty(table: Table) -> Vec<Block> {
    if table.rows.is_empty() { Vec::new() } else { vec![table.into()] }
}

fn folded(summary: String, table: Table) -> Vec<Block> {
    if table.rows.is_empty() { Vec::new() } else { vec![Block::Folded { summary, blocks: vec![table.into()] }] }
}

fn findings(design: &Design) -> Vec<Block> {
    let groups = grouped(&design.findings, |finding| (finding.severity, &finding.rule, &finding.fix));
    let rows = groups.into_iter().filter_map(|((_, rule, fix), findings)| {
        let each =
            findings.iter().map(|finding| Text::code(&finding.subject).then(": ").then(Text::prose(&finding.message)));
        Some([severity_badge(findings.first()?).below(Text::code(rule)), Text::stacked(each), Text::prose(fix)])
    });
    unless_empty(Table::new([words("Rule"), words("What was found"), words("Fix")], rows))
}

fn upkeep(propagation: Propagation) -> Text {
    match propagation {
        Propagation::Never => Text::quiet("never: the original doesn't change"),
        Propagation::Engine => "by the engine".into(),
        Propagation::Atomic => "in the same commit".into(),
        Propagation::Inline => "in the same call".into(),
        Propagation::Stream => Text::badge(Tone::Note, "by a stream worker"),
        _ => "by the application".into(),
    }
}

fn structures(subject: &ReportedDesign<'_>) -> Vec<Block> {
    let design = subject.design;
    let rows = design.structures.iter().map(|structure| {
        let (role, of) = subject.role(structure);
        let kept = structure.propagation.map(|propagation| Text::quiet("updated ").then(upkeep(propagation)));
        let filter = structure.filter.iter().map(|condition| Text::quiet("where ").then(Text::code(condition)));
        let expiry = structure.ttl_seconds.map(expiry);
        let holds =
            Text::from(format!("{role} ")).then(Text::code(of)).then(if structure.unique { ", unique" } else { "" });
        [
            Text::code(&structure.name).below(Text::quiet(&structure.kind)),
            holds
                .below(Text::stacked(filter))
                .below(structure.form.describe().map(Text::quiet).unwrap_or_default())
                .below(kept.unwrap_or_default())
                .below(Text::quiet(expiry.unwrap_or_default())),
            Text::codes(&structure.partition_key),
            Text::codes(&structure.sort_key),
            count(structure.records.round()).into(),
            bytes(structure.bytes).into(),
        ]
    });
    let columns = [
        words("Structure"),
        words("Holds"),
        words("Partition key"),
        words("Sort key"),
        figure("Records"),
        figure("Size"),
    ];
    folded(format!("{}, with keys and sizes", counted(design.structures.len(), "structure")), Table::new(columns, rows))
}

fn access(access: Access) -> Text {
    match access {
        Access::Key => "key".into(),
        Access::Range => "range".into(),
        Access::Fanout => "fan-out".into(),
        Access::Scatter => Text::badge(Tone::Warning, "scatter"),
        Access::Scan => Text::badge(Tone::Warning, "scan"),
        Access::Unserved => Text::badge(Tone::Error, "unserved"),
    }
}

/// A structure, with its kind unless that is the usual one.
fn place(structure: &StructureReport) -> Text {
    let kind = match (structure.container_kind(), structure.container.rsplit_once('.')) {
        (ContainerKind::Table | ContainerKind::Collection, _) => return Text::code(&structure.name),
        (ContainerKind::GlobalIndex, Some((_, index))) => index,
        _ => &structure.kind,
    };
    Text::code(&structure.name).then(" ").then(Text::quiet(kind))
}

fn patterns(subject: &ReportedDesign<'_>) -> Vec<Block> {
    let design = subject.design;
    let is_provisioned = design.totals.bill.as_ref().is_some_and(|bill| bill.is_provisioned);
    let row = |plan: &PatternReport| {
        let planned = |figure: String| if plan.access == Access::Unserved { Text::default() } else { figure.into() };
        let uses = plan.uses.iter().map(|name| {
            design.structures.iter().find(|structure| structure.name == *name).map_or(Text::code(name), place)
        });
        let time = match checklist::is_late(subject.model, plan) {
            true => Text::badge(Tone::Warning, format!("{}, late", latency(plan.latency_ms))),
            false => planned(latency(plan.latency_ms)),
        };
        let money = plan.monthly_usd.map(|usd| dollars(if is_provisioned { usd.provisioned } else { usd.on_demand }));
        [
            Text::code(&plan.name),
            uses.reduce(|all, next| all.then(", ").then(next)).unwrap_or_default(),
            access(plan.access),
            planned(count(plan.requests as f64)),
            planned(count(plan.round_trips as f64)),
            planned(plan.records_examined.or(plan.records_written).map(count).unwrap_or_default()),
            time,
            planned(money.unwrap_or_default()),
        ]
    };
    let table = |name: &str, records: &str, plans: &[PatternReport]| {
        let columns = [
            words(name),
            words("Structures and indexes"),
            words("Access"),
            figure("Requests"),
            figure("Round trips"),
            figure(records),
            figure("Latency"),
            figure("A month"),
        ];
        unless_empty(Table::new(columns, plans.iter().map(row)))
    };
    let requests = design.patterns().filter(|plan| !plan.steps.is_empty());
    let requests: Vec<_> =
        requests.flat_map(|plan| [Block::Paragraph(Text::code(&plan.name)), listing(plan)]).collect();
    let mut blocks = [table("Read", "Examined", &design.reads), table("Write", "Written", &design.writes)].concat();
    blocks.extend(
        (!requests.is_empty()).then(|| Block::Folded { summary: "The native requests".to_owned(), blocks: requests }),
    );
    blocks
}

/// Each step's request, with a line for each of its parts.
fn listing(plan: &PatternReport) -> Block {
    fn write(name: &str, value: &Json, depth: usize, lines: &mut Vec<String>) {
        /// Deeper parts are short enough to read as JSON.
        const DEEPEST: usize = 2;
        let lead = format!("{}{name}", "  ".repeat(depth));
        match value {
            Json::Object(parts) if depth < DEEPEST => {
                // Whether a JSON map keeps its order depends on other crates' features.
                let mut parts: Vec<_> = parts.iter().collect();
                parts.sort_by_key(|(name, value)| (value.is_object(), *name));
                lines.push(lead);
                parts.into_iter().for_each(|(name, value)| write(&format!("{name}:"), value, depth + 1, lines));
            }
            Json::Array(items) if items.iter().any(|item| item.is_object() || item.is_string()) => {
                lines.push(lead);
                items.iter().for_each(|item| write("-", item, depth + 1, lines));
            }
            Json::String(text) => lines.push(format!("{lead} {}", crate::text::page::inert(text))),
            other => {
                let mut sorted = other.clone();
                sorted.sort_all_objects();
                lines.push(format!("{lead} {sorted}"));
            }
        }
    }
    let mut lines = Vec::new();
    for (at, step) in plan.steps.iter().enumerate() {
        write(&format!("{}. {}", at + 1, step.summary), &step.request, 0, &mut lines);
    }
    Block::Listing(lines.join("\n"))
}

fn copies(design: &Design) -> Vec<Block> {
    let mut all: Vec<_> =
        design.structures.iter().flat_map(|holder| holder.copies.iter().map(move |copy| (holder, copy))).collect();
    all.sort_by_key(|(_, copy)| (copy.updated_by.is_empty(), &copy.owner));
    let by_owner =
        grouped(all, |(_, copy)| (&copy.owner, &copy.updated_by, copy.propagation)).into_iter().map(|(key, copies)| {
            let mut holders: Vec<_> = copies.iter().map(|(holder, _)| &holder.name).collect();
            holders.dedup();
            (key, holders)
        });
    let alike = grouped(by_owner, |((_, writes, propagation), holders)| (*writes, *propagation, holders.clone()));
    let rows = alike.into_iter().map(|((writes, propagation, holders), owners)| {
        [
            Text::codes(owners.iter().map(|((owner, ..), _)| *owner)),
            Text::codes(holders),
            Text::codes(writes),
            upkeep(propagation),
        ]
    });
    unless_empty(Table::new(
        [words("Owner"), words("Copied into"), words("Changed by"), words("The copy is updated")],
        rows,
    ))
}

fn decisions(subject: &ReportedDesign<'_>) -> Vec<Block> {
    let design = subject.design;
    if design.decisions.is_empty() {
        return Vec::new();
    }
    let runner_up = |alternative: &Alternative| {
        let broke = alternative.broke.as_ref().map(|broke| Text::quiet("ruled out: ").then(Text::prose(broke)));
        Text::prose(&alternative.choice).below(broke.unwrap_or_default())
    };
    let rows = design.decisions.iter().map(|decision| {
        let rejected = decision.rejected.first().map_or(Text::quiet("none"), runner_up);
        [Text::code(&decision.subject), Text::prose(&decision.choice), sentence(&decision.because), rejected]
    });
    let table = Table::new([words("Subject"), words("Choice"), words("Why"), words("Runner-up")], rows);
    let blocks = vec![table.into()];
    let summary = format!("{}, with reasons and runners-up", counted(design.decisions.len(), "decision"));
    if subject.is_recommended { blocks } else { vec![Block::Folded { summary, blocks }] }
}

fn immutable(design: &Design) -> Vec<Block> {
    let rows = design.immutable.iter().map(|it| [Text::code(&it.subject), Text::codes(&it.structures)]);
    unless_empty(Table::new([words("Taken never to change"), words("By the keys of")], rows))
}

fn assumptions(design: &Design) -> Vec<Block> {
    let rows = design.assumptions.iter().map(|assumed| [Text::code(&assumed.subject), assumed.value.as_str().into()]);
    let summary = format!("{} that the model leaves out", counted(design.assumptions.len(), "statistic"));
    folded(summary, Table::new([words("Statistic"), words("Taken as")], rows))
}
