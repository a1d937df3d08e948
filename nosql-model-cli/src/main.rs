//! The `nosql-model` command line: arguments and printing, on the library's public API.

// Without a driver, nothing reads the arguments that are for one.
#![cfg_attr(
    not(any(feature = "mongo", feature = "dynamo", feature = "cassandra", feature = "redis")),
    allow(dead_code)
)]

mod commands;
mod deny;
mod error;
mod files;
mod input;
mod layout;
mod output;
mod server;
mod subject;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use commands::{Command, Status};
use output::Output;

const AFTER_HELP: &str = "\
Examples:
  nosql-model design shop.yaml                    Design for all four engines
  nosql-model design shop.yaml --target dynamo    Design for one
  nosql-model design shop.yaml --out design       Also save layouts and schema scripts
  nosql-model review shop.yaml -t mongo --layout design/mongo/layout.yaml
                                                  Judge that layout, or a schema of your own
  nosql-model compare shop.yaml                   Choose among the engines
  nosql-model generate shop.yaml -t dynamo        Write typed Rust for the design
  nosql-model import dump.sql > mine.yaml         Start from a relational schema
  nosql-model diff design/mongo/design.json shop.yaml -t mongo
                                                  Plan the move to the next design
  nosql-model rules hot-partition                 Explain a finding

Exit status:
  0  done
  1  done, but something has an error, or a finding that --deny names
  2  bad input or usage, or an engine that can't be reached";

/// Designs MongoDB, DynamoDB, Cassandra and Redis schemas from one workload model
#[derive(Parser)]
#[command(name = "nosql-model", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

fn main() -> ExitCode {
    let Arguments { command, output } = Arguments::parse();
    match command.run(&output) {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::FoundErrors) => ExitCode::from(1),
        Err(error) => {
            // If standard error is closed too, the status is all that can be told.
            let _ = writeln!(std::io::stderr(), "{error}");
            ExitCode::from(2)
        }
    }
}
