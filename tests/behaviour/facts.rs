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
