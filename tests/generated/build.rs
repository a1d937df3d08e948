//! Generates the shop for each engine, and one module for each of some models that only have to compile.

use nosql_model::backend::Backend;
use nosql_model::generate::{Options, rust};
use nosql_model::testing::model_yaml;
use nosql_model::{Cassandra, Deployment, Designer, Dynamo, Model, Modeler, Mongo, Redis};

/// The random models, unless `NOSQL_MODEL_RANDOM_MODELS` gives another number.
const RANDOM_MODELS: u64 = 4;
const TUTORIAL: &str = "../../docs/tutorial.md";

fn module<B: Backend>(model: &Model, name: &str) -> String {
    let deployment = Deployment::<B>::from_design(&Designer::<B>::new().design(model).unwrap()).unwrap();
    format!("/// Generated.\npub mod {name} {{\n{}}}\n", rust(&deployment, &Options::default()).unwrap())
}

/// The tutorial's Rust, with the code for its model in place of the file that it names.
fn tutorial() -> String {
    let page = std::fs::read_to_string(TUTORIAL).unwrap();
    let block = |fence: &str| page.split_once(fence).unwrap().1.split_once("```").unwrap().0;
    let library = module::<Dynamo>(&Model::from_yaml(block("```yaml")).unwrap(), "library");
    block("```rust,ignore").replace("mod library;", &library)
}

fn main() {
    println!("cargo::rerun-if-changed={TUTORIAL}");
    println!("cargo::rerun-if-changed=models");
    println!("cargo::rerun-if-env-changed=NOSQL_MODEL_RANDOM_MODELS");
    let count = std::env::var("NOSQL_MODEL_RANDOM_MODELS").map_or(RANDOM_MODELS, |count| count.parse().unwrap());
    let out = std::env::var("OUT_DIR").unwrap();
    let [shop, awkward] = ["models/shop.yaml", "models/awkward.yaml"].map(|file| Model::from_file(file).unwrap());
    let engines = [module::<Mongo>, module::<Dynamo>, module::<Cassandra>, module::<Redis>];
    let shops = engines.iter().zip(["mongo", "dynamo", "cassandra", "redis"]);
    let mut modules: String = shops.map(|(module, name)| module(&shop, name)).collect();
    modules += &module::<Mongo>(&awkward, "awkward");
    for (seed, module) in (0..count).zip(engines.iter().cycle()) {
        modules += &module(&Model::from_yaml(&model_yaml(seed)).unwrap(), &format!("random_{seed}"));
    }
    std::fs::write(format!("{out}/modules.rs"), modules).unwrap();
    std::fs::write(format!("{out}/tutorial.rs"), tutorial()).unwrap();
}
