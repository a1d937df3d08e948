//! The binding of a reviewed schema: its own tables, indexes, capacities and key prefixes.

use std::collections::BTreeMap;

use nosql_model_core::backend::Usage;
use nosql_model_core::native::Origin;
use nosql_model_core::structure::{Schema, StructureId};

use super::names::Names;
use super::{
    Binding, Capacity, EntryBinding, IndexBinding, Inputs, ItemBinding, Projection, TableBinding, collections, names,
    rename,
};
use crate::codec::values;
use crate::keys::KEY_ENCODING;
use crate::review::{PARTITION_PREFIX, SORT_PREFIX};
use crate::{Dynamo, indexes};

pub(crate) fn keep_native(
    backend: &Dynamo,
    schema: &Schema,
    usage: &[Usage],
    origins: &[Option<Origin<'_>>],
) -> Binding {
    let inputs = Inputs { backend, schema, usage };
    let origin = |id: StructureId| origins.get(id.index()).and_then(Option::as_ref);
    let bases = Vec::from_iter(schema.structures().filter(|(_, structure)| structure.base.is_none()).map(|(id, _)| id));
    // A layout pays for all of its tables in one way.
    let is_provisioned = bases.iter().all(|id| origin(*id).is_some_and(|it| it.table.capacity.is_some()));
    let capacity = |declared: Option<[u32; 2]>, members: &[StructureId]| match declared.filter(|_| is_provisioned) {
        Some([read, write]) => Some(Capacity { read, write }),
        None if is_provisioned => Some(inputs.needed(members)),
        None => inputs.capacity(members),
    };
    let (mut tables, mut table_names) = (Vec::<TableBinding>::new(), Names::default());
    for id in bases {
        let (structure, native) = (&schema[id], origin(id).map(|it| it.table));
        let shared = native.and_then(|it| it.within.as_ref()).map(|(name, _)| names::table(name));
        let at = tables.iter().position(|table| Some(&table.name) == shared.as_ref()).unwrap_or_else(|| {
            let name = table_names
                .claim(&shared.unwrap_or_else(|| names::table(native.map_or(&structure.name, |it| &it.name.text))));
            let capacity = capacity(native.and_then(|it| it.capacity), &[id]);
            tables.push(TableBinding { name, capacity, items: Vec::new(), indexes: Vec::new() });
            tables.len() - 1
        });
        let table = &mut tables[at];
        let entry = prefixes(inputs, id, native.map(|it| &it.settings), table.items.iter().map(|it| &it.sort_prefix));
        let EntryBinding { structure: name, partition_prefix, sort_prefix } = entry;
        let attributes = attributes(schema, id, origin(id));
        let item = ItemBinding { structure: name, partition_prefix, sort_prefix, attributes, nested: BTreeMap::new() };
        for (member, index) in schema.indexes(id) {
            let declared = origin(member).and_then(|origin| origin.index);
            let (name, local) =
                (names::table(declared.map_or(&index.name, |it| &it.name.text)), indexes::is_local(index));
            let at = table.indexes.iter().position(|held| held.name == name).unwrap_or_else(|| {
                let projection =
                    if declared.is_some_and(|it| it.holds.is_none()) { Projection::All } else { Projection::KeysOnly };
                let capacity = capacity(declared.and_then(|it| it.capacity), &[member]).filter(|_| !local);
                table.indexes.push(IndexBinding {
                    name,
                    multi_attribute: false,
                    local,
                    projection,
                    capacity,
                    entries: Vec::new(),
                });
                table.indexes.len() - 1
            });
            let held = &mut table.indexes[at];
            for (_, at) in indexes::projected(&index.shape, &structure.shape) {
                let column = &structure.shape.columns[at].name;
                if !held.projection.holds(item.attribute(column, column)) {
                    held.projection = Projection::Include(
                        [held.projection.included(), &[item.attribute(column, column).to_owned()]].concat(),
                    );
                }
            }
            let entry = prefixes(
                inputs,
                member,
                declared.map(|it| &it.settings),
                held.entries.iter().map(|it| &it.sort_prefix),
            );
            held.entries.push(entry);
        }
        table.items.push(item);
    }
    Binding { key_encoding: KEY_ENCODING, tables }
}

/// The prefixes of an item type's templates, and our own where it has none. No two types beside each other sort alike.
fn prefixes<'a>(
    inputs: Inputs<'_>,
    id: StructureId,
    settings: Option<&BTreeMap<&str, String>>,
    beside: impl Iterator<Item = &'a String>,
) -> EntryBinding {
    let (ours, mut taken) = (collections::prefixes(inputs, &[id]).swap_remove(0), Names::default());
    let declared = |key: &str| settings?.get(key).filter(|prefix| names::is_prefix(prefix)).cloned();
    beside.for_each(|prefix| _ = taken.claim(prefix));
    let sort_prefix = taken.claim(&declared(SORT_PREFIX).unwrap_or(ours.sort_prefix));
    EntryBinding {
        structure: ours.structure,
        partition_prefix: declared(PARTITION_PREFIX).unwrap_or(ours.partition_prefix),
        sort_prefix,
    }
}

/// Our own names, but for each native one that is free.
fn attributes(schema: &Schema, id: StructureId, origin: Option<&Origin<'_>>) -> BTreeMap<String, String> {
    let (shape, mut attributes) = (&schema[id].shape, BTreeMap::new());
    rename(shape, "", &mut attributes);
    for (column, native) in origin.iter().flat_map(|origin| &origin.columns) {
        let is_taken = shape.columns.iter().any(|other| attributes.get(&other.name).unwrap_or(&other.name) == native);
        if shape.find_name(column).is_some_and(|at| values::is_stored(shape, at))
            && !is_taken
            && !names::is_reserved(native)
        {
            attributes.insert(column.clone(), native.clone());
        }
    }
    attributes
}
