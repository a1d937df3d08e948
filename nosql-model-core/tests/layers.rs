//! The shape of the source: core's layers, the backends' skeleton, and what the built-in rules may use.

use std::path::{Path, PathBuf};

use nosql_model_core::rule::Rule;
use nosql_model_core::{design, execute, model};

mod storage {
    pub use nosql_model_core::{backend as profile, structure};
}

/// Here they are outside the crate, so they compile only if they use nothing that a user's rule can't.
#[path = "../src/evaluate/rules/mod.rs"]
mod rules;

const SKELETON: [&str; 13] = [
    "annotate",
    "backend",
    "binding",
    "capabilities",
    "codec",
    "evolve",
    "heat",
    "indexes",
    "keys",
    "options",
    "rules",
    "scripts",
    "size",
];
/// Redis has no schema to review, and MongoDB's ledger takes no module.
const OPTIONAL: [&str; 2] = ["ledger", "review"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { entries(path).iter().flat_map(|entry| sources(entry)).collect() } else { vec![path.into()] }
}

/// The modules beside a crate's `lib.rs`, sorted.
fn modules(src: &str) -> Vec<String> {
    let names = entries(src.as_ref()).into_iter().map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    let mut names: Vec<String> = names.filter(|name| name != "lib").collect();
    names.sort();
    names
}

fn layers() -> Vec<&'static str> {
    let lines = include_str!("../src/lib.rs").lines();
    lines.filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')).collect()
}

/// The first name of each path that starts at the crate's root, in a module so many levels below that.
fn roots_named(source: &str, depth: usize) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let climb = "super::".repeat(depth);
    let paths = lines.flat_map(|line| line.split("crate::").skip(1).chain(line.split(&climb).skip(1)));
    paths.map(|path| path.chars().take_while(|letter| letter.is_alphanumeric() || *letter == '_').collect()).collect()
}

#[test]
fn each_layer_imports_only_from_those_before_it() {
    let layers = layers();
    let mut sorted = layers.clone();
    sorted.sort();
    assert_eq!(modules("src"), sorted);
    for (at, layer) in layers.iter().enumerate() {
        for file in sources(&Path::new("src").join(layer)) {
            let depth = file.components().count() - 1 - usize::from(file.ends_with("mod.rs"));
            for root in roots_named(&std::fs::read_to_string(&file).unwrap(), depth) {
                assert!(
                    layers[..=at].contains(&&*root),
                    "{} names `{root}`, which is no earlier layer",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn every_way_to_the_root_is_seen() {
    let source =
        "use crate::search::Kept;\nuse super::super::Designer;\nuse super::Cell;\n// crate::data\nuse crate::{a, b};";
    assert_eq!(roots_named(source, 2), ["search", "Designer", ""]);
}

#[test]
fn the_architecture_lists_the_layers_in_order() {
    let page = std::fs::read_to_string("../ARCHITECTURE.md").unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("/` |")).map(|(name, _)| name);
    assert_eq!(Vec::from_iter(rows), layers());
}

#[test]
fn the_backends_have_one_skeleton() {
    for backend in ["mongo", "dynamo", "cassandra", "redis"] {
        let mut modules = modules(&format!("../nosql-model-{backend}/src"));
        modules.retain(|module| !OPTIONAL.contains(&module.as_str()));
        assert_eq!(modules, SKELETON, "{backend}");
    }
}

#[test]
fn the_built_in_rules_are_those_that_compile_outside_the_crate() {
    let offered = nosql_model::modelers()[0].rules();
    assert_eq!(Vec::from_iter(rules::BUILT_IN.iter().map(Rule::info)), offered[..rules::BUILT_IN.len()]);
}
