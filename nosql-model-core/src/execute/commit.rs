//! Committing a write's changes in the way that the engine's transactions allow.

use std::collections::BTreeMap;

use super::claims::reversal;
use super::diff::{Changes, Copies, Difference, Expect, Mode, RowChange, changes};
use super::patch::{Obstacle, Patcher, Ready};
use super::rows::View;
use super::scheduler::{Session, Task, all};
use super::settle::is_storable;
use super::working_set::{Identity, Time};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::plan::RECORDS_AT_ONCE;
use crate::storage::profile::Transactions;
use crate::storage::request::{Edit, Guard, Mutation, Reply, Request};
use crate::storage::structure::{Role, StructureId};

/// How often a write, or one derived row of it, is tried against other writes before giving up.
pub(super) const ATTEMPTS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("it timed out among other writes to the record, and can't tell whether this one took effect")]
struct Uncertain;

impl ExecutionError {
    /// Whether a guarded commit timed out and was refused when it was sent again, perhaps by its own effect.
    pub(super) fn is_uncertain(&self) -> bool {
        matches!(self, ExecutionError::Store(cause) if cause.is::<Uncertain>())
    }
}

/// What a commit has to know of its call.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms<'a> {
    /// The records of its main action.
    pub(super) written: &'a [Identity],
    /// Whether what goes with those records has been removed.
    pub(super) has_cascaded: bool,
    pub(super) has_other_actions: bool,
    pub(super) is_atomic: bool,
    /// Whether its records can be committed one by one, if one commit doesn't hold them.
    pub(super) is_separable: bool,
    /// Whether a new record has been found stored, so that the call is one that is sent again.
    pub(super) is_repeat: bool,
    /// Whether the call reads and tries again after any refusal.
    pub(super) is_assumed: bool,
}

type Change = (StructureId, RowChange);

/// A write's mutations in the order of their commits.
#[derive(Default)]
struct Schedule {
    /// Atomic commits, one after the other. If one is refused, those before it are undone.
    steps: Vec<Vec<Ready>>,
    /// What follows, unguarded.
    loose: Vec<Ready>,
    /// Claims to give up, once nothing has their values any more.
    releases: Vec<Mutation>,
}

impl<'p> Patcher<'p> {
    /// What the working set does to the plan's structures. With `is_lenient`, rows that it can't work out are left out.
    pub(super) fn changes(self, copies: Copies<'_>, is_lenient: bool) -> Result<Changes> {
        let (executor, mut all) = (self.session.executor, Changes::new());
        // A ranking follows its totals as they are put.
        for (id, together) in self.plan.structures.iter().filter(|(id, _)| !executor.schema[**id].is_ranking()) {
            let (structure, mode) = (
                &executor.schema[*id],
                Mode { copies, rewrites: !together || is_lenient || self.plan.settles(), is_lenient },
            );
            let changes = match structure.counter {
                true => mode.tolerating(self.session.counts(self.working_set, &structure.shape))?.unwrap_or_default(),
                false => changes(self.working_set, structure, &executor.levels[id.index()], mode)?,
            };
            let due = changes.into_iter().filter(|change| !structure.shape.implies(&change.row, self.session.now));
            all.extend(due.map(|change| (*id, change)));
        }
        for (home, record) in self.working_set.checked.iter().filter(|_| !is_lenient) {
            self.check(&mut all, *home, record)?;
        }
        Ok(all)
    }

    /// Makes the commit depend on a record's being in its home.
    fn check(self, changes: &mut Changes, home: StructureId, record: &Identity) -> Result<()> {
        let (shape, tuple) = (self.shape(home), vec![record.clone()]);
        let (expect, is_essential) = (Expect::Presence(Vec::new(), Vec::new()), true);
        if let Some((_, change)) = changes.iter_mut().find(|(id, change)| *id == home && change.tuple == tuple) {
            (change.expect, change.is_essential) = (expect, is_essential);
            return Ok(());
        }
        for mut row in (View { working_set: self.working_set, shape, time: Time::Before }).keys(&tuple)? {
            row.resize(shape.columns.len(), Value::Null);
            let (set, add, patches) = Default::default();
            let difference = Difference::Edit { set, add, patches, record: record.clone() };
            changes.push((
                home,
                RowChange { tuple: tuple.clone(), row, difference, expect: expect.clone(), is_essential },
            ));
        }
        Ok(())
    }

