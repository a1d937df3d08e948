//! From a file's bytes to its text.

use std::io::Read as _;
use std::path::Path;

use crate::model::Source;
use crate::model::diagnostic::DiagnosticKind;
use crate::parse::{Mistake, limits};

impl Source {
    pub fn new(file: &str, text: &str) -> Result<Self, Mistake> {
        check_size(file, text.len())?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { file: file.to_owned(), text })
    }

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
}

fn check_size(file: &str, bytes: usize) -> Result<(), Mistake> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    let message = format!("{file} is larger than {} MiB", limits::FILE_BYTES >> 20);
    Err(Mistake::new(DiagnosticKind::LimitExceeded, message, "check that it is the right file, or split it"))
}

/// UTF-8, or whatever a byte-order mark says.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|letter| letter == '\0' || (is_damaged && letter == char::REPLACEMENT_CHARACTER)) {
        Some(at) => Err(format!("line {} is not {} text", text[..at].matches('\n').count() + 1, encoding.name())),
        None => Ok(text.into_owned()),
    }
}
