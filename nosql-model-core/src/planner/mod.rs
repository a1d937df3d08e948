//! The one planner, which makes the plans for any layout: the search's candidates, or a user's own.
//!
//! The `catalog` holds a layout's structures. `read` finds the cheapest way to answer a query from them. `write` works
//! out which rows a write changes, and asks `read` for whatever it has to know first.

mod catalog;
mod deploy;
mod memory;
pub mod policy;
mod read;
mod write;

pub(crate) use catalog::{Catalog, Prepared, Topic};
pub(crate) use memory::Planner;
pub(crate) use read::{Freshness, Goal, Planned, Reach, Touch, beyond, totals_for};
pub(crate) use write::{Context, Effect, EffectKind, Timing, WritePlan};
