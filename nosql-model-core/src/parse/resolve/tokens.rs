//! The words and symbols of a path, condition or aggregate.

use std::ops::Range;

use crate::model::diagnostic::DiagnosticKind::Syntax;
use crate::parse::Mistake;

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(continues_name)
}

/// A position in a piece of text. No word is reserved, so the caller says what it expects next.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    /// Runs `parse`, which must use up `text`.
    pub fn all<T>(text: &'a str, parse: impl FnOnce(&mut Self) -> Result<T, Mistake>) -> Result<T, Mistake> {
        let mut tokens = Self { text, at: 0 };
        let parsed = parse(&mut tokens)?;
        if tokens.rest().is_empty() {
            return Ok(parsed);
        }
        Err(tokens.expected("nothing more", "give each condition or path its own item in the list"))
    }

    pub fn rest(&self) -> &'a str {
        self.text[self.at..].trim_start()
    }

    /// Where the next token starts.
    pub fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.at.max(start)
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let start = self.start();
        self.at = start + bytes;
        &self.text[start..self.at]
    }

    fn run(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.rest().split(|c| !belongs(c)).next().unwrap_or_default()
    }

    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.rest().starts_with(symbol) && !self.take(symbol.len()).is_empty()
    }

    pub fn name(&mut self) -> Option<&'a str> {
        let word = self.run(continues_name);
        is_name(word).then(|| self.take(word.len()))
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.run(continues_name).eq_ignore_ascii_case(keyword) && self.name().is_some()
    }

    /// The name of a function, with its opening bracket.
    pub fn call(&mut self) -> Option<&'a str> {
        let mut ahead = self.clone();
        let name = ahead.name().filter(|_| ahead.symbol("("))?;
        *self = ahead;
        Some(name)
    }

    /// Whatever starts like a number; its type says how to read it.
    pub fn number(&mut self) -> Option<&'a str> {
        let word = self.run(|c| continues_name(c) || "+-.".contains(c));
        word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)).then(|| self.take(word.len()))
    }

    /// `'text'`, in which `''` is one quote.
    pub fn quoted(&mut self) -> Result<Option<String>, Mistake> {
        let start = self.start();
        let mut pieces = Vec::new();
        while let Some(rest) = self.rest().strip_prefix('\'').filter(|_| pieces.is_empty() || self.start() == self.at) {
            let Some((piece, _)) = rest.split_once('\'') else {
                let suggestion = "close it with `'`, and write a quote inside it as `''`; \
                                  if it holds a comma or `#`, put the whole condition in double quotes";
                return Err(Mistake::new(Syntax, "this text never ends", suggestion).at(start..self.text.len()));
            };
            pieces.push(piece);
            self.take(piece.len() + 2);
        }
        Ok((!pieces.is_empty()).then(|| pieces.join("'")))
    }

    /// What ends a term of an order, and whether that descends.
    pub fn direction(&mut self) -> Result<bool, Mistake> {
        let descends = self.keyword("desc") || self.keyword("descending");
        if descends || self.keyword("asc") || self.keyword("ascending") || self.rest().is_empty() {
            return Ok(descends);
        }
        Err(self.expected("`asc` or `desc`", "write each term as its own item, as in `[placed_at desc, id]`"))
    }

    pub fn close(&mut self) -> Result<(), Mistake> {
        let suggestion = "close the bracket; inside [ ], a condition with a comma needs double quotes around it";
        if self.symbol(")") { Ok(()) } else { Err(self.expected("`)`", suggestion)) }
    }

    pub fn expected(&self, what: &str, suggestion: impl Into<String>) -> Mistake {
        match self.run(|c| !c.is_whitespace()) {
            "" if self.at == 0 => Mistake::new(Syntax, format!("expected {what}, found nothing"), suggestion),
            "" => Mistake::new(Syntax, format!("expected {what} after `{}`", self.text.trim()), suggestion),
            found => Mistake::new(Syntax, format!("expected {what}, found `{found}`"), suggestion)
                .at(self.start()..self.start() + found.len()),
        }
    }
}
