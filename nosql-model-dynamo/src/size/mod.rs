//! Item sizes and capacity units, by the Developer Guide's CapacityUnitCalculations and ProvisionedThroughput.

pub(crate) mod bound;

use std::collections::BTreeSet;

use nosql_model_core::backend::{Extent, RowSize};
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Shape, Structure};
use nosql_model_core::value::Type;

use crate::binding::names;
use crate::codec::values::{Attribute, AttributeValue, Item, is_single, is_stored, tag};
use crate::indexes;
use crate::keys::Half;

/// What storage bills for each item and index entry, besides its size.
pub(crate) const STORAGE_OVERHEAD: f64 = 100.0;
const READ_UNIT_BYTES: f64 = 4096.0;
const WRITE_UNIT_BYTES: f64 = 1024.0;
/// A list or map, besides a byte for each element.
const DOCUMENT_OVERHEAD: usize = 3;
/// The significant digits of a float that was computed rather than typed.
const FLOAT_DIGITS: f64 = 16.5;
/// The digits of a time in epoch seconds.
const TTL_DIGITS: f64 = 10.0;
/// The length assumed for a key's prefix until a binding has chosen it.
const PREFIX_BYTES: f64 = 10.0;
/// `GSI1`.
const SLOT_NAME_BYTES: f64 = 4.0;

/// The units of reading `bytes` with one GetItem, or one page of a Query.
pub fn read_units(bytes: f64, strong: bool) -> f64 {
    (bytes / READ_UNIT_BYTES).ceil().max(1.0) * if strong { 1.0 } else { 0.5 }
}

/// The units of writing an item or index entry of `bytes`.
pub fn write_units(bytes: f64, in_transaction: bool) -> f64 {
    (bytes / WRITE_UNIT_BYTES).ceil().max(1.0) * if in_transaction { 2.0 } else { 1.0 }
}

/// An item's size, as its limit and its units count it. A number may be off by a byte: AWS gives no exact formula.
pub fn item_bytes(item: &Item) -> usize {
    item.iter().map(|(name, value)| name.len() + value_bytes(value)).sum()
}

fn value_bytes(value: &AttributeValue) -> usize {
    match value {
        AttributeValue::S(text) => text.len(),
        AttributeValue::N(text) => number_text_bytes(text),
        AttributeValue::B(bytes) => bytes.len(),
        AttributeValue::Bool(_) | AttributeValue::Null | AttributeValue::Unbound { .. } => 1,
        AttributeValue::L(items) => DOCUMENT_OVERHEAD + items.len() + items.iter().map(value_bytes).sum::<usize>(),
        AttributeValue::M(entries) => DOCUMENT_OVERHEAD + entries.len() + item_bytes(entries),
        AttributeValue::Ss(texts) => texts.iter().map(String::len).sum(),
        AttributeValue::Ns(texts) => texts.iter().map(|text| number_text_bytes(text)).sum(),
        AttributeValue::Bs(all) => all.iter().map(Vec::len).sum(),
    }
}

/// A byte, one for each pair of digits counted from the point without the outer zeros, and one for a minus.
fn number_text_bytes(text: &str) -> usize {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let point = whole.len() as i64 + i64::from(exponent.parse::<i32>().unwrap_or(0));
    let digits = whole.bytes().chain(fraction.bytes()).zip(0..).filter(|(digit, _)| (b'1'..=b'9').contains(digit));
    let mut pairs = digits.map(|(_, at): (u8, i64)| (point - 1 - at).div_euclid(2));
    let Some(first) = pairs.next() else { return 1 };
    2 + (first - pairs.last().unwrap_or(first)) as usize + usize::from(text.starts_with('-'))
}

/// The pairs in an average number of digits, which is taken as a mix of the whole numbers on either side.
fn pairs(digits: f64) -> f64 {
    let of = |digits: f64| (digits / 2.0).ceil();
    of(digits.floor()) + digits.fract() * (of(digits.ceil()) - of(digits.floor()))
}

fn number_bytes(digits: f64) -> f64 {
    1.0 + pairs(digits)
}

/// A row's size before a binding has named its keys, or has put other indexes' keys and projections beside it.
pub(crate) fn unbound_row(
    model: &Model,
    structure: &Structure,
    base: Option<&Structure>,
    extents: &[Extent],
) -> RowSize {
    let shape = &structure.shape;
    let Some(base) = base else {
        let record = key_bytes(shape, extents, 0.0, 2.0 * PREFIX_BYTES) + body_bytes(model, shape, extents);
        return RowSize { record, stored: record + STORAGE_OVERHEAD, per_partition: 0.0 };
    };
    let own_key = key_bytes(shape, extents, SLOT_NAME_BYTES, 2.0 * PREFIX_BYTES);
    let extent_of = |column: &Column| shape.find_name(&column.name).and_then(|at| extents.get(at)).cloned();
    let base_key = base.shape.columns.iter().take(base.shape.key_len());
    let base_extents: Vec<Extent> = base_key.map(|column| extent_of(column).unwrap_or_default()).collect();
    let projected = indexes::projected(shape, &base.shape).map(|(at, _)| column_bytes(model, shape, extents, at));
    let record = own_key + key_bytes(&base.shape, &base_extents, 0.0, 2.0 * PREFIX_BYTES) + projected.sum::<f64>();
    // The item holds the index's key too.
    RowSize { record, stored: record + own_key + STORAGE_OVERHEAD, per_partition: 0.0 }
}

