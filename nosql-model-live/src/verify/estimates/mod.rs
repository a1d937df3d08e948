//! Holding a design's estimates against an engine.
//!
//! The designer evaluates the layout for a model that has a [`Sample`]'s statistics, and never sees the sample's rows.

mod pages;
mod replay;
mod trial;
mod units;

use std::fmt;
use std::ops::ControlFlow;

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::data::Sample;
use nosql_model_core::execute::{ExecutionError, Executor};
use nosql_model_core::layout::Layout;
use nosql_model_core::model::Write;

use nosql_model_core::request::Store;
use nosql_model_core::value::Timestamp;
use nosql_model_core::{Deployment, Design, DesignError, Designer, Modeler};
use serde::Serialize;

use super::{Options, SandboxRun, Stage, VerifyError};
use crate::{Driver, LiveError, Measurement, Measurements, Quantity, Stock};
use trial::Trial;
use units::Till;

/// An estimate for the sample, beside what was measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// A structure or pattern, or `all keys`.
    pub subject: String,
    /// What is estimated.
    pub quantity: Quantity,
    /// By the formulas of every design.
    pub estimated: f64,
    /// By the engine; for a share of traffic, by a replay.
    pub measured: f64,
    /// How far the estimate is above the measurement, as a share of it; 1 if the measurement is 0.
    pub error: f64,
    /// The error that estimates of this quantity aim to stay within.
    pub tolerance: f64,
}

impl Estimate {
    fn new(subject: &str, quantity: Quantity, estimated: f64, measured: f64) -> Self {
        let error = if measured > 0.0 { estimated / measured - 1.0 } else { 1.0 };
        Self { subject: subject.to_owned(), quantity, estimated, measured, error, tolerance: quantity.tolerance() }
    }

    /// Whether the error is within the tolerance.
    pub fn is_close(&self) -> bool {
        self.error.abs() <= self.tolerance
    }
}

