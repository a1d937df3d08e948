//! Committing a write's changes in the way that the engine's transactions allow.

use super::diff::{Copies, RowChange, changes};
use super::patch::{Obstacle, Patcher, Ready};
use super::scheduler::{Session, Task, all};
use super::working_set::WorkingSet;
use super::{ExecutionError, Result};
use crate::model::Consistency;
use crate::model::value::Value;
use crate::plan::WritePlan;
use crate::storage::profile::Transactions;
use crate::storage::request::{Edit, Fetch, Guard, Mutation, Reply, Request};
use crate::storage::structure::Role;

/// How often a write, or one derived row of it, is tried against other writes before giving up.
pub(super) const ATTEMPTS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("it timed out among other writes to the record, and can't tell whether this one took effect")]
struct Uncertain;

/// A write's mutations in the order of their commits.
#[derive(Default)]
struct Schedule {
    /// Atomic commits, one after the other. If one is refused, those before it are undone.
    steps: Vec<Vec<Ready>>,
    /// What follows, unguarded.
    loose: Vec<Mutation>,
    /// Claims to give up, once nothing has their values any more.
    releases: Vec<Mutation>,
}

impl<'e> Session<'e> {
    /// Makes the working set's changes in every structure, or none of them and says what is in the way.
    pub(super) async fn commit(
        &self,
        plan: &WritePlan,
        working_set: &WorkingSet<'_>,
        copies: Copies<'_>,
        is_atomic: bool,
    ) -> Result<Option<Obstacle>> {
        let transactions = self.executor.profile.capabilities.transactions;
        let (mut first, mut later) = (Vec::new(), Vec::new());
        for (structure, together) in &plan.structures {
            let (changed, patcher) = (
                &self.executor.schema[*structure],
                Patcher { session: self, plan, working_set, structure: *structure },
            );
            let changes = match changed.counter {
                true => self.counts(working_set, &changed.shape)?,
                false => changes(working_set, changed, &self.executor.levels[structure.index()], copies)?,
            };
            for change in changes {
                let joins = *together && (transactions == Transactions::Anywhere || !patcher.reads_first(&change));
                if change.is_essential || joins { &mut first } else { &mut later }.push((patcher, change));
            }
        }
        let tasks: Vec<_> = first
            .iter()
            .map(|(patcher, change): &(Patcher<'_>, RowChange)| {
                Box::pin(patcher.ready(change)) as Task<'_, Result<Option<Ready>, Obstacle>>
            })
            .collect();
        let mut ready = Vec::new();
        for (attempt, (patcher, change)) in all(tasks).await?.into_iter().zip(&first) {
            match attempt {
                Ok(found) => ready.extend(found.map(|found| (found, *patcher, change))),
                Err(obstacle) => return Ok(Some(obstacle)),
            }
        }
        // A derived row that doesn't fit the commit is tried on its own afterwards.
        if !self.fits(ready.iter().map(|(ready, ..)| &ready.mutation)) {
            later.extend(
                ready
                    .extract_if(.., |(ready, ..)| !ready.is_essential)
                    .map(|(_, patcher, change)| (patcher, change.clone())),
            );
        }
        let Schedule { steps, mut loose, releases } =
            self.schedule(ready.into_iter().map(|(ready, ..)| ready).collect(), is_atomic)?;
        for (done, step) in steps.iter().enumerate() {
            match self.send(step).await {
                Ok(None) => {}
                Ok(Some(obstacle)) => return self.undo(&steps[..done]).await.map(|()| Some(obstacle)),
                Err(error) => {
                    let is_uncertain = matches!(&error, ExecutionError::Store(cause) if cause.is::<Uncertain>());
                    if is_uncertain && done > 0 && self.left_no_trace(step).await? {
                        self.undo(&steps[..done]).await?;
                    }
                    return Err(error);
                }
            }
        }

        let (patched, plain): (Vec<_>, Vec<_>) =
            later.into_iter().partition(|(patcher, change)| patcher.reads_first(change));
        for (patcher, change) in &plain {
            loose.extend(patcher.ready(change).await?.ok().flatten().map(|ready| ready.mutation));
        }
        let mut tasks: Vec<Task<'_, ()>> =
            patched.iter().map(|(patcher, change)| Box::pin(self.insist(*patcher, change)) as Task<'_, _>).collect();
        tasks.push(Box::pin(self.send_loose(loose)));
        all(tasks).await?;
        // A claim that is gone already needs no release.
        let releases = releases.into_iter().map(|release| {
            Box::pin(async move { Ok(self.ask(Request::Commit { mutations: vec![release], atomic: false }).await) })
                as Task<'_, _>
        });
        all(releases.collect()).await?;
        Ok(None)
    }

    fn fits<'m>(&self, mutations: impl Iterator<Item = &'m Mutation>) -> bool {
        let limits = &self.executor.profile.limits;
        let counted = |mutation: &Mutation| {
            let sent = mutation.row.iter().map(weight).sum::<f64>();
            match (&mutation.edit, self.executor.profile.capabilities.commits_count_whole_rows) {
                (Edit::Put { .. }, _) | (_, false) => sent,
                // The rest of the row is unknown, so it is taken to be of the usual size.
                _ => sent.max(self.executor.row_bytes[mutation.structure.index()]),
            }
        };
        let (rows, bytes) =
            mutations.fold((0.0, 0.0), |(rows, bytes), mutation| (rows + 1.0, bytes + counted(mutation)));
        rows <= 1.0 || (rows <= limits.atomic_rows.get() && bytes <= limits.atomic_bytes.bytes())
    }

