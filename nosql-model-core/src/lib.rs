//! The model, planner, executor and search behind nosql-model.
//!
//! Most programs use the `nosql-model` crate, which re-exports all of this and has the examples. Depend on this one
//! to write a backend, or together with one backend's crate. The feature `proptest` adds `testing`.

pub mod backend;
pub mod builder;
pub mod call;
pub mod design;
pub mod diagnostic;
pub mod execute;
pub mod layout;
pub mod ledger;
pub mod memory;
pub mod model;
pub mod modeler;
pub mod policy;
pub mod request;
pub mod rollout;
pub mod rule;
pub mod runtime;
pub mod sample;
pub mod structure;
#[cfg(feature = "proptest")]
pub mod testing;
pub mod value;

// For the other crates of nosql-model, which pin this one's version. No part of the public API.
#[doc(hidden)]
pub mod answer;
#[doc(hidden)]
pub mod calibration;
#[doc(hidden)]
pub mod native;
#[doc(hidden)]
pub mod seed;

mod checksum;
mod cursor;
mod estimate;
mod evaluate;
mod load;
mod plan;
mod resolve;
mod saved;
mod search;
mod spec;

pub use design::Design;
pub use diagnostic::ModelError;
pub use model::Model;
pub use modeler::{DesignError, Designer, Modeler};
pub use runtime::Deployment;
