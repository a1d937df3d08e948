//! Running a rollout's steps, in order and once.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use nosql_model_core::backend::Evolving;
use nosql_model_core::ledger::Entry;
use nosql_model_core::request::{Edit, Guard, Mutation};
use nosql_model_core::rollout::{Rollout, Stage, Step, Task};
use nosql_model_core::structure::{Row, Structure};
use serde::Serialize;

use super::audit::reconcile;
use super::moved::{check_held, check_in_step};
use super::rows::{holds_a_row, send};
use super::walk::{Walk, rewrite};
use super::{Audit, DataError, Maintenance, Observer, Options, Progress, alter, connected, ledger};

/// What a step did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// Its number.
    pub step: usize,
    /// Whether the ledger had it as done, so that nothing happened.
    pub was_done: bool,
    /// The rows that it wrote or deleted.
    pub rows: u64,
    /// For a step that fills structures, how they stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
}

impl StepReport {
    /// Whether the next step may begin.
    pub fn passed(&self) -> bool {
        self.audit.as_ref().is_none_or(Audit::passed)
    }
}

impl fmt::Display for StepReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.audit.iter().try_for_each(|audit| writeln!(f, "{audit}"))?;
        match (self.was_done, self.passed()) {
            (true, _) => writeln!(f, "Step {} was done already", self.step),
            (_, true) => writeln!(f, "Step {} is done: {} rows", self.step, self.rows),
            (_, false) => writeln!(f, "Step {} is not done: {} rows", self.step, self.rows),
        }
    }
}

type Statement<D> = <<D as crate::Driver>::Backend as Evolving>::Statement;

/// A rollout, and the data that it is for.
pub(super) struct Site<'a, D: Maintenance> {
    pub(super) rollout: &'a Rollout<D::Backend>,
    url: &'a str,
    pub(super) options: Options,
}

/// Runs one of a rollout's steps while the application goes on, and records it in the ledger. A step that is done
/// does nothing, and one whose turn hasn't come is refused.
///
/// To deploy the application is the caller's job. Run such a step once every process has the new stage.
pub fn run_step<D: Maintenance>(
    rollout: &Rollout<D::Backend>,
    step: &Step<Statement<D>>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<StepReport, DataError> {
    let site = Site::<D>::new(rollout, url, options);
    site.with_ledger(|keeper| {
        let (entry, done) = site.standing(keeper)?;
        if step.number <= done {
            return Ok(StepReport { step: step.number, was_done: true, ..StepReport::default() });
        }
        if let Some(next) = rollout.steps().get(done).filter(|next| next.number != step.number) {
            let problem = format!("it is not the turn of step {}, as step {} is not done", step.number, next.number);
            return Err(DataError::refused(problem, format!("first run `--step {}`: {}", next.number, next.summary)));
        }
        let mut entry = match entry {
            Some(entry) => entry,
            None => site.check_untouched().and_then(|()| site.adopt(keeper))?,
        };
        let released = entry.rollout.as_ref().map(|progress| progress.released.clone()).unwrap_or_default();
        let unchecked: Vec<String> = step.removes.iter().filter(|name| !released.contains(name)).cloned().collect();
        if !unchecked.is_empty() {
            check_held(&site, &unchecked, &mut observe)?;
            let mut next = rollout.entry_after(done, &entry);
            next.rollout.iter_mut().for_each(|progress| progress.released.extend(unchecked.clone()));
            entry = ledger::write(keeper, next)?;
        }
        // Once another run has finished this step, the next ones can make what it writes wrong.
        let (text, mut halt) = (entry.to_json(), None);
        let mut while_current = |progress: Progress<'_>| {
            if matches!(progress.activity, "writing" | "comparing") {
                halt = ledger::read(keeper).map_or_else(Some, |now| (!now.contains(&text)).then(ledger::overtaken));
            }
            if halt.is_some() { ControlFlow::Break(()) } else { observe(progress) }
        };
        let report = site.perform(step, &mut while_current).map_err(|error| halt.unwrap_or(error))?;
        if report.passed() {
            ledger::write(keeper, rollout.entry_after(step.number, &entry))?;
        }
        Ok(report)
    })
}

