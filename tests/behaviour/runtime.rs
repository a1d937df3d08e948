//! A saved design at run time: its plans, its cursors, its native commands and its keys.

use nosql_model::backend::Backend;
use nosql_model::call::Record;
use nosql_model::redis::{Options, Response};
use nosql_model::runtime::{Call, Client, Cursor, ExecutionError, FromValue, InMemory, Outcome, StoredKey};
use nosql_model::runtime::{Timestamp, ToValue, Turn, Value, ValueError};
use nosql_model::{Cassandra, Deployment, Design, Designer, Dynamo, Modeler, Mongo, Redis};
use pollster::block_on;

use super::{design, evaluate, model};

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

const NOTES: &str = "
entities:
  Note: {count: 1M, fields: {id: int, topic: {type: int, distinct: 10k}, at: timestamp, text: string}}
reads:
  text: {from: Note, where: [id = :id], select: [text], rate: 100}
  newest: {from: Note, where: [topic = :topic], order_by: [at desc], limit: 1, paged: true, select: [id], rate: 100}
  oldest: {from: Note, where: [topic = :topic], order_by: [at], limit: 1, paged: true, select: [id], rate: 100}
writes:
  add: {insert: Note, rate: 1/day}
";

fn notes<B: Backend>() -> Deployment<B> {
    Deployment::from_design(&design::<B>(NOTES)).unwrap()
}

fn filled(deployment: Deployment<Dynamo>) -> Client<Dynamo, InMemory> {
    let client = Client::in_memory(deployment);
    for (id, topic) in [(1, 1), (2, 1), (3, 2)] {
        let note = Call::new().value("id", id).value("topic", topic).value("at", NOW.plus_millis(id)).value("text", "");
        assert_eq!(block_on(client.write("add", &note)).unwrap(), Outcome::Applied);
    }
    client
}

fn ids(client: &Client<Dynamo, InMemory>, read: &str, after: Option<Cursor>) -> (Vec<Value>, Option<Cursor>) {
    let page = block_on(client.read::<Record>(read, &Call::new().parameter("topic", 1).after(after))).unwrap();
    (page.records.into_iter().flat_map(Record::into_values).collect(), page.next)
}

