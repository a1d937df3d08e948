//! Embeds whose rows can be changed in place.

use super::{Embed, Row, Source, paths};
use crate::model::value::{Type, Value};
use crate::model::{Action, Change, Model, Write};

impl Embed {
    /// Whether a change to one row needs no other: it is a whole list that doesn't expire, or one row of exact sums.
    pub fn is_editable(&self, model: &Model) -> bool {
        let is_exact_sum = |column: &super::Column| {
            matches!(&column.source, Source::Total(total) if total.is_additive()) && column.ty != Type::Float
        };
        let shape = &self.shape;
        self.limit.is_none()
            && shape.expiry.is_empty()
            && if shape.grouped { shape.columns.iter().all(is_exact_sum) } else { model.is_many(self.hop) }
    }

    /// Its value, from stored rows that edits have left in any order, and whose totals may have come back to zero.
    pub fn value_of(&self, mut rows: Vec<Row>) -> Value {
        let is_void = |row: &Row| row[self.shape.key_len()..].iter().all(|total| total.as_f64() == Some(0.0));
        rows.retain(|row| !(self.shape.grouped && is_void(row)));
        rows.sort_by(|a, b| self.shape.compare_sort_keys(a, b));
        Value::List(rows.into_iter().map(Value::List).collect())
    }

    /// Whether some write changes its rows once their parent is stored.
    pub(crate) fn is_edited(&self, model: &Model) -> bool {
        let edits = |write: &Write, action: &Action| {
            let is_new = matches!(write.action.change, Change::Insert { .. });
            match action.change {
                Change::Insert { .. } if model.is_link(self.hop) => false,
                Change::Insert { .. } => action.entity == self.shape.entity && !(is_new && action.route == [self.hop]),
                Change::Link(hop) => {
                    hop.relationship == self.hop.relationship && !(is_new && action.route.is_empty() && hop == self.hop)
                }
                _ => false,
            }
        };
        let mut writes =
            model.writes().iter().flat_map(|write| std::iter::once(write).chain(write.creation.as_deref()));
        writes.any(|write| write.actions().any(|action| edits(write, action)))
            || model.is_unlinked(self.hop)
            || self.shape.columns.iter().flat_map(paths).any(|path| model.can_change(path))
    }
}
