//! Objects, folding, caps, alternatives, partial updates, batches and queues.

use nosql_model_core::Model;
use nosql_model_core::builder::{Entity, Field, Read, Write};
use nosql_model_core::value::Value;

use crate::EVERY_FORM;

fn desk() -> Model {
    Model::from_yaml(EVERY_FORM).unwrap()
}

#[test]
fn the_builder_says_them_too() {
    let agent = Entity::new("5k")
        .unique_where(["phone"], ["left_at is null"])
        .field("id", Field::uuid())
        .field("email", Field::string().unique().case_insensitive())
        .field("phone", Field::string())
        .field("left_at", Field::timestamp().optional())
        .field("address", Field::object().field("city", Field::string()))
        .field("settings", Field::of_type("map<string>").keys(["theme"]));
    let ticket = Entity::new("1M")
        .durable(false)
        .cap(&["queue"], &["at desc"], "1k")
        .field("id", Field::uuid())
        .field("queue", Field::int())
        .field("at", Field::timestamp())
        .field("state", Field::string())
        .field("tags", Field::of_type("set<string>"))
        .field("title", Field::string());
    let visit = Entity::new("9M")
        .totals("2y")
        .retention("at", "30d")
        .field("id", Field::uuid())
        .field("page", Field::string())
        .field("at", Field::timestamp());
    let search = Read::from("Ticket")
        .filter("queue = :queue or (state = 'new' and title contains :text)")
        .optional_filter("tags contains any :tags");
    let cities = Read::from("Agent").filter("settings.theme = :theme").select(["address.city"]).distinct();
    let visits = Read::from("Visit").filter("page = :page").group_by("day(at)").aggregate("n", "count(*)");
    let take = Write::update("Ticket").filter("state = 'new'").order_by("at").limit(1).set(["state = 'taken'"]);
    let built = Model::builder("desk")
        .entity("Agent", agent)
        .entity("Ticket", ticket)
        .entity("Visit", visit)
        .read("search", search.limit(20).max_limit(100).rate(1))
        .read("cities", cities.rate(1))
        .read("visits", visits.rate(1))
        .write("open", Write::insert("Ticket").set(["at = now()"]).batch(50).rate(1))
        .write("edit", Write::update("Ticket").may_set(["title"]).add_to(["tags"]).remove_from(["tags"]).rate(1))
        .write("take", take.returning(["id"]).rate(1));
    assert_eq!(built.build().unwrap(), desk());
}

#[test]
fn they_are_written_out_and_load_as_themselves() {
    assert_eq!(Model::from_json(&desk().to_json().to_string()).unwrap(), desk());
}

#[test]
fn each_misuse_is_named_at_its_place() {
    let misuses = [
        ("phone: string", "phone: {type: int, case: insensitive}"),
        ("id: uuid", "id: {type: string, case: insensitive}"),
        ("where: [left_at is null]", "where: [phone = :phone]"),
        ("{type: object, fields: {city: string}}", "object"),
        ("per: [queue]", "per: [tags]"),
        ("[at desc], limit: 1k", "[at desc], limit: 0"),
        ("where: [page = :page]", "where: [page = :page, at > :since]"),
        ("title contains :text", "queue contains :text"),
        ("tags contains any :tags", "title contains any :tags"),
        ("tags contains any :tags", "queue = 3"),
        ("max_limit: 100", "max_limit: 10"),
        ("select: [address.city]", "select: [address.city], order_by: [phone]"),
        ("set: [at = now()]", "set: [title = now()]"),
        ("set: [at = now()]", "set: [at = null]"),
        ("set: [state = 'taken']", "set: [queue = 'taken']"),
        ("may_set: [title]", "may_set: [id]"),
        ("add: [tags]", "add: [queue]"),
        ("order_by: [at], limit: 1,", "order_by: [at],"),
        ("remove: [tags]", "remove: [tags], returning: [id], blind: true"),
        ("batch: 50", "batch: 0"),
    ];
    let errors = misuses.map(|(old, new)| {
        assert!(EVERY_FORM.contains(old), "{old}");
        let Err(error) = Model::from_yaml(&EVERY_FORM.replacen(old, new, 1)) else { panic!("`{new}` was accepted") };
        error.to_string()
    });
    insta::assert_snapshot!(errors.join("\n\n"));
}

/// Stored keys hold folded text.
#[test]
fn folding_is_unicode_s_simple_one() {
    for (text, folded) in [("Ab-É", "ab-é"), ("ΟΔΟΣ οδος", "οδοσ οδοσ"), ("Straße ẞ", "straße ß"), ("İıIK", "İıik")]
    {
        assert_eq!(Value::from(text).folded(), Value::from(folded));
    }
}
