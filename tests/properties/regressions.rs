//! Small models, each with a layout on which a plan once went wrong.

use nosql_model_core::Model;
use nosql_model_core::design::Design;
use nosql_model_core::testing::AnswerOptions;
use serde_json::{Value as Json, json};

use crate::targets::{NOW, target};

fn assert_answers(name: &str, model: &str, structures: Json) {
    let (model, target) = (Model::from_yaml(model).unwrap(), target(name));
    let mut design = Design::new(model.name(), name);
    design.layout = json!({"version": 1, "structures": structures});
    for seed in 0..3 {
        let options = AnswerOptions::new(seed, NOW).size(12).advancing();
        let report = target.check(&model, &design, options, &|_, _| {}).unwrap();
        let (reads, writes) = (model.reads().iter(), model.writes().iter());
        for pattern in reads.map(|read| &read.name).chain(writes.map(|write| &write.name)) {
            assert!(report.calls.contains_key(pattern), "{pattern} was never called");
        }
    }
}

#[test]
fn an_expired_records_key_can_be_used_again() {
    let model = "
entities:
  Token: {count: 1k, retention: {field: at, keep: 1h}, fields: {id: int, at: timestamp}}
reads: {token: {from: Token, where: [id = :id], rate: 1}}
writes: {issue: {insert: Token, rate: 1}}";
    assert_answers("mongo", model, json!([{"name": "tokens", "entity": "Token", "role": "home", "sort_key": ["id"]}]));
}

#[test]
fn a_time_within_a_period_does_not_equal_the_period() {
    let model = "
entities: {Visit: {count: 1k, fields: {id: int, at: timestamp}}}
reads:
  one: {from: Visit, where: [week(at) = :week], rate: 1}
  several: {from: Visit, where: [week(at) in :weeks], rate: 1}";
    let home =
        json!({"name": "visits", "entity": "Visit", "role": "home", "partition_key": ["week(at)"], "sort_key": ["id"]});
    assert_answers("dynamo", model, json!([home]));
}

#[test]
fn a_parent_that_gets_its_one_child_had_none() {
    let model = "
entities:
  User: {count: 1k, fields: {id: int, team: int}}
  Badge: {count: 500, fields: {id: int, code: int}}
relationships: [{kind: one-to-one, from: User.badge, to: Badge.user, optional: true}]
reads: {users: {from: User, where: [team = :team], order_by: [badge.code], rate: 1}}
writes:
  issue: {insert: Badge, rate: 1}
  hand_over: {update: Badge, set: [user], rate: 1}";
    let structures = json!([
        {"name": "users", "entity": "User", "role": "home", "partition_key": ["id"]},
        {"name": "badges", "entity": "Badge", "role": "home", "partition_key": ["id"]},
        {"name": "worn", "entity": "Badge", "partition_key": ["user.id"], "sort_key": ["id"]},
        {"name": "teams", "entity": "User", "partition_key": ["team"], "sort_key": ["badge.code", "id"]},
    ]);
    assert_answers("dynamo", model, structures);
}

#[test]
fn if_absent_finds_a_key_that_is_taken_inside_another_parent() {
    let model = "
entities:
  User: {count: 1k, fields: {id: int}}
  Card: {count: 2k, fields: {id: int}}
relationships: [{kind: one-to-many, from: User.cards, to: Card.user, owned: true, max: 20}]
reads: {card: {from: Card, where: [id = :id], select: [user.id], rate: 1}}
writes: {add: {insert: Card, if_absent: true, rate: 1}}";
    let cards = json!({"path": "cards", "role": "home", "sort_key": ["id"]});
    let structures = json!([
        {"name": "users", "entity": "User", "role": "home", "partition_key": ["id"], "embeds": [cards]},
        {"name": "cards", "entity": "Card", "partition_key": ["id"], "stores": ["user.id"]},
    ]);
    assert_answers("dynamo", model, structures);
}

