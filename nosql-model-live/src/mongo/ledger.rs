//! The ledger's collection, which has a document for each entry.

use mongodb::bson::{DateTime, doc};
use nosql_model_core::ledger::Entry;
use nosql_model_mongo::LEDGER;

use super::retryable::duplicate;
use super::server::Server;
use crate::LiveError;

impl Server {
    pub(super) async fn ledger(&self) -> Result<Vec<String>, LiveError> {
        let documents = self.query(doc! { "find": LEDGER, "sort": { "created": 1 } }).await?;
        Ok(documents.iter().filter_map(|document| Some(document.get_str("entry").ok()?.to_owned())).collect())
    }

    /// Says whether the entry was later than the stored one. If it was not, the upsert collides with that.
    pub(super) async fn record(&self, entry: &Entry) -> Result<bool, LiveError> {
        let (ledger, revision) = (self.collection(LEDGER), i64::from(entry.revision));
        let change = doc! { "$set": { "revision": revision, "entry": entry.to_json() }, "$setOnInsert": { "created": DateTime::now() } };
        let update = ledger.update_one(doc! { "_id": &entry.id, "revision": { "$lt": revision } }, change).upsert(true);
        self.timed(async { update.await.map(|_| true).or_else(|error| duplicate(error).map(|_| false)) }).await
    }
}
