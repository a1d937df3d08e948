//! Finding the cheapest plan for a request among the views of a catalog.

mod bands;
mod carried;
mod combined;
mod distinct;
mod estimate;
mod intersection;
mod joins;
mod key;
mod leftover;
mod lookups;
mod order;
mod request;
mod rows;
mod stages;
mod totals;

use std::cmp::Ordering;
use std::sync::Arc;

use super::cache::PlanCache;
use super::catalog::ViewRef;
use super::{Catalog, CatalogKey, Planner};
use crate::model::{Condition, Hop, Query, Test};
use crate::storage::structure::{Form, Role};
pub(crate) use bands::ranked;
pub(crate) use estimate::{JoinFlow, LookupEstimate, PlanEstimate, PlannedRead, RowFlow, RowsPerRead, StoredFlow};
use key::{KeyMatch, match_key};
pub(crate) use request::{Freshness, PlanRequest, beyond};
use stages::{Driver, Origin, Stored};
pub(crate) use totals::{ranking_total, totals_for};

impl Planner<'_> {
    /// The better plan is the lesser. One that scans is worse, whatever it costs.
    pub(super) fn compare(&self, a: &PlannedRead, b: &PlannedRead) -> Ordering {
        b.estimate.scanned.is_empty().cmp(&a.estimate.scanned.is_empty()).then(a.price.total_cmp(&b.price))
    }

    fn cheapest(&self, plans: impl IntoIterator<Item = Arc<PlannedRead>>) -> Option<Arc<PlannedRead>> {
        plans.into_iter().min_by(|a, b| self.compare(a, b))
    }

    pub(super) fn best(&self, catalog: &Catalog, request: &PlanRequest, cache: &PlanCache) -> Option<Arc<PlannedRead>> {
        if request.has_variants {
            return self.with_variants(catalog, request);
        }
        let best = self.or_union(catalog, request, self.whole(catalog, request, cache));
        self.cheapest(
            best.into_iter()
                .chain(self.by_directory(catalog, request))
                .chain(self.by_bands(catalog, request))
                .chain(self.by_intersection(catalog, request)),
        )
    }

    /// Tries a key first, then a driver, and a scan last. A key that leaves nothing to filter ends the search: a driver
    /// would read the same rows, and its own besides.
    fn whole(&self, catalog: &Catalog, request: &PlanRequest, cache: &PlanCache) -> Option<Arc<PlannedRead>> {
        let direct = self.by_key(catalog, request, None, cache);
        let is_plain = |planned: &Arc<PlannedRead>| {
            planned.estimate.scanned.is_empty() && planned.plan.filter.is_empty() && planned.plan.choices.is_empty()
        };
        if request.counter.is_some() || direct.as_ref().is_some_and(is_plain) {
            return direct;
        }
        let mut hops: Vec<Hop> = first_hops(request).collect();
        hops.sort_unstable();
        hops.dedup();
        let driven = hops.into_iter().filter_map(|hop| self.driven(catalog, request, hop));
        let best = self.cheapest(direct.into_iter().chain(driven));
        // Where the engine can't scan, a walk of a whole list is the only plan that runs.
        let is_final = |planned: &Arc<PlannedRead>| {
            planned.estimate.scanned.is_empty() || !self.engine.profile().capabilities.scans
        };
        if !self.scans || best.as_ref().is_some_and(is_final) {
            return best;
        }
        let catalog_keys =
            first_hops(request).map(CatalogKey::Via).chain([CatalogKey::Scannable(request.query.entity)]);
        let homes = self.views(catalog, request, catalog_keys).filter(|(entry, _)| entry.structure.role == Role::Home);
        let scans = homes.filter_map(|(entry, view)| {
            let key = KeyMatch::scan(request.query.conditions.len());
            self.plan_on(catalog, request, &entry.views[*view], Origin::Stored(Stored { entry, key, driver: None }))
                .map(Arc::new)
        });
        self.cheapest(best.into_iter().chain(scans))
    }

    /// The views under `catalog_keys` that have all of a request's records, homes first.
    fn views<'c>(
        &self,
        catalog: &'c Catalog,
        request: &PlanRequest,
        catalog_keys: impl Iterator<Item = CatalogKey> + Clone,
    ) -> std::vec::IntoIter<&'c ViewRef> {
        self.record_dependency(catalog_keys.clone());
        let views = catalog_keys.flat_map(|catalog_key| catalog.views(catalog_key));
        let mut views: Vec<_> = views
            .filter(|(entry, view)| {
                let is_home = entry.structure.role == Role::Home && !entry.structure.counter;
                (is_home || !request.at_home)
                    && (request.raw || !entry.structure.unread)
                    && (request.bears_worker || entry.structure.shape.form != Form::Recounted)
                    && entry.views[*view].has_all(self.model, request)
            })
            .collect();
        views.sort_by_key(|(entry, view)| (&entry.precedence, entry.id, *view));
        views.dedup_by_key(|(entry, view)| (entry.id, *view));
        views.into_iter()
    }

    /// The best plan on a view whose key the request can give, or that can be read from end to end.
    fn by_key(
        &self,
        catalog: &Catalog,
        request: &PlanRequest,
        driver: Option<&Driver>,
        cache: &PlanCache,
    ) -> Option<Arc<PlannedRead>> {
        let (entity, conditions) = (request.query.entity, &request.query.conditions);
        let plan = |(entry, at): &ViewRef| {
            let view = &entry.views[*at];
            if request.freshness == Freshness::Strong && entry.index.is_some_and(|index| index.lags) {
                return None;
            }
            self.cached(catalog, cache, Some((entry.id, *at)), || {
                let key = match_key(self, catalog, request, entry, view)?;
                self.plan_on(catalog, request, view, Origin::Stored(Stored { entry, key, driver })).map(Arc::new)
            })
        };
        let keyed = conditions.iter().map(|condition| CatalogKey::Keyed(entity, condition.term.path.field));
        let catalog_keys =
            keyed.clone().chain(first_hops(request).map(CatalogKey::Via)).chain([CatalogKey::Unkeyed(entity)]);
        let best = self.cheapest(self.views(catalog, request, catalog_keys).filter_map(plan));

        // To walk a structure in search of a given value is to scan it.
        let seeks = |c: &Condition| !c.is_constant() && c.seeks();
        if conditions.iter().any(seeks) && best.as_ref().is_some_and(|planned| planned.estimate.scanned.is_empty()) {
            return best;
        }
        let is_new = |(entry, view): &&ViewRef| {
            let leading = entry.views[*view].columns[0].term().map(|term| CatalogKey::Keyed(entity, term.path.field));
            leading.is_some_and(|leading| keyed.clone().all(|catalog_key| catalog_key != leading))
        };
        let walked = self.views(catalog, request, [CatalogKey::Walkable(entity)].into_iter()).filter(is_new);
        self.cheapest(best.into_iter().chain(walked.filter_map(plan)))
    }

    /// A plan that first finds the relatives along `hop` that meet their conditions, then their records.
    fn driven(&self, catalog: &Catalog, request: &PlanRequest, hop: Hop) -> Option<Arc<PlannedRead>> {
        let model = self.model;
        let target = model.target(hop);
        let conditions = beyond(&request.query.conditions, &[hop]);
        let needs_relative = model.is_many(hop) || conditions.iter().any(|condition| condition.test != Test::IsNull);
        // A row names its parent, or the other end of its link. A child has to give its parent's key instead.
        let names_key = !hop.forward || model.is_link(hop);
        let says_more = |condition: &Condition| !names_key || !model[target].key.contains(&condition.term.path);
        let is_outer = conditions.iter().any(|condition| condition.is_correlated());
        if is_outer || !needs_relative || !conditions.iter().any(says_more) || request.ties.contains(&hop) {
            return None;
        }
        let mut outer = request.clone();
        outer.query.conditions.retain(|condition| condition.term.path.hops.first() != Some(&hop));
        let (select, values) = if names_key {
            outer.ties.push(hop);
            (model[target].key.clone(), outer.bind(model.reference(hop)))
        } else {
            (model.reference(hop.reversed()), outer.bind(model[request.query.entity].key.clone()))
        };
        let keys = request.nested(Query { conditions, select, ..Query::of(target) });
        let planned = self.plan(catalog, &PlanRequest { selects_key: true, ..keys })?;
        // Its scans would have the search index the driver, where a structure for the whole request may be better.
        let driver = planned.estimate.scanned.is_empty().then_some(Driver { planned, values })?;
        self.by_key(catalog, &outer, Some(&driver), &PlanCache::default())
    }
}

fn first_hops(request: &PlanRequest) -> impl Iterator<Item = Hop> + Clone {
    request.query.conditions.iter().filter_map(|condition| condition.term.path.hops.first().copied())
}
