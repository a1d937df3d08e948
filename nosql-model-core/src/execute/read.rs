//! Running a query plan.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use super::call::{Cursor, Page};
use super::counter::summed;
use super::group::group;
use super::scheduler::{Session, Task, all, both};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::model::{Operand, Read, Test};
use crate::plan::{Cell, Choice, Edge, Input, Join, JoinKind, KeyValue, Lookup, Method, QueryPlan};
use crate::storage::structure::{Row, Shape, band};

pub(super) type Parameters = BTreeMap<String, Value>;

/// Where the folded value of a parameter is among the others.
pub(super) fn folded_name(parameter: &str) -> String {
    format!("folded {parameter}")
}

/// The most rows asked of one partition read at a time, however few of them pass the filter.
const LARGEST_BATCH: usize = 10_000;

/// The values that a plan's operands stand for.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub(super) parameters: &'a Parameters,
    pub(super) outer: Vec<(u32, Value)>,
}

impl<'a> Scope<'a> {
    pub(super) fn value<'v>(&'v self, operand: &'v Operand) -> &'v Value {
        match operand {
            Operand::Literal(value) => Some(value),
            Operand::Parameter(name) => self.parameters.get(name),
            Operand::Folded(name) => self.parameters.get(&folded_name(name)),
            Operand::Outer(number) => self.outer(*number),
        }
        .unwrap_or(&Value::Null)
    }

    fn gives(&self, parameters: &[String]) -> bool {
        parameters.iter().all(|name| self.parameters.get(name).is_some_and(|value| !value.is_null()))
    }

    fn outer(&self, number: u32) -> Option<&Value> {
        self.outer.iter().find(|(held, _)| *held == number).map(|(_, value)| value)
    }

    pub(super) fn with(&self, outer: Vec<(u32, Value)>) -> Self {
        Self { parameters: self.parameters, outer }
    }

    pub(super) fn and(&self, more: impl Iterator<Item = (u32, Value)>) -> Self {
        self.with(more.chain(self.outer.iter().cloned()).collect())
    }
}

