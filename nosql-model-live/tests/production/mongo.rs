//! MongoDB's elections, lost replies and oplog.

use mongodb::bson::{Document, doc};
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::runtime::Client;
use nosql_model_live::Worker;
use nosql_model_live::mongo::{MongoDriver, MongoTransport};
use nosql_model_mongo::Mongo;

use crate::place::{COUNTERS, OwnServer, Place, apply, block_on, counter, deploy, hit, hits, url};
use crate::proxy::Lossy;
use crate::rollouts::{order, without_a_ledger};
use crate::{loss, worker};

async fn client(place: &Place<MongoDriver>, url: &str) -> Client<Mongo, MongoTransport> {
    let database = mongodb::Client::with_uri_str(url).await.unwrap().database(&place.sandbox.name);
    Client::new(place.deployment.clone(), MongoTransport::new(database))
}

/// Does something, during which the first of these commands fails as `how` says.
async fn failing<T>(url: &str, commands: &[&str], mut how: Document, work: impl Future<Output = T>) -> T {
    let admin = mongodb::Client::with_uri_str(url).await.unwrap().database("admin");
    how.insert("failCommands", commands);
    let set = async |mode: mongodb::bson::Bson, data: Document| {
        let reply = admin.run_command(doc! { "configureFailPoint": "failCommand", "mode": mode, "data": data }).await;
        reply.unwrap().get("count").and_then(|count| count.as_i64().or(count.as_i32().map(i64::from))).unwrap()
    };
    let (before, result) = (set(doc! { "times": 1 }.into(), how).await, work.await);
    assert_eq!(set("off".into(), doc! {}).await, before + 1, "{commands:?} did not fail");
    result
}

#[test]
#[ignore = "needs an engine"]
fn an_election_fails_no_call_and_doubles_no_write() {
    let server = OwnServer::start("mongo", &[]);
    let url = &server.url;
    let [counters, orders] =
        [COUNTERS, loss!("rollout/new.yaml")].map(|yaml| Place::<MongoDriver>::new(url, deploy(yaml)));
    block_on(async {
        // A direct connection would wait for no primary.
        let set = url.replace("directConnection=true", "replicaSet=mongo");
        let (counters, orders) = (client(&counters, &set).await, client(&orders, &set).await);
        let stepped_down = || doc! { "errorCode": 10107, "errorLabels": ["RetryableWriteError"] };
        // The write is made, and then its primary says that it is one no longer.
        let unconfirmed = || doc! { "writeConcernError": { "code": 189, "errmsg": "on cue" }, "errorLabels": ["RetryableWriteError"] };
        failing(url, &["find"], doc! { "errorCode": 11602 }, counters.check()).await.unwrap();
        failing(url, &["insert"], unconfirmed(), apply(&counters, "create", counter(1))).await;
        for how in [stepped_down(), unconfirmed(), doc! { "closeConnection": true }] {
            failing(url, &["update"], how, apply(&counters, "hit", hit(1))).await;
        }
        assert_eq!(failing(url, &["find"], doc! { "closeConnection": true }, hits(&counters, 1)).await, 3.into());
        failing(url, &["update"], doc! { "errorCode": 10107 }, apply(&orders, "place", order(1))).await;
        failing(url, &["commitTransaction"], unconfirmed(), apply(&orders, "place", order(2))).await;

        let admin = mongodb::Client::with_uri_str(url).await.unwrap().database("admin");
        admin.run_command(doc! { "replSetStepDown": 1, "force": true }).await.unwrap();
        apply(&counters, "hit", hit(1)).await;
        assert_eq!(hits(&counters, 1).await, 4.into());
    });
}

#[test]
#[ignore = "needs an engine"]
fn a_write_whose_reply_is_lost_applies_once() {
    let (url, proxy) = (url("mongo"), Lossy::before(&url("mongo")));
    let place = Place::<MongoDriver>::new(&url, deploy(COUNTERS));
    block_on(async {
        let client = client(&place, &proxy.url).await;
        proxy.losing("documents", apply(&client, "create", counter(1))).await;
        proxy.losing("$inc", apply(&client, "hit", hit(1))).await;
        assert_eq!(hits(&client, 1).await, 1.into());
        assert_eq!(client.write("create", &counter(1)).await.unwrap(), Outcome::Duplicate);
        proxy.losing("deletes", apply(&client, "remove", Call::new().value("id", 1))).await;
    });
}

#[test]
#[ignore = "needs an engine"]
fn the_worker_runs_on_the_applications_client_and_outlives_the_oplog() {
    let server = OwnServer::start("mongo", &[]);
    let place = without_a_ledger::<MongoDriver>(&server.url, worker::streamed());
    block_on(async {
        let (client, mut first) = (client(&place, &server.url).await.with_worker(), Worker::new());
        worker::publish(&client).await;
        worker::rename(&client, "before the worker").await;
        assert_eq!(
            (first.drain_client(&client).await.unwrap(), worker::byline(&client).await),
            (3, "before the worker".into())
        );

        worker::rename(&client, "second").await;
        let mut second = Worker::resume(first.position().unwrap());
        assert_eq!((second.drain_client(&client).await.unwrap(), worker::byline(&client).await), (1, "second".into()));
        assert_eq!(second.drain_client(&client).await.unwrap(), 0);

        worker::rename(&client, "third").await;
        let refreshed =
            failing(&server.url, &["aggregate"], doc! { "errorCode": 286 }, second.drain_client(&client)).await;
        assert_eq!((refreshed.unwrap(), worker::byline(&client).await), (3, "third".into()));
    });
}
