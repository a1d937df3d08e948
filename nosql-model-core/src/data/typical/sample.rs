//! Typical data with every call that can be aimed at it, and the model restated to fit both.

use std::collections::{BTreeMap, BTreeSet};

use super::scale::Scale;
use super::{Typical, operands, ways};
use crate::data::dataset::references;
use crate::data::generator::{Purpose, Witness};
use crate::data::view::Parameters;
use crate::data::{Generator, Key, View};
use crate::estimate::{Hints, LEAST_CREATED};
use crate::execute::call::Call;
use crate::model::value::Timestamp;
use crate::model::{Action, Change, Condition, Count, Disjunction, EntityId, Model, Rate, Read, Share, Traffic, Write};
use crate::storage::structure::Schema;

/// Data and calls for one layout. The same input gives the same ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The model with the data's own counts, average sizes, shares, ranges and fan-outs, and no growth.
    pub model: Model,
    /// The calls of [`Model::loaders`] that store the data, in order.
    pub loads: Vec<(String, Call)>,
    /// For each read and write, a call for every record, link or parameter value that it can be aimed at.
    /// Each is meant for the data as it was loaded.
    pub calls: BTreeMap<String, Vec<WeightedCall>>,
}

/// One of a pattern's different calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WeightedCall {
    /// Its inputs.
    pub call: Call,
    /// Its share of the pattern's traffic, which follows the data's skew unless the pattern states `hottest`.
    pub share: f64,
}

impl Sample {
    /// A sample in which the largest entity has about `size` records. No record has expired at `now`.
    ///
    /// The layout only decides the times: they span whole buckets of its keys.
    pub fn new(schema: &Schema, size: usize, seed: u64, now: Timestamp) -> Self {
        let mut generator = Generator::at_scale(schema.model(), Scale { size, compact_for: Some(schema) }, seed, now);
        let (data, loads) = generator.load(now);
        let (mut model, mut calls) = (data.observed_model(), BTreeMap::new());
        for read in &mut model.reads {
            calls.insert(read.name.clone(), shared_out(generator.every_read(data.at(now), read), &mut read.traffic));
            let query = &read.query;
            let found =
                || matched(data.at(now), query.entity, (&query.conditions, &query.disjunctions), &calls[&read.name]);
            read.matches = read.matches.map(|_| found());
        }
        for write in &mut model.writes {
            calls
                .insert(write.name.clone(), shared_out(generator.every_write(data.at(now), write), &mut write.traffic));
            let listed: Vec<_> = write.also.iter().map(|action| generator.style.listed(write, action)).collect();
            write.also.iter_mut().zip(listed).for_each(|(action, count)| action.count = count.map(Count::new));
            let action = &write.action;
            let found = || matched(data.at(now), action.entity, action.clause(), &calls[&write.name]);
            write.action.count = action
                .count
                .filter(|_| action.limit.is_none() && !action.is_by_key())
                .map(|_| Count::new((found().get() - action.spared.unwrap_or(0) as f64).max(0.0)));
        }
        Self { model, loads, calls }
    }
}

