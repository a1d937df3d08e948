//! Runs and proves nosql-model designs on live engines. Each driver is behind its target's feature.
//!
//! An application needs only its engine's transport, such as `dynamo::DynamoTransport`, which carries a
//! [`Client`](nosql_model_core::runtime::Client)'s commands over the application's own driver client. A [`Driver`] opens
//! a connection of its own and blocks; it is for tools. A [`Worker`] runs on either.

// The tools share helpers with the drivers, so a build without them leaves some unused.
#![cfg_attr(not(any(feature = "load", feature = "verify")), allow(dead_code))]

mod address;
#[cfg(feature = "driver")]
mod backoff;
mod driver;
#[cfg(feature = "load")]
pub mod load;
mod measurement;
#[cfg(feature = "tools")]
mod sandbox_run;
#[cfg(any(feature = "mongo", feature = "dynamo"))]
mod stream;
#[cfg(feature = "tls")]
mod tls;
mod worker;

pub use driver::{Driver, LiveError, Sandbox, Scanned};
pub use measurement::Quantity;
#[doc(hidden)]
pub use measurement::{Measurement, Measurements, Stock, Units};
#[cfg(feature = "tools")]
pub use sandbox_run::{RunError, Stage};
pub use worker::{ChangeStream, Changes, Worker, WorkerError};

#[cfg(feature = "data")]
pub mod data;

#[cfg(feature = "data")]
pub mod source;
#[cfg(feature = "data")]
#[cfg_attr(not(feature = "all"), allow(dead_code, reason = "each driver uses its own part"))]
pub mod survey;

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
