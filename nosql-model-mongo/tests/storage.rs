//! What is stored: values, sizes and the indexes that are declined.

mod common;

use common::Fixture;
use nosql_model_core::backend::{Codec, Engine, Extent};
use nosql_model_core::layout::Layout;
use nosql_model_core::model::{Consistency, Model};
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request};
use nosql_model_core::structure::{Row, Schema, Shape};
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};
use nosql_model_core::{Designer, Modeler};
use nosql_model_mongo::{Binding, Bson, Command, Document, Mongo, Response};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

fn stored(fixture: &Fixture, structure: &str, row: &Row) -> Document {
    let put = Mutation::new(fixture.id(structure), row.clone(), Edit::Put { replaces: true }, Guard::None);
    let commands = fixture.codec().encode(&Request::Commit { mutations: vec![put], atomic: false }, NOW).unwrap();
    let [Command::Write(write)] = &commands[..] else { panic!("{commands:?}") };
    let Some(Bson::Array(updates)) = write.command.get("updates") else { panic!("{write:?}") };
    let Bson::Document(update) = &updates[0] else { panic!("{write:?}") };
    let Some(Bson::Document(document)) = update.get("u") else { panic!("{write:?}") };
    document.clone()
}

fn value(ty: &Type) -> BoxedStrategy<Value> {
    let times = Timestamp::MIN.millis()..=Timestamp::MAX.millis();
    let (ty, text) = (ty.clone(), "[\\x00$.aA_ß]{0,3}");
    let unfitted = match &ty {
        Type::Bool => any::<bool>().prop_map(Value::from).boxed(),
        Type::Int => any::<i64>().prop_map(Value::from).boxed(),
        Type::Float => prop::num::f64::NORMAL.prop_map(Value::from).boxed(),
        &Type::Decimal { scale } => {
            any::<i128>().prop_map(move |units| Decimal::new(units >> 16, scale).unwrap().into()).boxed()
        }
        Type::String | Type::Enum | Type::Json => text.prop_map(Value::from).boxed(),
        Type::Bytes => prop::collection::vec(any::<u8>(), 0..4).prop_map(Value::Bytes).boxed(),
        Type::Uuid => any::<[u8; 16]>().prop_map(Value::Uuid).boxed(),
        Type::Timestamp => times.prop_map(|millis| Timestamp::from_millis(millis).into()).boxed(),
        Type::Date => times.prop_map(|millis| Value::Date(Timestamp::from_millis(millis).day())).boxed(),
        Type::List(item) | Type::Set(item) => prop::collection::vec(value(item), 0..3).prop_map(Value::List).boxed(),
        Type::Map(item) => prop::collection::btree_map(text, value(item), 0..3).prop_map(Value::Map).boxed(),
    };
    unfitted.prop_map(move |value| value.fit(&ty).unwrap()).boxed()
}

fn row(model: &Model, shape: &Shape) -> BoxedStrategy<Row> {
    let columns = shape.columns.iter().map(|column| match column.embed() {
        Some(embed) => {
            let most = if model.is_many(embed.hop) && embed.shape.key_len() > 0 { 3 } else { 1 };
            let embed = embed.clone();
            prop::collection::vec(row(model, &embed.shape), 0..=most).prop_map(move |rows| embed.value_of(rows)).boxed()
        }
        None if column.nullable => prop_oneof![Just(Value::Null), value(&column.ty)].boxed(),
        None => value(&column.ty),
    });
    columns.collect::<Vec<_>>().boxed()
}

fn runner() -> proptest::test_runner::TestRunner {
    let config = Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest::test_runner::TestRunner::new(config)
}

#[test]
fn rows_come_back_as_they_were_stored() {
    let fixture = Fixture::new(1);
    for (id, structure) in fixture.schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        let fetch = Fetch::new(id, (0..structure.shape.columns.len()).collect(), Consistency::Strong);
        let check = |row: Row| {
            let get = Request::Get { fetch: fetch.clone(), keys: vec![row[..structure.shape.key_len()].to_vec()] };
            let response = Response::Documents(vec![stored(&fixture, &structure.name, &row)]);
            prop_assert_eq!(fixture.codec().decode(&get, vec![response]), Ok(Reply::Found(vec![Some(row)])));
            Ok(())
        };
        runner().run(&row(fixture.schema.model(), &structure.shape), check).unwrap();
    }
}

