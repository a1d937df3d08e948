//! Times an engine's own techniques through `Client`, against hand-written driver code on the same data.
//!
//! Usage: `techniques TARGET URL`. See docs/benchmarks.md.

mod cassandra;
mod dynamo;
mod mongo;
mod redis;

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use nosql_model::backend::Backend;

use nosql_model::runtime::{
    AsyncStore, Call, Client, Columns, Decimal, Fields, FromValue, Timestamp, Uuid, Value, ValueError,
};
use nosql_model::{Deployment, Designer, Model, Modeler};
use nosql_model_live::{Driver, Sandbox};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The rounds that count. One more comes first, to warm the server.
const ROUNDS: usize = 5;
/// The turns that each side gets in a round, and its calls in a turn.
const TURNS: usize = 10;
const CALLS: usize = 20;

macro_rules! model {
    ($name:literal) => {
        include_str!(concat!("../../../tests/techniques/", $name, "/model.yaml"))
    };
}
use model;

/// A row of a result, which is read as generated code reads one. The benchmark has no use for its values.
macro_rules! row {
    ($name:ident { $($field:ident: $ty:ty),* }) => {
        struct $name { $($field: $ty,)* }

        impl FromValue for $name {
            fn from_value(value: Value) -> std::result::Result<Self, ValueError> {
                Self::of(Fields::from_value(value)?)
            }

            fn from_row(columns: &Columns, row: Vec<Value>) -> std::result::Result<Self, ValueError> {
                Self::of(Fields::of_row(columns, row))
            }
        }

        impl $name {
            fn of(mut fields: Fields) -> std::result::Result<Self, ValueError> {
                let row = Self { $($field: fields.take(stringify!($field))?,)* };
                std::hint::black_box(($(&row.$field,)*));
                Ok(row)
            }
        }
    };
}

row!(Author { id: i64, name: String, notes: i64 });
row!(Note { book: i64, id: i64, title: String, stars: i64 });
row!(Entry { board: String, player: i64, score: i64 });
row!(Rank { ahead: i64 });
row!(Reading { sensor: Uuid, at: Timestamp, value: f64 });
row!(Order { id: Uuid, placed_at: Timestamp, status: String, total: Decimal });
row!(User { id: Uuid, name: String, email: String, orders: Vec<Order> });
row!(Photo { id: i64 });
row!(Posted { post: i64 });
row!(Favourite { product: i64, n: i64 });
row!(Line { at: Timestamp, amount: Decimal });
row!(Product { id: Uuid, name: String });
row!(Lowest { lowest: Option<Decimal>, offers: i64 });

/// A design's schema under a name of its own, which goes when this does.
struct Place<D: Driver> {
    name: String,
    deployment: Arc<Deployment<D::Backend>>,
    driver: D,
}

impl<D: Driver> Place<D> {
    /// `{name}` in the model stands for that name.
    fn new(url: &str, label: &str, model: &str) -> Result<Self> {
        let name = format!("{label}_{}", std::process::id());
        let design = Designer::<D::Backend>::new().design(&Model::from_yaml(&model.replace("{name}", &name))?)?;
        let deployment = Arc::new(Deployment::<D::Backend>::from_design(&design)?);
        let mut driver = D::connect(&Sandbox::new(url, &name), deployment.executor.schema(), &deployment.codec)?;
        driver.create()?;
        Ok(Self { name, deployment, driver })
    }
}

impl<D: Driver> Drop for Place<D> {
    fn drop(&mut self) {
        _ = self.driver.remove();
    }
}