/// Empties the sandbox, loads a sample into it, and returns the estimates and what could not be measured.
pub(super) fn measure<D: Driver>(
    designer: &Designer<D::Backend>,
    proven: &Deployment<D::Backend>,
    design: &Design,
    sandbox_run: &mut SandboxRun<D>,
    options: &Options,
    observe: &mut dyn FnMut(Stage<'_>) -> ControlFlow<()>,
) -> Result<(Vec<Estimate>, Vec<String>), VerifyError> {
    let (schema, now) = (proven.executor.schema(), options.now);
    let layout: Layout<<D::Backend as Backend>::Binding> = design.layout().map_err(DesignError::from)?;
    let mut stored = layout.clone();
    stored.binding.iter_mut().for_each(|binding| D::as_stored(&sandbox_run.sandbox, binding));
    let draw = |size, turn| {
        let sample = Sample::new(schema, size, options.seed.wrapping_add(turn), now);
        designer.evaluate(&sample.model, &stored).map(|design| (sample, design))
    };
    let (size, samples) = trial::samples(options.sample, &draw)?;

    let calls = |sample: &Sample| sample.calls.values().map(Vec::len).sum::<usize>();
    let in_memory: usize = samples.iter().map(|(sample, _)| sample.loads.len() + calls(sample)).sum();
    let (mut done, steps) = (0, in_memory + in_memory / samples.len().max(1));
    let mut step = |more: usize| {
        done += more;
        let stage = Stage::Measuring((done - more).min(steps), steps);
        if observe(stage).is_break() { Err(VerifyError::Interrupted) } else { Ok(()) }
    };
    step(0)?;
    let (mut trials, mut problem) = (Vec::new(), String::new());
    for (sample, design) in &samples {
        match Trial::run(designer.deploy(&sample.model, &layout)?, (sample, design), now, &mut step)? {
            Ok(trial) => trials.push(trial),
            Err(error) => problem = error.to_string(),
        }
    }
    let mut shares: Vec<Estimate> = trials.iter().flat_map(|trial| trial.shares.clone()).collect();
    for turn in samples.len() as u64..trial::MOST_SAMPLES {
        if !trial::is_unsettled(&shares) {
            break;
        }
        let (sample, design) = &draw(size, turn)?;
        let tried = Trial::run(designer.deploy(&sample.model, &layout)?, (sample, design), now, &mut |_| step(0))?;
        shares.extend(tried.into_iter().flat_map(|trial| trial.shares));
    }
    let Some(Trial { deployment, design, memory, bulks, .. }) = trial::most_typical(trials) else {
        return Ok((Vec::new(), vec![format!("anything: the sample can't be loaded: {problem}")]));
    };

    let idle = Vec::from_iter(bulks.iter().filter(|(_, calls)| calls.is_empty()).map(|(name, _)| *name));
    let Deployment { backend, executor, codec, .. } = &deployment;
    sandbox_run.remove()?;
    sandbox_run.driver = D::connect(&sandbox_run.sandbox, executor.schema(), codec)?;
    sandbox_run.create()?;
    let (Measurements { figures, mut missing }, is_loaded) =
        match sandbox_run.driver.measure(&Stock::of(executor.schema(), backend, &memory, now)) {
            Err(LiveError::Engine(why)) => (Measurements::missing(format!("sizes: {why}")), false),
            measured => (measured?, true),
        };
    missing.extend(idle.iter().map(|name| format!("the hottest keys that `{name}` uses: no call of it did its work")));
    let mut estimates: Vec<Estimate> = figures.into_iter().filter_map(|figure| sized(design, figure)).collect();
    if is_loaded && sandbox_run.driver.units().is_some() {
        sandbox_run.driver.settle()?;
        let mut till = Till { executor, driver: &mut sandbox_run.driver, loaded: memory, now };
        estimates.extend(till.measure(design, bulks, &mut missing, &mut step)?);
    }
    estimates.extend(design.structures.iter().filter_map(|structure| mean(&structure.name, &shares)));
    estimates.sort_by_key(|estimate| estimate.quantity);
    Ok((estimates, missing))
}

/// The mean of the samples' figures for one subject.
fn mean(subject: &str, figures: &[Estimate]) -> Option<Estimate> {
    let own: Vec<&Estimate> = figures.iter().filter(|figure| figure.subject == subject).collect();
    let of = |side: fn(&Estimate) -> f64| own.iter().map(|figure| side(figure)).sum::<f64>() / own.len() as f64;
    Some(Estimate::new(subject, own.first()?.quantity, of(|figure| figure.estimated), of(|figure| figure.measured)))
}

/// A measured size with the design's figure for it.
fn sized(design: &Design, Measurement { subject, quantity, value }: Measurement) -> Option<Estimate> {
    if quantity == Quantity::MemoryBytes {
        return Some(Estimate::new(&subject, quantity, design.totals.bytes, value));
    }
    let is_index = quantity == Quantity::IndexBytes;
    let report =
        design.structures.iter().find(|held| subject == *if is_index { &held.container } else { &held.name })?;
    let estimated = match quantity {
        Quantity::RecordBytes => report.record_bytes.avg,
        Quantity::PartitionBytes => report.partition_bytes.max,
        _ => report.bytes,
    };
    Some(Estimate::new(&report.name, quantity, estimated, value))
}

/// Runs a call to its end, with the refreshes that it leaves to a stream's worker. A read gives its first page.
/// Says whether it did its work.
fn call(
    executor: &Executor,
    store: &mut impl Store,
    (pattern, call): (&str, &Call),
    now: Timestamp,
) -> Result<bool, ExecutionError> {
    if executor.schema().model().reads().iter().any(|read| read.name == pattern) {
        return executor.read(pattern, call, now)?.run(store).map(|_| true);
    }
    let written = executor.write(pattern, call, now)?.run(store)?;
    written.deferred.iter().try_for_each(|refresh| executor.refresh(refresh, now)?.run(store))?;
    // How many records a condition picks is an average, which counts the calls that pick none.
    let is_picking = |write: &Write| write.name == pattern && !write.action.is_by_key();
    Ok(written.outcome == Outcome::Applied
        || written.outcome == Outcome::NoMatch && executor.schema().model().writes().iter().any(is_picking))
}

pub(super) fn tabulate(f: &mut fmt::Formatter<'_>, estimates: &[Estimate], unmeasured: &[String]) -> fmt::Result {
    let heading = "subject";
    let width = estimates.iter().map(|estimate| estimate.subject.chars().count()).fold(heading.len(), usize::max);
    if !estimates.is_empty() {
        writeln!(f, "\nquantity         {heading:width$}    estimated     measured    error")?;
    }
    for estimate @ Estimate { subject, quantity, estimated, measured, error, tolerance } in estimates {
        let places = if *measured < 1.0 {
            4
        } else if *measured < 100.0 {
            2
        } else {
            0
        };
        let (name, error) = (quantity.name(), 100.0 * error);
        write!(f, "{name:15}  {subject:width$}  {estimated:11.places$}  {measured:11.places$}  {error:+6.1}%")?;
        if !estimate.is_close() {
            write!(f, "  past {:.0}%", 100.0 * tolerance)?;
        }
        writeln!(f)?;
    }
    unmeasured
        .iter()
        .enumerate()
        .try_for_each(|(at, note)| writeln!(f, "{}Not measured: {note}", if at == 0 { "\n" } else { "" }))
}
