//! The bytes of documents, by bsonspec.org, and of index entries.

use nosql_model_core::backend::{Extent, RowSize};
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Shape};
use nosql_model_core::value::{TimeUnit, Type};

use crate::binding::fields::{EXPIRES_AT, Field, Fields, ID, Node, VERSION};
use crate::codec::document::{ELEMENT_BYTES, FRAME_BYTES};
use crate::codec::packed;
use crate::codec::values::{MAP_KEY, MAP_VALUE};
use crate::keys::{ONLY_ID, Ttl};

const FRAME: f64 = FRAME_BYTES as f64;

// An index entry is a WiredTiger cell that holds a KeyString, less what it shares with the entry before.
/// The cell's header, the length of the shared prefix, and the byte that ends the key.
const CELL_BYTES: f64 = 3.0;
/// The cell that says which numbers are longs or decimals, since a KeyString keeps only their values.
const TYPE_BITS_BYTES: f64 = 2.0;
/// A built page is 90% full.
const PAGE_FILL: f64 = 0.9;
/// The bits of a record id that its first two bytes hold.
const RECORD_ID_BITS: f64 = 10.0;
/// The bits that a letter of a text tells apart. Our own judgement.
const LETTER_BITS: f64 = 5.0;
/// The low bytes of a time that differ within a year or so.
const TIME_BYTES: f64 = 4.5;
/// A double, and what a decimal adds where it has more digits than a double keeps.
const DOUBLE_BYTES: f64 = 8.0;
const DOUBLE_DIGITS: f64 = 15.0;
// Whole entries, as measured on MongoDB 8.3 in indexes of 100,000 that were built after loading.
pub(crate) const HASHED_ENTRY_BYTES: f64 = 18.0;
/// Dates of expiry mostly rise.
pub(crate) const TTL_ENTRY_BYTES: f64 = 10.2;
const DIGITS_PER_BYTE: f64 = 8.0 * std::f64::consts::LOG10_2;

/// A document. What it takes to store includes its entry in the index on `_id`.
pub(crate) fn of_document(model: &Model, shape: &Shape, extents: &[Extent]) -> RowSize {
    let fields = Fields::choose(model, shape);
    if let Some(unit) = packed::unit(shape) {
        return of_packed_row(model, (shape, &fields), unit, extents);
    }
    let mut record = subdocument(&fields, &fields.tree, extents).0 + element(VERSION, 4.0);
    if shape.key_len() == 0 {
        record += element(ID, FRAME + ONLY_ID.len() as f64);
    }
    if Ttl::of(shape) == Some(Ttl::Computed) {
        record += element(EXPIRES_AT, 8.0);
    }
    // An `_id` of several parts is indexed with their names, of which neighbours share only the first.
    let names = fields.list[..fields.key_len].iter().skip(2).map(|field| field.path.len() - ID.len());
    RowSize {
        record,
        stored: record + key_entry(model, shape, extents) + names.sum::<usize>() as f64,
        per_partition: 0.0,
    }
}

/// The rows of a usual bucket, if they are packed.
pub(crate) fn packed_rows(shape: &Shape, extents: &[Extent]) -> Option<f64> {
    packed::unit(shape).map(|_| extents.get(shape.key_len() - 1).map_or(1.0, |time| time.packed.max(1.0)))
}

/// A row's own field, and its share of its bucket.
fn of_packed_row(model: &Model, (shape, fields): (&Shape, &Fields), unit: TimeUnit, extents: &[Extent]) -> RowSize {
    let (id, rest) = fields.tree.split_at(1);
    let digits = (unit.seconds() * 1e3).log10().ceil();
    let own = element("", digits) + subdocument(fields, rest, extents).0;
    let expiry = if shape.expiry.is_empty() { 0.0 } else { element(EXPIRES_AT, 8.0) };
    let bucket = subdocument(fields, id, extents).0 + element(packed::ROWS, FRAME) + element(VERSION, 4.0) + expiry;
    let rows = packed_rows(shape, extents).unwrap_or(1.0);
    RowSize {
        record: own + bucket / rows,
        stored: own + (bucket + key_entry(model, shape, extents)) / rows,
        per_partition: 0.0,
    }
}

/// An index's entry. What it takes to store includes the doubling of the `bytes` that it has put in hexadecimal.
pub(crate) fn of_entry(model: &Model, index: &Shape, base: &Shape, extents: &[Extent]) -> RowSize {
    let record = key_entry(model, index, extents);
    let outside_id =
        |column: &Column| column.path().and_then(|path| base.find(path)).is_some_and(|at| at >= base.key_len());
    let doubled =
        index.sort_key().iter().zip(extents).filter(|(column, _)| column.ty == Type::Bytes && outside_id(column));
    RowSize {
        record,
        stored: record + doubled.map(|(_, extent)| extent.length * extent.present).sum::<f64>(),
        per_partition: 0.0,
    }
}

