//! Walking and changing tables that stay.

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata};
use aws_sdk_dynamodb::operation::update_table::builders::UpdateTableFluentBuilder;
use aws_sdk_dynamodb::types::{CreateGlobalSecondaryIndexAction, DeleteGlobalSecondaryIndexAction};
use aws_sdk_dynamodb::types::{GlobalSecondaryIndexUpdate, IndexStatus, TableDescription};
use nosql_model_core::ledger::Entry;
use nosql_model_core::request::Fetch;
use nosql_model_core::structure::Schema;
use nosql_model_dynamo::{DynamoCodec, Statement, TableDefinition};

use super::DynamoDriver;
use super::connection::{Connection, failure, is_in_doubt, is_throttled};
use super::convert::incomplete;
use super::tables::{IN_USE, attribute_definitions, index, is_active, stream};
use crate::data::Maintenance;
use crate::{LiveError, Scanned};

impl Maintenance for DynamoDriver {
    fn usual_name(_: &str, _: &Schema, _: &DynamoCodec) -> String {
        String::new()
    }

    fn alter(&mut self, statement: &Statement) -> Result<(), LiveError> {
        self.runtime.block_on(self.connection.alter(statement))
    }

    fn is_ready(&mut self, statement: &Statement) -> Result<bool, LiveError> {
        let (Statement::CreateIndex(table, _) | Statement::DeleteIndex(table, _) | Statement::Stream(table)) =
            statement
        else {
            return Ok(true);
        };
        Ok(self.runtime.block_on(self.connection.describe(&table.name))?.is_some_and(|found| is_active(&found)))
    }

    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        self.runtime.block_on(self.connection.scan_page(&self.codec, fetch, position))
    }

    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError> {
        self.runtime.block_on(self.connection.record(&self.codec, entry))
    }
}

fn has_index(table: &TableDescription, name: &str) -> bool {
    let mut staying =
        table.global_secondary_indexes().iter().filter(|index| index.index_status != Some(IndexStatus::Deleting));
    staying.any(|index| index.index_name() == Some(name))
}

impl Connection {
    async fn alter(&self, statement: &Statement) -> Result<(), LiveError> {
        let table = match statement {
            Statement::DeleteTable(table) => return self.remove_tables(std::slice::from_ref(table)).await,
            Statement::CreateTable(table) => {
                self.create_unless_there(table).await?;
                return self.await_active(table).await.and(self.enable_expiry(table).await);
            }
            Statement::Expire(table) => return self.enable_expiry(table).await,
            Statement::CreateIndex(table, _) | Statement::DeleteIndex(table, _) | Statement::Stream(table) => table,
            other => return Err(LiveError::Engine(format!("this driver can't send {other:?}"))),
        };
        // Whether an attempt went through shows in the table, so each begins by looking.
        let mut backoff = self.backoff();
        while let Some(call) = self.update_of(table, statement).await? {
            let Err(error) = call.send().await else { break };
            if !((is_throttled(&error) || is_in_doubt(&error) || error.code() == IN_USE) && backoff.pause().await) {
                return Err(failure(error));
            }
        }
        Ok(())
    }

    /// The call that makes a change, unless it has been made.
    async fn update_of(
        &self,
        table: &TableDefinition,
        statement: &Statement,
    ) -> Result<Option<UpdateTableFluentBuilder>, LiveError> {
        let missing = || LiveError::Engine(format!("there is no table `{}`", self.table(&table.name)));
        let (found, call) = (
            self.describe(&table.name).await?.ok_or_else(missing)?,
            self.client.update_table().table_name(self.table(&table.name)),
        );
        let update = GlobalSecondaryIndexUpdate::builder();
        Ok(match statement {
            Statement::CreateIndex(_, name) if !has_index(&found, name) => {
                let mut own = table.clone();
                own.indexes.retain(|index| index.name == *name);
                let update = update.set_create(creation(&own).map_err(incomplete)?).build();
                Some(
                    call.set_attribute_definitions(Some(attribute_definitions(&own).map_err(incomplete)?))
                        .global_secondary_index_updates(update),
                )
            }
            Statement::DeleteIndex(_, name) if has_index(&found, name) => {
                let deletion =
                    DeleteGlobalSecondaryIndexAction::builder().index_name(name).build().map_err(incomplete)?;
                Some(call.global_secondary_index_updates(update.delete(deletion).build()))
            }
            Statement::Stream(_) if !found.stream_specification().is_some_and(|stream| stream.stream_enabled) => {
                Some(call.set_stream_specification(stream(table).map_err(incomplete)?))
            }
            _ => None,
        })
    }
}

/// The creation of a table's first GSI.
fn creation(table: &TableDefinition) -> Result<Option<CreateGlobalSecondaryIndexAction>, BuildError> {
    let Some(index) = table.indexes.first().map(index).transpose()? else { return Ok(None) };
    let action =
        CreateGlobalSecondaryIndexAction::builder().index_name(index.index_name).set_key_schema(Some(index.key_schema));
    action.set_projection(index.projection).set_provisioned_throughput(index.provisioned_throughput).build().map(Some)
}
