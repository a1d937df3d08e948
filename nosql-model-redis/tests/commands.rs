//! The codec, with no engine.

use std::ops::Bound;

use nosql_model_core::Model;
use nosql_model_core::backend::{Backend, Codec, CodecError};
use nosql_model_core::layout::Layout;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Start};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_redis::{Binding, Kind, Options, Redis, RedisCodec, Response};
use serde_json::json;

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);
const ID: &str = "00112233-4455-6677-8899-aabbccddeeff";

struct Fixture {
    redis: Redis,
    schema: Schema,
    codec: RedisCodec,
}

impl Fixture {
    fn new(nodes: u32) -> Self {
        let mut options = Options::default();
        options.nodes = nodes;
        let redis = Redis::new(options).unwrap();
        let model = Model::from_yaml(include_str!("fixtures/model.yaml")).unwrap();
        let layout: Layout<Binding> = serde_saphyr::from_str(include_str!("fixtures/layout.yaml")).unwrap();
        let schema = layout.schema(&model, &redis).unwrap();
        let codec = redis.codec(&schema, &redis.bind(&schema, &[])).unwrap();
        Self { redis, schema, codec }
    }

    fn id(&self, name: &str) -> StructureId {
        self.schema.structures().find(|(_, structure)| structure.name == name).unwrap().0
    }

    fn fetch(&self, name: &str) -> Fetch {
        let id = self.id(name);
        Fetch::new(id, (0..self.schema[id].shape.columns.len()).collect(), Consistency::Strong)
    }

    /// A row from values by column name; the other columns are absent.
    fn row(&self, name: &str, values: serde_json::Value) -> Row {
        let columns = self.schema[self.id(name)].shape.columns.iter();
        columns.map(|column| Value::from_json(&values[&column.name]).fit(&column.ty).unwrap()).collect()
    }

    fn template(&self, name: &str, edit: Edit, guard: Guard) -> Mutation {
        let columns = self.schema[self.id(name)].shape.columns.iter();
        Mutation::new(self.id(name), columns.map(|column| Value::Unbound(column.name.clone())).collect(), edit, guard)
    }

    fn put(&self, name: &str, row: Row) -> Request {
        commit(vec![Mutation::new(self.id(name), row, Edit::Put { replaces: false }, Guard::None)])
    }

    fn print(&self, requests: &[Request]) -> String {
        let commands = requests.iter().flat_map(|request| self.codec.encode(request, NOW).unwrap());
        commands.map(|command| format!("{command}\n")).collect()
    }

    fn shop(&self) -> Row {
        let values = json!({
            "name": "a:{b}", "Name": "", "größe": 0.1, "_v": i64::MIN, "set": [], "prices": {"b": "1.50", "a\"": "-2"},
            "blobs": ["AP8="], "notes": "\"; FLUSHALL\n", "email": "e",
        });
        self.row("shop", values)
    }

    fn order(&self) -> Row {
        let values = json!({
            "id": ID, "at": "0001-01-01", "due": "9999-12-31", "paid": true, "total": "-12.50", "weight": 1e300,
            "put": "fCVO", "status": "open", "count": 0, "shop.name": "a",
        });
        let mut row = self.row("order", values);
        let part = Value::List(vec![NOW.into(), Value::Decimal("0.05".parse().unwrap())]);
        let line = Value::List(vec![1.into(), Value::Null, vec![Value::Float(2.0)].into(), vec![part].into()]);
        *row.last_mut().unwrap() = vec![line].into();
        row
    }
}

fn commit(mutations: Vec<Mutation>) -> Request {
    Request::Commit { mutations, atomic: true }
}

fn hole(name: &str) -> Value {
    Value::Unbound(name.to_owned())
}

#[test]
fn reads_are_plain_commands_unless_one_node_batches_them() {
    let print = |nodes| {
        let fixture = Fixture::new(nodes);
        let get = |name, keys: &[&str]| Request::Get {
            fetch: fixture.fetch(name),
            keys: keys.iter().map(|key| vec![Value::from(*key)]).collect(),
        };
        let whole = Slice::new(vec!["}".into()], Vec::new());
        let mut page = Slice::new(vec![hole("shop")], Vec::new());
        page.low = Bound::Excluded(hole("since"));
        page.start = Some(Start::new(vec![hole("at"), hole("id")], false));
        let range =
            |slices| Request::Range { fetch: fixture.fetch("history"), slices, reverse: false, limit: Some(20) };
        let count = |slices| Request::Count { fetch: fixture.fetch("history"), slices };
        fixture.print(&[
            get("shop", &[""]),
            get("code", &["a", "b"]),
            get("Shop", &["a", "b"]),
            range(vec![page.clone()]),
            range(vec![whole.clone(), page]),
            count(vec![whole.clone()]),
            count(vec![whole.clone(), whole]),
        ])
    };
    insta::assert_snapshot!(format!("{}\n{}", print(1), print(3)));
}

#[test]
fn stored_rows_are_pinned() {
    let fixture = Fixture::new(1);
    let visit = json!({"shop.name": "a", "at": "2027-01-01", "id": 7, "seconds": 3, "page": "/"});
    let mut history = fixture.row("history", json!({"shop.name": "a", "at": "2027-01-01", "id": ID, "put": "fCVO"}));
    *history.last_mut().unwrap() = Value::List(Vec::new());
    insta::assert_snapshot!(fixture.print(&[
        fixture.put("shop", fixture.shop()),
        fixture.put("order", fixture.order()),
        fixture.put("history", history),
        fixture.put("visits", fixture.row("visits", visit.clone())),
        fixture.put("pages", fixture.row("pages", visit.clone())),
        fixture.put("instant", fixture.row("instant", visit)),
    ]));
}