    /// The removals that a call notes before its commit: its own, and if it `adds`, those that take back what it puts.
    pub(super) fn noted(self, changes: &Changes, adds: bool) -> Vec<Mutation> {
        let is_noted = |(id, it): &&Change| {
            self.plan.noted.contains(id)
                && (matches!(it.difference, Difference::Delete)
                    || (adds && matches!(it.difference, Difference::Put { .. })))
        };
        let removal = |(id, change): &Change| {
            let (mut key, shape) = (change.row.clone(), self.shape(*id));
            key[shape.key_len()..].fill(Value::Null);
            Mutation::new(*id, key, Edit::Delete, Guard::None)
        };
        changes.iter().filter(is_noted).map(removal).collect()
    }

    pub(super) fn can_store(self, changes: &Changes) -> bool {
        changes.iter().all(|(id, change)| is_storable(self.shape(*id), change))
    }

    /// Makes the changes, or says what is in the way. It has then changed nothing.
    pub(super) async fn commit(self, changes: &Changes, terms: Terms<'_>) -> Result<Option<Obstacle>> {
        match self.try_commit(changes, terms).await? {
            Some(Obstacle::Unclear) if !terms.is_assumed => self.reading().try_commit(changes, terms).await,
            obstacle => Ok(obstacle),
        }
    }

