//! The clients of a run, and the turns that they take.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nosql_model_core::backend::Capabilities;
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::execute::{ExecutionError, Executor};
use nosql_model_core::model::{Model, Traffic};
use nosql_model_core::request::Store;
use nosql_model_core::value::Timestamp;

use super::meter::Meter;
use super::mix::Mix;
use super::report::Tally;
use crate::sandbox_run::failure;
use crate::{Driver, LiveError};

/// The reads and then the writes, as a [`Mix`] numbers them.
pub(super) fn patterns(model: &Model) -> impl Iterator<Item = (&str, &Traffic)> {
    let reads = model.reads().iter().map(|read| (&*read.name, &read.traffic));
    reads.chain(model.writes().iter().map(|write| (&*write.name, &write.traffic)))
}

/// Deals the calls of one run, and keeps its tallies.
pub(super) struct Turns<'r, 'm> {
    mix: &'r mut Mix<'m>,
    pub(super) tallies: Vec<Tally>,
    is_served: Vec<bool>,
    /// The patterns that have yet to be called a first time.
    unopened: std::ops::Range<usize>,
    started: Instant,
    duration: Duration,
    dealt: u64,
    most: u64,
}

impl<'r, 'm> Turns<'r, 'm> {
    pub(super) fn new(mix: &'r mut Mix<'m>, executor: &Executor, duration: Duration, calls: Option<u64>) -> Self {
        let is_served: Vec<bool> = patterns(executor.schema().model()).map(|(name, _)| executor.serves(name)).collect();
        let (tallies, unopened) = (vec![Tally::default(); is_served.len()], 0..is_served.len());
        Self {
            mix,
            tallies,
            is_served,
            unopened,
            started: Instant::now(),
            duration,
            dealt: 0,
            most: calls.unwrap_or(u64::MAX),
        }
    }

    pub(super) fn thousandths_done(&self) -> usize {
        let done = self.started.elapsed().div_duration_f64(self.duration).max(self.dealt as f64 / self.most as f64);
        (done.min(1.0) * 1000.0) as usize
    }

    pub(super) fn stop(&mut self) {
        (self.unopened, self.most) = (0..0, 0);
    }

    fn next(&mut self) -> Option<(usize, Call)> {
        loop {
            let has_time = self.dealt < self.most && self.started.elapsed() < self.duration;
            let pattern = self.unopened.next().or_else(|| has_time.then(|| self.mix.pick())?)?;
            self.dealt += 1;
            if let Some(call) = self.is_served[pattern].then(|| self.mix.call(pattern)).flatten() {
                return Some((pattern, call));
            }
        }
    }
}

pub(super) struct Client<'a> {
    pub(super) executor: &'a Executor,
    pub(super) capabilities: &'a Capabilities,
    pub(super) now: Timestamp,
}

impl Client<'_> {
    /// Makes calls until there are no more, and returns when that was.
    pub(super) fn run(&self, driver: &mut impl Driver, turns: &Mutex<Turns<'_, '_>>) -> Result<Instant, LiveError> {
        let lock = || turns.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let Some((pattern, call)) = lock().next() else { return Ok(Instant::now()) };
            driver.units();
            let mut meter = Meter::new(driver, self.capabilities);
            match self.call(&mut meter, pattern, &call) {
                Ok((latency, is_applied)) => {
                    let work = meter.finish();
                    lock().tallies[pattern].add(latency, is_applied, &work);
                }
                Err(error) => {
                    let problem = failure(error).inspect_err(|_| lock().stop())?;
                    lock().tallies[pattern].fail(problem);
                }
            }
        }
    }

    /// How long the caller waits, and whether the call did its work. A read gives its first page.
    fn call(&self, store: &mut impl Store, pattern: usize, call: &Call) -> Result<(Duration, bool), ExecutionError> {
        let (model, started) = (self.executor.schema().model(), Instant::now());
        if let Some(read) = model.reads().get(pattern) {
            self.executor.read(&read.name, call, self.now)?.run(store)?;
            return Ok((started.elapsed(), true));
        }
        let name = &model.writes()[pattern - model.reads().len()].name;
        let written = self.executor.write(name, call, self.now)?.run(store)?;
        let latency = started.elapsed();
        // A stream's worker would do these, so they load the engine but keep no caller waiting.
        written.deferred.iter().try_for_each(|refresh| self.executor.refresh(refresh, self.now)?.run(store))?;
        Ok((latency, written.outcome == Outcome::Applied))
    }
}
