use nosql_model::backend::Backend;
use nosql_model::call::{Call, Outcome};
use nosql_model::execute::{ExecutionError, Progress};
use nosql_model::memory::MemoryStore;
use nosql_model::request::Store;
use nosql_model::value::{Timestamp, Value};
use nosql_model::{Cassandra, Deployment, Designer, Modeler, Mongo};

use super::model;

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

const SHOP: &str = "
entities:
  Item: {count: 100k, fields: {id: int, stock: int}}
  Bid: {count: 10M, fields: {id: int, amount: int}}
relationships:
  - {kind: one-to-many, from: Item.bids, to: Bid.item, largest: 50k, owned: true}
reads:
  item:
    {from: Item, where: [id = :id], include: {bids: {order_by: [amount desc], limit: 2, select: [amount]}}, rate: 5k/s}
  highest: {from: Bid, where: [item.id = :id], aggregate: {top: max(amount), bids: count(*)}, rate: 1/s}
  bids: {from: Bid, where: [item.id = :id], order_by: [amount], limit: 2, paged: true, select: [amount], rate: 1/s}
writes:
  add: {insert: Item, rate: 1/day}
  buy: {update: Item, increment: [stock], require: [stock >= :wanted], rate: 1/s}
  bid: {insert: Bid, rate: 1/s}
  change: {update: Bid, set: [amount], rate: 1/min}
  withdraw: {delete: Bid, rate: 1/min}
";

struct Shop<B: Backend> {
    deployment: Deployment<B>,
    store: MemoryStore,
}

impl<B: Backend> Shop<B> {
    /// One item with one in stock, and bids of 10 to 40 whose ids are 1 to 4.
    fn new() -> Self {
        let (model, designer) = (model(SHOP), Designer::<B>::new());
        let design = designer.design(&model).unwrap();
        let is_subset = |structure: &nosql_model::design::StructureReport| {
            structure.embeds.iter().any(|embed| embed.limit == Some(2))
        };
        assert!(design.structures.iter().any(is_subset), "the item is meant to keep its two highest bids");
        let deployment = designer.deploy(&model, &design.layout().unwrap()).unwrap();
        let store = MemoryStore::new(deployment.executor.schema(), deployment.backend.profile());
        let mut shop = Self { deployment, store };
        assert_eq!(shop.write("add", &Call::new().value("id", 1).value("stock", 1)).unwrap(), Outcome::Applied);
        for id in 1..=4 {
            assert_eq!(
                shop.write("bid", &Call::new().value("id", id).value("amount", id * 10).value("item.id", 1)).unwrap(),
                Outcome::Applied
            );
        }
        shop
    }

    fn write(&mut self, name: &str, call: &Call) -> Result<Outcome, ExecutionError> {
        Ok(self.deployment.executor.write(name, call, NOW)?.run(&mut self.store)?.outcome)
    }

    fn read(&mut self, name: &str) -> serde_json::Value {
        let execution = self.deployment.executor.read(name, &Call::new().parameter("id", 1), NOW).unwrap();
        Value::Map(execution.run(&mut self.store).unwrap().records.remove(0)).to_json()
    }
}

fn subsets_refill_and_extremes_follow<B: Backend>() {
    let mut shop = Shop::<B>::new();
    assert_eq!(shop.write("withdraw", &Call::new().value("id", 4)).unwrap(), Outcome::Applied);
    assert_eq!(shop.read("item")["bids"], serde_json::json!([{"amount": 30}, {"amount": 20}]));
    assert_eq!(shop.read("highest"), serde_json::json!({"top": 30, "bids": 3}));

    assert_eq!(shop.write("change", &Call::new().value("id", 3).value("amount", -5)).unwrap(), Outcome::Applied);
    assert_eq!(shop.read("item")["bids"], serde_json::json!([{"amount": 20}, {"amount": 10}]));
    assert_eq!(shop.read("bids"), serde_json::json!({"amount": -5}));
    assert_eq!(shop.write("withdraw", &Call::new().value("id", 4)).unwrap(), Outcome::NoMatch);
}

#[test]
fn a_subset_refills_and_a_maximum_falls_when_a_bid_leaves() {
    subsets_refill_and_extremes_follow::<Mongo>();
    subsets_refill_and_extremes_follow::<Cassandra>();
}

