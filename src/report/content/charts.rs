//! Size and heat against each of the engine's limits.

use crate::backend::Limits;
use crate::design::{Cluster, Design, Heat, Resource, StructureReport};
use crate::report::ReportedDesign;
use crate::report::document::{Bar, Block, Chart, Tone, percent};
use crate::text::words::{bytes, count, counted, rate};

/// The fullest structures that a chart shows, unless more are past the limit.
const BARS: usize = 5;
/// The share of a limit from which the search would repair a partition.
const NEAR: f64 = 0.7;
const ONCE_A_DAY: f64 = 1.0 / 86_400.0;

pub fn blocks(subject: &ReportedDesign<'_>) -> Vec<Block> {
    let mut charts = subject.profile.as_ref().map_or(Vec::new(), |profile| {
        let past_heat = if profile.capabilities.throttles { Tone::Error } else { Tone::Warning };
        of_structures(subject.design, &profile.limits, past_heat)
    });
    charts.extend(subject.design.totals.cluster.as_ref().map(of_node));
    if charts.is_empty() { Vec::new() } else { vec![Block::Charts(charts)] }
}

fn bar(name: &str, value: String, share: f64, past: Tone) -> Bar {
    let tone = match share {
        _ if share > 1.0 => past,
        NEAR.. => Tone::Warning,
        _ => Tone::Note,
    };
    Bar { name: name.to_owned(), value, share, tone }
}

fn of_structures(design: &Design, limits: &Limits, past_heat: Tone) -> Vec<Chart> {
    let chart = |title, limit: String, past, measure: &dyn Fn(&StructureReport) -> (String, f64)| {
        let measured = design.structures.iter().map(|structure| (structure, measure(structure)));
        let mut bars: Vec<_> =
            measured.map(|(structure, (value, share))| bar(&structure.name, value, share, past)).collect();
        // An infinite limit leaves every share at zero.
        bars.retain(|bar| bar.share > 0.0);
        bars.sort_by(|a, b| b.share.total_cmp(&a.share));
        let from = |least: f64| bars.iter().filter(|bar| bar.share >= least).count();
        let shown = from(Bar::SLIGHT).clamp(1, BARS).max(from(NEAR)).min(bars.len());
        let rest = bars.split_off(shown);
        let footnote = rest
            .first()
            .map(|next| format!("and {}; the next is {}", counted(rest.len(), "other"), percent(next.share)));
        (!bars.is_empty()).then(|| Chart { title, limit, bars, footnote: footnote.unwrap_or_default() })
    };
    let size = |title, kind: &str, limit: f64, past, of: fn(&StructureReport) -> f64| {
        chart(title, format!("{kind} {}", bytes(limit)), past, &|structure| {
            (bytes(of(structure)), of(structure) / limit)
        })
    };
    let heat = |title, [reads, writes]: [f64; 2], of: fn(&StructureReport) -> Heat| {
        let units = [(reads, "read"), (writes, "write")].into_iter().filter(|(limit, _)| limit.is_finite());
        let units: Vec<_> = units.map(|(limit, kind)| format!("{} {kind}", count(limit))).collect();
        chart(title, format!("bears {} units/s", units.join(", ")), past_heat, &|structure| {
            let heat = of(structure);
            let is_read = heat.read_units_per_s / reads > heat.write_units_per_s / writes;
            let (calls, kind) = if is_read { (heat.reads_per_s, "reads") } else { (heat.writes_per_s, "writes") };
            let calls = if calls < ONCE_A_DAY { "under 1/day".to_owned() } else { rate(calls) };
            (format!("{kind} {calls}"), heat.utilization)
        })
    };
    let rows = limits.partition_rows.get();
    // On an engine without partitions, a structure's heat is its share of a node.
    let of_partition = [limits.partition_reads.get(), limits.partition_writes.get()];
    let (busiest, bears) = match design.totals.cluster.as_ref().map(|cluster| cluster.node_capacity) {
        Some(node) if of_partition.iter().all(|limit| limit.is_infinite()) => {
            ("Load on a node", [node.reads_per_s, node.writes_per_s])
        }
        _ => ("Busiest partition", of_partition),
    };
    // The advised size is the nearer one, until a record is refused.
    let advised = limits.advised_record_bytes.bytes();
    let (kind, most, past) = if advised.is_finite()
        && design.structures.iter().all(|it| it.record_bytes.max <= limits.record_bytes.bytes())
    {
        ("advised", advised, Tone::Warning)
    } else {
        ("limit", limits.record_bytes.bytes(), Tone::Error)
    };
    let charts = [
        size("Largest record", kind, most, past, |of| of.record_bytes.max),
        size("Largest partition", "advised", limits.partition_bytes.bytes(), Tone::Warning, |of| {
            of.partition_bytes.max
        }),
        chart("Longest partition", format!("advised {} rows", count(rows)), Tone::Warning, &|of| {
            (count(of.partition_records.max.round()), of.partition_records.max / rows)
        }),
        heat(busiest, bears, |of| of.hottest),
        heat("Busiest record", [limits.record_reads.get(), limits.record_writes.get()], |of| of.hottest_record),
    ];
    charts.into_iter().flatten().collect()
}

fn of_node(cluster: &Cluster) -> Chart {
    let resources = [("data", Resource::Bytes), ("reads", Resource::Reads), ("writes", Resource::Writes)];
    let bars =
        resources.into_iter().filter(|(_, of)| cluster.node_capacity.of(*of).is_finite()).map(|(name, resource)| {
            let spell = if resource == Resource::Bytes { bytes } else { rate };
            let value = format!(
                "{} of {}",
                spell(cluster.busiest_node.of(resource)),
                spell(cluster.node_capacity.of(resource))
            );
            bar(name, value, cluster.utilization(resource), Tone::Warning)
        });
    Chart {
        title: "Busiest node",
        limit: format!("of {}", counted(cluster.nodes as usize, "node")),
        bars: bars.collect(),
        footnote: String::new(),
    }
}
