//! DynamoDB's server errors, throttling, slow builds and streams, as a proxy plays them.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::runtime::Client;
use nosql_model_core::{Designer, Model};
use nosql_model_dynamo::Dynamo;
use nosql_model_live::data::{Progress, audit, run_step};
use nosql_model_live::dynamo::{DynamoDriver, DynamoTransport};
use nosql_model_live::verify::{Options, verify};
use nosql_model_live::{Driver, Sandbox, Worker};
use serde_json::{Value as Json, json};

use crate::place::{
    COUNTERS, Place, apply, block_on, connect, counter, deploy, design, fresh_name, go_on, hit, hits, url,
};
use crate::proxy::{self, Answer, Forward, refusal};
use crate::rollouts::without_a_ledger;
use crate::worker;

fn transport(url: &str) -> DynamoTransport {
    macro_rules! client {
        ($sdk:ident) => {
            $sdk::Client::from_conf(
                ($sdk::Config::builder().behavior_version(BehaviorVersion::latest()).endpoint_url(url))
                    .region(Region::new("us-east-1"))
                    .credentials_provider(Credentials::new("dummy", "dummy", None, None, "test"))
                    .http_client(aws_smithy_http_client::Builder::new().build_http())
                    .build(),
            )
        };
    }
    DynamoTransport::new(client!(aws_sdk_dynamodb)).streams(client!(aws_sdk_dynamodbstreams))
}

/// Of every seven requests, one is throttled, one fails unsent, and one fails after it has been applied.
fn flaky() -> (String, Arc<AtomicUsize>) {
    let seen = Arc::new(AtomicUsize::new(0));
    let counted = seen.clone();
    let url =
        proxy::dynamo(&url("dynamo"), move |_, body, forward| match counted.fetch_add(1, Ordering::Relaxed) % 7 {
            2 => refusal(400, "ProvisionedThroughputExceededException"),
            4 => refusal(500, "InternalServerError"),
            6 => (forward(&body), refusal(500, "InternalServerError")).1,
            _ => forward(&body),
        });
    (url, seen)
}

#[test]
#[ignore = "needs an engine"]
fn a_run_survives_server_errors_with_the_right_answers() {
    let ((url, seen), text) = (flaky(), include_str!("../../../examples/models/blog.yaml"));
    let (model, layout, mut options) =
        (Model::from_yaml(text).unwrap(), design::<Dynamo>(text).layout().unwrap(), Options::default());
    (options.records, options.rounds, options.sample) = (10, 3, 0);
    let report =
        verify::<DynamoDriver>(&Designer::new(), &model, &layout, &url, &options, |_| ControlFlow::Continue(()));
    assert!(report.as_ref().is_ok_and(|report| report.passed()) && seen.load(Ordering::Relaxed) > 100, "{report:?}");
}

#[test]
#[ignore = "needs an engine"]
fn an_increment_is_never_applied_twice() {
    let place = Place::<DynamoDriver>::new(&url("dynamo"), deploy(COUNTERS));
    let (name, flaky) = (&place.sandbox.name, flaky().0);
    let is_cued = Arc::new(AtomicUsize::new(0));
    let cue = is_cued.clone();
    let lossy = proxy::dynamo(&url("dynamo"), move |operation, body, forward| match forward(&body) {
        _ if operation != "GetItem" && cue.swap(0, Ordering::Relaxed) == 1 => refusal(500, "InternalServerError"),
        answer => answer,
    });
    block_on(async {
        let exact = Client::new(place.deployment.clone(), transport(&flaky).prefix(name).exactly_once());
        apply(&exact, "create", counter(1)).await;
        for _ in 0..20 {
            apply(&exact, "hit", hit(1)).await;
        }
        assert_eq!(hits(&exact, 1).await, 20.into());

        let usual = Client::new(place.deployment.clone(), transport(&lossy).prefix(name));
        let after_a_500 = async |write, call| {
            is_cued.store(1, Ordering::Relaxed);
            usual.write(write, &call).await.map_err(|error| error.to_string())
        };
        assert_eq!(after_a_500("relabel", Call::new().value("id", 1).value("label", "b")).await, Ok(Outcome::Applied));
        for (write, call) in [("hit", hit(1)), ("create", counter(2))] {
            assert!(after_a_500(write, call).await.unwrap_err().contains("may have been applied"), "{write}");
        }
        assert_eq!(hits(&usual, 1).await, 21.into());
    });
}

#[test]
#[ignore = "needs an engine"]
fn a_step_waits_for_as_long_as_a_gsi_is_built() {
    let by_label =
        "reads:\n  labelled: {from: Counter, where: [label = :label], select: [id], limit: 10, rate: 100/s}\n";
    let (designer, old) = (Designer::<Dynamo>::new(), design::<Dynamo>(COUNTERS));
    let new = designer.redesign(&Model::from_yaml(&COUNTERS.replace("reads:\n", by_label)).unwrap(), &old).unwrap();
    let (rollout, place) =
        (designer.rollout(&old, &new).unwrap(), Place::<DynamoDriver>::new(&url("dynamo"), deploy(COUNTERS)));
    let looks = AtomicUsize::new(0);
    let slow = proxy::dynamo(&url("dynamo"), move |operation, body, forward| {
        let (status, mut answer) = forward(&body);
        let has_index = operation == "DescribeTable" && answer["Table"]["GlobalSecondaryIndexes"][0].is_object();
        if has_index && looks.fetch_add(1, Ordering::Relaxed) < 6 {
            answer["Table"]["GlobalSecondaryIndexes"][0]["IndexStatus"] = "CREATING".into();
        }
        (status, answer)
    });
    let step = |observe: &mut dyn FnMut(Progress<'_>) -> ControlFlow<()>| {
        run_step::<DynamoDriver>(&rollout, &rollout.steps()[0], &slow, &place.options(), observe)
    };
    assert!(step(&mut |_| ControlFlow::Break(())).unwrap_err().to_string().contains("run it again"));
    let mut waits = 0;
    let report = step(&mut |progress| {
        waits += usize::from(progress.activity == "building");
        ControlFlow::Continue(())
    });
    assert!(!report.unwrap().was_done && waits > 0, "{rollout}");
}

