//! Committing changes under locks.

use super::entry::{Body, Entry, parts_of};
use super::locks::Locker;
use crate::execute::commit::precedence;
use crate::execute::group::overflow;
use crate::execute::patch::{Obstacle, Ready};
use crate::execute::scheduler::{Task, all, both};
use crate::execute::{ExecutionError, Result};
use crate::model::Consistency;
use crate::model::value::Value;
use crate::storage::memory::admits;
use crate::storage::profile::{Stamps, Transactions};
use crate::storage::request::{Edit, Fetch, Guard, Mutation};
use crate::storage::structure::Row;
use crate::storage::structure::journal::{BODY, COUNT, DONE, WRITTEN_AT};

impl Locker<'_> {
    /// Makes the changes, or says what is in the way. A lost entry is [`Obstacle::Stale`].
    pub(super) async fn commit(&mut self, mut ready: Vec<Ready>, is_atomic: bool) -> Result<Option<Obstacle>> {
        let Entry { session, journal, id, holder, .. } = &self.entry;
        let (session, capabilities) = (*session, &session.executor.profile.capabilities);
        if ready.is_empty() {
            return Ok(None);
        }
        ready.sort_by_key(|ready| precedence(ready.refusal));
        let close = Ready { mutation: journal.close(id, holder), refusal: Obstacle::Stale, is_essential: true };
        let is_one_commit = capabilities.transactions == Transactions::Anywhere
            && session.fits(ready.iter().chain([&close]).map(|ready| &ready.mutation));
        if is_one_commit {
            ready.push(close);
            let obstacle = session.send(&ready).await?;
            if obstacle.is_none() {
                self.is_done = true;
                self.entry.release(&self.held).await?;
            }
            return Ok(obstacle);
        }
        let (obstacle, stamp) = both(Box::pin(self.test(&mut ready)), Box::pin(self.stamp())).await?;
        if obstacle.is_some() {
            return Ok(obstacle);
        }
        // Nothing can tell whether such a sum has been added, so only this process sends it.
        let is_lone =
            |ready: &mut Ready| ready.mutation.edit == Edit::Accumulate && capabilities.stamps == Stamps::Clock;
        let sums = Vec::from_iter(ready.extract_if(.., is_lone).map(|ready| ready.mutation));
        let body = self.arrange(ready, stamp, is_atomic)?;
        let promised = body.mutations.iter().chain(&sums).cloned().collect();
        session.promise(promised);
        match self.store(&body).await? {
            Ok(done) => {
                self.is_done = true;
                both(Box::pin(session.send_loose(sums)), Box::pin(self.entry.apply(&body, done))).await?;
                self.entry.clear(&body.locks).await.map(|()| None)
            }
            Err(obstacle) => Ok(Some(obstacle)),
        }
    }

    /// Tests each guard and sum on its stored row, as nothing may be refused after the commit, and takes the guards off.
    async fn test(&self, ready: &mut [Ready]) -> Result<Option<Obstacle>> {
        let session = self.entry.session;
        let schema = &session.executor.schema;
        let is_tested = |it: &&mut Ready| it.mutation.guard != Guard::None || it.mutation.edit == Edit::Accumulate;
        let tested: Vec<&mut Ready> = ready.iter_mut().filter(is_tested).collect();
        let reads = tested.iter().map(|Ready { mutation, .. }| {
            let shape = &schema[mutation.structure].shape;
            let fetch = Fetch::new(mutation.structure, (0..shape.columns.len()).collect(), Consistency::Strong);
            Box::pin(session.get(fetch, vec![mutation.row[..shape.key_len()].to_vec()])) as Task<'_, _>
        });
        let stored: Vec<Vec<Option<Row>>> = all(reads.collect()).await?;
        for (Ready { mutation, refusal, .. }, mut stored) in tested.into_iter().zip(stored) {
            let (shape, stored) = (&schema[mutation.structure].shape, stored.pop().flatten());
            if !admits(shape, stored.as_ref(), mutation, session.now) {
                return Ok(Some(*refusal));
            }
            mutation.applied_to(shape, stored.as_ref()).map_err(|_| overflow())?;
            if let Edit::Put { replaces } = &mut mutation.edit {
                *replaces |= stored.is_some();
            }
            mutation.guard = Guard::None;
        }
        Ok(None)
    }

    /// By an engine's clock, the time of the last lock, which is after all that the locks' earlier holders wrote.
    async fn stamp(&self) -> Result<i64> {
        let Entry { session, journal, id, .. } = &self.entry;
        if session.executor.profile.capabilities.stamps != Stamps::Clock {
            return Ok(self.nonce);
        }
        let rows = session.journal_rows(*journal, &Vec::from_iter(self.held.iter().chain([id]).cloned())).await?;
        let latest = rows.into_iter().flatten().map(|row| row[WRITTEN_AT].clone()).max();
        Ok(if let Some(Value::Int(time)) = latest { time } else { self.nonce })
    }

    /// Puts first what has to be made at once, and removals last, so that a row which moves is always somewhere.
    fn arrange(&self, mut ready: Vec<Ready>, stamp: i64, is_atomic: bool) -> Result<Body> {
        let session = self.entry.session;
        let schema = &session.executor.schema;
        // Only the engine can test a unique index.
        let is_first = |it: &Ready| {
            (is_atomic && it.is_essential) || schema.indexes(it.mutation.structure).any(|(_, index)| index.unique)
        };
        ready.sort_by_key(|it| (!is_first(it), !is_first(it) && it.mutation.edit == Edit::Delete));
        let together = ready.iter().filter(|it| is_first(it)).count();
        let mutations: Vec<Mutation> = ready.into_iter().map(|ready| ready.mutation).collect();
        if together > 0 && !session.fits(mutations[..together].iter().chain([&self.entry.widest_step()])) {
            let problem = format!("a write of {together} rows at once is more than the engine commits at once");
            return Err(ExecutionError::TooLarge(problem));
        }
        Ok(Body { locks: self.held.iter().cloned().collect(), stamp, together, mutations })
    }

    /// Commits the entry, and gives the number of changes that were made with it.
    async fn store(&mut self, body: &Body) -> Result<Result<usize, Obstacle>> {
        let text = body.to_text(&self.entry.session.executor.schema);
        let parts = parts_of(&text);
        self.entry.parts = parts.len() - 1;
        let Entry { session, journal, id, holder, .. } = &self.entry;
        if parts.len() > 1 {
            // Whoever removes the entry has to know of them.
            let count = vec![(COUNT, Value::Int(self.entry.parts as i64))];
            if !session.applies(journal.advance(id, holder, Value::Null, count)).await? {
                return Ok(Err(Obstacle::Stale));
            }
            let rows = self.entry.part_ids().into_iter().zip(&parts[1..]);
            session.send_loose(rows.map(|(id, part)| journal.part(&id, holder, Some(part))).collect()).await?;
        }
        let is_transacted = session.executor.profile.capabilities.transactions == Transactions::Anywhere;
        let done = if is_transacted { body.together } else { 0 };
        let values = vec![(DONE, Value::Int(done as i64)), (BODY, parts[0].into())];
        let mutations = [&[journal.advance(id, holder, Value::Null, values)], &body.mutations[..done]].concat();
        match session.commit(mutations, |_| Obstacle::Stale).await {
            // Only this call commits its entry.
            Err(error)
                if error.is_uncertain() && self.entry.stored().await?.is_some_and(|row| !row[DONE].is_null()) =>
            {
                Ok(Ok(done))
            }
            obstacle => Ok(obstacle?.map_or(Ok(done), Err)),
        }
    }
}
