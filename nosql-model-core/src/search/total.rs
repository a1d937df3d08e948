//! Scoring a whole layout.

use super::outcome::Breach;
use super::state::{Score, State};
use crate::evaluate::Assessment;
use crate::model::Write;
use crate::planner::Hazard;

impl State<'_> {
    /// Against nothing at all.
    pub(super) fn total(&self) -> Score {
        let (planner, outcomes) = (self.assembler.planner, &self.outcomes.all);
        let kept = self.catalog.structures.iter().map(|held| planner.price(&held.keeping()));
        let cost = kept.chain(outcomes.iter().map(|outcome| outcome.cost)).sum();
        let mut score = Score { costs: [0.0, cost], ..Score::default() };
        for breach in outcomes.iter().flat_map(|outcome| &outcome.breaches).chain(self.breaches.values().flatten()) {
            score.breaches[breach.rank()] += 1;
        }
        score
    }

    /// Likewise, once the writes that meet one which takes locks take them too. No single outcome can tell that.
    pub(super) fn total_with_locks(&mut self) -> Score {
        let (planner, mut score) = (self.assembler.planner, self.total());
        self.catalog.journaled = planner.journaled_writes(&self.catalog);
        let assessment = Assessment::new(planner, &self.catalog, &self.space.requests, &self.space.writes);
        let loads = assessment.loads(planner, &self.catalog, &[]);
        for entry in self.catalog.structures.iter().filter(|entry| loads.of(entry.id).contention.utilization > 1.0) {
            let breach = Breach::Contention(entry.structure.shape.entity);
            let is_known = self.breaches.get(&entry.id).is_some_and(|known| known.contains(&breach));
            score.breaches[breach.rank()] += isize::from(!is_known);
        }
        (score.costs[1], score.breaches[Breach::Journal(0).rank()]) = (assessment.cost(planner, &self.catalog), 0);
        self.catalog.journaled.clear();
        score
    }

    /// Whether a write that takes locks only for another's sake can then leave a counter off.
    pub(super) fn loses_counts(&self) -> bool {
        let (planner, catalog) = (self.assembler.planner, &self.catalog);
        let is_lost = |write: &Write| {
            let hazard = planner.plan_as(catalog, write, true).and_then(|plan| plan.gravest_hazard());
            matches!(hazard, Some(Hazard::Sum(id)) if catalog[id].structure.counter)
        };
        catalog.structures.iter().any(|entry| entry.structure.counter) && {
            let journaled = planner.journaled_writes(catalog);
            planner.model.writes().iter().filter(|write| journaled.contains_key(&write.name)).any(is_lost)
        }
    }
}
