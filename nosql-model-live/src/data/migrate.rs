//! Moving a relational database into a design.

use std::fmt;
use std::ops::ControlFlow;

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Backend, Evolving};
use nosql_model_core::execute::Fact;
use nosql_model_core::model::{Hop, Model};
use nosql_model_core::structure::Role;
use nosql_model_core::value::Value;
use serde::Serialize;

use super::rows::{STRIDE, derive, drift, is_live, name_row, send, storing, survey, tables};
use super::scratch::Scratch;
use super::{DataError, Keeper, Observer, Options, Progress, announce, connected};
use crate::source::{Extraction, Source};

const EXAMPLES_KEPT: usize = 20;

/// What a migration did. It displays as a few lines of text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Migration {
    /// The rows read from the source.
    pub rows: u64,
    /// The documents, items or rows that this run wrote.
    pub written: u64,
    /// Those that an earlier run had written.
    pub resumed: u64,
    /// Those that were left out, as their retention has passed.
    pub expired: u64,
    /// The source's rows, and the design's, that the closing comparison found wrong; `None` if there was none.
    pub differences: Option<u64>,
    /// The first of them.
    pub examples: Vec<String>,
    /// The source's tables and columns that nothing in the model comes from.
    pub left_behind: Vec<String>,
}

impl Migration {
    /// Whether no difference was found.
    pub fn passed(&self) -> bool {
        self.differences.unwrap_or(0) == 0
    }

    fn note_difference(&mut self, example: impl FnOnce() -> String) {
        *self.differences.get_or_insert(0) += 1;
        self.examples.extend((self.examples.len() < EXAMPLES_KEPT).then(example));
    }
}

impl fmt::Display for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, written, resumed, expired, .. } = self;
        writeln!(f, "{rows} rows read; {written} written, {resumed} already there, {expired} expired")?;
        if !self.left_behind.is_empty() {
            writeln!(f, "Not in the model, and left behind: {}", self.left_behind.join(", ").escape_debug())?;
        }
        match self.differences {
            None => writeln!(f, "Nothing was compared.")?,
            Some(count) => writeln!(f, "Rebuilt from the target and compared: {count} differences")?,
        }
        self.examples.iter().try_for_each(|example| writeln!(f, "  {}", example.replace(char::is_control, " ")))
    }
}

/// Fills the engine at `url` from the database at `from`, whose data must not change meanwhile.
///
/// Nothing is written until every row has been read and found fit, and the target found to hold nothing but rows that
/// this migration writes. So after any failure it can be run again.
pub fn migrate<D: Keeper>(
    deployment: &Deployment<D::Backend>,
    from: &str,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Migration, DataError> {
    let (schema, now) = (deployment.executor.schema(), options.now);
    connected(deployment, url, options, |driver: &mut D| {
        let (scratch, extraction, mut report) = stage(deployment, from, options, &mut observe)?;
        for (id, structure) in tables(schema) {
            report.resumed += survey(driver, &scratch, (id, structure), &mut observe, |row| {
                let stored = scratch.stored(id, &row[..structure.shape.key_len()])?;
                match stored.and_then(|stored| drift(&structure.shape, stored, now)) {
                    Some(_) => Err(DataError::Occupied(name_row(structure, row))),
                    None => Ok(()),
                }
            })?;
        }
        for alteration in D::Backend::alterations(None, &deployment.codec) {
            driver.alter(&alteration.statement)?;
        }
        for (id, structure) in tables(schema) {
            let before = report.written;
            scratch.each_page(id, true, |page| {
                announce(&mut observe, "writing", &structure.name, report.written - before)?;
                let missing =
                    page.into_iter().filter(|stored| stored.found.is_none()).filter_map(|stored| stored.expected);
                let (live, expired): (Vec<_>, Vec<_>) = missing.partition(|row| is_live(&structure.shape, row, now));
                (report.written, report.expired) =
                    (report.written + live.len() as u64, report.expired + expired.len() as u64);
                send(driver, &Vec::from_iter(live.into_iter().map(|row| storing(deployment, id, row))), now).map(drop)
            })?;
        }
        if options.compare {
            report.differences = Some(0);
            let rebuilt = rebuild(driver, deployment, &scratch, &mut report, options, &mut observe)?;
            compare(
                schema.model(),
                &rebuilt,
                (&extraction, Source::connect(from, options.allow_remote)?),
                &mut report,
                &mut observe,
            )?;
        }
        Ok(report)
    })
}

/// Reads the source, and works out every row.
pub(super) fn stage<'d, B: Backend>(
    deployment: &'d Deployment<B>,
    from: &str,
    options: &Options,
    observe: Observer<'_>,
) -> Result<(Scratch<'d>, Extraction<'d>, Migration), DataError> {
    let (schema, mut source) = (deployment.executor.schema(), Source::connect(from, options.allow_remote)?);
    let model = schema.model();
    let (scratch, extraction) = (Scratch::new(model)?, Extraction::new(&mut source, model, options.truncate_times)?);
    let rows = read(&extraction, &mut source, "reading", observe, |fact| match scratch.add(&fact)? {
        true => Ok(()),
        false => Err(DataError::Record {
            record: locate(model, &extraction, &scratch, &fact),
            problem: "another row has this key".to_owned(),
        }),
    })?;
    for hop in model.entities().flat_map(|(_, entity)| &entity.hops).filter(|hop| !model.holds(**hop)) {
        scratch.each_tie(*hop, true, |missing, holder| {
            let record = match (model.is_link(*hop), hop.forward) {
                (false, _) => extraction.locate(model.target(*hop), None, &holder),
                (true, true) => extraction.locate(model.source(*hop), Some(*hop), &[&missing[..], &holder].concat()),
                (true, false) => {
                    extraction.locate(model.target(*hop), Some(hop.reversed()), &[&holder[..], &missing].concat())
                }
            };
            let problem =
                format!("it refers to {}, which is not there", extraction.locate(model.source(*hop), None, &missing));
            Err(DataError::Record { record, problem })
        })?;
    }
    for (id, _) in tables(schema) {
        derive(deployment, &scratch, id, options.now, &|entity, key| extraction.locate(entity, None, key), observe)?;
    }
    let report = Migration { rows, left_behind: extraction.left_behind.clone(), ..Migration::default() };
    Ok((scratch, extraction, report))
}

