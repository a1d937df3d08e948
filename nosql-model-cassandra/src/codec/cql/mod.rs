//! CQL as data: values, statements, and the commands that a driver sends.

mod command;
pub(crate) mod names;
mod statement;
mod value;

pub use command::{Command, ConsistencyLevel, Response};
pub(crate) use command::{Fallback, Obstacle};
pub use statement::Statement;
pub(crate) use statement::{Assignment, Relation, Select, Verb};
pub use value::CqlValue;
