//! YAML, JSON, TOML and the builder say the same things.

use nosql_model_core::Model;
use nosql_model_core::builder::{Action, Entity, Field, Include, ModelBuilder, Read, Relationship, Write};
use nosql_model_core::model::Share;
use serde_json::Value as Json;

use crate::{EVERY_KEY_JSON, EVERY_KEY_TOML, shop};

fn data() -> ModelBuilder {
    let customer = Entity::new("2M")
        .about("Whoever buys")
        .growth("1k/day")
        .field("id", Field::uuid())
        .field("email", Field::string().size(24).max_size("1KiB").unique().about("For signing in"))
        .field("name", Field::string().distinct(50_000).hottest(0.01).absent("5%"))
        .field("labels", Field::of_type("set<enum>").values(["new", "loyal"]).items(1.5).max_items(2))
        .field("active", Field::bool());
    let profile = Entity::new(1e6)
        .key(["customer"])
        .field("photo", Field::bytes())
        .field("born", Field::date().range("1900-01-01", "2026-01-01"))
        .field("extra", Field::json().optional());
    let order = Entity::new("24M")
        .unique(["customer", "placed_at"])
        .retention("placed_at", "90d")
        .field("id", Field::uuid())
        .field("placed_at", Field::timestamp().monotonic())
        .field("status", Field::one_of_shares([("open", "2%"), ("shipped", "98%")]))
        .field("total", Field::decimal().scale(3).range(0.5, 900));
    let line = Entity::new("72M")
        .key(["order", "number"])
        .field("number", Field::int().generated())
        .field("quantity", Field::int());
    let product = Entity::new("20k").field("id", Field::int()).field("stock", Field::int());
    let orders = Relationship::one_to_many("Customer.orders", "Order.customer");
    let wishes = Relationship::many_to_many("Customer.wishes", "Product.fans", 3);
    Model::builder("shop")
        .about("Uses every key of the format")
        .horizon("2y")
        .entity("Customer", customer)
        .entity("Profile", profile)
        .entity("Order", order)
        .entity("Line", line)
        .entity(
            "Product",
            product.table(["sales", "Products"]).field("weight", Field::float().column("Weight (kg)").default("0.5")),
        )
        .relationship(Relationship::one_to_one("Customer.profile", "Profile.customer").owned())
        .relationship(orders.largest(Share::new(0.001)).absent("3%").about("Guests have none"))
        .relationship(Relationship::one_to_many("Order.lines", "Line.order").max(50).owned().trusted())
        .relationship(Relationship::one_to_many("Product.lines", "Line.product").largest("5M").optional())
        .relationship(wishes.inverse_max("1M").inverse_largest("30k").table(["wish"]).columns(["who", "what"]))
}

fn with_reads(model: ModelBuilder) -> ModelBuilder {
    let fans = Include::new().aggregate("fans", "count(*)").group_by("active");
    let lines = Include::new().filter("quantity > 1").order_by("number").limit(5).select(["quantity"]);
    let history = Read::from("Order")
        .about("A customer's latest orders")
        .filter("customer.id = :customer")
        .filter("status in ('shipped', 'open')")
        .order_by("placed_at desc")
        .order_by("id")
        .limit(20)
        .paged()
        .select(["total", "*", "customer.name"])
        .include("lines", lines.include("product.fans", fans))
        .rate(500)
        .peak(2.5)
        .hottest("1%")
        .latency(std::time::Duration::from_millis(20))
        .strong();
    let sales = Read::from("Order")
        .filter("customer.id in :customers")
        .filter("placed_at >= :since")
        .group_by("day(placed_at)")
        .aggregate("revenue", "sum(total)")
        .aggregate("orders", "count(*)")
        .order_by("revenue desc")
        .order_by("day(placed_at)")
        .rate("5/min")
        .window("30d")
        .list_size(10)
        .matches(200)
        .staleness("5min")
        .approximate();
    model.read("history", history).read("sales", sales)
}

