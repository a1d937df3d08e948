//! Matching native names to a model's.

use nosql_model::Cassandra;
use nosql_model::design::Severity;

use super::{SHOP, assert_found, keyed, mistakes, review, subjects, try_review};

const MAIL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid}}
  Message: {count: 9M, fields: {id: uuid, sent_at: timestamp, read_at: timestamp}}
relationships:
  - {kind: one-to-many, from: User.sent, to: Message.sender}
  - {kind: one-to-many, from: User.inbox, to: Message.recipient}
reads: {}
";

#[test]
fn an_ambiguous_column_lists_its_candidates_and_can_be_chosen() {
    let table = "CREATE TABLE messages (\n  user_id uuid, id uuid, PRIMARY KEY (user_id, id));";
    let expected = "2:39 `messages.user_id` could be `recipient.id` or `sender.id`; choose with \
                    `--map 'messages.user_id=recipient.id'`, or leave it out with `--map messages.user_id=-`";
    assert_eq!(mistakes::<Cassandra>(MAIL, table, &[]), [expected]);
    for meaning in ["messages.user_id=sender.id", "*.USER_ID=sender.id"] {
        assert_eq!(
            keyed(&try_review::<Cassandra>(MAIL, table, &[meaning]).unwrap(), "messages"),
            "Message(sender.id | id)"
        );
    }
}

#[test]
fn other_columns_settle_what_a_name_leaves_open() {
    let table = "CREATE TABLE messages (user_id uuid, day date, sent_time timestamp, message_id uuid, sender uuid,
                 PRIMARY KEY ((user_id, day), sent_time, message_id));";
    assert_eq!(
        keyed(&review::<Cassandra>(MAIL, table), "messages"),
        "Message(recipient.id, day(sent_at) | sent_at, id)"
    );
}

#[test]
fn an_ambiguous_table_lists_its_candidates_and_can_be_chosen_or_left_out() {
    let twins = "entities: {Cat: &pet {count: 1k, fields: {id: uuid, name: string}}, Dog: *pet}\nreads: {}";
    let table = "CREATE TABLE pets (id uuid PRIMARY KEY, name text);";
    assert!(
        mistakes::<Cassandra>(twins, table, &[])[0].starts_with("1:14 `pets` could hold `Cat` or `Dog`; choose with")
    );
    let chosen = try_review::<Cassandra>(twins, table, &["pets=Dog"]).unwrap();
    assert_eq!(
        (keyed(&chosen, "pets").as_str(), subjects(&chosen, "missing-home")),
        ("Dog(id | )", vec!["assumed_cat"])
    );
    let dismissed = try_review::<Cassandra>(twins, table, &["pets=-"]).unwrap();
    assert_eq!(subjects(&dismissed, "missing-home"), ["assumed_cat", "assumed_dog"]);
}

#[test]
fn a_key_that_the_model_lacks_stops_the_review_of_its_main_table_until_it_is_named() {
    let table = "CREATE TABLE orders (bucket int, id uuid, status text, PRIMARY KEY (bucket, id));";
    assert!(mistakes::<Cassandra>(SHOP, table, &[])[0].contains("its key's `bucket`"));
    let named = try_review::<Cassandra>(SHOP, table, &["orders.bucket=month(placed_at),shard(8)"]).unwrap();
    assert_eq!(keyed(&named, "orders"), "Order(month(placed_at), shard(8) | id)");

    assert!(mistakes::<Cassandra>(SHOP, table, &["orders.buckett=id"])[0].ends_with("did you mean `orders.bucket`?"));
    assert!(mistakes::<Cassandra>(SHOP, table, &["orders.bucket=statsu"])[0].ends_with("did you mean `status`?"));
}

#[test]
fn a_list_of_buckets_under_a_constant_finds_the_latest_rows() {
    let model = "entities: {Post: {count: 90M, fields: {id: uuid, at: {type: timestamp, monotonic: true}}}}
reads: {latest: {from: Post, order_by: [at desc], limit: 10, rate: 9/s}}";
    let script = "CREATE TABLE posts (day date, at timestamp, id uuid, PRIMARY KEY (day, at, id));
                  CREATE TABLE post_days (one int, day date, PRIMARY KEY (one, day));";
    let design = try_review::<Cassandra>(model, script, &["post_days.one=-"]).unwrap();
    assert_eq!(design.reads[0].uses, ["post_days", "posts"]);
    assert_eq!(subjects(&design, "key-collision"), [""; 0]);
}

#[test]
fn case_tells_apart_fields_that_differ_in_nothing_else() {
    let model = "entities: {Tag: {count: 1k, key: [Name], fields: {Name: string, name: string}}}\nreads: {}";
    let design =
        review::<Cassandra>(model, r#"CREATE TABLE tags (name text, "Name" text, PRIMARY KEY (name, "Name"));"#);
    assert_eq!(keyed(&design, "tags"), "Tag(name | Name)");
}

#[test]
fn a_key_that_changes_makes_no_home_and_allow_silences_that() {
    let table = "CREATE TABLE orders (status text, id uuid, customer uuid, placed_at timestamp, total decimal,
                 PRIMARY KEY (status, id));";
    assert_found(&review::<Cassandra>(SHOP, table), "missing-home", Severity::Warning, "`status`, which changes");
    let allowing = format!("{SHOP}targets: {{cassandra: {{allow: ['missing-home:assumed_order']}}}}");
    assert_eq!(subjects(&review::<Cassandra>(&allowing, table), "missing-home"), ["assumed_customer", "assumed_line"]);
}

#[test]
fn a_price_never_rests_on_an_assumed_table_that_matters() {
    let orders =
        "CREATE TABLE orders (id uuid PRIMARY KEY, customer_id uuid, placed_at timestamp, status text, total decimal);";
    let design = review::<Cassandra>(SHOP, orders);
    assert_eq!((subjects(&design, "missing-home").len(), design.totals.monthly_usd), (2, None));
    assert!(review::<Cassandra>(super::BLOG, super::BLOG_CQL).totals.monthly_usd.is_some());
}
