//! The structures that the planner may use, filed by topic.

mod entry;
mod key;
pub(crate) mod view;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::estimate::Statistics;
use crate::model::{Change, EntityId, FieldId, KeyPart, Model, Path, Write};
use crate::storage::engine::Engine;
use crate::storage::structure::{Schema, StructureId};
pub(crate) use entry::Prepared;
use entry::Residence;
pub(crate) use key::Topic;

/// A structure, and which of its faces is meant.
pub(crate) type Filed = (Arc<Prepared>, usize);

#[derive(Debug, Default)]
struct Shelf {
    filed: Vec<Filed>,
    /// The same whenever the same structures are here.
    signature: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    /// In the order of their ids.
    pub(crate) structures: Vec<Arc<Prepared>>,
    /// Sorted.
    pub(crate) streamed: Vec<FieldId>,
    shelves: FxHashMap<Topic, Shelf>,
}

/// SplitMix64's output function, so that the sums of different sets of ids differ.
fn scrambled(id: StructureId) -> u64 {
    let seed = (u64::from(id.0) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (seed ^ (seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

impl Catalog {
    pub(crate) fn of_schema(statistics: &Statistics<'_>, engine: &dyn Engine, schema: &Schema) -> Self {
        let mut catalog = Self::default();
        for ((id, _), structure) in schema.structures().zip(&schema.structures) {
            let base = structure.base.map(|base| &*catalog[base]);
            catalog.insert(&Arc::new(Prepared::new(statistics, engine, id, structure.clone(), base)));
        }
        schema.streamed.iter().for_each(|field| catalog.set_streamed(*field, true));
        catalog
    }

    pub(crate) fn insert(&mut self, prepared: &Arc<Prepared>) {
        let Err(at) = self.position(prepared.id) else { return };
        self.structures.insert(at, prepared.clone());
        for (topic, face) in &prepared.topics {
            let shelf = self.shelves.entry(*topic).or_default();
            let at = shelf.filed.partition_point(|(held, _)| held.id <= prepared.id);
            shelf.filed.insert(at, (prepared.clone(), *face));
            shelf.signature = shelf.signature.wrapping_add(scrambled(prepared.id));
        }
    }

    pub(crate) fn remove(&mut self, id: StructureId) {
        let Ok(at) = self.position(id) else { return };
        for (topic, _) in &self.structures.remove(at).topics {
            let Some(shelf) = self.shelves.get_mut(topic) else { continue };
            shelf.filed.remove(shelf.filed.partition_point(|(held, _)| held.id < id));
            shelf.signature = shelf.signature.wrapping_sub(scrambled(id));
            if shelf.filed.is_empty() {
                self.shelves.remove(topic);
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

    pub(crate) fn get(&self, id: StructureId) -> Option<&Arc<Prepared>> {
        self.position(id).ok().map(|at| &self.structures[at])
    }

    pub(crate) fn filed(&self, topic: Topic) -> &[Filed] {
        self.shelves.get(&topic).map_or(&[], |shelf| &shelf.filed)
    }

    pub(crate) fn under(&self, topic: Topic) -> impl Iterator<Item = &Arc<Prepared>> + Clone {
        self.filed(topic).iter().map(|(prepared, _)| prepared)
    }

    /// A number that changes when the answer to `topic` does.
    pub(crate) fn signature(&self, topic: Topic) -> u64 {
        match topic {
            Topic::Streamed(field) => u64::from(self.is_streamed(field)),
            _ => self.shelves.get(&topic).map_or(0, |shelf| shelf.signature),
        }
    }

    pub(crate) fn is_streamed(&self, field: FieldId) -> bool {
        self.streamed.binary_search(&field).is_ok()
    }

    pub(crate) fn indexes(&self, base: StructureId) -> impl Iterator<Item = &Arc<Prepared>> {
        self.under(Topic::Indexes(base))
    }

    /// The counter in which `field` lives, if it does in one.
    pub(crate) fn counter(&self, field: FieldId) -> Option<StructureId> {
        self.under(Topic::Counter(field)).next().map(|counter| counter.id)
    }

    fn residence(&self, entity: EntityId) -> Option<&Residence> {
        self.under(Topic::Home(entity)).flat_map(|home| &home.residences).find(|held| held.entity == entity)
    }

    /// The paths that key the row in which an entity's records live.
    pub(crate) fn locator(&self, entity: EntityId) -> &[Path] {
        self.residence(entity).map_or(&[], |residence| &residence.locator)
    }

    /// Whether a write can't tell in one step that a new record's key is taken, as `if_absent` demands: that shows
    /// only in a home that is keyed by nothing else.
    pub(crate) fn hides_taken_key(&self, model: &Model, write: &Write) -> bool {
        let mut checking = write.actions().filter(|action| action.change == Change::Insert { if_absent: true });
        checking.any(|action| !self.key_finds_home(model, action.entity))
    }

    /// Whether the place of a record's home tells its whole key.
    pub(crate) fn home_tells_key(&self, entity: EntityId) -> bool {
        self.residence(entity).is_none_or(|residence| residence.tells_key)
    }

    /// Whether two records with the same key always live in the same place.
    pub(crate) fn key_finds_home(&self, model: &Model, entity: EntityId) -> bool {
        let part = |path: &Path| path.hops.first().map_or(KeyPart::Field(path.field), |hop| KeyPart::Reference(*hop));
        self.locator(entity).iter().all(|path| model[entity].key_parts.contains(&part(path)))
    }
}

impl std::ops::Index<StructureId> for Catalog {
    type Output = Arc<Prepared>;

    fn index(&self, id: StructureId) -> &Arc<Prepared> {
        &self.structures[self.position(id).unwrap_or_else(|at| at)]
    }
}
