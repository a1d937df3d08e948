//! The requests of a write that goes through the journal.

use super::{Shown, Steps, get, read_step, read_to_patch};
use crate::model::value::Value;
use crate::planner::JournalPlan;
use crate::storage::profile::{Capabilities, Stamps, Transactions};
use crate::storage::request::{Edit, Guard, Mutation, Request};
use crate::storage::structure::journal::{BODY, DONE, Journal};

fn commit(summary: &str, mutations: Vec<Mutation>) -> (String, Request) {
    (summary.to_owned(), Request::Commit { atomic: mutations.len() > 1, mutations })
}

/// The steps that a note takes before the commit, and after it.
pub(super) fn of_note(journal: Journal) -> (Steps, Steps) {
    let call = Value::Unbound("call".to_owned());
    let look = Request::Get { fetch: journal.fetch(), keys: vec![vec![call.clone()]] };
    let mut note = journal.part(&call, &call, Some(""));
    note.row[BODY] = Value::Unbound("old rows".to_owned());
    let opening =
        vec![("look for a note from an earlier sending".to_owned(), look), commit("note the rows", vec![note])];
    (opening, vec![commit("remove the note", vec![journal.part(&call, &call, None)])])
}

impl Shown<'_> {
    pub(super) fn journaled(&self, journal: Journal, planned: &JournalPlan, capabilities: &Capabilities) -> Steps {
        let [call, lock, holder, done, body, locks] =
            ["call", "lock", "holder", "done", "changes", "locks"].map(|name| Value::Unbound(name.to_owned()));
        let (lookups, effects) = (&self.plan.estimate.lookups, &self.plan.effects);
        let reads = || lookups[..lookups.len() / 2].iter().map(read_step);
        let mut steps = vec![commit("open an entry in the journal", vec![journal.take(&call, &holder, Value::Null)])];
        steps.extend(reads());
        steps.push(commit("take each lock", vec![journal.take(&lock, &holder, locks)]));
        steps.extend(reads().map(|(summary, request)| (format!("again, {summary}"), request)));
        steps.extend(effects.iter().filter_map(read_to_patch));
        let mutations = effects.iter().flat_map(|effect| self.mutations(effect));
        if planned.is_one_commit {
            steps.push(commit(
                "commit, and remove the entry",
                mutations.chain([journal.close(&call, &holder)]).collect(),
            ));
        } else {
            for effect in effects.iter().filter(|effect| effect.is_tested()) {
                let structure = &effect.entry.structure;
                let summary = format!("to test it, get the row of {}", structure.name);
                steps.push((summary, get(effect, 0..structure.shape.columns.len())));
            }
            if capabilities.stamps == Stamps::Clock {
                let keys = vec![vec![lock.clone()]];
                steps.push(("get the time of each lock".to_owned(), Request::Get { fetch: journal.fetch(), keys }));
            }
            let stored = journal.advance(&call, &holder, Value::Null, vec![(DONE, Value::Int(0)), (BODY, body)]);
            steps.push(commit("commit the changes to the entry", vec![stored]));
            if capabilities.transactions == Transactions::Anywhere {
                let step = journal.advance(&call, &holder, Value::Unbound("old.done".to_owned()), vec![(DONE, done)]);
                let unguarded = mutations.map(|mutation| Mutation { guard: Guard::None, ..mutation });
                steps.push(commit("make the changes, a part at a time", [step].into_iter().chain(unguarded).collect()));
            } else {
                steps.extend(self.stamped(capabilities));
            }
            steps.push(commit("remove the entry", vec![journal.release(&call, &holder)]));
        }
        steps.push(commit("release each lock", vec![journal.release(&lock, &holder)]));
        steps
    }

    /// Each change with no guard, removals last. A stamp shows as 0.
    fn stamped(&self, capabilities: &Capabilities) -> Steps {
        let mut steps: Steps = self.plan.effects.iter().flat_map(|effect| self.alone(effect)).collect();
        steps.retain_mut(|(_, request)| {
            let Request::Commit { mutations, .. } = request else { return false };
            for mutation in mutations {
                let is_lone_sum = mutation.edit == Edit::Accumulate && capabilities.stamps == Stamps::Clock;
                (mutation.guard, mutation.stamp) = (Guard::None, (!is_lone_sum).then_some(0));
            }
            true
        });
        steps.sort_by_key(
            |(_, it)| matches!(it, Request::Commit { mutations, .. } if mutations[0].edit == Edit::Delete),
        );
        steps
    }
}
