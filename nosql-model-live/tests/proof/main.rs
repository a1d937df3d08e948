//! Whole designs on the real engines: their answers, their races, and faults that `verify` must catch.
#![cfg(feature = "verify")]

mod designs;
mod estimates;
mod faults;
mod load;
mod memory;
#[cfg(feature = "data")]
mod moving;
mod races;
mod safety;
#[cfg(feature = "data")]
mod sources;
#[cfg(feature = "data")]
mod surveys;

use std::ops::ControlFlow;

use nosql_model_core::backend::Backend;
use nosql_model_core::layout::Layout;
use nosql_model_core::{Designer, Model, Modeler};
use nosql_model_live::Driver;
use nosql_model_live::verify::{Options, Report, verify};

/// A server, and the target's options that suit it.
struct Server {
    url: String,
    options: Option<serde_json::Value>,
    /// The races that the engine can't rule out, each with the rule that has to say so.
    admits: &'static [(&'static str, &'static str)],
}

impl Server {
    fn designer<B: Backend>(&self) -> Designer<B> {
        match &self.options {
            Some(options) => Designer::new().options(serde_json::from_value(options.clone()).unwrap()),
            None => Designer::new(),
        }
    }

    fn layout<B: Backend>(&self, model: &Model) -> Layout<B::Binding> {
        self.designer::<B>().design(model).unwrap().layout().unwrap()
    }

    /// A layout from each structure's settings, the key parts that it is looked up by, and those that order it.
    fn keyed<B: Backend>(&self, structures: &[(&str, &str, &str)]) -> Layout<B::Binding> {
        let unpartitioned = B::new(Default::default()).unwrap().profile().capabilities.unpartitioned;
        let spell = |(settings, equal, order): &(&str, &str, &str)| match unpartitioned {
            true => format!("- {{{settings}, sort_key: [{equal}, {order}]}}\n"),
            false => format!("- {{{settings}, partition_key: [{equal}], sort_key: [{order}]}}\n"),
        };
        let structures: String = structures.iter().map(spell).collect();
        serde_saphyr::from_str(&format!("version: 1\nstructures:\n{structures}")).unwrap()
    }

    fn verify<D: Driver>(
        &self,
        model: &Model,
        layout: &Layout<<D::Backend as Backend>::Binding>,
        options: &Options,
    ) -> Report {
        let result = verify::<D>(&self.designer(), model, layout, &self.url, options, |_| ControlFlow::Continue(()));
        result.unwrap_or_else(|error| panic!("{}: {error}", model.name()))
    }
}

fn sized(records: usize, rounds: usize) -> Options {
    let mut options = Options::default();
    (options.records, options.rounds, options.sample) = (records, rounds, 0);
    options
}

