//! A mistake that has no place yet, and the suggestions that go with it.

use std::ops::Range;

use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Location, ModelError};
use crate::model::{EntityId, Source};

/// The most names that a suggestion lists.
const LISTED: usize = 20;
/// The longest word that is compared with known names, which takes time with the square of its length.
const COMPARED_CHARS: usize = 48;
/// The most characters of a message, which may quote the user's text.
const MESSAGE_CHARS: usize = 400;

/// What is wrong with a piece of text, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mistake {
    pub kind: DiagnosticKind,
    pub message: String,
    pub suggestion: String,
    /// The bytes at fault, in the text that was parsed.
    pub span: Option<Range<usize>>,
    /// The field or relationship that was not found, perhaps because its own declaration is at fault.
    pub missing: Option<(EntityId, String)>,
    /// Whether that is a key of a map, which a model needn't list.
    pub is_map_key: bool,
}

impl Mistake {
    pub fn new(kind: DiagnosticKind, message: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            suggestion: suggestion.into(),
            span: None,
            missing: None,
            is_map_key: false,
        }
    }

    pub fn at(self, span: Range<usize>) -> Self {
        Self { span: Some(span), ..self }
    }

    pub fn placed(self, path: &str, location: Option<Location>) -> Diagnostic {
        let (message, suggestion) = (printable(&self.message), printable(&self.suggestion));
        Diagnostic { kind: self.kind, message, suggestion, path: printable(path), location }
    }

    /// The error of a file that has no tree; the span is in the whole source.
    pub fn into_error(self, source: Option<&Source>) -> ModelError {
        let location = source.map(|source| source.locate(self.span.clone().unwrap_or_default()));
        ModelError { diagnostics: vec![self.placed("", location)] }
    }
}

/// One line of bounded length, with nothing that a terminal would act on.
fn printable(text: &str) -> String {
    let mut shown = String::new();
    for (at, c) in text.chars().enumerate() {
        match c {
            _ if at == MESSAGE_CHARS => return shown + "...",
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}

/// The known name that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    let allowed = ((length + 1) / 3).clamp(1, 4);
    let alike = |name: &&str| length <= COMPARED_CHARS && name.chars().count().abs_diff(length) <= allowed;
    let scored = known.into_iter().filter(alike).map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name));
    scored.min().filter(|(distance, _)| *distance <= allowed).map(|(_, name)| name)
}

/// Asks whether the nearest name was meant, or else lists them.
pub(crate) fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "declare it first".to_owned(),
        None => {
            let listed: Vec<_> = known.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
            format!("use one of {}{}", listed.join(", "), if known.len() > LISTED { ", ..." } else { "" })
        }
    }
}
