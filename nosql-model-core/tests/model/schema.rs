//! The JSON Schema agrees with the loader about the shape of a file.

use std::collections::BTreeSet;

use nosql_model_core::Model;
use nosql_model_core::diagnostic::DiagnosticKind::UnknownKey;
use serde_json::{Value as Json, json};

use crate::{EVERY_FORM, EVERY_KEY_JSON};

/// Walks a document beside its schema, noting each object with fixed keys: its JSON pointer and its schema.
fn sections<'a>(root: &'a Json, schema: &'a Json, json: &Json, pointer: &str, found: &mut Vec<(String, &'a Json)>) {
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(&to[1..]));
    for form in schema["anyOf"].as_array().into_iter().flatten().chain(referred) {
        sections(root, form, json, pointer, found);
    }
    if json.is_object() && schema["properties"].is_object() {
        found.push((pointer.to_owned(), schema));
    }
    for (key, value) in json.as_object().into_iter().flatten() {
        let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        sections(root, schema, value, &format!("{pointer}/{key}"), found);
    }
    for (at, item) in json.as_array().into_iter().flatten().enumerate() {
        sections(root, &schema["items"], item, &format!("{pointer}/{at}"), found);
    }
}

fn keys(json: &Json) -> impl Iterator<Item = &String> {
    json.as_object().unwrap().keys()
}

#[test]
fn the_schema_and_the_loader_know_and_require_the_same_keys() {
    let root = Model::json_schema().to_value();
    let mut shop: Json = serde_json::from_str(EVERY_KEY_JSON).unwrap();
    let desk: Json = serde_saphyr::from_str(EVERY_FORM).unwrap();
    for section in ["entities", "reads", "writes"] {
        shop[section].as_object_mut().unwrap().extend(desk[section].as_object().unwrap().clone());
    }
    let further = json!({"update": "customer", "may_set": ["name"], "add": ["labels"], "remove": ["labels"], "returning": ["name"]});
    shop["writes"]["ship"]["also"] = json!([further]);
    shop["reads"]["history"]["include"]["lines"]["distinct"] = json!(false);
    let mut found = Vec::new();
    sections(&root, &root, &shop, "", &mut found);

    for (pointer, schema) in &found {
        let load_with = |edit: &dyn Fn(&mut serde_json::Map<String, Json>)| {
            let mut json = shop.clone();
            edit(json.pointer_mut(pointer).unwrap().as_object_mut().unwrap());
            Model::from_json(&json.to_string())
        };
        let alike = found.iter().filter(|(_, other)| other == schema);
        let used: BTreeSet<_> = alike.flat_map(|(pointer, _)| keys(shop.pointer(pointer).unwrap())).collect();
        assert_eq!(used, keys(&schema["properties"]).collect(), "the shop uses every key at {pointer}");

        assert_eq!(schema["additionalProperties"], false);
        let unknown = load_with(&|map| _ = map.insert("surprise".to_owned(), 1.into())).unwrap_err();
        assert_eq!(unknown.diagnostics()[0].kind, UnknownKey);

        for key in schema["required"].as_array().unwrap().iter().filter_map(Json::as_str) {
            let error = load_with(&|map| _ = map.remove(key)).unwrap_err();
            assert_eq!(error.diagnostics().len(), 1, "{error}");
            assert!(error.diagnostics()[0].message.ends_with(&format!("needs `{key}`")), "{error}");
        }
    }
    let kinds: BTreeSet<_> = found.iter().map(|(_, schema)| schema.to_string()).collect();
    assert_eq!(kinds.len(), 12, "every kind of section was met");
}
