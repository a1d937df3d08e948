//! Making a choice, and bringing the structures and plans back in step with it.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::LayoutChange;
use super::assemble::{Amendments, Assembler, Cause};
use super::outcome::Outcome;
use super::state::Ingredients;
use super::state::{Entry, State};
use super::variables::Offer;
use super::variables::Space;
use crate::model::FieldId;
use crate::planner::CatalogKey;
use crate::storage::layout::check::copy_shapes_rows;
use crate::storage::structure::StructureId;

/// Rounds of adding what plans lack, and dropping what they don't use. Each round's additions are plainer.
const ROUNDS: usize = 12;

impl<'a> State<'a> {
    /// The layout of every variable's first option. `None` if the engine can't hold it.
    pub(super) fn plainest(assembler: &'a Assembler<'a>, space: &'a Space<'a>) -> Option<Self> {
        let mut state = Self::empty(assembler, space);
        (0..space.groups.all.len()).try_for_each(|group| state.assemble(group, Amendments::default()))?;

        state.settle(0, (0..state.outcomes.all.len()).collect(), None)?;
        state.journal.clear();
        Some(state)
    }

    /// Gives variables other options; those that no plan uses are dropped again. `None`, and a state that must be
    /// undone, if the engine can't maintain the result.
    pub(super) fn choose(&mut self, choices: &[(usize, usize)]) -> Option<()> {
        let mark = self.journal.len();
        self.switch(choices)?;
        self.settle(mark, BTreeSet::new(), None)
    }

    /// Likewise for one variable, and also `None` if the option is of no use.
    pub(super) fn attempt(&mut self, variable: usize, option: usize) -> Option<()> {
        let (mark, mut pending) = (self.journal.len(), BTreeSet::new());
        if let Some(read) = self.space.variables[variable].read.filter(|_| option > 0) {
            self.shed_supporting_indexes(read)?;
        }
        self.switch(&[(variable, option)])?;
        // Most options fail with the read that they are meant for, which is soon found out.
        if let Some(read) = self.space.variables[variable].read {
            self.note_watchers(&mut pending);
            pending.take(&read).into_iter().for_each(|read| self.plan(read));
            let groups = self.space.groups.of_option[variable][option].iter();
            let placed = groups.flat_map(|group| &self.assemblies[*group].placed);
            let mut own = placed.filter(|(cause, _)| *cause == Cause::Variable(variable));
            own.all(|(_, id)| self.outcomes.all[read].needs.contains(id) || self.is_old(*id, mark)).then_some(())?;
        }
        self.settle(mark, pending, Some((variable, option)))
    }

    /// Takes out the supporting indexes that only one read needs. It would go on using one even where its maintenance is no longer
    /// worth it, and gets it back if it scans.
    fn shed_supporting_indexes(&mut self, read: usize) -> Option<()> {
        let needs = self.outcomes.all[read].needs.iter().filter(|id| self.outcomes.needing(**id) == [read]);
        let own: Vec<(StructureId, usize)> = needs.map(|id| (*id, self.groups[id])).collect();
        for (id, group) in own {
            let assembly = &self.assemblies[group];
            let supporting_index = assembly.placed.iter().find_map(|(cause, held)| match cause {
                Cause::SupportingIndex(at) if *held == id => Some(*at),
                _ => None,
            });
            if let Some(at) = supporting_index {
                let mut amendments = assembly.amendments.clone();
                amendments.supporting_indexes.remove(at);
                self.assemble(group, amendments)?;
            }
        }
        Some(())
    }

    /// Whether a structure was there before `mark`.
    fn is_old(&self, id: StructureId, mark: usize) -> bool {
        self.journal[mark..]
            .iter()
            .any(|entry| matches!(entry, Entry::Assembly(_, old) if old.structures().any(|held| held.id == id)))
    }

    fn switch(&mut self, choices: &[(usize, usize)]) -> Option<()> {
        let space = self.space;
        let (mut groups, mut moved, mut streams) = (BTreeSet::<usize>::new(), Vec::<usize>::new(), Vec::new());
        for (variable, option) in choices.iter().copied() {
            for option in [self.chosen[variable], option] {
                let own = &space.groups.of_option[variable][option];
                groups.extend(own);
                match &space.variables[variable].options[option][..] {
                    [LayoutChange::Home(_) | LayoutChange::Inside(_)] => {
                        moved.extend(own);
                        groups.extend(own.iter().flat_map(|group| &space.groups.all[*group].links))
                    }
                    [LayoutChange::Counter(counter)] => {
                        groups.extend(counter.counted().flat_map(|field| self.holding(field)))
                    }
                    [LayoutChange::Stream(field)] => streams.push(*field),
                    _ => {}
                }
            }
            self.set(Entry::Chosen(variable, option));
        }
        for group in groups {
            // A home that moves may need other supporting indexes, and any supporting index may stand in the way of an option.
            let supporting_indexes = if moved.contains(&group) {
                Vec::new()
            } else {
                self.assemblies[group].amendments.supporting_indexes.clone()
            };
            let has_supporting_indexes = !supporting_indexes.is_empty();
            if self.assemble(group, Amendments { supporting_indexes, unlisted: Vec::new() }).is_none() {
                has_supporting_indexes.then(|| self.assemble(group, Amendments::default()))??;
            }
        }
        streams.into_iter().for_each(|field| self.restream(field));
        Some(())
    }

