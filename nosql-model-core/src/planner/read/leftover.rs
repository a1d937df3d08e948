//! The conditions that a key leaves to the rest of a plan.

use super::joins::Tuple;
use super::order::Pinned;
use super::{PlanRequest, beyond};
use crate::model::{Condition, Hop, Model};
use crate::planner::catalog::view::EntityView;

pub(super) struct Leftover<'r> {
    /// Conditions on what a tuple holds, or can join one record for.
    pub(super) checks: Vec<&'r Condition>,
    /// Conditions on to-many relatives that the view doesn't hold, by the route to them.
    pub(super) relatives: Vec<(Vec<Hop>, Vec<Condition>)>,
}

impl<'r> Leftover<'r> {
    /// `settled` says of each condition whether the key sees to it. `None` if one is left that can't be checked.
    pub(super) fn of(
        pinned: &Pinned<'_>,
        request: &'r PlanRequest,
        view: &EntityView,
        tuple: &Tuple<'_>,
        settled: &[bool],
    ) -> Option<Self> {
        let model = pinned.model;
        let mut many_ties = request.ties.iter().filter(|hop| model.is_many(**hop));
        many_ties.all(|hop| view.joined.iter().any(|route| route[..] == [*hop])).then_some(())?;
        let mut leftover = Leftover { checks: Vec::new(), relatives: Vec::new() };
        for (index, condition) in request.query.conditions.iter().enumerate() {
            // A stored reference outlives a record that expires, so a key that matches it proves nothing yet.
            let holds = settled.get(index) == Some(&true) || view.filter.contains(condition);
            if holds && (condition.is_correlated() || !tuple.may_have_perished(&condition.term.path.hops)) {
                continue;
            }
            // The rows of all a driver's values are merged before the filter, which can't tell whose each was.
            if pinned.varies(condition) {
                return None;
            }
            match first_missing(model, condition, &view.joined) {
                None => leftover.checks.push(condition),
                Some(route) if leftover.relatives.iter().any(|(held, _)| *held == route) => {}
                Some(route) => leftover.relatives.push((route.clone(), beyond(&request.query.conditions, &route))),
            }
        }
        for group in &request.apart {
            let route = first_missing(model, group.first()?, &[])?;
            leftover.relatives.push((route.clone(), beyond(group, &route)));
        }
        Some(leftover)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.relatives.is_empty()
    }
}

/// The route to the first to-many relative on a condition's path that is not among the `joined`.
fn first_missing(model: &Model, condition: &Condition, joined: &[Vec<Hop>]) -> Option<Vec<Hop>> {
    let hops = &condition.term.path.hops;
    let is_missing = |at: &usize| model.is_many(hops[*at]) && !joined.iter().any(|route| *route == hops[..=*at]);
    (0..hops.len()).find(is_missing).map(|at| hops[..=at].to_vec())
}
