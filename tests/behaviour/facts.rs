//! The facts that a model can state about its writes, and the outcomes that hold without them.

use nosql_model::backend::Backend;
use nosql_model::call::{Call, Outcome, Record};
use nosql_model::runtime::{Client, InMemory, Value};
use nosql_model::{Cassandra, Deployment, Design, Designer, Dynamo, Model, Modeler, Mongo, Redis};

const CLUB: &str = "
entities:
  Member: {count: 1M, fields: {id: int, name: string, note: {type: string, optional: true}}}
  Visit: {count: 50M, fields: {id: {type: int, generated: true}, room: string}}
  Tally: {count: 1M, key: [room], fields: {room: string, visits: int}}
relationships:
  - {kind: one-to-many, from: Member.visits, to: Visit.member, owned: true, largest: 5k}
reads:
  member: {from: Member, where: [id = :id], rate: 100/s}
  visit: {from: Visit, where: [id = :id], rate: 100/s}
  tally: {from: Tally, where: [room = :room], rate: 100/s}
writes:
  join: {insert: Member, rate: 1/s}
  save: {upsert: Member, rate: 1/s}
  leave: {delete: Member, rate: 1/h}
  enter: {insert: Visit, rate: 10/s}
  wander: {update: Visit, set: [room], require: [member.id = :member], rate: 1/s}
  forget: {delete: Visit, blind: true, rate: 1/h}
  count: {upsert: Tally, increment: [visits], rate: 10/s}
";

fn design<B: Backend>(yaml: &str) -> Design {
    Designer::<B>::new().design(&Model::from_yaml(yaml).unwrap()).unwrap()
}

fn outcomes<B: Backend<Codec: Sync>>() {
    let client: Client<B, InMemory> = Client::in_memory(Deployment::from_design(&design::<B>(CLUB)).unwrap());
    let write = |name, call: Call| pollster::block_on(client.write(name, &call)).unwrap();
    let read = |name, key, value: Value, field: &str| {
        let found: Option<Record> = pollster::block_on(client.find(name, &Call::new().parameter(key, value))).unwrap();
        found.map(|record| record[field].clone())
    };
    let member = |id: i64, name: &str| Call::new().value("id", id).value("name", name);
    let visit = |id: i64, member: i64| Call::new().value("id", id).value("room", "hall").value("member.id", member);

    assert_eq!(write("join", member(1, "Ann").value("note", "new")), Outcome::Applied);
    assert_eq!(write("join", member(1, "Bob")), Outcome::Duplicate);
    assert_eq!(read("member", "id", 1.into(), "name"), Some("Ann".into()));
    for id in [1, 2] {
        assert_eq!(write("save", member(id, "Cy")), Outcome::Applied);
        assert_eq!(read("member", "id", id.into(), "name"), Some("Cy".into()));
        assert_eq!(read("member", "id", id.into(), "note"), Some(Value::Null));
    }
    for total in [3, 6] {
        assert_eq!(write("count", Call::new().value("room", "hall").value("visits", 3)), Outcome::Applied);
        assert_eq!(read("tally", "room", "hall".into(), "visits"), Some(total.into()));
    }

    assert_eq!(write("enter", visit(7, 3)), Outcome::MissingParent);
    assert_eq!(write("enter", visit(7, 1)), Outcome::Applied);
    let wander = |id: i64, member: i64| {
        write("wander", Call::new().value("id", id).value("room", "bar").parameter("member", member))
    };
    assert_eq!(
        [wander(8, 1), wander(7, 2), wander(7, 1)],
        [Outcome::NoMatch, Outcome::RequirementFailed, Outcome::Applied]
    );
    // A generated key comes again only when its call does, which must not undo what came between.
    assert_eq!(write("enter", visit(7, 1)), Outcome::Applied);
    assert_eq!(read("visit", "id", 7.into(), "room"), Some("bar".into()));
    assert_eq!(write("forget", Call::new().value("id", 8)), Outcome::Applied);
    assert_eq!(write("leave", Call::new().value("id", 1)), Outcome::Applied);
    assert_eq!(read("visit", "id", 7.into(), "room"), None);
}

#[test]
fn each_fact_has_its_outcomes_on_every_engine() {
    outcomes::<Mongo>();
    outcomes::<Dynamo>();
    outcomes::<Cassandra>();
    outcomes::<Redis>();
}

fn round_trips(design: &Design, write: &str) -> u64 {
    design.writes.iter().find(|report| report.name == write).unwrap().round_trips
}

#[test]
fn a_trusted_parent_is_not_read() {
    let trusting = CLUB.replace("owned: true", "owned: true, trusted: true");
    assert_eq!([CLUB, &trusting].map(|model| round_trips(&design::<Mongo>(model), "enter")), [3, 1]);
}

#[test]
fn an_equality_goes_in_the_guard_with_no_read() {
    let model = include_str!("../writes/own-records/model.yaml");
    for design in [design::<Mongo>(model), design::<Dynamo>(model), design::<Redis>(model)] {
        assert_eq!(["edit", "view", "remove"].map(|write| round_trips(&design, write)), [1; 3], "{}", design.target);
    }
}

