//! The search against every layout that its candidates allow.

use nosql_model_cassandra::Cassandra;
use nosql_model_core::Model;
use nosql_model_core::backend::{Backend, Engine};
use nosql_model_core::testing::{Enumeration, enumerate, model_yaml};
use nosql_model_dynamo::Dynamo;
use nosql_model_mongo::Mongo;
use nosql_model_redis::Redis;

fn enumerations(seeds: std::ops::Range<u64>, most: usize) -> Vec<(String, Enumeration)> {
    fn engine<B: Backend + 'static>() -> (&'static str, Box<dyn Engine>) {
        (B::TARGET, Box::new(B::new(Default::default()).unwrap()))
    }
    let engines = [engine::<Mongo>(), engine::<Dynamo>(), engine::<Cassandra>(), engine::<Redis>()];
    let mut all = Vec::new();
    for seed in seeds {
        let model = Model::from_yaml(&model_yaml(seed)).unwrap();
        for (target, engine) in &engines {
            all.extend(enumerate(&model, &**engine, most).map(|found| (format!("seed {seed} on {target}"), found)));
        }
    }
    for (case, found) in &all {
        assert!((found.found / found.replanned - 1.0).abs() < 1e-9, "{case}: a plan was stale: {found:?}");
        assert!(found.lower_bound <= found.cheapest, "{case}: the bound is untrue: {found:?}");
    }
    all
}

#[test]
fn it_finds_the_optimum_and_no_layout_beats_the_lower_bound() {
    let all = enumerations(0..90, 200);
    assert!(all.len() >= 20 && all.iter().any(|(_, found)| found.layouts > 100));
    for (case, found) in all {
        // The search takes no step that gains less than a billionth, and a few of those can add up.
        let better = found.better.filter(|better| !(0.0..1e-8).contains(&(1.0 - better / found.found)));
        assert_eq!(better, None, "{case}: {found:?}");
    }
}
