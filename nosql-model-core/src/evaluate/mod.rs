//! Judging any layout, ours or someone else's, by its chosen plans: their heat, their bills, and what the rules say.

mod assessment;
mod billing;
mod bound;
mod contention;
mod growth;
mod heat;
mod immutable;
mod patterns;
pub(crate) mod rules;
mod safety;
mod skew;
mod steps;
mod structures;
mod summaries;
mod write_steps;

pub(crate) use assessment::Assessment;
pub(crate) use bound::lower_bound;
pub(crate) use growth::forecast;
pub(crate) use heat::{Load, Loads};
pub(crate) use immutable::immutable;
pub(crate) use patterns::{read_report, write_report};
pub(crate) use safety::safety_decisions;
pub(crate) use steps::{commands, read_requests};
use structures::is_partitioned;
pub(crate) use structures::{structure_report, usage};
pub(crate) use summaries::plan_summaries;
pub(crate) use write_steps::write_requests;

pub(crate) use crate::design::rounded;
