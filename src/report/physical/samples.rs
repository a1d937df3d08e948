//! The records of a design's `samples.json`, which are in the engine's own terms.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::report::ReportedDesign;

#[derive(Default, Deserialize)]
pub struct Samples {
    structures: Vec<Stored>,
}

#[derive(Deserialize)]
struct Stored {
    name: String,
    #[serde(default)]
    records: Vec<Json>,
}

impl Samples {
    /// Empty, if the modeler makes none.
    pub fn of(subject: &ReportedDesign<'_>) -> Self {
        let files = subject.modeler.artifacts(subject.model, &subject.design.layout).unwrap_or_default();
        let file = files.iter().find(|artifact| artifact.name == "samples.json");
        file.and_then(|file| serde_json::from_str(&file.text).ok()).unwrap_or_default()
    }

    pub fn records(&self, structure: &str) -> &[Json] {
        self.structures.iter().find(|stored| stored.name == structure).map_or(&[], |stored| &stored.records)
    }
}

/// At most `most` characters of a value, with each UUID in it cut to its first group.
pub fn shortened(value: &str, most: usize) -> String {
    const UUID: &[u8] = b"00000000-0000-0000-0000-000000000000";
    const FIRST_GROUP: usize = 8;
    let fits = |(byte, wanted): (&u8, &u8)| if *wanted == b'-' { byte == wanted } else { byte.is_ascii_hexdigit() };
    let (mut shown, mut rest) = (String::new(), value);
    while let Some(at) = rest.as_bytes().windows(UUID.len()).position(|window| window.iter().zip(UUID).all(fits)) {
        shown.extend([&rest[..at + FIRST_GROUP], "…"]);
        rest = &rest[at + UUID.len()..];
    }
    shown += rest;
    match shown.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", shown[..end].trim_end_matches([' ', '…'])),
        None => shown,
    }
}

#[cfg(test)]
mod tests {
    use super::shortened;

    #[test]
    fn uuids_and_long_values_are_cut() {
        assert_eq!(shortened("注#0aa5376e-140d-4d53-82d6-47bf8e014116#7", 20), "注#0aa5376e…#7");
        assert_eq!([shortened("注文 履歴", 3), shortened("注文", 2)], ["注文…", "注文"]);
    }
}
