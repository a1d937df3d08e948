//! The Redis backend on a real server, and on a real cluster.
#![cfg(feature = "redis")]

use std::sync::atomic::{AtomicUsize, Ordering};

use nosql_model_core::backend::Backend;
use nosql_model_core::layout::Layout;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Store, StoreError};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::testing::{AnswerOptions, check_answers, check_store, model_yaml};
use nosql_model_core::value::{MILLIS_PER_DAY, Timestamp, Value};
use nosql_model_core::{Designer, Model, Modeler};
use nosql_model_live::redis::RedisDriver;
use nosql_model_live::{Driver, LiveError, Sandbox};
use nosql_model_redis::{Binding, Options, Redis, RedisCodec};
use serde_json::json;

fn url(nodes: u32) -> String {
    let variable = if nodes == 1 { "NOSQL_MODEL_REDIS_URL" } else { "NOSQL_MODEL_REDIS_CLUSTER_URL" };
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"))
}

fn options(nodes: u32) -> Options {
    let mut options = Options::default();
    options.nodes = nodes;
    options
}

fn awkward(nodes: u32) -> (Redis, Schema, RedisCodec) {
    let redis = Redis::new(options(nodes)).unwrap();
    let model = Model::from_yaml(include_str!("../../nosql-model-redis/tests/fixtures/model.yaml")).unwrap();
    let layout: Layout<Binding> =
        serde_saphyr::from_str(include_str!("../../nosql-model-redis/tests/fixtures/layout.yaml")).unwrap();
    let schema = layout.schema(&model, &redis).unwrap();
    let codec = redis.codec(&schema, &redis.bind(&schema, &[])).unwrap();
    (redis, schema, codec)
}

/// A sandbox that is removed even when its test fails.
struct Live {
    sandbox: Sandbox,
    schema: Schema,
    driver: RedisDriver,
}

impl Drop for Live {
    fn drop(&mut self) {
        let removed = self.driver.remove();
        assert!(removed.is_ok() || std::thread::panicking(), "{removed:?}");
    }
}

impl Live {
    fn new(nodes: u32, schema: &Schema, codec: &RedisCodec) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let sandbox = Sandbox::new(url(nodes), name);
        let mut driver = RedisDriver::connect(&sandbox, schema, codec).unwrap();
        driver.create().unwrap();
        Self { sandbox, schema: schema.clone(), driver }
    }

    fn awkward() -> Self {
        let (_, schema, codec) = awkward(1);
        Self::new(1, &schema, &codec)
    }

    fn id(&self, name: &str) -> StructureId {
        self.schema.structures().find(|(_, structure)| structure.name == name).unwrap().0
    }

    fn fetch(&self, name: &str) -> Fetch {
        let id = self.id(name);
        Fetch::new(id, (0..self.schema[id].shape.columns.len()).collect(), Consistency::Strong)
    }

    /// A change to the row with these values, by column name.
    fn change(&self, name: &str, values: serde_json::Value, edit: Edit, guard: Guard) -> Mutation {
        let columns = self.schema[self.id(name)].shape.columns.iter();
        let row = columns.map(|column| Value::from_json(&values[&column.name]).fit(&column.ty).unwrap());
        Mutation::new(self.id(name), row.collect(), edit, guard)
    }

    fn commit(&mut self, mutations: Vec<Mutation>, now: Timestamp) -> Result<Reply, StoreError> {
        Ok(self.driver.answer(&[Request::Commit { mutations, atomic: true }], now)?.remove(0))
    }

    fn get(&mut self, name: &str, key: Vec<Value>) -> Option<Row> {
        let request = Request::Get { fetch: self.fetch(name), keys: vec![key] };
        let Reply::Found(mut rows) = self.driver.answer(&[request], Timestamp::now()).unwrap().remove(0) else {
            panic!()
        };
        rows.remove(0)
    }

    /// Runs a command on one of the sandbox's keys, past the driver.
    fn ask<T: redis::FromRedisValue>(&self, command: &str, key: &str, args: &[&str]) -> T {
        let mut connection = redis::Client::open(self.sandbox.url.as_str()).unwrap().get_connection().unwrap();
        redis::cmd(command).arg(format!("{}:{key}", self.sandbox.name)).arg(args).query(&mut connection).unwrap()
    }
}

const PUT: Edit = Edit::Put { replaces: true };

#[test]
#[ignore = "needs an engine"]
fn random_requests_get_the_replies_of_a_store_in_memory() {
    for nodes in [1, 3] {
        let (redis, schema, codec) = awkward(nodes);
        for seed in 0..2 {
            let mut live = Live::new(nodes, &schema, &codec);
            let report = check_store(&schema, &redis, &mut live.driver, seed, 3000, Timestamp::now()).unwrap();
            assert!(report.committed > 500 && report.refused > 10 && report.rows > 1000, "{report:?}");
        }
    }
}

