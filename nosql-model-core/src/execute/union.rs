//! A page of the records that several plans find, each once and in their common order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::read::{Scope, compare, is_after};
use super::scheduler::{Session, Task, all};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::plan::{Cell, QueryPlan};
use crate::storage::structure::Row;

struct Branch<'a> {
    plan: &'a QueryPlan,
    /// What has been read and not used, each with its position in the branch's own order.
    rows: VecDeque<(Row, Row)>,
    read_to: Option<Row>,
    used_to: Value,
    is_spent: bool,
}

fn cells(cells: impl Iterator<Item = Cell>, tuple: &[Value]) -> Row {
    cells.map(|cell| cell.read(tuple)).collect()
}

impl Branch<'_> {
    async fn fill(&mut self, session: &Session<'_>, scope: &Scope<'_>, limit: usize) -> Result<()> {
        let plan = self.plan;
        let position = |tuple: &Row| cells(plan.order.iter().map(|(cell, _)| *cell), tuple);
        let tuples = session.tuples(plan, scope, Some(limit), self.read_to.as_deref()).await?;
        (self.read_to, self.is_spent) = (tuples.last().map(position), tuples.len() < limit);
        let tuples = session.join_late(plan, scope, tuples).await?;
        self.rows.extend(tuples.iter().map(|tuple| (position(tuple), cells(plan.output.iter().copied(), tuple))));
        Ok(())
    }
}

impl Session<'_> {
    /// A cursor has the last record, and where each branch has got to: their orders can't be told from that record.
    pub(super) async fn merge(
        &self,
        plan: &QueryPlan,
        branches: &[Arc<QueryPlan>],
        scope: &Scope<'_>,
        limit: usize,
        cursor: Option<&[Value]>,
    ) -> Result<Vec<Row>> {
        let order = &plan.order[..plan.order.len() - 1];
        let positions = cursor.and_then(<[Value]>::last).map_or(&[][..], Value::elements);
        let open = |(at, branch): (usize, &'_ Arc<QueryPlan>)| {
            let used_to = positions.get(at).cloned().unwrap_or_default();
            let read_to = (!used_to.is_null()).then(|| used_to.elements().to_vec());
            let fits = read_to.as_ref().is_none_or(|position| position.len() == branch.order.len());
            fits.then_some((read_to, used_to))
                .ok_or_else(|| ExecutionError::bad_call("cursor", "it belongs to another read"))
        };
        let starts = branches.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
        let start =
            |(plan, (read_to, used_to))| Branch { plan, rows: VecDeque::new(), read_to, used_to, is_spent: false };
        let mut branches = Vec::from_iter(branches.iter().map(|branch| &**branch).zip(starts).map(start));

        let (mut tuples, mut last) = (Vec::new(), cursor.map(<[Value]>::to_vec));
        while tuples.len() < limit {
            // The last record of the page before may come again.
            let wanted = limit - tuples.len() + usize::from(last.is_some());
            let empty = branches.iter_mut().filter(|branch| branch.rows.is_empty() && !branch.is_spent);
            let fills = Vec::from_iter(empty.map(|branch| Box::pin(branch.fill(self, scope, wanted)) as Task<'_, ()>));
            if !all(fills).await?.is_empty() {
                continue;
            }
            let heads = branches.iter_mut().filter(|branch| !branch.rows.is_empty());
            let Some(first) = heads.min_by(|a, b| compare(order, &a.rows[0].1, &b.rows[0].1)) else { break };
            let Some((position, mut tuple)) = first.rows.pop_front() else { break };
            first.used_to = Value::List(position);
            if last.as_ref().is_none_or(|last| is_after(order, &tuple, last)) {
                last = Some(cells(order.iter().map(|(cell, _)| *cell), &tuple));
                tuple.push(Value::List(branches.iter().map(|branch| branch.used_to.clone()).collect()));
                tuples.push(tuple);
            }
        }
        Ok(tuples)
    }
}