#[test]
#[ignore = "needs an engine"]
fn a_name_finds_the_tables_that_a_scripts_prefix_made() {
    let (url, deployment) = (url("dynamo"), deploy::<Dynamo>(COUNTERS));
    // The last is how the first release took a name that ends in a separator.
    for (made, asked) in [("-", "-"), ("_", "_"), (".", ""), ("_.", "_")] {
        let name = fresh_name();
        let sandbox = Sandbox::new(&url, format!("{name}{made}"));
        let mut place =
            Place { driver: connect::<DynamoDriver>(&sandbox, &deployment), sandbox, deployment: deployment.clone() };
        place.driver.create().unwrap();
        block_on(apply(
            &Client::new(deployment.clone(), transport(&url).table_prefix(&place.sandbox.name)),
            "create",
            counter(1),
        ));
        let mut options = place.options();
        options.name = Some(format!("{name}{asked}"));
        assert_eq!(audit::<DynamoDriver>(&deployment, &url, &options, go_on).unwrap().structures[0].rows, 1, "{made}");
    }
}

/// The emulator's one shard, played as DynamoDB would have it.
#[derive(Default)]
struct Play {
    /// The empty pages still to come.
    empty_pages: usize,
    /// The error of the next request for records.
    error: Option<&'static str>,
    /// How often the shard has split. Only the last is open, and has the records.
    splits: usize,
    /// The shards before this one have been trimmed away.
    oldest: usize,
    real_shard: Json,
}

type Event = fn(&mut Play);

impl Play {
    fn answer(&mut self, operation: &str, mut body: Json, forward: Forward<'_>) -> Answer {
        match operation {
            "DescribeStream" => {
                let (status, mut answer) = forward(&body);
                self.real_shard = answer["StreamDescription"]["Shards"][0]["ShardId"].take();
                let shard = |at: usize| {
                    let (end, parent) =
                        ((at < self.splits).then(|| "9".repeat(30)), at.checked_sub(1).map(|at| format!("shard-{at}")));
                    json!({"ShardId": format!("shard-{at}"), "ParentShardId": parent, "SequenceNumberRange": {"EndingSequenceNumber": end}})
                };
                answer["StreamDescription"]["Shards"] = (self.oldest..=self.splits).map(shard).collect();
                (status, answer)
            }
            "GetShardIterator" => {
                let asked = std::mem::replace(&mut body["ShardId"], self.real_shard.clone());
                let real = forward(&body).1["ShardIterator"].take();
                (200, json!({"ShardIterator": json!([asked, real]).to_string()}))
            }
            "GetRecords" => {
                let [shard, real]: [Json; 2] = serde_json::from_str(body["ShardIterator"].as_str().unwrap()).unwrap();
                if let Some(code) = self.error.take() {
                    return refusal(400, code);
                } else if self.empty_pages > 0 {
                    self.empty_pages -= 1;
                    return (200, json!({"Records": [], "NextShardIterator": body["ShardIterator"]}));
                } else if shard != format!("shard-{}", self.splits) {
                    return (200, json!({"Records": []}));
                }
                let (status, mut page) = forward(&json!({"ShardIterator": real}));
                page["NextShardIterator"] = json!([shard, page["NextShardIterator"]]).to_string().into();
                (status, page)
            }
            _ => forward(&body),
        }
    }
}

#[test]
#[ignore = "needs an engine"]
fn the_worker_gets_past_empty_pages_splits_and_trims() {
    let (place, play) =
        (without_a_ledger::<DynamoDriver>(&url("dynamo"), worker::streamed()), Arc::new(Mutex::new(Play::default())));
    let played = play.clone();
    let proxy = proxy::dynamo(&url("dynamo"), move |operation, body, forward| {
        played.lock().unwrap().answer(operation, body, forward)
    });
    block_on(async {
        let client = Client::new(place.deployment.clone(), transport(&proxy).prefix(&place.sandbox.name)).with_worker();
        let mut position = None;
        worker::publish(&client).await;
        // With each event, the records that are refreshed: the one that changed, or all after a gap.
        let events: [(&str, Event, usize); 6] = [
            ("nothing", |_| {}, 1),
            ("empty pages", |play| play.empty_pages = 60, 1),
            ("an expired iterator", |play| play.error = Some("ExpiredIteratorException"), 1),
            ("a split", |play| play.splits = 1, 1),
            ("a trim", |play| (play.oldest, play.error) = (1, Some("TrimmedDataAccessException")), 3),
            ("shards that went unread", |play| (play.oldest, play.splits) = (3, 3), 3),
        ];
        for (name, event, expected) in events {
            worker::rename(&client, name).await;
            event(&mut play.lock().unwrap());
            let mut worker = position.map_or_else(Worker::new, Worker::resume);
            let refreshed = worker.drain_client(&client).await.unwrap();
            assert_eq!((refreshed, worker::byline(&client).await), (expected, name.into()));
            position = worker.position().map(str::to_owned);
        }
        assert_eq!(position.unwrap().matches("/shard-").count(), 1);
    });
}
