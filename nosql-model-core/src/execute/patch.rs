//! Turning a row's change into a mutation, which for embeds and some totals takes the stored row.

use std::collections::BTreeMap;

use super::Result;
use super::commit::ATTEMPTS;
use super::diff::{Difference, Expect, RowChange};
use super::group::overflow;
use super::read::Scope;
use super::rows::{View, arranged, combine};
use super::scheduler::{Session, Task, all};
use super::working_set::{Identity, Time, WorkingSet};
use crate::model::value::Value;
use crate::model::{Consistency, Model};
use crate::plan::{PreRead, WritePlan};
use crate::storage::request::{Edit, Fetch, Guard, Mutation};
use crate::storage::structure::{Embed, Row, Shape, Source, StructureId, Total};

/// Why a change can't be made as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// A new record's key is taken.
    KeyTaken,
    /// A unique value is taken.
    ValueTaken,
    /// The row is there already, from an earlier sending of the call.
    Repeated,
    /// One commit doesn't hold all the written records.
    Several,
    /// The record is not there.
    Missing,
    /// A record is not there, and the write can go on without it.
    Passable,
    /// Another write has changed what was read.
    Stale,
    /// A change in place can't be made, and only the stored row can tell why.
    Unclear,
}

/// A mutation, with what it means if its guard fails.
#[derive(Clone, Debug)]
pub(super) struct Ready {
    pub(super) mutation: Mutation,
    pub(super) refusal: Obstacle,
    pub(super) is_essential: bool,
}

/// A structure, and the embed columns that lead down from its rows.
type EmbedPlace = (StructureId, Vec<usize>);

type Attempt<T> = std::result::Result<T, Obstacle>;

/// What patching needs besides the change.
#[derive(Clone, Copy)]
pub(super) struct Patcher<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) plan: &'a WritePlan,
    pub(super) working_set: &'a WorkingSet<'a>,
    /// Whether it changes rows unread, where the plan says that it can.
    pub(super) is_in_place: bool,
}

impl<'a> Patcher<'a> {
    pub(super) fn new(session: &'a Session<'a>, plan: &'a WritePlan, working_set: &'a WorkingSet<'a>) -> Self {
        Self { session, plan, working_set, is_in_place: true }
    }

    pub(super) fn reading(self) -> Self {
        Self { is_in_place: false, ..self }
    }

