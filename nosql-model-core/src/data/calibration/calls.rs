//! A sample's workload: each pattern aimed once at every record or link.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Aimed;
use super::parameters::{Aim, Parameters};
use super::population::{Parents, Population, TRIES, call_of, give, key_of, references};
use super::values::Place;
use crate::data::Stored;
use crate::data::values::number;
use crate::estimate::{Hints, Statistics};
use crate::execute::call::Call;
use crate::model::value::Value;
use crate::model::{Action, Change, Count, EntityId, Hop, Include, KeyPart, Path, Rate, Read, Share, Traffic, Write};

const NEW: Place = Place::At(1.0);

/// The record that a write's main action names or makes.
pub(super) enum Subject {
    Stored(usize),
    New(Stored, Parents),
}

/// How a read's parameters are given.
pub(super) struct ReadAim<'c> {
    aim: Aim<'c>,
    /// Those of its includes, which are the same in every call.
    nested: Parameters,
}

impl<'c> ReadAim<'c> {
    pub(super) fn new(population: &Population<'_>, read: &'c Read) -> Self {
        let hints = Hints::of(read);
        let (mut nested, mut pending) = (Parameters::new(), read.query.includes.iter().collect::<Vec<_>>());
        while let Some(Include { query, .. }) = pending.pop() {
            let aim = Aim::new(population, &query.conditions, Some(&hints));
            nested.extend(
                (0..population.count(query.entity)).find_map(|at| aim.at(population, at).pop()).unwrap_or(aim.fixed),
            );
            pending.extend(&query.includes);
        }
        Self { aim: Aim::new(population, &read.query.conditions, Some(&hints)), nested }
    }

    pub(super) fn ways(&self, population: &Population<'_>, record: usize) -> Vec<Parameters> {
        self.aim.at(population, record)
    }

    pub(super) fn call(&self, way: Parameters) -> Call {
        let mut call = Call::new();
        call.parameters = self.nested.clone().into_iter().chain(way).collect();
        call
    }
}

/// How a write's inputs are given.
pub(super) struct WriteAim<'c> {
    write: &'c Write,
    /// For each action, its conditions and its requirements.
    aims: Vec<[Aim<'c>; 2]>,
    /// For each further action, how many records or links the caller lists, if it lists any.
    listed: Vec<Option<Count>>,
}

impl<'c> WriteAim<'c> {
    pub(super) fn new(population: &Population<'_>, write: &'c Write) -> Self {
        let statistics = Statistics::new(population.model);
        let listed = write.also.iter().map(|action| {
            let usual = population.scale.ratio(statistics.records_per_call(&write.action, action));
            (!matches!(action.change, Change::Update { .. } | Change::Delete))
                .then(|| Count::new(usual.round().max(1.0)))
        });
        let aims = write.actions().map(|Action { conditions, require, .. }| {
            [Aim::new(population, conditions, Some(&Hints::default())), Aim::new(population, require, None)]
        });
        Self { write, aims: aims.collect(), listed: listed.collect() }
    }

    /// The main action's inputs for some records, each with how many of those it stands for.
    pub(super) fn mains(&self, population: &mut Population<'_>, records: Range<usize>) -> Vec<(Subject, Call, f64)> {
        population.mains(&self.write.action, &self.aims[0], self.write.traffic.hottest.is_some(), records)
    }

    /// Adds the further actions' inputs.
    pub(super) fn complete(&self, population: &mut Population<'_>, subject: &Subject, call: &mut Call) {
        for ((action, aims), listed) in self.write.also.iter().zip(&self.aims[1..]).zip(&self.listed) {
            let count = listed.map_or(0, |count| count.get() as usize);
            let entries = population.entries(subject, self.write.action.entity, (action, count), aims, call);
            call.also.insert(action.label.clone(), entries);
        }
    }
}

