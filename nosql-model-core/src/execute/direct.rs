//! A write as one modification, which leaves finding, testing and returning its records to the engine.

use std::collections::BTreeMap;

use super::apply::{Attempt, Stop};
use super::diff::Copies;
use super::read::Scope;
use super::values::Changed;
use super::write::{Job, Tally};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::model::{Change, Comparison, KeyPart, Path, Setting, Test};
use crate::plan::{DirectPlan, Input};
use crate::storage::request::{Compared, Edit, Elements, Guard, Modification, Mutation, Pick, Reply, Request};
use crate::storage::structure::{Row, Shape, Source, shard_of};

impl Job<'_> {
    /// How the write ends; `None` if it has changed nothing, and only a read can tell why.
    pub(super) async fn direct(self, plan: DirectPlan, tally: &mut Tally) -> Result<Option<Option<Stop>>> {
        let (executor, main) = (self.session.executor, &self.write.action);
        let (model, shape) = (executor.schema.model(), &executor.schema[plan.home].shape);
        // A call that lacks a value is bad only if its record is there.
        let Ok(Some(modification)) = self.modification(plan, shape).await else { return Ok(None) };
        let may_overflow = executor.profile.capabilities.refuses_overflow && !main.increments().is_empty();
        let is_clear = !main.requires() && !may_overflow && modification.elements.is_empty();
        let rows = match self.session.ask(Request::Modify(Box::new(modification))).await {
            Reply::Rows(rows) if rows.is_empty() => return Ok(is_clear.then_some(Some(Stop::NoMatch))),
            Reply::Rows(rows) if rows.iter().all(|row| row.len() == shape.columns.len()) => rows,
            Reply::Duplicate | Reply::Contended => return Ok(None),
            Reply::Counts(counts) if plan.clears => {
                let count = counts.iter().sum::<u64>() as usize;
                tally.changed.resize_with(count, || Changed {
                    action: 0,
                    place: Vec::new(),
                    returned: Default::default(),
                });
                return Ok(Some((count == 0).then_some(Stop::NoMatch)));
            }
            other => return Err(ExecutionError::BadReply(format!("{other:?} doesn't answer a modification"))),
        };
        for row in rows {
            let value = |path: &Path| shape.find(path).map(|at| row[at].clone()).unwrap_or_default();
            let place = main.order.iter().map(|(path, _)| value(path)).collect();
            let returned = main.returning.iter().map(|path| (model.spell(path), value(path))).collect();
            tally.changed.push(Changed { action: 0, place, returned });
        }
        Ok(Some(None))
    }

    /// `None` if this call's values don't make one.
    async fn modification(self, plan: DirectPlan, shape: &Shape) -> Result<Option<Modification>> {
        let (main, row) = (&self.write.action, vec![Value::Null; shape.columns.len()]);
        let mut mutation = Mutation::new(plan.home, row, Edit::Delete, Guard::Matches(Vec::new()));
        let pick = self.pick(plan).await?;
        if pick.is_none() && (plan.picked(main).is_some() || self.aim(shape, &mut mutation).is_none()) {
            return Ok(None);
        }
        let mut modification =
            Modification { pick, returning: main.returned_columns(shape), ..Modification::new(mutation) };
        if main.change != Change::Delete && !self.fill(shape, &mut modification)? {
            return Ok(None);
        }
        if plan.creates {
            let row = self.created_row().await.ok().flatten();
            modification.creation =
                row.filter(|row| self.session.is_live(shape, row) && agrees(row, &modification.mutation));
        }
        Ok(Some(modification))
    }

    async fn pick(self, plan: DirectPlan) -> Result<Option<Pick>> {
        let (Some(share), Some(target)) = (plan.picked(&self.write.action), &self.plan.target) else { return Ok(None) };
        let (Input::Stored { lookup, .. }, Some(stream)) = (&target.plan.input, target.plan.stream) else {
            return Ok(None);
        };
        let scope = Scope { parameters: &self.call().parameters, outer: Vec::new() };
        let pick = |slice| Pick { structure: lookup.fetch.structure, slice, reverse: stream.reverse, share };
        Ok(self.session.slices(lookup, &scope).await?.pop().map(pick))
    }

    /// Gives a mutation its key and its guard, unless no stored row can meet them.
    fn aim(self, shape: &Shape, mutation: &mut Mutation) -> Option<()> {
        let (model, main, mut equal) = (self.session.executor.schema.model(), &self.write.action, BTreeMap::new());
        let key = BTreeMap::from_iter(model[main.entity].key.iter().zip(self.key().ok()??));
        for (value, column) in mutation.row.iter_mut().zip(&shape.columns[..shape.key_len()]) {
            *value = match &column.source {
                Source::Term(term) => term.apply(key.get(&term.path)?),
                Source::Shard { count, of } => {
                    shard_of(&of.iter().map(|path| key.get(path).cloned()).collect::<Option<Vec<_>>>()?, *count)
                }
                _ => return None,
            };
        }
        for condition in main.tests() {
            let at = shape.find(&condition.term.path)?;
            let stored = |operand| self.as_stored(operand, &self.call().parameters, condition.term.path.field);
            let value = match &condition.test {
                Test::IsNull => Value::Null,
                Test::Compare(Comparison::Equal, operand) => stored(operand)?,
                test => {
                    for (comparison, operand) in test.comparisons() {
                        mutation.compared.push(Compared::new(at, comparison, stored(operand)?));
                    }
                    continue;
                }
            };
            let held =
                if at < shape.key_len() { &mutation.row[at] } else { &*equal.entry(at).or_insert(value.clone()) };
            (*held == value).then_some(())?;
        }
        mutation.guard = Guard::Matches(equal.into_iter().collect());
        self.session.is_live(shape, &mutation.row).then_some(())
    }

    /// Makes it the update that the call asks for, and says whether that changes anything.
    fn fill(self, shape: &Shape, modification: &mut Modification) -> Result<bool> {
        let (model, main, call) = (self.session.executor.schema.model(), &self.write.action, self.call());
        let mut fields = Vec::new();
        for field in main.sets().iter().filter_map(|part| part.field()) {
            fields.extend(self.new_value(main, call, field)?.map(|value| (field, value)));
        }
        let mut values =
            Vec::from_iter(self.with_derived(main, fields).into_iter().map(|(field, it)| (Path::own(field), it)));
        for hop in main.sets().iter().filter_map(|part| part.reference()) {
            let paths = model.reference(hop);
            if paths.iter().any(|path| call.values.contains_key(path))
                || *main.setting(KeyPart::Reference(hop)) != Setting::IfGiven
            {
                let key = call.reference(model, hop)?.unwrap_or_else(|| vec![Value::Null; paths.len()]);
                values.extend(paths.into_iter().zip(key));
            }
        }
        let amounts = main.increments().iter().map(|field| Ok((Path::own(*field), self.amount(call, *field)?)));
        let mut place = |values: Vec<(Path, Value)>| {
            let placed = values.into_iter().filter_map(|(path, value)| Some((shape.find(&path)?, value)));
            Vec::from_iter(placed.map(|(at, value)| {
                modification.mutation.row[at] = value;
                at
            }))
        };
        let (set, add) = (place(values), place(amounts.collect::<Result<_>>()?));
        for (given, change) in
            [(&call.added, Elements::Add as fn(Value) -> Elements), (&call.removed, Elements::Remove)]
        {
            let given = given.iter().filter(|(_, list)| !list.elements().is_empty());
            modification.elements.extend(
                given.filter_map(|(field, list)| Some((shape.find(&Path::own(*field))?, change(list.clone())))),
            );
        }
        let changes = set.len() + add.len() + modification.elements.len() > 0;
        modification.mutation.edit = Edit::Update { set, add };
        Ok(changes)
    }

    /// The row that an upsert's insert would store.
    async fn created_row(self) -> Result<Option<Row>> {
        let (Some(write), Some(plan)) = (self.write.creation.as_deref(), self.plan.creation.as_deref()) else {
            return Ok(None);
        };
        let mut attempt = Attempt::of_key(Job { write, plan, ..self })?;
        if attempt.run().await?.is_some() {
            return Ok(None);
        }
        Ok(attempt.patcher().changes(Copies::AllBut(&[]), false)?.pop().map(|(_, change)| change.row))
    }
}

/// Whether an engine that builds a new row from an update's guard and values gets `row`.
fn agrees(row: &[Value], mutation: &Mutation) -> bool {
    let (Edit::Update { set, add }, Guard::Matches(equal)) = (&mutation.edit, &mutation.guard) else { return false };
    set.iter().chain(add).all(|at| row[*at] == mutation.row[*at])
        && equal.iter().all(|(at, value)| row[*at] == *value && !value.is_null() && !add.contains(at))
}
