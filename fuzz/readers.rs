//! Fuzzes the reader that `READER` names. `scripts/fuzz` runs it.
#![no_main]

#[path = "../tests/behaviour/fuzzed/readers.rs"]
mod readers;

use std::sync::LazyLock;

static READER: LazyLock<fn(&str)> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_default();
    readers::ALL.iter().find(|(known, _)| *known == name).expect("READER names a reader").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| READER(&String::from_utf8_lossy(bytes)));
