//! Plans, as plain data. The planner makes them, the executor runs them, and a deployment saves them.
//!
//! A read is a [`QueryPlan`]. A write is the reads that gather what it needs to know, and the structures whose rows
//! the executor compares before and after.

mod explain;
mod nesting;
mod read;
mod required;
mod write;

pub use explain::Explain;
pub(crate) use nesting::NestingLevel;
pub(crate) use read::{
    Cell, Choice, Edge, Fold, Grouping, Input, Join, JoinKind, KeyValue, Lookup, Method, QueryPlan, Stream,
};
pub(crate) use required::RequiredFields;
pub(crate) use write::{
    DirectPlan, MOST_AMENDED, PLAN_VERSION, Plans, PreRead, RECORDS_AT_ONCE, Reread, RowMapping, Subject, WritePlan,
};