#[test]
fn if_absent_fails_cleanly_on_a_key_that_the_write_has_read_under_another_parent() {
    let model = "
entities:
  Shop: {count: 2, fields: {id: int, city: int}}
  Shelf: {count: 100, key: [shop, number], fields: {number: int, label: int, height: int}}
  Box: {count: 1k, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Shop.shelves, to: Shelf.shop, owned: true}
  - {kind: one-to-many, from: Shelf.boxes, to: Box.shelf, owned: true}
reads: {boxes: {from: Box, where: [shelf.shop.city = :city], select: [id], rate: 1}}
writes:
  stock: {update: Shelf, set: [height], also: [{insert: boxes, if_absent: true}, {update: shop, set: [city]}], rate: 1}";
    let structures = json!([
        {"name": "shops", "entity": "Shop", "role": "home", "partition_key": ["id"]},
        {"name": "shelves", "entity": "Shelf", "role": "home", "partition_key": ["shop.id"], "sort_key": ["number"]},
        {"name": "boxes", "entity": "Box", "role": "home", "partition_key": ["id"]},
        {"name": "shelved", "entity": "Box", "partition_key": ["shelf.shop.id", "shelf.number"], "sort_key": ["id"]},
        {"name": "cities", "entity": "Box", "partition_key": ["shelf.shop.city"], "sort_key": ["id"]},
        {"name": "labels", "entity": "Box", "partition_key": ["shelf.label"], "sort_key": ["id"]},
    ]);
    assert_answers("dynamo", model, structures);
}

#[test]
fn a_write_can_check_that_a_parent_has_not_expired() {
    let model = "
entities:
  Session: {count: 1k, retention: {field: at, keep: 1h}, fields: {id: int, at: timestamp, clicks: int}}
  Click: {count: 3k, fields: {id: int, weight: int}}
relationships:
  - {kind: one-to-many, from: Session.history, to: Click.session}
reads: {session: {from: Session, where: [id = :id], rate: 1}}
writes: {weigh: {update: Click, set: [weight], also: [{update: session, set: [clicks]}], rate: 1}}";
    let home = |name: &str| json!({"name": name, "entity": name, "role": "home", "partition_key": ["id"]});
    assert_answers("redis", model, json!([home("Session"), home("Click")]));
}

#[test]
fn a_row_that_loses_its_one_child_moves_whole() {
    let model = "
entities:
  Desk: {count: 2k, fields: {id: int, floor: int}}
  Clerk: {count: 1k, fields: {id: int, grade: int}}
relationships:
  - {kind: one-to-one, from: Desk.clerk, to: Clerk.desk, optional: 20%}
reads: {desks: {from: Desk, order_by: [clerk.grade], select: [id, floor], rate: 1}}
writes: {reseat: {update: Clerk, set: [desk], rate: 1}}";
    let structures = json!([
        {"name": "desk", "entity": "Desk", "role": "home", "partition_key": ["id"]},
        {"name": "clerk", "entity": "Clerk", "role": "home", "partition_key": ["id"]},
        {"name": "by_grade", "entity": "Desk", "sort_key": ["clerk.grade", "id"], "stores": ["floor"]},
    ]);
    assert_answers("redis", model, structures);
}

#[test]
fn the_last_action_on_a_link_decides_whether_it_is_there() {
    let model = "
entities: {Post: {count: 4, fields: {id: int}}, Tag: {count: 2, fields: {id: int}}}
relationships:
  - {kind: many-to-many, from: Post.tags, to: Tag.posts, avg: 1}
reads: {tags: {from: Tag, where: [posts.id = :post], rate: 1}}
writes:
  relink: {unlink: Post.tags, also: [{link: tags}], rate: 1}
  undo: {link: Post.tags, also: [{unlink: tags}], rate: 1}";
    let home = |name: &str| json!({"name": name, "entity": name, "role": "home", "partition_key": ["id"]});
    let links =
        json!({"name": "links", "entity": "Post", "role": "home", "partition_key": ["id"], "sort_key": ["tags.id"]});
    assert_answers("redis", model, json!([home("Post"), home("Tag"), links]));
}

