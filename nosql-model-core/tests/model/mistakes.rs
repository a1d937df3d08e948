//! Each mistake is reported once, with its kind and place.

use nosql_model_core::Model;
use nosql_model_core::diagnostic::DiagnosticKind::{self, *};

use crate::edited;

#[test]
fn all_mistakes_come_in_one_run_without_their_consequences() {
    insta::assert_snapshot!(Model::from_yaml(include_str!("files/mistakes.yaml")).unwrap_err());
}

/// Each edit of the shop must give one mistake, of that kind and with those words.
#[track_caller]
fn check(cases: &[(&str, &str, DiagnosticKind, &str)]) {
    let wrong = cases.iter().filter_map(|(old, new, kind, words)| match Model::from_yaml(&edited(old, new)) {
        Ok(_) => Some(format!("`{new}` was accepted")),
        Err(error) => match error.diagnostics() {
            [one] if one.kind == *kind && format!("{}; {}", one.message, one.suggestion).contains(words) => None,
            _ => Some(format!("`{new}` should give {kind:?} with \"{words}\", but gave\n{error}")),
        },
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn files_and_quantities_are_checked() {
    check(&[
        ("version: 1", "version: 2\nnovelty: true", UnsupportedVersion, "version `2`"),
        ("version: 1", "name: other\n---", Syntax, "second YAML document"),
        ("version: 1", "```yaml", Syntax, "Markdown"),
        (crate::EVERY_KEY, " \n", MissingKey, "empty"),
        ("relationships:", "relationship:", UnknownKey, "`relationships`?"),
        ("[total, \"*\",", "[total, *,", Syntax, "in quotes"),
        ("\"status in ('shipped', 'open')\"", "status in ('shipped', 'open')", Syntax, "double quotes"),
        ("[quantity > 1]", "[quantity in (1, 2, 3)]", Syntax, "double quotes"),
        ("Guests have none", "Guests, of course", UnknownKey, "a comma ends"),
        ("count: 2M", "count: .nan", InvalidValue, "not a count"),
        ("count: 2M", "count: .inf", InvalidValue, "not a count"),
        ("count: 2M", "count: 1e30", LimitExceeded, "too large"),
        ("count: 2M", "count: 2.000.000", InvalidValue, "not a count"),
        ("count: 2M", "count: 2.5", InvalidValue, "whole number"),
        ("count: 2M", "count: !big 2M", Syntax, "tag"),
        ("avg: 3", "avg: 1,5", InvalidValue, "ambiguous"),
        ("latency: 20ms", "latency: 20", InvalidValue, "no unit"),
        ("hottest: 1%", "hottest: 5", InvalidValue, "more than the whole"),
        ("peak: 2.5", "peak: 0.5", InvalidValue, "at least 1"),
    ]);
}

#[test]
fn fields_and_keys_are_checked() {
    check(&[
        ("active: bool", "active: bool\n      2fa: bool", InvalidValue, "not a valid name"),
        ("active: bool", "active: bool\n      cafe\u{301}: bool", InvalidValue, "U+0301"),
        ("active: bool", "active: enum", MissingKey, "`values`"),
        ("active: bool", "active: list<list<int>>", TypeMismatch, "scalars"),
        ("active: bool", "active: {type: bool, size: 1}", Conflict, "doesn't apply"),
        ("items: 1.5", "items: 3", Conflict, "`max_items`"),
        ("shipped: 98%", "shipped: 89%", Conflict, "add up to 91%"),
        ("scale: 3", "scale: 19", InvalidValue, "at most 18"),
        ("[0.5, 900]", "[0.0005, 900]", TypeMismatch, "3 places"),
        ("{id: int, stock", "{sku: int, stock", MissingKey, "no `key`"),
        ("{id: int, stock", "{id: {type: int, optional: true}, stock", TypeMismatch, "optional"),
        ("key: [customer]", "key: [photo, photo]", Duplicate, "twice"),
        ("key: [customer]", "key: [extra]", TypeMismatch, "compared"),
        ("key: [customer]", "key: [customer.id]", UnknownName, "`customer` alone"),
        ("key: [order, number]", "key: [product]", TypeMismatch, "optional"),
        ("[[customer, placed_at]]", "[[lines]]", TypeMismatch, "parent"),
        ("[[customer, placed_at]]", "[customer, placed_at]", InvalidValue, "list of lists"),
        ("field: placed_at", "field: total", TypeMismatch, "timestamp or date"),
        ("keep: 90d", "keep: 100us", InvalidValue, "at least 1ms"),
    ]);
}

#[test]
fn relationships_and_pins_are_checked() {
    check(&[
        ("kind: one-to-one", "kind: one-to-on", InvalidValue, "`one-to-one`?"),
        ("to: Line.order", "to: Lines.order", UnknownName, "`Line`?"),
        ("from: Product.lines", "from: Product.weight", Duplicate, "already has"),
        ("avg: 3, ", "", MissingKey, "`avg`"),
        ("avg: 3", "avg: 3, max: 2", Conflict, "above `max`"),
        ("avg: 3", "avg: 3, owned: true", Conflict, "many-to-many"),
        ("max: 50", "max: 50, avg: 3", Conflict, "many-to-many"),
        ("max: 50", "max: 2", Conflict, "3 of `Line` on average"),
        ("max: 50", "max: 50, largest: 60", Conflict, "above `max`"),
        ("largest: 0.1%", "largest: 0.001", InvalidValue, "`0.1%`"),
        ("\nreads:", "  - {kind: one-to-many, from: Line.parts, to: Line.whole, owned: true}\nreads:", Cycle, "itself"),
        ("{reference: Customer.orders}", "{reference: Order.lines}", Conflict, "contradicts"),
        ("{reference: Customer.orders}", "{embed: Line.order}", Conflict, "contradicts"),
        ("never_copy: Product.stock", "never_copy: Customer.name", Conflict, "contradicts"),
        ("into: Line", "into: Product", TypeMismatch, "no to-one path"),
        ("embed: Order.lines", "embed: Order.total", TypeMismatch, "is a field"),
    ]);
}

#[test]
fn reads_are_checked() {
    check(&[
        ("quantity > 1", "quantity > 1.5", TypeMismatch, "whole number"),
        ("quantity > 1", "quantity > some", Syntax, "`:some`"),
        ("quantity > 1", "quantity = null", Syntax, "`is null`"),
        ("quantity > 1", "quantity > 1 or (number = 1", Syntax, ")"),
        ("quantity > 1", "quantity between 2 and 1", Conflict, "lesser"),
        ("quantity > 1", "quantity starts_with '1'", TypeMismatch, "string or enum"),
        ("quantity > 1", "quantity contains 1", TypeMismatch, "list or set"),
        ("quantity > 1", "product = :product", TypeMismatch, "`product.id`"),
        ("quantity > 1", "quantity = :customer", TypeMismatch, "of type uuid"),
        ("quantity > 1", "order.customer.id in :customer", TypeMismatch, "list<uuid>"),
        ("quantity > 1", "order.customer.labels = 'new'", TypeMismatch, "`contains`"),
        ("quantity > 1", "order.customer.labels contains 'old'", UnknownName, "no value 'old'"),
        ("quantity > 1", "day(quantity) = 1", TypeMismatch, "timestamp or date"),
        ("quantity > 1", "hour(order.customer.profile.born) = :h", TypeMismatch, "needs a timestamp"),
        ("quantity > 1", "month(order.placed_at) = '2026-01-02'", Conflict, "'2026-01-01T00"),
        ("customer.name]", "lines.quantity]", TypeMismatch, "many records"),
        ("placed_at desc, id", "customer.labels", TypeMismatch, "compared"),
        ("placed_at desc, id", "id, id desc", Duplicate, "already"),
        ("placed_at desc, id", "day(placed_at)", Conflict, "only groups"),
        ("product.fans:", "product:", TypeMismatch, "`select: [product.*]`"),
        ("product.fans:", "product.fans.orders:", TypeMismatch, "past a to-many"),
        ("limit: 20", "limit: 0", InvalidValue, "at least 1"),
        ("limit: 20", "limit: 20\n    group_by: [status]", Conflict, "needs `aggregate`"),
        ("limit: 20", "limit: 20\n    staleness: 1s", Conflict, "strong"),
        ("matches: 200", "select: [id]", Conflict, "`aggregate`"),
        ("sum(total)", "sum(status)", TypeMismatch, "a number"),
        ("revenue desc", "total desc", Conflict, "neither"),
        ("{fans: count(*)}", "{active: count(*)}", Duplicate, "`group_by`"),
    ]);
}

#[test]
fn writes_are_checked() {
    check(&[
        ("  wish:", "  sales:", Duplicate, "both a read and a write"),
        ("{delete: Customer,", "{", MissingKey, "one of"),
        ("{delete: Customer,", "{delete: Customer, insert: Order,", Conflict, "can't go with"),
        ("{delete: Customer,", "{update: Customer,", MissingKey, "`set`, `may_set`"),
        ("{delete: Customer,", "{insert: Customer, where: [id = :id],", Conflict, "only for"),
        ("{delete: Customer,", "{delete: Customer, also: [{insert: profile}],", Conflict, "deletes"),
        ("{delete: Customer,", "{update: Customer, set: [wishes],", Conflict, "`link`"),
        ("{delete: Customer,", "{update: Line, set: [order],", Conflict, "key"),
        (
            "{delete: Customer,",
            "{insert: Customer, also: [{insert: orders.lines}, {insert: orders}],",
            Conflict,
            "inserted later",
        ),
        ("set: [status, customer]", "set: [lines]", Conflict, "children"),
        ("set: [status, customer]", "set: [total]", Conflict, "changed in two ways"),
        ("increment: [total]", "increment: [placed_at]", TypeMismatch, "not a number"),
        ("status = 'open'", "customer.active = true", TypeMismatch, "own field"),
        ("{link: Customer.wishes", "{link: Customer.orders", TypeMismatch, "not many-to-many"),
        ("insert: lines", "insert: Line", UnknownName, "relationship: `lines`"),
        ("insert: lines", "insert: customer", TypeMismatch, "parent"),
    ]);
}

/// Entities `E0` to `E{last}`, each the parent of the next.
fn chain(last: usize, key: &str, relationship: &str) -> String {
    let entities = (1..=last).map(|n| format!("  E{n}: {{count: 1, key: [{key}], fields: {{id: int}}}}\n"));
    let ties =
        (1..=last).map(|n| format!("  - {{kind: one-to-many, from: E{}.down, to: E{n}.up{relationship}}}\n", n - 1));
    let (entities, ties): (String, String) = (entities.collect(), ties.collect());
    format!("reads: {{}}\nentities:\n  E0: {{count: 1, fields: {{id: int}}}}\n{entities}relationships:\n{ties}")
}

fn kinds(text: &str) -> Vec<DiagnosticKind> {
    Model::from_yaml(text).err().iter().flat_map(|error| error.diagnostics()).map(|one| one.kind).collect()
}

#[test]
fn chains_of_keys_and_owners_end() {
    assert_eq!(kinds(&chain(7, "up", "")), []);
    assert_eq!(kinds(&chain(20, "up", "")), [LimitExceeded]);
    assert_eq!(kinds(&chain(8, "id", ", owned: true")), []);
    assert_eq!(kinds(&chain(9, "id", ", owned: true")), [LimitExceeded]);
    assert_eq!(kinds(&chain(2, "up", "").replace("E0.down", "E2.down")), [Cycle, Cycle]);
    assert_eq!(kinds(&chain(2, "id", ", owned: true").replace("E0.down", "E2.down")), [Cycle, Cycle]);
    let moves = chain(1, "id", ", owned: true") + "writes: {move: {update: E1, set: [up], rate: 1}}";
    assert_eq!(kinds(&moves), [Conflict]);
}

#[test]
fn oversized_input_is_refused() {
    let aliases = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
    let includes = "{order.lines: {include: ".repeat(5) + "{}" + &"}}".repeat(5);
    for text in [
        "#".repeat(5 << 20),
        "- ".repeat(100_000),
        format!("a0: &a0 x\n{}", aliases.collect::<String>()),
        edited("quantity > 1", &format!("{}number = 1", "order.lines.".repeat(5))),
        edited("{product.fans: {aggregate: {fans: count(*)}, group_by: [active]}}", &includes),
    ] {
        assert_eq!(kinds(&text), [LimitExceeded]);
    }
    let deep = "[".repeat(10_000) + &"]".repeat(10_000);
    assert_eq!(Model::from_json(&deep).unwrap_err().diagnostics()[0].kind, LimitExceeded);
    assert_eq!(Model::from_toml(&"#".repeat(2 << 20)).unwrap_err().diagnostics()[0].kind, LimitExceeded);
    assert!(Model::from_toml(&format!("a = {deep}")).is_err());
    assert!(Model::from_toml(&format!("{}a = 1", "a.".repeat(10_000))).is_err());
    assert_eq!(kinds(&edited("customer.name]", &format!("{}]", "nope, ".repeat(500)))).len(), 101);
}
