//! Normalized records and links.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::View;
use crate::execute::Records;
use crate::execute::call::Call;
use crate::model::value::{Timestamp, Value};
use crate::model::{Change, EntityId, Hop, Model, Path, Write};
use crate::storage::request::StoreError;

/// A record's values for the paths of its entity's key.
pub type Key = Arc<[Value]>;

/// A record as it was written: a value, possibly absent, for each of its [paths](Model::record_paths).
pub type Stored = BTreeMap<Path, Value>;

/// A model's records and links, each held once. A clone shares all that stays the same.
///
/// Expired records stay until a delete cascades to them, so a reference may lead to one, or to nothing.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) model: Arc<Model>,
    tables: Vec<Arc<BTreeMap<Key, Arc<Stored>>>>,
    /// For each entity, its keys in the order in which they were first stored.
    arrivals: Vec<Arc<Vec<Key>>>,
    ties: BTreeMap<Hop, Arc<Ties>>,
    /// Expired records whose keys have been used again.
    replaced: Vec<(EntityId, Arc<Stored>)>,
}

/// For each key at the start of a hop, the keys at its end.
type Ties = BTreeMap<Key, Arc<BTreeSet<Key>>>;

impl Dataset {
    /// No records.
    pub fn new(model: &Model) -> Self {
        Self {
            model: Arc::new(model.clone()),
            tables: vec![Arc::default(); model.entities().len()],
            arrivals: vec![Arc::default(); model.entities().len()],
            ties: BTreeMap::new(),
            replaced: Vec::new(),
        }
    }

