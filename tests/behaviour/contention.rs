use nosql_model::design::Severity;
use nosql_model::{Cassandra, Design, Dynamo, Mongo, Redis};

use super::{design, evaluate};

fn is_contended(design: &Design) -> bool {
    design.findings.iter().any(|finding| finding.message.contains("take turns"))
}

/// Whether MongoDB, DynamoDB, Cassandra and Redis report contention for these writes.
fn reported(writes: &str) -> [bool; 4] {
    let model = format!(
        "
entities: {{Product: {{count: 10k, fields: {{id: uuid, name: string, stock: float}}}}}}
reads: {{product: {{from: Product, where: [id = :id], rate: 10/s}}}}
writes: {{{writes}}}
"
    );
    [design::<Mongo>(&model), design::<Dynamo>(&model), design::<Cassandra>(&model), design::<Redis>(&model)]
        .map(|design| is_contended(&design))
}

/// No guard orders floats, so this reads its record first.
fn selling(name: &str, rate: u32) -> String {
    format!("{name}: {{update: Product, increment: [stock], require: [stock > 0], rate: {rate}, hottest: 100%}}")
}

#[test]
fn a_compare_and_set_bears_one_call_at_a_time() {
    assert_eq!(reported(&selling("sell", 100)), [false; 4]);
    assert_eq!(reported(&selling("sell", 400)), [true, true, true, false]);
    assert_eq!(reported(&selling("sell", 2000)), [true; 4]);
}

#[test]
fn writes_of_the_same_record_add_up() {
    assert_eq!(reported(&format!("{}, {}", selling("sell", 100), selling("reserve", 100)))[1..3], [true, true]);
}

#[test]
fn a_value_that_is_only_set_contends_only_in_a_lightweight_transaction() {
    let renaming =
        |facts| reported(&format!("rename: {{update: Product, set: [name], {facts} rate: 400, hottest: 100%}}"));
    assert_eq!(renaming(""), [false, false, true, false]);
    assert_eq!(renaming("blind: true,"), [false; 4]);
}

const VOTES: &str = "
entities: {Vote: {count: 10M, growth: 0, fields: {id: uuid, poll: {type: int, distinct: 1k, hottest: 80%}}}}
reads: {tally: {from: Vote, where: [poll = :poll], aggregate: {n: count(*)}, rate: 100/s}}
writes: {vote: {insert: Vote, rate: 400/s}}
";

#[test]
fn a_total_whose_transactions_would_conflict_is_sharded() {
    let chosen = design::<Dynamo>(VOTES);
    let total = chosen.structures.iter().find(|structure| !structure.aggregates.is_empty()).unwrap();
    assert_eq!(total.partition_key, ["poll", "shard(2)"]);
    assert!(!is_contended(&chosen));

    let unsharded = "
  - {name: vote, entity: Vote, role: home, partition_key: [id]}
  - {name: tally, entity: Vote, partition_key: [poll], totals: [count(*)]}";
    assert!(is_contended(&evaluate::<Dynamo>(VOTES, unsharded).unwrap()));
}

#[test]
fn writes_that_no_server_could_keep_up_with_are_an_error() {
    let severity = |rate: u32| {
        let model = format!(
            "
entities: {{Product: {{count: 10k, fields: {{id: uuid, stock: float}}}}}}
reads: {{product: {{from: Product, where: [id = :id], rate: 10/s}}}}
writes: {{{}}}",
            selling("sell", rate)
        );
        design::<Cassandra>(&model).findings.iter().find(|it| it.message.contains("take turns")).unwrap().severity
    };
    assert_eq!([severity(400), severity(4000)], [Severity::Warning, Severity::Error]);
}

#[test]
fn a_take_from_a_queue_crosses_every_tombstone_of_its_partition() {
    let model = "
entities: {Job: {count: 100k, growth: 0, fields: {id: {type: int, generated: true}}}}
reads: {}
writes:
  push: {insert: Job, rate: 1/s}
  take: {delete: Job, order_by: [id], limit: 1, rate: 1/s}";
    let design = evaluate::<Cassandra>(model, "  - {name: job, entity: Job, role: home, sort_key: [id]}").unwrap();
    let finding = design.findings.iter().find(|finding| finding.rule == "tombstones").unwrap();
    assert_eq!(finding.severity, Severity::Error);
    // Ten days of takes.
    assert_eq!(super::pattern(&design, "take").tombstones.unwrap().avg, 864_000.0);
}
