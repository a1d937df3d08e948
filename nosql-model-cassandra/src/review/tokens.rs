//! CQL's words, strings and symbols.

use std::ops::Range;

use nosql_model_core::diagnostic::DiagnosticKind::{self, Syntax};
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::Name;

pub(super) type Parsed<T> = Result<T, ModelError>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A keyword, a number or a bare name, in lower case.
    Word,
    QuotedName,
    Text,
    Symbol,
}

struct Token {
    kind: Kind,
    text: String,
    span: Range<usize>,
}

/// A position among a file's tokens. No word is reserved, so the caller says what it expects next.
pub(super) struct Tokens<'a> {
    file: &'a LayoutFile,
    tokens: Vec<Token>,
    at: usize,
}

/// The length of the quoted run that `rest` starts with, in which a doubled quote is one.
fn quoted_length(rest: &str, quote: char) -> Option<usize> {
    let mut length = 0;
    while rest[length..].starts_with(quote) {
        length += rest[length + 1..].find(quote)? + 2;
    }
    Some(length)
}

impl<'a> Tokens<'a> {
    pub fn new(file: &'a LayoutFile) -> Parsed<Self> {
        let (mut tokens, mut rest) = (Vec::new(), file.text().trim_start());
        while let Some(first) = rest.chars().next() {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let closed_by = |end: &str| rest[2..].find(end).map(|at| 2 + at + end.len());
            let (kind, length) = match first {
                _ if rest.starts_with("--") || rest.starts_with("//") => (None, closed_by("\n").or(Some(rest.len()))),
                _ if rest.starts_with("/*") => (None, closed_by("*/")),
                _ if rest.starts_with("$$") => (Some(Kind::Text), closed_by("$$")),
                '\'' => (Some(Kind::Text), quoted_length(rest, first)),
                '"' => (Some(Kind::QuotedName), quoted_length(rest, first)),
                _ if is_word(first) => (Some(Kind::Word), rest.find(|c| !is_word(c)).or(Some(rest.len()))),
                _ => (Some(Kind::Symbol), Some(first.len_utf8())),
            };
            let start = file.text().len() - rest.len();
            let unclosed =
                || file.mistake(start..start + 1, Syntax, "this string, name or comment never ends", "close it");
            let (spelled, after) = rest.split_at(length.ok_or_else(unclosed)?);
            tokens.extend(kind.map(|kind| {
                let text = match (kind, first) {
                    (Kind::Word, _) => spelled.to_lowercase(),
                    (_, '\'' | '"') => {
                        spelled[1..spelled.len() - 1].replace(&format!("{first}{first}"), &first.to_string())
                    }
                    _ => spelled.to_owned(),
                };
                Token { kind, text, span: start..start + spelled.len() }
            }));
            rest = after.trim_start();
        }
        Ok(Self { file, tokens, at: 0 })
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.tokens.len()
    }

    /// Whether these keywords and symbols, with spaces between them, come next.
    pub fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, word)| {
            let token = self.tokens.get(self.at + ahead);
            token.is_some_and(|token| matches!(token.kind, Kind::Word | Kind::Symbol) && token.text == word)
        })
    }

    /// Passes `phrase`, if it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = self.sees(phrase);
        self.at += if found { phrase.split(' ').count() } else { 0 };
        found
    }

    pub fn expect(&mut self, phrase: &str) -> Parsed<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(&format!("`{}`", phrase.to_uppercase()))) }
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let token = self.tokens.get(self.at).filter(|token| matches!(token.kind, Kind::Word | Kind::QuotedName));
        let name =
            token.map(|token| Name::new(&token.text, token.span.clone())).ok_or_else(|| self.expected("a name"))?;
        self.at += 1;
        Ok(name)
    }

    /// A name, after its keyspace if it has one.
    pub fn qualified(&mut self) -> Parsed<(Option<String>, Name)> {
        let first = self.name()?;
        if self.eat(".") { Ok((Some(first.text), self.name()?)) } else { Ok((None, first)) }
    }

    /// The items between round brackets. CQL lets a comma follow the last.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let mut items = vec![item(self)?];
        while self.eat(",") && !self.sees(")") {
            items.push(item(self)?);
        }
        if self.eat(")") { Ok(items) } else { Err(self.expected("`,` or `)`")) }
    }

    /// Passes all before the first of `ends` outside brackets, and gives its text with spaces between the tokens.
    /// It stops at the end of a statement too, and at the start of another.
    pub fn skip_to(&mut self, ends: &[&str]) -> String {
        let (mut depth, mut passed) = (0usize, Vec::new());
        while let Some(token) = self.tokens.get(self.at) {
            if self.sees(";") || self.sees("create") || (depth == 0 && ends.iter().any(|end| self.sees(end))) {
                break;
            }
            match (token.kind, token.text.as_str()) {
                (Kind::Symbol, "(" | "{" | "[") => depth += 1,
                (Kind::Symbol, ")" | "}" | "]") => depth = depth.saturating_sub(1),
                _ => {}
            }
            passed.push(token.text.as_str());
            self.at += 1;
        }
        passed.join(" ")
    }

    pub fn expected(&self, what: &str) -> ModelError {
        let end = self.file.text().len();
        let span = self.tokens.get(self.at).map_or(end..end, |token| token.span.clone());
        let found = if self.is_done() {
            "the end of the file".to_owned()
        } else {
            format!("`{}`", &self.file.text()[span.clone()])
        };
        let suggestion = "check the commas, brackets and semicolons here and just above";
        self.file.mistake(span, Syntax, format!("expected {what}, found {found}"), suggestion)
    }

    pub fn refuse(&self, name: &Name, kind: DiagnosticKind, problem: &str, suggestion: &str) -> ModelError {
        self.file.mistake(name.span.clone(), kind, format!("`{}` {problem}", name.text), suggestion)
    }
}
