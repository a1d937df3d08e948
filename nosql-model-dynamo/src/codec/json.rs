//! A `json` value in encoding 2: a map if that gives its text back exactly, and otherwise a string.

use nosql_model_core::value::JsonTree;

use super::values::AttributeValue;

/// Well within the 64 KB of an attribute's name.
const LONGEST_KEY: usize = 255;

pub(super) fn encode(text: &str) -> AttributeValue {
    // A map has no order, so it is read back in that of its keys.
    let may_name = |keys: &[&str]| keys.is_sorted() && keys.iter().all(|key| (1..=LONGEST_KEY).contains(&key.len()));
    JsonTree::object(text, &may_name).map_or_else(|| AttributeValue::S(text.to_owned()), stored)
}

fn stored(tree: JsonTree) -> AttributeValue {
    match tree {
        JsonTree::Null => AttributeValue::Null,
        JsonTree::Bool(value) => AttributeValue::Bool(value),
        JsonTree::Int(_) | JsonTree::Float(_) => AttributeValue::N(tree.to_string()),
        JsonTree::Text(text) => AttributeValue::S(text),
        JsonTree::List(items) => AttributeValue::L(items.into_iter().map(stored).collect()),
        JsonTree::Object(entries) => {
            AttributeValue::M(entries.into_iter().map(|(key, item)| (key, stored(item))).collect())
        }
    }
}

pub(super) fn decode(stored: &AttributeValue) -> Option<String> {
    tree(stored).map(|tree| tree.to_string())
}

fn tree(stored: &AttributeValue) -> Option<JsonTree> {
    Some(match stored {
        AttributeValue::Null => JsonTree::Null,
        AttributeValue::Bool(value) => JsonTree::Bool(*value),
        AttributeValue::N(number) => {
            number.parse().map(JsonTree::Int).or_else(|_| number.parse().map(JsonTree::Float)).ok()?
        }
        AttributeValue::S(text) => JsonTree::Text(text.clone()),
        AttributeValue::L(items) => JsonTree::List(items.iter().map(tree).collect::<Option<_>>()?),
        AttributeValue::M(entries) => {
            JsonTree::Object(entries.iter().map(|(key, item)| Some((key.clone(), tree(item)?))).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
