//! An item collection in one Query, and a rank from counts by bands. It is for an emulator, and signs with dummy keys.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::types::AttributeValue;
use aws_sdk_dynamodb::types::AttributeValue::S;
use futures_util::future::try_join;
use nosql_model::runtime::Client;
use nosql_model_live::dynamo::{DynamoDriver, DynamoTransport};

use crate::{
    Place, Result, block_on, compare, model, order, points, rank, scattered, user, user_and_orders, uuid, write,
};

const USERS: usize = 20;
const ORDERS: usize = 10;
const PLAYERS: usize = 400;
/// The scores in use. They fill a hundred bands.
const SCORES: u64 = 100_000;
const BAND: i64 = 1000;

pub fn run(url: &str) -> Result {
    let orders = Place::<DynamoDriver>::new(url, "orders", &["name: shop\n", model!("user-orders")].concat())?;
    let scores = Place::<DynamoDriver>::new(url, "scores", &["name: game\n", model!("scores")].concat())?;
    block_on(async {
        let config = aws_sdk_dynamodb::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(url)
            .region(Region::new("us-east-1"))
            .credentials_provider(Credentials::new("dummy", "dummy", None, None, "techniques"))
            .http_client(aws_smithy_http_client::Builder::new().build_http());
        let sdk = aws_sdk_dynamodb::Client::from_conf(config.build());
        collection(&orders, &sdk).await?;
        bands(&scores, &sdk).await
    })
}

async fn collection(place: &Place<DynamoDriver>, sdk: &aws_sdk_dynamodb::Client) -> Result {
    let client = Client::new(place.deployment.clone(), DynamoTransport::new(sdk.clone()).prefix(&place.name));
    for number in 0..USERS {
        write(&client, "sign_up", user(number)).await?;
        for each in 0..ORDERS {
            write(&client, "place", order(number, each)).await?;
        }
    }
    compare(
        "a user and ten orders",
        async |n| user_and_orders(&client, n % USERS).await,
        async |n| {
            let query = sdk
                .query()
                .table_name(format!("{}.shop", place.name))
                .key_condition_expression("PK = :pk")
                .scan_index_forward(false);
            Ok(query
                .expression_attribute_values(":pk", S(format!("USER#{}", uuid(n % USERS))))
                .send()
                .await?
                .items()
                .len())
        },
    )
    .await
}

async fn bands(place: &Place<DynamoDriver>, sdk: &aws_sdk_dynamodb::Client) -> Result {
    let client = Client::new(place.deployment.clone(), DynamoTransport::new(sdk.clone()).prefix(&place.name));
    let (table, mut counts) = (format!("{}.game", place.name), BTreeMap::new());
    for (player, score) in (1..=PLAYERS).map(|player| (player, scattered(player, SCORES))) {
        write(&client, "add_points", points(player, score)).await?;
        for key in [("SCORES", score), ("BANDS", score / BAND)] {
            *counts.entry(key).or_insert(0_usize) += 1;
        }
    }
    let padded = |number: i64| S(format!("{number:07}"));
    for ((level, value), count) in counts {
        let put = sdk.put_item().table_name(&table).item("PK", S(level.to_owned())).item("SK", padded(value));
        put.item("n", AttributeValue::N(count.to_string())).send().await?;
    }
    let count = async |level: &str, from: i64, to: i64| -> Result<usize> {
        let query = sdk.query().table_name(&table).key_condition_expression("PK = :pk AND SK BETWEEN :from AND :to");
        let query = query.expression_attribute_values(":pk", S(level.to_owned()));
        let found = query
            .expression_attribute_values(":from", padded(from))
            .expression_attribute_values(":to", padded(to))
            .send()
            .await?;
        Ok(found.items().iter().filter_map(|item| item["n"].as_n().ok()?.parse::<usize>().ok()).sum())
    };
    compare(
        "rank",
        async |n| rank(&client, scattered(n, SCORES)).await,
        async |n| {
            let next = scattered(n, SCORES) + 1;
            let (near, far) =
                try_join(count("SCORES", next, next / BAND * BAND + BAND - 1), count("BANDS", next / BAND + 1, BAND))
                    .await?;
            Ok(near + far)
        },
    )
    .await
}
