//! Packing a table's index structures into the fewest GSIs, with the least projections.

use std::collections::BTreeSet;

use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::Type;

use super::{EntryBinding, IndexBinding, Inputs, ItemBinding, Projection, collections};
use crate::capabilities::{INCLUDED_PER_INDEX, INCLUDED_PER_TABLE};
use crate::codec::values;
use crate::{indexes, size};

/// One index structure, with what the choice of its GSI depends on.
struct Entry<'a> {
    id: StructureId,
    base: StructureId,
    /// The attributes that it needs projected.
    needs: BTreeSet<&'a str>,
    /// Each attribute of its items, with the bytes that projecting it would add to the whole index.
    offers: Vec<(&'a str, f64)>,
}

pub(super) fn pack(inputs: Inputs<'_>, members: &[StructureId], items: &[ItemBinding]) -> Vec<IndexBinding> {
    let schema = inputs.schema;
    let table: Vec<(StructureId, &ItemBinding)> = members.iter().copied().zip(items).collect();
    let indexed = table.iter().flat_map(|(base, item)| schema.indexes(*base).map(move |(id, _)| (id, *base, *item)));
    let mut entries: Vec<Entry<'_>> = indexed.map(|(id, base, item)| entry(inputs, id, base, item)).collect();
    let local = Vec::from_iter(entries.extract_if(.., |entry| indexes::is_local(&schema[entry.id])));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.needs.len()));

    let options = &inputs.backend.options;
    let mut overloaded: Vec<&Entry<'_>> = entries.iter().collect();
    let mut dedicated = Vec::new();
    for entry in entries.iter().filter(|entry| options.multi_attribute_keys && has_own_keys(schema, &table, entry.id)) {
        let rest: Vec<&Entry<'_>> = overloaded.iter().copied().filter(|other| other.id != entry.id).collect();
        if dedicated.len() + 1 + slots_needed(&rest) <= options.max_gsis as usize {
            overloaded = rest;
            dedicated.push(vec![entry]);
        }
    }

    let slots = overload(&overloaded).into_iter().map(|slot| (slot, false));
    let slots = slots.chain(dedicated.into_iter().map(|slot| (slot, true)));
    let slots = slots.chain(local.iter().map(|entry| (vec![entry], false)));
    let bind = |((slot, multi_attribute), number): ((Vec<&Entry<'_>>, bool), usize)| {
        let mut members: Vec<StructureId> = slot.iter().map(|entry| entry.id).collect();
        members.sort();
        let unprefixed = |id: &StructureId| EntryBinding {
            structure: schema[*id].name.clone(),
            partition_prefix: String::new(),
            sort_prefix: String::new(),
        };
        let local = members.iter().any(|id| indexes::is_local(&schema[*id]));
        IndexBinding {
            name: format!("{}{number}", if local { "LSI" } else { "GSI" }),
            local,
            multi_attribute,
            projection: projection(&slot),
            capacity: inputs.capacity(&members).filter(|_| !local),
            entries: if multi_attribute {
                members.iter().map(unprefixed).collect()
            } else {
                collections::prefixes(inputs, &members)
            },
        }
    };
    let mut indexes: Vec<IndexBinding> = slots.zip(1..).map(bind).collect();
    while indexes.iter().map(|index| index.projection.included().len()).sum::<usize>() > INCLUDED_PER_TABLE {
        if let Some(widest) = indexes.iter_mut().max_by_key(|index| index.projection.included().len()) {
            widest.projection = Projection::All;
        }
    }
    indexes
}

fn entry<'a>(inputs: Inputs<'a>, id: StructureId, base: StructureId, item: &'a ItemBinding) -> Entry<'a> {
    let shape = &inputs.schema[base].shape;
    let name = |at: usize| item.attribute(&shape.columns[at].name, &shape.columns[at].name);
    let (rows, extents) = (inputs.usage(id).rows.max(1.0), inputs.usage(base).average);
    let bytes = |at| rows * size::column_bytes(inputs.schema.model(), shape, &extents, at).max(1.0);
    let stored = (0..shape.columns.len()).filter(|at| values::is_stored(shape, *at));
    Entry {
        id,
        base,
        needs: indexes::projected(&inputs.schema[id].shape, shape).map(|(_, at)| name(at)).collect(),
        offers: stored.map(|at| (name(at), bytes(at))).collect(),
    }
}

/// An item has one key in each GSI, so the item type with the most indexes sets their number.
fn slots_needed(entries: &[&Entry<'_>]) -> usize {
    entries.iter().map(|entry| entries.iter().filter(|other| other.base == entry.base).count()).max().unwrap_or(0)
}

/// Gives each entry, widest first, the slot where it adds the fewest projected bytes.
fn overload<'e, 'a>(entries: &[&'e Entry<'a>]) -> Vec<Vec<&'e Entry<'a>>> {
    let mut slots: Vec<Vec<&Entry<'_>>> = vec![Vec::new(); slots_needed(entries)];
    for entry in entries {
        let added = |slot: &[&Entry<'_>]| projected_bytes(&[slot, &[entry]].concat()) - projected_bytes(slot);
        let free = slots.iter_mut().filter(|slot| slot.iter().all(|other| other.base != entry.base));
        if let Some(slot) = free.min_by(|a, b| added(a).total_cmp(&added(b))) {
            slot.push(entry);
        }
    }
    slots
}

fn projection(slot: &[&Entry<'_>]) -> Projection {
    let names: BTreeSet<&str> = slot.iter().flat_map(|entry| entry.needs.iter().copied()).collect();
    match names.len() {
        0 => Projection::KeysOnly,
        1..=INCLUDED_PER_INDEX => Projection::Include(names.into_iter().map(str::to_owned).collect()),
        _ => Projection::All,
    }
}

fn projected_bytes(slot: &[&Entry<'_>]) -> f64 {
    let projection = projection(slot);
    let offers = slot.iter().flat_map(|entry| &entry.offers);
    offers.filter(|(name, _)| projection.holds(name)).map(|(_, bytes)| bytes).sum()
}

/// Whether a GSI keyed by the index's own attributes would hold its entries and no others, and refuse no item.
pub(crate) fn has_own_keys(schema: &Schema, table: &[(StructureId, &ItemBinding)], id: StructureId) -> bool {
    let index = &schema[id];
    let Some((base, item)) = table.iter().find(|(member, _)| Some(*member) == index.base) else { return false };
    let key = index.shape.partition_key().iter().chain(index.shape.sort_key());
    let key: Vec<(&str, &Type)> = key.map(|column| (item.attribute(&column.name, &column.name), &column.ty)).collect();
    let stays_out = |(member, item): &(StructureId, &ItemBinding)| {
        let columns = schema[*member].shape.columns.iter();
        let shared = columns.filter_map(|column| {
            let name = item.attribute(&column.name, &column.name);
            let (_, ty) = key.iter().find(|(wanted, _)| *wanted == name)?;
            Some(
                **ty == column.ty
                    && !item.nested.contains_key(&column.name)
                    && indexes::can_be_key(schema.model(), column),
            )
        });
        let shared: Vec<bool> = shared.collect();
        shared.len() < key.len() && !shared.contains(&false)
    };
    indexes::suits_attributes(schema.model(), &index.shape)
        && index.shape.columns[..key.len()].iter().all(|column| !item.nested.contains_key(&column.name))
        && table.iter().filter(|(member, _)| member != base).all(stays_out)
}
