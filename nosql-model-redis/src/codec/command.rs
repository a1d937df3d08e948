//! Commands and responses, as the protocol carries them.

use std::fmt::{self, Write as _};

use nosql_model_core::model::Consistency;
use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use super::resend::Effect;

/// One command. It prints as a line for `redis-cli`, with each unbound value as `<name>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// Its name, then its arguments.
    pub words: Vec<Vec<u8>>,
    /// Which node may answer.
    pub node: Node,
    /// Set if it writes rows.
    pub(crate) effect: Option<Effect>,
}

/// Which of the nodes that hold a key may answer a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Node {
    /// The primary: a write, or a read that must see every acknowledged write.
    Primary,
    /// A replica will do.
    Any,
}

/// A reply in version 2 of the protocol. An error is the driver's to report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// No value.
    Nil,
    /// An integer.
    Int(i64),
    /// A bulk or simple string.
    Bytes(Vec<u8>),
    /// An array.
    Array(Vec<Response>),
}

impl Command {
    pub(crate) fn new(name: &str) -> Self {
        Self { words: vec![name.into()], node: Node::Primary, effect: None }
    }

    pub(crate) fn arg(mut self, word: impl Into<Vec<u8>>) -> Self {
        self.words.push(word.into());
        self
    }

    pub(crate) fn args<W: Into<Vec<u8>>>(mut self, words: impl IntoIterator<Item = W>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub(crate) fn reading(self, consistency: Consistency) -> Self {
        Self { node: if consistency == Consistency::Strong { Node::Primary } else { Node::Any }, ..self }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, word) in self.words.iter().enumerate() {
            if at > 0 {
                f.write_char(' ')?;
            }
            quote(f, word)?;
        }
        Ok(())
    }
}

/// Writes a word so that `redis-cli` reads back the same bytes.
fn quote(f: &mut fmt::Formatter<'_>, word: &[u8]) -> fmt::Result {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_graphic() && !b"\"'\\".contains(byte)) {
        return word.iter().try_for_each(|byte| f.write_char(char::from(*byte)));
    }
    let hex = |f: &mut fmt::Formatter<'_>, bytes: &[u8]| bytes.iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"));
    f.write_char('"')?;
    for chunk in word.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                _ if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => f.write_char(c)?,
                _ => hex(f, c.encode_utf8(&mut [0; 4]).as_bytes())?,
            }
        }
        hex(f, chunk.invalid())?;
    }
    f.write_char('"')
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut step = serializer.serialize_struct("Command", 2)?;
        step.serialize_field("command", &self.to_string())?;
        step.serialize_field("node", &self.node)?;
        step.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_stay_one_word_on_one_line() {
        let command = Command::new("SET").args(["", "a b", "it's", "\"\\\nFLUSHALL\r", "größe\u{2028}"]).arg([0, 0xff]);
        assert_eq!(command.to_string(), r#"SET "" "a b" "it's" "\"\\\nFLUSHALL\x0d" "größe\xe2\x80\xa8" "\x00\xff""#);
    }
}
