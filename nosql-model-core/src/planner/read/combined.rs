//! Plans that are made of others: one for each optional condition, or for each alternative of an `or`.

use std::sync::Arc;

use super::stages::group_order;
use super::totals::fold_records;
use super::{PlanEstimate, PlanRequest, PlannedRead, RowFlow};
use crate::model::{Condition, Path, Term};
use crate::plan::{Cell, Grouping, Input, QueryPlan};
use crate::planner::{Catalog, Planner};

impl Planner<'_> {
    pub(super) fn with_variants(&self, catalog: &Catalog, request: &PlanRequest) -> Option<Arc<PlannedRead>> {
        let plain = self.plan(catalog, &request.unconditional())?;
        let variants = request.variants().into_iter().map(|(switches, it)| Some((switches, self.plan(catalog, &it)?)));
        let mut variants: Vec<(Vec<String>, Arc<PlannedRead>)> = variants.collect::<Option<_>>()?;
        variants.sort_by(|(_, a), (_, b)| self.compare(a, b));
        let each = crate::estimate::OPTIONAL_SHARE / variants.len() as f64;
        let mut parts = vec![(plain.clone(), 1.0 - crate::estimate::OPTIONAL_SHARE)];
        parts.extend(variants.iter().map(|(_, planned)| (planned.clone(), each)));
        let mean = |of: fn(&PlannedRead) -> f64| parts.iter().map(|(part, share)| of(part) * share).sum::<f64>();
        let estimate = PlanEstimate {
            round_trips: mean(|part| part.estimate.round_trips),
            returned: mean(|part| part.estimate.returned),
            ..PlanEstimate::default()
        };
        let variants = variants.into_iter().map(|(switches, planned)| (switches, planned.plan.clone())).collect();
        let (plan, rows) = (QueryPlan { variants, ..(*plain.plan).clone() }, mean(|part| part.flow.rows));
        Some(self.combined(plan, estimate, RowFlow::of_parts(plain.flow.view.clone(), rows, parts)))
    }

    /// The better of `whole` and the plans that read each alternative of an `or` by itself.
    pub(super) fn or_union(
        &self,
        catalog: &Catalog,
        request: &PlanRequest,
        whole: Option<Arc<PlannedRead>>,
    ) -> Option<Arc<PlannedRead>> {
        let can_be_keyed = |it: &PlanRequest| it.query.conditions.iter().any(|c| c.seeks() || c.is_range());
        let unions = request.branches(self.model).into_iter().filter(|branches| branches.iter().all(can_be_keyed));
        let union = self.cheapest(unions.filter_map(|branches| self.union(catalog, request, &branches)));
        // If both scan, the search is to learn which keys are missing.
        let is_hopeless = |whole: &Arc<PlannedRead>| {
            union.is_some()
                && !whole.estimate.scanned.is_empty()
                && !request.query.conditions.iter().any(Condition::seeks)
        };
        self.cheapest(whole.filter(|whole| !is_hopeless(whole)).into_iter().chain(union))
    }

    fn union(&self, catalog: &Catalog, request: &PlanRequest, branches: &[PlanRequest]) -> Option<Arc<PlannedRead>> {
        let planned: Vec<Arc<PlannedRead>> = branches.iter().map(|it| self.plan(catalog, it)).collect::<Option<_>>()?;
        let (query, input) = (&request.query, Input::Union(planned.iter().map(|it| it.plan.clone()).collect()));
        let plan = self.union_plan(request, &branches.first()?.query.select, input)?;
        let sum = |of: fn(&PlannedRead) -> f64| planned.iter().map(|it| of(it)).sum::<f64>();
        let found = sum(|it| it.flow.rows);
        let matches = request.matches.map_or(found, |matches| found.min(matches as f64));
        let results = if query.aggregates.is_empty() { matches } else { self.groups_among(request, matches) };
        let rows = query.limit.map_or(results, |limit| results.min(limit as f64));
        let included = sum(|it| it.estimate.returned - it.flow.rows) * rows / found.max(f64::MIN_POSITIVE);
        let estimate = PlanEstimate {
            round_trips: planned.iter().map(|it| it.estimate.round_trips).fold(0.0, f64::max),
            returned: rows + included,
            sorted: if query.order.is_empty() || branches[0].paged { 0.0 } else { results },
            ..PlanEstimate::default()
        };
        let view = planned[0].flow.view.clone();
        Some(self.combined(
            plan,
            estimate,
            RowFlow::of_parts(view, rows, planned.into_iter().map(|it| (it, 1.0)).collect()),
        ))
    }

    /// A branch gives the paths of `select`, and then the rows of each include.
    fn union_plan(&self, request: &PlanRequest, select: &[Path], input: Input) -> Option<QueryPlan> {
        let (query, width) = (&request.query, select.len() + request.query.includes.len());
        let slot = |path: &Path| select.iter().position(|held| held == path);
        let cell = |term: &Term| Some(Cell { slot: slot(&term.path)?, truncate: term.truncate });
        let distinct =
            self.model[query.entity].key.iter().map(|path| slot(path).map(Cell::of)).collect::<Option<_>>()?;
        let plan = QueryPlan { distinct, limit: query.limit, ..QueryPlan::of(input, width + 1) };
        if query.aggregates.is_empty() {
            let order = query.total_order(self.model).into_iter().map(|it| Some((cell(it.term()?)?, it.descending)));
            let positions = query.limit.map(|_| Some((Cell::of(width), false)));
            let output = (0..query.select.len()).chain(select.len()..width).map(Cell::of).collect();
            return Some(QueryPlan { order: order.chain(positions).collect::<Option<_>>()?, output, ..plan });
        }
        let folds = query
            .aggregates
            .iter()
            .map(|it| fold_records(&it.function, it.function.path().and_then(slot).unwrap_or_default()));
        let keys = query.group_by.iter().map(cell).collect::<Option<_>>()?;
        let output = (0..query.group_by.len() + query.aggregates.len()).map(Cell::of).collect();
        let grouping = Some(Grouping { keys, weight: None, folds: folds.collect() });
        Some(QueryPlan { grouping, order: group_order(query), output, ..plan })
    }

    /// Adds the lookups of the flow's parts to `estimate`, which has their round trips already.
    pub(super) fn combined(&self, plan: QueryPlan, mut estimate: PlanEstimate, flow: RowFlow) -> Arc<PlannedRead> {
        for (part, runs) in &flow.parts {
            let first = estimate.lookups.len();
            estimate.include(&part.estimate, *runs, flow.stored.is_some());
            if !plan.variants.is_empty() {
                estimate.lookups[first..].iter_mut().for_each(|lookup| lookup.taken *= runs);
            }
        }
        let price = self.price(&estimate.work(self.engine));
        Arc::new(PlannedRead { plan: Arc::new(plan), estimate, flow, price })
    }
}
