//! The samples of one layout, tried in memory, and the choice of the one that an engine gets.

use nosql_model_core::backend::Backend;
use nosql_model_core::data::Sample;
use nosql_model_core::execute::ExecutionError;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::value::Timestamp;
use nosql_model_core::{Deployment, Design, DesignError};

use super::Estimate;
use super::replay::{Bulks, Replay};
use crate::verify::VerifyError;

/// The most rows of a sample, for each record that was asked for. A feed grows with the square of the records, so
/// a sample with more is made smaller, though not more than so many times.
const LOADED_ROWS: f64 = 10.0;
const MOST_SHRINKING: usize = 4;
/// Chance has a part in which key is the busiest, so up to this many samples are tried.
const FIRST_SAMPLES: u64 = 5;
/// The most rows of all those together, for each record that was asked for.
const REPLAYED_ROWS: f64 = 20.0;
/// While their replays disagree, further ones are replayed, up to this many in all.
pub(super) const MOST_SAMPLES: u64 = 20;

/// A sample, once it is loaded into memory and its workload is replayed.
pub(super) struct Trial<'s, B: Backend> {
    pub(super) deployment: Deployment<B>,
    pub(super) design: &'s Design,
    pub(super) memory: MemoryStore,
    pub(super) bulks: Bulks<'s>,
    pub(super) shares: Vec<Estimate>,
    /// For each structure, the rows of its fullest partition.
    fullest: Vec<f64>,
}

/// Makes a sample of some size for some turn, with the design that its statistics give.
pub(super) type Draw<'a> = &'a dyn Fn(usize, u64) -> Result<(Sample, Design), DesignError>;

/// The size that samples get, and the first one or more of them.
pub(super) fn samples(asked: usize, draw: Draw<'_>) -> Result<(usize, Vec<(Sample, Design)>), DesignError> {
    let mut size = asked;
    loop {
        let first = draw(size, 0)?;
        let rows = first.1.structures.iter().map(|structure| structure.records).sum::<f64>() / asked as f64;
        if rows <= LOADED_ROWS || size <= asked / MOST_SHRINKING {
            let further = (1..FIRST_SAMPLES.min((REPLAYED_ROWS / rows) as u64)).map(|turn| draw(size, turn));
            return Ok((size, std::iter::once(Ok(first)).chain(further).collect::<Result<_, _>>()?));
        }
        size = size * 2 / 3;
    }
}

/// Whether the replays differ so much that the standard error of some mean is over half its tolerance.
/// No estimate has a say in it.
pub(super) fn is_unsettled(shares: &[Estimate]) -> bool {
    shares.iter().any(|share| {
        let own = || shares.iter().filter(|other| other.subject == share.subject).map(|other| other.measured);
        let count = own().count() as f64;
        let mean = own().sum::<f64>() / count;
        let variance = own().map(|measured| (measured - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        (variance / count).sqrt() > mean * share.tolerance / 2.0
    })
}

impl<'s, B: Backend> Trial<'s, B> {
    /// The inner error is that of a record which can't be loaded.
    pub(super) fn run(
        deployment: Deployment<B>,
        (sample, design): (&'s Sample, &'s Design),
        now: Timestamp,
        step: &mut dyn FnMut(usize) -> Result<(), VerifyError>,
    ) -> Result<Result<Self, ExecutionError>, VerifyError> {
        let Deployment { backend, executor, .. } = &deployment;
        let mut memory = MemoryStore::for_engine(executor.schema(), backend);
        for (loader, call) in &sample.loads {
            step(1)?;
            if let Err(error) = executor.write(loader, call, now).and_then(|write| write.run(&mut memory)) {
                return Ok(Err(error));
            }
        }
        let mut replay = Replay::new(&deployment, memory);
        let bulks = replay.run(sample, now, step)?;
        let (shares, fullest, memory) = (replay.shares(design, &bulks), replay.fullest(), replay.into_memory());
        Ok(Ok(Self { deployment, design, memory, bulks, shares, fullest }))
    }
}

/// The trial whose fullest partitions are nearest to the mean of all. No estimate has a say in it.
pub(super) fn most_typical<B: Backend>(trials: Vec<Trial<'_, B>>) -> Option<Trial<'_, B>> {
    let at = nearest_the_mean(&trials.iter().map(|trial| &trial.fullest[..]).collect::<Vec<_>>())?;
    trials.into_iter().nth(at)
}

fn nearest_the_mean(counts: &[&[f64]]) -> Option<usize> {
    let mean = |at: usize| counts.iter().map(|one| one[at]).sum::<f64>() / counts.len() as f64;
    // A count varies by about its root.
    let off = |(at, count): (usize, &f64)| (count - mean(at)).powi(2) / mean(at).max(1.0);
    let distances = counts.iter().map(|one| one.iter().enumerate().map(off).sum::<f64>());
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Quantity;

    #[test]
    fn only_replays_that_disagree_call_for_more() {
        let shares = |measured: &[f64]| -> Vec<Estimate> {
            measured.iter().map(|share| Estimate::new("list", Quantity::HottestShare, 0.9, *share)).collect()
        };
        assert!(is_unsettled(&shares(&[0.1, 0.2, 0.2])));
        assert!(!is_unsettled(&shares(&[0.19, 0.2, 0.21])));
        assert!(!is_unsettled(&shares(&[0.1, 0.2, 0.2].repeat(6))));
    }

    #[test]
    fn a_few_rows_count_for_more_in_a_small_partition() {
        assert_eq!(nearest_the_mean(&[&[10.0, 1000.0], &[13.0, 1010.0], &[16.0, 990.0]]), Some(1));
        assert_eq!(nearest_the_mean(&[]), None);
    }
}
