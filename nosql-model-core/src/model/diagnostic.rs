//! Mistakes in a model, and where they are.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

/// Every mistake found in a model. It prints as a compiler would, with the source lines.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))]
pub struct ModelError {
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl ModelError {
    /// The mistakes, in the order of the file. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// Prints as `Display` does, so that `unwrap` and `?` in `main` show the source lines.
impl fmt::Debug for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the model has mistakes\n{self}")
    }
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What sort of mistake it is.
    pub kind: DiagnosticKind,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub suggestion: String,
    /// The place in the model, such as `reads.order_history.where[0]`; empty for the model as a whole.
    pub path: String,
    /// The place in the file; `None` for a model built in Rust, and for a file that can't be read as text.
    pub location: Option<Location>,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's path as given, or `<yaml>`, `<json>` or `<toml>` for text.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The text of the line; of a very long one, the part from the column on.
    pub source_line: String,
    /// The bytes of `source_line` that are at fault.
    pub highlight: Range<usize>,
}

/// The sorts of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// The file can't be read as text.
    Unreadable,
    /// Not YAML, JSON or TOML, or a path or condition that doesn't parse.
    Syntax,
    /// A `version` that this release doesn't know.
    UnsupportedVersion,
    /// A key that has no meaning there.
    UnknownKey,
    /// A key that must be there.
    MissingKey,
    /// A key, name or item given twice.
    Duplicate,
    /// A value of the wrong shape or spelling, or out of range.
    InvalidValue,
    /// A name that nothing declares.
    UnknownName,
    /// A field or relationship of a type that doesn't suit its use.
    TypeMismatch,
    /// Two statements that can't both hold.
    Conflict,
    /// A key or an ownership that leads back to itself.
    Cycle,
    /// Past one of the loader's limits.
    LimitExceeded,
}

impl DiagnosticKind {
    /// A stable name for tools, such as `unknown-key`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable",
            Self::Syntax => "syntax",
            Self::UnsupportedVersion => "unsupported-version",
            Self::UnknownKey => "unknown-key",
            Self::MissingKey => "missing-key",
            Self::Duplicate => "duplicate",
            Self::InvalidValue => "invalid-value",
            Self::UnknownName => "unknown-name",
            Self::TypeMismatch => "type-mismatch",
            Self::Conflict => "conflict",
            Self::Cycle => "cycle",
            Self::LimitExceeded => "limit-exceeded",
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = Level::ERROR.primary_title(&self.message).id(self.kind.code());
        let help = Level::HELP.message(&self.suggestion);
        let group = match &self.location {
            Some(at) if at.shows_its_column() => {
                let snippet = Snippet::source(&at.source_line).path(&at.file).line_start(at.line).fold(false);
                title.element(snippet.annotation(AnnotationKind::Primary.span(at.highlight.clone()))).element(help)
            }
            Some(at) => title.element(Origin::path(&at.file).line(at.line).char_column(at.column)).element(help),
            None if self.path.is_empty() => title.element(help),
            None => title.element(Origin::path(&self.path)).element(help),
        };
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl Location {
    /// Whether the renderer, which counts columns for itself, would arrive at ours.
    fn shows_its_column(&self) -> bool {
        let before = self.source_line.get(..self.highlight.start);
        !self.source_line.is_empty()
            && self.source_line.get(self.highlight.clone()).is_some()
            && before.is_some_and(|before| before.chars().count() + 1 == self.column)
    }
}
