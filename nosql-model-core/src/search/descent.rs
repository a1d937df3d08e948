//! Improving a layout: one variable at a time, and then by changes that only pay together with others.
//!
//! The budgets count steps, never time, so that results repeat.

use std::collections::BTreeSet;

use super::state::{Entry, Score, State};
use super::variables::Variable;

/// The steps after which no variable is tried a second time. Only models of many hundred patterns get this far.
pub(super) const DESCENT_STEPS: usize = 40_000;
/// The steps after which no uphill move is begun.
const UPHILL_MOVE_STEPS: usize = 1_500;

/// What is known of a variable from when its options were last tried.
#[derive(Clone, Default)]
pub(super) struct Tried {
    /// Each valid option, against the chosen one.
    pub(super) scores: Vec<Option<Score>>,
    /// The option that lost only for being less plain, with the share of its own patterns' cost that it saved.
    pub(super) forgone: Option<(usize, f64)>,
    /// The groups and outcomes that those scores rest on, as positions in [`Descent::changed`].
    rests_on: BTreeSet<usize>,
    /// How many changes had been made by then.
    changes: Option<usize>,
}

pub(super) struct Descent<'a> {
    pub(super) state: State<'a>,
    pub(super) tried: Vec<Tried>,
    /// For each group, and then each outcome, the number of the change that last reached it.
    changed: Vec<usize>,
    changes: usize,
}

impl<'a> Descent<'a> {
    pub(super) fn run(mut state: State<'a>) -> Self {
        state.exhaust();
        let tried = vec![Tried::default(); state.chosen.len()];
        let changed = vec![0; state.assemblies.len() + state.outcomes.all.len()];
        let mut descent = Self { state, tried, changed, changes: 0 };
        descent.descend();
        while descent.uphill_moves().into_iter().any(|(variable, option)| descent.uphill_move(variable, option)) {
            descent.keep();
            descent.descend();
        }
        descent
    }

    fn descend(&mut self) {
        let mut before = None;
        while before.replace(self.changes) != Some(self.changes) {
            for variable in 0..self.tried.len() {
                let Tried { rests_on, changes, .. } = &self.tried[variable];
                let is_stale = |then: usize| rests_on.iter().any(|at| self.changed[*at] > then);
                if changes.is_none_or(|then| self.state.steps < DESCENT_STEPS && is_stale(then)) {
                    let tried = self.improve(variable);
                    self.keep();
                    self.tried[variable] = Tried { changes: Some(self.changes), ..tried };
                }
            }
        }
    }

    /// Gives a variable its best option.
    fn improve(&mut self, variable: usize) -> Tried {
        let (mark, current) = (self.state.journal.len(), self.state.chosen[variable]);
        let groups = &self.state.space.groups.of_option[variable];
        let (mut scores, mut rests_on) = (vec![None; groups.len()], BTreeSet::from_iter(groups.concat()));
        let (mut best, mut best_change) = (Score::default(), Vec::new());
        scores[current] = Some(best);
        // To choose a home again is to see whether its supporting indexes are still needed.
        let has_supporting_indexes =
            |group: &usize| !self.state.assemblies[*group].amendments.supporting_indexes.is_empty();
        let is_retried =
            self.state.space.variables[variable].is_home() && groups[current].iter().any(has_supporting_indexes);
        for option in (0..groups.len()).filter(|option| *option != current || is_retried) {
            scores[option] = self.state.attempt(variable, option).map(|()| self.state.score(mark));
            let change = self.state.undo(mark);
            rests_on.extend(change.iter().filter_map(|entry| self.position(entry)));
            if let Some(score) = scores[option].filter(|score| score.beats(&best)) {
                (best, best_change) = (score, change);
            }
        }
        self.state.redo(best_change);
        let scores = scores.into_iter().map(|score| score.map(|score| score.against(&best))).collect();
        Tried { scores, forgone: None, rests_on, changes: None }
    }

    /// The options that lose on their own, closest first. A home that the reads' choices rule out comes last.
    fn uphill_moves(&self) -> Vec<(usize, usize)> {
        let mut uphill_moves = Vec::new();
        for (variable, tried) in self.tried.iter().enumerate().filter(|_| self.state.steps < UPHILL_MOVE_STEPS) {
            let serves_read = self.state.space.variables[variable].read.is_some();
            for (option, score) in
                tried.scores.iter().enumerate().filter(|(option, _)| *option != self.state.chosen[variable])
            {
                let loss = score.map(|score| score.added_cost().abs());
                if !serves_read || score.is_some_and(|score| Score::default().beats(&score)) {
                    uphill_moves.push((loss.unwrap_or(f64::INFINITY), variable, option));
                }
            }
        }
        uphill_moves.sort_by(|a, b| a.0.total_cmp(&b.0));
        uphill_moves.into_iter().map(|(_, variable, option)| (variable, option)).collect()
    }

    /// Takes an option although it loses, and improves the variables that it reaches. Says whether that won in the
    /// end; if not, all is as it was.
    fn uphill_move(&mut self, variable: usize, option: usize) -> bool {
        let wins = self.state.steps < UPHILL_MOVE_STEPS
            && self.rearrange(variable, option, |_| true)
            && self.state.score(0).beats(&Score::default());
        if !wins {
            self.state.undo(0);
        }
        wins
    }

    /// Takes an option, and improves those of the variables that it reaches which are `free`. Says whether it could be taken.
    pub(super) fn rearrange(&mut self, variable: usize, option: usize, free: fn(&Variable) -> bool) -> bool {
        let space = self.state.space;
        let mut choices = BTreeSet::from([(variable, option)]);
        // What the reads chose was made to fit the old home.
        if space.variables[variable].is_home() {
            let groups = space.groups.of_option[variable].iter().flatten();
            let members = groups.flat_map(|group| &space.groups.all[*group].changes);
            let chosen = members.filter(|(other, option, _)| {
                space.variables[*other].read.is_some() && self.state.chosen[*other] == *option
            });
            choices.extend(chosen.map(|(other, ..)| (*other, 0)));
        }
        self.state.choose(&Vec::from_iter(choices)).is_some() && self.state.chosen[variable] == option && {
            let reached: BTreeSet<usize> = self.state.journal.iter().filter_map(|entry| self.position(entry)).collect();
            for other in (0..self.tried.len()).filter(|other| *other != variable && free(&space.variables[*other])) {
                if !self.tried[other].rests_on.is_disjoint(&reached) {
                    self.improve(other);
                }
            }
            true
        }
    }

    fn position(&self, entry: &Entry) -> Option<usize> {
        match entry {
            Entry::Assembly(group, _) => Some(*group),
            Entry::Outcome(at, _) => Some(self.state.assemblies.len() + at),
            _ => None,
        }
    }

    /// Makes the changes in the journal final.
    pub(super) fn keep(&mut self) {
        self.changes += usize::from(!self.state.journal.is_empty());
        for entry in std::mem::take(&mut self.state.journal) {
            let is_same = matches!(&entry, Entry::Outcome(at, old) if old.is_like(&self.state.outcomes.all[*at]));
            if let Some(at) = self.position(&entry).filter(|_| !is_same) {
                self.changed[at] = self.changes;
            }
        }
        self.state.tidy();
    }
}
