//! The MongoDB codec and driver, against a real replica set and a real sharded cluster.
#![cfg(feature = "mongo")]

#[path = "../../nosql-model-mongo/tests/common/mod.rs"]
mod common;

use std::ops::Bound;
use std::sync::atomic::{AtomicU32, Ordering};

use common::Fixture;
use nosql_model_core::backend::Backend;
use nosql_model_core::model::{ByteSize, Consistency};
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Start, Store};
use nosql_model_core::structure::{Row, Schema};
use nosql_model_core::testing::{AnswerOptions, check_answers, check_store, model_yaml};
use nosql_model_core::value::{Decimal, Timestamp, Value};
use nosql_model_core::{Deployment, Designer, Model, Modeler};
use nosql_model_live::mongo::MongoDriver;
use nosql_model_live::{Driver, LiveError, Sandbox};
use nosql_model_mongo::{Mongo, MongoCodec, Options};

const REPLICA_SET: &str = "NOSQL_MODEL_MONGO_URL";
const CLUSTER: &str = "NOSQL_MODEL_MONGO_SHARDED_URL";

/// A created sandbox, which goes even if its test fails.
struct Live {
    sandbox: Sandbox,
    driver: MongoDriver,
}

impl Live {
    fn new(variable: &str, schema: &Schema, codec: &MongoCodec) -> Self {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
        let sandbox =
            Sandbox::new(url, format!("test_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed)));
        let mut live = Self { driver: MongoDriver::connect(&sandbox, schema, codec).unwrap(), sandbox };
        live.driver.create().unwrap();
        live
    }

    fn of(variable: &str, fixture: &Fixture) -> Self {
        Self::new(variable, &fixture.schema, &fixture.codec())
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let removed = self.driver.remove();
        assert!(removed.is_ok() || std::thread::panicking(), "{removed:?}");
    }
}

fn commit(store: &mut MongoDriver, mutations: Vec<Mutation>, atomic: bool) -> Reply {
    store.answer(&[Request::Commit { mutations, atomic }], Timestamp::now()).unwrap().remove(0)
}

impl Fixture {
    fn column(&self, structure: &str, name: &str) -> usize {
        self.schema[self.id(structure)].shape.find_name(name).unwrap()
    }

    /// A row with these values, empty embeds, and nothing else.
    fn row(&self, structure: &str, values: &[(&str, Value)]) -> Row {
        let columns = &self.schema[self.id(structure)].shape.columns;
        let mut row: Row = columns.iter().map(|c| c.embed().map_or(Value::Null, |_| Value::List(Vec::new()))).collect();
        values.iter().for_each(|(name, value)| row[self.column(structure, name)] = value.clone());
        row
    }

    fn put(&self, structure: &str, values: &[(&str, Value)]) -> Mutation {
        Mutation::new(self.id(structure), self.row(structure, values), Edit::Put { replaces: true }, Guard::None)
    }

    fn customer(&self, number: u8, name: &str) -> Mutation {
        let id = Value::Uuid([number; 16]);
        self.put("customers", &[("id", id), ("name", name.into()), ("active", true.into()), ("_v", "".into())])
    }

    fn order(&self, id: i32) -> Mutation {
        let values = [
            ("id", id.into()),
            ("customer.id", Value::Uuid([(id % 4) as u8; 16])),
            ("placed_at", Timestamp::from_millis(i64::from(id / 8)).into()),
            ("shipped_on", if id % 3 == 0 { Value::Null } else { Value::Date(id % 50) }),
            ("status", ["open", "shipped"][id as usize % 2].into()),
            ("total", Decimal::new(id.into(), 2).unwrap().into()),
            ("weight", 1.5.into()),
            ("count", 1.into()),
            ("labels", vec!["all".into(), format!("l{}", id % 5).into()].into()),
            ("digests", Vec::new().into()),
        ];
        self.put("orders", &values)
    }

    fn hit(&self, page: &str, millis: i64) -> Mutation {
        self.put(
            "hits",
            &[("page", page.into()), ("at", Timestamp::now().plus_millis(millis).into()), ("millis", 1.into())],
        )
    }

    fn fetch(&self, structure: &str) -> Fetch {
        let id = self.id(structure);
        Fetch::new(id, (0..self.schema[id].shape.columns.len()).collect(), Consistency::Strong)
    }

    fn page(&self, structure: &str, slices: Vec<Slice>, reverse: bool) -> Request {
        Request::Range { fetch: self.fetch(structure), slices, reverse, limit: Some(5) }
    }
}

fn slice(prefix: impl Into<Value>) -> Slice {
    Slice::new(Vec::new(), vec![prefix.into()])
}

fn answers_as_memory_does(variable: &str, shards: u32, seeds: std::ops::Range<u64>) {
    let fixture = Fixture::new(shards);
    for seed in seeds {
        let mut live = Live::of(variable, &fixture);
        let report =
            check_store(&fixture.schema, &fixture.mongo, &mut live.driver, seed, 1000, Timestamp::now()).unwrap();
        assert!(report.committed > 100 && report.refused > 10 && report.rows > 100, "{report:?}");
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_replica_set_answers_as_memory_does() {
    answers_as_memory_does(REPLICA_SET, 1, 0..2);
}

#[test]
#[ignore = "needs an engine"]
fn a_sharded_cluster_answers_as_memory_does() {
    answers_as_memory_does(CLUSTER, 2, 2..3);
}

#[test]
#[ignore = "needs an engine"]
fn pages_follow_their_indexes() {
    let fixture = Fixture::new(1);
    let mut live = Live::of(REPLICA_SET, &fixture);
    commit(&mut live.driver, (0..2500).map(|id| fixture.order(id)).collect(), false);
    let customer = |number| slice(Value::Uuid([number; 16]));
    let from = |mut slice: Slice, values| {
        slice.start = Some(Start::new(values, false));
        slice
    };
    let mut early = slice("open");
    early.high = Bound::Excluded(Value::Date(20));
    let count = Fetch::new(fixture.id("by_customer"), Vec::new(), Consistency::Eventual);
    for reverse in [false, true] {
        let requests = [
            fixture.page(
                "by_customer",
                vec![from(customer(1), vec![Timestamp::from_millis(99).into(), 793.into()])],
                reverse,
            ),
            fixture.page("by_customer", vec![customer(1), customer(2), customer(3)], reverse),
            fixture.page("unshipped", vec![early.clone()], reverse),
            fixture.page("unshipped", vec![from(slice("open"), vec![Value::Null, 1200.into()])], reverse),
            fixture.page("by_label", vec![from(slice("l1"), vec![Value::Date(21), 1221.into()])], reverse),
            Request::Range {
                fetch: fixture.fetch("by_customer"),
                slices: vec![customer(1), customer(3)],
                reverse,
                limit: None,
            },
            Request::Count { fetch: count.clone(), slices: vec![customer(1), customer(2)] },
            Request::Get { fetch: fixture.fetch("orders"), keys: vec![vec![1.into()], vec![2000.into()]] },
            Request::Scan(fixture.fetch("orders")),
        ];
        for request in requests {
            assert_eq!(live.driver.inspect(&request, Timestamp::now()).unwrap(), [""; 0], "{request:?}");
        }
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_missing_index_or_collection_is_reported() {
    let mut fixture = Fixture::new(1);
    let expecting = fixture.codec();
    fixture.binding.collections.get_mut("hits").unwrap().key_index = false;
    fixture.binding.collections.get_mut("orders").unwrap().name = "elsewhere".to_owned();
    let mut live = Live::of(REPLICA_SET, &fixture);
    commit(&mut live.driver, (0..200).map(|at| fixture.hit(["a", "b"][at as usize % 2], at * 1000)).collect(), false);

    let mut driver = MongoDriver::connect(&live.sandbox, &fixture.schema, &expecting).unwrap();
    let departures = driver.inspect(&fixture.page("hits", vec![slice("a")], false), Timestamp::now()).unwrap();
    let expected = ["lacks its index `key`", "sorts at query time", "scans the collection", "examines 200 for 5"];
    assert_eq!(departures, expected.map(|departure| format!("a query of `hits` {departure}")));
    let departures = driver.inspect(&Request::Scan(fixture.fetch("orders")), Timestamp::now()).unwrap();
    assert_eq!(departures, ["a query of `orders` finds no collection"]);
}

#[test]
#[ignore = "needs an engine"]
fn a_sharded_read_asks_one_shard_where_its_plan_says_so() {
    let mut fixture = Fixture::new(2);
    let mut live = Live::of(CLUSTER, &fixture);
    let id = |number| Value::Uuid([number; 16]);
    let follows = (0..200).map(|at| fixture.put("follows", &[("id", id(at % 20)), ("follows.id", id(at))]));
    commit(&mut live.driver, follows.collect(), false);
    let (following, followers) =
        ["follows", "followers"].map(|name| fixture.page(name, vec![slice(id(1))], false)).into();
    let get = Request::Get { fetch: fixture.fetch("follows"), keys: vec![vec![id(1), id(21)]] };
    for request in [&following, &followers, &get] {
        assert_eq!(live.driver.inspect(request, Timestamp::now()).unwrap(), [""; 0], "{request:?}");
    }

    fixture.binding.collections.get_mut("follows").unwrap().shard_key = None;
    let unaware = fixture.mongo.codec(&fixture.schema, &fixture.binding).unwrap();
    let mut driver = MongoDriver::connect(&live.sandbox, &fixture.schema, &unaware).unwrap();
    assert_eq!(driver.inspect(&followers, Timestamp::now()).unwrap(), ["a query of `follows` asks 2 shards"]);
}

fn streams_updates(variable: &str, shards: u32) {
    let fixture = Fixture::new(shards);
    let mut live = Live::of(variable, &fixture);
    let mut worker = MongoDriver::connect(&live.sandbox, &fixture.schema, &fixture.codec()).unwrap();
    let mut changed = |position: Option<&str>| {
        let mut changes = worker.changes(position).unwrap();
        let mut rows = std::mem::take(&mut changes.rows);
        while changes.more {
            changes = worker.changes(Some(&changes.position)).unwrap();
            rows.append(&mut changes.rows);
        }
        let position = changes.position;
        assert!(rows.iter().all(|(structure, _)| *structure == fixture.id("customers")));
        (rows.into_iter().map(|(_, row)| row[0].clone()).collect::<Vec<_>>(), position)
    };
    let mut rename = |number, name| {
        let mut update = fixture.customer(number, name);
        commit(&mut live.driver, vec![fixture.customer(number, "first")], false);
        update.edit = Edit::Update { set: vec![fixture.column("customers", "name")], add: Vec::new() };
        commit(&mut live.driver, vec![update, fixture.order(1)], true);
    };
    rename(1, "second");
    let (keys, position) = changed(None);
    assert_eq!(keys, [Value::Uuid([1; 16])]);
    rename(2, "second");
    let (keys, position) = changed(Some(&position));
    assert_eq!(keys, [Value::Uuid([2; 16])]);
    assert_eq!(changed(Some(&position)).0, []);
}

#[test]
#[ignore = "needs an engine"]
fn a_replica_set_streams_updates_and_resumes() {
    streams_updates(REPLICA_SET, 1);
}

#[test]
#[ignore = "needs an engine"]
fn a_sharded_cluster_streams_updates_and_resumes() {
    streams_updates(CLUSTER, 2);
}

#[test]
#[ignore = "needs an engine"]
fn racing_transactions_leave_one_winner() {
    let fixture = Fixture::new(1);
    let mut live = Live::of(REPLICA_SET, &fixture);
    let claim = |number: i32| {
        let mut customer = fixture.customer(1, &number.to_string());
        customer.guard = Guard::Absent;
        Request::Commit { mutations: vec![fixture.order(number), customer], atomic: true }
    };
    let replies = live.driver.answer(&(0..12).map(claim).collect::<Vec<_>>(), Timestamp::now()).unwrap();
    let lost = replies.iter().filter(|reply| matches!(reply, Reply::Refused(1) | Reply::Contended)).count();
    assert!(lost == 11 && replies.contains(&Reply::Committed), "{replies:?}");
    let orders = live.driver.answer(&[Request::Scan(fixture.fetch("orders"))], Timestamp::now()).unwrap();
    assert!(matches!(&orders[..], [Reply::Rows(rows)] if rows.len() == 1), "{orders:?}");
}

#[test]
#[ignore = "needs an engine"]
fn a_name_in_use_is_left_alone() {
    let fixture = Fixture::new(1);
    let mut live = Live::of(REPLICA_SET, &fixture);
    commit(&mut live.driver, vec![fixture.order(1)], false);
    let mut second = MongoDriver::connect(&live.sandbox, &fixture.schema, &fixture.codec()).unwrap();
    assert!(matches!(second.create(), Err(LiveError::Taken(_))));
    second.remove().unwrap();
    let orders = live.driver.answer(&[Request::Scan(fixture.fetch("orders"))], Timestamp::now()).unwrap();
    assert_eq!(orders, [Reply::Rows(vec![fixture.order(1).row])]);
}

#[test]
fn a_bad_url_is_not_quoted() {
    let fixture = Fixture::new(1);
    let sandbox = Sandbox::new("mongodb://user:se/cret@127.0.0.1:port", "unused");
    let error = MongoDriver::connect(&sandbox, &fixture.schema, &fixture.codec()).err().unwrap();
    assert!(matches!(&error, LiveError::Url(message) if !message.contains("cret")), "{error}");
}

fn designs_answer_rightly(variable: &str, shards: u32, seeds: std::ops::Range<u64>) {
    let mut options = Options::default();
    (options.shards, options.unsharded_bytes) = (shards, ByteSize::from_bytes(0.0));
    let designer = Designer::<Mongo>::new().options(options);
    let mut rows = 0;
    for seed in seeds {
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        let layout = designer.design(&model).unwrap().layout().unwrap();
        let Deployment { codec, executor, .. } = designer.deploy(&model, &layout).unwrap();
        let mut live = Live::new(variable, executor.schema(), &codec);
        let options = AnswerOptions::new(seed, Timestamp::now()).size(20).writes(30);
        rows += check_answers(&executor, &mut live.driver, options).unwrap().rows;
    }
    assert!(rows > 0);
}

#[test]
#[ignore = "needs an engine"]
fn shard_keys_outside_the_id_answer_rightly_beside_unsharded_collections() {
    let yaml = include_str!("../../nosql-model-mongo/tests/fixtures/sharded.yaml");
    for (largest, key) in [("largest: 5k", "hashed customer.id"), ("largest: 5M", "customer.id, then hashed id")] {
        let (designer, model) =
            (Designer::<Mongo>::new(), Model::from_yaml(&yaml.replace("largest: 5k", largest)).unwrap());
        let design = designer.design(&model).unwrap();
        assert!(design.decisions.iter().any(|decision| decision.choice == format!("shard by {key}")));
        let Deployment { codec, executor, .. } = designer.deploy(&model, &design.layout().unwrap()).unwrap();
        let mut live = Live::new(CLUSTER, executor.schema(), &codec);
        let options = AnswerOptions::new(1, Timestamp::now()).size(20).writes(30);
        assert!(check_answers(&executor, &mut live.driver, options).unwrap().rows > 0);
    }
}

#[test]
#[ignore = "needs an engine"]
fn random_designs_answer_rightly_on_a_replica_set() {
    designs_answer_rightly(REPLICA_SET, 1, 0..6);
}

#[test]
#[ignore = "needs an engine"]
fn random_designs_answer_rightly_on_a_sharded_cluster() {
    designs_answer_rightly(CLUSTER, 2, 6..8);
}
