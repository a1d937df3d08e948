//! Seeded data and calls for any model, and what each write should do to that data.
//!
//! ```
//! use nosql_model_core::{Model, seed::Seeder, value::Timestamp};
//!
//! let model = Model::from_yaml(
//!     "entities: {Tag: {count: 1k, fields: {id: int}}}\nreads: {tag: {from: Tag, where: [id = :id], rate: 1}}",
//! )?;
//! let now = Timestamp::from_millis(1_800_000_000_000);
//! let mut seeder = Seeder::new(&model, 7);
//! let (data, loads) = seeder.load(20, now);
//! assert_eq!(loads.len(), 20);
//! assert!(seeder.read(&data, &model.reads()[0], now).parameters.contains_key("id"));
//! # Ok::<(), nosql_model_core::ModelError>(())
//! ```

pub mod answer;
mod apply;
pub mod calibration;
mod calls;
mod dataset;
mod fields;
mod load;
mod parameters;
mod rng;
#[cfg(test)]
mod tests;
pub(crate) mod values;
mod view;

use std::sync::Arc;

pub use apply::BrokenPromise;
pub use dataset::{Dataset, Key, Stored};
pub(crate) use rng::Rng;
pub(crate) use view::View;

use crate::model::Model;

/// Makes data and calls for one model. The same seed gives the same ones, on any platform.
#[derive(Debug)]
pub struct Seeder {
    model: Arc<Model>,
    rng: Rng,
    /// For each field, what the model's patterns do with it.
    uses: Vec<fields::Uses>,
}

impl Seeder {
    /// A seeder for `model`.
    pub fn new(model: &Model, seed: u64) -> Self {
        Self { model: Arc::new(model.clone()), rng: Rng::new(seed), uses: fields::uses(model) }
    }
}
