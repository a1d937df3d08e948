//! BSON as mongosh reads it.

use std::fmt;

use nosql_model_core::value::{Timestamp, Value};

use super::{Bson, Document};

const LINE_WIDTH: usize = 110;
const INDENT: usize = 2;

/// A string literal that also stays on its line inside a comment.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

fn key(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(plain);
    if is_identifier { name.to_owned() } else { quote(name) }
}

impl fmt::Display for Bson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bson::Null => f.write_str("null"),
            Bson::Bool(value) => write!(f, "{value}"),
            Bson::Int32(number) => write!(f, "{number}"),
            Bson::Int64(number) => write!(f, "Long(\"{number}\")"),
            Bson::Double(number) => write!(f, "Double({number:?})"),
            Bson::Decimal128(number) => write!(f, "Decimal128(\"{number}\")"),
            Bson::String(text) => f.write_str(&quote(text)),
            Bson::Binary(bytes) => write!(f, "BinData(0, {})", Value::Bytes(bytes.clone()).to_json()),
            Bson::Uuid(bytes) => write!(f, "UUID({})", Value::Uuid(*bytes).to_json()),
            Bson::DateTime(time) if time.millis() >= 0 && *time <= Timestamp::MAX => write!(f, "ISODate(\"{time}\")"),
            Bson::DateTime(time) => write!(f, "new Date({})", time.millis()),
            Bson::Array(items) => write!(f, "[{}]", items.iter().map(Bson::to_string).collect::<Vec<_>>().join(", ")),
            Bson::Document(document) => document.fmt(f),
            Bson::Unbound(name) => write!(f, ":{name}"),
        }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<String> = self.iter().map(|(name, value)| format!("{}: {value}", key(name))).collect();
        if fields.is_empty() { f.write_str("{}") } else { write!(f, "{{ {} }}", fields.join(", ")) }
    }
}

/// The value on as few lines as fit, when `taken` columns of its first line are in use.
pub(crate) fn pretty(value: &Bson, indent: usize, taken: usize) -> String {
    let flat = value.to_string();
    let (brackets, parts): (_, Vec<(String, &Bson)>) = match value {
        _ if taken + flat.chars().count() <= LINE_WIDTH => return flat,
        Bson::Array(items) => (['[', ']'], items.iter().map(|item| (String::new(), item)).collect()),
        Bson::Document(fields) => (['{', '}'], fields.iter().map(|(name, item)| (key(name) + ": ", item)).collect()),
        _ => return flat,
    };
    let inner = indent + INDENT;
    let line =
        |(label, item): (String, &Bson)| format!("{:inner$}{label}{},\n", "", pretty(item, inner, inner + label.len()));
    format!("{}\n{}{:indent$}{}", brackets[0], parts.into_iter().map(line).collect::<String>(), "", brackets[1])
}
