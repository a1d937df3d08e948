//! Attribute values and their sizes.

mod common;

use std::collections::BTreeMap;

use common::Bound;
use nosql_model_core::backend::{Engine, Extent};
use nosql_model_core::model::Model;
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_dynamo::AttributeValue::{L, M, N, S, Ss};
use nosql_model_dynamo::{AttributeValue, Dynamo, Item, item_bytes, read_units, write_units};
use serde_json::{Value as Json, json};

/// A home `e` keyed by `id`, whose other column is `v`.
fn holding(ty: &str) -> Bound {
    let entity = format!("E: {{count: 9, fields: {{id: uuid, v: {{type: '{ty}', optional: true}}}}}}");
    let model = Model::from_yaml(&format!("entities: {{{entity}}}\nreads: {{r: {{from: E, rate: 1}}}}")).unwrap();
    Bound::new(
        &model,
        "{version: 1, structures: [{name: e, entity: E, role: home, partition_key: [id]}]}",
        &Dynamo::default(),
    )
}

fn row(bound: &Bound, value: &Json) -> Vec<Value> {
    let ty = &bound.schema[bound.id("e")].shape.columns[1].ty;
    vec![Value::Uuid([7; 16]), Value::from_json(value).fit(ty).unwrap()]
}

#[test]
fn each_type_is_stored_natively_and_read_back_exactly() {
    let cases = [
        ("bool", json!(false), json!({"BOOL": false})),
        ("int", json!(i64::MIN), json!({"N": "-9223372036854775808"})),
        ("float", json!(0.1 + 0.2), json!({"N": "0.30000000000000004"})),
        ("float", json!(-1e-130), json!({"N": "-1e-130"})),
        ("decimal", json!("99999999999999999999999999999999.99"), json!({"N": "99999999999999999999999999999999.99"})),
        ("string", json!(""), json!({"S": ""})),
        ("string", Json::Null, Json::Null),
        ("bytes", json!("AP8="), json!({"B": "AP8="})),
        ("timestamp", json!("0001-01-01"), json!({"S": "0001-01-01T00:00:00.000Z"})),
        ("date", json!("9999-12-31"), json!({"S": "9999-12-31"})),
        ("list<int>", json!([2, 1, 2]), json!({"L": [{"N": "2"}, {"N": "1"}, {"N": "2"}]})),
        ("set<string>", json!(["b", ""]), json!({"SS": ["", "b"]})),
        ("set<string>", json!([]), json!({"L": []})),
        ("set<bool>", json!([true]), json!({"L": [{"BOOL": true}]})),
        (
            "map<int>",
            json!({"": 1, "$": 2, "a$": 3}),
            json!({"M": {"$": {"N": "1"}, "$$": {"N": "2"}, "a$": {"N": "3"}}}),
        ),
    ];
    for (ty, value, stored) in cases {
        let bound = holding(ty);
        let row = row(&bound, &value);
        let item = bound.item("e", &row).unwrap();
        assert_eq!(json!(item.get("v")), stored, "{ty}");
        assert_eq!(bound.row("e", item).unwrap(), row, "{ty}");
    }
}

#[test]
fn what_dynamodb_cannot_hold_is_refused() {
    let refusal = |ty, value| {
        let bound = holding(ty);
        bound.item("e", &row(&bound, &value)).unwrap_err().to_string()
    };
    assert_eq!(refusal("float", json!(1e126)), "e.v: 1e126 is outside DynamoDB's range of 1E-130 to 1E+126");
    assert!(refusal("list<float>", json!([1e-131])).contains("1e-131 is outside"));
    assert!(refusal("string", json!("x".repeat(409_600))).contains("DynamoDB allows 409600"));
}

#[test]
fn stored_data_of_another_shape_is_an_error() {
    let bound = holding("int");
    for (name, value) in [("v", N("1.5".into())), ("v", N("9223372036854775808".into())), ("PK", S("E#7".into()))] {
        let mut item = bound.item("e", &row(&bound, &json!(1))).unwrap();
        item.insert(name.to_owned(), value);
        assert!(bound.row("e", item).is_err());
    }
}

