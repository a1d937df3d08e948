//! What each engine's driver provides.

use std::time::Duration;

use nosql_model_core::backend::{Backend, CodecError};
use nosql_model_core::request::{Request, Store, StoreError};
use nosql_model_core::structure::{Row, Schema};
use nosql_model_core::value::Timestamp;

use crate::{Changes, Measurements, Stock, Units};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A place on a server that nothing else uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sandbox {
    /// The server. It may hold a password, so it is never printed.
    pub url: String,
    /// The database, keyspace, or table or key prefix: lower-case letters, digits and `_`, at most 24 of them.
    /// On DynamoDB and Redis it can be empty, for no prefix, but then nothing can be created or removed as a whole.
    pub name: String,
    /// How long to wait for any one response, and for a failure to pass.
    pub timeout: Duration,
    /// Whether to pay more for a write so that it can be sent again after any failure. DynamoDB then makes a lone
    /// guarded write or increment a transaction, at twice the units. It is off where work is measured.
    pub exactly_once: bool,
}

impl Sandbox {
    /// The place called `name` on the server at `url`.
    pub fn new(url: impl Into<String>, name: impl Into<String>) -> Self {
        Self { url: url.into(), name: name.into(), timeout: DEFAULT_TIMEOUT, exactly_once: true }
    }
}

/// A connection that carries one layout's commands, inside one [`Sandbox`]. Several may share the sandbox.
pub trait Driver: Store + Sized + Send {
    /// The backend whose commands it carries.
    type Backend: Backend;

    /// Connects, and creates nothing.
    fn connect(
        sandbox: &Sandbox,
        schema: &Schema,
        codec: &<Self::Backend as Backend>::Codec,
    ) -> Result<Self, LiveError>;

    /// Creates the sandbox and the layout's schema in it, and waits until they are usable.
    /// Fails with [`LiveError::Taken`], and changes nothing, if the name is in use.
    fn create(&mut self) -> Result<(), LiveError>;

    /// Removes the sandbox, and nothing else, however far [`Driver::create`] got.
    fn remove(&mut self) -> Result<(), LiveError>;

    /// Waits until the indexes that lag have caught up.
    fn settle(&mut self) -> Result<(), LiveError>;

    /// Asks the engine how it serves a request that only reads, and says each way in which that departs from the
    /// plan: a scan, a blocking sort, far more examined than returned.
    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError>;

    /// What was updated in watched structures after `position`; with none, since their creation. By default the
    /// backend has no streams.
    fn changes(&mut self, _position: Option<&str>) -> Result<Changes, LiveError> {
        Ok(Changes::default())
    }

    /// Stores `stock` in the empty sandbox, and asks the engine what it takes. Only a driver that has
    /// [`Driver::units`] needs to leave the rows there.
    #[doc(hidden)]
    fn measure(&mut self, _stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        Ok(Measurements::missing("sizes: this driver measures none"))
    }

    /// The units that the engine has billed since this was last asked; `None` if it bills none.
    #[doc(hidden)]
    fn units(&mut self) -> Option<Units> {
        None
    }

    /// Changes a binding to one that takes as much room as it does inside `sandbox`.
    #[doc(hidden)]
    fn as_stored(_sandbox: &Sandbox, _binding: &mut <Self::Backend as Backend>::Binding) {}
}

/// One page of a structure's rows.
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

/// A failure to work with a server.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LiveError {
    /// The URL can't be used.
    #[error("bad URL: {0}")]
    Url(String),
    /// The server did not answer.
    #[error("the engine can't be reached: {0}")]
    Unreachable(String),
    /// The sandbox's name is in use.
    #[error("`{0}` already exists on the server")]
    Taken(String),
    /// The server refused a command, or its response made no sense.
    #[error("the engine failed: {0}")]
    Engine(String),
}

impl LiveError {
    /// For a kind of command that is newer than its driver.
    #[cfg(any(feature = "mongo", feature = "dynamo"))]
    pub(crate) fn unknown<T>(_command: &T) -> Self {
        Self::Engine(format!("this driver doesn't know that kind of {}", std::any::type_name::<T>()))
    }

    /// The same, of a write that is not sent again.
    #[cfg(any(feature = "dynamo", feature = "redis"))]
    pub(crate) fn of_unknown_outcome(mut self) -> Self {
        *self.text() += "; the write may have been applied, so it was not sent again";
        self
    }

    pub(crate) fn text(&mut self) -> &mut String {
        let (Self::Url(text) | Self::Unreachable(text) | Self::Taken(text) | Self::Engine(text)) = self;
        text
    }

    pub(crate) fn from_store(error: StoreError) -> Self {
        error.downcast().map_or_else(|error| Self::Engine(error.to_string()), |error| *error)
    }
}

impl From<CodecError> for LiveError {
    fn from(error: CodecError) -> Self {
        Self::Engine(error.to_string())
    }
}

/// What a blocking driver runs its async client on.
#[cfg(feature = "driver")]
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, LiveError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| LiveError::Unreachable(format!("no async runtime: {error}")))
}

/// Sends commands side by side. Every one runs to its end, so that none is still on its way after an error.
#[cfg(feature = "driver")]
pub(crate) async fn send_each<C, R, F: Future<Output = Result<R, LiveError>>>(
    mut commands: Vec<C>,
    most_at_once: usize,
    mut send: impl FnMut(C) -> F,
) -> Result<Vec<R>, LiveError> {
    use futures_util::{StreamExt, stream};

    // Most rounds have one command, which needs no queue.
    if commands.len() == 1
        && let Some(only) = commands.pop()
    {
        return Ok(vec![send(only).await?]);
    }
    stream::iter(commands).map(send).buffered(most_at_once).collect::<Vec<_>>().await.into_iter().collect()
}
