//! What every layout pays, if it serves every pattern.
//!
//! Only work that no choice of keys, copies or embeds can avoid is counted, so the bound says nothing of the maintenance
//! that makes the reads as cheap as it takes them to be.

use crate::estimate::Work;
use crate::model::value::Type;
use crate::model::{Change, Consistency, EntityId, FieldId, Hop, Read, Write};
use crate::planner::{PlanRequest, Planner};

pub(crate) fn lower_bound(planner: &Planner<'_>) -> f64 {
    let model = planner.model;
    let (mut work, text) = (Work::default(), text_bytes(planner));
    for (id, _) in model.entities() {
        work.bytes_stored += fewest_stored(planner, id) * text[id.index()];
        work.structures += f64::from(!can_be_embedded(planner, id));
    }
    model.reads().iter().for_each(|read| work.add(&of_read(planner, read), read.traffic.rate.get()));
    model.writes().iter().for_each(|write| work.add(&of_write(planner, write, &text), write.traffic.rate.get()));
    planner.price(&work)
}

fn can_be_embedded(planner: &Planner<'_>, entity: EntityId) -> bool {
    planner.model[entity].hops.iter().any(|hop| planner.model.owns(hop.reversed()))
}

/// An owner holds no more than its `max`, even where the model's counts say otherwise.
fn fewest_stored(planner: &Planner<'_>, entity: EntityId) -> f64 {
    let (model, statistics) = (planner.model, planner.statistics);
    let owned = model[entity].hops.iter().map(|hop| hop.reversed()).filter(|hop| model.owns(*hop));
    let held = |hop: Hop| {
        if can_be_embedded(planner, model.source(hop)) {
            0.0
        } else {
            statistics.records(model.source(hop)) * statistics.fan(hop)
        }
    };
    owned.map(held).fold(statistics.records(entity), f64::min)
}

/// For each entity, the text that each record stores. A partition may hold what it is looked up by just once.
fn text_bytes(planner: &Planner<'_>) -> Vec<f64> {
    let (model, statistics) = (planner.model, planner.statistics);
    let requests = model.reads().iter().map(|read| PlanRequest::of_read(read, planner.engine.profile()));
    let requests = requests.flat_map(|request| request.included(model).into_iter().chain([request]));
    let tested = |request: PlanRequest| Vec::from_iter(request.query.tests().map(|it| it.term.path.field));
    let sought: std::collections::BTreeSet<FieldId> = requests.flat_map(tested).collect();
    let is_text = |field: &&FieldId| {
        matches!(model[**field].ty, Type::String | Type::Bytes | Type::Json)
            && !sought.contains(field)
            && !model.is_key_field(**field)
    };
    let bytes = |field: &FieldId| statistics.length(*field).0 * statistics.present(*field);
    model.entities().map(|(_, entity)| entity.fields.iter().filter(is_text).map(bytes).sum()).collect()
}

/// One request for one partition.
fn of_read(planner: &Planner<'_>, read: &Read) -> Work {
    let read_units = planner.engine.read_units(0.0, 0.0, read.consistency == Consistency::Strong);
    Work { requests: 1.0, round_trips: 1.0, partitions: 1.0, read_units, ..Work::default() }
}

/// One request, with a row for each record that can't share its owner's.
fn of_write(planner: &Planner<'_>, write: &Write, text: &[f64]) -> Work {
    let mut work = Work { requests: 1.0, round_trips: 1.0, ..Work::default() };
    for (at, action) in write.actions().enumerate() {
        if planner.model.is_only_counted(action.entity) {
            continue;
        }
        let is_new = matches!(action.change, Change::Insert { .. });
        let has_own_rows = is_new && !can_be_embedded(planner, action.entity);
        let records =
            planner.statistics.records_per_call(&write.action, action).min(planner.statistics.records(action.entity));
        let rows = if has_own_rows { records } else { records.min(f64::from(at == 0)) };
        work.partitions += rows;
        work.commits = work.commits.max(rows.min(1.0));
        work.records_written += rows;
        work.bytes_written += if is_new { rows * text[action.entity.index()] } else { 0.0 };
        work.write_units += rows * planner.engine.write_units(0.0, false);
    }
    work
}
