//! Buckets, a parent with its children in one command, a covered read, a search among embeds, and totals by a worker.

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use mongodb::bson::{Binary, Bson, DateTime, Document, Uuid, doc};
use mongodb::options::{DatabaseOptions, WriteConcern};
use mongodb::{Database, IndexModel};
use nosql_model::runtime::{Call, Client};
use nosql_model_live::mongo::{MongoDriver, MongoTransport};

use crate::{
    Line, Lowest, Place, Product, Reading, Result, block_on, compare, count, model, order, reading, reading_time,
    reading_value, scattered, user, user_and_orders, uuid, write,
};

const SENSORS: usize = 20;
/// Each sensor's, which make four hours.
const READINGS: usize = 1440;
const HOUR: i64 = 3_600_000;
const USERS: usize = 20;
const ORDERS: usize = 10;

fn id(number: usize) -> Binary {
    Binary::from_uuid(Uuid::from_bytes(uuid(number).into_bytes()))
}

pub fn run(url: &str) -> Result {
    let readings = Place::<MongoDriver>::new(url, "readings", model!("readings"))?;
    let orders = Place::<MongoDriver>::new(url, "orders", model!("user-orders"))?;
    let payments = Place::<MongoDriver>::new(url, "payments", model!("covered-index"))?;
    let products = Place::<MongoDriver>::new(url, "products", model!("variant-price"))?;
    let offers = Place::<MongoDriver>::new(url, "offers", model!("lowest-price"))?;
    block_on(async {
        let server = mongodb::Client::with_uri_str(url).await?;
        let majority = DatabaseOptions::builder().write_concern(WriteConcern::majority()).build();
        series(&readings, &server.database_with_options(&readings.name, majority.clone())).await?;
        covered(&payments, &server.database(&payments.name)).await?;
        embeds(&products, &server.database(&products.name)).await?;
        recount(&offers, &server.database_with_options(&offers.name, majority)).await?;
        joins(&orders, &server.database(&orders.name)).await
    })
}

async fn series(place: &Place<MongoDriver>, database: &Database) -> Result {
    let client = Client::new(place.deployment.clone(), MongoTransport::new(database.clone()));
    let [buckets, documents, measurements] =
        ["buckets", "documents", "measurements"].map(|name| database.collection::<Document>(name));
    database.run_command(doc! { "create": "measurements", "timeseries": { "timeField": "at", "metaField": "sensor", "granularity": "minutes" } }).await?;
    for collection in [&buckets, &documents] {
        collection.create_index(IndexModel::builder().keys(doc! { "sensor": 1, "at": -1 }).build()).await?;
        collection.create_index(IndexModel::builder().keys(doc! { "at": 1 }).build()).await?;
    }
    let push = async |sensor: usize, number: usize| -> Result<usize> {
        let at = reading_time(number).millis();
        let bucket = doc! { "sensor": id(sensor), "at": DateTime::from_millis(at - at % HOUR) };
        let row = doc! { "at": DateTime::from_millis(at), "value": reading_value(sensor, number) };
        buckets.update_one(bucket, doc! { "$push": { "rows": row } }).upsert(true).await?;
        Ok(1)
    };
    for number in 0..READINGS {
        try_join_all((0..SENSORS).map(|sensor| write(&client, "report", reading(sensor, number)))).await?;
        try_join_all((0..SENSORS).map(|sensor| push(sensor, number))).await?;
        let at = DateTime::from_millis(reading_time(number).millis());
        let rows = Vec::from_iter(
            (0..SENSORS).map(|sensor| doc! { "sensor": id(sensor), "at": at, "value": reading_value(sensor, number) }),
        );
        documents.insert_many(&rows).await?;
        measurements.insert_many(&rows).await?;
    }
    for name in ["reading", "buckets", "measurements", "documents"] {
        println!("disk of a reading in `{name}`: {:.1} B", disk(database, name).await? / (SENSORS * READINGS) as f64);
    }
    let latest = |n: usize| Call::new().parameter("sensor", uuid(n % SENSORS).to_string());
    compare(
        "the latest sixty",
        async |n| count::<Reading, _, _>(&client, "latest", latest(n)).await,
        async |n| {
            let found = buckets.find(doc! { "sensor": id(n % SENSORS) }).sort(doc! { "at": -1 }).limit(2).await?;
            let found: Vec<Document> = found.try_collect().await?;
            Ok(found.iter().flat_map(|bucket| bucket.get_array("rows").into_iter().flatten().rev()).take(60).count())
        },
    )
    .await?;
    compare(
        "a reading",
        async |n| write(&client, "report", reading(0, READINGS + n)).await,
        async |n| push(0, READINGS + n).await,
    )
    .await
}

