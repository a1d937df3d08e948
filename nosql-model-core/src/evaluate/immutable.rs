//! What a layout's keys take never to change.

use std::collections::BTreeMap;

use crate::design::Immutable;
use crate::model::{KeyPart, Path};
use crate::storage::structure::{Schema, identity_paths, paths};

/// An index is left out, since the engine moves its entries. So is an owner, which the model promises will stay.
pub(crate) fn immutable(schema: &Schema) -> Vec<Immutable> {
    let (model, mut found) = (schema.model(), BTreeMap::<String, Vec<String>>::new());
    for (_, structure) in schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        let shape = &structure.shape;
        let identity = identity_paths(model, shape.entity, &shape.expands);
        let subject = |path: &Path| match path.first_part() {
            _ if identity.contains(path) || model.can_change(path) => None,
            _ if !model.is_key_field(path.field) => Some(model.spell_field(model.unfolded(path).field)),
            KeyPart::Reference(hop) if model.holds(hop) && !model.owns(hop.reversed()) => Some(model.spell_hop(hop)),
            _ => None,
        };
        for subject in shape.columns[..shape.key_len()]
            .iter()
            .filter(|column| !column.is_total())
            .flat_map(paths)
            .filter_map(subject)
        {
            let structures = found.entry(subject).or_default();
            structures.extend((!structures.contains(&structure.name)).then(|| structure.name.clone()));
        }
    }
    found.into_iter().map(|(subject, structures)| Immutable { subject, structures }).collect()
}
