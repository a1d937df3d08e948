//! What follows from a row's values: its order, its expiry, its shard and its index entries.

use std::cmp::Ordering;

use super::{Column, Shape, Source};
use crate::model::value::{Timestamp, Value};
use crate::model::{Duration, EntityId, Model, Path, Term};
use crate::storage::checksum::checksum;

impl Shape {
    pub(crate) fn has_embeds(&self) -> bool {
        self.columns.iter().any(|column| column.embed().is_some())
    }

    /// How many columns make up the whole key.
    pub fn key_len(&self) -> usize {
        self.partition_len + self.descending.len()
    }

    /// The columns that pick the partition.
    pub fn partition_key(&self) -> &[Column] {
        &self.columns[..self.partition_len]
    }

    /// The columns that order a partition.
    pub fn sort_key(&self) -> &[Column] {
        &self.columns[self.partition_len..self.key_len()]
    }

    /// The key's columns, but for the buckets and shards that follow from the others.
    pub fn given_key(&self) -> impl Iterator<Item = usize> {
        (0..self.key_len()).filter(|at| self.key_sources(*at).is_none())
    }

    /// The other key columns that a bucket or shard is worked out from, if the key has them all.
    fn key_sources(&self, at: usize) -> Option<Vec<usize>> {
        let paths = match &self.columns[at].source {
            Source::Term(Term { path, truncate: Some(_) }) => std::slice::from_ref(path),
            Source::Shard { of, .. } if !of.is_empty() => of,
            _ => return None,
        };
        paths.iter().map(|path| self.find(path).filter(|at| *at < self.key_len())).collect()
    }

    /// Works out the rest of a key from its [given columns](Self::given_key), and truncates its periods.
    pub(crate) fn complete_key(&self, key: &mut [Value]) {
        for at in 0..self.key_len() {
            let sources = self.key_sources(at);
            let values: Option<Vec<Value>> = sources.map(|sources| sources.iter().map(|at| key[*at].clone()).collect());
            key[at] = match (&self.columns[at].source, values) {
                (Source::Term(term), values) => term.apply(values.as_ref().map_or(&key[at], |values| &values[0])),
                (Source::Shard { count, .. }, Some(values)) => shard_of(&values, *count),
                _ => continue,
            };
        }
        self.enter_band(key);
    }

    /// Gives a key the start of its band, if rows are by bands.
    pub(crate) fn enter_band(&self, key: &mut [Value]) {
        if let Some(Value::Int(value)) = self.key_len().checked_sub(1).and_then(|last| key.get_mut(last)) {
            *value = super::band(*value, self.form.band_width()).0;
        }
    }

    /// The entity whose key is its partition key.
    pub fn partition_owner(&self, model: &Model) -> Option<EntityId> {
        let paths = self.partition_key().iter().map(|column| column.path()).collect::<Option<Vec<_>>>()?;
        let hops = &paths.first()?.hops;
        // The longest route comes first: a record that is keyed by its parent alone is in the parent's partition.
        (0..=hops.len()).rev().map(|length| &hops[..length]).find_map(|route| {
            let entity = model.end(self.entity, route);
            let key = &model[entity].key;
            (key.len() == paths.len() && key.iter().zip(&paths).all(|(own, path)| own.under(route) == **path))
                .then_some(entity)
        })
    }

    /// The column that holds `path` as it is.
    pub fn find(&self, path: &Path) -> Option<usize> {
        self.columns.iter().position(|column| column.path() == Some(path))
    }

    /// The column of that name.
    pub fn find_name(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The stored order of two sort keys, as far as both go.
    pub fn compare_sort_keys(&self, a: &[Value], b: &[Value]) -> Ordering {
        let parts = a.iter().zip(b).zip(&self.descending);
        parts
            .map(|((a, b), descending)| if *descending { b.cmp(a) } else { a.cmp(b) })
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// The first instant at which `row` is gone. `None` if it never is, or the row is a template.
    pub fn expires_at(&self, row: &[Value]) -> Option<Timestamp> {
        let ends = self.expiry.iter().filter_map(|expiry| {
            let time = row.get(expiry.column)?.as_time()?;
            Some(expiry.after_period.map_or(time, |unit| unit.next(time)).plus_millis(expiry.keep.millis()))
        });
        ends.min()
    }

    /// For how long its groups go on counting records that have expired, if they do. They can't be rebuilt then.
    pub fn outlasts(&self) -> Option<Duration> {
        self.expiry.iter().find_map(|expiry| expiry.outlasts)
    }

    /// Whether `row` has not expired by `now`.
    pub fn is_live(&self, row: &[Value], now: Timestamp) -> bool {
        self.expires_at(row).is_none_or(|end| now < end)
    }

    /// The columns of `base` that this index's key and filter are made from.
    pub fn inputs(&self, base: &Shape) -> Vec<usize> {
        let keyed = self.columns[..self.key_len()].iter().flat_map(|column| match &column.source {
            Source::Term(Term { path, .. }) | Source::Element(path) => std::slice::from_ref(path),
            Source::Shard { of, .. } => of,
            _ => &[],
        });
        let paths = keyed.chain(self.filter.iter().map(|condition| &condition.term.path));
        let totals = self.sort_key().iter().filter(|column| matches!(column.source, Source::Total(_)));
        let totals = totals.filter_map(|column| base.find_name(&column.name));
        let mut inputs: Vec<usize> = paths.filter_map(|path| base.find(path)).chain(totals).collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// This index's key for a row of its base, or `None` if the filter leaves the row out.
    /// Not for an index that has several entries per row.
    pub fn index_key(&self, base: &Shape, row: &[Value]) -> Option<Vec<Value>> {
        let value = |path: &Path| base.find(path).and_then(|at| row.get(at)).cloned().unwrap_or_default();
        let admitted = self.filter.iter().all(|condition| match value(&condition.term.path) {
            Value::Unbound(_) => true,
            value => condition.holds_for_literals(&value),
        });
        let part = |column: &Column| match &column.source {
            Source::Term(term) => match value(&term.path) {
                Value::Unbound(_) if term.truncate.is_some() => Value::Unbound(column.name.clone()),
                value => term.apply(&value),
            },
            Source::Shard { count, of } => shard_of(&of.iter().map(value).collect::<Vec<_>>(), *count),
            _ => base.find_name(&column.name).and_then(|at| row.get(at)).cloned().unwrap_or_default(),
        };
        admitted.then(|| self.columns[..self.key_len()].iter().map(part).collect())
    }
}

/// The shard of an identity. Stored data depends on this function, so it can never change.
pub(crate) fn shard_of(identity: &[Value], count: u32) -> Value {
    // 64-bit FNV-1a over each value's literal and a terminator, with the high half folded in.
    if identity.iter().any(|value| matches!(value, Value::Unbound(_))) {
        return Value::Unbound("shard".to_owned());
    }
    let bytes = identity.iter().flat_map(|value| {
        let literal = match value {
            Value::Float(number) => number.to_bits().to_string(),
            other => other.to_string(),
        };
        literal.into_bytes().into_iter().chain([0])
    });
    let hash = checksum(bytes);
    Value::Int(((hash ^ (hash >> 32)) % u64::from(count.max(1))) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected shards were worked out apart from this code, from the function's description.
    #[test]
    fn stored_rows_keep_their_shards() {
        assert_eq!(shard_of(&[Value::Int(7)], 1000), Value::Int(349));
        assert_eq!(shard_of(&["é'x".into(), Value::Int(-1)], 1000), Value::Int(114));
    }
}
