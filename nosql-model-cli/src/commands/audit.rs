//! `nosql-model audit`.

use clap::Args;

use super::Status;
use crate::error::Error;
use crate::output::Output;
use crate::server::{self, Job, Place};
use crate::subject::DesignArgs;

const EXAMPLES: &str = "\
Examples:
  nosql-model audit design/mongo/design.json --target mongo --url mongodb://localhost/shop
  nosql-model audit design/redis/design.json --target redis --url redis://localhost --repair

Give it the design that is deployed. It reads every row, and writes none without --repair.";

/// Find copies, index entries and totals that have drifted from their records
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    subject: DesignArgs,
    /// The server
    #[arg(long)]
    url: String,
    #[command(flatten)]
    place: Place,
    /// Mend what has drifted
    #[arg(long)]
    repair: bool,
    /// Free a unique value whose record has not been stored after so many seconds [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "repair")]
    patience: Option<u32>,
    /// If the data fits the design and has no entry in the ledger, give it one
    #[arg(long)]
    adopt: bool,
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        server::run(&self.subject.target, &self, output)
    }
}

impl Job for Arguments {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error> {
        use nosql_model_live::data::{Audit, audit};
        use server::running::{report, rows};

        let mut options = self.place.options();
        (options.repair, options.adopt) = (self.repair, self.adopt);
        options.patience =
            self.patience.map_or(options.patience, |seconds| std::time::Duration::from_secs(seconds.into()));
        report(&audit::<D>(&self.subject.deploy()?, &self.url, &options, rows()?)?, Audit::passed, output)
    }
}
