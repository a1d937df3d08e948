//! A design, unchanged, under more traffic.

use serde::{Deserialize, Serialize};

use super::CompareError;
use super::summary::{monthly_usd, risks, servers};
use crate::Model;
use crate::design::{Design, Finding, Severity};
use crate::modeler::DynModeler;

/// The search for the first break stops when its bounds are within this ratio.
const PRECISION: f64 = 1.1;

/// One layout at several multiples of the traffic; see [`Model::with_traffic`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    /// The target's name.
    pub target: String,
    /// One for each factor, least first.
    pub steps: Vec<ReplayStep>,
    /// Its worst error as it stands, or else the first risk that more traffic adds.
    pub first_break: Option<Break>,
    /// The same, counting only errors.
    pub first_error: Option<Break>,
}

/// One layout at one multiple of the traffic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplayStep {
    /// The multiple.
    pub factor: f64,
    /// Bytes stored at the horizon.
    pub bytes: f64,
    /// The bill, where prices apply.
    pub monthly_usd: Option<f64>,
    /// The servers that it needs.
    pub servers: Option<u64>,
    /// The errors and warnings that are new, or graver than before; worst first.
    pub new_risks: Vec<Finding>,
}

/// Where a design gives way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Break {
    /// The multiple of the traffic, at most a tenth above the least that shows it; 1 if it is there already.
    pub factor: f64,
    /// What goes wrong, with its figures at that multiple.
    pub finding: Finding,
}

pub(super) fn replay(
    model: &Model,
    modeler: &dyn DynModeler,
    design: &Design,
    factors: &[f64],
) -> Result<Replay, CompareError> {
    let known = risks(design);
    let step = |factor: f64| -> Result<ReplayStep, CompareError> {
        let scaled = model.with_traffic(factor).ok_or(CompareError::Factor(factor))?;
        let replayed = modeler.evaluate(&scaled, &design.layout).map_err(CompareError::of(design))?;
        let mut new_risks = risks(&replayed);
        new_risks.retain(|risk| {
            !known
                .iter()
                .any(|old| old.rule == risk.rule && old.subject == risk.subject && old.severity <= risk.severity)
        });
        let (bytes, monthly_usd) = (replayed.totals.bytes, monthly_usd(&replayed));
        Ok(ReplayStep { factor, bytes, monthly_usd, servers: servers(&replayed), new_risks })
    };
    let steps = factors.iter().map(|factor| step(*factor)).collect::<Result<Vec<_>, _>>()?;
    let first = |mildest| match known.first().filter(|worst| worst.severity == Severity::Error) {
        Some(worst) => Ok(Some(Break { factor: 1.0, finding: worst.clone() })),
        None => bisect(&steps, mildest, step),
    };
    let first_break = first(Severity::Warning)?;
    let first_error = match &first_break {
        Some(found) if found.finding.severity != Severity::Error => first(Severity::Error)?,
        found => found.clone(),
    };
    Ok(Replay { target: design.target.clone(), steps, first_break, first_error })
}

/// Narrows down between the last step that adds no risk as grave as `mildest` and the first that does.
fn bisect(
    steps: &[ReplayStep],
    mildest: Severity,
    step: impl Fn(f64) -> Result<ReplayStep, CompareError>,
) -> Result<Option<Break>, CompareError> {
    let broken = |step: &ReplayStep| {
        let worst = step.new_risks.first().filter(|worst| worst.severity <= mildest)?;
        Some(Break { factor: step.factor, finding: worst.clone() })
    };
    let Some(mut found) = steps.iter().find_map(broken) else { return Ok(None) };
    let mut holds = steps.iter().map(|step| step.factor).filter(|factor| *factor < found.factor).fold(1.0, f64::max);
    while found.factor / holds > PRECISION {
        let middle = (holds * found.factor).sqrt();
        // A round factor is the one to report, so it is the one to try.
        let round = format!("{middle:.1e}").parse().ok().filter(|round| holds < *round && *round < found.factor);
        let factor = round.unwrap_or(middle);
        match broken(&step(factor)?) {
            Some(earlier) => found = earlier,
            None => holds = factor,
        }
    }
    Ok(Some(found))
}
