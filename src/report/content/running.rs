//! What a design takes to run: money or servers, and how long until something outgrows its limit.

use crate::design::{Bill, Cluster, Design, Forecast, Quantity, Resource};
use crate::report::document::{Block, Table, Text, Tone, figure, words};
use crate::text::words::{bytes, count, counted, dollars, is_in_sight, servers};

/// The soonest forecasts are the ones that matter.
const FORECASTS: usize = 5;

pub fn blocks(design: &Design) -> Vec<Block> {
    let mut blocks = design.totals.bill.as_ref().map_or(Vec::new(), bill);
    blocks.extend(design.totals.cluster.as_ref().map(cluster));
    let dated: Vec<_> = design.forecasts.iter().filter(|forecast| is_in_sight(forecast)).take(FORECASTS).collect();
    if !dated.is_empty() {
        let columns =
            [words("What grows"), figure("Today"), figure("At the horizon"), figure("Limit"), words("Reached")];
        blocks.push(Table::new(columns, dated.into_iter().map(forecast)).into());
    }
    blocks
}

fn bill(bill: &Bill) -> Vec<Block> {
    let ways =
        [("On demand", bill.throughput_usd.on_demand, false), ("Provisioned", bill.throughput_usd.provisioned, true)];
    let rows = ways.map(|(way, requests, is_provisioned)| {
        let way = Text::from(way);
        [
            if is_provisioned == bill.is_provisioned {
                way.then(" ").then(Text::badge(Tone::Note, "in use"))
            } else {
                way
            },
            dollars(requests).into(),
            dollars(bill.storage_usd).into(),
            Text::strong(dollars(requests + bill.storage_usd)),
        ]
    });
    let columns = [words("Billing"), figure("Reads and writes"), figure("Storage"), figure("A month")];
    vec![Table::new(columns, rows).into(), Block::caption(&format!("At {}.", bill.prices))]
}

fn cluster(cluster: &Cluster) -> Block {
    let cause = match cluster.limited_by {
        Some(Resource::Bytes) => ", for its data",
        Some(Resource::Reads) => ", for its reads",
        Some(Resource::Writes) => ", for its writes",
        _ => "",
    };
    let mut words = format!("It needs {}{cause}", counted(cluster.nodes_needed as usize, "node"));
    if cluster.servers_needed > cluster.nodes_needed {
        words += &format!(", which is {} servers with their replicas", cluster.servers_needed);
    }
    words += ".";
    if u64::from(cluster.nodes) != cluster.nodes_needed {
        let source = if cluster.is_fixed { "that the model states" } else { "of the default cluster" };
        words += &format!(" The findings are for the {} {source}.", counted(cluster.nodes as usize, "node"));
    }
    let room = match (cluster.disk_bytes.map(bytes), cluster.memory_bytes.map(bytes)) {
        (Some(disk), Some(indexes)) => {
            Some(format!("{disk} before compression, and its indexes would fill {indexes} of memory"))
        }
        (Some(disk), None) => Some(format!("{disk} before compression")),
        (None, memory) => memory.map(|memory| format!("{memory} of memory")),
    };
    words.extend(room.map(|room| format!(" At a replication of {}, the data takes {room}.", cluster.replication)));
    if let Some(rental) = &cluster.rental {
        let usd = dollars(rental.servers_usd + rental.disk_usd);
        words += &format!(" A month costs {usd} for {}, at {}.", servers(rental), rental.prices);
    }
    Block::Paragraph(words.into())
}

fn forecast(forecast: &Forecast) -> [Text; 5] {
    let (what, spell): (_, fn(f64) -> String) = match forecast.quantity {
        Quantity::RecordBytes => ("largest record of ", bytes),
        Quantity::PartitionBytes => ("largest partition of ", bytes),
        Quantity::PartitionRecords => ("rows in a partition of ", count),
        Quantity::NodeBytes => ("fullest node of the ", bytes),
        _ => ("", count),
    };
    let is_soon = forecast.at_horizon > forecast.limit;
    [
        Text::from(what).then(Text::code(&forecast.subject)),
        spell(forecast.today).into(),
        spell(forecast.at_horizon).into(),
        spell(forecast.limit).into(),
        if is_soon { Text::badge(Tone::Warning, forecast.when()) } else { forecast.when().into() },
    ]
}
