//! Following DynamoDB Streams.
//!
//! An open shard has no last page, and may give any number of empty ones before its records. So each call writes a
//! probe, and reads until that comes by. Shards without the probe are read for a little longer, and the next call
//! goes on from their iterators.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodbstreams::Client;
use aws_sdk_dynamodbstreams::types::{OperationType, Record, Shard, ShardIteratorType};
use nosql_model_core::request::Fetch;
use nosql_model_dynamo::{AttributeValue, DynamoCodec, Item, ledger};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::connection::{Connection, failure};
use super::convert::to_sdk;
use crate::stream::{Followed, Stream};
use crate::{LiveError, Scanned};

/// The empty pages in a row after which a shard without the probe is left for the next call.
const EMPTY_PAGES: usize = 5;
/// The empty pages that are asked for without a pause. After that, the time limit applies.
const PROMPT_PAGES: usize = 2000;

/// How far each shard has been read, by `table/shard`.
type Position = BTreeMap<String, Reached>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Saved")]
struct Reached {
    /// The last record's sequence number.
    after: Option<String>,
    /// Past the empty pages since then. It lasts for 15 minutes.
    iterator: Option<String>,
    has_ended: bool,
}

impl Reached {
    /// An emulator gives even an open shard an end, which is its newest record so far.
    fn is_short_of(&self, end: &str) -> bool {
        !self.has_ended && self.after.as_deref().is_none_or(|after| (after.len(), after) < (end.len(), end))
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Saved {
    /// As the first release saved it.
    Number(String),
    Whole {
        after: Option<String>,
        iterator: Option<String>,
        has_ended: bool,
    },
}

impl From<Saved> for Reached {
    fn from(saved: Saved) -> Self {
        match saved {
            Saved::Number(number) => Self { after: Some(number), ..Self::default() },
            Saved::Whole { after, iterator, has_ended } => Self { after, iterator, has_ended },
        }
    }
}

pub(super) struct Watched<'a> {
    pub(super) connection: &'a Connection,
    pub(super) streams: &'a Client,
    pub(super) codec: &'a DynamoCodec,
}

impl Stream for Watched<'_> {
    async fn follow(&self, position: Option<&str>) -> Result<Followed, LiveError> {
        let unreadable = |error| LiveError::Engine(format!("the stream's position is unreadable: {error}"));
        let mut position: Position = serde_json::from_str(position.unwrap_or("{}")).map_err(unreadable)?;
        let mut followed = Followed::default();
        for table in self.codec.tables().iter().filter(|table| table.streamed) {
            let arn = self.connection.describe(&table.name).await?.and_then(|table| table.latest_stream_arn);
            let arn = arn.ok_or_else(|| LiveError::Engine(format!("`{}` has no stream", table.name)))?;
            self.read_table(&table.name, &arn, &mut position, &mut followed).await?;
        }
        Ok(Followed { position: serde_json::to_string(&position).map_err(unreadable)?, ..followed })
    }

    async fn scan(&self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        self.connection.scan_page(self.codec, fetch, position).await
    }
}

