//! Key prefixes, which decide the structures that share an item collection.

use std::collections::BTreeMap;

use nosql_model_core::model::EntityId;
use nosql_model_core::structure::{Role, StructureId};

use super::names::Names;
use super::{EntryBinding, Inputs, names};

/// The share of a partition's throughput that a shared collection may take. Our own margin for error.
const SHARED_UTILIZATION: f64 = 0.5;

/// The prefixes of the structures in one table or index, in their order.
pub(super) fn prefixes(inputs: Inputs<'_>, members: &[StructureId]) -> Vec<EntryBinding> {
    let (schema, model) = (inputs.schema, inputs.schema.model());
    let (mut partition_names, mut sort_names) = (Names::default(), Names::default());
    let mut collections: BTreeMap<EntityId, (String, f64)> = BTreeMap::new();
    let mut bound = BTreeMap::new();

    // An entity's own items have the first claim to its collection, and homes to their entity's name.
    let mut order = members.to_vec();
    order.sort_by_key(|id| {
        (schema[*id].shape.partition_owner(model) != Some(schema[*id].shape.entity), schema[*id].role)
    });
    for id in order {
        let structure = &schema[id];
        let is_record = structure.role == Role::Home && structure.shape.expands.is_empty();
        let own = names::prefix(if is_record { &model[structure.shape.entity].name } else { &structure.name });
        let shared = structure.shape.partition_owner(model).and_then(|entity| {
            let is_first = !collections.contains_key(&entity);
            let name = names::prefix(&model[entity].name);
            let (prefix, utilization) =
                collections.entry(entity).or_insert_with(|| (partition_names.claim(&name), 0.0));
            let together = *utilization + inputs.usage(id).utilization;
            (is_first || together <= SHARED_UTILIZATION).then(|| {
                *utilization = together;
                prefix.clone()
            })
        });
        let partition_prefix = shared.unwrap_or_else(|| partition_names.claim(&own));
        let structure = structure.name.clone();
        bound.insert(id, EntryBinding { structure, partition_prefix, sort_prefix: sort_names.claim(&own) });
    }
    if schema.encoding() > 1 {
        super::neighbours::arrange(inputs, &mut bound);
    }
    members.iter().filter_map(|id| bound.remove(id)).collect()
}
