//! Following the change stream.
//!
//! A stream has no end, so each call writes a probe beside the ledger, and reads until that comes by.

use futures_util::TryStreamExt;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{self, Document, doc};
use mongodb::change_stream::event::ResumeToken;
use mongodb::error::Error;
use nosql_model_core::request::Fetch;
use nosql_model_mongo::{LEDGER, MongoCodec};

use super::convert::from_driver;
use super::server::{PRIMARY, Server, code, failure};
use crate::stream::{Followed, Stream};
use crate::{LiveError, Scanned};

/// ChangeStreamFatalError and ChangeStreamHistoryLost: the oplog no longer has the position.
const LOST: [i32; 2] = [280, 286];

pub(super) struct Watched<'a>(pub(super) &'a Server, pub(super) &'a MongoCodec);

impl Stream for Watched<'_> {
    async fn follow(&self, position: Option<&str>) -> Result<Followed, LiveError> {
        let (events, has_gap) = match self.0.patiently(|| self.events(position)).await {
            Err(error) if code(&error).is_some_and(|code| LOST.contains(&code)) => (self.events(None).await, true),
            events => (events, position.is_none()),
        };
        let mut followed = Followed { has_gap, ..Followed::default() };
        for event in events.map_err(failure)? {
            let malformed = |_| LiveError::Engine(format!("an unexpected change event: {event}"));
            let collection = event.get_document("ns").and_then(|place| place.get_str("coll")).map_err(malformed)?;
            if collection != LEDGER {
                let key = from_driver(event.get_document("documentKey").map_err(malformed)?.clone())?;
                followed.rows.push(self.1.changed_row(collection, &key)?);
            }
            let token = event.get_document("_id").and_then(|token| token.get_str("_data")).map_err(malformed)?;
            token.clone_into(&mut followed.position);
        }
        Ok(followed)
    }

    async fn scan(&self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        self.0.scan(self.1, fetch, position).await
    }
}

impl Watched<'_> {
    /// The events after a position, or from now, up to and with that of a new probe.
    async fn events(&self, position: Option<&str>) -> Result<Vec<Document>, Error> {
        let (Self(server, codec), probe) = (self, ObjectId::new());
        let comings = ["insert", "delete"].into_iter().filter(|_| codec.has_recounts());
        let kinds = Vec::from_iter(["update", "replace"].into_iter().chain(comings));
        let updates = doc! { "ns.coll": { "$in": Vec::from_iter(codec.watched()) }, "operationType": { "$in": kinds } };
        // Earlier probes pass too: a stream resumes only after an event that its pipeline would give.
        let probed = doc! { "$ifNull": ["$updateDescription.updatedFields.probe", "$fullDocument.probe"] };
        let pipeline = [
            doc! { "$match": { "$or": [updates, { "ns.coll": LEDGER }] } },
            doc! { "$project": { "ns": 1, "documentKey": 1, "probe": probed } },
        ];
        let after: Option<ResumeToken> =
            position.map(|token| bson::deserialize_from_document(doc! { "_data": token })).transpose()?;
        let watch = server.database.watch().pipeline(pipeline).selection_criteria(PRIMARY).resume_after(after);
        let mut stream = watch.await?.with_type::<Document>();
        let ledger = server.collection(LEDGER);
        ledger.update_one(doc! { "_id": "worker" }, doc! { "$set": { "probe": probe } }).upsert(true).await?;
        let mut events: Vec<Document> = Vec::new();
        let is_probe = |event: &Document| event.get_object_id("probe").is_ok_and(|seen| seen == probe);
        while !events.last().is_some_and(is_probe) {
            let event = tokio::time::timeout(server.timeout, stream.try_next()).await.unwrap_or(Ok(None))?;
            events.push(event.ok_or_else(|| std::io::Error::other("the change stream ended or stalled"))?);
        }
        Ok(events)
    }
}
