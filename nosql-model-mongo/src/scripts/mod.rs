//! The files that create a layout, fill it with samples, and try its requests.

pub(crate) mod samples;
pub(crate) mod schema;
pub(crate) mod validator;
