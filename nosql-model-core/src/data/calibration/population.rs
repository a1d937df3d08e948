//! The records and links of a sample. Record 0 of each entity is the commonest parent, and a child of the others.

use std::collections::{BTreeMap, BTreeSet};

use super::scale::{self, Scale};
use super::values::{Place, Supply};
use crate::data::{Rng, Stored};
use crate::estimate::Statistics;
use crate::execute::call::Call;
use crate::model::{Change, EntityId, Hop, Model, Path};

use crate::model::value::{Timestamp, Value};

/// How often values are drawn again before a record is given up for want of a free key.
pub(super) const TRIES: usize = 12;
/// A record is linked to at most one in this many of the other side, which leaves room for new links.
const LINKED_ONE_IN: usize = 2;

/// A record's parent along each reference that it has.
pub(super) type Parents = BTreeMap<Hop, usize>;

pub(super) struct Population<'m> {
    pub(super) model: &'m Model,
    pub(super) scale: Scale<'m>,
    pub(super) rng: Rng,
    /// One for each field.
    pub(super) supplies: Vec<Supply<'m>>,
    /// For each entity.
    pub(super) records: Vec<Vec<Stored>>,
    ties: BTreeMap<(Hop, usize), Vec<usize>>,
    /// The values of every key and unique list.
    taken: BTreeSet<(EntityId, usize, Vec<Value>)>,
    pub(super) loads: Vec<(String, Call)>,
}

impl<'m> Population<'m> {
    pub(super) fn new(model: &'m Model, scale: Scale<'m>, seed: u64, now: Timestamp) -> Self {
        let (statistics, mut rng) = (Statistics::new(model), Rng::new(seed));
        let wanted = |entity| scale.records(&statistics, entity);
        let supplies = model
            .fields()
            .map(|(id, field)| Supply::new(&statistics, scale, &mut rng, (id, wanted(field.entity)), now));
        let (supplies, records) = (supplies.collect(), vec![Vec::new(); model.entities().len()]);
        let (ties, taken, loads) = Default::default();
        let mut population = Self { model, scale, rng, supplies, records, ties, taken, loads };

        let mut loaders = model.loaders();
        while let Some(next) = (0..loaders.len()).min_by_key(|at| {
            let action = &loaders[*at].action;
            let is_awaited = |entity| {
                entity != action.entity
                    && loaders
                        .iter()
                        .any(|other| other.action.entity == entity && !matches!(other.action.change, Change::Link(_)))
            };
            let awaited = || references(model, action.entity).filter(|hop| is_awaited(model.target(*hop)));
            let needed = awaited().filter(|hop| !model[hop.relationship].optional).count();
            (matches!(action.change, Change::Link(_)), needed, awaited().count())
        }) {
            let loader = loaders.remove(next);
            let calls = match loader.action.change {
                Change::Link(hop) => population.add_links(&statistics, hop),
                _ => population.add_records(&statistics, loader.action.entity, wanted(loader.action.entity)),
            };
            population.loads.extend(calls.into_iter().map(|call| (loader.name.clone(), call)));
        }
        population
    }

    fn add_records(&mut self, statistics: &Statistics<'_>, entity: EntityId, wanted: usize) -> Vec<Call> {
        let model = self.model;
        let mut slots = BTreeMap::new();
        for hop in references(model, entity) {
            let parents = if model.target(hop) == entity { wanted } else { self.count(model.target(hop)) };
            let attached = (wanted as f64 * statistics.fan(hop)).round() as usize;
            let owners = scale::owners(statistics, &mut self.rng, hop.reversed(), (parents, attached, wanted));
            let mut owners: Vec<Option<usize>> = owners.into_iter().map(Some).collect();
            if model[hop.relationship].optional && !owners.is_empty() {
                owners.resize(wanted, None);
                owners = [vec![Some(0)], self.rng.some(owners[1..].to_vec(), usize::MAX)].concat();
            }
            slots.insert(hop, owners);
        }
        let mut calls = Vec::new();
        for at in 0..wanted {
            let count = self.count(entity);
            let parents = slots.iter().filter_map(|(hop, owners)| {
                let owner = (*owners.get(at)?)?;
                // A record can only refer to an earlier one of its own entity, or the first to itself.
                let is_own = model.target(*hop) == entity;
                let owner = if is_own { owner % count.max(1) } else { owner };
                let is_first = is_own && count == 0 && model[hop.relationship].optional;
                (!is_first && self.has_room(hop.reversed(), owner)).then_some((*hop, owner))
            });
            let parents: Parents = parents.collect();
            if references(model, entity).any(|hop| !model[hop.relationship].optional && !parents.contains_key(&hop)) {
                continue;
            }
            let place = if count == 0 { Place::First } else { Place::At(at as f64 / wanted as f64) };
            let sparseness = self.rng.fraction();
            let record = (0..TRIES).find_map(|_| {
                Some(self.draft(entity, &parents, place, sparseness)).filter(|new| self.is_free(entity, new))
            });
            let Some(record) = record else { continue };
            calls.push(call_of(model, &record));
            self.add(entity, record, &parents);
        }
        calls
    }

