//! Checking a store's replies against those of a store in memory.

use std::fmt::Write as _;

use super::requests::Requests;
use super::{Mismatch, Settle};
use crate::model::value::{Timestamp, Value};
use crate::storage::engine::Engine;
use crate::storage::memory::{MemoryStore, project};
use crate::storage::request::{Fetch, Reply, Request, Run, Store};
use crate::storage::structure::{Row, Schema, Shape, StructureId};

/// How many commits, or rounds of reads, come in a row. An index that lags settles once between them.
const BURST: usize = 10;
/// How many of a row's last commits a mismatch shows.
const HISTORY: usize = 4;

/// What a run of [`check_store`] covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreReport {
    /// Commits that applied.
    pub committed: usize,
    /// Commits whose guard failed.
    pub refused: usize,
    /// Commits that a unique index turned down.
    pub duplicates: usize,
    /// Requests that read.
    pub reads: usize,
    /// Rows that those returned.
    pub rows: usize,
}

/// Sends an empty `store` about `steps` rounds of random requests, reads back all that it holds, and compares each
/// reply with a [`MemoryStore`]'s.
///
/// The requests are of every kind that the engine's capabilities allow, with values chosen to break encodings.
/// Whatever the contract leaves open may differ: expired rows, columns that weren't asked for, where a run is cut,
/// and the order of ties, scans and unordered indexes. With a real engine, `now` must be within a day of its clock.
pub fn check_store<S: Store + ?Sized>(
    schema: &Schema,
    engine: &dyn Engine,
    store: &mut S,
    seed: u64,
    steps: usize,
    now: Timestamp,
) -> Result<StoreReport, Mismatch> {
    check_store_settling(schema, engine, store, seed, steps, now, &mut |_| Ok(()))
}

/// As [`check_store`], calling `settle` between the commits and the reads that follow them.
pub fn check_store_settling<S: Store + ?Sized>(
    schema: &Schema,
    engine: &dyn Engine,
    store: &mut S,
    seed: u64,
    steps: usize,
    now: Timestamp,
    settle: Settle<'_, S>,
) -> Result<StoreReport, Mismatch> {
    let (memory, report) = (MemoryStore::for_engine(schema, engine), StoreReport::default());
    let mut check = Check { schema, store, memory, seed, now, step: 0, report, commits: Vec::new() };
    let mut requests = Requests::new(schema, engine.profile(), seed, now);
    let ids: Vec<StructureId> = schema.structures().map(|(id, _)| id).collect();
    for _ in 0..steps.div_ceil(2 * BURST) {
        for _ in 0..BURST {
            let commit = requests.commit(&check.memory);
            check.round(commit.as_slice())?;
        }
        settle(check.store).map_err(|error| check.mismatch(&[], format!("settling failed: {error}"), String::new()))?;
        for _ in 0..BURST {
            let count = requests.rows.rng.one_of([1, 1, 3]);
            let chosen = requests.rows.rng.some(ids.clone(), count);
            let round: Vec<_> = chosen.into_iter().map(|id| requests.read(&check.memory, id)).collect();
            check.round(&round)?;
        }
    }
    for id in ids {
        requests.sweep(&check.memory, id).chunks(BURST).try_for_each(|round| check.round(round))?;
    }
    Ok(check.report)
}

struct Check<'a, S: ?Sized> {
    schema: &'a Schema,
    store: &'a mut S,
    memory: MemoryStore,
    seed: u64,
    now: Timestamp,
    step: usize,
    report: StoreReport,
    commits: Vec<Request>,
}

