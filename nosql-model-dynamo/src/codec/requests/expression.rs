//! Placeholders, which keep every name and value out of an expression's text.

use super::command::Placeholders;
use crate::codec::values::AttributeValue;

/// The longest placeholder that is made from a name.
const STEM_CHARS: usize = 32;

/// Collects the placeholders of one request.
#[derive(Debug, Default)]
pub(super) struct Expressions {
    pub(super) placeholders: Placeholders,
    /// Whether placeholders are numbers, for an item so wide that its names would pass an expression's limit.
    terse: bool,
}

impl Expressions {
    pub(super) fn new(terse: bool) -> Self {
        Self { terse, ..Self::default() }
    }

    /// `#status`.
    pub(super) fn name(&mut self, attribute: &str) -> String {
        let names = &self.placeholders.names;
        if let Some((placeholder, _)) = names.iter().find(|(_, name)| *name == attribute) {
            return placeholder.clone();
        }
        let placeholder = self.fresh('#', attribute, names.len(), |placeholder| names.contains_key(placeholder));
        self.placeholders.names.insert(placeholder.clone(), attribute.to_owned());
        placeholder
    }

    /// `#address.#city`.
    pub(super) fn path<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> String {
        names.into_iter().map(|name| self.name(name)).collect::<Vec<_>>().join(".")
    }

    /// `:status`.
    pub(super) fn value(&mut self, hint: &str, value: AttributeValue) -> String {
        let values = &self.placeholders.values;
        let placeholder = self.fresh(':', hint, values.len(), |placeholder| values.contains_key(placeholder));
        self.placeholders.values.insert(placeholder.clone(), value);
        placeholder
    }

    /// `#status = :status`, or the like for another operator.
    pub(super) fn compare(&mut self, attribute: &str, operator: &str, hint: &str, value: AttributeValue) -> String {
        format!("{} {operator} {}", self.name(attribute), self.value(hint, value))
    }

    fn fresh(&self, sigil: char, hint: &str, count: usize, taken: impl Fn(&str) -> bool) -> String {
        if self.terse {
            return format!("{sigil}{count}");
        }
        let stem = hint.chars().take(STEM_CHARS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let stem: String = std::iter::once(sigil).chain(stem).collect();
        let mut placeholder = stem.clone();
        for number in 2.. {
            if !taken(&placeholder) {
                break;
            }
            placeholder = format!("{stem}_{number}");
        }
        placeholder
    }
}
