//! The MongoDB driver. It needs a replica set or a sharded cluster.

mod changes;
mod convert;
mod explain;
mod ledger;
#[cfg(feature = "data")]
mod maintenance;
mod measure;
mod retryable;
mod scan;
mod send;
mod server;
#[cfg(feature = "data")]
mod survey;

use std::time::Duration;

use futures_util::FutureExt;
use mongodb::Database;
use mongodb::bson::doc;
use nosql_model_core::Deployment;
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::runtime::Transport;
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;
use nosql_model_mongo::{Command, Mongo, MongoCodec, Response, Statement};
use tokio::runtime::Runtime;

#[cfg(feature = "data")]
pub(crate) use self::survey::survey;
use crate::driver::{DEFAULT_TIMEOUT, runtime};
use crate::{ChangeStream, Changes, Driver, LiveError, Measurements, Sandbox, Stock, stream};
use changes::Watched;
use server::{Server, code, failure};

/// The collection that marks a database as a sandbox. No layout can have this name.
const MARKER: &str = "nosql-model.sandbox";
const CONCURRENT_COMMANDS: usize = 16;
const DUPLICATE_KEY: i32 = 11000;
/// NamespaceNotFound, IndexNotFound and NamespaceExists.
const MADE_ALREADY: [i32; 3] = [26, 27, 48];

/// Carries one layout's commands to a database of its own.
pub struct MongoDriver {
    server: Server,
    codec: MongoCodec,
    schema: Schema,
    /// Set once the name has turned out to be someone else's.
    is_taken: bool,
    runtime: Runtime,
}

/// Carries commands over your application's own client.
///
/// Transactions need a replica set or a sharded cluster. Reads go to the primary. Leave the client's
/// `retryWrites` on: without it, a sharded cluster can lose a write while a chunk moves.
///
/// ```no_run
/// use nosql_model::runtime::{Client, Deployment};
/// use nosql_model_live::mongo::MongoTransport;
///
/// # fn connect(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let saved = std::fs::read_to_string("design/mongo/deployment.json")?;
/// let shop = Client::<nosql_model::Mongo, _>::new(Deployment::from_json(&saved)?, MongoTransport::new(client.database("shop")));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct MongoTransport(Server);

impl MongoTransport {
    /// A transport to a database that has the layout's schema. It waits a minute for a response.
    pub fn new(database: Database) -> Self {
        Self(Server { database, timeout: DEFAULT_TIMEOUT })
    }

    /// Waits this long for any one response.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Server { timeout, ..self.0 })
    }
}

// The futures are boxed, or an application's own would nest too deeply to compile.
impl Transport for MongoTransport {
    type Backend = Mongo;

    async fn wait(&self, pause: std::time::Duration) {
        tokio::time::sleep(pause).await;
    }

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.0.send_all(commands).boxed().await?)
    }

    async fn ledger(&self, _: &MongoCodec) -> Result<Vec<String>, StoreError> {
        Ok(self.0.ledger().boxed().await?)
    }
}

impl ChangeStream<Mongo> for MongoTransport {
    async fn changes(&self, deployment: &Deployment<Mongo>, position: Option<&str>) -> Result<Changes, LiveError> {
        stream::changes(&Watched(&self.0, &deployment.codec), deployment.executor.schema(), position).boxed().await
    }
}

impl Server {
    /// Whether we got the database. Of two who try at once, only one can insert the marker's document.
    async fn claim(&self) -> Result<bool, LiveError> {
        if !self.collections().await?.is_empty() {
            return Ok(false);
        }
        let marker = self.collection(MARKER);
        let insert = marker.insert_one(doc! { "_id": "sandbox" });
        self.timed(async { insert.await.map(|_| true).or_else(|error| retryable::duplicate(error).map(|_| false)) })
            .await
    }

    /// Changes the schema, unless that has been done. An index takes as long to build as its collection is big, so
    /// there is no time limit.
    async fn execute(&self, statement: &Statement) -> Result<(), LiveError> {
        let (database, command) = match statement {
            Statement::Command(command) => (self.database.clone(), convert::to_driver(command)?),
            Statement::Shard { collection, key } => {
                let namespace = format!("{}.{collection}", self.database.name());
                let command = doc! { "shardCollection": namespace, "key": convert::to_driver(key)? };
                (self.database.client().database("admin"), command)
            }
            unknown => return Err(LiveError::unknown(unknown)),
        };
        match self.patiently(|| database.run_command(command.clone())).await {
            Err(error) if !code(&error).is_some_and(|code| MADE_ALREADY.contains(&code)) => Err(failure(error)),
            _ => Ok(()),
        }
    }
}

impl Store for MongoDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.codec.answer(requests, now, |commands| Ok(self.runtime.block_on(self.server.send_all(commands))?))
    }

    fn rehearse(&mut self, request: &Request, now: Timestamp) -> Result<(), StoreError> {
        Ok(self.codec.encode(request, now).map(drop)?)
    }

    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        Ok(self.runtime.block_on(self.server.ledger())?)
    }
}

impl Driver for MongoDriver {
    type Backend = Mongo;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &MongoCodec) -> Result<Self, LiveError> {
        let runtime = runtime()?;
        let server = runtime.block_on(Server::open(sandbox))?;
        Ok(Self { server, codec: codec.clone(), schema: schema.clone(), is_taken: false, runtime })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        self.is_taken = !self.runtime.block_on(self.server.claim())?;
        if self.is_taken {
            return Err(LiveError::Taken(self.server.database.name().to_owned()));
        }
        self.runtime.block_on(async {
            for statement in self.codec.statements() {
                self.server.execute(&statement).await?;
            }
            self.server.record(&self.codec.first_entry()).await.map(drop)
        })
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        self.runtime.block_on(async {
            if !self.is_taken && self.server.collections().await?.iter().any(|name| name == MARKER) {
                self.server.run(doc! { "dropDatabase": 1 }).await?;
            }
            Ok(())
        })
    }

    /// An index changes with its document, so none lags.
    fn settle(&mut self) -> Result<(), LiveError> {
        Ok(())
    }

    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        let expected = explain::Expected::of(request, self.codec.scatters(request));
        let mut departures = Vec::new();
        for command in self.codec.encode(request, now)? {
            departures.extend(self.runtime.block_on(self.server.inspect(&command, &expected))?);
        }
        Ok(departures)
    }

    fn measure(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.measure_collections(stock)
    }

    fn changes(&mut self, position: Option<&str>) -> Result<Changes, LiveError> {
        self.runtime.block_on(stream::changes(&Watched(&self.server, &self.codec), &self.schema, position))
    }
}
