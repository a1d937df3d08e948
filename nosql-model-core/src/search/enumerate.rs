//! The search from outside: held against every combination of options, and stage by stage for benchmarks.

use super::assemble::Assembler;
use super::descent::Descent;
use super::numbering::Renumbered;
use super::outcome::Breach;
use super::state::{Score, State};
use super::variables::Space;
use crate::estimate::Statistics;
use crate::evaluate::{Assessment, lower_bound};
use crate::model::Model;
use crate::planner::Planner;
use crate::planner::policy::Policies;
use crate::storage::engine::Engine;

/// The search's layout beside all that its candidates allow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Enumeration {
    /// The combinations of options.
    pub layouts: usize,
    /// The cost that the search reached, by its own account.
    pub found: f64,
    /// The cost of that layout when everything is planned afresh.
    pub replanned: f64,
    /// The cost of the best layout that beats the search's, by fewer breaches or else by cost, if there is one.
    pub better: Option<f64>,
    /// The least cost of any layout that serves every pattern.
    pub cheapest: f64,
    /// What a design would give as its lower bound.
    pub lower_bound: f64,
}

/// Searches for a layout, and then tries all others. `None` if there are more than `most`.
pub fn enumerate(model: &Model, engine: &dyn Engine, most: usize) -> Option<Enumeration> {
    let policies = Policies::default();
    let renumbered = Renumbered::new(model, &policies);
    let statistics = Statistics::new(&renumbered.model);
    let planner = Planner::new(&statistics, engine, &*policies.cost).allowing_scans();
    let kept = super::Kept::default();
    let (assembler, space) = (Assembler::new(&planner, &kept), Space::new(&planner, &renumbered, &kept));
    let (mut state, mut cheapest) = (State::plainest(&assembler, &space)?, f64::INFINITY);
    let layouts = state.layouts().filter(|layouts| *layouts <= most)?;

    let mut searched = Descent::run(State::plainest(&assembler, &space)?).state;
    let (found, mut better) = (searched.total(), None::<Score>);
    for layout in 0..layouts {
        if state.choose(&state.choices(layout)).is_some() {
            let (score, mut breaches) = (state.total(), state.outcomes.all.iter().flat_map(|held| &held.breaches));
            if !breaches.any(|breach| matches!(breach, Breach::Unserved(_))) {
                cheapest = cheapest.min(score.added_cost());
            }
            better = if score.beats(&better.unwrap_or(found)) { Some(score) } else { better };
        }
        state.undo(0);
    }
    let fresh = Planner::new(&statistics, engine, &*policies.cost).allowing_scans();
    let writes = space.writes.iter().zip(&searched.outcomes.all[space.requests.len()..]);
    let locking = writes.filter(|(_, outcome)| outcome.takes_locks).map(|(write, _)| (write.name.clone(), Vec::new()));
    searched.catalog.journaled = locking.collect();
    let replanned =
        Assessment::new(&fresh, &searched.catalog, &space.requests, &space.writes).cost(&fresh, &searched.catalog);
    let (found, better) = (found.added_cost(), better.map(|score| score.added_cost()));
    Some(Enumeration { layouts, found, replanned, better, cheapest, lower_bound: lower_bound(&planner) })
}

/// Makes a model's candidates, and counts them. For benchmarks.
pub fn count_candidates(model: &Model, engine: &dyn Engine) -> usize {
    let policies = Policies::default();
    let renumbered = Renumbered::new(model, &policies);
    let statistics = Statistics::new(&renumbered.model);
    let planner = Planner::new(&statistics, engine, &*policies.cost);
    Space::new(&planner, &renumbered, &super::Kept::default())
        .variables
        .iter()
        .map(|variable| variable.options.len())
        .sum()
}

/// Searches for a layout without evaluating it, and counts its structures. For benchmarks.
pub fn count_chosen(model: &Model, engine: &dyn Engine) -> usize {
    super::search::<()>(model, engine, &Policies::default(), &super::Kept::default())
        .map_or(0, |(layout, _)| layout.structures.len())
}
