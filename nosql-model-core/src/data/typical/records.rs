//! Records and links with the model's fan-outs and skew: those that are loaded, and new ones like them.

use std::collections::{BTreeMap, BTreeSet};

use super::values::Place;
use super::{TRIES, Typical, scale};
use crate::data::dataset::{key_in, references};
use crate::data::generator::{Birth, Target, assign, complete};
use crate::data::{Key, Stored, View};
use crate::model::value::Value;
use crate::model::{Action, Change, EntityId, Hop, KeyPart, Model, Path};

/// A record is linked to at most one in this many of the other side, which leaves room for new links.
const LINKED_ONE_IN: usize = 2;

/// A record's parent along each reference that it has. With no key, the record is its own parent.
type Parents<'a> = BTreeMap<Hop, Option<&'a Key>>;

/// What one loader is to store, with records known by their age.
#[derive(Default)]
pub(super) struct Batch {
    count: usize,
    /// For each reference, the parent of each new record.
    parents: BTreeMap<Hop, Vec<Option<usize>>>,
    pairs: Vec<(usize, usize)>,
}

impl Typical<'_> {
    /// Shares the loader's records or links out among their relatives, and says how many there are.
    pub(super) fn plan_batch(&mut self, view: View<'_>, loader: &Action) -> usize {
        self.batch = match loader.change {
            Change::Link(hop) => self.plan_links(view, hop),
            _ => self.plan_records(view, loader.entity),
        };
        self.batch.count
    }

    fn plan_records(&mut self, view: View<'_>, entity: EntityId) -> Batch {
        let (model, count) = (self.model, self.scale.records(&self.statistics, entity));
        let mut batch = Batch { count, ..Batch::default() };
        for hop in references(model, entity) {
            let parents = if model.target(hop) == entity { count } else { view.data.records(model.target(hop)).len() };
            let attached = (count as f64 * self.statistics.fan(hop)).round() as usize;
            let owners = scale::owners(&self.statistics, &mut self.rng, hop.reversed(), (parents, attached, count));
            let mut owners: Vec<Option<usize>> = owners.into_iter().map(Some).collect();
            if model[hop.relationship].optional && !owners.is_empty() {
                owners.resize(count, None);
                owners = [vec![Some(0)], self.rng.some(owners[1..].to_vec(), usize::MAX)].concat();
            }
            batch.parents.insert(hop, owners);
        }
        batch
    }

    fn plan_links(&mut self, view: View<'_>, hop: Hop) -> Batch {
        let [near, far] = [self.model.source(hop), self.model.target(hop)].map(|end| view.data.records(end).len());
        let [most_far, most_near] = [far, near].map(|count| count.div_ceil(LINKED_ONE_IN));
        let each = self.scale.ratio(self.statistics.fan(hop)).min(most_far as f64 / 2.0);
        let wanted = ((near as f64 * each).ceil() as usize).min(self.scale.size * scale::MOST_LINKS);
        let nears = scale::owners(&self.statistics, &mut self.rng, hop, (near, wanted, most_far));
        let fars = scale::owners(&self.statistics, &mut self.rng, hop.reversed(), (far, nears.len(), most_near));
        let pairs: Vec<(usize, usize)> = nears.into_iter().zip(fars).collect();
        Batch { count: pairs.len(), pairs, ..Batch::default() }
    }

    pub(super) fn batch_item(&mut self, view: View<'_>, loader: &Action, at: usize) -> Option<Target> {
        let Change::Link(hop) = loader.change else {
            return self.batch_record(view, loader.entity, at).map(Target::New);
        };
        let (near, far) = *self.batch.pairs.get(at)?;
        let near = view.data.oldest_first(loader.entity).get(near)?;
        let far = view.data.oldest_first(self.model.target(hop)).get(far)?;
        (!view.data.tied(hop, near).contains(far)).then(|| Target::Pair(near.clone(), far.clone()))
    }

    fn batch_record(&mut self, view: View<'_>, entity: EntityId, at: usize) -> Option<Stored> {
        let model = self.model;
        let parents = self.batch.parents.iter().filter_map(|(hop, owners)| {
            // A record can only refer to an earlier one of its own entity, or the first to itself.
            let keys = view.data.oldest_first(model.target(*hop));
            match keys.get((*owners.get(at)?)? % keys.len().max(1)) {
                Some(parent) => view.data.has_room(hop.reversed(), parent).then_some((*hop, Some(parent))),
                None => (!model[hop.relationship].optional).then_some((*hop, None)),
            }
        });
        let parents: Parents<'_> = parents.collect();
        if references(model, entity).any(|hop| !model[hop.relationship].optional && !parents.contains_key(&hop)) {
            return None;
        }
        let is_first = view.data.records(entity).len() == 0;
        let place = if is_first { Place::First } else { Place::At(at as f64 / self.batch.count as f64) };
        let sparseness = self.rng.fraction();
        let record = (0..TRIES).find_map(|_| {
            Some(self.draft(entity, &parents, place, sparseness)).filter(|new| self.is_free(entity, new))
        })?;
        self.take(entity, &record);
        Some(record)
    }

    /// A new record with the parents, shared values and absences of a stored one, as far as its key allows.
    pub(super) fn imitation(
        &mut self,
        view: View<'_>,
        entity: EntityId,
        like: Option<&Key>,
        birth: Option<Birth<'_>>,
    ) -> Option<Stored> {
        let (model, data, stored) = (self.model, view.data, like.and_then(|like| view.data.get(entity, like)));
        let hops = references(model, entity).filter(|hop| birth.is_none_or(|birth| birth.hop != *hop));
        let mut parents: Parents<'_> =
            hops.filter_map(|hop| Some((hop, Some(data.tied(hop, like?).first()?)))).collect();
        // A sample's calls are never kept, so even a parent at its `max` takes its share of them.
        let is_kept = self.scale.compact_for.is_none();
        let has_room = |hop: Hop, parent: Option<&Key>| {
            (!is_kept && model.is_many(hop.reversed())) || parent.is_some_and(|key| data.has_room(hop.reversed(), key))
        };
        let crowding = |(hop, parent): &(&Hop, &Option<&Key>)| {
            let is_oldest = **parent == data.oldest_first(model.target(**hop)).first();
            (is_oldest, parent.map(|key| data.tied(hop.reversed(), key).len()))
        };
        let busiest = parents.iter().max_by_key(crowding).map(|(hop, _)| *hop);
        let siblings = birth.iter().flat_map(|birth| birth.siblings);
        let of_siblings = BTreeSet::from_iter(siblings.flat_map(|sibling| identities(model, entity, sibling)));
        for attempt in 0..TRIES * TRIES {
            // A key that is taken changes its parents, the busiest of them last.
            for (hop, parent) in &mut parents {
                let is_in_key = model[entity].key_parts.contains(&KeyPart::Reference(*hop));
                let yields = is_in_key && attempt > if Some(*hop) == busiest { TRIES * TRIES / 2 } else { 0 };
                if yields || !has_room(*hop, *parent) {
                    *parent = self.any(view, model.target(*hop));
                }
            }
            let place = if is_kept || attempt < TRIES { Place::NEW } else { Place::Beyond };
            let mut record = self.draft(entity, &parents, place, 0.0);
            let is_shared =
                |path: &Path| attempt == 0 && path.hops.is_empty() && self.supplies[path.field.index()].is_shared();
            let kept = stored.into_iter().flatten().filter(|(path, value)| value.is_null() || is_shared(path));
            record.extend(kept.map(|(path, value)| (path.clone(), value.clone())));
            birth.inspect(|birth| assign(&mut record, &model.reference(birth.hop), birth.parent));
            if identities(model, entity, &record).all(|it| !of_siblings.contains(&it) && !self.taken.contains(&it))
                && parents.iter().all(|(hop, parent)| has_room(*hop, *parent))
            {
                return Some(record);
            }
        }
        None
    }

    /// A pair that is neither linked nor among those `made` already. It keeps that end of a linked pair which is the
    /// busier for its side.
    pub(super) fn unlinked_like(
        &mut self,
        view: View<'_>,
        hop: Hop,
        (near, far): (&Key, &Key),
        made: &mut BTreeSet<(Key, Key)>,
    ) -> Option<Target> {
        let (data, source, target) = (view.data, self.model.source(hop), self.model.target(hop));
        let keeps_near = data.tied(hop, near).len() * data.records(source).len()
            >= data.tied(hop.reversed(), far).len() * data.records(target).len();
        (0..TRIES * TRIES).find_map(|_| {
            let (near, far) = if keeps_near { (near, self.any(view, target)?) } else { (self.any(view, source)?, far) };
            let is_new = !data.tied(hop, near).contains(far) && made.insert((near.clone(), far.clone()));
            is_new.then(|| Target::Pair(near.clone(), far.clone()))
        })
    }

    fn draft(&mut self, entity: EntityId, parents: &Parents<'_>, place: Place, sparseness: f64) -> Stored {
        let model = self.model;
        let value = |id: &crate::model::FieldId| -> (Path, Value) {
            (Path::own(*id), self.supplies[id.index()].draw(&mut self.rng, place, sparseness))
        };
        let mut record: Stored = model[entity].fields.iter().map(value).collect();
        for (hop, parent) in parents {
            let key = parent.cloned().or_else(|| key_in(&record, &model[entity].key)).unwrap_or_default();
            assign(&mut record, &model.reference(*hop), &key);
        }
        complete(model, entity, &mut record);
        record
    }

    /// Whether no stored record has its key or one of its unique values.
    fn is_free(&self, entity: EntityId, record: &Stored) -> bool {
        identities(self.model, entity, record).all(|identity| !self.taken.contains(&identity))
    }

    pub(super) fn take(&mut self, entity: EntityId, record: &Stored) {
        self.taken.extend(identities(self.model, entity, record));
    }
}

fn identities(model: &Model, entity: EntityId, record: &Stored) -> impl Iterator<Item = (EntityId, usize, Key)> {
    let lists =
        std::iter::once(&model[entity].key[..]).chain(model[entity].constraints().map(|(list, _)| list)).enumerate();
    lists.filter_map(move |(at, paths)| Some((entity, at, key_in(record, paths)?)))
}
