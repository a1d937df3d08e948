//! What production does to the tools and drivers: repeats, kills, odd values, failing servers and TLS.

mod cassandra;
mod dynamo;
mod forms;
mod ledger;
mod mongo;
mod place;
mod proxy;
mod queues;
mod races;
mod redis;
mod repairs;
mod resharding;
mod rollouts;
mod tls;
mod values;
mod worker;

/// A file of `tests/losses`.
macro_rules! loss {
    ($file:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/losses/", $file))
    };
}
use loss;

/// Each of these generic tests, on the four engines.
macro_rules! on_each_engine {
    ($($test:ident),*) => {
        crate::on_each_engine!(@on mongo, MongoDriver: $($test),*);
        crate::on_each_engine!(@on dynamo, DynamoDriver: $($test),*);
        crate::on_each_engine!(@on cassandra, CassandraDriver: $($test),*);
        crate::on_each_engine!(@on redis, RedisDriver: $($test),*);
    };
    (@on $engine:ident, $driver:ident: $($test:ident),*) => {
        mod $engine {$(
            #[test]
            #[ignore = "needs an engine"]
            fn $test() {
                super::$test::<nosql_model_live::$engine::$driver>(&crate::place::url(stringify!($engine)));
            }
        )*}
    };
}
use on_each_engine;
