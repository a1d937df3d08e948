//! Tables of counters that are the only place of an entity's incremented fields.

use super::tables::{Draft, problem};
use crate::model::{FieldId, Model};
use crate::storage::engine::Engine;
use crate::storage::structure::{Definition, Total};

/// Makes a counter of each draft that can be one, and gives the fields that then live in them. Any other table of
/// counters that match fields stays a copy of them.
pub(super) fn separate(model: &Model, engine: &dyn Engine, drafts: &mut [Draft<'_>]) -> Vec<FieldId> {
    let mut counted = Vec::new();
    for at in 0..drafts.len() {
        let Draft { table, definition, .. } = &drafts[at];
        if !table.columns.iter().flatten().any(|column| column.is_counter) {
            continue;
        }
        let mut counter = Definition { counter: true, ..definition.clone() };
        let sums = std::mem::take(&mut counter.content.stores).into_iter().map(Total::Sum);
        counter.content.totals.get_or_insert_default().extend(sums.chain([Total::Count]));
        let fields: Vec<FieldId> = counter.counted().collect();
        let is_held_elsewhere = drafts.iter().enumerate().filter(|(other, _)| *other != at).any(|(_, other)| {
            let shape = other.definition.build(model, String::new(), None).shape;
            fields.iter().any(|field| shape.depends_on(*field))
        });
        if !is_held_elsewhere && problem(model, engine, &counter).is_none() {
            counted.extend(fields);
            drafts[at].definition = counter;
        }
    }
    counted
}
