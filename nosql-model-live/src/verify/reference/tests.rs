//! The reference's answers, worked out by hand.

use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::value::{Timestamp, Value};
use serde_json::{Value as Json, json};

use super::*;

const MODEL: &str = "
entities:
  Shop: {count: 9, fields: {id: string, name: {type: string, unique: true}, tags: {type: set<string>, optional: true}}}
  Sale:
    count: 9
    fields: {id: int, at: timestamp, price: {type: decimal, optional: true}, stock: int}
  Pass: {count: 9, fields: {id: int, at: timestamp}, retention: {field: at, keep: 1h}}
relationships:
  - {kind: one-to-many, from: Shop.sales, to: Sale.shop, owned: true}
  - {kind: one-to-many, from: Pass.sales, to: Sale.pass, optional: true}
reads:
  by_price: {from: Sale, order_by: [price desc], select: [id, pass.id], rate: 1}
  by_prefix: {from: Shop, where: [id starts_with :prefix], order_by: [id], select: [id], rate: 1}
  by_tag: {from: Shop, where: [tags contains :tag], select: [id], rate: 1}
  same_sale: {from: Shop, where: [sales.id = :id, sales.price is null], select: [id], rate: 1}
  periods:
    from: Sale
    group_by: [month(at), week(at)]
    aggregate: {total: sum(price)}
    order_by: [month(at)]
    rate: 1
  counts: {from: Shop, order_by: [id], select: [id], include: {sales: {aggregate: {n: count(*)}}}, rate: 1}
writes:
  rename: {update: Shop, set: [name], rate: 1}
  close: {delete: Shop, rate: 1}
  restock:
    update: Shop
    set: [name]
    also: [{update: sales, increment: [stock], require: [stock >= :least]}]
    rate: 1
";

const NOW: Timestamp = Timestamp::from_millis(0);

fn call(values: Json) -> Call {
    values.as_object().unwrap().iter().fold(Call::new(), |call, (name, value)| match name.strip_prefix(':') {
        Some(name) => call.parameter(name, Value::from_json(value)),
        None => call.value(name, Value::from_json(value)),
    })
}

fn write(reference: &Reference<'_>, name: &str, call: Call) -> Outcome {
    let mut writes = reference.model.writes().iter().cloned().chain(reference.model.loaders());
    reference.write(&writes.find(|write| write.name == name).unwrap(), &call, NOW).unwrap().outcome
}

fn read_at(reference: &Reference<'_>, name: &str, parameters: Json, now: Timestamp) -> Json {
    let read = reference.model.reads().iter().find(|read| read.name == name).unwrap();
    let records = reference.read(&read.query, &call(parameters), now).unwrap().records();
    records.into_iter().map(|record| Value::Map(record).to_json()).collect()
}

fn read(reference: &Reference<'_>, name: &str, parameters: Json) -> Json {
    read_at(reference, name, parameters, NOW)
}

fn loaded(model: &Model) -> Reference<'_> {
    let reference = Reference::new(model).unwrap();
    let wide = "9999999999999999999999999999999.99";
    for (name, values) in [
        ("load Shop", json!({"id": "", "name": "empty"})),
        ("load Shop", json!({"id": "a\0b", "name": "nul", "tags": ["x\0", "y"]})),
        ("load Shop", json!({"id": "A", "name": "upper", "tags": ["x"]})),
        ("load Pass", json!({"id": 7, "at": "1970-01-01"})),
        ("load Sale", json!({"id": 1, "shop.id": "A", "stock": 5, "at": "1969-12-31T23:59:59.999Z", "price": wide})),
        ("load Sale", json!({"id": 2, "shop.id": "A", "stock": 1, "at": "1969-12-29", "price": "-0.01", "pass.id": 7})),
        ("load Sale", json!({"id": 3, "shop.id": "A", "stock": 5, "at": "1970-01-01"})),
    ] {
        assert_eq!(write(&reference, name, call(values)), Outcome::Applied);
    }
    reference
}

