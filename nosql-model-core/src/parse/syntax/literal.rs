//! JavaScript literals to a tree: JSON, and what shells print in its place.
//!
//! Beyond JSON there are comments, bare keys, single quotes, trailing commas, regular expressions, and calls such as
//! `Long('5')`, each kept as a map from the function's name to its argument.

use super::Budget;
use crate::model::diagnostic::DiagnosticKind::Syntax;
use crate::model::{Content, Node};
use crate::parse::Mistake;

/// Reads values from one text, within one budget.
pub(crate) struct Literals<'a> {
    text: &'a str,
    /// The next byte to read.
    pub at: usize,
    budget: Budget,
}

impl<'a> Literals<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, budget: Budget::default() }
    }

    /// What is left after any spaces and comments.
    pub fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            let end = match rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return rest,
            };
            self.at += rest.find(end).map_or(rest.len(), |at| at + end.len());
        }
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += usize::from(found);
        found
    }

    fn expected(&mut self, what: &str) -> Mistake {
        let found = self.rest().chars().next().map_or("the end of the file".to_owned(), |c| format!("`{c}`"));
        let suggestion = "check the commas, quotes and brackets here and just above";
        Mistake::new(Syntax, format!("expected {what}, found {found}"), suggestion).at(self.at..self.at)
    }

    pub fn value(&mut self, depth: usize) -> Result<Node, Mistake> {
        let rest = self.rest();
        let span = self.at..self.at + 1;
        self.budget.spend(depth, 0, &span)?;
        if self.eat('[') {
            return Ok(Node { span, content: Content::List(self.list(']', |this| this.value(depth + 1))?) });
        }
        if self.eat('{') {
            let entries = self.list('}', |this| {
                let key = this.scalar("a key")?;
                if this.eat(':') { Ok((key, this.value(depth + 1)?)) } else { Err(this.expected("`:`")) }
            })?;
            return Ok(Node { span, content: Content::Map(entries) });
        }
        if rest.starts_with('/') {
            let pattern = self.quoted('/')?;
            self.word();
            return Ok(Node::labelled("RegExp", pattern));
        }
        let mut word = self.scalar("a value")?;
        if word.text() == Some("new") && !word.is_quoted() {
            word = self.scalar("a type's name")?;
        }
        if word.is_quoted() || !self.eat('(') {
            return Ok(word);
        }
        let argument = self.list(')', |this| this.value(depth + 1))?.into_iter().next();
        Ok(Node::labelled(word.text().unwrap_or_default(), argument.unwrap_or(Node::scalar("", false, span))))
    }

    fn list<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Result<T, Mistake>) -> Result<Vec<T>, Mistake> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
            if !self.eat(',') && !self.rest().starts_with(end) {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
        }
        Ok(items)
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let word = rest.split(|c: char| !c.is_alphanumeric() && !"_$.+-".contains(c)).next().unwrap_or_default();
        self.at += word.len();
        word
    }

    fn scalar(&mut self, what: &str) -> Result<Node, Mistake> {
        if let Some(quote) = self.rest().chars().next().filter(|c| "\"'`".contains(*c)) {
            return self.quoted(quote);
        }
        match self.word() {
            "" => Err(self.expected(what)),
            word => Ok(Node::scalar(word, false, self.at - word.len()..self.at)),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<Node, Mistake> {
        let start = self.at;
        let mut chars = self.text[start + 1..].chars();
        let mut units: Vec<u16> = Vec::new();
        while let Some(c) = chars.next().filter(|c| *c != '\n') {
            if c == quote {
                self.at = self.text.len() - chars.as_str().len();
                return Ok(Node::scalar(String::from_utf16_lossy(&units), true, start..self.at));
            }
            let meant = match (c == '\\').then(|| chars.next()).flatten() {
                None => c,
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('u') => {
                    let digits: String = chars.by_ref().take(4).collect();
                    let Ok(unit) = u16::from_str_radix(&digits, 16) else { break };
                    units.push(unit);
                    continue;
                }
                Some(other) => other,
            };
            units.extend_from_slice(meant.encode_utf16(&mut [0; 2]));
        }
        let suggestion = format!("close it with `{quote}` on the same line, and check its escapes");
        Err(Mistake::new(Syntax, "this text never ends", suggestion).at(start..start + 1))
    }
}
