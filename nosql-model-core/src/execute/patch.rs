//! Turning a row's change into a mutation, which for embeds and some totals takes the stored row.

use std::collections::BTreeMap;

use super::Result;
use super::diff::{Difference, Expect, RowChange};
use super::read::Scope;
use super::rows::{View, arranged, combine};
use super::scheduler::{Session, Task};
use super::working_set::{Identity, Time, WorkingSet};
use crate::model::Consistency;
use crate::model::value::Value;
use crate::plan::{PreRead, WritePlan};
use crate::storage::request::{Edit, Fetch, Guard, Mutation};
use crate::storage::structure::{Embed, Row, Shape, Source, StructureId, Total};

/// Why a change can't be made as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// A unique value or key is taken.
    Taken,
    /// The record is not there.
    Missing,
    /// Another write has changed what was read.
    Stale,
}

/// A mutation, with what it means if its guard fails.
#[derive(Clone, Debug)]
pub(super) struct Ready {
    pub(super) mutation: Mutation,
    pub(super) refusal: Obstacle,
    pub(super) is_essential: bool,
}

type Attempt<T> = std::result::Result<T, Obstacle>;

/// What patching needs besides the change.
#[derive(Clone, Copy)]
pub(super) struct Patcher<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) plan: &'a WritePlan,
    pub(super) working_set: &'a WorkingSet<'a>,
    pub(super) structure: StructureId,
}

