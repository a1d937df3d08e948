//! Running a call over a store in memory, and keeping its requests.

use super::Step;
use crate::execute::call::{Call, Outcome, Record};
use crate::execute::{ExecutionError, Executor};
use crate::model::value::Timestamp;
use crate::storage::codec::Codec;
use crate::storage::memory::MemoryStore;
use crate::storage::request::{Edit, Guard, Mutation, Reply, Request, Store, StoreError};

/// A fan-out over more keys or slices than this is cut down to those that find something.
const WIDEST_WHOLE_REQUEST: usize = 3;

pub(super) struct Recorder<'a, C> {
    pub executor: &'a Executor,
    codec: &'a C,
    pub store: MemoryStore,
    now: Timestamp,
    steps: Vec<Step>,
    by_worker: bool,
}

impl<'a, C: Codec> Recorder<'a, C> {
    pub fn new(executor: &'a Executor, codec: &'a C, store: MemoryStore, now: Timestamp) -> Self {
        Self { executor, codec, store, now, steps: Vec::new(), by_worker: false }
    }

    pub fn read(&mut self, name: &str, call: &Call) -> Result<(Vec<Step>, Vec<Record>), String> {
        let page = self.executor.read(name, call, self.now).and_then(|execution| execution.run(self));
        let steps = std::mem::take(&mut self.steps);
        Ok((steps, page.map_err(|error| error.to_string())?.records))
    }

    /// Applies a write, and what it leaves to a stream's worker. If that fails, nothing changes.
    pub fn write(&mut self, name: &str, call: &Call) -> Result<Vec<Step>, String> {
        let before = self.store.clone();
        let outcome = self.apply(name, call);
        self.by_worker = false;
        let steps = std::mem::take(&mut self.steps);
        let problem = match outcome {
            Ok(Outcome::Applied) => return Ok(steps),
            Ok(other) => format!("the call ended as {other:?}"),
            Err(error) => error.to_string(),
        };
        self.store = before;
        Err(problem)
    }

    fn apply(&mut self, name: &str, call: &Call) -> Result<Outcome, ExecutionError> {
        let (executor, now) = (self.executor, self.now);
        let written = executor.start_write(name, call, now, None)?.run(self)?;
        self.by_worker = true;
        written.deferred.iter().try_for_each(|refresh| executor.refresh(refresh, now)?.run(self))?;
        Ok(written.outcome)
    }

    /// Whether it is an update that has no row to change. Some engines answer that with an error, to be ignored.
    fn misses(&self, mutation: &Mutation) -> bool {
        matches!(mutation.edit, Edit::Update { .. })
            && mutation.guard == Guard::None
            && self.store.row(mutation.structure, self.store.key(mutation)).is_none()
    }

    /// The request as an example shows it, its rows and the parts left out; `None` if it has no effect.
    fn shown(&self, request: &Request, reply: &Reply) -> Option<(Request, usize, usize)> {
        let mut shown = request.clone();
        let (rows, left_out) = match (&mut shown, reply) {
            (Request::Get { keys, .. }, Reply::Found(rows)) => trim(keys, rows.iter().map(|row| row.iter().len())),
            (Request::Range { slices, .. }, Reply::Runs(runs)) => trim(slices, runs.iter().map(|run| run.rows.len())),
            (Request::Count { slices, .. }, Reply::Counts(counts)) => {
                trim(slices, counts.iter().map(|count| *count as usize))
            }
            (Request::Join(_), Reply::Joined(joined)) => {
                (reply.rows().len() + joined.found.iter().flatten().map(|(_, run)| run.rows.len()).sum::<usize>(), 0)
            }
            (Request::Modify(_), Reply::Counts(counts)) => (counts.iter().sum::<u64>() as usize, 0),
            (Request::Scan(_), Reply::Rows(rows)) => (rows.len(), 0),
            (Request::Modify(_), Reply::Rows(rows)) if !rows.is_empty() => (rows.len(), 0),
            (Request::Commit { mutations, .. }, Reply::Committed) => {
                let left_out = mutations.extract_if(.., |mutation| self.misses(mutation)).count();
                (Some(mutations.len()).filter(|rows| *rows > 0)?, left_out)
            }
            _ => return None,
        };
        Some((shown, rows, left_out))
    }
}

/// Gives the rows that `parts` found, and how many parts it removed.
fn trim<T>(parts: &mut Vec<T>, found: impl Iterator<Item = usize>) -> (usize, usize) {
    let (found, all): (Vec<usize>, usize) = (found.collect(), parts.len());
    let rows = found.iter().sum();
    if all > WIDEST_WHOLE_REQUEST {
        let mut keeps = found.iter().enumerate().map(|(at, found)| *found > 0 || (rows == 0 && at == 0));
        parts.retain(|_| keeps.next() == Some(true));
    }
    (rows, all - parts.len())
}

impl<C: Codec> Store for Recorder<'_, C> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        // What the engine can't take must fail here, as it would in a driver.
        requests.iter().try_for_each(|request| self.codec.encode(request, now).map(drop))?;
        let replies = self.store.answer(requests, now)?;
        let round = self.steps.last().map_or(0, |step| step.round) + 1;
        for (request, reply) in requests.iter().zip(&replies) {
            if let Some((request, rows, left_out)) = self.shown(request, reply) {
                self.steps.push(Step { round, request, rows, left_out, by_worker: self.by_worker });
            }
        }
        Ok(replies)
    }
}
