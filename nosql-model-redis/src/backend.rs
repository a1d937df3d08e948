//! Redis's answers to the planner.

use nosql_model_core::backend::{
    Artifact, Backend, CodecError, Engine, Extent, IndexAccess, OptionError, Profile, RowSize, Usage,
};
use nosql_model_core::design::Design;
use nosql_model_core::layout::LayoutError;
use nosql_model_core::model::Model;
use nosql_model_core::rule::Rule;
use nosql_model_core::sample::Samples;
use nosql_model_core::structure::{Schema, Shape, Structure};
use nosql_model_core::value::Type;

use crate::binding::key_prefix;
use crate::codec::scores;
use crate::scripts::samples;
use crate::{Binding, KeyBinding, Options, RedisCodec, annotate, capabilities, indexes, rules, size};

/// Redis 7 or later, alone or as a cluster.
#[derive(Clone, Debug)]
pub struct Redis {
    pub(crate) options: Options,
    pub(crate) profile: Profile,
}

impl Engine for Redis {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn index(&self, _: &Model, index: &Structure, base: &Structure) -> Option<IndexAccess> {
        let mut access = IndexAccess::default();
        (access.is_inherent, access.fetches_base) = (true, true);
        scores::is_order_of(index, &base.shape).then_some(access)
    }

    fn has_legible_form(&self, shape: &Shape, column: usize, is_embedded: bool) -> bool {
        let has_point = column >= shape.key_len() && matches!(shape.columns[column].ty, Type::Decimal { scale: 1.. });
        !is_embedded && (has_point || indexes::can_be_bare(shape, column))
    }

    fn size(&self, _: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize {
        if base.is_some() {
            return RowSize::default();
        }
        let binding = KeyBinding::of(structure).after(&key_prefix(&self.options.prefix));
        size::Footprint::new(&binding, &structure.shape, self.options.is_cluster(), extents).row_size()
    }

    fn read_units(&self, rows: f64, _: f64, _: bool) -> f64 {
        (rows / capabilities::ROWS_PER_READ_UNIT).max(1.0)
    }
}

impl Backend for Redis {
    const TARGET: &'static str = "redis";

    type Options = Options;
    type Binding = Binding;
    type Codec = RedisCodec;

    fn new(options: Options) -> Result<Self, OptionError> {
        options.check()?;
        Ok(Self { profile: capabilities::profile(&options), options })
    }

    fn bind(&self, schema: &Schema, _: &[Usage]) -> Binding {
        Binding::of(schema, &self.options)
    }

    fn codec(&self, schema: &Schema, binding: &Binding) -> Result<RedisCodec, LayoutError> {
        RedisCodec::new(schema, binding, self.options.is_cluster())
    }

    fn annotate(&self, schema: &Schema, codec: &RedisCodec, usage: &[Usage], design: &mut Design) {
        annotate::annotate(&self.options, schema, codec, usage, design);
    }

    fn rules() -> &'static [&'static dyn Rule] {
        rules::ALL
    }

    fn sample_artifacts(codec: &RedisCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        samples::artifacts(codec, samples)
    }
}
