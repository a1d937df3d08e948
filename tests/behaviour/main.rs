//! What the search chooses, what the rules report and how plans run, each on a model small enough to read.

mod bill;
mod capacity;
mod choices;
mod comparison;
mod contention;
mod counters;
mod encodings;
mod facts;
mod findings;
#[cfg(feature = "import")]
mod fuzzed;
mod heat;
#[cfg(feature = "import")]
mod import;
mod journal;
mod ledger;
mod report;
mod review;
mod rollout;
mod rules;
mod running;
mod runtime;
mod samples;
mod saved;
mod seeding;

use nosql_model::backend::Backend;
use nosql_model::design::{PatternReport, StructureReport};
use nosql_model::{Design, DesignError, Designer, Model, Modeler};

fn model(yaml: &str) -> Model {
    Model::from_yaml(yaml).unwrap_or_else(|error| panic!("{error}"))
}

fn design<B: Backend>(yaml: &str) -> Design {
    Designer::<B>::new().design(&model(yaml)).unwrap()
}

/// Evaluates structures that are written as a layout file's list.
fn evaluate<B: Backend>(yaml: &str, structures: &str) -> Result<Design, DesignError> {
    let layout = serde_saphyr::from_str(&format!("version: 1\nstructures:\n{structures}")).unwrap();
    Designer::<B>::new().evaluate(&model(yaml), &layout)
}

fn pattern<'d>(design: &'d Design, name: &str) -> &'d PatternReport {
    design.patterns().find(|pattern| pattern.name == name).unwrap()
}

#[track_caller]
fn structure<'d>(design: &'d Design, name: &str) -> &'d StructureReport {
    let names = || design.structures.iter().map(|structure| &structure.name).collect::<Vec<_>>();
    design.structures.iter().find(|structure| structure.name == name).unwrap_or_else(|| panic!("{:?}", names()))
}

/// The last structure that a pattern uses.
fn serving<'d>(design: &'d Design, name: &str) -> &'d StructureReport {
    let used = pattern(design, name).uses.last().unwrap();
    design.structures.iter().find(|structure| structure.name == *used).unwrap()
}
