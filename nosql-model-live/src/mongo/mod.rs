//! The MongoDB driver. It needs a replica set or a sharded cluster.

mod changes;
mod convert;
mod explain;
#[cfg(feature = "data")]
mod keep;
mod send;
mod weigh;

use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, ReadPreference, SelectionCriteria};
use mongodb::{Client, Database};
use nosql_model_core::backend::{Codec, CodecError};
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::runtime::Transport;
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;
use nosql_model_mongo::{Command, Mongo, MongoCodec, Response, Statement};
use tokio::runtime::Runtime;

use crate::driver::DEFAULT_TIMEOUT;
use crate::{Driver, LiveError, Measurements, Sandbox, Stock};

/// The collection that marks a database as a sandbox. No layout can have this name.
const MARKER: &str = "nosql-model.sandbox";
const LONGEST_CONNECT: Duration = Duration::from_secs(10);
const DUPLICATE_KEY: i32 = 11000;
/// Whatever the client prefers: a secondary may lack what a write has to read.
const PRIMARY: SelectionCriteria = SelectionCriteria::ReadPreference(ReadPreference::Primary);

/// Carries one layout's commands to a database of its own.
pub struct MongoDriver {
    server: Server,
    codec: MongoCodec,
    #[cfg(feature = "data")]
    schema: Schema,
    /// Set once the name has turned out to be someone else's.
    is_taken: bool,
    runtime: Runtime,
}

/// Carries commands over your application's own client.
///
/// Transactions need a replica set or a sharded cluster. Reads go to the primary.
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
        Self(Server { client: database.client().clone(), database, timeout: DEFAULT_TIMEOUT })
    }

    /// Waits this long for any one response.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Server { timeout, ..self.0 })
    }
}

impl Transport for MongoTransport {
    type Backend = Mongo;

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.0.send_all(commands).await?)
    }
}

#[derive(Clone, Debug)]
struct Server {
    client: Client,
    database: Database,
    timeout: Duration,
}

impl Server {
    async fn timed<T>(&self, work: impl IntoFuture<Output = mongodb::error::Result<T>>) -> Result<T, LiveError> {
        let late = |_| LiveError::Unreachable(format!("no response in {:?}", self.timeout));
        tokio::time::timeout(self.timeout, work).await.map_err(late)?.map_err(failure)
    }

    async fn run(&self, command: Document) -> Result<Document, LiveError> {
        self.timed(self.database.run_command(command).selection_criteria(PRIMARY)).await
    }

    async fn collections(&self) -> Result<Vec<String>, LiveError> {
        self.timed(self.database.list_collection_names()).await
    }

    /// Whether we got the database. Of two who try at once, only one can insert the marker's document.
    async fn claim(&self) -> Result<bool, LiveError> {
        if !self.collections().await?.is_empty() {
            return Ok(false);
        }
        let reply = self.run(doc! { "insert": MARKER, "documents": [{ "_id": changes::MARK }] }).await?;
        match send::write_error(&reply) {
            Some(error) if error.get_i32("code").is_ok_and(|code| code == DUPLICATE_KEY) => Ok(false),
            Some(error) => Err(send::refusal(error)),
            None => Ok(true),
        }
    }

    async fn execute(&self, statement: &Statement) -> Result<Document, LiveError> {
        match statement {
            Statement::Command(command) => self.run(convert::to_driver(command)?).await,
            Statement::Shard { collection, key } => {
                let namespace = format!("{}.{collection}", self.database.name());
                let command = doc! { "shardCollection": namespace, "key": convert::to_driver(key)? };
                self.timed(self.client.database("admin").run_command(command)).await
            }
            unknown => Err(LiveError::unknown(unknown)),
        }
    }
}

fn failure(error: mongodb::error::Error) -> LiveError {
    match &*error.kind {
        ErrorKind::ServerSelection { .. } | ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. } => {
            LiveError::Unreachable(error.kind.to_string())
        }
        kind => LiveError::Engine(kind.to_string()),
    }
}

fn codec_failure(error: CodecError) -> LiveError {
    LiveError::Engine(error.to_string())
}

impl Store for MongoDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.codec.answer(requests, now, |commands| Ok(self.runtime.block_on(self.server.send_all(commands))?))
    }
}

impl Driver for MongoDriver {
    type Backend = Mongo;

    fn connect(sandbox: &Sandbox, _schema: &Schema, codec: &MongoCodec) -> Result<Self, LiveError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| LiveError::Engine(format!("no runtime: {error}")))?;
        // The parser's own messages can quote the URL.
        let unusable = |_| LiveError::Url("expected mongodb://[USER:PASSWORD@]HOST[:PORT]/[?OPTIONS]".into());
        let server = runtime.block_on(async {
            let mut options = ClientOptions::parse(&sandbox.url).await.map_err(unusable)?;
            options.server_selection_timeout = Some(sandbox.timeout.min(LONGEST_CONNECT));
            options.selection_criteria = Some(PRIMARY);
            let client = Client::with_options(options).map_err(unusable)?;
            let server = Server { database: client.database(&sandbox.name), client, timeout: sandbox.timeout };
            let hello = server.run(doc! { "hello": 1 }).await?;
            if !hello.contains_key("setName") && !hello.get_str("msg").is_ok_and(|kind| kind == "isdbgrid") {
                return Err(LiveError::Engine("a standalone server has no transactions; use a replica set".into()));
            }
            Ok(server)
        })?;
        Ok(Self {
            server,
            codec: codec.clone(),
            #[cfg(feature = "data")]
            schema: _schema.clone(),
            is_taken: false,
            runtime,
        })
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
            self.server.mark_start().await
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
        for command in self.codec.encode(request, now).map_err(codec_failure)? {
            departures.extend(self.runtime.block_on(self.server.inspect(&command, &expected))?);
        }
        Ok(departures)
    }

    fn weigh(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.weigh_collections(stock)
    }

    fn changes(&mut self, position: Option<&str>) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        self.runtime.block_on(self.server.changes(&self.codec, position))
    }
}
