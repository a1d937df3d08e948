//! The text of a `json` value as a tree, for the engines that can hold one.
//!
//! Guards compare stored values, so every build has to find the same tree in a text. `serde_json`'s order of keys and
//! reading of numbers vary with its features, which is why only strings are left to it.

use std::collections::BTreeSet;
use std::fmt;

/// DynamoDB nests 32 deep, and embeds take some of that.
const DEEPEST: usize = 16;
/// A fraction of so many characters is within the range of every engine's numbers.
const LONGEST_FRACTION: usize = 24;

/// A JSON value whose objects keep their order. It displays as JSON with no spaces.
#[derive(Clone, Debug, PartialEq)]
pub enum JsonTree {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A number with a fraction.
    Float(f64),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<JsonTree>),
    /// An object.
    Object(Vec<(String, JsonTree)>),
}

impl JsonTree {
    /// The object that displays as exactly `text`, if there is one, and `may_name` takes the keys of each object in it.
    pub fn object(text: &str, may_name: &dyn Fn(&[&str]) -> bool) -> Option<Self> {
        let tree = take(&mut Some(text).filter(|text| text.starts_with('{'))?, DEEPEST, may_name)?;
        (tree.to_string() == text).then_some(tree)
    }
}

fn take(rest: &mut &str, depth: usize, may_name: &dyn Fn(&[&str]) -> bool) -> Option<JsonTree> {
    let inner = |rest: &mut &str| take(rest, depth.checked_sub(1)?, may_name);
    match rest.as_bytes().first()? {
        b'"' => take_string(rest).map(JsonTree::Text),
        b'[' => take_items(rest, ']', inner).map(JsonTree::List),
        b'{' => {
            let entries = take_items(rest, '}', |rest| {
                let key = take_string(rest)?;
                *rest = rest.strip_prefix(':')?;
                Some((key, inner(rest)?))
            })?;
            let keys = Vec::from_iter(entries.iter().map(|(key, _)| key.as_str()));
            (BTreeSet::from_iter(&keys).len() == keys.len() && may_name(&keys)).then_some(JsonTree::Object(entries))
        }
        _ => {
            let word;
            (word, *rest) = rest.split_at(rest.find([',', ']', '}'])?);
            match word {
                "null" => Some(JsonTree::Null),
                "true" | "false" => Some(JsonTree::Bool(word == "true")),
                _ if word.contains('.') && word.len() <= LONGEST_FRACTION => word.parse().ok().map(JsonTree::Float),
                _ => word.parse().ok().map(JsonTree::Int),
            }
        }
    }
}

fn take_string(rest: &mut &str) -> Option<String> {
    let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
    let string = strings.next()?.ok()?;
    *rest = rest.get(strings.byte_offset()..)?;
    Some(string)
}

/// The items from an opening bracket up to `close`.
fn take_items<T>(rest: &mut &str, close: char, mut item: impl FnMut(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    *rest = rest.get(1..)?;
    while !rest.starts_with(close) {
        *rest = if items.is_empty() { rest } else { rest.strip_prefix(',')? };
        items.push(item(rest)?);
    }
    *rest = rest.get(1..)?;
    Some(items)
}

impl fmt::Display for JsonTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "{}", quoted(text)),
            Self::List(items) => write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(",")),
            Self::Object(entries) => {
                let entries = entries.iter().map(|(key, item)| format!("{}:{item}", quoted(key)));
                write!(f, "{{{}}}", Vec::from_iter(entries).join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_comes_back_as_it_is_has_a_tree() {
        let has_tree = |text: &str| JsonTree::object(text, &|keys| !keys.contains(&"$no")).is_some();
        let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        for text in ["{}", r#"{"b":[1,-2.5,null,true,{}],"a":"é\n\",}"}"#, &nested(DEEPEST)] {
            assert!(has_tree(text), "{text}");
        }
        let numbers = ["1.0", "1.50", "-0", "1e3", "9223372036854775808", "0.12345678901234567890", "+1", ""];
        let texts = [
            "",
            "[1]",
            "\"a\"",
            "{",
            "{}x",
            r#"{"a": 1}"#,
            r#"{"a":1,"a":1}"#,
            r#"{"a":{"$no":1}}"#,
            r#"{"\u0061":1}"#,
        ];
        for text in numbers.map(|it| format!("{{\"a\":{it}}}")).into_iter().chain(texts.map(str::to_owned)) {
            assert!(!has_tree(&text), "{text}");
        }
        assert!(!has_tree(&nested(DEEPEST + 1)) && !has_tree(&nested(100_000)));
    }
}
