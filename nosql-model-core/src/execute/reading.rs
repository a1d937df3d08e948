//! What a write knows before it changes anything: the values of its call, and the answers to its first reads.

use std::collections::{BTreeMap, BTreeSet};

use super::Result;
use super::apply::Attempt;
use super::inputs::Entry;
use super::read::{Parameters, Scope};
use super::scheduler::{Session, Task, all};
use super::working_set::Identity;
use super::write::{Job, Tally};
use crate::model::value::Value;
use crate::model::{Action, Comparison, Condition, FieldId, Hop, Operand, Path};
use crate::plan::PreRead;
use crate::storage::structure::Row;

/// The answers to a write's first reads.
pub(super) struct Reading<'a> {
    /// A row for each written record.
    pub(super) rows: Vec<Row>,
    /// The records that the caller names.
    pub(super) seeds: Vec<(&'a PreRead, Identity, Vec<Row>)>,
}

impl Session<'_> {
    pub(super) fn pre_read<'a>(
        &'a self,
        read: &'a PreRead,
        parameters: &'a Parameters,
        key: &[Value],
    ) -> Task<'a, Vec<Row>> {
        let outer = read.outer.iter().copied().zip(key.iter().cloned()).collect();
        self.query(&read.plan, Scope { parameters, outer }, None)
    }
}

impl<'a> Job<'a> {
    pub(super) fn call(self) -> &'a Entry {
        &self.inputs.0[0][0]
    }

    /// The value that one of `conditions` demands of `path`, as it would be stored.
    pub(super) fn demanded(self, conditions: &[Condition], path: &Path) -> Option<Value> {
        let operand = conditions.iter().find_map(|condition| condition.equates(path))?;
        self.as_stored(operand, &self.call().parameters, path.field)
    }

    /// An operand's value, if `field` can hold exactly that.
    pub(super) fn as_stored(self, operand: &Operand, parameters: &Parameters, field: FieldId) -> Option<Value> {
        let scope = Scope { parameters, outer: Vec::new() };
        let (value, ty) = (scope.value(operand), &self.session.executor.schema.model()[field].ty);
        value.fit(ty).ok().filter(|fitted| fitted == value && !value.is_null())
    }

    /// The comparisons that an action makes of a field, if a guard can make them. `entry` has those of its `require`.
    pub(super) fn bounds(self, action: &Action, entry: &Entry, field: FieldId) -> Option<Vec<(Comparison, Value)>> {
        let wheres = action.conditions.iter().map(|condition| (condition, self.call()));
        let tests = wheres.chain(action.require.iter().map(|condition| (condition, entry)));
        let comparisons =
            tests.filter(|(condition, _)| condition.term.path.field == field).flat_map(|(condition, entry)| {
                let bound =
                    move |(comparison, operand)| Some((comparison, self.as_stored(operand, &entry.parameters, field)?));
                condition.test.comparisons().into_iter().map(bound)
            });
        comparisons.collect()
    }

    /// The written record's key, if the call gives it by its values or by a `where`.
    pub(super) fn key(self) -> Result<Option<Vec<Value>>> {
        let (model, main) = (self.session.executor.schema.model(), &self.write.action);
        let paths = &model[main.entity].key;
        match main.is_by_key() {
            true => self.call().required_key(model, paths).map(Some),
            false => Ok(paths.iter().map(|path| self.demanded(&main.conditions, path)).collect()),
        }
    }
}

impl Job<'_> {
    /// The rows of the records that its main action is to change.
    async fn targets(self, read: &PreRead, key: &[Value], tally: &Tally) -> Result<Vec<Row>> {
        let (session, main, parameters) = (self.session, &self.write.action, &self.call().parameters);
        let scope = Scope { parameters, outer: Vec::new() };
        match (main.limit, main.spared) {
            (Some(limit), _) => self.first_rows(read, limit.saturating_sub(tally.count()), &tally.finished).await,
            (_, Some(spared)) => {
                let beyond = session.tuples(&read.plan, &scope, None, None).await?.into_iter().skip(spared);
                session.complete(&read.plan, &scope, beyond.collect()).await
            }
            _ => session.pre_read(read, parameters, key).await,
        }
    }

    /// A list can name records that another call has just taken, so it reads on until it has enough that match.
    async fn first_rows(self, read: &PreRead, wanted: usize, finished: &BTreeSet<Identity>) -> Result<Vec<Row>> {
        let (session, parameters) = (self.session, &self.call().parameters);
        let (conditions, disjunctions) = session.executor.schema.model().rechecked(&self.write.action);
        let (scope, mut asked) = (Scope { parameters, outer: Vec::new() }, wanted.max(1));
        loop {
            let tuples = session.tuples(&read.plan, &scope, Some(asked), None).await?;
            let (is_all, mut known, mut rows) = (tuples.len() < asked, Attempt::of_key(self)?, Vec::new());
            for row in session.complete(&read.plan, &scope, tuples).await? {
                let Some(record) = known.working_set.learn_rows(read, std::slice::from_ref(&row)).pop() else {
                    continue;
                };
                if !finished.contains(&record) && known.meets(&record, (&conditions, &disjunctions), parameters)? {
                    rows.push(row);
                }
            }
            if is_all || rows.len() >= wanted {
                rows.truncate(wanted);
                return Ok(rows);
            }
            asked = asked.saturating_mul(2);
        }
    }
}

impl<'a> Reading<'a> {
    pub(super) async fn of(job: Job<'a>, tally: &Tally) -> Result<Self> {
        let Job { session, plan, inputs, .. } = job;
        let (model, parameters) = (session.executor.schema.model(), &job.call().parameters);
        let mut seeds: BTreeMap<(usize, Hop, Vec<Value>), &PreRead> = BTreeMap::new();
        for ((index, hop), read) in &plan.seeds {
            for entry in &inputs.0[*index] {
                seeds.extend(entry.key(model, &model.reference(*hop))?.map(|key| ((*index, *hop, key), read)));
            }
        }
        let key = job.key()?.unwrap_or_default();
        let targets = plan.target.iter().map(|read| Box::pin(job.targets(read, &key, tally)) as Task<'_, _>);
        let tasks = targets.chain(seeds.iter().map(|((.., key), read)| session.pre_read(read, parameters, key)));
        let mut found = all(tasks.collect()).await?.into_iter();
        let rows = plan.target.as_ref().and_then(|_| found.next()).unwrap_or_default();
        let seeds =
            seeds.into_iter().zip(found).map(|(((_, hop, key), read), rows)| (read, (model.target(hop), key), rows));
        Ok(Self { rows, seeds: seeds.collect() })
    }
}
