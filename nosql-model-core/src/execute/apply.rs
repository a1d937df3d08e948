//! Running a write: read what it needs, apply its actions to those records, and commit the difference.

use std::collections::{BTreeMap, BTreeSet};

use super::call::Outcome;
use super::commit::ATTEMPTS;
use super::diff::Copies;
use super::group::overflow;
use super::inputs::{Entry, Inputs};
use super::patch::Obstacle;
use super::read::{Parameters, Scope};
use super::rows::zero;
use super::scheduler::{Session, Task, all};
use super::working_set::{Event, Identity, Time, WorkingSet};
use super::{ExecutionError, Refresh, Result, Written};
use crate::model::value::Value;
use crate::model::{Action, Change, Condition, FieldId, Hop, KeyPart, Path, Write};
use crate::plan::{PreRead, WritePlan};
use crate::storage::profile::Transactions;
use crate::storage::structure::Row;

/// One try at a write.
struct Attempt<'a> {
    session: &'a Session<'a>,
    plan: &'a WritePlan,
    working_set: WorkingSet<'a>,
    /// Records that the caller names as relatives, with the input that does.
    named: Vec<(Identity, String)>,
}

impl Session<'_> {
    pub(super) async fn write(&self, write: &Write, plan: &WritePlan, inputs: &Inputs) -> Result<Written> {
        let ended = |outcome| Ok(Written { outcome, deferred: Vec::new() });
        let streamed = self.executor.schema.streamed();
        let mut was_missing = false;
        for _ in 0..ATTEMPTS {
            let mut attempt = Attempt {
                session: self,
                plan,
                working_set: WorkingSet::new(self.executor.schema.model()),
                named: Vec::new(),
            };
            if let Some(outcome) = attempt.run(write, inputs).await? {
                return ended(outcome);
            }
            let is_unseen =
                plan.target.is_none() && matches!(write.action.change, Change::Update { .. } | Change::Delete);
            match self.commit(plan, &attempt.working_set, Copies::AllBut(streamed), write.atomic).await? {
                Some(Obstacle::Taken) => return ended(Outcome::Duplicate),
                Some(Obstacle::Missing) if is_unseen => return ended(Outcome::NoMatch),
                // Once may be a race with a delete; twice, the record was never there.
                Some(Obstacle::Missing) if std::mem::replace(&mut was_missing, true) => {
                    return match write.action.change {
                        Change::Unlink(_) => ended(Outcome::Applied),
                        _ => Err(ExecutionError::bad_call(&write.name, "a record that it belongs to is not there")),
                    };
                }
                Some(_) => {}
                None => {
                    let changed = attempt.working_set.events.iter().filter_map(|event| match event {
                        Event::Field((entity, key), field) if streamed.contains(field) => {
                            Some(Refresh { entity: *entity, key: key.clone() })
                        }
                        _ => None,
                    });
                    return Ok(Written {
                        outcome: Outcome::Applied,
                        deferred: changed.collect::<BTreeSet<_>>().into_iter().collect(),
                    });
                }
            }
        }
        Err(ExecutionError::Contended(ATTEMPTS))
    }

    pub(super) async fn refresh(&self, plan: &WritePlan, refresh: Refresh) -> Result<()> {
        let (model, parameters) = (self.executor.schema.model(), Parameters::new());
        let mut working_set = WorkingSet::new(model);
        let contexts: Vec<&PreRead> = plan.target.iter().chain(&plan.holders).collect();
        let found =
            all(contexts.iter().map(|context| self.context(context, &parameters, &refresh.key)).collect()).await?;
        if found.iter().any(Vec::is_empty) {
            return Ok(());
        }
        for (context, rows) in contexts.iter().zip(&found) {
            learn(&mut working_set, context, rows);
        }
        let record = (refresh.entity, refresh.key);
        for field in self.executor.schema.streamed().iter().filter(|field| model[**field].entity == record.0) {
            working_set.renew(&record, *field);
        }
        self.commit(plan, &working_set, Copies::Only, false).await.map(|_| ())
    }

    fn context<'a>(&'a self, context: &'a PreRead, parameters: &'a Parameters, key: &[Value]) -> Task<'a, Vec<Row>> {
        let outer = context.outer.iter().copied().zip(key.iter().cloned()).collect();
        self.query(&context.plan, Scope { parameters, outer }, None)
    }
}

