//! What a backend tells core about its engine, and how it turns requests into the engine's own.
//!
//! A backend implements [`Engine`], [`Backend`] and [`Codec`]; [`Designer`](crate::Designer) then makes a
//! [`Modeler`](crate::Modeler) of it.

#[cfg(feature = "design")]
mod bound;
mod evolve;
pub mod native;
pub mod sample;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

#[cfg(feature = "design")]
pub(crate) use bound::Bound;
pub use evolve::{Alteration, Evolving};
use native::{NativeSchema, Origin};
use sample::Samples;

use crate::design::Design;
pub use crate::design::OptionError;
use crate::design::rule::Rule;
pub use crate::estimate::expected;
use crate::model::Model;
use crate::model::diagnostic::ModelError;
pub use crate::storage::codec::{Artifact, Codec, CodecError, KeyCodec, Placement, Storage};
pub use crate::storage::engine::{BoundSize, Contention, Engine, Extent, IndexAccess, RowSize, RunsRead, Usage};
use crate::storage::layout::{LayoutError, LayoutFile};
pub use crate::storage::pricing::{BILLED_GIGABYTE, Pricing, SECONDS_PER_MONTH, ServerPrices};
pub use crate::storage::profile::{
    Capabilities, CostWeights, CostWeightsOptions, EmbedEdits, LatencyModel, LatencyModelOptions, Limits,
    LimitsOptions, Profile, Stamps, Tombstones, Transactions,
};
use crate::storage::structure::Schema;

/// One engine's part in a design.
pub trait Backend: Engine + Sized + 'static {
    /// The target's name in a model file and a design.
    const TARGET: &'static str;

    /// The target's entry under a model's `targets`.
    type Options: Clone + Default + Serialize + DeserializeOwned + JsonSchema;
    /// The native names, key encodings and containers of a layout's structures, as a layout file keeps them.
    type Binding: Clone + Serialize + DeserializeOwned + JsonSchema;
    /// What speaks for one bound layout.
    type Codec: Codec + 'static;

    /// The backend with these options; or which option is unusable, and why.
    fn new(options: Self::Options) -> Result<Self, OptionError>;

    /// Names the structures and packs them into containers. `usage` has an entry for each structure.
    fn bind(&self, schema: &Schema, usage: &[Usage]) -> Self::Binding;

    /// Checks a binding, which may be someone else's, against its schema.
    fn codec(&self, schema: &Schema, binding: &Self::Binding) -> Result<Self::Codec, LayoutError>;

    /// Each structure's size under a binding, if that can differ from [`Engine::size`]. A design's units and heat
    /// follow these; its plans stay as they are.
    fn bound_sizes(&self, _codec: &Self::Codec, _usage: &[Usage]) -> Vec<BoundSize> {
        Vec::new()
    }

    /// Adds what only this engine knows to a finished design: decisions, companion structures, money.
    /// `design.structures` starts in the schema's order.
    fn annotate(&self, _schema: &Schema, _codec: &Self::Codec, _usage: &[Usage], _design: &mut Design) {}

    /// The rules that only this engine has. They run with the built-in ones, on the annotated design, and get the
    /// backend and its codec from their [context](crate::rule::RuleContext::backend).
    fn rules() -> &'static [&'static dyn Rule] {
        &[]
    }

    /// The `sample-data` and `queries` scripts for the engine's own shell, and `samples.json`.
    fn sample_artifacts(_codec: &Self::Codec, _samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        Ok(Vec::new())
    }

    /// The engine's own schema language that [`Backend::read_native`] reads, for messages: `CQL DDL`.
    const NATIVE_FORMAT: Option<&'static str> = None;

    /// What a file in the engine's own schema language declares; `None` if it is not in that language.
    fn read_native(_file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        None
    }

    /// A binding that keeps a native schema's containers and names. `origins` has an entry for each structure,
    /// which is `None` for one that the schema lacks.
    fn bind_native(&self, schema: &Schema, usage: &[Usage], _origins: &[Option<Origin<'_>>]) -> Self::Binding {
        self.bind(schema, usage)
    }
}

/// The model as a design keeps it: with the options that were used, which its layout depends on.
pub(crate) fn workload<B: Backend>(model: &Model, options: Option<&B::Options>) -> Result<Json, LayoutError> {
    let mut workload = model.to_json();
    let options = serde_json::to_value(options).map_err(|error| LayoutError::new("options", error.to_string()))?;
    if options.is_object() {
        workload["targets"][B::TARGET] = options;
    }
    workload.sort_all_objects();
    Ok(workload)
}
