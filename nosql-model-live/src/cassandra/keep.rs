//! Walking and changing a keyspace that stays.

use std::time::Instant;

use nosql_model_cassandra::{CassandraCodec, CqlValue};
use nosql_model_core::backend::{Codec, CodecError};
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::Timestamp;

use super::{CassandraDriver, POLL_INTERVAL};
use crate::LiveError;
use crate::data::{Keeper, Scanned};

impl Keeper for CassandraDriver {
    fn usual_name(_: &str, _: &Schema, codec: &CassandraCodec) -> String {
        codec.keyspace().to_owned()
    }

    fn alter(&mut self, statement: &String) -> Result<(), LiveError> {
        if !self.is_in_keyspace {
            self.create_keyspace()?;
            self.enter_keyspace()?;
        }
        self.runtime.block_on(self.connection.query(statement))?;
        if statement.starts_with("CREATE INDEX") {
            self.await_indexes()?;
        }
        let started = Instant::now();
        while statement.starts_with("CREATE MATERIALIZED VIEW")
            && self.count("system.built_views", "")? < self.count("system_schema.views", "")?
        {
            if started.elapsed() > self.timeout {
                return Err(LiveError::Engine(
                    "the view is still being built; run the step again to go on waiting".to_owned(),
                ));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn scan(&mut self, structure: StructureId, position: Option<&str>) -> Result<Scanned, LiveError> {
        let table = CqlValue::Text(self.codec.placement(structure).container);
        if position.is_none() && self.count("system_schema.tables", &format!(" AND table_name = {table}"))? == 0 {
            return Ok(Scanned::default());
        }
        self.enter_keyspace()?;
        let refused = |error: CodecError| LiveError::Engine(error.to_string());
        let scan =
            Request::Scan(Fetch::new(structure, (0..self.widths[structure.index()]).collect(), Consistency::Strong));
        let state =
            position.map(serde_json::from_str).transpose().map_err(|error| LiveError::Engine(error.to_string()))?;
        let commands = self.codec.encode(&scan, Timestamp::MIN).map_err(refused)?;
        let command = commands.first().ok_or_else(|| LiveError::Engine("a scan has no command".to_owned()))?;
        let (response, state) = self.runtime.block_on(self.connection.page(command, state))?;
        match self.codec.decode(&scan, vec![response]).map_err(refused)? {
            Reply::Rows(rows) => Ok(Scanned {
                rows,
                next: state.map(|state| serde_json::Value::from(state).to_string()),
                ..Scanned::default()
            }),
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }
}

impl CassandraDriver {
    /// The rows that a system table has for the keyspace.
    fn count(&self, table: &str, condition: &str) -> Result<usize, LiveError> {
        let keyspace = CqlValue::Text(self.keyspace.clone());
        let query = format!("SELECT keyspace_name FROM {table} WHERE keyspace_name = {keyspace}{condition}");
        Ok(self.runtime.block_on(self.connection.query(&query))?.rows.len())
    }
}