#[test]
fn saved_plans_are_used_only_for_what_they_were_made_from() {
    let saved = notes::<Dynamo>().to_json().unwrap();
    let loaded = Deployment::<Dynamo>::from_json(&saved).unwrap();
    assert!(loaded.has_saved_plans() && loaded.to_json().unwrap() == saved);
    for (old, new, newest) in [
        (r#""checksum":""#, r#""checksum":"0"#, vec![2]),
        (r#""limit":1,"late""#, r#""limit":2,"late""#, vec![2]),
        (r#""limit":1,"order_by""#, r#""limit":2,"order_by""#, vec![2, 1]),
    ] {
        assert!(saved.contains(old), "{old}");
        let edited = Deployment::<Dynamo>::from_json(&saved.replace(old, new)).unwrap();
        assert!(!edited.has_saved_plans());
        assert_eq!(ids(&filled(edited), "newest", None).0, Vec::from_iter(newest.into_iter().map(Value::Int)));
    }
}

#[test]
fn a_file_of_another_engine_or_version_is_refused() {
    let saved = notes::<Dynamo>().to_json().unwrap();
    let refusal = |text: &str| Deployment::<Mongo>::from_json(text).unwrap_err().to_string();
    assert!(refusal(&saved).contains("is for dynamo, not mongo"));
    assert!(refusal(r#"{"version": 2}"#).contains("is 2, and only version 1"));
    assert!(refusal(&saved[..saved.len() / 2]).contains("line 1 column"));
}

#[test]
fn options_given_in_rust_are_saved_with_the_design() {
    let mut options = Options::default();
    options.nodes = 6;
    let design: Design = Designer::<Redis>::new().options(options).design(&model(NOTES)).unwrap();
    let deployment = Deployment::<Redis>::from_json(&serde_json::to_string(&design).unwrap()).unwrap();
    assert!(deployment.codec.suits_cluster() && !notes::<Redis>().codec.suits_cluster());
}

#[test]
fn a_cursor_survives_as_text_and_serves_only_its_own_read() {
    let client = filled(notes());
    let text = ids(&client, "newest", None).1.unwrap().to_string();
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)), "{text}");
    assert_eq!(ids(&client, "newest", text.parse().ok()).0, [Value::Int(1)]);
    let elsewhere = Call::new().parameter("topic", 1).after(text.parse::<Cursor>().unwrap());
    assert!(matches!(block_on(client.read::<Record>("oldest", &elsewhere)), Err(ExecutionError::BadCall { .. })));

    for (at, other) in (0..text.len()).flat_map(|at| ["A", "M", "z", "9"].map(|other| (at, other))) {
        let changed = format!("{}{other}{}", &text[..at], &text[at + 1..]);
        let Ok(forged) = changed.parse::<Cursor>() else { continue };
        let page = block_on(client.read::<Record>("newest", &Call::new().parameter("topic", 1).after(forged)));
        assert_eq!(page.is_ok(), changed == text, "{changed}");
    }
}

#[test]
fn a_cursor_serves_every_process_that_has_its_key() {
    let (design, saved) = (design::<Dynamo>(NOTES), notes::<Dynamo>().to_json().unwrap());
    let takes = |deployment: Deployment<Dynamo>, cursor: &Option<Cursor>| {
        let call = Call::new().parameter("topic", 1).after(cursor.clone());
        block_on(filled(deployment).read::<Record>("newest", &call)).is_ok()
    };
    let derived = ids(&filled(notes()), "newest", None).1;
    assert!(takes(Deployment::from_json(&saved).unwrap(), &derived));
    assert!(takes(Deployment::from_json(&serde_json::json!(design).to_string()).unwrap(), &derived));
    assert!(takes(Designer::new().deploy(&model(NOTES), &design.layout().unwrap()).unwrap(), &derived));
    assert!(!takes(notes().cursor_key("a secret"), &derived));

    let given = ids(&filled(notes().cursor_key("a secret")), "newest", None).1;
    assert!(takes(notes().cursor_key("a secret"), &given));
    assert!(!takes(notes().cursor_key("another"), &given) && !takes(notes(), &given));
}

#[test]
fn a_cursor_shows_nothing_of_its_row() {
    use base64::Engine;

    let design = design::<Redis>(include_str!("../losses/cursor/model.yaml"));
    let cursor = |salary: i64, badge: &str| {
        let client = Client::in_memory(Deployment::<Redis>::from_design(&design).unwrap());
        let hire = Call::new().value("id", 1).value("team", 1).value("name", "Ann");
        let hired = block_on(client.write("hire", &hire.value("salary", salary).value("badge", badge)));
        assert_eq!(hired.unwrap(), Outcome::Applied);
        let page = block_on(client.read::<Record>("team", &Call::new().parameter("t", 1))).unwrap();
        base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(page.next.unwrap().to_string()).unwrap()
    };
    let sealed = cursor(123_456, "badge-77");
    assert!(["123456", "badge-77"].iter().all(|secret| !String::from_utf8_lossy(&sealed).contains(secret)));
    assert_eq!(cursor(5, "b").len(), sealed.len());
    let alike = cursor(123_457, "badge-77").iter().zip(&sealed).filter(|(a, b)| a == b).count();
    assert!(alike < 8, "{alike} bytes are the same for a salary that is one more");
}

#[test]
fn an_exchange_gives_native_commands_and_decodes_their_responses() {
    let design = evaluate::<Redis>(NOTES, "- {name: note, entity: Note, role: home, partition_key: [id]}").unwrap();
    let deployment = Deployment::<Redis>::from_design(&design).unwrap();
    let start = || deployment.read("text", &Call::new().parameter("id", 7), NOW).unwrap();
    let page = start().run(|commands| {
        assert!(commands.len() == 1 && commands[0].to_string().starts_with("HMGET note:7 "), "{}", commands[0]);
        Ok(vec![Response::Array(vec![Response::Bytes(b"1".into()), Response::Bytes(b"hello".into())])])
    });
    assert_eq!(page.unwrap().records, [Record::from([("text".into(), "hello".into())])]);

    let mut exchange = start();
    assert!(matches!(exchange.resume(Vec::new()), Ok(Turn::Send(_))));
    assert!(exchange.resume(Vec::new()).unwrap_err().to_string().contains("0 responses to 1 commands"));
}

#[test]
fn a_write_refreshes_streamed_copies_unless_a_worker_does() {
    let shop = "
entities:
  User: {count: 1k, fields: {id: int, name: string}}
  Note: {count: 1M, fields: {id: int}}
relationships: [{kind: one-to-many, from: User.notes, to: Note.user}]
reads: {note: {from: Note, where: [id = :id], select: [user.name], rate: 100}}
writes: {rename: {update: User, set: [name], rate: 1/day}}";
    let structures = "
- {name: user, entity: User, role: home, partition_key: [id]}
- {name: note, entity: Note, role: home, partition_key: [id], stores: [user.name]}
- {name: by_user, entity: Note, partition_key: [user.id], sort_key: [id]}
streamed: [User.name]";
    let design = evaluate::<Dynamo>(shop, structures).unwrap();
    let client = || Client::in_memory(Deployment::<Dynamo>::from_design(&design).unwrap());
    for (client, seen) in [(client(), "new"), (client().with_worker(), "old")] {
        for (write, call) in [
            ("load User", Call::new().value("id", 1).value("name", "old")),
            ("load Note", Call::new().value("id", 2).value("user.id", 1)),
            ("rename", Call::new().value("id", 1).value("name", "new")),
        ] {
            assert_eq!(block_on(client.write(write, &call)).unwrap(), Outcome::Applied);
        }
        let note: Record = block_on(client.get("note", &Call::new().parameter("id", 2))).unwrap();
        assert_eq!(note["user.name"], seen.into());
    }
}

#[derive(Debug, PartialEq)]
struct Spread(Value);

impl ToValue for Spread {
    fn to_value(&self) -> Value {
        self.0.clone()
    }
}

impl FromValue for Spread {
    fn from_value(value: Value) -> Result<Self, ValueError> {
        Ok(Self(value))
    }
}

impl StoredKey for Spread {
    const STRUCTURE: &'static str = "spread";
}

#[test]
fn a_built_key_is_the_one_that_a_write_uses_with_its_bucket_and_shard() {
    let structures = "
- {name: note, entity: Note, role: home, partition_key: [id]}
- {name: spread, entity: Note, partition_key: [topic, day(at), shard(64)], sort_key: [at desc, id]}";
    let values = Record::from([("id".into(), (-5).into()), ("topic".into(), 9.into()), ("at".into(), NOW.into())]);
    let key = Spread(Value::Map(values.clone()));
    macro_rules! round_trip {
        ($backend:ty) => {{
            let deployment =
                Deployment::<$backend>::from_design(&evaluate::<$backend>(NOTES, structures).unwrap()).unwrap();
            let native = deployment.build_key(&key).unwrap();
            assert_eq!(deployment.parse_key::<Spread>(&native).unwrap(), key);
            (deployment, native)
        }};
    }
    _ = (round_trip!(Cassandra), round_trip!(Dynamo));
    let (redis, mut native) = round_trip!(Redis);
    let mut call = Call::new().value("text", "");
    call.values.extend(values);
    let Ok(Turn::Send(commands)) = redis.write("add", &call, NOW).unwrap().resume(Vec::new()) else { panic!() };
    let words: Vec<&Vec<u8>> = commands.iter().flat_map(|command| &command.words).collect();
    assert!(words.contains(&&native.name.clone().into_bytes()) && words.contains(&&native.member), "{commands:?}");

    native.name = native.name.replace("2027", "2026");
    assert!(redis.parse_key::<Spread>(&native).unwrap_err().to_string().contains("bucket or shard"));
}

#[cfg(feature = "generate")]
#[test]
fn generated_code_names_the_backend_that_it_is_told_to() {
    use nosql_model::generate::{GenerateError, Options, rust};

    let deployment = notes::<Redis>();
    let code = rust(&deployment, &Options::default().backend("crate::Cache")).unwrap();
    assert!(code.contains("rt::Deployment<crate::Cache>") && !code.contains("nosql_model::Redis"));
    assert!(matches!(rust(&deployment, &Options::default().backend("a; b")), Err(GenerateError::Syntax(_))));
}
