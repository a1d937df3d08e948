//! Steps that commit apart from a write's record: taking over a claim, and undoing or finishing what was begun.

use super::patch::{Obstacle, Ready};
use super::scheduler::Session;
use super::{ExecutionError, Result};
use crate::model::Consistency;
use crate::model::value::Value;
use crate::storage::request::{Edit, Fetch, Guard, Mutation};
use crate::storage::structure::{Role, Row, Source, Total};

impl Session<'_> {
    pub(super) fn is_claim(&self, mutation: &Mutation) -> bool {
        let structure = &self.executor.schema[mutation.structure];
        structure.unique && structure.role != Role::Home
    }

    /// What says whose a claim is: the columns of its record's key that are not in its own.
    pub(super) fn claimant(&self, mutation: &Mutation) -> Vec<(usize, Value)> {
        let schema = &self.executor.schema;
        let shape = &schema[mutation.structure].shape;
        let columns = schema.model()[shape.entity].key.iter().filter_map(|path| shape.find(path));
        columns.filter(|at| *at >= shape.key_len()).map(|at| (at, mutation.row[at].clone())).collect()
    }

    async fn stored_row(&self, mutation: &Mutation) -> Result<Option<Row>> {
        let shape = &self.executor.schema[mutation.structure].shape;
        let fetch = Fetch::new(mutation.structure, (0..shape.columns.len()).collect(), Consistency::Strong);
        Ok(self.get(fetch, vec![mutation.row[..shape.key_len()].to_vec()]).await?.pop().flatten())
    }

    /// Whether a claim that was refused is held for the same record, by a call that was cut off or is under way.
    pub(super) async fn is_own_claim(&self, mutation: &Mutation) -> Result<bool> {
        let stored = self.stored_row(mutation).await?;
        Ok(stored.is_some_and(|stored| self.claimant(mutation).iter().all(|(at, value)| stored[*at] == *value)))
    }

    /// Whether the rows have none of the values that a step was to give them, so that its claims are of no use.
    pub(super) async fn left_no_trace(&self, step: &[Ready]) -> Result<bool> {
        for Ready { mutation, .. } in step {
            let has_trace = match (&mutation.edit, self.stored_row(mutation).await?) {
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

    pub(super) async fn undo(&self, done: &[&Ready]) -> Result<()> {
        for ready in done.iter().rev() {
            let name = &self.executor.schema[ready.mutation.structure].name;
            let stuck = || {
                ExecutionError::PartlyApplied(format!(
                    "a later change was refused, and the one to `{name}` can't be taken back"
                ))
            };
            let mut mutation = reversal(&ready.mutation).ok_or_else(stuck)?;
            let is_claim = self.is_claim(&mutation);
            if is_claim {
                mutation.guard = Guard::Matches(self.claimant(&mutation));
            }
            if self.send(&[Ready { mutation, ..(*ready).clone() }]).await?.is_some() && !is_claim {
                return Err(stuck());
            }
        }
        Ok(())
    }

    /// Makes those changes to records and links that an earlier sending of the call may not have come to.
    pub(super) async fn finish(&self, rest: impl Iterator<Item = &Ready>) -> Result<Option<Obstacle>> {
        for ready in rest.filter(|ready| ready.is_essential && !self.is_claim(&ready.mutation)) {
            let mut ready = ready.clone();
            match (&ready.mutation.edit, &ready.mutation.guard) {
                (Edit::Put { .. }, Guard::None) => (ready.mutation.guard, ready.refusal) = (Guard::Absent, Obstacle::Repeated),
                (Edit::Accumulate, _) if !self.opens_counter(&ready.mutation).await? => continue,
                _ => {}
            }
            if self.send(&[ready]).await? == Some(Obstacle::Stale) {
                return Ok(Some(Obstacle::Stale));
            }
        }
        Ok(Some(Obstacle::Repeated))
    }

    /// Whether a mutation counts a new record in a counter's shard that doesn't count it yet.
    async fn opens_counter(&self, mutation: &Mutation) -> Result<bool> {
        let columns = &self.executor.schema[mutation.structure].shape.columns;
        let count = columns.iter().position(|column| column.source == Source::Total(Total::Count));
        let Some(count) = count.filter(|at| mutation.row[*at] > Value::Int(0)) else { return Ok(false) };
        Ok(self.stored_row(mutation).await?.is_none_or(|stored| stored[count] <= Value::Int(0)))
    }
}

/// The mutation that takes one back, if what it replaced is known.
pub(super) fn reversal(mutation: &Mutation) -> Option<Mutation> {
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
