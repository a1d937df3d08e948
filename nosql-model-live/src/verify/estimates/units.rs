//! The units that an engine bills for each pattern's average call.

use std::collections::BTreeMap;

use nosql_model_core::Design;
use nosql_model_core::call::Call;
use nosql_model_core::execute::Executor;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Edit, Guard, Mutation, Reply, Request, Store, StoreError};
use nosql_model_core::value::Timestamp;

use super::Estimate;
use super::pages::LaterPage;
use super::replay::{Bulks, stored};
use crate::verify::VerifyError;
use crate::{Driver, LiveError, Quantity, Units};

/// About how many of a pattern's calls are sent at first, and then if those are not all billed the same.
const STRATA: (f64, f64) = (16.0, 100.0);
/// Of calls so bulky that they would come to more than this, fewer are sent. One step is a small part of their units.
const MOST_BULK: f64 = 400_000.0;

/// Sends calls to an engine that holds the rows of `loaded`, and takes back each write, so that all meet the same data.
pub(super) struct Till<'a, D> {
    pub(super) executor: &'a Executor,
    pub(super) driver: &'a mut D,
    pub(super) loaded: MemoryStore,
    pub(super) now: Timestamp,
}

/// A store that notes the mutations which pass through it.
struct Noting<'a, S> {
    store: &'a mut S,
    mutations: Vec<Mutation>,
}

impl<S: Store> Store for Noting<'_, S> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.mutations.extend(requests.iter().flat_map(Request::mutations).cloned());
        self.store.answer(requests, now)
    }
}

impl<D: Driver> Till<'_, D> {
    pub(super) fn measure(
        &mut self,
        design: &Design,
        bulks: Bulks<'_>,
        missing: &mut Vec<String>,
        step: &mut dyn FnMut(usize) -> Result<(), VerifyError>,
    ) -> Result<Vec<Estimate>, VerifyError> {
        let mut estimates = Vec::new();
        for (name, calls) in bulks {
            let mut bills = self.bills(name, strata(calls.clone(), STRATA.0), step)?;
            let bulk = calls.iter().map(|(bulk, _)| *bulk).sum::<usize>() as f64 / calls.len() as f64;
            let more = STRATA.1.min(MOST_BULK / bulk);
            if more > 2.0 * STRATA.0 && bills.iter().any(|(units, _)| *units != bills[0].0) {
                bills = self.bills(name, strata(calls, more), &mut |_| step(0))?;
            }
            let sum = |of: fn(&Units) -> f64| bills.iter().map(|(units, weight)| weight * of(units)).sum::<f64>();
            let (read, write, weights) = (sum(|units| units.read), sum(|units| units.write), sum(|_| 1.0));
            let Some(plan) = design.patterns().find(|plan| plan.name == name).filter(|_| read + write > 0.0) else {
                missing.push(format!("the units of `{name}`: no call of it was billed"));
                continue;
            };
            // A call is billed together with the trims that follow it.
            let model = self.executor.schema().model();
            let trims =
                model.writes().iter().filter(|write| write.name == name).flat_map(|write| model.trims_after(write));
            let plans = Vec::from_iter(trims.filter_map(|trim| design.pattern(&trim.name)).chain([plan]));
            let reads: f64 = plans.iter().filter_map(|plan| plan.read_units).sum();
            let units: f64 = plans.iter().filter_map(|plan| plan.units).sum();
            let both = [(Quantity::ReadUnits, reads, read), (Quantity::WriteUnits, units - reads, write)];
            for (quantity, estimated, sum) in both.into_iter().filter(|(_, estimated, sum)| estimated + sum > 0.0) {
                estimates.push(Estimate::new(name, quantity, estimated, sum / weights));
            }
        }
        Ok(estimates)
    }

    /// The units of each call that does its work, with its weight.
    fn bills(
        &mut self,
        pattern: &str,
        calls: Vec<(&Call, usize)>,
        step: &mut dyn FnMut(usize) -> Result<(), VerifyError>,
    ) -> Result<Vec<(Units, f64)>, VerifyError> {
        let is_read = self.executor.schema().model().reads().iter().any(|read| read.name == pattern);
        let (mut bills, most_pages) =
            (Vec::new(), STRATA.1 as usize / calls.iter().map(|(_, weight)| weight).sum::<usize>().max(1));
        for (call, weight) in calls {
            step(weight)?;
            if is_read {
                let pages = self.pages((pattern, call), most_pages)?;
                bills.extend(pages.iter().map(|units| (*units, weight as f64 / pages.len() as f64)));
                continue;
            }
            self.driver.units();
            let mut noting = Noting { store: self.driver, mutations: Vec::new() };
            let worked = match super::call(self.executor, &mut noting, (pattern, call), self.now) {
                Err(error) => crate::sandbox_run::failure(error).map(|_| false)?,
                Ok(worked) => worked,
            };
            let mutations = noting.mutations;
            bills.extend(self.driver.units().filter(|_| worked).map(|units| (units, weight as f64)));
            self.restore(mutations).map_err(LiveError::from_store)?;
        }
        Ok(bills)
    }

    /// The units of a read's first page, and of later ones up to `most`. A list that few calls share would otherwise
    /// be billed for the one page that happens to head it.
    fn pages(&mut self, call: (&str, &Call), most: usize) -> Result<Vec<Units>, VerifyError> {
        let mut bills = Vec::new();
        for page in 0..most.max(1) {
            self.driver.units();
            let mut store = LaterPage::new(self.driver, self.executor.schema(), &mut self.loaded, page);
            if let Err(error) = super::call(self.executor, &mut store, call, self.now) {
                crate::sandbox_run::failure(error)?;
                break;
            }
            if page > 0 && !store.has_moved() {
                break;
            }
            bills.extend(self.driver.units());
        }
        Ok(bills)
    }

    /// Totals that the engine adds to stay as they are, since another count hardly changes their size.
    fn restore(&mut self, mutations: Vec<Mutation>) -> Result<(), StoreError> {
        let mut undoings = BTreeMap::new();
        for mutation in mutations.into_iter().filter(|mutation| mutation.edit != Edit::Accumulate) {
            let (id, shape) = (mutation.structure, &self.executor.schema()[mutation.structure].shape);
            let key = (id, mutation.row[..shape.key_len()].to_vec());
            let (row, edit) = match stored(&mut self.loaded, shape, &mutation, self.now)? {
                Some(row) => (row, Edit::Put { replaces: true }),
                None => (mutation.row, Edit::Delete),
            };
            undoings.insert(key, Mutation::new(id, row, edit, Guard::None));
        }
        let mutations: Vec<Mutation> = undoings.into_values().collect();
        if mutations.is_empty() {
            return Ok(());
        }
        self.driver.answer(&[Request::Commit { mutations, atomic: false }], self.now).map(drop)
    }
}

