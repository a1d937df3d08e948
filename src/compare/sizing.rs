//! Giving each engine the cluster that the workload takes, so that none loses for its default's size.

use super::CompareError;
use crate::backend::Pricing;
use crate::design::Design;
use crate::modeler::DynModeler;
use crate::{DesignError, Model};

/// A larger cluster can change the design, and so the nodes that it needs.
const ROUNDS: usize = 3;
/// Beyond this, it is the design that has to change. Our own judgement.
const MOST_NODES: u64 = 1000;

/// The model with as many nodes as its design needs, and that design. A number that the model states stays.
pub(super) fn sized(model: &Model, modeler: &dyn DynModeler, design: &Design) -> Result<(Model, Design), CompareError> {
    let resize = || -> Result<_, DesignError> {
        let mut sized = (model.clone(), design.clone());
        let Some(Pricing::Servers { nodes_option, .. }) = modeler.profile(model)?.and_then(|it| it.pricing) else {
            return Ok(sized);
        };
        for _ in (0..ROUNDS).filter(|_| design.totals.cluster.as_ref().is_some_and(|cluster| !cluster.is_fixed)) {
            let Some(cluster) =
                sized.1.totals.cluster.as_ref().filter(|it| it.nodes_needed.min(MOST_NODES) > it.nodes.into())
            else {
                break;
            };
            let mut document = model.to_json();
            document["targets"][&design.target][nodes_option] = cluster.nodes_needed.min(MOST_NODES).into();
            let larger = Model::from_json(&document.to_string())?;
            sized = (larger.clone(), modeler.design(&larger)?);
        }
        Ok(sized)
    };
    resize().map_err(CompareError::of(design))
}
