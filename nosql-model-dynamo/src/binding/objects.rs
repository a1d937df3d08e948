//! Which of an item's objects are maps.

use std::collections::{BTreeMap, BTreeSet};

use nosql_model_core::structure::{Column, Schema, StructureId};

use super::ItemBinding;
use super::names::{self, Names};

/// Gathers the fields of each object in one attribute. An index projects only whole attributes, so an object of which one
/// holds a part stays an attribute for each field.
pub(super) fn nest(schema: &Schema, id: StructureId, item: &mut ItemBinding) {
    let shape = &schema[id].shape;
    let is_own = |column: &&Column| {
        !shape.grouped
            && column.path().is_some_and(|it| it.hops.is_empty() && schema.model()[it.field].derivation.is_none())
    };
    let mut objects: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for column in shape.columns.iter().filter(is_own) {
        if let Some((object, _)) = column.name.split_once('.') {
            objects.entry(object).or_default().push(&column.name);
        }
    }
    let mut taken = Names::default();
    shape.columns.iter().for_each(|column| _ = taken.claim(item.attribute(&column.name, &column.name)));
    for (object, columns) in objects {
        let held = |index: StructureId| {
            BTreeSet::from_iter(columns.iter().map(|it| schema[index].shape.find_name(it).is_some()))
        };
        if schema.indexes(id).any(|(index, _)| held(index).len() > 1) || names::is_reserved(object) {
            continue;
        }
        let attribute = taken.claim(&names::attribute(object));
        for column in columns {
            item.attributes.insert(column.to_owned(), attribute.clone());
            item.nested.insert(column.to_owned(), column.split('.').skip(1).map(str::to_owned).collect());
        }
    }
}