fn only_one_buyer_gets_the_last<B: Backend>() {
    let mut shop = Shop::<B>::new();
    let buy = Call::new().value("id", 1).value("stock", -1).parameter("wanted", 1);
    let mut slow = shop.deployment.executor.write("buy", &buy, NOW).unwrap();
    let Progress::Requests(reads) = slow.resume(Vec::new()).unwrap() else { panic!("it has to read first") };
    let mut replies = shop.store.answer(&reads, NOW).unwrap();

    let fast = shop.deployment.executor.write("buy", &buy, NOW).unwrap().run(&mut shop.store).unwrap();
    assert_eq!(fast.outcome, Outcome::Applied);
    let outcome = loop {
        match slow.resume(replies).unwrap() {
            Progress::Requests(requests) => replies = shop.store.answer(&requests, NOW).unwrap(),
            Progress::Done(written) => break written.outcome,
        }
    };
    drop(slow);
    assert_eq!((outcome, &shop.read("item")["stock"]), (Outcome::RequirementFailed, &serde_json::json!(0)));
}

#[test]
fn a_write_that_is_overtaken_starts_again() {
    only_one_buyer_gets_the_last::<Cassandra>();
}

#[test]
fn a_bad_call_names_its_input_and_changes_nothing() {
    let mut shop = Shop::<Mongo>::new();
    let bid = Call::new().value("id", 9).value("item.id", 1);
    let messages = [bid.clone(), bid.clone().value("amount", 1.5), bid.value("amuont", 1)]
        .map(|call| shop.write("bid", &call).unwrap_err().to_string());
    assert_eq!(
        messages,
        [
            "`amount`: a value is needed",
            "`amount`: 1.5 is not of type int",
            "`amuont`: the action takes only amount, id, item.id"
        ]
    );
    assert_eq!(shop.read("highest")["bids"], 4);

    let executor = &shop.deployment.executor;
    assert_eq!(executor.read("item", &Call::new(), NOW).unwrap_err().to_string(), "`:id`: the parameter is missing");
    let first = Call::new().parameter("id", 1);
    let cursor = executor.read("bids", &first, NOW).unwrap().run(&mut shop.store).unwrap().next.unwrap();
    let misused = executor.read("item", &first.after(cursor), NOW).unwrap().run(&mut shop.store).unwrap_err();
    assert_eq!(misused.to_string(), "`cursor`: it was changed, or belongs to another read or design");
}

#[test]
fn children_are_found_through_a_parent_whose_key_names_an_expired_record() {
    let model = model(
        "
entities:
  Visit: {count: 1k, retention: {field: at, keep: 1h}, fields: {id: int, at: timestamp}}
  Cart: {count: 1k, key: [visit, number], fields: {number: int, code: int}}
  Line: {count: 1k, key: [cart, sku], fields: {sku: int}}
relationships:
  - {kind: one-to-many, from: Visit.carts, to: Cart.visit}
  - {kind: one-to-many, from: Cart.lines, to: Line.cart}
reads:
  lines: {from: Line, where: [cart.code = :code], select: [sku], rate: 1}
writes:
  visit: {insert: Visit, rate: 1/h}
  open: {insert: Cart, rate: 1/h}
  add: {insert: Line, rate: 1/h}",
    );
    let layout = "
version: 1
structures:
  - {name: visit, entity: Visit, role: home, partition_key: [id]}
  - {name: cart, entity: Cart, role: home, partition_key: [visit.id, number]}
  - {name: line, entity: Line, role: home, partition_key: [cart.visit.id, cart.number], sort_key: [sku]}
  - {name: by_code, entity: Cart, partition_key: [code], sort_key: [visit.id, number]}";
    let Deployment { executor, backend, .. } =
        Designer::<Cassandra>::new().deploy(&model, &serde_saphyr::from_str(layout).unwrap()).unwrap();
    let mut store = MemoryStore::for_engine(executor.schema(), &backend);
    for (write, call) in [
        ("visit", Call::new().value("id", 1).value("at", NOW)),
        ("open", Call::new().value("visit.id", 1).value("number", 2).value("code", 3)),
        ("add", Call::new().value("cart.visit.id", 1).value("cart.number", 2).value("sku", 4)),
    ] {
        executor.write(write, &call, NOW).unwrap().run(&mut store).unwrap();
    }
    let next_day = Timestamp::from_millis(NOW.millis() + 86_400_000);
    let page = executor.read("lines", &Call::new().parameter("code", 3), next_day).unwrap().run(&mut store).unwrap();
    assert_eq!(Vec::from_iter(page.records.iter().map(|line| &line["sku"])), [&Value::Int(4)]);
}
