//! `nosql-model diff`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use nosql_model::Designer;
use nosql_model::backend::Evolving;
use nosql_model::rollout::{Rollout, RolloutError};

use super::Status;
use crate::error::Error;
use crate::output::Output;
use crate::server::{self, Job, Place};
use crate::subject::{self, Saved, Typed};
use crate::{files, input};

/// How often a rehearsal calls each write after each step.
const REHEARSED_ROUNDS: usize = 4;

const EXAMPLES: &str = "\
Examples:
  nosql-model diff design/mongo/design.json shop.yaml --target mongo --out rollout
  nosql-model diff old.json new.json --target dynamo --url http://localhost:8000 --rehearse
  nosql-model diff old.json new.json --target mongo --url mongodb://localhost/shop --step 3

A new model is designed so as to keep what the old design has deployed.";

/// Say what changed between two designs, and plan or run the steps from one to the other
#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("job").args(["step", "done", "rehearse"]).requires("url"))]
pub struct Arguments {
    /// What is deployed: a design.json that `design --out` saved, or a model
    old: PathBuf,
    /// What is to be: a model, or a design.json
    new: PathBuf,
    /// The engine
    #[arg(long, short, value_parser = input::target_parser())]
    target: String,
    /// Also save the steps' scripts, each stage's model and layout, and the final design.json
    #[arg(long, short, value_name = "DIR", conflicts_with = "url")]
    out: Option<PathBuf>,
    /// The server, for --step, --done or --rehearse
    #[arg(long, requires = "job")]
    url: Option<String>,
    /// Take seeded data through every step in a sandbox, and check the reads and writes after each
    #[arg(long, conflicts_with = "name")]
    rehearse: bool,
    /// Run this step on the data that is there, or record that its stage is deployed
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Record that just this many steps are done: to go back, or for data with no ledger
    #[arg(long, value_name = "N")]
    done: Option<usize>,
    /// Run the step even if it is marked as destructive
    #[arg(long, requires = "step")]
    allow_destructive: bool,
    /// Let a destructive step remove records that their new homes lack
    #[arg(long, requires = "allow_destructive")]
    allow_loss: bool,
    /// A file in which the step keeps its place, so that it goes on from there after a kill
    #[arg(long, value_name = "FILE", requires = "step")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        match self.url {
            Some(_) => server::run(&self.target, &self, output),
            None => subject::for_target(&self.target, Plan(&self, output)),
        }
    }

    fn rollout<B: Evolving>(&self) -> Result<Rollout<B>, Error> {
        let design = |path: &PathBuf, deployed| {
            Saved::read(path, Some(B::TARGET))?
                .design::<B>(deployed)
                .map_err(|source| Error::design(path, B::TARGET, source))
        };
        let old = design(&self.old, None)?;
        Designer::<B>::new().rollout(&old, &design(&self.new, Some(&old))?).map_err(Error::Rollout)
    }
}

struct Plan<'a>(&'a Arguments, &'a Output);

impl Typed for Plan<'_> {
    type Output = Status;

    fn run<B: Evolving>(self) -> Result<Status, Error> {
        let Self(arguments, output) = self;
        let rollout = arguments.rollout::<B>()?;
        if let Some(folder) = &arguments.out {
            files::save(folder, &rollout.artifacts().map_err(|source| Error::Rollout(RolloutError::from(source)))?)?;
        }
        output.print(&rollout, |_| rollout.to_string())?;
        Ok(Status::Done)
    }
}

impl Job for Arguments {
    #[cfg(feature = "sqlite")]
    fn run_on<D: nosql_model_live::data::Maintenance>(&self, output: &Output) -> Result<Status, Error> {
        use nosql_model_live::data::{StepReport, run_step, set_steps_done};
        use nosql_model_live::verify::{Options, Rehearsal, rehearse};
        use server::running::{conclude, report, rows, stages};

        let (rollout, url) = (self.rollout::<D::Backend>()?, self.url.as_deref().unwrap_or_default());
        let mut options = self.place.options();
        (options.checkpoint, options.allow_loss) = (self.checkpoint.clone(), self.allow_loss);
        if let Some(done) = self.done {
            set_steps_done::<D>(&rollout, done, url, &options, rows()?)?;
            let told = format!("The ledger has {done} of {} steps as done\n", rollout.steps().len());
            return output.print(&serde_json::json!({ "done": done }), |_| told.clone()).map(|()| Status::Done);
        }
        let Some(number) = self.step else {
            let mut options = Options::default();
            (options.rounds, options.allow_remote) = (REHEARSED_ROUNDS, self.place.allow_remote);
            let result = rehearse::<D>(&Designer::new(), &rollout, url, &options, stages()?);
            return conclude(result, Rehearsal::passed, |source| Error::Rollout(source.into()), output);
        };
        let refuse = |problem: &str| Err(Error::Usage(format!("step {number} {problem}")));
        match rollout.steps().iter().find(|step| step.number == number) {
            None => refuse(&format!("is not one of the {} steps", rollout.steps().len())),
            Some(step) if step.destructive && !self.allow_destructive => {
                refuse(&format!("is destructive: {}\n  = help: to run it, add --allow-destructive", step.summary))
            }
            Some(step) => {
                let done = run_step::<D>(&rollout, step, url, &options, rows()?)?;
                report(&done, StepReport::passed, output)
            }
        }
    }
}
