//! A shard key, and what follows from it.

mod choose;

use nosql_model_core::backend::Usage;
use nosql_model_core::model::{Action, Change, Write};
use nosql_model_core::structure::{Role, Schema, StructureId};

pub(crate) use choose::{Choice, choose};

use crate::ShardKey;
use crate::binding::fields::{Fields, ID};
use crate::codec::document::{Document, doc};

const CHECKS_KEY: &str = "an insert has to check its key";

/// Why a column outside `_id` can't be in a collection's shard key.
///
/// Each shard checks only its own `_id`s. They stay unique if a record never moves, and if no write counts on the
/// server to find that its key is taken, or held by a document that has expired. A plain insert of a key that isn't
/// generated counts on that too, but it is only reported: version 1 of the files allows such a layout.
fn obstacle(schema: &Schema, id: StructureId, at: usize) -> Option<&'static str> {
    let (model, structure) = (schema.model(), &schema[id]);
    let (shape, column) = (&structure.shape, &structure.shape.columns[at]);
    let writes = model.writes().iter().map(|write| write.creation.as_deref().unwrap_or(write));
    let demands_check = |it: &Action| it.entity == shape.entity && it.change == Change::Insert { if_absent: true };
    match column.path() {
        _ if structure.role != Role::Home || !shape.expands.is_empty() => Some("the collection is no home of records"),
        _ if column.nullable => Some("it can be absent"),
        Some(path) if model.can_change(path) => Some("it changes"),
        _ if column.path().is_none() || !column.ty.is_ordered() => Some("it is no plain value"),
        _ if !shape.expiry.is_empty() => Some("an expired document can outlast its key"),
        _ => writes.flat_map(Write::actions).any(demands_check).then_some(CHECKS_KEY),
    }
}

/// The writes that have to refuse a key which a collection already has.
pub(crate) fn checked_inserts(schema: &Schema, id: StructureId) -> impl Iterator<Item = &Write> {
    let (model, entity) = (schema.model(), schema[id].shape.entity);
    model.writes().iter().filter(move |write| write.actions().any(|it| it.entity == entity && model.checks_key(it)))
}

/// How many values a collection's column has, and the share of documents with the commonest, as the collection's
/// key or an index's tells.
fn spread(schema: &Schema, usage: &[Usage], id: StructureId, at: usize) -> (f64, f64) {
    let column = &schema[id].shape.columns[at];
    let mut family = [(id, &schema[id])].into_iter().chain(schema.indexes(id));
    let known = family.find_map(|(member, structure)| {
        let place = structure.shape.columns.iter().position(|held| held.source == column.source)?;
        usage.get(member.index())?.key_values.get(place).copied()
    });
    known.unwrap_or((1.0, 1.0))
}

/// A shard key, resolved against its collection.
#[derive(Clone, Debug)]
pub(crate) struct Sharding {
    collection: StructureId,
    /// As `shardCollection` takes it.
    pub(crate) pattern: Document,
    /// The columns that it is made from.
    pub(crate) columns: Vec<usize>,
    /// The column whose value narrows down the shards; `None` if only a whole `_id` does.
    pub(crate) lead: Option<usize>,
    /// Whether a column is outside `_id`, so that a request by `_id` asks every shard.
    pub(crate) is_outside_id: bool,
}

impl Sharding {
    pub(crate) fn new(key: &ShardKey, schema: &Schema, id: StructureId, fields: &Fields) -> Result<Self, String> {
        let shape = &schema[id].shape;
        let find = |name: &str| {
            let at = shape.find_name(name).ok_or_else(|| format!("the shard key's `{name}` is no column"))?;
            match obstacle(schema, id, at).filter(|_| at >= shape.key_len()) {
                Some(why) => {
                    Err(format!("the shard key's `{name}` is outside `_id`, which would not stay unique: {why}"))
                }
                None => Ok(at),
            }
        };
        let path = |at: usize| fields.list[at].path.as_str();
        let (pattern, columns) = match key {
            ShardKey::HashedId => (doc! { ID => "hashed" }, (0..shape.key_len()).collect()),
            ShardKey::Hashed { column } => {
                let at = find(column)?;
                (doc! { path(at) => "hashed" }, vec![at])
            }
            ShardKey::Compound { ranged, hashed } if ranged == hashed => {
                return Err(format!("the shard key has `{ranged}` twice"));
            }
            ShardKey::Compound { ranged, hashed } => {
                let (first, second) = (find(ranged)?, find(hashed)?);
                (doc! { path(first) => 1, path(second) => "hashed" }, vec![first, second])
            }
        };
        let lead = columns.first().copied().filter(|_| *key != ShardKey::HashedId || shape.key_len() == 1);
        let is_outside_id = columns.iter().any(|at| *at >= shape.key_len());
        Ok(Self { collection: id, pattern, columns, lead, is_outside_id })
    }

    /// The share of documents on the fullest shard: the commonest key's, and an even part of the rest.
    pub(crate) fn busiest_share(&self, shards: u32, schema: &Schema, usage: &[Usage]) -> f64 {
        let commonest = |at: &usize| spread(schema, usage, self.collection, *at).1;
        let share = self.columns.iter().map(commonest).fold(1.0, f64::min);
        share + (1.0 - share) / f64::from(shards)
    }
}
