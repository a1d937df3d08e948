//! The DynamoDB backend and driver against a running server.
#![cfg(feature = "dynamo")]

use std::sync::atomic::{AtomicUsize, Ordering};

use nosql_model_core::backend::Backend;
use nosql_model_core::layout::Layout;
use nosql_model_core::model::{Consistency, Model};
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Store};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::testing::{AnswerOptions, check_answers, check_store, model_yaml};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_core::{Designer, Modeler};
use nosql_model_dynamo::{Binding, Dynamo, DynamoCodec};
use nosql_model_live::dynamo::DynamoDriver;
use nosql_model_live::{Changes, Driver, LiveError, Sandbox};
use serde_json::json;

const MODEL: &str = include_str!("../../nosql-model-dynamo/tests/fixtures/model.yaml");
const LAYOUT: &str = include_str!("../../nosql-model-dynamo/tests/fixtures/layout.yaml");

const NOTES: &str = "
entities:
  Note:
    count: 100
    key: [book, title]
    retention: {field: at, keep: 1500ms}
    fields: {book: int, title: string, at: timestamp, body: string}
  Author: {count: 10, fields: {id: int, name: string}}
reads:
  author: {from: Author, where: [id = :id], rate: 1}
writes:
  rename: {update: Author, set: [name], rate: 1}
";
const NOTES_LAYOUT: &str = "
version: 1
streamed: [Author.name]
structures:
  - {name: notes, entity: Note, role: home, partition_key: [book], sort_key: [title]}
  - {name: authors, entity: Author, role: home, partition_key: [id]}
";

/// A created sandbox, which is removed even if its test fails.
struct Live {
    sandbox: Sandbox,
    schema: Schema,
    codec: DynamoCodec,
    driver: DynamoDriver,
}

impl Live {
    fn new(schema: &Schema, codec: &DynamoCodec) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let url = std::env::var("NOSQL_MODEL_DYNAMO_URL").expect("NOSQL_MODEL_DYNAMO_URL names the server");
        let sandbox =
            Sandbox::new(url, format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
        let driver = DynamoDriver::connect(&sandbox, schema, codec).unwrap();
        let mut live = Self { sandbox, schema: schema.clone(), codec: codec.clone(), driver };
        live.driver.create().unwrap();
        live
    }

    fn of(model: &str, layout: &str, backend: &Dynamo) -> Self {
        let layout: Layout<Binding> = serde_saphyr::from_str(layout).unwrap();
        let schema = layout.schema(&Model::from_yaml(model).unwrap(), backend).unwrap();
        Self::new(&schema, &backend.codec(&schema, &backend.bind(&schema, &[])).unwrap())
    }

    fn notes() -> (Self, StructureId, StructureId) {
        let live = Self::of(NOTES, NOTES_LAYOUT, &Dynamo::default());
        let ids: Vec<_> = live.schema.structures().map(|(id, _)| id).collect();
        (live, ids[0], ids[1])
    }

    fn ask(&mut self, request: Request, now: Timestamp) -> Reply {
        self.driver.answer(&[request], now).unwrap().remove(0)
    }

    fn put(&mut self, structure: StructureId, rows: Vec<Row>) {
        let put = |row| Mutation::new(structure, row, Edit::Put { replaces: true }, Guard::None);
        let mutations = rows.into_iter().map(put).collect();
        assert_eq!(self.ask(Request::Commit { mutations, atomic: false }, Timestamp::now()), Reply::Committed);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let removed = self.driver.remove();
        assert!(removed.is_ok() || std::thread::panicking(), "{removed:?}");
    }
}

fn backend(options: serde_json::Value) -> Dynamo {
    Dynamo::new(serde_json::from_value(options).unwrap()).unwrap()
}

fn note(title: &str, at: Timestamp, body: &str) -> Row {
    vec![1.into(), title.into(), at.into(), body.into()]
}