/// What is wrong with a reply: the problem, and the rows that were expected and found.
type Difference = (&'static str, Vec<Row>, Vec<Row>);

impl<S: Store + ?Sized> Check<'_, S> {
    fn round(&mut self, requests: &[Request]) -> Result<(), Mismatch> {
        if requests.is_empty() {
            return Ok(());
        }
        let expected = self.memory.answer(requests, self.now);
        let expected =
            expected.map_err(|error| self.mismatch(requests, format!("the check made a {error}"), String::new()))?;
        let found = self.store.answer(requests, self.now);
        let found =
            found.map_err(|error| self.mismatch(requests, format!("the store failed: {error}"), String::new()))?;
        if found.len() != requests.len() {
            return Err(self.mismatch(requests, format!("the round got {} replies", found.len()), String::new()));
        }
        for ((request, expected), found) in requests.iter().zip(expected).zip(found) {
            let one = std::slice::from_ref(request);
            match (request, &expected, &found) {
                (Request::Get { fetch, .. }, Reply::Found(expected), Reply::Found(found))
                    if expected.len() == found.len() =>
                {
                    let mut pairs = expected.iter().zip(found);
                    pairs.try_for_each(|(expected, found)| self.same_rows(fetch, expected.as_slice(), found.as_slice()))
                }
                (Request::Scan(fetch), Reply::Rows(expected), Reply::Rows(found)) => {
                    self.same_rows(fetch, expected, found)
                }
                (Request::Range { fetch, slices, reverse, limit }, _, Reply::Runs(runs))
                    if runs.len() == slices.len() =>
                {
                    let mut pairs = slices.iter().zip(runs);
                    pairs.try_for_each(|(slice, run)| {
                        self.same_run(fetch, &self.memory.slice(fetch, slice, *reverse), run, *limit)
                    })
                }
                _ if expected == found => Ok(()),
                _ => return Err(self.mismatch(one, format!("expected {expected:?}, found {found:?}"), String::new())),
            }
            .map_err(|(problem, expected, found)| {
                self.mismatch(one, problem.to_owned(), self.explain(request, &expected, &found))
            })?;
            match expected {
                Reply::Committed => {
                    self.report.committed += 1;
                    self.commits.push(request.clone());
                }
                Reply::Refused(_) => self.report.refused += 1,
                Reply::Duplicate => self.report.duplicates += 1,
                _ => self.report.reads += 1,
            }
        }
        self.step += 1;
        Ok(())
    }

    /// The rows that haven't expired, with only the columns that were asked for.
    fn visible(&self, fetch: &Fetch, rows: &[Row]) -> Vec<Row> {
        let shape = &self.schema[fetch.structure].shape;
        rows.iter().map(|row| project(fetch, row)).filter(|row| shape.is_live(row, self.now)).collect()
    }

    fn same_rows(&mut self, fetch: &Fetch, expected: &[Row], found: &[Row]) -> Result<(), Difference> {
        let (mut expected, mut found) = (self.visible(fetch, expected), self.visible(fetch, found));
        expected.sort();
        found.sort();
        self.report.rows += found.len();
        if expected == found { Ok(()) } else { Err(("the rows differ", expected, found)) }
    }

    fn same_run(&mut self, fetch: &Fetch, all: &[Row], run: &Run, limit: Option<usize>) -> Result<(), Difference> {
        if self.memory.access(fetch.structure).unordered {
            return self.same_rows(fetch, all, &run.rows);
        }
        let shape = &self.schema[fetch.structure].shape;
        let (expected, found) = (self.visible(fetch, all), self.visible(fetch, &run.rows));
        self.report.rows += found.len();
        let problem = if limit.is_some_and(|limit| run.rows.len() > limit) {
            "a run is longer than its limit"
        } else if run.more && run.rows.is_empty() {
            "a run stops before its first row"
        } else if !begins(shape, &expected, &found) {
            "a run has other rows, or another order"
        } else if !run.more && found.len() < expected.len() {
            "a run says that no more follow, but more do"
        } else {
            return Ok(());
        };
        Err((problem, expected, found))
    }

    /// The rows, and the last commits that wrote the first one to differ.
    fn explain(&self, request: &Request, expected: &[Row], found: &[Row]) -> String {
        let mut text = String::new();
        for (title, rows) in [("expected", expected), ("found", found)] {
            _ = writeln!(text, "{title}:");
            rows.iter().for_each(|row| _ = writeln!(text, "  {:?}", Value::List(row.clone()).to_string()));
        }
        let odd = found
            .iter()
            .find(|row| !expected.contains(row))
            .or_else(|| expected.iter().find(|row| !found.contains(row)));
        let (Some(odd), Some(id)) = (odd, structure_of(request)) else { return text };
        let (shape, base) = (&self.schema[id].shape, self.schema[id].base.unwrap_or(id));
        let base_shape = &self.schema[base].shape;
        let agrees = |row: &Row| {
            base_shape.columns[..base_shape.key_len()].iter().zip(row).all(|(column, value)| {
                shape
                    .find_name(&column.name)
                    .and_then(|at| odd.get(at))
                    .is_none_or(|held| held.is_null() || held == value)
            })
        };
        let mutations = self.commits.iter().flat_map(Request::mutations);
        _ = writeln!(text, "the last changes to such a row, newest first:");
        for mutation in
            mutations.rev().filter(|mutation| mutation.structure == base && agrees(&mutation.row)).take(HISTORY)
        {
            _ = writeln!(text, "  {mutation:?}");
        }
        text
    }

    fn mismatch(&self, requests: &[Request], problem: String, rows: String) -> Mismatch {
        let structure = requests.first().and_then(structure_of).map(|id| &self.schema[id]);
        let columns: Vec<_> =
            structure.iter().flat_map(|found| &found.shape.columns).map(|column| &column.name).collect();
        Mismatch {
            model: self.schema.model().name().to_owned(),
            seed: self.seed,
            step: self.step,
            subject: structure.map(|structure| structure.name.clone()).unwrap_or_default(),
            problem,
            details: format!("columns: {columns:?}\nrequests: {requests:?}\n{rows}"),
        }
    }
}

