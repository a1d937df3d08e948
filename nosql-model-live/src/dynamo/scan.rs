//! Reading a structure's items a page at a time.

use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::types::AttributeValue;
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_core::value::Timestamp;
use nosql_model_dynamo::{DynamoCodec, Operation, Response};

use super::connection::{Connection, failure};
use super::convert::{from_sdk, names, values};
use super::tables::NOT_FOUND;
use crate::{LiveError, Scanned};

impl Connection {
    pub(super) async fn scan_page(
        &self,
        codec: &DynamoCodec,
        fetch: &Fetch,
        position: Option<&str>,
    ) -> Result<Scanned, LiveError> {
        let scan = Request::Scan(fetch.clone());
        let commands = codec.encode(&scan, Timestamp::MIN)?;
        let Some(Operation::Scan(input)) = commands.first().map(|command| &command.operation) else {
            return Err(LiveError::Engine("a scan has no command".to_owned()));
        };
        let start: Option<Vec<(String, String)>> =
            position.map(serde_json::from_str).transpose().map_err(|error| LiveError::Engine(error.to_string()))?;
        let call = (self.client.scan().table_name(self.table(&input.table_name)))
            .set_filter_expression(input.filter_expression.clone())
            .set_projection_expression(input.projection_expression.clone())
            .consistent_read(true)
            .set_expression_attribute_names(names(&input.placeholders))
            .set_expression_attribute_values(values(&input.placeholders)?)
            .set_exclusive_start_key(
                start.map(|key| key.into_iter().map(|(name, text)| (name, AttributeValue::S(text))).collect()),
            );
        let output = match self.patiently(|| call.clone().send()).await {
            Err(error) if error.code() == NOT_FOUND => return Ok(Scanned::default()),
            output => output.map_err(failure)?,
        };
        let last = output.last_evaluated_key.filter(|key| !key.is_empty());
        let next = last.map(|key| {
            serde_json::json!(Vec::from_iter(key.iter().map(|(name, text)| (name, text.as_s().ok())))).to_string()
        });
        let items = output.items.into_iter().flatten().map(from_sdk).collect::<Result<Vec<_>, _>>()?;
        match codec.decode(&scan, vec![Response::Items { items: items.clone(), more: false }])? {
            Reply::Rows(rows) => {
                let misfiled = (0..rows.len()).filter(|at| codec.is_misfiled(fetch.structure, &rows[*at], &items[*at]));
                Ok(Scanned { misfiled: misfiled.collect(), rows, next })
            }
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }
}
