//! An endless run of a model's calls.

use super::calls::{ReadAim, Subject, WriteAim};
use super::observe::observed;
use super::population::Population;
use super::scale::Scale;
use crate::execute::call::Call;
use crate::model::value::Timestamp;
use crate::model::{EntityId, Model, Traffic};

/// The records that a pattern is aimed at in turn, until one gives a call.
const ATTEMPTS: usize = 100;

enum Aim<'m> {
    Read(ReadAim<'m>),
    Write(WriteAim<'m>),
}

struct Pattern<'m> {
    entity: EntityId,
    traffic: Traffic,
    aim: Aim<'m>,
}

/// Data with a model's ratios, sizes and skew, and calls on it at the model's rates. No layout has a say in them, and
/// the same input gives the same ones.
///
/// A pattern is known by its position among the model's reads and then its writes.
pub struct Mix<'m> {
    population: Population<'m>,
    patterns: Vec<Pattern<'m>>,
    /// For each pattern, the sum of the rates up to and including its own.
    summed_rates: Vec<f64>,
}

impl<'m> Mix<'m> {
    /// A mix in which the largest entity has about `size` records. No record has expired at `now`.
    pub fn new(model: &'m Model, size: usize, seed: u64, now: Timestamp) -> Self {
        let population = Population::new(model, Scale { size, compact_for: None }, seed, now);
        let reads = model.reads().iter().map(|read| Pattern {
            entity: read.query.entity,
            traffic: read.traffic,
            aim: Aim::Read(ReadAim::new(&population, read)),
        });
        let writes = model.writes().iter().map(|write| Pattern {
            entity: write.action.entity,
            traffic: write.traffic,
            aim: Aim::Write(WriteAim::new(&population, write)),
        });
        let patterns: Vec<Pattern<'m>> = reads.chain(writes).collect();
        let summed_rates = patterns.iter().scan(0.0, |sum, pattern| {
            *sum += pattern.traffic.rate.get();
            Some(*sum)
        });
        Self { summed_rates: summed_rates.collect(), population, patterns }
    }

    /// The model with the data's own counts, sizes and fan-outs.
    pub fn observed(&self) -> Model {
        observed(&self.population)
    }

    /// The calls of [`Model::loaders`] that store the data, in order. They are given once.
    pub fn take_loads(&mut self) -> Vec<(String, Call)> {
        std::mem::take(&mut self.population.loads)
    }

    /// The pattern whose turn it is; `None` if none has a rate.
    pub fn pick(&mut self) -> Option<usize> {
        let point = self.population.rng.fraction() * self.summed_rates.last()?;
        Some(self.summed_rates.partition_point(|sum| *sum <= point)).filter(|at| *at < self.patterns.len())
    }

    /// A call of a pattern; `None` if the data has nothing to aim it at. Later calls may name a record that it inserts,
    /// and also one that it deletes.
    pub fn call(&mut self, pattern: usize) -> Option<Call> {
        let (Pattern { entity, traffic, aim }, population) = (self.patterns.get(pattern)?, &mut self.population);
        let is_hottest = traffic.hottest.is_some_and(|share| population.rng.chance(share.get()));
        let records = Some(population.count(*entity)).filter(|records| *records > 0)?;
        (0..ATTEMPTS).find_map(|attempt| {
            let record = if is_hottest && attempt == 0 { 0 } else { population.rng.below(records) };
            match aim {
                Aim::Read(aim) => {
                    let ways = aim.ways(population, record);
                    Some(aim.call(population.rng.some(ways, 1).pop()?))
                }
                Aim::Write(aim) => {
                    let mains = aim.mains(population, record..record + 1);
                    let (subject, mut call, _) = population.rng.some(mains, 1).pop()?;
                    aim.complete(population, &subject, &mut call);
                    if let Subject::New(record, parents) = subject {
                        population.add(*entity, record, &parents);
                    }
                    Some(call)
                }
            }
        })
    }
}
