//! What rules are told of each plan.

use super::Assessment;
use crate::design::Access;
use crate::design::rule::{LookupSummary, PlanSummary, UnguardedReads};
use crate::model::{Action, Change, KeyPart, Model, Read, Write};
use crate::plan::RowMapping;
use crate::planner::{Catalog, EffectKind, Freshness, PlanEstimate, PlanRequest, PlannedWrite, Planner, Timing};
use crate::storage::profile::Transactions;
use crate::storage::structure::StructureId;

/// Those of the reads, then the writes, then the loaders.
pub(crate) fn plan_summaries(planner: &Planner<'_>, catalog: &Catalog, assessment: &Assessment) -> Vec<PlanSummary> {
    let model = planner.model;
    let reads = model.reads().iter().zip(&assessment.reads).map(|(read, planned)| {
        let estimate = planned.as_ref().map(|planned| &planned.estimate);
        PlanSummary {
            lagging_index: lagging_index(planner, catalog, read, estimate),
            ..summary(planner, &read.name, estimate)
        }
    });
    let loaders = model.loaders();
    let writes = model.writes().iter().chain(&loaders).zip(&assessment.writes).map(|(write, plan)| PlanSummary {
        not_atomic: plan.as_ref().and_then(|plan| plan.schedule.split.clone()),
        misses_taken_key: catalog.hides_taken_key(model, write),
        unguarded: plan.as_ref().map(|plan| UnguardedReads::of(planner, write, plan)).unwrap_or_default(),
        ..summary(planner, &write.name, plan.as_ref().map(|plan| &plan.estimate))
    });
    reads.chain(writes).collect()
}

fn summary(planner: &Planner<'_>, name: &str, estimate: Option<&PlanEstimate>) -> PlanSummary {
    let lookups = estimate.iter().flat_map(|estimate| &estimate.lookups).map(|lookup| LookupSummary {
        structure: lookup.entry.id,
        access: lookup.access,
        requests: lookup.requests(planner.engine),
        rows: lookup.rows,
        is_joined: lookup.is_joined,
    });
    PlanSummary {
        name: name.to_owned(),
        is_served: estimate.is_some(),
        lookups: lookups.collect(),
        ..Default::default()
    }
}

fn lagging_index(
    planner: &Planner<'_>,
    catalog: &Catalog,
    read: &Read,
    estimate: Option<&PlanEstimate>,
) -> Option<StructureId> {
    let (request, access) =
        (PlanRequest::of_read(read, planner.engine.profile()), estimate.map_or(Access::Unserved, PlanEstimate::access));
    (request.freshness == Freshness::Strong && access >= Access::Scan).then_some(())?;
    let lagging = planner.plan(catalog, &PlanRequest { freshness: Freshness::Eventual, ..request })?;
    let index = lagging.estimate.lookups.iter().find(|lookup| lookup.entry.index.is_some_and(|index| index.lags))?;
    (lagging.estimate.access() < access).then_some(index.entry.id)
}

impl UnguardedReads {
    fn of(planner: &Planner<'_>, write: &Write, plan: &PlannedWrite) -> Self {
        let has_consequences = plan.structures.len() > 1
            || plan.effects.iter().any(|effect| effect.columns.len() > 1 || effect.kind != EffectKind::Update);
        if !has_consequences {
            return Self::default();
        }
        let model = planner.model;
        let guards_freely = planner.engine.profile().capabilities.transactions != Transactions::Unguarded;
        // A guard covers a record's values only as far as their consequences share its commit.
        let is_whole = plan.effects.iter().all(|effect| {
            effect.is_in_commit() || effect.timing == Timing::Essential || effect.entry.structure.shape.grouped
        });
        let is_guarded = |action: &Action| is_whole && (guards_freely || action.must_be_guarded());
        let is_link = matches!(write.action.change, Change::Link(_) | Change::Unlink(_));
        let mut learned = Self { own_link: !guards_freely && !plan.probes.is_empty(), ..Self::default() };
        plan.target
            .iter()
            .for_each(|target| learned.add(model, &target.mapping, is_guarded(&write.action) && !is_link));
        for ((index, hop), seed) in &plan.seeds {
            let Some(naming) = write.actions().nth(*index) else { continue };
            // A named record that another action changes is guarded as the written one is.
            let route = [&naming.route[..], &[*hop]].concat();
            let changes = |action: &&Action| {
                action.route == route && matches!(action.change, Change::Update { .. } | Change::Delete)
            };
            learned.add(model, &seed.mapping, write.also.iter().filter(changes).any(is_guarded));
        }
        learned
    }

    fn add(&mut self, model: &Model, mapping: &RowMapping, is_guarded: bool) {
        let held = mapping.selected.iter().filter(|(hop, _)| model.holds(*hop));
        let references = held.map(|(hop, _)| KeyPart::Reference(*hop));
        let own = mapping.fields.iter().map(|(field, _)| KeyPart::Field(*field)).chain(references);
        self.values.extend(own.filter(|_| !is_guarded).map(|part| (mapping.entity, part)));
        self.relatives.extend(mapping.included.iter().map(|(hop, ..)| *hop));
        let selected = mapping.selected.iter().map(|(_, nested)| nested);
        for nested in selected.chain(mapping.included.iter().map(|(_, _, nested)| nested)) {
            self.add(model, nested, false);
        }
    }
}
