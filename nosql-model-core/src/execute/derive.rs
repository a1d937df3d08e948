//! The rows that records have, and the records that rows hold: what moving and checking whole data sets rests on.

use std::collections::BTreeMap;

use super::rows::{View, combine, zero};
use super::working_set::{Identity, Time, WorkingSet};
use super::{ExecutionError, Executor, Result};
use crate::model::value::Value;
use crate::model::{EntityId, FieldId, Hop, Model, Path};
use crate::plan::RequiredFields;
use crate::storage::request::StoreError;
use crate::storage::structure::{Role, Row, Shape, Source, StructureId, Total};

/// A whole data set, wherever it is kept.
pub trait Records {
    /// A record's value for each of its [paths](Model::record_paths), if it is there.
    fn record(&self, entity: EntityId, key: &[Value]) -> Result<Option<Vec<Value>>, StoreError>;

    /// The keys of a record's children, or of what it is linked to. Never asked of a reference that it holds.
    fn relatives(&self, hop: Hop, key: &[Value]) -> Result<Vec<Vec<Value>>, StoreError>;
}

/// Something that lives in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// A record, with a value for each of its [paths](Model::record_paths). A field that lives in a counter is absent.
    Record(EntityId, Vec<Value>),
    /// A many-to-many pair: the keys at the start and at the end of a forward hop.
    Link(Hop, Vec<Value>, Vec<Value>),
    /// One shard's part of a field that lives in a counter, with the key of its record.
    Amount(FieldId, Vec<Value>, Value),
}

#[doc(hidden)]
impl Executor {
    /// The rows of `structure` that the record with this key gives. In a group they are the record's own share,
    /// which [`Shape::combined`] adds up.
    pub fn rows_of(&self, structure: StructureId, key: &[Value], records: &dyn Records) -> Result<Vec<Row>> {
        let (stored, level) = (&self.schema[structure], &self.levels[structure.index()]);
        let (shape, mut working_set) = (&stored.shape, WorkingSet::new(self.schema.model()));
        let record = working_set.name(shape.entity, key.to_vec());
        learn(&mut working_set, &record, &level.all_required(), records).map_err(ExecutionError::Store)?;
        let (view, mut rows) = (View { working_set: &working_set, shape, time: Time::After }, Vec::new());
        for tuple in view.tuples(&record, &[], &[]) {
            if stored.counter {
                return shards(view, &tuple, key);
            }
            for key in view.keys(&tuple)? {
                rows.push(view.row(&tuple, &key)?);
            }
        }
        Ok(rows)
    }

    /// The records, links and counted amounts whose home a row is.
    pub fn facts_in(&self, structure: StructureId, row: &[Value]) -> Vec<Fact> {
        let (model, structure, mut facts) = (self.schema.model(), &self.schema[structure], Vec::new());
        let values = by_path(&structure.shape, row);
        if structure.counter {
            let key = pick(&values, &model[structure.shape.entity].key);
            for (column, amount) in structure.shape.columns.iter().zip(row) {
                if let Source::Total(Total::Sum(path)) = &column.source {
                    facts.push(Fact::Amount(path.field, key.clone(), amount.clone()));
                }
            }
        } else if structure.role == Role::Home {
            match structure.shape.expands.first().and_then(|route| route.first()) {
                Some(hop) => {
                    let near = pick(&values, &model[structure.shape.entity].key);
                    facts.push(link(*hop, near, pick(&values, &model.reference(*hop))));
                }
                None => gather(model, &structure.shape, row, values, &mut facts),
            }
        }
        facts
    }
}

impl Shape {
    /// The totals of two rows of one group.
    pub fn combined(&self, a: &[Value], b: &[Value]) -> Result<Row> {
        combine(self, a, b)
    }
}

/// Learns all that is needed of a record and its relatives.
fn learn(
    working_set: &mut WorkingSet<'_>,
    record: &Identity,
    required: &RequiredFields,
    records: &dyn Records,
) -> Result<(), StoreError> {
    let model = working_set.model;
    if required.follows_from_key(model, record.0) {
        return Ok(());
    }
    let Some(stored) = records.record(record.0, &record.1)? else {
        working_set.learn_missing(record.clone());
        return Ok(());
    };
    let mut values: BTreeMap<Path, Value> = model.record_paths(record.0).into_iter().zip(stored).collect();
    for field in &required.fields {
        working_set.learn(record, *field, values.remove(&Path::own(*field)).unwrap_or_default());
    }
    for (hop, below) in &required.hops {
        let keys = if model.holds(*hop) {
            Vec::from_iter(Some(pick(&values, &model.reference(*hop))).filter(|key| !key.iter().any(Value::is_null)))
        } else {
            records.relatives(*hop, &record.1)?
        };
        for key in keys {
            let relative = working_set.name(model.target(*hop), key);
            working_set.learn_link(record, *hop, &relative);
            learn(working_set, &relative, below, records)?;
        }
        working_set.learn_nothing(record, *hop);
    }
    Ok(())
}

/// A counter's rows for one record. Every shard counts it, and the first has its amounts.
fn shards(view: View<'_>, tuple: &[Identity], key: &[Value]) -> Result<Vec<Row>> {
    let row = |shard: u32| {
        let key: Vec<Value> =
            key.iter().cloned().chain(view.shape.shards().map(|_| Value::Int(shard.into()))).collect();
        let mut row = view.row(tuple, &key)?;
        for (column, value) in view.shape.columns.iter().zip(&mut row) {
            if shard > 0 && matches!(column.source, Source::Total(Total::Sum(_))) {
                *value = zero(&column.ty);
            }
        }
        Ok(row)
    };
    (0..view.shape.shards().unwrap_or(1)).map(row).collect()
}

fn gather(model: &Model, shape: &Shape, row: &[Value], values: BTreeMap<Path, Value>, facts: &mut Vec<Fact>) {
    let key = pick(&values, &model[shape.entity].key);
    facts.push(Fact::Record(shape.entity, pick(&values, &model.record_paths(shape.entity))));
    for (column, rows) in shape.columns.iter().zip(row) {
        let Some(embed) = column.embed().filter(|embed| embed.role == Role::Home) else { continue };
        for row in rows.elements().iter().map(Value::elements) {
            let mut values = by_path(&embed.shape, row);
            if model.is_link(embed.hop) {
                facts.push(link(embed.hop, key.clone(), pick(&values, &model[embed.shape.entity].key)));
            } else {
                values.extend(model.reference(embed.hop.reversed()).into_iter().zip(key.iter().cloned()));
                gather(model, &embed.shape, row, values, facts);
            }
        }
    }
}

fn by_path(shape: &Shape, row: &[Value]) -> BTreeMap<Path, Value> {
    shape.columns.iter().zip(row).filter_map(|(column, value)| Some((column.path()?.clone(), value.clone()))).collect()
}

fn pick(values: &BTreeMap<Path, Value>, paths: &[Path]) -> Vec<Value> {
    paths.iter().map(|path| values.get(path).cloned().unwrap_or_default()).collect()
}

fn link(hop: Hop, near: Vec<Value>, far: Vec<Value>) -> Fact {
    if hop.forward { Fact::Link(hop, near, far) } else { Fact::Link(hop.reversed(), far, near) }
}