#[test]
fn bytes_in_a_key_keep_their_order() {
    let fixture = Fixture::new(1);
    let id = |key: &Value| match stored(&fixture, "sessions", &vec![key.clone(), Value::Null, NOW.into()]).get("_id") {
        Some(Bson::String(text)) => text.clone(),
        other => panic!("{other:?}"),
    };
    let check = |(a, b): (Value, Value)| {
        prop_assert_eq!(id(&a).cmp(&id(&b)), a.cmp(&b));
        Ok(())
    };
    runner().run(&(value(&Type::Bytes), value(&Type::Bytes)), check).unwrap();
}

/// A row with every value there, `items` of each collection and `length` bytes in each text; and its extents.
fn sample(model: &Model, shape: &Shape, items: usize, length: usize) -> (Row, Vec<Extent>) {
    fn fill(ty: &Type, items: usize, length: usize) -> Value {
        match ty {
            Type::Bool => true.into(),
            Type::Int | Type::Float | Type::Decimal { .. } => Value::Int(7).fit(ty).unwrap(),
            Type::String | Type::Enum | Type::Json => "x".repeat(length).into(),
            Type::Bytes => Value::Bytes(vec![0xab; length]),
            Type::Uuid => Value::Uuid([1; 16]),
            Type::Timestamp => NOW.into(),
            Type::Date => Value::Date(-1),
            Type::List(item) | Type::Set(item) => vec![fill(item, items, length); items].into(),
            Type::Map(item) => {
                Value::Map((0..items).map(|at| (format!("{at:03}"), fill(item, items, length))).collect())
            }
        }
    }
    let columns = shape.columns.iter().map(|column| {
        let mut extent = Extent::default();
        (extent.length, extent.items, extent.key_length, extent.present) = (length as f64, items as f64, 3.0, 1.0);
        let Some(embed) = column.embed() else { return (fill(&column.ty, items, length), extent) };
        let rows = if model.is_many(embed.hop) && embed.shape.key_len() > 0 { items } else { 1 };
        let (row, nested) = sample(model, &embed.shape, items, length);
        (extent.items, extent.nested) = (rows as f64, nested);
        (vec![row.into(); rows].into(), extent)
    });
    columns.unzip()
}

#[test]
fn stored_documents() {
    let fixture = Fixture::new(1);
    let collections = fixture.schema.structures().filter(|(_, structure)| structure.base.is_none());
    let documents = collections.map(|(_, structure)| {
        let (row, _) = sample(fixture.schema.model(), &structure.shape, 1, 2);
        format!("{}: {}\n", structure.name, stored(&fixture, &structure.name, &row))
    });
    insta::assert_snapshot!(documents.collect::<String>());
}

#[test]
fn the_estimate_of_a_document_is_its_size_as_bson() {
    let fixture = Fixture::new(1);
    let model = fixture.schema.model();
    for (id, structure) in fixture.schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        for (items, length) in [(0, 0), (3, 20), (12, 5)] {
            let (row, extents) = sample(model, &structure.shape, items, length);
            // An index answers for the bytes that it turns into text.
            let doubled = fixture.schema.indexes(id).map(|(_, index)| {
                let size =
                    fixture.mongo.size(model, index, Some(structure), &sample(model, &index.shape, items, length).1);
                size.stored - size.record
            });
            let estimate = fixture.mongo.size(model, structure, None, &extents).record + doubled.sum::<f64>();
            assert_eq!(estimate.round(), stored(&fixture, &structure.name, &row).bytes() as f64, "{}", structure.name);
        }
    }
}

/// A home with one index, given as the rest of its entry in a layout.
fn indexed(model: &str, home: &str, index: &str) -> Option<Schema> {
    let model = Model::from_yaml(model).unwrap();
    let text = format!(
        "{{version: 1, structures: [{{name: home, entity: A, role: home, {home}}}, {{name: index, entity: A, index_of: home, {index}}}]}}"
    );
    match serde_saphyr::from_str::<Layout<Binding>>(&text).unwrap().schema(&model, &Mongo::default()) {
        Err(error) if error.problem == "the engine can't maintain such an index" => None,
        other => Some(other.unwrap()),
    }
}