    pub(super) fn add(&mut self, entity: EntityId, record: Stored, parents: &Parents) {
        self.taken.extend(identities(self.model, entity, &record));
        parents.iter().for_each(|(hop, parent)| self.tie(*hop, self.count(entity), *parent));
        self.records[entity.index()].push(record);
    }

    fn add_links(&mut self, statistics: &Statistics<'_>, hop: Hop) -> Vec<Call> {
        let (near, far) = (self.count(self.model.source(hop)), self.count(self.model.target(hop)));
        let [most_far, most_near] = [far, near].map(|count| count.div_ceil(LINKED_ONE_IN));
        let wanted = (near as f64 * self.scale.ratio(statistics.fan(hop)).min(most_far as f64 / 2.0)).ceil() as usize;
        let wanted = wanted.min(self.scale.size * scale::MOST_LINKS);
        let nears = scale::owners(statistics, &mut self.rng, hop, (near, wanted, most_far));
        let fars = scale::owners(statistics, &mut self.rng, hop.reversed(), (far, nears.len(), most_near));
        let mut calls = Vec::new();
        for (near, far) in nears.into_iter().zip(fars) {
            if !self.relatives(hop, near).contains(&far) {
                self.tie(hop, near, far);
                calls.push(self.pair(hop, Some(near), far));
            }
        }
        calls
    }

    fn tie(&mut self, hop: Hop, start: usize, end: usize) {
        self.ties.entry((hop, start)).or_default().push(end);
        self.ties.entry((hop.reversed(), end)).or_default().push(start);
    }

    /// A record with new values, which is not stored.
    pub(super) fn draft(&mut self, entity: EntityId, parents: &Parents, place: Place, sparseness: f64) -> Stored {
        let model = self.model;
        let mut record: Stored = (model[entity].fields.iter())
            .map(|id| (Path::own(*id), self.supplies[id.index()].draw(&mut self.rng, place, sparseness)))
            .collect();
        for (hop, parent) in parents {
            let target = model.target(*hop);
            let key = key_of(model, target, self.records[target.index()].get(*parent).unwrap_or(&record));
            record.extend(model.reference(*hop).into_iter().zip(key));
        }
        record
    }

    /// Whether no stored record has its key or one of its unique values.
    pub(super) fn is_free(&self, entity: EntityId, record: &Stored) -> bool {
        identities(self.model, entity, record).all(|identity| !self.taken.contains(&identity))
    }

    pub(super) fn has_room(&self, hop: Hop, record: usize) -> bool {
        let most = if self.model.is_many(hop) { self.model.side(hop).max.map(|most| most.get()) } else { Some(1.0) };
        most.is_none_or(|most| (self.relatives(hop, record).len() as f64) < most)
    }

    pub(super) fn count(&self, entity: EntityId) -> usize {
        self.records[entity.index()].len()
    }

    pub(super) fn key(&self, entity: EntityId, record: usize) -> Vec<Value> {
        key_of(self.model, entity, &self.records[entity.index()][record])
    }

    pub(super) fn relatives(&self, hop: Hop, record: usize) -> &[usize] {
        self.ties.get(&(hop, record)).map_or(&[], Vec::as_slice)
    }

    /// The records at the end of a route, once for each way to them.
    pub(super) fn follow(&self, record: usize, route: &[Hop]) -> Vec<usize> {
        route.iter().fold(vec![record], |reached, hop| {
            reached.into_iter().flat_map(|record| self.relatives(*hop, record)).copied().collect()
        })
    }

    /// The inputs of a link or unlink.
    pub(super) fn pair(&self, hop: Hop, near: Option<usize>, far: usize) -> Call {
        let (model, mut call) = (self.model, Call::new());
        near.inspect(|near| give(model, &mut call, &model[model.source(hop)].key, self.key(model.source(hop), *near)));
        give(model, &mut call, &model.reference(hop), self.key(model.target(hop), far));
        call
    }
}

pub(super) fn references(model: &Model, entity: EntityId) -> impl Iterator<Item = Hop> {
    model[entity].hops.iter().copied().filter(|hop| model.holds(*hop))
}

pub(super) fn key_of(model: &Model, entity: EntityId, record: &Stored) -> Vec<Value> {
    model[entity].key.iter().map(|path| record.get(path).cloned().unwrap_or_default()).collect()
}

fn identities(model: &Model, entity: EntityId, record: &Stored) -> impl Iterator<Item = (EntityId, usize, Vec<Value>)> {
    let lists = std::iter::once(&model[entity].key).chain(&model[entity].unique).enumerate();
    lists.filter_map(move |(at, paths)| {
        let values = paths.iter().map(|path| record.get(path).filter(|value| !value.is_null()).cloned());
        Some((entity, at, values.collect::<Option<_>>()?))
    })
}

pub(super) fn give(model: &Model, call: &mut Call, paths: &[Path], values: Vec<Value>) {
    call.values.extend(paths.iter().map(|path| model.spell(path)).zip(values));
}

pub(super) fn call_of(model: &Model, record: &Stored) -> Call {
    let mut call = Call::new();
    call.values = record.iter().map(|(path, value)| (model.spell(path), value.clone())).collect();
    call
}