    /// The groups that store a field, or would if it were in no counter.
    fn holding(&self, field: FieldId) -> Vec<usize> {
        let storing = self.catalog.under(CatalogKey::Field(field)).map(|held| self.groups[&held.id]);
        let omitting = (0..self.assemblies.len()).filter(|group| self.assemblies[*group].omitted.contains(&field));
        storing.chain(omitting).collect()
    }

    /// `None`, with nothing changed, if the engine can't maintain the result.
    fn assemble(&mut self, group: usize, amendments: Amendments) -> Option<()> {
        let (space, members) = (self.space, &self.space.groups.all[group]);
        let is_chosen = |at: &usize| self.chosen[members.changes[*at].0] == members.changes[*at].1;
        let chosen = (0..members.changes.len()).filter(is_chosen);
        let ingredients = Ingredients {
            chosen: chosen.clone().collect(),
            amendments: amendments.clone(),
            counted: self.counted.clone(),
        };
        let assembly =
            self.assembler.planner.cached(&self.catalog, &self.past_assemblies[group], ingredients, || {
                let fixed = members.fixed.iter().map(|at| (Cause::Demanded, &space.fixed[*at]));
                let chosen = chosen.map(|at| members.changes[at]);
                let chosen = chosen.map(|(variable, option, at)| {
                    (Cause::Variable(variable), &space.variables[variable].options[option][at])
                });
                let changes: Vec<(Cause, &LayoutChange)> = fixed.chain(chosen).collect();
                self.assembler.assemble(&self.catalog, &changes, amendments, &self.counted).map(Rc::new)
            })?;
        let is_own = |id: StructureId| self.groups.get(&id).is_none_or(|owner| *owner == group);
        assembly.structures().all(|held| is_own(held.id)).then_some(())?;
        self.set(Entry::Assembly(group, assembly));
        Some(())
    }

    fn restream(&mut self, field: FieldId) {
        let entity = self.assembler.planner.model[field].entity;
        let is_streamed = self.streamable.contains(&field)
            && !self.counted.contains(&field)
            && self.catalog.under(CatalogKey::Home(entity)).any(|home| home.structure.shape.entity == entity)
            && self.catalog.under(CatalogKey::Field(field)).all(|held| !copy_shapes_rows(&held.structure.shape, field));
        if is_streamed != self.catalog.is_streamed(field) {
            self.set(Entry::Streamed(field, is_streamed));
        }
    }

    fn plan(&mut self, at: usize) {
        self.steps += 1;
        let (planner, catalog) = (self.assembler.planner, &self.catalog);
        let outcome = planner.cached(catalog, &self.past_outcomes[at], (), || {
            let outcome = Outcome::of(planner, self.space, catalog, at);
            planner.record_dependency(outcome.depends_on.iter().copied());
            Rc::new(outcome)
        });
        self.set(Entry::Outcome(at, outcome));
    }

    /// Adds the outcomes that the changes so far can reach to `pending`.
    fn note_watchers(&mut self, pending: &mut BTreeSet<usize>) {
        for at in 0..self.unplanned.len() {
            if let CatalogKey::Field(field) = self.unplanned[at]
                && self.streamable.contains(&field)
            {
                self.restream(field);
            }
        }
        let mut catalog_keys = std::mem::take(&mut self.unplanned);
        catalog_keys.sort_unstable();
        catalog_keys.dedup();
        pending.extend(catalog_keys.iter().flat_map(|catalog_key| self.outcomes.watching(*catalog_key)));
    }