impl Population<'_> {
    /// The calls of a read, which is left with their statistics.
    pub(super) fn reads(&self, read: &mut Read) -> Vec<Aimed> {
        let aim = ReadAim::new(self, read);
        let ways = (0..self.count(read.query.entity))
            .flat_map(|record| aim.ways(self, record).into_iter().map(move |way| (record, way)));
        let calls = merged(ways).into_iter().map(|(_, way, count)| (aim.call(way), count)).collect();
        read.matches = None;
        shared_out(calls, &mut read.traffic)
    }

    /// The calls of a write, which is left with their statistics.
    pub(super) fn writes(&mut self, write: &mut Write) -> Vec<Aimed> {
        let (aim, mut calls) = (WriteAim::new(self, write), Vec::new());
        for (subject, mut call, count) in aim.mains(self, 0..self.count(write.action.entity)) {
            aim.complete(self, &subject, &mut call);
            calls.push((call, count));
        }
        let listed = aim.listed;
        write.also.iter_mut().zip(listed).for_each(|(action, count)| action.count = count);
        write.action.count = None;
        shared_out(calls, &mut write.traffic)
    }

    /// With `has_favourite`, only the first call goes to the commonest parents.
    fn mains(
        &mut self,
        action: &Action,
        aims: &[Aim<'_>; 2],
        has_favourite: bool,
        records: Range<usize>,
    ) -> Vec<(Subject, Call, f64)> {
        let (model, entity) = (self.model, action.entity);
        match action.change {
            Change::Insert { .. } => {
                let mut calls = Vec::new();
                for like in records {
                    let is_favoured = |hop| self.relatives(hop, like) == [0];
                    if !has_favourite || like == 0 || !references(model, entity).any(is_favoured) {
                        let new = self.imitation(entity, like, None);
                        calls.extend(
                            new.map(|(record, parents)| (call_of(model, &record), Subject::New(record, parents))),
                        );
                    }
                }
                calls.into_iter().map(|(call, subject)| (subject, call, 1.0)).collect()
            }
            Change::Link(hop) | Change::Unlink(hop) => {
                let pairs = records.flat_map(|near| self.relatives(hop, near).iter().map(move |far| (near, *far)));
                let mut pairs: Vec<(usize, usize)> = pairs.collect();
                pairs.retain(|pair| !has_favourite || *pair == (0, 0) || (pair.0 != 0 && pair.1 != 0));
                if matches!(action.change, Change::Link(_)) {
                    let mut made = BTreeSet::new();
                    pairs = pairs.into_iter().filter_map(|pair| self.unlinked_like(hop, pair, &mut made)).collect();
                }
                pairs
                    .into_iter()
                    .map(|(near, far)| (Subject::Stored(near), self.pair(hop, Some(near), far), 1.0))
                    .collect()
            }
            _ => {
                let ways = records.flat_map(|at| aims[0].at(self, at).into_iter().map(move |way| (at, way)));
                let by_key = action.conditions.is_empty();
                let ways = if by_key { ways.map(|(at, way)| (at, way, 1.0)).collect() } else { merged(ways) };
                let call = |(at, way, count)| {
                    let mut call = self.changes(action, Some(at));
                    call.parameters =
                        aims[1].at(self, at).into_iter().take(1).flatten().chain::<Parameters>(way).collect();
                    if by_key {
                        give(model, &mut call, &model[entity].key, self.key(entity, at));
                    }
                    (Subject::Stored(at), call, count)
                };
                ways.into_iter().map(call).collect()
            }
        }
    }

    /// A new record with the parents, shared values and absences of a stored one, as far as its key allows.
    fn imitation(&mut self, entity: EntityId, like: usize, under: Option<(Hop, &Stored)>) -> Option<(Stored, Parents)> {
        let model = self.model;
        let hops = references(model, entity).filter(|hop| under.is_none_or(|(given, _)| given != *hop));
        let mut parents: Parents = hops.filter_map(|hop| Some((hop, *self.relatives(hop, like).first()?))).collect();
        // A sample's calls are never kept, so even a parent at its `max` takes its share of them.
        let is_kept = self.scale.compact_for.is_none();
        let has_room = |this: &Self, hop: Hop, parent| (!is_kept && model.is_many(hop)) || this.has_room(hop, parent);
        let crowding = |(hop, parent): &(&Hop, &usize)| (**parent == 0, self.relatives(hop.reversed(), **parent).len());
        let busiest = parents.iter().max_by_key(crowding).map(|(hop, _)| *hop);
        for attempt in 0..TRIES * TRIES {
            for (hop, parent) in &mut parents {
                let is_in_key = model[entity].key_parts.contains(&KeyPart::Reference(*hop));
                let yields = is_in_key && attempt > if Some(*hop) == busiest { TRIES * TRIES / 2 } else { 0 };
                if yields || !has_room(self, hop.reversed(), *parent) {
                    *parent = self.rng.below(self.records[model.target(*hop).index()].len());
                }
            }
            let mut record =
                self.draft(entity, &parents, if is_kept || attempt < TRIES { NEW } else { Place::Beyond }, 0.0);
            if let Some((hop, parent)) = under {
                record.extend(model.reference(hop).into_iter().zip(key_of(model, model.target(hop), parent)));
            }
            let shared = model[entity].fields.iter().filter(|id| attempt == 0 && self.supplies[id.index()].is_shared());
            let stored = self.records[entity.index()].get(like);
            let absent = stored.into_iter().flatten().filter(|(_, value)| value.is_null());
            record.extend(absent.map(|(path, _)| (path.clone(), Value::Null)));
            record.extend(shared.filter_map(|id| Some((Path::own(*id), stored?.get(&Path::own(*id))?.clone()))));
            if self.is_free(entity, &record)
                && parents.iter().all(|(hop, parent)| has_room(self, hop.reversed(), *parent))
            {
                return Some((record, parents));
            }
        }
        None
    }

    /// A pair that is neither linked nor `made` already, and keeps that end of a linked one which is the busier for its side.
    fn unlinked_like(
        &mut self,
        hop: Hop,
        (near, far): (usize, usize),
        made: &mut BTreeSet<(usize, usize)>,
    ) -> Option<(usize, usize)> {
        let (nears, fars) = (self.count(self.model.source(hop)), self.count(self.model.target(hop)));
        let keeps_near = self.relatives(hop, near).len() * nears >= self.relatives(hop.reversed(), far).len() * fars;
        (0..TRIES * TRIES).find_map(|_| {
            let pair = if keeps_near { (near, self.rng.below(fars)) } else { (self.rng.below(nears), far) };
            (!self.relatives(hop, pair.0).contains(&pair.1) && made.insert(pair)).then_some(pair)
        })
    }

    /// An update's values, which differ from those of `record`.
    fn changes(&mut self, action: &Action, record: Option<usize>) -> Call {
        let (model, mut call) = (self.model, Call::new());
        let Change::Update { set, increment } = &action.change else { return call };
        for part in set {
            match *part {
                KeyPart::Field(id) => {
                    let old = record.and_then(|at| self.records[action.entity.index()][at].get(&Path::own(id)));
                    let mut drawn = (0..TRIES * TRIES).map(|_| self.supplies[id.index()].draw(&mut self.rng, NEW, 0.0));
                    let new = drawn.find(|new| Some(new) != old).or(old.cloned());
                    call.values.insert(model[id].name.clone(), new.unwrap_or_default());
                }
                KeyPart::Reference(hop) => {
                    // Some other record's parent, so that the common ones stay common.
                    let other = self.rng.below(self.count(action.entity));
                    let parents = self.count(model.target(hop));
                    let parent = self.relatives(hop, other).first().copied().unwrap_or(other % parents.max(1));
                    let key = (parent < parents).then(|| self.key(model.target(hop), parent));
                    give(model, &mut call, &model.reference(hop), key.unwrap_or_default());
                }
            }
        }
        call.values.extend(increment.iter().map(|id| (model[*id].name.clone(), number(&model[*id].ty, 1))));
        call
    }

    /// The stored records at the end of a route.
    fn reached(&self, subject: &Subject, route: &[Hop]) -> Vec<usize> {
        match (subject, route.split_first()) {
            (Subject::Stored(record), _) => self.follow(*record, route),
            (Subject::New(_, parents), Some((hop, rest))) => {
                parents.get(hop).map_or(Vec::new(), |at| self.follow(*at, rest))
            }
            (Subject::New(..), None) => Vec::new(),
        }
    }

    fn entries(
        &mut self,
        subject: &Subject,
        main: EntityId,
        (action, count): (&Action, usize),
        aims: &[Aim<'_>; 2],
        call: &mut Call,
    ) -> Vec<Call> {
        let (model, entity) = (self.model, action.entity);

        let near = self.reached(subject, &action.route).first().copied();
        match (&action.change, action.route.split_last()) {
            (Change::Insert { .. }, Some((hop, base))) => {
                let parent = match subject {
                    Subject::New(record, _) if base.is_empty() => Some(record),
                    _ => {
                        self.reached(subject, base).first().map(|at| &self.records[model.end(main, base).index()][*at])
                    }
                };
                let Some(parent) = parent.cloned() else { return Vec::new() };
                let mut keys = BTreeSet::new();
                let drafts = (0..count * TRIES).filter_map(|_| {
                    let like = self.rng.below(self.count(entity));
                    self.imitation(entity, like, Some((hop.reversed(), &parent)))
                });
                let distinct = drafts.filter(|(record, _)| keys.insert(key_of(model, entity, record)));
                distinct.take(count).map(|(record, _)| call_of(model, &record)).collect()
            }
            (Change::Link(hop) | Change::Unlink(hop), _) if near.is_some() || action.route.is_empty() => {
                let linked = near.map_or(Vec::new(), |near| self.relatives(*hop, near).to_vec());
                let mut fars = linked.clone();
                if matches!(action.change, Change::Link(_)) {
                    let mut seen: BTreeSet<usize> = linked.into_iter().collect();
                    let drawn = (0..count * TRIES).filter_map(|_| {
                        let like = self.rng.below(self.count(entity));
                        let others = self.relatives(*hop, like).to_vec();
                        self.rng.pick(&others).copied()
                    });
                    fars = drawn.filter(|far| seen.insert(*far)).take(count).collect();
                }
                fars.into_iter().take(count).map(|far| self.pair(*hop, near, far)).collect()
            }
            (Change::Update { .. } | Change::Delete, _) => {
                let records = near.into_iter().chain(0..self.count(entity));
                for aim in aims {
                    for (name, value) in records.clone().find_map(|at| aim.at(self, at).pop()).into_iter().flatten() {
                        call.parameters.entry(name).or_insert(value);
                    }
                }
                vec![self.changes(action, near)]
            }
            _ => Vec::new(),
        }
    }
}

/// Each different set of parameters in the order of its first record, with that record and how often it comes.
fn merged(ways: impl Iterator<Item = (usize, Parameters)>) -> Vec<(usize, Parameters, f64)> {
    let (mut positions, mut merged) = (BTreeMap::new(), Vec::new());
    for (record, way) in ways {
        let at = *positions.entry(way).or_insert_with_key(|way| {
            merged.push((record, way.clone(), 0.0));
            merged.len() - 1
        });
        merged[at].2 += 1.0;
    }
    merged
}

/// A stated `hottest` goes to the first call and the rest is spread evenly, so it is raised to an even share at least.
/// A pattern that the data leaves no call for has no traffic.
fn shared_out(calls: Vec<(Call, f64)>, traffic: &mut Traffic) -> Vec<Aimed> {
    let (count, all) = (calls.len() as f64, calls.iter().map(|(_, count)| count).sum::<f64>());
    traffic.hottest = traffic.hottest.map(|share| Share::new(share.get().max(1.0 / count.max(1.0))));
    if calls.is_empty() {
        traffic.rate = Rate::per_second(0.0);
    }
    let share = |at: usize, weight: f64| match traffic.hottest {
        Some(hottest) if at == 0 => hottest.get(),
        Some(hottest) => (1.0 - hottest.get()) / (count - 1.0),
        None => weight / all,
    };
    calls.into_iter().enumerate().map(|(at, (call, weight))| Aimed { call, share: share(at, weight) }).collect()
}