#[test]
#[ignore = "needs an engine"]
fn designs_of_random_models_answer_as_a_naive_evaluation_does() {
    let mut rows = 0;
    for seed in 0..12 {
        let nodes = if seed % 2 == 0 { 1 } else { 3 };
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        let designer = Designer::<Redis>::new().options(options(nodes));
        let deployment = designer.deploy(&model, &designer.design(&model).unwrap().layout().unwrap()).unwrap();
        let mut live = Live::new(nodes, deployment.executor.schema(), &deployment.codec);
        // A clock that runs ahead of the server's still makes writes remove expired members.
        let options = AnswerOptions::new(seed, Timestamp::now()).advancing();
        rows += check_answers(&deployment.executor, &mut live.driver, options).unwrap().rows;
    }
    assert!(rows > 500, "{rows}");
}

#[test]
#[ignore = "needs an engine"]
fn sums_are_exact_to_the_ends_of_their_types_and_an_overflow_writes_nothing() {
    let mut live = Live::awkward();
    let most = format!("{}.99", "9".repeat(32));
    let add = |live: &Live, count: i64, total: &str, weight: f64| {
        let totals = json!({"count(*)": 1, "sum(count)": count, "sum(total)": total, "sum(weight)": weight});
        live.change("everything", totals, Edit::Accumulate, Guard::None)
    };
    let mut expected = add(&live, 0, "0", 0.0).row;
    expected[0] = 0.into();
    let least = format!("-{most}");
    for (count, total, weight) in [
        (i64::MIN, &*least, 0.1),
        (i64::MAX, &most, 0.2),
        (1, "-0.01", -0.3),
        (i64::MAX, &most, f64::MAX),
        (0, "0.01", 0.0),
    ] {
        let mutation = add(&live, count, total, weight);
        expected = expected.iter().zip(&mutation.row).map(|(a, b)| a.checked_add(b).unwrap()).collect();
        live.commit(vec![mutation], Timestamp::now()).unwrap();
        assert_eq!(live.get("everything", Vec::new()), Some(expected.clone()));
    }
    for (count, total, weight) in [(1, "0", 0.0), (0, "0.01", 0.0), (0, "0", f64::MAX)] {
        let first = live.change("Shop", json!({"email": "e", "name": "n"}), PUT, Guard::None);
        let error = live.commit(vec![first, add(&live, count, total, weight)], Timestamp::now()).unwrap_err();
        assert!(error.to_string().contains("beyond the range"), "{error}");
        assert_eq!(live.get("Shop", vec!["e".into()]), None);
        assert_eq!(live.get("everything", Vec::new()), Some(expected.clone()));
    }
}

#[test]
#[ignore = "needs an engine"]
fn writes_remove_expired_members_and_a_set_expires_with_its_last() {
    let mut live = Live::awkward();
    let (start, keep) = (Timestamp::now(), 30 * MILLIS_PER_DAY);
    let visit = |live: &mut Live, id: i64, at: Timestamp, now: Timestamp| {
        let values = json!({"shop.name": "a", "id": id, "at": at.to_string(), "page": "/", "seconds": 1});
        let puts = ["visit", "visits", "pages"].map(|name| live.change(name, values.clone(), PUT, Guard::None));
        assert_eq!(live.commit(puts.into(), now).unwrap(), Reply::Committed);
    };
    let sets = ["visits:v1:a", "pages:v1:a", "pages:v1-expiry:a"];
    let members = |live: &Live| sets.map(|key| live.ask::<i64>("ZCARD", key, &[]));
    let ends = |live: &Live| sets.map(|key| live.ask::<i64>("PEXPIRETIME", key, &[]));

    visit(&mut live, 100, start.plus_millis(1), start);
    (0..20).for_each(|id| visit(&mut live, id, start, start));
    assert_eq!((members(&live), ends(&live)), ([21; 3], [start.millis() + 1 + keep; 3]));
    assert_eq!(live.ask::<i64>("PEXPIRETIME", "visit:0", &[]), start.millis() + keep);

    let later = start.plus_millis(keep);
    visit(&mut live, 101, later, later);
    assert_eq!(members(&live), [21 + 1 - 16; 3]);
    visit(&mut live, 102, later, later);
    assert_eq!((members(&live), ends(&live)), ([3; 3], [later.millis() + keep; 3]));
}

