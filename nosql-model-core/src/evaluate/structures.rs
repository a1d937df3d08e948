//! Reporting a structure, and how plans use it.

use std::collections::BTreeSet;

use super::{Assessment, Loads, rounded};
use crate::design::{CopyReport, EmbedReport, Propagation, Spread, StructureReport};
use crate::model::value::Type;
use crate::model::{Action, Change, KeyPart, Model, Path, Term, Write};
use crate::plan::Method;
use crate::planner::{Catalog, CatalogEntry, EffectKind, Planner};
use crate::storage::codec::Placement;
use crate::storage::engine::{RunsRead, Usage};
use crate::storage::request::Joined;
use crate::storage::structure::{Column, Form, Role, Shape, Source, copies, embeds};

/// Whether its partition key says where its rows are.
pub(super) fn is_partitioned(planner: &Planner<'_>, entry: &CatalogEntry) -> bool {
    !planner.engine.profile().capabilities.unpartitioned && !entry.index.is_some_and(|index| index.scatters)
}

/// Whether a column is a period of a time that rises, so that only its newest value gets new rows.
pub(super) fn is_rising_period(model: &Model, column: &Column) -> bool {
    let Source::Term(term) = &column.source else { return false };
    let field = &model[term.path.field];
    field.monotonic && (term.truncate.is_some() || field.ty == Type::Date)
}

pub(crate) fn structure_report(
    planner: &Planner<'_>,
    catalog: &Catalog,
    assessment: &Assessment,
    loads: &Loads,
    entry: &CatalogEntry,
    placement: Placement,
) -> StructureReport {
    let (model, profile) = (planner.model, planner.engine.profile());
    let (structure, shape, measured) = (&entry.structure, &entry.structure.shape, &entry.measured);
    let part = |column: &Column| {
        if let Source::Element(path) = &column.source { model.spell(path) } else { column.name.clone() }
    };
    let slowest = |chosen: &dyn Fn(&Write) -> bool| {
        let plans = assessment.writes_of(entry.id).filter(|(at, _)| model.writes().get(*at).is_some_and(chosen));
        let effects = plans.flat_map(|(_, plan)| &plan.effects).filter(|effect| effect.entry.id == entry.id);
        let kept = effects.map(|effect| if effect.is_in_commit() { Propagation::Atomic } else { Propagation::Inline });
        match () {
            () if entry.index.is_some() => Propagation::Engine,
            () if shape.form == Form::Recounted => Propagation::Stream,
            () => kept.max().unwrap_or(Propagation::Inline),
        }
    };
    let copy = |path: Path| {
        let changes = |write: &Write| write.actions().any(|action| action.changes(KeyPart::Field(path.field)));
        let updated_by: Vec<String> = model.updaters(path.field).map(|write| write.name.clone()).collect();
        let propagation = match () {
            () if updated_by.is_empty() => Propagation::Never,
            () if catalog.streamed.contains(&path.field) => Propagation::Stream,
            () => slowest(&changes),
        };
        CopyReport { path: model.spell(&path), owner: model.spell_field(path.field), updated_by, propagation }
    };
    let totals = |shape: &Shape, prefix: String| -> Vec<String> {
        shape
            .columns
            .iter()
            .filter(|column| matches!(column.source, Source::Total(_)))
            .map(|column| format!("{prefix}{}", column.name))
            .collect()
    };
    // An index that fetches its base's rows holds none of their values itself.
    let holds_values = !entry.index.is_some_and(|index| index.fetches_base);
    let embedded: Vec<_> = embeds(shape).into_iter().filter(|_| holds_values).collect();
    let spread = |spread: Spread| Spread { avg: rounded(spread.avg), max: rounded(spread.max) };
    let record_bytes =
        spread(Spread { avg: measured.size.record, max: measured.largest_size.record.max(measured.size.record) });
    let load = loads.of(entry.id);
    let is_whole = profile.capabilities.unpartitioned;
    StructureReport {
        name: structure.name.clone(),
        container: placement.container,
        kind: placement.kind,
        entity: model[shape.entity].name.clone(),
        role: structure.role,
        propagation: (structure.role == Role::Derived).then(|| slowest(&|_| true)),
        partition_key: shape.partition_key().iter().map(part).collect(),
        sort_key: shape
            .sort_key()
            .iter()
            .zip(&shape.descending)
            .map(|(column, descending)| part(column) + if *descending { " desc" } else { "" })
            .collect(),
        filter: shape.filter.iter().map(|condition| model.spell_condition(condition)).collect(),
        unique: structure.unique,
        form: shape.form,
        aggregates: totals(shape, String::new())
            .into_iter()
            .chain(embedded.iter().flat_map(|(route, embed)| totals(&embed.shape, model.spell_route(route) + ".")))
            .collect(),
        embeds: embedded
            .iter()
            .filter(|(_, embed)| embed.holds_more_than_keys(model))
            .map(|(route, embed)| EmbedReport { path: model.spell_route(route), limit: embed.limit })
            .collect(),
        copies: copies(model, shape).into_iter().filter(|_| holds_values).map(copy).collect(),
        ttl_seconds: shape.expiry.iter().map(|expiry| expiry.keep.seconds().ceil() as u64).min(),
        records: rounded(measured.rows.round()),
        bytes: rounded(measured.bytes().round()),
        record_bytes,
        partition_bytes: if is_whole { record_bytes } else { spread(measured.partition_bytes()) },
        partition_records: spread(if is_whole { Spread { avg: 1.0, max: 1.0 } } else { measured.partition_rows }),
        peak_read_units: rounded(load.read_units),
        peak_write_units: rounded(load.write_units),
        hottest: load.partition().heat(load.of_partition(&profile.limits)),
        hottest_record: load.record.heat(load.of_record(&profile.limits)),
        rising_key: is_partitioned(planner, entry)
            && load.write_units > 0.0
            && shape.partition_key().iter().all(|column| is_rising_period(model, column)),
        ..StructureReport::default()
    }
}

