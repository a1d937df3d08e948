//! The map that each builder fills in: a part of the tree that a file would give.

use crate::model::{Content, Node};

#[derive(Clone, Debug, Default)]
pub(super) struct Draft(Vec<(Node, Node)>);

pub(super) fn text(text: impl AsRef<str>) -> Node {
    Node::scalar(text.as_ref(), true, 0..0)
}

/// A number or flag.
pub(super) fn bare(value: impl ToString) -> Node {
    Node::scalar(value.to_string(), false, 0..0)
}

pub(super) fn list(items: impl IntoIterator<Item = Node>) -> Node {
    Node { span: 0..0, content: Content::List(items.into_iter().collect()) }
}

impl From<Draft> for Node {
    fn from(draft: Draft) -> Self {
        Node { span: 0..0, content: Content::Map(draft.0) }
    }
}

impl Draft {
    fn take(&mut self, key: &str) -> Option<Content> {
        let at = self.0.iter().position(|(known, _)| known.text() == Some(key))?;
        Some(self.0.remove(at).1.content)
    }

    fn take_map(&mut self, key: &str) -> Self {
        match self.take(key) {
            Some(Content::Map(entries)) => Self(entries),
            _ => Self::default(),
        }
    }

    /// Replaces the value of `key`.
    pub fn set(mut self, key: &str, value: Node) -> Self {
        self.take(key);
        self.0.push((text(key), value));
        self
    }

    /// Replaces the value that `key` and then `deeper` lead to, making the maps on the way.
    pub fn set_within(mut self, key: &str, deeper: &[&str], value: Node) -> Self {
        let value = match deeper.split_first() {
            Some((next, deeper)) => self.take_map(key).set_within(next, deeper, value).into(),
            None => value,
        };
        self.set(key, value)
    }

    /// Adds to the list under `key`.
    pub fn extend(mut self, key: &str, more: impl IntoIterator<Item = Node>) -> Self {
        let mut items = match self.take(key) {
            Some(Content::List(items)) => items,
            _ => Vec::new(),
        };
        items.extend(more);
        self.set(key, list(items))
    }

    /// Adds to the map under `key`. A repeated name stays, to be reported.
    pub fn declare(mut self, key: &str, name: impl AsRef<str>, value: impl Into<Node>) -> Self {
        let mut map = self.take_map(key);
        map.0.push((text(name), value.into()));
        self.set(key, map.into())
    }
}
