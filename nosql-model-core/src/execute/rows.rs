//! Which rows a shape holds for given records. Every write, of any kind, is a difference of these.

use std::collections::BTreeMap;

use super::group::overflow;
use super::working_set::{Identity, Time, WorkingSet};
use super::{ExecutionError, Result};
use crate::model::value::{Type, Value};
use crate::model::{Hop, Path};
use crate::storage::structure::{Embed, Row, Shape, Source, Total, shard_of};

/// A record, then its relative for each of a shape's expansions.
pub(super) type Tuple = Vec<Identity>;

/// A shape's rows at one time.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) working_set: &'a WorkingSet<'a>,
    pub(super) shape: &'a Shape,
    pub(super) time: Time,
}

impl View<'_> {
    /// The last record of `tuple` on the way along `route`, and the rest of the way.
    pub(super) fn nearest<'t, 'r>(&self, tuple: &'t [Identity], route: &'r [Hop]) -> (&'t Identity, &'r [Hop]) {
        let expanded = self
            .shape
            .expands
            .iter()
            .zip(&tuple[1..])
            .rev()
            .find_map(|(to, record)| Some((record, route.strip_prefix(&to[..])?)));
        expanded.unwrap_or((&tuple[0], route))
    }

    /// The tuples of a record. Where `chain` names the records along `route`, only those through them.
    pub(super) fn tuples(&self, record: &Identity, route: &[Hop], chain: &[Identity]) -> Vec<Tuple> {
        self.shape.expands.iter().fold(vec![vec![record.clone()]], |tuples, expanded| {
            let extend = |tuple: Tuple| {
                let relatives = match chain.get(expanded.len()).filter(|_| route.starts_with(expanded)) {
                    Some(given) => [given.clone()].into(),
                    None => {
                        let (from, rest) = self.nearest(&tuple, expanded);
                        self.working_set.along(self.time, [from.clone()], rest)
                    }
                };
                relatives.into_iter().map(move |relative| [&tuple[..], &[relative]].concat())
            };
            tuples.into_iter().flat_map(extend).collect()
        })
    }

    fn holds(&self, tuple: &[Identity]) -> bool {
        self.working_set.exists(self.time, &tuple[0])
            && self.shape.expands.iter().enumerate().all(|(at, route)| {
                let (from, rest) = self.nearest(&tuple[..=at], route);
                let Some((last, upper)) = rest.split_last() else { return true };
                let parents = self.working_set.along(self.time, [from.clone()], upper);
                parents.iter().any(|parent| self.working_set.is_linked(self.time, parent, *last, &tuple[at + 1]))
            })
    }

    pub(super) fn value(&self, tuple: &[Identity], path: &Path) -> Option<Value> {
        let (record, rest) = self.nearest(tuple, &path.hops);
        self.working_set.value(self.time, record, rest, path.field)
    }

    pub(super) fn known(&self, tuple: &[Identity], path: &Path) -> Result<Value> {
        self.value(tuple, path).ok_or_else(|| {
            let model = self.working_set.model;
            ExecutionError::Internal(format!(
                "a write did not read `{}` of {} {}",
                model.spell(path),
                model[self.shape.entity].name,
                Value::List(tuple[0].1.clone())
            ))
        })
    }

    /// The keys of a tuple's rows: none if it is not there or is filtered out, and one for each element in the key.
    pub(super) fn keys(&self, tuple: &[Identity]) -> Result<Vec<Vec<Value>>> {
        if !self.holds(tuple) {
            return Ok(Vec::new());
        }
        for condition in &self.shape.filter {
            if !condition.holds_for_literals(&self.known(tuple, &condition.term.path)?) {
                return Ok(Vec::new());
            }
        }
        let mut keys = vec![Vec::new()];
        for column in &self.shape.columns[..self.shape.key_len()] {
            let mut values = match &column.source {
                Source::Term(term) => vec![term.apply(&self.known(tuple, &term.path)?)],
                Source::Element(path) => self.known(tuple, path)?.elements().to_vec(),
                Source::Shard { count, of } => {
                    vec![shard_of(&of.iter().map(|path| self.known(tuple, path)).collect::<Result<Vec<_>>>()?, *count)]
                }
                // The row has its share there.
                Source::Total(_) => vec![Value::Null],
                _ => Vec::new(),
            };
            values.sort();
            values.dedup();
            keys = keys
                .iter()
                .flat_map(|key| values.iter().map(|value| [&key[..], std::slice::from_ref(value)].concat()))
                .collect();
        }
        keys.iter_mut().for_each(|key| self.shape.enter_band(key));
        Ok(keys)
    }

    /// The whole row of a tuple; in a group, the tuple's own share of the totals.
    pub(super) fn row(&self, tuple: &[Identity], key: &[Value]) -> Result<Row> {
        let values = self.shape.columns.iter().enumerate().map(|(at, column)| {
            Ok(match &column.source {
                _ if at < key.len() && !column.is_total() => key[at].clone(),
                Source::Term(term) => term.apply(&self.known(tuple, &term.path)?),
                Source::Total(Total::Present(path)) => Value::Int(i64::from(!self.known(tuple, path)?.is_null())),
                Source::Total(Total::Sum(path)) => {
                    Some(self.known(tuple, path)?).filter(|value| !value.is_null()).unwrap_or_else(|| zero(&column.ty))
                }
                Source::Total(Total::Min(path) | Total::Max(path)) => self.known(tuple, path)?,
                Source::Total(Total::Count) => Value::Int(1),
                Source::Embed(embed) => {
                    Value::List(self.embedded(&tuple[0], embed)?.into_iter().map(Value::List).collect())
                }
                Source::Element(_) | Source::Shard { .. } | Source::Journal | Source::WriteTime => Value::Null,
            })
        });
        values.collect()
    }

    /// The rows of an embed, for the relatives that are known.
    pub(super) fn embedded(&self, record: &Identity, embed: &Embed) -> Result<Vec<Row>> {
        let view = View { shape: &embed.shape, ..*self };
        let mut rows: BTreeMap<Vec<Value>, Row> = BTreeMap::new();
        for relative in self.working_set.relatives(self.time, record, embed.hop) {
            let tuple = std::slice::from_ref(relative);
            for key in view.keys(tuple)? {
                let row = view.row(tuple, &key)?;
                let row = match rows.remove(&key) {
                    Some(held) if embed.shape.grouped => combine(&embed.shape, &held, &row)?,
                    _ => row,
                };
                rows.insert(key, row);
            }
        }
        Ok(arranged(embed, rows.into_values().collect()))
    }
}