/// The bytes in use in a collection's files and its indexes', after a checkpoint.
async fn disk(database: &Database, name: &str) -> Result<f64> {
    database.client().database("admin").run_command(doc! { "fsync": 1 }).await?;
    let stats = database.run_command(doc! { "collStats": name }).await?;
    let number = |of: &Document, name: &str| match of.get(name) {
        Some(Bson::Int32(number)) => f64::from(*number),
        Some(Bson::Int64(number)) => *number as f64,
        other => other.and_then(Bson::as_f64).unwrap_or_default(),
    };
    let indexes = stats.get_document("indexDetails")?.values().filter_map(Bson::as_document);
    let free = indexes
        .filter_map(|index| index.get_document("block-manager").ok())
        .map(|blocks| number(blocks, "file bytes available for reuse"));
    Ok(number(&stats, "totalSize") - number(&stats, "freeStorageSize") - free.sum::<f64>())
}

async fn joins(place: &Place<MongoDriver>, database: &Database) -> Result {
    let client = Client::new(place.deployment.clone(), MongoTransport::new(database.clone()));
    for number in 0..USERS {
        write(&client, "sign_up", user(number)).await?;
        try_join_all((0..ORDERS).map(|each| write(&client, "place", order(number, each)))).await?;
    }
    let [users, orders] = ["user", "order"].map(|name| database.collection::<Document>(name));
    compare("a user and ten orders", async |n| user_and_orders(&client, n % USERS).await, async |n| {
        let join = doc! { "from": "order", "localField": "_id", "foreignField": "user.id", "pipeline": [{ "$sort": { "placed_at": -1 } }], "as": "orders" };
        let mut found = users.aggregate([doc! { "$match": { "_id": id(n % USERS) } }, doc! { "$lookup": join }]).await?;
        Ok(1 + found.try_next().await?.ok_or("no user")?.get_array("orders")?.len())
    })
    .await?;

    // Neither side is ours: the difference is what the latency model's `joined_row` stands for.
    let hundred = async |stages: &[Document]| -> Result<usize> {
        let pipeline = [doc! { "$limit": 100 }].into_iter().chain(stages.iter().cloned());
        Ok(orders.aggregate(pipeline).await?.try_collect::<Vec<_>>().await?.len())
    };
    let join = [doc! { "$lookup": { "from": "user", "localField": "user.id", "foreignField": "_id", "as": "buyer" } }];
    compare(
        "a hundred orders with a $lookup, and with none",
        async |_| hundred(&join).await,
        async |_| hundred(&[]).await,
    )
    .await
}

async fn found(find: mongodb::action::Find<'_, Document>) -> Result<usize> {
    Ok(find.await?.try_collect::<Vec<_>>().await?.len())
}

