//! Reading and changing a store's ledger.

use nosql_model_core::Deployment;
use nosql_model_core::ledger::Entry;

use super::{DataError, Maintenance};
use crate::LiveError;

pub(super) fn read(driver: &mut impl Maintenance) -> Result<Vec<String>, DataError> {
    Ok(driver.ledger().map_err(LiveError::from_store)?)
}

/// Refuses data that has another layout, and gives its entry, if it has one.
pub(super) fn check<D: Maintenance>(
    driver: &mut D,
    deployment: &Deployment<D::Backend>,
) -> Result<Option<Entry>, DataError> {
    Ok(deployment.check_ledger(&read(driver)?)?)
}

/// Stores an entry, unless another run has changed the one that it follows.
pub(super) fn write(driver: &mut impl Maintenance, entry: Entry) -> Result<Entry, DataError> {
    // It is there already if a response was lost, or if another run did the same.
    if driver.record(&entry)? || read(driver)?.contains(&entry.to_json()) { Ok(entry) } else { Err(overtaken()) }
}

pub(super) fn overtaken() -> DataError {
    DataError::refused("another run has changed the ledger meanwhile", "run this again to see how things stand")
}
