//! Running a write from start to end: its attempts, and what each refusal means.

use std::collections::BTreeSet;

use super::apply::{Attempt, Stop};
use super::call::{Outcome, Receipt};
use super::calls::Groups;
use super::commit::ATTEMPTS;
use super::diff::Copies;
use super::inputs::Inputs;
use super::journal::{Note, Redeemed};
use super::patch::Obstacle;
use super::read::compare;
use super::reading::Reading;
use super::scheduler::{Session, Task, all, both};
use super::values::Changed;
use super::working_set::Identity;
use super::{ExecutionError, Refresh, Result, Written};
use crate::model::{Action, Change, Write};
use crate::plan::{Cell, RECORDS_AT_ONCE, WritePlan};
use crate::storage::profile::Transactions;
use crate::storage::structure::Row;
use crate::storage::structure::journal::Journal;

/// Reads are no snapshot, so a record can be found and its owner not. So many attempts take that, and any other reading
/// that makes no sense, for the work of another write.
pub(super) const DOUBTS: usize = 2;

/// How many records of a queue a call sees others take before it gives up. A worker that does nothing between its takes
/// wins nearly every race, so this is far more than the attempts on one record. Our own judgement.
pub(super) const LOSSES: usize = 10_000;

/// A call of one write.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) write: &'a Write,
    pub(super) plan: &'a WritePlan,
    pub(super) inputs: &'a Inputs,
    pub(super) note: Option<&'a Note>,
    pub(super) groups: &'a Groups,
}

/// How an attempt on some of the written records ended.
enum Tried {
    /// With the written records, all that were changed, and what is left to a worker.
    Applied(Vec<Identity>, Vec<Changed>, Vec<Refresh>),
    Stopped(Stop),
    /// With the written records.
    Refused(Obstacle, Vec<Identity>),
    Doubted,
}

/// What a call has done so far. Only a write of several records can have done a part.
#[derive(Default)]
pub(super) struct Tally {
    /// The records that it has changed, or found to be gone.
    pub(super) finished: BTreeSet<Identity>,
    pub(super) changed: Vec<Changed>,
    has_applied: bool,
    pub(super) deferred: BTreeSet<Refresh>,
    /// The records whose commit has found a row gone.
    missed: BTreeSet<Vec<Identity>>,
    doubts: usize,
    /// The note that its last reads found.
    note: Option<Redeemed>,
}

impl Tally {
    /// The records that its main action has changed.
    pub(super) fn count(&self) -> usize {
        self.changed.iter().filter(|it| it.action == 0).count()
    }

    fn receipt(&mut self, write: &Write, outcome: Outcome) -> Receipt {
        let order =
            Vec::from_iter(write.action.order.iter().enumerate().map(|(at, (_, descends))| (Cell::of(at), *descends)));
        let (mut main, others): (Vec<Changed>, Vec<Changed>) = self.changed.drain(..).partition(|it| it.action == 0);
        main.sort_by(|a, b| compare(&order, &a.place, &b.place));
        let mut records = vec![Vec::new(); 1 + write.also.len()];
        main.into_iter().chain(others).for_each(|it| records[it.action].push(it.returned));
        Receipt::new(write, outcome, records)
    }
}

impl<'a> Job<'a> {
    /// `journal` is what a journaled write uses, with the text of its call.
    pub(super) async fn run(self, journal: Option<(Journal, &str)>) -> Result<Written> {
        let mut tally = Tally::default();
        let stop = match (journal, self.write.creation.as_deref(), self.plan.creation.as_deref()) {
            (Some((journal, call)), ..) => self.journaled(journal, call, &mut tally).await?,
            (_, Some(write), Some(plan)) => self.upsert(Job { write, plan, ..self }, &mut tally).await?,
            (_, Some(write), None) => Job { write, ..self }.retry(&mut tally).await?,
            (_, None, _) => self.retry(&mut tally).await?,
        };
        self.clear_note(tally.note.take().map(|note| note.parts)).await?;
        let outcome = match stop {
            None => Outcome::Applied,
            Some(Stop::NoMatch) if tally.has_applied || self.write.action.blind => Outcome::Applied,
            Some(_) if tally.has_applied => {
                let problem = "some records were changed, and then another write made one fail its `require`";
                return Err(ExecutionError::PartlyApplied(problem.to_owned()));
            }
            Some(Stop::NoMatch) => Outcome::NoMatch,
            Some(Stop::Unmet) => Outcome::RequirementFailed,
            Some(Stop::KeyTaken | Stop::ValueTaken) => Outcome::Duplicate,
            Some(Stop::NoParent) => Outcome::MissingParent,
        };
        // An earlier sending of this call may be why it stops, and may have been cut off before its recounts.
        if outcome != Outcome::Applied
            && !self.write.action.is_loading
            && !self.session.executor.plans.recounts.is_empty()
            && let Ok(Some(key)) = self.key()
        {
            tally.deferred.extend(self.session.executor.recounts(self.write.action.entity, &key, None));
        }
        Ok(Written {
            receipt: tally.receipt(self.write, outcome.clone()),
            outcome,
            deferred: tally.deferred.into_iter().collect(),
        })
    }

