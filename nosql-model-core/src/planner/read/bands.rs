//! A rank: the count of the records beyond a value, from counts by ever wider bands of values.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{PlanCache, PlanEstimate, PlanRequest, PlannedRead, RowFlow};
use crate::model::value::Type;
use crate::model::{Comparison, Condition, Function, Model, Operand, Test};
use crate::plan::{Cell, Edge, Fold, Grouping, Input, QueryPlan};
use crate::planner::{Catalog, CatalogKey, Planner};

/// The condition of a request that counts the records on one side of an `int`, among those that its others pin.
pub(crate) fn ranked<'r>(model: &Model, request: &'r PlanRequest) -> Option<&'r Condition> {
    let query = &request.query;
    let mut open = query.conditions.iter().filter(|condition| !condition.pins() && !condition.is_constant());
    let bound = open.next().filter(|_| open.next().is_none())?;
    let is_count = query.aggregates.iter().all(|aggregate| aggregate.function == Function::Count);
    (is_count
        && !query.aggregates.is_empty()
        && query.group_by.is_empty()
        && query.disjunctions.is_empty()
        && request.apart.is_empty()
        && request.next_outer() == 0
        && query.conditions.iter().filter(|other| other.term.path == bound.term.path).count() == 1
        && bound.term.path.hops.is_empty()
        && model[bound.term.path.field].ty == Type::Int
        && bound.is_range()
        && matches!(bound.test, Test::Compare(..)))
    .then_some(bound)
}

impl Planner<'_> {
    /// A plan that reads, at each width, the bands from the value's own up to the end of the next wider one.
    pub(super) fn by_bands(&self, catalog: &Catalog, request: &PlanRequest) -> Option<Arc<PlannedRead>> {
        let bound = ranked(self.model, request)?;
        let Test::Compare(comparison, operand) = &bound.test else { return None };
        let is_upward = matches!(comparison, Comparison::Greater | Comparison::AtLeast);
        let widths = self.band_widths(catalog, request, bound)?;
        let edge = |comparison, at: usize| Condition {
            term: bound.term.clone(),
            test: Test::Compare(comparison, Operand::Outer(at as u32)),
        };
        let (beyond, within) =
            if is_upward { (Comparison::Greater, Comparison::AtMost) } else { (Comparison::Less, Comparison::AtLeast) };
        let level = |at: usize| {
            let (width, wider) = (at.checked_sub(1).map_or(1, |below| widths[below]), widths.get(at));
            let mut part = PlanRequest { band_width: Some(width), ..request.nested(request.query.clone()) };
            if at > 0 {
                part.query.conditions.retain(|condition| condition != bound);
                part.query.conditions.push(edge(beyond, at - 1));
            }
            part.query.conditions.extend(wider.map(|_| edge(within, at)));
            part.matches = wider.map(|wider| wider / width / 2);
            self.by_key(catalog, &part, None, &PlanCache::default()).filter(|it| it.estimate.scanned.is_empty())
        };
        let parts: Vec<Arc<PlannedRead>> = (0..=widths.len()).map(level).collect::<Option<_>>()?;

        let edges = widths.iter().map(|width| Edge { of: operand.clone(), width: *width, is_upper: is_upward });
        let input = Input::Bands { edges: edges.collect(), parts: parts.iter().map(|it| it.plan.clone()).collect() };
        let counts = request.query.aggregates.len();
        let plan = QueryPlan {
            grouping: Some(Grouping { keys: Vec::new(), weight: Some(0), folds: vec![Fold::Count; counts] }),
            output: (0..counts).map(Cell::of).collect(),
            ..QueryPlan::of(input, counts)
        };
        let round_trips = parts.iter().map(|part| part.estimate.round_trips).fold(0.0, f64::max);
        let flow = RowFlow::of_parts(parts[0].flow.view.clone(), 1.0, parts.into_iter().map(|it| (it, 1.0)).collect());
        Some(self.combined(plan, PlanEstimate { round_trips, returned: 1.0, ..PlanEstimate::default() }, flow))
    }

    /// Those of the totals by bands of `bound`'s field, narrowest first, if there are any.
    fn band_widths(&self, catalog: &Catalog, request: &PlanRequest, bound: &Condition) -> Option<Vec<u64>> {
        let entity = request.query.entity;
        let keys = request.query.conditions.iter().map(|it| CatalogKey::Keyed(entity, it.term.path.field));
        let keys = keys.chain([CatalogKey::Unkeyed(entity)]);
        self.record_dependency(keys.clone());
        let given = |path: &_| request.query.conditions.iter().any(|condition| condition.term.path == *path);
        let structures = keys.flat_map(|key| catalog.views(key)).map(|(entry, _)| &entry.structure);
        let shapes = structures.filter(|it| !it.unread).map(|it| &it.shape).filter(|shape| {
            shape.sort_key().last().is_some_and(|by| by.path() == Some(&bound.term.path))
                && shape.columns[..shape.key_len()].iter().filter_map(|column| column.path()).all(given)
        });
        let widths = BTreeSet::from_iter(shapes.map(|shape| shape.form.band_width()).filter(|width| *width > 1));
        (!widths.is_empty()).then(|| widths.into_iter().collect())
    }
}
