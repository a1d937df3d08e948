//! One vocabulary for how data is stored and asked for, on any engine.
//!
//! A *structure* is a set of rows under a key. A *layout* is a design's structures, as a file keeps them. Everything
//! that is sent to a store is one of five *requests*.

pub(crate) mod checksum;
pub(crate) mod codec;
pub(crate) mod engine;
mod join;
pub mod layout;
pub mod ledger;
pub mod memory;
mod modification;
pub(crate) mod pricing;
pub(crate) mod profile;
pub mod request;
pub mod structure;
