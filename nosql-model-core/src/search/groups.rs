//! Splitting a layout into groups that are assembled apart, so that a change touches few structures.
//!
//! An entity is in one group with those that can live inside it. The tables of a many-to-many relationship's links
//! are a group of their own, which depends on where its two ends live.

use std::collections::BTreeMap;

use super::variables::Variable;
use super::{LayoutChange, Maintainer};
use crate::model::{Cardinality, EntityId, Model, RelationshipId};

#[derive(Default)]
pub(super) struct Group {
    /// Positions among the changes that every layout has.
    pub(super) fixed: Vec<usize>,
    /// The variable, option and position of each change that can go into it.
    pub(super) changes: Vec<(usize, usize, usize)>,
    /// The groups of its entities' links.
    pub(super) links: Vec<usize>,
}

/// Groups of entities come before groups of links.
pub(super) struct Groups {
    pub(super) all: Vec<Group>,
    /// The groups that each option of each variable puts a change in.
    pub(super) of_option: Vec<Vec<Vec<usize>>>,
    of_entity: Vec<usize>,
    of_links: BTreeMap<RelationshipId, usize>,
}

impl Groups {
    pub(super) fn new(model: &Model, variables: &[Variable], fixed: &[LayoutChange]) -> Self {
        let mut of_entity: Vec<usize> = (0..model.entities().len()).collect();
        for change in variables.iter().flat_map(|variable| &variable.options).flatten() {
            if let LayoutChange::Inside(hop) = change
                && !model.is_link(*hop)
            {
                let [outer, inner] = [model.source(*hop), model.target(*hop)].map(|entity| of_entity[entity.index()]);
                of_entity.iter_mut().filter(|group| **group == inner).for_each(|group| *group = outer);
            }
        }
        let mut all: Vec<Group> = of_entity.iter().map(|_| Group::default()).collect();
        let mut of_links = BTreeMap::new();
        for (id, relationship) in model.relationships().filter(|(_, found)| found.kind == Cardinality::ManyToMany) {
            let group = all.len();
            all.push(Group::default());
            of_links.insert(id, group);
            for side in [&relationship.from, &relationship.to] {
                all[of_entity[side.entity.index()]].links.push(group);
            }
        }
        let mut groups = Self { all, of_option: Vec::new(), of_entity, of_links };
        for (at, change) in fixed.iter().enumerate() {
            groups.of_change(model, change).into_iter().for_each(|group| groups.all[group].fixed.push(at));
        }
        for (number, variable) in variables.iter().enumerate() {
            let mut of_option = vec![Vec::new(); variable.options.len()];
            for (option, changes) in variable.options.iter().enumerate() {
                for (at, change) in changes.iter().enumerate() {
                    let Some(group) = groups.of_change(model, change) else { continue };
                    groups.all[group].changes.push((number, option, at));
                    of_option[option].push(group);
                }
            }
            groups.of_option.push(of_option);
        }
        groups
    }

    pub(super) fn of_change(&self, model: &Model, change: &LayoutChange) -> Option<usize> {
        let of_entity = |entity: EntityId| self.of_entity[entity.index()];
        Some(match change {
            LayoutChange::Inside(hop) => of_entity(model.source(*hop)),
            LayoutChange::Widen(entity, _) => of_entity(*entity),
            LayoutChange::Counter(definition) | LayoutChange::Derived(definition, Maintainer::EngineFromRecords) => {
                of_entity(definition.entity)
            }
            LayoutChange::Home(definition) | LayoutChange::Derived(definition, _) => {
                definition.link(model).map_or(of_entity(definition.entity), |hop| self.of_links[&hop.relationship])
            }
            LayoutChange::Stream(_) => return None,
        })
    }
}
