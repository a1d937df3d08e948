//! Finding and mending copies, index entries and totals that no longer follow from the homes.
//!
//! No engine gives a snapshot, so a row that a write is changing looks wrong for a moment. Only what is wrong in the
//! same way in two passes has drifted. A total or a claim can be that while a write is halfway, or by chance while
//! records come and go, and mending it then does harm. So those are watched for a while between the passes.
//!
//! The simulator has the same procedure in `simulation/audit.rs`. Change the two together.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

use nosql_model_core::Deployment;
use nosql_model_core::execute::Stored;
use nosql_model_core::ledger::Entry;
use nosql_model_core::model::EntityId;
use nosql_model_core::structure::{Role, Structure, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde::Serialize;

use super::rows::{derive, holds_a_row, name_row, scan, send, survey, tables, whole};
use super::scratch::Scratch;
use super::watch::Watch;
use super::{DataError, Maintenance, Observer, Options, Progress, announce, connected, ledger};
use crate::LiveError;

const MOST_PASSES: usize = 6;
const EXAMPLES_KEPT: usize = 20;

/// How a row is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The records call for it, and it is not there.
    Missing,
    /// No record calls for it.
    Orphaned,
    /// It has other values, or other index keys, than the records call for.
    Stale,
}

/// One row that has drifted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Its structure and key.
    pub row: String,
    /// How it is wrong.
    pub fault: Fault,
    /// The columns of a stale row that are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
}

/// The figures of one structure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StructureAudit {
    /// Its name.
    pub name: String,
    /// The rows that the last pass found.
    pub rows: u64,
    /// The rows that were mended.
    pub repaired: u64,
    /// The rows that are wrong still.
    pub drifted: u64,
    /// The rows that looked wrong in both of the last passes, but changed in between. They may be right.
    pub unsettled: u64,
}

/// What an audit found. It displays as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// How often all the data was read.
    pub passes: usize,
    /// Each structure that was checked.
    pub structures: Vec<StructureAudit>,
    /// The first rows that had drifted.
    pub examples: Vec<Drift>,
}

impl Audit {
    /// Whether every row is known to be right now.
    pub fn passed(&self) -> bool {
        self.structures.iter().all(|structure| structure.drifted + structure.unsettled == 0)
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = "structure";
        let width = self.structures.iter().map(|held| held.name.chars().count()).fold(heading.len(), usize::max);
        writeln!(f, "{heading:width$}        rows    repaired     drifted   unsettled")?;
        for StructureAudit { name, rows, repaired, drifted, unsettled } in &self.structures {
            writeln!(f, "{name:width$}{rows:12}{repaired:12}{drifted:12}{unsettled:12}")?;
        }
        for (at, Drift { row, fault, columns }) in self.examples.iter().enumerate() {
            let (lead, colon) = (if at == 0 { "\n" } else { "" }, if columns.is_empty() { "" } else { ": " });
            writeln!(f, "{lead}{fault:?}: {}{colon}{}", row.replace(char::is_control, " "), columns.join(", "))?;
        }
        if self.structures.iter().any(|structure| structure.unsettled > 0) {
            writeln!(f, "\nUnsettled rows are written too often to judge. Pause their writes, and run it again.")?;
        }
        Ok(())
    }
}

