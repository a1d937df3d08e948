//! Walking and changing a keyspace that stays.

use nosql_model_cassandra::{CassandraCodec, CqlValue};
use nosql_model_core::backend::Codec;
use nosql_model_core::ledger::Entry;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;

use super::CassandraDriver;
use super::connection::execution_failed;
use crate::data::Maintenance;
use crate::{LiveError, Scanned};

/// What a server says of a column that has been added or dropped already. ScyllaDB has no `IF` for that.
const ALTERED_ALREADY: [&str; 3] = ["already exists", "conflicts with an existing column", "was not found in table"];

impl Maintenance for CassandraDriver {
    fn usual_name(_: &str, _: &Schema, codec: &CassandraCodec) -> String {
        codec.keyspace().to_owned()
    }

    fn alter(&mut self, statement: &String) -> Result<(), LiveError> {
        if !self.is_in_keyspace {
            self.create_keyspace()?;
            self.enter_keyspace()?;
        }
        let is_done =
            |told: String| statement.starts_with("ALTER TABLE") && ALTERED_ALREADY.iter().any(|it| told.contains(it));
        match self.runtime.block_on(self.connection.run(statement.as_str())) {
            Err(error) if !is_done(error.to_string()) => Err(execution_failed(statement, &error)),
            _ => Ok(()),
        }
    }

    fn is_ready(&mut self, statement: &String) -> Result<bool, LiveError> {
        if statement.starts_with("CREATE INDEX") {
            self.runtime.block_on(self.connection.has_built_indexes(&self.keyspace))
        } else if statement.starts_with("CREATE MATERIALIZED VIEW") {
            self.runtime.block_on(self.connection.has_built_views(&self.keyspace))
        } else {
            Ok(true)
        }
    }

    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        let named = format!(" AND table_name = {}", CqlValue::Text(self.codec.placement(fetch.structure).container));
        if position.is_none()
            && self.runtime.block_on(self.connection.count("system_schema.tables", &self.keyspace, &named))? == 0
        {
            return Ok(Scanned::default());
        }
        self.enter_keyspace()?;
        let scan = Request::Scan(fetch.clone());
        let state =
            position.map(serde_json::from_str).transpose().map_err(|error| LiveError::Engine(error.to_string()))?;
        let commands = self.codec.encode(&scan, Timestamp::MIN)?;
        let command = commands.first().ok_or_else(|| LiveError::Engine("a scan has no command".to_owned()))?;
        let (response, state) = self.runtime.block_on(self.connection.page(command, state))?;
        match self.codec.decode(&scan, vec![response])? {
            Reply::Rows(rows) => Ok(Scanned {
                rows,
                next: state.map(|state| serde_json::Value::from(state).to_string()),
                ..Scanned::default()
            }),
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }

    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError> {
        self.enter_keyspace()?;
        self.runtime.block_on(self.connection.record(entry))
    }
}
