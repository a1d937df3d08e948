//! A small, ordinary population of a model, its workload, and its statistics: what estimates are held against.
//!
//! Where [`seed`](crate::seed) looks for awkward values, this keeps to the sizes, shares and skew that the model states.

mod calls;
mod mix;
mod observe;
mod parameters;
mod population;
mod scale;
mod values;

use std::collections::BTreeMap;

use crate::execute::call::Call;
use crate::model::Model;
use crate::model::value::Timestamp;
use crate::storage::structure::Schema;
pub use mix::Mix;
use population::Population;
use scale::Scale;

/// Data and calls for one layout. The same input gives the same ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The model with the data's own counts, average sizes, shares, ranges and fan-outs, and no growth.
    pub model: Model,
    /// The calls of [`Model::loaders`] that store the data, in order.
    pub loads: Vec<(String, Call)>,
    /// For each read and write, a call for every record, link or parameter value that it can be aimed at.
    /// Each is meant for the data as it was loaded.
    pub calls: BTreeMap<String, Vec<Aimed>>,
}

/// One of a pattern's different calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Aimed {
    /// Its inputs.
    pub call: Call,
    /// Its share of the pattern's traffic, which follows the data's skew unless the pattern states `hottest`.
    pub share: f64,
}

impl Sample {
    /// A sample in which the largest entity has about `size` records. No record has expired at `now`.
    ///
    /// The layout only decides the times: they span whole buckets of its keys.
    pub fn new(schema: &Schema, size: usize, seed: u64, now: Timestamp) -> Self {
        let mut population = Population::new(schema.model(), Scale { size, compact_for: Some(schema) }, seed, now);
        let mut model = observe::observed(&population);
        let mut calls = BTreeMap::new();
        for read in &mut model.reads {
            calls.insert(read.name.clone(), population.reads(read));
        }
        for write in &mut model.writes {
            calls.insert(write.name.clone(), population.writes(write));
        }
        Self { model, loads: population.loads, calls }
    }
}
