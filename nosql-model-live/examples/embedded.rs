//! Times our changes to one MongoDB document's embedded records against hand-written commands.
//!
//! Usage: `embedded URL`. See docs/benchmarks.md.

use std::error::Error;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use mongodb::Database;
use mongodb::bson::{Document, doc};
use mongodb::options::{CollectionOptions, WriteConcern};
use nosql_model::runtime::{Call, Client, Outcome};
use nosql_model::{Deployment, Designer, Model, Modeler, Mongo};
use nosql_model_live::mongo::MongoTransport;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CLIENTS: i64 = 8;
/// Each client's calls to one product. Together they stay within its `max` of reviews.
const CALLS: i64 = 12;
/// The products that each side gets in a round, one after the other.
const PRODUCTS: i64 = 20;
/// The rounds that count. One more comes first, to warm the server.
const ROUNDS: usize = 5;

struct Bench {
    ours: Client<Mongo, MongoTransport>,
    products: mongodb::Collection<Document>,
    last_product: i64,
}

impl Bench {
    async fn call(&self, write: &str, is_ours: bool, product: i64, number: i64) -> Result<()> {
        let call = Call::new().value("product.id", product);
        let (call, filter, update) = if write == "review" {
            let update = doc! { "$push": { "reviews": { "id": number, "stars": 3_i64 } } };
            (call.value("id", number).value("stars", 3), doc! { "_id": product }, update)
        } else {
            let update = doc! { "$inc": { "variants.$.stock": 1_i64 } };
            (call.value("size", 1).value("stock", 1), doc! { "_id": product, "variants.size": 1_i64 }, update)
        };
        let is_applied = if is_ours {
            self.ours.write(write, &call).await? == Outcome::Applied
        } else {
            self.products.update_one(filter, update).await?.modified_count == 1
        };
        if is_applied { Ok(()) } else { Err(format!("{write} changed nothing").into()) }
    }

    /// The time that all the clients take over their calls to a new product.
    async fn burst(&mut self, write: &str, is_ours: bool) -> Result<Duration> {
        self.last_product += 1;
        let (bench, product) = (&*self, self.last_product);
        let variants = Vec::from_iter((1..=3_i64).map(|size| doc! { "size": size, "stock": 0_i64 }));
        bench.products.insert_one(doc! { "_id": product, "reviews": [], "variants": variants }).await?;
        let began = Instant::now();
        try_join_all((0..CLIENTS).map(async |client| -> Result<()> {
            for turn in 0..CALLS {
                bench.call(write, is_ours, product, client * CALLS + turn).await?;
            }
            Ok(())
        }))
        .await?;
        Ok(began.elapsed())
    }
}

async fn measure(database: &Database) -> Result<()> {
    let design = Designer::<Mongo>::new().design(&Model::from_yaml(include_str!("../../benches/embedded.yaml"))?)?;
    let ours = Client::new(Deployment::from_design(&design)?, MongoTransport::new(database.clone()));
    let majority = CollectionOptions::builder().write_concern(WriteConcern::majority()).build();
    let mut bench = Bench { ours, products: database.collection_with_options("product", majority), last_product: 0 };
    for write in ["review", "restock"] {
        let mut rounds = Vec::new();
        for _ in 0..=ROUNDS {
            let (mut ours, mut theirs) = (Duration::ZERO, Duration::ZERO);
            for _ in 0..PRODUCTS {
                ours += bench.burst(write, true).await?;
                theirs += bench.burst(write, false).await?;
            }
            rounds.push([ours, theirs].map(|time| (CLIENTS * CALLS * PRODUCTS) as f64 / time.as_secs_f64()));
        }
        let rounds = &mut rounds[1..];
        rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|at| rounds[at][0] / rounds[at][1]);
        let [ours, theirs] = rounds[ROUNDS / 2];
        println!("{write}: {ours:.0}/s against {theirs:.0}/s by hand: {median:.2}, from {least:.2} to {most:.2}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let url = std::env::args().nth(1).ok_or("usage: embedded URL")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let database = mongodb::Client::with_uri_str(url).await?.database(&format!("embedded_{}", std::process::id()));
        let measured = measure(&database).await;
        database.drop().await?;
        measured
    })
}
