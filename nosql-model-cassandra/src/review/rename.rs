//! Giving a binding the names, static columns and compaction of the schema that its layout came from.

use nosql_model_core::native::Origin;
use nosql_model_core::structure::{Schema, Shape};

use super::{COMPACTION, KEYSPACE};
use crate::codec::cql::names::{Namespace, is_column_name, is_object_name};
use crate::{Binding, Compaction, TableBinding};

pub(crate) fn rename(mut binding: Binding, schema: &Schema, origins: &[Option<Origin<'_>>]) -> Binding {
    let keyspace = origins.iter().flatten().find_map(|origin| origin.table.settings.get(KEYSPACE));
    keyspace.into_iter().filter(|name| is_object_name(name)).for_each(|name| binding.keyspace.clone_from(name));
    // A structure is named after its table or index, so only columns need their names back.
    for ((_, structure), origin) in schema.structures().zip(origins) {
        let table = binding.tables.iter_mut().find(|table| table.structure == structure.name);
        if let (Some(table), Some(origin)) = (table, origin) {
            rename_columns(table, origin);
            table.compaction = compaction(origin, &structure.shape);
        }
    }
    binding
}

fn rename_columns(table: &mut TableBinding, origin: &Origin<'_>) {
    let native = |holds: &str| origin.columns.get(holds).filter(|name| is_column_name(name));
    let mut names = Namespace::default();
    table.columns.iter().filter_map(|column| native(&column.holds)).for_each(|name| _ = names.take(name));
    for column in &mut table.columns {
        column.name = native(&column.holds).cloned().unwrap_or_else(|| names.column(&column.name));
        let mut declared = origin.table.columns.iter().flatten();
        column.is_static &= declared.any(|declared| declared.is_static && declared.name.text == column.name);
    }
    let added = table.columns.iter_mut().filter_map(|column| column.presence_column.as_mut());
    added
        .chain(&mut table.version_column)
        .chain(&mut table.constant_column)
        .for_each(|name| *name = names.column(name));
}

fn compaction(origin: &Origin<'_>, shape: &Shape) -> Compaction {
    let declared = origin.table.settings.get(COMPACTION).map_or("", String::as_str);
    if declared.contains("TimeWindow") && !shape.expiry.is_empty() {
        Compaction::TimeWindow
    } else if declared.contains("Leveled") || declared.contains("scaling_parameters : L") {
        Compaction::Leveled
    } else {
        Compaction::Tiered
    }
}
