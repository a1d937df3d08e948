//! The planner, and its memory of plans and of what each depends on.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::policy::CostPolicy;
use super::{Catalog, CatalogKey, PlanRequest, PlannedRead};
use crate::estimate::{Statistics, Work};
use crate::model::Model;
use crate::storage::engine::Engine;
use crate::storage::structure::StructureId;

/// A plan, with the signature of each catalog key that making it consulted.
struct CachedPlan {
    /// The structure and view that it starts from; none for the best of all.
    view: Option<(StructureId, usize)>,
    depends_on: Vec<(CatalogKey, u64)>,
    plan: Option<Arc<PlannedRead>>,
}

/// The plans for one request, most recently used first.
#[derive(Default)]
pub(super) struct PlanCache(RefCell<VecDeque<CachedPlan>>);

/// Enough for a few views, in the search's current layout and in a trial.
const PLANS_KEPT: usize = 16;

pub(crate) struct Planner<'a> {
    pub(crate) model: &'a Model,
    pub(crate) statistics: &'a Statistics<'a>,
    pub(crate) engine: &'a dyn Engine,
    cost: &'a dyn CostPolicy,
    /// Whether it may plan a scan. The search lets it even where the engine has none, to learn what is missing.
    pub(super) scans: bool,
    caches: RefCell<FxHashMap<PlanRequest, Rc<PlanCache>>>,
    /// For each plan that is being made, outermost first, what it has consulted so far.
    dependencies: RefCell<Vec<Vec<CatalogKey>>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(statistics: &'a Statistics<'a>, engine: &'a dyn Engine, cost: &'a dyn CostPolicy) -> Self {
        let (model, scans) = (statistics.model, engine.profile().capabilities.scans);
        Self { model, statistics, engine, cost, scans, caches: RefCell::default(), dependencies: RefCell::default() }
    }

    pub(crate) fn allowing_scans(self) -> Self {
        Self { scans: true, ..self }
    }

    pub(crate) fn price(&self, work: &Work) -> f64 {
        self.cost.price(work, &self.engine.profile().weights)
    }

    pub(crate) fn plan(&self, catalog: &Catalog, request: &PlanRequest) -> Option<Arc<PlannedRead>> {
        let known = self.caches.borrow().get(request).cloned();
        let cache = known.unwrap_or_else(|| self.caches.borrow_mut().entry(request.clone()).or_default().clone());
        self.cached(catalog, &cache, None, || self.best(catalog, request, &cache))
    }

    /// What `make` gives, unless it was made before and nothing that it consulted has changed.
    pub(super) fn cached(
        &self,
        catalog: &Catalog,
        cache: &PlanCache,
        view: Option<(StructureId, usize)>,
        make: impl FnOnce() -> Option<Arc<PlannedRead>>,
    ) -> Option<Arc<PlannedRead>> {
        let holds = |known: &CachedPlan| {
            known.view == view
                && known.depends_on.iter().all(|(catalog_key, was)| catalog.signature(*catalog_key) == *was)
        };
        let at = cache.0.borrow().iter().position(holds);
        let known = at.and_then(|at| cache.0.borrow_mut().remove(at)).unwrap_or_else(|| {
            let (plan, catalog_keys) = self.with_dependencies(make);
            let depends_on =
                catalog_keys.into_iter().map(|catalog_key| (catalog_key, catalog.signature(catalog_key))).collect();
            CachedPlan { view, depends_on, plan }
        });
        self.record_dependency(known.depends_on.iter().map(|(catalog_key, _)| *catalog_key));
        let (plan, mut cache) = (known.plan.clone(), cache.0.borrow_mut());
        cache.truncate(PLANS_KEPT - 1);
        cache.push_front(known);
        plan
    }

    /// What `make` gives, and the catalog keys that it consulted, sorted.
    pub(crate) fn with_dependencies<T>(&self, make: impl FnOnce() -> T) -> (T, Vec<CatalogKey>) {
        self.dependencies.borrow_mut().push(Vec::with_capacity(16));
        let made = make();
        let mut catalog_keys = self.dependencies.borrow_mut().pop().unwrap_or_default();
        catalog_keys.sort_unstable();
        catalog_keys.dedup();
        (made, catalog_keys)
    }

    /// Notes that what is being made depends on `catalog_keys`.
    pub(crate) fn record_dependency(&self, catalog_keys: impl IntoIterator<Item = CatalogKey>) {
        if let Some(dependencies) = self.dependencies.borrow_mut().last_mut() {
            dependencies.extend(catalog_keys);
        }
    }

    /// Lets go of the remembered plans, and so of the structures that they name.
    pub(crate) fn forget(&self) {
        self.caches.take();
    }
}
