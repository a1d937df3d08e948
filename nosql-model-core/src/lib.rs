//! The model, planner, executor and search behind nosql-model.
//!
//! Most programs use the `nosql-model` crate, which re-exports all of this and has the examples. Depend on this one
//! to write a backend, or together with one backend's crate.
//!
//! The features `design`, `yaml` and `toml` are on by default. A program that only runs a saved design needs none of
//! them. The feature `proptest` adds `testing`.

// The lower layers have helpers that only the planner and the search call.
#![cfg_attr(not(feature = "design"), allow(dead_code, unused_imports))]

// The layers, in order. Each imports only from those before it, which `tests/layers.rs` checks.
// The blank lines keep rustfmt from sorting them.
pub mod model;

mod parse;

mod storage;

mod plan;

pub mod execute;

pub mod design;

mod estimate;

#[cfg(feature = "design")]
mod planner;

#[cfg(feature = "design")]
mod evaluate;

#[cfg(feature = "design")]
mod search;

// For nosql-model-live, which pins this crate's version.
#[cfg(feature = "design")]
#[doc(hidden)]
pub mod data;

pub mod backend;

pub mod runtime;

#[cfg(feature = "design")]
pub mod modeler;

#[cfg(feature = "design")]
pub mod rollout;

#[cfg(feature = "design")]
pub mod simulation;

#[cfg(feature = "proptest")]
pub mod testing;

pub use backend::{native, sample};
pub use design::{Design, DesignError, rule};
pub use execute::call;
pub use model::diagnostic::ModelError;
pub use model::{Model, diagnostic, value};
#[cfg(feature = "design")]
pub use modeler::{Designer, Modeler};
pub use parse::builder;
#[cfg(feature = "design")]
pub use planner::policy;
pub use runtime::Deployment;
pub use storage::{layout, ledger, memory, request, structure};
