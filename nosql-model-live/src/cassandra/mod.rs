//! The Cassandra driver, on the `scylla` crate. Its URL is `cassandra://[user:password@]host[:port][?ssl=true]`.

mod builds;
mod connection;
mod ledger;
#[cfg(feature = "data")]
mod maintenance;
mod measure;
mod retry;
mod session;
#[cfg(feature = "data")]
mod survey;
mod values;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use nosql_model_cassandra::{Cassandra, CassandraCodec, Command, Dialect, Response};
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::runtime::Transport;
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;
use scylla::client::session::Session;
use scylla::errors::DbError;
use tokio::runtime::Runtime;

#[cfg(feature = "data")]
pub(crate) use self::survey::survey;
use crate::driver::runtime;
use crate::{Driver, LiveError, Measurements, Sandbox, Stock};
use connection::{Connection, execution_failed};
use retry::refusal;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a transport waits out a timeout, a lost connection or a node that is down.
const PATIENCE: Duration = Duration::from_secs(30);
/// Nothing tells when other nodes have applied a view's updates, so a cluster is given this long.
const VIEW_LAG: Duration = Duration::from_secs(1);

/// Carries commands over your application's own session, whose timeouts apply.
///
/// The session must have no timestamp generator. A lightweight transaction takes the server's clock, and is lost
/// without an error behind a plain write that a faster clock stamped.
///
/// ```no_run
/// use nosql_model::runtime::{Client, Deployment};
/// use nosql_model_live::cassandra::CassandraTransport;
///
/// # fn connect(session: std::sync::Arc<scylla::client::session::Session>) -> Result<(), Box<dyn std::error::Error>> {
/// let saved = std::fs::read_to_string("design/cassandra/deployment.json")?;
/// let shop = Client::<nosql_model::Cassandra, _>::new(Deployment::from_json(&saved)?, CassandraTransport::new(session));
/// # Ok(()) }
/// ```
pub struct CassandraTransport(Connection);

impl CassandraTransport {
    /// A transport over a session that uses the keyspace which has the layout's schema.
    pub fn new(session: Arc<Session>) -> Self {
        Self(Connection::over(session, PATIENCE))
    }
}

// The futures are boxed, or an application's own would nest too deeply to compile.
impl Transport for CassandraTransport {
    type Backend = Cassandra;

    async fn wait(&self, pause: std::time::Duration) {
        tokio::time::sleep(pause).await;
    }

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.0.send_all(commands).boxed().await?)
    }

    async fn ledger(&self, _: &CassandraCodec) -> Result<Vec<String>, StoreError> {
        let keyspace = self.0.session().get_keyspace().ok_or("the session uses no keyspace")?;
        Ok(if self.0.has_ledger(&keyspace).boxed().await? { self.0.ledger().boxed().await? } else { Vec::new() })
    }
}

/// A session on one keyspace.
pub struct CassandraDriver {
    // Declared before the runtime, so that it closes first.
    connection: Connection,
    runtime: Runtime,
    codec: CassandraCodec,
    keyspace: String,
    timeout: Duration,
    /// Each structure's kind: `table`, `view` or `index`.
    kinds: Vec<String>,
    is_in_keyspace: bool,
    /// Set once the keyspace turns out to be someone else's.
    is_foreign: bool,
}

impl CassandraDriver {
    fn holds(&self, kind: &str) -> bool {
        self.kinds.iter().any(|held| held == kind)
    }

    /// Says whether its name was free.
    fn create_keyspace(&self) -> Result<bool, LiveError> {
        // A quorum of more replicas than there are nodes could never be reached.
        let replication = self.codec.replication().min(self.connection.nodes());
        let create = |dialect| {
            let cql = CassandraCodec::keyspace_statement(&self.keyspace, replication, dialect);
            self.runtime.block_on(self.connection.run(cql.as_str())).map_err(|error| (cql, Box::new(error)))
        };
        let created = match create(self.codec.dialect()) {
            // Cassandra, and ScyllaDB before 6.0, have no tablets to turn off.
            Err((_, error)) if refusal(&error) == Some(&DbError::SyntaxError) => create(Dialect::Cassandra),
            created => created,
        };
        match created {
            Ok(_) => Ok(true),
            Err((_, error)) if matches!(refusal(&error), Some(DbError::AlreadyExists { .. })) => Ok(false),
            Err((cql, error)) => Err(execution_failed(&cql, &error)),
        }
    }

