//! The reads that a write makes first, to learn what it has to know.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{EntityId, Hop, Include, Model, Path, Query};
use crate::plan::{Intake, Need};
use crate::planner::Planned;
use crate::storage::structure::is_perishable;

/// A read that a write makes for itself.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub(crate) planned: Arc<Planned>,
    /// The outer values that take a record's key.
    pub(crate) outer: Vec<u32>,
    pub(crate) intake: Intake,
}

impl Need {
    /// The query that reads it, and how to take in that query's rows.
    pub(crate) fn query(&self, model: &Model, entity: EntityId) -> (Query, Intake) {
        self.folded(model).unfolded_query(model, entity)
    }

    /// Moves what is needed of a parent by way of its children up to the parent itself.
    fn folded(&self, model: &Model) -> Need {
        let mut folded = Need { hops: BTreeMap::new(), ..self.clone() };
        for (hop, need) in &self.hops {
            let mut need = need.folded(model);
            let parent = if model.holds(hop.reversed()) { need.hops.remove(&hop.reversed()) } else { None };
            folded.at(&[*hop]).merge(&need);
            folded.merge(&parent.unwrap_or_default());
        }
        folded
    }

    fn unfolded_query(&self, model: &Model, entity: EntityId) -> (Query, Intake) {
        let mut query = Query::of(entity);
        let intake = self.select(model, entity, &[], &mut query);
        (query, intake)
    }

    fn select(&self, model: &Model, entity: EntityId, route: &[Hop], query: &mut Query) -> Intake {
        let mut position = |path: Path| {
            query.select.iter().position(|held| *held == path).unwrap_or_else(|| {
                query.select.push(path);
                query.select.len() - 1
            })
        };
        let mut intake = Intake {
            entity,
            key: model[entity].key.iter().map(|path| position(path.under(route))).collect(),
            fields: self.fields.iter().map(|field| (*field, position(Path::own(*field).under(route)))).collect(),
            selected: Vec::new(),
            included: Vec::new(),
        };
        for (hop, need) in &self.hops {
            let (target, route) = (model.target(*hop), [route, &[*hop]].concat());
            // Only a read of the record itself shows that it has expired.
            let checked =
                is_perishable(model, *hop) && (hop.forward || need.alive || !need.follows_from_key(model, target));
            if model.is_many(*hop) || checked {
                let (nested, rows) = need.unfolded_query(model, target);
                intake.included.push((*hop, query.includes.len(), rows));
                query.includes.push(Include { route: route.clone(), query: nested });
            }
            if model.holds(*hop) || !(model.is_many(*hop) || checked) {
                let need = if checked { &Need::default() } else { need };
                intake.selected.push((*hop, need.select(model, target, &route, query)));
            }
        }
        intake
    }
}