fn read(
    extraction: &Extraction<'_>,
    source: &mut Source,
    activity: &'static str,
    observe: Observer<'_>,
    mut take: impl FnMut(Fact) -> Result<(), DataError>,
) -> Result<u64, DataError> {
    let (mut all, mut current, mut rows) = (0, String::new(), 0);
    extraction.read(source, |table, fact| {
        if table != current {
            (current, rows) = (table.to_owned(), 0);
        }
        if rows % STRIDE == 0 {
            announce(observe, activity, table, rows)?;
        }
        (all, rows) = (all + 1, rows + 1);
        take(fact)
    })?;
    Ok(all)
}

fn locate(model: &Model, extraction: &Extraction<'_>, scratch: &Scratch<'_>, fact: &Fact) -> String {
    match fact {
        Fact::Record(entity, values) => {
            extraction.locate(*entity, None, &scratch.pick(*entity, values, &model[*entity].key))
        }
        Fact::Link(hop, near, far) => extraction.locate(model.source(*hop), Some(*hop), &[&near[..], far].concat()),
        _ => String::new(),
    }
}

/// The records that the target holds. On the way, each of its rows is held against what it should be.
fn rebuild<'d, D: Keeper>(
    driver: &mut D,
    deployment: &'d Deployment<D::Backend>,
    scratch: &Scratch<'_>,
    report: &mut Migration,
    options: &Options,
    observe: Observer<'_>,
) -> Result<Scratch<'d>, DataError> {
    let (executor, rebuilt) = (&deployment.executor, Scratch::new(deployment.executor.schema().model())?);
    scratch.forget_found()?;
    for (id, structure) in tables(executor.schema()) {
        let add = |row: &[Value]| executor.facts_in(id, row).iter().try_for_each(|fact| rebuilt.add(fact).map(drop));
        survey(driver, scratch, (id, structure), observe, add)?;
        // Records go on expiring while the run lasts.
        let now = options.now.max(Options::default().now);
        scratch.each_page(id, true, |page| {
            for stored in page {
                stored
                    .expected
                    .iter()
                    .filter(|row| !is_live(&structure.shape, row, now))
                    .try_for_each(|row| add(row))?;
                // What is wrong with a record in its home shows against the source.
                let is_told = |drifted: &super::scratch::Stored| {
                    let [expected, found] = [&drifted.expected, &drifted.found]
                        .map(|row| row.as_ref().map(|row| executor.facts_in(id, row)));
                    structure.role == Role::Home && expected != found
                };
                if let Some(drifted) = drift(&structure.shape, stored, now).filter(|drifted| !is_told(drifted)) {
                    report
                        .note_difference(|| format!("{} is not as it was written", name_row(structure, drifted.row())));
                }
            }
            Ok(())
        })?;
    }
    Ok(rebuilt)
}

fn compare(
    model: &Model,
    rebuilt: &Scratch<'_>,
    (extraction, mut source): (&Extraction<'_>, Source),
    report: &mut Migration,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    read(extraction, &mut source, "comparing", observe, |fact| {
        let row = || locate(model, extraction, rebuilt, &fact);
        match (rebuilt.take(&fact)?, &fact) {
            (Some(found), _) if found == fact => {}
            (Some(Fact::Record(entity, found)), Fact::Record(_, values)) => report.note_difference(|| {
                let paths = model.record_paths(entity).into_iter().zip(found.iter().zip(values));
                let differing: Vec<String> =
                    paths.filter(|(_, (a, b))| a != b).map(|(path, _)| model.spell(&path)).collect();
                format!("{} differs in {}", row(), differing.join(", "))
            }),
            _ => report.note_difference(|| format!("{} is not in the target", row())),
        }
        Ok(())
    })?;
    let mut extra = |entity, link: Option<Hop>, key: &[Value]| {
        report.note_difference(|| format!("{} is only in the target", extraction.locate(entity, link, key)));
        Ok(())
    };
    for (id, entity) in model.entities() {
        rebuilt.each_key(id, |key| extra(id, None, &key))?;
        for hop in entity.hops.iter().filter(|hop| hop.forward && model.is_link(**hop)) {
            rebuilt.each_tie(*hop, false, |near, far| extra(id, Some(*hop), &[near, far].concat()))?;
        }
    }
    Ok(())
}
