//! The rules that every run keeps on a server: loopback unless told otherwise, a sandbox of its own, nothing left behind.

use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::time::SystemTime;

use nosql_model_core::execute::ExecutionError;
use nosql_model_core::value::{TimeUnit, Timestamp};
use nosql_model_core::{Deployment, DesignError};

use crate::address::{is_loopback, without_password};
use crate::{Driver, LiveError, Sandbox};

/// What a run is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Create the sandbox of that name.
    Creating(&'a str),
    /// Store a record or link: so many are done, of so many.
    Loading(usize, usize),
    /// Call a pattern: so many rounds are done, of so many.
    Checking(usize, usize),
    /// Load the sample and measure it: so many steps are done, of so many.
    Measuring(usize, usize),
    /// Call the patterns at their rates: so many thousandths of the run are done.
    Driving(usize),
    /// Remove the sandbox of that name, which can't be called off.
    Removing(&'a str),
}

/// Why a run has no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError<Report> {
    /// The URL is not plainly loopback, and the options don't allow that. Nothing was sent.
    #[error("the URL doesn't name a loopback host, as in SCHEME://127.0.0.1:PORT")]
    Remote,
    /// The model and layout make no design.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// The engine can't be reached, or can't create the schema.
    #[error(transparent)]
    Live(#[from] LiveError),
    /// The data can't be stored through the layout.
    #[error("the data can't be loaded: {0}")]
    Unloadable(String),
    /// The observer asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The sandbox is still on the server.
    #[error("`{sandbox}` is left on the server, and has to be removed by hand: {cause}")]
    Leftover {
        /// The database, keyspace, or table or key prefix.
        sandbox: String,
        /// Why it could not be removed.
        cause: LiveError,
        /// How the run ended.
        result: Box<Result<Report, Self>>,
    },
    /// The right answer could not be worked out, which is a fault in nosql-model.
    #[error("fault in nosql-model's reference, please report it: {0}")]
    Reference(String),
}

impl<Report> RunError<Report> {
    /// The error of a run that is part of another.
    #[cfg(all(feature = "verify", feature = "data"))]
    pub(crate) fn recast<Other>(self) -> RunError<Other> {
        match self {
            Self::Remote => RunError::Remote,
            Self::Design(error) => RunError::Design(error),
            Self::Live(error) | Self::Leftover { cause: error, .. } => RunError::Live(error),
            Self::Unloadable(problem) => RunError::Unloadable(problem),
            Self::Interrupted => RunError::Interrupted,
            Self::Reference(problem) => RunError::Reference(problem),
        }
    }
}

/// Hears of each step before it is taken, and can stop the run.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(Stage<'_>) -> ControlFlow<()>;

/// The next midnight in UTC: a clock that is not in the past, and the same all day.
pub(crate) fn next_midnight() -> Timestamp {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    TimeUnit::Day.next(Timestamp::from_millis(since_epoch.as_millis() as i64))
}

/// What a call's failure is to be reported as, unless it ends the run.
pub(crate) fn failure(error: ExecutionError) -> Result<String, LiveError> {
    if let ExecutionError::Store(cause) = &error
        && let Some(LiveError::Unreachable(why)) = cause.downcast_ref()
    {
        return Err(LiveError::Unreachable(why.clone()));
    }
    Ok(error.to_string())
}

/// 24 characters, half of them random whatever the seed, so that runs can share a server.
fn fresh_name() -> String {
    format!("nosql_model_{:012x}", RandomState::new().hash_one(SystemTime::now()) >> 16)
}

pub(crate) fn censored(mut error: LiveError, url: &str) -> LiveError {
    let text = error.text();
    *text = without_password(text, url);
    error
}

/// A driver that removes the sandbox which it created, even after a panic.
pub(crate) struct SandboxRun<D: Driver> {
    pub(crate) sandbox: Sandbox,
    pub(crate) driver: D,
    owes_removal: bool,
}

impl<D: Driver> SandboxRun<D> {
    /// Connects to a freshly named sandbox, and creates nothing.
    pub(crate) fn connect<Report>(
        url: &str,
        allow_remote: bool,
        exactly_once: bool,
        deployment: &Deployment<D::Backend>,
    ) -> Result<Self, RunError<Report>> {
        if !allow_remote && !is_loopback(url) {
            return Err(RunError::Remote);
        }
        let sandbox = Sandbox { exactly_once, ..Sandbox::new(url, fresh_name()) };
        let driver = D::connect(&sandbox, deployment.executor.schema(), &deployment.codec)
            .map_err(|error| censored(error, url))?;
        Ok(Self { sandbox, driver, owes_removal: false })
    }

    /// Creates the sandbox, unless the observer objects.
    pub(crate) fn enter<Report>(&mut self, observe: Observer<'_>) -> Result<(), RunError<Report>> {
        if observe(Stage::Creating(&self.sandbox.name)).is_break() {
            return Err(RunError::Interrupted);
        }
        Ok(self.create()?)
    }

    /// Removes the sandbox, and gives the run's result with no password in its error.
    pub(crate) fn leave<Report>(
        &mut self,
        result: Result<Report, RunError<Report>>,
        observe: Observer<'_>,
    ) -> Result<Report, RunError<Report>> {
        let result = result.map_err(|error| self.censored(error));
        if self.owes_removal {
            _ = observe(Stage::Removing(&self.sandbox.name));
        }
        match self.remove() {
            Ok(()) => result,
            Err(cause) => Err(RunError::Leftover {
                sandbox: self.sandbox.name.clone(),
                cause: censored(cause, &self.sandbox.url),
                result: Box::new(result),
            }),
        }
    }

    pub(crate) fn censored<Report>(&self, error: RunError<Report>) -> RunError<Report> {
        match error {
            RunError::Live(error) => censored(error, &self.sandbox.url).into(),
            error => error,
        }
    }

    pub(crate) fn create(&mut self) -> Result<(), LiveError> {
        self.owes_removal = true;
        self.driver.create().inspect_err(|error| self.owes_removal = !matches!(error, LiveError::Taken(_)))
    }

    pub(crate) fn remove(&mut self) -> Result<(), LiveError> {
        if std::mem::take(&mut self.owes_removal) { self.driver.remove() } else { Ok(()) }
    }
}

impl<D: Driver> Drop for SandboxRun<D> {
    fn drop(&mut self) {
        _ = self.remove();
    }
}
