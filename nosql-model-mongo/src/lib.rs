//! The MongoDB backend of nosql-model.
//!
//! [`Mongo`] tells the planner what MongoDB can do. [`MongoCodec`] turns a layout's requests into database commands
//! and their responses into rows; it does no I/O.

mod binding;
mod capabilities;
mod cluster;
mod codec;
mod document;
mod evolve;
mod fields;
mod indexes;
mod keys;
mod native;
mod options;
mod requests;
mod review;
mod rules;
mod samples;
mod script;
mod series;
mod sharding;
mod size;
mod validator;
mod values;

use nosql_model_core::backend::{Backend, Engine, Extent, IndexAccess, OptionError, Profile, RowSize, Usage};
use nosql_model_core::design::Design;
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::{LayoutError, LayoutFile};
use nosql_model_core::model::Model;
use nosql_model_core::native::{NativeSchema, Origin};
use nosql_model_core::rule::RuleInfo;
use nosql_model_core::structure::{Schema, Structure};

pub use binding::{Binding, CollectionBinding, ShardKey};
pub use codec::MongoCodec;
pub use document::{Bson, Document};
pub use options::Options;
pub use requests::{Command, Response, Write};
pub use script::{LEDGER, Statement};

/// MongoDB 8, as a replica set or a sharded cluster.
#[derive(Clone, Debug)]
pub struct Mongo {
    options: Options,
    profile: Profile,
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
        indexes::IndexPlan::new(model, index, base)?;
        let mut access = IndexAccess::default();
        access.fetches_base = true;
        Some(access)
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

    fn review(&self, schema: &Schema, codec: &MongoCodec, usage: &[Usage], design: &mut Design) {
        review::Review { options: &self.options, schema, codec, usage }.apply(design);
    }

    fn rules() -> &'static [RuleInfo] {
        rules::RULES
    }

    const NATIVE_FORMAT: Option<&'static str> = Some("the output of `getIndexes()`");

    fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        native::recognizes(file).then(|| native::read(file))
    }

    fn bind_native(&self, schema: &Schema, usage: &[Usage], origins: &[Option<Origin<'_>>]) -> Binding {
        native::rename(self.bind(schema, usage), schema, origins)
    }
}
