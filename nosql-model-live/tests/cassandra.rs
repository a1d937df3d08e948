//! The Cassandra codec and driver against a running server.
#![cfg(feature = "cassandra")]

use nosql_model_cassandra::{Binding, Cassandra, CassandraCodec, Dialect, Options};
use nosql_model_core::backend::{Backend, Usage};
use nosql_model_core::layout::Layout;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Run, Slice, Store};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::testing::{AnswerOptions, check_answers_settling, check_store_settling, model_yaml};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_core::{Designer, Model, Modeler};
use nosql_model_live::cassandra::CassandraDriver;
use nosql_model_live::{Driver, LiveError, Sandbox};

const MODEL: &str = include_str!("../../nosql-model-cassandra/tests/fixtures/model.yaml");
const LAYOUT: &str = include_str!("../../nosql-model-cassandra/tests/fixtures/layout.yaml");

fn sandbox(name: &str) -> Sandbox {
    let url = std::env::var("NOSQL_MODEL_CASSANDRA_URL").expect("NOSQL_MODEL_CASSANDRA_URL names the server");
    Sandbox::new(url, format!("test_{}_{name}", std::process::id()))
}

/// A driver whose keyspace is removed when the test ends, however it does.
struct Created(CassandraDriver);

impl Created {
    fn new(name: &str, schema: &Schema, codec: &CassandraCodec) -> Self {
        let mut created = Self(CassandraDriver::connect(&sandbox(name), schema, codec).unwrap());
        created.0.create().unwrap();
        created
    }

    fn ask(&mut self, request: Request) -> Reply {
        self.0.answer(&[request], Timestamp::now()).unwrap().remove(0)
    }

    fn apply(&mut self, id: StructureId, row: Row, edit: Edit, guard: Guard) -> Reply {
        self.ask(Request::Commit { mutations: vec![Mutation::new(id, row, edit, guard)], atomic: false })
    }
}

impl Drop for Created {
    fn drop(&mut self) {
        let removed = self.0.remove();
        assert!(removed.is_ok() || std::thread::panicking(), "{removed:?}");
    }
}

/// The fixture's homes, and those other structures that `keep` names.
fn schema(backend: &Cassandra, keep: impl Fn(&str) -> bool) -> Schema {
    let mut layout: Layout<Binding> = serde_saphyr::from_str(LAYOUT).unwrap();
    let homes = ["shops", "Order", "sessions", "events"];
    layout.structures.retain(|structure| homes.contains(&&*structure.name) || keep(&structure.name));
    layout.schema(&Model::from_yaml(MODEL).unwrap(), backend).unwrap()
}

/// The homes and one more structure, bound as a design would be.
fn bound(name: &str) -> (Schema, CassandraCodec, StructureId) {
    let backend = Cassandra::new(Options::default()).unwrap();
    let schema = schema(&backend, |other| other == name);
    let codec = backend.codec(&schema, &backend.bind(&schema, &[])).unwrap();
    let id = schema.structures().find(|(_, structure)| structure.name == name).unwrap().0;
    (schema, codec, id)
}

fn whole(schema: &Schema, id: StructureId) -> Fetch {
    Fetch::new(id, (0..schema[id].shape.columns.len()).collect(), Consistency::Strong)
}

fn check(name: &str, options: Options, keep: impl Fn(&str) -> bool, seed: u64) {
    let backend = Cassandra::new(options).unwrap();
    let schema = schema(&backend, keep);
    // Random requests update any column, and give a partition's rows copies that disagree.
    let usage = schema.structures().map(|(_, structure)| {
        let mut usage = Usage::default();
        usage.updated = (0..structure.shape.columns.len()).collect();
        usage
    });
    let mut binding = backend.bind(&schema, &usage.collect::<Vec<_>>());
    binding.tables.iter_mut().flat_map(|table| &mut table.columns).for_each(|column| column.is_static = false);
    let mut created = Created::new(name, &schema, &backend.codec(&schema, &binding).unwrap());
    let mut settle = |driver: &mut CassandraDriver| Ok(driver.settle()?);
    let report =
        check_store_settling(&schema, &backend, &mut created.0, seed, 1000, Timestamp::now(), &mut settle).unwrap();
    assert!(report.committed > 250 && report.refused > 0 && report.rows > 500, "{report:?}");
}

#[test]
#[ignore = "needs an engine"]
fn tables_and_attached_indexes_answer_as_the_store_in_memory() {
    check("sai", Options::default(), |_| true, 1);
}

#[test]
#[ignore = "needs an engine"]
fn views_answer_as_the_store_in_memory() {
    let mut options = Options::default();
    options.materialized_views = true;
    check("views", options, |name| name.starts_with("by_") || name == "event_ids", 2);
}

#[test]
#[ignore = "needs an engine"]
fn the_scylla_dialect_pages_without_tuples() {
    let mut options = Options::default();
    options.dialect = Dialect::Scylla;
    check("scylla", options, |name| ["by_shop", "one_way", "by_tag"].contains(&name), 3);
}

#[test]
#[ignore = "needs an engine"]
fn designs_of_random_models_give_the_naive_answers() {
    let mut rows = 0;
    for seed in 0..6 {
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        let mut options = Options::default();
        options.materialized_views = seed % 2 == 1;
        let designer = Designer::<Cassandra>::new().options(options);
        let deployment = designer.deploy(&model, &designer.design(&model).unwrap().layout().unwrap()).unwrap();
        let mut created = Created::new("random", deployment.executor.schema(), &deployment.codec);
        let options = AnswerOptions::new(seed, Timestamp::now()).size(20).writes(30);
        let mut settle = |driver: &mut CassandraDriver| Ok(driver.settle()?);
        rows += check_answers_settling(&deployment.executor, &mut created.0, options, &mut settle).unwrap().rows;
    }
    assert!(rows > 100, "{rows}");
}

