//! Whether a stored row follows from the records, and what makes it do so: the judgements of an audit.

use super::Executor;
use crate::model::Model;
use crate::model::value::{Timestamp, Value};
use crate::storage::request::{Edit, Guard, Mutation};
use crate::storage::structure::{Role, Row, Shape, Source, Structure, StructureId, Total};

/// Sums of floats depend on the order of their terms, by about this share.
const ROUNDING: f64 = 1e-9;

/// One key of a structure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    /// The row that the records call for.
    pub expected: Option<Row>,
    /// The row that is there.
    pub found: Option<Row>,
    /// Whether that has other index keys than its values call for.
    pub is_misfiled: bool,
}

impl Stored {
    /// Either of its rows.
    pub fn row(&self) -> &[Value] {
        self.expected.as_deref().or(self.found.as_deref()).unwrap_or_default()
    }

    /// The two rows, if they differ in a way that a read could tell.
    pub fn drift(self, shape: &Shape, now: Timestamp) -> Option<Self> {
        let is_emptied = |row: &Row| {
            let mut totals = shape.columns.iter().zip(row).filter(|(column, _)| column.is_total());
            shape.grouped && totals.all(|(_, total)| total.as_f64().is_some_and(|total| total.abs() < ROUNDING))
        };
        let expected = self.expected.filter(|row| shape.is_live(row, now) && !shape.implies(row, now));
        // A list of groups may name one that has emptied, as totals may be left at zero.
        let found = self.found.filter(|row| shape.is_live(row, now) && (expected.is_some() || !is_emptied(row)));
        let agree = match (&expected, &found) {
            (Some(expected), Some(found)) => !self.is_misfiled && is_same(shape, expected, found),
            (expected, found) => expected.is_none() && found.is_none(),
        };
        (!agree).then_some(Self { expected, found, is_misfiled: self.is_misfiled })
    }

    /// Its drift, unless it is a group that may rightly count records that have expired.
    pub fn provable_drift(self, shape: &Shape, now: Timestamp) -> Option<Self> {
        let has_lost_records = |row: &[Value]| {
            shape.expiry.iter().any(|expiry| {
                let keep = expiry.keep.millis() - expiry.outlasts.unwrap_or_default().millis();
                row[expiry.column].as_time().is_some_and(|start| start.plus_millis(keep) <= now)
            })
        };
        self.drift(shape, now).filter(|stored| {
            !(shape.grouped && (has_totals(shape) || shape.outlasts().is_some()) && has_lost_records(stored.row()))
        })
    }
}

#[doc(hidden)]
impl Structure {
    /// Whether mending what only looks like drift here, because a write is halfway, does lasting harm.
    pub fn is_delicate(&self) -> bool {
        self.unique || has_totals(&self.shape)
    }
}

fn has_totals(shape: &Shape) -> bool {
    shape.columns.iter().any(|column| {
        matches!(column.source, Source::Total(_)) || column.embed().is_some_and(|it| has_totals(&it.shape))
    })
}

fn is_same(shape: &Shape, a: &[Value], b: &[Value]) -> bool {
    shape.columns.iter().zip(a.iter().zip(b)).all(|(column, values)| match (&column.source, values) {
        (Source::Embed(embed), (Value::List(a), Value::List(b))) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(&embed.shape, a.elements(), b.elements()))
        }
        (Source::Total(Total::Sum(_)), (Value::Float(a), Value::Float(b))) => {
            (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(1.0)
        }
        (_, (a, b)) => a == b,
    })
}

#[doc(hidden)]
impl Shape {
    /// That a row is still as it was found, in all that a write can change.
    pub fn unchanged(&self, model: &Model, found: &[Value]) -> Guard {
        let columns = self.columns.iter().zip(found).enumerate().skip(self.key_len());
        let changing = columns.filter(|(_, (column, _))| column.path().is_none_or(|path| model.can_change(path)));
        Guard::Matches(changing.map(|(at, (_, value))| (at, value.clone())).collect())
    }
}

#[doc(hidden)]
impl Executor {
    /// What stores a row where there is none.
    pub fn storing(&self, id: StructureId, row: Row) -> Mutation {
        let shape = &self.schema[id].shape;
        let adds = self.profile.capabilities.accumulates(shape);
        let edit = if adds { Edit::Accumulate } else { Edit::Put { replaces: !shape.expiry.is_empty() } };
        Mutation::new(id, row, edit, Guard::None)
    }

    /// What makes a row right, unless a write has changed it since. A home's row is never added or removed.
    pub fn mending(&self, id: StructureId, stored: Stored) -> Option<Mutation> {
        let (shape, is_home) = (&self.schema[id].shape, self.schema[id].role == Role::Home);
        let guard = stored.found.as_ref().map_or(Guard::Absent, |found| shape.unchanged(self.schema.model(), found));
        let adds = self.profile.capabilities.accumulates(shape);
        match (stored.expected, stored.found) {
            (expected, Some(mut found)) if adds => {
                for total in &mut found[shape.key_len()..] {
                    *total = total.checked_neg()?;
                }
                let difference = expected.map_or(Ok(found.clone()), |expected| shape.combined(&expected, &found));
                Some(self.storing(id, difference.ok()?))
            }
            (Some(row), None) if adds => Some(self.storing(id, row)),
            (Some(row), Some(_)) => Some(Mutation::new(id, row, Edit::Put { replaces: true }, guard)),
            _ if is_home => None,
            (Some(row), None) => Some(Mutation::new(id, row, Edit::Put { replaces: true }, guard)),
            (None, found) => Some(Mutation::new(id, found?, Edit::Delete, guard)),
        }
    }
}
