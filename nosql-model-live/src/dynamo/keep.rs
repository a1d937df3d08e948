//! Walking and changing tables that stay.

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata};
use aws_sdk_dynamodb::types::{AttributeValue, CreateGlobalSecondaryIndexAction, DeleteGlobalSecondaryIndexAction};
use aws_sdk_dynamodb::types::{GlobalSecondaryIndexUpdate, TableDescription};
use nosql_model_core::backend::{Codec, CodecError};
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::Timestamp;
use nosql_model_dynamo::{DynamoCodec, Operation, Response, Statement, TableDefinition};

use super::DynamoDriver;
use super::connection::{Connection, failure};
use super::convert::{from_sdk, incomplete, names, values};
use super::tables::{NOT_FOUND, attribute_definitions, index, stream};
use crate::LiveError;
use crate::data::{Keeper, Scanned};

impl Keeper for DynamoDriver {
    fn usual_name(_: &str, _: &Schema, _: &DynamoCodec) -> String {
        String::new()
    }

    fn alter(&mut self, statement: &Statement) -> Result<(), LiveError> {
        self.runtime.block_on(self.connection.alter(statement))
    }

    fn scan(&mut self, structure: StructureId, position: Option<&str>) -> Result<Scanned, LiveError> {
        let refused = |error: CodecError| LiveError::Engine(error.to_string());
        let scan =
            Request::Scan(Fetch::new(structure, (0..self.widths[structure.index()]).collect(), Consistency::Strong));
        let commands = self.codec.encode(&scan, Timestamp::MIN).map_err(refused)?;
        let Some(Operation::Scan(input)) = commands.first().map(|command| &command.operation) else {
            return Err(LiveError::Engine("a scan has no command".to_owned()));
        };
        let start: Option<Vec<(String, String)>> =
            position.map(serde_json::from_str).transpose().map_err(|error| LiveError::Engine(error.to_string()))?;
        let call = (self.connection.client.scan().table_name(self.connection.table(&input.table_name)))
            .set_filter_expression(input.filter_expression.clone())
            .consistent_read(true)
            .set_expression_attribute_names(names(&input.placeholders))
            .set_expression_attribute_values(values(&input.placeholders)?)
            .set_exclusive_start_key(
                start.map(|key| key.into_iter().map(|(name, text)| (name, AttributeValue::S(text))).collect()),
            );
        let output = match self.runtime.block_on(self.connection.patiently(|| call.clone().send())) {
            Err(error) if error.code() == NOT_FOUND => return Ok(Scanned::default()),
            output => output.map_err(failure)?,
        };
        let last = output.last_evaluated_key.filter(|key| !key.is_empty());
        let next = last.map(|key| {
            serde_json::json!(Vec::from_iter(key.iter().map(|(name, text)| (name, text.as_s().ok())))).to_string()
        });
        let items = output.items.into_iter().flatten().map(from_sdk).collect::<Result<Vec<_>, _>>()?;
        match self.codec.decode(&scan, vec![Response::Items { items: items.clone(), more: false }]).map_err(refused)? {
            Reply::Rows(rows) => {
                let misfiled = (0..rows.len()).filter(|at| self.codec.is_misfiled(structure, &rows[*at], &items[*at]));
                Ok(Scanned { misfiled: misfiled.collect(), rows, next })
            }
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }
}

fn has_index(table: &TableDescription, name: &str) -> bool {
    table.global_secondary_indexes().iter().any(|index| index.index_name() == Some(name))
}

impl Connection {
    async fn alter(&self, statement: &Statement) -> Result<(), LiveError> {
        let table = match statement {
            Statement::DeleteTable(table) => return self.remove_tables(std::slice::from_ref(table)).await,
            Statement::CreateTable(table) => {
                self.create_if_free(table).await?;
                return self.await_active(table).await.and(self.enable_expiry(table).await);
            }
            Statement::Expire(table) => return self.enable_expiry(table).await,
            Statement::CreateIndex(table, _) | Statement::DeleteIndex(table, _) | Statement::Stream(table) => table,
            other => return Err(LiveError::Engine(format!("this driver can't send {other:?}"))),
        };
        let missing = || LiveError::Engine(format!("there is no table `{}`", self.table(&table.name)));
        let (found, call) = (
            self.describe(&table.name).await?.ok_or_else(missing)?,
            self.client.update_table().table_name(self.table(&table.name)),
        );
        let update = GlobalSecondaryIndexUpdate::builder();
        let call = match statement {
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
        };
        if let Some(call) = call {
            self.patiently(|| call.clone().send()).await.map_err(failure)?;
        }
        self.await_active(table).await
    }
}

/// The creation of a table's first GSI.
fn creation(table: &TableDefinition) -> Result<Option<CreateGlobalSecondaryIndexAction>, BuildError> {
    let Some(index) = table.indexes.first().map(index).transpose()? else { return Ok(None) };
    let action =
        CreateGlobalSecondaryIndexAction::builder().index_name(index.index_name).set_key_schema(Some(index.key_schema));
    action.set_projection(index.projection).set_provisioned_throughput(index.provisioned_throughput).build().map(Some)
}
