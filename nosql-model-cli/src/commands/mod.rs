//! One file for each command.

mod audit;
mod compare;
mod completions;
mod design;
mod diff;
mod generate;
mod import;
mod load;
mod migrate;
mod review;
mod rules;
mod schema;
mod simulate;
mod verify;

use clap::Subcommand;

use crate::error::Error;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    Design(design::Arguments),
    Review(review::Arguments),
    Compare(compare::Arguments),
    Generate(generate::Arguments),
    Simulate(simulate::Arguments),
    Verify(verify::Arguments),
    Load(load::Arguments),
    Import(import::Arguments),
    Migrate(migrate::Arguments),
    Diff(diff::Arguments),
    Audit(audit::Arguments),
    Schema(schema::Arguments),
    Rules(rules::Arguments),
    Completions(completions::Arguments),
}

/// How a command that did its job ends.
pub enum Status {
    Done,
    /// There is a finding of severity `error` or one that `--deny` names, or a proof or a call failed.
    FoundErrors,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        match self {
            Self::Design(arguments) => arguments.run(output),
            Self::Review(arguments) => arguments.run(output),
            Self::Compare(arguments) => arguments.run(output),
            Self::Generate(arguments) => arguments.run(output),
            Self::Simulate(arguments) => arguments.run(output),
            Self::Verify(arguments) => arguments.run(output),
            Self::Load(arguments) => arguments.run(output),
            Self::Import(arguments) => arguments.run(output),
            Self::Migrate(arguments) => arguments.run(output),
            Self::Diff(arguments) => arguments.run(output),
            Self::Audit(arguments) => arguments.run(output),
            Self::Schema(arguments) => arguments.run(),
            Self::Rules(arguments) => arguments.run(output),
            Self::Completions(arguments) => arguments.run(),
        }
    }
}
