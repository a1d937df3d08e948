//! A sorted set by score, and what `Client` adds to a plain read.

use nosql_model::runtime::{Call, Client};
use nosql_model_live::redis::{RedisDriver, RedisTransport};
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, cmd};

use crate::{Place, Result, block_on, compare, model, points, rank, read, scattered, write};

const PLAYERS: usize = 20_000;
const PREFIXED: &str = "targets: {redis: {prefix: {name} }}\n";
const NOTES: &str = "
entities:
  Note: {count: 1M, key: [book, id], fields: {book: {type: int, distinct: 10k}, id: int, title: {type: string, size: 20, max_size: 40}, stars: int}}
  Author: {count: 1M, fields: {id: int, name: {type: string, size: 12, max_size: 40}, notes: int}}
reads:
  author: {from: Author, where: [id = :id], rate: 1k/s}
  notes: {from: Note, where: [book = :book], order_by: [id], limit: 50, rate: 1k/s}
writes:
  join: {insert: Author, rate: 1/s}
  note: {insert: Note, rate: 1/s}
";

async fn ask<T: FromRedisValue>(connection: &MultiplexedConnection, command: &Cmd) -> Result<T> {
    Ok(command.query_async(&mut connection.clone()).await?)
}

pub fn run(url: &str) -> Result {
    let scores = Place::<RedisDriver>::new(url, "scores", &[model!("scores"), PREFIXED].concat())?;
    let notes = Place::<RedisDriver>::new(url, "notes", &[NOTES, PREFIXED].concat())?;
    block_on(async {
        let connection = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
        leaderboard(&scores, &connection).await?;
        plain_reads(&notes, &connection).await
    })
}

async fn leaderboard(place: &Place<RedisDriver>, connection: &MultiplexedConnection) -> Result {
    let client = Client::new(place.deployment.clone(), RedisTransport::new(connection.clone()));
    let key = format!("{}:by_hand", place.name);
    let add = async |player: usize, score: i64| -> Result<usize> {
        ask::<f64>(connection, cmd("ZINCRBY").arg(&key).arg(score).arg(player)).await.map(|_| 1)
    };
    for player in 1..=PLAYERS {
        write(&client, "add_points", points(player, scattered(player, 1_000_000))).await?;
        add(player, scattered(player, 1_000_000)).await?;
    }
    compare("increment", async |n| write(&client, "add_points", points(n + 1, 5)).await, async |n| add(n + 1, 5).await)
        .await?;
    compare(
        "rank",
        async |n| rank(&client, scattered(n, 1_000_000)).await,
        async |n| {
            ask(connection, cmd("ZCOUNT").arg(&key).arg(format!("({}", scattered(n, 1_000_000))).arg("+inf")).await
        },
    )
    .await?;
    compare(
        "top ten",
        async |_| Ok(read(&client, "top", Call::new().parameter("board", "main")).await?.len()),
        async |_| {
            Ok(ask::<Vec<(i64, i64)>>(connection, cmd("ZREVRANGE").arg(&key).arg(0).arg(9).arg("WITHSCORES"))
                .await?
                .len())
        },
    )
    .await?;
    let memory =
        async |key: &str| ask::<f64>(connection, cmd("MEMORY").arg("USAGE").arg(key).arg("SAMPLES").arg(0)).await;
    let (ours, theirs) = (memory(&format!("{}:entry:v1:main", place.name)).await?, memory(&key).await?);
    println!("memory of an entry: {:.1} B against {:.1} B by hand", ours / PLAYERS as f64, theirs / PLAYERS as f64);
    Ok(())
}

/// The other side sends the design's own commands, and takes their answers as they come.
async fn plain_reads(place: &Place<RedisDriver>, connection: &MultiplexedConnection) -> Result {
    let client = Client::new(place.deployment.clone(), RedisTransport::new(connection.clone()));
    write(&client, "join", Call::new().value("id", 1).value("name", "Some Body").value("notes", 50)).await?;
    for id in 0..50 {
        write(
            &client,
            "note",
            Call::new().value("book", 1).value("id", id).value("title", "Twenty letters of it").value("stars", 3),
        )
        .await?;
    }
    let (author, notes) = (format!("{}:author:1", place.name), format!("{}:note:v1:1", place.name));
    compare(
        "one row",
        async |_| Ok(read(&client, "author", Call::new().parameter("id", 1)).await?.len()),
        async |_| ask::<(String, i64)>(connection, cmd("HMGET").arg(&author).arg(&["name", "notes"])).await.map(|_| 1),
    )
    .await?;
    compare(
        "fifty rows",
        async |_| Ok(read(&client, "notes", Call::new().parameter("book", 1)).await?.len()),
        async |_| {
            let words = ["-", "+", "BYLEX", "LIMIT", "0", "50"];
            Ok(ask::<Vec<Vec<u8>>>(connection, cmd("ZRANGE").arg(&notes).arg(&words)).await?.len())
        },
    )
    .await
}
