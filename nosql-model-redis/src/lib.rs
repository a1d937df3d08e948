//! The Redis backend of nosql-model.
//!
//! A structure with no sort key has a hash or a string for each row. One with a sort key has a sorted set for each
//! partition, ordered by its members' bytes. Guarded and atomic commits are calls of one Lua function, which
//! `schema.redis` loads.

mod binding;
mod capabilities;
mod command;
mod evolve;
mod indexes;
mod keys;
mod ledger;
mod library;
mod memory;
mod options;
mod requests;
mod resend;
mod review;
mod rules;
mod samples;
mod script;
mod size;
mod values;

use nosql_model_core::backend::{Backend, Engine, Extent, OptionError, Profile, RowSize, Usage};
use nosql_model_core::design::Design;
use nosql_model_core::layout::LayoutError;
use nosql_model_core::model::Model;
use nosql_model_core::rule::RuleInfo;
use nosql_model_core::structure::{Schema, Structure};

use binding::key_prefix;
pub use binding::{Binding, KeyBinding, Kind};
pub use command::{Command, Node, Response};
pub use options::Options;
pub use requests::{Key, RedisCodec};
pub use resend::Receipt;

/// Redis 7 or later, alone or as a cluster.
#[derive(Clone, Debug)]
pub struct Redis {
    options: Options,
    profile: Profile,
}

impl Engine for Redis {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn size(&self, _: &Model, structure: &Structure, _: Option<&Structure>, extents: &[Extent]) -> RowSize {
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

    fn review(&self, schema: &Schema, codec: &RedisCodec, usage: &[Usage], design: &mut Design) {
        review::review(&self.options, schema, codec, usage, design);
    }

    fn rules() -> &'static [RuleInfo] {
        rules::ALL
    }
}
