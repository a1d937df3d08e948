//! The four backends and their variants, each with a store in memory.

use nosql_model_cassandra::Cassandra;
use nosql_model_core::backend::{Backend, Codec};
use nosql_model_core::design::Design;
use nosql_model_core::execute::Executor;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::sample::Samples;
use nosql_model_core::simulation::{Options, Simulation, simulate};
use nosql_model_core::testing::{AnswerOptions, AnswerReport, Mismatch, check_answers, check_backend};
use nosql_model_core::value::Timestamp;
use nosql_model_core::{Designer, Model, Modeler};
use nosql_model_dynamo::Dynamo;
use nosql_model_mongo::Mongo;
use nosql_model_redis::Redis;
use serde_json::json;

/// 2027-01-02, a Saturday: the days before it cross the edges of a week, a month and a year.
pub const NOW: Timestamp = Timestamp::from_millis(1_798_884_000_000);

/// A change to each request on its way to the store.
pub type Tamper<'a> = &'a dyn Fn(&Executor, &mut Request);

pub trait Target {
    fn design(&self, model: &Model) -> Design;
    fn evaluate(&self, model: &Model, design: &Design) -> Design;
    fn executor(&self, model: &Model, design: &Design) -> Executor;
    fn conform(&self, model: &Model, options: AnswerOptions) -> Result<AnswerReport, Mismatch>;
    fn simulate(&self, model: &Model, design: &Design, schedules: usize) -> Simulation;
    /// The samples, which are also printed, to see that they can be.
    fn samples(&self, model: &Model, design: &Design) -> Samples;
    /// Runs the design in memory. The seed also picks whether runs are cut short and expired rows are dropped.
    fn check(
        &self,
        model: &Model,
        design: &Design,
        options: AnswerOptions,
        tamper: Tamper<'_>,
    ) -> Result<AnswerReport, Mismatch>;
}

impl<B: Backend> Target for Designer<B> {
    fn design(&self, model: &Model) -> Design {
        Modeler::design(self, model).unwrap_or_else(|error| panic!("{} on {}: {error}", model.name(), B::TARGET))
    }

    fn evaluate(&self, model: &Model, design: &Design) -> Design {
        Modeler::evaluate(self, model, &design.layout().unwrap()).unwrap()
    }

    fn executor(&self, model: &Model, design: &Design) -> Executor {
        self.deploy(model, &design.layout().unwrap()).unwrap().executor
    }

    fn conform(&self, model: &Model, options: AnswerOptions) -> Result<AnswerReport, Mismatch> {
        check_backend(self, model, options, |loaded| {
            Ok(MemoryStore::for_engine(loaded.executor.schema(), &loaded.backend))
        })
    }

    fn simulate(&self, model: &Model, design: &Design, schedules: usize) -> Simulation {
        let deployment = self.deploy(model, &design.layout().unwrap()).unwrap();
        simulate(&deployment.executor, &deployment.backend, Options::default().schedules(schedules))
    }

    fn samples(&self, model: &Model, design: &Design) -> Samples {
        let deployment = self.deploy(model, &design.layout().unwrap()).unwrap();
        let samples = deployment.samples();
        // DynamoDB also has a Workbench model.
        assert_eq!(
            B::sample_artifacts(&deployment.codec, &samples).unwrap().len(),
            3 + usize::from(B::TARGET == "dynamo")
        );
        samples
    }

    fn check(
        &self,
        model: &Model,
        design: &Design,
        options: AnswerOptions,
        tamper: Tamper<'_>,
    ) -> Result<AnswerReport, Mismatch> {
        let deployment = self.deploy(model, &design.layout().unwrap()).unwrap();
        let executor = &deployment.executor;
        let memory = MemoryStore::for_engine(executor.schema(), &deployment.backend);
        let memory = match options.seed % 3 {
            0 => memory,
            1 => memory.cutting_runs_at(2),
            _ => memory.forgetting_expired(),
        };
        check_answers(executor, &mut Encoding { memory, codec: &deployment.codec, executor, tamper }, options)
    }
}

/// A store in memory that also has the backend encode each request.
struct Encoding<'a, C> {
    memory: MemoryStore,
    codec: &'a C,
    executor: &'a Executor,
    tamper: Tamper<'a>,
}

impl<C: Codec> Store for Encoding<'_, C> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let mut requests = requests.to_vec();
        for request in &mut requests {
            self.codec.encode(request, now)?;
            (self.tamper)(self.executor, request);
        }
        if requests.iter().all(is_void) {
            Ok(vec![Reply::Committed; requests.len()])
        } else {
            self.memory.answer(&requests, now)
        }
    }
}

/// Whether tampering has left nothing of a commit.
fn is_void(request: &Request) -> bool {
    matches!(request, Request::Commit { mutations, .. } if mutations.is_empty())
}

/// The first four have their backends' default options.
pub const NAMES: [&str; 9] = [
    "mongo",
    "dynamo",
    "cassandra",
    "redis",
    "mongo-sharded",
    "dynamo-no-gsis",
    "cassandra-views",
    "redis-cluster",
    "dynamo-tables",
];

fn with<B: Backend + 'static>(options: serde_json::Value) -> Box<dyn Target> {
    Box::new(Designer::<B>::new().options(serde_json::from_value(options).unwrap()))
}

/// With it, a few sample records are more than one commit takes.
pub fn with_small_commits() -> Box<dyn Target> {
    with::<Mongo>(json!({"limits": {"atomic_rows": 4}}))
}

pub fn target(name: &str) -> Box<dyn Target> {
    match name {
        "mongo" => with::<Mongo>(json!({})),
        "mongo-sharded" => with::<Mongo>(json!({"shards": 4})),
        "dynamo" => with::<Dynamo>(json!({})),
        "dynamo-no-gsis" => with::<Dynamo>(json!({"max_gsis": 0})),
        "dynamo-tables" => with::<Dynamo>(json!({"tables": "multiple", "multi_attribute_keys": true})),
        "cassandra" => with::<Cassandra>(json!({})),
        "cassandra-views" => with::<Cassandra>(json!({"materialized_views": true, "sai": false})),
        "redis" => with::<Redis>(json!({})),
        "redis-cluster" => with::<Redis>(json!({"nodes": 6})),
        _ => panic!("no target is called {name}"),
    }
}