    fn enter_keyspace(&mut self) -> Result<(), LiveError> {
        if !self.is_in_keyspace {
            self.runtime.block_on(self.connection.use_keyspace(&self.keyspace))?;
            self.is_in_keyspace = true;
        }
        Ok(())
    }

    fn send_all(&self, commands: Vec<Command>) -> Result<Vec<Response>, LiveError> {
        self.runtime.block_on(self.connection.send_all(commands))
    }

    fn await_indexes(&self) -> Result<(), LiveError> {
        let started = Instant::now();
        while started.elapsed() < self.timeout {
            if self.runtime.block_on(self.connection.has_built_indexes(&self.keyspace))? {
                return Ok(());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Err(LiveError::Engine(format!("the indexes are not ready after {:?}", self.timeout)))
    }
}

impl Store for CassandraDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.enter_keyspace()?;
        self.codec.answer(requests, now, |commands| Ok(self.send_all(commands)?))
    }

    fn rehearse(&mut self, request: &Request, now: Timestamp) -> Result<(), StoreError> {
        Ok(self.codec.encode(request, now).map(drop)?)
    }

    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        if !self.runtime.block_on(self.connection.has_ledger(&self.keyspace))? {
            return Ok(Vec::new());
        }
        self.enter_keyspace()?;
        Ok(self.runtime.block_on(self.connection.ledger())?)
    }
}

impl Driver for CassandraDriver {
    type Backend = Cassandra;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &CassandraCodec) -> Result<Self, LiveError> {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        if sandbox.name.is_empty() || !sandbox.name.bytes().all(is_plain) {
            return Err(LiveError::Engine(format!("`{}` is not lower-case letters, digits and `_`", sandbox.name)));
        }
        let runtime = runtime()?;
        let session = runtime.block_on(session::open(&sandbox.url, sandbox.timeout))?;
        Ok(Self {
            connection: Connection::over(Arc::new(session), sandbox.timeout),
            runtime,
            codec: codec.clone(),
            keyspace: sandbox.name.clone(),
            timeout: sandbox.timeout,
            kinds: schema.stored().map(|(id, _)| codec.placement(id).kind).collect(),
            is_in_keyspace: false,
            is_foreign: false,
        })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        self.is_foreign = !self.create_keyspace()?;
        if self.is_foreign {
            return Err(LiveError::Taken(self.keyspace.clone()));
        }
        self.enter_keyspace()?;
        for statement in self.codec.schema_statements() {
            self.runtime.block_on(self.connection.query(&statement))?;
        }
        self.runtime.block_on(self.connection.record(&self.codec.first_entry()))?;
        if self.holds("index") { self.await_indexes() } else { Ok(()) }
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        if self.is_foreign {
            return Ok(());
        }
        self.is_in_keyspace = false;
        self.runtime
            .block_on(self.connection.query(&format!("DROP KEYSPACE IF EXISTS \"{}\"", self.keyspace)))
            .map(drop)
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        // A lone node updates its views before it acknowledges a write.
        if self.holds("view") && self.connection.nodes() > 1 {
            std::thread::sleep(VIEW_LAG);
        }
        Ok(())
    }

    /// The server refuses to prepare a select that would have to filter, and says of the others whether they name
    /// a partition. Cassandra never sorts rows within one.
    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        let (Request::Get { fetch, .. } | Request::Range { fetch, .. } | Request::Count { fetch, .. }) = request else {
            return Ok(Vec::new());
        };
        let commands = self.codec.encode(request, now)?;
        let may_scatter = self.kinds.get(fetch.structure.index()).is_some_and(|kind| kind == "index");
        self.enter_keyspace()?;
        let mut departures = Vec::new();
        for statement in commands.iter().flat_map(Command::statements) {
            departures.extend(self.runtime.block_on(self.connection.departure(&statement.prepared().0, may_scatter))?);
        }
        departures.dedup();
        Ok(departures)
    }

    fn measure(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.measure_tables(stock)
    }
}
