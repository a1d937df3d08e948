//! From a file, or from the builder, to a [`Model`](crate::Model).
//!
//! `syntax` makes a tree with positions, whatever the format. `resolve` turns its names into ids, and checks all that
//! later layers rely on.

pub mod builder;
mod file;
pub(crate) mod limits;
mod mistake;
pub(crate) mod resolve;
mod schema;
pub(crate) mod syntax;

pub(crate) use mistake::{Mistake, suggest};
