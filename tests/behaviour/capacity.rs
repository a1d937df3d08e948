//! Heat, growth and clusters, on models whose figures can be worked out on paper.

use nosql_model::design::{Cluster, Forecast, NodeLoad, Quantity, Resource, Spread};
use nosql_model::{Cassandra, Design, Designer, Dynamo, Modeler, Mongo, Redis};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{evaluate, model, pattern};

/// The busiest room has a hundredth of the messages, and gets 1,000 more a day.
const CHAT: &str = "
entities:
  Room: {count: 10k, fields: {id: int}}
  Message:
    count: 10M
    fields: {id: uuid, at: {type: timestamp, monotonic: true}, text: {type: string, size: 1400, max_size: 1400}}
relationships:
  - {kind: one-to-many, from: Room.messages, to: Message.room, largest: 1%}
reads:
  latest: {from: Message, where: [room.id = :room], order_by: [at desc], limit: 10, rate: 1200, peak: 5}
writes:
  post: {insert: Message, rate: 100k/day, peak: 864}
";

const LAYOUT: &str = "
  - {name: room, entity: Room, role: home, partition_key: [id]}
  - {name: message, entity: Message, role: home, partition_key: [room.id], sort_key: [at, id]}
";

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 0.005, "{actual} is not {expected}");
}

fn forecast(design: &Design, quantity: Quantity) -> Option<&Forecast> {
    design.forecasts.iter().find(|forecast| forecast.quantity == quantity)
}

fn cluster(design: &Design) -> &Cluster {
    design.totals.cluster.as_ref().unwrap()
}

#[test]
fn the_busiest_key_is_counted_in_calls_bytes_and_units() {
    let design = evaluate::<Dynamo>(CHAT, LAYOUT).unwrap();
    let (heat, item) = (design.structures[1].hottest, design.structures[1].record_bytes.avg);
    assert_eq!((heat.reads_per_s, heat.writes_per_s), (60.0, 10.0));
    // Ten items of about 1.6 KB are four blocks, at half a unit each; one takes two write units.
    assert_eq!((heat.read_units_per_s, heat.write_units_per_s), (120.0, 20.0));
    assert_near(heat.read_bytes_per_s, 600.0 * item);
    assert_near(heat.write_bytes_per_s, 10.0 * item);
    assert!(!design.structures[1].rising_key);
    assert!(evaluate::<Dynamo>(CHAT, &LAYOUT.replace("[room.id]", "[day(at)]")).unwrap().structures[1].rising_key);
}

#[test]
fn the_read_before_a_patch_is_provisioned_for() {
    let model = CHAT.replace("largest: 1%", "max: 20k, owned: true").replace("size: 1400, max_size: 1400", "size: 1");
    let layout = "
  - {name: room, entity: Room, role: home, partition_key: [id],
     embeds: [{path: messages, role: home, sort_key: [id]}]}";
    let design = evaluate::<Dynamo>(&model, layout).unwrap();
    let by_pattern: f64 = design.patterns().map(|plan| plan.peak_calls_per_s * plan.read_units.unwrap()).sum();
    assert!(design.writes[0].read_units > Some(0.0));
    assert_near(design.totals.bill.unwrap().capacity[0].peak_read_units, by_pattern);
}

#[test]
fn a_partition_reaches_its_limit_when_its_share_of_the_growth_fills_it() {
    // A count is for the horizon, when there are 119.5M messages.
    for largest in ["1%", "1.195M"] {
        let design = evaluate::<Cassandra>(&CHAT.replace("1%", largest), LAYOUT).unwrap();
        let rows = forecast(&design, Quantity::PartitionRecords).unwrap();
        assert_eq!((rows.today, rows.at_horizon, rows.limit, rows.days_left), (1e5, 1.195e6, 1e6, Some(900.0)));
        // It is past 100 MB today.
        assert_eq!(design.forecasts[0].quantity, Quantity::PartitionBytes);
        assert_eq!([design.forecasts[0].when(), rows.when()], ["already", "in 2.5 years"]);
        assert_near(design.totals.bytes_today, design.totals.bytes * 10.0 / 119.5);
    }
}

#[test]
fn a_forecast_agrees_with_a_design_for_that_day() {
    let on_redis = |horizon: f64| {
        evaluate::<Redis>(&format!("{CHAT}horizon: {horizon}d\ntargets: {{redis: {{memory: 50GB}}}}"), LAYOUT).unwrap()
    };
    for (quantity, rule) in [(Quantity::PartitionBytes, "partition-too-large"), (Quantity::NodeBytes, "out-of-memory")]
    {
        let days = forecast(&on_redis(30.0), quantity).unwrap().days_left.unwrap();
        let is_reported = |days| on_redis(days).findings.iter().any(|finding| finding.rule == rule);
        assert_eq!([days * 0.99, days * 1.01].map(is_reported), [false, true], "{rule} in {days} days");
    }
}

