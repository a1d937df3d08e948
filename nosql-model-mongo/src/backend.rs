//! MongoDB's answers to the planner.

use nosql_model_core::backend::{
    Artifact, Backend, CodecError, Engine, Extent, IndexAccess, OptionError, Profile, RowSize, Usage,
};
use nosql_model_core::design::Design;
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::{LayoutError, LayoutFile};
use nosql_model_core::model::Model;
use nosql_model_core::native::{NativeSchema, Origin};
use nosql_model_core::rule::Rule;
use nosql_model_core::sample::Samples;
use nosql_model_core::structure::{Schema, Shape, Structure};
use nosql_model_core::value::Type;

use crate::scripts::samples;
use crate::{Binding, MongoCodec, Options, annotate, binding, capabilities, indexes, review, rules, size};

/// MongoDB 8, as a replica set or a sharded cluster.
#[derive(Clone, Debug)]
pub struct Mongo {
    pub(crate) options: Options,
    pub(crate) profile: Profile,
}

impl Default for Mongo {
    fn default() -> Self {
        let options = Options::default();
        Self { profile: capabilities::profile(&options), options }
    }
}

impl Engine for Mongo {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn index(&self, model: &Model, index: &Structure, base: &Structure) -> Option<IndexAccess> {
        let plan = indexes::IndexPlan::new(model, index, base)?;
        let mut access = IndexAccess::default();
        access.covers = self.profile.capabilities.indexes_cover && plan.can_cover(&index.shape);
        access.fetches_base = true;
        // Only a column of the document itself is stored as text that sorts as its bytes do.
        access.bounds_elements = index.shape.sort_key().iter().all(|column| column.ty != Type::Bytes);
        Some(access)
    }

    fn has_legible_form(&self, shape: &Shape, column: usize, _: bool) -> bool {
        shape.columns[column].ty == Type::Json
    }

    fn size(&self, model: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize {
        match base {
            Some(base) => size::of_entry(model, &structure.shape, &base.shape, extents),
            None => size::of_document(model, &structure.shape, extents),
        }
    }
}

impl Backend for Mongo {
    const TARGET: &'static str = "mongo";

    type Options = Options;
    type Binding = Binding;
    type Codec = MongoCodec;

    fn new(options: Options) -> Result<Self, OptionError> {
        options.check()?;
        Ok(Self { profile: capabilities::profile(&options), options })
    }

    fn bind(&self, schema: &Schema, usage: &[Usage]) -> Binding {
        binding::bind(&self.options, schema, usage)
    }

    fn codec(&self, schema: &Schema, binding: &Binding) -> Result<MongoCodec, LayoutError> {
        MongoCodec::new(schema, binding)
    }

    fn annotate(&self, schema: &Schema, codec: &MongoCodec, usage: &[Usage], design: &mut Design) {
        annotate::BoundLayout { options: &self.options, schema, codec, usage }.apply(design);
    }

    fn rules() -> &'static [&'static dyn Rule] {
        rules::ALL
    }

    fn sample_artifacts(codec: &MongoCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        samples::artifacts(codec, samples)
    }

    const NATIVE_FORMAT: Option<&'static str> = Some("the output of `getIndexes()`");

    fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        review::recognizes(file).then(|| review::read(file))
    }

    fn bind_native(&self, schema: &Schema, usage: &[Usage], origins: &[Option<Origin<'_>>]) -> Binding {
        review::rename(self.bind(schema, usage), schema, origins)
    }
}
