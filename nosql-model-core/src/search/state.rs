//! The layout in hand, with a journal by which any change to it is scored and taken back.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::LayoutChange;
use super::assemble::Amendments;
use super::assemble::{Assembler, Assembly};
use super::outcome::{Breach, Outcome};
use super::outcomes::Outcomes;
use super::variables::Space;
use crate::model::FieldId;
use crate::planner::Cache;
use crate::planner::{Catalog, CatalogKey};
use crate::storage::structure::StructureId;

/// A change must save this share of the cost that it touches, so that rounding never decides.
const LEAST_GAIN: f64 = 1e-9;

/// A new value for one part of the state.
#[derive(Clone)]
pub(super) enum Entry {
    Chosen(usize, usize),
    Assembly(usize, Rc<Assembly>),
    Streamed(FieldId, bool),
    Outcome(usize, Rc<Outcome>),
    Breaches(StructureId, Vec<Breach>),
}

/// A layout against an earlier one. The default is that of no change.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Score {
    /// How many more breaches there are of each rank, gravest first.
    pub(super) breaches: [isize; Breach::RANKS],
    /// The cost of the parts that differ, earlier and now.
    pub(super) costs: [f64; 2],
    /// The gravest breach that is new.
    pub(super) broke: Option<Breach>,
}

impl Score {
    pub(super) fn added_cost(&self) -> f64 {
        self.costs[1] - self.costs[0]
    }

    /// Both are against the same layout.
    pub(super) fn beats(&self, other: &Score) -> bool {
        let touched = self.costs.iter().chain(&other.costs).sum::<f64>();
        let is_cheaper = other.added_cost() - self.added_cost() > LEAST_GAIN * touched;
        self.breaches < other.breaches || (self.breaches == other.breaches && is_cheaper)
    }

    pub(super) fn order(&self, other: &Score) -> std::cmp::Ordering {
        self.breaches.cmp(&other.breaches).then(self.added_cost().total_cmp(&other.added_cost()))
    }

    /// This score against the layout that `other` scores.
    pub(super) fn against(&self, other: &Score) -> Score {
        Score {
            breaches: std::array::from_fn(|rank| self.breaches[rank] - other.breaches[rank]),
            costs: [self.costs[0] + other.costs[1], self.costs[1] + other.costs[0]],
            broke: self.broke,
        }
    }
}

/// All that a group's assembly follows from, besides the catalog.
#[derive(PartialEq)]
pub(super) struct Ingredients {
    /// Positions among the changes that can go into the group.
    pub(super) chosen: Vec<usize>,
    pub(super) amendments: Amendments,
    pub(super) counted: BTreeSet<FieldId>,
}

pub(super) struct State<'a> {
    pub(super) assembler: &'a Assembler<'a>,
    pub(super) space: &'a Space<'a>,
    /// The option of each variable.
    pub(super) chosen: Vec<usize>,
    /// The structures of each group.
    pub(super) assemblies: Vec<Rc<Assembly>>,
    pub(super) catalog: Catalog,
    pub(super) outcomes: Outcomes,
    /// The group of each structure.
    pub(super) groups: FxHashMap<StructureId, usize>,
    pub(super) counted: BTreeSet<FieldId>,
    /// The fields whose copies a stream is to refresh, where it can.
    pub(super) streamable: BTreeSet<FieldId>,
    /// Of the structures that breach anything.
    pub(super) breaches: FxHashMap<StructureId, Vec<Breach>>,
    /// The values that changes have replaced, oldest first.
    pub(super) journal: Vec<Entry>,
    /// The catalog keys whose watchers have yet to be planned again.
    pub(super) unplanned: Vec<CatalogKey>,
    /// How many times a pattern has been planned.
    pub(super) steps: usize,
    /// For each group, its earlier assemblies.
    pub(super) past_assemblies: Vec<Cache<Ingredients, Option<Rc<Assembly>>>>,
    /// For each pattern and pin, its earlier outcomes.
    pub(super) past_outcomes: Vec<Cache<(), Rc<Outcome>>>,
}

impl<'a> State<'a> {
    /// No structures yet, and the first option of every variable.
    pub(super) fn empty(assembler: &'a Assembler<'a>, space: &'a Space<'a>) -> Self {
        let outcomes = space.requests.len() + space.writes.len() + assembler.planner.model.pins().len();
        Self {
            assembler,
            space,
            chosen: vec![0; space.variables.len()],
            assemblies: std::iter::repeat_n(Rc::default(), space.groups.all.len()).collect(),
            catalog: Catalog::default(),
            outcomes: Outcomes::new(outcomes),
            groups: FxHashMap::default(),
            counted: BTreeSet::new(),
            streamable: BTreeSet::new(),
            breaches: FxHashMap::default(),
            journal: Vec::new(),
            unplanned: Vec::new(),
            steps: 0,
            past_assemblies: space.groups.all.iter().map(|_| Cache::default()).collect(),
            past_outcomes: (0..outcomes).map(|_| Cache::default()).collect(),
        }
    }

    /// Empties the caches once they hold much that is out of use, which bounds the search's memory.
    pub(super) fn tidy(&mut self) {
        if self.assembler.is_cluttered(self.catalog.structures.len()) {
            self.past_assemblies.fill_with(Cache::default);
            self.past_outcomes.fill_with(Cache::default);
            self.assembler.forget();
        }
    }

