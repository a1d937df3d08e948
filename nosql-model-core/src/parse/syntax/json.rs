//! JSON to a tree. Raw values borrow from the text, and that gives their positions.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Budget;
use crate::model::diagnostic::DiagnosticKind::Syntax;
use crate::model::{Content, Node};
use crate::parse::Mistake;

pub(crate) fn parse(text: &str) -> Result<Node, Mistake> {
    node(text, read(text, 0)?, 0, &mut Budget::default())
}

/// Reads `part`, which starts at byte `start` of the file.
fn read<'a, T: Deserialize<'a>>(part: &'a str, start: usize) -> Result<T, Mistake> {
    serde_json::from_str(part).map_err(|error| {
        let line: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = start + line + error.column().saturating_sub(1);
        let error = error.to_string();
        let cause = error.rsplit_once(" at line ").map_or(error.as_str(), |(cause, _)| cause);
        let suggestion = "JSON needs double quotes around keys and text, and allows no comment or trailing comma";
        Mistake::new(Syntax, format!("this is not valid JSON: {cause}"), suggestion).at(at..at)
    })
}

fn node(file: &str, raw: &RawValue, depth: usize, budget: &mut Budget) -> Result<Node, Mistake> {
    let part = raw.get();
    let start = part.as_ptr().addr() - file.as_ptr().addr();
    let span = start..start + part.len();
    budget.spend(depth, 0, &span)?;
    let mut child = |raw| node(file, raw, depth + 1, budget);
    let content = match part.chars().next() {
        Some('"') => Content::Scalar { text: read(part, start)?, quoted: true },
        Some('[') => Content::List(read::<Vec<_>>(part, start)?.into_iter().map(child).collect::<Result<_, _>>()?),
        Some('{') => {
            let entries = read::<Entries>(part, start)?.0.into_iter();
            Content::Map(entries.map(|(key, value)| Ok((child(key)?, child(value)?))).collect::<Result<_, Mistake>>()?)
        }
        _ => return Ok(Node::scalar(part, false, span)),
    };
    let span = if matches!(content, Content::Scalar { .. }) { span } else { start..start + 1 };
    Ok(Node { span, content })
}

/// An object's entries in order, repeated keys included.
struct Entries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