impl Generator<Typical<'_>> {
    /// Each different call, with how many records it was taken from.
    fn every_read(&mut self, view: View<'_>, read: &Read) -> Vec<(Call, f64)> {
        let witnesses = witnesses(view, read.query.entity, |key| operands::ways(view, key, &read.query.conditions));
        let calls = witnesses.iter().map(|witness| self.read_at(view, read, witness));
        merged(calls.map(|call| (call.parameters.clone(), call)))
    }

    fn every_write(&mut self, view: View<'_>, write: &Write) -> Vec<(Call, f64)> {
        let action = &write.action;
        let mut witnesses = witnesses(view, action.entity, |key| ways(view, key, action));
        if write.traffic.hottest.is_some() {
            reserve_hottest(view, action, &mut witnesses);
        }
        let created = write.creation.as_ref().map_or(0, |_| (witnesses.len() as f64 * LEAST_CREATED).round() as usize);
        let creating = |like: &Witness| {
            let record = self.style.imitation(view, action.entity, like.key.as_ref(), None)?;
            Some((self.creating(view, write, record)?, 1.0))
        };
        let creations = Vec::from_iter(witnesses.iter().rev().take(created).filter_map(creating));
        let weighted = if action.is_by_key() {
            witnesses.into_iter().map(|witness| (witness, 1.0)).collect()
        } else {
            merged(witnesses.into_iter().map(|witness| {
                let (mut parameters, purpose) = (Parameters::new(), Purpose::Select(Hints::default()));
                self.bind(view, (action.entity, action.clause()), &witness, purpose, &mut parameters);
                (parameters, witness)
            }))
        };
        let mut linked = BTreeSet::new();
        let call = |(witness, weight)| {
            let target = self.style.target(view, action, witness, &mut linked)?;
            Some((self.untried(view, write, &target)?, weight))
        };
        weighted.into_iter().filter_map(call).chain(creations).collect()
    }
}

/// The records that the average call finds, for a pattern that states such a figure.
fn matched(view: View<'_>, entity: EntityId, clause: (&[Condition], &[Disjunction]), calls: &[WeightedCall]) -> Count {
    const MOST_CALLS: usize = 200;
    let (keys, calls) =
        (view.keys(entity), Vec::from_iter(calls.iter().step_by(calls.len().div_ceil(MOST_CALLS).max(1))));
    let found = |it: &&WeightedCall| keys.iter().filter(|key| view.admits(key, clause, &it.call.parameters)).count();
    Count::new(calls.iter().map(found).sum::<usize>() as f64 / calls.len().max(1) as f64)
}

/// Every record, oldest first, in each of its ways.
fn witnesses(view: View<'_>, entity: EntityId, ways: impl Fn(&Key) -> usize) -> Vec<Witness> {
    let keys = view.data.oldest_first(entity).iter();
    keys.flat_map(|key| (0..ways(key)).map(move |way| Witness::new(Some(key), way))).collect()
}

/// Leaves the commonest parents to the first call alone, which gets the pattern's `hottest` share.
fn reserve_hottest(view: View<'_>, action: &Action, witnesses: &mut Vec<Witness>) {
    let model = view.data.model();
    let is_oldest = |entity, key: Option<&Key>| key.is_some() && key == view.data.oldest_first(entity).first();
    witnesses.retain(|Witness { key, way }| {
        let (is_first, Some(key)) = (is_oldest(action.entity, key.as_ref()), key) else { return false };
        let leads_to_oldest = |hop| is_oldest(model.target(hop), view.data.tied(hop, key).iter().nth(*way));
        match action.change {
            Change::Insert { .. } => is_first || !references(model, action.entity).any(leads_to_oldest),
            Change::Link(hop) | Change::Unlink(hop) => is_first == leads_to_oldest(hop),
            _ => true,
        }
    });
}

/// The first item for each different set of parameters, in order, with how often that set comes.
fn merged<T>(items: impl Iterator<Item = (Parameters, T)>) -> Vec<(T, f64)> {
    let (mut positions, mut merged) = (BTreeMap::new(), Vec::new());
    for (parameters, item) in items {
        let at = *positions.entry(parameters).or_insert_with(|| {
            merged.push((item, 0.0));
            merged.len() - 1
        });
        merged[at].1 += 1.0;
    }
    merged
}

/// A stated `hottest` goes to the first call and the rest is spread evenly, so it is raised to an even share at least.
/// A pattern that the data leaves no call for has no traffic.
fn shared_out(calls: Vec<(Call, f64)>, traffic: &mut Traffic) -> Vec<WeightedCall> {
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
    calls.into_iter().enumerate().map(|(at, (call, weight))| WeightedCall { call, share: share(at, weight) }).collect()
}