/// The same tests for each server.
macro_rules! suite {
    (@keeping $driver:ty $(, $module:ident::$test:ident)*) => {
        suite!(@tests [#[cfg(feature = "data")] #[ignore = "needs an engine"]] $driver:
            moving::a_migration_resumes_and_spares_other_data,
            moving::an_audit_finds_drift_and_mends_it,
            surveys::a_loaded_store_is_imported_back
            $(, $module::$test)*
        );
    };
    ($(#[$attribute:meta])* $driver:ty, $url:expr, $options:expr, $admits:expr) => {
        pub fn server() -> crate::Server {
            crate::Server { url: $url.expect("a variable names the server"), options: $options, admits: $admits }
        }

        suite!(@tests [$(#[$attribute])*] $driver:
            designs::shipped_models_answer_rightly,
            designs::the_techniques_answer_rightly,
            designs::random_models_answer_rightly,
            designs::counters_answer_rightly,
            faults::a_dropped_copy_update_is_caught,
            faults::a_wrong_range_bound_is_caught,
            faults::an_index_that_is_never_written_is_caught,
            load::calls_follow_the_rates_and_their_work_is_counted,
            races::one_insert_of_a_unique_value_wins,
            races::no_increment_is_lost,
            races::no_increment_of_a_sharded_counter_is_lost,
            races::a_requirement_never_oversells,
            races::an_indexed_field_leaves_no_wrong_row,
            races::a_failed_atomic_write_leaves_nothing
        );
    };
    (@tests $attributes:tt $driver:ty: $($module:ident::$test:ident),*) => {
        $(suite!(@test $attributes $driver: $module::$test);)*
    };
    (@test [$($attribute:tt)*] $driver:ty: $module:ident::$test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            crate::$module::$test::<$driver>(&server());
        }
    };
}

mod in_memory {
    use crate::memory::{MemoryDriver, URL};

    suite!(MemoryDriver, Some(URL.to_owned()), None, &[]);

    #[test]
    fn streamed_copies_follow() {
        crate::faults::streamed_copies_follow::<MemoryDriver>(&server());
    }

    #[test]
    fn a_route_comes_back_over_a_new_link() {
        crate::designs::a_route_comes_back_over_a_new_link::<MemoryDriver>(&server());
    }

    #[test]
    fn estimates_meet_their_targets() {
        crate::estimates::estimates_meet_their_targets::<MemoryDriver>(&server(), &[]);
    }
}

#[cfg(feature = "mongo")]
mod mongo {
    use nosql_model_live::mongo::MongoDriver;

    suite!(
        #[ignore = "needs an engine"]
        MongoDriver,
        std::env::var("NOSQL_MODEL_MONGO_URL"),
        None,
        &[]
    );
    suite!(@keeping MongoDriver, moving::a_shop_survives_three_changes, designs::the_conformance_suite_passes);

    #[test]
    #[ignore = "needs an engine"]
    fn streamed_copies_follow() {
        crate::faults::streamed_copies_follow::<MongoDriver>(&server());
    }

    #[test]
    #[ignore = "needs an engine"]
    fn a_missing_index_is_caught() {
        crate::faults::a_missing_index_is_caught(&server());
    }

    #[test]
    #[ignore = "needs an engine"]
    fn estimates_meet_their_targets() {
        use nosql_model_live::Quantity;

        crate::estimates::estimates_meet_their_targets::<MongoDriver>(
            &server(),
            &[Quantity::RecordBytes, Quantity::IndexBytes],
        );
    }
}

#[cfg(feature = "mongo")]
mod mongo_sharded {
    suite!(
        #[ignore = "needs an engine"]
        nosql_model_live::mongo::MongoDriver,
        std::env::var("NOSQL_MODEL_MONGO_SHARDED_URL"),
        Some(serde_json::json!({"shards": 2})),
        &[]
    );
    suite!(@keeping nosql_model_live::mongo::MongoDriver);
}

#[cfg(feature = "dynamo")]
mod dynamo {
    use nosql_model_live::dynamo::DynamoDriver;

    suite!(
        #[ignore = "needs an engine"]
        DynamoDriver,
        std::env::var("NOSQL_MODEL_DYNAMO_URL"),
        None,
        &[]
    );
    suite!(@keeping DynamoDriver, moving::a_shop_survives_three_changes, designs::the_conformance_suite_passes);

    #[test]
    #[ignore = "needs an engine"]
    fn streamed_copies_follow() {
        crate::faults::streamed_copies_follow::<DynamoDriver>(&server());
    }

    #[test]
    #[ignore = "needs an engine"]
    fn estimates_meet_their_targets() {
        use nosql_model_live::Quantity;

        crate::estimates::estimates_meet_their_targets::<DynamoDriver>(
            &server(),
            &[Quantity::RecordBytes, Quantity::ReadUnits, Quantity::WriteUnits],
        );
    }
}

#[cfg(feature = "cassandra")]
mod cassandra {
    suite!(
        #[ignore = "needs an engine"]
        nosql_model_live::cassandra::CassandraDriver,
        std::env::var("NOSQL_MODEL_CASSANDRA_URL"),
        None,
        &[("order", "atomicity")]
    );
    suite!(@keeping nosql_model_live::cassandra::CassandraDriver, moving::a_shop_survives_three_changes, designs::the_conformance_suite_passes);

    #[test]
    #[ignore = "needs an engine"]
    fn estimates_meet_their_targets() {
        use nosql_model_live::Quantity;

        crate::estimates::estimates_meet_their_targets::<nosql_model_live::cassandra::CassandraDriver>(
            &server(),
            &[Quantity::TableBytes, Quantity::PartitionBytes],
        );
    }

    /// Left to its defaults, Cassandra never compacts a file of over 50 MB with a small one.
    #[test]
    #[ignore = "needs an engine"]
    fn a_table_of_60_mb_is_measured() {
        use nosql_model_live::cassandra::CassandraDriver;

        let text = "
entities: {Page: {count: 1M, fields: {id: int, text: {type: string, size: 60KB, max_size: 100KB}}}}
reads: {page: {from: Page, where: [id = :id], rate: 1}}";
        let (server, model) = (server(), nosql_model_core::Model::from_yaml(text).unwrap());
        let mut options = crate::sized(1, 1);
        options.sample = 1000;
        let layout = server.layout::<nosql_model_cassandra::Cassandra>(&model);
        let report = server.verify::<CassandraDriver>(&model, &layout, &options);
        let table = report.estimates.iter().find(|found| found.quantity == nosql_model_live::Quantity::TableBytes);
        assert!(table.is_some_and(|table| table.measured > 55e6 && table.is_close()), "{report}");
    }
}

#[cfg(feature = "redis")]
mod redis {
    suite!(
        #[ignore = "needs an engine"]
        nosql_model_live::redis::RedisDriver,
        std::env::var("NOSQL_MODEL_REDIS_URL"),
        None,
        &[]
    );
    suite!(@keeping nosql_model_live::redis::RedisDriver, moving::a_shop_survives_three_changes, designs::the_conformance_suite_passes);

    #[test]
    #[ignore = "needs an engine"]
    fn estimates_meet_their_targets() {
        use nosql_model_live::Quantity;

        crate::estimates::estimates_meet_their_targets::<nosql_model_live::redis::RedisDriver>(
            &server(),
            &[Quantity::MemoryBytes],
        );
    }
}

#[cfg(feature = "redis")]
mod redis_cluster {
    suite!(
        #[ignore = "needs an engine"]
        nosql_model_live::redis::RedisDriver,
        std::env::var("NOSQL_MODEL_REDIS_CLUSTER_URL"),
        Some(serde_json::json!({"nodes": 3})),
        &[("order", "atomicity")]
    );
    suite!(@keeping nosql_model_live::redis::RedisDriver);
}
