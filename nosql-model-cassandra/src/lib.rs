//! The Cassandra backend of nosql-model, for Apache Cassandra 5.0 and ScyllaDB.
//!
//! Each structure is a table, a materialized view or a storage-attached index. [`Cassandra`] tells core what the
//! engine can do, and [`CassandraCodec`] turns core's requests into CQL. Nothing here does I/O.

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

pub use crate::codec::CassandraCodec;
pub use crate::codec::cql::{Command, ConsistencyLevel, CqlValue, Response, Statement};
pub use backend::Cassandra;
pub use binding::{Binding, ColumnBinding, Compaction, IndexBinding, TableBinding};
pub use options::{Dialect, Options};