/// Holds every row of a deployed design against its homes. With [`Options::repair`], it mends those that have drifted.
///
/// Data that has another layout is an error, and so is a place that holds no row.
pub fn audit<D: Maintenance>(
    deployment: &Deployment<D::Backend>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Audit, DataError> {
    connected(deployment, url, options, |driver: &mut D| {
        let is_recorded = ledger::check(driver, deployment)?.is_some();
        let adopts = options.adopt && !is_recorded;
        if !adopts && !holds_a_row(driver, deployment.executor.schema(), |_| true)? {
            return Err(DataError::empty(&options.named::<D>(deployment, url)));
        }
        let report = reconcile(driver, deployment, &|_| true, options, &mut observe)?;
        if adopts && report.passed() {
            ledger::write(driver, Entry::new(deployment.fingerprint()))?;
        }
        Ok(report)
    })
}

/// An audit of the `chosen` structures.
pub(super) fn reconcile<D: Maintenance>(
    driver: &mut D,
    deployment: &Deployment<D::Backend>,
    chosen: &dyn Fn(&Structure) -> bool,
    options: &Options,
    observe: Observer<'_>,
) -> Result<Audit, DataError> {
    let mut checked = tables(deployment.executor.schema());
    checked.retain(|(_, structure)| !structure.counter && chosen(structure));
    let figures =
        checked.iter().map(|(_, structure)| StructureAudit { name: structure.name.clone(), ..Default::default() });
    let (mut report, mut earlier) = (Audit { structures: figures.collect(), ..Audit::default() }, None::<Scratch<'_>>);
    loop {
        report.passes += 1;
        if options.repair {
            recover(driver, deployment, options, observe)?;
        }
        let began = Instant::now();
        let (scratch, counts) = pass(driver, deployment, &checked, options.now, observe)?;
        // Records go on expiring while a pass lasts.
        let (now, mut suspects) = (options.now.max(Options::default().now), 0);
        let mends = options.repair && report.passes < MOST_PASSES;
        let watch = Watch::new(began.elapsed(), options.patience);
        for (((id, structure), figures), rows) in checked.iter().zip(&mut report.structures).zip(counts) {
            (figures.rows, figures.drifted, figures.unsettled) = (rows, 0, 0);
            let shape = &structure.shape;
            let judged = |stored: Stored| stored.provable_drift(shape, now);
            scratch.each_page(*id, true, |page| {
                announce(observe, "comparing", &structure.name, figures.repaired, None)?;
                let (mut mutations, mut fresh) = (Vec::new(), Vec::new());
                for stored in page.into_iter().filter_map(judged) {
                    suspects += 1;
                    let key = &stored.row()[..shape.key_len()];
                    let before = earlier.as_ref().map(|earlier| earlier.stored(*id, key)).transpose()?;
                    let is_moving = earlier.as_ref().map_or(Ok(false), |earlier| earlier.is_moving(*id, key))?;
                    match (before.map(|before| before.and_then(judged)), &stored.expected) {
                        // Nothing reads it yet, so a row that is out of date by now can wait for a later pass.
                        (None, Some(row)) if mends && structure.unread && stored.found.is_none() => {
                            mutations.push(deployment.executor.storing(*id, row.clone()));
                            continue;
                        }
                        (Some(Some(before)), _) if before == stored && !is_moving => {
                            figures.drifted += 1;
                            let example = describe(structure, &stored);
                            let is_kept = report.examples.len() < EXAMPLES_KEPT && !report.examples.contains(&example);
                            report.examples.extend(is_kept.then_some(example));
                            mutations.extend(deployment.executor.mending(*id, stored).filter(|_| mends));
                            continue;
                        }
                        (Some(Some(_)), _) => figures.unsettled += 1,
                        _ => {}
                    }
                    fresh.push(stored);
                }
                if mends && structure.is_delicate() {
                    for stored in watch.moving(driver, (*id, structure), fresh, now)? {
                        scratch.note_moving(*id, &stored.row()[..shape.key_len()])?;
                    }
                }
                figures.repaired +=
                    send(driver, &mutations, now)?.into_iter().filter(|applied| *applied).count() as u64;
                Ok(())
            })?;
        }
        if suspects == 0 || earlier.is_some() && (report.passed() || !mends) {
            return Ok(report);
        }
        earlier = Some(scratch);
    }
}

/// Finishes or undoes the calls that have stopped in the journal. They would look like drift, and go on later.
fn recover<D: Maintenance>(
    driver: &mut D,
    deployment: &Deployment<D::Backend>,
    options: &Options,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    let (executor, mut rows) = (&deployment.executor, Vec::new());
    let Some((id, journal)) = executor.schema().journal().map(|id| (id, &executor.schema()[id])) else { return Ok(()) };
    scan(driver, &whole(id, journal), &journal.name, None, observe, |row, _| {
        rows.push(row.to_vec());
        Ok(())
    })?;
    // A call that lost its note before its commit could leave rows that this pass finds right.
    if !rows.is_empty() {
        std::thread::sleep(options.patience);
    }
    for row in rows {
        executor.recover(&row, options.now).run(driver).map_err(|error| LiveError::Engine(error.to_string()))?;
    }
    Ok(())
}

/// Reads the homes and the `checked` structures, and counts the rows of those.
fn pass<'d, D: Maintenance>(
    driver: &mut D,
    deployment: &'d Deployment<D::Backend>,
    checked: &[(StructureId, &Structure)],
    now: Timestamp,
    observe: Observer<'_>,
) -> Result<(Scratch<'d>, Vec<u64>), DataError> {
    let (executor, model) = (&deployment.executor, deployment.executor.schema().model());
    let (scratch, mut counts) = (Scratch::new(model)?, vec![0; checked.len()]);
    for (id, structure) in tables(executor.schema()) {
        let position = checked.iter().position(|(held, _)| *held == id);
        if position.is_some() || structure.role == Role::Home || structure.counter {
            let rows = survey(driver, &scratch, (id, structure), observe, |row| {
                let facts = if structure.shape.is_live(row, now) { executor.facts_in(id, row) } else { Vec::new() };
                facts.iter().try_for_each(|fact| scratch.add(fact).map(drop))
            })?;
            position.inspect(|at| counts[*at] = rows);
        }
    }
    let locate = |entity: EntityId, key: &[Value]| format!("{} {}", model[entity].name, Value::List(key.to_vec()));
    checked.iter().try_for_each(|(id, _)| derive(deployment, &scratch, *id, now, &locate, observe))?;
    Ok((scratch, counts))
}

fn describe(structure: &Structure, stored: &Stored) -> Drift {
    let (fault, columns) = match (&stored.expected, &stored.found) {
        (Some(expected), Some(found)) => {
            let differing = structure.shape.columns.iter().zip(expected.iter().zip(found)).filter(|(_, (a, b))| a != b);
            let index = stored.is_misfiled.then(|| "the key of an index".to_owned());
            (Fault::Stale, differing.map(|(column, _)| column.name.clone()).chain(index).collect())
        }
        (Some(_), None) => (Fault::Missing, Vec::new()),
        (None, _) => (Fault::Orphaned, Vec::new()),
    };
    Drift { row: name_row(structure, stored.row()), fault, columns }
}
