//! A sorted set by score, sets, a capped list, and what `Client` adds to a plain read.

use nosql_model::runtime::{Call, Client, Value};
use nosql_model_live::redis::{RedisDriver, RedisTransport};
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, cmd};

use crate::{
    Author, Entry, Note, Photo, Place, Posted, Result, block_on, compare, count, model, points, rank, scattered, write,
};

const PLAYERS: usize = 20_000;
const PHOTOS: usize = 8000;
const CAP: usize = 800;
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
    let tags = Place::<RedisDriver>::new(url, "tags", &[model!("tag-sets"), PREFIXED].concat())?;
    let timelines = Place::<RedisDriver>::new(url, "timelines", &[model!("timelines"), PREFIXED].concat())?;
    block_on(async {
        let connection = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
        leaderboard(&scores, &connection).await?;
        sets(&tags, &connection).await?;
        list(&timelines, &connection).await?;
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
        async |_| count::<Entry, _, _>(&client, "top", Call::new().parameter("board", "main")).await,
        async |_| {
            Ok(ask::<Vec<(i64, i64)>>(connection, cmd("ZREVRANGE").arg(&key).arg(0).arg(9).arg("WITHSCORES"))
                .await?
                .len())
        },
    )
    .await?;
    weigh("an entry", connection, [&format!("{}:entry:v1:main", place.name), &key], PLAYERS).await
}

/// Prints the memory for each of so many members, in our key and in that by hand.
async fn weigh(what: &str, connection: &MultiplexedConnection, keys: [&str; 2], members: usize) -> Result {
    let memory =
        async |key: &str| ask::<f64>(connection, cmd("MEMORY").arg("USAGE").arg(key).arg("SAMPLES").arg(0)).await;
    let (ours, theirs) = (memory(keys[0]).await? / members as f64, memory(keys[1]).await? / members as f64);
    println!("memory of {what}: {ours:.1} B against {theirs:.1} B by hand");
    Ok(())
}

/// Each photo has one of 8 colours and one of 20 places, so a pair of tags has about fifty.
async fn sets(place: &Place<RedisDriver>, connection: &MultiplexedConnection) -> Result {
    let client = Client::new(place.deployment.clone(), RedisTransport::new(connection.clone()));
    let tags = |n: usize| [format!("colour{}", scattered(n, 8)), format!("place{}", scattered(n + PHOTOS, 20))];
    let key = |tag: &str| format!("{}:by_hand:{tag}", place.name);
    for photo in 0..PHOTOS {
        let call = Call::new().value("id", photo as i64).value("title", "A title");
        write(&client, "upload", call.value("tags", Value::List(tags(photo).map(Value::from).into()))).await?;
        for tag in tags(photo) {
            ask::<()>(connection, cmd("SADD").arg(key(&tag)).arg(photo)).await?;
        }
    }
    compare(
        "two tags",
        async |n| {
            let [first, second] = tags(n);
            count::<Photo, _, _>(&client, "tagged", Call::new().parameter("first", first).parameter("second", second))
                .await
        },
        async |n| Ok(ask::<Vec<i64>>(connection, cmd("SINTER").arg(&tags(n).map(|tag| key(&tag)))).await?.len()),
    )
    .await?;
    let members = ask(connection, cmd("SCARD").arg(key("colour0"))).await?;
    weigh(
        "a member of a set",
        connection,
        [&format!("{}:photo_by_tags:v1:colour0", place.name), &key("colour0")],
        members,
    )
    .await
}

async fn list(place: &Place<RedisDriver>, connection: &MultiplexedConnection) -> Result {
    let client = Client::new(place.deployment.clone(), RedisTransport::new(connection.clone()));
    let (key, post) = (format!("{}:by_hand", place.name), |n: usize| 500_000_000 + n as i64);
    compare(
        "a post into a capped list",
        async |n| write(&client, "deliver", Call::new().value("user", 1).value("post", post(n))).await,
        async |n| {
            let mut both = redis::pipe();
            both.atomic()
                .lpush(&key, post(n))
                .ltrim(&key, 0, CAP as isize - 1)
                .exec_async(&mut connection.clone())
                .await?;
            Ok(1)
        },
    )
    .await?;
    compare(
        "the newest fifty posts",
        async |_| count::<Posted, _, _>(&client, "timeline", Call::new().parameter("user", 1)).await,
        async |_| Ok(ask::<Vec<i64>>(connection, cmd("LRANGE").arg(&key).arg(0).arg(49)).await?.len()),
    )
    .await?;
    weigh("a post in a list", connection, [&format!("{}:entry:v1:1", place.name), &key], CAP).await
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
        async |_| count::<Author, _, _>(&client, "author", Call::new().parameter("id", 1)).await,
        async |_| ask::<(String, i64)>(connection, cmd("HMGET").arg(&author).arg(&["name", "notes"])).await.map(|_| 1),
    )
    .await?;
    compare(
        "fifty rows",
        async |_| count::<Note, _, _>(&client, "notes", Call::new().parameter("book", 1)).await,
        async |_| {
            let words = ["-", "+", "BYLEX", "LIMIT", "0", "50"];
            Ok(ask::<Vec<Vec<u8>>>(connection, cmd("ZRANGE").arg(&notes).arg(&words)).await?.len())
        },
    )
    .await
}