#[test]
fn templates_show_their_holes_by_name() {
    let fixture = Fixture::new(1);
    let put = || Edit::Put { replaces: true };
    let update = Edit::Update { set: vec![2], add: vec![3] };
    insta::assert_snapshot!(fixture.print(&[
        commit(vec![fixture.template("tally", Edit::Accumulate, Guard::None)]),
        commit(vec![fixture.template("daily", Edit::Accumulate, Guard::None)]),
        commit(vec![fixture.template("ranking", Edit::Delete, Guard::None)]),
        commit(vec![fixture.template("visits", put(), Guard::None)]),
        commit(vec![fixture.template("order", put(), Guard::None)]),
        commit(vec![fixture.template("code", put(), Guard::Absent), fixture.template("codes", put(), Guard::None)]),
        commit(vec![fixture.template("visit", update, Guard::Matches(vec![(2, hole("old")), (4, Value::Null)]))]),
    ]));
}

#[test]
fn a_hash_reads_back_as_it_was_written() {
    let fixture = Fixture::new(1);
    for (name, row) in [("shop", fixture.shop()), ("order", fixture.order())] {
        let written = fixture.codec.encode(&fixture.put(name, row.clone()), NOW).unwrap().remove(0).words;
        let get = Request::Get { fetch: fixture.fetch(name), keys: vec![row[..1].to_vec()] };
        let asked = fixture.codec.encode(&get, NOW).unwrap().remove(0).words;
        let field = |name| written[2..].chunks(2).find(|pair| pair[0] == name).map(|pair| pair[1].clone());
        let fields = asked[2..].iter().map(|name| field(name.clone()).map_or(Response::Nil, Response::Bytes));
        let reply = fixture.codec.decode(&get, vec![Response::Array(fields.collect())]);
        assert_eq!(reply, Ok(Reply::Found(vec![Some(row)])));
    }
}

#[test]
fn the_schema_script_is_pinned() {
    let artifacts = Fixture::new(3).codec.artifacts();
    assert_eq!(artifacts[0].name, "schema.redis");
    let (layout, library) = artifacts[0].text.split_once("FUNCTION LOAD REPLACE ").unwrap();
    let (library, entry) = library.split_once('\n').unwrap();
    assert_eq!(serde_json::from_str::<String>(library).unwrap(), artifacts[1].text);
    assert!(artifacts[1].text.starts_with("#!lua name=nosql_model_v5\n"));
    insta::assert_snapshot!([layout, entry].concat());
}

#[test]
fn what_cant_be_carried_is_an_error() {
    let fixture = Fixture::new(3);
    let encode = |request: Request| fixture.codec.encode(&request, NOW).unwrap_err();
    let mut fine = fixture.row("ranking", json!({"id": ID}));
    fine[0] = Value::Decimal("0.001".parse().unwrap());
    let error = encode(fixture.put("ranking", fine));
    assert!(matches!(error, CodecError::Unrepresentable { place, .. } if place == "ranking.total"));

    let delete = |name: &str| {
        Mutation::new(fixture.id("shop"), fixture.row("shop", json!({"name": name})), Edit::Delete, Guard::None)
    };
    assert!(matches!(encode(commit(vec![delete("a"), delete("b")])), CodecError::Unsupported(_)));
    assert!(matches!(encode(Request::Scan(fixture.fetch("shop"))), CodecError::Unsupported(_)));

    let slices = vec![Slice::new(Vec::new(), Vec::new())];
    let range = Request::Range { fetch: fixture.fetch("ranking"), slices, reverse: false, limit: None };
    let foreign = Response::Array(vec![Response::Bytes(b"someone else's".to_vec())]);
    for responses in [vec![], vec![Response::Nil], vec![foreign]] {
        assert!(matches!(fixture.codec.decode(&range, responses), Err(CodecError::Malformed(_))));
    }
}

#[test]
fn a_binding_that_doesnt_fit_is_refused() {
    let fixture = Fixture::new(3);
    let refusal = |change: fn(&mut Binding)| {
        let mut binding = fixture.redis.bind(&fixture.schema, &[]);
        change(&mut binding);
        fixture.redis.codec(&fixture.schema, &binding).unwrap_err().to_string()
    };
    let refusals = [
        refusal(|binding| binding.encoding = 2),
        refusal(|binding| binding.hash_tags = false),
        refusal(|binding| binding.keys[0].structure = "nothing".into()),
        refusal(|binding| binding.keys.push(binding.keys[0].clone())),
        refusal(|binding| binding.keys[0].stem = "a:{b}".into()),
        refusal(|binding| binding.keys[1].stem = "shop".into()),
        refusal(|binding| binding.keys[0].kind = Kind::String),
        refusal(|binding| binding.keys.truncate(1)),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
    assert!(fixture.codec.in_namespace("a*").is_err());
}

#[test]
fn unusable_options_are_named() {
    for (options, name) in [(json!({"nodes": 0}), "nodes"), (json!({"memory": 0}), "memory")] {
        assert_eq!(Redis::new(serde_json::from_value(options).unwrap()).unwrap_err().option, name);
    }
}