/// Calls that stand for all, each with how many it stands for. The calls are ranked by their bulk, and cut into runs
/// with equal parts of their number and their bulk together, so a rare huge call stands for itself alone.
fn strata(mut calls: Vec<(usize, &Call)>, about: f64) -> Vec<(&Call, usize)> {
    calls.sort_by_key(|(bulk, _)| std::cmp::Reverse(*bulk));
    let (count, all) = (calls.len() as f64, calls.iter().map(|(bulk, _)| *bulk).sum::<usize>().max(1) as f64);
    let (mut chosen, mut start, mut filled) = (Vec::new(), 0, 0.0);
    for (at, (bulk, _)) in calls.iter().enumerate() {
        filled += (1.0 / count + *bulk as f64 / all) / 2.0;
        let next = calls.get(at + 1);
        if filled >= 1.0 / about || next.is_none_or(|(next, _)| 2 * next < calls[start].0) {
            chosen.push((calls[usize::midpoint(start, at)].1, at + 1 - start));
            (start, filled) = (at + 1, 0.0);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_calls_give_the_mean_of_skewed_ones() {
        let bulks: Vec<usize> = (0..1000).map(|at| 100 + at % 50).chain([40_000]).collect();
        let calls: Vec<Call> = bulks.iter().map(|bulk| Call::new().value("bulk", *bulk as i64)).collect();
        let chosen = strata(bulks.iter().copied().zip(&calls).collect(), STRATA.0);
        let sum: f64 = chosen.iter().map(|(call, weight)| call.values["bulk"].as_f64().unwrap() * *weight as f64).sum();
        assert!(chosen.len() <= 18 && chosen.iter().map(|(_, weight)| weight).sum::<usize>() == calls.len());
        assert!((sum / bulks.iter().sum::<usize>() as f64 - 1.0).abs() < 0.005);
    }
}
