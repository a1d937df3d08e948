//! A call of a write with the trims that follow it, and a batch of such calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::call::Call;
use super::inputs::Inputs;
use super::journal::Note;
use super::scheduler::{Session, Task, all};
use super::write::Job;
use super::{ExecutionError, Executor, Result, Written, find};
use crate::model::value::Value;
use crate::model::{EntityId, Model, Write};
use crate::plan::WritePlan;
use crate::storage::structure::journal::Journal;

/// How many calls of a batch are under way at a time. Our own judgement.
const CALLS_AT_ONCE: usize = 1000;

/// The groups of capped entities that a call may have brought a record into.
#[derive(Default)]
pub(super) struct Groups(Mutex<BTreeSet<(EntityId, Vec<Value>)>>);

impl Groups {
    pub(super) fn note(&self, entity: EntityId, group: Vec<Value>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((entity, group));
    }

    fn take(&self) -> BTreeSet<(EntityId, Vec<Value>)> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A call whose inputs have been checked.
pub(super) struct Prepared<'e> {
    write: &'e Write,
    plan: &'e WritePlan,
    inputs: Inputs,
    journal: Option<Journal>,
    /// What tells the call from others, if it uses the journal.
    text: String,
    groups: Groups,
}

impl<'e> Prepared<'e> {
    pub(super) fn new(executor: &'e Executor, name: &str, call: &Call, journal: Option<Journal>) -> Result<Self> {
        let (model, (write, plan)) =
            (executor.schema.model(), find(executor.writes.get(name), &executor.plans.writes, name)?);
        let mut trims = model.overfilled(write).into_iter().map(|entity| model.trim_name(entity));
        if let Some(trim) = trims.find(|trim| !executor.serves(trim)) {
            return Err(ExecutionError::Unserved(trim));
        }
        let text = if plan.notes() || plan.locked.is_some() { call.to_string() } else { String::new() };
        Ok(Self {
            write,
            plan,
            inputs: Inputs::of_write(model, write, call)?,
            journal,
            text,
            groups: Groups::default(),
        })
    }

    fn job<'a>(&'a self, session: &'a Session<'a>) -> Job<'a> {
        Job { session, write: self.write, plan: self.plan, inputs: &self.inputs, note: None, groups: &self.groups }
    }

    async fn run_alone(&self, session: &Session<'_>) -> Result<Written> {
        let note =
            self.journal.filter(|_| self.plan.notes()).map(|journal| Note::new(journal, &self.write.name, &self.text));
        let journal = self.journal.filter(|_| self.plan.locked.is_some()).map(|journal| (journal, self.text.as_str()));
        Job { note: note.as_ref(), ..self.job(session) }.run(journal).await
    }

    pub(super) async fn run(&self, session: &Session<'_>) -> Result<Written> {
        let written = self.run_alone(session).await?;
        self.trim(session, self.groups_to_trim(session.executor.schema.model())).await.map(|()| written)
    }

    /// Those that it has filled, and those that its values name: a call that is refused may be one that is sent again, and
    /// was cut off before its trims.
    fn groups_to_trim(&self, model: &Model) -> BTreeSet<(EntityId, Vec<Value>)> {
        let mut groups = self.groups.take();
        let creation = self.write.creation.iter().map(|insert| &insert.action).zip(&self.inputs.0);
        let actions = self.write.actions().zip(&self.inputs.0).chain(creation);
        for (action, entries) in actions.filter(|(action, _)| !action.is_loading) {
            let Some(cap) = model[action.entity].cap.as_ref().filter(|cap| cap.is_filled_by(action)) else { continue };
            let named =
                entries.iter().filter_map(|entry| cap.per.iter().map(|path| entry.values.get(path).cloned()).collect());
            groups.extend(named.map(|group| (action.entity, group)));
        }
        groups
    }

    async fn trim(&self, session: &Session<'_>, groups: BTreeSet<(EntityId, Vec<Value>)>) -> Result<()> {
        let model = session.executor.schema.model();
        for (entity, group) in groups {
            let paths = model[entity].cap.iter().flat_map(|cap| &cap.per);
            let call =
                paths.zip(group).fold(Call::new(), |call, (path, value)| call.parameter(model.spell(path), value));
            let trim = Prepared::new(session.executor, &model.trim_name(entity), &call, self.journal)?;
            let failed =
                |error| ExecutionError::PartlyApplied(format!("records beyond the cap were not deleted: {error}"));
            _ = Box::pin(trim.run_alone(session)).await.map_err(failed)?;
        }
        Ok(())
    }
}

pub(super) async fn run_batch(session: &Session<'_>, batch: &[Prepared<'_>]) -> Result<Vec<Result<Written>>> {
    let mut queues: BTreeMap<Result<Vec<Value>, usize>, Vec<usize>> = BTreeMap::new();
    for (at, call) in batch.iter().enumerate() {
        let key = if call.plan.takes_turns { Some(Vec::new()) } else { call.job(session).key().ok().flatten() };
        queues.entry(key.ok_or(at)).or_default().push(at);
    }
    let (queues, mut results) = (Vec::from_iter(queues.into_values()), BTreeMap::new());
    for queues in queues.chunks(CALLS_AT_ONCE) {
        let tasks = queues.iter().map(|queue| -> Task<'_, Vec<(usize, Result<Written>)>> {
            Box::pin(async move {
                let mut results = Vec::new();
                for at in queue {
                    results.push((*at, batch[*at].run_alone(session).await));
                }
                Ok(results)
            })
        });
        results.extend(all(tasks.collect()).await?.into_iter().flatten());
    }
    let results = Vec::from_iter(results.into_values());
    let groups = batch.iter().flat_map(|call| call.groups_to_trim(session.executor.schema.model())).collect();
    if let Some(first) = batch.first() {
        first.trim(session, groups).await?;
    }
    Ok(results)
}
