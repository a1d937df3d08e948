//! Canonical Extended JSON, which `mongoimport` reads.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value as Json;

use super::Bson;

/// One line, written by hand so that fields keep their order, on which a compound `_id` depends.
pub(crate) fn extended_json(value: &Bson) -> String {
    let typed = |ty: &str, text: String| format!(r#"{{"${ty}":"{text}"}}"#);
    let binary = |bytes: &[u8], subtype: &str| {
        format!(r#"{{"$binary":{{"base64":"{}","subType":"{subtype}"}}}}"#, BASE64.encode(bytes))
    };
    match value {
        Bson::Null | Bson::Unbound(_) => "null".to_owned(),
        Bson::Bool(value) => value.to_string(),
        Bson::Int32(number) => typed("numberInt", number.to_string()),
        Bson::Int64(number) => typed("numberLong", number.to_string()),
        Bson::Double(number) => typed("numberDouble", format!("{number:?}")),
        Bson::Decimal128(number) => typed("numberDecimal", number.to_string()),
        Bson::String(text) => Json::from(text.as_str()).to_string(),
        Bson::Binary(bytes) => binary(bytes, "00"),
        Bson::Uuid(bytes) => binary(bytes, "04"),
        Bson::DateTime(time) => format!(r#"{{"$date":{}}}"#, typed("numberLong", time.millis().to_string())),
        Bson::Array(items) => format!("[{}]", items.iter().map(extended_json).collect::<Vec<_>>().join(",")),
        Bson::Document(document) => {
            let fields = document.iter().map(|(name, value)| format!("{}:{}", Json::from(name), extended_json(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
    }
}
