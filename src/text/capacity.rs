//! What a design takes: its busiest keys, its bill or its cluster, and the time that growth leaves.

use super::page::Page;
use super::table::Column::{Figure, Words};
use super::table::Table;
use super::words::{bytes, count, counted, dollars, rate, servers, share};
use crate::design::{Design, MonthlyCost, Quantity, Resource};

/// A cooler key is far from mattering. The design's JSON has them all.
const WARM: f64 = 0.1;

pub(super) fn write_heat(page: &mut Page, design: &Design) {
    let mut table = Table::new([
        Words("name"),
        Figure("of limit"),
        Figure("reads"),
        Figure("read"),
        Figure("RCU"),
        Figure("writes"),
        Figure("written"),
        Figure("WCU"),
    ]);
    for structure in &design.structures {
        let (partition, record) = (structure.hottest, structure.hottest_record);
        let heat = if record.utilization > partition.utilization { record } else { partition };
        let pressure = structure.back_pressure.as_ref().filter(|pressure| pressure.utilization >= WARM);
        if heat.utilization < WARM && pressure.is_none() {
            continue;
        }
        let units = |units: f64| if design.totals.bill.is_some() { count(units) } else { String::new() };
        let cells = [
            structure.name.clone(),
            share(heat.utilization),
            rate(heat.reads_per_s),
            bytes(heat.read_bytes_per_s) + "/s",
            units(heat.read_units_per_s),
            rate(heat.writes_per_s),
            bytes(heat.write_bytes_per_s) + "/s",
            units(heat.write_units_per_s),
        ];
        let notes = [
            (record.utilization >= partition.utilization).then(|| "one record".to_owned()),
            structure.rising_key.then(|| "every new row goes to one partition".to_owned()),
            pressure.map(|by| format!("{} is at {} of throttling its writes", by.index, share(by.utilization))),
        ];
        table.row(cells, notes.into_iter().flatten().collect::<Vec<_>>().join("; "));
    }
    table.write(page, "Busiest partitions, at peak");
}

pub(super) fn write_bill(page: &mut Page, design: &Design) {
    let Some(bill) = &design.totals.bill else { return };
    let mut table = Table::new([Words("item"), Figure("units a call"), Figure("on demand"), Figure("provisioned")]);
    let mut line = |name: &str, units: Option<f64>, cost: MonthlyCost| {
        let [on_demand, provisioned] = [cost.on_demand, cost.provisioned].map(dollars);
        table.row([name.to_owned(), units.map(count).unwrap_or_default(), on_demand, provisioned], String::new());
    };
    let mut patterns: Vec<_> = design.patterns().filter_map(|pattern| Some((pattern, pattern.monthly_usd?))).collect();
    patterns.sort_by(|(_, a), (_, b)| b.on_demand.total_cmp(&a.on_demand));
    patterns.into_iter().for_each(|(pattern, cost)| line(&pattern.name, pattern.units, cost));
    let (storage, MonthlyCost { on_demand, provisioned }) = (bill.storage_usd, bill.throughput_usd);
    line("(storage)", None, MonthlyCost { on_demand: storage, provisioned: storage });
    line("(total)", None, MonthlyCost { on_demand: on_demand + storage, provisioned: provisioned + storage });
    table.write(page, &format!("A month's bill, at {}", bill.prices));
}

pub(super) fn write_cluster(page: &mut Page, design: &Design) {
    let Some(cluster) = &design.totals.cluster else { return };
    page.heading("Cluster, at the horizon and at peak");
    let reason = match cluster.limited_by {
        Some(Resource::Reads) => ", for the reads",
        Some(Resource::Writes) => ", for the writes",
        Some(_) => ", for the data",
        None => "",
    };
    let (nodes, all) = (cluster.nodes_needed as usize, cluster.servers_needed as usize);
    let replicas = if all > nodes { format!("; {} with replicas", counted(all, "server")) } else { String::new() };
    page.paragraph("  needs         ", &format!("{}{reason}{replicas}", counted(nodes, "node")));

    let places = [(cluster.disk_bytes, "of disk before compression"), (cluster.memory_bytes, "of memory")];
    let places: Vec<_> =
        places.iter().filter_map(|(size, place)| Some(format!("{} {place}", bytes((*size)?)))).collect();
    page.paragraph("  takes         ", &format!("{}, at replication {}", places.join(" and "), cluster.replication));

    let (load, used) = (cluster.busiest_node, |resource| share(cluster.utilization(resource)));
    let figures = format!(
        "{}holds {} ({} of its limit), reads {} ({}), writes {} ({})",
        if cluster.nodes > 1 { format!("of {}: ", cluster.nodes) } else { String::new() },
        bytes(load.bytes),
        used(Resource::Bytes),
        rate(load.reads_per_s),
        used(Resource::Reads),
        rate(load.writes_per_s),
        used(Resource::Writes),
    );
    page.paragraph("  busiest node  ", &figures);
    if let Some((rental, usd)) = cluster.rental.as_ref().zip(design.totals.monthly_usd) {
        page.paragraph(
            "  costs         ",
            &format!("{} a month for {}, at {}", dollars(usd), servers(rental), rental.prices),
        );
    }
}

/// Each subject's first limit, if it reaches any.
pub(super) fn write_growth(page: &mut Page, design: &Design) {
    let mut table = Table::new([
        Words("name"),
        Words("what"),
        Words("reaches its limit"),
        Figure("today"),
        Figure("horizon"),
        Figure("limit"),
    ]);
    let mut shown = Vec::new();
    for forecast in design.forecasts.iter().filter(|forecast| super::words::is_in_sight(forecast)) {
        let (what, spell): (_, fn(f64) -> String) = match forecast.quantity {
            Quantity::RecordBytes => ("largest record", bytes),
            Quantity::PartitionBytes => ("largest partition", bytes),
            Quantity::PartitionRecords => ("largest partition", |rows| count(rows.round()) + " rows"),
            Quantity::NodeBytes => ("fullest node", bytes),
            _ => ("size", count),
        };
        if !shown.contains(&(&forecast.subject, what)) {
            shown.push((&forecast.subject, what));
            let [today, horizon, limit] = [forecast.today, forecast.at_horizon, forecast.limit].map(spell);
            table.row(
                [forecast.subject.clone(), what.to_owned(), forecast.when(), today, horizon, limit],
                String::new(),
            );
        }
    }
    table.write(page, "Growth, if the rates hold");
}
