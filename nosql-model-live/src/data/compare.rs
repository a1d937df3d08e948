//! The closing comparison of a migration: the target, read back, against the source, read again.

use nosql_model_core::Deployment;
use nosql_model_core::execute::{Fact, Stored};
use nosql_model_core::model::{Hop, Model};
use nosql_model_core::structure::Role;
use nosql_model_core::value::Value;

use super::migrate::{locate, read};
use super::rows::{name_row, survey, tables};
use super::scratch::Scratch;
use super::{DataError, Maintenance, Migration, Observer, Options};
use crate::source::{Extraction, Source};

/// The records that the target holds. On the way, each of its rows is held against what it should be.
pub(super) fn rebuild<'d, D: Maintenance>(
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
                stored.expected.iter().filter(|row| !structure.shape.is_live(row, now)).try_for_each(|row| add(row))?;
                // What is wrong with a record in its home shows against the source.
                let is_told = |drifted: &Stored| {
                    let [expected, found] = [&drifted.expected, &drifted.found]
                        .map(|row| row.as_ref().map(|row| executor.facts_in(id, row)));
                    structure.role == Role::Home && expected != found
                };
                if let Some(drifted) = stored.drift(&structure.shape, now).filter(|drifted| !is_told(drifted)) {
                    report
                        .note_difference(|| format!("{} is not as it was written", name_row(structure, drifted.row())));
                }
            }
            Ok(())
        })?;
    }
    Ok(rebuilt)
}

/// The conversion only finds a row's record. Whether that is right, the row's witnesses say.
pub(super) fn compare(
    model: &Model,
    rebuilt: &Scratch<'_>,
    (extraction, mut source): (&Extraction<'_>, Source),
    report: &mut Migration,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    read(extraction, &mut source, "comparing", observe, |row| {
        let name = || locate(model, extraction, rebuilt, &row.fact);
        let differing = match rebuilt.take(&row.fact)? {
            Some(Fact::Record(_, held)) => Some(row.contradicts(&held)),
            Some(Fact::Link(_, near, far)) => Some(row.contradicts(&[near, far].concat())),
            _ => None,
        };
        match differing {
            None => report.note_difference(|| format!("{} is not in the target", name())),
            Some(paths) if paths.is_empty() => {}
            Some(paths) => report.note_difference(|| format!("{} differs in {}", name(), paths.join(", "))),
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
