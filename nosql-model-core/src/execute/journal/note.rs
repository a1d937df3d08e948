//! A call's note of the rows that it puts or removes after its commit, and could not work out again if it were cut off.
//!
//! A note locks nothing, and doesn't say whether its commit was made. Whoever finds one removes its rows, and then
//! writes the record's rows as they should be.

use std::collections::BTreeMap;

use super::entry::{Body, Entry, parts_of};
use super::locks::{name_of, number};
use crate::execute::Result;
use crate::execute::scheduler::Session;
use crate::model::value::Value;
use crate::storage::request::Mutation;
use crate::storage::structure::journal::{BODY, COUNT, Journal};

pub(crate) const NOTE: &str = "note";

/// What was read of a record that is deleted, by path. More of its rows can come before the call is sent again.
pub(crate) type OldValues = BTreeMap<String, Value>;

pub(crate) struct Redeemed {
    pub(crate) parts: usize,
    pub(crate) record: OldValues,
}

#[derive(Clone)]
pub(crate) struct Note {
    journal: Journal,
    id: Value,
}

impl Note {
    pub(crate) fn new(journal: Journal, write: &str, call: &str) -> Self {
        Self { journal, id: name_of(NOTE, &(write, call)) }
    }

    pub(crate) fn named(journal: Journal, id: Value) -> Self {
        Self { journal, id }
    }

    fn entry<'a>(&self, session: &'a Session<'a>, parts: usize) -> Entry<'a> {
        Entry { session, journal: self.journal, id: self.id.clone(), holder: self.id.clone(), parts }
    }

    /// Stores it, and gives the number of its further parts.
    pub(in crate::execute) async fn write(
        &self,
        session: &Session<'_>,
        removals: Vec<Mutation>,
        record: OldValues,
    ) -> Result<usize> {
        let body = Body { locks: Vec::new(), stamp: 0, together: 0, mutations: removals };
        let text = serde_json::to_string(&(record, body.to_text(&session.executor.schema))).unwrap_or_default();
        let parts = parts_of(&text);
        let ids = std::iter::once(self.id.clone()).chain(self.entry(session, parts.len() - 1).part_ids());
        let mut rows = Vec::from_iter(ids.zip(&parts).map(|(id, part)| self.journal.part(&id, &self.id, Some(part))));
        rows[0].row[COUNT] = Value::Int(parts.len() as i64 - 1);
        session.send_loose(rows).await.map(|()| parts.len() - 1)
    }

    /// If it is stored, removes its rows.
    pub(in crate::execute) async fn redeem(&self, session: &Session<'_>) -> Result<Option<Redeemed>> {
        let Some(stored) = self.entry(session, 0).stored().await? else { return Ok(None) };
        let entry = self.entry(session, number(&stored[COUNT]));
        // One that can't be read was cut off while it was stored, and so came to no commit.
        let text = entry.text(stored[BODY].as_text()).await?.unwrap_or_default();
        let (record, body): (OldValues, String) = serde_json::from_str(&text).unwrap_or_default();
        if let Ok(body) = Body::from_text(&body, &session.executor.schema) {
            session.send_loose(body.mutations.into_iter().flatten().collect()).await?;
        }
        Ok(Some(Redeemed { parts: entry.parts, record }))
    }

    pub(in crate::execute) async fn clear(&self, session: &Session<'_>, parts: usize) -> Result<()> {
        self.entry(session, parts).remove_parts().await?;
        session.send_loose(vec![self.journal.part(&self.id, &self.id, None)]).await
    }
}
