//! The one planner, which makes the plans for any layout: the search's candidates, or a user's own.
//!
//! The `catalog` holds a layout's structures. `read` finds the cheapest way to answer a query from them. `write` works
//! out which rows a write changes, and asks `read` for whatever it has to know first.

mod cache;
mod catalog;
mod deploy;
pub mod policy;
mod read;
#[cfg(test)]
pub(crate) mod tests;
mod write;

pub(crate) use cache::{Cache, Planner};
pub(crate) use catalog::{Catalog, CatalogEntry, CatalogKey};
pub(crate) use read::{
    Freshness, JoinFlow, LookupEstimate, PlanEstimate, PlanRequest, PlannedRead, RowFlow, RowsPerRead, StoredFlow,
    beyond, ranked, ranking_total, totals_for,
};
pub(crate) use write::{
    Amendment, Effect, EffectKind, Hazard, JournalPlan, PlannedPreRead, PlannedWrite, Shares, Timing, note_work,
};
