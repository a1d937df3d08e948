//! The orders in which calls take their steps.

use super::rows::tables;
use super::run::run;
use super::scenarios::{Scenario, Stage};
use crate::data::Rng;

/// The steps of one call at which others are let in. A longer call only repeats itself.
const MOST_STEPS: usize = 32;
const RANDOM_MOVES: usize = 7;
/// The turns that an audit gets among those, each of up to two passes.
const AUDIT_MOVES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    /// A call takes so many steps, or as many as it has left. The numbers after the last call are the worker's and
    /// the audit's.
    Run(usize, usize),
    /// A call's process dies, with whatever replies were on their way. Its next step sends it again.
    Cut(usize),
    /// Likewise, and it is never sent again.
    Abandon(usize),
}

/// After its moves, the calls run to their ends, one after the other.
#[derive(Clone, Debug, Default)]
pub(super) struct Schedule {
    pub moves: Vec<Move>,
    /// Whether the requests of a round arrive last first.
    pub reverses: bool,
    /// Whether indexes that can lag show none of the calls' changes.
    pub lags: bool,
    /// Whether streamed copies are left to a worker. If not, each call refreshes its own, which takes that none is cut.
    pub has_worker: bool,
}

impl Schedule {
    pub fn has_cut(&self) -> bool {
        self.moves.iter().any(|step| !matches!(step, Move::Run(..)))
    }

    /// The plainest schedule that still `fails`, by taking away one thing at a time.
    pub fn shrunk(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        while let Some(plainer) = self.plainer().into_iter().find(&mut fails) {
            self = plainer;
        }
        self
    }

    fn plainer(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for (at, step) in self.moves.iter().enumerate() {
            let mut without = self.clone();
            without.moves.remove(at);
            all.push(without);
            if let Move::Run(call, steps @ 2..=MOST_STEPS) = *step {
                let mut shorter = self.clone();
                shorter.moves[at] = Move::Run(call, steps - 1);
                all.push(shorter);
            }
        }
        all.extend(self.reverses.then(|| Self { reverses: false, ..self.clone() }));
        all.extend(self.lags.then(|| Self { lags: false, ..self.clone() }));
        all.extend((self.has_worker && !self.has_cut()).then(|| Self { has_worker: false, ..self.clone() }));
        all
    }
}

/// Up to `most` schedules. Most faults need only one or two switches between calls, so those schedules are listed in
/// full, and random ones add to them.
pub(super) fn choose(stage: &Stage<'_>, scenario: &Scenario<'_>, most: usize, rng: &mut Rng) -> Vec<Schedule> {
    let steps = |at: usize| run(stage, &scenario[at..=at], &Schedule::default(), None).steps.min(MOST_STEPS);
    let steps: Vec<usize> = (0..scenario.len()).map(steps).collect();
    // An increment, an append or a take may count twice when it is sent again.
    let cut = |call: usize| match scenario[call]
        .write
        .actions()
        .all(|action| !action.is_cumulative(stage.executor.schema().model()))
    {
        true => Move::Cut(call),
        false => Move::Abandon(call),
    };
    let mut lists: Vec<Vec<Move>> = Vec::new();
    let (auditor, pass) = (scenario.len() + 1, tables(stage.executor.schema()).count() + 1);
    match steps[..] {
        [only] => {
            for start in (1..=only).map(|at| Move::Run(0, at)) {
                lists.extend([cut(0), Move::Abandon(0), Move::Run(auditor, usize::MAX)].map(|then| vec![start, then]));
            }
        }
        [_, _] => {
            for (first, second) in [(0, 1), (1, 0)] {
                let [rest, whole] = [first, second].map(|call| Move::Run(call, usize::MAX));
                for start in (1..=steps[first]).map(|at| Move::Run(first, at)) {
                    lists.extend((1..steps[second]).map(|at| vec![start, Move::Run(second, at), rest]));
                    lists.extend([vec![start, whole], vec![start, cut(first), whole]]);
                    lists.push(vec![start, Move::Abandon(first)]);
                }
            }
        }
        _ => {}
    }
    let random = if scenario.len() > 1 { (steps.iter().sum::<usize>() * scenario.len().pow(2)).min(most) } else { 0 };
    for _ in 0..random {
        let turn = |_| Move::Run(rng.below(scenario.len() + 1), 1 + rng.below(3));
        let mut moves: Vec<Move> = (0..RANDOM_MOVES).map(turn).collect();
        if rng.chance(0.3) {
            moves.insert(1 + rng.below(RANDOM_MOVES), cut(rng.below(scenario.len())));
        }
        if rng.chance(0.25) {
            for _ in 0..AUDIT_MOVES {
                moves.insert(rng.below(moves.len()), Move::Run(auditor, 1 + rng.below(2 * pass)));
            }
        }
        lists.push(moves);
    }
    let mut schedules: Vec<Schedule> = (rng.some(lists, most).into_iter())
        .map(|moves| Schedule { moves, reverses: rng.chance(0.5), lags: rng.chance(0.3), has_worker: rng.chance(0.5) })
        .collect();
    schedules.iter_mut().for_each(|schedule| schedule.has_worker |= schedule.has_cut());
    schedules.sort_by_key(|schedule| (schedule.has_cut(), schedule.moves.len()));
    schedules
}
