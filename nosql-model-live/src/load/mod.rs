//! Driving a model's workload at a running engine, and timing it.

mod client;
mod meter;
mod mix;
mod report;

use mix::Mix;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nosql_model_core::backend::{Backend, Engine};
use nosql_model_core::layout::Layout;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::value::Timestamp;
use nosql_model_core::{Deployment, Design, Designer, Model, Modeler};

use crate::sandbox_run::{Observer, SandboxRun, next_midnight};
use crate::{Driver, LiveError, RunError, Stage, Stock};
use client::{Client, Turns};
pub use meter::EngineWork;
pub use report::{PatternLoad, Report};

/// The share of a run's time that comes on top, first and uncounted, to prepare statements and warm caches.
const WARM_UP: f64 = 0.2;
/// The rows that are stored between two words to the observer.
const ROWS_PER_STEP: usize = 4000;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// How a run goes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// About how many records the largest entity gets.
    pub records: usize,
    /// How long calls are timed for.
    pub duration: Duration,
    /// If set, a run also ends after so many calls.
    pub calls: Option<u64>,
    /// The connections. Each makes its next call as soon as the last is answered.
    pub clients: usize,
    /// What the data and the calls are made from.
    pub seed: u64,
    /// The clock of every call. It must not be in the past; the default is the next midnight in UTC.
    pub now: Timestamp,
    /// Whether the URL may name a host that is not loopback.
    pub allow_remote: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (duration, now) = (Duration::from_secs(10), next_midnight());
        Self { records: 10_000, duration, calls: None, clients: 1, seed: 1, now, allow_remote: false }
    }
}

/// Why a run has no [`Report`].
pub type LoadError = RunError<Report>;

/// Loads data into a fresh sandbox at `url`, calls the patterns in proportion to their rates, and removes the sandbox.
///
/// `observe` hears of each step before it is taken, and can stop the run.
pub fn load<D: Driver>(
    designer: &Designer<D::Backend>,
    model: &Model,
    layout: &Layout<<D::Backend as Backend>::Binding>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Stage<'_>) -> ControlFlow<()>,
) -> Result<Report, LoadError> {
    let mut rig = Rig::<D>::connect(designer, model, layout, url, options)?;
    let result = rig.fill(&mut observe).and_then(|()| {
        let calls = options.calls.map(|calls| (calls as f64 * WARM_UP) as u64);
        rig.drive(options.duration.mul_f64(WARM_UP), calls, &mut |_| observe(Stage::Driving(0)))?;
        rig.run(&mut observe)
    });
    rig.sandbox_run.leave(result, &mut observe)
}

/// A layout with its data on a server, for several runs: so that layouts can take turns, and meet the same conditions.
///
/// Rigs with the same model and options hold the same data, and with one client make the same calls. Dropping one
/// removes its sandbox.
pub struct Rig<'m, D: Driver> {
    /// The drivers besides the tenant's. They close before it removes the sandbox.
    others: Vec<D>,
    sandbox_run: SandboxRun<D>,
    deployment: Deployment<D::Backend>,
    /// The design's estimates for the data that is loaded.
    design: Design,
    mix: Mix<'m>,
    options: Options,
}

impl<'m, D: Driver> Rig<'m, D> {
    /// Connects and makes up the data. Nothing is created yet.
    pub fn connect(
        designer: &Designer<D::Backend>,
        model: &'m Model,
        layout: &Layout<<D::Backend as Backend>::Binding>,
        url: &str,
        options: &Options,
    ) -> Result<Self, LoadError> {
        let deployment = designer.deploy(model, layout)?;
        let sandbox_run = SandboxRun::connect(url, options.allow_remote, false, &deployment)?;
        let mix = Mix::new(model, options.records, options.seed, options.now);
        let design = designer.evaluate(&mix.observed(), layout)?;
        Ok(Self { others: Vec::new(), sandbox_run, deployment, design, mix, options: options.clone() })
    }

