//! Reading and changing a counter's shards.
//!
//! Every shard of a record has a count of 1, so any one of them shows that the record exists. A field's value is
//! the sum over the shards.

use std::collections::{BTreeMap, BTreeSet};

use super::Result;
use super::diff::{Difference, Expect, RowChange};

use super::rows::{View, combine, withdrawn, zero};
use super::scheduler::Session;
use super::working_set::{Event, Identity, Time, WorkingSet};
use crate::model::value::Value;
use crate::storage::structure::{Column, Row, Shape, Source, Total, shard_of};

impl Session<'_> {
    /// The shard that this call uses where any will do.
    pub(super) fn any_shard(&self, count: u32) -> Value {
        shard_of(&[Value::Int(self.now.millis()), Value::Int(self.turn)], count)
    }

    /// What a write adds to a counter.
    pub(super) fn counts(&self, working_set: &WorkingSet<'_>, shape: &Shape) -> Result<Vec<RowChange>> {
        let records = working_set.events.iter().filter_map(|event| match event {
            Event::Existence(record) => Some(record),
            Event::Field(record, field) if shape.depends_on(*field) => Some(record),
            _ => None,
        });
        let mut rows = Vec::new();
        for record in records.filter(|record| record.0 == shape.entity).collect::<BTreeSet<_>>() {
            let own = shape.shards().map(|count| self.any_shard(count));
            let key: Vec<Value> = record.1.iter().cloned().chain(own.clone()).collect();
            let [before, after] =
                [Time::Before, Time::After].map(|time| share(View { working_set, shape, time }, record, &key));
            let change = combine(shape, &after?, &withdrawn(shape, before?)?)?;

            let others = (0..shape.shards().unwrap_or(0)).map(|shard| Value::Int(shard.into()));
            rows.extend(others.filter(|shard| Some(shard) != own.as_ref()).map(|shard| {
                let totals = shape.columns.iter().zip(&change).skip(key.len()).map(|(column, amount)| {
                    if column.source == Source::Total(Total::Count) { amount.clone() } else { zero(&column.ty) }
                });
                record.1.iter().cloned().chain([shard]).chain(totals).collect::<Row>()
            }));
            rows.push(change);
        }
        let adds = |row: &Row| shape.columns.iter().zip(row).skip(shape.key_len()).any(|(c, v)| *v != zero(&c.ty));
        let change = |row| RowChange {
            tuple: Vec::new(),
            row,
            difference: Difference::Add,
            expect: Expect::Anything,
            is_essential: true,
        };
        Ok(rows.into_iter().filter(adds).map(change).collect())
    }
}

/// A record's totals at one time. A field that the write has neither read nor changed counts as zero.
fn share(view: View<'_>, record: &Identity, key: &[Value]) -> Result<Row> {
    let exists = view.working_set.exists(view.time, record);
    let stays = [Time::Before, Time::After].into_iter().all(|time| view.working_set.exists(time, record));
    let tuple = std::slice::from_ref(record);
    let totals = view.shape.columns[key.len()..].iter().map(|column| match &column.source {
        Source::Total(Total::Sum(path)) if stays => Ok(view.value(tuple, path).unwrap_or_else(|| zero(&column.ty))),
        Source::Total(Total::Sum(path)) if exists => view.known(tuple, path),
        _ if exists => Ok(Value::Int(1)),
        _ => Ok(zero(&column.ty)),
    });
    key.iter().cloned().map(Ok).chain(totals).collect()
}

/// One row for each record that exists, from the rows of its shards.
pub(super) fn summed(shape: &Shape, shards: Vec<Row>) -> Result<Vec<Row>> {
    let identity = shape.key_len() - usize::from(shape.shards().is_some());
    let mut records: BTreeMap<Vec<Value>, Row> = BTreeMap::new();
    for row in shards {
        let key = row[..identity].to_vec();
        let row = records.remove(&key).map_or(Ok(row.clone()), |held| combine(shape, &held, &row))?;
        records.insert(key, row);
    }
    let is_counted =
        |(column, value): (&Column, &Value)| column.source == Source::Total(Total::Count) && *value > Value::Int(0);
    Ok(records.into_values().filter(|row| shape.columns.iter().zip(row).any(is_counted)).collect())
}
