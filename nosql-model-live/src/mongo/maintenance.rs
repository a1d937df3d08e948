//! Walking and changing a database that stays.

use nosql_model_core::ledger::Entry;
use nosql_model_core::request::Fetch;
use nosql_model_core::structure::Schema;
use nosql_model_mongo::{MongoCodec, Statement};
use percent_encoding::percent_decode_str;

use super::MongoDriver;
use crate::address::parameters;
use crate::data::Maintenance;
use crate::{LiveError, Scanned};

/// The server allows 63 bytes.
const LONGEST_NAME: usize = 60;

impl Maintenance for MongoDriver {
    /// The URL's database, or else the model's name.
    fn usual_name(url: &str, schema: &Schema, _: &MongoCodec) -> String {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
        match parameters(url).0.splitn(4, '/').nth(3) {
            None | Some("") => schema.model().name().chars().map(plain).take(LONGEST_NAME).collect(),
            Some(database) => percent_decode_str(database).decode_utf8_lossy().into_owned(),
        }
    }

    fn alter(&mut self, statement: &Statement) -> Result<(), LiveError> {
        self.runtime.block_on(self.server.execute(statement))
    }

    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        self.runtime.block_on(self.server.scan(&self.codec, fetch, position))
    }

    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError> {
        self.runtime.block_on(self.server.record(entry))
    }
}
