//! A file's text, however it was saved, and positions in it.

use std::io::Read as _;
use std::ops::Range;
use std::path::Path;

use super::limits;
use super::tree::{Content, Node};
use crate::diagnostic::{DiagnosticKind, Location};
use crate::resolve::Mistake;

/// The most bytes of one line that a diagnostic keeps; minified JSON has a single line.
const SHOWN_BYTES: usize = 1000;

/// Text with no byte-order mark, whose lines end in `\n`.
#[derive(Debug)]
pub(crate) struct Source {
    pub file: String,
    pub text: String,
}

impl Source {
    pub fn new(file: &str, text: &str) -> Result<Self, Mistake> {
        check_size(file, text.len())?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { file: file.to_owned(), text })
    }

    /// Reads UTF-8, or UTF-16 in either byte order.
    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let file = path.display().to_string();
        let unreadable = |cause: String, suggestion| {
            Mistake::new(DiagnosticKind::Unreadable, format!("can't read {file}: {cause}"), suggestion)
        };
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|opened| opened.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(error.to_string(), "give the path of a text file"))?;
        check_size(&file, bytes.len())?;
        Self::new(&file, &decode(&bytes).map_err(|cause| unreadable(cause, "save it as UTF-8"))?)
    }

    /// The bytes that spell `part` of a scalar's text, or the whole node where escapes make that unknown.
    pub fn narrow(&self, node: &Node, part: Option<Range<usize>>) -> Range<usize> {
        let narrowed = || {
            let Content::Scalar { text, .. } = &node.content else { return None };
            let part = part?;
            let start = node.span.start + self.text.get(node.span.clone())?.find(text.trim())?;
            Some(start + part.start..start + part.end)
        };
        narrowed().unwrap_or(node.span.clone())
    }

    pub fn locate(&self, span: Range<usize>) -> Location {
        let text = self.text.trim_end_matches('\n');
        let start = text.floor_char_boundary(span.start);
        let (before, after) = text.split_at(start);
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.split('\n').next().unwrap_or_default();
        let tail = &tail[..tail.floor_char_boundary(SHOWN_BYTES)];
        let shown = if head.len() > SHOWN_BYTES { "" } else { head };
        let width = tail.ceil_char_boundary(span.end.saturating_sub(start).max(1));
        Location {
            file: self.file.clone(),
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
            source_line: format!("{shown}{tail}"),
            highlight: shown.len()..shown.len() + width,
        }
    }
}

fn check_size(file: &str, bytes: usize) -> Result<(), Mistake> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    let message = format!("{file} is larger than {} MiB", limits::FILE_BYTES >> 20);
    Err(Mistake::new(DiagnosticKind::LimitExceeded, message, "check that it is the right file, or split it"))
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    // Without a byte-order mark, a first character in ASCII still shows the order.
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => return Err("it is UTF-32, or not text".to_owned()),
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
                let line = bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
                format!("line {line} is not UTF-8")
            });
        }
    };
    let (pairs, odd) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| "it is damaged UTF-16".to_owned())
}
