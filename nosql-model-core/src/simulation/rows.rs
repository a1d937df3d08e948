//! All the rows of a store, as they are or as the records call for them.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::scenarios::Stage;
use crate::execute::Records;
use crate::model::EntityId;
use crate::model::value::Value;
use crate::storage::structure::{Row, Schema, Shape, Structure, StructureId};

pub(super) type Key = (StructureId, Vec<Value>);
pub(super) type Rows = BTreeMap<Key, Row>;

pub(super) fn tables(schema: &Schema) -> impl Iterator<Item = (StructureId, &Structure)> {
    schema.structures().filter(|(_, structure)| structure.base.is_none())
}

/// The live rows, with each group's shares and each counter's shards added up. `None` if a sum overflows.
pub(super) fn summed(stage: &Stage<'_>, rows: impl Iterator<Item = (StructureId, Row)>) -> Option<Rows> {
    summed_by(stage, rows, |shape, row| row[..shape.key_len()].to_vec())
}

fn summed_by(
    stage: &Stage<'_>,
    rows: impl Iterator<Item = (StructureId, Row)>,
    key: fn(&Shape, &[Value]) -> Vec<Value>,
) -> Option<Rows> {
    let (schema, mut all) = (stage.executor.schema(), Rows::new());
    for (id, mut row) in rows.filter(|(id, row)| schema[*id].shape.is_live(row, stage.now)) {
        let shape = &schema[id].shape;
        if schema[id].counter && shape.shards().is_some() {
            row[shape.key_len() - 1] = Value::Null;
        }
        let key = (id, key(shape, &row));
        if let Some(held) = all.remove(&key).filter(|_| shape.grouped) {
            row = shape.combined(&held, &row).ok()?;
        }
        all.insert(key, row);
    }
    Some(all)
}

pub(super) fn facts<'s, 'r>(
    stage: &Stage<'s>,
    rows: impl Iterator<Item = (StructureId, &'r Row)>,
) -> Option<Facts<'s>> {
    let rows = summed(stage, rows.map(|(id, row)| (id, row.clone())))?;
    Some(Facts::of(stage.executor, rows.iter().map(|((id, _), row)| (*id, row))))
}

/// The rows that the records with these `keys` call for.
pub(super) fn derived(
    stage: &Stage<'_>,
    data: &dyn Records,
    keys: impl Fn(EntityId) -> Vec<Vec<Value>>,
) -> Option<Rows> {
    let mut rows = Vec::new();
    for (id, structure) in tables(stage.executor.schema()) {
        for key in keys(structure.shape.entity) {
            rows.extend(stage.executor.rows_of(id, &key, data).ok()?.into_iter().map(|row| (id, row)));
        }
    }
    let groups = summed_by(stage, rows.into_iter(), Shape::group_of)?;
    // A ranking's key is only known once its shares are added up.
    Some(
        groups
            .into_iter()
            .map(|((id, _), row)| ((id, row[..stage.executor.schema()[id].shape.key_len()].to_vec()), row))
            .collect(),
    )
}
