//! Which columns can be stored once for each partition.

use nosql_model_core::model::{Model, Path};
use nosql_model_core::structure::Shape;

/// Whether all rows of a partition hold the same value in a column, so that it can be `STATIC`.
///
/// A static cell has one TTL, which would fit only the last row written, so rows that expire have none. It also
/// outlives the partition's rows, so what belongs to a record that can be deleted is never static.
pub(crate) fn is_shared(model: &Model, shape: &Shape, at: usize) -> bool {
    let Some(path) = shape.columns.get(at).and_then(|column| column.path()) else { return false };
    if at < shape.key_len() || shape.descending.is_empty() || !shape.expiry.is_empty() {
        return false;
    }
    let in_partition_key = |path: Path| shape.find(&path).is_some_and(|at| at < shape.partition_len);
    let entity_at = |depth: usize| model.end(shape.entity, &path.hops[..depth]);
    let last_many = path.hops.iter().rposition(|hop| model.is_many(*hop)).map_or(0, |at| at + 1);
    (last_many..=path.hops.len()).any(|depth| {
        model[entity_at(depth)].key.iter().all(|part| in_partition_key(part.under(&path.hops[..depth])))
            && (depth..=path.hops.len()).all(|depth| !model.is_deleted(entity_at(depth)))
    })
}
