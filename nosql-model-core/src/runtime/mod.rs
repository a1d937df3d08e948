//! Using a design in an application: native commands out, decoded rows in.
//!
//! A [`Deployment`] is a layout with its plans. Load one that was saved, and no planner runs. Then either carry the
//! commands of each [`Exchange`] yourself, or give a [`Client`] a [`Transport`] over your driver. The code that
//! `nosql-model generate` writes is a typed layer over a client.
//!
//! Nothing here opens a connection or needs an async runtime.

mod client;
mod deployment;
mod exchange;
mod keys;
#[cfg(feature = "design")]
mod planning;
mod saved;
mod typed;

pub use client::{AsyncStore, Client, InMemory, Transport};
pub use deployment::Deployment;
pub use exchange::{Exchange, Turn};
pub use keys::StoredKey;
pub use typed::{Fields, FromValue, ToValue};

pub use crate::design::DesignError;
pub use crate::execute::Columns;
pub use crate::execute::ExecutionError;
pub use crate::execute::call::{Call, Cursor, Outcome, Page, Receipt};
pub use crate::model::value::{Date, Decimal, Timestamp, Uuid, Value, ValueError};

/// For the derives of generated code, whose crate need not depend on serde.
#[doc(hidden)]
pub use serde;

use crate::backend::Backend;
use crate::storage::codec::Codec;

/// What a driver sends to the engine of a backend.
pub type Command<B> = <<B as Backend>::Codec as Codec>::Command;
/// What a driver gets for a [`Command`].
pub type Response<B> = <<B as Backend>::Codec as Codec>::Response;