fn with_writes(model: ModelBuilder) -> ModelBuilder {
    let take_stock = Action::update("lines.product").increment(["stock"]).set(["weight"]);
    let place_order = Write::insert("Order")
        .about("Checkout")
        .if_absent()
        .also(Action::insert("lines").count(3).if_absent())
        .also(take_stock.filter("stock > 0").require("stock >= :quantity"))
        .also(Action::link("customer.wishes"))
        .also(Action::unlink("customer.wishes"))
        .also(Action::delete("customer.profile"))
        .atomic()
        .rate("2/s")
        .peak(20)
        .hottest("0.1%")
        .latency("50ms");
    let ship = Write::update("Order").filter("customer.id = :customer").require("status = 'open'");
    model
        .write("place_order", place_order)
        .write("ship", ship.set(["status", "customer"]).increment(["total"]).count(2).rate(2))
        .write("close_account", Write::delete("Customer").rate("10/day"))
        .write("retire", Write::delete("Product").blind().rate(1))
        .write("restock", Write::upsert("Product").increment(["stock"]).rate(1))
        .write("wish", Write::link("Customer.wishes").rate(1))
        .write("unwish", Write::unlink("Product.fans").rate("1/h"))
}

#[test]
fn the_builder_says_all_that_a_file_can() {
    let built = with_writes(with_reads(data()))
        .embed("Order.lines")
        .reference("Customer.orders")
        .copy("Customer.name", "Line")
        .never_copy("Product.stock")
        .target_option("redis", "nodes", 12)
        .target_option("redis", "memory", "16GB")
        .target_option("redis", "allow", ["hot-key"])
        .target_option("redis", "weights.storage", 0.5);
    assert_eq!(built.build().unwrap(), shop());
}

#[test]
fn json_and_toml_give_the_yaml_model() {
    assert_eq!(Model::from_json(EVERY_KEY_JSON).unwrap(), shop());
    assert_eq!(Model::from_toml(EVERY_KEY_TOML).unwrap(), shop());
}

#[test]
fn the_order_of_declaration_is_not_part_of_the_model() {
    fn reverse(json: &mut Json) {
        for (key, value) in json.as_object_mut().into_iter().flatten() {
            if let Some(items) = value.as_array_mut()
                && ["relationships", "pins", "where", "set", "values"].contains(&key.as_str())
            {
                items.reverse();
            }
            reverse(value);
        }
    }
    // A round trip through serde_json also sorts every map, which the file does not.
    let mut json = serde_json::from_str(EVERY_KEY_JSON).unwrap();
    reverse(&mut json);
    json.sort_all_objects();
    assert_eq!(Model::from_json(&json.to_string()).unwrap(), shop());
}

#[test]
fn the_builder_names_each_mistake_by_its_path() {
    let error = data()
        .entity("Line", Entity::new(1))
        .read("history", Read::from("Order").filter("id = :id").filter("totl > 5").rate(f64::NAN))
        .build()
        .unwrap_err();
    insta::assert_snapshot!(error);
}

#[test]
fn json_and_toml_mistakes_have_positions() {
    let json = |old, new| Model::from_json(&EVERY_KEY_JSON.replacen(old, new, 1)).unwrap_err().to_string();
    let toml = |old, new| Model::from_toml(&EVERY_KEY_TOML.replacen(old, new, 1)).unwrap_err().to_string();
    let errors = [
        json("customer.name", "customer.nmae"),
        json("\"version\": 1,", "\"version\": 1"),
        json("\"version\": 1,", "\"name\": \"\\ud83d\\uded2\","),
        toml("customer.name", "customer.nmae"),
        toml("\"2M\"", "2M"),
        toml("version = 1", "name = \"twice\""),
    ];
    insta::assert_snapshot!(errors.join("\n\n"));
}

#[test]
fn a_model_that_is_written_out_loads_as_itself() {
    assert_eq!(Model::from_json(&shop().to_json().to_string()).unwrap(), shop());
}
