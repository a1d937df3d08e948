//! The model, planner, executor and search behind nosql-model.

pub mod backend;
pub mod design;
pub mod layout;
pub mod native;
pub mod request;
pub mod rollout;
pub mod rule;
pub mod structure;

pub mod answer;
mod estimate;
mod evaluate;
pub mod execute;
pub mod modeler;
mod plan;
pub mod policy;
mod saved;
mod search;
pub use design::Design;
pub use modeler::{Deployment, DesignError, Designer, Modeler};

pub mod calibration;
pub mod call;

pub mod builder;
pub mod diagnostic;
mod load;
pub mod model;
mod resolve;
mod spec;
pub use diagnostic::ModelError;
pub use model::Model;

pub mod value;

pub mod memory;
pub mod sample;
pub mod seed;
#[cfg(feature = "proptest")]
pub mod testing;
