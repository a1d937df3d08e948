//! Running commands on a database file.

use std::path::Path;

use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::structure::Row;
use nosql_model_core::value::Timestamp;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use crate::codec::{Change, Command, Effect, Response, Tables};

/// A row, and the time at which it expires.
type Stored = (Row, Option<i64>);

/// A layout's tables in one file.
pub struct RedbStore {
    database: Database,
    codec: Tables,
}

fn definition(name: &str) -> TableDefinition<'_, &'static str, &'static [u8]> {
    TableDefinition::new(name)
}

impl RedbStore {
    /// Opens the file, and creates it and its tables where they are missing.
    pub fn open(path: impl AsRef<Path>, codec: &Tables) -> Result<Self, StoreError> {
        let database = Database::create(path)?;
        let transaction = database.begin_write()?;
        codec.names.iter().try_for_each(|name| transaction.open_table(definition(name)).map(drop))?;
        transaction.commit()?;
        Ok(Self { database, codec: codec.clone() })
    }

    fn send(&self, command: Command) -> Result<Response, StoreError> {
        match command {
            Command::Write(changes) => self.write(changes),
            Command::Read { from, until, .. } if from >= until => Ok(Ok(Vec::new())),
            Command::Read { table, from, until, reverse, limit } => {
                let table = self.database.begin_read()?.open_table(definition(&table))?;
                let mut entries = table.range(from.as_str()..until.as_str())?;
                let entries = std::iter::from_fn(|| if reverse { entries.next_back() } else { entries.next() });
                let rows = entries.map(|entry| Ok(serde_json::from_slice::<Stored>(entry?.1.value())?.0));
                rows.take(limit.unwrap_or(usize::MAX)).collect::<Result<_, _>>().map(Ok)
            }
        }
    }

    /// A transaction that is dropped changes nothing.
    fn write(&self, changes: Vec<Change>) -> Result<Response, StoreError> {
        let transaction = self.database.begin_write()?;
        for (at, Change { table, key, if_absent_at, if_matches, effect }) in changes.into_iter().enumerate() {
            let mut table = transaction.open_table(definition(&table))?;
            let old = table.get(key.as_str())?.map(|old| serde_json::from_slice::<Stored>(old.value())).transpose()?;
            let is_alive = |now| old.as_ref().is_some_and(|(_, expires)| expires.is_none_or(|end| now < end));
            let has = |values: Vec<_>| {
                old.as_ref().is_some_and(|(row, _)| values.iter().all(|(at, value): &(usize, _)| row[*at] == *value))
            };
            if if_absent_at.is_some_and(is_alive) || !if_matches.is_none_or(has) {
                return Ok(Err(at));
            }
            let new = match (effect, old) {
                (Effect::Put { row, expires }, _) => Some((row, expires)),
                (Effect::Set(values), Some((mut row, expires))) => {
                    values.into_iter().for_each(|(at, value)| row[at] = value);
                    Some((row, expires))
                }
                _ => None,
            };
            match new {
                Some(new) => table.insert(key.as_str(), &serde_json::to_vec(&new)?[..])?,
                None => table.remove(key.as_str())?,
            };
        }
        transaction.commit()?;
        Ok(Ok(Vec::new()))
    }
}

impl Store for RedbStore {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.codec.answer(requests, now, |commands| commands.into_iter().map(|command| self.send(command)).collect())
    }
}