fn learn(working_set: &mut WorkingSet<'_>, context: &PreRead, rows: &[Row]) -> Vec<Identity> {
    let records = rows
        .iter()
        .filter_map(|row| working_set.take_in(&context.mapping, row, row.len() - context.mapping.includes()));
    let records = records.collect();
    working_set.learn_expired();
    records
}

impl Attempt<'_> {
    /// Applies every action to the working set, or returns the outcome that stops the write.
    async fn run(&mut self, write: &Write, inputs: &Inputs) -> Result<Option<Outcome>> {
        let (model, main) = (self.working_set.model, &write.action);
        let call = &inputs.0[0][0];
        let key =
            if main.conditions.is_empty() { call.required_key(model, &model[main.entity].key)? } else { Vec::new() };
        let mut written = self.read(&key, inputs).await?;
        if self.plan.target.is_none() {
            written = vec![self.working_set.name(main.entity, key)];
        }
        let checked: Vec<Condition> =
            main.conditions.iter().filter(|c| model.can_perish(&c.term.path)).cloned().collect();
        let written = self.meeting(written, &checked, &call.parameters)?;
        match main.change {
            _ if !written.is_empty() => {}
            Change::Link(_) => {
                return Err(ExecutionError::bad_call(
                    model.spell(&model[main.entity].key[0]),
                    "there is no such record to link",
                ));
            }
            Change::Unlink(_) => return Ok(Some(Outcome::Applied)),
            _ => return Ok(Some(Outcome::NoMatch)),
        }

        for (index, (action, entries)) in write.actions().zip(&inputs.0).enumerate() {
            let is_insert = matches!(action.change, Change::Insert { .. });
            let route =
                if is_insert { &action.route[..action.route.len().saturating_sub(1)] } else { &action.route[..] };
            let mut reached = self.working_set.onward(&written, route, self.session.now);
            reached.retain(|record| self.working_set.exists(Time::After, record) || (index == 0 && is_insert));
            let stopped = match &action.change {
                Change::Insert { if_absent } => entries
                    .iter()
                    .find_map(|entry| self.insert(action, entry, *if_absent, &reached).transpose())
                    .transpose()?,
                Change::Link(hop) | Change::Unlink(hop) => {
                    self.link(index, action, *hop, entries, &reached).await.map(|()| None)?
                }
                _ => {
                    let conditions = if index == 0 { &[][..] } else { &action.conditions };
                    self.meeting(reached, conditions, &call.parameters)?
                        .iter()
                        .find_map(|record| self.change(action, record, entries, call, index == 0).transpose())
                        .transpose()?
                }
            };
            if stopped.is_some() {
                return Ok(stopped);
            }
        }
        if self.finds_key_taken().await? {
            return Ok(Some(Outcome::Duplicate));
        }
        let is_missing = |record: &Identity| {
            !self.working_set.exists(Time::Before, record)
                && !self.working_set.events.contains(&Event::Existence(record.clone()))
        };
        match self.named.iter().find(|(record, _)| is_missing(record)) {
            Some((_, input)) => Err(ExecutionError::bad_call(input, "there is no such record")),
            None => Ok(None),
        }
    }

    /// Whether a new record's key is taken, where the plan looks for that.
    async fn finds_key_taken(&self) -> Result<bool> {
        let parameters = Parameters::new();
        let new = self.working_set.claimed.iter().filter(|record| !self.working_set.exists(Time::Before, record));
        let tasks = new.filter_map(|(entity, key)| {
            Some(self.session.context(PreRead::find(&self.plan.vacancies, entity)?, &parameters, key))
        });
        Ok(all(tasks.collect()).await?.iter().any(|rows| !rows.is_empty()))
    }

    /// Reads the written records, which it returns, and the records that the caller names.
    async fn read(&mut self, key: &[Value], inputs: &Inputs) -> Result<Vec<Identity>> {
        let (model, parameters) = (self.working_set.model, &inputs.0[0][0].parameters);
        let mut seeds: BTreeMap<(usize, Hop, Vec<Value>), &PreRead> = BTreeMap::new();
        for ((index, hop), context) in &self.plan.seeds {
            for entry in &inputs.0[*index] {
                seeds.extend(entry.key(model, &model.reference(*hop))?.map(|key| ((*index, *hop, key), context)));
            }
        }
        let targets = self.plan.target.iter().map(|context| self.session.context(context, parameters, key));
        let tasks = targets
            .chain(seeds.iter().map(|((.., key), context)| self.session.context(context, parameters, key)))
            .collect();
        let mut found = all(tasks).await?.into_iter();
        let written = self
            .plan
            .target
            .iter()
            .zip(&mut found)
            .flat_map(|(context, rows)| learn(&mut self.working_set, context, &rows))
            .collect();
        for (((_, hop, key), context), rows) in seeds.into_iter().zip(found) {
            if learn(&mut self.working_set, context, &rows).is_empty() {
                let record = self.working_set.name(model.target(hop), key);
                self.working_set.learn_missing(record);
            }
        }
        Ok(written)
    }

    fn meets(&self, record: &Identity, conditions: &[Condition], parameters: &Parameters) -> Result<bool> {
        let scope = Scope { parameters, outer: Vec::new() };
        let conditions: Vec<_> =
            conditions.iter().map(|condition| (&condition.term.path.hops[..], condition)).collect();
        let met = self.working_set.meets(Some(record), &conditions, &|operand| scope.value(operand));
        met.ok_or_else(|| ExecutionError::Internal("a write did not read what its conditions check".to_owned()))
    }

    fn meeting<Records>(&self, records: Records, conditions: &[Condition], parameters: &Parameters) -> Result<Records>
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

    fn relative(&mut self, entry: &Entry, hop: Hop, key: Vec<Value>) -> Identity {
        let record = self.working_set.name(self.working_set.model.target(hop), key);
        self.named.push((record.clone(), format!("{}{}", entry.place, self.working_set.model.side(hop).name)));
        record
    }

    fn value(&self, entry: &Entry, field: FieldId, may_omit: bool) -> Result<Value> {
        let (model, path) = (self.working_set.model, Path::own(field));
        let value = entry.values.get(&path).cloned().or(may_omit.then_some(Value::Null));
        value.filter(|value| model[field].optional || !value.is_null()).ok_or_else(|| entry.missing(model, &path))
    }

    fn insert(
        &mut self,
        action: &Action,
        entry: &Entry,
        if_absent: bool,
        parents: &BTreeSet<Identity>,
    ) -> Result<Option<Outcome>> {
        let model = self.working_set.model;
        let mut entry =
            Entry { place: entry.place.clone(), values: entry.values.clone(), parameters: Parameters::new() };
        let mut tie = None;
        if let Some(hop) = action.route.last() {
            let paths = model.reference(hop.reversed());
            let Some(parent) = self.pick(&entry, &paths, parents)? else { return Ok(None) };
            entry.values.extend(paths.into_iter().zip(parent.1.iter().cloned()));
            tie = Some((parent, *hop)).filter(|_| !model.holds(hop.reversed()));
        }
        let record = self.working_set.name(action.entity, entry.required_key(model, &model[action.entity].key)?);
        let is_known = self.working_set.events.contains(&Event::Existence(record.clone()))
            || (if_absent && self.working_set.seen.contains(&record));
        if is_known && self.working_set.exists(Time::After, &record) {
            return Ok(Some(Outcome::Duplicate));
        }
        self.working_set.insert(&record);
        self.working_set.claimed.extend(if_absent.then(|| record.clone()));
        for field in &model[action.entity].fields {
            let value = self.value(&entry, *field, true)?;
            self.working_set.fill(&record, *field, value);
        }
        for hop in model[action.entity].hops.iter().filter(|hop| model.holds(**hop)) {
            let relative = entry.reference(model, *hop)?.map(|key| self.relative(&entry, *hop, key));
            self.working_set.tie(&record, *hop, relative.as_ref());
        }
        match tie {
            Some((parent, hop)) if model.holds(hop) => self.working_set.refer(&parent, hop, Some(&record)),
            Some((parent, hop)) => self.working_set.relink(&parent, hop, &record, true),
            None => {}
        }
        Ok(None)
    }

    fn change(
        &mut self,
        action: &Action,
        record: &Identity,
        entries: &[Entry],
        call: &Entry,
        is_main: bool,
    ) -> Result<Option<Outcome>> {
        let model = self.working_set.model;
        let mut entry = entries.first().filter(|_| is_main);
        for candidate in entries.iter().filter(|_| !is_main) {
            match candidate.key(model, &model[action.entity].key)? {
                Some(key) if key == record.1 => entry = Some(candidate),
                None if entry.is_none() => entry = Some(candidate),
                _ => {}
            }
        }
        if !self.meets(record, &action.require, &entry.unwrap_or(call).parameters)? {
            return Ok(Some(Outcome::RequirementFailed));
        }
        if action.must_be_guarded()
            || self.session.executor.profile.capabilities.transactions != Transactions::Unguarded
        {
            self.working_set.guarded.insert(record.clone());
        }
        let Change::Update { set, increment } = &action.change else {
            self.working_set.delete(record);
            return Ok(None);
        };
        let entry = entry.ok_or_else(|| {
            ExecutionError::bad_call(
                &action.label,
                format!("no entry gives the values for the record {}", Value::List(record.1.clone())),
            )
        })?;
        for part in set {
            match part {
                KeyPart::Field(field) => {
                    let value = self.value(entry, *field, false)?;
                    self.working_set.set(record, *field, value);
                }
                KeyPart::Reference(hop) => {
                    let relative = entry.reference(model, *hop)?.map(|key| self.relative(entry, *hop, key));
                    self.working_set.refer(record, *hop, relative.as_ref());
                }
            }
        }
        for field in increment {
            let amount = Some(self.value(entry, *field, false)?)
                .filter(|amount| !amount.is_null())
                .ok_or_else(|| entry.missing(model, &Path::own(*field)))?;
            if self.session.executor.is_counted(*field) {
                // Only the difference is written, so a value that wasn't read may be taken for any.
                self.working_set.learn(record, *field, zero(&model[*field].ty));
            }
            let value = match self.working_set.value(Time::After, record, &[], *field) {
                Some(Value::Null) => continue,
                Some(old) => old.checked_add(&amount).ok_or_else(overflow)?,
                None if !self.plan.added.is_empty() => amount,
                None => {
                    return Err(ExecutionError::Internal(format!(
                        "a write did not read {}",
                        model.spell_field(*field)
                    )));
                }
            };
            self.working_set.set(record, *field, value);
        }
        Ok(None)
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
            pairs.insert((
                near,
                if links { self.relative(entry, hop, key) } else { self.working_set.name(model.target(hop), key) },
            ));
        }
        let stored: Vec<_> = pairs
            .iter()
            .filter(|(near, far)| {
                self.working_set.exists(Time::Before, near) && self.working_set.exists(Time::Before, far)
            })
            .collect();
        let parameters = Parameters::new();
        match PreRead::find(&self.plan.probes, &index) {
            Some(probe) => {
                let tasks = stored
                    .iter()
                    .map(|(near, far)| self.session.context(probe, &parameters, &[&near.1[..], &far.1].concat()))
                    .collect();
                let found = all(tasks).await?;
                if self.session.executor.profile.capabilities.transactions != Transactions::Unguarded {
                    self.working_set.probed.extend(stored.iter().map(|(near, far)| (near.clone(), hop, far.clone())));
                }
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
