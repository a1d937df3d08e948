//! A position in a paged read, as a sealed token that can go to a browser and come back.

use std::fmt;
use std::str::FromStr;

use aes_siv::KeyInit;
use aes_siv::siv::Aes256Siv;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};

use crate::model::value::{Value, ValueError};
use crate::plan::Cell;
use crate::storage::structure::Schema;

/// The bytes of the tag that AES-SIV puts before what it seals.
const TAG_BYTES: usize = 16;
/// The least room that a value gets. Any `int` or `timestamp` fits, so a cursor's length doesn't tell its digits.
const PADDED_BYTES: usize = 32;

/// Where a page ended. Its text, also for serde, is safe in a URL.
///
/// It is encrypted and authenticated under the [deployment's key](crate::Deployment::cursor_key). A read refuses one
/// that was changed, or that another read or design gave out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Cursor(Vec<u8>);

/// Seals and opens cursors. SIV needs no nonce, and core has no randomness to make one from.
pub(crate) struct CursorKey([u8; 64]);

impl CursorKey {
    pub(crate) fn new(secret: &[u8]) -> Self {
        Self(Sha512::new().chain_update("nosql-model cursor key").chain_update(secret).finalize().into())
    }

    /// The key that every process with this model and these structures arrives at.
    pub(crate) fn of_schema(schema: &Schema) -> Self {
        let mut model = schema.model().to_json();
        // A saved design has its target's options here, whether or not the model gave them.
        model["targets"].take();
        let names: Vec<&str> = schema.structures().map(|(_, structure)| structure.name.as_str()).collect();
        let mut source = serde_json::json!([model, names]);
        source.sort_all_objects();
        Self::new(source.to_string().as_bytes())
    }

    /// The cursor after `tuple`, which is a row of that read.
    pub(crate) fn seal(&self, read: &str, order: &[(Cell, bool)], tuple: &[Value]) -> Option<Cursor> {
        let mut plain = Vec::new();
        for (cell, _) in order {
            let mut json = serde_json::to_vec(&cell.read(tuple)).ok()?;
            json.resize(json.len().next_power_of_two().max(PADDED_BYTES), b' ');
            plain.extend(json);
        }
        self.cipher().encrypt(context(read, order), &plain).ok().map(Cursor)
    }

    /// A value for each part of the order, if this key sealed the cursor for that read.
    pub(crate) fn open(&self, read: &str, order: &[(Cell, bool)], cursor: &Cursor) -> Option<Vec<Value>> {
        let plain = self.cipher().decrypt(context(read, order), &cursor.0).ok()?;
        serde_json::Deserializer::from_slice(&plain).into_iter().collect::<Result<_, _>>().ok()
    }

    fn cipher(&self) -> Aes256Siv {
        Aes256Siv::new(&self.0.into())
    }
}

/// What a cursor is bound to without holding it.
fn context(read: &str, order: &[(Cell, bool)]) -> [Vec<u8>; 2] {
    let parts = order.iter().flat_map(|(cell, descending)| [cell.slot as u8, u8::from(*descending)]);
    [read.into(), parts.collect()]
}

impl fmt::Debug for CursorKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CursorKey").finish_non_exhaustive()
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64.encode(&self.0))
    }
}

impl FromStr for Cursor {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let sealed = BASE64.decode(text).ok().filter(|sealed| sealed.len() >= TAG_BYTES);
        sealed.map(Self).ok_or_else(|| ValueError::new("the text", "a cursor"))
    }
}

impl TryFrom<String> for Cursor {
    type Error = ValueError;

    fn try_from(text: String) -> Result<Self, ValueError> {
        text.parse()
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        cursor.to_string()
    }
}
