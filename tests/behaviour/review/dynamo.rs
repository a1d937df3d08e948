//! CloudFormation and CreateTable.

use nosql_model::Dynamo;
use nosql_model::design::Access;

use super::{BLOG, BLOG_TEMPLATE, SHOP, assert_refused, keyed, review, structure, subjects, try_review};
use crate::pattern;

#[test]
fn a_template_keeps_its_tables_indexes_and_projections() {
    let design = review::<Dynamo>(BLOG, BLOG_TEMPLATE);
    assert_eq!(keyed(&design, "ArticleTagsTable"), "Article(slug | tags.name)");
    assert_eq!(keyed(&design, "articles_byAuthor"), "Article(author.id | published_at, slug)");
    assert_eq!(structure(&design, "articles_byAuthor").container, "articles.byAuthor");
    assert_eq!((subjects(&design, "missing-home"), subjects(&design, "key-collision")), (vec!["assumed_tag"], vec![]));
    assert_eq!(pattern(&design, "articles_by_author").uses, ["articles_byAuthor"]);

    let keys_only = review::<Dynamo>(BLOG, &BLOG_TEMPLATE.replace("INCLUDE, NonKeyAttributes: [title]", "KEYS_ONLY"));
    assert_eq!(pattern(&keys_only, "articles_by_author").uses, ["articles_byAuthor", "articles"]);
}

const KEYS: &str = r#""KeySchema": [{"AttributeName": "customerId", "KeyType": "HASH"}, {"AttributeName": "placedAt#id", "KeyType": "RANGE"}]"#;

#[test]
fn every_wrapping_of_a_table_gives_the_same_plans() {
    let create = review::<Dynamo>(SHOP, &format!(r#"{{"TableName": "Orders", {KEYS}}}"#));
    assert_eq!(keyed(&create, "Orders"), "Order(customer.id | placed_at, id)");
    assert_eq!(pattern(&create, "history").access, Access::Range);
    for wrapped in [
        format!(r#"// described{}{{"Table": {{"TableName": "Orders", {KEYS},}}}}"#, '\n'),
        format!(
            r#"{{"Resources": {{"Orders315BB997": {{"Type": "AWS::DynamoDB::Table", "Properties": {{{KEYS}}}}}}}}}"#
        ),
        format!(
            "Resources:\n  T:\n    Type: AWS::DynamoDB::GlobalTable\n    Properties: {{TableName: !Sub 'Orders-${{Env}}', {KEYS}}}"
        ),
    ] {
        let design = review::<Dynamo>(SHOP, &wrapped);
        assert_eq!((&design.structures, &design.reads), (&create.structures, &create.reads), "{wrapped}");
    }
}

#[test]
fn overloaded_keys_need_a_meaning_and_a_local_index_stays_one() {
    let table = "
        TableName: orders
        KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
        LocalSecondaryIndexes:
          - IndexName: byCoupon
            KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: coupon, KeyType: RANGE}]
            Projection: {ProjectionType: ALL}";
    assert!(try_review::<Dynamo>(SHOP, table, &[]).unwrap_err().to_string().contains("which item types"));
    let design = try_review::<Dynamo>(SHOP, table, &["orders.PK=customer.id", "orders.SK=placed_at"]).unwrap();
    assert!(subjects(&design, "key-collision").contains(&"orders"));
    assert_eq!(structure(&design, "orders_byCoupon").filter, ["coupon is not null"]);
    assert_eq!(structure(&design, "orders_byCoupon").kind, "lsi");
}

#[test]
fn mistakes_have_their_place() {
    let refused = assert_refused::<Dynamo>;
    refused("KeySchema:\n  - {AttributeName: id, KeyType: HAHS}", "2:34 expected a key type, found `HAHS`");
    refused("KeySchema:\n  - {AttributeName: !Ref Key, KeyType: HASH}", "2:26 expected plain text");
    refused("KeySchema:\n  - {AttributeName: id, KeyType: RANGE}", "2:3 this key has no `HASH` attribute");
    refused("{\"KeySchema\": [\n{\"KeyType\": \"HASH\"]}", "2:19 expected `,` or `}`");
    refused("Resources: {Files: {Type: 'AWS::S3::Bucket'}}", "1:1 the file defines no table");
    refused(&format!("{{\"KeySchema\": {}", "[".repeat(100_000)), "1:47 values are nested more than 32 deep");
}