#[test]
fn the_ttl_is_rounded_up_to_a_second() {
    let bound = Bound::fixture(&Dynamo::default());
    for (started, ttl) in [(500, "2"), (501, "3"), (-2501, "-1")] {
        let row = ["token".into(), 0.into(), Timestamp::from_millis(started).into()];
        assert_eq!(bound.item("sessions", &row).unwrap()["_ttl"], N(ttl.into()));
    }
}

#[test]
fn sizes_and_units_follow_the_documented_rules() {
    let bytes = |value: AttributeValue| item_bytes(&Item::from([("n".to_owned(), value)])) - 1;
    let nines = "9".repeat(38);
    for (number, size) in
        [("0", 1), ("7", 2), ("100", 2), ("101", 3), ("1.5", 3), ("-42", 3), ("12345", 4), (&nines, 20), ("1.5e-7", 2)]
    {
        assert_eq!(bytes(N(number.into())), size, "{number}");
    }
    assert_eq!(bytes(L(vec![S("ab".into()), N("7".into())])), 9);
    assert_eq!(bytes(M(BTreeMap::from([("ab".to_owned(), S("cd".into()))]))), 8);
    assert_eq!(bytes(Ss(vec!["é".into(), "abc".into()])), 5);
    assert_eq!([read_units(15_000.0, true), read_units(0.0, false), read_units(4097.0, false)], [4.0, 0.5, 1.0]);
    assert_eq!([write_units(1500.0, false), write_units(1024.0, false), write_units(100.0, true)], [2.0, 1.0, 2.0]);
}

#[test]
fn an_estimate_is_the_size_of_the_item_but_for_its_prefixes() {
    let cases = [
        ("string", json!("abcde"), 5.0, 0.0),
        ("int", json!(1234), 4.0, 0.0),
        ("list<date>", json!(["2026-01-01", "2026-01-02"]), 0.0, 2.0),
        ("set<string>", json!(["abc", "def"]), 3.0, 2.0),
        ("map<bool>", json!({"ab": true}), 0.0, 1.0),
    ];
    for (ty, value, length, items) in cases {
        let (bound, mut extent) = (holding(ty), Extent::default());
        (extent.length, extent.items, extent.key_length, extent.present) = (length, items, 2.0, 1.0);
        let size = Dynamo::default().size(
            bound.schema.model(),
            &bound.schema[bound.id("e")],
            None,
            &[Extent::default(), extent],
        );
        // Two prefixes of ten bytes are assumed, and here both are `E`.
        let actual = item_bytes(&bound.item("e", &row(&bound, &value)).unwrap()) as f64 + 18.0;
        assert_eq!((size.record, size.stored), (actual, actual + 100.0), "{ty}");
    }
}

#[test]
fn a_keyed_embed_is_a_map_by_the_json_of_its_keys() {
    let model = "
entities:
  Order: {count: 9, fields: {id: int}}
  Line: {count: 9, key: [order, sku, at, price], fields: {sku: string, at: timestamp, price: decimal}}
relationships: [{kind: one-to-many, from: Order.lines, to: Line.order, owned: true, max: 5}]
reads: {}";
    let lines = "{path: lines, role: home, keyed: true, sort_key: [sku, at, price]}";
    let order = format!("{{name: e, entity: Order, role: home, partition_key: [id], embeds: [{lines}]}}");
    let layout = format!("{{version: 1, structures: [{order}]}}");
    let bound = Bound::new(&Model::from_yaml(model).unwrap(), &layout, &Dynamo::default());
    let columns = &bound.schema[bound.id("e")].shape.columns[1].embed().unwrap().shape.columns;
    let given = [json!("a,\"b"), json!("2020-01-02"), json!("1.5")];
    let line = given.iter().zip(columns).map(|(value, column)| Value::from_json(value).fit(&column.ty).unwrap());
    let row = vec![Value::Int(1), Value::List(vec![Value::List(line.collect())])];
    let item = bound.item("e", &row).unwrap();
    let M(lines) = &item["lines"] else { panic!("{item:?}") };
    assert_eq!(Vec::from_iter(lines.keys()), [r#""a,\"b","2020-01-02T00:00:00.000Z","1.50""#]);
    assert_eq!(bound.row("e", item).unwrap(), row);
}