/// Both key attributes, given the length of their index's name, and of their two prefixes together.
pub(crate) fn key_bytes(shape: &Shape, extents: &[Extent], index_name: f64, prefixes: f64) -> f64 {
    let values = Half::Partition.length(shape, extents, 0.0) + Half::Sort.length(shape, extents, 0.0);
    2.0 * index_name + (names::PK.len() + names::SK.len()) as f64 + prefixes + values
}

/// All of an item but its keys and its indexes' keys.
pub(crate) fn body_bytes(model: &Model, shape: &Shape, extents: &[Extent]) -> f64 {
    let stored = (0..shape.columns.len()).filter(|at| is_stored(shape, *at));
    let version = names::VERSION.len() as f64 + number_bytes(1.0);
    let ttl = if shape.expiry.is_empty() { 0.0 } else { names::TTL.len() as f64 + number_bytes(TTL_DIGITS) };
    version + ttl + stored.map(|at| column_bytes(model, shape, extents, at)).sum::<f64>()
}

/// What it adds, usually less than nothing, to keep the fields of objects in maps and not under their whole names.
pub(crate) fn nesting_bytes(shape: &Shape, attributes: &[Attribute], extents: &[Extent]) -> f64 {
    let (mut maps, mut bytes) = (BTreeSet::new(), 0.0);
    for ((column, attribute), extent) in
        shape.columns.iter().zip(attributes).zip(extents).filter(|((_, it), _)| !it.inner.is_empty())
    {
        maps.extend((1..=attribute.inner.len()).map(|depth| Vec::from_iter(attribute.path().take(depth))));
        bytes += presence(column, extent) * (attribute.label().len() as f64 + 1.0 - column.name.len() as f64);
    }
    let map =
        |path: &Vec<&str>| path.last().map_or(0, |name| name.len()) + DOCUMENT_OVERHEAD + usize::from(path.len() > 1);
    bytes + maps.iter().map(map).sum::<usize>() as f64
}

/// One attribute, name and value.
pub(crate) fn column_bytes(model: &Model, shape: &Shape, extents: &[Extent], at: usize) -> f64 {
    let (Some(column), Some(extent)) = (shape.columns.get(at), extents.get(at)) else { return 0.0 };
    let name = column.name.trim_end_matches(['(', '*', ')']).len() as f64;
    let Some(embed) = column.embed() else {
        return presence(column, extent) * (name + typed_bytes(&column.ty, extent));
    };
    let fields =
        embed.shape.columns.iter().zip(&extent.nested).enumerate().map(|(at, (column, nested))| {
            presence(column, nested) + column_bytes(model, &embed.shape, &extent.nested, at)
        });
    let map = DOCUMENT_OVERHEAD as f64 + fields.sum::<f64>();
    if is_single(model, embed) {
        (name + map) * if embed.keyed { 1.0 } else { extent.items.min(1.0) }
    } else {
        let key = embed.shape.sort_key().iter().zip(&extent.nested).filter(|_| embed.keyed);
        let key = key.map(|(column, nested)| 1.0 + json_bytes(&column.ty, nested)).sum::<f64>().max(1.0);
        name + DOCUMENT_OVERHEAD as f64 + extent.items * (key + map)
    }
}

/// A part of the key that a keyed embed's row is stored under.
fn json_bytes(ty: &Type, extent: &Extent) -> f64 {
    const QUOTES: f64 = 2.0;
    match ty {
        Type::Bool => "false".len() as f64,
        Type::Int => extent.length,
        Type::Decimal { .. } => extent.length + 1.0 + QUOTES,
        Type::Float => FLOAT_DIGITS + 1.0,
        Type::Bytes => 4.0 * (extent.length / 3.0).ceil() + QUOTES,
        _ => typed_bytes(ty, extent) + QUOTES,
    }
}

fn presence(column: &Column, extent: &Extent) -> f64 {
    if column.nullable { extent.present } else { 1.0 }
}

fn typed_bytes(ty: &Type, extent: &Extent) -> f64 {
    match ty {
        Type::Bool => 1.0,
        Type::Int => number_bytes(extent.length),
        // Pairs are counted from the point.
        Type::Decimal { scale } => {
            number_bytes((extent.length - f64::from(*scale)).max(0.0)) + pairs(f64::from(*scale))
        }
        Type::Float => number_bytes(FLOAT_DIGITS),
        Type::Uuid => 36.0,
        Type::Timestamp => 24.0,
        Type::Date => 10.0,
        Type::String | Type::Enum | Type::Json | Type::Bytes => extent.length,
        Type::Set(element) if tag(ty) != "L" => extent.items * typed_bytes(element, extent),
        Type::List(element) | Type::Set(element) => {
            DOCUMENT_OVERHEAD as f64 + extent.items * (1.0 + typed_bytes(element, extent))
        }
        Type::Map(element) => {
            DOCUMENT_OVERHEAD as f64 + extent.items * (1.0 + extent.key_length + typed_bytes(element, extent))
        }
    }
}