#[test]
fn a_retention_or_a_time_bucket_ends_the_growth() {
    let keeping = |keep: &str| {
        let model = CHAT.replace("count: 10M", &format!("count: 10M\n    retention: {{field: at, keep: {keep}}}"));
        forecast(&evaluate::<Cassandra>(&model, LAYOUT).unwrap(), Quantity::PartitionRecords).map(|rows| rows.days_left)
    };
    // Today's 100k rows become 1.9M over 1,900 days, and 900k over 900.
    assert_eq!(["1900d", "900d", "100d"].map(keeping), [Some(Some(950.0)), Some(None), None]);
    let bucketed = evaluate::<Cassandra>(CHAT, &LAYOUT.replace("[room.id]", "[room.id, month(at)]")).unwrap();
    assert_eq!(bucketed.forecasts.iter().map(|forecast| forecast.quantity).collect::<Vec<_>>(), [Quantity::NodeBytes]);
}

#[test]
fn an_unbounded_embed_reaches_the_record_limit() {
    let layout = "
  - {name: room, entity: Room, role: home, sort_key: [id], embeds: [{path: messages, sort_key: [id]}]}
  - {name: message, entity: Message, role: home, sort_key: [id]}";
    let design = evaluate::<Mongo>(CHAT, layout).unwrap();
    let record = forecast(&design, Quantity::RecordBytes).unwrap();
    assert_eq!((record.limit, record.at_horizon), (16.0 * 1024.0 * 1024.0, design.structures[0].record_bytes.max));
    let later = format!("{CHAT}horizon: {}d", record.days_left.unwrap());
    assert_near(evaluate::<Mongo>(&later, layout).unwrap().structures[0].record_bytes.max, record.limit);
}

#[test]
fn cassandras_replicas_all_write_and_share_the_reads() {
    let design = evaluate::<Cassandra>(&CHAT.replace("limit: 10", "limit: 1"), LAYOUT).unwrap();
    let (cluster, bytes) = (cluster(&design), design.totals.bytes);
    // The busiest room is on three of the six nodes, and the other 99% is spread evenly.
    assert_near(cluster.busiest_node.writes_per_s, 10.0 + 990.0 * 3.0 / 6.0);
    assert_near(cluster.busiest_node.reads_per_s, 60.0 / 3.0 + 5940.0 / 6.0);
    assert_near(cluster.busiest_node.bytes, bytes * (0.01 + 0.99 * 3.0 / 6.0));
    assert_near(cluster.disk_bytes.unwrap(), 3.0 * bytes);
    assert_eq!((cluster.nodes_needed, cluster.limited_by), (3, None));

    let longer = evaluate::<Cassandra>(CHAT, LAYOUT).unwrap().totals.cluster.unwrap();
    assert!(longer.busiest_node.reads_per_s > 1.05 * cluster.busiest_node.reads_per_s, "further rows are work too");

    let strong = CHAT.replace("limit: 10", "limit: 1, consistency: strong") + "targets: {cassandra: {node_reads: 1k}}";
    let strong = evaluate::<Cassandra>(&strong, LAYOUT).unwrap().totals.cluster.unwrap();
    // Each read asks two nodes, and 11,880 of those fill the 660 that a node has left 18 times.
    assert_near(strong.busiest_node.reads_per_s, 2.0 * cluster.busiest_node.reads_per_s);
    assert_eq!((strong.nodes_needed, strong.limited_by), (18, Some(Resource::Reads)));
}

#[test]
fn replicas_multiply_the_servers_and_a_redis_cluster_has_three_primaries() {
    let redis = evaluate::<Redis>(&format!("{CHAT}targets: {{redis: {{memory: 200GB}}}}"), LAYOUT).unwrap();
    assert!((140e9..280e9).contains(&redis.totals.bytes), "two nodes would do");
    assert_eq!((cluster(&redis).nodes_needed, cluster(&redis).servers_needed), (3, 6));
    assert_near(cluster(&redis).memory_bytes.unwrap(), 2.0 * redis.totals.bytes);

    let layout =
        LAYOUT.replace("partition_key: [room.id], sort_key: [", "sort_key: [room.id, ").replace("partition", "sort");
    let mongo = evaluate::<Mongo>(&format!("{CHAT}targets: {{mongo: {{shard_writes: 300}}}}"), &layout).unwrap();
    // 1,000 writes a second, at 210 a shard.
    assert_eq!((cluster(&mongo).nodes_needed, cluster(&mongo).servers_needed), (5, 15));
    assert_near(cluster(&mongo).disk_bytes.unwrap(), 3.0 * mongo.totals.bytes);
    let documents: f64 = mongo.structures[..2].iter().map(|held| held.records * held.record_bytes.avg).sum();
    assert!((cluster(&mongo).memory_bytes.unwrap() / (3.0 * (mongo.totals.bytes - documents)) - 1.0).abs() < 0.05);
}

