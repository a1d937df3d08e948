//! A fifth backend, on the public API alone: redb, an embedded ordered key-value store with transactions.
//!
//! Each structure is a table. Core does the rest: the search, the plans, the copies and totals, and the rules.
//! A row that has expired is hidden from reads by core, but nothing here reclaims its space.

mod codec;
mod keys;
mod store;

use nosql_model_core::backend::{Backend, Engine, Extent, OptionError, Profile, RowSize, Usage};
use nosql_model_core::layout::LayoutError;
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Schema, Structure};

pub use codec::Tables;
pub use store::RedbStore;

/// Rough bytes of one value in a row's JSON, besides its text: a guess, not a measurement.
const VALUE_BYTES: f64 = 16.0;

/// What the designer knows of redb.
pub struct Redb(Profile);

impl Engine for Redb {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn size(&self, _: &Model, _: &Structure, _: Option<&Structure>, columns: &[Extent]) -> RowSize {
        let record = bytes(columns);
        RowSize { record, stored: record, per_partition: 0.0 }
    }
}

fn bytes(columns: &[Extent]) -> f64 {
    columns.iter().map(|column| (VALUE_BYTES + column.length + bytes(&column.nested)) * column.items.max(1.0)).sum()
}

impl Backend for Redb {
    const TARGET: &'static str = "redb";

    type Options = ();
    /// The name of each structure's table.
    type Binding = Vec<String>;
    type Codec = Tables;

    fn new((): ()) -> Result<Self, OptionError> {
        // The default is an ordered key-value store with transactions.
        let mut profile = Profile::default();
        (profile.capabilities.unpartitioned, profile.capabilities.scans) = (true, true);
        profile.capabilities.journals = true;
        Ok(Self(profile))
    }

    fn bind(&self, schema: &Schema, _: &[Usage]) -> Vec<String> {
        schema.stored().map(|(_, structure)| structure.name.clone()).collect()
    }

    fn codec(&self, schema: &Schema, names: &Vec<String>) -> Result<Tables, LayoutError> {
        let distinct: std::collections::BTreeSet<_> = names.iter().filter(|name| !name.is_empty()).collect();
        if distinct.len() != names.len() || names.len() != schema.stored().count() {
            return Err(LayoutError::new("binding", "each structure needs a table name of its own"));
        }
        Ok(Tables { schema: schema.clone(), names: names.clone() })
    }
}
