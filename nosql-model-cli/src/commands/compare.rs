//! `nosql-model compare`.

use std::path::PathBuf;

use clap::Args;
use nosql_model::compare::{self, MAX_FACTOR};
use nosql_model::design::Severity;
use nosql_model::{Model, text};

use super::Status;
use crate::error::Error;
use crate::input;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  nosql-model compare shop.yaml
  nosql-model compare shop.yaml --target mongo,dynamo --replay 2,5
  nosql-model compare shop.yaml --format json | jq .recommendation";

/// Set the engines' designs side by side, and recommend one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file: YAML, or JSON or TOML by its extension
    model: PathBuf,
    /// The engines to choose among; all, if left out
    #[arg(long, short, value_delimiter = ',', value_parser = input::target_parser())]
    target: Vec<String>,
    /// The multiples of the traffic at which each design is replayed
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', default_value = "10,100", value_parser = factor)]
    replay: Vec<f64>,
    /// Replay nothing
    #[arg(long, conflicts_with = "replay")]
    no_replay: bool,
}

fn factor(text: &str) -> Result<f64, String> {
    let factor = text.trim().parse().ok().filter(|factor| *factor > 1.0 && *factor <= MAX_FACTOR);
    factor.ok_or_else(|| format!("a factor is a number above 1 and at most {MAX_FACTOR}"))
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        let model = Model::from_file(&self.model)?;
        let mut modelers = nosql_model::modelers();
        modelers.retain(|modeler| self.target.is_empty() || self.target.iter().any(|name| name == modeler.target()));
        let input::Designs { modelers, designs, failures } = input::designs(&self.model, &model, modelers)?;
        let options = compare::Options::default().replay(if self.no_replay { Vec::new() } else { self.replay });
        let comparison = compare::compare(&model, &modelers, &designs, &options)
            .map_err(|source| Error::Compare { model: self.model, source })?;
        output
            .print(&comparison, |width| text::render_comparison(&comparison, text::Options::default().width(width)))?;

        // An error on an engine that isn't chosen is no failure: finding that out is the command's job.
        let chosen = comparison.designs.iter().find(|design| design.target == comparison.recommendation.target);
        let has_errors = chosen.is_some_and(|design| design.count(Severity::Error) > 0);
        failures.map(|()| if has_errors { Status::FoundErrors } else { Status::Done })
    }
}
