//! Running one step of a rollout.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::{fmt, fs, io};

use nosql_model_core::Model;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request};
use nosql_model_core::rollout::{Rollout, Stage, Step, Task};
use nosql_model_core::structure::{Column, Row, Schema, Structure, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde::{Deserialize, Serialize};

use super::audit::reconcile;
use super::rows::{ask, is_live, name_row, send, unchanged};
use super::{Audit, DataError, Keeper, Observer, Options, Progress, announce, connected};
use crate::LiveError;

/// How often a row is read and written again against other writes.
const ATTEMPTS: usize = 100;

/// What a step did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// Its number.
    pub step: usize,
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
        writeln!(f, "Step {} is {}done: {} rows", self.step, if self.passed() { "" } else { "not " }, self.rows)
    }
}

type Statement<D> = <<D as crate::Driver>::Backend as nosql_model_core::backend::Evolving>::Statement;

/// Runs one of a rollout's steps while the application goes on. To deploy the application is the caller's job, so
/// such a step does nothing here.
pub fn run_step<D: Keeper>(
    rollout: &Rollout<D::Backend>,
    step: &Step<Statement<D>>,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<StepReport, DataError> {
    let (old, mut report) = (rollout.deployment(Stage::Old), StepReport { step: step.number, ..StepReport::default() });
    let deployment = rollout.deployment(match &step.task {
        Task::Rewrite(stage, _) => *stage,
        Task::Purge(_) => Stage::Switched,
        _ => Stage::Expanded,
    });
    let name = options.name.clone().unwrap_or_else(|| D::usual_name(url, old.executor.schema(), &old.codec));
    let (schema, options) =
        (deployment.executor.schema(), &Options { name: Some(name), repair: true, ..options.clone() });
    let mut identity = DefaultHasher::new();
    (url, &options.name, schema.version(), step.number, &step.summary).hash(&mut identity);
    let walk = Walk { schema, options, identity: identity.finish() };
    connected(deployment, url, options, |driver: &mut D| {
        match &step.task {
            Task::Alter(statement) => driver.alter(statement)?,
            Task::Fill(names) => {
                let audit =
                    reconcile(driver, deployment, &|structure| names.contains(&structure.name), options, &mut observe)?;
                (report.rows, report.audit) = (audit.structures.iter().map(|held| held.repaired).sum(), Some(audit));
            }
            Task::Rewrite(stage, names) => {
                // Once the new writes run, an absent value is the application's own.
                let old = if *stage == Stage::New { schema } else { old.executor.schema() }.model();
                report.rows = walk.run(driver, names, &mut observe, |driver, id, rows| {
                    rewrite(driver, (schema, old), id, rows, options.now)
                })?;
            }
            Task::Purge(names) => {
                report.rows = walk.run(driver, names, &mut observe, |driver, id, rows| {
                    let deletes = rows.into_iter().map(|row| Mutation::new(id, row, Edit::Delete, Guard::None));
                    send(driver, &Vec::from_iter(deletes), options.now).map(drop)
                })?;
            }
            _ => {}
        }
        Ok(report)
    })
}

/// Where a step has got to.
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    identity: u64,
    structure: usize,
    position: Option<String>,
}

/// Goes through the rows of structures, a page at a time.
struct Walk<'a> {
    schema: &'a Schema,
    options: &'a Options,
    /// Tells this step's checkpoint from another's.
    identity: u64,
}

impl Walk<'_> {
    fn run<D: Keeper>(
        &self,
        driver: &mut D,
        names: &[String],
        observe: Observer<'_>,
        change: impl Fn(&mut D, StructureId, Vec<Row>) -> Result<(), DataError>,
    ) -> Result<u64, DataError> {
        let file = self.options.checkpoint.as_ref();
        let failed = |error: io::Error| {
            DataError::File(format!(
                "can't keep the checkpoint {}: {error}",
                file.map(|file| file.display().to_string()).unwrap_or_default()
            ))
        };
        let saved = file.and_then(|file| serde_json::from_slice::<Checkpoint>(&fs::read(file).ok()?).ok());
        if saved.is_none() && file.is_some_and(|file| fs::metadata(file).is_ok_and(|found| found.len() > 0)) {
            return Err(failed(io::Error::other("it is some other file")));
        }
        let mut place = saved
            .filter(|saved| saved.identity == self.identity)
            .unwrap_or(Checkpoint { identity: self.identity, ..Default::default() });
        let structures: Vec<(StructureId, &Structure)> =
            self.schema.structures().filter(|(_, held)| names.contains(&held.name)).collect();
        let mut done = 0;
        while let Some((id, structure)) = structures.get(place.structure) {
            announce(observe, "writing", &structure.name, done)?;
            let mut page = driver.scan(*id, place.position.as_deref())?;
            page.rows.sort();
            page.rows.dedup_by(|a, b| a[..structure.shape.key_len()] == b[..structure.shape.key_len()]);
            done += page.rows.len() as u64;
            change(driver, *id, page.rows)?;
            (place.structure, place.position) = (place.structure + usize::from(page.next.is_none()), page.next);
            // If a kill leaves it empty, the step starts over, which does no harm.
            file.map_or(Ok(()), |file| fs::write(file, serde_json::to_vec(&place)?)).map_err(failed)?;
        }
        file.filter(|file| file.exists()).map_or(Ok(()), fs::remove_file).map_err(failed)?;
        Ok(done)
    }
}

/// Stores rows again, with the defaults of the fields that the `old` model lacks.
fn rewrite(
    driver: &mut impl Keeper,
    (schema, old): (&Schema, &Model),
    id: StructureId,
    mut rows: Vec<Row>,
    now: Timestamp,
) -> Result<(), DataError> {
    let (model, shape) = (schema.model(), &schema[id].shape);
    let default = |column: &Column| {
        let field = column.path().filter(|path| path.hops.is_empty())?.field;
        model[field]
            .default
            .clone()
            .filter(|_| old.fields().all(|(held, _)| old.spell_field(held) != model.spell_field(field)))
    };

    let defaults: Vec<Option<Value>> = shape.columns.iter().map(default).collect();
    for _ in 0..ATTEMPTS {
        rows.retain(|row| is_live(shape, row, now));
        let put = |row: &Row| {
            let filled = row
                .iter()
                .zip(&defaults)
                .map(|(value, default)| default.as_ref().filter(|_| value.is_null()).unwrap_or(value));
            Mutation::new(id, filled.cloned().collect(), Edit::Put { replaces: true }, unchanged(model, shape, row))
        };
        let applied = send(driver, &Vec::from_iter(rows.iter().map(put)), now)?;
        let refused = rows.iter().zip(applied).filter(|(_, applied)| !applied);
        let keys: Vec<Vec<Value>> = refused.map(|(row, _)| row[..shape.key_len()].to_vec()).collect();
        if keys.is_empty() {
            return Ok(());
        }
        let fetch = Fetch::new(id, (0..shape.columns.len()).collect(), Consistency::Strong);
        let Some(Reply::Found(found)) = ask(driver, &[Request::Get { fetch, keys }], now)?.pop() else {
            return Err(LiveError::Engine("a get was answered with something else".to_owned()).into());
        };
        rows = found.into_iter().flatten().collect();
    }
    let record = rows.first().map(|row| name_row(&schema[id], row)).unwrap_or_default();
    Err(DataError::Record { record, problem: "other writes kept it busy; run the step again".to_owned() })
}
