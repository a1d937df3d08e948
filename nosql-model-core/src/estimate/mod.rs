//! How many, how big and how skewed things are at the horizon, and what work that makes.

mod bills;
mod extent;
mod measure;
mod occupancy;
mod selectivity;
mod skew;
mod skewed_rows;
mod statistics;
#[cfg(test)]
mod tests;
#[cfg(feature = "design")]
mod tombstones;
mod traffic;
mod variation;
mod work;

pub(crate) use bills::{Bills, Visit};
pub(crate) use measure::Measured;
pub(crate) use selectivity::{CLOSED_RANGE_SHARE, Hints, OPEN_RANGE_SHARE, OPTIONAL_SHARE};
pub(crate) use skewed_rows::SkewedRowCount;
pub(crate) use statistics::{LEAST_CREATED, Statistics};
pub(crate) use variation::HotRecord;
pub use variation::expected;
#[cfg(feature = "design")]
pub use work::Work;
