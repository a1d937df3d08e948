//! What a write has to know about a record and its relatives.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{EntityId, FieldId, Hop, KeyPart, Model, Path};
use crate::storage::structure::is_perishable;

/// Fields of a record, and all its relatives along some hops, with what is needed of those. Keys are implied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RequiredFields {
    pub(crate) fields: BTreeSet<FieldId>,
    pub(crate) hops: BTreeMap<Hop, RequiredFields>,
    /// Whether it matters that the record has not expired or been deleted, even if only its key is needed.
    pub(crate) alive: bool,
}

impl RequiredFields {
    pub(crate) fn of<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Self {
        let mut required = RequiredFields::default();
        paths.into_iter().for_each(|path| _ = required.at(&path.hops).fields.insert(path.field));
        required
    }

    pub(crate) fn at(&mut self, route: &[Hop]) -> &mut RequiredFields {
        route.iter().fold(self, |required, hop| required.hops.entry(*hop).or_default())
    }

    pub(crate) fn merge(&mut self, other: &RequiredFields) {
        self.fields.extend(&other.fields);
        self.alive |= other.alive;
        other.hops.iter().for_each(|(hop, required)| self.hops.entry(*hop).or_default().merge(required));
    }

    /// This need as seen from the start of `route`.
    pub(crate) fn under(&self, route: &[Hop]) -> RequiredFields {
        let mut outer = RequiredFields::default();
        outer.at(route).merge(self);
        outer
    }

    /// This need as seen from one record at the end of `route`, leaving out that record's siblings.
    pub(crate) fn rerooted(self, route: &[Hop]) -> RequiredFields {
        route.iter().fold(self, |mut above, hop| {
            let mut below = above.hops.remove(hop).unwrap_or_default();
            below.at(&[hop.reversed()]).merge(&above);
            below
        })
    }

    /// Marks every record in it as one that must not have expired.
    pub(crate) fn living(mut self) -> RequiredFields {
        self.alive = true;
        self.hops = self.hops.into_iter().map(|(hop, required)| (hop, required.living())).collect();
        self
    }

    /// Marks the records along `route` as ones that must not have expired.
    pub(crate) fn living_along(mut self, route: &[Hop]) -> RequiredFields {
        (1..=route.len()).for_each(|end| self.at(&route[..end]).alive = true);
        self
    }

    /// Whether it has `field`, of any record.
    pub(crate) fn mentions(&self, field: FieldId) -> bool {
        self.fields.contains(&field) || self.hops.values().any(|required| required.mentions(field))
    }

    /// This need without `fields`, of any record.
    pub(crate) fn without(&self, fields: &[FieldId]) -> RequiredFields {
        RequiredFields {
            fields: self.fields.iter().filter(|field| !fields.contains(field)).copied().collect(),
            hops: self.hops.iter().map(|(hop, required)| (*hop, required.without(fields))).collect(),
            alive: self.alive,
        }
    }

    /// Whether the key of a record of `entity` tells it all.
    pub(crate) fn follows_from_key(&self, model: &Model, entity: EntityId) -> bool {
        let in_key = |part| model[entity].key_parts.contains(&part);
        self.fields.iter().all(|field| in_key(KeyPart::Field(*field)))
            && self.hops.iter().all(|(hop, required)| {
                in_key(KeyPart::Reference(*hop))
                    && required.follows_from_key(model, model.target(*hop))
                    && !(required.alive && is_perishable(model, *hop))
            })
    }
}
