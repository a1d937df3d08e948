//! The conditions that a key leaves to the rest of a plan.

use super::joins::Tuple;
use super::order::Pinned;
use super::{PlanRequest, beyond};
use crate::model::{Condition, Disjunction, Hop, Model};
use crate::planner::catalog::view::EntityView;

#[derive(Default)]
pub(super) struct Leftover<'r> {
    /// Conditions on what a tuple holds, or can join one record for.
    pub(super) checks: Vec<&'r Condition>,
    /// Conditions on to-many relatives that the view doesn't hold, by the route to them.
    pub(super) relatives: Vec<(Vec<Hop>, Vec<Condition>)>,
    /// Each `or` and optional condition, with what each of its alternatives takes.
    pub(super) choices: Vec<(&'r Disjunction, Vec<Leftover<'r>>)>,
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
        let mut leftover = Leftover::default();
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
            leftover.add(model, condition, &request.query.conditions, &view.joined);
        }
        for group in &request.apart {
            let route = first_missing(model, group.first()?, &[])?;
            leftover.relatives.push((route.clone(), beyond(group, &route)));
        }
        for either in &request.query.disjunctions {
            let alternative = |conditions: &'r Vec<Condition>| {
                let mut alternative = Leftover::default();
                conditions.iter().for_each(|condition| alternative.add(model, condition, conditions, &[]));
                alternative
            };
            leftover.choices.push((either, either.alternatives.iter().map(alternative).collect()));
        }
        Some(leftover)
    }

    /// Adds one of `all`, whose conditions on one to-many route speak of the same relative.
    fn add(&mut self, model: &Model, condition: &'r Condition, all: &[Condition], joined: &[Vec<Hop>]) {
        match first_missing(model, condition, joined) {
            None => self.checks.push(condition),
            Some(route) if self.relatives.iter().any(|(held, _)| *held == route) => {}
            Some(route) => self.relatives.push((route.clone(), beyond(all, &route))),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.relatives.is_empty() && self.choices.is_empty()
    }

    /// Whether only rows with certain values, or relatives, pass it.
    pub(super) fn seeks(&self) -> bool {
        !self.relatives.is_empty()
            || self.checks.iter().any(|check| check.seeks())
            || self
                .choices
                .iter()
                .any(|(either, alternatives)| !either.is_optional && alternatives.iter().all(Self::seeks))
    }
}

/// The route to the first to-many relative on a condition's path that is not among the `joined`.
fn first_missing(model: &Model, condition: &Condition, joined: &[Vec<Hop>]) -> Option<Vec<Hop>> {
    let hops = &condition.term.path.hops;
    let is_missing = |at: &usize| model.is_many(hops[*at]) && !joined.iter().any(|route| *route == hops[..=*at]);
    (0..hops.len()).find(is_missing).map(|at| hops[..=at].to_vec())
}
