//! Reading a collection a page at a time, in the order of `_id`.

use mongodb::bson::{self, Bson, doc};
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_mongo::{MongoCodec, Response};

use super::convert::from_driver;
use super::server::Server;
use crate::{LiveError, Scanned};

const PAGE_DOCUMENTS: usize = 500;

impl Server {
    pub(super) async fn scan(
        &self,
        codec: &MongoCodec,
        fetch: &Fetch,
        position: Option<&str>,
    ) -> Result<Scanned, LiveError> {
        let damaged = || LiveError::Engine("a scan's position is damaged".to_owned());
        let filter = match position {
            None => doc! {},
            Some(position) => {
                let bytes: Vec<u8> = serde_json::from_str(position).map_err(|_| damaged())?;
                let last = bson::Document::from_reader(&bytes[..]).ok().and_then(|mut last| last.remove("_id"));
                // Unlike a plain `$gt`, this goes on from one type to the next.
                doc! { "$expr": { "$gt": ["$_id", { "$literal": last.ok_or_else(damaged)? }] } }
            }
        };
        let find = doc! {
            "find": codec.placement(fetch.structure).container, "filter": filter, "sort": { "_id": 1 },
            "limit": PAGE_DOCUMENTS as i64, "readConcern": { "level": "majority" },
        };
        let documents = self.query(find).await?;
        let last = documents.get(PAGE_DOCUMENTS - 1).map(|last| doc! { "_id": last.get("_id").unwrap_or(&Bson::Null) });
        let next = last
            .map(|last| last.to_vec().map(|bytes| serde_json::Value::from(bytes).to_string()).map_err(|_| damaged()))
            .transpose()?;
        let response = Response::Documents(documents.into_iter().map(from_driver).collect::<Result<_, _>>()?);
        match codec.decode(&Request::Scan(fetch.clone()), vec![response])? {
            Reply::Rows(rows) => Ok(Scanned { rows, next, ..Scanned::default() }),
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }
}