    async fn try_commit(self, changes: &Changes, terms: Terms<'_>) -> Result<Option<Obstacle>> {
        let session = self.session;
        let transactions = session.executor.profile.capabilities.transactions;
        let partition = |(id, change): &Change| change.row[..self.shape(*id).partition_len].to_vec();
        let is_by_home =
            |it: &Change| changes.iter().any(|home| home.1.is_essential && partition(home) == partition(it));
        let (first, mut later): (Vec<&Change>, Vec<&Change>) = changes.iter().partition(|it @ (id, change)| {
            let may_join = match transactions {
                Transactions::Anywhere => true,
                Transactions::SamePartition if self.plan.structures[id] && self.reading().reads_first(*id, change) => {
                    is_by_home(it)
                }
                _ => !self.reads_first(*id, change),
            };
            // An owned record outlasts its derived rows, since a call that is sent again finds those through it.
            let is_cascaded = matches!((&change.difference, &change.expect), (Difference::Delete, Expect::Anything));
            let waits = is_cascaded && !self.plan.structures[id] && self.plan.sources.contains(id);
            (change.is_essential && !waits && !self.plan.beside.contains(id)) || (self.plan.structures[id] && may_join)
        });
        let tasks = first
            .iter()
            .map(|(id, change)| Box::pin(self.ready(*id, change)) as Task<'_, Result<Option<Ready>, Obstacle>>);
        let mut ready = Vec::new();
        for (attempt, change) in all(tasks.collect()).await?.into_iter().zip(first) {
            match attempt {
                Ok(found) => ready.extend(found.map(|found| (found, change))),
                // There is nothing to remove from a relative that has gone, and the other actions still apply.
                Err(Obstacle::Missing) if terms.has_other_actions && change.1.goes_with(terms.written) => {}
                Err(obstacle) => return Ok(Some(obstacle)),
            }
        }
        // A further action has nothing to do to a record that has gone, unless a total would count that it did.
        if terms.has_other_actions && !changes.iter().any(|(_, change)| change.adds()) {
            for (ready, (_, change)) in ready.iter_mut().filter(|(ready, _)| ready.refusal == Obstacle::Missing) {
                if matches!(&change.tuple[..], [record] if !terms.written.contains(record)) {
                    ready.refusal = Obstacle::Passable;
                }
            }
        }
        // Of two calls on one record, the loser then stops before it has changed any other.
        ready.sort_by_key(|(_, (_, change))| {
            terms.has_other_actions && change.tuple.first().is_none_or(|it| !terms.written.contains(it))
        });
        if self.plan.is_piecemeal && !self.commit_owned(&mut ready).await? {
            return Ok(Some(Obstacle::Stale));
        }
        let fits = session.fits(ready.iter().map(|(ready, _)| &ready.mutation));
        if !fits {
            later.extend(ready.extract_if(.., |(ready, _)| !ready.is_essential).map(|(_, change)| change));
        }
        let schedule = session.schedule(ready.into_iter().map(|(ready, _)| ready).collect(), terms.is_atomic)?;
        let pieces = schedule.steps.len() + schedule.loose.iter().filter(|ready| ready.is_essential).count();
        if terms.is_separable && (pieces > 1 || !fits) {
            return Ok(Some(Obstacle::Several));
        }
        // A change in place can't be taken back, and one that is refused may hide that the call is sent again.
        let is_unclear = schedule.steps.iter().flatten().any(|ready| ready.refusal == Obstacle::Unclear);
        if terms.is_assumed && terms.has_other_actions && pieces > 1 || is_unclear && (pieces > 1 || terms.is_repeat) {
            return Ok(Some(Obstacle::Unclear));
        }
        if terms.is_repeat {
            let rest = schedule.steps.iter().flatten().chain(&schedule.loose).filter(|_| pieces > 1);
            return session.finish(rest).await;
        }
        if self.plan.cascades_first && pieces > 1 && !terms.has_cascaded {
            // A call that is abandoned then leaves no orphan.
            let (cascade, rest): (Vec<&Change>, Vec<&Change>) =
                changes.iter().partition(|(_, change)| change.goes_with(terms.written));
            self.deliver(cascade.clone(), Vec::new()).await?;
            // A pair that is linked again meanwhile can lose the row that lists it, and keep the others.
            let again = cascade.into_iter().filter(|(id, _)| self.plan.cleared_again.contains(id));
            let again = again.map(|(id, change)| (*id, RowChange { is_essential: false, ..change.clone() }));
            let rest = rest.into_iter().cloned().chain(again).collect();
            return self.commit_rest(rest, Terms { has_cascaded: true, ..terms }).await;
        }
        let beside = later.extract_if(.., |(id, _)| self.plan.beside.contains(id)).collect();
        let beside = async { self.deliver(beside, Vec::new()).await.map(|()| None) };
        let steps = session.take_steps(&schedule.steps, &schedule.loose);
        if let Some(obstacle) = all(vec![Box::pin(steps), Box::pin(beside)]).await?[0] {
            return Ok(Some(obstacle));
        }
        self.deliver(later, schedule.loose).await?;
        // A claim that is gone already needs no release.
        let claims = schedule.releases.into_iter().map(|claim| {
            Box::pin(async move { Ok(session.ask(Request::Commit { mutations: vec![claim], atomic: false }).await) })
                as Task<'_, _>
        });
        all(claims.collect()).await?;
        Ok(None)
    }

    fn commit_rest<'t>(self, changes: Changes, terms: Terms<'t>) -> Task<'t, Option<Obstacle>>
    where
        'p: 't,
    {
        Box::pin(async move { self.commit(&changes, terms).await })
    }

