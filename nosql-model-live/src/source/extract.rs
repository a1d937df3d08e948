//! The queries that give a model's records and links, and their rows as facts.

use std::collections::BTreeSet;

use nosql_model::import::{Database, Table};
use nosql_model_core::Model;
use nosql_model_core::execute::Fact;
use nosql_model_core::model::{Cardinality, EntityId, FieldId, Hop, Path};
use nosql_model_core::value::{Type, Value};

use super::convert::convert;
use super::{Source, SourceError, table_name};

/// Where a path's value comes from.
enum Origin {
    /// The column at this position of the query.
    Column(usize),
    /// The row's position, where nothing identifies it.
    Number,
    Constant(Value),
}

/// One table's query.
struct Query {
    entity: EntityId,
    /// Set if its rows are pairs.
    link: Option<Hop>,
    table: String,
    columns: Vec<String>,
    sql: String,
    paths: Vec<(Path, Origin)>,
}

/// How a model's data is read from a source.
pub(crate) struct Extraction<'m> {
    model: &'m Model,
    queries: Vec<Query>,
    truncates_times: bool,
    /// The source's tables and columns that nothing in the model comes from.
    pub(crate) left_behind: Vec<String>,
}

/// Names match whatever their case and punctuation, unless one is spelled just so.
fn find<'a, T>(items: &'a [T], name_of: impl Fn(&'a T) -> &'a str, wanted: &[String]) -> Option<&'a T> {
    let loose =
        |name: &str| name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
    wanted.iter().find_map(|wanted| {
        let exact = items.iter().find(|item| name_of(item) == wanted);
        exact.or_else(|| items.iter().find(|item| loose(name_of(item)) == loose(wanted)))
    })
}

fn find_table<'d>(
    database: &'d Database,
    subject: &str,
    stated: &[String],
    stems: &[String],
) -> Result<&'d Table, SourceError> {
    let spellings = |stem: &String| {
        [stem.clone(), format!("{stem}s"), format!("{stem}es"), format!("{}ies", stem.trim_end_matches('y'))]
    };
    let (guesses, schema) = match stated {
        [] => (stems.iter().flat_map(spellings).collect(), None),
        [before @ .., name] => (vec![name.clone()], before.last()),
    };
    let is_there = |table: &&Table| {
        table.schema.as_ref().map(|held| held.to_lowercase()) == schema.map(|wanted| wanted.to_lowercase())
    };
    let tables: Vec<&Table> = database.tables.iter().filter(is_there).collect();
    find(&tables, |table| &table.name, &guesses).copied().ok_or_else(|| SourceError::Unmapped {
        subject: subject.to_owned(),
        problem: format!("the source has no table {}; name it under `table`", guesses[0]),
    })
}

/// What a junction table may be called: after the relationship, or after its ends if nothing else could be.
fn junction_stems(model: &Model, hop: Hop) -> Vec<String> {
    let (near, far) = (&model[model.source(hop)], &model[model.target(hop)]);
    let is_alone =
        near.hops.iter().filter(|other| model.is_link(**other) && model.target(**other) == model.target(hop)).count()
            == 1;
    let (near, far) = (&near.name, &far.name);
    let after_ends = [format!("{near}{far}"), format!("{far}{near}"), format!("{near}s{far}"), format!("{far}s{near}")];
    let is_free = |stem: &String| is_alone && model.find_entity(stem).is_none();
    [model.spell_hop(hop)].into_iter().chain(after_ends.into_iter().filter(is_free)).collect()
}

/// A path with the names that its column may have, and what the model calls it.
type Wanted = (Path, Vec<String>, String);

fn of_reference(model: &Model, hop: Hop, paths: Vec<Path>, stated: &[String], lead: &str) -> Vec<Wanted> {
    let wanted = paths.into_iter().enumerate().map(|(at, path)| {
        let (field, owner) = (&model[path.field].name, &model[model[path.field].entity].name);
        let guesses = || vec![format!("{lead}{}", model.spell(&path)), format!("{owner}_{field}")];
        let names = if stated.is_empty() { guesses() } else { Vec::from_iter(stated.get(at).cloned()) };
        (path, names, model.spell_hop(hop))
    });
    wanted.collect()
}

