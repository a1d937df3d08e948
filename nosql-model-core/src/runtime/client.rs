//! Calling patterns from async code, on any runtime.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::{Command, Deployment, FromValue, Response};
use crate::backend::Backend;
use crate::execute::call::{Call, Outcome, Page, Receipt, Record};
use crate::execute::{Execution, ExecutionError, Progress, Refresh, Written};
use crate::model::value::{Timestamp, Value};
use crate::storage::codec::{Codec, Round};
use crate::storage::memory::MemoryStore;
use crate::storage::request::{Reply, Request, Store, StoreError};

/// Carries commands over a driver's client. The crate `nosql-model-live` has one for each engine's usual driver.
pub trait Transport: Sync {
    /// The backend whose commands it carries.
    type Backend: Backend;

    /// A response to each command, in order. They may be sent at once. A write whose outcome is unknown must not be
    /// sent again.
    fn send(
        &self,
        commands: Vec<Command<Self::Backend>>,
    ) -> impl Future<Output = Result<Vec<Response<Self::Backend>>, StoreError>> + Send;

    /// The text of each entry of the store's [ledger](crate::ledger), oldest first. By default it reads none, so a
    /// client takes the layout on trust.
    fn ledger(
        &self,
        _codec: &<Self::Backend as Backend>::Codec,
    ) -> impl Future<Output = Result<Vec<String>, StoreError>> + Send {
        async { Ok(Vec::new()) }
    }

    /// Waits before a write that keeps meeting others is tried again. By default it doesn't, as core has no timer.
    fn wait(&self, _pause: Duration) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// What a [`Client`] runs on: any [`Transport`], or any blocking [`Store`] in a [`Mutex`].
pub trait AsyncStore<B: Backend>: Sync {
    /// A reply to each request of one round, in order.
    fn answer(
        &self,
        codec: &B::Codec,
        requests: &[Request],
        now: Timestamp,
    ) -> impl Future<Output = Result<Vec<Reply>, StoreError>> + Send;

    /// As [`Transport::ledger`].
    fn ledger(&self, _codec: &B::Codec) -> impl Future<Output = Result<Vec<String>, StoreError>> + Send {
        async { Ok(Vec::new()) }
    }

    /// As [`Transport::wait`].
    fn wait(&self, _pause: Duration) -> impl Future<Output = ()> + Send {
        async {}
    }
}

impl<B: Backend<Codec: Sync>, T: Transport<Backend = B>> AsyncStore<B> for T
where
    Command<B>: Send,
{
    async fn answer(&self, codec: &B::Codec, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let (round, commands) = Round::encode(codec, requests, now)?;
        Ok(round.decode(codec, requests, self.send(commands).await?)?)
    }

    async fn ledger(&self, codec: &B::Codec) -> Result<Vec<String>, StoreError> {
        Transport::ledger(self, codec).await
    }

    async fn wait(&self, pause: Duration) {
        Transport::wait(self, pause).await;
    }
}

impl<B: Backend<Codec: Sync>, S: Store + Send> AsyncStore<B> for Mutex<S> {
    async fn answer(&self, _: &B::Codec, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.lock().unwrap_or_else(PoisonError::into_inner).answer(requests, now)
    }

    async fn ledger(&self, _: &B::Codec) -> Result<Vec<String>, StoreError> {
        self.lock().unwrap_or_else(PoisonError::into_inner).ledger()
    }
}

/// A store for an application's tests, which needs no engine.
pub type InMemory = Mutex<MemoryStore>;

/// Calls a deployment's patterns on a store. Any number of tasks may share one.
///
/// Before its first call it reads the store's [ledger](crate::ledger), and refuses data that has another layout.
/// A call that is dropped before it ends is like one whose process died: what it had sent may have been applied.
///
/// ```
/// use nosql_model::call::Record;
/// use nosql_model::runtime::{Call, Client, Outcome};
/// use nosql_model::{Deployment, Designer, Modeler, Mongo};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let client = Client::in_memory(Deployment::<Mongo>::from_design(&Designer::<Mongo>::new().design(&model)?)?);
/// # pollster::block_on(async {
/// assert_eq!(client.write("post", &Call::new().value("id", 7).value("text", "Hello")).await?, Outcome::Applied);
/// let note: Record = client.get("note", &Call::new().parameter("id", 7)).await?;
/// assert_eq!(note["text"], "Hello".into());
/// # Ok::<(), nosql_model::runtime::ExecutionError>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Client<B: Backend, S> {
    deployment: Arc<Deployment<B>>,
    store: S,
    clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
    has_worker: bool,
    is_admitted: AtomicBool,
}

impl<B: Backend, S> std::fmt::Debug for Client<B, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("deployment", &self.deployment).finish_non_exhaustive()
    }
}

impl<B: Backend<Codec: Sync>> Client<B, InMemory> {
    /// A client of an empty store in memory.
    pub fn in_memory(deployment: impl Into<Arc<Deployment<B>>>) -> Self {
        let deployment = deployment.into();
        let store = MemoryStore::for_engine(deployment.executor.schema(), &deployment.backend);
        Self::new(deployment, Mutex::new(store))
    }
}

impl<B: Backend, S: AsyncStore<B>> Client<B, S> {
    /// A client of a store that already has the layout's schema.
    pub fn new(deployment: impl Into<Arc<Deployment<B>>>, store: S) -> Self {
        let (deployment, is_admitted) = (deployment.into(), AtomicBool::new(false));
        Self { deployment, store, clock: Box::new(Timestamp::now), has_worker: false, is_admitted }
    }

