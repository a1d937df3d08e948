//! The ledger's entry, of which each of a design's tables has a copy.

use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use nosql_model_core::ledger::Entry;
use nosql_model_dynamo::ledger::{self, ENTRY, REVISION};
use nosql_model_dynamo::{Action, DynamoCodec, Response};

use super::CONCURRENCY;
use super::connection::{Connection, failure};
use super::convert::to_sdk;
use super::tables::NOT_FOUND;
use crate::LiveError;
use crate::driver::send_each;

/// The copies that one transaction changes. An entry can be tens of kilobytes.
const COPIES_AT_ONCE: usize = 25;
/// The most tables of other designs that are asked for their entry.
const NEIGHBOURS: usize = 100;

impl Connection {
    /// The latest copy comes first. If the design has none of its tables, those beside them may be its own under
    /// another name, so their entries are given, as far as they may be read.
    pub(super) async fn ledger(&self, codec: &DynamoCodec) -> Result<Vec<String>, LiveError> {
        let own = codec.tables().iter().map(|table| self.table(&table.name)).collect();
        let mut copies = send_each(own, CONCURRENCY, |table| self.entry_in(table)).await?;
        if copies.iter().all(Option::is_none) {
            let mut others = self.tables_under_prefix().await.unwrap_or_default();
            others.truncate(NEIGHBOURS);
            copies =
                send_each(others, CONCURRENCY, |table| async { Ok(self.entry_in(table).await.ok().flatten()) }).await?;
        }
        let mut copies: Vec<(u32, String)> = copies.into_iter().flatten().flatten().collect();
        copies.sort_by(|a, b| b.cmp(a));
        copies.dedup();
        Ok(copies.into_iter().map(|(_, text)| text).collect())
    }

    /// `None` if there is no such table, and otherwise the revision and text that it has, if any.
    async fn entry_in(&self, table: String) -> Result<Option<Option<(u32, String)>>, LiveError> {
        let call =
            self.client.get_item().table_name(table).set_key(Some(to_sdk(&ledger::key(""))?)).consistent_read(true);
        let item = match self.patiently(|| call.clone().send()).await {
            Err(error) if error.code() == NOT_FOUND => return Ok(None),
            output => output.map_err(failure)?.item.unwrap_or_default(),
        };
        let revision = item.get(REVISION).and_then(|number| number.as_n().ok()?.parse().ok());
        Ok(Some(revision.zip(item.get(ENTRY).and_then(|text| text.as_s().ok().cloned()))))
    }

    /// Says whether the entry was later than the stored ones. During a rollout, some of the tables may not be there.
    pub(super) async fn record(&self, codec: &DynamoCodec, entry: &Entry) -> Result<bool, LiveError> {
        let mut puts = Vec::new();
        for table in codec.tables() {
            if self.describe(&table.name).await?.is_some() {
                puts.push(Action::Put(ledger::put(&table.name, entry)));
            }
        }
        if puts.is_empty() {
            return Err(LiveError::Engine("none of the design's tables is there".to_owned()));
        }
        for puts in puts.chunks(COPIES_AT_ONCE) {
            if self.transact(puts, &[]).await? != Response::Done {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
