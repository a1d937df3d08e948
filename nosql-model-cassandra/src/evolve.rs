//! Changing one stored layout into the next, and filling one with DSBulk.

use nosql_model_core::backend::{Alteration, Artifact, CodecError, Evolving, Usage};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde_json::{Map, Value as Json};

use crate::binding::table::{Column, Form, Kind, Table};
use crate::codec::cql::names::quote;
use crate::codec::expiry;
use crate::{Binding, Cassandra, CassandraCodec, CqlValue, Dialect, binding};

/// The field of a bulk row that holds its time to live. No column's name has a space.
const TTL_FIELD: &str = "time to live";

const BULK_SCRIPT: &str = r#"#!/bin/sh
# Loads the files beside it. Run schema.cql first, then: ./load.sh [OPTIONS OF dsbulk]
# Times to live count from when the files were written. Counters are added to, so load each file once.
set -eu
cd "$(dirname "$0")"
"#;

impl Evolving for Cassandra {
    /// CQL for the layout's keyspace.
    type Statement = String;

    const DROPS_ROWS: bool = true;
    const DROPS_COLUMNS: bool = true;

    fn bind_beside(&self, schema: &Schema, usage: &[Usage], earlier: &[&Binding]) -> Binding {
        binding::beside(binding::choose(self, schema, usage), earlier)
    }

    fn shares_rows(earlier: (&CassandraCodec, StructureId), later: (&CassandraCodec, StructureId)) -> bool {
        let (Ok(old), Ok(new)) = (earlier.0.table(earlier.1), later.0.table(later.1)) else { return false };
        let is_alike = |a: &Column, b: &Column| {
            (&a.name, &a.presence, &a.form, a.is_static) == (&b.name, &b.presence, &b.form, b.is_static)
        };
        // Cassandra drops no column of a table that has a view.
        let has_view = |codec: &CassandraCodec, id| codec.tables.iter().any(|table| table.kind == Kind::View(id));
        let may_lose = !has_view(earlier.0, earlier.1) && !has_view(later.0, later.1);
        (&old.name, &old.constant, &old.version) == (&new.name, &new.constant, &new.version)
            && std::mem::discriminant(&old.kind) == std::mem::discriminant(&new.kind)
            && old
                .columns
                .iter()
                .all(|a| new.columns.iter().find(|b| a.holds == b.holds).map_or(may_lose, |b| is_alike(a, b)))
    }

    fn alterations(earlier: Option<&CassandraCodec>, later: &CassandraCodec) -> Vec<Alteration<String>> {
        let mut changes = Vec::new();
        // ScyllaDB's grammar has neither for a column.
        let [if_new, if_there] =
            if later.dialect() == Dialect::Scylla { ["", ""] } else { ["IF NOT EXISTS ", "IF EXISTS "] };
        for table in later.tables.iter() {
            let name = quote(&table.name);
            let Some(held) = earlier.and_then(|codec| codec.named(table)) else {
                for statement in later.creation(table) {
                    let (what, rest) =
                        statement.split_at(statement.find(|c: char| !c.is_ascii_uppercase() && c != ' ').unwrap_or(0));
                    let object = rest.split_whitespace().next().unwrap_or_default();
                    let summary = format!("create the {}{object}", what.trim_start_matches("CREATE ").to_lowercase());
                    changes.push(Alteration::new(summary, format!("{what}IF NOT EXISTS {rest}")));
                }
                continue;
            };
            for column in table.without(held) {
                let (added, ty) =
                    (quote(&column.name), column.cql_type() + if column.is_static { " STATIC" } else { "" });
                let statement = format!("ALTER TABLE {name} ADD {if_new}{added} {ty}");
                changes.push(Alteration::new(format!("add the column {name}.{added}"), statement));
            }
        }
        // Views and indexes go before their tables, and columns before their types.
        let earlier = earlier.iter().flat_map(|codec| codec.schema.stored().map(|(id, _)| id).zip(codec.tables.iter()));
        for (id, held) in Vec::from_iter(earlier).into_iter().rev() {
            let name = quote(&held.name);
            match (later.named(held), held.kind) {
                (Some(table), _) => {
                    for column in held.without(table) {
                        let lost = quote(&column.name);
                        let statement = format!("ALTER TABLE {name} DROP {if_there}{lost}");
                        changes.push(
                            Alteration::destructive(format!("drop the column {name}.{lost}"), statement).removing(id),
                        );
                        drop_types(std::slice::from_ref(column), &mut changes);
                    }
                }
                (None, Kind::Table) => {
                    changes.push(dropping("TABLE", &held.name).removing(id));
                    drop_types(&held.columns, &mut changes);
                }
                (None, Kind::View(_)) => changes.push(dropping("MATERIALIZED VIEW", &held.name)),
                (None, Kind::Attached(_)) => changes.push(dropping("INDEX", &held.name)),
            }
        }
        changes.dedup();
        changes
    }