#[test]
fn what_the_engine_does_in_one_command_takes_one_round_trip() {
    let models: [(&str, &[&str]); 4] = [
        (include_str!("../writes/comments/model.yaml"), &["comment", "edit", "like", "remove"]),
        (include_str!("../writes/daily-counts/model.yaml"), &["count"]),
        (include_str!("../writes/hot-stock/model.yaml"), &["sell"]),
        (include_str!("../writes/keyed-also/model.yaml"), &["receive"]),
    ];
    for (model, writes) in models {
        let designs = [design::<Mongo>(model), design::<Dynamo>(model), design::<Redis>(model)];
        // MongoDB's transactions take a round trip for each command.
        for design in &designs[usize::from(writes == ["receive"])..] {
            for write in writes {
                assert_eq!(round_trips(design, write), 1, "{write} on {}", design.target);
            }
        }
    }
}

#[test]
fn stated_facts_buy_plain_statements_and_counters_on_cassandra() {
    let model = include_str!("../writes/plain-chat/model.yaml");
    let sent = |design: &Design| serde_json::to_string(&design.writes).unwrap();
    let stated = design::<Cassandra>(model);
    assert!(!sent(&stated).contains(" IF ") && !sent(&stated).contains("SELECT") && sent(&stated).contains("count + "));
    assert_eq!(stated.writes.iter().map(|write| write.retry_safe).collect::<Vec<_>>(), [Some(true), Some(false)]);
    for fact in [", generated: true", " blind: true,"] {
        assert!(sent(&design::<Cassandra>(&model.replace(fact, ""))).contains(" IF "), "{fact}");
    }
    assert!(!sent(&design::<Cassandra>(&model.replace(" approximate: true,", ""))).contains("count + "));
}

#[test]
fn an_upsert_that_only_adds_takes_no_guard_on_cassandra() {
    let design = design::<Cassandra>(include_str!("../writes/daily-counts/model.yaml"));
    assert_eq!(round_trips(&design, "count"), 1);
    assert!(!serde_json::to_string(&design.writes).unwrap().contains(" IF "));
}

#[test]
fn an_upsert_reaches_the_copies_of_its_record() {
    let model = "
entities:
  Member: {count: 1M, fields: {id: int, name: string}}
  Post: {count: 5M, fields: {id: uuid}}
relationships: [{kind: one-to-many, from: Member.posts, to: Post.author, max: 9}]
reads: {post: {from: Post, where: [id = :id], select: [author.name], consistency: strong, rate: 10k/s}}
writes: {save: {upsert: Member, rate: 1/h}, publish: {insert: Post, rate: 1/h}}
";
    let (design, post) = (design::<Mongo>(model), Value::Uuid([7; 16]));
    assert!(design.structures.iter().any(|structure| !structure.copies.is_empty()));
    let client = Client::in_memory(Deployment::<Mongo>::from_design(&design).unwrap());
    let save = |name: &str| ("save", Call::new().value("id", 1).value("name", name));
    for (write, call) in
        [save("Ann"), ("publish", Call::new().value("id", post.clone()).value("author.id", 1)), save("Bo")]
    {
        assert_eq!(pollster::block_on(client.write(write, &call)).unwrap(), Outcome::Applied);
    }
    let found: Record = pollster::block_on(client.get("post", &Call::new().parameter("id", post))).unwrap();
    assert_eq!(found["author.name"], "Bo".into());
}

#[test]
fn a_design_says_what_a_fact_would_save() {
    let savings = |design: Design, write: &str| -> Vec<String> {
        design.decisions.into_iter().filter(|it| it.subject == write).map(|it| it.because).collect()
    };
    let said = savings(design::<Mongo>(CLUB), "enter");
    assert!(
        said[0].starts_with("`trusted` on Member.visits would") && said[0].ends_with("3 round trips to 1"),
        "{said:?}"
    );
    assert!(savings(design::<Mongo>(&CLUB.replace("owned: true", "owned: true, trusted: true")), "enter").is_empty());
    let chat = include_str!("../writes/plain-chat/model.yaml");
    assert!(savings(design::<Cassandra>(&chat.replace(" blind: true,", "")), "edit")[0].starts_with("`blind` on edit"));
}

#[test]
fn a_model_of_version_1_can_still_name_the_rule_of_races() {
    design::<Mongo>(&format!("{CLUB}targets: {{mongo: {{allow: [write-race], limits: {{races_per_year: 9}}}}}}"));
}

#[test]
fn only_a_key_can_be_generated() {
    let error =
        Model::from_yaml(&CLUB.replace("room: string}}\n  Tally", "room: {type: string, generated: true}}}\n  Tally"))
            .unwrap_err();
    assert!(error.to_string().contains("`generated` is only for a field of the key"), "{error}");
}

#[test]
fn an_upsert_keeps_what_its_row_holds_of_other_records() {
    let model = "
entities:
  Member: {count: 1M, fields: {id: int, name: string}}
  Card: {count: 1M, fields: {id: int}}
relationships: [{kind: one-to-one, from: Member.card, to: Card.member}]
reads: {member: {from: Member, where: [id = :id], select: [card.id], rate: 10k/s}}
writes: {save: {upsert: Member, rate: 1/h}, issue: {insert: Card, rate: 1/h}}
pins: [{reference: Member.card}]
";
    let client = Client::in_memory(Deployment::<Mongo>::from_design(&design::<Mongo>(model)).unwrap());
    let member = Call::new().value("id", 1).value("name", "Ann");
    for (write, call) in
        [("save", &member), ("issue", &Call::new().value("id", 7).value("member.id", 1)), ("save", &member)]
    {
        assert_eq!(pollster::block_on(client.write(write, call)).unwrap(), Outcome::Applied);
    }
    let found: Record = pollster::block_on(client.get("member", &Call::new().parameter("id", 1))).unwrap();
    assert_eq!(found["card.id"], 7.into());
}
