//! The first data, and the order in which it is stored.

use super::{Generator, Style, Target};
use crate::data::Dataset;
use crate::data::dataset::{key_in, references};
use crate::execute::call::{Call, Outcome};
use crate::model::value::Timestamp;
use crate::model::{Action, Change, Model, Write};

/// The records that are proposed for one place in the data before it is left empty.
const TRIES: usize = 24;

impl<S: Style> Generator<S> {
    /// The data, and the calls of [`Model::loaders`] that store it, in order.
    ///
    /// Entities that each need a record of the other first stay empty.
    pub fn load(&mut self, now: Timestamp) -> (Dataset, Vec<(String, Call)>) {
        let mut calls = Vec::new();
        let data = self.load_into(now, |loader, call| {
            calls.push((loader.name.clone(), call));
            true
        });
        (data, calls)
    }

    /// The data. `store` is given each call of a loader, and says whether it could store it.
    pub(crate) fn load_into(&mut self, now: Timestamp, mut store: impl FnMut(&Write, Call) -> bool) -> Dataset {
        let (mut data, loaders) = (self.empty.clone(), load_order(self.empty.model()));
        for pass in 1..=S::PASSES {
            for loader in &loaders {
                for place in held(&data, &loader.action)..self.style.wanted(data.at(now), &loader.action, pass) {
                    for attempt in 0..TRIES {
                        let Some(target) = self.style.loaded(data.at(now), &loader.action, place, attempt) else {
                            break;
                        };
                        let stays = !S::IS_TRIED
                            || self
                                .tried(data.at(now), loader, &target)
                                .is_some_and(|tried| tried.outcome == Outcome::Applied);
                        let call = stays.then(|| self.untried(data.at(now), loader, &target)).flatten();
                        if call.is_some_and(|call| store(loader, call)) {
                            data.add(&loader.action, target);
                            break;
                        }
                    }
                }
            }
        }
        data
    }
}

impl Dataset {
    /// Stores a new record or link with no check.
    pub(in crate::data) fn add(&mut self, action: &Action, target: Target) {
        match (target, &action.change) {
            (Target::New(mut record), _) => {
                super::complete(&self.model, action.entity, &mut record);
                self.model.record_paths(action.entity).into_iter().for_each(|path| _ = record.entry(path).or_default());
                if let Some(key) = key_in(&record, &self.model[action.entity].key) {
                    self.retire(action.entity, &key);
                    self.store(action.entity, &key, Some(record));
                }
            }
            (Target::Pair(near, far), Change::Link(hop)) => self.tie(*hop, &near, &far, true),
            _ => {}
        }
    }
}

fn held(data: &Dataset, loader: &Action) -> usize {
    match loader.change {
        Change::Link(hop) => data.links(hop).count(),
        _ => data.records(loader.entity).len(),
    }
}

/// The model's loaders, with parents before their children and links last. A cycle of references is entered at the
/// entity that needs the fewest parents.
pub(crate) fn load_order(model: &Model) -> Vec<Write> {
    let (mut left, links): (Vec<Write>, Vec<Write>) =
        model.loaders().into_iter().partition(|loader| !matches!(loader.action.change, Change::Link(_)));
    let awaited = |left: &[Write], entity| {
        let is_left = |parent| parent != entity && left.iter().any(|loader| loader.action.entity == parent);
        let hops: Vec<_> = references(model, entity).filter(|hop| is_left(model.target(*hop))).collect();
        (hops.iter().filter(|hop| !model[hop.relationship].optional).count(), hops.len())
    };
    let mut order = Vec::new();
    while let Some(next) = (0..left.len()).min_by_key(|at| awaited(&left, left[*at].action.entity)) {
        order.push(left.remove(next));
    }
    [order, links].concat()
}
