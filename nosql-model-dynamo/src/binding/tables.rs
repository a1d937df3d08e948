//! Which item types share a table.

use std::collections::BTreeMap;

use nosql_model_core::model::{EntityId, Model, Query};
use nosql_model_core::structure::StructureId;

use super::names::Names;
use super::{Inputs, names};
use crate::Tables;

/// Each table's name and item types.
pub(super) fn group(inputs: Inputs<'_>) -> Vec<(String, Vec<StructureId>)> {
    let (schema, model) = (inputs.schema, inputs.schema.model());
    let items = || schema.structures().filter(|(_, structure)| structure.base.is_none());
    if inputs.backend.options.tables == Tables::Single {
        return vec![(names::table(model.name()), items().map(|(id, _)| id).collect())];
    }

    let mut ties = Vec::new();
    for (_, structure) in items() {
        ties.extend(structure.shape.partition_owner(model).map(|owner| (owner, structure.shape.entity)));
    }
    model.reads().iter().for_each(|read| read_together(model, &read.query, &mut ties));
    // Each group is led, and named, by an entity that others are gathered under.
    let mut leaders: Vec<EntityId> = model.entities().map(|(id, _)| id).collect();
    for (first, second) in ties {
        let (kept, merged) = (leaders[first.index()], leaders[second.index()]);
        leaders.iter_mut().filter(|leader| **leader == merged).for_each(|leader| *leader = kept);
    }
    let mut groups: BTreeMap<EntityId, Vec<StructureId>> = BTreeMap::new();
    for (id, structure) in items() {
        groups.entry(leaders[structure.shape.entity.index()]).or_default().push(id);
    }
    let mut taken = Names::default();
    let name = |leader: EntityId| format!("{}-{}", model.name(), names::prefix(&model[leader].name).to_lowercase());
    groups.into_iter().map(|(leader, members)| (taken.claim(&names::table(&name(leader))), members)).collect()
}

/// Ties a query's entity to those whose records it returns beside its own. A selected key is only a reference.
fn read_together(model: &Model, query: &Query, ties: &mut Vec<(EntityId, EntityId)>) {
    let record = model.record_paths(query.entity);
    let relatives = query.select.iter().filter(|path| !record.contains(path));
    ties.extend(relatives.map(|path| (query.entity, model[path.field].entity)));
    for include in &query.includes {
        ties.push((query.entity, include.query.entity));
        read_together(model, &include.query, ties);
    }
}