fn structure_of(request: &Request) -> Option<StructureId> {
    let read = request.fetches().first().map(|fetch| fetch.structure);
    read.or(request.mutations().first().map(|mutation| mutation.structure))
}

/// Whether `found` is how `expected` begins, with ties in any order.
fn begins(shape: &Shape, expected: &[Row], found: &[Row]) -> bool {
    let sort_key = shape.partition_len..shape.key_len();
    let in_order = expected.iter().zip(found).all(|(a, b)| a.get(sort_key.clone()) == b.get(sort_key.clone()));
    let times = |rows: &[Row], row: &Row| rows.iter().filter(|other| *other == row).count();
    in_order && found.iter().all(|row| times(found, row) <= times(expected, row))
}

#[cfg(test)]
mod tests {
    use std::ops::Bound;

    use super::*;
    use crate::storage::memory::tests::{NOW, fixture};
    use crate::storage::request::{Guard, StoreError};

    /// A store that alters each request before answering it.
    struct Altered(MemoryStore, fn(&mut Request));

    impl Store for Altered {
        fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
            let mut requests = requests.to_vec();
            requests.iter_mut().for_each(self.1);
            self.0.answer(&requests, now)
        }
    }

    fn check(seed: u64, alter: fn(&mut Request)) -> Result<StoreReport, Mismatch> {
        let (schema, engine) = fixture();
        let store = MemoryStore::for_engine(&schema, &engine).cutting_runs_at(3).forgetting_expired();
        check_store(&schema, &engine, &mut Altered(store, alter), seed, 400, NOW)
    }

    #[test]
    fn a_store_that_uses_the_contracts_freedoms_passes() {
        for seed in 0..4 {
            let report = check(seed, |_| {}).unwrap();
            assert!(
                report.committed > 100 && report.refused > 0 && report.duplicates > 0 && report.rows > 200,
                "{report:?}"
            );
        }
    }

    #[test]
    fn a_loose_bound_is_caught() {
        let mismatch = check(0, |request| {
            let Request::Range { slices, .. } = request else { return };
            for slice in slices {
                if let Bound::Excluded(high) = &slice.high {
                    slice.high = Bound::Included(high.clone());
                }
            }
        });
        assert!(mismatch.unwrap_err().problem.contains("other rows"));
    }

    #[test]
    fn an_ignored_guard_is_caught() {
        let mismatch = check(0, |request| {
            let Request::Commit { mutations, .. } = request else { return };
            let matching = mutations.iter_mut().filter(|mutation| matches!(mutation.guard, Guard::Matches(_)));
            matching.for_each(|mutation| mutation.guard = Guard::None);
        });
        assert!(mismatch.unwrap_err().problem.contains("expected Refused"));
    }
}
