//! Writes lose and double nothing while chunks and slots move.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ::redis::{Connection, cmd};
use mongodb::bson::{Document, doc};
use nosql_model_core::backend::Backend;
use nosql_model_core::runtime::{AsyncStore, Client};
use nosql_model_core::{Designer, Model};
use nosql_model_live::data::audit;
use nosql_model_live::mongo::MongoDriver;
use nosql_model_live::redis::{RedisDriver, RedisTransport};

use crate::place::{
    COUNTERS, OwnServer, Place, apply, block_on, connect, counter, deploy, design, go_on, hit, hits, url,
};
use crate::redis::ask;

const RECORDS: i64 = 20;
const LONGEST_RUN: Duration = Duration::from_secs(120);

/// Rounds of one increment for each counter, by several writers, while something else goes on.
#[derive(Default)]
struct Load {
    is_over: AtomicBool,
    rounds: AtomicU64,
}

impl Load {
    async fn write<B: Backend, S: AsyncStore<B>>(&self, client: &Client<B, S>) {
        let start = Instant::now();
        while !self.is_over.load(Ordering::Relaxed) && start.elapsed() < LONGEST_RUN {
            futures_util::future::join_all((0..RECORDS).map(|id| apply(client, "hit", hit(id)))).await;
            self.rounds.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn during(&self, writers: &[&(dyn Fn() + Sync)], disturb: impl FnOnce() + Send) {
        std::thread::scope(|scope| {
            writers.iter().for_each(|writer| _ = scope.spawn(writer));
            let disturbed = scope.spawn(disturb).join();
            self.is_over.store(true, Ordering::Relaxed);
            disturbed.unwrap();
        });
    }

    fn is_all_there<B: Backend, S: AsyncStore<B>>(&self, client: &Client<B, S>) {
        let rounds = self.rounds.load(Ordering::Relaxed) as i64;
        println!("{} increments", rounds * RECORDS);
        assert!(rounds > 5);
        (0..RECORDS).for_each(|id| assert_eq!(pollster::block_on(hits(client, id)), rounds.into(), "counter {id}"));
    }
}

#[test]
#[ignore = "needs an engine"]
fn mongo_keeps_every_write_while_chunks_move() {
    // With a shard key outside `_id`, a write by id has to ask every shard.
    let text = COUNTERS.replace("if_absent: true, ", "").replace("hits: int,", "hits: int, tenant: int,")
        + "targets: {mongo: {shards: 2}}";
    let mut layout = design::<nosql_model_mongo::Mongo>(&text).layout;
    layout["binding"]["collections"]["counter"]["shard_key"] =
        serde_json::json!({"kind": "hashed", "column": "tenant"});
    let deployment =
        Designer::new().deploy(&Model::from_yaml(&text).unwrap(), &serde_json::from_value(layout).unwrap());
    let (url, load) = (url("mongo_sharded"), Load::default());
    let place = Place::<MongoDriver>::new(&url, deployment.unwrap().into());
    let (client, namespace) = (place.client(&place.deployment), format!("{}.counter", place.sandbox.name));
    (0..RECORDS).for_each(|id| pollster::block_on(apply(&client, "create", counter(id).value("tenant", 7))));

    let others = [(); 3].map(|()| place.client(&place.deployment));
    let writers = others.each_ref().map(|client| || pollster::block_on(load.write(client)));
    load.during(&writers.each_ref().map(|writer| writer as &(dyn Fn() + Sync)), || {
        block_on(async {
            let cluster = mongodb::Client::with_uri_str(&url).await.unwrap();
            let shards =
                cluster.database("config").collection::<Document>("shards").distinct("_id", doc! {}).await.unwrap();
            for shard in shards.iter().cycle().take(moves()) {
                let command =
                    doc! { "moveChunk": &namespace, "find": { "tenant": 7_i64 }, "to": shard, "_waitForDelete": true };
                cluster.database("admin").run_command(command).await.unwrap();
            }
        });
    });
    load.is_all_there(&client);
}

/// How often the data moves, unless `NOSQL_MODEL_MOVES` gives another number.
fn moves() -> usize {
    std::env::var("NOSQL_MODEL_MOVES").map_or(12, |count| count.parse().unwrap())
}

/// Moves a key's slot to the next node, as `redis-cli --cluster reshard` does.
fn move_slot(nodes: &mut [(String, String, Connection)], key: &str) {
    let slot: u16 = cmd("CLUSTER").arg("KEYSLOT").arg(key).query(&mut nodes[0].2).unwrap();
    let count = |node: &mut (String, String, Connection)| {
        cmd("CLUSTER").arg("COUNTKEYSINSLOT").arg(slot).query::<u64>(&mut node.2).unwrap()
    };
    let from = nodes.iter_mut().position(|node| count(node) > 0).unwrap();
    let to = (from + 1) % nodes.len();
    let ids: Vec<String> = nodes.iter().map(|node| node.0.clone()).collect();
    let port = nodes[to].1.clone();
    let mut run =
        |node: usize, command: &mut ::redis::Cmd| command.query::<::redis::Value>(&mut nodes[node].2).unwrap();
    let set = |state: &str, node: usize| cmd("CLUSTER").arg("SETSLOT").arg(slot).arg(state).arg(&ids[node]).clone();
    run(to, &mut set("IMPORTING", from));
    run(from, &mut set("MIGRATING", to));
    loop {
        let keys: Vec<String> =
            ::redis::from_redis_value(run(from, cmd("CLUSTER").arg("GETKEYSINSLOT").arg(slot).arg(500))).unwrap();
        if keys.is_empty() {
            break;
        }
        run(from, cmd("MIGRATE").arg("127.0.0.1").arg(&port).arg("").arg(0).arg(5000).arg("KEYS").arg(keys));
        std::thread::sleep(Duration::from_millis(20));
    }
    [to, from, (to + 1) % ids.len()].into_iter().for_each(|node| _ = run(node, &mut set("NODE", to)));
}

#[test]
#[ignore = "needs an engine"]
fn redis_keeps_every_write_while_slots_move_and_connections_drop() {
    let (server, load) = (OwnServer::start("redis-cluster", &[]), Load::default());
    let text = format!("{COUNTERS}targets: {{redis: {{nodes: 3, prefix: app}}}}");
    let (deployment, sandbox) = (deploy(&text), nosql_model_live::Sandbox::new(&server.url, ""));
    let client = Client::new(deployment.clone(), std::sync::Mutex::new(connect::<RedisDriver>(&sandbox, &deployment)));
    (0..RECORDS).for_each(|id| pollster::block_on(apply(&client, "create", counter(id))));

    let node = |line: &str| {
        let (id, address) = (line.split(' ').next().unwrap(), line.split([' ', '@']).nth(1).unwrap());
        let connection = ::redis::Client::open(format!("redis://{address}")).unwrap().get_connection().unwrap();
        (id.to_owned(), address.rsplit(':').next().unwrap().to_owned(), connection)
    };
    let mut nodes: Vec<_> = ask::<String>(&server.url, "CLUSTER NODES").lines().map(node).collect();
    let by_driver = || pollster::block_on(load.write(&client));
    let by_transport = || {
        block_on(async {
            let connection = ::redis::cluster::ClusterClient::new([&*server.url]).unwrap().get_async_connection().await;
            load.write(&Client::new(deployment.clone(), RedisTransport::new(connection.unwrap()))).await;
        });
    };
    load.during(&[&by_driver, &by_transport], || {
        for turn in 0..moves() {
            std::thread::sleep(Duration::from_millis(400));
            move_slot(&mut nodes, &format!("app:counter:{{{}}}", turn as i64 % RECORDS));
            if turn % 3 == 0 {
                cmd("CLIENT").arg(&["KILL", "TYPE", "normal"]).exec(&mut nodes[turn / 3 % 3].2).unwrap();
            }
        }
    });
    load.is_all_there(&client);

    // A scan that a slot's move overtakes begins again.
    let mut turns = 0..;
    let observe = |progress: nosql_model_live::data::Progress<'_>| {
        let turn = turns.next().unwrap();
        if progress.activity == "scanning" && turn % 5 == 1 && turn < 100 {
            move_slot(&mut nodes, &format!("app:counter:{{{}}}", turn / 5 % RECORDS));
        }
        go_on(progress)
    };
    let report = audit::<RedisDriver>(&deployment, &server.url, &Default::default(), observe).unwrap();
    assert_eq!(report.structures[0].rows, RECORDS as u64);
}
