//! Single writes, batches and transactions.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::ReturnConsumedCapacity::Total;
use aws_sdk_dynamodb::types::{self, TransactWriteItem, WriteRequest};
use nosql_model_dynamo::{Action, BatchWrite, Response, Write};
use uuid::Uuid;

use super::connection::{Connection, failure, is_in_doubt, is_throttled};
use super::convert::{from_sdk, incomplete, names, to_sdk, values};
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
    /// Sends a `PutItem`, `UpdateItem` or `DeleteItem`.
    pub(super) async fn write(&self, action: Action) -> Result<Response, LiveError> {
        let (Action::Put(input) | Action::Update(input) | Action::Delete(input) | Action::ConditionCheck(input)) =
            &action;
        if self.exactly_once && input.return_values.is_none() && (input.condition_expression.is_some() || input.adds())
        {
            // Only a transaction has a token, by which DynamoDB knows it when it comes again.
            let is_check = matches!(action, Action::Update(_)) && input.update_expression.is_none();
            return self.transact(&[if is_check { Action::ConditionCheck(input.clone()) } else { action }], &[]).await;
        }
        macro_rules! send {
            ($call:expr) => {{
                let call = $call.return_consumed_capacity(Total).set_return_values(input.return_values.map(Into::into));
                let send = || async {
                    let output = call.clone().send().await?;
                    self.bill_writes(output.consumed_capacity());
                    Ok(output.attributes.filter(|_| input.return_values.is_some()))
                };
                self.send_alone(input, send).await
            }};
        }
        let (key, item) = (Some(to_sdk(&input.key)?), Some(to_sdk(&input.item)?));
        match &action {
            Action::Put(_) => send!(conditioned!(self, self.client.put_item(), input).set_item(item)),
            Action::Delete(_) => send!(conditioned!(self, self.client.delete_item(), input).set_key(key)),
            _ => {
                let update = conditioned!(self, self.client.update_item(), input).set_key(key);
                send!(update.set_update_expression(input.update_expression.clone()))
            }
        }
    }

    /// A write that adds is not sent again once it may have been applied. Any other is, but if its condition then
    /// fails, that may be its own doing.
    async fn send_alone<E, F>(&self, input: &Write, send: impl FnMut() -> F) -> Result<Response, LiveError>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<Option<HashMap<String, types::AttributeValue>>, SdkError<E>>>,
    {
        let mut was_in_doubt = false;
        let passes = |error: &SdkError<E>| {
            was_in_doubt |= is_in_doubt(error);
            is_throttled(error) || (is_in_doubt(error) && !input.adds())
        };
        let error = match self.backoff().retry(send, passes).await {
            Ok(None) => return Ok(Response::Done),
            Ok(Some(item)) => return Ok(Response::Items { items: vec![from_sdk(item)?], more: false }),
            Err(error) => error,
        };
        match error.code() {
            _ if was_in_doubt => Err(failure(error).of_unknown_outcome()),
            Some("ConditionalCheckFailedException") => Ok(Response::ConditionFailed(0)),
            Some("TransactionConflictException") => Ok(Response::Conflict),
            _ => Err(failure(error)),
        }
    }

    pub(super) async fn batch_write(&self, input: &BTreeMap<String, Vec<BatchWrite>>) -> Result<Response, LiveError> {
        let mut pending = HashMap::new();
        for (table, writes) in input {
            pending.insert(self.table(table), writes.iter().map(write_request).collect::<Result<_, _>>()?);
        }
        let mut backoff = self.backoff();
        loop {
            let call = self.client.batch_write_item().set_request_items(Some(pending)).return_consumed_capacity(Total);
            let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            self.bill_writes(output.consumed_capacity());
            pending = output.unprocessed_items.unwrap_or_default();
            if pending.is_empty() {
                return Ok(Response::Done);
            }
            self.wait_for(&mut backoff, "a batch's unprocessed writes").await?;
        }
    }

    pub(super) async fn transact(&self, actions: &[Action], droppable: &[usize]) -> Result<Response, LiveError> {
        let pending = actions.iter().enumerate().map(|(at, action)| Ok((at, self.transact_item(action)?)));
        let mut pending: Vec<(usize, TransactWriteItem)> = pending.collect::<Result<_, LiveError>>()?;
        let mut backoff = self.backoff();
        while !pending.is_empty() {
            let items = pending.iter().map(|(_, item)| item.clone()).collect();
            // Left to the SDK, each sending would get a token of its own.
            let call = self.client.transact_write_items().client_request_token(Uuid::new_v4().to_string());
            let call = call.set_transact_items(Some(items)).return_consumed_capacity(Total);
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
