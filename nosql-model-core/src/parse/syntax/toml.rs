//! TOML to a tree.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::Budget;
use crate::model::diagnostic::DiagnosticKind::{Duplicate, LimitExceeded, Syntax};
use crate::model::{Content, Node};
use crate::parse::{Mistake, limits};

pub(crate) fn parse(text: &str) -> Result<Node, Mistake> {
    if text.len() > limits::TOML_BYTES {
        let message = format!("this TOML is larger than {} MiB", limits::TOML_BYTES >> 20);
        return Err(Mistake::new(LimitExceeded, message, "write a model of this size as YAML or JSON"));
    }
    let table = DeTable::parse(text).map_err(|error| {
        let (kind, suggestion) = if error.message().starts_with("duplicate key") {
            (Duplicate, "remove or rename one of the two")
        } else {
            (Syntax, "TOML needs quotes around text and around quantities with a unit, as in `count = \"2M\"`")
        };
        let message = format!("this is not valid TOML: {}", error.message());
        Mistake::new(kind, message, suggestion).at(error.span().unwrap_or_default())
    })?;
    node(&DeValue::Table(table.into_inner()), 0..0, 0, &mut Budget::default())
}

fn node(value: &DeValue<'_>, span: Range<usize>, depth: usize, budget: &mut Budget) -> Result<Node, Mistake> {
    budget.spend(depth, 0, &span)?;
    let bare = |text: String| Content::Scalar { text, quoted: false };
    let content = match value {
        DeValue::String(text) => Content::Scalar { text: text.to_string(), quoted: true },
        DeValue::Integer(int) => bare(
            i128::from_str_radix(int.as_str(), int.radix()).map_or_else(|_| int.to_string(), |int| int.to_string()),
        ),
        DeValue::Float(float) => bare(float.as_str().to_owned()),
        DeValue::Boolean(flag) => bare(flag.to_string()),
        DeValue::Datetime(time) => bare(time.to_string()),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| node(item.get_ref(), item.span(), depth + 1, budget));
            Content::List(items.collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            let mut entries = Vec::new();
            for (key, value) in table {
                budget.spend(depth, 0, &key.span())?;
                let key = Node::scalar(key.get_ref().as_ref(), true, key.span());
                entries.push((key, node(value.get_ref(), value.span(), depth + 1, budget)?));
            }
            Content::Map(entries)
        }
    };
    Ok(Node { span, content })
}
