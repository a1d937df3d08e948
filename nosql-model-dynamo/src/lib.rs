//! The DynamoDB backend: item types in one table, overloaded global secondary indexes, and the requests for them.
//!
//! [`Dynamo`] tells the planner what DynamoDB can do and what it costs. A [`Binding`] says where each structure of
//! a layout lives, and a [`DynamoCodec`] turns logical requests into [`Command`]s, which are the API's own.

mod argument;
mod backend;
mod binding;
mod capabilities;
mod codec;
mod evolve;
mod indexes;
mod keys;
pub mod ledger;
mod names;
mod native;
mod options;
mod requests;
mod review;
mod rules;
mod samples;
mod script;
mod size;
mod table;
mod templates;
mod values;

pub use backend::Dynamo;
pub use binding::{Binding, Capacity, EntryBinding, IndexBinding, ItemBinding, Projection, TableBinding};
pub use codec::DynamoCodec;
pub use evolve::Statement;
pub use options::{Billing, Options, Prices, Tables};
pub use requests::command::{
    Action, BatchWrite, Command, GetItem, KeysAndAttributes, Operation, Placeholders, Query, Response, Write,
};
#[doc(hidden)]
pub use size::{item_bytes, read_units, write_units};
pub use table::{IndexDefinition, KeyAttribute, TableDefinition};
pub use values::{AttributeValue, Item};