fn runs_read(model: &Model, assessment: &Assessment, entry: &CatalogEntry) -> Vec<RunsRead> {
    let reads = assessment.reads_of(entry.id).map(|(at, planned)| (&model.reads()[at].name, &planned.estimate));
    let writes =
        assessment.writes_of(entry.id).filter_map(|(at, plan)| Some((&model.writes().get(at)?.name, &plan.estimate)));
    let takes_first = |main: &Action| {
        main.change == Change::Delete && main.limit.is_some() && main.entity == entry.structure.shape.entity
    };
    let runs = reads.chain(writes).flat_map(|(name, estimate)| {
        let lookups = estimate.lookups.iter().filter(|lookup| lookup.entry.id == entry.id);
        lookups.filter(|lookup| lookup.plan.method != Method::Get).map(|lookup| RunsRead {
            pattern: name.clone(),
            partition_reads: lookup.partition_reads,
            rows: lookup.rows,
            takes_first: model.writes().iter().any(|write| write.name == *name && takes_first(&write.action)),
        })
    });
    runs.collect()
}

fn joins(model: &Model, assessment: &Assessment, entry: &CatalogEntry) -> Vec<Vec<Joined>> {
    let mut reads = Vec::from_iter(assessment.reads_of(entry.id));
    reads.sort_by(|(a, _), (b, _)| {
        model.reads()[*b].traffic.rate.get().total_cmp(&model.reads()[*a].traffic.rate.get())
    });
    let lookups = reads.iter().flat_map(|(_, planned)| &planned.estimate.lookups).filter(|it| it.entry.id == entry.id);
    lookups.filter(|it| it.plan.is_one_key() && !it.plan.joined.is_empty()).map(|it| it.plan.joined.clone()).collect()
}