async fn covered(place: &Place<MongoDriver>, database: &Database) -> Result {
    let client = Client::new(place.deployment.clone(), MongoTransport::new(database.clone()));
    let payment = |account: usize, n: usize| {
        let call = Call::new().value("id", scattered(account * 100 + n, 1 << 40)).value("account", account as i64);
        call.value("at", reading_time(n)).value("amount", "55.36").value("note", "n".repeat(1500))
    };
    for n in 0..100 {
        try_join_all((0..USERS).map(|account| write(&client, "pay", payment(account, n)))).await?;
    }
    let payments = database.collection::<Document>("payment");
    let statement = async |n: usize, fields: Document| {
        found(
            payments.find(doc! { "account": (n % USERS) as i64 }).sort(doc! { "at": -1 }).limit(100).projection(fields),
        )
        .await
    };
    compare(
        "a hundred lines from an index",
        async |n| count::<Line, _, _>(&client, "statement", Call::new().parameter("account", (n % USERS) as i64)).await,
        async |n| statement(n, doc! { "_id": 0, "at": 1, "amount": 1 }).await,
    )
    .await?;
    // Neither side is ours: this is the share that the planner gives a covered row. The index lacks `_v`.
    compare(
        "those lines from the index, and from their documents",
        async |n| statement(n, doc! { "at": 1, "amount": 1 }).await,
        async |n| statement(n, doc! { "at": 1, "amount": 1, "_v": 1 }).await,
    )
    .await
}

async fn embeds(place: &Place<MongoDriver>, database: &Database) -> Result {
    let client = Client::new(place.deployment.clone(), MongoTransport::new(database.clone()));
    let variant = |n: usize| {
        Call::new()
            .value("sku", format!("s{n}"))
            .value("size", "M")
            .value("color", "red")
            .value("price", scattered(n, 200))
            .value("stock", 5)
    };
    let product = |n: usize| {
        Call::new()
            .value("id", uuid(n).to_string())
            .value("name", "A product")
            .value("category", format!("c{}", n % 10))
            .also_each("variants", (4 * n..4 * n + 4).map(variant))
    };
    for first in (0..2000).step_by(20) {
        try_join_all((first..first + 20).map(|n| write(&client, "add", product(n)))).await?;
    }
    let products = database.collection::<Document>("product");
    products.create_index(IndexModel::builder().keys(doc! { "category": 1, "variants.price": 1 }).build()).await?;
    let browse = |n: usize| Call::new().parameter("c", format!("c{}", n % 10)).parameter("a", 20).parameter("b", 60);
    compare("a page of products by their variants' prices", async |n| count::<Product, _, _>(&client, "browse", browse(n)).await,
async |n| { let filter = doc! { "category": format!("c{}", n % 10), "variants": { "$elemMatch": { "price": { "$gte": 20, "$lte": 60 } } } };
found(products.find(filter).sort(doc! { "_id": 1 }).limit(24).projection(doc! { "name": 1 })).await }).await
}

/// Both sides leave the totals to a worker.
async fn recount(place: &Place<MongoDriver>, database: &Database) -> Result {
    let client = Client::new(place.deployment.clone(), MongoTransport::new(database.clone()));
    let offer = |seller: usize, n: usize| {
        Call::new().value("product", 1).value("seller", (seller % 200) as i64).value("price", 1 + n as i64)
    };
    for seller in 0..200 {
        write(&client, "offer", offer(seller, seller).value("note", "n")).await?;
    }
    let (client, [offers, totals]) =
        (client.with_worker(), ["offer", "offer_totals_by_product"].map(|name| database.collection::<Document>(name)));
    compare(
        "a new price",
        async |n| write(&client, "reprice", offer(n, n)).await,
        async |n| {
            let (key, price) = (
                doc! { "product": 1_i64, "seller": (n % 200) as i64 },
                format!("{n}.50").parse::<mongodb::bson::Decimal128>()?,
            );
            Ok(offers.update_one(doc! { "_id": key }, doc! { "$set": { "price": price } }).await?.matched_count
                as usize)
        },
    )
    .await?;
    compare(
        "the lowest price",
        async |_| count::<Lowest, _, _>(&client, "from_price", Call::new().parameter("product", 1)).await,
        async |_| Ok(totals.find_one(doc! { "_id": 1_i64 }).await?.iter().count()),
    )
    .await
}
