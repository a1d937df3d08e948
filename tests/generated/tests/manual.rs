//! The manual's examples compile and run, and the names that the first release's manual shows are still there.
#![allow(dead_code, unused_imports, unused_variables, reason = "an example shows a step, and stops")]

use std::sync::LazyLock;

use nosql_model::layout::LayoutFile;
use nosql_model::{Cassandra, Designer, Model, Modeler, compare, report};

const SCHEMA: &str = "CREATE TABLE orders (
    buyer uuid, placed_at timestamp, id uuid, total decimal, PRIMARY KEY (buyer, placed_at, id));";

/// The README's model, once the files that the examples open are in the working directory.
static SHOP: LazyLock<Model> = LazyLock::new(|| {
    let shop = include_str!("../../../README.md").split_once("```yaml").unwrap().1.split_once("```").unwrap().0;
    std::env::set_current_dir(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write("shop.yaml", shop).unwrap();
    std::fs::write("schema.cql", SCHEMA).unwrap();
    Model::from_file("shop.yaml").unwrap()
});

macro_rules! example {
    ($name:ident, $model:ident, $code:block) => {
        #[test]
        fn $name() -> Result<(), Box<dyn std::error::Error>> {
            let $model = SHOP.clone();
            $code;
            Ok(())
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/manual.rs"));

/// Those that neither an example nor generated code uses.
fn released_names() {
    use nosql_model::backend::{Backend, Codec, Engine};
    use nosql_model::runtime::{Client, Exchange, ExecutionError, FromValue, Transport};
    use nosql_model::{Deployment, Design, Redis, policy, redis::RedisCodec, rule::Rule, value::Value};
    use nosql_model_core::testing::{check_answers, check_modeler, check_store, models};
    use policy::{CostPolicy, DenormalizationPolicy, EmbeddingPolicy};

    let _ = (Model::builder("shop"), Model::json_schema, Model::to_json, Design::artifacts, Design::set_beside);
    let _ = (Designer::<Redis>::deploy, Designer::<Redis>::redesign, Designer::<Redis>::rollout);
    let _ = (Designer::<Redis>::artifacts, Designer::<Redis>::boxed, Designer::<Redis>::evaluate);
    let _ = (Designer::<Redis>::profile, Deployment::<Redis>::samples, Deployment::<Redis>::has_saved_plans);
    let _ = (Redis::new, Redis::bind, Redis::codec, Redis::profile, Redis::size, report::Report::artifacts);
    let _ = (RedisCodec::encode, RedisCodec::decode, RedisCodec::placement, Value::Unbound, ExecutionError::Store);
    let _ = Client::<Redis, nosql_model::runtime::InMemory>::with_worker;
    #[cfg(feature = "live")]
    {
        use nosql_model_live::data::{audit, run_step};
        use nosql_model_live::verify::{Options, rehearse, verify};
        use nosql_model_live::{Driver, Worker, load::load, source};

        let _ = (Options::default().now, Worker::new, Worker::position);
    }
}
