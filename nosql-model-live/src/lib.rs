//! Runs and proves nosql-model designs on live engines. Each driver is behind its target's feature.

mod address;
mod driver;
pub mod load;
mod measurement;
mod tenant;
mod worker;

pub use driver::{Driver, LiveError, Sandbox};
pub use measurement::{Measurement, Measurements, Quantity, Stock, Units};
pub use tenant::{RunError, Stage};
pub use worker::{Worker, WorkerError};

#[cfg(feature = "data")]
pub mod data;

#[cfg(feature = "data")]
pub mod source;

#[cfg(feature = "verify")]
pub mod verify;

#[cfg(feature = "cassandra")]
pub mod cassandra;

#[cfg(feature = "dynamo")]
pub mod dynamo;

#[cfg(feature = "mongo")]
pub mod mongo;

#[cfg(feature = "redis")]
pub mod redis;
