//! Moving a relational database into a design.

use std::fmt;
use std::ops::ControlFlow;

use nosql_model_core::Deployment;
use nosql_model_core::backend::{Backend, Engine, Evolving};
use nosql_model_core::execute::{Fact, Stored};
use nosql_model_core::ledger::Entry;
use nosql_model_core::model::Model;
use nosql_model_core::request::{Edit, Guard, Mutation};
use nosql_model_core::structure::StructureId;
use serde::Serialize;

use super::compare::{compare, rebuild};
use super::rows::{STRIDE, derive, name_row, send, survey, tables};
use super::scratch::Scratch;
use super::{DataError, Maintenance, Observer, Options, Progress, alter, announce, connected, ledger};
use crate::source::{Allowances, Extraction, Source, SourceRow};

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
    /// Those of an earlier run that no longer fitted the source, and were replaced or deleted.
    pub overwritten: u64,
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

    pub(super) fn note_difference(&mut self, example: impl FnOnce() -> String) {
        *self.differences.get_or_insert(0) += 1;
        self.examples.extend((self.examples.len() < EXAMPLES_KEPT).then(example));
    }
}

impl fmt::Display for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, written, resumed, expired, .. } = self;
        writeln!(f, "{rows} rows read; {written} written, {resumed} already there, {expired} expired")?;
        if self.overwritten > 0 {
            writeln!(f, "{} no longer fitted the source, and were replaced or deleted", self.overwritten)?;
        }
        if !self.left_behind.is_empty() {
            writeln!(f, "Not in the model, and left behind: {}", self.left_behind.join(", ").escape_debug())?;
        }
        match self.differences {
            None => writeln!(f, "Nothing was compared.")?,
            Some(count) => writeln!(f, "Rebuilt from the target and compared: {count} differences")?,
        }
        self.examples.iter().try_for_each(|example| writeln!(f, "  {}", example.replace(char::is_control, " ")))?;
        if !self.passed() {
            writeln!(
                f,
                "If the source changed during the run, stop its writes, and run this again with `--overwrite`."
            )?;
        }
        Ok(())
    }
}

/// Fills the engine at `url` from one snapshot of the database at `from`.
///
/// Nothing is written until every row has been read and found fit, and the target found to hold nothing but rows that
/// this migration writes. So after any failure it can be run again; with [`Options::overwrite`], also after the source
/// has changed.
pub fn migrate<D: Maintenance>(
    deployment: &Deployment<D::Backend>,
    from: &str,
    url: &str,
    options: &Options,
    mut observe: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Migration, DataError> {
    let (schema, now) = (deployment.executor.schema(), options.now);
    connected(deployment, url, options, |driver: &mut D| {
        let is_recorded = ledger::check(driver, deployment)?.is_some();
        let (scratch, extraction, mut report) = stage(deployment, from, options, &mut observe)?;
        for (id, structure) in tables(schema) {
            survey(driver, &scratch, (id, structure), &mut observe, |row| {
                let stored = scratch.stored(id, &row[..structure.shape.key_len()])?;
                match stored.and_then(|stored| stored.drift(&structure.shape, now)) {
                    Some(_) if options.overwrite => report.overwritten += 1,
                    Some(_) => return Err(DataError::Occupied(name_row(structure, row))),
                    None => report.resumed += 1,
                }
                Ok(())
            })?;
        }
        for alteration in D::Backend::alterations(None, &deployment.codec) {
            alter(driver, &alteration.statement, &mut observe)?;
        }
        if !is_recorded {
            ledger::write(driver, Entry::new(deployment.fingerprint()))?;
        }
        for (id, _) in tables(schema) {
            write(driver, deployment, (&scratch, id), &mut report, options, &mut observe)?;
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

/// Makes one structure hold the rows that are expected of it.
fn write<D: Maintenance>(
    driver: &mut D,
    deployment: &Deployment<D::Backend>,
    (scratch, id): (&Scratch<'_>, StructureId),
    report: &mut Migration,
    options: &Options,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    let (structure, now) = (&deployment.executor.schema()[id], options.now);
    let (shape, before, total) = (&structure.shape, report.written, scratch.unfound(id)?);
    let adds = deployment.backend.profile().capabilities.accumulates(shape);
    // All that is wrong goes first, as it may hold a unique value that another row now has.
    if report.overwritten > 0 && !adds {
        scratch.each_page(id, true, |page| {
            announce(observe, "writing", &structure.name, 0, Some(total))?;
            let wrong = page.into_iter().filter_map(|stored| stored.drift(shape, now)?.found);
            send(driver, &Vec::from_iter(wrong.map(|row| Mutation::new(id, row, Edit::Delete, Guard::None))), now)
                .map(drop)
        })?;
    }
    scratch.each_page(id, true, |page| {
        announce(observe, "writing", &structure.name, report.written - before, Some(total))?;
        let has_expired = |stored: &&Stored| stored.found.is_none() && !shape.is_live(stored.row(), now);
        report.expired += page.iter().filter(has_expired).count() as u64;
        let mend = |stored: Stored| {
            if adds {
                deployment.executor.mending(id, stored)
            } else {
                Some(deployment.executor.storing(id, stored.expected?))
            }
        };
        let mutations: Vec<Mutation> = page.into_iter().filter_map(|stored| mend(stored.drift(shape, now)?)).collect();
        report.written += mutations.len() as u64;
        send(driver, &mutations, now).map(drop)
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
    let allow = Allowances { truncated_times: options.truncate_times, zero_dates: options.zero_dates_absent };
    let (scratch, extraction) = (Scratch::new(model)?, Extraction::new(&mut source, model, allow)?);
    let rows =
        read(&extraction, &mut source, "reading", observe, |SourceRow { fact, .. }| match scratch.add(&fact)? {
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

/// Goes through the source's rows, and says how many there are. The comparison gets their witnesses too.
pub(super) fn read(
    extraction: &Extraction<'_>,
    source: &mut Source,
    activity: &'static str,
    observe: Observer<'_>,
    mut take: impl FnMut(SourceRow<'_>) -> Result<(), DataError>,
) -> Result<u64, DataError> {
    let mut all = 0;
    extraction.read(source, activity == "comparing", |row| {
        let (before, total) = (row.progress.0 - 1, row.progress.1);
        if before % STRIDE == 0 {
            announce(observe, activity, row.table, before, Some(total))?;
        }
        all += 1;
        take(row)
    })?;
    Ok(all)
}

pub(super) fn locate(model: &Model, extraction: &Extraction<'_>, scratch: &Scratch<'_>, fact: &Fact) -> String {
    match fact {
        Fact::Record(entity, values) => {
            extraction.locate(*entity, None, &scratch.pick(*entity, values, &model[*entity].key))
        }
        Fact::Link(hop, near, far) => extraction.locate(model.source(*hop), Some(*hop), &[&near[..], far].concat()),
        _ => String::new(),
    }
}
