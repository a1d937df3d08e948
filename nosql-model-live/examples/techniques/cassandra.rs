//! A series in monthly partitions.

use std::sync::Arc;

use nosql_model::runtime::{Call, Client};
use nosql_model::value::TimeUnit;
use nosql_model_live::cassandra::{CassandraDriver, CassandraTransport};
use scylla::client::session_builder::SessionBuilder;
use scylla::statement::Consistency;
use scylla::value::CqlTimestamp;

use crate::{Place, Result, block_on, compare, model, read, reading, reading_time, reading_value, uuid, write};

const TABLE: &str = "CREATE TABLE by_hand (sensor uuid, month timestamp, at timestamp, value double, \
                     PRIMARY KEY ((sensor, month), at)) WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 7776000";

pub fn run(url: &str) -> Result {
    let place = Place::<CassandraDriver>::new(url, "readings", model!("readings"))?;
    block_on(async {
        let node = url.trim_start_matches("cassandra://");
        let session = Arc::new(SessionBuilder::new().known_node(node).use_keyspace(&place.name, false).build().await?);
        let client = Client::new(place.deployment.clone(), CassandraTransport::new(session.clone()));
        session.query_unpaged(TABLE, ()).await?;
        let insert = session.prepare("INSERT INTO by_hand (sensor, month, at, value) VALUES (?, ?, ?, ?)").await?;
        let mut select =
            session.prepare("SELECT at, value FROM by_hand WHERE sensor = ? AND month = ? LIMIT 60").await?;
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
            async |_| Ok(read(&client, "latest", latest()).await?.len()),
            async |_| {
                let found = session.execute_unpaged(&select, (uuid(0), month)).await?.into_rows_result()?;
                Ok(found.rows::<(CqlTimestamp, f64)>()?.collect::<std::result::Result<Vec<_>, _>>()?.len())
            },
        )
        .await
    })
}