    fn script(codec: &CassandraCodec, statement: &String) -> Artifact {
        Artifact::new("cql", format!("-- Run it with: cqlsh -f FILE\nUSE {};\n{statement};\n", quote(&codec.keyspace)))
    }

    fn bulk_row(
        codec: &CassandraCodec,
        structure: StructureId,
        row: &[Value],
        now: Timestamp,
    ) -> Result<(String, Vec<u8>), CodecError> {
        let table = codec.table(structure)?;
        let mut values = table.primary_key(row)?;
        for (column, value) in table.columns.iter().zip(row).skip(table.shape.key_len()) {
            values.push((column.name.clone(), table.encode(column, value)?));
        }
        values.extend(table.version.iter().map(|name| (name.clone(), CqlValue::Integer(table.schema_version.into()))));
        if table.expires() {
            let ttl = expiry::ttl(&table.shape, row, now, codec.options.dialect);
            values.push((TTL_FIELD.to_owned(), ttl.unwrap_or(CqlValue::Integer(0))));
        }
        let mut line = json(&CqlValue::Record(values));
        line.sort_all_objects();
        Ok((format!("{}.json", table.name), format!("{line}\n").into_bytes()))
    }

    /// A keyspace's or table's name is ASCII letters, digits and `_`.
    fn bulk_script(codec: &CassandraCodec, files: &[String]) -> Artifact {
        let tables = codec.tables.iter().filter(|table| files.contains(&format!("{}.json", table.name)));
        let line = |table: &Table| {
            let (keyspace, name) = (&codec.keyspace, &table.name);
            let mapping = if table.expires() { format!(" -m '*=*, \"{TTL_FIELD}\"=ttl(*)'") } else { String::new() };
            format!(
                "dsbulk load \"$@\" -c json -k '{keyspace}' -t '{name}' -url './{name}.json' --maxErrors 0{mapping}\n"
            )
        };
        Artifact::new("load.sh", BULK_SCRIPT.to_owned() + &tables.map(line).collect::<String>())
    }
}

impl CassandraCodec {
    /// The keyspace that the binding names.
    pub fn keyspace(&self) -> &str {
        &self.keyspace
    }

    fn named(&self, like: &Table) -> Option<&Table> {
        self.tables.iter().find(|held| held.name == like.name)
    }
}

impl Table {
    /// A table's columns that `other` lacks. A view follows its table.
    fn without<'t>(&'t self, other: &'t Table) -> impl Iterator<Item = &'t Column> {
        let is_own = |column: &&Column| other.columns.iter().all(|held| held.name != column.name);
        self.columns.iter().filter(move |column| self.kind == Kind::Table && is_own(column))
    }

    /// Whether its rows get a TTL, which counters can't have.
    pub(crate) fn expires(&self) -> bool {
        self.version.is_some() && !self.shape.expiry.is_empty()
    }
}

fn dropping(kind: &str, name: &str) -> Alteration<String> {
    let name = quote(name);
    Alteration::destructive(format!("drop the {} {name}", kind.to_lowercase()), format!("DROP {kind} IF EXISTS {name}"))
}

/// Outermost first.
fn drop_types(columns: &[Column], changes: &mut Vec<Alteration<String>>) {
    for column in columns {
        if let Form::Embed { type_name, fields } = &column.form {
            changes.push(dropping("TYPE", type_name));
            drop_types(fields, changes);
        }
    }
}

fn json(value: &CqlValue) -> Json {
    match value {
        CqlValue::Null | CqlValue::Unset | CqlValue::Unbound(_) => Json::Null,
        CqlValue::Boolean(value) => (*value).into(),
        CqlValue::Integer(value) => (*value).into(),
        CqlValue::Double(value) => (*value).into(),
        CqlValue::Decimal(value) => value.to_string().into(),
        CqlValue::Text(text) => text.as_str().into(),
        CqlValue::Blob(_) => value.to_string().into(),
        CqlValue::Uuid(bytes) => Value::Uuid(*bytes).to_json(),
        CqlValue::Timestamp(time) => time.to_string().into(),
        CqlValue::Date(days) => Value::Date(*days).to_json(),
        CqlValue::List(items) | CqlValue::Set(items) => items.iter().map(json).collect(),
        CqlValue::Map(entries) | CqlValue::Record(entries) => {
            Map::from_iter(entries.iter().map(|(name, value)| (name.clone(), json(value)))).into()
        }
    }
}
