//! The deleted and expired rows that lie among a structure's live ones, on an engine that keeps their traces.

use super::Statistics;
use crate::model::{Action, Change, Duration, FieldId};
use crate::storage::structure::{Shape, Source, paths};

impl Statistics<'_> {
    /// The expired rows for each live one. In order of their expiry they lie together at one end, so none count.
    pub(crate) fn expired_among(&self, shape: &Shape, grace: Duration) -> f64 {
        let is_in_order = |column: usize| column == shape.partition_len || shape.descending.is_empty();
        let among = shape.expiry.iter().filter(|it| it.keep.seconds() > 0.0 && !is_in_order(it.column)).map(|expiry| {
            let time = paths(&shape.columns[expiry.column]);
            // No read asks for a bucket that has expired, and the oldest that it does is half gone on average.
            let lingers = shape.partition_key().iter().find_map(|column| match &column.source {
                Source::Term(term) if time.contains(&term.path) => term.truncate.map(|unit| unit.seconds() / 2.0),
                _ => None,
            });
            (grace.seconds() - expiry.keep.seconds()).clamp(0.0, lingers.unwrap_or(f64::MAX)) / expiry.keep.seconds()
        });
        among.fold(0.0, f64::max)
    }

    /// The records a second that come, go, or change in a way that moves a row of a ranking.
    fn changes_to_totals(&self, shape: &Shape) -> f64 {
        let moves = |action: &Action| match action.change {
            Change::Update { .. } => {
                shape.columns[..shape.key_len()].iter().flat_map(paths).any(|path| action.changes(path.first_part()))
            }
            _ => true,
        };
        let rates = self.model.writes().iter().flat_map(|write| {
            let own = write
                .actions()
                .filter(|action| action.entity == shape.entity && (write.creation.is_some() || moves(action)));
            own.map(|action| write.traffic.rate.get() * self.records_per_call(&write.action, action))
        });
        rates.sum()
    }

    /// For each of its live `rows`, those that deletes and moving keys have left behind.
    pub(crate) fn deleted_among(&self, shape: &Shape, rows: f64, grace: Duration) -> f64 {
        if shape.grouped {
            return if shape.is_ranked() {
                self.changes_to_totals(shape) * grace.seconds() / rows.max(1.0)
            } else {
                0.0
            };
        }
        let deletes = self.model.writes().iter().flat_map(|write| {
            let own = write.actions().filter(|action| action.entity == shape.entity && action.change == Change::Delete);
            own.map(|action| write.traffic.rate.get() * self.records_per_call(&write.action, action))
        });
        let keyed = shape.columns[..shape.key_len()].iter().flat_map(paths);
        let fields = Vec::<FieldId>::from_iter(keyed.map(|path| path.field));
        let moves = fields.into_iter().map(|field| self.change_rate(field)).fold(0.0, f64::max);
        (deletes.sum::<f64>() / self.records(shape.entity).max(1.0) + moves) * grace.seconds()
    }
}
