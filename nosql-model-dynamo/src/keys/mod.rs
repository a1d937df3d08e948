//! Keys as strings: a prefix, then each value after a `#`. Stored data depends on every detail here.

mod part;
pub(crate) mod range;

use nosql_model_core::backend::Extent;
use nosql_model_core::structure::{Column, Shape};
use nosql_model_core::value::Value;

use crate::capabilities::{PARTITION_KEY_BYTES, SORT_KEY_BYTES};
use part::Order;

/// The version of this encoding, which a binding names.
pub(crate) const KEY_ENCODING: u32 = 1;
pub(crate) const SEPARATOR: char = '#';

/// The two key attributes of an item type, or of its entries in an index.
#[derive(Clone, Debug)]
pub(crate) struct KeyFormat {
    pub(crate) partition: KeyAttributeFormat,
    pub(crate) sort: KeyAttributeFormat,
}

#[derive(Clone, Debug)]
pub(crate) struct KeyAttributeFormat {
    pub(crate) attribute: String,
    pub(crate) prefix: String,
    pub(crate) half: Half,
}

/// Which half of a key a string is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Partition,
    Sort,
}

/// Whether the strings ascend against the shape's order. The first sort column is always written as it is, since
/// a query can go either way; only columns that go against it are inverted.
pub(crate) fn is_backward(shape: &Shape) -> bool {
    shape.descending.first().copied().unwrap_or(false)
}

impl Half {
    pub(crate) fn name(self) -> &'static str {
        if self == Half::Partition { "partition key" } else { "sort key" }
    }

    pub(crate) fn limit(self) -> usize {
        if self == Half::Partition { PARTITION_KEY_BYTES } else { SORT_KEY_BYTES }
    }

    /// The positions of its columns in the shape.
    pub(crate) fn span(self, shape: &Shape) -> std::ops::Range<usize> {
        if self == Half::Partition { 0..shape.partition_len } else { shape.partition_len..shape.key_len() }
    }

    fn parts(self, shape: &Shape) -> impl Iterator<Item = (&Column, Order)> {
        let columns = if self == Half::Partition { shape.partition_key() } else { shape.sort_key() };
        columns.iter().enumerate().map(move |(at, column)| match self {
            Half::Partition => (column, Order::None),
            Half::Sort if shape.descending.get(at) == shape.descending.first() => (column, Order::Kept),
            Half::Sort => (column, Order::Inverted),
        })
    }

    /// A sort key that ends in text is closed by a separator: BETWEEN includes its ends, and open text has no
    /// nearest string before it.
    fn is_closed(self, shape: &Shape) -> bool {
        self == Half::Sort && shape.sort_key().last().is_some_and(|column| part::is_variable(&column.ty))
    }

    /// The bytes after the prefix, given the extents of the shape's columns and the share of text that is escaped.
    pub(crate) fn length(self, shape: &Shape, extents: &[Extent], escaped: f64) -> f64 {
        let parts = self.parts(shape).zip(extents.iter().skip(self.span(shape).start));
        let lengths = parts.map(|((column, order), extent)| 1.0 + part::length(column, order, extent, escaped));
        lengths.sum::<f64>() + f64::from(u8::from(self.is_closed(shape)))
    }
}

impl KeyFormat {
    /// The format whose attributes are `PK` and `SK` after `index`, which is empty for the table.
    pub(crate) fn new(index: &str, partition_prefix: &str, sort_prefix: &str) -> Self {
        let format = |suffix: &str, prefix: &str, half| KeyAttributeFormat {
            attribute: format!("{index}{suffix}"),
            prefix: prefix.to_owned(),
            half,
        };
        Self {
            partition: format(crate::binding::names::PK, partition_prefix, Half::Partition),
            sort: format(crate::binding::names::SK, sort_prefix, Half::Sort),
        }
    }

    pub(crate) fn halves(&self) -> [&KeyAttributeFormat; 2] {
        [&self.partition, &self.sort]
    }
}

impl KeyAttributeFormat {
    /// The string for values of this half's first columns: the whole key, if they are all of them.
    pub(crate) fn encode(&self, shape: &Shape, values: &[Value]) -> Result<String, String> {
        let mut text = self.prefix.clone();
        for ((column, order), value) in self.half.parts(shape).zip(values) {
            text.push(SEPARATOR);
            text += &part::encode(column, order, value).map_err(|problem| format!("`{}`: {problem}", column.name))?;
        }
        if values.len() >= self.half.span(shape).len() && self.half.is_closed(shape) {
            text.push(SEPARATOR);
        }
        self.within_limit(text)
    }

    fn within_limit(&self, text: String) -> Result<String, String> {
        if text.len() > self.half.limit() {
            let (name, limit) = (self.half.name(), self.half.limit());
            return Err(format!("the {name} takes {} bytes, and DynamoDB allows {limit}", text.len()));
        }
        Ok(text)
    }

    /// The values in a whole key; `None` if it is not of this format.
    pub(crate) fn decode(&self, shape: &Shape, text: &str) -> Option<Vec<Value>> {
        let text = if self.half.is_closed(shape) { text.strip_suffix(SEPARATOR)? } else { text };
        let mut pieces = text.split(SEPARATOR);
        pieces.next().filter(|prefix| *prefix == self.prefix)?;
        let values = self.half.parts(shape).map(|(column, order)| part::decode(column, order, pieces.next()?));
        values.collect::<Option<_>>().filter(|_| pieces.next().is_none())
    }

    /// The key as a person would write it: `ORDER#{placed_at}#{id}`.
    pub(crate) fn template(&self, shape: &Shape) -> String {
        let holes: Vec<Value> = self.half.parts(shape).map(|(column, _)| Value::Unbound(column.name.clone())).collect();
        self.encode(shape, &holes).unwrap_or_else(|_| self.prefix.clone())
    }
}