    /// Tells the time, by which records expire, with this in place of the system's clock.
    #[must_use]
    pub fn clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// Leaves the copies whose propagation is `stream` to a worker that you run. Otherwise each write refreshes them
    /// before it returns.
    #[must_use]
    pub fn with_worker(self) -> Self {
        Self { has_worker: true, ..self }
    }

    /// The layout and plans that it runs.
    pub fn deployment(&self) -> &Deployment<B> {
        &self.deployment
    }

    /// The store or transport that it runs on.
    pub fn store(&self) -> &S {
        &self.store
    }

    /// Refuses data that has another layout. The first call does this anyway; do it yourself to fail at start-up.
    pub async fn check(&self) -> Result<(), ExecutionError> {
        if !self.is_admitted.load(Ordering::Relaxed) {
            let ledger = self.store.ledger(&self.deployment.codec).await.map_err(ExecutionError::Store)?;
            self.deployment.check_ledger(&ledger)?;
            self.is_admitted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// One page of a read, as [`Record`](crate::call::Record)s or as a type of your own.
    pub async fn read<R: FromValue>(&self, name: &str, call: &Call) -> Result<Page<R>, ExecutionError> {
        let now = (self.clock)();
        let reading = self.deployment.executor.start_read(name, call, now, |columns, page| (columns, page))?;
        let (columns, Page { records, next }) = self.run(reading, now).await?;
        let records = records.into_iter().map(|row| R::from_row(columns, row)).collect::<Result<_, _>>();
        let unexpected = |problem| ExecutionError::UnexpectedRow { read: name.to_owned(), problem };
        Ok(Page { records: records.map_err(|error| unexpected(error.to_string()))?, next })
    }

    /// The row of a read that has at most one.
    pub async fn find<R: FromValue>(&self, name: &str, call: &Call) -> Result<Option<R>, ExecutionError> {
        let mut records = self.read(name, call).await?.records;
        if records.len() > 1 {
            let problem = format!("there are {} rows, where at most one was expected", records.len());
            return Err(ExecutionError::UnexpectedRow { read: name.to_owned(), problem });
        }
        Ok(records.pop())
    }

    /// The row of a read that always has one, as aggregates with no `group_by` do.
    pub async fn get<R: FromValue>(&self, name: &str, call: &Call) -> Result<R, ExecutionError> {
        let missing = || ExecutionError::UnexpectedRow { read: name.to_owned(), problem: "there is none".to_owned() };
        self.find(name, call).await?.ok_or_else(missing)
    }

    /// Makes a write, or runs one of the model's [loaders](crate::Model::loaders).
    pub async fn write(&self, name: &str, call: &Call) -> Result<Outcome, ExecutionError> {
        self.apply::<Record>(name, call).await.map(|receipt| receipt.outcome)
    }

    /// Makes a write, and tells how many records it changed and what it returns of them.
    pub async fn apply<R: FromValue>(&self, name: &str, call: &Call) -> Result<Receipt<R>, ExecutionError> {
        let now = (self.clock)();
        self.conclude(name, self.run(self.deployment.executor.write(name, call, now)?, now).await?).await
    }

    /// Makes a write for each of several calls, [side by side](crate::execute::Executor::write_batch). After the outer
    /// error, any of them may have been applied, unless it is a bad call.
    pub async fn batch<R: FromValue>(
        &self,
        name: &str,
        calls: &[Call],
    ) -> Result<Vec<Result<Receipt<R>, ExecutionError>>, ExecutionError> {
        let (now, mut receipts) = ((self.clock)(), Vec::new());
        for written in self.run(self.deployment.executor.write_batch(name, calls, now)?, now).await? {
            receipts.push(async { self.conclude(name, written?).await }.await);
        }
        Ok(receipts)
    }

    async fn conclude<R: FromValue>(&self, name: &str, written: Written) -> Result<Receipt<R>, ExecutionError> {
        for refresh in written.deferred.iter().filter(|_| !self.has_worker) {
            let refreshed = self.refresh(refresh).await;
            refreshed.map_err(|error| ExecutionError::PartlyApplied(format!("copies were not refreshed: {error}")))?;
        }
        let receipt = written.receipt.map(|record| R::from_value(Value::Map(record)));
        receipt.map_err(|error| ExecutionError::UnexpectedRow { read: name.to_owned(), problem: error.to_string() })
    }

    /// Recomputes a record's streamed copies from its home, as a worker does.
    pub async fn refresh(&self, refresh: &Refresh) -> Result<(), ExecutionError> {
        let now = (self.clock)();
        self.run(self.deployment.executor.refresh(refresh, now)?, now).await
    }

    async fn run<T>(&self, mut execution: Execution<'_, T>, now: Timestamp) -> Result<T, ExecutionError> {
        self.check().await?;
        let mut replies = Vec::new();
        loop {
            let requests = match execution.resume(replies)? {
                Progress::Done(result) => return Ok(result),
                Progress::Requests(requests) => requests,
            };
            if let Some(promised) = execution.promised() {
                self.deployment.codec.encode(&promised, now).map_err(|error| ExecutionError::Store(error.into()))?;
            }
            if let Some(pause) = execution.pause() {
                self.store.wait(pause).await;
            }
            replies = self.store.answer(&self.deployment.codec, &requests, now).await.map_err(ExecutionError::Store)?;
        }
    }
}
