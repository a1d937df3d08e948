//! `nosql-model migrate`.

use std::path::PathBuf;

use clap::Args;
use nosql_model::backend::Evolving;

use super::Status;
use crate::error::Error;
use crate::output::Output;
use crate::server::{self, Job, Place};
use crate::subject::{self, DesignArgs, Typed};

const EXAMPLES: &str = "\
Examples:
  nosql-model migrate shop.yaml --from sqlite:shop.db --target redis --url redis://localhost
  nosql-model migrate design.json --from postgres://me@localhost/shop -t mongo --url mongodb://localhost/shop
  nosql-model migrate shop.yaml --from mysql://me@localhost/shop --target cassandra --out bulk

After a failure or a kill, run the same command again. If the source has changed since, add --overwrite.";

/// Move relational data into a design, and compare the result with the source
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    subject: DesignArgs,
    /// The source, which is only read: postgres://…, mysql://… or sqlite:PATH
    #[arg(long, value_name = "URL")]
    from: String,
    /// The server to fill
    #[arg(long, required_unless_present = "out", conflicts_with = "out")]
    url: Option<String>,
    /// Write the extraction SQL and files for the engine's own bulk loader, into an empty folder
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// Drop what a time has below a millisecond, where otherwise it stops the run
    #[arg(long)]
    truncate_times: bool,
    /// Carry a date of all zeros as absent, where otherwise it stops the run
    #[arg(long)]
    zero_dates_absent: bool,
    /// Replace or delete the target's rows that differ from the source, as after the source has changed
    #[arg(long, conflicts_with = "out")]
    overwrite: bool,
    /// Skip the closing comparison
    #[arg(long)]
    no_compare: bool,
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        match &self.out {
            Some(_) => subject::for_target(&self.subject.target, Export(&self, output)),
            None => server::run(&self.subject.target, &self, output),
        }
    }

    #[cfg(feature = "sqlite")]
    fn options(&self) -> nosql_model_live::data::Options {
        let mut options = self.place.options();
        (options.truncate_times, options.compare) = (self.truncate_times, !self.no_compare);
        (options.zero_dates_absent, options.overwrite) = (self.zero_dates_absent, self.overwrite);
        options
    }
}

impl Job for Arguments {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error> {
        use nosql_model_live::data::{Migration, migrate};
        use server::running::{report, rows};

        let url = self.url.as_deref().unwrap_or_default();
        report(
            &migrate::<D>(&self.subject.deploy()?, &self.from, url, &self.options(), rows()?)?,
            Migration::passed,
            output,
        )
    }
}

struct Export<'a>(&'a Arguments, &'a Output);

impl Typed for Export<'_> {
    type Output = Status;

    #[cfg(feature = "sqlite")]
    fn run<B: Evolving>(self) -> Result<Status, Error> {
        use nosql_model_live::data::{Migration, export};
        use server::running::{report, rows};

        let Self(arguments, output) = self;
        let (deployment, folder) = (arguments.subject.deploy::<B>()?, arguments.out.clone().unwrap_or_default());
        report(
            &export(&deployment, &arguments.from, &folder, &arguments.options(), rows()?)?,
            Migration::passed,
            output,
        )
    }

    #[cfg(not(feature = "sqlite"))]
    fn run<B: Evolving>(self) -> Result<Status, Error> {
        Err(server::no_source(&self.0.from))
    }
}
