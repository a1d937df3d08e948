//! The Cassandra driver, on the `scylla` crate. Its URL is `cassandra://[user:password@]host[:port]`.

mod connection;
#[cfg(feature = "data")]
mod keep;
mod values;
mod weigh;

use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use nosql_model_cassandra::{Cassandra, CassandraCodec, Command, CqlValue, Response};
use nosql_model_core::backend::{Codec, CodecError};
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;
use tokio::runtime::Runtime;

use crate::{Driver, LiveError, Measurements, Sandbox, Stock};
use connection::Connection;

/// The most commands in flight.
const CONCURRENCY: usize = 32;
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Nothing tells when other nodes have applied a view's updates, so a cluster is given this long.
const VIEW_LAG: Duration = Duration::from_secs(1);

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
    /// How many columns each structure has.
    #[cfg(feature = "data")]
    widths: Vec<usize>,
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
        let keyspace = CassandraCodec::keyspace_statement(&self.keyspace, replication);
        self.runtime.block_on(self.connection.create_new(&keyspace))
    }

    fn enter_keyspace(&mut self) -> Result<(), LiveError> {
        if !self.is_in_keyspace {
            self.runtime.block_on(self.connection.use_keyspace(&self.keyspace))?;
            self.is_in_keyspace = true;
        }
        Ok(())
    }

    fn send_all<'c>(&self, commands: impl Iterator<Item = &'c Command>) -> Result<Vec<Response>, LiveError> {
        let responses = stream::iter(commands).map(|command| self.connection.send(command)).buffered(CONCURRENCY);
        self.runtime.block_on(responses.try_collect())
    }

    fn await_indexes(&self) -> Result<(), LiveError> {
        let query = format!(
            "SELECT is_queryable FROM system_views.sai_column_indexes WHERE keyspace_name = {}",
            CqlValue::Text(self.keyspace.clone())
        );
        let started = Instant::now();
        while started.elapsed() < self.timeout {
            let indexes = self.runtime.block_on(self.connection.query(&query))?.rows;
            if !indexes.is_empty() && indexes.iter().all(|row| row[..] == [CqlValue::Boolean(true)]) {
                return Ok(());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Err(LiveError::Engine(format!("the indexes are not ready after {:?}", self.timeout)))
    }
}

impl Store for CassandraDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let commands = requests.iter().map(|request| self.codec.encode(request, now));
        let commands = commands.collect::<Result<Vec<_>, CodecError>>()?;
        self.enter_keyspace()?;
        let mut responses = self.send_all(commands.iter().flatten())?.into_iter();
        let replies = requests
            .iter()
            .zip(&commands)
            .map(|(request, commands)| self.codec.decode(request, responses.by_ref().take(commands.len()).collect()));
        Ok(replies.collect::<Result<_, _>>()?)
    }
}

impl Driver for CassandraDriver {
    type Backend = Cassandra;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &CassandraCodec) -> Result<Self, LiveError> {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        if sandbox.name.is_empty() || !sandbox.name.bytes().all(is_plain) {
            return Err(LiveError::Engine(format!("`{}` is not lower-case letters, digits and `_`", sandbox.name)));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| LiveError::Unreachable(error.to_string()))?;
        Ok(Self {
            connection: runtime.block_on(Connection::open(&sandbox.url, sandbox.timeout))?,
            runtime,
            codec: codec.clone(),
            keyspace: sandbox.name.clone(),
            timeout: sandbox.timeout,
            kinds: schema.structures().map(|(id, _)| codec.placement(id).kind).collect(),
            #[cfg(feature = "data")]
            widths: schema.structures().map(|(_, structure)| structure.shape.columns.len()).collect(),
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
        let commands = self.codec.encode(request, now).map_err(|error| LiveError::Engine(error.to_string()))?;
        let may_scatter = self.kinds.get(fetch.structure.index()).is_some_and(|kind| kind == "index");
        self.enter_keyspace()?;
        let mut departures = Vec::new();
        for statement in commands.iter().flat_map(Command::statements) {
            departures.extend(self.runtime.block_on(self.connection.departure(&statement.prepared().0, may_scatter))?);
        }
        departures.dedup();
        Ok(departures)
    }

    fn weigh(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.weigh_tables(stock)
    }

    /// No structure is watched here, as the backend has no streams.
    fn changes(&mut self, _position: Option<&str>) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        Ok((Vec::new(), String::new()))
    }
}
