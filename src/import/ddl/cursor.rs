//! Reading a statement's tokens from left to right.

use crate::import::database::{TableName, Unique};
use crate::import::lexer::{Kind, Token};

#[derive(Clone, Copy)]
pub(in crate::import) struct Cursor<'t>(pub(in crate::import) &'t [Token<'t>]);

impl<'t> Cursor<'t> {
    pub(in crate::import) fn next(&mut self) -> Option<&'t Token<'t>> {
        self.0.split_off_first()
    }

    pub(in crate::import) fn line(self) -> usize {
        self.0.first().map_or(0, |token| token.line)
    }

    /// Whether the next token is one of these words.
    pub(in crate::import) fn sees(self, words: &str) -> bool {
        self.0.first().is_some_and(|token| token.is_any(words))
    }

    /// Passes over these words, if they are next, in this order.
    pub(in crate::import) fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let is_there = phrase.split(' ').all(|word| ahead.next().is_some_and(|token| token.is(word)));
        *self = if is_there { ahead } else { *self };
        is_there
    }

    /// Passes over any of these words, in any order.
    pub(in crate::import) fn skip(&mut self, words: &str) {
        while self.sees(words) {
            self.next();
        }
    }

    /// Passes over a token, or all that is in a pair of brackets.
    pub(in crate::import) fn step(&mut self) -> bool {
        self.group().is_some() || self.next().is_some()
    }

    /// Goes on to just after a phrase that is outside any brackets, if there is one.
    pub(in crate::import) fn seek(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        while !ahead.eat(phrase) {
            if !ahead.step() {
                return false;
            }
        }
        *self = ahead;
        true
    }

    pub(in crate::import) fn has(mut self, phrase: &str) -> bool {
        self.seek(phrase)
    }

    pub(in crate::import) fn name(&mut self) -> Option<String> {
        self.0.first().filter(|token| token.kind != Kind::Symbol)?;
        self.next().map(Token::value)
    }

    pub(in crate::import) fn dotted(&mut self) -> Option<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        Some(parts)
    }

    pub(in crate::import) fn table_name(&mut self) -> Option<TableName> {
        self.dotted().map(TableName::new)
    }

    /// What is in the brackets that are next.
    pub(in crate::import) fn group(&mut self) -> Option<Cursor<'t>> {
        self.sees("(").then_some(())?;
        let mut depth = 0;
        let end = self.0.iter().position(|token| {
            depth += i64::from(token.is("(")) - i64::from(token.is(")"));
            depth == 0
        });
        // With no closing bracket, the rest is passed over once and for all.
        let (inside, rest) = end.map_or((None, &[][..]), |end| (Some(Cursor(&self.0[1..end])), &self.0[end + 1..]));
        self.0 = rest;
        inside
    }

    /// The parts between its commas.
    pub(in crate::import) fn items(mut self) -> Vec<Cursor<'t>> {
        let mut items = Vec::new();
        while !self.0.is_empty() {
            let start = self.0;
            let length =
                if self.seek(",") { start.len() - self.0.len() - 1 } else { std::mem::take(&mut self.0).len() };
            items.extend((length > 0).then(|| Cursor(&start[..length])));
        }
        items
    }

    /// Whether the collation that it names ignores letter case, if it names one.
    pub(in crate::import) fn ignores_case(mut self) -> Option<bool> {
        self.seek("collate").then_some(())?;
        self.eat("=");
        let name = self.dotted()?.pop()?.to_lowercase();
        Some(name.split('_').any(|part| ["ci", "nocase", "insensitive"].contains(&part)))
    }

    /// Its tokens as SQL.
    pub(in crate::import) fn text(self) -> String {
        let is_joined = |a: &Token<'_>, b: &Token<'_>| {
            (a.kind, b.kind) == (Kind::Symbol, Kind::Symbol) && !b.is("-") || a.is(".") || b.is(".")
        };
        let spaced = self.0.iter().enumerate().map(|(at, token)| {
            let space = if at == 0 || is_joined(&self.0[at - 1], token) { "" } else { " " };
            format!("{space}{}", token.text)
        });
        spaced.collect()
    }

    /// The columns of a unique index, which are next. `None` if one is an expression other than `lower` or `upper`.
    pub(in crate::import) fn unique(&mut self) -> Option<Unique> {
        let mut unique = Unique::default();
        for (at, mut item) in self.group()?.items().into_iter().enumerate() {
            item = item.group().unwrap_or(item);
            let is_lowered = item.sees("lower upper") && item.0.get(1).is_some_and(|next| next.is("("));
            unique.folded.extend((is_lowered || item.ignores_case() == Some(true)).then_some(at));
            let name = if is_lowered {
                item.next();
                // PostgreSQL spells it `lower((email)::text)`.
                let mut inside = item.group()?;
                let name =
                    inside.group().map_or_else(|| inside.name(), |mut name| name.name().filter(|_| name.0.is_empty()));
                inside.skip(": :: text");
                name.filter(|_| inside.0.is_empty())
            } else {
                item.name()
            };
            unique.columns.push(name.filter(|_| item.is_plain())?);
        }
        Some(unique)
    }

    fn is_plain(self) -> bool {
        self.0.iter().all(|token| token.kind != Kind::Symbol || token.is("."))
    }

    /// The columns of a key, which are next. `None` if one is an expression, or only its beginning.
    pub(in crate::import) fn columns(&mut self) -> Option<Vec<String>> {
        let column = |mut item: Cursor<'_>| item.name().filter(|_| item.is_plain());
        self.group()?.items().into_iter().map(column).collect()
    }
}
