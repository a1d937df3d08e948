//! Following the change stream.
//!
//! A stream has no end, so each call updates the sandbox's marker and reads until that update comes by.

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};
use nosql_model_core::structure::{Row, StructureId};
use nosql_model_mongo::MongoCodec;

use super::convert::from_driver;
use super::{MARKER, Server, codec_failure, failure, send};
use crate::LiveError;

/// The `_id` of the marker's document.
pub(super) const MARK: &str = "sandbox";

impl Server {
    async fn update_marker(&self, update: Document) -> Result<(), LiveError> {
        let updates = [doc! { "q": { "_id": MARK }, "u": update }];
        let reply =
            self.run(doc! { "update": MARKER, "updates": &updates[..], "writeConcern": { "w": "majority" } }).await?;
        match (send::write_error(&reply), reply.get("n").and_then(send::integer)) {
            (Some(error), _) => Err(send::refusal(error)),
            (None, Some(1)) => Ok(()),
            (None, _) => Err(not_created()),
        }
    }

    /// Notes the cluster's time, so that any connection can follow the stream from here.
    pub(super) async fn mark_start(&self) -> Result<(), LiveError> {
        self.update_marker(doc! { "$currentDate": { "start": { "$type": "timestamp" } } }).await
    }

    /// As [`Server::mark_start`], in a database that may have no marker, and unless the time has been noted.
    #[cfg(feature = "data")]
    pub(super) async fn ensure_start(&self) -> Result<(), LiveError> {
        if self.query(doc! { "find": MARKER }).await?.iter().any(|marker| marker.contains_key("start")) {
            return Ok(());
        }
        self.run(doc! { "insert": MARKER, "documents": [{ "_id": MARK }] }).await?;
        self.mark_start().await
    }

    pub(super) async fn changes(
        &self,
        codec: &MongoCodec,
        position: Option<&str>,
    ) -> Result<(Vec<(StructureId, Row)>, String), LiveError> {
        let mut collections: Vec<&str> = codec.watched().collect();
        let position = position.filter(|position| !position.is_empty());
        if collections.is_empty() {
            return Ok((Vec::new(), position.unwrap_or_default().to_owned()));
        }
        collections.push(MARKER);
        let from = match position {
            Some(token) => doc! { "resumeAfter": { "_data": token } },
            None => {
                let markers = self.query(doc! { "find": MARKER }).await?;
                doc! { "startAtOperationTime": markers.first().and_then(|marker| marker.get("start")).ok_or_else(not_created)? }
            }
        };
        let probe = ObjectId::new();
        self.update_marker(doc! { "$set": { "probe": probe } }).await?;
        let pipeline = vec![
            doc! { "$changeStream": from },
            doc! { "$match": { "ns.coll": { "$in": collections }, "operationType": { "$in": ["update", "replace"] } } },
            doc! { "$project": { "ns": 1, "documentKey": 1, "probe": "$updateDescription.updatedFields.probe" } },
        ];
        let command = doc! { "aggregate": 1, "pipeline": pipeline, "cursor": {} };
        let mut events = self.timed(self.database.run_cursor_command(command)).await?;
        let mut rows = Vec::new();
        while self.timed(events.advance()).await? {
            let event: Document = events.deserialize_current().map_err(failure)?;
            let malformed = |_| LiveError::Engine(format!("an unexpected change event: {event}"));
            let collection = event.get_document("ns").and_then(|place| place.get_str("coll")).map_err(malformed)?;
            if collection != MARKER {
                let key = from_driver(event.get_document("documentKey").map_err(malformed)?.clone())?;
                rows.push(codec.changed_row(collection, &key).map_err(codec_failure)?);
            } else if event.get_object_id("probe").is_ok_and(|seen| seen == probe) {
                let token = event.get_document("_id").and_then(|token| token.get_str("_data")).map_err(malformed)?;
                return Ok((rows, token.to_owned()));
            }
        }
        Err(LiveError::Engine("the change stream ended".to_owned()))
    }
}

fn not_created() -> LiveError {
    LiveError::Engine("the sandbox has not been created".to_owned())
}
