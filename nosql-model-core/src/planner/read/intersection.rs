//! The records that are in each of several sets, where no one key takes all the conditions.

use std::sync::Arc;

use super::key::{KeyMatch, match_key};
use super::stages::{Origin, Stored};
use super::{PlanRequest, PlannedRead, first_hops};
use crate::model::{Condition, Hop};
use crate::plan::{KeyValue, Method};
use crate::planner::catalog::ViewRef;
use crate::planner::{Catalog, CatalogKey, Planner};
use crate::storage::structure::{Column, Form};

impl Planner<'_> {
    /// A plan on the first set, for what the others leave of the request.
    pub(super) fn by_intersection(&self, catalog: &Catalog, request: &PlanRequest) -> Option<Arc<PlannedRead>> {
        let is_possible = self.engine.profile().capabilities.intersections && request.query.conditions.len() > 1;
        (is_possible && request.apart.is_empty() && request.ties.is_empty()).then_some(())?;
        let (first, key) = self.next_set(catalog, request, None)?;
        let (mut own, mut left) = (request.clone(), without(request, &key));
        let (records, mut within) = (self.statistics.records(request.query.entity).max(1.0), Vec::new());
        let mut matches = first.0.measured.partition_rows.avg;
        while let Some(((set, _), key)) = self.next_set(catalog, &left, Some(first)) {
            let settled = Vec::from_iter(settled(&left, &key).cloned());
            own.query.conditions.retain(|condition| !settled.contains(condition));
            // The sets are taken to be independent.
            matches *= (set.measured.partition_rows.avg / records).min(1.0);
            left = without(&left, &key);
            within.push((set.clone(), key.values));
        }
        own.matches = own.matches.or(Some(matches.ceil() as u64));
        let (entry, view) = (&first.0, &first.0.views[first.1]);
        let again =
            match_key(self, catalog, &own, entry, view).filter(|it| it.values == key.values && !within.is_empty())?;
        let stored = Stored { entry, key: KeyMatch { within, ..again }, driver: None };
        self.plan_on(catalog, &own, view, Origin::Stored(stored)).map(Arc::new)
    }

    /// A set of the records' keys that some conditions name, whose members are stored as those of `like` are.
    fn next_set<'c>(
        &self,
        catalog: &'c Catalog,
        request: &PlanRequest,
        like: Option<&ViewRef>,
    ) -> Option<(&'c ViewRef, KeyMatch)> {
        let (model, entity) = (self.model, request.query.entity);
        let keyed =
            request.query.conditions.iter().map(|condition| CatalogKey::Keyed(entity, condition.term.path.field));
        let members = |(entry, view): &ViewRef| {
            let shape = &entry.structure.shape;
            let paths = entry.views[*view].columns[shape.partition_len..].iter().map(|column| column.path().cloned());
            let forms = Vec::from_iter(shape.sort_key().iter().map(|column: &Column| column.is_legible));
            paths.collect::<Option<Vec<_>>>().map(|paths| (paths, forms, shape.descending.clone()))
        };
        // Conditions along one to-many route are about the same relative, so one set has to take them all.
        let route = |condition: &Condition| -> Vec<Hop> {
            let hops = &condition.term.path.hops;
            hops[..hops.iter().position(|hop| model.is_many(*hop)).map_or(0, |at| at + 1)].to_vec()
        };
        self.views(catalog, request, keyed.chain(first_hops(request).map(CatalogKey::Via))).find_map(
            |found @ (entry, view)| {
                let held = (entry.structure.shape.form == Form::Set).then(|| members(found))??;
                let are_records = held.0.iter().all(|path| model[entity].key.contains(path))
                    && held.0.len() == model[entity].key.len();
                (are_records && like.is_none_or(|like| members(like).as_ref() == Some(&held))).then_some(())?;
                let key = match_key(self, catalog, request, entry, &entry.views[*view])?;
                let is_split = |taken: &Condition| {
                    let left = without(request, &key).query.conditions;
                    !route(taken).is_empty() && left.iter().any(|other| route(other) == route(taken))
                };
                let is_one =
                    key.method == Method::Range && key.values.iter().all(|value| matches!(value, KeyValue::One(_)));
                (is_one
                    && key.periods.is_empty()
                    && key.settled.contains(&true)
                    && !settled(request, &key).any(is_split))
                .then_some((found, key))
            },
        )
    }
}

fn settled<'r>(request: &'r PlanRequest, key: &'r KeyMatch) -> impl Iterator<Item = &'r Condition> {
    request.query.conditions.iter().zip(&key.settled).filter(|(_, is_settled)| **is_settled).map(|(it, _)| it)
}

fn without(request: &PlanRequest, key: &KeyMatch) -> PlanRequest {
    let (mut left, mut settled) = (request.clone(), key.settled.iter());
    left.query.conditions.retain(|_| settled.next() != Some(&true));
    left
}
