//! A `json` value in encoding 2: a subdocument if that gives its text back exactly, and otherwise a string.

use nosql_model_core::value::JsonTree;

use super::document::Bson;
use crate::binding::fields::SHELL_RESERVED;

pub(super) fn encode(text: &str) -> Bson {
    // A JavaScript object would put the keys that are numbers first.
    let is_plain = |key: &&str| {
        !key.starts_with('$')
            && !key.contains(['.', '\0'])
            && !key.bytes().all(|byte| byte.is_ascii_digit())
            && !SHELL_RESERVED.contains(key)
    };
    JsonTree::object(text, &|keys| keys.iter().all(is_plain)).map_or_else(|| text.into(), stored)
}

fn stored(tree: JsonTree) -> Bson {
    match tree {
        JsonTree::Null => Bson::Null,
        JsonTree::Bool(value) => Bson::Bool(value),
        JsonTree::Int(number) => Bson::Int64(number),
        JsonTree::Float(number) => Bson::Double(number),
        JsonTree::Text(text) => Bson::String(text),
        JsonTree::List(items) => Bson::Array(items.into_iter().map(stored).collect()),
        JsonTree::Object(entries) => {
            Bson::Document(entries.into_iter().map(|(key, item)| (key, stored(item))).collect())
        }
    }
}

pub(super) fn decode(stored: &Bson) -> Option<String> {
    tree(stored).map(|tree| tree.to_string())
}

fn tree(stored: &Bson) -> Option<JsonTree> {
    Some(match stored {
        Bson::Null => JsonTree::Null,
        Bson::Bool(value) => JsonTree::Bool(*value),
        Bson::Int32(_) | Bson::Int64(_) => JsonTree::Int(stored.as_i64()?),
        Bson::Double(number) if number.is_finite() => JsonTree::Float(*number),
        Bson::String(text) => JsonTree::Text(text.clone()),
        Bson::Array(items) => JsonTree::List(items.iter().map(tree).collect::<Option<_>>()?),
        Bson::Document(entries) => JsonTree::Object(
            entries.iter().map(|(key, item)| Some((key.to_owned(), tree(item)?))).collect::<Option<_>>()?,
        ),
        _ => return None,
    })
}
