//! Totals in the order of one of them, for an engine that can't index totals. The writes move the rows.

use super::{Column, Form, Row, Schema, Shape, Source, Structure, StructureId, Total};
use crate::model::value::Value;

impl Column {
    pub(crate) fn is_total(&self) -> bool {
        matches!(self.source, Source::Total(_))
    }
}

impl Shape {
    /// Whether its key has a total.
    pub fn is_ranked(&self) -> bool {
        self.columns[..self.key_len()].iter().any(Column::is_total)
    }

    /// What tells a row's group from others: its key, with any total there absent.
    pub fn group_of(&self, row: &[Value]) -> Vec<Value> {
        let key = self.columns.iter().zip(row).take(self.key_len());
        key.map(|(column, value)| if column.is_total() { Value::Null } else { value.clone() }).collect()
    }

    /// Whether it has the rows of `totals` in another order. Only a guarded write knows both the old and the new ones.
    pub(crate) fn ranks(&self, totals: &Shape) -> bool {
        self.is_ranked()
            && totals.guarded
            && totals.form == Form::Rows
            && !totals.is_ranked()
            && (self.entity, &self.filter, &self.expands) == (totals.entity, &totals.filter, &totals.expands)
            && self.columns.len() == totals.columns.len()
            && self.columns.iter().all(|column| totals.find_name(&column.name).is_some())
    }

    /// Its row for a row of the totals that it ranks. A group that has emptied has none.
    pub(crate) fn ranked_row(&self, totals: &Shape, row: &[Value]) -> Option<Row> {
        let value = |column: &Column| {
            let value = &row[totals.find_name(&column.name)?];
            (column.source != Source::Total(Total::Count) || *value != Value::Int(0)).then(|| value.clone())
        };
        self.columns.iter().map(value).collect()
    }
}

impl Structure {
    /// Whether it is a ranking that writes keep, and no index.
    pub(crate) fn is_ranking(&self) -> bool {
        self.base.is_none() && self.shape.is_ranked()
    }
}

impl Schema {
    /// The totals that a ranking follows. During a rollout there can be two, and those that are read are whole.
    pub(crate) fn ranked_by(&self, ranking: &Structure) -> Option<StructureId> {
        let totals = self.structures().filter(|(_, totals)| ranking.is_ranking() && ranking.shape.ranks(&totals.shape));
        totals.min_by_key(|(_, totals)| totals.unread).map(|(id, _)| id)
    }
}
