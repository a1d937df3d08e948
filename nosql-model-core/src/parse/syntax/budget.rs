//! Keeping a file's tree within the limits, however its aliases multiply.

use std::ops::Range;

use crate::model::diagnostic::DiagnosticKind;
use crate::model::{Content, Node};
use crate::parse::{Mistake, limits};

/// What is left of the limits while a tree is built.
#[derive(Default)]
pub(crate) struct Budget {
    nodes: usize,
    bytes: usize,
}

impl Budget {
    /// Counts one node with `bytes` of text, `depth` levels down.
    pub fn spend(&mut self, depth: usize, bytes: usize, span: &Range<usize>) -> Result<(), Mistake> {
        self.nodes += 1;
        self.bytes += bytes;
        let (message, suggestion) = if depth > limits::NESTING {
            (format!("values are nested more than {} deep", limits::NESTING), "look for a bracket that is never closed")
        } else if self.nodes > limits::NODES {
            (format!("the file has more than {} keys and values", limits::NODES), "split it, or use fewer aliases")
        } else if self.bytes > 2 * limits::FILE_BYTES {
            (format!("aliases expand to more than {} MiB", limits::FILE_BYTES >> 19), "use fewer aliases")
        } else {
            return Ok(());
        };
        Err(Mistake::new(DiagnosticKind::LimitExceeded, message, suggestion).at(span.clone()))
    }

    /// Counts a node and all within it.
    pub fn spend_tree(&mut self, node: &Node, depth: usize, span: &Range<usize>) -> Result<(), Mistake> {
        self.spend(depth, if let Content::Scalar { text, .. } = &node.content { text.len() } else { 0 }, span)?;
        node.children().try_for_each(|child| self.spend_tree(child, depth + 1, span))
    }
}
