//! Proving a rollout: the application's patterns after every step.

use std::fmt;
use std::ops::ControlFlow;

use nosql_model_core::data::Dataset;
use nosql_model_core::rollout::{Rollout, Stage as Version, Task};
use nosql_model_core::{Design, Designer};
use serde::Serialize;

use super::run::Run;
use super::{Options, Report};
use crate::data::{self, DataError, Maintenance};
use crate::sandbox_run::SandboxRun;
use crate::{LiveError, RunError, Stage};

/// How the application fared after each step. It displays as a line for each.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rehearsal {
    /// Before the first step, and then after each, up to the first that went wrong.
    pub steps: Vec<Rehearsed>,
}

/// One step of a [`Rehearsal`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rehearsed {
    /// Its number; 0 before the first.
    pub step: usize,
    /// What it does.
    pub summary: String,
    /// The calls that followed it.
    pub report: Report,
}

impl Rehearsal {
    /// Whether every answer was right.
    pub fn passed(&self) -> bool {
        self.steps.iter().all(|step| step.report.mismatches.is_empty())
    }
}

impl fmt::Display for Rehearsal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Rehearsed { step, summary, report } in &self.steps {
            let rows: u64 = report.patterns.iter().map(|proof| proof.rows_compared).sum();
            writeln!(f, "{step:4}. {summary}: {rows} rows compared, {} mismatches", report.mismatches.len())?;
            if !report.mismatches.is_empty() {
                writeln!(f, "\n{report}")?;
            }
        }
        Ok(())
    }
}

/// Loads the old design into a fresh sandbox at `url`, and takes it through every step. After each, the stage that is
/// deployed makes its writes and reads, whose answers are compared with SQLite's. An audit follows the last.
pub fn rehearse<D: Maintenance>(
    designer: &Designer<D::Backend>,
    rollout: &Rollout<D::Backend>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Stage<'_>) -> ControlFlow<()>,
) -> Result<Rehearsal, RunError<Rehearsal>> {
    let mut sandbox_run = SandboxRun::<D>::connect(url, options.allow_remote, true, rollout.deployment(Version::Old))?;
    let result = sandbox_run.enter(&mut observe).and_then(|()| {
        let connect = |version| {
            let deployment = rollout.deployment(version);
            D::connect(&sandbox_run.sandbox, deployment.executor.schema(), &deployment.codec)
        };
        // This one knows every container that there will ever be.
        sandbox_run.driver = connect(Version::Expanded)?;
        let mut place =
            data::Options { name: Some(sandbox_run.sandbox.name.clone()), allow_remote: true, ..Default::default() };
        let (mut steps, mut rehearsal, mut options) = (rollout.steps().iter(), Rehearsal::default(), options.clone());
        let (mut next, mut data) = (Some((Version::Old, 0, "before the first step")), None::<Dataset>);
        while let Some((version, mut number, mut summary)) = next.take() {
            let (executor, mut driver) = (&rollout.deployment(version).executor, connect(version)?);
            let design: Design = rollout.evaluate(designer, version)?;
            let (model, given) = (
                executor.schema().model(),
                Options { seed: options.seed.wrapping_add(number as u64), ..options.clone() },
            );
            let mut run =
                Run::new(model, &design, executor, &mut driver, &given, &mut observe).map_err(RunError::recast)?;
            match &data {
                Some(data) => run.carry(data).map_err(RunError::recast)?,
                None => run.load().map_err(RunError::recast)?,
            }
            loop {
                let report = run.exercise().map_err(RunError::recast)?;
                rehearsal.steps.push(Rehearsed { step: number, summary: summary.to_owned(), report });
                run.catch_up().map_err(RunError::recast)?;
                place.now = run.now;
                let Some(step) = steps.next().filter(|_| rehearsal.passed()) else { break };
                (number, summary) = (step.number, &step.summary);
                let done = data::run_step::<D>(rollout, step, url, &place, |_| ControlFlow::Continue(()))
                    .map_err(failed(number))?;
                demand(done.passed(), number, &done)?;
                if let Task::Deploy(version) = step.task {
                    next = Some((version, number, summary));
                    break;
                }
            }
            (options.now, data) = (run.now, Some(run.data));
        }
        if rehearsal.passed() {
            let (last, new) = (rollout.steps().len(), rollout.deployment(Version::New));
            let audit = data::audit::<D>(new, url, &place, |_| ControlFlow::Continue(())).map_err(failed(last))?;
            demand(audit.passed(), last, &audit)?;
        }
        Ok(rehearsal)
    });
    sandbox_run.leave(result, &mut observe)
}

fn failed(step: usize) -> impl Fn(DataError) -> LiveError {
    move |error| LiveError::Engine(format!("step {step}: {error}"))
}

fn demand(holds: bool, step: usize, report: &impl fmt::Display) -> Result<(), LiveError> {
    if holds { Ok(()) } else { Err(LiveError::Engine(format!("rows are wrong after step {step}:\n{report}"))) }
}
