//! Logical requests as DynamoDB's operations, and their responses as replies.

pub(crate) mod collection;
pub(crate) mod command;
mod condition;
pub(crate) mod decode;
mod expression;
pub(crate) mod item;
mod key_condition;
mod level;
pub(crate) mod read;
pub(crate) mod write;
