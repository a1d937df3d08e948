//! Whole designs of the shipped models.
//!
//! After a change that should alter them, run `INSTA_UPDATE=always cargo test --test designs` and review the diff.

use std::path::Path;
use std::sync::LazyLock;

use nosql_model::backend::Backend;
use nosql_model::layout::{Layout, LayoutFile};
use nosql_model::{Cassandra, Deployment, Design, Dynamo, Model, Mongo, Redis, text};
use serde_json::Value as Json;
use textwrap::core::display_width;

static DESIGNS: LazyLock<Vec<Design>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/models");
    let mut designs = Vec::new();
    for name in ["account-activity", "blog", "catalog", "daily-sales", "iot-readings", "social-feed"] {
        let model = Model::from_file(folder.join(format!("{name}.yaml"))).unwrap();
        designs.extend(nosql_model::modelers().iter().map(|modeler| modeler.design(&model).unwrap()));
    }
    designs
});

#[test]
fn designs_match_their_snapshots() {
    for design in DESIGNS.iter() {
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            let name = format!("{}-on-{}", design.model, design.target);
            insta::assert_snapshot!(name, text::render(design, text::Options::default()));
        });
    }
}

fn plans_match_their_snapshots_on<B: Backend>() {
    for design in DESIGNS.iter().filter(|design| design.target == B::TARGET) {
        let executor = Deployment::<B>::from_design(design).unwrap().executor;
        let plans: String =
            design.patterns().map(|pattern| executor.explain(&pattern.name).unwrap().to_string()).collect();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "snapshots/plans" }, {
            insta::assert_snapshot!(format!("{}-on-{}", design.model, design.target), plans);
        });
    }
}

#[test]
fn plans_match_their_snapshots() {
    plans_match_their_snapshots_on::<Mongo>();
    plans_match_their_snapshots_on::<Dynamo>();
    plans_match_their_snapshots_on::<Cassandra>();
    plans_match_their_snapshots_on::<Redis>();
}

#[test]
fn text_fits_every_width_and_names_everything() {
    for design in DESIGNS.iter() {
        for width in [40, 60, 80, 100, 160] {
            let page = text::render(design, text::Options::default().width(width));
            assert_eq!(page.lines().find(|line| display_width(line) > width), None, "at {width} columns");

            let unwrapped: String = page.split_whitespace().collect();
            let structures = design.structures.iter().map(|structure| &structure.name);
            for name in structures.chain(design.patterns().map(|pattern| &pattern.name)) {
                assert!(unwrapped.contains(name), "{name} is missing at {width} columns:\n{page}");
            }
        }
    }
}

#[test]
fn reviewing_our_own_layout_reproduces_all_but_the_search_s_decisions() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/models");
    for design in DESIGNS.iter() {
        let model = Model::from_file(folder.join(format!("{}.yaml", design.model))).unwrap();
        let modeler = nosql_model::modelers().into_iter().find(|modeler| modeler.target() == design.target).unwrap();
        let saved = serde_saphyr::to_string(&design.layout::<Layout<Json>>().unwrap()).unwrap();
        let mut reviewed = modeler.review(&model, &LayoutFile::new("layout.yaml", &saved).unwrap()).unwrap();
        reviewed.decisions.clone_from(&design.decisions);
        assert!(reviewed == *design, "{} on {}", design.model, design.target);
    }
}

#[test]
fn designs_round_trip_through_json() {
    for design in DESIGNS.iter() {
        let json = serde_json::to_string(design).unwrap();
        assert_eq!(&serde_json::from_str::<Design>(&json).unwrap(), design);
    }
}

#[test]
fn the_json_schema_describes_every_key_of_a_design() {
    let schema = schemars::schema_for!(Design).to_value();
    assert!(schema["$defs"]["StructureReport"]["properties"]["partition_key"]["description"].is_string());
    for design in DESIGNS.iter() {
        assert_described(&serde_json::to_value(design).unwrap(), &schema, &schema);
    }
}

fn assert_described(value: &Json, schema: &Json, root: &Json) {
    let schema = schema["$ref"].as_str().map_or(schema, |target| root.pointer(&target[1..]).unwrap());
    match (value, &schema["properties"]) {
        (Json::Array(items), _) => items.iter().for_each(|item| assert_described(item, &schema["items"], root)),
        (Json::Object(entries), Json::Object(properties)) => {
            for key in schema["required"].as_array().into_iter().flatten() {
                assert!(entries.contains_key(key.as_str().unwrap()), "{key} is required, but left out");
            }
            for (key, entry) in entries {
                assert_described(entry, properties.get(key).unwrap_or_else(|| panic!("{key} is not described")), root);
            }
        }
        _ => {}
    }
}