fn check_fixture(backend: &Dynamo, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut live = Live::of(MODEL, LAYOUT, backend);
        let report = check_store(&live.schema, backend, &mut live.driver, seed, 400, Timestamp::now()).unwrap();
        assert!(report.committed > 100 && report.refused > 0 && report.rows > 200, "{report:?}");
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_single_table_answers_any_request() {
    check_fixture(&Dynamo::default(), 0..2);
}

#[test]
#[ignore = "needs an engine"]
fn provisioned_tables_with_multi_attribute_keys_answer_any_request() {
    let options = json!({"tables": "multiple", "multi_attribute_keys": true, "max_gsis": 6, "billing": "provisioned"});
    check_fixture(&backend(options), 2..4);
}

#[test]
#[ignore = "needs an engine"]
fn reads_go_on_past_a_page_and_consume_what_the_formulas_say() {
    let (mut live, notes, _) = Live::notes();
    let (at, body) = (Timestamp::now().plus_millis(3_600_000), "x".repeat(10_000));
    let rows: Vec<Row> = (0..130).map(|number| note(&format!("{number:03}"), at, &body)).collect();
    live.put(notes, rows.clone());

    let fetch = Fetch::new(notes, vec![0, 1, 2, 3], Consistency::Strong);
    let slices = vec![Slice::new(vec![1.into()], Vec::new())];
    let range = |limit| Request::Range { fetch: fetch.clone(), slices: slices.clone(), reverse: false, limit };
    let get = Request::Get { fetch: fetch.clone(), keys: rows.iter().map(|row| row[..2].to_vec()).collect() };
    let count = Request::Count { fetch: Fetch::new(notes, Vec::new(), Consistency::Eventual), slices: slices.clone() };
    for (limit, returned, more) in [(None, 130, false), (Some(120), 120, true)] {
        let Reply::Runs(runs) = live.ask(range(limit), Timestamp::now()) else { panic!("no runs") };
        assert!(runs[0].rows == rows[..returned] && runs[0].more == more);
    }
    assert!(live.ask(get.clone(), Timestamp::now()) == Reply::Found(rows.iter().cloned().map(Some).collect()));
    assert_eq!(live.ask(count.clone(), Timestamp::now()), Reply::Counts(vec![130]));
    assert!(
        matches!(live.ask(Request::Scan(fetch.clone()), Timestamp::now()), Reply::Rows(found) if found.len() == 130)
    );
    for request in [range(None), range(Some(3)), get, count] {
        assert_eq!(live.driver.inspect(&request, Timestamp::now()).unwrap(), [""; 0]);
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_key_is_free_from_the_millisecond_at_which_its_item_expires() {
    let (mut live, notes, _) = Live::notes();
    let at = Timestamp::from_millis(Timestamp::now().millis() / 1000 * 1000 + 3_600_000);
    live.put(notes, vec![note("a", at, "old")]);
    let claim = Mutation::new(notes, note("a", at, "new"), Edit::Put { replaces: true }, Guard::Absent);
    let claim = Request::Commit { mutations: vec![claim], atomic: false };
    assert_eq!(live.ask(claim.clone(), at.plus_millis(1499)), Reply::Refused(0));
    assert_eq!(live.ask(claim, at.plus_millis(1500)), Reply::Committed);
}

#[test]
#[ignore = "needs an engine"]
fn the_stream_gives_each_update_of_a_watched_item_and_resumes() {
    let (mut live, notes, authors) = Live::notes();
    let author = |id: i64, name: &str| vec![id.into(), name.into()];
    live.put(authors, vec![author(1, "Ann"), author(2, "Bo")]);
    live.put(authors, vec![author(1, "Anne")]);
    for body in ["old", "new"] {
        live.put(notes, vec![note("a", Timestamp::now().plus_millis(3_600_000), body)]);
    }
    let Changes { rows: changes, position, .. } = live.driver.changes(None).unwrap();
    assert_eq!(changes, [(authors, vec![1.into(), Value::Null])]);
    assert_eq!(live.driver.changes(Some(&position)).unwrap().rows, []);
    live.put(authors, vec![author(2, "Bob")]);
    assert_eq!(live.driver.changes(Some(&position)).unwrap().rows, [(authors, vec![2.into(), Value::Null])]);
}

#[test]
#[ignore = "needs an engine"]
fn a_sandbox_in_use_is_left_alone() {
    let (mut live, _, authors) = Live::notes();
    let mut second = DynamoDriver::connect(&live.sandbox, &live.schema, &live.codec).unwrap();
    assert!(matches!(second.create(), Err(LiveError::Taken(_))));
    second.remove().unwrap();
    live.put(authors, vec![vec![1.into(), "Ann".into()]]);
    live.driver.remove().unwrap();
    live.driver.create().unwrap();
}

#[test]
#[ignore = "needs an engine"]
fn designs_of_random_models_give_the_right_answers() {
    let mut rows = 0;
    for seed in 0..4 {
        let options =
            json!({"multi_attribute_keys": seed % 2 == 1, "tables": if seed < 2 { "single" } else { "multiple" }});
        let designer = Designer::<Dynamo>::new().options(serde_json::from_value(options).unwrap());
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        let deployment = designer.deploy(&model, &designer.design(&model).unwrap().layout().unwrap()).unwrap();
        let mut live = Live::new(deployment.executor.schema(), &deployment.codec);
        let options = AnswerOptions::new(seed, Timestamp::now()).size(20).writes(30);
        rows += check_answers(&deployment.executor, &mut live.driver, options).unwrap().rows;
    }
    assert!(rows > 100, "{rows}");
}
