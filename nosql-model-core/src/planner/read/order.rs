//! Whether a structure gives a query's records in its order, once each.

use super::key::{KeyMatch, tells};
use super::totals::ranking_total;
use crate::model::{Condition, Model, Path, SortBy, Term};
use crate::plan::{Cell, KeyValue, Method};
use crate::planner::catalog::view::{ColumnSource, EntityView};
use crate::planner::{CatalogEntry, PlanRequest};

/// The stored order, as a total order of the query's records.
pub(super) struct StoredOrder {
    pub(super) order: Vec<(Cell, bool)>,
    pub(super) sort_parts: usize,
    pub(super) reverse: bool,
    pub(super) walks_buckets: bool,
}

/// Tells which paths have one value per record under a query's conditions.
pub(super) struct Pinned<'a> {
    pub(super) model: &'a Model,
    pub(super) conditions: &'a [Condition],
    /// The outer values that a driver varies.
    pub(super) varying: &'a [u32],
}

impl Pinned<'_> {
    /// Whether a condition takes one of those.
    pub(super) fn varies(&self, condition: &Condition) -> bool {
        condition
            .test
            .operands()
            .any(|operand| matches!(operand, crate::model::Operand::Outer(id) if self.varying.contains(id)))
    }

    /// Whether all the query's records have one value of `term`.
    pub(super) fn fixes(&self, term: &Term) -> bool {
        self.conditions
            .iter()
            .any(|c| c.pins() && !self.varies(c) && c.term.path == term.path && tells(c.term.truncate, term.truncate))
    }

    /// Whether a record has at most one relative at the end of `route` that meets the conditions.
    pub(super) fn has_one(&self, route: &[crate::model::Hop]) -> bool {
        (0..route.len()).filter(|at| self.model.is_many(route[*at])).all(|at| {
            let back = route[at].reversed();
            let known = |path: &Path| {
                path.hops.first() == Some(&back) && self.model.holds(back)
                    || self.fixes(&path.under(&route[..=at]).into())
            };
            self.model[self.model.target(route[at])].key.iter().all(known)
        })
    }

    /// Whether a record can have several of the view's tuples.
    pub(super) fn repeats(&self, view: &EntityView) -> bool {
        view.expansions(self.model).any(|route| !self.has_one(route))
    }
}