/// Prints the mean time of a call on each side. A side is given the call's number, and returns a figure of its answer,
/// on which the two have to agree.
async fn compare(
    name: &str,
    ours: impl AsyncFn(usize) -> Result<usize>,
    by_hand: impl AsyncFn(usize) -> Result<usize>,
) -> Result {
    async fn turn(side: &impl AsyncFn(usize) -> Result<usize>, first: usize) -> Result<(Duration, usize)> {
        let (began, mut figure) = (Instant::now(), 0);
        for number in first..first + CALLS {
            figure += side(number).await?;
        }
        Ok((began.elapsed(), figure))
    }
    let mut rounds = Vec::new();
    for round in 0..=ROUNDS {
        let mut times = [Duration::ZERO; 2];
        for first in (round * TURNS..(round + 1) * TURNS).map(|turn| turn * CALLS) {
            let (a, b) = (turn(&ours, first).await?, turn(&by_hand, first).await?);
            if a.1 != b.1 || a.1 == 0 {
                return Err(format!("{name}: our answers come to {}, and those by hand to {}", a.1, b.1).into());
            }
            times = [times[0] + a.0, times[1] + b.0];
        }
        rounds.push(times.map(|time| time.as_secs_f64() * 1e6 / (TURNS * CALLS) as f64));
    }
    let rounds = &mut rounds[1..];
    rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|at| rounds[at][0] / rounds[at][1]);
    let [ours, theirs] = rounds[ROUNDS / 2];
    println!("{name}: {ours:.0} µs against {theirs:.0} µs by hand: {median:.2}, from {least:.2} to {most:.2}");
    Ok(())
}

/// How many rows a read gives.
async fn count<R: FromValue, B: Backend, S: AsyncStore<B>>(
    client: &Client<B, S>,
    name: &str,
    call: Call,
) -> Result<usize> {
    Ok(client.read::<R>(name, &call).await?.records.len())
}

async fn write<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, name: &str, call: Call) -> Result<usize> {
    Ok(usize::from(client.write(name, &call).await? == nosql_model::runtime::Outcome::Applied))
}

/// The rank of a score on the board `main` of the model `scores`.
async fn rank<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, score: i64) -> Result<usize> {
    Ok(client.get::<Rank>("rank", &Call::new().parameter("board", "main").parameter("score", score)).await?.ahead
        as usize)
}

fn points(player: usize, score: i64) -> Call {
    Call::new().value("board", "main").value("player", player as i64).value("score", score)
}

/// How many a user and their orders are.
async fn user_and_orders<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, user: usize) -> Result<usize> {
    let call = Call::new().parameter("user", uuid(user).to_string());
    Ok(1 + client.get::<User>("user_and_orders", &call).await?.orders.len())
}

/// A number below `bound` that looks random.
fn scattered(number: usize, bound: u64) -> i64 {
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16).cast_signed() % bound.cast_signed()
}

fn uuid(number: usize) -> uuid::Uuid {
    uuid::Uuid::from_bytes(std::array::from_fn(|at| scattered(number * 16 + at, 256) as u8))
}

/// The time of a sensor's reading. They come about every ten seconds, from the start of an hour half a day ago.
fn reading_time(number: usize) -> Timestamp {
    static START: std::sync::LazyLock<i64> = std::sync::LazyLock::new(|| {
        (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed() / 3600 - 12) * 3_600_000
    });
    Timestamp::from_millis(*START + number as i64 * 10_000 + scattered(number, 1000))
}

fn reading_value(sensor: usize, number: usize) -> f64 {
    (2000 + scattered(sensor << 20 | number, 500)) as f64 / 100.0
}

fn reading(sensor: usize, number: usize) -> Call {
    let call = Call::new().value("sensor", uuid(sensor).to_string()).value("at", reading_time(number));
    call.value("value", reading_value(sensor, number))
}

fn user(number: usize) -> Call {
    Call::new().value("id", uuid(number).to_string()).value("name", "Some Body").value("email", "some.body@example.org")
}

fn order(user: usize, number: usize) -> Call {
    let call =
        Call::new().value("id", uuid(1000 + user * 100 + number).to_string()).value("user.id", uuid(user).to_string());
    call.value("placed_at", reading_time(number)).value("status", "open").value("total", "55.36")
}

fn block_on(task: impl Future<Output = Result>) -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(task)
}

fn main() -> Result {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [target, url] if target == "mongo" => mongo::run(url),
        [target, url] if target == "dynamo" => dynamo::run(url),
        [target, url] if target == "cassandra" => cassandra::run(url),
        [target, url] if target == "redis" => redis::run(url),
        _ => Err("usage: techniques TARGET URL".into()),
    }
}