pub(super) fn compare(order: &[(Cell, bool)], a: &[Value], b: &[Value]) -> Ordering {
    let mut parts = order.iter().map(|(cell, descending)| {
        let ordering =
            if cell.truncate.is_none() { a[cell.slot].cmp(&b[cell.slot]) } else { cell.read(a).cmp(&cell.read(b)) };
        if *descending { ordering.reverse() } else { ordering }
    });
    parts.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

pub(super) fn is_after(order: &[(Cell, bool)], tuple: &[Value], cursor: &[Value]) -> bool {
    let mut parts =
        order.iter().zip(cursor).map(|((cell, descending), reached)| (cell.read(tuple).cmp(reached), *descending));
    parts.find(|(ordering, _)| ordering.is_ne()).is_some_and(|(ordering, descending)| ordering.is_gt() != descending)
}

impl Session<'_> {
    pub(super) async fn page(
        &self,
        read: &Read,
        plan: &QueryPlan,
        parameters: &Parameters,
        cursor: Option<Cursor>,
    ) -> Result<Page<Row>> {
        let (scope, limit) = (Scope { parameters, outer: Vec::new() }, read.limit(parameters));
        let plan =
            plan.variants.iter().find(|(switches, _)| scope.gives(switches)).map_or(plan, |(_, variant)| variant);
        let key = || self.executor.cursor_key();
        let position = |cursor: Cursor| key().open(&read.name, &plan.order, &cursor).filter(|_| read.paged);
        let foreign = || ExecutionError::bad_call("cursor", "it was changed, or belongs to another read or design");
        let cursor = cursor.map(|cursor| position(cursor).ok_or_else(foreign)).transpose()?;
        let tuples = self.select(plan, &scope, limit, cursor.as_deref()).await?;
        let last = tuples.last().filter(|_| read.paged && Some(tuples.len()) == limit);
        let unsealed = || ExecutionError::Internal("a cursor can't be sealed".to_owned());
        let next = last.map(|tuple| key().seal(&read.name, &plan.order, tuple).ok_or_else(unsealed)).transpose()?;
        Ok(Page { records: self.complete(plan, &scope, tuples).await?, next })
    }

    /// A plan's output rows, under its own limit unless another is given.
    pub(super) fn query<'a>(
        &'a self,
        plan: &'a QueryPlan,
        scope: Scope<'a>,
        limit: Option<usize>,
    ) -> Task<'a, Vec<Row>> {
        Box::pin(async move {
            let tuples = self.tuples(plan, &scope, limit.or(plan.limit), None).await?;
            self.complete(plan, &scope, tuples).await
        })
    }

    /// The tuples of one page, in order, with all but the late joins.
    pub(super) fn tuples<'a>(
        &'a self,
        plan: &'a QueryPlan,
        scope: &'a Scope<'a>,
        limit: Option<usize>,
        cursor: Option<&'a [Value]>,
    ) -> Task<'a, Vec<Row>> {
        let select = Box::pin(self.select(plan, scope, limit, cursor));
        match &plan.input {
            Input::Stored { lookup, .. } if !plan.beside.is_empty() => {
                Box::pin(self.select_beside(select, plan, lookup, scope))
            }
            _ => select,
        }
    }

    /// The tuples of `select`, with the joins that start from the key alone and don't wait for it.
    async fn select_beside(
        &self,
        select: Task<'_, Vec<Row>>,
        plan: &QueryPlan,
        lookup: &Lookup,
        scope: &Scope<'_>,
    ) -> Result<Vec<Row>> {
        let given = |part: &KeyValue| {
            if let KeyValue::One(operand) = part { scope.value(operand).clone() } else { Value::Null }
        };
        let mut key: Row = lookup.key.iter().map(given).collect();
        key.resize(plan.slots, Value::Null);
        let (mut tuples, joined) = both(select, Box::pin(self.join(&plan.beside, scope, vec![key]))).await?;
        let Some(joined) = joined.first() else { return Ok(Vec::new()) };
        for slot in plan.beside.iter().flat_map(|join| &join.into) {
            tuples.iter_mut().for_each(|tuple| tuple[*slot] = joined[*slot].clone());
        }
        Ok(tuples)
    }

    pub(super) async fn complete(&self, plan: &QueryPlan, scope: &Scope<'_>, tuples: Vec<Row>) -> Result<Vec<Row>> {
        let tuples = self.join_late(plan, scope, tuples).await?;
        // The last cell that reads a slot takes its value, which spares most of them a copy.
        let is_last = |at: usize| plan.output[at + 1..].iter().all(|later| later.slot != plan.output[at].slot);
        let cells = Vec::from_iter(
            plan.output.iter().enumerate().map(|(at, cell)| (*cell, cell.truncate.is_none() && is_last(at))),
        );
        let output = |mut tuple: Row| {
            let value = |(cell, takes): &(Cell, bool)| match tuple.get_mut(cell.slot).filter(|_| *takes) {
                Some(value) => std::mem::take(value),
                None => cell.read(&tuple),
            };
            cells.iter().map(value).collect()
        };
        Ok(tuples.into_iter().map(output).collect())
    }

    pub(super) async fn join_late(&self, plan: &QueryPlan, scope: &Scope<'_>, tuples: Vec<Row>) -> Result<Vec<Row>> {
        let mut tuples = self.join(&plan.late, scope, tuples).await?;
        tuples.retain(|tuple| plan.listed.iter().all(|(listed, own)| listed.read(tuple) == own.read(tuple)));
        Ok(tuples)
    }

    async fn select(
        &self,
        plan: &QueryPlan,
        scope: &Scope<'_>,
        limit: Option<usize>,
        cursor: Option<&[Value]>,
    ) -> Result<Vec<Row>> {
        let mut seen = HashSet::new();
        let is_due = |tuple: &Row| cursor.is_none_or(|cursor| is_after(&plan.order, tuple, cursor));
        let mut tuples = Vec::new();
        match (&plan.input, plan.stream, limit) {
            (Input::Union(branches), _, Some(limit)) if plan.grouping.is_none() => {
                tuples = self.merge(plan, branches, scope, limit, cursor).await?;
            }
            (Input::Stored { lookup, .. }, Some(stream), _) => {
                let mut overfetch = stream.overfetch;
                let asked = |wanted: usize, overfetch: f64| {
                    ((wanted as f64 * overfetch).ceil() as usize).min(LARGEST_BATCH.max(wanted))
                };
                let mut reader = self
                    .reader(lookup, &plan.order, stream, scope, cursor, limit.map(|limit| asked(limit, overfetch)))
                    .await?;
                while limit.is_none_or(|limit| tuples.len() < limit) {
                    let rows = reader.next(self, limit.map(|limit| asked(limit - tuples.len(), overfetch))).await?;
                    if rows.is_empty() {
                        break;
                    }
                    let (read, rows) = (rows.len(), self.live(reader.shape(), rows));
                    let passed = self.sift(plan, scope, rows.into_iter().filter(is_due).collect(), &mut seen).await?;
                    overfetch *= if passed.len() < read { 2.0 } else { 1.0 };
                    tuples.extend(passed);
                }
                if let Some(grouping) = &plan.grouping {
                    tuples = group(grouping, tuples)?;
                    tuples.sort_by(|a, b| compare(&plan.order, a, b));
                }
            }
            (input, ..) => {
                tuples = self.sift(plan, scope, self.input(input, scope).await?, &mut seen).await?;
                if let Some(grouping) = &plan.grouping {
                    tuples = group(grouping, tuples)?;
                }
                tuples.retain(is_due);
                tuples.sort_by(|a, b| compare(&plan.order, a, b));
            }
        }
        tuples.truncate(limit.unwrap_or(usize::MAX));
        Ok(tuples)
    }

    async fn input(&self, input: &Input, scope: &Scope<'_>) -> Result<Vec<Row>> {
        match input {
            Input::Union(branches) => {
                Ok(all(branches.iter().map(|branch| self.query(branch, scope.clone(), None)).collect()).await?.concat())
            }
            Input::Bands { edges, parts } => {
                let edge = |edge: &Edge| {
                    let Value::Int(value) = scope.value(&edge.of) else { return Value::Null };
                    let (least, greatest) = band(*value, edge.width);
                    Value::Int(if edge.is_upper { greatest } else { least })
                };
                let scope = scope.and((0..).zip(edges.iter().map(edge)));
                Ok(all(parts.iter().map(|part| self.query(part, scope.clone(), None)).collect()).await?.concat())
            }
            Input::Embedded { rows, parent } => {
                let parent: Vec<Value> =
                    parent.iter().map(|number| scope.outer(*number).cloned().unwrap_or_default()).collect();
                let rows = scope.outer(*rows).map_or(&[][..], Value::elements);
                Ok(rows.iter().map(|row| [row.elements(), &parent].concat()).collect())
            }
            Input::Stored { lookup, .. } if lookup.method == Method::Count => self.all_rows(lookup, scope).await,
            Input::Stored { lookup, .. } if self.executor.schema[lookup.fetch.structure].counter => {
                summed(self.shape(&lookup.fetch), self.all_rows(lookup, scope).await?)
            }
            Input::Stored { lookup, unnest } => {
                let mut tuples = self.live(self.shape(&lookup.fetch), self.all_rows(lookup, scope).await?);
                let mut level = 0;
                for column in unnest {
                    let width = tuples.first().map_or(0, Vec::len);
                    let unnested = tuples.into_iter().flat_map(|mut tuple| {
                        let rows = tuple.get_mut(level + column).map(std::mem::take).unwrap_or_default();
                        rows.elements().iter().map(|row| [&tuple, row.elements()].concat()).collect::<Vec<_>>()
                    });
                    (tuples, level) = (unnested.collect(), width);
                }
                Ok(tuples)
            }
        }
    }

    /// The rows that have not expired, without the embedded rows that have.
    fn live(&self, shape: &Shape, mut rows: Vec<Row>) -> Vec<Row> {
        rows.retain(|row| row.len() == shape.columns.len() && self.is_live(shape, row));
        for (at, embed) in shape.columns.iter().enumerate().filter_map(|(at, column)| Some((at, column.embed()?))) {
            for row in &mut rows {
                if let Value::List(nested) = &mut row[at] {
                    let inner =
                        nested.drain(..).map(|row| if let Value::List(row) = row { row } else { Vec::new() }).collect();
                    nested.extend(self.live(&embed.shape, inner).into_iter().map(Value::List));
                }
            }
        }
        rows
    }

    /// Makes the early joins, then keeps each record that passes the filter once.
    async fn sift(
        &self,
        plan: &QueryPlan,
        scope: &Scope<'_>,
        mut tuples: Vec<Row>,
        seen: &mut HashSet<Vec<Value>>,
    ) -> Result<Vec<Row>> {
        tuples.iter_mut().for_each(|tuple| tuple.resize(plan.slots, Value::Null));
        let mut tuples = self.join(&plan.early, scope, tuples).await?;
        tuples.retain(|tuple| {
            let passes = |tests: &Vec<(Cell, Test)>| {
                tests.iter().all(|(cell, test)| test.holds(&cell.read(tuple), |operand| scope.value(operand)))
            };
            let is_met = |choice: &Choice| !scope.gives(&choice.switches) || choice.alternatives.iter().any(passes);
            passes(&plan.filter)
                && plan.choices.iter().all(is_met)
                && (plan.distinct.is_empty()
                    || seen.insert(plan.distinct.iter().map(|cell| cell.read(tuple)).collect()))
        });
        Ok(tuples)
    }

    pub(super) async fn join(&self, joins: &[Join], scope: &Scope<'_>, tuples: Vec<Row>) -> Result<Vec<Row>> {
        if joins.is_empty() {
            return Ok(tuples);
        }
        let runs = tuples.iter().flat_map(|tuple| {
            joins.iter().map(|join| {
                let outer: Vec<(u32, Value)> =
                    join.outer.iter().map(|(number, slot)| (*number, tuple[*slot].clone())).collect();
                if outer.iter().any(|(_, value)| value.is_null()) {
                    return Box::pin(async { Ok(Vec::new()) }) as Task<'_, Vec<Row>>;
                }
                self.query(&join.plan, scope.with(outer), None)
            })
        });
        let runs: Vec<_> = runs.collect();
        let mut results = all(runs).await?.into_iter();
        let joined = tuples.into_iter().filter_map(|mut tuple| {
            let mut is_there = true;
            for (join, rows) in joins.iter().zip(&mut results) {
                is_there &= join.kind != JoinKind::Required || !rows.is_empty();
                let values = match join.kind {
                    JoinKind::Many => vec![Value::List(rows.into_iter().map(Value::List).collect())],
                    _ => rows.into_iter().next().unwrap_or_default(),
                };
                join.into.iter().zip(values).for_each(|(slot, value)| tuple[*slot] = value);
            }
            is_there.then_some(tuple)
        });
        Ok(joined.collect())
    }
}
