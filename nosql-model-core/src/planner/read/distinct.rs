//! A `distinct` read from a directory, which lists each group that has ever had a record. The read asks each group for
//! one record, so deletes and expiry needn't keep the directory up.

use std::sync::Arc;

use super::key::match_key;
use super::stages::group_order;
use super::{LookupEstimate, PlanEstimate, PlanRequest, PlannedRead, RowFlow, StoredFlow};
use crate::design::Access;
use crate::model::Condition;
use crate::plan::{Cell, Fold, Grouping, Input, Join, JoinKind, KeyValue, Lookup, Method, QueryPlan};
use crate::planner::{Catalog, CatalogEntry, CatalogKey, Planner};
use crate::storage::request::Fetch;

impl Planner<'_> {
    pub(super) fn by_directory(&self, catalog: &Catalog, request: &PlanRequest) -> Option<Arc<PlannedRead>> {
        let query = &request.query;
        (query.distinct && !query.conditions.iter().any(Condition::is_correlated)).then_some(())?;
        self.record_dependency([CatalogKey::Directories(query.entity)]);
        let directories = catalog.under(CatalogKey::Directories(query.entity));
        self.cheapest(directories.filter_map(|entry| self.listed_in(catalog, request, entry)))
    }

    fn listed_in(
        &self,
        catalog: &Catalog,
        request: &PlanRequest,
        entry: &Arc<CatalogEntry>,
    ) -> Option<Arc<PlannedRead>> {
        let (model, query, view, shape) = (self.model, &request.query, entry.views.first()?, &entry.structure.shape);
        let column = |term| view.columns.iter().position(|it| it.term() == Some(term) && !it.nullable);
        let slots: Vec<usize> = query.group_by.iter().map(column).collect::<Option<_>>()?;
        let key = match_key(self, catalog, request, entry, view)?;
        let is_known = |at: usize| {
            let is_own = shape.columns[at].path().is_some_and(|path| model.is_self_contained(query.entity, path));
            is_own && (slots.contains(&at) || matches!(key.values.get(at), Some(KeyValue::One(_) | KeyValue::Absent)))
        };
        let width = shape.columns.len();
        ((0..width).all(is_known) && view.has_all(model, request) && !entry.structure.unread).then_some(())?;
        let (witness, outer) = request.witness();
        let witness = self.plan(catalog, &witness)?;

        let settled = query.conditions.iter().zip(&key.settled).filter(|(_, is_settled)| **is_settled);
        let share = self.statistics.selectivity(query.entity, settled.map(|(it, _)| it), &request.hints);
        let groups = (entry.measured.rows * share).max(1.0);
        let lookup = Arc::new(Lookup {
            fetch: Fetch::new(entry.id, (0..width).collect(), request.consistency()),
            method: key.method,
            driver: None,
            key: key.values.clone(),
            periods: key.periods,
            range: key.range,
            walks_buckets: false,
            joined: Vec::new(),
            within: Vec::new(),
        });
        let outer = outer.into_iter().zip(slots.iter().copied()).collect();
        let plan = QueryPlan {
            early: vec![Join { kind: JoinKind::Required, outer, plan: witness.plan.clone(), into: Vec::new() }],
            grouping: Some(Grouping {
                keys: slots.iter().copied().map(Cell::of).collect(),
                weight: None,
                folds: vec![Fold::Count],
            }),
            order: group_order(query),
            limit: query.limit,
            output: (0..=slots.len()).map(Cell::of).collect(),
            ..QueryPlan::of(Input::Stored { lookup: lookup.clone(), unnest: Vec::new() }, width)
        };
        let rows = query.limit.map_or(groups, |limit| groups.min(limit as f64));
        let access = if key.method == Method::Get { Access::Key } else { Access::Range };
        let estimate = PlanEstimate {
            lookups: vec![LookupEstimate { access, ..LookupEstimate::new(lookup, entry.clone(), key.listed, groups) }],
            round_trips: 1.0 + witness.estimate.round_trips,
            returned: rows,
            ..PlanEstimate::default()
        };
        let stored = Some(StoredFlow {
            entry: entry.clone(),
            driver: None,
            lookups: 1,
            given_columns: key.values.len(),
            is_listed: key.listed > 1.0,
            parent: None,
        });
        Some(self.combined(
            plan,
            estimate,
            RowFlow { stored, ..RowFlow::of_parts(view.clone(), rows, vec![(witness, groups)]) },
        ))
    }
}
