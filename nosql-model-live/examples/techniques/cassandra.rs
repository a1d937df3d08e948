//! A series in monthly partitions, a ranking, and a delete of a range.

use std::sync::Arc;

use nosql_model::runtime::{Call, Client};
use nosql_model::value::TimeUnit;
use nosql_model_live::cassandra::{CassandraDriver, CassandraTransport};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::statement::Consistency;
use scylla::value::CqlTimestamp;

use crate::{
    Favourite, Place, Reading, Result, block_on, compare, count, model, reading, reading_time, reading_value,
    scattered, uuid, write,
};

const TABLE: &str = "CREATE TABLE by_hand (sensor uuid, month timestamp, at timestamp, value double, \
                     PRIMARY KEY ((sensor, month), at)) WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 7776000";

const MESSAGES: &str = "
entities:
  Message: {count: 100M, key: [room, id], fields: {room: {type: int, distinct: 100k}, id: {type: int, generated: true}, text: string}}
reads:
  history: {from: Message, where: [room = :room], order_by: [id], limit: 50, rate: 1k/s}
writes:
  send: {insert: Message, rate: 1/s}
  purge: {delete: Message, where: [room = :room, id < :before], blind: true, rate: 1/s}
";

type Ours = Client<nosql_model::Cassandra, CassandraTransport>;

pub fn run(url: &str) -> Result {
    let readings = Place::<CassandraDriver>::new(url, "readings", model!("readings"))?;
    let products = Place::<CassandraDriver>::new(url, "products", model!("top-products"))?;
    let messages = Place::<CassandraDriver>::new(url, "messages", MESSAGES)?;
    let open = async |place: &Place<CassandraDriver>| -> Result<(Ours, Arc<Session>)> {
        let builder = SessionBuilder::new().known_node(url.trim_start_matches("cassandra://"));
        let session = Arc::new(builder.use_keyspace(&place.name, false).build().await?);
        Ok((Client::new(place.deployment.clone(), CassandraTransport::new(session.clone())), session))
    };
    block_on(async {
        series(open(&readings).await?).await?;
        ranking(open(&products).await?).await?;
        range_delete(open(&messages).await?).await
    })
}

async fn series((client, session): (Ours, Arc<Session>)) -> Result {
    session.query_unpaged(TABLE, ()).await?;
    let insert = session.prepare("INSERT INTO by_hand (sensor, month, at, value) VALUES (?, ?, ?, ?)").await?;
    let mut select = session.prepare("SELECT at, value FROM by_hand WHERE sensor = ? AND month = ? LIMIT 60").await?;
    select.set_consistency(Consistency::LocalOne);
    let month = CqlTimestamp(TimeUnit::Month.floor(reading_time(0)).millis());

    compare(
        "a reading",
        async |n| write(&client, "report", reading(0, n)).await,
        async |n| {
            let row = (uuid(0), month, CqlTimestamp(reading_time(n).millis()), reading_value(0, n));
            session.execute_unpaged(&insert, row).await?;
            Ok(1)
        },
    )
    .await?;
    let latest = || Call::new().parameter("sensor", uuid(0).to_string());
    compare(
        "the latest sixty",
        async |_| count::<Reading, _, _>(&client, "latest", latest()).await,
        async |_| {
            let found = session.execute_unpaged(&select, (uuid(0), month)).await?.into_rows_result()?;
            Ok(found.rows::<(CqlTimestamp, f64)>()?.collect::<std::result::Result<Vec<_>, _>>()?.len())
        },
    )
    .await
}

/// By hand, a purchase takes the same steps without the second look, so two at once can leave a product in two places.
async fn ranking((client, session): (Ours, Arc<Session>)) -> Result {
    for table in [
        "purchases (user uuid, id uuid, at timestamp, product bigint, PRIMARY KEY (user, id))",
        "totals (user uuid, product bigint, n bigint, PRIMARY KEY (user, product))",
        "ranks (user uuid, n bigint, product bigint, PRIMARY KEY (user, n, product)) WITH CLUSTERING ORDER BY (n DESC, product DESC)",
    ] {
        session.query_unpaged(format!("CREATE TABLE {table}"), ()).await?;
    }
    let insert = session.prepare("INSERT INTO purchases (user, id, at, product) VALUES (?, ?, ?, ?)").await?;
    let total = session.prepare("SELECT n FROM totals WHERE user = ? AND product = ?").await?;
    let raise = session.prepare("UPDATE totals SET n = ? WHERE user = ? AND product = ? IF n = ?").await?;
    let moved = "BEGIN BATCH DELETE FROM ranks WHERE user = ? AND n = ? AND product = ?; \
             INSERT INTO ranks (user, n, product) VALUES (?, ?, ?); APPLY BATCH";
    let moved = session.prepare(moved).await?;
    let mut top = session.prepare("SELECT product, n FROM ranks WHERE user = ? LIMIT 5").await?;
    top.set_consistency(Consistency::LocalOne);
    let bought = |n: usize| (uuid(n % 20), scattered(n, 30));
    compare(
        "a purchase",
        async |n| {
            let call = Call::new().value("id", uuid(100 + n).to_string()).value("user.id", bought(n).0.to_string());
            write(&client, "buy", call.value("at", reading_time(n)).value("product", bought(n).1)).await
        },
        async |n| {
            let (user, product) = bought(n);
            session
                .execute_unpaged(&insert, (user, uuid(100 + n), CqlTimestamp(reading_time(n).millis()), product))
                .await?;
            let found = session.execute_unpaged(&total, (user, product)).await?.into_rows_result()?;
            let old = found.maybe_first_row::<(i64,)>()?.map(|(n,)| n);
            let new = old.unwrap_or(0) + 1;
            session.execute_unpaged(&raise, (new, user, product, old)).await?;
            session.execute_unpaged(&moved, (user, new - 1, product, user, new, product)).await?;
            Ok(1)
        },
    )
    .await?;
    compare(
        "the top five",
        async |n| {
            count::<Favourite, _, _>(&client, "favourites", Call::new().parameter("user", bought(n).0.to_string()))
                .await
        },
        async |n| {
            let found = session.execute_unpaged(&top, (bought(n).0,)).await?.into_rows_result()?;
            Ok(found.rows::<(i64, i64)>()?.collect::<std::result::Result<Vec<_>, _>>()?.len())
        },
    )
    .await
}

/// Such a delete writes one tombstone, whatever it covers.
async fn range_delete((client, session): (Ours, Arc<Session>)) -> Result {
    session
        .query_unpaged("CREATE TABLE by_hand (room bigint, id bigint, text text, PRIMARY KEY (room, id))", ())
        .await?;
    let purge = session.prepare("DELETE FROM by_hand WHERE room = ? AND id < ?").await?;
    compare(
        "a delete of a range",
        async |n| write(&client, "purge", Call::new().parameter("room", n as i64).parameter("before", 50)).await,
        async |n| Ok(session.execute_unpaged(&purge, (n as i64, 50_i64)).await.map(|_| 1)?),
    )
    .await
}
