//! A file's text, and positions in it.

use std::ops::Range;

use super::diagnostic::Location;
use super::{Content, Node};

/// The most bytes of one line that a diagnostic keeps; minified JSON has a single line.
const SHOWN_BYTES: usize = 1000;

/// Text with no byte-order mark, whose lines end in `\n`.
#[derive(Debug)]
pub(crate) struct Source {
    pub file: String,
    pub text: String,
}

impl Source {
    /// The bytes that spell `part` of a scalar's text, or the whole node where escapes make that unknown.
    pub fn narrow(&self, node: &Node, part: Option<Range<usize>>) -> Range<usize> {
        let narrowed = || {
            let Content::Scalar { text, .. } = &node.content else { return None };
            let part = part?;
            let start = node.span.start + self.text.get(node.span.clone())?.find(text.trim())?;
            Some(start + part.start..start + part.end)
        };
        narrowed().unwrap_or(node.span.clone())
    }

    pub fn locate(&self, span: Range<usize>) -> Location {
        let text = self.text.trim_end_matches('\n');
        let start = text.floor_char_boundary(span.start);
        let (before, after) = text.split_at(start);
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.split('\n').next().unwrap_or_default();
        let tail = &tail[..tail.floor_char_boundary(SHOWN_BYTES)];
        let shown = if head.len() > SHOWN_BYTES { "" } else { head };
        let width = tail.ceil_char_boundary(span.end.saturating_sub(start).max(1));
        Location {
            file: self.file.clone(),
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
            source_line: format!("{shown}{tail}"),
            highlight: shown.len()..shown.len() + width,
        }
    }
}