const FLAT: &str = "
name: flat
entities:
  A:
    count: 1M
    fields:
      id: uuid
      serial: {type: int, monotonic: true}
      at: {type: timestamp, monotonic: true}
      number: int
      text: string
      other: uuid
      parent: {type: uuid, distinct: 10k}
      kind: {type: enum, values: [a, b, c]}
      email: {type: string, optional: true}
      tags: set<string>
      codes: list<int>
reads: {a: {from: A, where: [id = :id], rate: 1}}
";

/// The measurements are from MongoDB 8.3, of indexes on 100,000 documents.
#[test]
fn index_entries_are_near_those_measured() {
    let measured = [
        ("serial", "{type: int, monotonic: true, range: [1, 100000]}", 9.8),
        ("at", "{type: timestamp, monotonic: true}", 10.2),
        ("number", "{type: int, distinct: 100k, range: [0, 9000000000000000000]}", 18.0),
        ("other", "uuid", 23.6),
        ("text", "{type: string, size: 20, distinct: 100k}", 27.5),
        ("text", "{type: string, size: 36, distinct: 100k}", 45.0),
        ("text", "{type: string, size: 100, distinct: 100k}", 118.0),
        ("kind", "{type: enum, values: [a, b, c]}", 5.3),
        ("parent", "{type: uuid, distinct: 1k}", 5.9),
    ];
    let errors = measured.map(|(name, field, bytes)| {
        let model = format!("entities: {{A: {{count: 100k, fields: {{id: uuid, {name}: {field}}}}}}}\nreads: {{}}");
        let layout = format!(
            "structures: [{{name: a, entity: A, role: home, sort_key: [id]}}, {{name: b, entity: A, index_of: a, sort_key: [{name}]}}]"
        );
        let layout = serde_saphyr::from_str(&layout).unwrap();
        let design = Designer::<Mongo>::new().evaluate(&Model::from_yaml(&model).unwrap(), &layout).unwrap();
        (name, design.structures[1].bytes / 1e5 / bytes - 1.0)
    });
    assert!(errors.iter().all(|(_, error)| error.abs() < 0.3), "{errors:?}");
}

/// No two groups share a day and a shop, so what follows those is never left out as a shared prefix.
#[test]
fn an_index_on_totals_holds_the_whole_of_what_follows_their_groups() {
    let model = Model::from_yaml(
        "
entities:
  Shop: {count: 1k, fields: {id: uuid, token: uuid, small: bool}}
  Sale: {count: 100M, fields: {id: uuid, at: timestamp}}
relationships: [{kind: one-to-many, from: Shop.sales, to: Sale.shop, largest: 200k}]
reads: {}",
    )
    .unwrap();
    let entry = |key: &str| {
        let layout = format!(
            "structures:
  - {{name: shop, entity: Shop, role: home, sort_key: [id]}}
  - {{name: sale, entity: Sale, role: home, sort_key: [id]}}
  - {{name: totals, entity: Sale, sort_key: [{key}], totals: [count(*)]}}"
        );
        let design = Designer::<Mongo>::new().evaluate(&model, &serde_saphyr::from_str(&layout).unwrap()).unwrap();
        let totals = design.structures.iter().find(|structure| structure.name == "totals").unwrap();
        totals.bytes / totals.records - totals.record_bytes.avg
    };
    // A uuid takes 18 bytes more than a bool, in pages that are 90% full.
    let added = entry("day(at), shop.id, shop.token") - entry("day(at), shop.id, shop.small");
    assert!((added - 18.0 / 0.9).abs() < 0.1, "{added}");
}

#[test]
fn indexes_that_the_server_would_refuse_or_get_wrong_are_declined() {
    let declined = [
        "sort_key: [day(at), id]",
        "sort_key: [each(tags), each(codes), id]",
        "sort_key: [email], unique: true",
        "sort_key: [at], filter: [number != 3]",
        "sort_key: [at], filter: [\"text starts_with 'a'\"]",
        "sort_key: [each(codes)], filter: [codes contains 1]",
    ];
    for index in declined {
        assert!(indexed(FLAT, "sort_key: [id]", index).is_none(), "{index}");
    }
    let unique = "sort_key: [email], unique: true, filter: [email is not null]";
    assert!(indexed(FLAT, "sort_key: [id]", unique).is_some());
    let expiring = FLAT.replace("    fields:", "    retention: {field: at, keep: 1d}\n    fields:");
    assert!(indexed(&expiring, "sort_key: [id]", unique).is_none());
}