/// Makes the ledger say that so many steps are done, and runs none.
///
/// That is how a rollout goes back, which it can until the stage `new` has written. It goes forward only for data that
/// has no entry in the ledger, as when a rollout was begun with the first release.
pub fn set_steps_done<D: Maintenance>(
    rollout: &Rollout<D::Backend>,
    wanted: usize,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<(), DataError> {
    let site = Site::<D>::new(rollout, url, options);
    site.with_ledger(|keeper| {
        let entry = match site.standing(keeper)? {
            _ if wanted > rollout.steps().len() => {
                return Err(DataError::refused(
                    format!("there are only {} steps", rollout.steps().len()),
                    "`diff` lists them",
                ));
            }
            (None, _) => site.adopt(keeper)?,
            (Some(_), done) if wanted > done => {
                return Err(DataError::refused(
                    format!("only {done} steps are done"),
                    format!("run `--step {}`", done + 1),
                ));
            }
            (Some(entry), done) => {
                match rollout.stage_after(done) {
                    _ if wanted == done => {}
                    Stage::New => {
                        let advice = "go back with a rollout from the new design to the old one";
                        return Err(DataError::refused("the new stage is deployed, so there is no way back", advice));
                    }
                    // The stage `new` has been let in, and may have written.
                    Stage::Switched => check_in_step(&site, "finish the rollout", &mut observe)?,
                    _ => {}
                }
                entry
            }
        };
        ledger::write(keeper, rollout.entry_after(wanted, &entry)).map(drop)
    })
}

impl<'a, D: Maintenance> Site<'a, D> {
    fn new(rollout: &'a Rollout<D::Backend>, url: &'a str, options: &Options) -> Self {
        Self { rollout, url, options: options.named::<D>(rollout.deployment(Stage::Old), url) }
    }

    pub(super) fn at<T>(
        &self,
        stage: Stage,
        work: impl FnOnce(&mut D) -> Result<T, DataError>,
    ) -> Result<T, DataError> {
        connected(self.rollout.deployment(stage), self.url, &self.options, work)
    }

    /// That stage knows every container that there will ever be.
    fn with_ledger<T>(&self, work: impl FnOnce(&mut D) -> Result<T, DataError>) -> Result<T, DataError> {
        self.at(Stage::Expanded, work)
    }

    /// The data's entry, and how many of this rollout's steps are done.
    fn standing(&self, keeper: &mut D) -> Result<(Option<Entry>, usize), DataError> {
        let [old, both] = [Stage::Old, Stage::Expanded].map(|stage| self.rollout.deployment(stage).fingerprint());
        let Some(entry) = Entry::find(&ledger::read(keeper)?, &both)? else { return Ok((None, 0)) };
        if let Some(done) = self.rollout.done_in(&entry) {
            return Ok((Some(entry), done));
        }
        if let Some(other) = entry.unfinished() {
            let problem =
                format!("another rollout is under way, with {} of its {} steps done", other.done, other.steps);
            let advice = "give `diff` that rollout's two designs, and finish it, or take it back with `--done 0`";
            return Err(DataError::refused(problem, advice));
        }
        entry.admit(&old)?;
        if entry.layouts.iter().all(|held| held.id() != old.id()) {
            let advice = "first go from the ledger's design to the old one, with `diff`";
            return Err(DataError::refused("the old design has more than the ledger knows of", advice));
        }
        Ok((Some(entry), 0))
    }

    fn adopt(&self, keeper: &mut D) -> Result<Entry, DataError> {
        ledger::write(keeper, Entry::new(self.rollout.deployment(Stage::Old).fingerprint()))
    }

    /// That data with no entry is the old design's, and that no step has been run on it.
    fn check_untouched(&self) -> Result<(), DataError> {
        let [old, both] = [Stage::Old, Stage::Expanded].map(|stage| self.rollout.deployment(stage).executor.schema());
        let advice = "check the URL and `--name`; if they are right, say how many steps are done with `--done N`";
        let is_added = |name: &str| old.structures().all(|(_, held)| held.name != name);
        if self.at(Stage::Expanded, |driver| holds_a_row(driver, both, is_added))? {
            return Err(DataError::refused(
                "the new structures have rows, and no ledger says which steps have run",
                advice,
            ));
        }
        if !self.at(Stage::Old, |driver| holds_a_row(driver, old, |_| true))? {
            return Err(DataError::refused("there is no row of the old design, and no ledger", advice));
        }
        Ok(())
    }

    fn perform(&self, step: &Step<Statement<D>>, observe: Observer<'_>) -> Result<StepReport, DataError> {
        let stage = match &step.task {
            Task::Rewrite(stage, _) => *stage,
            Task::Purge(_) => Stage::Switched,
            _ => Stage::Expanded,
        };
        let (deployment, options) = (self.rollout.deployment(stage), &Options { repair: true, ..self.options.clone() });
        let (schema, mut identity) = (deployment.executor.schema(), DefaultHasher::new());
        (self.url, &options.name, schema.version(), step.number, &step.summary).hash(&mut identity);
        let walk = Walk { schema, options, identity: identity.finish() };
        let mut report = StepReport { step: step.number, ..StepReport::default() };
        match &step.task {
            Task::Alter(statement) => self.at(stage, |driver| alter(driver, statement, observe))?,
            Task::Fill(names) => {
                let is_filled = |structure: &Structure| names.contains(&structure.name);
                let audit = self.at(stage, |driver| reconcile(driver, deployment, &is_filled, options, observe))?;
                (report.rows, report.audit) = (audit.structures.iter().map(|held| held.repaired).sum(), Some(audit));
            }
            Task::Rewrite(_, names) => {
                // Once the new writes run, an absent value is the application's own.
                let old =
                    self.rollout.deployment(if stage == Stage::New { stage } else { Stage::Old }).executor.schema();
                let change = |driver: &mut D, id, rows| rewrite(driver, (schema, old.model()), id, rows, options.now);
                report.rows = self.at(stage, |driver| walk.run(driver, names, observe, change))?;
            }
            Task::Purge(names) => {
                let delete = |driver: &mut D, id, rows: Vec<Row>| {
                    let deletes = rows.into_iter().map(|row| Mutation::new(id, row, Edit::Delete, Guard::None));
                    send(driver, &Vec::from_iter(deletes), options.now).map(drop)
                };
                report.rows = self.at(stage, |driver| walk.run(driver, names, observe, delete))?;
            }
            // This is the last moment at which both homes are written, and so can be compared.
            Task::Deploy(Stage::Switched) => {
                check_in_step(
                    self,
                    "stop whatever writes only the old shape, go back with `--done N`, and fill again",
                    observe,
                )?;
            }
            _ => {}
        }
        Ok(report)
    }
}
