//! `nosql-model load`.

use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::Status;
use crate::error::Error;
use crate::output::Output;
use crate::server::{self, Job, Trial};
use crate::subject::DesignArgs;

const MOST_RECORDS: u64 = 1_000_000;
const MOST_CLIENTS: u64 = 256;
const MOST_SECONDS: f64 = 3600.0;

const EXAMPLES: &str = "\
Examples:
  nosql-model load shop.yaml --target redis --url redis://localhost
  nosql-model load shop.yaml --target mongo --url mongodb://localhost --duration 30s --clients 8
  nosql-model load shop.yaml --target cassandra --url cassandra://localhost --layout schema.cql

It works in a new database, keyspace, or table or key prefix, which it removes afterwards.";

/// Drive the workload at a running engine, and report each pattern's latency and work
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    subject: DesignArgs,
    #[command(flatten)]
    trial: Trial,
    /// About how many records the largest entity gets [default: 10000]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_RECORDS))]
    records: Option<usize>,
    /// How long calls are timed for, up to an hour [default: 10s]
    #[arg(long, value_name = "D", value_parser = duration)]
    duration: Option<Duration>,
    /// The connections, each with one call at a time [default: 1]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_CLIENTS))]
    clients: Option<usize>,
}

/// A duration as a model spells it, or a number of seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let spelled = || text.parse::<nosql_model::model::Duration>().map(|duration| duration.seconds());
    let seconds = text.parse().or_else(|_| spelled()).map_err(|error| error.to_string())?;
    let is_usable = seconds > 0.0 && seconds <= MOST_SECONDS;
    is_usable.then(|| Duration::from_secs_f64(seconds)).ok_or_else(|| "it must be above 0, and at most 1h".to_owned())
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        server::run(&self.subject.target, &self, output)
    }
}

impl Job for Arguments {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error> {
        use nosql_model_live::load::{Options, Report, load};
        use server::running::{conclude, stages};

        let ((model, layout), mut options) = (self.subject.load::<D::Backend>()?, Options::default());
        options.records = self.records.unwrap_or(options.records);
        options.duration = self.duration.unwrap_or(options.duration);
        options.clients = self.clients.unwrap_or(options.clients);
        (options.seed, options.allow_remote) = (self.trial.seed.unwrap_or(options.seed), self.trial.allow_remote);
        let result = load::<D>(&nosql_model::Designer::new(), &model, &layout, &self.trial.url, &options, stages()?);
        conclude(result, Report::passed, |source| self.subject.refused(source), output)
    }
}
