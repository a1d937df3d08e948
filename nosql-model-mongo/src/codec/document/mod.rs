//! BSON as plain data. The order of a document's fields carries meaning, so it is never held in a map.

mod extended;
mod shell;

use nosql_model_core::value::{Decimal, Timestamp};

pub(crate) use extended::extended_json;
pub(crate) use shell::{pretty, quote};

/// The length prefix and terminator of a document, array or string; also a binary's length and subtype.
pub(crate) const FRAME_BYTES: usize = 5;
/// An element's type byte, and the terminator of its name.
pub(crate) const ELEMENT_BYTES: usize = 2;

/// The BSON values that layouts use. It displays as mongosh text.
#[derive(Clone, Debug, PartialEq)]
pub enum Bson {
    /// `null`.
    Null,
    /// `bool`.
    Bool(bool),
    /// `int`.
    Int32(i32),
    /// `long`.
    Int64(i64),
    /// `double`.
    Double(f64),
    /// `decimal`.
    Decimal128(Decimal),
    /// `string`.
    String(String),
    /// `binData` of subtype 0.
    Binary(Vec<u8>),
    /// `binData` of subtype 4.
    Uuid([u8; 16]),
    /// `date`.
    DateTime(Timestamp),
    /// `array`.
    Array(Vec<Bson>),
    /// `object`.
    Document(Document),
    /// A parameter of a template, which can be shown but not sent.
    Unbound(String),
}

/// Named values, in order. It displays as mongosh text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document(Vec<(String, Bson)>);

impl Bson {
    /// The bytes that it takes, by bsonspec.org.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Bson::Null | Bson::Unbound(_) => 0,
            Bson::Bool(_) => 1,
            Bson::Int32(_) => 4,
            Bson::Int64(_) | Bson::Double(_) | Bson::DateTime(_) => 8,
            Bson::Decimal128(_) => 16,
            Bson::String(text) => FRAME_BYTES + text.len(),
            Bson::Binary(bytes) => FRAME_BYTES + bytes.len(),
            Bson::Uuid(bytes) => FRAME_BYTES + bytes.len(),
            Bson::Array(items) => {
                let element =
                    |(at, item): (usize, &Bson)| ELEMENT_BYTES + at.max(1).ilog10() as usize + 1 + item.bytes();
                FRAME_BYTES + items.iter().enumerate().map(element).sum::<usize>()
            }
            Bson::Document(document) => document.bytes(),
        }
    }

    pub(crate) fn as_i64(&self) -> Option<i64> {
        match self {
            Bson::Int32(number) => Some(i64::from(*number)),
            Bson::Int64(number) => Some(*number),
            _ => None,
        }
    }
}

impl Document {
    /// The fields, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Bson)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The value of the field of that name.
    pub fn get(&self, name: &str) -> Option<&Bson> {
        self.iter().find(|(held, _)| *held == name).map(|(_, value)| value)
    }

    /// The bytes that it takes as BSON.
    pub fn bytes(&self) -> usize {
        FRAME_BYTES + self.iter().map(|(name, value)| ELEMENT_BYTES + name.len() + value.bytes()).sum::<usize>()
    }

    /// The value at a dotted path through subdocuments.
    pub(crate) fn at(&self, path: &str) -> Option<&Bson> {
        let Some((name, rest)) = path.split_once('.') else { return self.get(path) };
        if let Bson::Document(inner) = self.get(name)? { inner.at(rest) } else { None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn push(&mut self, name: impl Into<String>, value: impl Into<Bson>) {
        self.0.push((name.into(), value.into()));
    }

    /// Adds a field, unless its document is empty.
    pub(crate) fn push_filled(&mut self, name: &str, value: Document) {
        if !value.is_empty() {
            self.push(name, value);
        }
    }

    pub(crate) fn append(&mut self, other: Document) {
        self.0.extend(other.0);
    }
}

impl<Name: Into<String>> FromIterator<(Name, Bson)> for Document {
    fn from_iter<Fields: IntoIterator<Item = (Name, Bson)>>(fields: Fields) -> Self {
        Self(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

macro_rules! bson_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Bson {
            fn from(value: $source) -> Self {
                Bson::$variant(value.into())
            }
        }
    )*};
}

bson_from!(bool => Bool, i32 => Int32, &str => String, String => String, Document => Document);

impl<Item: Into<Bson>> From<Vec<Item>> for Bson {
    fn from(items: Vec<Item>) -> Self {
        Bson::Array(items.into_iter().map(Into::into).collect())
    }
}

/// A number in a command, in the narrowest type that holds it.
pub(crate) fn number(value: impl TryInto<i64>) -> Bson {
    let value = value.try_into().unwrap_or(i64::MAX);
    i32::try_from(value).map_or(Bson::Int64(value), Bson::Int32)
}

macro_rules! document_of {
    ($($name:expr => $value:expr),+ $(,)?) => {{
        let mut document = $crate::codec::document::Document::default();
        $(document.push($name, $value);)+
        document
    }};
}
pub(crate) use document_of as doc;
