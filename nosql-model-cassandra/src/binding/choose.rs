//! Naming a schema's tables and columns.

use std::collections::BTreeMap;

use nosql_model_core::backend::Usage;
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Schema, Shape, Source, Structure, Total};
use nosql_model_core::value::Type;

use super::{Binding, ColumnBinding, Compaction, IndexBinding, KEY_ENCODING, TableBinding, statics};
use crate::Cassandra;
use crate::codec::cql::names::{Namespace, words};
use crate::indexes::{self, IndexKind};

/// Reads for each write, past which levelled compaction repays its extra rewriting. Our own guideline.
const READ_HEAVY: f64 = 2.0;

pub(crate) fn choose(backend: &Cassandra, schema: &Schema, usage: &[Usage]) -> Binding {
    let model = schema.model();
    let mut keyspace = Namespace::default().object(model.name());
    if keyspace.starts_with("system") {
        keyspace = Namespace::default().object(&format!("app_{keyspace}"));
    }
    let mut binding =
        Binding { key_encoding: KEY_ENCODING, keyspace, tables: Vec::new(), views: Vec::new(), indexes: Vec::new() };
    let (mut objects, mut types, mut attached) = (Namespace::default(), Namespace::default(), BTreeMap::new());
    for (id, structure) in schema.structures() {
        let mut name = || objects.object(&structure.name);
        let index = |name| IndexBinding { structure: structure.name.clone(), name };
        let Some(base) = structure.base else {
            let usage = usage.get(id.index()).cloned().unwrap_or_default();
            binding.tables.push(table(backend, model, structure, &usage, name(), &mut types));
            continue;
        };
        if indexes::kind(&backend.options, model, structure, &schema[base].shape) == Some(IndexKind::View) {
            binding.views.push(index(name()));
        } else {
            let column = structure.shape.columns.first().map(|column| &column.name);
            binding.indexes.push(index(attached.entry((base, column)).or_insert_with(name).clone()));
        }
    }
    binding
}

/// No binding lists it.
pub(super) fn journal(backend: &Cassandra, model: &Model, journal: &Structure) -> TableBinding {
    table(backend, model, journal, &Usage::default(), journal.name.clone(), &mut Namespace::default())
}

fn table(
    backend: &Cassandra,
    model: &Model,
    structure: &Structure,
    usage: &Usage,
    name: String,
    types: &mut Namespace,
) -> TableBinding {
    let shape = &structure.shape;
    let has_counters = backend.profile.capabilities.accumulates(shape);
    let mut names = Namespace::default();
    let mut columns = columns(shape, has_counters, &name, &mut names, types);
    for (at, (bound, column)) in columns.iter_mut().zip(&shape.columns).enumerate() {
        if at < shape.key_len() {
            bound.presence_column = column.nullable.then(|| names.column(&format!("has_{}", bound.name)));
        } else {
            let is_steady = column.path().is_some_and(|path| !model.can_change(path));
            bound.is_static = statics::is_shared(model, shape, at);
            bound.never_updated = column.nullable && is_steady && !usage.updated.contains(&at);
        }
    }
    TableBinding {
        structure: structure.name.clone(),
        name,
        constant_column: (shape.partition_len == 0).then(|| names.column("bucket")),
        version_column: (!has_counters).then(|| names.column("schema_version")),
        compaction: compaction(model, shape, usage),
        columns,
    }
}

fn columns(
    shape: &Shape,
    has_counters: bool,
    owner: &str,
    names: &mut Namespace,
    types: &mut Namespace,
) -> Vec<ColumnBinding> {
    // A field keeps its own name, even where a path such as `customer.id` would make the same one.
    let kept: Vec<bool> = (shape.columns.iter())
        .map(|column| wanted_name(column, has_counters) == column.name && names.take(&column.name))
        .collect();
    let bind = |(column, kept): (&Column, bool)| {
        let name = if kept { column.name.clone() } else { names.column(&wanted_name(column, has_counters)) };
        let embed = column.embed().map(|embed| {
            let type_name = types.object(&format!("{}_{name}", owner.chars().take(32).collect::<String>()));
            let fields = columns(&embed.shape, false, &type_name, &mut Namespace::default(), types);
            (type_name, fields)
        });
        let (type_name, fields) = embed.unzip();
        ColumnBinding {
            holds: column.name.clone(),
            name,
            presence_column: None,
            is_static: false,
            never_updated: false,
            type_name,
            fields: fields.unwrap_or_default(),
        }
    };
    shape.columns.iter().zip(kept).map(bind).collect()
}

fn wanted_name(column: &Column, has_counters: bool) -> String {
    match (&column.source, &column.ty) {
        (Source::Shard { .. }, _) => "shard".to_owned(),
        (Source::Total(Total::Sum(_)), Type::Decimal { scale: scale @ 1.. }) if has_counters => {
            format!("{}_x1{}", words(&column.name), "0".repeat(usize::from(*scale)))
        }
        _ => words(&column.name),
    }
}

fn compaction(model: &Model, shape: &Shape, usage: &Usage) -> Compaction {
    let changes = usage.updates_per_s + usage.deletes_per_s;
    // Rows that are written in the order in which they expire, and never touched again, leave in whole files.
    let ages_in_order = match shape.expiry[..] {
        [expiry] if expiry.keep.millis() > 0 => shape.columns[expiry.column]
            .path()
            .is_some_and(|path| path.hops.is_empty() && model[path.field].monotonic && !model.is_mutable(path)),
        _ => false,
    };
    if ages_in_order && changes == 0.0 {
        Compaction::TimeWindow
    } else if usage.reads_per_s > READ_HEAVY * (usage.inserts_per_s + changes) {
        Compaction::Leveled
    } else {
        Compaction::Tiered
    }
}
