//! What the samples hold, and what the scripts make of them.

use nosql_model::backend::Backend;
use nosql_model::memory::MemoryStore;
use nosql_model::request::{Request, Store};
use nosql_model::sample::{Ending, Samples};
use nosql_model::value::{Timestamp, Value};
use nosql_model::{Cassandra, Deployment, Designer, Dynamo, Modeler, Mongo, Redis};

use crate::model;

const SHOP: &str = "
name: shop
entities:
  Customer: {count: 2M, fields: {id: uuid, name: string, email: {type: string, unique: true}, joined_at: timestamp}}
  Order:
    count: 24M
    fields:
      id: uuid
      placed_at: timestamp
      total: {type: decimal, range: [5, 50]}
      status: {type: enum, values: {shipped: 99%, lost: 1%}}
  Line: {count: 60M, key: [order, number], fields: {number: int, title: {type: string, max_size: 12}}}
relationships:
  - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 5k}
  - {kind: one-to-many, from: Order.lines, to: Line.order, max: 20, owned: true}
reads:
  orders:
    from: Order
    where: [customer.email = :email]
    select: [placed_at, total, customer.name, customer.email, customer.joined_at]
    include: {lines: {select: [number, title], order_by: [number]}}
    order_by: [placed_at]
    limit: 20
    rate: 500/s
  lost: {from: Order, where: [\"status = 'lost'\", total > 49.5], select: [total], limit: 10, rate: 1/s}
  spent: {from: Order, where: [customer.id = :id], aggregate: {spent: sum(total)}, rate: 5k/s, staleness: 1h}
writes:
  place: {insert: Order, also: [{insert: lines}], rate: 1/s}
  forget: {delete: Customer, rate: 1/day}
";

/// Every shell's way to end a string, a comment or a line.
const AWKWARD: &str = r#"
name: "notes ${x} */"
entities:
  Note:
    count: 1M
    fields:
      id: int
      __proto__: {type: enum, values: ["it's \"$(x)\"\n/* \\"]}
reads:
  note: {about: "one\ntwo\r'three'\u2028/* four", from: Note, where: [id = :id], rate: 1}
writes:
  add: {insert: Note, rate: 1/day}
"#;

fn deploy<B: Backend>(yaml: &str) -> Deployment<B> {
    let (designer, model) = (Designer::<B>::new(), model(yaml));
    designer.deploy(&model, &designer.design(&model).unwrap().layout().unwrap()).unwrap()
}

fn file<B: Backend>(yaml: &str, stem: &str) -> String {
    let (designer, model) = (Designer::<B>::new(), model(yaml));
    let artifacts = designer.artifacts(&model, &designer.design(&model).unwrap().layout().unwrap()).unwrap();
    artifacts.into_iter().find(|artifact| artifact.name.starts_with(stem)).unwrap().text
}

fn endings(samples: &Samples) -> Vec<(&str, &Ending)> {
    samples.examples().iter().map(|example| (example.name.as_str(), &example.ending)).collect()
}

/// Stores the samples as `sample-data` does, and reads them as an application would.
fn reloaded<B: Backend>() -> Samples {
    let deployment = deploy::<B>(SHOP);
    let (samples, schema) = (deployment.samples(), deployment.executor.schema());
    let mut store = MemoryStore::for_engine(schema, &deployment.backend);
    for mutations in schema.structures().map(|(id, _)| samples.mutations(id)).filter(|rows| !rows.is_empty()) {
        store.answer(&[Request::Commit { mutations, atomic: false }], samples.now()).unwrap();
    }
    for example in samples.examples().iter().filter(|example| example.ending != Ending::Applied) {
        let page = deployment.executor.read(&example.name, &example.call, samples.now()).unwrap().run(&mut store);
        assert_eq!(Ending::Returned(page.unwrap().records), example.ending, "{} on {}", example.name, B::TARGET);
    }
    samples
}

#[test]
fn every_engine_gives_the_same_answers_from_its_sample_data() {
    let mongo = reloaded::<Mongo>();
    for other in [reloaded::<Dynamo>(), reloaded::<Cassandra>(), reloaded::<Redis>()] {
        assert_eq!(endings(&other), endings(&mongo));
    }
}

#[test]
fn values_suit_their_names_and_each_other() {
    let samples = deploy::<Mongo>(SHOP).samples();
    let [("lost", Ending::Returned(lost)), ("orders", Ending::Returned(orders)), ..] = endings(&samples)[..] else {
        panic!("{:?}", endings(&samples))
    };
    assert!(!lost.is_empty() && orders.len() > 1, "even rare conditions are met, and a list has several rows");
    for order in orders {
        let Value::Text(name) = &order["customer.name"] else { panic!("{order:?}") };
        assert_eq!(order["customer.email"], format!("{}@example.com", name.to_lowercase().replace(' ', ".")).into());
        assert!(order["customer.joined_at"] < order["placed_at"] && order["placed_at"] < samples.now().into());
        assert!((5.0..=50.0).contains(&order["total"].as_f64().unwrap()));
        for (line, number) in order["lines"].elements().iter().zip(1..) {
            let Value::Map(line) = line else { panic!("{line:?}") };
            assert_eq!(line["number"], Value::Int(number));
            assert!(matches!(&line["title"], Value::Text(title) if (1..=12).contains(&title.len())));
        }
    }
}

#[test]
fn no_servers_clock_expires_a_sample() {
    for keep in ["1s", "5min", "90d"] {
        let yaml = format!(
            "entities: {{Token: {{count: 1M, retention: {{field: at, keep: {keep}}}, fields: {{id: int, at: timestamp}}}}}}
reads: {{token: {{from: Token, where: [id = :id], rate: 1}}}}"
        );
        let samples = deploy::<Redis>(&yaml).samples();
        let (id, tokens) = samples.schema().structures().next().unwrap();
        let ends: Vec<_> = samples.rows(id).iter().map(|row| tokens.shape.expires_at(row)).collect();
        assert!(ends.len() == 3 && ends.iter().all(|end| *end > Timestamp::parse("2036-01-01")), "{keep}: {ends:?}");
    }
}

#[test]
fn what_has_no_sample_says_so() {
    let yaml = "
entities:
  Hen: {count: 1k, fields: {id: int}}
  Egg: {count: 1k, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Hen.eggs, to: Egg.hen}
  - {kind: one-to-many, from: Egg.hens, to: Hen.egg}
reads: {hen: {from: Hen, where: [id = :id], rate: 1}}
writes: {lay: {insert: Egg, rate: 1/day}}
";
    assert!(file::<Mongo>(yaml, "sample-data").contains("// Hen has no samples."));
    assert!(file::<Mongo>(yaml, "queries").contains("// There is no example: no call was found"));
}

#[test]
fn awkward_text_stays_text() {
    let scripts =
        [file::<Mongo>, file::<Dynamo>, file::<Cassandra>, file::<Redis>].map(|file| file(AWKWARD, "queries"));
    insta::assert_snapshot!(scripts.join("\n----------\n"));
}

#[test]
fn scylla_gets_nothing_that_it_lacks() {
    const LACKS: [&str; 2] = ["USING 'sai'", "UnifiedCompactionStrategy"];
    let cql = |dialect: &str| {
        let yaml = format!(
            "entities: {{Part: {{count: 100k, fields: {{id: int, maker: {{type: string, distinct: 5k}}, stock: int}}}}}}
reads: {{by_maker: {{from: Part, where: [maker = :maker], rate: 1/h}}}}
writes: {{count: {{update: Part, set: [stock, maker], rate: 2k/s}}}}
targets: {{cassandra: {{dialect: {dialect}}}}}"
        );
        ["schema", "sample-data", "queries"].map(|stem| file::<Cassandra>(&yaml, stem)).concat()
    };
    let (cassandra, scylla) = (cql("cassandra"), cql("scylla"));
    for feature in LACKS {
        assert!(cassandra.contains(feature) && !scylla.contains(feature), "{feature}");
    }
}

#[test]
fn a_script_says_which_writes_need_the_journal() {
    let users = "
entities: {User: {count: 1M, fields: {id: int, email: {type: string, unique: true}}}}
reads: {user: {from: User, where: [id = :id], rate: 1}}
writes: {readdress: {update: User, set: [email], rate: 1/h}}";
    assert_eq!(file::<Cassandra>(users, "queries").matches("also uses the journal").count(), 1);
    assert!(!file::<Mongo>(users, "queries").contains("journal"));
}
