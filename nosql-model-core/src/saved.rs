//! A design as the files that hold it.

use serde::Serialize;
use serde_json::Value as Json;

use crate::backend::Artifact;
use crate::design::FORMAT_VERSION;
use crate::layout::{Layout, LayoutError};
use crate::{Design, DesignError, Model};

impl Design {
    /// Reads a saved `design.json`.
    pub fn from_json(text: &str) -> Result<Self, LayoutError> {
        let unreadable = |error: serde_json::Error| LayoutError::new("design", error.to_string());
        let text = text.trim_start_matches('\u{feff}');
        let json: Json = serde_json::from_str(text).map_err(unreadable)?;
        if json["version"].as_u64().is_some_and(|version| version != u64::from(FORMAT_VERSION)) {
            let problem = format!("is {}, and only version {FORMAT_VERSION} can be read", json["version"]);
            return Err(LayoutError::new("version", problem));
        }
        serde_json::from_str(text).map_err(unreadable)
    }

    /// The model that it was made for.
    pub fn model(&self) -> Result<Model, DesignError> {
        if self.workload.is_null() {
            return Err(LayoutError::new("workload", "the design doesn't hold its model").into());
        }
        Ok(Model::from_json(&self.workload.to_string())?)
    }

    /// `design.json`, and `layout.yaml`, which [`Modeler::evaluate`](crate::Modeler::evaluate) takes back.
    pub fn artifacts(&self) -> Result<Vec<Artifact>, LayoutError> {
        // The typed layout has its keys in an order for reading: a structure's name comes first.
        let yaml = self.layout::<Layout<Json>>().map_or_else(|_| yaml(&self.layout), |layout| layout.to_yaml())?;
        Ok(vec![Artifact::new("design.json", self.to_json()?), Artifact::new("layout.yaml", yaml)])
    }

    pub(crate) fn to_json(&self) -> Result<String, LayoutError> {
        let json = serde_json::to_string_pretty(self).map_err(|error| LayoutError::new("design", error.to_string()))?;
        Ok(json + "\n")
    }
}

impl<Binding: Serialize> Layout<Binding> {
    pub(crate) fn to_yaml(&self) -> Result<String, LayoutError> {
        yaml(self)
    }
}

fn yaml(layout: &impl Serialize) -> Result<String, LayoutError> {
    serde_saphyr::to_string(layout).map_err(|error| LayoutError::new("layout", error.to_string()))
}
