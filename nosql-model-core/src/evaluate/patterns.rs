//! Reporting the plan of a read or write.

use super::steps::{commands, read_requests};
use super::write_steps::write_requests;
use super::{Loads, rounded};
use crate::design::{Access, PatternReport};
use crate::estimate::Work;
use crate::model::{Rate, Read, Traffic, Write};
use crate::planner::{Catalog, CatalogEntry, Effect, EffectKind, PlanRequest, PlannedRead, PlannedWrite, Planner};
use crate::storage::codec::{Codec, CodecError};
use crate::storage::engine::{BoundSize, Engine};
use crate::storage::request::Request;

fn unserved(name: &str, traffic: &Traffic) -> PatternReport {
    PatternReport {
        name: name.to_owned(),
        access: Access::Unserved,
        calls_per_s: rounded(traffic.rate.get()),
        peak_calls_per_s: rounded(traffic.rate.get() * traffic.peak),
        ..PatternReport::default()
    }
}

fn report<'p>(
    engine: &dyn Engine,
    codec: &impl Codec,
    base: PatternReport,
    work: &Work,
    used: impl Iterator<Item = &'p CatalogEntry>,
    requests: Vec<(String, Request)>,
) -> Result<PatternReport, CodecError> {
    let profile = engine.profile();
    let mut report = PatternReport {
        requests: work.requests.round().max(1.0) as u64,
        round_trips: work.round_trips.round().min(work.requests.round()).max(1.0) as u64,
        partitions: rounded(work.partitions),
        units: profile.capabilities.bills_units.then(|| rounded(work.read_units + work.write_units)),
        read_units: profile.capabilities.bills_units.then(|| rounded(work.read_units)),
        latency_ms: rounded(work.seconds(&profile.latency) * 1e3),
        ..base
    };
    for name in used.map(|entry| &entry.structure.name) {
        report.uses.extend((!report.uses.contains(name)).then(|| name.clone()));
    }
    if requests.iter().any(|(_, request)| codec.scatters(request)) {
        report.access = report.access.max(Access::Scatter);
    }
    report.steps = commands(codec, &requests)?.into_iter().map(|(step, _)| step).collect();
    Ok(report)
}

/// The traffic of one call a second.
fn once(traffic: &Traffic) -> Traffic {
    Traffic { rate: Rate::per_second(1.0), peak: 1.0, ..*traffic }
}

pub(crate) fn read_report(
    planner: &Planner<'_>,
    codec: &impl Codec,
    catalog: &Catalog,
    sizes: &[BoundSize],
    read: &Read,
    planned: Option<&PlannedRead>,
) -> Result<PatternReport, CodecError> {
    // A binding can keep apart what the plan would read at once.
    let is_apart = |(_, request): &(String, Request)| matches!(request, Request::Join(join) if !codec.can_join(join));
    let apart = planned.filter(|planned| read_requests(&planned.estimate).iter().any(is_apart)).and_then(|_| {
        planner.plan(catalog, &PlanRequest { may_carry: false, ..PlanRequest::of_read(read, planner.engine.profile()) })
    });
    let Some(planned @ PlannedRead { estimate, .. }) = apart.as_deref().or(planned) else {
        return Ok(unserved(&read.name, &read.traffic));
    };
    let (engine, mut loads) = (planner.engine, Loads::sized(sizes));
    let mut work = estimate.work(engine);
    loads.add_read(planner, &once(&read.traffic), planned);
    (work.read_units, work.write_units) = loads.units();
    let base = PatternReport {
        access: estimate.access(),
        records_examined: Some(rounded(estimate.lookups.iter().map(|lookup| lookup.rows + lookup.probes()).sum())),
        records_returned: Some(rounded(estimate.returned)),
        records_sorted: (estimate.sorted > 1.0).then(|| rounded(estimate.sorted)),
        ..unserved(&read.name, &read.traffic)
    };
    report(engine, codec, base, &work, estimate.lookups.iter().map(|lookup| &*lookup.entry), read_requests(estimate))
}

