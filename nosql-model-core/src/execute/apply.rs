//! One attempt at a write: applying its actions to the records that were read.

use std::collections::BTreeSet;

use super::commit::Terms;
use super::diff::{Changes, Copies};
use super::group::overflow;
use super::inputs::Entry;
use super::journal::OldValues;
use super::patch::{Obstacle, Patcher};
use super::read::{Parameters, Scope};
use super::reading::Reading;
use super::rows::zero;
use super::scheduler::all;
use super::settle::{Pair, Settled, Settler, Subjects};
use super::working_set::{Event, Identity, Time, WorkingSet};
use super::write::Job;
use super::{ExecutionError, Refresh, Result, Stale};
use crate::model::value::Value;
use crate::model::{Action, Change, Clause, Condition, Disjunction, Hop, KeyPart, Path, Setting};
use crate::plan::{PreRead, Subject};
use crate::storage::structure::Row;

/// Why a write changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    NoMatch,
    Unmet,
    KeyTaken,
    ValueTaken,
    NoParent,
}

pub(super) struct Attempt<'a> {
    pub(super) job: Job<'a>,
    pub(super) working_set: WorkingSet<'a>,
    /// The records of the main action.
    pub(super) written: Vec<Identity>,
    /// Whether it takes its conditions to hold, and leaves them to the guard.
    pub(super) is_assumed: bool,
    /// The records that each action has inserted, updated or deleted.
    pub(super) changed: Vec<(usize, Identity)>,
    subjects: Subjects,
    /// Records that the caller names as relatives, with the hop to each and the input that names it.
    named: Vec<(Identity, Hop, String)>,
    is_repeat: bool,
    /// Whether a link was found as the call wants it already.
    has_idle_link: bool,
}

impl<'a> Attempt<'a> {
    /// An attempt that knows the written record's key, if the call gives it, and nothing else.
    pub(super) fn of_key(job: Job<'a>) -> Result<Self> {
        let mut working_set = WorkingSet::new(job.session.executor.schema.model());
        let written = Vec::from_iter(job.key()?.map(|key| working_set.name(job.write.action.entity, key)));
        let records = written.iter().map(|record| (Subject::Record(0), record.clone())).collect();
        let (subjects, named) = (Subjects { records, ..Subjects::default() }, Vec::new());
        Ok(Self {
            job,
            working_set,
            written,
            subjects,
            named,
            is_assumed: false,
            changed: Vec::new(),
            is_repeat: false,
            has_idle_link: false,
        })
    }

    /// An attempt on the records of `rows` that are not `finished`.
    pub(super) fn on(job: Job<'a>, reading: &Reading<'_>, rows: &[Row], finished: &BTreeSet<Identity>) -> Result<Self> {
        let mut attempt = Self::of_key(job)?;
        if let Some(target) = &job.plan.target {
            attempt.written = attempt.working_set.learn_rows(target, rows);
            attempt.written.retain(|record| !finished.contains(record));
        }
        reading.seeds.iter().for_each(|(read, record, rows)| attempt.working_set.learn_record(read, record, rows));
        Ok(attempt)
    }

    /// An attempt that takes the record to have the values that its conditions demand, if any record can.
    pub(super) fn assuming(job: Job<'a>) -> Result<Option<Self>> {
        let (mut attempt, main) = (Self { is_assumed: true, ..Self::of_key(job)? }, &job.write.action);
        let Some(record) = attempt.written.first().filter(|_| !job.is_void()) else { return Ok(None) };
        let conditions = main.tests().filter(|condition| !job.plan.native.contains(&condition.term.path.field));
        let (model, conditions) = (attempt.working_set.model, Vec::from_iter(conditions.cloned()));
        for path in conditions.iter().map(|condition| &condition.term.path) {
            let paths = path.hops.first().map_or(vec![path.clone()], |hop| model.reference(*hop));
            let values = paths.iter().map(|path| job.demanded(&conditions, path));
            let Some(mut values) = values.collect::<Option<Vec<Value>>>() else { return Ok(None) };
            match path.hops.first() {
                Some(hop) => {
                    let relative = attempt.working_set.name(model.target(*hop), values);
                    attempt.working_set.learn_link(record, *hop, &relative);
                }
                None => attempt.working_set.learn(record, path.field, values.remove(0)),
            }
            attempt.working_set.assumed_paths.push(path.clone());
        }
        Ok(Some(attempt))
    }

