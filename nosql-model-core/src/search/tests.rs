use super::{Kept, search};
use crate::estimate::Statistics;
use crate::model::{ByteSize, Model};
use crate::planner::Planner;
use crate::planner::policy::{DefaultPolicy, Policies};
use crate::planner::tests::PlainEngine;

/// The partition key of each structure of readings.
fn keys(engine: &PlainEngine, reads: &str) -> Vec<Vec<String>> {
    let model = Model::from_yaml(&format!(
        "entities:
  Sensor: {{count: 100, fields: {{id: int}}}}
  Reading: {{count: 100M, fields: {{id: uuid, at: {{type: timestamp, monotonic: true}}}}}}
relationships: [{{kind: one-to-many, from: Sensor.readings, to: Reading.sensor, largest: 2%}}]
writes: {{record: {{insert: Reading, rate: 3/s}}}}
reads: {{{reads}}}"
    ))
    .unwrap();
    let statistics = Statistics::new(&model);
    let planner = Planner::new(&statistics, engine, &DefaultPolicy).allowing_scans();
    let (layout, _) = search::<()>(&planner, &Policies::default(), &Kept::default()).unwrap();
    layout
        .structures
        .into_iter()
        .filter(|held| held.entity == "Reading" && held.totals.is_none())
        .map(|held| held.partition_key)
        .collect()
}

const RECENT: &str = "recent: {from: Reading, where: [sensor.id = :s, at between :a and :b], window: 1h, rate: 10}";

#[test]
fn a_home_takes_the_key_of_its_only_read() {
    let mut engine = PlainEngine::default();
    engine.0.limits.partition_bytes = ByteSize::from_bytes(1e12);
    assert_eq!(keys(&engine, RECENT), [["sensor.id"]]);
}

#[test]
fn a_partition_that_would_pass_its_limit_gets_the_widest_bucket_that_fits() {
    // The busiest sensor has about 5,200 readings a day, and a partition is split at 70% of its limit.
    for (limit, bucket) in [(150e6, "year(at)"), (20e6, "month(at)"), (1e6, "day(at)")] {
        let mut engine = PlainEngine::default();
        engine.0.limits.partition_bytes = ByteSize::from_bytes(limit);
        assert_eq!(keys(&engine, RECENT), [["sensor.id", bucket]]);
    }
}