/// An embed's rows in their order, and no more than it keeps.
pub(super) fn arranged(embed: &Embed, mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by(|a, b| embed.shape.compare_sort_keys(a, b));
    rows.truncate(embed.limit.unwrap_or(usize::MAX));
    rows
}

pub(super) fn zero(ty: &Type) -> Value {
    Value::Int(0).fit(ty).unwrap_or_default()
}

/// The totals of two rows of one group.
pub(super) fn combine(shape: &Shape, a: &[Value], b: &[Value]) -> Result<Row> {
    let columns = shape.columns.iter().zip(a.iter().zip(b));
    let combined = columns.map(|(column, (a, b))| match &column.source {
        Source::Total(Total::Min(_)) if !a.is_null() && !b.is_null() => Ok(a.min(b).clone()),
        Source::Total(Total::Min(_) | Total::Max(_)) => Ok(a.max(b).clone()),
        Source::Total(_) => a.checked_add(b).ok_or_else(overflow),
        _ => Ok(a.clone()),
    });
    combined.collect()
}

/// What takes a tuple's share back out of its group. A least or greatest value is only kept where none leaves.
pub(super) fn withdrawn(shape: &Shape, row: Row) -> Result<Row> {
    let taken = shape.columns.iter().zip(row).map(|(column, value)| match &column.source {
        Source::Total(total) if total.is_additive() => value.checked_neg().ok_or_else(overflow),
        Source::Total(_) => Ok(Value::Null),
        _ => Ok(value),
    });
    taken.collect()
}
