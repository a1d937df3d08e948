use super::{Kept, search};

use crate::model::{ByteSize, Model};
use crate::planner::policy::{CopyCandidate, DenormalizationPolicy, Policies, Verdict};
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
    let (layout, _) = search::<()>(&model, engine, &Policies::default(), &Kept::default()).unwrap();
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

#[test]
fn a_policy_is_asked_in_the_ids_of_the_model_that_it_knows() {
    struct Keeping(Model, std::sync::Mutex<Vec<String>>);
    impl DenormalizationPolicy for Keeping {
        fn judge(&self, CopyCandidate { field, into, .. }: &CopyCandidate<'_>) -> Verdict {
            self.1.lock().unwrap().push(format!("{} into {}", self.0.spell_field(*field), self.0[*into].name));
            Verdict::Allow
        }
    }
    // By size, these entities are in the opposite order to their names.
    let model = Model::from_yaml(
        "entities:
  Author: {count: 100, fields: {id: int, name: string}}
  Post: {count: 1M, fields: {id: uuid, body: string}}
relationships: [{kind: one-to-many, from: Author.posts, to: Post.author}]
reads: {post: {from: Post, where: id = :id, select: [body, author.name], rate: 100}}",
    )
    .unwrap();
    let policy = std::sync::Arc::new(Keeping(model.clone(), Default::default()));
    let policies = Policies { denormalization: policy.clone(), ..Policies::default() };
    search::<()>(&model, &PlainEngine::default(), &policies, &Kept::default()).unwrap();
    let mut asked = policy.1.lock().unwrap().clone();
    asked.dedup();
    assert_eq!(asked, ["Author.name into Post"]);
}
