//! What a deployment can do only in a build that has the planner.

use super::Deployment;
use crate::backend::sample::Samples;
use crate::backend::{Backend, Bound};
use crate::design::{Design, DesignError};
use crate::estimate::Statistics;
use crate::model::Model;
use crate::planner::policy::{CostPolicy, DefaultPolicy};
use crate::storage::layout::Layout;

impl<B: Backend> Deployment<B> {
    /// Plans a design's layout.
    pub fn from_design(design: &Design) -> Result<Self, DesignError> {
        super::saved::expect_target::<B>(&design.target)?;
        let model = design.model()?;
        Self::plan(B::new(model.target_options(B::TARGET)?)?, &model, &design.layout()?, &DefaultPolicy)
    }

    pub(crate) fn plan(
        backend: B,
        model: &Model,
        layout: &Layout<B::Binding>,
        cost: &dyn CostPolicy,
    ) -> Result<Self, DesignError> {
        let (statistics, schema) = (Statistics::new(model), layout.schema(model, &backend)?);
        let Bound { planner, catalog, binding, codec, .. } =
            Bound::new(&backend, &statistics, cost, &schema, layout.binding.as_ref())?;
        let plans = planner.plan_all(&catalog);
        drop(planner);
        Ok(Self::assemble(backend, codec, schema, Layout { binding: Some(binding), ..layout.clone() }, plans))
    }

    /// Believable rows for every structure, and one example of each pattern on them.
    pub fn samples(&self) -> Samples {
        Samples::new(&self.executor, &self.backend, &self.codec)
    }
}
