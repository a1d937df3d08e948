//! Reading and changing the ledger's table.

use nosql_model_cassandra::{CqlValue, ledger};
use nosql_model_core::ledger::Entry;
use scylla::errors::DbError;
use scylla::statement::Consistency;

use super::connection::{Connection, execution_failed, response};
use super::retry::refusal;
use crate::LiveError;

impl Connection {
    pub(super) async fn has_ledger(&self, keyspace: &str) -> Result<bool, LiveError> {
        Ok(self.count("system_schema.tables", keyspace, &format!(" AND table_name = '{}'", ledger::TABLE)).await? > 0)
    }

    /// The entries of the keyspace in use, which has a ledger.
    pub(super) async fn ledger(&self) -> Result<Vec<String>, LiveError> {
        let mut select = scylla::statement::Statement::new(ledger::selection());
        select.set_consistency(Consistency::LocalQuorum);
        let rows = match self.session().query_unpaged(select.clone(), ()).await {
            Ok(result) => response(result)?.rows,
            // Eventual reads go on without a quorum, so their client has to start without one.
            Err(error) if matches!(refusal(&error), Some(DbError::Unavailable { .. })) => {
                select.set_consistency(Consistency::LocalOne);
                response(self.run(select).await.map_err(|error| execution_failed(&ledger::selection(), &error))?)?.rows
            }
            Err(_) => self.query(&ledger::selection()).await?.rows,
        };
        Ok(ledger::entries(rows))
    }

    /// Says whether the entry followed the stored one.
    pub(super) async fn record(&self, entry: &Entry) -> Result<bool, LiveError> {
        if entry.revision == 0 {
            self.query(&ledger::creation()).await?;
        }
        let rows = self.query(&ledger::update(entry)).await?.rows;
        Ok(rows.first().and_then(|row| row.first()) != Some(&CqlValue::Boolean(false)))
    }
}
