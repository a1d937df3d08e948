//! Records as the model states them, what each call should do to them, and a generator of both.
//!
//! ```
//! use nosql_model_core::{Model, data::Generator, value::Timestamp};
//!
//! let model = Model::from_yaml(
//!     "entities: {Tag: {count: 1k, fields: {id: int}}}\nreads: {tag: {from: Tag, where: [id = :id], rate: 1}}",
//! )?;
//! let now = Timestamp::from_millis(1_800_000_000_000);
//! let mut generator = Generator::hostile(&model, 20, 7);
//! let (data, loads) = generator.load(now);
//! assert_eq!(loads.len(), 20);
//! assert!(generator.read(&data, &model.reads()[0], now).parameters.contains_key("id"));
//! # Ok::<(), nosql_model_core::ModelError>(())
//! ```

pub mod answer;
mod apply;
mod assigned;
mod dataset;
mod generator;
pub(crate) mod hostile;
#[cfg(feature = "proptest")]
mod naive;
mod readable;
mod rng;
#[cfg(test)]
mod tests;
mod typical;
pub(crate) mod values;
mod view;

pub use apply::BrokenPromise;
pub(crate) use apply::Overlap;
pub use dataset::{Dataset, Key, Stored};
pub use generator::Generator;
pub(crate) use generator::load_order;
pub use hostile::Hostile;
pub(crate) use readable::{Readable, clock};
pub use rng::Rng;
pub use typical::{Sample, Typical, WeightedCall};
pub(crate) use view::View;
