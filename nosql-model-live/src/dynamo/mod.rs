//! The DynamoDB driver. A sandbox is the tables whose names begin with its name and a dot.
//!
//! A loopback server gets fixed dummy credentials, and any other those that the AWS SDK usually finds.

mod connection;
mod convert;
mod endpoint;
mod inspect;
mod ledger;
#[cfg(feature = "data")]
mod maintenance;
mod measure;
mod reads;
mod scan;
mod streams;
#[cfg(feature = "data")]
mod survey;
mod tables;
mod writes;

use std::time::Duration;

use futures_util::FutureExt;
use nosql_model_core::Deployment;
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::runtime::Transport;
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;
use nosql_model_dynamo::{Action, Command, Dynamo, DynamoCodec, Operation, Response};
use tokio::runtime::Runtime;

#[cfg(feature = "data")]
pub(crate) use self::survey::survey;
use crate::driver::{DEFAULT_TIMEOUT, runtime, send_each};
use crate::{ChangeStream, Changes, Driver, LiveError, Measurements, Sandbox, Stock, Units, stream};
use connection::Connection;
use endpoint::Clients;
use reads::Pages;
use streams::Watched;

/// The most commands in flight.
const CONCURRENCY: usize = 16;
/// DynamoDB doesn't say when a GSI has caught up; it usually takes a fraction of a second.
const REMOTE_INDEX_LAG: Duration = Duration::from_secs(2);

/// Carries a layout's commands to DynamoDB, or to an emulator of it.
pub struct DynamoDriver {
    connection: Connection,
    streams: aws_sdk_dynamodbstreams::Client,
    is_loopback: bool,
    codec: DynamoCodec,
    runtime: Runtime,
    schema: Schema,
    name: String,
    /// Whether `create` found the sandbox in use, so that its tables are someone else's.
    is_foreign: bool,
}

/// Carries commands over your application's own client, with its endpoint, credentials and TLS.
///
/// It does its own retries in place of the SDK's, which could add an increment twice.
///
/// ```no_run
/// use nosql_model::runtime::{Client, Deployment};
/// use nosql_model_live::dynamo::DynamoTransport;
///
/// # fn connect(client: aws_sdk_dynamodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let saved = std::fs::read_to_string("design/dynamo/deployment.json")?;
/// let shop = Client::<nosql_model::Dynamo, _>::new(Deployment::from_json(&saved)?, DynamoTransport::new(client));
/// # Ok(()) }
/// ```
pub struct DynamoTransport {
    connection: Connection,
    streams: Option<aws_sdk_dynamodbstreams::Client>,
}

impl DynamoTransport {
    /// A transport to the layout's tables, which exist. It waits out throttling and failures for a minute.
    pub fn new(client: aws_sdk_dynamodb::Client) -> Self {
        Self { connection: Connection::over(&client, DEFAULT_TIMEOUT), streams: None }
    }

    /// Puts this before each table's name, as the scripts do with `TABLE_PREFIX`.
    #[must_use]
    pub fn table_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.connection.prefix = prefix.into();
        self
    }

    /// Puts this and a dot before each table's name, as a [`Sandbox`] does.
    #[must_use]
    pub fn prefix(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.table_prefix(if name.is_empty() { name } else { name + "." })
    }

    /// Waits out throttling and failures for this long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.connection.timeout = timeout;
        self
    }

    /// Sends a lone guarded write or increment as a transaction, at twice the units. DynamoDB then knows it when it
    /// comes again, so its outcome is never unknown after a 500 or a lost response.
    #[must_use]
    pub fn exactly_once(mut self) -> Self {
        self.connection.exactly_once = true;
        self
    }

    /// Lets a [`Worker`](crate::Worker) follow the tables' streams with this client.
    #[must_use]
    pub fn streams(self, client: aws_sdk_dynamodbstreams::Client) -> Self {
        Self { streams: Some(client), ..self }
    }
}

// The futures are boxed, or an application's own would nest too deeply to compile.
impl Transport for DynamoTransport {
    type Backend = Dynamo;

    async fn wait(&self, pause: std::time::Duration) {
        tokio::time::sleep(pause).await;
    }

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.connection.send_all(commands).boxed().await?)
    }

    async fn ledger(&self, codec: &DynamoCodec) -> Result<Vec<String>, StoreError> {
        Ok(self.connection.ledger(codec).boxed().await?)
    }
}

