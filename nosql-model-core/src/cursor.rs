//! A position in a paged read, as a token that can go to a browser and come back.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};

use crate::checksum::checksum;
use crate::plan::Cell;
use crate::value::{Value, ValueError};

/// Where a page ended. Its text, also for serde, is safe in a URL.
///
/// Another read refuses it, and so may the same read after a new design. It is not secret or signed: it holds the last
/// row's sort values, and a forged one can only pick another place among the rows that the call's parameters allow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Cursor {
    mark: u32,
    values: Vec<Value>,
}

impl Cursor {
    pub(crate) fn after(read: &str, order: &[(Cell, bool)], tuple: &[Value]) -> Self {
        Self { mark: mark(read, order), values: order.iter().map(|(cell, _)| cell.read(tuple)).collect() }
    }

    /// A value for each part of the order, if this is a cursor of that read.
    pub(crate) fn position(self, read: &str, order: &[(Cell, bool)]) -> Option<Vec<Value>> {
        (self.mark == mark(read, order) && self.values.len() == order.len()).then_some(self.values)
    }
}

fn mark(read: &str, order: &[(Cell, bool)]) -> u32 {
    let parts = order.iter().flat_map(|(cell, descending)| [cell.slot as u8, u8::from(*descending)]);
    checksum(read.bytes().chain(parts)) as u32
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64.encode(serde_json::to_vec(&(self.mark, &self.values)).map_err(|_| fmt::Error)?))
    }
}

impl FromStr for Cursor {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let read = BASE64.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (mark, values) = read.ok_or_else(|| ValueError::new("the text", "a cursor"))?;
        Ok(Self { mark, values })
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
