//! Loading models: from files, from Rust, and when they are wrong.

mod formats;
mod forms;
mod mistakes;
mod mutation;
mod quantities;
mod resolved;
mod saved_files;
mod schema;
mod targets;

use nosql_model_core::Model;

const EVERY_KEY: &str = include_str!("files/every_key.yaml");
const EVERY_KEY_JSON: &str = include_str!("files/every_key.json");
const EVERY_KEY_TOML: &str = include_str!("files/every_key.toml");

const EVERY_FORM: &str = include_str!("files/every_form.yaml");

fn shop() -> Model {
    Model::from_yaml(EVERY_KEY).unwrap()
}

/// The shop's text with the first `old` replaced.
#[track_caller]
fn edited(old: &str, new: &str) -> String {
    assert!(EVERY_KEY.contains(old), "the shop has no `{old}`");
    EVERY_KEY.replacen(old, new, 1)
}
