//! Trying every combination of options, where there are few.

use super::state::{Score, State};

/// The most steps that trying everything may take.
const EXHAUSTIVE_STEPS: usize = 1_500;

impl State<'_> {
    /// The combinations of options, if a `usize` can count them.
    pub(super) fn layouts(&self) -> Option<usize> {
        self.space.variables.iter().map(|variable| variable.options.len()).try_fold(1, usize::checked_mul)
    }

    /// The options other than the first that make up the layout of that number.
    pub(super) fn choices(&self, mut layout: usize) -> Vec<(usize, usize)> {
        let options = self.space.variables.iter().map(|variable| {
            let option = layout % variable.options.len();
            layout /= variable.options.len();
            option
        });
        options.enumerate().filter(|(_, option)| *option > 0).collect()
    }

    /// Goes from the plainest layout to the best of all, unless there are too many.
    pub(super) fn exhaust(&mut self) {
        let is_few = |layouts: &usize| layouts.saturating_mul(self.outcomes.all.len()) <= EXHAUSTIVE_STEPS;
        let (mut best, mut best_change) = (Score::default(), Vec::new());
        for layout in 1..self.layouts().filter(is_few).unwrap_or(0) {
            let score = self.choose(&self.choices(layout)).map(|()| self.score(0));
            let change = self.undo(0);
            if let Some(score) = score.filter(|score| score.beats(&best)) {
                (best, best_change) = (score, change);
            }
        }
        self.redo(best_change);
        self.journal.clear();
    }
}
