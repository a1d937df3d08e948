//! Judging any layout, ours or someone else's: its plans, its estimates, and the report of both.

mod assessment;
mod billing;
mod bound;
mod growth;
mod load;
mod patterns;
mod pins;
mod steps;
mod structures;

pub(crate) use assessment::Assessment;
pub(crate) use bound::lower_bound;
pub(crate) use growth::{CLUSTER, forecast};
pub(crate) use load::{Load, Loads};
pub(crate) use patterns::{read_report, write_report};
pub(crate) use pins::broken_pin;
pub(crate) use structures::{is_partitioned, structure_report, usage};

pub(crate) use crate::design::rounded;
