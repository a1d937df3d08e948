//! A test that fails the build when a change to the schema, or to its traffic, makes a partition hot.
//!
//! In your own project, read the model and the schema from their files, with `Model::from_file` and
//! `LayoutFile::read`. Run this one with `cargo test --example hot_partition`.

use nosql_model::design::Finding;
use nosql_model::layout::LayoutFile;
use nosql_model::{Designer, Dynamo, Model, Modeler};

const MODEL: &str = "
entities:
  Event:
    count: 50M
    fields: {id: uuid, at: {type: timestamp, monotonic: true}, kind: {type: enum, values: {view: 90%, buy: 10%}}}
    retention: {field: at, keep: 7d}
reads:
  latest: {from: Event, where: [kind = :kind], order_by: [at desc], limit: 20, rate: 5/s}
writes:
  track: {insert: Event, rate: 3k/s}
";

const SCHEMA: &str = "
structures:
  - {name: event, entity: Event, role: home, partition_key: [id]}
  - {name: by_kind, entity: Event, index_of: event, partition_key: [kind, shard(8)], sort_key: [at desc, id]}
";

fn hot_partitions(schema: &str) -> Result<Vec<Finding>, nosql_model::DesignError> {
    let review =
        Designer::<Dynamo>::new().review(&Model::from_yaml(MODEL)?, &LayoutFile::new("schema.yaml", schema)?)?;
    Ok(review.findings.into_iter().filter(|finding| finding.rule == "hot-partition").collect())
}

/// Someone tidies the index's key.
fn without_shards() -> String {
    SCHEMA.replace(", shard(8)", "")
}

fn main() -> Result<(), nosql_model::DesignError> {
    for Finding { subject, message, fix, .. } in hot_partitions(&without_shards())? {
        println!("{subject}: {message}\n{fix}");
    }
    Ok(())
}

#[test]
fn no_partition_is_hot() {
    assert_eq!(hot_partitions(SCHEMA).unwrap(), []);
}

#[test]
fn that_test_would_fail_without_the_shards() {
    assert_eq!(hot_partitions(&without_shards()).unwrap()[0].subject, "by_kind");
}
