//! The order of item types in a collection, such that one query reads a parent and then the children that a read wants.

use std::collections::{BTreeMap, BTreeSet};

use nosql_model_core::request::Joined;
use nosql_model_core::structure::StructureId;

use super::{EntryBinding, Inputs};
use crate::keys::is_backward;

/// The item types below a parent and those above it, the nearest first.
type Sides = [Vec<StructureId>; 2];

/// Numbers the sort prefixes of each collection whose item types are not in such an order by their names.
pub(super) fn arrange(inputs: Inputs<'_>, bound: &mut BTreeMap<StructureId, EntryBinding>) {
    let mut arranged = BTreeSet::new();
    for parent in Vec::from_iter(bound.keys().copied()) {
        let (joins, collection) = (inputs.usage(parent).joins, bound[&parent].partition_prefix.clone());
        if joins.is_empty() || !arranged.insert(collection.clone()) {
            continue;
        }
        let mut members = Vec::from_iter(bound.keys().copied().filter(|id| bound[id].partition_prefix == collection));
        members.sort_by_key(|id| &bound[id].sort_prefix);
        let (before, after) = members.split_at(members.iter().position(|id| *id == parent).unwrap_or(0));
        let named: Sides = [before.iter().rev().copied().collect(), after[1..].to_vec()];
        let (mut sides, mut is_named) = (Sides::default(), true);
        for joined in joins.iter().filter(|joined| joined.iter().all(|it| members.contains(&it.fetch.structure))) {
            let allowed = allowed_sides(inputs, joined);
            if allowed.iter().any(|side| place(&mut sides, *side, joined)) {
                is_named &= allowed.iter().any(|side| leads(&named[*side], joined));
            }
        }
        if is_named {
            continue;
        }
        let [below, above] = sides;
        members.retain(|id| *id != parent && !below.contains(id) && !above.contains(id));
        let order = Vec::from_iter(below.into_iter().rev().chain([parent]).chain(above).chain(members));
        let digits = order.len().to_string().len();
        for (number, id) in (1..).zip(order) {
            bound.entry(id).and_modify(|entry| entry.sort_prefix = format!("{number:0digits$}_{}", entry.sort_prefix));
        }
    }
}

/// A limit counts from the parent, so such children have to lie in the direction in which they are read.
fn allowed_sides(inputs: Inputs<'_>, joined: &[Joined]) -> Vec<usize> {
    match joined.iter().find(|it| it.limit.is_some()) {
        Some(it) => vec![usize::from(it.reverse == is_backward(&inputs.schema[it.fetch.structure].shape))],
        None => vec![0, 1],
    }
}

/// Whether a side begins with just these children.
fn leads(side: &[StructureId], joined: &[Joined]) -> bool {
    let wanted = BTreeSet::from_iter(joined.iter().map(|it| it.fetch.structure));
    BTreeSet::from_iter(side.iter().copied().take(wanted.len())) == wanted
}

/// Makes a side begin with these children, if that moves none.
fn place(sides: &mut Sides, side: usize, joined: &[Joined]) -> bool {
    let new = BTreeSet::from_iter(joined.iter().map(|it| it.fetch.structure).filter(|id| !sides.concat().contains(id)));
    let longer = Vec::from_iter(sides[side].iter().copied().chain(new));
    let fits = leads(&longer, joined);
    if fits {
        sides[side] = longer;
    }
    fits
}
