//! `nosql-model verify`.

use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::Status;
use crate::error::Error;
use crate::output::Output;
use crate::server::{self, Job, Trial};
use crate::subject::DesignArgs;

const MOST_RECORDS: u64 = 100_000;
const MOST_ROUNDS: u64 = 10_000;

const EXAMPLES: &str = "\
Examples:
  nosql-model verify shop.yaml --target mongo --url mongodb://localhost:27017
  nosql-model verify shop.yaml --target dynamo --url http://localhost:8000 --seed 2
  nosql-model verify shop.yaml --target cassandra --url cassandra://localhost --layout layout.yaml
  nosql-model verify shop.yaml --target redis --url redis://localhost --format json

It works in a new database, keyspace, or table or key prefix, which it removes afterwards.";

/// Prove a design on a running engine, by comparing its answers with SQLite's
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    subject: DesignArgs,
    #[command(flatten)]
    trial: Trial,
    /// About how many records the largest entity gets [default: 200]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_RECORDS))]
    records: Option<usize>,
    /// How often each write is called; reads are called more often [default: 20]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_ROUNDS))]
    rounds: Option<usize>,
    /// About how many records the largest entity gets in the sample that estimates are held against; 0 for no sample
    /// [default: 1000, or --records if that is more]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(0..=MOST_RECORDS))]
    sample: Option<usize>,
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        server::run(&self.subject.target, &self, output)
    }
}

impl Job for Arguments {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error> {
        use nosql_model_live::verify::{Options, Report, verify};
        use server::running::{conclude, stages};

        let ((model, layout), mut options) = (self.subject.load::<D::Backend>()?, Options::default());
        options.records = self.records.unwrap_or(options.records);
        options.rounds = self.rounds.unwrap_or(options.rounds);
        options.sample = self.sample.unwrap_or(options.sample.max(options.records));
        (options.seed, options.allow_remote) = (self.trial.seed.unwrap_or(options.seed), self.trial.allow_remote);
        let result = verify::<D>(&nosql_model::Designer::new(), &model, &layout, &self.trial.url, &options, stages()?);
        conclude(result, Report::passed, |source| self.subject.refused(source), output)
    }
}
