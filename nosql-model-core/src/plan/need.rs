//! What a write has to know about a record and its relatives, and the read that finds it out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Planned;
use crate::model::{EntityId, FieldId, Hop, Include, KeyPart, Model, Path, Query};
use crate::structure::is_perishable;

/// Fields of a record, and all its relatives along some hops, with what is needed of those. Keys are implied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Need {
    pub(crate) fields: BTreeSet<FieldId>,
    pub(crate) hops: BTreeMap<Hop, Need>,
    /// Whether it matters that the record has not expired, even if only its key is needed.
    pub(crate) alive: bool,
}

impl Need {
    pub(crate) fn of<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Self {
        let mut need = Need::default();
        paths.into_iter().for_each(|path| _ = need.at(&path.hops).fields.insert(path.field));
        need
    }

    pub(crate) fn at(&mut self, route: &[Hop]) -> &mut Need {
        route.iter().fold(self, |need, hop| need.hops.entry(*hop).or_default())
    }

    pub(crate) fn merge(&mut self, other: &Need) {
        self.fields.extend(&other.fields);
        self.alive |= other.alive;
        other.hops.iter().for_each(|(hop, need)| self.hops.entry(*hop).or_default().merge(need));
    }

    /// This need as seen from the start of `route`.
    pub(crate) fn under(&self, route: &[Hop]) -> Need {
        let mut outer = Need::default();
        outer.at(route).merge(self);
        outer
    }

    /// This need as seen from one record at the end of `route`, leaving out that record's siblings.
    pub(crate) fn rerooted(self, route: &[Hop]) -> Need {
        route.iter().fold(self, |mut above, hop| {
            let mut below = above.hops.remove(hop).unwrap_or_default();
            below.at(&[hop.reversed()]).merge(&above);
            below
        })
    }

    /// Marks every record in it as one that must not have expired.
    pub(crate) fn living(mut self) -> Need {
        self.alive = true;
        self.hops = self.hops.into_iter().map(|(hop, need)| (hop, need.living())).collect();
        self
    }

    /// Marks the records along `route` as ones that must not have expired.
    pub(crate) fn living_along(mut self, route: &[Hop]) -> Need {
        (1..=route.len()).for_each(|end| self.at(&route[..end]).alive = true);
        self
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

    /// Whether the key of a record of `entity` tells it all.
    pub(crate) fn follows_from_key(&self, model: &Model, entity: EntityId) -> bool {
        let in_key = |part| model[entity].key_parts.contains(&part);
        self.fields.iter().all(|field| in_key(KeyPart::Field(*field)))
            && self.hops.iter().all(|(hop, need)| {
                in_key(KeyPart::Reference(*hop))
                    && need.follows_from_key(model, model.target(*hop))
                    && !(need.alive && is_perishable(model, *hop))
            })
    }

    /// The query that reads it, and how to take in that query's rows.
    pub(crate) fn query(&self, model: &Model, entity: EntityId) -> (Query, Intake) {
        self.folded(model).unfolded_query(model, entity)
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

/// Where in a query's row the facts about one record are.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Intake {
    pub(crate) entity: EntityId,
    pub(crate) key: Vec<usize>,
    pub(crate) fields: Vec<(FieldId, usize)>,
    /// To-one relatives in the same row.
    pub(crate) selected: Vec<(Hop, Intake)>,
    /// Relatives in rows of their own, by the number of the include.
    pub(crate) included: Vec<(Hop, usize, Intake)>,
}

/// A read that a write makes for itself.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub(crate) planned: Arc<Planned>,
    /// The outer values that take a record's key.
    pub(crate) outer: Vec<u32>,
    pub(crate) intake: Intake,
}

impl Intake {
    /// How many includes its query has.
    pub(crate) fn includes(&self) -> usize {
        self.included.len() + self.selected.iter().map(|(_, nested)| nested.includes()).sum::<usize>()
    }
}
