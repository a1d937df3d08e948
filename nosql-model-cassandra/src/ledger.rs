//! The table that holds the ledger.
//!
//! A script can't count on the quorum that a lightweight transaction needs, so it writes `declared` plainly. Changes
//! go to `changed`, under a condition on `revision`. No cell is written in both ways.

use nosql_model_core::ledger::{Entry, Fingerprint};

use crate::{CassandraCodec, CqlValue};

/// Its name.
pub const TABLE: &str = "nosql_model_ledger";

/// The statement that creates it.
pub fn creation() -> String {
    let columns = "id text PRIMARY KEY, created set<timestamp>, declared text, revision int, changed text";
    format!("CREATE TABLE IF NOT EXISTS {TABLE} (\n    {columns}\n)")
}

/// The statement that stores an entry. After the first revision it is conditional.
pub fn update(entry: &Entry) -> String {
    let (id, text, revision) = (CqlValue::Text(entry.id.clone()), CqlValue::Text(entry.to_json()), entry.revision);
    let before = match revision {
        0 => {
            let created = "created = created + {toTimestamp(now())}";
            return format!("UPDATE {TABLE} SET {created},\n    declared = {text}\n    WHERE id = {id}");
        }
        1 => "null".to_owned(),
        _ => (revision - 1).to_string(),
    };
    format!("UPDATE {TABLE} SET changed = {text}, revision = {revision} WHERE id = {id} IF revision = {before}")
}

/// The query whose rows [`entries`] takes.
pub fn selection() -> String {
    format!("SELECT created, changed, declared FROM {TABLE}")
}

/// The text of each entry, oldest first.
pub fn entries(rows: Vec<Vec<CqlValue>>) -> Vec<String> {
    let entry = |row: Vec<CqlValue>| {
        let created = match row.first() {
            Some(CqlValue::Set(times)) if let [CqlValue::Timestamp(first), ..] = times[..] => Some(first),
            _ => None,
        };
        let text = row.into_iter().find_map(|cell| if let CqlValue::Text(text) = cell { Some(text) } else { None });
        Some((created, text?))
    };
    let mut entries: Vec<_> = rows.into_iter().filter_map(entry).collect();
    entries.sort();
    entries.into_iter().map(|(_, text)| text).collect()
}

impl CassandraCodec {
    /// The ledger's entry for a keyspace in which the layout has just been created.
    pub fn first_entry(&self) -> Entry {
        Entry::new(Fingerprint::of(&self.schema, self))
    }
}