impl ChangeStream<Dynamo> for DynamoTransport {
    async fn changes(&self, deployment: &Deployment<Dynamo>, position: Option<&str>) -> Result<Changes, LiveError> {
        let missing = || LiveError::Engine("give the transport a client of the streams, with `streams`".to_owned());
        let (streams, codec) = (self.streams.as_ref().ok_or_else(missing)?, &deployment.codec);
        let watched = Watched { connection: &self.connection, streams, codec };
        let changes = stream::changes(&watched, deployment.executor.schema(), position).boxed().await?;
        if !changes.rows.is_empty() && has_indexes(codec) {
            tokio::time::sleep(REMOTE_INDEX_LAG).await;
        }
        Ok(changes)
    }
}

fn has_indexes(codec: &DynamoCodec) -> bool {
    codec.tables().iter().any(|table| !table.indexes.is_empty())
}

impl Connection {
    async fn send_all(&self, commands: Vec<Command>) -> Result<Vec<Response>, LiveError> {
        send_each(commands, CONCURRENCY, |command| async move { self.send(&command).await }).await
    }

    async fn send(&self, command: &Command) -> Result<Response, LiveError> {
        let billed = |pages: Pages| {
            self.bill_reads(pages.units);
            pages
        };
        match &command.operation {
            Operation::GetItem(input) => Ok(billed(self.get(input).await?).into_items()),
            Operation::BatchGetItem { request_items } => Ok(billed(self.batch_get(request_items).await?).into_items()),
            Operation::Query(input) if input.select.is_some() => {
                Ok(Response::Count(billed(self.query(input).await?).returned))
            }
            Operation::Query(input) => Ok(billed(self.query(input).await?).into_items()),
            Operation::Scan(input) => Ok(billed(self.scan(input).await?).into_items()),
            Operation::PutItem(input) => self.write(Action::Put(input.clone())).await,
            Operation::UpdateItem(input) => self.write(Action::Update(input.clone())).await,
            Operation::DeleteItem(input) => self.write(Action::Delete(input.clone())).await,
            Operation::BatchWriteItem { request_items } => self.batch_write(request_items).await,
            Operation::TransactWriteItems { transact_items } => {
                self.transact(transact_items, &command.drop_if_missing).await
            }
            unknown => Err(LiveError::unknown(unknown)),
        }
    }
}

impl Store for DynamoDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.codec.answer(requests, now, |commands| Ok(self.runtime.block_on(self.connection.send_all(commands))?))
    }

    fn rehearse(&mut self, request: &Request, now: Timestamp) -> Result<(), StoreError> {
        Ok(self.codec.encode(request, now).map(drop)?)
    }

    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        Ok(self.runtime.block_on(self.connection.ledger(&self.codec))?)
    }
}

impl Driver for DynamoDriver {
    type Backend = Dynamo;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &DynamoCodec) -> Result<Self, LiveError> {
        let runtime = runtime()?;
        let Clients { tables, streams, is_loopback } = runtime.block_on(Clients::new(sandbox))?;
        let mut connection = Connection::over(&tables, sandbox.timeout);
        connection.exactly_once = sandbox.exactly_once;
        runtime.block_on(connection.enter(&sandbox.name, codec.tables()))?;
        let (codec, schema, name) = (codec.clone(), schema.clone(), sandbox.name.clone());
        Ok(Self { connection, streams, is_loopback, codec, runtime, schema, name, is_foreign: false })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        let created = self.runtime.block_on(self.connection.create_tables(&self.name, self.codec.tables()));
        self.is_foreign = matches!(created, Err(LiveError::Taken(_)));
        created?;
        self.runtime.block_on(self.connection.record(&self.codec, &self.codec.first_entry())).map(drop)
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        if self.is_foreign || self.name.is_empty() {
            Ok(())
        } else {
            self.runtime.block_on(self.connection.remove_tables(self.codec.tables()))
        }
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        // An emulator writes its indexes with the item.
        if !self.is_loopback && has_indexes(&self.codec) {
            std::thread::sleep(REMOTE_INDEX_LAG);
        }
        Ok(())
    }

    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        let commands = self.codec.encode(request, now)?;
        let mut departures = Vec::new();
        for command in commands {
            departures.extend(self.runtime.block_on(self.connection.inspect(command.operation))?);
        }
        Ok(departures)
    }

    fn measure(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.measure_items(stock)
    }

    fn units(&mut self) -> Option<Units> {
        Some(std::mem::take(&mut *self.connection.billed()))
    }

    fn changes(&mut self, position: Option<&str>) -> Result<Changes, LiveError> {
        let watched = Watched { connection: &self.connection, streams: &self.streams, codec: &self.codec };
        self.runtime.block_on(stream::changes(&watched, &self.schema, position))
    }
}
