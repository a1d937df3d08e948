//! Files of each format version open whole, and go on storing rows as they did. `tests/saved` is never rewritten.

use std::path::{Path, PathBuf};

use nosql_model::backend::{Backend, Codec};
use nosql_model::call::{Call, Outcome};
use nosql_model::execute::Progress;
use nosql_model::layout::LayoutFile;
use nosql_model::memory::MemoryStore;
use nosql_model::request::{Request, Store};
use nosql_model::value::{Timestamp, Value};
use nosql_model::{Cassandra, Deployment, Design, Designer, Dynamo, Model, Modeler, Mongo, Redis};
use nosql_model_core::testing::{AnswerOptions, check_answers};
use serde_json::{Value as Json, json};

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

fn saved(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved/v1").join(file)
}

fn read(file: &str) -> String {
    std::fs::read_to_string(saved(file)).unwrap()
}

/// Whether `later` has all that `earlier` has. It may have gained keys.
fn keeps(later: &Json, earlier: &Json) -> bool {
    match (later, earlier) {
        (Json::Object(later), Json::Object(earlier)) => {
            earlier.iter().all(|(key, value)| later.get(key).is_some_and(|kept| keeps(kept, value)))
        }
        (Json::Array(later), Json::Array(earlier)) => {
            later.len() == earlier.len() && later.iter().zip(earlier).all(|(kept, value)| keeps(kept, value))
        }
        _ => later == earlier,
    }
}

/// The native commands that store the records in `records.json`, each with whether it edits an embed in place.
fn stored_rows<B: Backend>(deployment: &Deployment<B>) -> Vec<(String, bool)> {
    let (mut rows, mut store) =
        (Vec::new(), MemoryStore::for_engine(deployment.executor.schema(), &deployment.backend));
    let records: Vec<(String, Json)> = serde_json::from_str(&read("records.json")).unwrap();
    for (loader, values) in records {
        let (mut call, Value::Map(values)) = (Call::new(), Value::from_json(&values)) else { panic!("{loader}") };
        call.values = values;
        let (mut write, mut replies) = (deployment.executor.write(&loader, &call, NOW).unwrap(), Vec::new());
        let written = loop {
            let requests = match write.resume(replies).unwrap() {
                Progress::Requests(requests) => requests,
                Progress::Done(written) => break written,
            };
            for request in &requests {
                let Request::Commit { mutations, .. } = request else { continue };
                let commands = json!(deployment.codec.encode(request, NOW).unwrap()).to_string();
                rows.push((commands.replace("_v5_commit", "_v1_commit"), !mutations[0].embedded.is_empty()));
            }
            replies = store.answer(&requests, NOW).unwrap();
        };
        assert_eq!(written.outcome, Outcome::Applied);
    }
    rows
}

fn opens_whole<B: Backend>() {
    let file = |name: &str| format!("{}/{name}", B::TARGET);
    let (model, text) = (Model::from_file(saved("shop.yaml")).unwrap(), read(&file("design.json")));
    let (design, json) = (Design::from_json(&text).unwrap(), serde_json::from_str::<Json>(&text).unwrap());
    assert!(keeps(&json!(design), &json));
    assert!(keeps(&model.to_json(), &json["workload"]) && design.model().unwrap() == model);

    let layout = LayoutFile::read(saved(&file("layout.yaml"))).unwrap();
    assert!(keeps(&Designer::<B>::new().review(&model, &layout).unwrap().layout, &json["layout"]));

    for text in [text, read(&file("deployment.json"))] {
        let deployment = Deployment::<B>::from_json(&text).unwrap();
        let mut store = MemoryStore::for_engine(deployment.executor.schema(), &deployment.backend);
        let options = AnswerOptions::new(1, NOW).size(10).writes(21);
        assert!(check_answers(&deployment.executor, &mut store, options).unwrap().rows > 0);
        let (sent, first) =
            (stored_rows(&deployment), serde_json::from_str::<Vec<Json>>(&read(&file("writes.json"))).unwrap());
        assert_eq!(sent.len(), first.len());
        for ((sent, is_in_place), first) in sent.into_iter().zip(first.iter().map(Json::to_string)) {
            if is_in_place {
                // Version 1 wrote the whole list, which has this one row.
                let list = &first[first.rfind("[{").unwrap()..];
                let mut words = list[..list.find("}]").unwrap()].split(|c: char| !c.is_alphanumeric());
                assert!(words.all(|word| sent.contains(word)), "{sent}\n{first}");
            } else {
                assert_eq!(sent, first);
            }
        }
    }
}

#[test]
fn version_1_opens_on_every_engine() {
    opens_whole::<Mongo>();
    opens_whole::<Dynamo>();
    opens_whole::<Cassandra>();
    opens_whole::<Redis>();
}

#[test]
fn a_model_with_every_key_of_version_1_opens_in_each_syntax() {
    let expected: Json = serde_json::from_str(&read("every_key.loaded.json")).unwrap();
    for file in ["every_key.yaml", "every_key.json", "every_key.toml"] {
        assert!(keeps(&Model::from_file(saved(file)).unwrap().to_json(), &expected), "{file}");
    }
}
