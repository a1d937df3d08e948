//! The binding of a reviewed schema: a table for each of its tables, and a GSI for each of its indexes.

use std::collections::BTreeMap;

use nosql_model_core::backend::Usage;
use nosql_model_core::native::Origin;
use nosql_model_core::structure::{Schema, StructureId};

use super::names::Names;
use super::{
    Binding, EntryBinding, IndexBinding, Inputs, ItemBinding, Projection, TableBinding, collections, names, rename,
};
use crate::codec::values;
use crate::keys::KEY_ENCODING;
use crate::{Dynamo, indexes};

pub(crate) fn keep_native(
    backend: &Dynamo,
    schema: &Schema,
    usage: &[Usage],
    origins: &[Option<Origin<'_>>],
) -> Binding {
    let inputs = Inputs { backend, schema, usage };
    let origin = |id: StructureId| origins.get(id.index()).and_then(Option::as_ref);
    let (mut tables, mut table_names) = (Vec::new(), Names::default());
    for (id, structure) in schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        let name = table_names.claim(&names::table(origin(id).map_or(&structure.name, |it| &it.table.name.text)));
        let items: Vec<ItemBinding> = (collections::prefixes(inputs, &[id]).into_iter())
            .map(|EntryBinding { structure, partition_prefix, sort_prefix }| ItemBinding {
                structure,
                partition_prefix,
                sort_prefix,
                attributes: attributes(schema, id, origin(id)),
            })
            .collect();
        let mut index_names = Names::default();
        let indexes = schema.indexes(id).map(|(member, index)| {
            let declared = origin(member).and_then(|origin| origin.index);
            let columns =
                indexes::projected(&index.shape, &structure.shape).map(|(_, at)| &structure.shape.columns[at].name);
            let included =
                columns.flat_map(|column| items.iter().map(|item| item.attribute(column, column).to_owned()));
            let projection = match included.collect::<Vec<_>>() {
                _ if declared.is_some_and(|declared| declared.holds.is_none()) => Projection::All,
                included if included.is_empty() => Projection::KeysOnly,
                included => Projection::Include(included),
            };
            IndexBinding {
                name: index_names.claim(&names::table(declared.map_or(&index.name, |declared| &declared.name.text))),
                multi_attribute: false,
                projection,
                capacity: inputs.capacity(&[member]),
                entries: collections::prefixes(inputs, &[member]),
            }
        });
        tables.push(TableBinding { name, capacity: inputs.capacity(&[id]), indexes: indexes.collect(), items });
    }
    Binding { key_encoding: KEY_ENCODING, tables }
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
