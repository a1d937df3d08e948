//! Making derived rows right when no commit can guard all that they depend on.
//!
//! Whoever writes a derived row looks at its sources again afterwards, and whoever changes a source lists its holders
//! afterwards. Of two writes that overlap, at least one therefore sees the other, and corrects the row.

use std::collections::{BTreeMap, BTreeSet};

use super::commit::{ATTEMPTS, Terms};
use super::diff::{Changes, Copies, Difference, Expect, RowChange};
use super::patch::{Obstacle, Patcher};
use super::read::Parameters;
use super::rows::Tuple;
use super::scheduler::{Session, all};
use super::working_set::{Event, Identity, Time, WorkingSet};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::model::{Action, Change, Hop, KeyPart, Model, Write};
use crate::plan::{PreRead, Reread, Subject, WritePlan};
use crate::storage::structure::{Role, Row, Shape, StructureId};

/// A many-to-many pair that an action makes or breaks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pair {
    pub(super) action: usize,
    pub(super) near: Identity,
    pub(super) hop: Hop,
    pub(super) far: Identity,
}

/// The records and pairs that a call is about.
#[derive(Clone, Debug, Default)]
pub(super) struct Subjects {
    pub(super) records: BTreeSet<(Subject, Identity)>,
    pub(super) pairs: BTreeSet<Pair>,
    /// Each new record with a hop to its owner, where a write can delete that.
    pub(super) owned: Vec<(Identity, Hop, Identity)>,
}

/// What a call has written for one tuple.
#[derive(Default)]
struct Trace {
    put: BTreeSet<Vec<Value>>,
    updated: BTreeSet<usize>,
    embedded: BTreeSet<Identity>,
}

/// What a call found after its commit.
#[derive(Clone, Copy, Default)]
pub(super) struct Settled {
    /// Whether another write had changed its sources.
    pub(super) met_others: bool,
    /// Whether it removed its own record or link again, as a parent had gone.
    pub(super) was_orphaned: bool,
}

/// A read of one record or pair, with its rows.
type Found<'a> = (&'a PreRead, Identity, Vec<Row>);

pub(super) struct Settler<'a> {
    session: &'a Session<'a>,
    plan: &'a WritePlan,
    subjects: &'a Subjects,
    copies: Copies<'a>,
    traces: BTreeMap<(StructureId, Tuple), Trace>,
    /// The subsets that were changed, by structure, key and column.
    subsets: BTreeMap<(StructureId, Vec<Value>, usize), RowChange>,
    /// Whether it writes rows for links as it found them, which another call can make or break meanwhile.
    is_mending: bool,
}

impl Session<'_> {
    pub(super) async fn refresh(&self, plan: &WritePlan, record: Identity) -> Result<()> {
        let (model, parameters) = (self.executor.schema.model(), Parameters::new());
        let reads: Vec<&PreRead> = plan.target.iter().chain(&plan.holders).collect();
        let found = all(reads.iter().map(|read| self.pre_read(read, &parameters, &record.1)).collect()).await?;
        if found.iter().any(Vec::is_empty) {
            return Ok(());
        }
        let mut working_set = WorkingSet::new(model);
        reads.iter().zip(&found).for_each(|(read, rows)| _ = working_set.learn_rows(read, rows));

        for field in self.executor.schema.streamed().iter().filter(|field| model[**field].entity == record.0) {
            working_set.renew(&record, *field);
        }
        let subjects = Subjects { records: [(Subject::Record(0), record)].into(), ..Subjects::default() };
        let mut settler = Settler::new(self, plan, &subjects, Copies::Only);
        settler.deliver(&working_set, settler.patcher(&working_set).changes(Copies::Only, false)?).await?;
        settler.settle(working_set).await.map(|_| ())
    }
}