impl<'a> Patcher<'a> {
    fn shape(&self) -> &'a Shape {
        &self.session.executor.schema[self.structure].shape
    }

    pub(super) fn reads_first(&self, change: &RowChange) -> bool {
        match &change.difference {
            Difference::Edit { patches, .. } => !patches.is_empty(),
            Difference::Add => !self.session.executor.profile.capabilities.accumulates(self.shape()),
            _ => false,
        }
    }

    /// `None` if there is nothing to do, as when a copy's row has gone.
    pub(super) async fn ready(self, change: &RowChange) -> Result<Attempt<Option<Ready>>> {
        let shape = self.shape();
        let (mut guard, mut refusal) = match &change.expect {
            Expect::Anything => (Guard::None, Obstacle::Stale),
            Expect::Vacancy => (Guard::Absent, Obstacle::Taken),
            Expect::Impossible => return Ok(Err(Obstacle::Taken)),
            Expect::Absence => (Guard::Absent, Obstacle::Stale),
            Expect::Presence(values) => {
                (Guard::Matches(values.clone()), if values.is_empty() { Obstacle::Missing } else { Obstacle::Stale })
            }
        };
        let mut row = change.row.clone();
        let edit = match &change.difference {
            Difference::Put { replaces } => Edit::Put { replaces: *replaces },
            Difference::Delete => Edit::Delete,
            Difference::Add if !self.reads_first(change) => Edit::Accumulate,
            Difference::Add => {
                let totals = shape.key_len()..shape.columns.len();
                let stored = self
                    .stored(change, totals.clone().collect())
                    .await?
                    .filter(|stored| self.session.is_live(shape, stored));
                guard = stored.as_ref().map_or(Guard::Absent, |stored| {
                    Guard::Matches(totals.map(|at| (at, stored[at].clone())).collect())
                });
                if !self.session.is_live(shape, &row) {
                    return Ok(Ok(None));
                }
                row = stored.as_ref().map_or(Ok(row.clone()), |stored| combine(shape, &row, stored))?;
                Edit::Put { replaces: stored.is_some() }
            }
            Difference::Edit { set, patches, .. } if patches.is_empty() => {
                let is_added = |at: &usize| self.plan.added.contains(at);
                Edit::Update {
                    set: set.iter().copied().filter(|at| !is_added(at)).collect(),
                    add: set.iter().copied().filter(is_added).collect(),
                }
            }
            Difference::Edit { set, patches, record } => {
                let Some(stored) = self.stored(change, patches.iter().map(|(at, _)| *at).collect()).await? else {
                    return Ok(if change.is_essential { Err(Obstacle::Missing) } else { Ok(None) });
                };
                let (mut set, mut expected) =
                    (set.clone(), if let Guard::Matches(values) = guard { values } else { Vec::new() });
                for (at, changes) in patches {
                    let Some(embed) = shape.columns[*at].embed() else { continue };
                    row[*at] = match self.patch(embed, vec![*at], record, &stored[*at], changes).await? {
                        Ok(patched) => patched,
                        Err(obstacle) => return Ok(Err(obstacle)),
                    };
                    if row[*at] != stored[*at] {
                        set.push(*at);
                        expected.push((*at, stored[*at].clone()));
                    }
                }
                if set.is_empty() {
                    return Ok(Ok(None));
                }
                set.sort_unstable();
                (guard, refusal) = (Guard::Matches(expected), Obstacle::Stale);
                Edit::Update { set, add: Vec::new() }
            }
        };
        Ok(Ok(Some(Ready {
            mutation: Mutation::new(self.structure, row, edit, guard),
            refusal,
            is_essential: change.is_essential,
        })))
    }

    async fn stored(&self, change: &RowChange, mut columns: Vec<usize>) -> Result<Option<Row>> {
        let shape = self.shape();
        columns.extend((shape.partition_len..shape.key_len()).chain(shape.expiry.iter().map(|expiry| expiry.column)));
        columns.sort_unstable();
        columns.dedup();
        let fetch = Fetch { structure: self.structure, columns, consistency: Consistency::Strong };
        Ok(self.session.get(fetch, vec![change.row[..shape.key_len()].to_vec()]).await?.pop().flatten())
    }

    /// An embed's stored rows with `changes` made.
    fn patch<'p>(
        self,
        embed: &'p Embed,
        chain: Vec<usize>,
        parent: &'p Identity,
        stored: &'p Value,
        changes: &'p [RowChange],
    ) -> Task<'p, Attempt<Value>>
    where
        'a: 'p,
    {
        Box::pin(async move {
            let (shape, key_len) = (&embed.shape, embed.shape.key_len());
            let stored = stored
                .elements()
                .iter()
                .map(Value::elements)
                .filter(|row| row.len() == shape.columns.len() && self.session.is_live(shape, row));
            let mut rows: BTreeMap<Vec<Value>, Row> =
                stored.map(|row| (row[..key_len].to_vec(), row.to_vec())).collect();
            let was_full = embed.limit == Some(rows.len());
            let mut is_drained = false;
            for change in changes {
                let key = change.row[..key_len].to_vec();
                let held = rows.remove(&key);
                match (&change.expect, &held) {
                    (Expect::Vacancy, Some(_)) => return Ok(Err(Obstacle::Taken)),
                    (Expect::Absence, Some(_)) => return Ok(Err(Obstacle::Stale)),
                    (Expect::Presence(_), None) => return Ok(Err(Obstacle::Missing)),
                    (Expect::Presence(values), Some(held)) if values.iter().any(|(at, value)| held[*at] != *value) => {
                        return Ok(Err(Obstacle::Stale));
                    }
                    _ => {}
                }
                let row = match (&change.difference, held) {
                    (Difference::Delete, held) => {
                        is_drained |= held.is_some();
                        continue;
                    }
                    (Difference::Edit { .. }, None) if change.is_essential => return Ok(Err(Obstacle::Missing)),
                    (Difference::Edit { .. }, None) => continue,
                    (Difference::Edit { set, patches, record }, Some(mut row)) => {
                        set.iter().for_each(|at| row[*at] = change.row[*at].clone());
                        for (at, changes) in patches {
                            let Some(nested) = shape.columns[*at].embed() else { continue };
                            let patched =
                                self.patch(nested, [&chain[..], &[*at]].concat(), record, &row[*at], changes).await?;
                            match patched {
                                Ok(patched) => row[*at] = patched,
                                obstacle => return Ok(obstacle),
                            }
                        }
                        row
                    }
                    (Difference::Add, Some(held)) => combine(shape, &held, &change.row)?,
                    _ => change.row.clone(),
                };
                let mut counts =
                    shape.columns.iter().zip(&row).filter(|(column, _)| column.source == Source::Total(Total::Count));
                if !counts.any(|(_, count)| *count == Value::Int(0)) {
                    rows.insert(key, row);
                }
            }
            if was_full && is_drained {
                for row in self.refill(embed, chain, parent, changes.len()).await? {
                    rows.entry(row[..key_len].to_vec()).or_insert(row);
                }
            }
            Ok(Ok(Value::List(arranged(embed, rows.into_values().collect()).into_iter().map(Value::List).collect())))
        })
    }

    /// The rows that may move up into a subset of which `changed` rows have changed.
    async fn refill(&self, embed: &Embed, chain: Vec<usize>, parent: &Identity, changed: usize) -> Result<Vec<Row>> {
        let context = PreRead::find(&self.plan.refills, &(self.structure, chain));
        let context =
            context.ok_or_else(|| super::ExecutionError::Internal("a subset has no plan to refill it".to_owned()))?;
        let parameters = BTreeMap::new();
        let scope = Scope {
            parameters: &parameters,
            outer: context.outer.iter().copied().zip(parent.1.iter().cloned()).collect(),
        };
        let found = self.session.query(&context.plan, scope, embed.limit.map(|limit| limit + changed)).await?;
        let mut working_set = self.working_set.clone();
        let mut rows = Vec::new();
        let relatives: Vec<Identity> = found
            .iter()
            .filter_map(|row| working_set.take_in(&context.mapping, row, row.len() - context.mapping.includes()))
            .collect();
        relatives.iter().for_each(|relative| working_set.learn_link(parent, embed.hop, relative));
        working_set.learn_expired();
        let view = View { working_set: &working_set, shape: &embed.shape, time: Time::After };
        for relative in
            relatives.iter().filter(|relative| working_set.is_linked(Time::After, parent, embed.hop, relative))
        {
            let tuple = std::slice::from_ref(relative);
            for key in view.keys(tuple)? {
                rows.push(view.row(tuple, &key)?);
            }
        }
        Ok(rows)
    }
}
