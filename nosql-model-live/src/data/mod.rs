//! Work on data that stays: moving it in from SQL, checking its copies, and taking it to the next design.
//!
//! All three set the rows that the records call for against the rows that the engine has. Both go through a temporary
//! SQLite file, so memory stays bounded, and a run that is repeated writes only what is still missing.

mod audit;
mod bulk;
mod migrate;
mod rows;
mod scratch;
mod steps;

use std::ops::ControlFlow;
use std::path::PathBuf;

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Backend, Evolving};
use nosql_model_core::execute::ExecutionError;
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;

use crate::address::is_loopback;
use crate::source::SourceError;
use crate::tenant::censored;
use crate::{Driver, LiveError, Sandbox};
pub use audit::{Audit, Drift, Fault, StructureAudit, audit};
pub use bulk::export;
pub use migrate::{Migration, migrate};
pub use steps::{StepReport, run_step};

/// A driver that can also walk and change what is stored.
pub trait Keeper: Driver<Backend: Evolving> {
    /// The [name](Sandbox::name) under which it addresses just what the design's own scripts create.
    fn usual_name(url: &str, schema: &Schema, codec: &<Self::Backend as Backend>::Codec) -> String;

    /// Makes one change to the schema, unless it has been made, and waits until it is usable.
    fn alter(&mut self, statement: &<Self::Backend as Evolving>::Statement) -> Result<(), LiveError>;

    /// The next rows of a structure that is no index, with all their columns. A row may come twice.
    /// Where its container doesn't exist, it has none.
    fn scan(&mut self, structure: StructureId, position: Option<&str>) -> Result<Scanned, LiveError>;
}

/// One page of a [scan](Keeper::scan).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scanned {
    /// Its rows, of which there may be none.
    pub rows: Vec<Row>,
    /// The positions of those that carry other index keys than their values call for.
    pub misfiled: Vec<usize>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<String>,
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
    /// For `audit`: whether to mend what has drifted.
    pub repair: bool,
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
            repair: false,
            checkpoint: None,
        }
    }
}

/// What a run is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// `reading`, `arranging`, `scanning`, `writing` or `comparing`.
    pub activity: &'static str,
    /// The table or structure.
    pub subject: &'a str,
    /// Its rows so far.
    pub rows: u64,
}

/// Hears of each batch, and can stop the run.
type Observer<'a> = &'a mut dyn FnMut(Progress<'_>) -> ControlFlow<()>;

fn announce(observe: Observer<'_>, activity: &'static str, subject: &str, rows: u64) -> Result<(), DataError> {
    if observe(Progress { activity, subject, rows }).is_break() { Err(DataError::Interrupted) } else { Ok(()) }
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
    #[error("the target already holds other data, and nothing was written: {0}")]
    Occupied(String),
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

impl From<ExecutionError> for DataError {
    fn from(error: ExecutionError) -> Self {
        Self::Live(LiveError::Engine(error.to_string()))
    }
}

/// Does some work through a driver, and keeps the URL's password out of its error.
fn connected<D: Keeper, T>(
    deployment: &Deployment<D::Backend>,
    url: &str,
    options: &Options,
    work: impl FnOnce(&mut D) -> Result<T, DataError>,
) -> Result<T, DataError> {
    if !options.allow_remote && !is_loopback(url) {
        return Err(DataError::Remote);
    }
    let (schema, codec) = (deployment.executor.schema(), &deployment.codec);
    let name = options.name.clone().unwrap_or_else(|| D::usual_name(url, schema, codec));
    let result = D::connect(&Sandbox::new(url, name), schema, codec)
        .map_err(DataError::from)
        .and_then(|mut driver| work(&mut driver));
    result.map_err(|error| if let DataError::Live(error) = error { censored(error, url).into() } else { error })
}