    async fn clear_note(self, parts: Option<usize>) -> Result<()> {
        let Some((note, parts)) = self.note.zip(parts) else { return Ok(()) };
        note.clear(self.session, parts).await
    }

    /// The first reads. Meanwhile it acts on a note that an earlier sending or attempt has left.
    async fn read(self, tally: &mut Tally) -> Result<Reading<'a>> {
        let Some(note) = self.note else { return Reading::of(self, tally).await };
        let (reading, found) = both(Box::pin(Reading::of(self, tally)), Box::pin(note.redeem(self.session))).await?;
        tally.note = found;
        Ok(reading)
    }

    async fn upsert(self, creation: Job<'a>, tally: &mut Tally) -> Result<Option<Stop>> {
        for attempt in 0..ATTEMPTS {
            self.session.back_off(attempt);
            match self.retry(tally).await? {
                Some(Stop::NoMatch) => tally.finished.clear(),
                // This very call may have created the record, and been cut off.
                None if creation.plan.is_split => return Attempt::of_key(creation)?.mend().await.map(|()| None),
                stop => return Ok(stop),
            }
            match creation.retry(tally).await? {
                Some(Stop::KeyTaken) => {}
                stop => return Ok(stop),
            }
        }
        Err(ExecutionError::Contended(ATTEMPTS))
    }

    /// Reads and commits until no other write gets in between. `None` if it applied.
    async fn retry(self, tally: &mut Tally) -> Result<Option<Stop>> {
        if let Some(plan) = self.plan.direct
            && let Some(ending) = self.direct(plan, tally).await?
        {
            return Ok(ending);
        }
        // Most calls meet their conditions, so only one that is refused reads to learn why.
        if self.plan.assumes
            && self.plan.direct.is_none()
            && let Some(attempt) = Attempt::assuming(self)?
            && let Tried::Applied(_, changed, deferred) = self.attempt(attempt, false).await?
        {
            tally.changed.extend(changed);
            tally.deferred.extend(deferred);
            return Ok(None);
        }
        let (mut conflicts, mut losses, mut head) = (0, 0, Vec::new());
        while conflicts < ATTEMPTS && losses < LOSSES {
            self.session.back_off((conflicts + losses).min(ATTEMPTS));
            let (finished, reading) = (tally.finished.len(), self.read(tally).await?);
            if let Some(ending) = self.pass(&reading, tally).await? {
                return Ok(ending);
            }
            (conflicts, losses) = match () {
                _ if tally.finished.len() > finished => (0, 0),
                _ if self.write.action.limit.is_some() && reading.rows != head => (0, losses + 1),
                _ => (conflicts + 1, losses),
            };
            head = reading.rows;
        }
        Err(match tally.has_applied {
            true => ExecutionError::PartlyApplied("other writes kept some of its records busy".to_owned()),
            false => ExecutionError::Contended(ATTEMPTS),
        })
    }

    /// Tries every record that was read, in as few commits as hold them. `None` if they have to be read again.
    async fn pass(self, reading: &Reading<'a>, tally: &mut Tally) -> Result<Option<Option<Stop>>> {
        let is_by_record = self.session.executor.profile.capabilities.transactions != Transactions::Anywhere;
        let (mut pending, mut is_stale): (Vec<&[Row]>, bool) = (vec![&reading.rows], false);
        let mut is_first = true;
        while !pending.is_empty() {
            let at_once = if is_by_record { RECORDS_AT_ONCE } else { 1 };
            let groups = pending.split_off(pending.len().saturating_sub(at_once));
            let mut tasks: Vec<Task<'_, Tried>> = Vec::new();
            for rows in &groups {
                let mut attempt = Attempt::on(self, reading, rows, &tally.finished)?;
                tally.note.iter().for_each(|note| attempt.recall(&note.record));
                tasks.push(Box::pin(self.attempt(attempt, tally.doubts < DOUBTS)));
            }
            for (tried, rows) in all(tasks).await?.into_iter().zip(groups) {
                match tried {
                    Tried::Applied(records, changed, deferred) => {
                        tally.changed.extend(changed);
                        tally.has_applied = true;
                        tally.finished.extend(records);
                        tally.deferred.extend(deferred);
                    }
                    Tried::Stopped(Stop::NoMatch) if !is_first => {}
                    Tried::Stopped(stop) => return Ok(Some(Some(stop))),
                    Tried::Refused(Obstacle::Several | Obstacle::Missing, _)
                        if self.plan.is_separable && rows.len() > 1 =>
                    {
                        pending.extend(rows.chunks(if is_by_record { 1 } else { rows.len().div_ceil(2) }).rev())
                    }
                    Tried::Refused(Obstacle::Missing, records) => match self.missing(records, tally)? {
                        Some(ending) => return Ok(Some(ending)),
                        None => is_stale = true,
                    },
                    Tried::Refused(..) => is_stale = true,
                    Tried::Doubted => (is_stale, tally.doubts) = (true, tally.doubts + 1),
                }
            }
            is_first = false;
        }
        Ok((!is_stale).then_some((!tally.has_applied).then_some(Stop::NoMatch)))
    }

    /// What it means that a commit found a record gone, if that ends the call.
    pub(super) fn missing(self, written: Vec<Identity>, tally: &mut Tally) -> Result<Option<Option<Stop>>> {
        let (model, main) = (self.session.executor.schema.model(), &self.write.action);
        let checks_parents = |action: &Action| match action.change {
            Change::Link(hop) => model.checks_parent(hop.reversed()) || model.checks_parent(hop),
            Change::Insert { .. } => {
                model[action.entity].hops.iter().any(|hop| model.holds(*hop) && model.checks_parent(*hop))
            }
            _ => false,
        };
        let is_unread = self.plan.target.is_none() && matches!(main.change, Change::Update { .. } | Change::Delete);
        Ok(match main.change {
            // Once may be a race with a delete; twice, the record was never there.
            _ if !is_unread && tally.missed.insert(written.clone()) => None,
            _ if self.plan.is_separable => {
                tally.finished.extend(written);
                None
            }
            _ if !is_unread && self.write.actions().any(checks_parents) => Some(Some(Stop::NoParent)),
            Change::Unlink(_) => Some(None),
            Change::Update { .. } | Change::Delete => Some(Some(Stop::NoMatch)),
            _ => return Err(ExecutionError::bad_call(&self.write.name, "a record that it belongs to is not there")),
        })
    }

    async fn attempt(self, mut attempt: Attempt<'a>, doubts: bool) -> Result<Tried> {
        let stop = match attempt.run().await {
            // The call may lack values only for a record that it took to be there.
            Err(ExecutionError::BadCall { .. }) if attempt.is_assumed => Some(Stop::NoMatch),
            Err(ExecutionError::BadCall { .. } | ExecutionError::Internal(_)) if doubts => return Ok(Tried::Doubted),
            // A relative may fail a `require` only since the record itself has gone.
            Ok(Some(Stop::Unmet)) if doubts && !attempt.is_assumed && !self.write.also.is_empty() => {
                return Ok(Tried::Doubted);
            }
            stop => stop?,
        };
        if let Some(stop) = stop {
            // An earlier sending of this call may be why it stops, and may have left its derived rows undone.
            let is_gone = stop == Stop::NoMatch && self.write.action.is_by_key();
            if !attempt.is_assumed && (!is_gone || self.write.action.change == Change::Delete) {
                attempt.mend().await?;
            }
            return Ok(Tried::Stopped(stop));
        }
        let streamed = self.session.executor.schema.streamed();
        let patcher = attempt.patcher();
        let changes = patcher.changes(Copies::AllBut(streamed), false);
        if doubts && !changes.as_ref().is_ok_and(|changes| patcher.can_store(changes)) {
            return Ok(Tried::Doubted);
        }
        let (changes, changed) = (changes?, attempt.results()?);
        let adds = matches!(self.write.action.change, Change::Insert { .. } | Change::Link(_));
        let noted = match self.note.zip(Some(patcher.noted(&changes, adds)).filter(|rows| !rows.is_empty())) {
            Some((note, rows)) => Some(note.write(self.session, rows, attempt.old_values()).await?),
            None => None,
        };
        let obstacle = patcher.commit(&changes, attempt.terms()).await?;
        match obstacle {
            None => {
                // A row that it has put is in doubt until the second look.
                let (early, late) = if adds { (None, noted) } else { (noted, None) };
                let (settled, ()) = both(Box::pin(attempt.settle(&changes)), Box::pin(self.clear_note(early))).await?;
                self.clear_note(late).await?;
                if settled.was_orphaned && self.write.also.is_empty() {
                    return Ok(Tried::Stopped(Stop::NoParent));
                }
            }
            // The next attempt acts on the note, which may stand for another call that is just like this one.
            Some(Obstacle::Several | Obstacle::Stale) => {}
            Some(_) if attempt.is_assumed => {}
            Some(obstacle) => {
                // So may it here, and that call may have deleted the record and been cut off.
                if let Some(note) = self.note.filter(|_| noted.is_some() && obstacle == Obstacle::Missing) {
                    note.redeem(self.session).await?;
                }
                attempt.mend().await?;
                self.clear_note(noted).await?;
            }
        }
        let deferred = attempt.deferred();
        Ok(match obstacle {
            None | Some(Obstacle::Repeated) => Tried::Applied(attempt.written, changed, deferred),
            Some(Obstacle::KeyTaken) => Tried::Stopped(Stop::KeyTaken),
            Some(Obstacle::ValueTaken) => Tried::Stopped(Stop::ValueTaken),
            Some(obstacle) => Tried::Refused(obstacle, attempt.written),
        })
    }
}
