//! The DynamoDB driver. A sandbox is the tables whose names begin with its name and a dot.
//!
//! [`DynamoDriver`] speaks plain HTTP only. A loopback server gets fixed dummy credentials; any other gets those in
//! `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`, and the region in `AWS_REGION`.

mod connection;
mod convert;
mod inspect;
#[cfg(feature = "data")]
mod keep;
mod reads;
mod streams;
mod tables;
mod weigh;
mod writes;

use std::time::Duration;

use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::runtime::Transport;
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;
use nosql_model_dynamo::{Command, Dynamo, DynamoCodec, Operation, Response};
use tokio::runtime::Runtime;

use crate::driver::{DEFAULT_TIMEOUT, send_each};
use crate::{Driver, LiveError, Measurements, Sandbox, Stock, Units};
use connection::Connection;
use reads::Pages;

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
    /// How many columns each structure has.
    #[cfg(feature = "data")]
    widths: Vec<usize>,
    /// Whether `create` found the sandbox in use, so that its tables are someone else's.
    is_foreign: bool,
}

/// Carries commands over your application's own client, with its endpoint, credentials and TLS.
///
/// Writes are sent without the SDK's retries, which could add an increment twice. Throttled calls are sent again.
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
pub struct DynamoTransport(Connection);

impl DynamoTransport {
    /// A transport to the layout's tables, which exist. It waits out throttling for a minute.
    pub fn new(client: aws_sdk_dynamodb::Client) -> Self {
        Self(Connection::over(client, String::new(), DEFAULT_TIMEOUT))
    }

    /// Puts this and a dot before each table's name, as a [`Sandbox`] does.
    #[must_use]
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.0.sandbox = prefix.into();
        self
    }

    /// Waits out throttling for this long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }
}

impl Transport for DynamoTransport {
    type Backend = Dynamo;

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.0.send_all(commands).await?)
    }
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
            Operation::PutItem(input) => self.put(input).await,
            Operation::UpdateItem(input) => self.update(input).await,
            Operation::DeleteItem(input) => self.delete(input).await,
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
}

impl Driver for DynamoDriver {
    type Backend = Dynamo;

    fn connect(sandbox: &Sandbox, _schema: &Schema, codec: &DynamoCodec) -> Result<Self, LiveError> {
        let (connection, streams, is_loopback) = Connection::open(sandbox)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
        let runtime = runtime.map_err(|error| LiveError::Unreachable(format!("no async runtime: {error}")))?;
        runtime.block_on(connection.sandbox_tables())?;
        Ok(Self {
            connection,
            streams,
            is_loopback,
            codec: codec.clone(),
            runtime,
            #[cfg(feature = "data")]
            widths: _schema.structures().map(|(_, structure)| structure.shape.columns.len()).collect(),
            is_foreign: false,
        })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        let created = self.runtime.block_on(self.connection.create_tables(self.codec.tables()));
        self.is_foreign = matches!(created, Err(LiveError::Taken(_)));
        created
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        if self.is_foreign || self.connection.sandbox.is_empty() {
            Ok(())
        } else {
            self.runtime.block_on(self.connection.remove_tables(self.codec.tables()))
        }
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        // An emulator writes its indexes with the item.
        if !self.is_loopback && self.codec.tables().iter().any(|table| !table.indexes.is_empty()) {
            std::thread::sleep(REMOTE_INDEX_LAG);
        }
        Ok(())
    }

    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        let commands = self.codec.encode(request, now).map_err(|error| LiveError::Engine(error.to_string()))?;
        let mut departures = Vec::new();
        for command in commands {
            departures.extend(self.runtime.block_on(self.connection.inspect(command.operation))?);
        }
        Ok(departures)
    }

    fn weigh(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.weigh_items(stock)
    }

    fn units(&mut self) -> Option<Units> {
        Some(std::mem::take(&mut *self.connection.billed()))
    }

    fn changes(&mut self, position: Option<&str>) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        self.runtime.block_on(self.connection.changes(&self.streams, &self.codec, position))
    }
}