impl<'m> Extraction<'m> {
    pub(crate) fn new(source: &mut Source, model: &'m Model, truncates_times: bool) -> Result<Self, SourceError> {
        let (database, mut queries, mut used) = (source.schema()?, Vec::new(), BTreeSet::new());
        let mut add = |entity, link, table: &Table, wanted: Vec<Wanted>| {
            let query = Query::new(source, model, (entity, link), table, wanted)?;
            used.extend(query.columns.iter().map(|column| (query.table.clone(), column.clone())));
            queries.push(query);
            Ok::<(), SourceError>(())
        };
        for (id, entity) in model.entities() {
            let field = |field: &FieldId| {
                let name = model[*field].column.as_ref().unwrap_or(&model[*field].name);
                (Path::own(*field), vec![name.clone()], model.spell_field(*field))
            };
            let references = entity.hops.iter().filter(|hop| model.holds(**hop));
            let references = references
                .flat_map(|hop| of_reference(model, *hop, model.reference(*hop), &model[hop.relationship].columns, ""));
            let table = find_table(&database, &entity.name, &entity.table, std::slice::from_ref(&entity.name))?;
            add(id, None, table, entity.fields.iter().map(field).chain(references).collect())?;
        }
        for (relationship, pairs) in model.relationships().filter(|(_, held)| held.kind == Cardinality::ManyToMany) {
            let (hop, near) = (Hop { relationship, forward: true }, &model[pairs.from.entity]);
            let table = find_table(&database, &model.spell_hop(hop), &pairs.table, &junction_stems(model, hop))?;
            let (first, second) = pairs.columns.split_at(near.key.len().min(pairs.columns.len()));
            let wanted = [
                of_reference(model, hop, near.key.clone(), first, &near.name),
                of_reference(model, hop, model.reference(hop), second, ""),
            ];
            add(pairs.from.entity, Some(hop), table, wanted.concat())?;
        }
        let left = database.tables.iter().flat_map(|table| {
            let name = label(table);
            let columns = table.columns.iter().filter(|column| !used.contains(&(name.clone(), column.name.clone())));
            let columns: Vec<String> = columns.map(|column| format!("{name}.{}", column.name)).collect();
            if columns.len() == table.columns.len() { vec![name] } else { columns }
        });
        Ok(Self { model, queries, truncates_times, left_behind: left.collect() })
    }

    /// The queries, each after a comment that says what its columns are.
    pub(crate) fn script(&self) -> String {
        let statement = |query: &Query| {
            let subject =
                query.link.map_or_else(|| self.model[query.entity].name.clone(), |hop| self.model.spell_hop(hop));
            format!("-- {subject}\n{};\n", query.sql)
        };
        Vec::from_iter(self.queries.iter().map(statement)).join("\n")
    }

    /// The table that a record or pair comes from, and its key there.
    pub(crate) fn locate(&self, entity: EntityId, link: Option<Hop>, key: &[Value]) -> String {
        let query = self.queries.iter().find(|query| (query.entity, query.link) == (entity, link));
        query.map(|query| query.name_row(self.model, key)).unwrap_or_default()
    }

    /// Hands over every record, and then every pair, with the name of its table.
    pub(crate) fn read<E: From<SourceError>>(
        &self,
        source: &mut Source,
        mut take: impl FnMut(&str, Fact) -> Result<(), E>,
    ) -> Result<(), E> {
        for query in &self.queries {
            let (mut number, mut outcome) = (0, Ok(()));
            let read = source.dialect.rows(&query.sql, &mut |row| {
                number += 1;
                outcome = self.fact(query, &row, number).map_err(E::from).and_then(|fact| take(&query.table, fact));
                outcome.is_ok()
            });
            outcome?;
            read.map_err(|cause| source.failure(&cause))?;
        }
        Ok(())
    }