    /// The same data under a later model, with the calls of its [loaders](Model::loaders) that would store it.
    /// What that model lacks is left out, and a field that it adds has its default.
    pub fn carried(&self, model: &Model) -> (Self, Vec<(String, Call)>) {
        let (mut data, mut records, mut links) = (Self::new(model), Vec::new(), Vec::new());
        let call = |values: Vec<(&Path, &Value)>| {
            values.into_iter().fold(Call::new(), |call, (path, value)| call.value(model.spell(path), value.clone()))
        };
        for Write { name, action, .. } in model.loaders() {
            let (entity, paths) = (action.entity, model.stated_paths(action.entity));
            let Some(earlier) = self.model.find_entity(&model[entity].name) else { continue };
            if let Change::Link(hop) = action.change {
                let twin =
                    self.model[earlier].hops.iter().find(|held| self.model.spell_hop(**held) == model.spell_hop(hop));
                for (near, far) in twin.into_iter().flat_map(|twin| self.links(*twin)) {
                    data.tie(hop, near, far, true);
                    let paths = [model[entity].key.clone(), model.reference(hop)].concat();
                    links.push((name.clone(), call(paths.iter().zip(near.iter().chain(far.iter())).collect())));
                }
                continue;
            }
            for (key, record) in self.records(earlier) {
                let held = |path: &Path| record.iter().find(|(held, _)| self.model.spell(held) == model.spell(path));
                let default = |path: &Path| model[path.field].default.clone().filter(|_| path.hops.is_empty());
                let value =
                    |path: &Path| held(path).map(|(_, value)| value.clone()).or(default(path)).unwrap_or_default();
                let record: Stored = paths.iter().map(|path| (path.clone(), value(path))).collect();
                records.push((name.clone(), call(record.iter().collect())));
                data.store(entity, key, Some(record));
            }
        }
        (data, [records, links].concat())
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// An entity's records in the order of their keys, the expired among them.
    pub fn records(&self, entity: EntityId) -> impl ExactSizeIterator<Item = (&Key, &Stored)> {
        self.tables[entity.index()].iter().map(|(key, record)| (key, &**record))
    }

    /// The expired records that others with the same keys have replaced.
    pub(super) fn replaced(&self, entity: EntityId) -> impl Iterator<Item = &Stored> {
        self.replaced.iter().filter(move |(of, _)| *of == entity).map(|(_, record)| &**record)
    }

    /// Keeps an expired record that is about to be replaced, if totals go on counting it.
    pub(super) fn retire(&mut self, entity: EntityId, key: &Key) {
        let is_counted = self.model.counts_expired(entity);
        self.replaced
            .extend(self.tables[entity.index()].get(key).filter(|_| is_counted).map(|it| (entity, it.clone())));
    }

    /// An entity's keys, the expired among them.
    pub(super) fn oldest_first(&self, entity: EntityId) -> &[Key] {
        &self.arrivals[entity.index()]
    }

    /// The keys at the start and the end of each pair that `hop` ties, the expired among them.
    pub fn links(&self, hop: Hop) -> impl Iterator<Item = (&Key, &Key)> {
        let starts = self.ties.get(&hop).into_iter().flat_map(|ties| ties.iter());
        starts.flat_map(|(start, ends)| ends.iter().map(move |end| (start, end)))
    }

    /// Whether the record is there, and neither it nor an owner has expired.
    pub fn is_live(&self, entity: EntityId, key: &Key, now: Timestamp) -> bool {
        self.at(now).is_live(entity, key)
    }

    /// The instants after `now` at which a record's own retention ends, soonest first.
    pub fn expiries(&self, now: Timestamp) -> Vec<Timestamp> {
        let ends = self
            .model
            .entities()
            .flat_map(|(id, _)| self.records(id).filter_map(move |(_, record)| self.end(id, record)));
        ends.filter(|end| *end > now).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(super) fn end(&self, entity: EntityId, record: &Stored) -> Option<Timestamp> {
        let retention = self.model[entity].retention?;
        Some(record.get(&Path::own(retention.field))?.as_time()?.plus_millis(retention.keep.millis()))
    }

    pub(crate) fn at(&self, now: Timestamp) -> View<'_> {
        View { data: self, now }
    }

    pub(super) fn get(&self, entity: EntityId, key: &Key) -> Option<&Stored> {
        self.tables[entity.index()].get(key).map(|record| &**record)
    }

    /// The keys that `hop` leads to, whether or not their records are live.
    pub(super) fn tied(&self, hop: Hop, key: &Key) -> &BTreeSet<Key> {
        static NONE: BTreeSet<Key> = BTreeSet::new();
        self.ties.get(&hop).and_then(|ties| ties.get(key)).map_or(&NONE, |ends| ends)
    }

    /// Whether the relationship's bounds let the record have one more relative along `hop`.
    pub(super) fn has_room(&self, hop: Hop, key: &Key) -> bool {
        let most = if self.model.is_many(hop) { self.model.side(hop).max.map(|most| most.get()) } else { Some(1.0) };
        most.is_none_or(|most| (self.tied(hop, key).len() as f64) < most)
    }

    pub(super) fn tie(&mut self, hop: Hop, start: &Key, end: &Key, tied: bool) {
        for (hop, start, end) in [(hop, start, end), (hop.reversed(), end, start)] {
            let ends =
                Arc::make_mut(Arc::make_mut(self.ties.entry(hop).or_default()).entry(start.clone()).or_default());
            _ = if tied { ends.insert(end.clone()) } else { ends.remove(end) };
        }
    }

    /// Stores or removes one record, with the references that it holds.
    pub(super) fn store(&mut self, entity: EntityId, key: &Key, mut record: Option<Stored>) {
        let model = self.model.clone();
        record.iter_mut().for_each(|record| model.derive(entity, record));
        let table = Arc::make_mut(&mut self.tables[entity.index()]);
        let (old, new) = (table.remove(key), record.map(Arc::new));
        table.extend(new.clone().map(|record| (key.clone(), record)));
        match (&old, &new) {
            (None, Some(_)) => Arc::make_mut(&mut self.arrivals[entity.index()]).push(key.clone()),
            (Some(_), None) => Arc::make_mut(&mut self.arrivals[entity.index()]).retain(|other| other != key),
            _ => {}
        }
        for hop in references(&model, entity) {
            let paths = model.reference(hop);
            let [old, new] = [&old, &new].map(|record| record.as_ref().and_then(|record| key_in(record, &paths)));
            if old != new {
                old.inspect(|parent| self.tie(hop, key, parent, false));
                new.inspect(|parent| self.tie(hop, key, parent, true));
            }
        }
    }
}

/// A record's values for `paths`, if it has them all.
pub(super) fn key_in(record: &Stored, paths: &[Path]) -> Option<Key> {
    paths.iter().map(|path| record.get(path).filter(|value| !value.is_null()).cloned()).collect()
}

/// The hops to an entity's parents, whose keys its records hold.
pub(super) fn references(model: &Model, entity: EntityId) -> impl Iterator<Item = Hop> {
    model[entity].hops.iter().copied().filter(|hop| model.holds(*hop))
}

impl Records for Dataset {
    fn record(&self, entity: EntityId, key: &[Value]) -> Result<Option<Vec<Value>>, StoreError> {
        let values =
            |record: &Stored| self.model.record_paths(entity).iter().map(|path| record[path].clone()).collect();
        Ok(self.get(entity, &key.into()).map(values))
    }

    fn relatives(&self, hop: Hop, key: &[Value]) -> Result<Vec<Vec<Value>>, StoreError> {
        Ok(self.tied(hop, &key.into()).iter().map(|key| key.to_vec()).collect())
    }
}
