//! Playing one schedule.

use std::collections::VecDeque;

use super::audit::Audit;
use super::scenarios::{Planned, Stage};
use super::schedule::{Move, Schedule};
use super::store::{Step, SteppedStore};
use super::story;
use crate::execute::call::{Outcome, Receipt};
use crate::execute::{Execution, ExecutionError, Progress, Refresh, Written};
use crate::model::value::Value;
use crate::storage::memory::MemoryStore;
use crate::storage::request::Reply;

/// How the calls of one schedule ended.
pub(super) struct Ending {
    pub calls: Vec<CallEnding>,
    pub rows: MemoryStore,
    pub steps: usize,
    /// The first error, with whose it is.
    pub error: Option<(&'static str, ExecutionError)>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct CallEnding {
    /// `None` if it was abandoned.
    pub outcome: Option<Outcome>,
    pub receipt: Option<Receipt>,
    pub was_cut: bool,
}

enum Job<'e> {
    Write(Execution<'e, Written>),
    Refresh(Execution<'e, ()>),
    Audit(Audit<'e>),
}

/// A call, the worker or the audit.
#[derive(Default)]
struct Actor<'e> {
    job: Option<Job<'e>>,
    steps: VecDeque<Step>,
    replies: Vec<Reply>,
    /// What it has yet to refresh before its call returns.
    deferred: Vec<Refresh>,
    ending: CallEnding,
    is_over: bool,
}

struct Run<'s, 'n> {
    stage: &'s Stage<'s>,
    calls: &'s [Planned<'s>],
    schedule: &'s Schedule,
    store: SteppedStore<'s>,
    actors: Vec<Actor<'s>>,
    steps: usize,
    story: Option<&'n mut Vec<String>>,
}

pub(super) fn run(
    stage: &Stage<'_>,
    calls: &[Planned<'_>],
    schedule: &Schedule,
    story: Option<&mut Vec<String>>,
) -> Ending {
    let (worker, auditor) = (calls.len(), calls.len() + 1);
    let actors = (0..=auditor).map(|_| Actor::default()).collect();
    let mut run =
        Run { stage, calls, schedule, store: SteppedStore::new(stage, schedule.lags), actors, steps: 0, story };
    let to_the_end = (0..=worker).map(|actor| Move::Run(actor, usize::MAX));
    let mut error = schedule.moves.iter().copied().chain(to_the_end).find_map(|step| run.error_of(step));
    // An audit that has begun ends. What an abandoned call has left takes one that begins after it.
    let is_abandoned = run.actors[..worker].iter().any(|actor| actor.ending.outcome.is_none());
    for is_due in [run.actors[auditor].job.is_some(), is_abandoned] {
        if is_due && error.is_none() {
            run.actors[auditor].is_over = false;
            error = [auditor, worker].into_iter().find_map(|actor| run.error_of(Move::Run(actor, usize::MAX)));
        }
    }
    let calls = run.actors.drain(..worker).map(|actor| actor.ending).collect();
    Ending { calls, rows: run.store.rows, steps: run.steps, error }
}

impl Run<'_, '_> {
    fn name(&self, actor: usize) -> &'static str {
        actor.checked_sub(self.calls.len()).map_or_else(|| story::NAMES[actor], |at| ["The worker", "The audit"][at])
    }

    fn error_of(&mut self, step: Move) -> Option<(&'static str, ExecutionError)> {
        let (Move::Run(actor, _) | Move::Cut(actor) | Move::Abandon(actor)) = step;
        self.make(step).err().map(|error| (self.name(actor), error))
    }

    fn tell(&mut self, actor: usize, what: impl FnOnce() -> String) {
        let name = self.name(actor);
        if let Some(story) = &mut self.story {
            story.push(format!("{name} {}.", what()));
            // A call that waits for a lock looks at it again and again.
            story.dedup();
        }
    }

    fn make(&mut self, step: Move) -> Result<(), ExecutionError> {
        match step {
            Move::Run(actor, steps) => {
                let mut left = steps;
                while left > 0 && self.step(actor)? {
                    left -= 1;
                }
            }
            Move::Cut(actor) | Move::Abandon(actor) if self.actors[actor].job.is_some() => {
                self.store.finish(actor).map_err(ExecutionError::Store)?;
                let is_over = step == Move::Abandon(actor);
                self.actors[actor] = Actor {
                    ending: CallEnding { was_cut: true, ..CallEnding::default() },
                    is_over,
                    ..Actor::default()
                };
                self.tell(actor, || if is_over { "dies, and is never sent again" } else { "is cut off" }.to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes an actor's next step, if it has one. The replies to a round reach it only when it next moves.
    fn step(&mut self, at: usize) -> Result<bool, ExecutionError> {
        while self.actors[at].steps.is_empty() {
            if !self.advance(at)? {
                return Ok(false);
            }
        }
        let Some(step) = self.actors[at].steps.pop_front() else { return Ok(false) };
        let reply = self.store.take(at, &step).map_err(ExecutionError::Store)?;
        let (schema, is_refused) = (self.stage.executor.schema(), step.is_test && reply != Reply::Committed);
        if is_refused {
            self.actors[at].steps.pop_front();
        }
        if !step.is_test || is_refused {
            self.tell(at, || story::step(schema, &step.request, &reply));
        } else {
            self.tell(at, || "passes the test of a lightweight transaction".to_owned());
        }
        self.actors[at].replies[step.of] = reply;
        self.steps += 1;
        Ok(true)
    }

    /// Gets an actor to its next round, or its next job. False if it has nothing to do.
    fn advance(&mut self, at: usize) -> Result<bool, ExecutionError> {
        let (executor, now) = (self.stage.executor, self.stage.now);
        let actor = &mut self.actors[at];
        let replies = std::mem::take(&mut actor.replies);
        let requests = match &mut actor.job {
            Some(Job::Write(execution)) => match execution.resume(replies) {
                // What a call names may no longer fit, once it has been applied. The rows have to show that it was.
                Err(ExecutionError::BadCall { .. }) if actor.ending.was_cut => {
                    actor.ending.outcome = Some(Outcome::Applied);
                    None
                }
                Err(error) => return Err(error),
                Ok(Progress::Requests(requests)) => Some(requests),
                Ok(Progress::Done(Written { outcome, receipt, deferred })) => {
                    (actor.ending.outcome, actor.ending.receipt) = (Some(outcome), Some(receipt));
                    actor.deferred = if self.schedule.has_worker { Vec::new() } else { deferred };
                    None
                }
            },
            Some(Job::Refresh(execution)) => match execution.resume(replies)? {
                Progress::Requests(requests) => Some(requests),
                Progress::Done(()) => None,
            },
            Some(Job::Audit(audit)) => audit.resume(self.stage, replies)?,
            None => None,
        };
        if let Some(requests) = requests {
            actor.replies = vec![Reply::Committed; requests.len()];
            actor.steps = self.store.steps(requests, self.schedule.reverses).into();
            if matches!(&actor.job, Some(Job::Audit(audit)) if audit.waits()) {
                self.tell(at, || "waits".to_owned());
                for call in Vec::from_iter((0..self.calls.len()).filter(|call| self.actors[*call].job.is_some())) {
                    self.make(Move::Run(call, usize::MAX))?;
                }
            }
            return Ok(true);
        }
        let has_worked = actor.job.take().is_some();
        if at > self.calls.len() {
            actor.is_over |= has_worked;
            actor.job = (!actor.is_over).then(|| Job::Audit(Audit::default()));
            return Ok(!actor.is_over);
        }
        let Some(Planned { write, call, .. }) = self.calls.get(at) else {
            let heard =
                (self.schedule.has_worker && !self.store.stream.is_empty()).then(|| self.store.stream.remove(0));
            actor.job = heard.map(|refresh| executor.refresh(&refresh, now)).transpose()?.map(Job::Refresh);
            return Ok(actor.job.is_some());
        };
        match (actor.deferred.pop(), actor.ending.outcome.clone()) {
            _ if actor.is_over => return Ok(false),
            (Some(refresh), _) => actor.job = Some(Job::Refresh(executor.refresh(&refresh, now)?)),
            (None, Some(outcome)) => {
                actor.is_over = true;
                let records = actor.ending.receipt.iter().flat_map(|receipt| receipt.records.clone());
                let records = String::from_iter(records.map(|record| format!(" {}", Value::Map(record).to_json())));
                self.tell(at, || format!("returns {outcome:?}{records}"));
            }
            (None, None) => {
                actor.job = Some(Job::Write(executor.write(&write.name, call, now)?));
                let was_cut = actor.ending.was_cut;
                self.tell(at, || {
                    if was_cut { "is sent again".to_owned() } else { format!("calls {} {call}", write.name) }
                });
            }
        }
        Ok(true)
    }
}
