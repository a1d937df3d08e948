//! Planning how a worker counts a group again.

use std::sync::Arc;

use super::{Effect, EffectKind, PlannedWrite, Timing, commit_work};
use crate::model::{Aggregate, Function, Query};
use crate::planner::{Catalog, Freshness, PlanRequest, PlannedRead, Planner};
use crate::storage::structure::{Column, Shape, Source, Total};

impl Planner<'_> {
    /// The read of one group's totals from its records' home, which is all that the stream speaks for.
    pub(crate) fn count_group(&self, catalog: &Catalog, totals: &Shape) -> Option<Arc<PlannedRead>> {
        let aggregate = |column: &Column| {
            let function = match &column.source {
                Source::Total(Total::Count) => Function::Count,
                Source::Total(Total::Sum(path)) => Function::Sum(path.clone()),
                Source::Total(Total::Min(path)) => Function::Min(path.clone()),
                Source::Total(Total::Max(path)) => Function::Max(path.clone()),
                _ => return None,
            };
            Some(Aggregate { name: column.name.clone(), function })
        };
        let (key, kept) = totals.columns.split_at(totals.key_len());
        let aggregates = kept.iter().map(aggregate).collect::<Option<_>>()?;
        let query = Query { conditions: totals.filter.clone(), aggregates, ..Query::of(totals.entity) };
        let mut request = PlanRequest { at_home: true, ..PlanRequest::new(query, Freshness::Strong) };
        request.bind(key.iter().filter_map(Column::path).cloned());
        self.plan(catalog, &request).filter(|planned| planned.estimate.scanned.is_empty())
    }

    /// One recount, with how many of them `effect` comes to.
    pub(super) fn plan_recount(&self, catalog: &Catalog, effect: &Effect) -> Option<(PlannedWrite, f64)> {
        let (count, mut plan) = (self.count_group(catalog, &effect.entry.structure.shape)?, PlannedWrite::default());
        for _ in 0..2 {
            plan.lookups_before = plan.estimate.lookups.len();
            plan.estimate.include(&count.estimate, 1.0, false);
            plan.estimate.round_trips += count.estimate.round_trips;
            plan.usual_reads.push((count.clone(), 1.0));
        }
        // It ends only once the group has stood still, so a busy group contends as it does under a guard.
        let put = Effect {
            kind: EffectKind::Put,
            timing: Timing::Deferred,
            rows: 1.0,
            checks_changed_value: true,
            ..effect.clone()
        };
        plan.effects.push(put);
        plan.schedule.work = commit_work(self.engine, catalog, &plan);
        Some((plan, effect.rows))
    }
}
