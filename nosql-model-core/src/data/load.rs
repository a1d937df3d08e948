//! The first data: how much of each kind, and in what order.

use super::fields::queries;
use super::{Dataset, Seeder};
use crate::execute::call::Call;
use crate::model::value::Timestamp;
use crate::model::{Change, EntityId, KeyPart, Model, Write};

/// The data is loaded in this many passes, so that optional references can lead to entities that come later.
const PASSES: usize = 3;
const FEWEST_RECORDS: usize = 3;
/// A greater limit is not worth the records that passing it takes.
const GREATEST_LIMIT: usize = 100;
const MOST_LINKS_EACH: f64 = 3.0;

impl Seeder {
    /// Data that follows the model at a reduced scale, and the calls of [`Model::loaders`] that store it, in order.
    ///
    /// The largest entity gets about `size` records and the others fewer, on a logarithmic scale; an entity that
    /// is read with a limit gets enough for one parent to pass it. Some records have already expired. Entities
    /// that each need a record of the other first stay empty.
    pub fn load(&mut self, size: usize, now: Timestamp) -> (Dataset, Vec<(String, Call)>) {
        let model = self.model.clone();
        let depths = depths(&model);
        let mut loaders = model.loaders();
        loaders
            .sort_by_key(|write| (matches!(write.action.change, Change::Link(_)), depths[write.action.entity.index()]));
        let (mut data, mut calls) = (Dataset::new(&model), Vec::new());
        for pass in 1..=PASSES {
            for write in &loaders {
                for _ in held(&data, write)..(wanted(&model, write, size) * pass).div_ceil(PASSES) {
                    let Some((call, after)) = self.applying(&data, write, now) else { break };
                    calls.push((write.name.clone(), call));
                    data = after;
                }
            }
        }
        (data, calls)
    }
}

fn held(data: &Dataset, loader: &Write) -> usize {
    match loader.action.change {
        Change::Link(hop) => data.links(hop).count(),
        _ => data.records(loader.action.entity).len(),
    }
}

fn wanted(model: &Model, loader: &Write, size: usize) -> usize {
    let records = |entity| scaled(model, entity, size);
    let Change::Link(hop) = loader.action.change else { return records(loader.action.entity) };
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

/// For each entity, the longest chain of parents that it can't do without.
fn depths(model: &Model) -> Vec<usize> {
    let mut depths = vec![0; model.entities().len()];
    for _ in 0..depths.len() {
        for (id, entity) in model.entities() {
            let needed = entity.hops.iter().filter(|hop| model.holds(**hop) && !model[hop.relationship].optional);
            let parents = needed.map(|hop| model.target(*hop)).filter(|parent| *parent != id);
            depths[id.index()] = parents.map(|parent| depths[parent.index()] + 1).max().unwrap_or(0);
        }
    }
    depths
}
