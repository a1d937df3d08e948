//! Fitting a fresh binding to those that are deployed.

use super::{Binding, ColumnBinding, TableBinding};
use crate::codec::cql::names::Namespace;

pub(crate) fn beside(mut binding: Binding, earlier: &[&Binding]) -> Binding {
    let tables = || earlier.iter().flat_map(|held| &held.tables);
    let (mut objects, mut types) = (Namespace::default(), Namespace::default());
    for table in tables() {
        objects.take(&table.name);
        take_types(&table.columns, &mut types);
    }
    let indexes = || earlier.iter().flat_map(|held| held.views.iter().chain(&held.indexes));
    indexes().for_each(|index| _ = objects.take(&index.name));
    binding.keyspace = earlier.first().map_or(binding.keyspace, |held| held.keyspace.clone());

    for table in &mut binding.tables {
        let versions: Vec<&TableBinding> = tables().filter(|held| held.structure == table.structure).collect();
        if versions.is_empty() {
            table.name = objects.object(&table.name);
            rename_types(&mut table.columns, &mut types);
        } else {
            keep(table, &versions);
        }
    }
    // Indexes on one column share a name, before and after.
    let mut all: Vec<_> = binding.views.iter_mut().chain(&mut binding.indexes).collect();
    let deployed = |structure: &str| indexes().find(|held| held.structure == structure).map(|held| held.name.clone());
    let mut names: Vec<(String, String)> =
        all.iter().filter_map(|index| Some((index.name.clone(), deployed(&index.structure)?))).collect();
    for index in &mut all {
        let known = names.iter().find(|(fresh, _)| *fresh == index.name).map(|(_, name)| name.clone());
        let name = known.unwrap_or_else(|| objects.object(&index.name));
        names.push((std::mem::replace(&mut index.name, name.clone()), name));
    }
    binding
}

fn keep(table: &mut TableBinding, versions: &[&TableBinding]) {
    let fresh = std::mem::take(&mut table.columns);
    *table = TableBinding { columns: Vec::new(), ..versions[0].clone() };
    let held = || versions.iter().flat_map(|held| &held.columns);
    let mut names = Namespace::default();
    let columns = held().flat_map(|column| column.presence_column.iter().chain([&column.name]));
    columns.chain(&table.constant_column).chain(&table.version_column).for_each(|name| _ = names.take(name));
    let bind = |column: ColumnBinding| match held().find(|held| held.holds == column.holds) {
        Some(held) => ColumnBinding {
            // The other stages of a rollout have other writes, and must store it as the table does.
            is_static: held.is_static && (column.is_static || versions.len() > 1),
            never_updated: held.never_updated && column.never_updated,
            ..held.clone()
        },
        None => ColumnBinding { name: names.column(&column.name), is_static: false, ..column },
    };
    table.columns = fresh.into_iter().map(bind).collect();
}

fn take_types(columns: &[ColumnBinding], types: &mut Namespace) {
    for column in columns {
        column.type_name.iter().for_each(|name| _ = types.take(name));
        take_types(&column.fields, types);
    }
}

fn rename_types(columns: &mut [ColumnBinding], types: &mut Namespace) {
    for column in columns {
        // The old writes, which go on for a while, may rule a static column out.
        column.is_static = false;
        column.type_name = column.type_name.as_ref().map(|name| types.object(name));
        rename_types(&mut column.fields, types);
    }
}