    fn schedule(&self, ready: Vec<Ready>, is_atomic: bool) -> Result<Schedule> {
        let (schema, transactions) = (&self.executor.schema, self.executor.profile.capabilities.transactions);
        let mut schedule = Schedule::default();
        let fits = self.fits(ready.iter().map(|ready| &ready.mutation));
        if !fits && is_atomic {
            return Err(ExecutionError::TooLarge(format!(
                "an atomic write of {} rows is more than the engine commits at once",
                ready.len()
            )));
        }
        if fits && transactions == Transactions::Anywhere {
            schedule.steps.push(ready);
            return Ok(schedule);
        }
        let partition =
            |ready: &Ready| ready.mutation.row[..schema[ready.mutation.structure].shape.partition_len].to_vec();
        let is_home = |ready: &Ready| ready.is_essential && schema[ready.mutation.structure].role == Role::Home;
        let home = ready.iter().find(|ready| is_home(ready)).map(partition);
        let (mut alone, mut shared) = (Vec::new(), Vec::new());
        for mut ready in ready {
            let is_guarded = ready.mutation.guard != Guard::None;
            let joins = match transactions {
                Transactions::SamePartition => Some(partition(&ready)) == home,
                _ => !is_guarded && ready.mutation.edit != Edit::Accumulate,
            };
            if schema[ready.mutation.structure].unique && ready.mutation.edit == Edit::Delete && !is_home(&ready) {
                ready.mutation.guard = Guard::Matches(Vec::new());
                schedule.releases.push(ready.mutation);
            } else if joins && fits {
                shared.push(ready);
            } else if is_guarded {
                alone.push(vec![ready]);
            } else {
                schedule.loose.push(ready.mutation);
            }
        }
        schedule.steps = alone;
        schedule.steps.push(shared);
        // What can be refused goes first; of that, what says "taken", and then what can be undone.
        schedule.steps.sort_by_key(|step| {
            let is_guarded = step.iter().any(|ready| ready.mutation.guard != Guard::None);
            (!is_guarded, step.iter().any(|ready| reversal(&ready.mutation).is_none()), step.iter().any(is_home))
        });
        Ok(schedule)
    }

    async fn send(&self, step: &[Ready]) -> Result<Option<Obstacle>> {
        if step.is_empty() {
            return Ok(None);
        }
        let mutations: Vec<Mutation> = step.iter().map(|ready| ready.mutation.clone()).collect();
        match self.ask(Request::Commit { atomic: mutations.len() > 1, mutations }).await {
            Reply::Committed => Ok(None),
            Reply::Refused(at) if at < step.len() => Ok(Some(step[at].refusal)),
            Reply::Duplicate => Ok(Some(Obstacle::Taken)),
            Reply::Contended => Ok(Some(Obstacle::Stale)),
            Reply::Uncertain => Err(ExecutionError::Store(Uncertain.into())),
            other => Err(ExecutionError::BadReply(format!("{other:?} doesn't answer a commit"))),
        }
    }

