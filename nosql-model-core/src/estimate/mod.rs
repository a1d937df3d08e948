//! How many, how big and how skewed things are at the horizon, and what work that makes.

mod measure;
mod selectivity;
mod skew;
mod statistics;
mod variation;
mod work;

pub(crate) use measure::Measured;
pub(crate) use selectivity::{CLOSED_RANGE_SHARE, Hints, OPEN_RANGE_SHARE};
pub(crate) use statistics::Statistics;
pub(crate) use variation::Favourite;
pub use variation::expected;
pub use work::Work;
