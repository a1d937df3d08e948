//! Values as DynamoDB's attribute values, and back.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Embed, Row, Shape, Source};
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};
use serde::ser::{Serialize, SerializeMap, Serializer};

/// An item, or its key: values by attribute name.
pub type Item = BTreeMap<String, AttributeValue>;

/// A value as the API carries it. It serializes as DynamoDB JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AttributeValue {
    /// A string.
    S(String),
    /// A number, in decimal.
    N(String),
    /// Bytes.
    B(Vec<u8>),
    /// A boolean.
    Bool(bool),
    /// The null value, which is read as absent and never written.
    Null,
    /// A list.
    L(Vec<AttributeValue>),
    /// A map.
    M(Item),
    /// A set of strings; never empty.
    Ss(Vec<String>),
    /// A set of numbers; never empty.
    Ns(Vec<String>),
    /// A set of byte strings; never empty.
    Bs(Vec<Vec<u8>>),
    /// A hole in a template, which can't be sent.
    Unbound {
        /// The type that fills it, as `S`.
        tag: &'static str,
        /// What it stands for.
        name: String,
    },
}

impl Serialize for AttributeValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1))?;
        match self {
            Self::S(text) => map.serialize_entry("S", text),
            Self::N(number) => map.serialize_entry("N", number),
            Self::B(bytes) => map.serialize_entry("B", &BASE64.encode(bytes)),
            Self::Bool(value) => map.serialize_entry("BOOL", value),
            Self::Null => map.serialize_entry("NULL", &true),
            Self::L(items) => map.serialize_entry("L", items),
            Self::M(entries) => map.serialize_entry("M", entries),
            Self::Ss(texts) => map.serialize_entry("SS", texts),
            Self::Ns(numbers) => map.serialize_entry("NS", numbers),
            Self::Bs(all) => map.serialize_entry("BS", &all.iter().map(|one| BASE64.encode(one)).collect::<Vec<_>>()),
            Self::Unbound { tag, name } => map.serialize_entry(tag, &format!("{{{name}}}")),
        }?;
        map.end()
    }
}

/// How an item holds one column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attribute {
    pub(crate) name: String,
    /// If the attribute is a map that holds several columns, the keys that lead to this one.
    pub(crate) inner: Vec<String>,
    /// Whether it is written; if not, the key alone holds it.
    pub(crate) stored: bool,
    /// Whether an embed is one map, or nothing, rather than a list of maps.
    pub(crate) single: bool,
    /// An embed's columns.
    pub(crate) nested: Vec<Attribute>,
}

impl Attribute {
    /// Its document path.
    pub(crate) fn path(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.inner).map(String::as_str)
    }

    /// The end of its path.
    pub(crate) fn label(&self) -> &str {
        self.inner.last().unwrap_or(&self.name)
    }

    /// Makes the maps around it even for an absent value, since an update can't.
    pub(crate) fn store(&self, item: &mut Item, value: Option<AttributeValue>) {
        let mut map = item;
        for key in self.path().take(self.inner.len()) {
            let AttributeValue::M(inner) = map.entry(key.to_owned()).or_insert(AttributeValue::M(Item::new())) else {
                return;
            };
            map = inner;
        }
        map.extend(value.map(|value| (self.label().to_owned(), value)));
    }

    fn find<'i>(&self, item: &'i Item) -> Option<&'i AttributeValue> {
        self.inner.iter().try_fold(item.get(&self.name)?, |value, key| match value {
            AttributeValue::M(map) => map.get(key),
            _ => None,
        })
    }
}

/// Shards and time buckets only place an item, so they stay in its key. Conditions need the expiry as an attribute.
pub(crate) fn is_stored(shape: &Shape, at: usize) -> bool {
    match shape.columns.get(at).map(|column| &column.source) {
        Some(Source::Shard { .. }) | None => false,
        Some(Source::Term(term)) => term.truncate.is_none() || shape.grouped,
        Some(_) => true,
    }
}

pub(crate) fn is_single(model: &Model, embed: &Embed) -> bool {
    !model.is_many(embed.hop) || (embed.shape.grouped && embed.shape.key_len() == 0)
}

/// The type tag of a value of `ty`.
pub(crate) fn tag(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "BOOL",
        Type::Int | Type::Float | Type::Decimal { .. } => "N",
        Type::Bytes => "B",
        Type::String | Type::Uuid | Type::Timestamp | Type::Date | Type::Enum | Type::Json => "S",
        Type::List(_) => "L",
        Type::Map(_) => "M",
        Type::Set(element) => match tag(element) {
            "S" => "SS",
            "N" => "NS",
            "B" => "BS",
            _ => "L",
        },
    }
}

/// Whether a number's magnitude is within 1E-130 to just under 1E+126 (HowItWorks.NamingRulesDataTypes).
pub(crate) fn holds_float(number: f64) -> bool {
    number == 0.0 || (1e-130..1e126).contains(&number.abs())
}

