//! What rules are told of each plan.

use super::Assessment;
use crate::design::Access;
use crate::design::rule::{LookupSummary, PlanSummary};
use crate::model::Read;
use crate::planner::{Catalog, Freshness, Hazard, PlanEstimate, PlanRequest, Planner};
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
        hazard: plan.as_ref().and_then(|plan| plan.gravest_hazard()).map(|hazard| hazard.spell(catalog)),
        lacks_journal: plan.as_ref().and_then(|plan| plan.gravest_hazard()).is_some_and(Hazard::is_curable),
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
        empty_buckets: lookup.empty_buckets,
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
