//! Random models for property tests, and the checks that every modeler and backend must pass.
//!
//! [`models()`] is a proptest strategy. [`check_modeler`] takes any [`Modeler`](crate::Modeler), and [`check_backend`]
//! also runs a backend's design on its store.

mod answers;
mod conformance;
mod models;
mod requests;
mod rows;
mod store;

#[doc(hidden)]
pub use crate::search::enumerate::{Enumeration, count_candidates, count_chosen, enumerate};
pub use crate::simulation::simulate;
pub use answers::{AnswerOptions, AnswerReport, check_answers, check_answers_settling};
pub use conformance::{check_backend, check_modeler};
pub use models::{model_yaml, models};
pub use store::{StoreReport, check_store, check_store_settling};

use crate::storage::request::StoreError;

/// A way to wait until a store's lagging indexes have caught up.
pub type Settle<'a, S> = &'a mut dyn FnMut(&mut S) -> Result<(), StoreError>;

/// A difference between what a store or design did and what it should have done.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("model `{model}`, seed {seed}, step {step}, `{subject}`: {problem}\n{details}")]
#[non_exhaustive]
pub struct Mismatch {
    /// The model's name.
    pub model: String,
    /// The seed that repeats the run.
    pub seed: u64,
    /// How many steps went well before it.
    pub step: usize,
    /// The pattern or structure.
    pub subject: String,
    /// What went wrong, in a line.
    pub problem: String,
    /// The call or request, and the rows that differ.
    pub details: String,
}

/// As [`Display`](std::fmt::Display), so that a test that unwraps one is readable.
impl std::fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
