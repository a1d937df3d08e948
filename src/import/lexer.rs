//! Cutting a script into statements and their tokens.
//!
//! Dumps are scripts for a client, with its commands, inline data and routine bodies, which no SQL parser takes whole.

use super::{ImportError, Sql};

/// Of one statement. mysqldump's inserts are a megabyte long, unless it is told otherwise.
const MOST_TOKENS: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a bare name or a number.
    Word,
    /// A name in quotes, backticks or brackets.
    Quoted,
    /// A string.
    Text,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'s> {
    pub(super) kind: Kind,
    /// As written, quotes and all.
    pub(super) text: &'s str,
    pub(super) line: usize,
}

impl Token<'_> {
    pub(super) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub(super) fn is_any(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.is(word))
    }

    /// Without its quotes.
    pub(super) fn value(&self) -> String {
        match (self.kind, self.text.chars().next_back()) {
            (Kind::Quoted | Kind::Text, Some(quote @ ('\'' | '"' | '`' | ']'))) => {
                self.text[1..self.text.len() - 1].replace(&format!("{quote}{quote}"), &quote.to_string())
            }
            _ => self.text.to_owned(),
        }
    }
}

pub(super) struct Statement<'s> {
    /// At least one.
    pub(super) tokens: Vec<Token<'s>>,
    pub(super) text: &'s str,
    /// The comments and space before it.
    pub(super) lead: &'s str,
    /// The lines of data that follow a `COPY`.
    pub(super) copied: u64,
}

pub(super) struct Script<'s> {
    sql: &'s Sql,
    at: usize,
    line: usize,
    delimiter: &'s str,
    /// Whether a backslash escapes in a string, and `#` starts a comment.
    pub(super) is_mysql: bool,
    /// Whether it is cut into batches by `GO`.
    pub(super) is_sql_server: bool,
}

impl<'s> Script<'s> {
    pub(super) fn new(sql: &'s Sql) -> Self {
        let starts =
            |line: &str, start: &str| line.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start));
        let marks =
            ["-- MySQL", "-- MariaDB", "/*!", "DELIMITER ", ") ENGINE", ")ENGINE", "CREATE TABLE `", "SELECT `"];
        let is_mysql = sql.text.lines().any(|line| marks.iter().any(|mark| starts(line.trim_start(), mark)));
        let is_sql_server = sql.text.lines().any(is_go);
        Self { sql, at: 0, line: 1, delimiter: ";", is_mysql, is_sql_server }
    }

    fn rest(&self) -> &'s str {
        &self.sql.text[self.at..]
    }

    fn take(&mut self, bytes: usize) -> &'s str {
        let taken = &self.rest()[..bytes];
        (self.at, self.line) = (self.at + bytes, self.line + taken.bytes().filter(|byte| *byte == b'\n').count());
        taken
    }

    fn take_line(&mut self) -> &'s str {
        self.take(self.rest().find('\n').map_or(self.rest().len(), |end| end + 1))
    }

    fn unclosed(&self, what: &str) -> ImportError {
        ImportError::Syntax(self.sql.note(self.line, format!("{what} starts here and never ends")))
    }

    fn skip_space(&mut self) -> Result<(), ImportError> {
        loop {
            self.take(self.rest().len() - self.rest().trim_start().len());
            if self.rest().starts_with("--") || self.is_mysql && self.rest().starts_with('#') {
                self.take_line();
            } else if let Some(inside) = self.rest().strip_prefix("/*") {
                self.take(inside.find("*/").ok_or_else(|| self.unclosed("a comment"))? + 4);
            } else {
                return Ok(());
            }
        }
    }

    fn token(&mut self, previous: Option<&Token<'_>>) -> Result<Token<'s>, ImportError> {
        let (rest, line) = (self.rest(), self.line);
        let is_letter = |c: char| c.is_alphanumeric() || c == '_';
        let tag = rest.strip_prefix('$').and_then(|after| {
            let end = after.find(|c| !is_letter(c)).filter(|end| after[*end..].starts_with('$'))?;
            rest.get(..end + 2).filter(|_| !self.is_mysql && !after.starts_with(|c: char| c.is_ascii_digit()))
        });
        let is_subscript = || {
            previous.is_some_and(|token| token.is("array"))
                || rest[1..].starts_with(|c: char| c == ']' || c.is_ascii_digit())
        };
        let escapes = self.is_mysql
            || previous.is_some_and(|token| token.is("e") && self.sql.text[..self.at].ends_with(token.text));
        let (kind, length) = match (rest.chars().next().unwrap_or_default(), tag) {
            (_, Some(tag)) => (Kind::Text, rest[tag.len()..].find(tag).map(|end| end + 2 * tag.len())),
            ('\'', _) => (Kind::Text, quoted(rest, b'\'', escapes)),
            ('"', _) => (Kind::Quoted, quoted(rest, b'"', self.is_mysql)),
            ('`', _) => (Kind::Quoted, quoted(rest, b'`', false)),
            ('[', _) if !is_subscript() => (Kind::Quoted, quoted(rest, b']', false)),
            (first, _) if is_letter(first) => {
                let end = rest.find(|c| !is_letter(c) && (c != '$' || self.delimiter.starts_with('$')));
                (Kind::Word, Some(end.unwrap_or(rest.len())))
            }
            (first, _) => (Kind::Symbol, Some(first.len_utf8())),
        };
        Ok(Token { kind, text: self.take(length.ok_or_else(|| self.unclosed("a quotation"))?), line })
    }

    /// Passes over a command of the client, if one is next.
    fn skip_command(&mut self) -> bool {
        let line = self.line_ahead();
        match line.split_once(' ').filter(|(word, _)| word.eq_ignore_ascii_case("delimiter")) {
            Some((_, delimiter)) if !delimiter.trim().is_empty() => self.delimiter = delimiter.trim(),
            _ if line.starts_with('\\') || is_go(line) => {}
            _ => return false,
        }
        self.take_line();
        true
    }

    /// The start of the rest of the line. A dump's can be as long as the file.
    fn line_ahead(&self) -> &'s str {
        const ENOUGH: usize = 64;
        self.rest()[..self.rest().floor_char_boundary(ENOUGH)].lines().next().unwrap_or_default()
    }

    pub(super) fn next_statement(&mut self) -> Result<Option<Statement<'s>>, ImportError> {
        let (before, mut tokens, mut nesting) = (self.at, Vec::<Token<'s>>::new(), Nesting::default());
        let (mut start, mut end) = (self.at, self.at);
        loop {
            let line = self.line;
            self.skip_space()?;
            let is_new_line = self.line > line && !tokens.is_empty();
            if self.rest().is_empty()
                || is_new_line && (is_go(self.line_ahead()) || nesting.is_flat() && starts_statement(self.line_ahead()))
            {
                break;
            }
            if tokens.is_empty() && self.skip_command() {
                continue;
            }
            if self.rest().starts_with(self.delimiter)
                && (self.delimiter != ";" || !nesting.holds_semicolons(self.is_sql_server))
            {
                self.take(self.delimiter.len());
                if tokens.is_empty() {
                    continue;
                }
                break;
            }
            start = if tokens.is_empty() { self.at } else { start };
            if tokens.len() == MOST_TOKENS {
                return Err(self.sql.too_many(tokens[0].line, MOST_TOKENS, "words and symbols in this statement"));
            }
            tokens.push(self.token(tokens.last())?);
            nesting.follow(&tokens);
            end = self.at;
        }
        let mut copied = 0;
        if tokens.first().is_some_and(|first| first.is("copy")) && tokens.iter().any(|token| token.is("stdin")) {
            self.take_line();
            while !self.rest().is_empty() && self.take_line().trim_end() != "\\." {
                copied += 1;
            }
        }
        let text = &self.sql.text;
        Ok((!tokens.is_empty()).then(|| Statement {
            tokens,
            text: &text[start..end],
            lead: &text[before..start],
            copied,
        }))
    }
}