    fn fact(&self, query: &Query, row: &[Value], number: i64) -> Result<Fact, SourceError> {
        let model = self.model;
        let raw = |origin: &Origin| match origin {
            Origin::Column(at) => row.get(*at).cloned().unwrap_or_default(),
            Origin::Number => Value::Int(number),
            Origin::Constant(value) => value.clone(),
        };
        let value = |(path, origin): &(Path, Origin)| {
            let Origin::Column(at) = origin else { return Ok(raw(origin)) };
            let field = &model[path.field];
            let is_optional = path.hops.first().map_or(field.optional, |hop| model[hop.relationship].optional);
            let converted = row.get(*at).map_or(Ok(Value::Null), |raw| convert(raw, field, self.truncates_times));
            let checked = converted.and_then(|value| {
                if value.is_null() && !is_optional {
                    Err("it is NULL, and the model needs a value".to_owned())
                } else {
                    Ok(value)
                }
            });
            checked.map_err(|problem| {
                let key: Vec<Value> = query.key_origins(model).map(|origin| shown(raw(origin))).collect();
                SourceError::Row {
                    row: query.name_row(model, &key),
                    problem: format!("{}: {problem}", query.columns[*at]),
                }
            })
        };
        let mut values = query.paths.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        if let Some(hop) = query.link {
            let far = values.split_off(model[query.entity].key.len());
            return Ok(Fact::Link(hop, values, far));
        }
        // In SQL, a key with a NULL in it refers to nothing.
        let hops = query.paths.iter().map(|(path, _)| path.hops.first());
        let broken: Vec<&Hop> =
            hops.clone().zip(&values).filter_map(|(hop, value)| hop.filter(|_| value.is_null())).collect();
        hops.zip(&mut values)
            .filter(|(hop, _)| hop.is_some_and(|hop| broken.contains(&hop)))
            .for_each(|(_, value)| *value = Value::Null);
        Ok(Fact::Record(query.entity, values))
    }
}

fn label(table: &Table) -> String {
    Vec::from_iter(table.schema.iter().chain([&table.name]).map(String::as_str)).join(".")
}

/// MySQL sends text as bytes.
fn shown(value: Value) -> Value {
    match value {
        Value::Bytes(bytes) => {
            String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Text)
        }
        other => other,
    }
}

impl Query {
    fn new(
        source: &Source,
        model: &Model,
        (entity, link): (EntityId, Option<Hop>),
        table: &Table,
        wanted: Vec<Wanted>,
    ) -> Result<Self, SourceError> {
        let (dialect, mut columns, mut selected, mut paths) = (&*source.dialect, Vec::new(), Vec::new(), Vec::new());
        for (path, names, subject) in wanted {
            let field = &model[path.field];
            let is_own = link.is_none() && path.hops.is_empty() && field.column.is_none();
            let origin = match (find(&table.columns, |column| &column.name, &names), &field.default) {
                (Some(column), _) => {
                    columns.push(column.name.clone());
                    selected.push(dialect.select(&column.name, &column.ty));
                    Origin::Column(columns.len() - 1)
                }
                (None, Some(default)) if is_own => Origin::Constant(default.clone()),
                _ if is_own
                    && field.ty == Type::Int
                    && model[entity].key == [path.clone()]
                    && !model[entity].table.is_empty() =>
                {
                    Origin::Number
                }
                _ => {
                    let key = if path.hops.is_empty() && link.is_none() {
                        "`column`, or give the field a `default`"
                    } else {
                        "`columns`"
                    };
                    let problem = format!(
                        "{} has no column {}; name it under {key}",
                        table.name,
                        names.first().map_or("for it", String::as_str)
                    );
                    return Err(SourceError::Unmapped { subject, problem });
                }
            };
            paths.push((path, origin));
        }
        let mut sql = format!("SELECT {} FROM {}", selected.join(", "), table_name(dialect, table));
        if paths.iter().any(|(_, origin)| matches!(origin, Origin::Number)) {
            // So that every run numbers them alike.
            sql += &format!(" ORDER BY {}", Vec::from_iter((1..=columns.len()).map(|at| at.to_string())).join(", "));
        }
        Ok(Self { entity, link, table: label(table), columns, sql, paths })
    }

    fn key_origins<'q>(&'q self, model: &'q Model) -> impl Iterator<Item = &'q Origin> {
        let far = self.link.into_iter().flat_map(|hop| model.reference(hop));
        let key = model[self.entity].key.iter().cloned().chain(far);
        key.filter_map(|wanted| self.paths.iter().find(|(path, _)| *path == wanted)).map(|(_, origin)| origin)
    }

    fn name_row(&self, model: &Model, key: &[Value]) -> String {
        let parts = self.key_origins(model).zip(key).map(|(origin, value)| match origin {
            Origin::Column(at) => format!("{} = {value}", self.columns[*at]),
            _ => format!("row {value}"),
        });
        format!("{} ({})", self.table, Vec::from_iter(parts).join(", "))
    }
}
