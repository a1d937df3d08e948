//! The worker that keeps streamed copies current.

use std::collections::BTreeSet;

use nosql_model_core::Deployment;
use nosql_model_core::backend::Backend;
use nosql_model_core::execute::{ExecutionError, Executor, Refresh};
use nosql_model_core::runtime::{AsyncStore, Client};
use nosql_model_core::structure::{Row, StructureId};
use nosql_model_core::value::Timestamp;

use crate::{Driver, LiveError};

/// A stretch of a change stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// The rows that may have changed, of which only the keys count. A row may come twice.
    pub rows: Vec<(StructureId, Row)>,
    /// Where to go on from.
    pub position: String,
    /// Whether more is known to follow.
    pub more: bool,
}

impl Changes {
    fn refreshes(&self, executor: &Executor) -> BTreeSet<Refresh> {
        self.rows.iter().flat_map(|(structure, row)| executor.refreshes_for(*structure, row)).collect()
    }
}

/// A transport whose engine has a change stream.
pub trait ChangeStream<B: Backend>: AsyncStore<B> {
    /// As [`Driver::changes`]. The indexes that lag have those changes when it returns.
    fn changes(
        &self,
        deployment: &Deployment<B>,
        position: Option<&str>,
    ) -> impl Future<Output = Result<Changes, LiveError>> + Send;
}

/// Follows an engine's change stream, and refreshes the copies and totals whose propagation is `stream`.
///
/// A refresh recomputes a record's copies from its home, so a change that comes twice does no harm. To survive a
/// restart, save [`Worker::position`] after each [`Worker::drain`] and give it to [`Worker::resume`]. Run one worker
/// for a layout: two could write an older value over a newer one. Where the stream no longer reaches back to its
/// position, it refreshes every record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Worker {
    position: Option<String>,
}

/// Why a [`Worker`] stopped. Its position is still right, so it can try again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkerError {
    /// The stream can't be read.
    #[error(transparent)]
    Stream(#[from] LiveError),
    /// A record's copies can't be written.
    #[error("a refresh failed: {0}")]
    Refresh(#[from] ExecutionError),
}

impl Worker {
    /// A worker that starts from the creation of the schema.
    pub fn new() -> Self {
        Self::default()
    }

    /// A worker that goes on from an earlier one's position.
    pub fn resume(position: impl Into<String>) -> Self {
        Self { position: Some(position.into()) }
    }

    /// The place in the stream up to which every change has been applied.
    pub fn position(&self) -> Option<&str> {
        self.position.as_deref()
    }

    /// Refreshes every record that has changed so far, and returns how many there were.
    pub fn drain<D: Driver>(
        &mut self,
        executor: &Executor,
        driver: &mut D,
        now: Timestamp,
    ) -> Result<usize, WorkerError> {
        let mut refreshed = 0;
        loop {
            let changes = driver.changes(self.position())?;
            let due = changes.refreshes(executor);
            if !due.is_empty() {
                // A refresh may find the copies through an index that lags.
                driver.settle()?;
            }
            for refresh in &due {
                executor.refresh(refresh, now)?.run(driver)?;
            }
            (self.position, refreshed) = (Some(changes.position), refreshed + due.len());
            if !changes.more {
                return Ok(refreshed);
            }
        }
    }

    /// As [`Worker::drain`], over an application's own client.
    pub async fn drain_client<B: Backend, T: ChangeStream<B>>(
        &mut self,
        client: &Client<B, T>,
    ) -> Result<usize, WorkerError> {
        client.check().await?;
        let mut refreshed = 0;
        loop {
            let changes = client.store().changes(client.deployment(), self.position()).await?;
            let due = changes.refreshes(&client.deployment().executor);
            for refresh in &due {
                client.refresh(refresh).await?;
            }
            (self.position, refreshed) = (Some(changes.position), refreshed + due.len());
            if !changes.more {
                return Ok(refreshed);
            }
        }
    }
}
