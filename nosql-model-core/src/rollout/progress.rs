//! What the ledger says at each point of a rollout.

use serde_json::json;

use super::{Rollout, Stage, Task};
use crate::backend::Evolving;
use crate::storage::ledger::{Entry, RolloutProgress, digest};

impl<B: Evolving> Rollout<B> {
    /// The stage that the application runs once so many steps are done.
    pub fn stage_after(&self, done: usize) -> Stage {
        let deployed = self.steps.iter().take(done).rev().find_map(|step| step.task.stage());
        deployed.unwrap_or(Stage::Old)
    }

    /// How many steps `entry` records as done; `None` if it doesn't speak of this rollout.
    pub fn done_in(&self, entry: &Entry) -> Option<usize> {
        entry.rollout.as_ref().filter(|progress| progress.id == self.id()).map(|progress| progress.done)
    }

    /// The revision of `entry` that records so many steps as done.
    pub fn entry_after(&self, done: usize, entry: &Entry) -> Entry {
        // A deploy is recorded when it has ended, so its stage has to be let in before that.
        let coming = self.steps.get(done).and_then(|step| step.task.stage());
        let stages = [self.stage_after(done)].into_iter().chain(coming);
        let own = entry.rollout.as_ref().filter(|_| self.done_in(entry).is_some());
        let released = own.map(|progress| progress.released.clone()).unwrap_or_default();
        let mut next = entry.clone();
        next.revision += 1;
        next.layouts = stages.map(|stage| self.deployment(stage).fingerprint()).collect();
        next.rollout = Some(RolloutProgress { id: self.id(), steps: self.steps.len(), done, released });
        next
    }

    fn id(&self) -> String {
        let [from, to] = [Stage::Old, Stage::New].map(|stage| self.deployment(stage).fingerprint().id());
        let summaries: Vec<&str> = self.steps.iter().map(|step| step.summary.as_str()).collect();
        // Two changes that leave the rows as they are, as of a validator, differ only in their statements.
        let statements = self.steps.iter().filter(|_| from == to).filter_map(|step| match &step.task {
            Task::Alter(statement) => Some(B::script(&self.deployment(Stage::New).codec, statement).text),
            _ => None,
        });
        digest(&json!([from, to, summaries, Vec::from_iter(statements)]))
    }
}

impl<Statement> Task<Statement> {
    /// The stage that it deploys.
    pub fn stage(&self) -> Option<Stage> {
        if let Self::Deploy(stage) = self { Some(*stage) } else { None }
    }
}
