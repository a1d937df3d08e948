//! Every pattern's outcome, with which patterns bear on each structure and catalog key.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::outcome::{Breach, Outcome};
use crate::evaluate::Load;
use crate::planner::{Catalog, CatalogKey, Planner};
use crate::storage::structure::StructureId;

/// Sorted positions of outcomes, by what they have in common.
struct Listing<Key>(FxHashMap<Key, Vec<usize>>);

impl<Key: Copy + Ord + std::hash::Hash> Listing<Key> {
    fn get(&self, key: Key) -> &[usize] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Moves an outcome from one sorted list of keys to another.
    fn relist(&mut self, at: usize, old: &[Key], new: &[Key]) {
        if old == new {
            return;
        }
        for key in old.iter().filter(|key| new.binary_search(key).is_err()) {
            let Some(listed) = self.0.get_mut(key) else { continue };
            listed.remove(listed.partition_point(|held| *held < at));
            if listed.is_empty() {
                self.0.remove(key);
            }
        }
        for key in new.iter().filter(|key| old.binary_search(key).is_err()) {
            let listed = self.0.entry(*key).or_default();
            listed.insert(listed.partition_point(|held| *held < at), at);
        }
    }
}

pub(super) struct Outcomes {
    pub(super) all: Vec<Rc<Outcome>>,
    watching: Listing<CatalogKey>,
    needing: Listing<StructureId>,
    loading: Listing<StructureId>,
}

impl Outcomes {
    pub(super) fn new(outcomes: usize) -> Self {
        let (watching, needing, loading) = Default::default();
        let outcomes = std::iter::repeat_n(Rc::default(), outcomes).collect();
        Self { all: outcomes, watching: Listing(watching), needing: Listing(needing), loading: Listing(loading) }
    }

    /// Returns the outcome that was there.
    pub(super) fn replace(&mut self, at: usize, new: Rc<Outcome>) -> Rc<Outcome> {
        let old = std::mem::replace(&mut self.all[at], new);
        let new = &self.all[at];
        self.watching.relist(at, &old.depends_on, &new.depends_on);
        self.needing.relist(at, &old.needs, &new.needs);
        self.loading.relist(at, &old.loaded, &new.loaded);
        old
    }

    pub(super) fn watching(&self, catalog_key: CatalogKey) -> &[usize] {
        self.watching.get(catalog_key)
    }

    pub(super) fn needing(&self, structure: StructureId) -> &[usize] {
        self.needing.get(structure)
    }

    /// What a structure breaches under all the patterns' loads; nothing if the layout lacks it.
    pub(super) fn breaches(&self, planner: &Planner<'_>, catalog: &Catalog, id: StructureId) -> Vec<Breach> {
        let Some(entry) = catalog.get(id) else { return Vec::new() };
        let mut load = Load::default();
        self.loading.get(id).iter().for_each(|at| load.add_units(&self.all[*at].loads(planner, catalog, *at).of(id)));
        Breach::of_structure(planner, entry, &load)
    }
}