    /// Deletes owned records first, each with its derived rows, unless one commit holds them and their owner. False if
    /// one has changed since it was read.
    async fn commit_owned(self, ready: &mut Vec<(Ready, &Change)>) -> Result<bool> {
        let (session, model) = (self.session, self.working_set.model);
        let is_owned = |record: &&Identity| {
            let mut owners = model[record.0].hops.iter().filter(|hop| model.owns(hop.reversed()));
            let is_deleted = |owner: &Identity| !self.working_set.exists(Time::After, owner);
            owners.any(|hop| self.working_set.relatives(Time::Before, record, *hop).any(is_deleted))
        };
        for (ready, _) in ready.iter_mut().filter(|(_, (_, change))| change.tuple.first().filter(is_owned).is_some()) {
            ready.refusal = Obstacle::Stale;
        }
        if session.fits(ready.iter().map(|(ready, _)| &ready.mutation)) {
            return Ok(true);
        }
        let mut by_record: BTreeMap<&Identity, Vec<Ready>> = BTreeMap::new();
        for (ready, (_, change)) in ready.extract_if(.., |(_, (_, it))| it.tuple.first().filter(is_owned).is_some()) {
            by_record.entry(&change.tuple[0]).or_default().push(ready);
        }
        let mut commits: Vec<Vec<Ready>> = Vec::new();
        for rows in by_record.into_values() {
            match commits.last_mut().filter(|open| session.fits(open.iter().chain(&rows).map(|it| &it.mutation))) {
                Some(open) => open.extend(rows),
                None => commits.push(rows),
            }
        }
        let mut have_applied = true;
        for commits in commits.chunks(RECORDS_AT_ONCE) {
            let sent = all(commits.iter().map(|rows| Box::pin(session.send(rows)) as Task<'_, _>).collect()).await?;
            have_applied &= sent.iter().all(Option::is_none);
        }
        Ok(have_applied)
    }

    /// Makes changes outside any commit.
    pub(super) async fn deliver(self, mut changes: Vec<&Change>, mut loose: Vec<Ready>) -> Result<()> {
        let leading = &self.plan.leading;
        let first = changes.extract_if(.., |(id, _)| leading.contains(id)).collect();
        let first_loose = loose.extract_if(.., |ready| leading.contains(&ready.mutation.structure)).collect();
        self.deliver_at_once(first, first_loose).await?;
        self.deliver_at_once(changes, loose).await
    }

    /// Only the rows by which others are found wait, and are removed last.
    async fn deliver_at_once(self, changes: Vec<&Change>, mut loose: Vec<Ready>) -> Result<()> {
        let mut tasks: Vec<Task<'_, ()>> = Vec::new();
        for (id, change) in changes {
            let ready =
                if self.reads_first(*id, change) { None } else { self.ready(*id, change).await?.ok().flatten() };
            match ready.filter(|ready| ready.mutation.guard == Guard::None) {
                Some(ready) => loose.push(ready),
                None => tasks.push(Box::pin(self.insist(*id, change))),
            }
        }
        let is_source = |it: &Mutation| it.edit == Edit::Delete && self.plan.sources.contains(&it.structure);
        let (last, rest) = loose.into_iter().map(|ready| ready.mutation).partition(is_source);
        tasks.push(Box::pin(self.session.send_loose(rest)));
        all(tasks).await?;
        self.session.send_loose(last).await
    }

    /// Changes one derived row until no other write gets in between.
    async fn insist(mut self, structure: StructureId, change: &RowChange) -> Result<()> {
        for attempt in 0..ATTEMPTS {
            self.session.back_off(attempt);
            let Ok(Some(ready)) = self.ready(structure, change).await? else { return Ok(()) };
            match self.session.send(std::slice::from_ref(&ready)).await? {
                None => return self.session.rerank(&ready.mutation).await,
                Some(Obstacle::Unclear) => self = self.reading(),
                Some(Obstacle::Stale) => {}
                _ => return Ok(()),
            }
        }
        Err(self.session.busy(structure))
    }
}

/// Of several refusals the first is reported, and a call that is sent again also meets its own claims.
pub(super) fn precedence(refusal: Obstacle) -> u8 {
    match refusal {
        Obstacle::Missing => 0,
        Obstacle::KeyTaken => 1,
        Obstacle::Repeated => 2,
        Obstacle::Unclear => 3,
        _ => 4,
    }
}

impl RowChange {
    /// Whether it only removes rows of what the `deleted` records own or are linked to.
    fn goes_with(&self, deleted: &[Identity]) -> bool {
        let is_own = matches!(&self.tuple[..], [record] if deleted.contains(record));
        !deleted.is_empty() && !is_own && self.only_removes()
    }

    pub(super) fn only_removes(&self) -> bool {
        match &self.difference {
            Difference::Edit { set, add, patches, .. } => {
                set.is_empty()
                    && add.is_empty()
                    && patches.iter().flat_map(|(_, changes)| changes).all(Self::only_removes)
            }
            difference => matches!(difference, Difference::Delete),
        }
    }

    /// Whether it changes a total, at any depth.
    pub(super) fn adds(&self) -> bool {
        match &self.difference {
            Difference::Edit { patches, .. } => patches.iter().flat_map(|(_, changes)| changes).any(Self::adds),
            difference => matches!(difference, Difference::Add),
        }
    }
}

impl Session<'_> {
    pub(super) fn busy(&self, structure: StructureId) -> ExecutionError {
        let name = &self.executor.schema[structure].name;
        ExecutionError::PartlyApplied(format!("other writes kept a row of `{name}` busy"))
    }

    async fn take_steps(&self, steps: &[Vec<Ready>], loose: &[Ready]) -> Result<Option<Obstacle>> {
        let (mut done, mut adopted): (Vec<&Ready>, Vec<&Ready>) = Default::default();
        for (at, step) in steps.iter().enumerate() {
            let mut obstacle = match self.send(step).await {
                Ok(obstacle) => obstacle,
                Err(error) => {
                    if error.is_uncertain() && !done.is_empty() && self.left_no_trace(step).await? {
                        self.undo(&done, steps).await?;
                    }
                    return Err(error);
                }
            };
            if let (Some(Obstacle::ValueTaken), [claim]) = (obstacle, &step[..])
                && self.is_claim(&claim.mutation)
            {
                obstacle = self.rival_of(&claim.mutation).await?;
                adopted.push(claim);
            }
            match obstacle {
                None => done.extend(step),
                Some(Obstacle::Passable) if step.len() == 1 && steps.len() > 1 => {}
                Some(Obstacle::Passable) => return self.undo(&done, steps).await.map(|()| Some(Obstacle::Missing)),
                Some(Obstacle::Repeated) => {
                    done.retain(|ready| self.is_claim(&ready.mutation));
                    self.undo(&done, steps).await?;
                    return self.finish(steps[at + 1..].iter().flatten().chain(loose)).await;
                }
                Some(_) => return self.undo(&done, steps).await.map(|()| obstacle),
            }
        }
        for claim in adopted {
            if let Some(obstacle) = self.secure(claim).await? {
                return self.undo(&done, steps).await.map(|()| Some(obstacle));
            }
        }
        Ok(None)
    }

    pub(super) fn fits<'m>(&self, mutations: impl Iterator<Item = &'m Mutation>) -> bool {
        let limits = &self.executor.profile.limits;
        let counted = |mutation: &Mutation| {
            let embedded = mutation.embedded.iter().flat_map(|(_, inner)| &inner.row);
            let sent = mutation.row.iter().chain(embedded).map(weight).sum::<f64>();
            match (&mutation.edit, self.executor.profile.capabilities.commits_count_whole_rows) {
                (Edit::Put { .. }, _) | (_, false) => sent,
                // The rest of the row is unknown, so it is taken to be of the usual size.
                _ => self.executor.row_bytes.get(mutation.structure.index()).map_or(sent, |bytes| sent.max(*bytes)),
            }
        };
        let (rows, bytes) =
            mutations.fold((0.0, 0.0), |(rows, bytes), mutation| (rows + 1.0, bytes + counted(mutation)));
        rows <= 1.0 || (rows <= limits.atomic_rows.get() && bytes <= limits.atomic_bytes.bytes())
    }