#[test]
#[ignore = "needs an engine"]
fn a_claim_that_has_expired_by_the_callers_clock_can_be_taken() {
    let mut live = Live::awkward();
    let day = Timestamp::from_millis(i64::from(Timestamp::now().day()) * MILLIS_PER_DAY);
    let end = day.plus_millis(2 * MILLIS_PER_DAY);
    for name in ["code", "codes"] {
        let claim = |ends| vec![live.change(name, json!({"code": "c", "id": 1, "ends": ends}), PUT, Guard::Absent)];
        let (brief, lasting) = (claim(Some(day.date_text())), claim(None));
        assert_eq!(live.commit(brief, day).unwrap(), Reply::Committed);
        assert_eq!(live.commit(lasting.clone(), end.plus_millis(-1)).unwrap(), Reply::Refused(0));
        assert_eq!(live.commit(lasting.clone(), end).unwrap(), Reply::Committed);
        assert_eq!(live.commit(lasting, Timestamp::MAX).unwrap(), Reply::Refused(0));
    }
    assert_eq!(["code:c", "codes:v1"].map(|key| live.ask::<i64>("PEXPIRETIME", key, &[])), [-1, -1]);
}

#[test]
#[ignore = "needs an engine"]
fn requests_bigger_than_a_batch_or_a_page_are_answered_in_order() {
    let mut live = Live::awkward();
    let put = |id: i64| live.change("ending", json!({"id": id}), PUT, Guard::None);
    let load = Request::Commit { mutations: (0..10_001).map(put).collect(), atomic: false };
    let keys: Vec<Row> = (9500..10_501).map(|id| vec![Value::Null, id.into()]).collect();
    let slices = vec![Slice::new(Vec::new(), Vec::new())];
    let range = Request::Range { fetch: live.fetch("ending"), slices, reverse: false, limit: None };
    let get = Request::Get { fetch: live.fetch("ending"), keys: keys.clone() };
    assert_eq!(live.driver.answer(&[load], Timestamp::now()).unwrap(), [Reply::Committed]);
    let replies = live.driver.answer(&[range, get], Timestamp::now()).unwrap();
    assert!(matches!(&replies[0], Reply::Runs(runs) if runs[0].more && runs[0].rows.len() == 10_000));
    let found = keys.into_iter().map(|key| (key[1] <= 10_000.into()).then_some(key));
    assert_eq!(replies[1], Reply::Found(found.collect()));
}

#[test]
#[ignore = "needs an engine"]
fn a_key_of_the_wrong_type_is_reported_and_fails_a_commit_before_it_writes() {
    let mut live = Live::awkward();
    let get = Request::Get { fetch: live.fetch("offer"), keys: vec![vec![1.into()]] };
    assert_eq!(live.driver.inspect(&get, Timestamp::now()).unwrap(), Vec::<String>::new());
    live.ask::<()>("SET", "offer:1", &["text"]);
    assert!(live.driver.inspect(&get, Timestamp::now()).unwrap()[0].contains("reads a string"));
    let puts = ["code", "offer"].map(|name| live.change(name, json!({"id": 1, "code": "c"}), PUT, Guard::None));
    assert!(live.commit(puts.into(), Timestamp::now()).unwrap_err().to_string().contains("wrong kind of value"));
    assert_eq!(live.get("code", vec!["c".into()]), None);
}

#[test]
#[ignore = "needs an engine"]
fn a_sandbox_is_never_taken_twice_and_goes_without_a_trace() {
    for nodes in [1, 3] {
        let (_, schema, codec) = awkward(nodes);
        let mut live = Live::new(nodes, &schema, &codec);
        for email in ["a", "b", "c", "d"] {
            let put = live.change("Shop", json!({"email": email, "name": "n"}), PUT, Guard::Absent);
            live.commit(vec![put], Timestamp::now()).unwrap();
        }
        let get = Request::Get { fetch: live.fetch("Shop"), keys: vec![vec!["a".into()], vec!["b".into()]] };
        assert_eq!(live.driver.inspect(&get, Timestamp::now()).unwrap(), Vec::<String>::new());
        let mut second = RedisDriver::connect(&live.sandbox, &schema, &codec).unwrap();
        assert!(matches!(second.create(), Err(LiveError::Taken(_))));
        second.remove().unwrap();
        assert!(live.get("Shop", vec!["a".into()]).is_some());
        live.driver.remove().unwrap();
        second.create().unwrap();
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_bad_url_or_the_wrong_topology_is_refused_without_the_password() {
    let (_, schema, codec) = awkward(1);
    let refusal = |url: String| RedisDriver::connect(&Sandbox::new(url, "unused"), &schema, &codec).err().unwrap();
    assert!(refusal(url(3)).to_string().contains("is a cluster"));
    for url in ["not a url: hunter2".to_owned(), url(1).replace("://", "://nobody:hunter2@")] {
        assert!(!refusal(url).to_string().contains("hunter2"));
    }
}
