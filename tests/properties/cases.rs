//! Designs of seeded random models.

use std::sync::LazyLock;

use nosql_model_core::Model;
use nosql_model_core::design::Design;
use nosql_model_core::testing::model_yaml;

use crate::targets::{NAMES, target};

/// A random model's design on one target.
pub struct Case {
    pub seed: u64,
    pub name: &'static str,
    pub model: Model,
    pub design: Design,
}

impl Case {
    pub fn new(seed: u64, name: &'static str) -> Self {
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        Self { seed, name, design: target(name).design(&model), model }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "seed {} on {}", self.seed, self.name)
    }
}

/// The designs that the quick tests share.
pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    (10..37).chain(1002..1011).map(|seed| Case::new(seed, NAMES[seed as usize % NAMES.len()])).collect()
});

/// The designs of the long runs: each seed on every target.
pub fn many() -> impl Iterator<Item = Case> {
    let seeds = std::env::var("NOSQL_MODEL_SEEDS").unwrap_or_else(|_| "0..20".to_owned());
    let (first, end) = seeds.split_once("..").expect("NOSQL_MODEL_SEEDS is like 0..20");
    (first.parse().unwrap()..end.parse().unwrap()).flat_map(|seed| NAMES.map(|name| Case::new(seed, name)))
}