    fn schedule(&self, mut ready: Vec<Ready>, is_atomic: bool) -> Result<Schedule> {
        let (schema, transactions) = (&self.executor.schema, self.executor.profile.capabilities.transactions);
        let mut schedule = Schedule::default();
        let fits = self.fits(ready.iter().map(|ready| &ready.mutation));
        if !fits && is_atomic {
            return Err(ExecutionError::TooLarge(format!(
                "an atomic write of {} rows is more than the engine commits at once",
                ready.len()
            )));
        }
        ready.sort_by_key(|ready| precedence(ready.refusal));
        if fits && transactions == Transactions::Anywhere {
            schedule.steps.extend((!ready.is_empty()).then_some(ready));
            return Ok(schedule);
        }
        let partition =
            |ready: &Ready| ready.mutation.row[..schema[ready.mutation.structure].shape.partition_len].to_vec();
        let is_home = |ready: &Ready| ready.is_essential && schema[ready.mutation.structure].role == Role::Home;
        let homes = ready.iter().filter(|ready| is_home(ready));
        let home = homes.min_by_key(|ready| ready.mutation.guard == Guard::None).map(partition);
        let mut shared = Vec::new();
        for mut ready in ready {
            let is_guarded = ready.mutation.guard != Guard::None;
            let joins = match transactions {
                Transactions::SamePartition => Some(partition(&ready)) == home,
                _ => !is_guarded && ready.mutation.edit != Edit::Accumulate,
            };
            if self.is_claim(&ready.mutation) && ready.mutation.edit == Edit::Delete {
                ready.mutation.guard = Guard::Matches(self.claimant(&ready.mutation));
                schedule.releases.push(ready.mutation);
            } else if joins && fits {
                shared.push(ready);
            } else if is_guarded {
                schedule.steps.push(vec![ready]);
            } else {
                schedule.loose.push(ready);
            }
        }
        schedule.steps.extend((!shared.is_empty()).then_some(shared));
        // What can be refused goes first; of that, what can be undone, and claims before records.
        schedule.steps.sort_by_key(|step| {
            let is_guarded = step.iter().any(|ready| ready.mutation.guard != Guard::None);
            (!is_guarded, step.iter().any(|ready| reversal(&ready.mutation).is_none()), step.iter().any(is_home))
        });
        Ok(schedule)
    }

