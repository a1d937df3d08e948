//! The names of a read's results, which are worked out once and not for each row.

use std::sync::Arc;

use super::call::Record;
use crate::model::value::Value;
use crate::model::{Aggregate, Model, Query};
use crate::storage::structure::Row;

/// What each value of a result's rows is. [`Fields::of_row`](crate::runtime::Fields::of_row) reads a row by it.
#[derive(Clone, Debug)]
pub struct Columns(Arc<Named>);

#[derive(Debug)]
struct Named {
    /// For an include, with the columns of its rows.
    names: Vec<(String, Option<Columns>)>,
    /// The row that aggregates with no groups have when a relative on the way to them is missing.
    of_nothing: Option<Row>,
}

impl Columns {
    pub(super) fn of(model: &Model, query: &Query) -> Self {
        let own = (query.select.iter().map(|path| model.spell(path)))
            .chain(query.group_by.iter().map(|term| model.spell_term(term)))
            .chain(query.shown_aggregates().iter().map(|aggregate| aggregate.name.clone()));
        let includes = query.includes.iter().map(|it| (model.spell_route(&it.route), Some(Self::of(model, &it.query))));
        let of_nothing = |it: &Aggregate| if it.function.path().is_none() { Value::Int(0) } else { Value::Null };
        let is_one_row = query.group_by.is_empty() && !query.aggregates.is_empty();
        Self(Arc::new(Named {
            names: own.map(|name| (name, None)).chain(includes).collect(),
            of_nothing: is_one_row.then(|| query.aggregates.iter().map(of_nothing).collect()),
        }))
    }

    /// The position of a name, and its rows' columns if it is an include. It is looked for at `likely` first.
    pub(crate) fn find(&self, name: &str, likely: usize) -> Option<(usize, Option<&Columns>)> {
        let names = &self.0.names;
        let at = (likely..names.len()).chain(0..likely.min(names.len())).find(|at| names[*at].0 == name)?;
        Some((at, names[at].1.as_ref()))
    }

    /// The rows in the value of an include that has these columns.
    pub(crate) fn rows(&self, included: Value) -> impl Iterator<Item = Row> {
        let elements = |list: Value| if let Value::List(items) = list { items } else { Vec::new() };
        let rows = elements(included);
        let stand_in = self.0.of_nothing.as_ref().filter(|_| rows.is_empty()).cloned();
        rows.into_iter().map(elements).chain(stand_in)
    }

    /// Those rows, each with its values under their names.
    pub(crate) fn records(&self, included: Value) -> Value {
        Value::List(self.rows(included).map(|row| Value::Map(self.record(row))).collect())
    }

    pub(crate) fn record(&self, row: Row) -> Record {
        let mut record = Record::new();
        for ((name, included), value) in self.0.names.iter().zip(row) {
            record.insert(name.clone(), if let Some(columns) = included { columns.records(value) } else { value });
        }
        record
    }
}
