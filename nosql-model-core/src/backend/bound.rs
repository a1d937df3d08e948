//! A layout with its plans and its binding, which each depend on the other's figures.

use super::{Backend, BoundSize, Usage};
use crate::design::DesignError;
use crate::estimate::Statistics;
use crate::evaluate::{Assessment, usage};
use crate::planner::policy::CostPolicy;
use crate::planner::{Catalog, PlanRequest, Planner};
use crate::storage::structure::Schema;

pub(crate) struct Bound<'a, B: Backend> {
    pub(crate) planner: Planner<'a>,
    pub(crate) catalog: Catalog,
    pub(crate) assessment: Assessment,
    pub(crate) usage: Vec<Usage>,
    pub(crate) sizes: Vec<BoundSize>,
    pub(crate) binding: B::Binding,
    pub(crate) codec: B::Codec,
}

impl<'a, B: Backend> Bound<'a, B> {
    /// Plans a schema. Unless a binding is `given`, the backend chooses one that suits the plans.
    pub(crate) fn new(
        backend: &'a B,
        statistics: &'a Statistics<'a>,
        cost: &'a dyn CostPolicy,
        schema: &Schema,
        given: Option<&B::Binding>,
    ) -> Result<Self, DesignError> {
        let (model, planner) = (statistics.model, Planner::new(statistics, backend, cost));
        let catalog = Catalog::of_schema(&planner, schema);
        let requests: Vec<PlanRequest> =
            model.reads().iter().map(|read| PlanRequest::of_read(read, backend.profile())).collect();
        let writes: Vec<_> = model.writes().iter().cloned().chain(model.loaders()).collect();
        let assessment = Assessment::new(&planner, &catalog, &requests, &writes);
        let used = |sizes: &[BoundSize]| -> Vec<Usage> {
            let loads = assessment.loads(&planner, &catalog, sizes);
            catalog.structures.iter().map(|entry| usage(&planner, &assessment, &loads, entry)).collect()
        };
        let bind = |usage: &[Usage]| {
            let binding = given.cloned().unwrap_or_else(|| backend.bind(schema, usage));
            backend.codec(schema, &binding).map(|codec| (backend.bound_sizes(&codec, usage), binding, codec))
        };
        let mut usage = used(&[]);
        let (mut sizes, mut binding, mut codec) = bind(&usage)?;
        // A binding changes the sizes, and they the capacity that it must provide.
        if !sizes.is_empty() {
            (sizes, binding, codec) = bind(&used(&sizes))?;
            usage = used(&sizes);
        }
        Ok(Self { planner, catalog, assessment, usage, sizes, binding, codec })
    }
}
