//! What the executor needs of each pattern's plan, without the estimates that chose it. It can be saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::backend::Engine;
use crate::estimate::Statistics;
use crate::model::{EntityId, Hop, Write};
use crate::plan::{Catalog, Context, Goal, Intake, Planner, QueryPlan, WritePlan};
use crate::policy::CostPolicy;
use crate::structure::StructureId;

/// The version of saved plans. Raise it when their shape or meaning changes, or when the planner made wrong ones:
/// a saved layout is then planned again.
pub(crate) const PLAN_VERSION: u32 = 1;

/// The plans of the patterns that a layout serves.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plans {
    pub(super) reads: BTreeMap<String, Arc<QueryPlan>>,
    pub(super) writes: BTreeMap<String, Procedure>,
    pub(super) refreshes: BTreeMap<EntityId, Procedure>,
}

/// A [`WritePlan`], whose fields these are.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Procedure {
    pub(super) target: Option<Inquiry>,
    pub(super) holders: Option<Inquiry>,
    pub(super) seeds: Vec<((usize, Hop), Inquiry)>,
    pub(super) probes: Vec<(usize, Inquiry)>,
    pub(super) vacancies: Vec<(EntityId, Inquiry)>,
    pub(super) refills: Vec<((StructureId, Vec<usize>), Inquiry)>,
    pub(super) structures: BTreeMap<StructureId, bool>,
    pub(super) added: Vec<usize>,
    /// Whether it learns anything from a structure that is kept up, but not meant to be read.
    pub(super) reads_unread: bool,
}

/// A read that a write makes: a [`Context`].
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Inquiry {
    pub(super) plan: Arc<QueryPlan>,
    pub(super) outer: Vec<u32>,
    pub(super) intake: Intake,
}

impl Plans {
    pub(super) fn new(
        statistics: &Statistics<'_>,
        catalog: &Catalog,
        engine: &dyn Engine,
        cost: &dyn CostPolicy,
    ) -> Self {
        let (model, planner) = (statistics.model, Planner::new(statistics, engine, cost));
        let reads = model.reads().iter().filter_map(|read| {
            Some((read.name.clone(), planner.plan(catalog, &Goal::of_read(read, engine.profile()))?.plan.clone()))
        });
        let write = |write: Write| Some((Procedure::of(&*planner.plan_write(catalog, &write)?), write.name));
        let writes = model.writes().iter().cloned().chain(model.loaders()).filter_map(write);
        let refresh = |entity| Some((entity, Procedure::of(&planner.plan_refresh(catalog, entity)?)));
        Self {
            reads: reads.collect(),
            writes: writes.map(|(procedure, name)| (name, procedure)).collect(),
            refreshes: catalog.streamed.iter().map(|field| model[*field].entity).filter_map(refresh).collect(),
        }
    }
}

impl Procedure {
    fn of(plan: &WritePlan) -> Self {
        fn each<Key: Clone>(contexts: &BTreeMap<Key, Context>) -> Vec<(Key, Inquiry)> {
            contexts.iter().map(|(key, context)| (key.clone(), Inquiry::of(context))).collect()
        }
        let contexts = plan.parts().flat_map(|(part, _)| part.contexts());
        let mut touches = contexts.flat_map(|context| &context.planned.reach.touches);
        Self {
            target: plan.target.as_ref().map(Inquiry::of),
            holders: plan.holders.as_ref().map(Inquiry::of),
            seeds: each(&plan.seeds),
            probes: each(&plan.probes),
            vacancies: each(&plan.vacancies),
            refills: each(&plan.refills),
            structures: plan.structures.clone(),
            added: plan.added.clone(),
            reads_unread: touches.any(|touch| touch.prepared.structure.unread),
        }
    }
}

impl Inquiry {
    fn of(context: &Context) -> Self {
        Self { plan: context.planned.plan.clone(), outer: context.outer.clone(), intake: context.intake.clone() }
    }

    pub(super) fn find<'i, Key: PartialEq>(inquiries: &'i [(Key, Self)], wanted: &Key) -> Option<&'i Self> {
        inquiries.iter().find(|(key, _)| key == wanted).map(|(_, inquiry)| inquiry)
    }
}
