//! Plans, and the one planner that makes them for any layout.
//!
//! A read becomes a [`QueryPlan`]. A write becomes the reads that gather what it needs to know, plus the structures
//! whose rows the executor must compare before and after.

mod catalog;
mod effect;
mod face;
mod flow;
mod gather;
mod goal;
mod joins;
mod key;
mod need;
mod order;
mod planned;
mod planner;
mod prepared;
mod protocol;
mod query;
mod read;
mod stages;
mod topic;
mod totals;
mod upkeep;
mod write;

pub(crate) use catalog::Catalog;
pub(crate) use effect::{Effect, EffectKind, Timing};
pub(crate) use goal::{Freshness, Goal, beyond};
pub(crate) use need::{Context, Intake, Need};
pub(crate) use planned::{Planned, Reach, Touch};
pub(crate) use planner::Planner;
pub(crate) use prepared::Prepared;
pub(crate) use query::*;
pub(crate) use topic::Topic;
pub(crate) use totals::totals_for;
pub(crate) use upkeep::Level;
pub(crate) use write::WritePlan;
