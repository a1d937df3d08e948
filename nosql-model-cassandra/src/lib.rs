//! The Cassandra backend of nosql-model, for Apache Cassandra 5.0 and ScyllaDB.
//!
//! Each structure is a table, a materialized view or a storage-attached index. [`Cassandra`] tells core what the
//! engine can do, and [`CassandraCodec`] turns core's requests into CQL. Nothing here does I/O.

mod binding;
mod capabilities;
mod cql;
mod evolve;
mod expiry;
mod indexes;
mod keys;
pub mod ledger;
mod native;
mod options;
mod requests;
mod review;
mod rules;
mod samples;
mod script;
mod size;
mod statics;
mod table;
mod values;

use nosql_model_core::backend::{Backend, Engine, Extent, IndexAccess, OptionError, Profile, RowSize, Usage};
use nosql_model_core::design::Design;
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::{LayoutError, LayoutFile};
use nosql_model_core::model::Model;
use nosql_model_core::native::{NativeSchema, Origin};
use nosql_model_core::rule::RuleInfo;
use nosql_model_core::structure::{Schema, Structure};

pub use binding::{Binding, ColumnBinding, Compaction, IndexBinding, TableBinding};
pub use cql::{Command, ConsistencyLevel, CqlValue, Response, Statement};
pub use options::{Dialect, Options};
pub use requests::CassandraCodec;

/// The Cassandra backend, with its options applied.
#[derive(Clone, Debug)]
pub struct Cassandra {
    options: Options,
    profile: Profile,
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

    fn review(&self, _schema: &Schema, codec: &CassandraCodec, usage: &[Usage], design: &mut Design) {
        review::review(self, codec, usage, design);
    }

    fn rules() -> &'static [RuleInfo] {
        rules::RULES
    }

    const NATIVE_FORMAT: Option<&'static str> = Some("CQL `CREATE TABLE` statements");

    fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        native::recognizes(file).then(|| native::read(file))
    }

    fn bind_native(&self, schema: &Schema, usage: &[Usage], origins: &[Option<Origin<'_>>]) -> Binding {
        native::rename(self.bind(schema, usage), schema, origins)
    }
}
