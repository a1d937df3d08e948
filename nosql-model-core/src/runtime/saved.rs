//! A deployment as `deployment.json`: a design's model and layout, and their plans.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::{RawValue, to_raw_value, to_value};

use super::Deployment;
use crate::backend::{Backend, workload};
use crate::design::{DesignError, read_versioned};
use crate::model::Model;
use crate::plan::PLAN_VERSION;
use crate::storage::checksum::checksum;
use crate::storage::layout::{FORMAT_VERSION, Layout, LayoutError};
use crate::storage::structure::Schema;

#[cfg(not(feature = "design"))]
const NO_PLANNER: &str = "the file has none that this version can use, and this build has no planner; load the \
    deployment.json that `nosql-model design DESIGN.json --out DIR` writes, or enable the feature `design`";

/// A `design.json` has the first four too.
#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    target: String,
    workload: Json,
    layout: Json,
    checksum: Option<String>,
    plans: Option<Box<RawValue>>,
}

impl File {
    /// Plans name columns by position, so they hold only for the schema that they were made for.
    fn checksum(&self, schema: &Schema, plans: &RawValue) -> String {
        let mut shapes: Vec<_> = schema.structures().map(|(_, structure)| &structure.shape).collect();
        let mut columns = Vec::new();
        while let Some(shape) = shapes.pop() {
            columns.extend(shape.columns.iter().map(|column| column.name.as_str()));
            shapes.extend(shape.columns.iter().filter_map(|column| Some(&column.embed()?.shape)));
        }
        let mut source = serde_json::json!([PLAN_VERSION, self.workload, self.layout, columns]);
        source.sort_all_objects();
        format!("{PLAN_VERSION}-{:016x}", checksum(source.to_string().bytes().chain(plans.get().bytes())))
    }
}

pub(super) fn expect_target<B: Backend>(found: &str) -> Result<(), LayoutError> {
    let problem = || format!("the design is for {}, not {}", found.escape_debug(), B::TARGET);
    if found == B::TARGET { Ok(()) } else { Err(LayoutError::new("target", problem())) }
}

impl<B: Backend> Deployment<B> {
    /// The text of `deployment.json`, which [`Deployment::from_json`] loads without planning.
    pub fn to_json(&self) -> Result<String, DesignError> {
        let unwritable = |error: serde_json::Error| LayoutError::new("deployment", error.to_string());
        let schema = self.executor.schema();
        let mut file = File {
            version: FORMAT_VERSION,
            target: B::TARGET.to_owned(),
            workload: workload::<B>(schema.model(), self.options.as_ref())?,
            layout: to_value(&self.layout).map_err(unwritable)?,
            checksum: None,
            plans: None,
        };
        file.layout.sort_all_objects();
        let plans = to_raw_value(self.executor.plans()).map_err(unwritable)?;
        (file.checksum, file.plans) = (Some(file.checksum(schema, &plans)), Some(plans));
        Ok(serde_json::to_string(&file).map_err(unwritable)? + "\n")
    }

    /// Loads a `deployment.json`, or a `design.json`.
    ///
    /// The layout is planned again if the file has no plans, has been edited, or has plans of another version.
    /// That changes nothing in how data is stored. It takes the feature `design`.
    pub fn from_json(text: &str) -> Result<Self, DesignError> {
        let file: File = read_versioned(text)?;
        expect_target::<B>(&file.target)?;
        let model = Model::from_json(&file.workload.to_string())?;
        let layout = Layout::<B::Binding>::deserialize(&file.layout);
        let layout = layout.map_err(|error| LayoutError::new("layout", error.to_string()))?;
        let backend = B::new(model.target_options(B::TARGET)?)?;
        let schema = layout.schema(&model, &backend)?;
        let plans = file.plans.as_ref().filter(|plans| file.checksum == Some(file.checksum(&schema, plans)));
        let (Some(Ok(plans)), Some(binding)) = (plans.map(|plans| serde_json::from_str(plans.get())), &layout.binding)
        else {
            #[cfg(feature = "design")]
            return Self::plan(backend, &model, &layout, &crate::planner::policy::DefaultPolicy);
            #[cfg(not(feature = "design"))]
            return Err(LayoutError::new("plans", NO_PLANNER).into());
        };
        let codec = backend.codec(&schema, binding)?;
        Ok(Self { has_saved_plans: true, ..Self::assemble(backend, codec, schema, layout, plans) })
    }

    /// Whether it was loaded with its plans, so that no planner ran.
    pub fn has_saved_plans(&self) -> bool {
        self.has_saved_plans
    }
}
