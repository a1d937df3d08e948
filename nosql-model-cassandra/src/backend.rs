//! Cassandra's answers to the planner.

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
use nosql_model_core::structure::{Schema, Structure};

use crate::scripts::samples;
use crate::{Binding, CassandraCodec, Options, annotate, binding, capabilities, indexes, review, rules, size};

/// The Cassandra backend, with its options applied.
#[derive(Clone, Debug)]
pub struct Cassandra {
    pub(crate) options: Options,
    pub(crate) profile: Profile,
}

impl Engine for Cassandra {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn index(&self, model: &Model, index: &Structure, base: &Structure) -> Option<IndexAccess> {
        indexes::kind(&self.options, model, index, &base.shape).map(indexes::IndexKind::access)
    }

    fn size(&self, model: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize {
        size::row_size(self, model, structure, base, extents)
    }
}

impl Backend for Cassandra {
    const TARGET: &'static str = "cassandra";

    type Options = Options;
    type Binding = Binding;
    type Codec = CassandraCodec;

    fn new(options: Options) -> Result<Self, OptionError> {
        options.check()?;
        Ok(Self { profile: capabilities::profile(&options), options })
    }

    fn bind(&self, schema: &Schema, usage: &[Usage]) -> Binding {
        binding::choose(self, schema, usage)
    }

    fn codec(&self, schema: &Schema, binding: &Binding) -> Result<CassandraCodec, LayoutError> {
        let tables = binding::resolve(self, schema, binding)?;
        let (keyspace, options) = (binding.keyspace.clone(), self.options.clone());
        Ok(CassandraCodec { schema: schema.clone(), keyspace, options, tables: tables.into() })
    }

    fn annotate(&self, _schema: &Schema, codec: &CassandraCodec, usage: &[Usage], design: &mut Design) {
        annotate::annotate(self, codec, usage, design);
    }

    fn rules() -> &'static [&'static dyn Rule] {
        rules::ALL
    }

    fn sample_artifacts(codec: &CassandraCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        samples::artifacts(codec, samples)
    }

    const NATIVE_FORMAT: Option<&'static str> = Some("CQL `CREATE TABLE` statements");

    fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        review::recognizes(file).then(|| review::read(file))
    }

    fn bind_native(&self, schema: &Schema, usage: &[Usage], origins: &[Option<Origin<'_>>]) -> Binding {
        review::rename(self.bind(schema, usage), schema, origins)
    }
}