    /// What is known of the record that it deletes.
    pub(super) fn old_values(&self) -> OldValues {
        let (model, main) = (self.working_set.model, &self.job.write.action);
        let Some(record) = self.written.first().filter(|_| main.change == Change::Delete) else {
            return OldValues::new();
        };
        let known = |path: Path| {
            Some((model.spell(&path), self.working_set.value(Time::Before, record, &path.hops, path.field)?))
        };
        model.record_paths(main.entity).into_iter().filter_map(known).collect()
    }

    /// Learns those values again from a note, if the record has gone, so that its rows can be mended.
    pub(super) fn recall(&mut self, values: &OldValues) {
        let (model, entity) = (self.working_set.model, self.job.write.action.entity);
        let named = self.subjects.records.first().filter(|_| self.written.is_empty() && !values.is_empty());
        let Some((_, record)) = named.cloned() else { return };
        let value = |path: &Path| values.get(&model.spell(path)).cloned();
        for field in &model[entity].fields {
            value(&Path::own(*field)).into_iter().for_each(|value| self.working_set.learn(&record, *field, value));
        }
        for hop in model[entity].hops.iter().filter(|hop| model.holds(**hop)) {
            let key: Option<Vec<Value>> = model.reference(*hop).iter().map(value).collect();
            if let Some(key) = key.filter(|key| !key.iter().any(Value::is_null)) {
                let relative = self.working_set.name(model.target(*hop), key);
                self.working_set.learn_link(&record, *hop, &relative);
            }
        }
        self.note_relatives(0, &record);
    }

