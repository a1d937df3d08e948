//! DynamoDB's answers to the planner.

use nosql_model_core::backend::{
    Artifact, Backend, BoundSize, CodecError, Engine, Extent, IndexAccess, OptionError, Profile, RowSize, Usage,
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
use crate::{Binding, DynamoCodec, Options, annotate, binding, capabilities, indexes, review, rules, size};

/// The DynamoDB backend.
#[derive(Clone, Debug)]
pub struct Dynamo {
    pub(crate) options: Options,
    profile: Profile,
}

impl Default for Dynamo {
    fn default() -> Self {
        let options = Options::default();
        Self { profile: capabilities::profile(&options), options }
    }
}

impl Engine for Dynamo {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn index(&self, _model: &Model, index: &Structure, base: &Structure) -> Option<IndexAccess> {
        indexes::access(index, base)
    }

    fn has_legible_form(&self, shape: &Shape, column: usize, _: bool) -> bool {
        shape.columns[column].ty == Type::Json
    }

    fn size(&self, model: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize {
        size::unbound_row(model, structure, base, extents)
    }

    fn read_units(&self, _rows: f64, bytes: f64, strong: bool) -> f64 {
        size::read_units(bytes, strong)
    }

    fn write_units(&self, bytes: f64, in_transaction: bool) -> f64 {
        size::write_units(bytes, in_transaction)
    }
}

impl Backend for Dynamo {
    const TARGET: &'static str = "dynamo";

    type Options = Options;
    type Binding = Binding;
    type Codec = DynamoCodec;

    fn new(options: Options) -> Result<Self, OptionError> {
        options.check()?;
        Ok(Self { profile: capabilities::profile(&options), options })
    }

    fn bind(&self, schema: &Schema, usage: &[Usage]) -> Binding {
        binding::choose(self, schema, usage)
    }

    fn codec(&self, schema: &Schema, binding: &Binding) -> Result<DynamoCodec, LayoutError> {
        DynamoCodec::new(schema, binding)
    }

    fn bound_sizes(&self, codec: &DynamoCodec, usage: &[Usage]) -> Vec<BoundSize> {
        annotate::BoundLayout::new(self, codec, usage).bound_sizes()
    }

    fn annotate(&self, _schema: &Schema, codec: &DynamoCodec, usage: &[Usage], design: &mut Design) {
        annotate::annotate(self, codec, usage, design);
    }

    fn rules() -> &'static [&'static dyn Rule] {
        rules::ALL
    }

    fn sample_artifacts(codec: &DynamoCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        samples::artifacts(codec, samples)
    }

    const NATIVE_FORMAT: Option<&'static str> =
        Some("a CloudFormation template, Terraform, a Workbench model or a CreateTable definition");

    fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        review::recognizes(file).then(|| review::read(file))
    }

    fn bind_native(&self, schema: &Schema, usage: &[Usage], origins: &[Option<Origin<'_>>]) -> Binding {
        binding::keep_native(self, schema, usage, origins)
    }
}
