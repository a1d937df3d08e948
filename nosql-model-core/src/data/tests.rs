use std::collections::BTreeSet;

use super::*;
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{Model, Path};

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);
const DAY: i64 = 86_400_000;

const SHOP: &str = "
entities:
  User: {count: 1k, fields: {id: int, email: {type: string, unique: true}, credit: int}}
  Cart: {count: 50k, retention: {field: at, keep: 1d}, fields: {id: {type: int, generated: true}, at: timestamp, code: {type: int, unique: true}}}
  Line: {count: 100k, key: [cart, number], fields: {number: int}}
  Tag: {count: 20, fields: {id: string}}
relationships:
  - {kind: one-to-many, from: User.carts, to: Cart.user}
  - {kind: one-to-many, from: Cart.lines, to: Line.cart, owned: true, max: 3}
  - {kind: many-to-many, from: Cart.tags, to: Tag.carts, avg: 2}
reads:
  carts: {from: Cart, where: [user.id = :user], order_by: [at], limit: 20, rate: 1}
writes:
  add_cart:
    insert: Cart
    also: [{insert: lines}, {update: user, increment: [credit], require: [credit >= :least]}]
    rate: 1
  drop_cart: {delete: Cart, also: [{update: user, increment: [credit]}], rate: 1}
  drop_user: {delete: User, rate: 1}
  recode: {update: Cart, set: [code], rate: 1}
";

struct Shop(Dataset);

impl Shop {
    /// User 1, with 10 credits and cart 1 of one line.
    fn new() -> Self {
        let mut shop = Shop(Dataset::new(&Model::from_yaml(SHOP).unwrap()));
        assert_eq!(
            shop.apply("load User", Call::new().value("id", 1).value("email", "a").value("credit", 10), NOW).unwrap(),
            Outcome::Applied
        );
        assert_eq!(shop.apply("add_cart", cart(1, 7, 0), NOW), Ok(Outcome::Applied));
        shop
    }

    fn apply(&mut self, name: &str, call: Call, now: Timestamp) -> Result<Outcome, &'static str> {
        let model = self.0.model();
        let write = model.writes().iter().cloned().chain(model.loaders()).find(|write| write.name == name).unwrap();
        self.0.apply(&write, &call, now).map_err(|broken| broken.problem)
    }

    fn live(&self, entity: &str, now: Timestamp) -> usize {
        self.0.at(now).keys(self.0.model().find_entity(entity).unwrap()).len()
    }

    fn credit(&self) -> Value {
        let user = self.0.model().find_entity("User").unwrap();
        self.0.records(user).next().unwrap().1[&Path::own(self.0.model()[user].fields[0])].clone()
    }
}

fn cart(id: i64, code: i64, least: i64) -> Call {
    let call = Call::new().value("id", id).value("at", NOW).value("code", code).value("user.id", 1);
    call.parameter("least", least)
        .also("lines", Call::new().value("number", 1))
        .also("user", Call::new().value("credit", -4))
}

#[test]
fn a_failed_call_leaves_nothing() {
    let mut shop = Shop::new();
    assert_eq!(shop.apply("add_cart", cart(2, 7, 0), NOW), Ok(Outcome::Duplicate));
    assert_eq!(shop.apply("add_cart", cart(2, 8, 7), NOW), Ok(Outcome::RequirementFailed));
    assert_eq!((shop.live("Cart", NOW), shop.live("Line", NOW), shop.credit()), (1, 1, 6.into()));
}

#[test]
fn a_delete_cascades_and_still_reaches_the_parent() {
    let mut shop = Shop::new();
    let call = Call::new().value("id", 1).also("user", Call::new().value("credit", 4));
    assert_eq!(shop.apply("drop_cart", call.clone(), NOW), Ok(Outcome::Applied));
    assert_eq!(shop.apply("drop_cart", call, NOW), Ok(Outcome::NoMatch));
    assert_eq!((shop.live("Line", NOW), shop.credit()), (0, 10.into()));
}

#[test]
fn an_expired_record_is_gone_for_every_purpose() {
    let (mut shop, later) = (Shop::new(), NOW.plus_millis(DAY));
    assert_eq!((shop.live("Line", later.plus_millis(-1)), shop.live("Line", later)), (1, 0));
    assert_eq!(shop.apply("recode", Call::new().value("id", 1).value("code", 9), later), Ok(Outcome::NoMatch));
    let mut other = Shop(shop.0.clone());
    assert_eq!(other.apply("add_cart", cart(2, 7, 0).value("at", later), later), Ok(Outcome::Applied));
    assert_eq!(shop.apply("drop_user", Call::new().value("id", 1), later), Ok(Outcome::Applied));
}

#[test]
fn broken_promises_are_refused() {
    let mut shop = Shop::new();
    assert_eq!(shop.apply("add_cart", cart(1, 8, 0), NOW), Err("the key is not new"));
    assert_eq!(
        shop.apply("add_cart", cart(2, 8, 0).value("user.id", 2), NOW),
        Err("a reference leads to no live record")
    );
    assert_eq!(
        shop.apply("drop_user", Call::new().value("id", 1), NOW),
        Err("something still points to a deleted record")
    );
}

#[test]
fn loaded_data_keeps_bounds_passes_limits_and_repeats() {
    let model = Model::from_yaml(SHOP).unwrap();
    let (data, calls) = Generator::hostile(&model, 100, 3).load(NOW);
    assert_eq!(calls, Generator::hostile(&model, 100, 3).load(NOW).1);
    let most = |entity: &str, name: &str| {
        let entity = model.find_entity(entity).unwrap();
        let hop = model[entity].hops.iter().find(|hop| model.side(**hop).name == name).unwrap();
        data.records(entity).map(|(key, _)| data.at(NOW).relatives(*hop, key).len()).max().unwrap()
    };
    assert_eq!(most("Cart", "lines"), 3);
    assert!(most("User", "carts") > 20 && most("Tag", "carts") > 20);
    let (live, all) = (Shop(data.clone()).live("Cart", NOW), data.records(model.find_entity("Cart").unwrap()).len());
    assert!(all * 2 / 3 < live && live < all, "{live} of {all}");
    let mut replayed = Shop(Dataset::new(&model));
    calls.into_iter().for_each(|(name, call)| assert_eq!(replayed.apply(&name, call, NOW), Ok(Outcome::Applied)));
}

#[test]
fn calls_keep_their_promises_and_end_in_every_way() {
    let model = Model::from_yaml(SHOP).unwrap();
    let mut generator = Generator::hostile(&model, 20, 1);
    let (mut data, _) = generator.load(NOW);
    let mut outcomes = BTreeSet::new();
    for write in model.writes().iter().cycle().take(120) {
        let call = generator.write(&data, write, NOW);
        outcomes.extend(call.map(|call| format!("{:?}", data.apply(write, &call, NOW).unwrap())));
    }
    assert_eq!(Vec::from_iter(outcomes), ["Applied", "Duplicate", "NoMatch", "RequirementFailed"]);
}