fn is_go(line: &str) -> bool {
    line.trim().eq_ignore_ascii_case("go")
}

/// SQL Server's scripts need no semicolons.
fn starts_statement(line: &str) -> bool {
    let words: Vec<String> = line.split_whitespace().take(2).map(str::to_lowercase).collect();
    matches!(
        Vec::from_iter(words.iter().map(String::as_str))[..],
        ["create" | "insert", _] | ["alter" | "drop", "table"]
    )
}

/// The bytes up to and including the closing quote, which is doubled to stand for itself.
fn quoted(text: &str, close: u8, escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if escapes => at += 2,
            byte if byte == close && bytes.get(at + 1) == Some(&close) => at += 2,
            byte if byte == close => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// What a statement's tokens so far have opened.
#[derive(Default)]
struct Nesting {
    brackets: usize,
    is_routine: bool,
    blocks: usize,
}

impl Nesting {
    fn follow(&mut self, tokens: &[Token<'_>]) {
        const HEAD: usize = 12;
        let (first, last) = (tokens[0], tokens[tokens.len() - 1]);
        let follows_end = tokens.len() > 1 && tokens[tokens.len() - 2].is("end");
        if last.is("(") {
            self.brackets += 1;
        } else if last.is(")") {
            self.brackets = self.brackets.saturating_sub(1);
        } else if !self.is_routine {
            self.is_routine = tokens.len() < HEAD
                && first.is("create")
                && last.is_any("trigger procedure proc function rule event")
                && !tokens.iter().any(|token| token.is_any("table index view type domain sequence schema"));
        } else if last.is("end") {
            self.blocks = self.blocks.saturating_sub(1);
        } else if if follows_end { last.is_any("if loop while repeat") } else { last.is_any("begin case") } {
            self.blocks += 1;
        }
    }

    fn is_flat(&self) -> bool {
        self.brackets == 0 && !self.is_routine
    }

    fn holds_semicolons(&self, is_sql_server: bool) -> bool {
        self.is_routine && (is_sql_server || self.brackets + self.blocks > 0)
    }
}
