//! Proving a design on a running engine.

mod estimates;
mod reference;
#[cfg(feature = "data")]
mod rehearsal;
mod report;
mod run;

use std::ops::ControlFlow;

use nosql_model_core::backend::Backend;
use nosql_model_core::layout::Layout;
use nosql_model_core::value::Timestamp;
use nosql_model_core::{Designer, Model, Modeler};

use crate::address::without_password;
use crate::sandbox_run::{SandboxRun, next_midnight};
use crate::{Driver, RunError, Stage};
pub use estimates::Estimate;
#[cfg(feature = "data")]
pub use rehearsal::{Rehearsal, Rehearsed, rehearse};
pub use report::{Mismatch, PatternProof, Report};
use run::Run;

/// How a run goes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// About how many records the largest entity gets.
    pub records: usize,
    /// How often each write is called. Each read is called twice as often or more.
    pub rounds: usize,
    /// About how many records the largest entity gets in the sample that estimates are held against. With 0, none are.
    pub sample: usize,
    /// What the data and the calls are made from.
    pub seed: u64,
    /// The run's clock at its start. It must not be in the past, or the engine may expire live records.
    ///
    /// The default is the next midnight in UTC, so that a seed repeats all day.
    pub now: Timestamp,
    /// Whether the URL may name a host that is not loopback.
    pub allow_remote: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { records: 200, rounds: 20, sample: 1000, seed: 1, now: next_midnight(), allow_remote: false }
    }
}

/// Why a run has no [`Report`].
pub type VerifyError = RunError<Report>;

/// Runs every pattern of `model` on the engine at `url`, and compares each answer with SQLite's.
///
/// All the work is inside a freshly named [`Sandbox`](crate::Sandbox), which is removed however the run ends. `observe` hears of
/// each step before it is taken, and can stop the run.
pub fn verify<D: Driver>(
    designer: &Designer<D::Backend>,
    model: &Model,
    layout: &Layout<<D::Backend as Backend>::Binding>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Stage<'_>) -> ControlFlow<()>,
) -> Result<Report, VerifyError> {
    let (design, deployment) = (designer.evaluate(model, layout)?, designer.deploy(model, layout)?);
    let mut sandbox_run = SandboxRun::<D>::connect(url, options.allow_remote, true, &deployment)?;
    let result = sandbox_run.enter(&mut observe).and_then(|()| {
        let mut report =
            Run::new(model, &design, &deployment.executor, &mut sandbox_run.driver, options, &mut observe)?.finish()?;
        if options.sample > 0 && report.passed() {
            (report.estimates, report.unmeasured) =
                estimates::measure(designer, &deployment, &design, &mut sandbox_run, options, &mut observe)?;
        }
        let texts = report.mismatches.iter_mut().map(|found| &mut found.problem).chain(&mut report.unmeasured);
        texts.for_each(|text| *text = without_password(text, url));
        Ok(report)
    });
    sandbox_run.leave(result, &mut observe)
}