impl Watched<'_> {
    /// A refresh reads its record afresh, so the order of shards doesn't matter.
    async fn read_table(
        &self,
        table: &str,
        arn: &str,
        position: &mut Position,
        followed: &mut Followed,
    ) -> Result<(), LiveError> {
        let probe = self.probe(table).await?;
        let (mut probed_at, mut empty_rounds, mut backoff) = (None, 0, self.connection.backoff());
        let (mut shards, mut has_closed) = (Vec::new(), false);
        while probed_at.is_none() || empty_rounds < EMPTY_PAGES || has_closed {
            // A shard that ends has children, which may be new.
            if shards.is_empty() || (probed_at.is_none() && empty_rounds % EMPTY_PAGES == EMPTY_PAGES - 1) {
                let listed = self.shards(arn).await?;
                followed.has_gap |= reconcile(position, table, &listed);
                shards = listed;
            }
            (has_closed, empty_rounds) = (false, empty_rounds + 1);
            for shard in &shards {
                let id = shard.shard_id().unwrap_or_default();
                let reached = position.entry(format!("{table}/{id}")).or_default();
                for record in self.page(arn, id, reached, &mut followed.has_gap).await? {
                    let (key, time) =
                        (key_of(&record), record.dynamodb().and_then(|change| change.approximate_creation_date_time));
                    // Under steady writes there is always more, which the next call reads.
                    if probed_at.is_none_or(|probed_at| time <= probed_at) {
                        (empty_rounds, backoff) = (0, self.connection.backoff());
                    }
                    probed_at = probed_at.or((key == probe).then_some(time));
                    if record.event_name == Some(OperationType::Modify) || self.codec.has_recounts() {
                        followed.rows.extend(self.codec.changed(table, &key));
                    }
                }
                let end = shard.sequence_number_range().and_then(|range| range.ending_sequence_number());
                has_closed |= end.is_some_and(|end| reached.is_short_of(end));
            }
            if empty_rounds > PROMPT_PAGES {
                self.connection.wait_for(&mut backoff, &format!("the stream of `{table}` to catch up")).await?;
            }
        }
        Ok(())
    }

    /// Leaves records in the stream, and nothing in the table.
    async fn probe(&self, table: &str) -> Result<Item, LiveError> {
        let (connection, key) = (self.connection, ledger::key(&format!(".probe.{}", Uuid::new_v4())));
        let put = connection.client.put_item().table_name(connection.table(table)).set_item(Some(to_sdk(&key)?));
        connection.patiently(|| put.clone().send()).await.map_err(failure)?;
        let delete = connection.client.delete_item().table_name(connection.table(table)).set_key(Some(to_sdk(&key)?));
        connection.patiently(|| delete.clone().send()).await.map(|_| key).map_err(failure)
    }

    async fn shards(&self, arn: &str) -> Result<Vec<Shard>, LiveError> {
        let (mut shards, mut start) = (Vec::new(), None);
        loop {
            let call = self.streams.describe_stream().stream_arn(arn).set_exclusive_start_shard_id(start);
            let page = self.connection.patiently(|| call.clone().send()).await.map_err(failure)?;
            let Some(page) = page.stream_description else { return Ok(shards) };
            shards.extend(page.shards.into_iter().flatten());
            start = page.last_evaluated_shard_id;
            if start.is_none() {
                return Ok(shards);
            }
        }
    }

    /// A shard's next records. Where its place is no longer good, it gives none, and steps back to one that is.
    async fn page(
        &self,
        arn: &str,
        shard: &str,
        reached: &mut Reached,
        has_gap: &mut bool,
    ) -> Result<Vec<Record>, LiveError> {
        if reached.has_ended {
            return Ok(Vec::new());
        }
        let mut step_back = |code: Option<&str>, reached: &mut Reached| {
            match code {
                Some("ExpiredIteratorException") => reached.iterator = None,
                Some("TrimmedDataAccessException") => (*reached, *has_gap) = (Reached::default(), true),
                Some("ResourceNotFoundException") => (reached.has_ended, *has_gap) = (true, true),
                _ => return false,
            }
            true
        };
        if reached.iterator.is_none() {
            let kind = reached
                .after
                .as_ref()
                .map_or(ShardIteratorType::TrimHorizon, |_| ShardIteratorType::AfterSequenceNumber);
            let call = self.streams.get_shard_iterator().stream_arn(arn).shard_id(shard);
            let call = call.shard_iterator_type(kind).set_sequence_number(reached.after.clone());
            reached.iterator = match self.connection.patiently(|| call.clone().send()).await {
                Err(error) if step_back(error.code(), reached) => return Ok(Vec::new()),
                output => output.map_err(failure)?.shard_iterator,
            };
        }
        let Some(iterator) = reached.iterator.clone() else {
            reached.has_ended = true;
            return Ok(Vec::new());
        };
        let call = self.streams.get_records().shard_iterator(iterator);
        let page = match self.connection.patiently(|| call.clone().send()).await {
            Err(error) if step_back(error.code(), reached) => return Ok(Vec::new()),
            page => page.map_err(failure)?,
        };
        let last = page.records().iter().rev().find_map(|record| record.dynamodb()?.sequence_number.clone());
        (reached.after, reached.has_ended) = (last.or(reached.after.take()), page.next_shard_iterator.is_none());
        reached.iterator = page.next_shard_iterator;
        Ok(page.records.unwrap_or_default())
    }
}

fn key_of(record: &Record) -> Item {
    let attributes = record.dynamodb().and_then(|change| change.keys()).into_iter().flatten();
    attributes.filter_map(|(name, value)| Some((name.clone(), AttributeValue::S(value.as_s().ok()?.clone())))).collect()
}

/// Forgets a table's shards that are no longer listed, and says whether any has gone with records unread.
fn reconcile(position: &mut Position, table: &str, listed: &[Shard]) -> bool {
    let is_listed = |id: &str| listed.iter().any(|shard| shard.shard_id() == Some(id));
    let is_known = |id: &str| position.contains_key(&format!("{table}/{id}"));
    let is_orphan = |shard: &Shard| {
        let lost = |parent: &str| !is_listed(parent) && !is_known(parent);
        !shard.shard_id().is_some_and(is_known) && shard.parent_shard_id().is_some_and(lost)
    };
    let mut has_gap = listed.iter().any(is_orphan);
    position.retain(|place, reached| {
        let is_gone = place.rsplit_once('/').is_some_and(|(held, id)| held == table && !is_listed(id));
        has_gap |= is_gone && !reached.has_ended;
        !is_gone
    });
    has_gap
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether there is a gap, and the shards that are remembered.
    fn reconciled(saved: &str, listed: &[(&str, Option<&str>)]) -> (bool, Vec<String>) {
        let shard = |(id, parent): &(&str, Option<&str>)| {
            Shard::builder().shard_id(*id).set_parent_shard_id(parent.map(str::to_owned)).build()
        };
        let mut position: Position = serde_json::from_str(saved).unwrap();
        (reconcile(&mut position, "t", &Vec::from_iter(listed.iter().map(shard))), position.into_keys().collect())
    }

    #[test]
    fn a_shard_that_went_unread_is_a_gap() {
        let ended = r#"{"t/a": {"has_ended": true}, "u/a": "7"}"#;
        assert_eq!(reconciled(ended, &[("b", Some("a"))]), (false, vec!["u/a".to_owned()]));
        assert!(reconciled(ended, &[("c", Some("b"))]).0);
        assert!(reconciled(r#"{"t/a": "7"}"#, &[("b", Some("a"))]).0);
        assert!(!reconciled(r#"{"t/b": "7"}"#, &[("b", Some("a"))]).0);
        assert!(!reconciled("{}", &[("a", None), ("b", Some("a"))]).0);
        assert!(reconciled("{}", &[("b", Some("a"))]).0);
    }
}