impl<'a> Settler<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        plan: &'a WritePlan,
        subjects: &'a Subjects,
        copies: Copies<'a>,
    ) -> Self {
        Self { session, plan, subjects, copies, traces: BTreeMap::new(), subsets: BTreeMap::new(), is_mending: false }
    }

    fn model(&self) -> &'a Model {
        self.session.executor.schema.model()
    }

    fn patcher<'w>(&self, working_set: &'w WorkingSet<'w>) -> Patcher<'w>
    where
        'a: 'w,
    {
        Patcher::new(self.session, self.plan, working_set)
    }

    /// Notes changes that have been made.
    pub(super) fn note(&mut self, changes: &Changes) {
        for (structure, change) in changes {
            let shape = &self.session.executor.schema[*structure].shape;
            let (key, trace) = (&change.row[..shape.key_len()], self.traces.entry((*structure, change.tuple.clone())));
            let trace = trace.or_default();
            match &change.difference {
                Difference::Put { .. } => _ = trace.put.insert(key.to_vec()),
                Difference::Edit { set, patches, .. } => {
                    trace.updated.extend(set);
                    trace.embedded.extend(embedded(change).into_iter().cloned());
                    for (column, _) in patches {
                        if self.plan.restocks.contains(&(*structure, *column)) {
                            self.subsets.insert((*structure, key.to_vec(), *column), change.clone());
                        }
                    }
                }
                Difference::Delete | Difference::Add => {}
            }
        }
    }

    /// Makes changes to derived rows, and says whether there were any.
    async fn deliver(&mut self, working_set: &WorkingSet<'_>, changes: Changes) -> Result<bool> {
        self.note(&changes);
        self.patcher(working_set).deliver(changes.iter().collect(), Vec::new()).await?;
        Ok(!changes.is_empty())
    }

    /// After the changes of `written`, looks at what they came from until that has stood still.
    pub(super) async fn settle(mut self, mut written: WorkingSet<'a>) -> Result<Settled> {
        self.clear_leftovers(&mut written).await?;
        let is_mending = self.is_mending;
        let is_due =
            move |reread: &Reread| reread.is_usual || (is_mending && matches!(reread.subject, Subject::Link(_)));
        let is_exposed = self.plan.rereads.iter().any(is_due);
        let (mut is_first, mut settled) = (true, Settled::default());
        for _ in 0..ATTEMPTS {
            if !is_exposed {
                return self.restock(&written).await.map(|()| settled);
            }
            let (fresh, found) = self.reread(&written, is_due).await?;
            // A holder that comes later still has its own look at the source.
            let has_caught_up = std::mem::take(&mut is_first) && self.catch_up(&mut written, &found).await?;
            written = written.moved_on(&fresh);
            settled.met_others |= !written.events.is_empty();
            let corrections = self.corrections(self.patcher(&written).changes(self.copies, true)?);
            let is_corrected = self.deliver(&written, corrections).await?;
            if !(has_caught_up || is_corrected || self.remove_orphans(&mut written, &mut settled).await?) {
                return self.restock(&written).await.map(|()| settled);
            }
        }
        Err(ExecutionError::PartlyApplied("other writes kept changing what its derived rows come from".to_owned()))
    }

    /// The chosen subjects as they now are, and the rows that say so. `known` tells where they live.
    async fn reread(
        &self,
        known: &WorkingSet<'_>,
        is_chosen: impl Fn(&Reread) -> bool,
    ) -> Result<(WorkingSet<'a>, Vec<Found<'a>>)> {
        let (mut records, mut pairs, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for (subject, record) in &self.subjects.records {
            let Some(reread) = self.plan.reread(*subject).filter(|reread| is_chosen(reread)) else { continue };
            if let Some(key) = known.locate(record, &reread.read) {
                records.push((&reread.read, record.clone()));
                keys.push((&reread.read, key));
            }
        }
        for pair in &self.subjects.pairs {
            if let Some(reread) = self.plan.reread(Subject::Link(pair.action)).filter(|reread| is_chosen(reread)) {
                pairs.push(pair);
                keys.push((&reread.read, [&pair.near.1[..], &pair.far.1].concat()));
            }
        }
        let parameters = Parameters::new();
        let tasks = keys.iter().map(|(read, key)| self.session.pre_read(read, &parameters, key));
        let mut rows = all(tasks.collect()).await?.into_iter();
        let found = records.into_iter().zip(&mut rows).map(|((read, record), rows)| (read, record, rows));
        let (found, mut fresh): (Vec<Found<'a>>, _) = (found.collect(), WorkingSet::new(self.model()));
        found.iter().for_each(|(read, record, rows)| fresh.learn_record(read, record, rows));
        for (Pair { near, hop, far, .. }, rows) in pairs.into_iter().zip(rows) {
            fresh.learn_pair(near, *hop, far, !rows.is_empty());
        }
        Ok((fresh, found))
    }

    /// Carries the write to the holders that were stored between its first reading and its commit.
    async fn catch_up(&mut self, written: &mut WorkingSet<'a>, found: &[Found<'_>]) -> Result<bool> {
        for (read, record, rows) in found {
            if written.exists(Time::After, record) {
                written.learn_rows(read, rows);
            }
        }
        let changes = self.patcher(written).changes(self.streamed_apart(), true)?;
        let changes = self.derived(self.untouched(changes));
        self.deliver(written, changes).await
    }

    /// The copies that the write itself keeps up.
    fn streamed_apart(&self) -> Copies<'a> {
        match self.copies {
            Copies::AllBut(_) => Copies::AllBut(self.session.executor.schema.streamed()),
            Copies::Only => Copies::Only,
        }
    }

    fn untouched(&self, mut changes: Changes) -> Changes {
        changes.retain(|(structure, change)| {
            let lacks = |trace: &Trace| embedded(change).into_iter().any(|record| !trace.embedded.contains(record));
            self.traces.get(&(*structure, change.tuple.clone())).is_none_or(lacks)
        });
        changes
    }

    fn derived(&self, changes: Changes) -> Changes {
        let part = |(id, change): (StructureId, RowChange)| {
            let structure = &self.session.executor.schema[id];
            match change.difference {
                _ if structure.counter || !is_storable(&structure.shape, &change) => None,
                // A claim is given up only by the write that takes its value away.
                Difference::Delete if structure.unique => None,
                Difference::Put { .. } if structure.unique => {
                    Some(RowChange { expect: Expect::Vacancy(Obstacle::Repeated), is_essential: false, ..change })
                }
                _ => derived_part(self.model(), &structure.shape, structure.role, change),
            }
            .map(|change| (id, change))
        };
        changes.into_iter().filter_map(part).collect()
    }

    /// Of all that other writes have changed, what falls on the rows that this call wrote. The rest is theirs to do.
    fn corrections(&self, changes: Changes) -> Changes {
        let own = changes.into_iter().filter_map(|(structure, mut change)| {
            let trace = self.traces.get(&(structure, change.tuple.clone()))?;
            let shape = &self.session.executor.schema[structure].shape;
            let is_put = trace.put.contains(&change.row[..shape.key_len()]);
            match &mut change.difference {
                Difference::Delete if !is_put => return None,
                // Nor could it give up a claim that it made for another write.
                Difference::Put { .. } if !is_put && self.session.executor.schema[structure].unique => return None,
                // Its embeds were read only if the call put it before.
                Difference::Put { .. } if trace.put.is_empty() && shape.has_embeds() => {
                    change.expect = Expect::Vacancy(Obstacle::Repeated)
                }
                Difference::Edit { set, .. } if !is_put && !set.is_empty() => {
                    *set = trace.updated.iter().copied().collect()
                }
                _ => {}
            }
            Some((structure, change))
        });
        self.derived(own.collect())
    }

    /// Removes the new records and links whose parent was deleted meanwhile, as that delete would have.
    async fn remove_orphans(&mut self, written: &mut WorkingSet<'a>, settled: &mut Settled) -> Result<bool> {
        let mut has_removed = false;
        // One at a time, as a commit of several is refused if the delete has removed any.
        while let Some(after) = self.without_an_orphan(written) {
            let patcher = self.patcher(&after);
            let changes = patcher.changes(self.copies, true)?;
            match patcher.commit(&changes, Terms::default()).await? {
                Some(Obstacle::Stale) => return Ok(true),
                // The delete got there first, but this call may have put derived rows since.
                Some(_) => _ = self.deliver(&after, self.derived(changes)).await?,
                None => {
                    self.note(&changes);
                    settled.was_orphaned = true;
                }
            }
            (*written, has_removed) = (after, true);
        }
        Ok(has_removed)
    }

    fn without_an_orphan(&self, written: &WorkingSet<'a>) -> Option<WorkingSet<'a>> {
        let is_gone = |record| !written.exists(Time::After, record);
        let mut children = self.subjects.owned.iter();
        if let Some((child, _, parent)) = children
            .find(|(child, hop, parent)| is_gone(parent) && !is_gone(child) && written.is_tied(child, *hop, parent))
        {
            let mut after = written.advanced();
            after.suppose(parent);
            after.guarded.insert(child.clone());
            after.delete(child);
            return Some(after);
        }
        let is_orphan = |Pair { near, hop, far, .. }: &&'a Pair| {
            (is_gone(near) || is_gone(far)) && written.is_tied(near, *hop, far)
        };
        let (Pair { near, hop, far, .. }, mut after) =
            (self.subjects.pairs.iter().find(is_orphan)?, written.advanced());
        [near, far].into_iter().for_each(|end| after.suppose(end));
        after.probed.insert((near.clone(), *hop, far.clone()));
        after.relink(near, *hop, far, false);
        Some(after).filter(|after| !after.events.is_empty())
    }

    /// Finds what still belongs or refers to the deleted records, and removes or clears it.
    async fn clear_leftovers(&mut self, written: &mut WorkingSet<'a>) -> Result<()> {
        let (model, parameters, mut listed) = (self.model(), Parameters::new(), BTreeSet::new());
        for _ in 0..if self.plan.leftovers.is_empty() { 0 } else { ATTEMPTS } {
            let deleted: Vec<Identity> =
                written.deleted().filter(|record| !listed.contains(*record)).cloned().collect();
            let lists = deleted.iter().flat_map(|record| {
                let reads = self.plan.leftovers.iter().filter(|(hop, _)| model.source(*hop) == record.0);
                reads.map(move |(hop, read)| (record, *hop, read))
            });
            let lists: Vec<_> = lists.collect();
            let tasks = lists.iter().map(|(record, _, read)| self.session.pre_read(read, &parameters, &record.1));
            let found = all(tasks.collect()).await?;
            if found.iter().all(Vec::is_empty) {
                return Ok(());
            }
            // If the key has been used again, they are the new record's.
            let (fresh, _) = self.reread(written, |_| true).await?;
            if deleted.iter().any(|record| fresh.found.contains(record)) {
                return Ok(());
            }
            let (mut next, mut owned) = (written.clone(), Vec::new());
            for ((record, hop, read), rows) in lists.into_iter().zip(&found) {
                // What the first list lacked has come since, and has not expired.
                next.lists.remove(&(record.clone(), hop));
                if self.plan.cascades_first {
                    // What went before the record did may have come again.
                    let mut again = WorkingSet::new(model);
                    again.learn_rows(read, rows);
                    let is_cascaded = |it: &&Identity| it.0 != record.0 && !written.exists(Time::After, it);
                    again.seen.iter().filter(is_cascaded).for_each(|relative| next.forget(relative));
                }
                for relative in next.learn_rows(read, rows) {
                    next.learn_link(record, hop, &relative);
                    owned.extend((model.owns(hop) && next.exists(Time::After, &relative)).then_some(relative));
                }
            }
            if !self.delete_owned(&next, &owned).await? {
                continue;
            }
            listed.extend(deleted);
            owned.iter().for_each(|child| next.delete(child));
            let changes = self.patcher(&next).changes(self.copies, true)?;
            let is_link = |(id, change): &(StructureId, RowChange)| {
                let shape = &self.session.executor.schema[*id].shape;
                let holds_links = |at: &usize| shape.columns[*at].embed().is_some_and(|it| model.is_link(it.hop));
                match &change.difference {
                    Difference::Edit { patches, .. } => {
                        change.only_removes() && patches.iter().all(|(at, _)| holds_links(at))
                    }
                    difference => matches!(difference, Difference::Delete) && !shape.expands.is_empty(),
                }
            };
            let (links, rest): (Changes, Changes) = changes.into_iter().partition(is_link);
            self.deliver(&next, [links, self.derived(self.untouched(rest))].concat()).await?;
            *written = next;
        }
        Ok(())
    }

    /// Deletes records whose owner has gone. False if one has changed since it was read.
    async fn delete_owned(&mut self, known: &WorkingSet<'a>, owned: &[Identity]) -> Result<bool> {
        let without = |records: &[Identity]| {
            let mut working_set = known.clone();
            working_set.events.clear();
            records.iter().for_each(|record| working_set.delete(record));
            working_set
        };
        // The owner's own rows have gone already, and its key may be in use again.
        let of_owned = |mut changes: Changes| {
            changes.retain(|(_, change)| change.tuple.first().is_none_or(|record| known.exists(Time::After, record)));
            changes
        };
        let after = without(owned);
        let changes = of_owned(self.patcher(&after).changes(self.copies, true)?);
        if !self.plan.is_piecemeal && !changes.iter().any(|(_, change)| change.adds()) {
            self.deliver(&after, changes).await?;
            return Ok(true);
        }
        // A record's share leaves a total only if it is this call that deletes the record.
        for record in owned {
            let mut after = without(std::slice::from_ref(record));
            after.guarded.insert(record.clone());
            let changes = of_owned(self.patcher(&after).changes(self.copies, true)?);
            match self.patcher(&after).commit(&changes, Terms::default()).await? {
                Some(Obstacle::Stale) => return Ok(false),
                Some(_) => _ = self.deliver(&after, self.derived(changes)).await?,
                None => self.note(&changes),
            }
        }
        Ok(true)
    }

    async fn restock(self, written: &WorkingSet<'_>) -> Result<()> {
        let patcher = self.patcher(written);
        let tasks =
            self.subsets.iter().map(|((structure, _, column), change)| patcher.restock(*structure, change, *column));
        all(tasks.collect()).await.map(|_| ())
    }

    /// Writes the derived rows that `write` keeps up for its subjects, from the records as they are stored.
    /// That finishes an earlier call which was cut off after its commit.
    pub(super) async fn mend(mut self, write: &Write, known: &WorkingSet<'_>) -> Result<()> {
        let (mut stored, _) = self.reread(known, |_| true).await?;
        let action = |index: usize| write.actions().nth(index);
        for (subject, record) in &self.subjects.records {
            let Subject::Record(index) = subject else { continue };
            match action(*index).map(|action: &Action| &action.change) {
                Some(Change::Delete) if !stored.exists(Time::After, record) => {
                    stored.suppose(record);
                    stored.learn_former(known, record);
                    stored.delete(record);
                }
                _ if !stored.found.contains(record) => {}
                Some(Change::Update { set, increment }) => {
                    let parts = set.iter().copied().chain(increment.iter().copied().map(KeyPart::Field));
                    stored.events.extend(parts.map(|part| match part {
                        KeyPart::Field(field) => Event::Field(record.clone(), field),
                        KeyPart::Reference(hop) => Event::Reference(record.clone(), hop),
                    }));
                    for hop in set.iter().filter_map(|part| part.reference()) {
                        let relatives = stored.along(Time::After, [record.clone()], &[hop]).into_iter();
                        stored.events.extend(relatives.map(|relative| Event::Link(record.clone(), hop, relative)));
                    }
                }
                Some(Change::Insert { .. }) if !stored.could_be(known, record) => {}
                Some(Change::Insert { .. } | Change::Delete) => {
                    _ = stored.events.insert(Event::Existence(record.clone()))
                }
                _ => {}
            }
        }
        for Pair { near, hop, far, .. } in &self.subjects.pairs {
            if let Some(is_linked) = stored.pairs.get(&(near.clone(), *hop, far.clone())).copied() {
                stored.assume_link(near, *hop, far, true);
                stored.relink(near, *hop, far, is_linked);
            }
        }
        let changes = self.patcher(&stored).changes(self.streamed_apart(), true)?;
        self.deliver(&stored, self.derived(changes)).await?;
        Self { is_mending: true, ..self }.settle(stored).await.map(|_| ())
    }
}