    pub(super) fn patcher(&self) -> Patcher<'_> {
        Patcher::new(self.job.session, self.job.plan, &self.working_set)
    }

    pub(super) fn terms(&self) -> Terms<'_> {
        let is_separable = self.job.plan.is_separable && self.written.len() > 1;
        Terms {
            written: &self.written,
            has_cascaded: false,
            has_other_actions: !self.job.write.also.is_empty(),
            is_atomic: self.job.write.atomic,
            is_separable,
            is_repeat: self.is_repeat,
            is_assumed: self.is_assumed,
        }
    }

    /// The records whose changed fields have streamed copies, and the groups that are to be counted again.
    pub(super) fn deferred(&self) -> Vec<Refresh> {
        let (executor, mut deferred) = (self.job.session.executor, Vec::new());
        for event in self.working_set.events.iter().filter(|_| !self.job.write.action.is_loading) {
            match event {
                Event::Field((entity, key), field) => {
                    let is_streamed = executor.schema.streamed().contains(field);
                    deferred.extend(is_streamed.then(|| Refresh { stale: Stale::Copies(*entity), key: key.clone() }));
                    deferred.extend(executor.recounts(*entity, key, Some(*field)));
                }
                Event::Existence((entity, key)) | Event::Reference((entity, key), _) => {
                    deferred.extend(executor.recounts(*entity, key, None))
                }
                Event::Link(..) => {}
            }
        }
        deferred
    }

    fn settler(&self) -> Settler<'_> {
        Settler::new(self.job.session, self.job.plan, &self.subjects, Copies::AllBut(&[]))
    }

    /// What follows a commit of `changes`.
    pub(super) async fn settle(&self, changes: &Changes) -> Result<Settled> {
        let (Job { write, plan, .. }, mut settled) = (self.job, Settled::default());
        if plan.settles() {
            let mut settler = self.settler();
            settler.note(changes);
            settled = settler.settle(self.working_set.clone()).await?;
        }
        // With no guard, an update may have gone to rows that another write had just moved.
        let is_unguarded = |(index, action): (usize, &Action)| {
            matches!(action.change, Change::Update { .. }) && !plan.guarded.contains(&index)
        };
        if (self.has_idle_link && plan.is_split)
            || (settled.met_others && write.actions().enumerate().any(is_unguarded))
        {
            self.settler().mend(write, &self.working_set).await?;
        }
        Ok(settled)
    }

    /// What follows a refusal.
    pub(super) async fn mend(&self) -> Result<()> {
        if self.job.plan.is_split { self.settler().mend(self.job.write, &self.working_set).await } else { Ok(()) }
    }

    /// Applies every action to the working set, or says what stops the write.
    pub(super) async fn run(&mut self) -> Result<Option<Stop>> {
        let Job { session, write, plan, inputs, .. } = self.job;
        let (model, main, call) = (self.working_set.model, &write.action, self.job.call());
        self.working_set.overwrites = plan.overwrites;
        let mut written = match self.is_assumed {
            true => self.meeting(self.written.clone(), main.clause(), &call.parameters)?,
            false => {
                let (conditions, disjunctions) = model.rechecked(main);
                self.meeting(self.written.clone(), (&conditions, &disjunctions), &call.parameters)?
            }
        };
        // A later read, of its relatives, can have found the record gone.
        let is_stored = matches!(main.change, Change::Update { .. } | Change::Delete);
        written.retain(|record| !is_stored || self.working_set.exists(Time::Before, record));
        self.written.clone_from(&written);
        match main.change {
            _ if !written.is_empty() => {}
            Change::Link(hop) if model.checks_parent(hop.reversed()) => return Ok(Some(Stop::NoParent)),
            Change::Link(_) => {
                let input = model.spell(&model[main.entity].key[0]);
                return Err(ExecutionError::bad_call(input, "there is no such record to link"));
            }
            Change::Unlink(_) => return Ok(None),
            _ => return Ok(Some(Stop::NoMatch)),
        }

        for (index, (action, entries)) in write.actions().zip(&inputs.0).enumerate() {
            let is_insert = matches!(action.change, Change::Insert { .. });
            let keyed = PreRead::find(&plan.keyed, &index);
            let route = &action.route[..action.route.len().saturating_sub(usize::from(is_insert || keyed.is_some()))];
            let mut reached = self.working_set.onward(&written, route, session.now);
            if let Some(read) = keyed {
                reached = self.children(action, read, &reached).await?;
            }
            reached.retain(|record| self.working_set.exists(Time::After, record) || (index == 0 && is_insert));
            let stopped = match &action.change {
                Change::Insert { .. } => entries
                    .iter()
                    .find_map(|entry| self.insert(index, action, entry, &reached).transpose())
                    .transpose()?,
                Change::Link(hop) | Change::Unlink(hop) => {
                    self.link(index, action, *hop, entries, &reached).await.map(|()| None)?
                }
                _ => {
                    let conditions: Clause<'_> = if index == 0 { (&[], &[]) } else { action.clause() };
                    self.meeting(reached, conditions, &call.parameters)?
                        .iter()
                        .find_map(|record| self.change(index, action, record, entries).transpose())
                        .transpose()?
                }
            };
            if stopped.is_some() {
                return Ok(stopped);
            }
        }
        if let Some(stop) = self.check_relatives()? {
            return Ok(Some(stop));
        }
        self.check_keys().await
    }

    /// The records that an action's `where` names under `parents`, which are read unless they are taken to be there.
    async fn children(
        &mut self,
        action: &Action,
        read: &PreRead,
        parents: &BTreeSet<Identity>,
    ) -> Result<BTreeSet<Identity>> {
        let (job, model, parameters) = (self.job, self.working_set.model, Parameters::new());
        let back = action.route.last().map(|hop| hop.reversed());
        let keys = parents.iter().filter_map(|(_, inherited)| {
            let mut inherited = inherited.iter().cloned();
            let part = |path: &Path| {
                if path.hops.first() == back.as_ref() {
                    inherited.next()
                } else {
                    job.demanded(&action.conditions, path)
                }
            };
            model[action.entity].key.iter().map(part).collect::<Option<Vec<Value>>>()
        });
        let records: BTreeSet<Identity> = keys.map(|key| self.working_set.name(action.entity, key)).collect();
        if !self.is_assumed {
            let found =
                all(records.iter().map(|(_, key)| job.session.pre_read(read, &parameters, key)).collect()).await?;
            records.iter().zip(found).for_each(|(record, rows)| self.working_set.learn_record(read, record, &rows));
        }
        Ok(records)
    }

    /// Looks for the new records' keys, where the plan doesn't leave that to a guard.
    async fn check_keys(&mut self) -> Result<Option<Stop>> {
        let (Job { session, write, plan, .. }, parameters) = (self.job, Parameters::new());
        let new = self.subjects.records.iter().filter(|(_, record)| !self.working_set.exists(Time::Before, record));
        let checks = new.filter_map(|(subject, record)| {
            let Subject::Record(index) = subject else { return None };
            let read = PreRead::find(&plan.vacancies, index)?;
            Some((*index, session.pre_read(read, &parameters, &self.working_set.locate(record, read)?)))
        });
        let (actions, tasks): (Vec<usize>, Vec<_>) = checks.unzip();
        for (index, _) in actions.into_iter().zip(all(tasks).await?).filter(|(_, rows)| !rows.is_empty()) {
            if write.actions().nth(index).is_some_and(|action| self.working_set.model.checks_key(action)) {
                return Ok(Some(Stop::KeyTaken));
            }
            self.is_repeat = true;
        }
        Ok(None)
    }

    fn check_relatives(&self) -> Result<Option<Stop>> {
        let model = self.working_set.model;
        let is_missing = |record: &Identity| {
            !self.working_set.exists(Time::Before, record)
                && !self.working_set.events.contains(&Event::Existence(record.clone()))
        };
        match self.named.iter().find(|(record, hop, _)| is_missing(record) && !model.may_dangle(*hop)) {
            Some((_, hop, _)) if model.checks_parent(*hop) => Ok(Some(Stop::NoParent)),
            Some((.., input)) => Err(ExecutionError::bad_call(input, "there is no such record")),
            None => Ok(None),
        }
    }

    pub(super) fn meets(
        &self,
        record: &Identity,
        (conditions, disjunctions): Clause<'_>,
        parameters: &Parameters,
    ) -> Result<bool> {
        let scope = Scope { parameters, outer: Vec::new() };
        let is_left_to_guard = |field| self.is_assumed && self.job.plan.native.contains(&field);
        let meets_all = |conditions: &[Condition]| {
            let conditions = conditions.iter().filter(|condition| !is_left_to_guard(condition.term.path.field));
            let conditions: Vec<_> = conditions.map(|condition| (&condition.term.path.hops[..], condition)).collect();
            self.working_set.meets(Some(record), &conditions, &|operand| scope.value(operand))
        };
        let meets_one =
            |either: &Disjunction| either.alternatives.iter().try_fold(false, |any, all| Some(any || meets_all(all)?));
        let met = meets_all(conditions)
            .and_then(|met| disjunctions.iter().try_fold(met, |met, either| Some(met && meets_one(either)?)));
        met.ok_or_else(|| ExecutionError::Internal("a write did not read what its conditions check".to_owned()))
    }

    fn meeting<Records>(&self, records: Records, conditions: Clause<'_>, parameters: &Parameters) -> Result<Records>
    where
        Records: IntoIterator<Item = Identity> + FromIterator<Identity>,
    {
        let kept =
            |record| self.meets(&record, conditions, parameters).map(|meets| meets.then_some(record)).transpose();
        records.into_iter().filter_map(kept).collect()
    }

    /// The one of `reached` that an entry names by `paths`, or the only one.
    fn pick(&self, entry: &Entry, paths: &[Path], reached: &BTreeSet<Identity>) -> Result<Option<Identity>> {
        let model = self.working_set.model;
        match (entry.key(model, paths)?, reached.first()) {
            (Some(key), _) => reached.iter().find(|record| record.1 == key).cloned().map(Some).ok_or_else(|| {
                ExecutionError::bad_call(
                    format!("{}{}", entry.place, model.spell(&paths[0])),
                    "the action's path doesn't lead to that record",
                )
            }),
            (None, only) if reached.len() <= 1 => Ok(only.cloned()),
            (None, _) => Err(entry.missing(model, &paths[0])),
        }
    }

    fn relative(&mut self, index: usize, entry: &Entry, hop: Hop, key: Vec<Value>) -> Identity {
        let model = self.working_set.model;
        let record = self.working_set.name(model.target(hop), key);
        self.named.push((record.clone(), hop, format!("{}{}", entry.place, model.side(hop).name)));
        self.subjects.records.insert((Subject::Relative(index, hop), record.clone()));
        record
    }

    /// Notes what a record that is deleted refers to, as it can't be asked afterwards.
    fn note_relatives(&mut self, index: usize, record: &Identity) {
        let model = self.working_set.model;
        for hop in model[record.0].hops.iter().filter(|hop| model.holds(**hop)) {
            let relatives = self.working_set.relatives(Time::After, record, *hop);
            self.subjects.records.extend(relatives.map(|relative| (Subject::Relative(index, *hop), relative.clone())));
        }
    }

    fn insert(
        &mut self,
        index: usize,
        action: &Action,
        entry: &Entry,
        parents: &BTreeSet<Identity>,
    ) -> Result<Option<Stop>> {
        let model = self.working_set.model;
        let mut entry = entry.clone();
        let mut tie = None;
        if let Some(hop) = action.route.last() {
            let paths = model.reference(hop.reversed());
            let Some(parent) = self.pick(&entry, &paths, parents)? else { return Ok(None) };
            entry.values.extend(paths.into_iter().zip(parent.1.iter().cloned()));
            tie = Some((parent, *hop)).filter(|_| !model.holds(hop.reversed()));
        }
        let record = self.working_set.name(action.entity, entry.required_key(model, &model[action.entity].key)?);
        self.subjects.records.insert((Subject::Record(index), record.clone()));
        let fields = self.job.new_record(action, &entry)?;
        self.note_group(action, |path| {
            let own = fields.iter().find(|(field, _)| *path == Path::own(*field)).map(|(_, value)| value);
            own.or(entry.values.get(path)).cloned().ok_or_else(|| entry.missing(model, path))
        })?;
        let is_seen = self.working_set.seen.contains(&record) && self.working_set.exists(Time::After, &record);
        let is_new = self.working_set.events.contains(&Event::Existence(record.clone()));
        if (is_new && self.working_set.exists(Time::After, &record)) || (is_seen && model.checks_key(action)) {
            return Ok(Some(Stop::KeyTaken));
        }
        self.working_set.insert(&record);
        if self.job.plan.guarded.contains(&index) {
            let refusal = if model.checks_key(action) { Obstacle::KeyTaken } else { Obstacle::Repeated };
            self.working_set.claimed.insert(record.clone(), refusal);
        }
        fields.into_iter().for_each(|(field, value)| self.working_set.fill(&record, field, value));
        self.changed.push((index, record.clone()));
        for hop in model[action.entity].hops.iter().filter(|hop| model.holds(**hop)) {
            let relative = entry.reference(model, *hop)?.map(|key| self.relative(index, &entry, *hop, key));
            let owner = relative.clone().filter(|_| model.checks_parent(*hop));
            match self.job.plan.checked_owners.iter().find(|(checked, _)| checked == hop) {
                Some((_, home)) => self.working_set.checked.extend(owner.map(|owner| (*home, owner))),
                None => self.subjects.owned.extend(owner.map(|owner| (record.clone(), *hop, owner))),
            }
            self.working_set.tie(&record, *hop, relative.as_ref());
        }
        match tie {
            Some((parent, hop)) if model.holds(hop) => self.working_set.refer(&parent, hop, Some(&record)),
            Some((parent, hop)) => self.working_set.relink(&parent, hop, &record, true),
            None => {}
        }
        Ok(None)
    }

    fn change(&mut self, index: usize, action: &Action, record: &Identity, entries: &[Entry]) -> Result<Option<Stop>> {
        let (model, call, is_main) = (self.working_set.model, self.job.call(), index == 0);
        self.subjects.records.insert((Subject::Record(index), record.clone()));
        let mut entry = entries.first().filter(|_| is_main);
        for candidate in entries.iter().filter(|_| !is_main) {
            match candidate.key(model, &model[action.entity].key)? {
                Some(key) if key == record.1 => entry = Some(candidate),
                None if entry.is_none() => entry = Some(candidate),
                _ => {}
            }
        }
        if !self.meets(record, action.requirement(), &entry.unwrap_or(call).parameters)? {
            return Ok(Some(Stop::Unmet));
        }
        if self.job.plan.guarded.contains(&index) {
            self.working_set.guarded.insert(record.clone());
        }
        for field in self.job.plan.native.iter().filter(|field| model[**field].entity == action.entity) {
            match self.job.bounds(action, entry.unwrap_or(call), *field) {
                Some(bounds) => self.working_set.native.entry((record.clone(), *field)).or_default().bounds = bounds,
                None if self.is_assumed => return Ok(Some(Stop::Unmet)),
                // The guard holds it to the value that was read.
                None => {}
            }
        }
        self.changed.push((index, record.clone()));
        let Change::Update { set, increment } = &action.change else {
            self.note_relatives(index, record);
            self.working_set.delete(record);
            if self.job.plan.is_piecemeal {
                let owned = Vec::from_iter(self.working_set.deleted().cloned());
                self.working_set.guarded.extend(owned);
            }
            return Ok(None);
        };
        let is_given = |part: &KeyPart| *action.setting(*part) == Setting::Given;
        let nothing = (increment.is_empty() && !set.iter().any(is_given)).then(Entry::default);
        let entry = entry.or(nothing.as_ref()).ok_or_else(|| {
            ExecutionError::bad_call(
                &action.label,
                format!("no entry gives the values for the record {}", Value::List(record.1.clone())),
            )
        })?;
        for (field, value) in self.updated(action, entry, record)? {
            self.working_set.set(record, field, value);
        }
        for hop in set.iter().filter_map(|part| part.reference()) {
            let is_named = model.reference(hop).iter().any(|path| entry.values.contains_key(path));
            if is_named || *action.setting(KeyPart::Reference(hop)) != Setting::IfGiven {
                let relative = entry.reference(model, hop)?.map(|key| self.relative(index, entry, hop, key));
                self.working_set.refer(record, hop, relative.as_ref());
            }
        }
        for field in increment {
            let amount = self.job.amount(entry, *field)?;
            if self.job.session.executor.is_counted(*field) {
                // Only the difference is written, so a value that wasn't read may be taken for any.
                self.working_set.learn(record, *field, zero(&model[*field].ty));
            }
            let native = self.working_set.native.get_mut(&(record.clone(), *field));
            let is_native = native.map(|native| native.amount = Some(amount.clone())).is_some();
            let value = match self.working_set.value(Time::After, record, &[], *field) {
                Some(Value::Null) => continue,
                Some(old) => old.checked_add(&amount).ok_or_else(overflow)?,
                None if is_native => amount,
                None => {
                    return Err(ExecutionError::Internal(format!(
                        "a write did not read {}",
                        model.spell_field(*field)
                    )));
                }
            };
            self.working_set.set(record, *field, value);
        }
        self.note_group(action, |path| self.known(Time::After, record, path)).map(|()| None)
    }

    async fn link(
        &mut self,
        index: usize,
        action: &Action,
        hop: Hop,
        entries: &[Entry],
        reached: &BTreeSet<Identity>,
    ) -> Result<()> {
        let (model, links) = (self.working_set.model, matches!(action.change, Change::Link(_)));
        let mut pairs = BTreeSet::new();
        for entry in entries {
            let Some(near) = self.pick(entry, &model[action.entity].key, reached)? else { continue };
            let key = entry.required_key(model, &model.reference(hop))?;
            let far = match links {
                true => self.relative(index, entry, hop, key),
                false => self.working_set.name(model.target(hop), key),
            };
            let records = [(Subject::Record(index), near.clone()), (Subject::Relative(index, hop), far.clone())];
            self.subjects.records.extend(records);
            self.subjects.pairs.insert(Pair { action: index, near: near.clone(), hop, far: far.clone() });
            pairs.insert((near, far));
        }
        let stored: Vec<_> = pairs
            .iter()
            .filter(|(near, far)| {
                self.working_set.exists(Time::Before, near) && self.working_set.exists(Time::Before, far)
            })
            .collect();
        let parameters = Parameters::new();
        match PreRead::find(&self.job.plan.probes, &index) {
            Some(probe) => {
                let tasks = stored
                    .iter()
                    .map(|(near, far)| self.job.session.pre_read(probe, &parameters, &[&near.1[..], &far.1].concat()))
                    .collect();
                let found = all(tasks).await?;
                self.working_set.probed.extend(stored.iter().map(|(near, far)| (near.clone(), hop, far.clone())));
                self.has_idle_link |= found.iter().any(|rows| rows.is_empty() != links);
                for ((near, far), _) in stored.iter().zip(found).filter(|(_, rows)| !rows.is_empty()) {
                    self.working_set.learn_link(near, hop, far);
                }
            }
            // Putting or deleting a link's rows twice does no harm.
            None => stored.iter().for_each(|(near, far)| self.working_set.assume_link(near, hop, far, !links)),
        }
        pairs.iter().for_each(|(near, far)| self.working_set.relink(near, hop, far, links));
        Ok(())
    }
}
