//! Gets, queries and scans, followed to their end.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_dynamodb::types::{self, ConsumedCapacity, ReturnConsumedCapacity, Select};
use nosql_model_dynamo::{GetItem, Item, KeysAndAttributes, Query, Response};

use super::connection::{Connection, failure};
use super::convert::{SdkItem, from_sdk, incomplete, names, to_sdk, values};
use crate::LiveError;

/// What all the pages of a read gave.
#[derive(Debug, Default)]
pub(super) struct Pages {
    pub(super) items: Vec<Item>,
    pub(super) more: bool,
    pub(super) pages: u32,
    pub(super) returned: u64,
    pub(super) examined: u64,
    pub(super) units: f64,
}

impl Pages {
    pub(super) fn into_items(self) -> Response {
        Response::Items { items: self.items, more: self.more }
    }

    fn add(
        &mut self,
        items: impl IntoIterator<Item = SdkItem>,
        consumed: impl IntoIterator<Item = ConsumedCapacity>,
    ) -> Result<(), LiveError> {
        self.pages += 1;
        self.units += consumed.into_iter().filter_map(|consumed| consumed.capacity_units).sum::<f64>();
        items.into_iter().try_for_each(|item| from_sdk(item).map(|item| self.items.push(item)))
    }
}

impl Connection {
    pub(super) async fn get(&self, input: &GetItem) -> Result<Pages, LiveError> {
        let call = (self.client.get_item().table_name(self.table(&input.table_name)))
            .set_key(Some(to_sdk(&input.key)?))
            .consistent_read(input.consistent_read)
            .set_projection_expression(input.projection_expression.clone())
            .set_expression_attribute_names(names(&input.placeholders))
            .return_consumed_capacity(ReturnConsumedCapacity::Total);
        let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
        let mut pages = Pages::default();
        pages.add(output.item, output.consumed_capacity).map(|()| pages)
    }

    pub(super) async fn batch_get(&self, input: &BTreeMap<String, KeysAndAttributes>) -> Result<Pages, LiveError> {
        let mut pending = HashMap::new();
        for (table, wanted) in input {
            let wanted = types::KeysAndAttributes::builder()
                .set_keys(Some(wanted.keys.iter().map(to_sdk).collect::<Result<_, _>>()?))
                .consistent_read(wanted.consistent_read)
                .set_projection_expression(wanted.projection_expression.clone())
                .set_expression_attribute_names(names(&wanted.placeholders));
            pending.insert(self.table(table), wanted.build().map_err(incomplete)?);
        }
        let (mut pages, mut backoff) = (Pages::default(), self.backoff());
        loop {
            let call = self.client.batch_get_item().set_request_items(Some(pending));
            let call = call.return_consumed_capacity(ReturnConsumedCapacity::Total);
            let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            let items = output.responses.into_iter().flatten().flat_map(|(_, items)| items);
            pages.add(items, output.consumed_capacity.into_iter().flatten())?;
            pending = output.unprocessed_keys.unwrap_or_default();
            if pending.is_empty() {
                return Ok(pages);
            }
            self.wait_for(&mut backoff, "a batch's unprocessed keys").await?;
        }
    }

    /// A page may be short or empty and still not be the last.
    pub(super) async fn query(&self, input: &Query) -> Result<Pages, LiveError> {
        let first = (self.client.query().table_name(self.table(&input.table_name)))
            .set_index_name(input.index_name.clone())
            .set_key_condition_expression(input.key_condition_expression.clone())
            .set_filter_expression(input.filter_expression.clone())
            .set_projection_expression(input.projection_expression.clone())
            .set_select(input.select.map(Select::from))
            .set_scan_index_forward(input.scan_index_forward)
            .consistent_read(input.consistent_read)
            .set_expression_attribute_names(names(&input.placeholders))
            .set_expression_attribute_values(values(&input.placeholders)?)
            .return_consumed_capacity(ReturnConsumedCapacity::Total);
        let (mut pages, mut start, mut wanted) = (Pages::default(), None, input.limit);
        loop {
            let call = first.clone().set_exclusive_start_key(start).set_limit(wanted);
            let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            pages.add(output.items.into_iter().flatten(), output.consumed_capacity)?;
            pages.returned += u64::from(output.count.unsigned_abs());
            pages.examined += u64::from(output.scanned_count.unsigned_abs());
            start = output.last_evaluated_key.filter(|key| !key.is_empty());
            wanted = wanted.map(|wanted| wanted.saturating_sub(output.count));
            pages.more = start.is_some();
            if !pages.more || wanted.is_some_and(|wanted| wanted <= 0) {
                return Ok(pages);
            }
        }
    }

    pub(super) async fn scan(&self, input: &Query) -> Result<Pages, LiveError> {
        let first = (self.client.scan().table_name(self.table(&input.table_name)))
            .set_filter_expression(input.filter_expression.clone())
            .set_projection_expression(input.projection_expression.clone())
            .consistent_read(input.consistent_read)
            .set_expression_attribute_names(names(&input.placeholders))
            .set_expression_attribute_values(values(&input.placeholders)?)
            .return_consumed_capacity(ReturnConsumedCapacity::Total);
        let (mut pages, mut start) = (Pages::default(), None);
        loop {
            let call = first.clone().set_exclusive_start_key(start);
            let output = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            pages.add(output.items.into_iter().flatten(), output.consumed_capacity)?;
            start = output.last_evaluated_key.filter(|key| !key.is_empty());
            if start.is_none() {
                return Ok(pages);
            }
        }
    }
}
