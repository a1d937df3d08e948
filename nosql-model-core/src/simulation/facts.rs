//! The records and links that a store's homes hold.

use std::collections::{BTreeMap, BTreeSet};

use crate::execute::{Executor, Fact, Records};
use crate::model::value::Value;
use crate::model::{EntityId, Hop, Model, Path};
use crate::storage::request::StoreError;
use crate::storage::structure::{Row, StructureId};

type Key = Vec<Value>;

pub(super) struct Facts<'m> {
    model: &'m Model,
    records: BTreeMap<(EntityId, Key), Vec<Value>>,
    /// In both directions.
    links: BTreeSet<(Hop, Key, Key)>,
}

/// The values of `paths` in a record.
fn pick(model: &Model, entity: EntityId, record: &[Value], paths: &[Path]) -> Key {
    let all = model.record_paths(entity);
    paths.iter().filter_map(|path| record.get(all.iter().position(|held| held == path)?).cloned()).collect()
}

impl<'m> Facts<'m> {
    /// Each counter has one row for a record.
    pub fn of<'r>(executor: &'m Executor, rows: impl Iterator<Item = (StructureId, &'r Row)>) -> Self {
        let model = executor.schema().model();
        let (mut facts, mut amounts) = (Self { model, records: BTreeMap::new(), links: BTreeSet::new() }, Vec::new());
        for fact in rows.flat_map(|(id, row)| executor.facts_in(id, row)) {
            match fact {
                Fact::Record(entity, record) => {
                    _ = facts.records.insert((entity, pick(model, entity, &record, &model[entity].key)), record)
                }
                Fact::Link(hop, near, far) => {
                    facts.links.extend([(hop.reversed(), far.clone(), near.clone()), (hop, near, far)])
                }
                Fact::Amount(field, key, amount) => amounts.push((field, key, amount)),
            }
        }
        for (field, key, amount) in amounts {
            let entity = model[field].entity;
            let at = model.record_paths(entity).iter().position(|path| *path == Path::own(field));
            if let Some((record, at)) = facts.records.get_mut(&(entity, key)).zip(at) {
                record[at] = amount;
            }
        }
        facts
    }

    /// These facts, with the records that are new or different in `after`, and its new links.
    pub fn with_changes(&self, before: &Self, after: &Self) -> Self {
        let (mut records, mut links) = (self.records.clone(), self.links.clone());
        let changed = after.records.iter().filter(|(key, record)| before.records.get(*key) != Some(*record));
        records.extend(changed.map(|(key, record)| (key.clone(), record.clone())));
        links.extend(after.links.difference(&before.links).cloned());
        Self { model: self.model, records, links }
    }

    pub fn keys(&self, entity: EntityId) -> Vec<Key> {
        self.records.keys().filter(|(of, _)| *of == entity).map(|(_, key)| key.clone()).collect()
    }

    /// Whether a required reference that no write checks names a record that is missing.
    pub fn lacks_a_parent(&self) -> bool {
        let model = self.model;
        let is_unchecked =
            |hop: &&Hop| model.holds(**hop) && !model[hop.relationship].optional && !model.checks_parent(**hop);
        self.records.iter().any(|((entity, _), record)| {
            let parent = |hop: &Hop| (model.target(*hop), pick(model, *entity, record, &model.reference(*hop)));
            model[*entity].hops.iter().filter(is_unchecked).any(|hop| !self.records.contains_key(&parent(hop)))
        })
    }

    /// Whether each record and link is as in one of `others`, or missing as it is there.
    pub fn is_among(&self, others: &[Facts<'_>]) -> bool {
        let all = || others.iter().chain([self]);
        let mut records = all().flat_map(|facts| facts.records.keys());
        let mut links = all().flat_map(|facts| &facts.links);
        records.all(|key| others.iter().any(|other| other.records.get(key) == self.records.get(key)))
            && links.all(|link| others.iter().any(|other| other.links.contains(link) == self.links.contains(link)))
    }
}

impl Records for Facts<'_> {
    fn record(&self, entity: EntityId, key: &[Value]) -> Result<Option<Vec<Value>>, StoreError> {
        Ok(self.records.get(&(entity, key.to_vec())).cloned())
    }

    fn relatives(&self, hop: Hop, key: &[Value]) -> Result<Vec<Key>, StoreError> {
        let (model, target) = (self.model, self.model.target(hop));
        if model.is_link(hop) {
            let linked = self.links.iter().filter(|(of, near, _)| *of == hop && near == key);
            return Ok(linked.map(|(.., far)| far.clone()).collect());
        }
        let reference = model.reference(hop.reversed());
        let children =
            self.records.iter().filter(|((of, _), it)| *of == target && pick(model, target, it, &reference) == key);
        Ok(children.map(|((_, key), _)| key.clone()).collect())
    }
}
