//! Checking a binding, which may be anyone's, and resolving it against its schema.

use nosql_model_core::layout::LayoutError;
use nosql_model_core::structure::{self, Schema, Shape, Source, Structure, StructureId};

use super::table::{Column, Form, Kind, Table};
use super::{Binding, ColumnBinding, Compaction, KEY_ENCODING, TableBinding, choose, statics};
use crate::codec::cql::names::{LONGEST_OBJECT_NAME, Namespace, is_column_name, is_object_name};
use crate::indexes::{self, IndexKind};
use crate::{Cassandra, keys};

/// Names that CQL keeps for its own types.
const NATIVE_TYPES: &str = "ascii bigint bitstring blob boolean byte complex counter date decimal double duration enum \
    float frozen inet int interval list macaddr map set smallint text time timestamp timeuuid tinyint tuple uuid \
    varchar varint vector";

fn demand(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn check_object_name(name: &str) -> Result<(), String> {
    demand(is_object_name(name), || format!("`{name}` is not 1 to {LONGEST_OBJECT_NAME} ASCII letters, digits and `_`"))
}

fn take_object(names: &mut Namespace, name: &str) -> Result<(), String> {
    check_object_name(name)?;
    demand(names.take(name), || format!("the name `{name}` is used twice"))
}

fn take_column(names: &mut Namespace, name: &str) -> Result<(), String> {
    demand(is_column_name(name), || format!("the column name `{name}` is not letters, digits and `_`"))?;
    demand(names.take(name), || format!("the column name `{name}` is used twice"))
}

/// A table for each structure, in the schema's order.
pub(crate) fn resolve(backend: &Cassandra, schema: &Schema, binding: &Binding) -> Result<Vec<Table>, LayoutError> {
    if binding.key_encoding != KEY_ENCODING {
        let problem = format!("is {}, and only version {KEY_ENCODING} can be read", binding.key_encoding);
        return Err(LayoutError::new("key_encoding", problem));
    }
    check_object_name(&binding.keyspace).map_err(|problem| LayoutError::new("keyspace", problem))?;
    let tables = binding.tables.iter().map(|table| &table.structure);
    let mut bound = Namespace::default();
    for name in tables.chain(binding.views.iter().chain(&binding.indexes).map(|index| &index.structure)) {
        if !bound.take(name) || !schema.structures().any(|(_, structure)| structure.name == *name) {
            return Err(LayoutError::new(name, "the binding names it twice, or the layout has no such structure"));
        }
    }
    let (objects, types) = Default::default();
    let mut resolver = Resolver { backend, schema, binding, objects, types, tables: Vec::new() };
    for (id, structure) in schema.stored() {
        let table = match structure.base {
            None => resolver.table(id, structure),
            Some(base) => resolver.index(structure, base),
        };
        resolver.tables.push(table.map_err(|problem| LayoutError::new(&structure.name, problem))?);
    }
    Ok(resolver.tables)
}

struct Resolver<'a> {
    backend: &'a Cassandra,
    schema: &'a Schema,
    binding: &'a Binding,
    objects: Namespace,
    types: Namespace,
    tables: Vec<Table>,
}

