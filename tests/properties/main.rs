//! What must hold of every design, on all four backends, for the shipped models and for seeded random ones.
//!
//! For a longer run: `NOSQL_MODEL_SEEDS=0..1000 cargo test --test properties -- --ignored`.

mod answers;
mod cases;
mod designs;
mod regressions;
mod samples;
mod search;
mod simulation;
mod targets;
