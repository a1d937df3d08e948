//! Working out a layout's rows, finding the stored ones, and making those the same.

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Backend, Codec};
use nosql_model_core::model::{Consistency, EntityId};
use nosql_model_core::request::{Fetch, Guard, Mutation, Reply, Request, Store};
use nosql_model_core::structure::{Schema, Structure, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use super::scratch::Scratch;
use super::{DataError, Maintenance, Observer, announce};
use crate::LiveError;

/// The rows of one commit.
const BATCH: usize = 100;
/// The records between two reports of progress.
pub(super) const STRIDE: u64 = 1000;

/// The structures that hold rows of their own, counters last.
pub(super) fn tables(schema: &Schema) -> Vec<(StructureId, &Structure)> {
    let mut tables: Vec<_> = schema.structures().filter(|(_, structure)| structure.base.is_none()).collect();
    tables.sort_by_key(|(_, structure)| structure.counter);
    tables
}

/// `order (id = 7)`.
pub(super) fn name_row(structure: &Structure, row: &[Value]) -> String {
    let key = structure.shape.columns.iter().zip(row).take(structure.shape.key_len());
    format!(
        "{} ({})",
        structure.name,
        Vec::from_iter(key.map(|(column, value)| format!("{} = {value}", column.name))).join(", ")
    )
}

/// Notes the rows that the records give in one structure. `locate` names a record.
pub(super) fn derive<B: Backend>(
    deployment: &Deployment<B>,
    scratch: &Scratch<'_>,
    id: StructureId,
    now: Timestamp,
    locate: &dyn Fn(EntityId, &[Value]) -> String,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    let (structure, mut done) = (&deployment.executor.schema()[id], 0);
    let (shape, total) = (&structure.shape, scratch.records(structure.shape.entity)?);
    scratch.each_key(shape.entity, |record| {
        if done % STRIDE == 0 {
            announce(observe, "arranging", &structure.name, done, Some(total))?;
        }
        done += 1;
        let refused = |problem: String| DataError::Record { record: locate(shape.entity, &record), problem };
        for mut row in deployment.executor.rows_of(id, &record, scratch).map_err(|error| refused(error.to_string()))? {
            let key = shape.group_of(&row);
            if let Some(held) =
                if shape.grouped { scratch.stored(id, &key)?.and_then(|held| held.expected) } else { None }
            {
                row = shape.combined(&held, &row).map_err(|error| refused(error.to_string()))?;
            }
            if !scratch.expect(id, &key, &row, shape.grouped)? {
                return Err(refused(format!("another record has the same key in {}", name_row(structure, &row))));
            }
            // What the engine would refuse is found before anything is written.
            let request = Request::Commit { mutations: vec![deployment.executor.storing(id, row)], atomic: false };
            deployment.codec.encode(&request, now).map_err(|error| refused(error.to_string()))?;
        }
        Ok(())
    })?;
    if shape.is_ranked() { scratch.rekey(id, shape.key_len()) } else { Ok(()) }
}

/// Notes the stored rows of one structure, and hands each to `visit` once.
pub(super) fn survey(
    driver: &mut impl Maintenance,
    scratch: &Scratch<'_>,
    (id, structure): (StructureId, &Structure),
    observe: Observer<'_>,
    mut visit: impl FnMut(&[Value]) -> Result<(), DataError>,
) -> Result<u64, DataError> {
    let (total, mut count) = (Some(scratch.unfound(id)?).filter(|rows| *rows > 0), 0);
    scan(driver, &whole(id, structure), &structure.name, total, observe, |row, is_misfiled| {
        let is_new = scratch.find(id, &row[..structure.shape.key_len()], row, is_misfiled)?;
        count += u64::from(is_new);
        if is_new { visit(row) } else { Ok(()) }
    })?;
    Ok(count)
}

/// A read of every column.
pub(super) fn whole(id: StructureId, structure: &Structure) -> Fetch {
    Fetch::new(id, (0..structure.shape.columns.len()).collect(), Consistency::Strong)
}

/// Hands over each stored row, some perhaps twice, and says whether it is misfiled.
pub(super) fn scan(
    driver: &mut impl Maintenance,
    fetch: &Fetch,
    name: &str,
    total: Option<u64>,
    observe: Observer<'_>,
    mut visit: impl FnMut(&[Value], bool) -> Result<(), DataError>,
) -> Result<(), DataError> {
    let (mut position, mut count) = (None, 0);
    loop {
        announce(observe, "scanning", name, count, total)?;
        let page = driver.scan(fetch, position.as_deref())?;
        page.rows.iter().enumerate().try_for_each(|(at, row)| visit(row, page.misfiled.contains(&at)))?;
        (position, count) = (page.next, count + page.rows.len() as u64);
        if position.is_none() {
            return Ok(());
        }
    }
}

/// Whether any structure whose name is `chosen` has a row.
pub(super) fn holds_a_row(
    driver: &mut impl Maintenance,
    schema: &Schema,
    chosen: impl Fn(&str) -> bool,
) -> Result<bool, DataError> {
    for (id, structure) in tables(schema).into_iter().filter(|(_, structure)| chosen(&structure.name)) {
        let (keys, mut next) =
            (Fetch::new(id, (0..structure.shape.key_len()).collect(), Consistency::Strong), Some(None));
        while let Some(position) = next {
            let page = driver.scan(&keys, Option::<String>::as_deref(&position))?;
            if !page.rows.is_empty() {
                return Ok(true);
            }
            next = page.next.map(Some);
        }
    }
    Ok(false)
}

/// Sends the mutations, and says of each whether it applied. Those with a guard go alone.
pub(super) fn send(store: &mut impl Store, mutations: &[Mutation], now: Timestamp) -> Result<Vec<bool>, DataError> {
    let together = |a: &Mutation, b: &Mutation| a.guard == Guard::None && b.guard == Guard::None;
    let batches: Vec<&[Mutation]> = mutations.chunk_by(together).flat_map(|run| run.chunks(BATCH)).collect();
    let requests: Vec<Request> =
        batches.iter().map(|batch| Request::Commit { mutations: batch.to_vec(), atomic: false }).collect();
    let mut applied = Vec::new();
    for (batch, reply) in batches.iter().zip(ask(store, &requests, now)?) {
        if reply != Reply::Committed && batch[0].guard == Guard::None || reply == Reply::Duplicate {
            return Err(LiveError::Engine(format!("a write was answered with {reply:?}")).into());
        }
        applied.extend(batch.iter().map(|_| reply == Reply::Committed));
    }
    Ok(applied)
}

pub(super) fn ask(store: &mut impl Store, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, LiveError> {
    store.answer(requests, now).map_err(LiveError::from_store)
}
