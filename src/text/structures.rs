//! Where records are kept, and how big and hot those places get.

use super::page::Page;
use super::table::Column::{Figure, Words};
use super::table::Table;
use super::words::{bytes, count, expiry, grouped, rate, share};
use crate::design::{Design, Propagation, Spread, StructureReport};
use crate::structure::Role;

/// What is in one container, or is an index of it, stays together.
pub(super) fn write_schema(page: &mut Page, design: &Design) {
    let mut structures = Vec::from_iter(design.structures.iter().filter(|it| !it.native.is_empty()));
    structures.sort_by_key(|it| it.container.split('.').collect::<Vec<_>>());
    if !structures.is_empty() {
        page.heading("Schema");
    }
    let mut lines = Vec::from_iter(structures.iter().map(|it| &it.native));
    lines.dedup();
    lines.into_iter().for_each(|line| page.hanging("  ", 6, line));
}

pub(super) fn write(page: &mut Page, design: &Design) {
    let mut table = Table::new([
        Words("name"),
        Words("kind"),
        Words("partition key"),
        Words("sort key"),
        Figure("records"),
        Figure("size"),
    ]);
    for structure in &design.structures {
        let cells = [
            structure.name.clone(),
            structure.kind.clone(),
            structure.partition_key.join(", "),
            structure.sort_key.join(", "),
            count(structure.records.round()),
            bytes(structure.bytes),
        ];
        table.row(cells, contents(structure).join("; "));
    }
    table.write(page, "Structures, at the horizon");
}

fn contents(structure: &StructureReport) -> Vec<String> {
    let StructureReport { name, container, entity, .. } = structure;
    let place = if container == name || container.is_empty() { String::new() } else { format!(", in {container}") };
    let upkeep = structure.propagation.map_or(String::new(), |propagation| format!(", {}", upkeep(propagation)));
    let mut facts = vec![match structure.role {
        Role::Home => format!("home of {entity}{place}"),
        Role::Derived => format!("derived from {entity}{place}{upkeep}"),
    }];
    let mut list = |lead: &str, items: &[String], joint: &str| {
        facts.extend((!items.is_empty()).then(|| format!("{lead} {}", items.join(joint))));
    };
    list("only where", &structure.filter, " and ");
    list("keeps", &structure.aggregates, ", ");
    let embeds = structure.embeds.iter().map(|embed| match embed.limit {
        Some(limit) => format!("{limit} of {}", embed.path),
        None => embed.path.clone(),
    });
    list("embeds", &embeds.collect::<Vec<_>>(), ", ");
    for (propagation, copies) in grouped(&structure.copies, |copy| copy.propagation) {
        let paths: Vec<_> = copies.iter().map(|copy| copy.path.as_str()).collect();
        facts.push(format!("copies {} ({})", paths.join(", "), self::upkeep(propagation)));
    }
    facts.extend(structure.form.describe());
    facts.extend(structure.unique.then(|| "unique".to_owned()));
    facts.extend(structure.ttl_seconds.map(expiry));
    facts
}

fn upkeep(propagation: Propagation) -> &'static str {
    match propagation {
        Propagation::Never => "never updated",
        Propagation::Engine => "updated by the engine",
        Propagation::Atomic => "updated atomically",
        Propagation::Inline => "updated in the same call",
        Propagation::Stream => "updated from a stream",
        _ => "updated",
    }
}

pub(super) fn write_extremes(page: &mut Page, design: &Design) {
    // Reversed, so that the first of equals wins.
    let most = |measure: fn(&StructureReport) -> f64| {
        let measured = design.structures.iter().rev().filter(|structure| measure(structure) > 0.0);
        measured.max_by(|a, b| measure(a).total_cmp(&measure(b)))
    };
    // A partition of one record would only repeat the next line.
    let partition = most(|structure| structure.partition_bytes.max);
    let partition = partition.filter(|structure| structure.partition_records.max.round() > 1.0).map(|structure| {
        let (size, records) = (structure.partition_bytes, count(structure.partition_records.max.round()));
        ("  largest partition  ", structure, format!("{} in {records} records{}", bytes(size.max), average(size)))
    });
    let record = most(|structure| structure.record_bytes.max).map(|structure| {
        let size = structure.record_bytes;
        ("  largest record     ", structure, format!("{}{}", bytes(size.max), average(size)))
    });
    let heat = most(|structure| structure.hottest.utilization).map(|structure| {
        let heat = structure.hottest;
        let load = format!("reads {}, writes {}", rate(heat.reads_per_s), rate(heat.writes_per_s));
        ("  hottest partition  ", structure, format!("{} of the limit at peak; {load}", share(heat.utilization)))
    });

    let lines: Vec<_> = [partition, record, heat].into_iter().flatten().collect();
    if !lines.is_empty() {
        page.heading("Largest and hottest");
    }
    for (label, structure, figures) in lines {
        page.paragraph(label, &format!("{}: {figures}", structure.name));
    }
}

fn average(size: Spread) -> String {
    let average = bytes(size.avg);
    if average == bytes(size.max) { String::new() } else { format!("; {average} on average") }
}
