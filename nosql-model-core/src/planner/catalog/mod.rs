//! The structures that the planner may use, filed by catalog key.

mod entry;
mod key;
pub(crate) mod view;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Planner;
use crate::model::{EntityId, FieldId, Hop, Model, Path, Write};
use crate::storage::structure::journal::Journal;
use crate::storage::structure::{Schema, StructureId};
pub(crate) use entry::CatalogEntry;
use entry::Residence;
pub(crate) use key::CatalogKey;

/// A structure, and which of its views is meant.
pub(crate) type ViewRef = (Arc<CatalogEntry>, usize);

#[derive(Debug, Default)]
struct Postings {
    views: Vec<ViewRef>,
    /// The same whenever the same structures are here.
    signature: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    /// In the order of their ids.
    pub(crate) structures: Vec<Arc<CatalogEntry>>,
    /// Sorted.
    pub(crate) streamed: Vec<FieldId>,
    /// By name, the writes that go through the journal, with the entities whose records each locks.
    pub(crate) journaled: BTreeMap<String, Vec<EntityId>>,
    pub(crate) journal: Option<Journal>,
    /// Whether it is of a layout that has none. The search adds one at the end, if that is of use.
    pub(crate) lacks_journal: bool,
    postings: FxHashMap<CatalogKey, Postings>,
}

/// A set of structures is known by the sum of these, which can be kept up as they come and go.
fn scrambled(id: StructureId) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(id)
}

impl Catalog {
    pub(crate) fn of_schema(planner: &Planner<'_>, schema: &Schema) -> Self {
        let (Planner { statistics, engine, .. }, mut catalog) = (
            planner,
            Self { journal: Journal::of(schema), lacks_journal: schema.journal().is_none(), ..Self::default() },
        );
        for ((id, _), structure) in schema.structures().zip(&schema.structures) {
            let base = structure.base.map(|base| &*catalog[base]);
            catalog.insert(&Arc::new(CatalogEntry::new(statistics, *engine, id, structure.clone(), base)));
        }
        schema.streamed.iter().for_each(|field| catalog.set_streamed(*field, true));
        if catalog.journal.is_some() {
            catalog.journaled = planner.journaled_writes(&catalog);
        }
        catalog
    }

    pub(crate) fn insert(&mut self, entry: &Arc<CatalogEntry>) {
        let Err(at) = self.position(entry.id) else { return };
        self.structures.insert(at, entry.clone());
        let scrambled = scrambled(entry.id);
        for (catalog_key, view) in &entry.catalog_keys {
            let postings = self.postings.entry(*catalog_key).or_default();
            let at = postings.views.partition_point(|(held, _)| held.id <= entry.id);
            postings.views.insert(at, (entry.clone(), *view));
            postings.signature = postings.signature.wrapping_add(scrambled);
        }
    }

    pub(crate) fn remove(&mut self, id: StructureId) {
        let (Ok(at), scrambled) = (self.position(id), scrambled(id)) else { return };
        for (catalog_key, _) in &self.structures.remove(at).catalog_keys {
            let Some(postings) = self.postings.get_mut(catalog_key) else { continue };
            postings.views.remove(postings.views.partition_point(|(held, _)| held.id < id));
            postings.signature = postings.signature.wrapping_sub(scrambled);
            if postings.views.is_empty() {
                self.postings.remove(catalog_key);
            }
        }
    }

    pub(crate) fn set_streamed(&mut self, field: FieldId, is_streamed: bool) {
        match (self.streamed.binary_search(&field), is_streamed) {
            (Err(at), true) => self.streamed.insert(at, field),
            (Ok(at), false) => _ = self.streamed.remove(at),
            _ => {}
        }
    }

    fn position(&self, id: StructureId) -> Result<usize, usize> {
        self.structures.binary_search_by_key(&id, |held| held.id)
    }

    pub(crate) fn get(&self, id: StructureId) -> Option<&Arc<CatalogEntry>> {
        self.position(id).ok().map(|at| &self.structures[at])
    }

    pub(crate) fn views(&self, catalog_key: CatalogKey) -> &[ViewRef] {
        self.postings.get(&catalog_key).map_or(&[], |postings| &postings.views)
    }

    pub(crate) fn under(&self, catalog_key: CatalogKey) -> impl Iterator<Item = &Arc<CatalogEntry>> + Clone {
        self.views(catalog_key).iter().map(|(entry, _)| entry)
    }

    /// A number that changes when the answer to `catalog_key` does.
    pub(crate) fn signature(&self, catalog_key: CatalogKey) -> u64 {
        match catalog_key {
            CatalogKey::Streamed(field) => u64::from(self.is_streamed(field)),
            _ => self.postings.get(&catalog_key).map_or(0, |postings| postings.signature),
        }
    }

    pub(crate) fn is_streamed(&self, field: FieldId) -> bool {
        self.streamed.binary_search(&field).is_ok()
    }

    pub(crate) fn indexes(&self, base: StructureId) -> impl Iterator<Item = &Arc<CatalogEntry>> {
        self.under(CatalogKey::Indexes(base))
    }

    /// The counter in which `field` lives, if it does in one.
    pub(crate) fn counter(&self, field: FieldId) -> Option<StructureId> {
        self.under(CatalogKey::Counter(field)).next().map(|counter| counter.id)
    }

    fn residence(&self, entity: EntityId) -> Option<&Residence> {
        self.under(CatalogKey::Home(entity)).flat_map(|home| &home.residences).find(|held| held.entity == entity)
    }

    /// The paths that key the row in which an entity's records live.
    pub(crate) fn locator(&self, entity: EntityId) -> &[Path] {
        self.residence(entity).map_or(&[], |residence| &residence.locator)
    }

    /// Whether a write can't tell in one step that a new record's key is taken: that shows
    /// only in a home that is keyed by nothing else.
    pub(crate) fn hides_taken_key(&self, model: &Model, write: &Write) -> bool {
        let write = write.creation.as_deref().unwrap_or(write);
        let mut checking =
            write.actions().filter(|action| model.checks_key(action) && !model.is_under_new(write, action));
        checking.any(|action| !self.key_finds_home(model, action.entity))
    }

    /// Whether the records at the start of `hop` live inside the one at its end.
    pub(crate) fn is_embedded(&self, model: &Model, hop: Hop) -> bool {
        self.residence(model.source(hop)).is_some_and(|residence| residence.container == Some(hop))
    }

    /// Whether the place of a record's home tells its whole key.
    pub(crate) fn home_tells_key(&self, entity: EntityId) -> bool {
        self.residence(entity).is_none_or(|residence| residence.tells_key)
    }

    /// Whether two records with the same key always live in the same place.
    pub(crate) fn key_finds_home(&self, model: &Model, entity: EntityId) -> bool {
        self.locator(entity).iter().all(|path| model[entity].key_parts.contains(&path.first_part()))
    }
}

impl std::ops::Index<StructureId> for Catalog {
    type Output = Arc<CatalogEntry>;

    fn index(&self, id: StructureId) -> &Arc<CatalogEntry> {
        &self.structures[self.position(id).unwrap_or_else(|at| at)]
    }
}
