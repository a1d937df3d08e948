//! The MongoDB backend of nosql-model.
//!
//! [`Mongo`] tells the planner what MongoDB can do. [`MongoCodec`] turns a layout's requests into database commands
//! and their responses into rows; it does no I/O.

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
mod options;
mod review;
mod rules;
mod scripts;
mod size;

pub use crate::codec::document::{Bson, Document};
pub use crate::codec::requests::{Command, Response, Write};
pub use crate::scripts::schema::{LEDGER, Statement};
pub use backend::Mongo;
pub use binding::{Binding, CollectionBinding, ShardKey};
pub use codec::MongoCodec;
pub use options::Options;
