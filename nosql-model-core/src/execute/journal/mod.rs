//! Running a write that its engine can't keep right alone, as a transaction of our own.
//!
//! A call opens an *entry* in the journal, locks the records that it reads and changes, and reads them again. It commits
//! by storing its changes in the entry, makes them, and removes the entry and then the locks.
//!
//! Nothing has a timer. A call that has waited long for a lock removes its holder's entry if that is not committed, and
//! otherwise makes its changes for it. So a holder that is only slow is safe too: it can no longer commit, and each
//! change takes effect once, whoever sends it.

mod entry;
mod locks;
mod note;
mod transaction;

use std::collections::BTreeSet;

use super::apply::{Attempt, Stop};
use super::commit::ATTEMPTS;
use super::diff::{Changes, Copies, Difference, RowChange};
use super::patch::{Obstacle, Ready};
use super::reading::Reading;
use super::scheduler::{Session, Task, all, both};
use super::working_set::{Event, Identity};
use super::write::{DOUBTS, Job, LOSSES, Tally};
use super::{ExecutionError, Result};
use crate::model::EntityId;
use crate::model::value::Value;
use crate::storage::structure::StructureId;
use crate::storage::structure::journal::{COUNT, HOLDER, Journal};
use locks::{Locker, name_of, number};
use note::NOTE;
pub(super) use note::{Note, OldValues, Redeemed};

/// What a call would do to the records as it has read them.
struct Draft<'a> {
    attempt: Attempt<'a>,
    /// Until the records are locked, even an error may only come of another write being half made.
    verdict: Result<Result<Changes, Stop>>,
    locks: BTreeSet<Value>,
}

impl<'a> Job<'a> {
    /// `None` if it applied. `call` tells the call from others, so that one which is sent again meets its own entry.
    pub(super) async fn journaled(self, journal: Journal, call: &str, tally: &mut Tally) -> Result<Option<Stop>> {
        let entry = name_of("call", &(&self.write.name, call));
        for conflicts in 0..self.tries() {
            self.session.back_off(conflicts.min(ATTEMPTS));
            let mut locker = Locker::new(self.session, journal, entry.clone());
            let ((), draft) = both(Box::pin(locker.open()), Box::pin(self.draft())).await?;
            let ending = match self.under_locks(&mut locker, draft, conflicts < DOUBTS).await {
                Ok((attempt, obstacle)) => attempt.conclude(obstacle, tally),
                Err(error) => Err(error),
            };
            // If its entry has gone, so may its locks have, and nothing that it read can be relied on.
            let is_valid = locker.close().await?;
            match ending {
                Ok(Some(ending)) if is_valid => return Ok(ending),
                Err(error) if is_valid || matches!(error, ExecutionError::Store(_)) => return Err(error),
                _ => {}
            }
        }
        Err(ExecutionError::Contended(self.tries()))
    }

    /// A take from a queue starts again whenever another gets its record, which is no sign of being stuck.
    fn tries(self) -> usize {
        if self.write.action.limit.is_some() { LOSSES } else { ATTEMPTS }
    }

    async fn under_locks(
        self,
        locker: &mut Locker<'_>,
        mut draft: Draft<'a>,
        doubts: bool,
    ) -> Result<(Attempt<'a>, Ending)> {
        for _ in 0..self.tries() {
            locker.lock(&draft.locks).await?;
            draft = self.draft().await?;
            if !draft.locks.is_subset(&locker.held) {
                continue;
            }
            let ending = match draft.verdict? {
                Err(stop) => Ending::Stopped(stop),
                Ok(changes) if doubts && !draft.attempt.patcher().can_store(&changes) => {
                    Ending::Refused(Obstacle::Stale)
                }
                Ok(changes) => match draft.attempt.ready(&changes).await? {
                    Ok(ready) => {
                        locker.commit(ready, self.write.atomic).await?.map_or(Ending::Applied, Ending::Refused)
                    }
                    Err(obstacle) => Ending::Refused(obstacle),
                },
            };
            return Ok((draft.attempt, ending));
        }
        Err(ExecutionError::Contended(self.tries()))
    }

