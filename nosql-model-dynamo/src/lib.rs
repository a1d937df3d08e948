//! The DynamoDB backend: item types in one table, overloaded global secondary indexes, and the requests for them.
//!
//! [`Dynamo`] tells the planner what DynamoDB can do and what it costs. A [`Binding`] says where each structure of
//! a layout lives, and a [`DynamoCodec`] turns logical requests into [`Command`]s, which are the API's own.

// Every backend has these modules, with the same job in each. ARCHITECTURE.md lists the jobs.
mod annotate;
mod backend;
mod binding;
mod capabilities;
mod codec;
mod evolve;
mod heat;
mod indexes;
mod keys;
pub mod ledger;
mod options;
mod review;
mod rules;
mod scripts;
mod size;

pub use crate::binding::definition::{IndexDefinition, KeyAttribute, TableDefinition};
pub use crate::codec::requests::command::{
    Action, BatchWrite, Command, GetItem, KeysAndAttributes, Operation, Placeholders, Query, Response, Write,
};
pub use crate::codec::values::{AttributeValue, Item};
pub use backend::Dynamo;
pub use binding::{Binding, Capacity, EntryBinding, IndexBinding, ItemBinding, Projection, TableBinding};
pub use codec::DynamoCodec;
pub use evolve::Statement;
pub use options::{Billing, Options, Prices, Tables};
pub use size::{item_bytes, read_units, write_units};