fn homes(names: &[&str]) -> Vec<Json> {
    names.iter().map(|name| json!({"name": name, "entity": name, "role": "home", "partition_key": ["id"]})).collect()
}

#[test]
fn a_row_that_copies_from_an_absent_relative_is_no_record_of_it() {
    let model = "
entities:
  User: {count: 1k, fields: {id: int}}
  Badge: {count: 100, fields: {id: int, code: int}}
relationships: [{kind: one-to-one, from: User.badge, to: Badge.user}]
reads: {badge: {from: Badge, where: [user.id = :user], select: [code], rate: 1}}
writes: {enrol: {insert: User, rate: 1}, revoke: {delete: Badge, rate: 1}}";
    let mut structures = homes(&["User", "Badge"]);
    structures[0]["stores"] = json!(["badge.id", "badge.code"]);
    assert_answers("dynamo", model, structures.into());
}

#[test]
fn a_route_reaches_the_record_that_was_just_pointed_at_itself() {
    let model = "
entities: {Node: {count: 4, fields: {id: int, rank: int, mark: int}}}
relationships: [{kind: one-to-many, from: Node.children, to: Node.parent, optional: true}]
reads: {node: {from: Node, where: [id = :id], rate: 1}}
writes: {adopt: {update: Node, set: [parent], also: [{update: children, increment: [mark]}], rate: 1}}";
    assert_answers("dynamo", model, homes(&["Node"]).into());
}

#[test]
fn a_route_passes_through_a_child_that_was_just_inserted() {
    let model = "
entities:
  Team: {count: 2, fields: {id: int, motto: int, games: int}}
  Game: {count: 1k, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Team.hosted, to: Game.host}
  - {kind: one-to-many, from: Team.visited, to: Game.guest}
reads: {team: {from: Team, where: [id = :id], rate: 1}}
writes:
  play: {update: Team, set: [motto], also: [{insert: hosted}, {update: visited.host, increment: [games]}], rate: 1}
  reset: {delete: Game, where: [id > :id], rate: 1}
  found: {insert: Team, rate: 1}";
    assert_answers("dynamo", model, homes(&["Team", "Game"]).into());
}

#[test]
fn a_route_stops_at_a_child_that_is_born_expired() {
    let model = "
entities:
  Cart: {count: 1k, fields: {id: int, touched: int}}
  Hold: {count: 1k, retention: {field: at, keep: 1h}, fields: {id: int, at: timestamp}}
relationships: [{kind: one-to-many, from: Cart.holds, to: Hold.cart, owned: true}]
reads: {carts: {from: Cart, rate: 1}}
writes: {open: {insert: Cart, also: [{insert: holds}, {update: holds.cart, set: [touched]}], rate: 1}}";
    assert_answers("dynamo", model, homes(&["Cart", "Hold"]).into());
}

#[test]
fn a_reference_to_an_expired_child_does_not_make_it_a_relative() {
    let model = "
entities:
  Desk: {count: 1k, fields: {id: int, floor: int}}
  Lease: {count: 1k, key: [desk], retention: {field: at, keep: 1h}, fields: {at: timestamp, price: int}}
relationships:
  - {kind: one-to-one, from: Desk.lease, to: Lease.desk, owned: true}
  - {kind: one-to-many, from: Lease.covered, to: Desk.cover, optional: true}
reads: {desk: {from: Desk, where: [id = :id], rate: 1}}
writes:
  cover: {update: Desk, set: [cover], rate: 1}
  audit: {update: Desk, where: [floor >= :floor], set: [floor], also: [{update: lease, increment: [price]}], rate: 1}";
    let mut structures = homes(&["Desk", "Lease"]);
    structures[1]["partition_key"] = json!(["desk.id"]);
    structures.push(
        json!({"name": "covers", "entity": "Desk", "partition_key": ["cover.desk.id"], "sort_key": ["floor", "id"]}),
    );
    assert_answers("dynamo", model, structures.into());
}

