//! Following DynamoDB Streams.

use std::collections::BTreeMap;

use aws_sdk_dynamodbstreams::Client;
use aws_sdk_dynamodbstreams::types::{OperationType, Record, ShardIteratorType};
use nosql_model_core::structure::{Row, StructureId};
use nosql_model_dynamo::{AttributeValue, DynamoCodec, Item};

use super::connection::{Connection, failure};
use crate::LiveError;

/// An open shard has no last page, and may give empty ones before its records. This many in a row end a reading.
const EMPTY_PAGES: usize = 5;

/// The last sequence number that was read, by table and shard.
type Position = BTreeMap<String, String>;

impl Connection {
    pub(super) async fn changes(
        &self,
        streams: &Client,
        codec: &DynamoCodec,
        position: Option<&str>,
    ) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        let unreadable = |error| LiveError::Engine(format!("the stream's position is unreadable: {error}"));
        let mut position: Position = serde_json::from_str(position.unwrap_or("{}")).map_err(unreadable)?;
        let mut changes = Vec::new();
        for table in codec.tables().iter().filter(|table| table.streamed) {
            let stream = self.describe(&table.name).await?.and_then(|table| table.latest_stream_arn);
            let stream = stream.ok_or_else(|| LiveError::Engine(format!("`{}` has no stream", table.name)))?;
            // A refresh reads its record afresh, so the order of shards doesn't matter.
            for shard in self.shards(streams, &stream).await? {
                let place = format!("{}/{shard}", table.name);
                for record in self.records(streams, &stream, &shard, position.get(&place).cloned()).await? {
                    let Some(change) = record.dynamodb else { continue };
                    position.extend(change.sequence_number.map(|number| (place.clone(), number)));
                    if record.event_name == Some(OperationType::Modify) {
                        let strings = change.keys.into_iter().flatten();
                        let key: Item = strings
                            .filter_map(|(name, value)| Some((name, AttributeValue::S(value.as_s().ok()?.clone()))))
                            .collect();
                        changes.extend(codec.changed(&table.name, &key));
                    }
                }
            }
        }
        Ok((changes, serde_json::to_string(&position).map_err(unreadable)?))
    }

    async fn shards(&self, streams: &Client, stream: &str) -> Result<Vec<String>, LiveError> {
        let (mut shards, mut start) = (Vec::new(), None);
        loop {
            let call = streams.describe_stream().stream_arn(stream).set_exclusive_start_shard_id(start);
            let page = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            let Some(page) = page.stream_description else { return Ok(shards) };
            shards.extend(page.shards.into_iter().flatten().filter_map(|shard| shard.shard_id));
            start = page.last_evaluated_shard_id;
            if start.is_none() {
                return Ok(shards);
            }
        }
    }

    async fn records(
        &self,
        streams: &Client,
        stream: &str,
        shard: &str,
        after: Option<String>,
    ) -> Result<Vec<Record>, LiveError> {
        let kind =
            if after.is_some() { ShardIteratorType::AfterSequenceNumber } else { ShardIteratorType::TrimHorizon };
        let call = streams.get_shard_iterator().stream_arn(stream).shard_id(shard);
        let call = call.shard_iterator_type(kind).set_sequence_number(after);
        let mut next = self.patiently(|| call.clone().send()).await.map_err(failure)?.shard_iterator;
        let (mut records, mut empty) = (Vec::new(), 0);
        while let Some(iterator) = next.filter(|_| empty < EMPTY_PAGES) {
            let call = streams.get_records().shard_iterator(iterator);
            let page = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            empty = if page.records().is_empty() { empty + 1 } else { 0 };
            records.extend(page.records.into_iter().flatten());
            next = page.next_shard_iterator;
        }
        Ok(records)
    }
}