/// A column's attribute value, or `None` if the attribute is left out.
pub(crate) fn encode_column(column: &Column, at: &Attribute, value: &Value) -> Result<Option<AttributeValue>, String> {
    let Some(embed) = column.embed() else {
        return match value {
            Value::Null => Ok(None),
            Value::Text(text) if column.is_legible => Ok(Some(super::json::encode(text))),
            value => encode(&column.ty, value).map(Some),
        };
    };
    if let Value::Unbound(name) = value {
        let tag = if at.single || embed.keyed { "M" } else { "L" };
        return Ok(Some(AttributeValue::Unbound { tag, name: name.clone() }));
    }
    let map = |row: &Value| match row {
        Value::Unbound(name) => Ok(AttributeValue::Unbound { tag: "M", name: name.clone() }),
        row => encode_row(&embed.shape, &at.nested, row.elements()),
    };
    let mut rows = value.elements().iter().map(map).collect::<Result<Vec<_>, String>>()?;
    match (at.single, embed.keyed, rows.len()) {
        (false, false, _) => Ok(Some(AttributeValue::L(rows))),
        (false, true, _) => {
            let keys = value.elements().iter().map(|row| match row {
                Value::Unbound(name) => format!("{{key of {name}}}"),
                row => entry_key(&embed.shape, row.elements()),
            });
            Ok(Some(AttributeValue::M(keys.zip(rows).collect())))
        }
        // An update can add to a number only inside a map that is there.
        (true, true, 0) => {
            let zeros = at.nested.iter().map(|total| (total.name.clone(), AttributeValue::N("0".to_owned())));
            Ok(Some(AttributeValue::M(zeros.collect())))
        }
        (true, _, 0 | 1) => Ok(rows.pop()),
        (true, _, count) => Err(format!("it holds one row, not {count}")),
    }
}

/// One row of an embed.
pub(crate) fn encode_row(shape: &Shape, attributes: &[Attribute], row: &[Value]) -> Result<AttributeValue, String> {
    let mut map = Item::new();
    for ((column, at), value) in shape.columns.iter().zip(attributes).zip(row) {
        let value = encode_column(column, at, value).map_err(|problem| format!("`{}`: {problem}", column.name))?;
        map.extend(value.map(|value| (at.name.clone(), value)));
    }
    Ok(AttributeValue::M(map))
}

/// What a row of a keyed embed is stored under: its key's values as JSON, with commas between them.
pub(crate) fn entry_key(shape: &Shape, row: &[Value]) -> String {
    let part = |value: &Value| match value {
        Value::Unbound(name) => format!("{{{name}}}"),
        value => value.to_json().to_string(),
    };
    row.iter().take(shape.key_len()).map(part).collect::<Vec<_>>().join(",")
}

pub(crate) fn encode(ty: &Type, value: &Value) -> Result<AttributeValue, String> {
    let element = ty.element().unwrap_or(ty);
    Ok(match value {
        Value::Null => AttributeValue::Null,
        Value::Unbound(name) => AttributeValue::Unbound { tag: tag(ty), name: name.clone() },
        Value::Bool(value) => AttributeValue::Bool(*value),
        Value::Int(number) => AttributeValue::N(number.to_string()),
        Value::Decimal(number) => AttributeValue::N(number.to_string()),
        // The shortest text that reads back as the same float, which has at most 17 digits.
        Value::Float(number) if holds_float(*number) => AttributeValue::N(format!("{:?}", number + 0.0)),
        Value::Float(number) => return Err(format!("{number:?} is outside DynamoDB's range of 1E-130 to 1E+126")),
        Value::Text(text) => AttributeValue::S(text.clone()),
        Value::Bytes(bytes) => AttributeValue::B(bytes.clone()),
        Value::Uuid(_) | Value::Timestamp(_) | Value::Date(_) => AttributeValue::S(plain_text(value)?),
        Value::List(items) => {
            let items = items.iter().map(|item| encode(element, item)).collect::<Result<Vec<_>, _>>()?;
            as_set(tag(ty), &items).unwrap_or(AttributeValue::L(items))
        }
        Value::Map(entries) => {
            let entry = |(key, item): (&String, &Value)| Ok((escape_map_key(key), encode(element, item)?));
            AttributeValue::M(entries.iter().map(entry).collect::<Result<_, String>>()?)
        }
    })
}

/// A uuid, timestamp or date as text of a fixed width, which sorts as the value does.
pub(crate) fn plain_text(value: &Value) -> Result<String, String> {
    match (value, value.as_time()) {
        (Value::Uuid(bytes), _) => Ok(uuid::Uuid::from_bytes(*bytes).to_string()),
        (_, Some(time)) if !(Timestamp::MIN..=Timestamp::MAX).contains(&time) => {
            Err("the time is outside the years 1 to 9999".to_owned())
        }
        (Value::Date(_), Some(time)) => Ok(time.date_text()),
        (_, Some(time)) => Ok(time.to_string()),
        _ => Err(format!("{value} is no uuid or time")),
    }
}

