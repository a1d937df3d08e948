//! The model's names as Rust's, and its text as documentation.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// The names of one scope, which stay distinct.
pub(super) struct Scope {
    taken: BTreeSet<String>,
    case: fn(&str) -> String,
}

pub(super) fn pascal(name: &str) -> String {
    name.to_upper_camel_case()
}

impl Scope {
    /// For types and variants.
    pub(super) fn pascal(reserved: &[&str]) -> Self {
        Self { case: pascal, ..Self::snake(reserved) }
    }

    /// For fields and functions.
    pub(super) fn snake(reserved: &[&str]) -> Self {
        Self { taken: reserved.iter().map(|name| (*name).to_owned()).collect(), case: str::to_snake_case }
    }

    /// The first that is free and legal of `name`, `name` with `kind` after it, and that with a number.
    pub(super) fn take(&mut self, name: &str, kind: &str) -> Ident {
        // Some letters of other scripts are no part of an identifier, or draw a lint that only a crate can allow.
        let spell =
            |c: char| if c.is_ascii() || !c.is_alphanumeric() { c.to_string() } else { format!("u{:x}", c as u32) };
        let name: String = name.chars().map(spell).collect();
        let starts_well = (self.case)(&name).starts_with(|c: char| c.is_ascii_alphabetic());
        let name = if starts_well { name } else { format!("{kind} {name}") };
        let numbered = (2..).map(|number| format!("{name} {kind} {number}"));
        for words in [name.clone(), format!("{name} {kind}")].into_iter().chain(numbered) {
            let text = (self.case)(&words);
            // `gen` is a keyword only since the edition of 2024.
            let plain = syn::parse_str::<Ident>(&text).ok().filter(|_| text != "gen");
            let legal = plain.or_else(|| syn::parse_str(&format!("r#{text}")).ok());
            if let Some(ident) = legal.filter(|_| self.taken.insert(text)) {
                return ident;
            }
        }
        Ident::new("unnamed", Span::call_site())
    }
}

/// Text as one line of Markdown that shows as itself, so that no part of it is a link, a list or a test.
pub(super) fn prose(text: &str) -> String {
    let mut line = String::new();
    for (at, c) in printable(text).chars().enumerate() {
        let ends_number = matches!(c, '.' | ')') && line.bytes().all(|byte| byte.is_ascii_digit());
        if "\\`*_[]<>&|~".contains(c) || (at == 0 && c.is_ascii_punctuation()) || ends_number {
            line.push('\\');
        }
        line.push(c);
    }
    line.replace("://", "\\://")
}

/// A name, path or condition as inline code.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

/// On one line, and without the marks that turn the direction of text, which the compiler refuses.
fn printable(text: &str) -> String {
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(is_hidden, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A line of Markdown as a doc comment.
pub(super) fn doc(line: &str) -> TokenStream {
    let line = format!(" {line}");
    quote!(#[doc = #line])
}

/// The user's description, if there is one, and then ours.
pub(super) fn described(about: Option<&str>, ours: &str) -> TokenStream {
    let theirs = about.map(prose).filter(|about| !about.is_empty()).map(|about| doc(&about)).into_iter();
    let ours = doc(ours);
    quote!(#(#theirs #[doc = ""])* #ours)
}