/// An entry of an index on the key of `shape`. It holds its key from the first byte that differs from the entry before.
pub(crate) fn key_entry(model: &Model, shape: &Shape, extents: &[Extent]) -> f64 {
    let key: Vec<(&Column, &Extent)> = shape.columns[..shape.key_len()].iter().zip(extents).collect();
    let rows = key.first().map_or(1.0, |(_, extent)| extent.prefixes * extent.repeats).max(1.0);
    let (mut bytes, mut before) = (0.0, 1.0_f64);
    for (column, extent) in &key {
        let (whole, varying, bits) = key_part(&column.ty, extent);
        let prefixes = extent.prefixes.max(before);
        let counts_up = column.ty == Type::Int && column.path().is_some_and(|path| model[path.field].monotonic);
        let varying = if counts_up { varying.min(rows.log2() / 8.0) } else { varying };
        let unshared = (varying - (prefixes / before).log2() / bits + 0.5).max(1.0);
        bytes += extent.present * (before * whole + (prefixes - before) * unshared) / rows;
        before = prefixes;
    }
    let record_id = 2.0 + ((rows.log2() - RECORD_ID_BITS) / 8.0).ceil().max(0.0);
    let is_typed = key.iter().any(|(column, _)| column.ty.is_number());
    (CELL_BYTES + bytes + record_id + if is_typed { TYPE_BITS_BYTES } else { 0.0 }) / PAGE_FILL
}

/// A value's bytes in a KeyString, those of them that vary, and the bits that each such byte tells apart.
fn key_part(ty: &Type, extent: &Extent) -> (f64, f64, f64) {
    let text = |length: f64, bits| (length + 2.0, length + 1.0, bits);
    let number = |bytes: f64| (1.0 + bytes, bytes, 8.0);
    match ty {
        Type::Bool => (1.0, 1.0, 8.0),
        Type::Int => number((extent.length / DIGITS_PER_BYTE).ceil()),
        Type::Float => number(DOUBLE_BYTES),
        Type::Decimal { .. } => number(if extent.length > DOUBLE_DIGITS { 2.0 * DOUBLE_BYTES } else { DOUBLE_BYTES }),
        Type::Timestamp | Type::Date => (9.0, TIME_BYTES, 8.0),
        Type::Uuid => (19.0, 16.0, 8.0),
        Type::Bytes => text(2.0 * extent.length, 4.0),
        _ => text(extent.length, LETTER_BITS),
    }
}

fn element(name: &str, value: f64) -> f64 {
    (ELEMENT_BYTES + name.len()) as f64 + value
}

/// An array is a document whose fields are named 0, 1, 2 and so on.
fn array(items: f64, item: f64) -> f64 {
    let longer = (1..f64::DIGITS as i32).map(|digits| (items - 10f64.powi(digits)).max(0.0));
    FRAME + items * element("0", item) + longer.sum::<f64>()
}

/// Its average size over all rows, were it always there, and the share of rows in which it is.
fn subdocument(fields: &Fields, nodes: &[(String, Node)], extents: &[Extent]) -> (f64, f64) {
    let (mut bytes, mut present) = (FRAME, 0.0_f64);
    for (name, node) in nodes {
        let (size, share) = match node {
            Node::Subdocument(inner) => {
                let (size, share) = subdocument(fields, inner, extents);
                (size - FRAME + share * element(name, FRAME), share)
            }
            Node::Column(at) => {
                let (field, Some(extent)) = (&fields.list[*at], extents.get(*at)) else { continue };
                let is_single = field.embedded.as_ref().is_some_and(|embedded| embedded.single);
                let share = if is_single { extent.items.min(1.0) } else { extent.present };
                let named = if *at < fields.key_len { 1.0 } else { share };
                (named * element(name, 0.0) + share * column(field, extent), named)
            }
        };
        (bytes, present) = (bytes + size, present.max(share));
    }
    (bytes, present)
}

fn column(field: &Field, extent: &Extent) -> f64 {
    let Some(embedded) = &field.embedded else { return value(&field.ty, extent, field.hex) };
    let row = subdocument(&embedded.fields, &embedded.fields.tree, &extent.nested).0;
    if embedded.single { row } else { array(extent.items, row) }
}

fn value(ty: &Type, extent: &Extent, hex: bool) -> f64 {
    match ty {
        Type::Bool => 1.0,
        Type::Int | Type::Float | Type::Timestamp | Type::Date => 8.0,
        Type::Decimal { .. } => 16.0,
        Type::Uuid => FRAME + 16.0,
        Type::Bytes if hex => FRAME + 2.0 * extent.length,
        Type::String | Type::Enum | Type::Json | Type::Bytes => FRAME + extent.length,
        Type::List(item) | Type::Set(item) => array(extent.items, value(item, extent, hex)),
        Type::Map(item) => {
            let entry =
                FRAME + element(MAP_KEY, FRAME + extent.key_length) + element(MAP_VALUE, value(item, extent, hex));
            array(extent.items, entry)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_of_object_ids_take_what_the_server_reports() {
        for (items, bytes) in [(0.0, 5.0), (10.0, 155.0), (100.0, 1595.0), (1000.0, 16_895.0), (10_000.0, 178_895.0)] {
            assert_eq!(array(items, 12.0), bytes);
        }
    }
}