pub(crate) fn usage(planner: &Planner<'_>, assessment: &Assessment, loads: &Loads, entry: &CatalogEntry) -> Usage {
    let (model, shape, measured) = (planner.model, &entry.structure.shape, &entry.measured);
    let key_values = shape.columns[..shape.key_len()].iter().map(|column| {
        let term: Term = match &column.source {
            Source::Term(term) => term.clone(),
            Source::Element(path) => path.clone().into(),
            Source::Total(_) => return (measured.rows.max(1.0), 1.0 / measured.rows.max(1.0)),
            _ => return (measured.shards, 1.0 / measured.shards),
        };
        let portion = planner.statistics.portion(shape.entity, &shape.expands, &[&term]);
        (1.0 / portion.avg, portion.max)
    });
    let parts = assessment.writes_of(entry.id).flat_map(|(_, plan)| plan.parts());
    let pre_reads = parts.flat_map(|(part, _)| part.pre_reads()).map(|pre_read| &*pre_read.planned);
    let plans = assessment.reads_of(entry.id).map(|(_, planned)| planned).chain(pre_reads);
    let lookups = plans.flat_map(|planned| &planned.estimate.lookups).filter(|lookup| lookup.entry.id == entry.id);
    let lookups = Vec::from_iter(lookups);
    let fetched = BTreeSet::from_iter(lookups.iter().flat_map(|lookup| lookup.plan.fetch.columns.iter().copied()));
    let (load, profile) = (loads.of(entry.id), planner.engine.profile());
    let one_read = profile.latency.round_trip.seconds() + profile.latency.partition.seconds();
    let mut usage = Usage {
        peak_further_reads: load.further_rows * profile.latency.record_read.seconds() / one_read.max(f64::MIN_POSITIVE),
        expired_per_row: profile
            .capabilities
            .tombstones
            .map_or(0.0, |it| planner.statistics.expired_among(shape, it.grace)),
        utilization: load.of_partition(&planner.engine.profile().limits),
        contention: load.contention,
        fetched: fetched.into_iter().collect(),
        peak_read_units: load.read_units,
        peak_strong_read_units: load.strong_read_units,
        peak_scattered_read_units: load.scattered_read_units,
        peak_write_units: load.write_units,
        runs: runs_read(model, assessment, entry),
        joins: joins(model, assessment, entry),
        ranged: lookups.into_iter().any(|lookup| matches!(lookup.plan.method, Method::Range | Method::Count)),
        is_needed: assessment.used.contains(&entry.id),
        is_partitioned: is_partitioned(planner, entry),
        partitions: measured.partitions,
        rows: measured.rows,
        key_values: key_values.collect(),
        average: measured.average.clone(),
        largest: measured.largest.clone(),
        ..Usage::default()
    };
    let requests = |estimate: &crate::planner::PlanEstimate| {
        estimate
            .lookups
            .iter()
            .filter(|lookup| lookup.entry.id == entry.id)
            .map(|lookup| lookup.requests(planner.engine))
            .sum::<f64>()
    };
    usage.reads_per_s = assessment
        .reads_of(entry.id)
        .map(|(at, planned)| model.reads()[at].traffic.rate.get() * requests(&planned.estimate))
        .fold(0.0, |sum, rate| sum + rate);
    for (at, plan) in assessment.writes_of(entry.id) {
        for (part, runs) in plan.parts() {
            let calls = model.writes().get(at).map_or(0.0, |write| write.traffic.rate.get()) * runs;
            usage.reads_per_s += calls * requests(&part.estimate);
            for effect in part.effects.iter().filter(|effect| effect.entry.id == entry.id) {
                let rows = calls * effect.rows;
                usage.inserts_per_s += if matches!(effect.kind, EffectKind::Put | EffectKind::Add | EffectKind::Move) {
                    rows
                } else {
                    0.0
                };
                usage.deletes_per_s +=
                    if matches!(effect.kind, EffectKind::Delete | EffectKind::Move) { rows } else { 0.0 };
                usage.updates_per_s += if effect.overwrites() { rows } else { 0.0 };
            }
        }
    }
    // Any column that can change may be updated, however seldom a usual call does it.
    let can_change = |at: &usize| match &shape.columns[*at].source {
        Source::Term(term) => model.can_change(&term.path),
        _ => true,
    };
    usage.updated = (shape.key_len()..shape.columns.len()).filter(can_change).collect();
    usage
}
