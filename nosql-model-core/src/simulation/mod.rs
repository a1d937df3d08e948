//! Running a design's writes against each other, with no server.
//!
//! The simulator finds calls that meet on the same records. It interleaves their requests, cuts them off, loses their
//! replies and sends them again, on a store in memory that misbehaves as the engine does. The stream worker and
//! `audit --repair` run among them. What they leave must be what some order of the calls would leave, by a naive
//! evaluation of the model.
//!
//! ```
//! use nosql_model::simulation::{Options, simulate};
//! use nosql_model::{Deployment, Designer, Model, Modeler, Redis};
//!
//! let model = Model::from_yaml(
//!     "entities: {Job: {count: 1M, fields: {id: int, state: {type: enum, values: [open, taken]}}}}
//! reads: {job: {from: Job, where: [id = :id], rate: 100/s}}
//! writes: {take: {update: Job, where: [id = :id, state = 'open'], set: [state], rate: 1/s}}",
//! )?;
//! let jobs = Deployment::<Redis>::from_design(&Designer::<Redis>::new().design(&model)?)?;
//! let simulation = simulate(&jobs.executor, &jobs.backend, Options::default());
//! assert!(simulation.schedules > 0 && simulation.faults.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod facts;
mod judge;
mod rows;
mod run;
mod scenarios;
mod schedule;
#[cfg(test)]
mod shown;
mod store;
mod story;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::Serialize;

use crate::data::Rng;
use crate::execute::Executor;
use crate::storage::engine::Engine;
use judge::Judge;
use scenarios::{Scenario, Stage};
use schedule::Schedule;

/// Each scenario gets at least so many schedules, however small the budget.
const FEWEST_SCHEDULES: usize = 6;

/// How [`simulate`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What picks the calls and schedules; 1 by default.
    pub seed: u64,
    /// About the most schedules to try; 20,000 by default.
    pub schedules: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 1, schedules: 20_000 }
    }
}

impl Options {
    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`schedules`](Self::schedules).
    #[must_use]
    pub fn schedules(self, schedules: usize) -> Self {
        Self { schedules, ..self }
    }
}

/// What [`simulate`] found. It displays as a story for each fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// How many schedules were run.
    pub schedules: usize,
    /// The shortest failing schedule of each set of writes and kind of trouble.
    pub faults: Vec<Fault>,
    /// The writes that were never called: the layout doesn't serve them, or no call applies to the sample records.
    pub uncalled: Vec<String>,
}

/// One schedule that ends as no order of its calls would.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The write of each call, sorted.
    pub writes: Vec<String>,
    /// Whether it takes a call that is cut off.
    pub is_cut: bool,
    /// What happens, a sentence for each step.
    pub story: Vec<String>,
    /// What is wrong at the end.
    pub problem: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}:", self.writes.join(" with "), if self.is_cut { ", when a call is cut off" } else { "" })?;
        self.story.iter().zip(1..).try_for_each(|(line, number)| writeln!(f, "{number:4}. {line}"))?;
        writeln!(f, "      {}", self.problem)
    }
}

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults = match self.faults.len() {
            0 => "no faults".to_owned(),
            1 => "1 fault".to_owned(),
            count => format!("{count} faults"),
        };
        writeln!(f, "{faults} in {} schedules", self.schedules)?;
        if !self.uncalled.is_empty() {
            writeln!(f, "Not called: {}", self.uncalled.join(", "))?;
        }
        self.faults.iter().try_for_each(|fault| write!(f, "\n{fault}"))
    }
}

/// Tries an executor's writes alone, in pairs and in threes. The same options give the same result.
///
/// It is a search and not a proof: its records are few, and it tries a sample of the schedules.
pub fn simulate(executor: &Executor, engine: &dyn Engine, options: Options) -> Simulation {
    let mut rng = Rng::new(options.seed);
    let (stage, scenarios) = scenarios::find(executor, engine, &mut rng);
    let is_called = |name: &String| scenarios.iter().flatten().any(|call| call.write.name == *name);
    let names =
        executor.schema().model().writes().iter().filter(|write| !write.is_trim()).map(|write| write.name.clone());
    let mut found = Simulation { uncalled: names.filter(|name| !is_called(name)).collect(), ..Simulation::default() };
    for (done, scenario) in scenarios.iter().enumerate() {
        let share = options.schedules.saturating_sub(found.schedules) / (scenarios.len() - done);
        found.explore(&stage, scenario, schedule::choose(&stage, scenario, share.max(FEWEST_SCHEDULES), &mut rng));
    }
    found
}

impl Simulation {
    fn explore(&mut self, stage: &Stage<'_>, scenario: &Scenario<'_>, schedules: Vec<Schedule>) {
        let mut writes: Vec<String> = scenario.iter().map(|call| call.write.name.clone()).collect();
        writes.sort();
        let mut judge = Judge::new(stage, scenario);
        for schedule in schedules {
            // A fault of fewer calls would only show again.
            let is_part = |fault: &Fault| fault.writes.iter().all(|write| writes.contains(write));
            if self.faults.iter().any(|fault| is_part(fault) && (schedule.has_cut() || !fault.is_cut)) {
                continue;
            }
            self.schedules += 1;
            let mut problem = |schedule: &Schedule| judge.problem(&run::run(stage, scenario, schedule, None));
            if problem(&schedule).is_some() {
                let shortest = schedule.shrunk(|schedule| problem(schedule).is_some());
                let mut story = Vec::new();
                let ending = run::run(stage, scenario, &shortest, Some(&mut story));
                let fault = |problem| Fault { writes: writes.clone(), is_cut: shortest.has_cut(), story, problem };
                self.faults.extend(judge.problem(&ending).map(fault));
            }
        }
    }
}
