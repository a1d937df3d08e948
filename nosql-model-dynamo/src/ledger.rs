//! The ledger's entry, which is an item of every table of a design, so that it goes when they do.

use nosql_model_core::ledger::{Entry, Fingerprint};

use crate::binding::names::{PK, SK};
use crate::{AttributeValue, DynamoCodec, Item, Write};

/// Both halves of the item's key. No structure's key can begin like it.
const KEY: &str = "nosql-model.ledger";
/// The attribute that holds the entry's text.
pub const ENTRY: &str = "nosql-model.entry";
/// The attribute that holds its revision, for conditions.
pub const REVISION: &str = "nosql-model.revision";

/// The key of the entry's item; or with a `suffix`, that of an item beside it, which no read returns either.
pub fn key(suffix: &str) -> Item {
    [(PK, KEY.to_owned()), (SK, format!("{KEY}{suffix}"))]
        .map(|(name, text)| (name.to_owned(), AttributeValue::S(text)))
        .into()
}

/// The item that holds an entry.
fn item(entry: &Entry) -> Item {
    let mut item = key("");
    item.insert(ENTRY.to_owned(), AttributeValue::S(entry.to_json()));
    item.insert(REVISION.to_owned(), AttributeValue::N(entry.revision.to_string()));
    item
}

/// The put that stores an entry in a table, unless that has the same revision or a later one.
pub fn put(table: &str, entry: &Entry) -> Write {
    let mut put = Write { table_name: table.to_owned(), item: item(entry), ..Write::default() };
    put.condition_expression = Some("attribute_not_exists(#revision) OR #revision < :revision".to_owned());
    put.placeholders.names.insert("#revision".to_owned(), REVISION.to_owned());
    put.placeholders.values.insert(":revision".to_owned(), AttributeValue::N(entry.revision.to_string()));
    put
}

impl DynamoCodec {
    /// The ledger's entry for tables that have just been created.
    pub fn first_entry(&self) -> Entry {
        Entry::new(Fingerprint::of(&self.schema, self))
    }

    /// That entry's item, as one line of DynamoDB JSON.
    pub(crate) fn first_item(&self) -> String {
        // An item holds only strings, which always serialize.
        serde_json::to_string(&item(&self.first_entry())).unwrap_or_default()
    }
}
