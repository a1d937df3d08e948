//! What a driver sends, and what it brings back.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::codec::document::{Bson, Document, doc};

/// One unit of work for a driver, in the layout's database and on the primary.
///
/// It serializes as the command's fields, with each nested document as mongosh text, which keeps its order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Command {
    /// A `find` or `aggregate`, whose cursor is read to the end.
    Query(Document),
    /// A write outside any transaction. Send it as a retryable write: a sharded cluster can lose any other kind while
    /// a chunk moves.
    Write(Write),
    /// A `findAndModify`, which is sent as a retryable write too. It is answered by the [`Response::Documents`] of its
    /// `value`, or by a duplicate key.
    FindAndModify(Document),
    /// Writes to run in order in one transaction, with the concerns `snapshot` and `majority`. It is aborted at the
    /// first that doesn't apply.
    Transaction(Vec<Write>),
}

/// An `insert`, `update` or `delete`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Write {
    /// The database command.
    pub command: Document,
    /// Whether it fails if the reply's `n` is 0, as its filter holds a guard.
    pub must_match: bool,
}

/// What came of a [`Command`]. A `write` is a position in a transaction, and 0 outside one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Response {
    /// All that a query found.
    Documents(Vec<Document>),
    /// Every write applied.
    Applied,
    /// A write that had to match a document didn't.
    Unmatched {
        /// Which one.
        write: usize,
    },
    /// A write failed with code 11000.
    DuplicateKey {
        /// Which one.
        write: usize,
        /// Whether the error's `keyPattern` is that of `_id`.
        on_id: bool,
    },
    /// The transaction was aborted with the label `TransientTransactionError`.
    Conflict,
}

pub(super) fn write_concern() -> Document {
    doc! { "w" => "majority" }
}

fn entries<Map: SerializeMap>(map: &mut Map, document: &Document) -> Result<(), Map::Error> {
    document.iter().try_for_each(|(name, value)| match value {
        Bson::String(text) => map.serialize_entry(name, text),
        Bson::Bool(flag) => map.serialize_entry(name, flag),
        Bson::Int32(_) | Bson::Int64(_) => map.serialize_entry(name, &value.as_i64()),
        Bson::Array(items) => map.serialize_entry(name, &items.iter().map(Bson::to_string).collect::<Vec<_>>()),
        other => map.serialize_entry(name, &other.to_string()),
    })
}

impl Serialize for Write {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        entries(&mut map, &self.command)?;
        if self.must_match {
            map.serialize_entry("mustMatch", &true)?;
        }
        map.end()
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (writes, fields) = match self {
            Command::Write(write) => return write.serialize(serializer),
            Command::Query(command) | Command::FindAndModify(command) => (None, command),
            Command::Transaction(writes) => (
                Some(writes),
                &doc! { "readConcern" => doc! { "level" => "snapshot" }, "writeConcern" => write_concern() },
            ),
        };
        let mut map = serializer.serialize_map(None)?;
        if let Some(writes) = writes {
            map.serialize_entry("transaction", writes)?;
        }
        entries(&mut map, fields)?;
        map.end()
    }
}
