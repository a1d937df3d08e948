//! The one tree that YAML, JSON, TOML and the builder all become.

use std::ops::Range;

/// A scalar, list or map, and the bytes of the file that spell it.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) span: Range<usize>,
    pub(crate) content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// Every scalar stays text until its place in the model says what it is, so `NO` and `007` are never misread.
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    /// Entries as written, repeated keys included.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub(crate) fn scalar(text: impl Into<String>, quoted: bool, span: Range<usize>) -> Self {
        Self { span, content: Content::Scalar { text: text.into(), quoted } }
    }

    /// A map of one entry, which is how a YAML tag or a call such as `Long('5')` is kept.
    pub(crate) fn labelled(label: &str, value: Node) -> Self {
        let span = value.span.clone();
        Self { content: Content::Map(vec![(Node::scalar(label, true, span.clone()), value)]), span }
    }

    /// Its bytes in the file's text; of a list or map, perhaps only the first.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The value of a map's first entry with this key, in any letter case, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let found = self.entries().iter().find(|(held, _)| held.text().is_some_and(|it| it.eq_ignore_ascii_case(key)));
        found.map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// Whether it is a scalar in quotes.
    pub fn is_quoted(&self) -> bool {
        matches!(self.content, Content::Scalar { quoted: true, .. })
    }

    /// A scalar's text, without the spaces around it.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text.trim()),
            _ => None,
        }
    }

    /// Whether it is `null`, or empty without quotes.
    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, quoted: false }
            if text.is_empty() || text == "~" || text.eq_ignore_ascii_case("null"))
    }

    /// Whether it is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// Whether it is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_))
    }

    /// A list's items. Any other value stands for a list of itself.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items, or a map's keys and values.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let items = if self.is_list() { self.items() } else { &[] };
        items.iter().chain(self.entries().iter().flat_map(|(key, value)| [key, value]))
    }

    /// The value for a message: `a list`, or the text in backticks.
    pub fn describe(&self) -> String {
        match &self.content {
            Content::Scalar { text, .. } if text.trim().is_empty() => "nothing".to_owned(),
            Content::Scalar { text, .. } => format!("`{text}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        }
    }

    /// The way to `target`, which is this very node or one within it, as in `.reads.history.where[0]`.
    pub(crate) fn path_to(&self, target: &Node) -> Option<String> {
        if std::ptr::eq(self, target) {
            return Some(String::new());
        }
        match &self.content {
            Content::Scalar { .. } => None,
            Content::List(items) => {
                items.iter().enumerate().find_map(|(at, item)| Some(format!("[{at}]{}", item.path_to(target)?)))
            }
            Content::Map(entries) => entries.iter().find_map(|(key, value)| {
                let rest = key.path_to(target).or_else(|| value.path_to(target))?;
                Some(format!(".{}{rest}", key.text().unwrap_or("?")))
            }),
        }
    }
}