    async fn draft(self) -> Result<Draft<'a>> {
        match (self.write.creation.as_deref(), self.plan.creation.as_deref()) {
            (Some(write), Some(plan)) => {
                let update = self.draft_alone().await?;
                if !matches!(update.verdict, Ok(Err(Stop::NoMatch))) {
                    return Ok(update);
                }
                let mut insert = Job { write, plan, ..self }.draft_alone().await?;
                insert.locks.extend(update.locks);
                Ok(insert)
            }
            (Some(write), None) => Job { write, ..self }.draft_alone().await,
            (None, _) => self.draft_alone().await,
        }
    }

    async fn draft_alone(self) -> Result<Draft<'a>> {
        let reading = Reading::of(self, &Tally::default()).await?;
        let mut attempt = Attempt::on(self, &reading, &reading.rows, &BTreeSet::new())?;
        let copies = Copies::AllBut(self.session.executor.schema.streamed());
        let verdict = attempt.run().await.and_then(|stop| match stop {
            Some(stop) => Ok(Err(stop)),
            None => attempt.patcher().changes(copies, false).map(Ok),
        });
        let changes = verdict.iter().flatten().next().map_or(&[][..], Vec::as_slice);
        let locks = attempt.locks(self.plan.locked.as_deref().unwrap_or_default(), changes);
        Ok(Draft { attempt, verdict, locks })
    }
}

impl Session<'_> {
    /// Clears a row of the journal. A note is only dropped, as its rows are for an audit to judge.
    pub(super) async fn recover(&self, journal: Journal, row: &[Value]) -> Result<()> {
        let (Some(id), Some(holder), Some(count)) = (row.first(), row.get(HOLDER), row.get(COUNT)) else {
            return Ok(());
        };
        if !holder.as_text().is_some_and(|holder| holder.starts_with(NOTE)) {
            return self.outwait(journal, std::slice::from_ref(id)).await;
        }
        Note::named(journal, id.clone()).clear(self, number(count)).await
    }
}

enum Ending {
    Applied,
    Stopped(Stop),
    Refused(Obstacle),
}

impl Attempt<'_> {
    /// The locks of the records that it changes, of those of the `locked` entities that it knows of, and of the rows
    /// that writes to different records can meet in.
    fn locks(&self, locked: &[EntityId], changes: &[(StructureId, RowChange)]) -> BTreeSet<Value> {
        let (executor, known) = (self.job.session.executor, &self.working_set);
        let changed = known.events.iter().filter_map(|event| match event {
            Event::Existence(record) | Event::Field(record, _) | Event::Reference(record, _) => Some(record),
            Event::Link(..) => None,
        });
        let shared = known.after.fields.keys().filter(|record| locked.contains(&record.0));
        let record = |(entity, key): &Identity| name_of("lock", &(&known.model[*entity].name, key));
        let rows = changes.iter().filter_map(|(id, change)| {
            let structure = &executor.schema[*id];
            let is_shared = match &change.difference {
                Difference::Edit { patches, .. } => !patches.is_empty(),
                Difference::Add => !executor.profile.capabilities.accumulates(&structure.shape),
                Difference::Put { .. } | Difference::Delete => structure.unique || structure.shape.has_embeds(),
            };
            is_shared.then(|| name_of("row", &(&structure.name, &change.row[..structure.shape.key_len()])))
        });
        changed.chain(shared).map(record).chain(rows).collect()
    }

    async fn ready(&self, changes: &Changes) -> Result<Result<Vec<Ready>, Obstacle>> {
        let patcher = self.patcher();
        let tasks = changes.iter().map(|(id, change)| Box::pin(patcher.ready(*id, change)) as Task<'_, _>);
        let ready: Result<Vec<Ready>, Obstacle> =
            all(tasks.collect()).await?.into_iter().filter_map(Result::transpose).collect();
        Ok(ready.map(|mut ready| {
            // The lock on a row of totals covers its rankings.
            let moves = Vec::from_iter(ready.iter().flat_map(|it| self.job.session.moves_after(&it.mutation)));
            ready.extend(moves.into_iter().map(|mutation| Ready {
                mutation,
                refusal: Obstacle::Stale,
                is_essential: false,
            }));
            ready
        }))
    }

    /// How the call ends, unless it has to start again.
    fn conclude(self, ending: Ending, tally: &mut Tally) -> Result<Option<Option<Stop>>> {
        Ok(match ending {
            Ending::Applied | Ending::Refused(Obstacle::Repeated) => {
                tally.deferred.extend(self.deferred());
                tally.changed = self.results()?;
                Some(None)
            }
            Ending::Stopped(stop) => Some(Some(stop)),
            Ending::Refused(Obstacle::KeyTaken) => Some(Some(Stop::KeyTaken)),
            Ending::Refused(Obstacle::ValueTaken) => Some(Some(Stop::ValueTaken)),
            Ending::Refused(Obstacle::Missing) => self.job.missing(self.written, tally)?,
            Ending::Refused(_) => None,
        })
    }
}
