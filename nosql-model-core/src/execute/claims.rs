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

    /// What is in the way of a claim that was refused. Nothing is, if a call that was cut off or is under way holds it
    /// for the same record.
    pub(super) async fn rival_of(&self, claim: &Mutation) -> Result<Option<Obstacle>> {
        let Some(stored) = self.stored_row(claim).await? else { return Ok(Some(Obstacle::Stale)) };
        Ok(self.claimant(claim).iter().any(|(at, value)| stored[*at] != *value).then_some(Obstacle::ValueTaken))
    }

    /// Makes sure of a claim that was taken over, which the other call may have given up since.
    pub(super) async fn secure(&self, claim: &Ready) -> Result<Option<Obstacle>> {
        let (edit, guard) = (Edit::Put { replaces: true }, Guard::Matches(self.claimant(&claim.mutation)));
        let own = Ready { mutation: Mutation { edit, guard, ..claim.mutation.clone() }, ..claim.clone() };
        if self.send(&[own]).await?.is_none() {
            return Ok(None);
        }
        match self.send(std::slice::from_ref(claim)).await? {
            Some(Obstacle::ValueTaken) => self.rival_of(&claim.mutation).await,
            sent => Ok(sent),
        }
    }

    /// Whether the stored record has the value of its claim, through another call. `steps` tell where it lives.
    async fn is_confirmed(&self, claim: &Mutation, steps: &[Vec<Ready>]) -> Result<bool> {
        let schema = &self.executor.schema;
        let shape = &schema[claim.structure].shape;
        let same_in = |home: &Mutation, row: &Row, columns: &[usize]| {
            let at_home = |at: usize| schema[home.structure].shape.find(shape.columns[at].path()?);
            columns.iter().all(|at| at_home(*at).is_some_and(|there| row[there] == claim.row[*at]))
        };
        let identity: Vec<usize> =
            schema.model()[shape.entity].key.iter().filter_map(|path| shape.find(path)).collect();
        let is_home = |it: &&Mutation| {
            schema[it.structure].role == Role::Home && schema[it.structure].shape.entity == shape.entity
        };
        let mut homes = steps.iter().flatten().map(|ready| &ready.mutation).filter(is_home);
        let Some(home) = homes.find(|home| same_in(home, &home.row, &identity)) else { return Ok(false) };
        let is_counted = |stored: &Row| {
            let value = |path| schema[home.structure].shape.find(path).map_or(&Value::Null, |at| &stored[at]);
            shape.filter.iter().all(|condition| condition.holds_for_literals(value(&condition.term.path)))
        };
        let stored = self.stored_row(home).await?.filter(is_counted);
        Ok(stored.is_some_and(|stored| same_in(home, &stored, &Vec::from_iter(0..shape.key_len()))))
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

    /// Takes back what was `done` of `steps`.
    pub(super) async fn undo(&self, done: &[&Ready], steps: &[Vec<Ready>]) -> Result<()> {
        for ready in done.iter().rev().copied() {
            let name = &self.executor.schema[ready.mutation.structure].name;
            let stuck = || {
                ExecutionError::PartlyApplied(format!(
                    "a later change was refused, and the one to `{name}` can't be taken back"
                ))
            };
            let mut mutation = reversal(&ready.mutation).ok_or_else(stuck)?;
            if !self.is_claim(&mutation) {
                let is_refused = self.send(&[Ready { mutation, ..ready.clone() }]).await?.is_some();
                if is_refused && self.stored_row(&ready.mutation).await?.is_some() {
                    return Err(stuck());
                }
            } else if !self.is_confirmed(&ready.mutation, steps).await? {
                mutation.guard = Guard::Matches(self.claimant(&mutation));
                self.send(&[Ready { mutation, ..ready.clone() }]).await?;
                if self.is_confirmed(&ready.mutation, steps).await? {
                    self.send(std::slice::from_ref(ready)).await?;
                }
            }
        }
        Ok(())
    }

    /// Makes those changes to records and links that an earlier sending of the call may not have come to.
    pub(super) async fn finish(&self, rest: impl Iterator<Item = &Ready>) -> Result<Option<Obstacle>> {
        for ready in rest.filter(|ready| ready.is_essential && !self.is_claim(&ready.mutation)) {
            let mut ready = ready.clone();
            match (&ready.mutation.edit, &ready.mutation.guard) {
                (Edit::Put { .. }, Guard::None) => {
                    (ready.mutation.guard, ready.refusal) = (Guard::Absent, Obstacle::Repeated)
                }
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
        (Edit::Update { set, add }, Guard::Matches(old)) if mutation.embedded.is_empty() => {
            for at in add {
                row[*at] = row[*at].checked_neg()?;
            }
            for at in set {
                row[*at] = old.iter().find(|(column, _)| column == at)?.1.clone();
            }
            (mutation.edit.clone(), Guard::Matches(set.iter().map(|at| (*at, mutation.row[*at].clone())).collect()))
        }
        _ => return None,
    };
    Some(Mutation::new(mutation.structure, row, edit, guard))
}