#[test]
fn an_only_child_is_not_updated_under_another_key() {
    let model = "
entities:
  User: {count: 1k, fields: {id: int}}
  Card: {count: 1k, key: [user, number], fields: {number: int, pin: int}}
relationships: [{kind: one-to-one, from: User.card, to: Card.user, owned: true}]
reads: {user: {from: User, where: [id = :id], select: [card.pin], rate: 1}}
writes: {reset: {update: Card, set: [pin], rate: 1}}";
    let mut structures = homes(&["User"]);
    structures[0]["embeds"] = json!([{"path": "card", "role": "home"}]);
    assert_answers("dynamo", model, structures.into());
}

#[test]
fn a_write_that_gives_two_records_one_unique_value_is_a_duplicate() {
    let model = "
entities: {Topic: {count: 1k, fields: {id: int, slug: {type: int, unique: true}, title: int}}}
relationships: [{kind: one-to-many, from: Topic.children, to: Topic.parent, optional: true}]
reads: {topic: {from: Topic, where: [slug = :slug], rate: 1}}
writes: {add: {insert: Topic, rate: 1}}";
    let mut structures = homes(&["Topic"]);
    structures.push(json!({
        "name": "slugs", "entity": "Topic", "unique": true, "partition_key": ["slug"], "stores": ["id", "title"],
        "embeds": [{"path": "children", "totals": ["count(*)"]}],
    }));
    assert_answers("dynamo", model, structures.into());
}

#[test]
fn a_record_outlives_its_copy_in_a_parent_that_expires() {
    let model = "
entities:
  Event: {count: 100, retention: {field: at, keep: 1h}, fields: {id: int, at: timestamp}}
  Photo: {count: 1k, key: [event, number], fields: {number: int, width: int, data: {type: bytes, size: 9KB}}}
  Tag: {count: 100, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Event.photos, to: Photo.event, max: 20}
  - {kind: many-to-many, from: Photo.tags, to: Tag.photos, avg: 1}
reads: {tagged: {from: Photo, where: [tags.id = :tag], select: [width], rate: 1}}
writes: {tag: {link: Photo.tags, rate: 1}}";
    let mut structures = homes(&["Event", "Tag"]);
    structures[0]["embeds"] = json!([{"path": "photos", "sort_key": ["number"], "stores": ["width"]}]);
    structures.extend([
        json!({"name": "photos", "entity": "Photo", "role": "home", "partition_key": ["event.id", "number"]}),
        json!({
            "name": "links", "entity": "Photo", "role": "home", "partition_key": ["tags.id"],
            "sort_key": ["event.id", "number"], "stores": ["width"],
        }),
    ]);
    assert_answers("dynamo", model, structures.into());
}

#[test]
fn an_unlink_from_an_embedded_record_that_has_gone_still_does_the_rest() {
    let model = "
entities:
  User: {count: 1k, fields: {id: int, unlinks: int}}
  Card: {count: 500, key: [user, number], fields: {number: int}}
relationships:
  - {kind: one-to-one, from: User.card, to: Card.user, owned: true}
  - {kind: many-to-many, from: User.shared, to: Card.sharers, avg: 2, inverse_max: 6}
reads: {user: {from: User, where: [id = :id], select: [unlinks], rate: 1}}
writes:
  drop: {delete: Card, rate: 1}
  leave: {unlink: User.shared, also: [{update: shared.user, increment: [unlinks]}], rate: 1}";
    let mut structures = homes(&["User"]);
    let sharers = json!([{"path": "sharers", "role": "home", "sort_key": ["id"]}]);
    structures[0]["embeds"] = json!([{"path": "card", "role": "home", "embeds": sharers}]);
    structures.push(
        json!({"name": "shared", "entity": "Card", "partition_key": ["sharers.id"], "sort_key": ["user.id", "number"]}),
    );
    let (model, target) = (Model::from_yaml(model).unwrap(), target("dynamo"));
    let mut design = Design::new(model.name(), "dynamo");
    design.layout = json!({"version": 1, "journal": true, "structures": structures});
    let simulation = target.simulate(&model, &design, 300);
    assert!(simulation.faults.is_empty(), "{simulation}");
}