impl Resolver<'_> {
    fn kind(&self, index: &Structure, base: &Shape) -> Option<IndexKind> {
        indexes::kind(&self.backend.options, self.schema.model(), index, base)
    }

    fn table(&mut self, id: StructureId, structure: &Structure) -> Result<Table, String> {
        let (model, shape) = (self.schema.model(), &structure.shape);
        let journal = (self.schema.journal() == Some(id)).then(|| choose::journal(self.backend, model, structure));
        let bound = self.binding.tables.iter().chain(&journal).find(|table| table.structure == structure.name);
        let TableBinding { name, constant_column, version_column, compaction, columns, .. } =
            bound.ok_or("the binding's `tables` lack it")?;
        let has_counters = self.backend.profile.capabilities.accumulates(shape);
        take_object(&mut self.objects, name)?;
        demand(constant_column.is_some() == (shape.partition_len == 0), || {
            "a table has a `constant_column` exactly if its structure has no partition key".into()
        })?;
        demand(version_column.is_none() == has_counters, || {
            "every table has a `version_column`, but for one of counters".into()
        })?;
        demand(*compaction != Compaction::TimeWindow || !shape.expiry.is_empty(), || {
            "`time_window` compaction is for rows that expire".into()
        })?;
        let mut names = Namespace::default();
        constant_column.iter().chain(version_column).try_for_each(|name| take_column(&mut names, name))?;
        let mut columns = self.columns(shape, columns, shape.key_len(), &mut names)?;

        let indexes = self.schema.indexes(id).filter_map(|(_, index)| Some((&index.shape, self.kind(index, shape)?)));
        let indexes: Vec<_> = indexes.collect();
        for (at, (column, logical)) in columns.iter_mut().zip(&shape.columns).enumerate() {
            demand(!column.is_static || statics::is_shared(model, shape, at), || {
                format!(
                    "`{}` can't be static: it must be the same, for good, in all of a partition's rows",
                    column.holds
                )
            })?;
            column.never_updated &= logical.path().is_some_and(|path| !model.can_change(path));
            if has_counters && at >= shape.key_len() {
                column.form = Form::Counter;
            } else if column.form == Form::Plain {
                column.form = keys::form(shape, at, &indexes);
            }
        }
        Ok(Table {
            name: name.clone(),
            kind: Kind::Table,
            shape: shape.clone(),
            columns,
            constant: constant_column.clone(),
            version: version_column.clone(),
            schema_version: self.schema.version(),
            compaction: *compaction,
        })
    }

    /// The columns of a table whose key has `key_len` of them, or the fields of a type.
    fn columns(
        &mut self,
        shape: &Shape,
        bound: &[ColumnBinding],
        key_len: usize,
        names: &mut Namespace,
    ) -> Result<Vec<Column>, String> {
        if let Some(stray) = bound.iter().find(|column| shape.find_name(&column.holds).is_none()) {
            return Err(format!("the binding has a column for `{}`, which the structure lacks", stray.holds));
        }
        let resolve = |(at, logical): (usize, &structure::Column)| {
            let mut found = bound.iter().filter(|column| column.holds == logical.name);
            let (Some(column), None) = (found.next(), found.next()) else {
                return Err(format!("the binding needs one column that holds `{}`", logical.name));
            };
            std::iter::once(&column.name)
                .chain(&column.presence_column)
                .try_for_each(|name| take_column(names, name))?;
            demand(column.presence_column.is_some() == (at < key_len && logical.nullable), || {
                format!("`{}` has a `presence_column` exactly if it is in the key and can be absent", logical.name)
            })?;
            Ok(Column {
                holds: logical.name.clone(),
                name: column.name.clone(),
                presence: column.presence_column.clone(),
                ty: logical.ty.clone(),
                form: self.form(logical, column)?,
                is_static: column.is_static,
                never_updated: column.never_updated,
            })
        };
        shape.columns.iter().enumerate().map(resolve).collect()
    }

    fn form(&mut self, logical: &structure::Column, bound: &ColumnBinding) -> Result<Form, String> {
        match (&logical.source, &bound.type_name) {
            (Source::Embed(embed), Some(name)) => {
                take_object(&mut self.types, name)?;
                let is_native = NATIVE_TYPES.split(' ').any(|native| native.eq_ignore_ascii_case(name));
                demand(!is_native, || format!("`{name}` is the name of a CQL type"))?;
                let fields = self.columns(&embed.shape, &bound.fields, 0, &mut Namespace::default())?;
                demand(fields.iter().all(|field| !field.is_static), || format!("a field of `{name}` can't be static"))?;
                Ok(Form::Embed { type_name: name.clone(), fields })
            }
            (Source::Embed(_), None) | (_, Some(_)) => {
                Err(format!("`{}` has a `type` exactly if it is an embed", logical.name))
            }
            (Source::Shard { .. }, None) => Ok(Form::Shard),
            (_, None) => Ok(Form::Plain),
        }
    }

    fn index(&mut self, structure: &Structure, base_id: StructureId) -> Result<Table, String> {
        let base = self.tables.get(base_id.index()).ok_or("its base must come before it")?;
        let (kind, listed, list) = match self.kind(structure, &base.shape) {
            Some(IndexKind::View) => (Kind::View(base_id), &self.binding.views, "views"),
            Some(IndexKind::Attached) => (Kind::Attached(base_id), &self.binding.indexes, "indexes"),
            None => return Err("it can be neither a view nor a storage-attached index".into()),
        };
        let bound = listed.iter().find(|index| index.structure == structure.name);
        let name = &bound.ok_or_else(|| format!("with these options it belongs in the binding's `{list}`"))?.name;
        let held =
            |logical: &structure::Column| base.columns.iter().find(|column| column.holds == logical.name).cloned();
        let columns: Option<Vec<Column>> = structure.shape.columns.iter().map(held).collect();
        let table = Table {
            name: name.clone(),
            kind,
            shape: structure.shape.clone(),
            columns: columns.ok_or("it has a column that its base lacks")?,
            constant: None,
            version: base.version.clone(),
            schema_version: base.schema_version,
            compaction: if base.compaction == Compaction::Leveled { Compaction::Leveled } else { Compaction::Tiered },
        };
        if let (Kind::Attached(_), Some(column)) = (kind, table.columns.first()) {
            demand(column.name.is_ascii(), || {
                format!("an indexed column's name must be ASCII, unlike `{}`", column.name)
            })?;
            if let Some(twin) =
                self.tables.iter().find(|other| other.kind == kind && other.columns.first() == Some(column))
            {
                demand(twin.name == *name, || format!("`{}` has one index, `{}`", column.name, twin.name))?;
                return Ok(table);
            }
        }
        take_object(&mut self.objects, name)?;
        Ok(table)
    }
}
