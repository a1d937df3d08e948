//! The DynamoDB driver. A sandbox is the tables whose names begin with its name and a dot.
//!
//! It speaks plain HTTP only. A loopback server gets fixed dummy credentials; any other gets those in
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

use futures_util::{StreamExt, stream};
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;
use nosql_model_dynamo::{Command, Dynamo, DynamoCodec, Operation, Response};
use tokio::runtime::Runtime;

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
    codec: DynamoCodec,
    runtime: Runtime,
    /// How many columns each structure has.
    #[cfg(feature = "data")]
    widths: Vec<usize>,
    /// Whether `create` found the sandbox in use, so that its tables are someone else's.
    is_foreign: bool,
}

impl Connection {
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
        }
    }
}

impl Store for DynamoDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let commands = requests.iter().map(|request| self.codec.encode(request, now)).collect::<Result<Vec<_>, _>>()?;
        let sent = stream::iter(commands.iter().flatten()).map(|command| self.connection.send(command));
        // Every command runs to its end, so that none is still on its way after an error.
        let mut responses = self.runtime.block_on(sent.buffered(CONCURRENCY).collect::<Vec<_>>()).into_iter();
        let reply = |(request, commands): (&Request, &Vec<Command>)| {
            let responses = responses.by_ref().take(commands.len()).collect::<Result<_, _>>()?;
            Ok(self.codec.decode(request, responses)?)
        };
        requests.iter().zip(&commands).map(reply).collect()
    }
}

impl Driver for DynamoDriver {
    type Backend = Dynamo;

    fn connect(sandbox: &Sandbox, _schema: &Schema, codec: &DynamoCodec) -> Result<Self, LiveError> {
        let connection = Connection::new(sandbox)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
        let runtime = runtime.map_err(|error| LiveError::Unreachable(format!("no async runtime: {error}")))?;
        runtime.block_on(connection.sandbox_tables())?;
        Ok(Self {
            connection,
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
        if !self.connection.is_loopback && self.codec.tables().iter().any(|table| !table.indexes.is_empty()) {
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
        Some(self.connection.billed.take())
    }

    fn changes(&mut self, position: Option<&str>) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        self.runtime.block_on(self.connection.changes(&self.codec, position))
    }
}
