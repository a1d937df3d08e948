//! Generated code on each real engine, over a client that the application made itself.

#[macro_use]
mod shop;

use nosql_model::Deployment;
use nosql_model_live::{Driver, Sandbox};

/// A schema of its own on a server, which goes when this does.
struct Place<D: Driver> {
    driver: D,
    sandbox: Sandbox,
}

impl<D: Driver> Place<D> {
    fn new(variable: &str, deployment: &Deployment<D::Backend>) -> Self {
        let url = std::env::var(variable).expect("a variable names the server");
        let sandbox = Sandbox::new(url, format!("generated_{}", std::process::id()));
        let mut driver = D::connect(&sandbox, deployment.executor.schema(), &deployment.codec).unwrap();
        driver.create().unwrap();
        Self { driver, sandbox }
    }
}

impl<D: Driver> Drop for Place<D> {
    fn drop(&mut self) {
        self.driver.remove().unwrap();
    }
}

/// As a spawned task, which a server's handler is too.
fn run(task: impl Future<Output = ()> + Send + 'static) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(runtime.spawn(task)).unwrap();
}

mod mongo {
    use mongodb::bson::{Document, doc};
    use nosql_model::mongo::Bson;
    use nosql_model_live::mongo::{MongoDriver, MongoTransport};

    day!(mongo, nosql_model::Mongo);

    #[test]
    #[ignore = "needs an engine"]
    fn a_day_in_the_shop() {
        let place = crate::Place::<MongoDriver>::new("NOSQL_MODEL_MONGO_URL", &deployment().unwrap());
        let sandbox = place.sandbox.clone();
        crate::run(async move {
            let database = mongodb::Client::with_uri_str(&sandbox.url).await.unwrap().database(&sandbox.name);
            let shop = Client::new(MongoTransport::new(database.clone())).unwrap();
            day(&shop).await;
            let key = shop.untyped().deployment().build_key(&ProductKey { sku: "a#1:{x}".into() });
            let Ok(Bson::String(id)) = key else { panic!("{key:?}") };
            assert!(database.collection::<Document>("product").find_one(doc! { "_id": id }).await.unwrap().is_some());
        });
    }
}

mod dynamo {
    use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
    use nosql_model::dynamo::AttributeValue;
    use nosql_model_live::dynamo::{DynamoDriver, DynamoTransport};

    day!(dynamo, nosql_model::Dynamo);

    #[test]
    #[ignore = "needs an engine"]
    fn a_day_in_the_shop() {
        let place = crate::Place::<DynamoDriver>::new("NOSQL_MODEL_DYNAMO_URL", &deployment().unwrap());
        let sandbox = place.sandbox.clone();
        crate::run(async move {
            let config = (aws_sdk_dynamodb::Config::builder().behavior_version(BehaviorVersion::latest()))
                .endpoint_url(&sandbox.url)
                .region(Region::new("us-east-1"))
                .credentials_provider(Credentials::new("dummy", "dummy", None, None, "test"))
                .http_client(aws_smithy_http_client::Builder::new().build_http());
            let client = aws_sdk_dynamodb::Client::from_conf(config.build());
            let shop = Client::new(DynamoTransport::new(client.clone()).prefix(&sandbox.name)).unwrap();
            day(&shop).await;
            let mut get = client.get_item().table_name(format!("{}.shop", sandbox.name));
            for (name, value) in shop.untyped().deployment().build_key(&CustomerKey { id: ANN }).unwrap() {
                let AttributeValue::S(text) = value else { panic!("{name} is no string") };
                get = get.key(name, aws_sdk_dynamodb::types::AttributeValue::S(text));
            }
            assert!(get.send().await.unwrap().item.is_some());
        });
    }
}

mod cassandra {
    use nosql_model_live::cassandra::{CassandraDriver, CassandraTransport};
    use scylla::client::session_builder::SessionBuilder;

    day!(cassandra, nosql_model::Cassandra);

    #[test]
    #[ignore = "needs an engine"]
    fn a_day_in_the_shop() {
        let place = crate::Place::<CassandraDriver>::new("NOSQL_MODEL_CASSANDRA_URL", &deployment().unwrap());
        let sandbox = place.sandbox.clone();
        crate::run(async move {
            let builder = SessionBuilder::new().known_node(sandbox.url.trim_start_matches("cassandra://"));
            let session = std::sync::Arc::new(builder.use_keyspace(&sandbox.name, true).build().await.unwrap());
            let shop = Client::new(CassandraTransport::new(session.clone())).unwrap();
            day(&shop).await;
            let key = shop.untyped().deployment().build_key(&CustomerKey { id: ANN }).unwrap();
            let select = format!("SELECT name FROM customer WHERE {} = {}", key[0].0, key[0].1);
            assert_eq!(session.query_unpaged(select, ()).await.unwrap().into_rows_result().unwrap().rows_num(), 1);
        });
    }
}

mod redis {
    use nosql_model_live::redis::{RedisDriver, RedisTransport};
    use redis::AsyncCommands;

    day!(redis, nosql_model::Redis);

    #[test]
    #[ignore = "needs an engine"]
    fn a_day_in_the_shop() {
        let mut deployment = deployment().unwrap();
        let place = crate::Place::<RedisDriver>::new("NOSQL_MODEL_REDIS_URL", &deployment);
        let url = place.sandbox.url.clone();
        deployment.codec = deployment.codec.in_namespace(&place.sandbox.name).unwrap();
        crate::run(async move {
            let mut connection = redis::Client::open(url).unwrap().get_multiplexed_async_connection().await.unwrap();
            let shop =
                Client::from(nosql_model::runtime::Client::new(deployment, RedisTransport::new(connection.clone())));
            day(&shop).await;
            let key = shop.untyped().deployment().build_key(&CustomerKey { id: ANN }).unwrap();
            assert!(connection.exists::<_, bool>(key.name).await.unwrap());
        });
    }
}
