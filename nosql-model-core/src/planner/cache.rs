//! The planner, and its cache of plans and of what each depends on.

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

/// A value, with the signature of each catalog key that making it depended on.
struct Cached<Tag, T> {
    tag: Tag,
    depends_on: Vec<(CatalogKey, u64)>,
    value: T,
}

/// Values that were made from a catalog, most recently used first. The search keeps coming back to catalogs that are
/// alike in all that one value depends on.
pub(crate) struct Cache<Tag, T>(RefCell<VecDeque<Cached<Tag, T>>>);

impl<Tag, T> Default for Cache<Tag, T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

/// The plans for one request, by the structure and view that each starts from; none for the best of all.
pub(super) type PlanCache = Cache<Option<(StructureId, usize)>, Option<Arc<PlannedRead>>>;

/// The values in one cache. Each look-up goes through them in turn, so they have to be few.
const VALUES_KEPT: usize = 48;

pub(crate) struct Planner<'a> {
    pub(crate) model: &'a Model,
    pub(crate) statistics: &'a Statistics<'a>,
    pub(crate) engine: &'a dyn Engine,
    cost: &'a dyn CostPolicy,
    /// Whether it may plan a scan. The search lets it even where the engine has none, to learn what is missing.
    pub(super) scans: bool,
    caches: RefCell<FxHashMap<PlanRequest, Rc<PlanCache>>>,
    /// For each plan that is being made, outermost first, what it depends on so far.
    dependencies: RefCell<Vec<Vec<CatalogKey>>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(statistics: &'a Statistics<'a>, engine: &'a dyn Engine, cost: &'a dyn CostPolicy) -> Self {
        let (model, scans) = (statistics.model, engine.profile().capabilities.scans);
        Self { model, statistics, engine, cost, scans, caches: RefCell::default(), dependencies: RefCell::default() }
    }

    /// A planner like this one, for another model.
    pub(crate) fn for_statistics(&self, statistics: &'a Statistics<'a>) -> Self {
        Self::new(statistics, self.engine, self.cost)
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

    /// What `make` gives, unless it was made before under this tag, and nothing that it depends on has changed.
    pub(crate) fn cached<Tag: PartialEq, T: Clone>(
        &self,
        catalog: &Catalog,
        cache: &Cache<Tag, T>,
        tag: Tag,
        make: impl FnOnce() -> T,
    ) -> T {
        let holds = |known: &Cached<Tag, T>| {
            known.tag == tag && known.depends_on.iter().all(|(key, was)| catalog.signature(*key) == *was)
        };
        let at = cache.0.borrow().iter().position(holds);
        let known = at.and_then(|at| cache.0.borrow_mut().remove(at)).unwrap_or_else(|| {
            let (value, keys) = self.with_dependencies(make);
            Cached { tag, depends_on: keys.into_iter().map(|key| (key, catalog.signature(key))).collect(), value }
        });
        self.record_dependency(known.depends_on.iter().map(|(key, _)| *key));
        let (value, mut cache) = (known.value.clone(), cache.0.borrow_mut());
        cache.truncate(VALUES_KEPT - 1);
        cache.push_front(known);
        value
    }

    /// What `make` gives, and the catalog keys that it depends on, sorted.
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