    /// Creates the sandbox, and stores the data.
    pub fn fill(&mut self, mut observe: impl FnMut(Stage<'_>) -> ControlFlow<()>) -> Result<(), LoadError> {
        self.sandbox_run
            .enter(&mut observe)
            .and_then(|()| self.store(&mut observe))
            .map_err(|error| self.sandbox_run.censored(error))
    }

    /// The design's own write path makes the rows in memory, and they go to the engine in batches.
    fn store(&mut self, observe: Observer<'_>) -> Result<(), LoadError> {
        let (Deployment { backend, executor, codec, .. }, now) = (&self.deployment, self.options.now);
        let (mut memory, loads) = (MemoryStore::for_engine(executor.schema(), backend), self.mix.take_loads());
        let mut step = |done: f64| match observe(Stage::Loading((done * loads.len() as f64) as usize, loads.len())) {
            ControlFlow::Break(()) => Err(LoadError::Interrupted),
            ControlFlow::Continue(()) => Ok(()),
        };
        for (loader, call) in &loads {
            step(0.0)?;
            let written = executor.write(loader, call, now).and_then(|write| write.run(&mut memory));
            written.map_err(|error| LoadError::Unloadable(error.to_string()))?;
        }
        let stock = Stock::of(executor.schema(), backend, &memory, now);
        let steps: Vec<_> = stock.structures.iter().flat_map(|(_, rows)| rows.chunks(ROWS_PER_STEP)).collect();
        for (at, rows) in steps.iter().enumerate() {
            step(at as f64 / steps.len() as f64)?;
            stock.store(&mut self.sandbox_run.driver, rows)?;
        }
        self.sandbox_run.driver.settle()?;
        let others = (1..self.options.clients).map(|_| D::connect(&self.sandbox_run.sandbox, executor.schema(), codec));
        self.others = others.collect::<Result<_, LiveError>>()?;
        Ok(())
    }

    /// Calls every pattern once, and then all of them at their rates, for as long as the options say.
    pub fn run(&mut self, mut observe: impl FnMut(Stage<'_>) -> ControlFlow<()>) -> Result<Report, LoadError> {
        self.drive(self.options.duration, self.options.calls, &mut observe)
            .map_err(|error| self.sandbox_run.censored(error))
    }

    /// Removes the sandbox.
    pub fn close(mut self) -> Result<(), LoadError> {
        self.sandbox_run.remove().map_err(|error| self.sandbox_run.censored(error.into()))
    }

    fn drive(&mut self, duration: Duration, calls: Option<u64>, observe: Observer<'_>) -> Result<Report, LoadError> {
        let Deployment { backend, executor, .. } = &self.deployment;
        let turns = Mutex::new(Turns::new(&mut self.mix, executor, duration, calls));
        let lock = || turns.lock().unwrap_or_else(PoisonError::into_inner);
        let client = Client { executor, capabilities: &backend.profile().capabilities, now: self.options.now };
        let (started, mut is_interrupted) = (Instant::now(), false);
        let ends = std::thread::scope(|scope| {
            let drivers = std::iter::once(&mut self.sandbox_run.driver).chain(&mut self.others);
            let threads: Vec<_> = drivers.map(|driver| scope.spawn(|| client.run(driver, &turns))).collect();
            while threads.iter().any(|thread| !thread.is_finished()) {
                let done = lock().thousandths_done();
                if observe(Stage::Driving(done)).is_break() {
                    is_interrupted = true;
                    lock().stop();
                }
                std::thread::sleep(WATCH_INTERVAL);
            }
            let ends = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            ends.collect::<Result<Vec<Instant>, LiveError>>()
        })?;
        if is_interrupted {
            return Err(LoadError::Interrupted);
        }
        let elapsed = ends.into_iter().max().unwrap_or(started) - started;
        Ok(Report::new(executor, &self.design, &lock().tallies, elapsed, &self.sandbox_run.sandbox.url))
    }
}
