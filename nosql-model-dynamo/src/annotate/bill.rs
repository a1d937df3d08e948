//! The monthly bill at the horizon: capacity and storage, with no free tier, streams, backups or transfer.

use nosql_model_core::backend::{BILLED_GIGABYTE, SECONDS_PER_MONTH};
use nosql_model_core::design::{Bill, Decision, Design, MonthlyCost, PatternReport};
use nosql_model_core::model::{Count, Dollars};

use super::BoundLayout;
use crate::binding::TARGET_UTILIZATION;

const HOURS_PER_MONTH: f64 = SECONDS_PER_MONTH / 3600.0;

fn cents(dollars: f64) -> f64 {
    (dollars * 100.0).round() / 100.0
}

/// The read units and the write units of one call.
fn units(plan: &PatternReport) -> Option<[f64; 2]> {
    let reads = plan.read_units?;
    Some([reads, (plan.units? - reads).max(0.0)])
}

pub(super) fn add(layout: BoundLayout<'_>, design: &mut Design) {
    let (prices, containers) = (&layout.backend.options.prices, layout.containers());
    // Each pair is for reads, then writes.
    let per_unit = [prices.million_reads, prices.million_writes].map(|price| price / 1e6 * SECONDS_PER_MONTH);
    let (mut capacity, mut peak) = ([0.0; 2], [0.0; 2]);
    for units in containers.iter().map(|container| &container.throughput) {
        capacity = [capacity[0] + units.read_capacity, capacity[1] + units.write_capacity];
    }
    for (calls, [reads, writes]) in design.patterns().filter_map(|plan| Some((plan.peak_calls_per_s, units(plan)?))) {
        peak = [peak[0] + calls * reads, peak[1] + calls * writes];
    }
    let hourly = [capacity[0] * prices.read_unit_hour, capacity[1] * prices.write_unit_hour];
    let per_peak_unit = [0, 1].map(|at| if peak[at] > 0.0 { hourly[at] * HOURS_PER_MONTH / peak[at] } else { 0.0 });

    let mut on_demand = 0.0;
    for plan in design.reads.iter_mut().chain(&mut design.writes) {
        let Some([reads, writes]) = units(plan) else { continue };
        let at = |[read, write]: [f64; 2]| reads * read + writes * write;
        let cost = plan.calls_per_s * at(per_unit);
        on_demand += cost;
        plan.monthly_usd =
            Some(MonthlyCost { on_demand: cents(cost), provisioned: cents(plan.peak_calls_per_s * at(per_peak_unit)) });
    }
    let provisioned = (hourly[0] + hourly[1]) * HOURS_PER_MONTH;
    let stored = |bytes: f64| bytes / BILLED_GIGABYTE * prices.gigabyte_month;
    design.structures.iter_mut().for_each(|report| report.monthly_usd = Some(cents(stored(report.bytes))));
    let storage = stored(design.totals.bytes);

    let mut bill = Bill::default();
    bill.prices = prices.source();
    bill.is_provisioned = containers.iter().any(|container| container.is_provisioned);
    bill.throughput_usd = MonthlyCost { on_demand: cents(on_demand), provisioned: cents(provisioned) };
    bill.storage_usd = cents(storage);
    bill.capacity = containers.into_iter().map(|container| container.throughput).collect();
    let total = cents(storage + if bill.is_provisioned { provisioned } else { on_demand });
    design.decisions.push(decision(&bill, capacity));
    (design.totals.monthly_usd, design.totals.bill) = (Some(total), Some(bill));
}

fn decision(bill: &Bill, capacity: [f64; 2]) -> Decision {
    let [on_demand, provisioned] = [bill.throughput_usd.on_demand, bill.throughput_usd.provisioned].map(Dollars::new);
    let [reads, writes] = capacity.map(Count::new);
    let (mode, sized) = match bill.is_provisioned {
        true => ("provisioned", "as the tables and indexes are bound".to_owned()),
        false => ("on demand", format!("which bear all peaks at once at {:.0}% use", 100.0 * TARGET_UTILIZATION)),
    };
    let because = format!(
        "requests cost {on_demand} a month on demand. Provisioning {reads} read and {writes} write units, {sized}, costs \
         {provisioned}. The option `billing` chooses between them"
    );
    Decision::new("billing", mode, because)
}
