//! What rules are told of each plan.

use super::Assessment;
use crate::design::Access;
use crate::design::rule::{LookupSummary, PlanSummary, UnguardedReads};
use crate::model::{Action, Change, KeyPart, Model, Read, Write};
use crate::plan::Intake;
use crate::planner::{Catalog, EffectKind, Freshness, Goal, Planner, Reach, Timing, WritePlan};
use crate::storage::profile::Transactions;
use crate::storage::structure::StructureId;

/// Those of the reads, then the writes, then the loaders.
pub(crate) fn plan_summaries(planner: &Planner<'_>, catalog: &Catalog, assessment: &Assessment) -> Vec<PlanSummary> {
    let model = planner.model;
    let reads = model.reads().iter().zip(&assessment.reads).map(|(read, planned)| {
        let reach = planned.as_ref().map(|planned| &planned.reach);
        PlanSummary {
            lagging_index: lagging_index(planner, catalog, read, reach),
            ..summary(planner, &read.name, reach)
        }
    });
    let loaders = model.loaders();
    let writes = model.writes().iter().chain(&loaders).zip(&assessment.writes).map(|(write, plan)| PlanSummary {
        not_atomic: plan.as_ref().and_then(|plan| plan.protocol.split.clone()),
        misses_taken_key: catalog.hides_taken_key(model, write),
        unguarded: plan.as_ref().map(|plan| UnguardedReads::of(planner, write, plan)).unwrap_or_default(),
        ..summary(planner, &write.name, plan.as_ref().map(|plan| &plan.reach))
    });
    reads.chain(writes).collect()
}

fn summary(planner: &Planner<'_>, name: &str, reach: Option<&Reach>) -> PlanSummary {
    let lookups = reach.iter().flat_map(|reach| &reach.touches).map(|touch| LookupSummary {
        structure: touch.prepared.id,
        access: touch.access,
        requests: touch.requests(planner.engine),
        rows: touch.rows,
        is_joined: touch.is_joined,
    });
    PlanSummary { name: name.to_owned(), is_served: reach.is_some(), lookups: lookups.collect(), ..Default::default() }
}

fn lagging_index(planner: &Planner<'_>, catalog: &Catalog, read: &Read, reach: Option<&Reach>) -> Option<StructureId> {
    let (goal, access) = (Goal::of_read(read, planner.engine.profile()), reach.map_or(Access::Unserved, Reach::access));
    (goal.freshness == Freshness::Strong && access >= Access::Scan).then_some(())?;
    let lagging = planner.plan(catalog, &Goal { freshness: Freshness::Eventual, ..goal })?;
    let index = lagging.reach.touches.iter().find(|touch| touch.prepared.index.is_some_and(|index| index.lags))?;
    (lagging.reach.access() < access).then_some(index.prepared.id)
}

impl UnguardedReads {
    fn of(planner: &Planner<'_>, write: &Write, plan: &WritePlan) -> Self {
        let has_consequences = plan.structures.len() > 1
            || plan.effects.iter().any(|effect| effect.columns.len() > 1 || effect.kind != EffectKind::Update);
        if !has_consequences {
            return Self::default();
        }
        let model = planner.model;
        let guards_freely = planner.engine.profile().capabilities.transactions != Transactions::Unguarded;
        // A guard covers a record's values only as far as their consequences share its commit.
        let is_whole = plan.effects.iter().all(|effect| {
            effect.is_in_commit() || effect.timing == Timing::Essential || effect.prepared.structure.shape.grouped
        });
        let is_guarded = |action: &Action| is_whole && (guards_freely || action.must_be_guarded());
        let is_link = matches!(write.action.change, Change::Link(_) | Change::Unlink(_));
        let mut learned = Self { own_link: !guards_freely && !plan.probes.is_empty(), ..Self::default() };
        plan.target.iter().for_each(|target| learned.add(model, &target.intake, is_guarded(&write.action) && !is_link));
        for ((index, hop), seed) in &plan.seeds {
            let Some(naming) = write.actions().nth(*index) else { continue };
            // A named record that another action changes is guarded as the written one is.
            let route = [&naming.route[..], &[*hop]].concat();
            let changes = |action: &&Action| {
                action.route == route && matches!(action.change, Change::Update { .. } | Change::Delete)
            };
            learned.add(model, &seed.intake, write.also.iter().filter(changes).any(is_guarded));
        }
        learned
    }

    fn add(&mut self, model: &Model, intake: &Intake, is_guarded: bool) {
        let held = intake.selected.iter().filter(|(hop, _)| model.holds(*hop));
        let references = held.map(|(hop, _)| KeyPart::Reference(*hop));
        let own = intake.fields.iter().map(|(field, _)| KeyPart::Field(*field)).chain(references);
        self.values.extend(own.filter(|_| !is_guarded).map(|part| (intake.entity, part)));
        self.relatives.extend(intake.included.iter().map(|(hop, ..)| *hop));
        let selected = intake.selected.iter().map(|(_, nested)| nested);
        for nested in selected.chain(intake.included.iter().map(|(_, _, nested)| nested)) {
            self.add(model, nested, false);
        }
    }
}
