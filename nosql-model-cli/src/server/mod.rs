//! What the commands that work on a running engine have in common.

#[cfg(feature = "sqlite")]
pub mod progress;
#[cfg(feature = "sqlite")]
pub mod running;

use clap::Args;

use crate::commands::Status;
use crate::error::Error;
use crate::output::Output;

const INSTALL: &str = "cargo install --locked --path nosql-model-cli --features";

/// A server on which a command works in a sandbox.
#[derive(Args)]
pub struct Trial {
    /// The server
    #[arg(long)]
    pub url: String,
    /// What the data and calls are made from [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Accept a URL whose host is not loopback
    #[arg(long)]
    pub allow_remote: bool,
}

/// Where on a server the data is.
#[derive(Args)]
pub struct Place {
    /// The database, keyspace, or table or key prefix [default: what the design's scripts use]
    #[arg(long, requires = "url")]
    pub name: Option<String>,
    /// Accept a URL whose host is not loopback
    #[arg(long)]
    pub allow_remote: bool,
}

/// Work that needs a driver.
pub trait Job {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error>;
}

pub fn run<J: Job>(target: &str, job: &J, output: &Output) -> Result<Status, Error> {
    type Run<J> = fn(&J, &Output) -> Result<Status, Error>;
    let drivers: &[(&str, Run<J>)] = &[
        #[cfg(feature = "mongo")]
        ("mongo", J::run_on::<nosql_model_live::mongo::MongoDriver>),
        #[cfg(feature = "dynamo")]
        ("dynamo", J::run_on::<nosql_model_live::dynamo::DynamoDriver>),
        #[cfg(feature = "cassandra")]
        ("cassandra", J::run_on::<nosql_model_live::cassandra::CassandraDriver>),
        #[cfg(feature = "redis")]
        ("redis", J::run_on::<nosql_model_live::redis::RedisDriver>),
    ];
    drivers.iter().find(|(known, _)| *known == target).ok_or_else(|| no_driver(target))?.1(job, output)
}

/// The error of a build that can read no database.
#[cfg(not(feature = "sqlite"))]
pub fn no_source(url: &str) -> Error {
    let named = ["postgres", "mysql", "mongo", "cassandra", "redis"].into_iter().find(|scheme| url.starts_with(scheme));
    no_driver(named.unwrap_or(if url.starts_with("http") { "dynamo" } else { "sqlite" }))
}

fn no_driver(feature: &str) -> Error {
    Error::Server(format!(
        "this build has no driver for {feature}\n  = help: in a clone of the project, run `{INSTALL} {feature}`, or `live` for all"
    ))
}