/// A row of `by_shop`: the shop's name, the time, the id, the order's limit and the shop's motto.
fn order(at: i64, limit: Value, motto: Value) -> Row {
    vec!["".into(), Timestamp::from_millis(at).into(), Value::Uuid([7; 16]), limit, motto]
}

fn newest(schema: &Schema, id: StructureId, limit: usize) -> Request {
    let slices = vec![Slice::new(vec!["".into()], Vec::new())];
    Request::Range { fetch: whole(schema, id), slices, reverse: false, limit: Some(limit) }
}

#[test]
#[ignore = "needs an engine"]
fn a_static_column_is_shared_and_makes_no_row_of_its_own() {
    let (schema, codec, id) = bound("by_shop");
    assert!(codec.schema_statements().concat().contains("shop_motto text STATIC"));
    let mut store = Created::new("static", &schema, &codec);
    let put = || Edit::Put { replaces: false };
    let run = |rows: Vec<Row>| Reply::Runs(vec![Run { rows, more: false }]);
    let row = |at, motto: &str| order(at, Value::Null, motto.into());
    store.apply(id, row(1, "old"), put(), Guard::None);
    store.apply(id, row(2, "old"), put(), Guard::Absent);
    store.apply(id, row(1, "new"), Edit::Update { set: vec![4], add: Vec::new() }, Guard::None);
    assert_eq!(store.ask(newest(&schema, id, 5)), run(vec![row(2, "new"), row(1, "new")]));

    store.apply(id, row(1, ""), Edit::Delete, Guard::None);
    store.apply(id, row(2, ""), Edit::Delete, Guard::None);
    assert_eq!(store.ask(newest(&schema, id, 1)), run(Vec::new()));
    assert_eq!(store.ask(Request::Scan(whole(&schema, id))), Reply::Rows(Vec::new()));

    let bare = order(3, Value::Null, Value::Null);
    assert_eq!(store.apply(id, bare.clone(), put(), Guard::Absent), Reply::Committed);
    assert_eq!(store.ask(newest(&schema, id, 5)), run(vec![bare]));
}

#[test]
#[ignore = "needs an engine"]
fn updates_of_missing_rows_neither_show_nor_hide_anything() {
    let (schema, codec, id) = bound("by_shop");
    let mut store = Created::new("missing", &schema, &codec);
    let bare = |at| order(at, Value::Null, Value::Null);
    store.apply(id, bare(0), Edit::Put { replaces: false }, Guard::None);
    for at in 1..40 {
        store.apply(
            id,
            order(at, 1.5.into(), Value::Null),
            Edit::Update { set: vec![3], add: Vec::new() },
            Guard::None,
        );
    }
    assert_eq!(store.ask(newest(&schema, id, 1)), Reply::Runs(vec![Run { rows: vec![bare(0)], more: true }]));

    store.apply(id, bare(39), Edit::Put { replaces: false }, Guard::None);
    assert_eq!(store.apply(id, bare(38), Edit::Put { replaces: false }, Guard::Absent), Reply::Committed);
    assert_eq!(
        store.ask(newest(&schema, id, 2)),
        Reply::Runs(vec![Run { rows: vec![bare(39), bare(38)], more: true }])
    );
}

#[test]
#[ignore = "needs an engine"]
fn a_key_is_free_from_the_instant_that_its_row_expires() {
    const KEEP: i64 = 12 * 3_600_000;
    let (schema, codec, id) = bound("sessions");
    let mut store = Created::new("expired", &schema, &codec);
    let start = Timestamp::now();
    let mut claim = |at: Timestamp| {
        let row = vec![Value::Bytes(Vec::new()), at.into(), "me".into()];
        let mutations = vec![Mutation::new(id, row, Edit::Put { replaces: false }, Guard::Absent)];
        store.0.answer(&[Request::Commit { mutations, atomic: true }], at).unwrap().remove(0)
    };
    assert_eq!(claim(start), Reply::Committed);
    assert_eq!(claim(start.plus_millis(KEEP - 1)), Reply::Refused(0));
    assert_eq!(claim(start.plus_millis(KEEP)), Reply::Committed);
    assert_eq!(claim(start.plus_millis(KEEP)), Reply::Refused(0));
}

#[test]
#[ignore = "needs an engine"]
fn a_taken_keyspace_is_left_alone_and_a_missing_index_is_noticed() {
    let (schema, codec, _) = bound("shops");
    let mut owner = Created::new("taken", &schema, &codec);
    let (indexed, indexed_codec, id) = bound("by_name");
    let mut second = CassandraDriver::connect(&sandbox("taken"), &indexed, &indexed_codec).unwrap();
    assert!(matches!(second.create(), Err(LiveError::Taken(_))));
    second.remove().unwrap();

    let slices = vec![Slice::new(vec!["x".into()], Vec::new())];
    let by_name = Request::Range { fetch: whole(&indexed, id), slices, reverse: false, limit: None };
    assert!(second.inspect(&by_name, Timestamp::now()).unwrap().concat().contains("ALLOW FILTERING"));
    let shops = schema.structures().next().unwrap().0;
    let by_key = Request::Get { fetch: whole(&schema, shops), keys: vec![vec!["x".into()]] };
    assert_eq!(owner.0.inspect(&by_key, Timestamp::now()).unwrap(), Vec::<String>::new());
    assert_eq!(owner.ask(by_key), Reply::Found(vec![None]));
}
