//! Going through the rows of structures to rewrite or delete them.

use std::{fs, io};

use nosql_model_core::Model;
use nosql_model_core::model::Path;
use nosql_model_core::request::{Edit, Mutation, Reply, Request};
use nosql_model_core::structure::{Column, Row, Schema, Structure, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde::{Deserialize, Serialize};

use super::rows::{ask, name_row, send, whole};
use super::{DataError, Maintenance, Observer, Options, announce};
use crate::LiveError;

/// How often a row is read and written again against other writes.
const ATTEMPTS: usize = 100;

/// Where a step has got to.
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    identity: u64,
    structure: usize,
    position: Option<String>,
}

/// Goes through the rows of structures, a page at a time.
pub(super) struct Walk<'a> {
    pub(super) schema: &'a Schema,
    pub(super) options: &'a Options,
    /// Tells this step's checkpoint from another's.
    pub(super) identity: u64,
}

impl Walk<'_> {
    pub(super) fn run<D: Maintenance>(
        &self,
        driver: &mut D,
        names: &[String],
        observe: Observer<'_>,
        change: impl Fn(&mut D, StructureId, Vec<Row>) -> Result<(), DataError>,
    ) -> Result<u64, DataError> {
        let file = self.options.checkpoint.as_ref();
        let failed = |error: io::Error| {
            DataError::File(format!(
                "can't keep the checkpoint {}: {error}",
                file.map(|file| file.display().to_string()).unwrap_or_default()
            ))
        };
        let saved = file.and_then(|file| serde_json::from_slice::<Checkpoint>(&fs::read(file).ok()?).ok());
        if saved.is_none() && file.is_some_and(|file| fs::metadata(file).is_ok_and(|found| found.len() > 0)) {
            return Err(failed(io::Error::other("it is some other file")));
        }
        let mut place = saved
            .filter(|saved| saved.identity == self.identity)
            .unwrap_or(Checkpoint { identity: self.identity, ..Default::default() });
        let structures: Vec<(StructureId, &Structure)> =
            self.schema.structures().filter(|(_, held)| names.contains(&held.name)).collect();
        let mut done = 0;
        while let Some((id, structure)) = structures.get(place.structure) {
            announce(observe, "writing", &structure.name, done, None)?;
            let mut page = driver.scan(&whole(*id, structure), place.position.as_deref())?;
            page.rows.sort();
            page.rows.dedup_by(|a, b| a[..structure.shape.key_len()] == b[..structure.shape.key_len()]);
            done += page.rows.len() as u64;
            change(driver, *id, page.rows)?;
            (place.structure, place.position) = (place.structure + usize::from(page.next.is_none()), page.next);
            // If a kill leaves it empty, the step starts over, which does no harm.
            file.map_or(Ok(()), |file| fs::write(file, serde_json::to_vec(&place)?)).map_err(failed)?;
        }
        file.filter(|file| file.exists()).map_or(Ok(()), fs::remove_file).map_err(failed)?;
        Ok(done)
    }
}

/// Stores rows again, with the defaults of the fields that the `old` model lacks, and with what is derived.
pub(super) fn rewrite(
    driver: &mut impl Maintenance,
    (schema, old): (&Schema, &Model),
    id: StructureId,
    mut rows: Vec<Row>,
    now: Timestamp,
) -> Result<(), DataError> {
    let (model, shape) = (schema.model(), &schema[id].shape);
    let default = |column: &Column| {
        let field = column.path().filter(|path| path.hops.is_empty())?.field;
        model[field]
            .default
            .clone()
            .filter(|_| old.fields().all(|(held, _)| old.spell_field(held) != model.spell_field(field)))
    };

    let defaults: Vec<Option<Value>> = shape.columns.iter().map(default).collect();
    for _ in 0..ATTEMPTS {
        rows.retain(|row| shape.is_live(row, now));
        let put = |row: &Row| {
            let filled = row
                .iter()
                .zip(&defaults)
                .map(|(value, default)| default.as_ref().filter(|_| value.is_null()).unwrap_or(value));
            let mut filled: Row = filled.cloned().collect();
            for (field, derivation) in model.derived_fields(shape.entity) {
                if let Some((at, source)) =
                    shape.find(&Path::own(field)).zip(shape.find(&Path::own(derivation.source())))
                {
                    filled[at] = derivation.apply(&filled[source]);
                }
            }
            Mutation::new(id, filled, Edit::Put { replaces: true }, shape.unchanged(model, row))
        };
        let applied = send(driver, &Vec::from_iter(rows.iter().map(put)), now)?;
        let refused = rows.iter().zip(applied).filter(|(_, applied)| !applied);
        let keys: Vec<Vec<Value>> = refused.map(|(row, _)| row[..shape.key_len()].to_vec()).collect();
        if keys.is_empty() {
            return Ok(());
        }
        let fetch = whole(id, &schema[id]);
        let Some(Reply::Found(found)) = ask(driver, &[Request::Get { fetch, keys }], now)?.pop() else {
            return Err(LiveError::Engine("a get was answered with something else".to_owned()).into());
        };
        rows = found.into_iter().flatten().collect();
    }
    let record = rows.first().map(|row| name_row(&schema[id], row)).unwrap_or_default();
    Err(DataError::Record { record, problem: "other writes kept it busy; run the step again".to_owned() })
}
