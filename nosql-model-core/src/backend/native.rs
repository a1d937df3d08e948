//! A schema as an engine's own language declares it, before its names are matched to a model's.
//!
//! A backend's [`read_native`](crate::backend::Backend::read_native) fills in a [`NativeSchema`], and
//! [`Modeler::review`](crate::Modeler::review) makes a layout of it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::design::{Finding, Severity};
pub use crate::model::node::Node;
use crate::model::value::Type;

/// The rule under which a schema's own faults are reported.
pub const FAULT: &str = "schema-fault";

/// A name, and its bytes in the file's [text](crate::layout::LayoutFile::text).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    /// The name, without quotes.
    pub text: String,
    /// Where it stands.
    pub span: Range<usize>,
}

impl Name {
    /// A name at that place.
    pub fn new(text: impl Into<String>, span: Range<usize>) -> Self {
        Self { text: text.into(), span }
    }
}

/// All that a file declares.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeSchema {
    /// The tables or collections.
    pub tables: Vec<NativeTable>,
    /// How all of them differ from what is planned in their place, if they do.
    pub caveat: Option<String>,
    /// Whether it has the [journal](crate::structure::JOURNAL)'s table, which `tables` leaves out.
    pub journal: bool,
    /// What is wrong with it, whatever the workload.
    pub faults: Vec<Finding>,
    /// What may be wrong with it. A model tells better, so these are only reported without one.
    pub doubts: Vec<Finding>,
}

impl NativeSchema {
    /// Notes something that the server refuses, or that can't do what it was meant to.
    pub fn fault(&mut self, severity: Severity, subject: &Name, message: impl Into<String>, fix: &str) {
        self.faults.push(Finding::new(FAULT, severity, &subject.text, message, fix));
    }

    /// Notes something that is a fault under many workloads.
    pub fn doubt(&mut self, severity: Severity, subject: &Name, message: impl Into<String>, fix: &str) {
        self.doubts.push(Finding::new(FAULT, severity, &subject.text, message, fix));
    }
}

/// A column's type.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeType {
    /// As the schema spells it.
    pub spelled: String,
    /// The nearest type of a model, if there is one.
    pub ty: Option<Type>,
    /// Its fields, if it is one record.
    pub fields: Vec<(String, NativeType)>,
}

impl NativeType {
    /// A type with no fields.
    pub fn new(spelled: impl Into<String>, ty: Option<Type>) -> Self {
        Self { spelled: spelled.into(), ty, fields: Vec::new() }
    }
}

/// A table or collection.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeTable {
    /// Its name.
    pub name: Name,
    /// Its key. If that is empty, it is keyed as the model keys its records.
    pub key: NativeKey,
    /// Its columns outside the key; `None` if the engine declares none, and it is taken to hold whole records.
    pub columns: Option<Vec<NativeColumn>>,
    /// The name that stands for a record's whole key, as `_id` does.
    pub identity: Option<String>,
    /// What the engine maintains from it.
    pub indexes: Vec<NativeIndex>,
    /// When the engine removes its rows.
    pub lifetime: Lifetime,
    /// The type of each column whose type is declared, in the key or not.
    pub types: BTreeMap<String, NativeType>,
    /// Its provisioned read units and write units.
    pub capacity: Option<[u32; 2]>,
    /// For one item type of several: the table that holds it, and the text that each of its key attributes there starts with.
    pub within: Option<(String, Vec<(String, String)>)>,
    /// The position of its file among the [parts](crate::layout::LayoutFile::parts).
    pub file: usize,
    /// Whatever else the backend wants to find again when it binds the table.
    pub settings: BTreeMap<&'static str, String>,
}

/// The key of a table or index.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeKey {
    /// What picks the partition.
    pub partition: Vec<Name>,
    /// What orders it, and whether each descends.
    pub sort: Vec<(Name, bool)>,
}

impl NativeKey {
    /// The names of all its parts.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.partition.iter().chain(self.sort.iter().map(|(name, _)| name))
    }
}

/// A column, or a field of one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeColumn {
    /// Its name.
    pub name: Name,
    /// Its type.
    pub ty: NativeType,
    /// Whether it holds several values.
    pub is_collection: bool,
    /// Whether it is only ever added to.
    pub is_counter: bool,
    /// Whether it is stored once for each partition.
    pub is_static: bool,
    /// The fields of its value, or of each element.
    pub fields: Vec<Name>,
}

/// An index or view.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NativeIndex {
    /// Its name.
    pub name: Name,
    /// One of the engine's [`index_kinds`](crate::backend::Capabilities::index_kinds).
    pub kind: Option<&'static str>,
    /// Its key.
    pub key: NativeKey,
    /// What an entry holds besides its own key and the table's; `None` for the whole row.
    pub holds: Option<Vec<Name>>,
    /// Whether it refuses a second row with the same key.
    pub unique: bool,
    /// Whether a row that lacks part of the key has no entry.
    pub sparse: bool,
    /// Whether it has an entry for each element of an array.
    pub multikey: bool,
    /// Whether the engine's own cursor can resume among entries with equal keys.
    pub resumes: bool,
    /// Whether it is what makes rows expire, and so is of use even if nothing reads it.
    pub expires: bool,
    /// What a row must meet to have an entry: a column, and a test as a model spells it, such as `= 'open'`.
    pub filter: Vec<(Name, String)>,
    /// Its provisioned read units and write units.
    pub capacity: Option<[u32; 2]>,
    /// Whatever else the backend wants to find again when it binds the index.
    pub settings: BTreeMap<&'static str, String>,
    /// Why no plan can use it, if so.
    pub unusable: Option<String>,
    /// How it differs from the index that is planned in its place, if it does.
    pub caveat: Option<String>,
}

impl NativeIndex {
    /// Whether it has every entry of `index`, in the same order, and `index` does nothing else.
    pub fn covers(&self, index: &NativeIndex) -> bool {
        let is_plain = |it: &NativeIndex| {
            it.key.partition.is_empty()
                && it.filter.is_empty()
                && !it.sparse
                && it.unusable.is_none()
                && it.caveat.is_none()
        };
        // An index is read either way, so only the directions against its first count.
        let order = |it: &NativeIndex| {
            let first = it.key.sort.first().is_some_and(|(_, descending)| *descending);
            it.key.sort.iter().map(|(name, descending)| (name.text.clone(), *descending != first)).collect::<Vec<_>>()
        };
        let is_longer = self.key.sort.len() > index.key.sort.len();
        is_plain(self)
            && is_plain(index)
            && !index.unique
            && !index.expires
            && is_longer
            && order(self).starts_with(&order(index))
    }
}

/// What a schema says of when a table's rows expire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lifetime {
    /// Nothing; each write may set it.
    #[default]
    Unstated,
    /// They never do.
    Forever,
    /// After this many seconds.
    Seconds(u64),
    /// At a time that each row holds.
    PerRow,
}

/// Where one structure of a reviewed layout came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The table that it is, or is an index of.
    pub table: &'a NativeTable,
    /// The index that it is. For a table that declares no key, the index on exactly its records' key, if any.
    pub index: Option<&'a NativeIndex>,
    /// The native name of each [column](crate::structure::Column::name) that has one to itself.
    pub columns: BTreeMap<String, String>,
}
