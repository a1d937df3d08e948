//! Options per target. The model keeps them as written, since only each backend's own type gives them meaning.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::{Content, Node, Source};

/// The `targets` of a model, with their positions.
#[derive(Clone, Default)]
pub(crate) struct Targets {
    /// A map of the one key `targets`, so that paths start there.
    pub(crate) root: Option<Node>,
    pub(crate) source: Option<Arc<Source>>,
}

impl Targets {
    pub(crate) fn entries(&self) -> impl Iterator<Item = &(Node, Node)> {
        self.root.iter().flat_map(Node::entries).flat_map(|(_, targets)| targets.entries())
    }

    pub(crate) fn plain(&self) -> Map<String, Json> {
        self.entries().map(|(key, options)| (key_text(key), untyped(options))).collect()
    }
}

impl PartialEq for Targets {
    fn eq(&self, other: &Self) -> bool {
        self.plain() == other.plain()
    }
}

impl std::fmt::Debug for Targets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.plain().fmt(f)
    }
}

pub(crate) fn key_text(key: &Node) -> String {
    key.text().unwrap_or_default().to_owned()
}

/// A value as JSON, where no schema says what it is.
pub(crate) fn untyped(node: &Node) -> Json {
    match &node.content {
        _ if node.is_null() => Json::Null,
        Content::Scalar { text, quoted: true } => text.as_str().into(),
        Content::Scalar { text, .. } => {
            let literal = serde_json::from_str(text).ok().filter(|json: &Json| json.is_number() || json.is_boolean());
            literal.unwrap_or_else(|| text.as_str().into())
        }
        Content::List(items) => items.iter().map(untyped).collect(),
        Content::Map(entries) => entries.iter().map(|(key, value)| (key_text(key), untyped(value))).collect(),
    }
}
