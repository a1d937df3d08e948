//! Folding tuples, or kept totals, into a query's aggregates.

use crate::model::{Function, Model, Query};
use crate::plan::{Fold, Grouping};
use crate::planner::catalog::view::{ColumnSource, EntityView};
use crate::storage::structure::{Total, may_be_absent};

/// The totals from which `query`'s aggregates follow.
pub(crate) fn totals_for(model: &Model, query: &Query) -> std::collections::BTreeSet<Total> {
    let mut totals = std::collections::BTreeSet::from([Total::Count]);
    for aggregate in &query.aggregates {
        match aggregate.function.clone() {
            Function::Count => {}
            Function::Min(path) => totals.extend([Total::Min(path)]),
            Function::Max(path) => totals.extend([Total::Max(path)]),
            Function::Sum(path) | Function::Avg(path) => {
                totals.extend(may_be_absent(model, &path).then(|| Total::Present(path.clone())));
                totals.insert(Total::Sum(path));
            }
        }
    }
    totals
}

/// The folds over a view that keeps totals, still without their keys; `None` if it lacks one.
pub(super) fn fold_totals(model: &Model, query: &Query, view: &EntityView) -> Option<Grouping> {
    let slot = |wanted: Total| {
        view.columns.iter().position(|column| matches!(&column.holds, ColumnSource::Total(total) if *total == wanted))
    };
    let weight = slot(Total::Count)?;
    let sum = |path: &crate::model::Path| {
        let present = if may_be_absent(model, path) { slot(Total::Present(path.clone()))? } else { weight };
        Some((slot(Total::Sum(path.clone()))?, Some(present)))
    };
    let folds = query.aggregates.iter().map(|aggregate| match &aggregate.function {
        Function::Count => Some(Fold::Count),
        Function::Sum(path) => sum(path).map(|(value, present)| Fold::Sum { value, present }),
        Function::Avg(path) => sum(path).map(|(value, present)| Fold::Avg { value, present }),
        Function::Min(path) => slot(Total::Min(path.clone())).map(Fold::Min),
        Function::Max(path) => slot(Total::Max(path.clone())).map(Fold::Max),
    });
    Some(Grouping { keys: Vec::new(), weight: Some(weight), folds: folds.collect::<Option<_>>()? })
}

/// The fold of one aggregate over records, given the slot of its path.
pub(super) fn fold_records(function: &Function, value: usize) -> Fold {
    match function {
        Function::Count => Fold::Count,
        Function::Sum(_) => Fold::Sum { value, present: None },
        Function::Avg(_) => Fold::Avg { value, present: None },
        Function::Min(_) => Fold::Min(value),
        Function::Max(_) => Fold::Max(value),
    }
}

/// The total that is in the order of an aggregate, and never absent.
pub(crate) fn ranking_total(model: &Model, function: &Function) -> Option<Total> {
    match function {
        Function::Count => Some(Total::Count),
        Function::Sum(path) if !may_be_absent(model, path) && model[path.field].ty.is_exactly_ordered() => {
            Some(Total::Sum(path.clone()))
        }
        _ => None,
    }
}
