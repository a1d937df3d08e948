//! An endless run of a model's calls.

use nosql_model_core::Model;
use nosql_model_core::call::Call;
use nosql_model_core::data::{Dataset, Generator, Rng, Typical};
use nosql_model_core::value::Timestamp;

/// Typical data, and calls on it at the model's rates. No layout has a say in them, and the same input gives the same
/// ones.
///
/// A pattern is known by its position among the model's reads and then its writes.
pub(super) struct Mix<'m> {
    model: &'m Model,
    generator: Generator<Typical<'m>>,
    data: Dataset,
    loads: Vec<(String, Call)>,
    now: Timestamp,
    rng: Rng,
    /// For each pattern, the sum of the rates up to and including its own.
    summed_rates: Vec<f64>,
}

impl<'m> Mix<'m> {
    /// A mix in which the largest entity has about `size` records. No record has expired at `now`.
    pub(super) fn new(model: &'m Model, size: usize, seed: u64, now: Timestamp) -> Self {
        let mut generator = Generator::typical(model, size, seed, now);
        let (data, loads) = generator.load(now);
        // A trim follows other writes by itself.
        let of_writes = model.writes().iter().map(|write| if write.is_trim() { 0.0 } else { write.traffic.rate.get() });
        let rates = model.reads().iter().map(|read| read.traffic.rate.get()).chain(of_writes);
        let summed_rates = rates.scan(0.0, |sum, rate| {
            *sum += rate;
            Some(*sum)
        });
        Self { model, generator, data, loads, now, rng: Rng::new(!seed), summed_rates: summed_rates.collect() }
    }

    /// The model with the data's own counts, sizes and fan-outs.
    pub(super) fn observed(&self) -> Model {
        self.data.observed_model()
    }

    /// The calls of [`Model::loaders`] that store the data, in order. They are given once.
    pub(super) fn take_loads(&mut self) -> Vec<(String, Call)> {
        std::mem::take(&mut self.loads)
    }

    /// The pattern whose turn it is; `None` if none has a rate.
    pub(super) fn pick(&mut self) -> Option<usize> {
        let point = self.rng.fraction() * self.summed_rates.last()?;
        Some(self.summed_rates.partition_point(|sum| *sum <= point)).filter(|at| *at < self.summed_rates.len())
    }

    /// A call of a pattern; `None` if the data has nothing to aim it at. Later calls may name a record that it inserts,
    /// and also one that it deletes.
    pub(super) fn call(&mut self, pattern: usize) -> Option<Call> {
        match pattern.checked_sub(self.model.reads().len()) {
            None => self.generator.draw_read(&self.data, &self.model.reads()[pattern], self.now),
            Some(write) => self.generator.draw_write(&mut self.data, self.model.writes().get(write)?, self.now),
        }
    }
}
