//! Work on data that stays: moving it in from SQL, checking its copies, and taking it to the next design.
//!
//! All three set the rows that the records call for against the rows that the engine has. Both go through a temporary
//! SQLite file, so memory stays bounded, and a run that is repeated writes only what is still missing.

mod audit;
mod bulk;
mod compare;
mod ledger;
mod migrate;
mod moved;
mod rows;
mod scratch;
mod steps;
mod walk;
mod watch;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Backend, Evolving};
use nosql_model_core::execute::ExecutionError;
use nosql_model_core::ledger::{Entry, LedgerError};
use nosql_model_core::request::Fetch;
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;

use crate::address::is_loopback;
use crate::sandbox_run::censored;
use crate::source::SourceError;
use crate::{Driver, LiveError, Sandbox, Scanned};
pub use audit::{Audit, Drift, Fault, StructureAudit, audit};
pub use bulk::export;
pub use migrate::{Migration, migrate};
pub use steps::{StepReport, run_step, set_steps_done};

/// The pause between two looks at an index that is being built.
const BUILD_POLL: Duration = Duration::from_millis(500);

/// A driver that can also walk and change what is stored.
pub trait Maintenance: Driver<Backend: Evolving> {
    /// The [name](Sandbox::name) under which it addresses just what the design's own scripts create.
    fn usual_name(url: &str, schema: &Schema, codec: &<Self::Backend as Backend>::Codec) -> String;

    /// Makes one change to the schema, unless it has been made.
    fn alter(&mut self, statement: &<Self::Backend as Evolving>::Statement) -> Result<(), LiveError>;

    /// Whether the engine has finished what that change left it to do, such as building an index.
    fn is_ready(&mut self, _statement: &<Self::Backend as Evolving>::Statement) -> Result<bool, LiveError> {
        Ok(true)
    }

    /// The next rows of a structure that is no index. A row may come twice. Where its container doesn't exist, it
    /// has none.
    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError>;

    /// Stores an entry of the ledger, and says so, unless that revision or a later one is there.
    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError>;
}

/// Where the data is, and how to treat it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The database, keyspace, or table or key prefix. Left out, it is what the design's scripts use.
    pub name: Option<String>,
    /// Whether a URL may name a host that is not loopback.
    pub allow_remote: bool,
    /// Records that have expired by then are left out.
    pub now: Timestamp,
    /// For `migrate`: whether to end by comparing the target with the source.
    pub compare: bool,
    /// For `migrate`: whether a time may lose what is finer than a millisecond.
    pub truncate_times: bool,
    /// For `migrate`: whether a date of all zeros, as MySQL allows, is carried as absent.
    pub zero_dates_absent: bool,
    /// For `migrate`: whether rows of the target that differ from the source are replaced or deleted.
    pub overwrite: bool,
    /// For `audit`: whether to enter the design in a ledger that doesn't know it, if the data fits it.
    pub adopt: bool,
    /// For a rollout's destructive step: whether it may remove records that their new homes lack.
    pub allow_loss: bool,
    /// For `audit`: whether to mend what has drifted.
    pub repair: bool,
    /// For `audit`: how long a write may take from claiming a unique value to storing its record. After that a repair
    /// frees the value. It is 10 s by default, which is several times an engine's own timeout for a write.
    pub patience: std::time::Duration,
    /// For a rollout's step: the file that keeps its place, until it is done.
    pub checkpoint: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let now = Timestamp::now();
        Self {
            name: None,
            allow_remote: false,
            now,
            compare: true,
            truncate_times: false,
            zero_dates_absent: false,
            overwrite: false,
            adopt: false,
            allow_loss: false,
            repair: false,
            patience: std::time::Duration::from_secs(10),
            checkpoint: None,
        }
    }
}

/// What a run is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// `reading`, `arranging`, `scanning`, `writing`, `comparing` or `building`.
    pub activity: &'static str,
    /// The table or structure.
    pub subject: &'a str,
    /// Its rows so far.
    pub rows: u64,
    /// Its rows in all, if that is known.
    pub total: Option<u64>,
}

