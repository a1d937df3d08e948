//! The Redis backend of nosql-model.
//!
//! A structure with no sort key has a hash or a string for each row. One with a sort key has a sorted set for each
//! partition, ordered by its members' bytes. Guarded and atomic commits are calls of one Lua function, which
//! `schema.redis` loads.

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
mod ledger;
mod options;
mod rules;
mod scripts;
mod size;

pub use crate::codec::command::{Command, Node, Response};
pub use crate::codec::resend::Receipt;
pub use crate::codec::{Key, RedisCodec};
pub use backend::Redis;
pub use binding::{Binding, KeyBinding, Kind};
pub use options::Options;