/// `None` if the rows have to be sorted, or if pages could skip or repeat a record.
pub(super) fn stored_order(
    pinned: &Pinned<'_>,
    request: &PlanRequest,
    entry: &CatalogEntry,
    view: &EntityView,
    key: &KeyMatch,
) -> Option<StoredOrder> {
    let (model, shape) = (pinned.model, &entry.structure.shape);
    let ordered = key.method == Method::Range && view.unnest.is_empty() && !entry.is_unordered();
    if !ordered || key.values.len() < entry.must_bind {
        return None;
    }
    if !request.query.aggregates.is_empty() {
        return ranking(pinned, request, view, key, shape.partition_len);
    }
    let free: Vec<(usize, &Term)> =
        (key.values.len()..shape.key_len()).map(|at| Some((at, view.columns[at].term()?))).collect::<Option<_>>()?;
    let descends = |at: usize| shape.descending[at - shape.partition_len];
    let identified = |terms: &[&Term]| {
        model[view.entity]
            .key
            .iter()
            .map(|path| Term::from(path.clone()))
            .all(|term| terms.contains(&&term) || pinned.fixes(&term))
    };

    let mut reverse = None;
    let mut stored = free.iter().filter(|(_, term)| !pinned.fixes(term));
    let mut passed: Vec<&Term> = Vec::new();
    for order in &request.query.order {
        let SortBy::Term(term) = &order.by else { return None };
        // Once the order so far tells all records apart, the rest of it decides nothing.
        if identified(&passed) {
            break;
        }
        if pinned.fixes(term)
            || passed.iter().any(|earlier| earlier.path == term.path && tells(earlier.truncate, term.truncate))
        {
            continue;
        }
        let (at, _) = stored.next().filter(|(_, held)| *held == term && !model.can_perish(&term.path))?;
        // A run is read forwards or backwards as a whole, so every part must agree on which.
        let flipped = descends(*at) != order.descending;
        if *reverse.get_or_insert(flipped) != flipped {
            return None;
        }
        passed.push(term);
    }
    let reverse = reverse.unwrap_or(false);

    // A cursor must stand for a record, so it stops short of the columns that differ among one record's tuples.
    let single = |term: &Term| pinned.has_one(&term.path.hops);
    let sort_parts = free.iter().take_while(|(_, term)| single(term)).count();
    let partition_reads = key.values.iter().enumerate().filter_map(|(at, value)| {
        let varies = match value {
            KeyValue::One(crate::model::Operand::Outer(id)) => pinned.varying.contains(id),
            other => matches!(other, KeyValue::Each(_) | KeyValue::Buckets { .. }),
        };
        let ColumnSource::Term(term) = &view.columns[at].holds else { return None };
        (varies && single(term) && term.truncate.is_none()).then_some((at, term))
    });
    let parts: Vec<(usize, &Term)> = free[..sort_parts].iter().copied().chain(partition_reads).collect();
    let is_total = identified(&parts.iter().map(|(_, term)| *term).collect::<Vec<_>>())
        || (entry.structure.unique && view.is_direct);
    if request.paged && !is_total {
        return None;
    }
    let walks_buckets = key.bucket.is_some_and(|(at, unit)| {
        let bucket = view.columns[at].term().map(|term| &term.path);
        free[..sort_parts]
            .first()
            .is_some_and(|(_, first)| Some(&first.path) == bucket && tells(first.truncate, Some(unit)))
    });
    let order =
        parts.iter().enumerate().map(|(part, (at, _))| (Cell::of(*at), part < sort_parts && descends(*at) != reverse));
    Some(StoredOrder { order: order.collect(), sort_parts, reverse, walks_buckets })
}

/// The order of an index of totals, if each of its rows is one of the query's groups, and the query wants the first few.
fn ranking(
    pinned: &Pinned<'_>,
    request: &PlanRequest,
    view: &EntityView,
    key: &KeyMatch,
    partition_len: usize,
) -> Option<StoredOrder> {
    let (query, free) = (&request.query, key.values.len()..partition_len + view.descending.len());
    let is_one_run =
        pinned.varying.is_empty() && key.values.iter().all(|it| matches!(it, KeyValue::One(_) | KeyValue::Absent));
    let is_grouped_by = |at: usize| view.columns[at].term().is_some_and(|term| query.group_by.contains(term));
    let is_keyed_by = |term: &Term| view.columns.iter().any(|column| column.term() == Some(term));
    let are_groups = free.clone().skip(1).all(is_grouped_by) && query.group_by.iter().all(is_keyed_by);
    (is_one_run && are_groups && query.limit.is_some() && !request.paged && query.order.len() <= free.len())
        .then_some(())?;
    let descends = |at: usize| view.descending[at - partition_len];
    let reverse = descends(free.clone().next()?) != query.order.first()?.descending;
    let agrees = |(at, order): (usize, &crate::model::Order)| {
        (descends(at) != order.descending) == reverse
            && match (&view.columns[at].holds, &order.by) {
                (ColumnSource::Total(total), SortBy::Aggregate(asked)) => {
                    ranking_total(pinned.model, &query.aggregates[*asked].function).as_ref() == Some(total)
                }
                (ColumnSource::Term(held), SortBy::Term(term)) => at != free.start && held == term,
                _ => false,
            }
    };
    let order = free.clone().map(|at| (Cell::of(at), descends(at) != reverse)).collect();
    let ranked = StoredOrder { order, sort_parts: free.len(), reverse, walks_buckets: false };
    free.clone().zip(&query.order).all(agrees).then_some(ranked)
}
