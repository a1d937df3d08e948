//! What a design takes to run: money or servers, and how long until something outgrows its limit.

use crate::compare::wording::listed;
use crate::design::{Bill, Cluster, Design, Forecast, Quantity, Resource};
use crate::report::document::{Block, Table, Text, Tone, figure, words};
use crate::text::words::{bytes, count, counted, dollars, servers};

/// The soonest forecasts are the ones that matter.
const FORECASTS: usize = 5;

pub fn blocks(design: &Design) -> Vec<Block> {
    let mut blocks = design.totals.bill.as_ref().map_or(Vec::new(), bill);
    blocks.extend(design.totals.cluster.as_ref().map(cluster));
    let dated: Vec<_> =
        design.forecasts.iter().filter(|forecast| forecast.days_left.is_some()).take(FORECASTS).collect();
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
    let room = [(cluster.disk_bytes, "disk"), (cluster.memory_bytes, "memory")];
    let room = listed(room.into_iter().filter_map(|(size, kind)| Some(format!("{} of {kind}", bytes(size?)))));
    let mut words = format!(
        "It needs {}{cause}, and is judged on {}. With a replication of {}, that is {}",
        counted(cluster.nodes_needed as usize, "node"),
        cluster.nodes,
        cluster.replication,
        counted(cluster.servers_needed as usize, "server"),
    );
    words += &if room.is_empty() { ".".to_owned() } else { format!(", holding {room} in all.") };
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