    pub(super) fn set(&mut self, entry: Entry) {
        let old = self.swap(entry);
        self.journal.push(old);
    }

    /// Takes back all that came after the first `mark` entries of the journal, and returns it for [`State::redo`].
    pub(super) fn undo(&mut self, mark: usize) -> Vec<Entry> {
        let undone = self.journal.split_off(mark).into_iter().rev().map(|entry| self.swap(entry)).collect();
        self.unplanned.clear();
        undone
    }

    pub(super) fn redo(&mut self, undone: Vec<Entry>) {
        undone.into_iter().rev().for_each(|entry| self.set(entry));
        self.unplanned.clear();
    }

    fn swap(&mut self, entry: Entry) -> Entry {
        match entry {
            Entry::Chosen(variable, option) => {
                let old = std::mem::replace(&mut self.chosen[variable], option);
                self.note_fields(&self.space.variables[variable].options[old], false);
                self.note_fields(&self.space.variables[variable].options[option], true);
                Entry::Chosen(variable, old)
            }
            Entry::Assembly(group, new) => {
                let old = std::mem::replace(&mut self.assemblies[group], new.clone());
                self.refile(group, &old, &new);
                Entry::Assembly(group, old)
            }
            Entry::Streamed(field, is_streamed) => {
                let was = self.catalog.is_streamed(field);
                self.catalog.set_streamed(field, is_streamed);
                self.unplanned.push(CatalogKey::Streamed(field));
                Entry::Streamed(field, was)
            }
            Entry::Outcome(at, outcome) => Entry::Outcome(at, self.outcomes.replace(at, outcome)),
            Entry::Breaches(id, breaches) => {
                let old =
                    if breaches.is_empty() { self.breaches.remove(&id) } else { self.breaches.insert(id, breaches) };
                Entry::Breaches(id, old.unwrap_or_default())
            }
        }
    }

    fn note_fields(&mut self, changes: &[LayoutChange], are_chosen: bool) {
        for change in changes {
            let (fields, field) = match change {
                LayoutChange::Counter(counter) => (&mut self.counted, counter.counted().next()),
                LayoutChange::Stream(field) => (&mut self.streamable, Some(*field)),
                _ => continue,
            };
            field.map(|field| if are_chosen { fields.insert(field) } else { fields.remove(&field) });
        }
    }

    fn refile(&mut self, group: usize, old: &Assembly, new: &Assembly) {
        for gone in old.without(new) {
            self.catalog.remove(gone.id);
            self.groups.remove(&gone.id);
            self.unplanned.extend(gone.catalog_keys.iter().map(|(catalog_key, _)| *catalog_key));
        }
        for added in new.without(old) {
            self.catalog.insert(added);
            self.groups.insert(added.id, group);
            self.unplanned.extend(added.catalog_keys.iter().map(|(catalog_key, _)| *catalog_key));
        }
    }

    /// What each part that has changed was after the first `mark` entries of the journal.
    pub(super) fn replaced(&self, mark: usize) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> = self.journal[mark..].iter().collect();
        entries.sort_by_key(|entry| entry.place());
        entries.dedup_by_key(|entry| entry.place());
        entries
    }

    /// The layout as it is, against what it was after the first `mark` entries of the journal.
    pub(super) fn score(&self, mark: usize) -> Score {
        let (planner, mut score) = (self.assembler.planner, Score::default());
        let mut breaches: [Vec<Breach>; 2] = Default::default();
        for entry in self.replaced(mark) {
            match entry {
                Entry::Assembly(group, old) => {
                    let sides = [old, &self.assemblies[*group]];
                    let [before, after] = sides.map(|side| side.worth(self.assembler.kept));
                    score.breaches[Breach::Redeploys.rank()] += before - after;
                    for (side, cost) in score.costs.iter_mut().enumerate() {
                        *cost += sides[side]
                            .without(sides[1 - side])
                            .map(|held| planner.price(&held.keeping()))
                            .sum::<f64>();
                    }
                }
                Entry::Outcome(at, old) => {
                    let sides = [old, &self.outcomes.all[*at]];
                    for (side, outcome) in sides.iter().enumerate() {
                        score.costs[side] += if sides[0].cost == sides[1].cost { 0.0 } else { outcome.cost };
                        breaches[side].extend(&outcome.breaches);
                    }
                }
                Entry::Breaches(id, old) => {
                    breaches[0].extend(old);
                    breaches[1].extend(self.breaches.get(id).into_iter().flatten());
                }
                Entry::Chosen(..) | Entry::Streamed(..) => {}
            }
        }
        let [old, new] = &breaches;
        old.iter().for_each(|breach| score.breaches[breach.rank()] -= 1);
        new.iter().for_each(|breach| score.breaches[breach.rank()] += 1);
        score.broke = new.iter().copied().filter(|breach| !old.contains(breach)).min_by_key(|breach| breach.rank());
        score.broke = score.broke.or((score.breaches[Breach::Redeploys.rank()] > 0).then_some(Breach::Redeploys));
        score
    }
}

impl Entry {
    /// What it is a value of.
    fn place(&self) -> (u8, usize) {
        match self {
            Entry::Chosen(variable, _) => (0, *variable),
            Entry::Assembly(group, _) => (1, *group),
            Entry::Streamed(field, _) => (2, field.index()),
            Entry::Outcome(at, _) => (3, *at),
            Entry::Breaches(id, _) => (4, id.index()),
        }
    }
}