/// DynamoDB has no empty set, and none of booleans; those stay lists.
fn as_set(tag: &str, items: &[AttributeValue]) -> Option<AttributeValue> {
    let text = |item: &AttributeValue| match item {
        AttributeValue::S(text) | AttributeValue::N(text) => Some(text.clone()),
        _ => None,
    };
    let bytes = |item: &AttributeValue| if let AttributeValue::B(bytes) = item { Some(bytes.clone()) } else { None };
    match tag {
        _ if items.is_empty() => None,
        "SS" => items.iter().map(text).collect::<Option<_>>().map(AttributeValue::Ss),
        "NS" => items.iter().map(text).collect::<Option<_>>().map(AttributeValue::Ns),
        "BS" => items.iter().map(bytes).collect::<Option<_>>().map(AttributeValue::Bs),
        _ => None,
    }
}

/// DynamoDB refuses an empty key in a map, so a key of nothing but `$`, the empty one too, gets one more.
fn escape_map_key(key: &str) -> String {
    if key.bytes().all(|byte| byte == b'$') { format!("{key}$") } else { key.to_owned() }
}

fn unescape_map_key(key: &str) -> &str {
    key.strip_suffix('$').filter(|rest| rest.bytes().all(|byte| byte == b'$')).unwrap_or(key)
}

pub(crate) fn decode_column(column: &Column, at: &Attribute, item: &Item) -> Result<Value, String> {
    let stored = at.find(item).filter(|stored| **stored != AttributeValue::Null);
    let placed = |problem: String| format!("`{}`: {problem}", at.name);
    let Some(embed) = column.embed() else {
        return match stored {
            Some(stored @ AttributeValue::M(_)) if column.is_legible => {
                super::json::decode(stored).map(Value::Text).ok_or_else(|| placed("it is no JSON".to_owned()))
            }
            Some(stored) => untyped(column.ty.element().unwrap_or(&column.ty), stored)
                .and_then(|value| value.fit(&column.ty).map_err(|error| error.to_string()))
                .map_err(placed),
            None if column.nullable => Ok(Value::Null),
            None => Err(placed("the attribute is missing".to_owned())),
        };
    };
    let row = |stored: &AttributeValue| {
        let AttributeValue::M(map) = stored else { return Err("an embedded record is no map".to_owned()) };
        let columns = embed.shape.columns.iter().zip(&at.nested);
        columns.map(|(column, at)| decode_column(column, at, map)).collect::<Result<Row, _>>()
    };
    let rows: Vec<&AttributeValue> = match stored {
        Some(AttributeValue::L(rows)) => rows.iter().collect(),
        Some(AttributeValue::M(rows)) if !at.single => rows.values().collect(),
        one => one.into_iter().collect(),
    };
    let rows = rows.into_iter().map(row).collect::<Result<Vec<_>, _>>().map_err(placed)?;
    Ok(if embed.keyed { embed.value_of(rows) } else { Value::List(rows.into_iter().map(Value::List).collect()) })
}

/// The value, still to be fitted to its column. `scalar` is the type of the column, or of its elements.
fn untyped(scalar: &Type, stored: &AttributeValue) -> Result<Value, String> {
    let number = |text: &String| match scalar {
        Type::Float => text.parse().map(Value::Float).map_err(|_| format!("{text} is not a float")),
        _ => text.parse::<Decimal>().map(Value::Decimal).map_err(|error| error.to_string()),
    };
    Ok(match stored {
        AttributeValue::S(text) => Value::Text(text.clone()),
        AttributeValue::N(text) => number(text)?,
        AttributeValue::B(bytes) => Value::Bytes(bytes.clone()),
        AttributeValue::Bool(value) => Value::Bool(*value),
        AttributeValue::Null => Value::Null,
        AttributeValue::L(items) => {
            Value::List(items.iter().map(|item| untyped(scalar, item)).collect::<Result<_, _>>()?)
        }
        AttributeValue::M(entries) => {
            let entry = |(key, item): (&String, _)| Ok((unescape_map_key(key).to_owned(), untyped(scalar, item)?));
            Value::Map(entries.iter().map(entry).collect::<Result<_, String>>()?)
        }
        AttributeValue::Ss(texts) => Value::List(texts.iter().cloned().map(Value::Text).collect()),
        AttributeValue::Ns(texts) => Value::List(texts.iter().map(number).collect::<Result<_, _>>()?),
        AttributeValue::Bs(all) => Value::List(all.iter().cloned().map(Value::Bytes).collect()),
        AttributeValue::Unbound { name, .. } => return Err(format!("`{name}` is unbound")),
    })
}