/// Hears of each batch, and can stop the run.
type Observer<'a> = &'a mut dyn FnMut(Progress<'_>) -> ControlFlow<()>;

fn announce(
    observe: Observer<'_>,
    activity: &'static str,
    subject: &str,
    rows: u64,
    total: Option<u64>,
) -> Result<(), DataError> {
    if observe(Progress { activity, subject, rows, total }).is_break() { Err(DataError::Interrupted) } else { Ok(()) }
}

/// Changes the schema, and waits for as long as the engine takes to finish that.
fn alter<D: Maintenance>(
    driver: &mut D,
    statement: &<D::Backend as Evolving>::Statement,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    driver.alter(statement)?;
    while !driver.is_ready(statement)? {
        announce(observe, "building", "an index", 0, None)?;
        std::thread::sleep(BUILD_POLL);
    }
    Ok(())
}

/// Why a run ended early. Running it again goes on from there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// The URL is not plainly loopback, and the options don't allow that. Nothing was sent.
    #[error("the URL doesn't name a loopback host, as in SCHEME://127.0.0.1:PORT")]
    Remote,
    /// The engine can't be reached, or refused something.
    #[error(transparent)]
    Live(#[from] LiveError),
    /// The source can't be read, or has a row that can't be carried.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// The target has a row that this migration would not write. Nothing was written.
    #[error(
        "the target already holds other data, and nothing was written: {0}\n  = help: if an earlier run left that, \
         and the source has changed since, `--overwrite` makes the target match it again"
    )]
    Occupied(String),
    /// The data has another layout. Nothing was written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// No row of the design is there.
    #[error(
        "{0} holds no row of this design\n  = help: check the URL and `--name`; if the data has another layout, \
         use its design.json, or go from that to this one with `nosql-model diff`"
    )]
    Empty(String),
    /// It is not the turn of a rollout's step, or the step would lose data. Nothing was changed.
    #[error("{problem}\n  = help: {advice}")]
    #[non_exhaustive]
    Refused {
        /// What is in the way.
        problem: String,
        /// What to do instead.
        advice: String,
    },
    /// A record's rows can't be made.
    #[error("{record}: {problem}")]
    Record {
        /// Its entity or table, and its key.
        record: String,
        /// What is wrong.
        problem: String,
    },
    /// A file of the run's own can't be used.
    #[error("{0}")]
    File(String),
    /// The observer asked to stop.
    #[error("interrupted; run it again to go on")]
    Interrupted,
}

impl DataError {
    fn refused(problem: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::Refused { problem: problem.into(), advice: advice.into() }
    }

    fn empty(options: &Options) -> Self {
        let name = options.name.as_deref().filter(|name| !name.is_empty());
        Self::Empty(name.map_or("the server".to_owned(), |name| format!("`{}`", name.escape_debug())))
    }
}

impl Options {
    /// The same, with the name that the design's scripts use unless another is given.
    fn named<D: Maintenance>(&self, deployment: &Deployment<D::Backend>, url: &str) -> Self {
        let usual = || D::usual_name(url, deployment.executor.schema(), &deployment.codec);
        Self { name: Some(self.name.clone().unwrap_or_else(usual)), ..self.clone() }
    }
}

impl From<ExecutionError> for DataError {
    fn from(error: ExecutionError) -> Self {
        Self::Live(LiveError::Engine(error.to_string()))
    }
}

/// Does some work through a driver, and keeps the URL's password out of its error.
fn connected<D: Maintenance, T>(
    deployment: &Deployment<D::Backend>,
    url: &str,
    options: &Options,
    work: impl FnOnce(&mut D) -> Result<T, DataError>,
) -> Result<T, DataError> {
    if !options.allow_remote && !is_loopback(url) {
        return Err(DataError::Remote);
    }
    let sandbox = Sandbox::new(url, options.named::<D>(deployment, url).name.unwrap_or_default());
    let result = D::connect(&sandbox, deployment.executor.schema(), &deployment.codec)
        .map_err(DataError::from)
        .and_then(|mut driver| work(&mut driver));
    result.map_err(|error| if let DataError::Live(error) = error { censored(error, url).into() } else { error })
}
