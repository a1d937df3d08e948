//! A design as the files that hold it.

use std::io::Read as _;
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Design, DesignError};
use crate::model::Model;
use crate::storage::codec::Artifact;
use crate::storage::layout::{FORMAT_VERSION, Layout, LayoutError};

/// A larger file is not taken for a design.
const MOST_BYTES: u64 = 256 << 20;

/// The text of a `design.json` or `deployment.json`. `None` for any other file, such as a model,
/// and for one that can't be read.
pub fn read_saved(path: impl AsRef<Path>) -> Option<String> {
    #[derive(Deserialize)]
    struct Marks {
        #[serde(rename = "layout")]
        _layout: IgnoredAny,
    }
    // A pipe can be read only once, and is left for the model's reader.
    let file = std::fs::File::open(Some(path.as_ref()).filter(|path| path.is_file())?).ok()?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    let text = crate::parse::syntax::decode(&bytes).ok()?;
    serde_json::from_str::<Marks>(&text).is_ok().then_some(text)
}

impl Design {
    /// Reads a saved `design.json`.
    pub fn from_json(text: &str) -> Result<Self, LayoutError> {
        read_versioned(text)
    }

    /// The model that it was made for.
    pub fn model(&self) -> Result<Model, DesignError> {
        if self.workload.is_null() {
            return Err(LayoutError::new("workload", "the design doesn't hold its model").into());
        }
        Ok(Model::from_json(&self.workload.to_string())?)
    }

    /// `design.json`, and `layout.yaml`, which [`Modeler::evaluate`](crate::Modeler::evaluate) takes back.
    #[cfg(feature = "yaml")]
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

#[cfg(feature = "yaml")]
impl<Binding: Serialize> Layout<Binding> {
    pub(crate) fn to_yaml(&self) -> Result<String, LayoutError> {
        yaml(self)
    }
}

/// A file of another version is refused as that, whatever else about it differs.
pub(crate) fn read_versioned<T: DeserializeOwned>(text: &str) -> Result<T, LayoutError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let unreadable = |error: serde_json::Error| LayoutError::new("design", error.to_string());
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { version } = serde_json::from_str(text).map_err(unreadable)?;
    if version != u64::from(FORMAT_VERSION) {
        return Err(LayoutError::new(
            "version",
            format!("is {version}, and only version {FORMAT_VERSION} can be read"),
        ));
    }
    serde_json::from_str(text).map_err(unreadable)
}

#[cfg(feature = "yaml")]
fn yaml(layout: &impl Serialize) -> Result<String, LayoutError> {
    serde_saphyr::to_string(layout).map_err(|error| LayoutError::new("layout", error.to_string()))
}
