//! Walking and changing a database that stays.

use mongodb::bson::{self, Bson, doc};
use mongodb::error::ErrorKind;
use mongodb::options::ConnectionString;
use nosql_model_core::backend::Codec;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_mongo::{MongoCodec, Response, Statement};

use super::convert::{from_driver, to_driver};
use super::{MongoDriver, codec_failure, failure};
use crate::LiveError;
use crate::data::{Keeper, Scanned};

const PAGE_DOCUMENTS: usize = 500;
/// NamespaceNotFound, IndexNotFound and NamespaceExists.
const MADE_ALREADY: [i32; 3] = [26, 27, 48];
/// The server allows 63 bytes.
const LONGEST_NAME: usize = 60;

impl Keeper for MongoDriver {
    /// The URL's database, or else the model's name.
    fn usual_name(url: &str, schema: &Schema, _: &MongoCodec) -> String {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
        let named = ConnectionString::parse(url).ok().and_then(|parsed| parsed.default_database);
        named.unwrap_or_else(|| schema.model().name().chars().map(plain).take(LONGEST_NAME).collect())
    }

    /// An index takes as long to build as its collection is big, so there is no time limit.
    fn alter(&mut self, statement: &Statement) -> Result<(), LiveError> {
        self.runtime.block_on(async {
            let Statement::Command(command) = statement else { return self.server.execute(statement).await.map(drop) };
            match self.server.database.run_command(to_driver(command)?).await {
                Err(error) if !matches!(&*error.kind, ErrorKind::Command(cause) if MADE_ALREADY.contains(&cause.code)) => Err(failure(error)),
                _ if self.codec.watched().next().is_some() => self.server.ensure_start().await,
                _ => Ok(()),
            }
        })
    }

    fn scan(&mut self, structure: StructureId, position: Option<&str>) -> Result<Scanned, LiveError> {
        let damaged = || LiveError::Engine("a scan's position is damaged".to_owned());
        let filter = match position {
            None => doc! {},
            Some(position) => {
                let bytes: Vec<u8> = serde_json::from_str(position).map_err(|_| damaged())?;
                let last = bson::Document::from_reader(&bytes[..])
                    .ok()
                    .and_then(|mut last| last.remove("_id"))
                    .ok_or_else(damaged)?;
                // Unlike a plain `$gt`, this goes on from one type to the next.
                doc! { "$expr": { "$gt": ["$_id", { "$literal": last }] } }
            }
        };
        let collection = self.codec.placement(structure).container;
        let find = doc! { "find": collection, "filter": filter, "sort": { "_id": 1 }, "limit": PAGE_DOCUMENTS as i64, "readConcern": { "level": "majority" } };
        let documents = self.runtime.block_on(self.server.query(find))?;
        let last = documents.get(PAGE_DOCUMENTS - 1).map(|last| doc! { "_id": last.get("_id").unwrap_or(&Bson::Null) });
        let next = last
            .map(|last| last.to_vec().map(|bytes| serde_json::Value::from(bytes).to_string()).map_err(|_| damaged()))
            .transpose()?;
        let fetch =
            Fetch::new(structure, (0..self.schema[structure].shape.columns.len()).collect(), Consistency::Strong);
        let response = Response::Documents(documents.into_iter().map(from_driver).collect::<Result<_, _>>()?);
        match self.codec.decode(&Request::Scan(fetch), vec![response]).map_err(codec_failure)? {
            Reply::Rows(rows) => Ok(Scanned { rows, next, ..Scanned::default() }),
            other => Err(LiveError::Engine(format!("{other:?} doesn't answer a scan"))),
        }
    }
}