    /// Follows up all that the journal holds from `mark` on.
    fn settle(&mut self, mark: usize, mut pending: BTreeSet<usize>, wanted: Option<(usize, usize)>) -> Option<()> {
        let mut tried = FxHashSet::default();
        for round in 0.. {
            self.note_watchers(&mut pending);
            // Writes wait until the reads have their supporting indexes, which they will have to keep up.
            let writes = pending.split_off(&self.space.requests.len());
            std::mem::replace(&mut pending, writes).into_iter().for_each(|read| self.plan(read));
            if round < ROUNDS && self.supporting_index(mark, &pending, &mut tried) {
                continue;
            }
            std::mem::take(&mut pending).into_iter().for_each(|at| self.plan(at));
            if !(round < ROUNDS && self.supporting_index(mark, &pending, &mut tried)
                || round < 2 * ROUNDS && self.drop_idle(mark)?)
            {
                break;
            }
            wanted.is_none_or(|(variable, option)| self.chosen[variable] == option).then_some(())?;
        }
        for id in self.touched(mark, |outcome| &outcome.loaded) {
            let breaches = self.outcomes.breaches(self.assembler.planner, &self.catalog, id);
            if breaches != self.breaches.get(&id).map_or(&[][..], Vec::as_slice) {
                self.set(Entry::Breaches(id, breaches));
            }
        }
        Some(())
    }

    /// Adds a structure for each scan that has one left to try. Says whether it added any.
    fn supporting_index(
        &mut self,
        mark: usize,
        pending: &BTreeSet<usize>,
        tried: &mut FxHashSet<Rc<LayoutChange>>,
    ) -> bool {
        let planned = self.journal[mark..].iter().filter_map(|entry| match entry {
            Entry::Outcome(at, _) if !self.outcomes.all[*at].scanned.is_empty() && !pending.contains(at) => Some(*at),
            _ => None,
        });
        let scanned = planned.collect::<BTreeSet<_>>().into_iter().flat_map(|at| &self.outcomes.all[at].scanned);
        let offers: Vec<Offer> = scanned.map(|request| self.space.supporting_indexes(request)).collect();
        let (mut seen, mut is_changed) = (FxHashSet::default(), false);
        for changes in offers.iter().filter(|changes| seen.insert(*changes)) {
            is_changed |= changes.iter().filter(|change| tried.insert((*change).clone())).any(|change| {
                let group = self.space.groups.of_change(self.assembler.planner.model, change);
                group.is_some_and(|group| {
                    let mut amendments = self.assemblies[group].amendments.clone();
                    amendments.supporting_indexes.push(change.clone());
                    self.assemble(group, amendments).is_some()
                })
            });
        }
        is_changed
    }

    /// Takes out the derived structures that nothing needs, and what caused them. Says whether there were any.
    fn drop_idle(&mut self, mark: usize) -> Option<bool> {
        let touched = self.touched(mark, |outcome| &outcome.needs);
        let idle = touched.into_iter().filter(|id| self.outcomes.needing(*id).is_empty());
        let groups: BTreeSet<usize> = idle.filter_map(|id| self.groups.get(&id).copied()).collect();
        let (mut amended, mut dropped) = (Vec::new(), Vec::new());
        for group in groups {
            let assembly = &self.assemblies[group];
            let is_idle = |id: StructureId| self.outcomes.needing(id).is_empty();
            let mut amendments = assembly.amendments.clone();
            let lists = assembly.drafts.iter().filter(|(draft, _)| is_idle(draft.entry.id));
            amendments.unlisted.extend(lists.filter_map(|(_, listed)| *listed));
            let mut is_changed = amendments.unlisted.len() > assembly.amendments.unlisted.len();
            for (cause, _) in assembly.placed.iter().rev().filter(|(_, id)| is_idle(*id)) {
                match *cause {
                    Cause::Demanded => continue,
                    Cause::Variable(variable) => dropped.push(variable),
                    Cause::SupportingIndex(at) => _ = amendments.supporting_indexes.remove(at),
                }
                is_changed = true;
            }
            amended.extend(is_changed.then_some((group, amendments)));
        }
        for variable in dropped {
            for group in &self.space.groups.of_option[variable][self.chosen[variable]] {
                if amended.iter().all(|(held, _)| held != group) {
                    amended.push((*group, self.assemblies[*group].amendments.clone()));
                }
            }
            self.set(Entry::Chosen(variable, 0));
        }
        let is_changed = !amended.is_empty();
        amended.into_iter().try_for_each(|(group, amendments)| self.assemble(group, amendments))?;
        Some(is_changed)
    }

    /// The structures that have come or gone since `mark`, and those that `listed` gives of a changed outcome.
    fn touched(&self, mark: usize, listed: impl Fn(&Outcome) -> &[StructureId]) -> Vec<StructureId> {
        let mut ids = Vec::new();
        for entry in &self.journal[mark..] {
            match entry {
                Entry::Assembly(group, old) => {
                    let new = &self.assemblies[*group];
                    ids.extend(old.without(new).chain(new.without(old)).map(|held| held.id));
                }
                Entry::Outcome(at, old) => ids.extend(listed(old).iter().chain(listed(&self.outcomes.all[*at]))),
                _ => {}
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
