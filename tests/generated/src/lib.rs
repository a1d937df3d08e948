//! Generated code, which has to pass the compiler and clippy with no warning.

include!(concat!(env!("OUT_DIR"), "/modules.rs"));