/// The records whose embedded rows a change is about, at any depth.
fn embedded(change: &RowChange) -> Vec<&Identity> {
    let Difference::Edit { patches, .. } = &change.difference else { return Vec::new() };
    let inner = patches.iter().flat_map(|(_, changes)| changes);
    inner.flat_map(|change| change.tuple.iter().chain(embedded(change))).collect()
}

/// False for a row that has lost a parent which it can't be without. The delete of that parent removes it.
pub(super) fn is_storable(shape: &Shape, change: &RowChange) -> bool {
    let fits = |at: usize| shape.columns[at].nullable || !change.row[at].is_null();
    (0..shape.key_len()).all(fits)
        && match &change.difference {
            Difference::Put { .. } => (0..change.row.len()).all(fits),
            Difference::Edit { set, patches, .. } => {
                let nested =
                    patches.iter().filter_map(|(at, changes)| Some((&shape.columns[*at].embed()?.shape, changes)));
                set.iter().copied().all(fits)
                    && nested.into_iter().all(|(shape, changes)| changes.iter().all(|it| is_storable(shape, it)))
            }
            Difference::Delete | Difference::Add => true,
        }
}

/// A change without what it does to records, links and totals, and without its guards.
fn derived_part(model: &Model, shape: &Shape, role: Role, change: RowChange) -> Option<RowChange> {
    let difference = match change.difference {
        Difference::Add => return None,
        Difference::Put { .. } | Difference::Delete if role == Role::Home => return None,
        Difference::Put { .. } if shape.grouped => change.difference,
        Difference::Put { .. } => Difference::Put { replaces: true },
        Difference::Delete => Difference::Delete,
        Difference::Edit { mut set, patches, record, .. } => {
            let own = if role == Role::Home && shape.expands.is_empty() {
                model.record_paths(shape.entity)
            } else {
                Vec::new()
            };
            set.retain(|at| shape.columns[*at].path().is_none_or(|path| !own.contains(path)));
            let patches = patches.into_iter().filter_map(|(at, changes)| {
                let embed = shape.columns[at].embed()?;
                let kept = changes.into_iter().filter_map(|change| match change.difference {
                    // Where links live, each row holds a copy of the far end.
                    Difference::Edit { .. } if model.is_link(embed.hop) => {
                        derived_part(model, &embed.shape, Role::Derived, change)
                    }
                    _ => derived_part(model, &embed.shape, embed.role, change),
                });
                Some((at, kept.collect::<Vec<_>>())).filter(|(_, kept)| !kept.is_empty())
            });
            let patches: Vec<_> = patches.collect();
            (!set.is_empty() || !patches.is_empty()).then_some(Difference::Edit {
                set,
                add: Vec::new(),
                patches,
                record,
            })?
        }
    };
    let expect = Some(change.expect).filter(|expect| *expect == Expect::Vacancy(Obstacle::Repeated));
    Some(RowChange { difference, expect: expect.unwrap_or(Expect::Anything), is_essential: false, ..change })
}