    pub(super) fn shape(&self, structure: StructureId) -> &'a Shape {
        &self.session.executor.schema[structure].shape
    }

    pub(super) fn reads_first(&self, structure: StructureId, change: &RowChange) -> bool {
        match &change.difference {
            Difference::Edit { add, patches, .. } if patches.is_empty() => self.is_unclear(add) && !self.is_in_place,
            Difference::Edit { patches, .. } => self.amendments(structure, patches).is_none(),
            Difference::Add => !self.session.executor.profile.capabilities.accumulates(self.shape(structure)),
            _ => false,
        }
    }

    /// Whether a refusal can mean that an addition to one of these columns would overflow.
    fn is_unclear(&self, added: &[usize]) -> bool {
        !added.is_empty() && self.session.executor.profile.capabilities.refuses_overflow
    }

    /// `None` if there is nothing to do, as when a copy's row has gone.
    pub(super) async fn ready(self, structure: StructureId, change: &RowChange) -> Result<Attempt<Option<Ready>>> {
        let shape = self.shape(structure);
        if matches!(change.difference, Difference::Put { .. }) && self.is_born_expired(shape, change) {
            return self.without_storing(structure, change).await;
        }
        let (mut compared, mut embedded) = (Vec::new(), Vec::new());
        let (mut guard, mut refusal) = match &change.expect {
            Expect::Anything => (Guard::None, Obstacle::Stale),
            Expect::Vacancy(refusal) => (Guard::Absent, *refusal),
            Expect::Impossible => return Ok(Err(Obstacle::ValueTaken)),
            Expect::Presence(values, tests) => {
                compared.clone_from(tests);
                let is_bare = values.is_empty() && tests.is_empty();
                (Guard::Matches(values.clone()), if is_bare { Obstacle::Missing } else { Obstacle::Stale })
            }
        };
        let mut row = change.row.clone();
        let edit = match &change.difference {
            Difference::Put { replaces } => Edit::Put { replaces: *replaces },
            Difference::Delete => Edit::Delete,
            Difference::Add if !self.reads_first(structure, change) => Edit::Accumulate,
            Difference::Add => {
                let totals = shape.key_len()..shape.columns.len();
                let stored = self
                    .stored(structure, change, totals.clone().collect())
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
            Difference::Edit { set, add, patches, .. } if !self.reads_first(structure, change) => {
                embedded = self.amendments(structure, patches).unwrap_or_default();
                if !embedded.is_empty() || self.is_unclear(add) {
                    refusal = Obstacle::Unclear;
                    guard = if guard == Guard::None { Guard::Matches(Vec::new()) } else { guard };
                }
                Edit::Update { set: set.clone(), add: add.clone() }
            }
            Difference::Edit { set, add, patches, record } => {
                let columns = patches.iter().map(|(at, _)| at).chain(add).copied().collect();
                let Some(stored) = self.stored(structure, change, columns).await? else {
                    let is_needed = change.is_essential && !only_removes(change);
                    return Ok(if is_needed { Err(Obstacle::Missing) } else { Ok(None) });
                };
                if add.iter().any(|at| stored[*at].checked_add(&row[*at]).is_none()) {
                    return Err(overflow());
                }
                let (mut set, mut expected) =
                    (set.clone(), if let Guard::Matches(values) = guard { values } else { Vec::new() });
                for (at, changes) in patches {
                    let Some(embed) = shape.columns[*at].embed() else { continue };
                    row[*at] = match self.patch(embed, (structure, vec![*at]), record, &stored[*at], changes).await? {
                        Ok(patched) => patched,
                        Err(obstacle) => return Ok(Err(obstacle)),
                    };
                    if row[*at] != stored[*at] {
                        set.push(*at);
                        expected.push((*at, stored[*at].clone()));
                    }
                }
                // Writing an embed back as it was holds the write to what it found there.
                let is_unchecked = |(at, _): &(usize, _)| {
                    PreRead::find(&self.plan.refills, &(structure, vec![*at])).is_some()
                        && !self.plan.restocks.contains(&(structure, *at))
                };
                if set.is_empty() && (change.is_essential || patches.iter().any(is_unchecked)) {
                    set.extend(patches.iter().map(|(at, _)| *at));
                    expected.extend(set.iter().map(|at| (*at, stored[*at].clone())));
                }
                if set.is_empty() && add.is_empty() {
                    return Ok(Ok(None));
                }
                set.sort_unstable();
                (guard, refusal) = (Guard::Matches(expected), Obstacle::Stale);
                Edit::Update { set, add: add.clone() }
            }
        };
        Ok(Ok(Some(Ready {
            mutation: Mutation { structure, row, edit, guard, compared, embedded, stamp: None },
            refusal,
            is_essential: change.is_essential,
        })))
    }

    fn is_born_expired(&self, shape: &Shape, change: &RowChange) -> bool {
        !self.session.is_live(shape, &change.row)
            && change.tuple.iter().any(|record| !self.working_set.exists(Time::Before, record))
    }

    /// What is left of putting a row that has expired: to remove the one that it replaces, or to find its key taken.
    async fn without_storing(self, structure: StructureId, change: &RowChange) -> Result<Attempt<Option<Ready>>> {
        if change.expect == Expect::Vacancy(Obstacle::KeyTaken) {
            let stored = self.stored(structure, change, Vec::new()).await?;
            let is_taken = stored.is_some_and(|row| self.session.is_live(self.shape(structure), &row));
            return Ok(if is_taken { Err(Obstacle::KeyTaken) } else { Ok(None) });
        }
        let mutation = Mutation::new(structure, change.row.clone(), Edit::Delete, Guard::None);
        Ok(Ok(self.working_set.overwrites.then_some(Ready {
            mutation,
            refusal: Obstacle::Stale,
            is_essential: change.is_essential,
        })))
    }

    async fn stored(&self, structure: StructureId, change: &RowChange, mut columns: Vec<usize>) -> Result<Option<Row>> {
        let shape = self.shape(structure);
        columns.extend((shape.partition_len..shape.key_len()).chain(shape.expiry.iter().map(|expiry| expiry.column)));
        columns.sort_unstable();
        columns.dedup();
        let fetch = Fetch { structure, columns, consistency: Consistency::Strong };
        Ok(self.session.get(fetch, vec![change.row[..shape.key_len()].to_vec()]).await?.pop().flatten())
    }

    /// An embed's stored rows with `changes` made.
    fn patch<'p>(
        self,
        embed: &'p Embed,
        place: EmbedPlace,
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
                    (Expect::Anything, None) if only_removes(change) => continue,
                    (Expect::Vacancy(_), Some(held)) if !change.is_essential => {
                        rows.insert(key, held.clone());
                        continue;
                    }
                    (Expect::Vacancy(refusal), Some(_)) => return Ok(Err(*refusal)),
                    (Expect::Presence(..), None) => return Ok(Err(Obstacle::Missing)),
                    (Expect::Presence(values, tests), Some(held))
                        if values.iter().any(|(at, value)| held[*at] != *value)
                            || !tests.iter().all(|test| test.holds(held)) =>
                    {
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
                    (Difference::Edit { set, add, patches, record }, Some(mut row)) => {
                        set.iter().for_each(|at| row[*at] = change.row[*at].clone());
                        for at in add {
                            row[*at] = row[*at].checked_add(&change.row[*at]).ok_or_else(overflow)?;
                        }
                        for (at, changes) in patches {
                            let Some(nested) = shape.columns[*at].embed() else { continue };
                            let patched = self
                                .patch(nested, (place.0, [&place.1[..], &[*at]].concat()), record, &row[*at], changes)
                                .await?;
                            match patched {
                                Ok(patched) => row[*at] = patched,
                                obstacle => return Ok(obstacle),
                            }
                        }
                        row
                    }
                    (Difference::Add, Some(held)) => combine(shape, &held, &change.row)?,
                    _ => {
                        // A call that was cut off may have left the record's row under its old key.
                        let count = rows.len();
                        rows.retain(|_, row| !is_same_record(self.working_set.model, shape, row, &change.row));
                        is_drained |= rows.len() < count && PreRead::find(&self.plan.refills, &place).is_some();
                        change.row.clone()
                    }
                };
                let mut counts =
                    shape.columns.iter().zip(&row).filter(|(column, _)| column.source == Source::Total(Total::Count));
                if !counts.any(|(_, count)| *count == Value::Int(0)) {
                    rows.insert(key, row);
                }
            }
            if was_full && is_drained {
                for row in self.first_rows(self.working_set.clone(), embed, &place, parent, changes.len()).await? {
                    rows.entry(row[..key_len].to_vec()).or_insert(row);
                }
            }
            Ok(Ok(Value::List(arranged(embed, rows.into_values().collect()).into_iter().map(Value::List).collect())))
        })
    }

    /// The rows that may be in a subset of which `changed` rows have changed, as `working_set` leaves them.
    async fn first_rows(
        &self,
        mut working_set: WorkingSet<'_>,
        embed: &Embed,
        place: &EmbedPlace,
        parent: &Identity,
        changed: usize,
    ) -> Result<Vec<Row>> {
        let read = PreRead::find(&self.plan.refills, place);
        let read =
            read.ok_or_else(|| super::ExecutionError::Internal("a subset has no plan to refill it".to_owned()))?;
        let parameters = BTreeMap::new();
        let scope = Scope {
            parameters: &parameters,
            outer: read.outer.iter().copied().zip(parent.1.iter().cloned()).collect(),
        };
        let found = self.session.query(&read.plan, scope, embed.limit.map(|limit| limit + changed)).await?;
        let (parent, mut rows) = (working_set.name(parent.0, parent.1.clone()), Vec::new());
        let relatives = working_set.learn_rows(read, &found);
        relatives.iter().for_each(|relative| working_set.learn_link(&parent, embed.hop, relative));
        let view = View { working_set: &working_set, shape: &embed.shape, time: Time::After };
        for relative in
            relatives.iter().filter(|relative| working_set.is_linked(Time::After, &parent, embed.hop, relative))
        {
            let tuple = std::slice::from_ref(relative);
            for key in view.keys(tuple)? {
                rows.push(view.row(tuple, &key)?);
            }
        }
        Ok(rows)
    }

    /// Compares a subset with the records that it comes from, and rewrites it until the two agree.
    pub(super) fn restock(self, structure: StructureId, change: &'a RowChange, column: usize) -> Task<'a, ()> {
        Box::pin(async move {
            let (Some(embed), Some(parent)) = (self.shape(structure).columns[column].embed(), change.tuple.first())
            else {
                return Ok(());
            };
            let place = (structure, vec![column]);
            for attempt in 0..ATTEMPTS {
                self.session.back_off(attempt.saturating_sub(1));
                let stored = async { Ok(Vec::from_iter(self.stored(structure, change, vec![column]).await?)) };
                let wanted = self.first_rows(WorkingSet::new(self.working_set.model), embed, &place, parent, 0);
                let mut both = all(vec![Box::pin(wanted), Box::pin(stored)]).await?.into_iter();
                let (Some(wanted), Some(stored)) = (both.next(), both.next().and_then(|mut rows| rows.pop())) else {
                    return Ok(());
                };
                let wanted: Vec<Value> = arranged(embed, wanted).into_iter().map(Value::List).collect();
                let held =
                    stored[column].elements().iter().filter(|row| self.session.is_live(&embed.shape, row.elements()));
                if held.eq(&wanted) {
                    return Ok(());
                }
                let mut row = change.row.clone();
                row[column] = Value::List(wanted);
                let edit = Edit::Update { set: vec![column], add: Vec::new() };
                let mutation =
                    Mutation::new(structure, row, edit, Guard::Matches(vec![(column, stored[column].clone())]));
                self.session.send(&[Ready { mutation, refusal: Obstacle::Stale, is_essential: false }]).await?;
            }
            Err(self.session.busy(structure))
        })
    }
}

/// Whether all that a change does is to remove what a row embeds. Links go with the row that held them, so it needs none.
fn only_removes(change: &RowChange) -> bool {
    let Difference::Edit { set, add, patches, .. } = &change.difference else { return false };
    let is_moot = |it: &RowChange| {
        it.expect == Expect::Anything && (matches!(it.difference, Difference::Delete) || only_removes(it))
    };
    set.is_empty() && add.is_empty() && patches.iter().flat_map(|(_, changes)| changes).all(is_moot)
}

/// Whether two rows of an embed that has a row for each record are of the same one.
fn is_same_record(model: &Model, shape: &Shape, a: &[Value], b: &[Value]) -> bool {
    let has_one_row = !shape.grouped && shape.columns.iter().all(|column| !matches!(column.source, Source::Element(_)));
    has_one_row && model[shape.entity].key.iter().filter_map(|path| shape.find(path)).all(|at| a[at] == b[at])
}
