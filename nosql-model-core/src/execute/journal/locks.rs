//! Taking locks, waiting for those of others, and taking them over.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;

use super::entry::Entry;
use crate::execute::commit::ATTEMPTS;
use crate::execute::patch::Obstacle;
use crate::execute::scheduler::{Session, Task, all};
use crate::execute::{ExecutionError, Result};
use crate::model::value::Value;
use crate::storage::checksum::checksum;
use crate::storage::request::Mutation;
use crate::storage::structure::Row;
use crate::storage::structure::journal::{COUNT, DONE, HOLDER, Journal};

/// How often a call looks at a lock before it takes the holder for dead: about a fifth of a second. Our own judgement.
const PATIENCE: usize = 10;
/// It looks once more, after about 50 ms, for each so many locks that the holder takes.
const LOCKS_PER_LOOK: usize = 25;

/// The key of a journal's row. It is a hash, so that it holds none of a record's values.
pub(super) fn name_of(kind: &str, what: &impl Serialize) -> Value {
    Value::Text(format!("{kind}-{:016x}", checksum(serde_json::to_vec(what).unwrap_or_default())))
}

/// One attempt at a call.
pub(super) struct Locker<'a> {
    /// Its entry, whose holder is the entry's key and a random number.
    pub(super) entry: Entry<'a>,
    pub(super) nonce: i64,
    pub(super) held: BTreeSet<Value>,
    /// Whether it has committed, and has left nothing in the journal.
    pub(super) is_done: bool,
}

impl<'a> Locker<'a> {
    pub(super) fn new(session: &'a Session<'a>, journal: Journal, id: Value) -> Self {
        let nonce = (RandomState::new().hash_one(session.turn) >> 2) as i64;
        let holder = Value::Text(format!("{}.{nonce:016x}", id.as_text().unwrap_or_default()));
        Self { entry: Entry { session, journal, id, holder, parts: 0 }, nonce, held: BTreeSet::new(), is_done: false }
    }

    /// A lock is only worth its entry, so that comes first.
    pub(super) async fn open(&self) -> Result<()> {
        let Entry { session, journal, id, holder, .. } = &self.entry;
        for _ in 0..ATTEMPTS {
            if session.applies(journal.take(id, holder, Value::Null)).await? {
                return Ok(());
            }
            session.outwait(*journal, std::slice::from_ref(id)).await?;
        }
        Err(ExecutionError::Contended(ATTEMPTS))
    }

    pub(super) async fn lock(&mut self, wanted: &BTreeSet<Value>) -> Result<()> {
        let Entry { session, journal, holder, .. } = &self.entry;
        let count = Value::Int(wanted.len() as i64);
        for _ in 0..ATTEMPTS {
            let lacking: Vec<Value> = wanted.difference(&self.held).cloned().collect();
            let taken = session.each(lacking.iter().map(|lock| journal.take(lock, holder, count.clone()))).await?;
            let mut refused = Vec::new();
            for (lock, is_taken) in lacking.into_iter().zip(taken) {
                if is_taken { _ = self.held.insert(lock) } else { refused.push(lock) }
            }
            let Some(first) = refused.first() else { return Ok(()) };
            // It waits only with the locks that sort before that one, so no two calls wait for each other.
            self.entry.release(&self.held.split_off(first)).await?;
            session.outwait(*journal, &refused).await?;
        }
        Err(ExecutionError::Contended(ATTEMPTS))
    }

    /// Ends the attempt, and says whether its locks were its own to the end.
    pub(super) async fn close(self) -> Result<bool> {
        if self.is_done {
            return Ok(true);
        }
        let is_open = self.entry.abort().await?;
        // A commit whose reply was lost keeps its locks, for whoever finishes it.
        if is_open || self.entry.stored().await?.is_none() {
            self.entry.remove_parts().await?;
            self.entry.release(&self.held).await?;
        }
        Ok(is_open)
    }
}

impl Session<'_> {
    /// Whether a guarded mutation's guard held.
    pub(super) async fn applies(&self, mutation: Mutation) -> Result<bool> {
        for attempt in 0..ATTEMPTS {
            self.back_off(attempt);
            match self.commit(vec![mutation.clone()], |_| Obstacle::Missing).await? {
                Some(Obstacle::Stale) => {}
                obstacle => return Ok(obstacle.is_none()),
            }
        }
        Err(ExecutionError::Contended(ATTEMPTS))
    }

    pub(super) async fn each(&self, mutations: impl Iterator<Item = Mutation>) -> Result<Vec<bool>> {
        all(mutations.map(|mutation| Box::pin(self.applies(mutation)) as Task<'_, bool>).collect()).await
    }

    pub(super) async fn journal_rows(&self, journal: Journal, ids: &[Value]) -> Result<Vec<Option<Row>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.get(journal.fetch(), ids.iter().map(|id| vec![id.clone()]).collect()).await
    }

    /// Waits until the first of these rows has gone or has another holder. If that takes too long, it ends the holder's
    /// call, and removes those of the rows that are its.
    pub(in crate::execute) async fn outwait(&self, journal: Journal, ids: &[Value]) -> Result<()> {
        let (mut holder, mut looks, mut patience) = (None, 0, PATIENCE);
        while looks < patience {
            self.back_off(looks + 2);
            let Some(row) = self.journal_rows(journal, &ids[..1]).await?.pop().flatten() else { return Ok(()) };
            if *holder.get_or_insert_with(|| row[HOLDER].clone()) != row[HOLDER] {
                return Ok(());
            }
            (looks, patience) = (looks + 1, PATIENCE + number(&row[COUNT]) / LOCKS_PER_LOOK);
        }
        let holder = holder.unwrap_or_default();
        let id = holder.as_text().and_then(|holder| holder.split('.').next()).map(Value::from).unwrap_or_default();
        let mut entry = Entry { session: self, journal, id, holder, parts: 0 };
        if let Some(stored) = entry.stored().await? {
            entry.parts = number(&stored[COUNT]);
            if !stored[DONE].is_null() {
                entry.finish(&stored).await?;
            } else if entry.abort().await? {
                entry.remove_parts().await?;
            } else {
                return Ok(());
            }
        }
        entry.release(ids.iter().filter(|id| **id != entry.id)).await
    }
}

pub(super) fn number(value: &Value) -> usize {
    if let Value::Int(number) = value { usize::try_from(*number).unwrap_or_default() } else { 0 }
}