    /// Whether the rows have none of the values that a step was to give them, so that its claims are of no use.
    async fn left_no_trace(&self, step: &[Ready]) -> Result<bool> {
        for Ready { mutation, .. } in step {
            let shape = &self.executor.schema[mutation.structure].shape;
            let fetch = Fetch::new(mutation.structure, (0..shape.columns.len()).collect(), Consistency::Strong);
            let stored = self.get(fetch, vec![mutation.row[..shape.key_len()].to_vec()]).await?.pop().flatten();
            let has_trace = match (&mutation.edit, stored) {
                (Edit::Update { set, .. }, Some(stored)) => set.iter().any(|at| stored[*at] == mutation.row[*at]),
                (Edit::Delete, stored) => stored.is_none(),
                (_, stored) => stored.is_some(),
            };
            if has_trace {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn send_loose(&self, mutations: Vec<Mutation>) -> Result<()> {
        for _ in 0..ATTEMPTS {
            if mutations.is_empty() {
                return Ok(());
            }
            match self.ask(Request::Commit { mutations: mutations.clone(), atomic: false }).await {
                Reply::Committed => return Ok(()),
                Reply::Contended => {}
                other => return Err(ExecutionError::PartlyApplied(format!("its derived rows got {other:?}"))),
            }
        }
        Err(ExecutionError::PartlyApplied("other writes kept its derived rows busy".to_owned()))
    }

    /// Patches one derived row until no other write gets in between.
    async fn insist(&self, patcher: Patcher<'_>, change: &RowChange) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let Ok(Some(ready)) = patcher.ready(change).await? else { return Ok(()) };
            if self.send(&[ready]).await?.is_none() {
                return Ok(());
            }
        }
        let name = &self.executor.schema[patcher.structure].name;
        Err(ExecutionError::PartlyApplied(format!("other writes kept a row of `{name}` busy")))
    }

    async fn undo(&self, steps: &[Vec<Ready>]) -> Result<()> {
        for ready in steps.iter().rev().flatten() {
            let name = &self.executor.schema[ready.mutation.structure].name;
            let stuck = || {
                ExecutionError::PartlyApplied(format!(
                    "a later change was refused, and the one to `{name}` can't be taken back"
                ))
            };
            let mutation = reversal(&ready.mutation).ok_or_else(stuck)?;
            if self.send(&[Ready { mutation, ..ready.clone() }]).await?.is_some() {
                return Err(stuck());
            }
        }
        Ok(())
    }
}

/// The mutation that takes one back, if what it replaced is known.
fn reversal(mutation: &Mutation) -> Option<Mutation> {
    let mut row = mutation.row.clone();
    let (edit, guard) = match (&mutation.edit, &mutation.guard) {
        (Edit::Put { .. }, Guard::Absent) => (Edit::Delete, Guard::Matches(Vec::new())),
        (Edit::Update { set, add }, Guard::Matches(old)) if add.is_empty() => {
            for at in set {
                row[*at] = old.iter().find(|(column, _)| column == at)?.1.clone();
            }
            (mutation.edit.clone(), Guard::Matches(set.iter().map(|at| (*at, mutation.row[*at].clone())).collect()))
        }
        _ => return None,
    };
    Some(Mutation::new(mutation.structure, row, edit, guard))
}

/// A generous figure for a value's bytes in a commit, with its name or header.
fn weight(value: &Value) -> f64 {
    const OVERHEAD: f64 = 24.0;
    OVERHEAD
        + match value {
            Value::Text(text) => text.len() as f64,
            Value::Bytes(bytes) => bytes.len() as f64,
            Value::List(items) => items.iter().map(weight).sum(),
            Value::Map(entries) => entries.iter().map(|(key, item)| key.len() as f64 + weight(item)).sum(),
            _ => 0.0,
        }
}
