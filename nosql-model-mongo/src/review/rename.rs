//! Giving a binding the names of the collections that its layout came from.

use nosql_model_core::native::Origin;
use nosql_model_core::structure::{Schema, StructureId};

use crate::binding::RESERVED_INDEXES;
use crate::binding::fields::Fields;
use crate::codec::check_name;
use crate::{Binding, CollectionBinding};

pub(crate) fn rename(mut binding: Binding, schema: &Schema, origins: &[Option<Origin<'_>>]) -> Binding {
    for ((id, structure), origin) in schema.structures().zip(origins) {
        let Some(origin) = origin else { continue };
        if let Some(collection) = binding.collections.get_mut(&structure.name) {
            rename_fields(collection, schema, id, origin);
            // Ranges of a compound key are served only if the schema has an index for them.
            let lead = structure.shape.columns.first();
            let has_lead = schema.indexes(id).any(|(_, index)| index.shape.columns.first() == lead);
            collection.key_index = origin.index.is_some() || (collection.key_index && has_lead);
        } else if let Some(name) = origin.index.map(|index| &index.name.text)
            && check_name(name).is_ok()
            && !RESERVED_INDEXES.contains(&name.as_str())
        {
            binding.indexes.insert(structure.name.clone(), name.clone());
        }
    }
    binding
}

/// A key stays in `_id`, and a field keeps our name where the native one would overlap another's.
fn rename_fields(collection: &mut CollectionBinding, schema: &Schema, id: StructureId, origin: &Origin<'_>) {
    let shape = &schema[id].shape;
    for (column, native) in origin.columns.iter().filter(|(column, native)| column != native) {
        let mut fields = collection.fields.clone();
        fields.insert(column.clone(), native.clone());
        let is_outside_key = shape.find_name(column).is_some_and(|at| at >= shape.key_len());
        if is_outside_key && Fields::choose(schema.model(), shape).rebind(&fields, &collection.hex).is_ok() {
            collection.fields = fields;
        }
    }
}
