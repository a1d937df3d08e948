//! Files as people save and type them give the clean file's model.

use std::path::PathBuf;

use nosql_model_core::Model;
use nosql_model_core::diagnostic::DiagnosticKind;

use crate::{EVERY_KEY, EVERY_KEY_JSON, EVERY_KEY_TOML, edited, shop};

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    for (name, text) in [("saved.yml", EVERY_KEY), ("saved.JSON", EVERY_KEY_JSON), ("saved.toml", EVERY_KEY_TOML)] {
        let windows = format!("\u{feff}{}", text.replace('\n', " \r\n\r\n"));
        for bytes in [
            windows.clone().into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.replace('\n', "\r").into_bytes(),
        ] {
            assert_eq!(Model::from_file(saved(name, bytes)).unwrap(), shop());
        }
    }
}

#[test]
fn utf_16_with_no_byte_order_mark_is_refused_by_its_encoding() {
    let path = saved("bare.yml", EVERY_KEY.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let message = Model::from_file(path).unwrap_err().to_string();
    assert!(message.contains("line 1 is not UTF-8 text") && message.contains("save it as UTF-8"), "{message}");
}

#[test]
fn other_spellings_make_no_difference() {
    for (old, new) in [
        ("count: 2M", "count: 2,000,000"),
        ("count: 2M", "Count: 2 000 000  # today"),
        ("count: 2M", "count:\t' 2m '"),
        ("inverse_max: 1M", "inverse_max: 1,000,000"),
        ("keep: 90d", "keep: 90 Days"),
        ("1KiB", "1 kib"),
        ("1k/day", "1,000 per day"),
        ("id: uuid", "id: UUID"),
        ("type: string", "type: text"),
        ("quantity: int", "quantity: Integer"),
        ("active: bool", "active: boolean"),
        ("type: timestamp", "type: datetime"),
        ("set<enum>", "Set< Enum >"),
        ("owned: true", "owned: Yes"),
        ("avg: 3", "avg: 3, owned: false"),
        ("one-to-one", "One_To_One"),
        ("placed_at desc, id", "placed_at  DESC, id ASC"),
        ("sum(total)", "SUM( total )"),
        ("[quantity > 1]", "quantity>1"),
        ("key: [customer]", "key: customer"),
        ("int, generated: true}, quantity: int", "&whole int, generated: true}, quantity: *whole"),
        ("quantity: int}", "<<: {number: text, quantity: int}}"),
        ("version: 1", "---\nversion: 1.0"),
    ] {
        assert_eq!(Model::from_yaml(&edited(old, new)).unwrap(), shop(), "{new}");
    }
}

#[test]
fn tabs_may_indent_and_positions_stay_true() {
    let tabbed = |text: &str| -> String {
        let line = |line: &str| "\t".repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start() + "\n";
        text.lines().map(line).collect()
    };
    assert_eq!(Model::from_yaml(&tabbed(EVERY_KEY)).unwrap(), shop());
    let error = Model::from_yaml(&tabbed(&edited("active: bool", "active: bol"))).unwrap_err();
    let at = error.diagnostics()[0].location.as_ref().unwrap();
    assert_eq!((at.line, at.column, &at.source_line[at.highlight.clone()]), (16, 12, "bol"));
    let mixed = Model::from_yaml(&edited("      active", "\tactive")).unwrap_err();
    assert!(mixed.diagnostics()[0].suggestion.contains("tabs"), "{mixed}");
}

#[test]
fn text_that_looks_like_something_else_stays_text() {
    let model = Model::from_yaml(&edited("[new, loyal]", "[NO, 007, 1.10, null, on]")).unwrap();
    let (_, labels) = model.fields().find(|(_, field)| field.name == "labels").unwrap();
    let names: Vec<_> = labels.values.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, ["007", "1.10", "NO", "null", "on"]);
}

#[test]
fn a_file_names_its_model_and_its_mistakes() {
    assert_eq!(Model::from_file(saved("stem.yaml", edited("name: shop", ""))).unwrap().name(), "stem");
    let wrong = Model::from_file(saved("wrong.yaml", edited("count: 2M", "count: many"))).unwrap_err();
    assert!(wrong.to_string().contains("wrong.yaml:9:12"), "{wrong}");
    let latin = Model::from_file(saved("latin.yaml", b"name: a\nabout: gr\xf6\xdfe")).unwrap_err();
    assert!(latin.to_string().contains("latin.yaml: line 2 is not UTF-8"), "{latin}");
    assert_eq!(Model::from_file("no/such.yaml").unwrap_err().diagnostics()[0].kind, DiagnosticKind::Unreadable);
}

#[test]
fn a_mistake_far_along_one_line_keeps_its_column() {
    let text = EVERY_KEY_JSON.replace('\n', "").replace("Product.stock", "Product.stok");
    let column = text.find("\"Product.stok").unwrap() + 1;
    let error = Model::from_json(&text).unwrap_err().to_string();
    assert!(error.contains(&format!("<json>:1:{column}")) && error.len() < 300, "{error}");
}
