//! Giving up what is unusual or extra, and saves too little for that.

use super::descent::{DESCENT_STEPS, Descent};
use super::outcome::Outcome;
use super::state::{Entry, Score, State};
use super::{LayoutChange, Maintainer};
use crate::model::Model;
use crate::storage::structure::Definition;

/// The share of its own patterns' cost that an unusual key, a wider index or one more structure has to save. Our own judgement: the
/// estimates are no better than this.
pub(super) const MARGIN: f64 = 0.1;

/// Whether it is the home of records, and is not keyed by their own key.
pub(super) fn is_unusual(model: &Model, home: &Definition) -> bool {
    let key = &model[home.entity].key;
    let is_rekeyed = home.key().any(|part| part.plain().is_none_or(|path| !key.contains(path)));
    home.expands(model).is_empty() && is_rekeyed
}

/// Whether an option is the index that `wide` is, without the fields that end its key to cover a read.
fn is_narrower(option: &[LayoutChange], wide: &Definition, by: Maintainer) -> bool {
    let [LayoutChange::Derived(narrow, Maintainer::EngineFromRecords)] = option else { return false };
    by == Maintainer::EngineFromRecords
        && (&narrow.partition, &narrow.content.filter) == (&wide.partition, &wide.content.filter)
        && wide.content.sort.strip_prefix(&narrow.content.sort[..]).is_some_and(|added| !added.is_empty())
}

impl Descent<'_> {
    /// Homes come first among the variables, so what is rearranged for one of them is judged after it.
    pub(super) fn simplify(&mut self) {
        let (model, space) = (self.state.assembler.planner.model, self.state.space);
        for (at, variable) in space.variables.iter().enumerate().filter(|(_, it)| it.options.len() > 1) {
            let (chosen, before) = (self.state.chosen[at], self.state.structures());
            let read = variable.read.map(|read| self.state.outcomes.all[read].cost);
            let is_plainer = match &variable.options[chosen][..] {
                [LayoutChange::Home(home)] if is_unusual(model, home) && self.state.steps < 2 * DESCENT_STEPS => {
                    self.rearrange(at, 0, |other| !other.is_home())
                        && self.state.structures() <= before
                        && !self.state.slows_a_read()
                }
                [LayoutChange::Derived(wide, by)] if variable.options.iter().any(|it| is_narrower(it, wide, *by)) => {
                    let narrow = variable.options.iter().position(|it| is_narrower(it, wide, *by));
                    narrow.is_some_and(|narrow| self.state.attempt(at, narrow).is_some())
                        && self.state.structures() <= before
                }
                [LayoutChange::Derived(..) | LayoutChange::Counter(_), ..] if chosen > 0 => {
                    self.state.attempt(at, 0).is_some() && self.state.structures() < before
                }
                _ => false,
            };
            let score = self.state.score(0);
            let saved = score.added_cost() / read.unwrap_or_else(|| self.state.former_cost()).max(f64::MIN_POSITIVE);
            if is_plainer && score.breaches <= Score::default().breaches && saved < MARGIN {
                self.tried[at].forgone = (saved > 0.0).then_some((chosen, saved));
                self.keep();
            }
            self.state.undo(0);
        }
    }
}

impl State<'_> {
    /// How many structures there are.
    fn structures(&self) -> usize {
        self.catalog.structures.len()
    }

    /// Whether the journal gives a read another round trip, which its caller notices however little that costs.
    fn slows_a_read(&self) -> bool {
        let trips = |outcome: &Outcome| outcome.planned.as_ref().map_or(0.0, |it| it.estimate.round_trips.round());
        self.replaced(0)
            .into_iter()
            .any(|entry| matches!(entry, Entry::Outcome(at, old) if trips(&self.outcomes.all[*at]) > trips(old)))
    }

    /// What the patterns and structures that the journal has changed cost before.
    fn former_cost(&self) -> f64 {
        let cost = |entry: &Entry| match entry {
            Entry::Outcome(at, old) => {
                let new = &self.outcomes.all[*at];
                if old.is_like(new) && old.needs == new.needs { 0.0 } else { old.cost }
            }
            Entry::Assembly(group, old) => {
                old.without(&self.assemblies[*group]).map(|held| self.assembler.planner.price(&held.keeping())).sum()
            }
            _ => 0.0,
        };
        self.replaced(0).into_iter().map(cost).sum()
    }
}
