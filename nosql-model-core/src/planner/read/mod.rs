//! Finding the cheapest plan for a goal among the faces of a catalog.

mod estimate;
mod joins;
mod key;
mod order;
mod request;
mod rows;
mod stages;
mod totals;

use std::cmp::Ordering;
use std::sync::Arc;

use super::catalog::Filed;
use super::memory::Memory;
use super::{Catalog, Planner, Topic};
use crate::model::{Condition, Hop, Query, Test};
use crate::storage::structure::Role;
pub(crate) use estimate::{Planned, Reach, Touch};
use key::{KeyMatch, match_key};
pub(crate) use request::{Freshness, Goal, beyond};
use stages::{Driver, Origin};
pub(crate) use totals::totals_for;

impl Planner<'_> {
    /// The better plan is the lesser. One that scans is worse, whatever it costs.
    pub(super) fn compare(&self, a: &Planned, b: &Planned) -> Ordering {
        b.reach.scanned.is_empty().cmp(&a.reach.scanned.is_empty()).then(a.price.total_cmp(&b.price))
    }

    fn cheapest(&self, plans: impl IntoIterator<Item = Arc<Planned>>) -> Option<Arc<Planned>> {
        plans.into_iter().min_by(|a, b| self.compare(a, b))
    }

    pub(super) fn best(&self, catalog: &Catalog, goal: &Goal, memory: &Memory) -> Option<Arc<Planned>> {
        let direct = self.by_key(catalog, goal, None, memory);
        let is_plain = |planned: &Arc<Planned>| planned.reach.scanned.is_empty() && planned.plan.filter.is_empty();
        if goal.counter.is_some() || direct.as_ref().is_some_and(is_plain) {
            return direct;
        }
        let mut hops: Vec<Hop> = first_hops(goal).collect();
        hops.sort_unstable();
        hops.dedup();
        let driven = hops.into_iter().filter_map(|hop| self.driven(catalog, goal, hop));
        let best = self.cheapest(direct.into_iter().chain(driven));
        if !self.scans || best.as_ref().is_some_and(|planned| planned.reach.scanned.is_empty()) {
            return best;
        }
        let topics = first_hops(goal).map(Topic::Via).chain([Topic::Scannable(goal.query.entity)]);
        let homes = self.faces(catalog, goal, topics).filter(|(prepared, _)| prepared.structure.role == Role::Home);
        let scans = homes.filter_map(|(prepared, face)| {
            let key = KeyMatch::scan(goal.query.conditions.len());
            self.stages(catalog, goal, &prepared.faces[*face], Origin::Stored { prepared, key, driver: None })
                .map(Arc::new)
        });
        self.cheapest(best.into_iter().chain(scans))
    }

    /// The faces under `topics` that have all of a goal's records, homes first.
    fn faces<'c>(
        &self,
        catalog: &'c Catalog,
        goal: &Goal,
        topics: impl Iterator<Item = Topic> + Clone,
    ) -> std::vec::IntoIter<&'c Filed> {
        self.consult(topics.clone());
        let filed = topics.flat_map(|topic| catalog.filed(topic));
        let mut faces: Vec<_> = filed
            .filter(|(prepared, face)| {
                (goal.raw || !prepared.structure.unread) && prepared.faces[*face].has_all(self.model, goal)
            })
            .collect();
        faces.sort_by_key(|(prepared, face)| (&prepared.precedence, prepared.id, *face));
        faces.dedup_by_key(|(prepared, face)| (prepared.id, *face));
        faces.into_iter()
    }

    fn by_key(&self, catalog: &Catalog, goal: &Goal, driver: Option<&Driver>, memory: &Memory) -> Option<Arc<Planned>> {
        let (entity, conditions) = (goal.query.entity, &goal.query.conditions);
        let plan = |(prepared, at): &Filed| {
            let face = &prepared.faces[*at];
            if goal.freshness == Freshness::Strong && prepared.index.is_some_and(|index| index.lags) {
                return None;
            }
            self.remembering(catalog, memory, Some((prepared.id, *at)), || {
                let key = match_key(self, catalog, goal, prepared, face)?;
                self.stages(catalog, goal, face, Origin::Stored { prepared, key, driver }).map(Arc::new)
            })
        };
        let keyed = conditions.iter().map(|condition| Topic::Keyed(entity, condition.term.path.field));
        let topics = keyed.clone().chain(first_hops(goal).map(Topic::Via)).chain([Topic::Unkeyed(entity)]);
        let best = self.cheapest(self.faces(catalog, goal, topics).filter_map(plan));

        // To walk a structure in search of a given value is to scan it.
        let seeks = |c: &Condition| !c.is_constant() && (c.pins() || matches!(c.test, Test::In(_) | Test::Contains(_)));
        if conditions.iter().any(seeks) && best.as_ref().is_some_and(|planned| planned.reach.scanned.is_empty()) {
            return best;
        }
        let is_new = |(prepared, face): &&Filed| {
            let leading = prepared.faces[*face].columns[0].term().map(|term| Topic::Keyed(entity, term.path.field));
            leading.is_some_and(|leading| keyed.clone().all(|topic| topic != leading))
        };
        let walked = self.faces(catalog, goal, [Topic::Walkable(entity)].into_iter()).filter(is_new);
        self.cheapest(best.into_iter().chain(walked.filter_map(plan)))
    }

    /// A plan that first finds the relatives along `hop` that meet their conditions, then their records.
    fn driven(&self, catalog: &Catalog, goal: &Goal, hop: Hop) -> Option<Arc<Planned>> {
        let model = self.model;
        let target = model.target(hop);
        let conditions = beyond(&goal.query.conditions, &[hop]);
        let needs_relative = model.is_many(hop) || conditions.iter().any(|condition| condition.test != Test::IsNull);
        let names_key = !hop.forward || model.is_link(hop);
        let says_more = |condition: &Condition| !names_key || !model[target].key.contains(&condition.term.path);
        let is_outer = conditions.iter().any(|condition| condition.is_correlated());
        if is_outer || !needs_relative || !conditions.iter().any(says_more) || goal.ties.contains(&hop) {
            return None;
        }
        let mut outer = goal.clone();
        outer.query.conditions.retain(|condition| condition.term.path.hops.first() != Some(&hop));
        let (select, values) = if names_key {
            outer.ties.push(hop);
            (model[target].key.clone(), outer.bind(model.reference(hop)))
        } else {
            (model.reference(hop.reversed()), outer.bind(model[goal.query.entity].key.clone()))
        };
        let planned = self.plan(catalog, &goal.nested(Query { conditions, select, ..Query::of(target) }))?;
        // Its scans would have the search index the driver, where a structure for the whole goal may be better.
        let driver = planned.reach.scanned.is_empty().then_some(Driver { planned, values })?;
        self.by_key(catalog, &outer, Some(&driver), &Memory::default())
    }
}

fn first_hops(goal: &Goal) -> impl Iterator<Item = Hop> + Clone {
    goal.query.conditions.iter().filter_map(|condition| condition.term.path.hops.first().copied())
}
