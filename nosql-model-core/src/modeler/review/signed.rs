//! The line at the end of a schema script by which a review knows the layout that it was written from.
//!
//! No engine's language says what a row holds or who keeps it current, so a script alone would be read by guesses.

use serde_json::Value as Json;

use crate::storage::checksum::checksum;
use crate::storage::codec::Artifact;

const MARK: &str = "nosql-model layout ";

/// Blind to white space, which formatters and checkouts change.
fn sum(script: &str) -> String {
    format!("{:016x}", checksum(script.bytes().filter(|byte| !byte.is_ascii_whitespace())))
}

/// JSON that no shell's reader takes for the end of a line, a statement or a comment.
fn inert(layout: &Json) -> String {
    let escape = |letter: char| match letter {
        ' '..='~' if !"*;'$%".contains(letter) => letter.to_string(),
        _ => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    layout.to_string().chars().map(escape).collect()
}

/// Adds the line, if the script's language has comments or it has a slot.
pub(crate) fn sign(script: Artifact, layout: &Json) -> Artifact {
    if let Some((before, after)) =
        script.text.rsplit_once(&format!("{}\"", Artifact::LAYOUT_SLOT)).filter(|_| script.name.ends_with(".json"))
    {
        let line = Json::from(format!("{MARK}{} {}", sum(&[before, after].concat()), inert(layout))).to_string();
        return Artifact::new(&script.name, [before, &line[1..], after].concat());
    }
    let lead = match script.name.rsplit('.').next() {
        Some("cql") => "--",
        Some("js") => "//",
        Some("sh" | "tf" | "yaml") => "#",
        _ => return script,
    };
    let text = format!(
        "{}\n{lead} `nosql-model review` reads the next line, while nothing above it is changed.\n{lead} ",
        script.text
    );
    Artifact::new(&script.name, format!("{text}{MARK}{} {}\n", sum(&text), inert(layout)))
}

/// The layout of a script that is as it was written.
pub(super) fn layout(text: &str) -> Option<String> {
    let (script, rest) = text.rsplit_once(MARK)?;
    let quoted = format!("\"{rest}");
    let mut strings = serde_json::Deserializer::from_str(&quoted).into_iter::<String>();
    let (line, after) = match text.trim_start().starts_with('{') {
        true => (strings.next()?.ok()?, &quoted[strings.byte_offset()..]),
        false => (rest.trim().to_owned(), ""),
    };
    let (written, layout) = line.split_once(' ')?;
    (written == sum(&[script, after].concat()) && !layout.contains('\n')).then(|| layout.to_owned())
}

/// Whether a script has such a line, up to date or not.
pub(super) fn is_signed(text: &str) -> bool {
    text.contains(MARK)
}
