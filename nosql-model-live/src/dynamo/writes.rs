//! Single writes, batches and transactions.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::ReturnConsumedCapacity::Total;
use aws_sdk_dynamodb::types::{self, TransactWriteItem, WriteRequest};
use nosql_model_dynamo::{Action, BatchWrite, Response, Write};

use super::connection::{Connection, failure};
use super::convert::{incomplete, names, to_sdk, values};
use crate::LiveError;

/// Sets what every kind of write has. The SDK's builders for them share these methods, but no trait.
macro_rules! conditioned {
    ($connection:expr, $builder:expr, $input:expr) => {
        $builder
            .table_name($connection.table(&$input.table_name))
            .set_condition_expression($input.condition_expression.clone())
            .set_expression_attribute_names(names(&$input.placeholders))
            .set_expression_attribute_values(values(&$input.placeholders)?)
    };
}

impl Connection {
    pub(super) async fn put(&self, input: &Write) -> Result<Response, LiveError> {
        let call = conditioned!(self, self.writer.put_item(), input).set_item(Some(to_sdk(&input.item)?));
        let sent = self.patiently(|| call.clone().return_consumed_capacity(Total).send()).await;
        outcome(sent.inspect(|output| self.bill_writes(output.consumed_capacity())))
    }

    pub(super) async fn update(&self, input: &Write) -> Result<Response, LiveError> {
        let call = conditioned!(self, self.writer.update_item(), input).set_key(Some(to_sdk(&input.key)?));
        let call = call.set_update_expression(input.update_expression.clone());
        let sent = self.patiently(|| call.clone().return_consumed_capacity(Total).send()).await;
        outcome(sent.inspect(|output| self.bill_writes(output.consumed_capacity())))
    }

    pub(super) async fn delete(&self, input: &Write) -> Result<Response, LiveError> {
        let call = conditioned!(self, self.writer.delete_item(), input).set_key(Some(to_sdk(&input.key)?));
        let sent = self.patiently(|| call.clone().return_consumed_capacity(Total).send()).await;
        outcome(sent.inspect(|output| self.bill_writes(output.consumed_capacity())))
    }

    pub(super) async fn batch_write(&self, input: &BTreeMap<String, Vec<BatchWrite>>) -> Result<Response, LiveError> {
        let mut pending = HashMap::new();
        for (table, writes) in input {
            pending.insert(self.table(table), writes.iter().map(write_request).collect::<Result<_, _>>()?);
        }
        let mut backoff = self.backoff();
        loop {
            let call = self.writer.batch_write_item().set_request_items(Some(pending)).return_consumed_capacity(Total);
            let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            self.bill_writes(output.consumed_capacity());
            pending = output.unprocessed_items.unwrap_or_default();
            if pending.is_empty() {
                return Ok(Response::Done);
            }
            backoff.wait_for("a batch's unprocessed writes").await?;
        }
    }

    pub(super) async fn transact(&self, actions: &[Action], droppable: &[usize]) -> Result<Response, LiveError> {
        let pending = actions.iter().enumerate().map(|(at, action)| Ok((at, self.transact_item(action)?)));
        let mut pending: Vec<(usize, TransactWriteItem)> = pending.collect::<Result<_, LiveError>>()?;
        let mut backoff = self.backoff();
        while !pending.is_empty() {
            let items = pending.iter().map(|(_, item)| item.clone()).collect();
            let call =
                self.writer.transact_write_items().set_transact_items(Some(items)).return_consumed_capacity(Total);
            let sent = self.patiently(|| call.clone().send()).await;
            let Err(error) = sent.inspect(|output| self.bill_writes(output.consumed_capacity())) else { break };
            let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) = error.as_service_error()
            else {
                return Err(failure(error));
            };
            let reasons = || pending.iter().zip(cancelled.cancellation_reasons());
            let having =
                |code| reasons().filter(|(_, reason)| reason.code() == Some(code)).map(|((at, _), _)| *at).collect();
            let [failed, conflicts, throttled, exceeded]: [Vec<usize>; 4] =
                ["ConditionalCheckFailed", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"]
                    .map(having);
            if let Some(at) = failed.iter().find(|at| !droppable.contains(at)) {
                return Ok(Response::ConditionFailed(*at));
            } else if !failed.is_empty() {
                pending.retain(|(at, _)| !failed.contains(at));
            } else if !conflicts.is_empty() {
                return Ok(Response::Conflict);
            } else if (throttled.is_empty() && exceeded.is_empty()) || !backoff.pause().await {
                return Err(failure(error));
            }
        }
        Ok(Response::Done)
    }

    fn transact_item(&self, action: &Action) -> Result<TransactWriteItem, LiveError> {
        let item = TransactWriteItem::builder();
        let item = match action {
            Action::Put(input) => {
                let put = conditioned!(self, types::Put::builder(), input).set_item(Some(to_sdk(&input.item)?));
                item.put(put.build().map_err(incomplete)?)
            }
            Action::Update(input) => {
                let update = conditioned!(self, types::Update::builder(), input).set_key(Some(to_sdk(&input.key)?));
                item.update(update.set_update_expression(input.update_expression.clone()).build().map_err(incomplete)?)
            }
            Action::Delete(input) => {
                let delete = conditioned!(self, types::Delete::builder(), input).set_key(Some(to_sdk(&input.key)?));
                item.delete(delete.build().map_err(incomplete)?)
            }
            Action::ConditionCheck(input) => {
                let check =
                    conditioned!(self, types::ConditionCheck::builder(), input).set_key(Some(to_sdk(&input.key)?));
                item.condition_check(check.build().map_err(incomplete)?)
            }
        };
        Ok(item.build())
    }
}

fn write_request(write: &BatchWrite) -> Result<WriteRequest, LiveError> {
    let request = WriteRequest::builder();
    let request = match write {
        BatchWrite::PutRequest { item } => {
            request.put_request(types::PutRequest::builder().set_item(Some(to_sdk(item)?)).build().map_err(incomplete)?)
        }
        BatchWrite::DeleteRequest { key } => request
            .delete_request(types::DeleteRequest::builder().set_key(Some(to_sdk(key)?)).build().map_err(incomplete)?),
    };
    Ok(request.build())
}

fn outcome<T, E>(result: Result<T, SdkError<E>>) -> Result<Response, LiveError>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let Err(error) = result else { return Ok(Response::Done) };
    match error.code() {
        Some("ConditionalCheckFailedException") => Ok(Response::ConditionFailed(0)),
        Some("TransactionConflictException") => Ok(Response::Conflict),
        _ => Err(failure(error)),
    }
}
