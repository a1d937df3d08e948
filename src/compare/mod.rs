//! Several engines' designs side by side, with a recommendation.
//!
//! ```
//! use nosql_model::{Model, compare};
//!
//! let model = Model::from_yaml(
//!     "
//! entities: {Lot: {count: 1M, fields: {id: uuid, price: decimal}}}
//! reads: {lot: {from: Lot, where: [id = :id], rate: 100/s}}
//! writes: {bid: {update: Lot, set: [price], rate: 100/s, hottest: 50%}}
//! ",
//! )?;
//! let modelers = nosql_model::modelers();
//! let designs = modelers.iter().map(|modeler| modeler.design(&model)).collect::<Result<Vec<_>, _>>()?;
//! let comparison = compare::compare(&model, &modelers, &designs, &compare::Options::default())?;
//!
//! // Half of all bids are for one lot, and a DynamoDB item bears 1,000 writes a second.
//! let dynamo = comparison.replays.iter().find(|replay| replay.target == "dynamo").unwrap();
//! assert_eq!(dynamo.first_break.as_ref().unwrap().finding.rule, "hot-record");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod recommend;
mod replay;
mod sizing;
mod summary;
pub(crate) mod wording;

use serde::{Deserialize, Serialize};

pub use advice::{Advice, AdviceKind};
pub use recommend::{Recommendation, Rejection};
pub use replay::{Break, Replay, ReplayStep};
pub use summary::Summary;
pub(crate) use summary::risks;

use crate::design::FORMAT_VERSION;
use crate::modeler::DynModeler;
use crate::{Design, DesignError, Model};

/// The most that traffic may be multiplied by. Far beyond it, estimates say nothing.
pub const MAX_FACTOR: f64 = 1e6;

/// What a comparison covers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Options {
    factors: Vec<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { factors: vec![10.0, 100.0] }
    }
}

impl Options {
    /// Replays each design at these multiples of the traffic, in place of 10 and 100. With none, nothing is replayed.
    pub fn replay(self, factors: impl IntoIterator<Item = f64>) -> Self {
        let mut factors: Vec<f64> = factors.into_iter().collect();
        factors.sort_by(f64::total_cmp);
        factors.dedup();
        Self { factors }
    }
}

/// Why designs can't be compared or reported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompareError {
    /// No design was given.
    #[error("there is no design to compare")]
    NoDesigns,
    /// None of the modelers is for this design's target.
    #[error("there is a design for `{0}`, but no modeler")]
    NoModeler(String),
    /// A multiple of the traffic is out of range.
    #[error("can't replay at {0} times the traffic: a factor is above 1 and at most {MAX_FACTOR}")]
    Factor(f64),
    /// A modeler refused the model, or its design's layout.
    #[error("{target}: {source}")]
    Design {
        /// The modeler's target.
        target: String,
        /// Its reason.
        source: DesignError,
    },
}

impl CompareError {
    pub(crate) fn of(design: &Design) -> impl FnOnce(DesignError) -> Self {
        let target = design.target.clone();
        |source| Self::Design { target, source }
    }
}

/// One model's designs, measured alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// [`FORMAT_VERSION`].
    pub version: u32,
    /// The model's name.
    pub model: String,
    /// The figures of each design, in the order given.
    pub designs: Vec<Summary>,
    /// The best of them.
    pub recommendation: Recommendation,
    /// Where another kind of store would serve the workload, or one pattern, better.
    pub advice: Vec<Advice>,
    /// Each design under more traffic, in the same order; empty if no factor was asked for.
    pub replays: Vec<Replay>,
}

/// Compares `designs` of `model`. Each needs the modeler of its target among `modelers`, to replay it. Among
/// several, one that needs more nodes than its default is designed again for so many, unless the model states their
/// number.
pub fn compare(
    model: &Model,
    modelers: &[Box<dyn DynModeler>],
    designs: &[Design],
    options: &Options,
) -> Result<Comparison, CompareError> {
    if let Some(factor) = options.factors.iter().find(|factor| !(**factor > 1.0 && **factor <= MAX_FACTOR)) {
        return Err(CompareError::Factor(*factor));
    }
    let (mut replays, mut sized) = (Vec::new(), Vec::new());
    for design in designs {
        let modeler = modeler_of(modelers, design)?;
        let (model, design) =
            if designs.len() > 1 { sizing::sized(model, modeler, design)? } else { (model.clone(), design.clone()) };
        if !options.factors.is_empty() {
            replays.push(replay::replay(&model, modeler, &design, &options.factors)?);
        }
        sized.push(design);
    }
    let summaries: Vec<Summary> = sized.iter().zip(designs).map(Summary::of).collect();
    let designs = &sized[..];
    let (chosen, recommendation) = recommend::recommend(designs, &summaries).ok_or(CompareError::NoDesigns)?;
    Ok(Comparison {
        version: FORMAT_VERSION,
        model: model.name().to_owned(),
        advice: advice::advise(model, designs, chosen),
        designs: summaries,
        recommendation,
        replays,
    })
}

pub(crate) fn modeler_of<'m>(
    modelers: &'m [Box<dyn DynModeler>],
    design: &Design,
) -> Result<&'m dyn DynModeler, CompareError> {
    let found = modelers.iter().find(|modeler| modeler.target() == design.target);
    found.map(|modeler| &**modeler).ok_or_else(|| CompareError::NoModeler(design.target.clone()))
}
