//! Generates the shop for each engine, and one module for each of some models that only have to compile.
//! Also makes tests of the manual's examples.

use nosql_model::backend::Backend;
use nosql_model::generate::{Options, rust};
use nosql_model::testing::model_yaml;
use nosql_model::{Cassandra, Deployment, Designer, Dynamo, Model, Modeler, Mongo, Redis};

/// The random models, unless `NOSQL_MODEL_RANDOM_MODELS` gives another number.
const RANDOM_MODELS: u64 = 4;
const README: &str = "../../README.md";
const EXAMPLES: &str = "../../examples/models";
const DOCS: &str = "../../docs";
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

/// A test for each `rust` block of the manual. A `rust,no_run` block needs the drivers, and only has to compile.
fn manual() -> String {
    let docs = std::fs::read_dir(DOCS).unwrap().map(|file| file.unwrap().path());
    let pages = docs.chain([README.into()]).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let mut tests = String::new();
    for path in pages {
        let page = std::fs::read_to_string(&path).unwrap();
        let name = path.file_stem().unwrap().to_string_lossy().to_lowercase();
        for (at, block) in page.split("```rust").skip(1).enumerate() {
            let (flags, code) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
            tests += &match flags {
                "" => format!("example!({name}_{at}, model, {{ {code} }});\n"),
                ",no_run" => format!("#[cfg(feature = \"live\")]\nmod {name}_{at} {{ {code} }}\n"),
                _ if path.ends_with("tutorial.md") => continue,
                _ => panic!("{} has an example that nothing tests", path.display()),
            };
        }
    }
    tests
}

fn main() {
    println!("cargo::rerun-if-changed={README}");
    println!("cargo::rerun-if-changed={DOCS}");
    println!("cargo::rerun-if-changed=models");
    println!("cargo::rerun-if-changed={EXAMPLES}");
    println!("cargo::rerun-if-env-changed=NOSQL_MODEL_RANDOM_MODELS");
    let count = std::env::var("NOSQL_MODEL_RANDOM_MODELS").map_or(RANDOM_MODELS, |count| count.parse().unwrap());
    let out = std::env::var("OUT_DIR").unwrap();
    let [shop, awkward] = ["models/shop.yaml", "models/awkward.yaml"].map(|file| Model::from_file(file).unwrap());
    let engines = [module::<Mongo>, module::<Dynamo>, module::<Cassandra>, module::<Redis>];
    let shops = engines.iter().zip(["mongo", "dynamo", "cassandra", "redis"]);
    let mut modules: String = shops.map(|(module, name)| module(&shop, name)).collect();
    modules += &module::<Mongo>(&awkward, "awkward");
    modules += &module::<Mongo>(&Model::from_file(format!("{EXAMPLES}/chat-assistant.yaml")).unwrap(), "chat");
    modules += &module::<Redis>(&Model::from_file(format!("{EXAMPLES}/job-runner.yaml")).unwrap(), "jobs");
    for (seed, module) in (0..count).chain(1002..1002 + count).zip(engines.iter().cycle()) {
        modules += &module(&Model::from_yaml(&model_yaml(seed)).unwrap(), &format!("random_{seed}"));
    }
    std::fs::write(format!("{out}/modules.rs"), modules).unwrap();
    std::fs::write(format!("{out}/tutorial.rs"), tutorial()).unwrap();
    std::fs::write(format!("{out}/manual.rs"), manual()).unwrap();
}
