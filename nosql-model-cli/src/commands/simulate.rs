//! `nosql-model simulate`.

use std::path::PathBuf;

use clap::Args;
use nosql_model::backend::Evolving;
use nosql_model::simulation::{Fault, Options, Simulation, simulate};
use serde::Serialize;

use super::Status;
use crate::error::Error;
use crate::input;
use crate::layout::Meanings;
use crate::output::Output;
use crate::subject::{self, DesignArgs, Saved, Typed};

const EXAMPLES: &str = "\
Examples:
  nosql-model simulate shop.yaml
  nosql-model simulate shop.yaml --target cassandra --layout schema.cql --seed 2

It needs no server. It exits with 1 if it finds a fault.";

/// Run a design's writes against each other, cut them off and send them again, and tell what goes wrong
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file, or a design.json that `design --out` saved
    model: PathBuf,
    /// The engine [default: all four, or a saved design's own]
    #[arg(long, short, value_parser = input::target_parser())]
    target: Option<String>,
    /// A layout to use in place of a new design: any file that `review` reads
    #[arg(long, value_name = "FILE", requires = "target")]
    layout: Option<PathBuf>,
    #[command(flatten)]
    meanings: Meanings,
    /// What the calls and schedules are picked by
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// About the most schedules to try on each engine
    #[arg(long, value_name = "N", default_value_t = Options::default().schedules)]
    schedules: usize,
}

#[derive(Default, Serialize)]
struct Document<'a> {
    schedules: usize,
    faults: Vec<TargetFault<'a>>,
    uncalled: Vec<&'a str>,
}

#[derive(Serialize)]
struct TargetFault<'a> {
    target: &'a str,
    #[serde(flatten)]
    fault: &'a Fault,
}

impl Typed for (&DesignArgs, Options) {
    type Output = Simulation;

    fn run<B: Evolving>(self) -> Result<Simulation, Error> {
        let deployment = self.0.deploy::<B>()?;
        Ok(simulate(&deployment.executor, &deployment.backend, self.1))
    }
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        let targets = match Saved::read(&self.model, self.target.as_deref())? {
            Saved::Design(design) => vec![design.target],
            Saved::Model(_) => {
                input::modelers(self.target.as_deref()).iter().map(|it| it.target().to_owned()).collect()
            }
        };
        let options = Options::default().seed(self.seed).schedules(self.schedules);
        let mut design =
            DesignArgs { model: self.model, target: String::new(), layout: self.layout, meanings: self.meanings };
        let mut simulations = Vec::new();
        for target in targets {
            design.target.clone_from(&target);
            simulations.push((subject::for_target(&target, (&design, options))?, target));
        }
        let mut document = Document::default();
        for (Simulation { schedules, faults, uncalled, .. }, target) in &simulations {
            document.schedules += schedules;
            document.faults.extend(faults.iter().map(|fault| TargetFault { target, fault }));
            document.uncalled.extend(uncalled.iter().map(String::as_str));
        }
        document.uncalled.sort_unstable();
        document.uncalled.dedup();
        output.print(&document, |_| {
            let texts = simulations.iter().map(|(simulation, target)| format!("{target}: {simulation}"));
            texts.collect::<Vec<_>>().join("\n").replace(|letter: char| letter.is_control() && letter != '\n', " ")
        })?;
        Ok(if document.faults.is_empty() { Status::Done } else { Status::FoundErrors })
    }
}
