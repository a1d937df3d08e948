//! The files that create a layout, fill it with samples, and try its requests.

pub(crate) mod argument;
pub(crate) mod samples;
pub(crate) mod schema;
pub(crate) mod templates;
pub(crate) mod workbench;
