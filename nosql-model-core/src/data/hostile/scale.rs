//! How many records and links of each kind the data has.

use crate::data::generator::queries;
use crate::model::{Action, Change, EntityId, KeyPart, Model};

const FEWEST_RECORDS: usize = 3;
/// A greater limit is not worth the records that passing it takes.
const GREATEST_LIMIT: usize = 100;
const MOST_LINKS_EACH: f64 = 3.0;

pub(super) fn wanted(model: &Model, loader: &Action, size: usize) -> usize {
    let records = |entity| scaled(model, entity, size);
    let Change::Link(hop) = loader.change else { return records(loader.entity) };
    let each = model[hop.relationship].avg.map_or(1.0, |avg| avg.get().clamp(1.0, MOST_LINKS_EACH));
    ((records(model.source(hop)) as f64 * each) as usize).max(records(model.target(hop)))
}

/// An entity's records, with enough for the children that can't share them, and some to spare for later writes.
fn scaled(model: &Model, entity: EntityId, size: usize) -> usize {
    let children = model[entity].hops.iter().filter(|hop| model.holds(hop.reversed())).filter(|hop| {
        let fewer = |part: &KeyPart| matches!(part, KeyPart::Reference(up) if model[model.target(*up)].count <= model[entity].count);
        let key = &model[model.target(**hop)].key_parts;
        !model.is_many(**hop) || (key.contains(&KeyPart::Reference(hop.reversed())) && key.iter().all(fewer))
    });
    let needed =
        children.map(|hop| own_scale(model, model.target(*hop), size) * if model.is_many(*hop) { 2 } else { 4 } / 3);
    needed.fold(own_scale(model, entity, size), usize::max)
}

fn own_scale(model: &Model, entity: EntityId, size: usize) -> usize {
    // In binary digits, as a logarithm could round differently on another platform.
    let digits = |count: f64| (count as u64).max(2).ilog2();
    let largest = model.entities().map(|(_, entity)| digits(entity.count.get())).max().unwrap_or(1);
    // Counts of 1 and of the largest map to 1 and `size`, by halvings spread evenly between them.
    let halvings = f64::from((largest - digits(model[entity].count.get())) * size.max(1).ilog2()) / f64::from(largest);
    let count = (size >> halvings as u32) as f64 * (1.0 - halvings.fract() / 2.0);
    let limits = queries(model).into_iter().filter(|query| query.entity == entity).filter_map(|query| query.limit);
    let past_limit = limits.filter(|limit| *limit <= GREATEST_LIMIT).max().map_or(0, |limit| 2 * limit + 5);
    (count as usize).max(past_limit).max(FEWEST_RECORDS)
}