#[test]
fn text_is_compared_by_its_bytes() {
    let model = Model::from_yaml(MODEL).unwrap();
    let reference = loaded(&model);
    assert_eq!(read(&reference, "by_prefix", json!({":prefix": ""})), json!([{"id": ""}, {"id": "A"}, {"id": "a\0b"}]));
    assert_eq!(read(&reference, "by_prefix", json!({":prefix": "a\0"})), json!([{"id": "a\0b"}]));
    assert_eq!(read(&reference, "by_tag", json!({":tag": "x"})), json!([{"id": "A"}]));
}

#[test]
fn wide_decimals_and_times_before_1970_are_exact() {
    let model = Model::from_yaml(MODEL).unwrap();
    let week = "1969-12-29T00:00:00.000Z";
    let periods = json!([
        {"month(at)": "1969-12-01T00:00:00.000Z", "week(at)": week, "total": "9999999999999999999999999999999.98"},
        {"month(at)": "1970-01-01T00:00:00.000Z", "week(at)": week, "total": null},
    ]);
    assert_eq!(read(&loaded(&model), "periods", json!({})), periods);
}

#[test]
fn a_path_through_an_expired_record_is_absent() {
    let model = Model::from_yaml(MODEL).unwrap();
    let reference = loaded(&model);
    for (millis, pass) in [(3_599_999, json!(7)), (3_600_000, json!(null))] {
        let sales = json!([{"id": 1, "pass.id": null}, {"id": 2, "pass.id": pass}, {"id": 3, "pass.id": null}]);
        assert_eq!(read_at(&reference, "by_price", json!({}), NOW.plus_millis(millis)), sales);
    }
}

#[test]
fn conditions_on_one_relationship_speak_of_one_relative() {
    let model = Model::from_yaml(MODEL).unwrap();
    let reference = loaded(&model);
    assert_eq!(read(&reference, "same_sale", json!({":id": 3})), json!([{"id": "A"}]));
    assert_eq!(read(&reference, "same_sale", json!({":id": 1})), json!([]));
}

#[test]
fn a_write_that_fails_leaves_nothing_and_a_delete_takes_what_is_owned() {
    let model = Model::from_yaml(MODEL).unwrap();
    let reference = loaded(&model);
    let restock = call(json!({"id": "A", "name": "new", ":least": 2})).also("sales", call(json!({"stock": -2})));
    assert_eq!(write(&reference, "restock", restock), Outcome::RequirementFailed);
    assert_eq!(write(&reference, "rename", call(json!({"id": "", "name": "upper"}))), Outcome::Duplicate);
    assert_eq!(write(&reference, "rename", call(json!({"id": "", "name": "new"}))), Outcome::Applied);
    assert_eq!(read(&reference, "counts", json!({}))[1], json!({"id": "A", "sales": [{"n": 3}]}));
    assert_eq!(write(&reference, "close", call(json!({"id": "A"}))), Outcome::Applied);
    assert_eq!(write(&reference, "close", call(json!({"id": "A"}))), Outcome::NoMatch);
    assert_eq!(read(&reference, "by_price", json!({})), json!([]));
}

#[test]
fn an_action_goes_on_from_a_deleted_record_and_a_taken_key_stays_taken() {
    let text = "
entities: {Team: {count: 9, fields: {id: int, left: int}}, Member: {count: 9, fields: {id: int}}}
relationships: [{kind: one-to-many, from: Team.members, to: Member.team}]
reads: {teams: {from: Team, rate: 1}}
writes:
  disband: {update: Member, set: [team], also: [{delete: team.members}, {update: team, increment: [left]}], rate: 1}
  visit: {insert: Member, if_absent: true, also: [{delete: team.members}], rate: 1}
";
    let model = Model::from_yaml(text).unwrap();
    let (reference, member) = (Reference::new(&model).unwrap(), || call(json!({"id": 1, "team.id": 1})));
    assert_eq!(write(&reference, "load Team", call(json!({"id": 1, "left": 0}))), Outcome::Applied);
    assert_eq!(write(&reference, "load Member", member()), Outcome::Applied);
    assert_eq!(write(&reference, "visit", member()), Outcome::Duplicate);
    let disband = member().also("team.members", call(json!({}))).also("team", call(json!({"left": 1})));
    assert_eq!(write(&reference, "disband", disband), Outcome::Applied);
    assert_eq!(read(&reference, "teams", json!({})), json!([{"id": 1, "left": 1}]));
}
