//! Rows as items and keys.

use nosql_model_core::backend::CodecError;
use nosql_model_core::structure::{Column, Shape};
use nosql_model_core::value::Value;

use crate::binding::names::{TTL, VERSION};
use crate::capabilities::ITEM_BYTES;
use crate::codec::Located;
use crate::codec::values::{Attribute, AttributeValue, Item, encode_column};
use crate::size::item_bytes;

/// The key attributes for a row that begins with `values`; none, in a multi-attribute index.
pub(crate) fn key(found: Located<'_>, values: &[Value]) -> Result<Item, CodecError> {
    let shape = &found.structure.shape;
    let halves = found.keys.into_iter().flat_map(|keys| keys.halves()).map(|format| {
        let values = values.get(format.half.span(shape)).ok_or_else(|| found.unsupported("the key is too short"))?;
        let text = format.encode(shape, values).map_err(|problem| found.unrepresentable(problem))?;
        Ok((format.attribute.clone(), AttributeValue::S(text)))
    });
    halves.collect()
}

/// The attribute of the column at `at`, and what it holds for `value`: `None` if it is left out.
pub(super) fn attribute<'a>(
    found: Located<'a>,
    at: usize,
    value: Option<&Value>,
) -> Result<(&'a Attribute, Option<AttributeValue>), CodecError> {
    attribute_among(found, found.structure.shape.columns.get(at).zip(found.attributes.get(at)), value)
}

/// Likewise for a column at any depth.
pub(super) fn attribute_among<'a>(
    found: Located<'_>,
    column: Option<(&Column, &'a Attribute)>,
    value: Option<&Value>,
) -> Result<(&'a Attribute, Option<AttributeValue>), CodecError> {
    let (Some((column, attribute)), Some(value)) = (column, value) else {
        return Err(found.unsupported("the row doesn't have the structure's columns"));
    };
    let encoded = if attribute.stored { encode_column(column, attribute, value) } else { Ok(None) };
    let placed =
        |problem| CodecError::Unrepresentable { place: format!("{}.{}", found.structure.name, column.name), problem };
    Ok((attribute, encoded.map_err(placed)?))
}

/// The attributes of a row's first `columns`, with its version and expiry.
pub(super) fn body(found: Located<'_>, row: &[Value], columns: usize) -> Result<Item, CodecError> {
    let mut item = Item::from([(VERSION.to_owned(), AttributeValue::N(found.codec.schema.version().to_string()))]);
    for at in 0..columns {
        let (attribute, value) = attribute(found, at, row.get(at))?;
        attribute.store(&mut item, value);
    }
    item.extend(ttl(&found.structure.shape, row).map(|ttl| (TTL.to_owned(), ttl)));
    Ok(item)
}

pub(super) fn ttl(shape: &Shape, row: &[Value]) -> Option<AttributeValue> {
    if shape.expiry.iter().any(|expiry| matches!(row.get(expiry.column), Some(Value::Unbound(_)))) {
        return Some(AttributeValue::Unbound { tag: "N", name: "expiry in epoch seconds".to_owned() });
    }
    // Rounded up, so that DynamoDB never deletes what a read should still find.
    shape.expires_at(row).map(|time| AttributeValue::N(time.plus_millis(999).millis().div_euclid(1000).to_string()))
}

/// An index's key attributes for a row of its base, or `None` if its filter leaves the row out.
pub(super) fn index_key(index: Located<'_>, row: &[Value]) -> Result<Option<Item>, CodecError> {
    let values = index.structure.shape.index_key(&index.item_type().structure.shape, row);
    values.map(|values| key(index, &values)).transpose()
}

/// The item that a put stores.
pub(crate) fn whole(found: Located<'_>, row: &[Value]) -> Result<Item, CodecError> {
    let mut item = body(found, row, found.attributes.len())?;
    item.extend(key(found, row)?);
    for index in found.indexes() {
        item.extend(index_key(index, row)?.into_iter().flatten());
    }
    match item_bytes(&item) {
        0..=ITEM_BYTES => Ok(item),
        bytes => Err(found.unrepresentable(format!("the item takes {bytes} bytes, and DynamoDB allows {ITEM_BYTES}"))),
    }
}