#[test]
fn a_read_crosses_tombstones_as_dense_as_the_deletes_of_the_grace_period() {
    let deleting =
        format!("{CHAT}  remove: {{delete: Message, where: [room.id = :r, at = :at, id = :id], rate: 100k/day}}\n");
    let crossed = |options: &str| {
        let design = evaluate::<Cassandra>(&format!("{deleting}targets: {{cassandra: {options}}}"), LAYOUT).unwrap();
        pattern(&design, "latest").tombstones
    };
    // Ten days of deletes are a tenth of the rows.
    assert_eq!(crossed("{}"), Some(Spread { avg: 1.0, max: 10_000.0 }));
    assert_eq!(crossed("{gc_grace: 1d}"), Some(Spread { avg: 0.1, max: 1000.0 }));
    assert_eq!(evaluate::<Cassandra>(CHAT, LAYOUT).unwrap().reads[0].tombstones, None);
}

#[test]
fn the_schema_has_the_grace_period_that_tombstones_are_counted_with() {
    let tables_with = |options: &str| {
        let yaml = format!("{CHAT}targets: {{cassandra: {options}}}");
        let layout = evaluate::<Cassandra>(&yaml, LAYOUT).unwrap().layout().unwrap();
        let files = Designer::<Cassandra>::new().artifacts(&model(&yaml), &layout).unwrap();
        files[0].text.matches("gc_grace_seconds = 86400").count()
    };
    assert_eq!([tables_with("{gc_grace: 1d}"), tables_with("{}")], [2, 0]);
}

#[test]
fn a_node_that_bears_nothing_is_refused() {
    let options =
        format!("{CHAT}targets: {{cassandra: {{node_bytes: 0}}, mongo: {{replication: 0}}, redis: {{node_reads: 0}}}}");
    let refusals = [evaluate::<Cassandra>, evaluate::<Mongo>, evaluate::<Redis>]
        .map(|on| on(&options, LAYOUT).unwrap_err().to_string());
    assert_eq!(
        refusals,
        ["node_bytes", "replication", "node_reads"].map(|name| format!("option `{name}` must be at least 1"))
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_nodes_needed_bear_the_load_if_its_busiest_key_fits(divided in 0.0..1e6, key in 0.0..700.0) {
        let load = |writes_per_s| NodeLoad { writes_per_s, ..NodeLoad::default() };
        let most = NodeLoad { bytes: 1.0, reads_per_s: 1.0, writes_per_s: 1000.0 };
        let on = |nodes: u64| Cluster::new(nodes as u32, 1, load(divided), load(key), most);
        let needed = on(1).nodes_needed;
        prop_assert!(on(needed).utilization(Resource::Writes) <= 1.0);
        prop_assert!(needed == 1 || on(needed - 1).utilization(Resource::Writes) >= 0.7);
    }
}

#[test]
fn the_busiest_authors_posts_reach_the_most_followers() {
    let feed = "
entities:
  Author: {count: 1k, fields: {id: int}}
  Reader: {count: 5k, fields: {id: int}}
  Post: {count: 100k, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Author.posts, to: Post.author, largest: 10k}
  - {kind: many-to-many, from: Author.followers, to: Reader.follows, avg: 10, largest: 500}
reads:
  feed: {from: Post, where: [author.followers.id = :me], limit: 10, rate: 1}
";
    let layout = "
  - {name: author, entity: Author, role: home, partition_key: [id]}
  - {name: reader, entity: Reader, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id]}
  - {name: follow, entity: Author, role: home, partition_key: [id], sort_key: [followers.id]}
  - {name: feed, entity: Post, partition_key: [author.followers.id], sort_key: [id]}
";
    let design = evaluate::<Cassandra>(feed, layout).unwrap();
    let rows = design.structures.iter().find(|structure| structure.name == "feed").unwrap().records;
    assert_near(rows, 10_000.0 * 500.0 + 90_000.0 * 9_500.0 / 999.0);
}