pub(crate) fn write_report(
    planner: &Planner<'_>,
    codec: &impl Codec,
    catalog: &Catalog,
    sizes: &[BoundSize],
    write: &Write,
    plan: Option<&PlannedWrite>,
) -> Result<PatternReport, CodecError> {
    let calls = Traffic { rate: write.batch.map_or(write.traffic.rate, |batch| batch.calls), ..write.traffic };
    let Some(plan) = plan else { return Ok(unserved(&write.name, &calls)) };
    let (engine, mut loads) = (planner.engine, Loads::sized(sizes));
    let (mut work, mut deferred) = (plan.work(engine), Work::default());
    plan.creation.iter().for_each(|(part, share)| work.add(&part.work(engine), *share));
    let round_trips = call_round_trips(planner, catalog, write, plan);
    plan.deferred.iter().for_each(|(part, runs)| deferred.add(&part.work(engine), *runs));
    // The caller doesn't wait for what is deferred, but it is written and billed all the same.
    loads.add_write(planner, catalog, (write, &once(&write.traffic)), plan);
    (work.read_units, work.write_units) = loads.units();
    let (size, each) = (write.batch.map_or(1.0, |batch| batch.size.get()), work);
    work.add(&each, size - 1.0);
    (work.requests, work.round_trips) = (work.requests + (round_trips - work.round_trips).max(0.0), round_trips);
    let base = PatternReport {
        access: plan.estimate.access().max(if plan.schedule.work.partitions.round() > 1.0 {
            Access::Fanout
        } else {
            Access::Key
        }),
        records_written: Some(rounded(work.records_written + size * deferred.records_written)),
        retry_safe: Some(
            !plan.parts().any(|(part, _)| part.may_count_twice(planner.model, write))
                && plan.gravest_hazard().is_none(),
        ),
        ..unserved(&write.name, &calls)
    };
    let used = plan.parts().flat_map(|(part, _)| {
        let written = part.effects.iter().flat_map(|effect| {
            let indexes = catalog.indexes(effect.entry.id).filter(|index| effect.index_entries(index) > 0.0);
            std::iter::once(&effect.entry).chain(indexes)
        });
        let picked =
            part.target.iter().filter(|_| part.direct.is_some_and(|direct| direct.picked(&write.action).is_some()));
        let listing = picked.filter_map(|target| target.planned.estimate.lookups.first());
        listing.chain(&part.estimate.lookups).map(|lookup| &lookup.entry).chain(written)
    });
    let mut report =
        report(engine, codec, base, &work, used.map(|entry| &**entry), write_requests(planner, catalog, write, plan))?;
    // Their time is in that of a transaction already.
    if engine.profile().capabilities.transactions_are_interactive {
        let creation = plan.creation.iter().map(|(part, share)| further_turns(part) * share);
        let turns = further_turns(plan) + creation.sum::<f64>();
        report.requests += (turns * size).round() as u64;
        report.round_trips += (turns * in_turn(planner, write, plan)).round() as u64;
    }
    Ok(report)
}

/// The round trips of a whole call: of all the records of a batch, and then of the trims.
fn call_round_trips(planner: &Planner<'_>, catalog: &Catalog, write: &Write, plan: &PlannedWrite) -> f64 {
    let (model, turns) = (planner.model, in_turn(planner, write, plan));
    let of = |plan: &PlannedWrite| plan.work(planner.engine).round_trips;
    let at_once = write.batch.map_or(1.0, |batch| batch.size.get()) / turns;
    let creation = plan.creation.iter().map(|(part, share)| of(part) * (1.0 - (1.0 - share).powf(at_once)));
    let trims = model.trims_after(write).filter_map(|trim| planner.plan_write(catalog, trim));
    (of(plan) + creation.sum::<f64>()) * turns + trims.map(|trim| of(&trim)).sum::<f64>()
}

/// How many records of a batch go one after the other: all, or those that fall on the busiest row that they share.
fn in_turn(planner: &Planner<'_>, write: &Write, plan: &PlannedWrite) -> f64 {
    let size = write.batch.map_or(1.0, |batch| batch.size.get());
    let conflicts = planner.engine.profile().capabilities.transactions_conflict;
    let is_shared =
        |effect: &&Effect| effect.kind == EffectKind::Amend || (conflicts && effect.entry.structure.shape.grouped);
    let shares = plan.parts().flat_map(|(part, _)| &part.effects).filter(is_shared).map(Effect::hot_share);
    if plan.takes_turns() { size } else { shares.map(|share| share * size).fold(1.0, f64::max) }
}

/// The round trips of an interactive transaction, beyond the one that any commit takes.
fn further_turns(plan: &PlannedWrite) -> f64 {
    let committed = || plan.effects.iter().filter(|effect| effect.is_in_commit());
    let entry = f64::from(plan.journal.is_some());
    let commands = committed().map(|effect| match effect.needs_guard() {
        true => effect.mutations(),
        false => effect.mutations().min(if effect.kind == EffectKind::Move { 2.0 } else { 1.0 }),
    });
    let share = (committed().map(Effect::mutations).sum::<f64>() + entry - 1.0).clamp(0.0, 1.0);
    share * (commands.sum::<f64>() + entry)
}
