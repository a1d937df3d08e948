//! Redis as it is hosted: lost replies, a full server, no functions, and a prefix.

use ::redis::aio::ConnectionManager;
use ::redis::cmd;
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::runtime::Client;
use nosql_model_live::data::{Options, audit};
use nosql_model_live::redis::{RedisDriver, RedisTransport};
use nosql_model_live::verify::verify;
use nosql_model_redis::Redis;

use crate::loss;
use crate::place::{COUNTERS, OwnServer, apply, block_on, counter, deploy, design, go_on, hit, hits};
use crate::proxy::Lossy;
use crate::rollouts::order;

async fn client(yaml: &str, url: &str) -> Client<Redis, RedisTransport<ConnectionManager>> {
    let connection = ::redis::Client::open(url).unwrap().get_connection_manager().await.unwrap();
    Client::new(deploy(yaml), RedisTransport::new(connection))
}

pub fn ask<T: ::redis::FromRedisValue>(url: &str, words: &str) -> T {
    let words: Vec<&str> = words.split(' ').collect();
    cmd(words[0]).arg(&words[1..]).query(&mut ::redis::Client::open(url).unwrap()).unwrap()
}

#[test]
#[ignore = "needs an engine"]
fn a_write_whose_reply_is_lost_applies_once() {
    let server = OwnServer::start("redis", &[]);
    let proxy = Lossy::before(&server.url);
    block_on(async {
        let for_a_cluster = client(&format!("{COUNTERS}targets: {{redis: {{nodes: 3}}}}"), &proxy.url).await;
        apply(&for_a_cluster, "create", counter(0)).await;
        proxy.losing("if-absent", apply(&for_a_cluster, "create", counter(1))).await;
        proxy.losing("add-int", apply(&for_a_cluster, "hit", hit(1))).await;
        assert_eq!(proxy.losing("HMGET", hits(&for_a_cluster, 1)).await, 1.into());
        assert_eq!(for_a_cluster.write("create", &counter(1)).await.unwrap(), Outcome::Duplicate);

        let for_one_node = client(COUNTERS, &proxy.url).await;
        apply(&for_one_node, "create", counter(2)).await;
        let told = proxy.losing("add-int", for_one_node.write("hit", &hit(2))).await.unwrap_err().to_string();
        assert!(told.contains("may have been applied"), "{told}");
        assert_eq!(hits(&for_one_node, 2).await, 1.into());
    });
}

#[test]
#[ignore = "needs an engine"]
fn a_full_server_takes_deletes_and_nothing_more() {
    let server = OwnServer::start("redis", &[]);
    block_on(async {
        let client = client(loss!("other-layout/edited.yaml"), &server.url).await;
        for id in 1..=2 {
            apply(&client, "place", order(id)).await;
        }
        ask::<()>(&server.url, "CONFIG SET maxmemory 1");
        assert!(client.write("place", &order(3)).await.unwrap_err().to_string().contains("OOM"));
        apply(&client, "cancel", Call::new().value("id", 1)).await;
        // It has lost its library too, and is too full to load one.
        ask::<()>(&server.url, "FUNCTION FLUSH");
        apply(&client, "cancel", Call::new().value("id", 2)).await;
        assert_eq!(ask::<u64>(&server.url, "DBSIZE"), 0);
    });
}

#[test]
#[ignore = "needs an engine"]
fn a_missing_library_is_loaded_and_scripts_stand_in_for_functions() {
    let server = OwnServer::start("redis", &[]);
    let libraries = || ask::<Vec<::redis::Value>>(&server.url, "FUNCTION LIST").len();
    block_on(async {
        let client = client(COUNTERS, &server.url).await;
        for id in 1..=2 {
            ask::<()>(&server.url, "FUNCTION FLUSH");
            apply(&client, "create", counter(id)).await;
            assert_eq!(libraries(), 1);
        }
    });
    ask::<()>(&server.url, "FUNCTION FLUSH");
    let text = include_str!("../../../examples/models/blog.yaml");
    let (blog, mut options) = (design::<Redis>(text), nosql_model_live::verify::Options::default());
    (options.records, options.rounds, options.sample) = (10, 3, 0);
    for (user, denied) in [("no_calls", "-function -fcall -fcall_ro"), ("no_loads", "-function")] {
        ask::<()>(&server.url, &format!("ACL SETUSER {user} on >secret ~* +@all {denied}"));
        let (url, designer) = (server.url.replace("//", &format!("//{user}:secret@")), Default::default());
        let observe = |_: nosql_model_live::Stage<'_>| std::ops::ControlFlow::Continue(());
        let report =
            verify::<RedisDriver>(&designer, &blog.model().unwrap(), &blog.layout().unwrap(), &url, &options, observe);
        assert!(report.as_ref().is_ok_and(|report| report.passed()) && libraries() == 0, "{report:?}");
    }
}

#[test]
#[ignore = "needs an engine"]
fn a_prefix_keeps_applications_apart() {
    let server = OwnServer::start("redis", &[]);
    let under = |prefix: &str| format!("{COUNTERS}targets: {{redis: {{prefix: '{prefix}'}}}}");
    block_on(async {
        for prefix in ["My-app:eu", "other:"] {
            apply(&client(&under(prefix), &server.url).await, "create", counter(1)).await;
        }
    });
    let mut keys: Vec<String> = ask(&server.url, "KEYS *");
    keys.sort();
    assert_eq!(keys, ["My-app:eu:counter:1", "other:counter:1"]);
    let rows = |yaml: &str, name: Option<&str>| {
        let mut options = Options::default();
        options.name = name.map(str::to_owned);
        audit::<RedisDriver>(&deploy(yaml), &server.url, &options, go_on).map(|audit| audit.structures[0].rows).ok()
    };
    assert_eq!(
        [rows(&under("other"), None), rows(COUNTERS, Some("My-app:eu")), rows(COUNTERS, None)],
        [Some(1), Some(1), None]
    );
}