    pub(super) async fn send(&self, step: &[Ready]) -> Result<Option<Obstacle>> {
        self.commit(step.iter().map(|ready| ready.mutation.clone()).collect(), |at| step[at].refusal).await
    }

    /// Sends one atomic commit. `refusal` says what it means if the guard at a position fails.
    pub(super) async fn commit(
        &self,
        mutations: Vec<Mutation>,
        refusal: impl Fn(usize) -> Obstacle,
    ) -> Result<Option<Obstacle>> {
        let count = mutations.len();
        match self.ask(Request::Commit { atomic: count > 1, mutations }).await {
            Reply::Committed => Ok(None),
            Reply::Refused(at) if at < count => Ok(Some(refusal(at))),
            Reply::Duplicate => Ok(Some(Obstacle::ValueTaken)),
            Reply::Contended => Ok(Some(Obstacle::Stale)),
            Reply::Uncertain => Err(ExecutionError::Store(Uncertain.into())),
            other => Err(ExecutionError::BadReply(format!("{other:?} doesn't answer a commit"))),
        }
    }

    pub(super) async fn send_loose(&self, mutations: Vec<Mutation>) -> Result<()> {
        self.insist_on(mutations, false).await
    }

    /// Sends mutations that have no guard until they meet no other write.
    pub(super) async fn insist_on(&self, mutations: Vec<Mutation>, atomic: bool) -> Result<()> {
        for attempt in 0..ATTEMPTS {
            if mutations.is_empty() {
                return Ok(());
            }
            self.back_off(attempt);
            match self.ask(Request::Commit { mutations: mutations.clone(), atomic }).await {
                Reply::Committed => return Ok(()),
                Reply::Contended => {}
                other => return Err(ExecutionError::PartlyApplied(format!("its derived rows got {other:?}"))),
            }
        }
        Err(ExecutionError::PartlyApplied("other writes kept its derived rows busy".to_owned()))
    }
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
