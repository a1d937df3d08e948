//! The queries that give a model's records and links, and their rows as facts.

use std::collections::BTreeSet;

use nosql_model::import::{Database, Table};
use nosql_model_core::Model;
use nosql_model_core::execute::Fact;
use nosql_model_core::model::{Cardinality, EntityId, FieldId, Hop, Path};
use nosql_model_core::value::{Type, Value};

use super::convert::convert;
use super::witness::agrees;
use super::{Allowances, Reading, Source, SourceError};

/// Where a path's value comes from.
enum Origin {
    /// The column at this position of the query.
    Column(usize),
    /// The row's position, where nothing identifies it.
    Number,
    Constant(Value),
    /// It follows from another field.
    Derived,
}

/// One table's query.
struct Query {
    entity: EntityId,
    /// Set if its rows are pairs.
    link: Option<Hop>,
    table: String,
    columns: Vec<String>,
    /// One for each column.
    readings: Vec<Reading>,
    /// What follows `FROM`.
    rows: String,
    paths: Vec<(Path, Origin)>,
}

/// How a model's data is read from a source.
pub(crate) struct Extraction<'m> {
    model: &'m Model,
    queries: Vec<Query>,
    allow: Allowances,
    /// The source's tables and columns that nothing in the model comes from.
    pub(crate) left_behind: Vec<String>,
}

/// One row of the source.
pub(crate) struct SourceRow<'r> {
    pub(crate) table: &'r str,
    /// Its position from 1, and how many its table has.
    pub(crate) progress: (u64, u64),
    pub(crate) fact: Fact,
    extraction: &'r Extraction<'r>,
    query: &'r Query,
    /// One for each column, if they were asked for.
    witnesses: &'r [Value],
}

impl SourceRow<'_> {
    /// The columns whose witnesses don't bear out `held`, which has a value for each of the record's paths, or for
    /// each part of a link's two keys.
    pub(crate) fn contradicts(&self, held: &[Value]) -> Vec<String> {
        let (model, query) = (self.extraction.model, self.query);
        let witness = |origin: &Origin| if let Origin::Column(at) = origin { self.witnesses.get(*at) } else { None };
        let is_broken = |hop: &Hop| {
            query
                .paths
                .iter()
                .any(|(path, origin)| path.hops.first() == Some(hop) && witness(origin).is_some_and(Value::is_null))
        };
        let differing = query.paths.iter().zip(held).filter(|((path, origin), held)| match (origin, witness(origin)) {
            _ if path.hops.first().is_some_and(is_broken) => !held.is_null(),
            (_, Some(witness)) => !agrees(held, &model[path.field].ty, witness, self.extraction.allow),
            (Origin::Constant(value), _) => value != *held,
            _ => false,
        });
        differing.map(|((path, _), _)| model.spell(path)).collect()
    }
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
    pub(crate) fn new(source: &mut Source, model: &'m Model, allow: Allowances) -> Result<Self, SourceError> {
        let (database, mut wishes) = (source.schema()?, Vec::new());
        for (id, entity) in model.entities() {
            let field = |field: &FieldId| {
                let name = model[*field].column.as_ref().unwrap_or(&model[*field].name);
                (Path::own(*field), vec![name.clone()], model.spell_field(*field))
            };
            let references = entity.hops.iter().filter(|hop| model.holds(**hop));
            let references = references
                .flat_map(|hop| of_reference(model, *hop, model.reference(*hop), &model[hop.relationship].columns, ""));
            let table = find_table(&database, &entity.name, &entity.table, std::slice::from_ref(&entity.name))?;
            wishes.push(((id, None), table, entity.fields.iter().map(field).chain(references).collect()));
        }
        for (relationship, pairs) in model.relationships().filter(|(_, held)| held.kind == Cardinality::ManyToMany) {
            let (hop, near) = (Hop { relationship, forward: true }, &model[pairs.from.entity]);
            let table = find_table(&database, &model.spell_hop(hop), &pairs.table, &junction_stems(model, hop))?;
            let (first, second) = pairs.columns.split_at(near.key.len().min(pairs.columns.len()));
            let wanted = [
                of_reference(model, hop, near.key.clone(), first, &near.name),
                of_reference(model, hop, model.reference(hop), second, ""),
            ];
            wishes.push(((pairs.from.entity, Some(hop)), table, wanted.concat()));
        }
        let read: Vec<&Table> = wishes.iter().map(|(_, table, _)| *table).collect();
        let queries = wishes
            .into_iter()
            .map(|(subject, table, wanted)| Query::new(source, model, subject, (table, &read), wanted));
        let queries = queries.collect::<Result<Vec<_>, _>>()?;
        let used: BTreeSet<(String, String)> = queries
            .iter()
            .flat_map(|query| query.columns.iter().map(|column| (query.table.clone(), column.clone())))
            .collect();
        let unseen = source.dialect.unseen().map_err(|cause| source.failure(&cause))?;
        let left = database.tables.iter().flat_map(|table| {
            let name = label(table);
            let columns = table.columns.iter().filter(|column| !used.contains(&(name.clone(), column.name.clone())));
            let columns: Vec<String> = columns.map(|column| format!("{name}.{}", column.name)).collect();
            if columns.len() == table.columns.len() { vec![name] } else { columns }
        });
        Ok(Self { model, queries, allow, left_behind: left.chain(unseen).collect() })
    }

    /// The queries, each after a comment that says what its columns are.
    pub(crate) fn script(&self) -> String {
        let statement = |query: &Query| {
            let subject =
                query.link.map_or_else(|| self.model[query.entity].name.clone(), |hop| self.model.spell_hop(hop));
            format!("-- {subject}\n{};\n", query.sql([].into_iter()))
        };
        Vec::from_iter(self.queries.iter().map(statement)).join("\n")
    }

    /// The table that a record or pair comes from, and its key there.
    pub(crate) fn locate(&self, entity: EntityId, link: Option<Hop>, key: &[Value]) -> String {
        let query = self.queries.iter().find(|query| (query.entity, query.link) == (entity, link));
        query.map(|query| query.name_row(self.model, key)).unwrap_or_default()
    }

    /// Hands over every record, and then every pair.
    pub(crate) fn read<E: From<SourceError>>(
        &self,
        source: &mut Source,
        with_witnesses: bool,
        mut take: impl FnMut(SourceRow<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for query in &self.queries {
            let counted = source.dialect.all(&format!("SELECT count(*) FROM {}", query.rows));
            let total = counted.map_err(|cause| source.failure(&cause))?.concat().first().and_then(Value::as_f64);
            let flaws = query.readings.iter().filter_map(|reading| reading.flaw.as_ref());
            let witnesses = query.readings.iter().filter(|_| with_witnesses).map(|reading| reading.witness.clone());
            let flaws: Vec<String> = flaws.map(|(condition, _)| format!("CASE WHEN {condition} THEN 1 END")).collect();
            let (first_witness, sql) =
                (query.columns.len() + flaws.len(), query.sql(flaws.into_iter().chain(witnesses)));
            let (mut number, mut outcome) = (0, Ok(()));
            let read = source.dialect.rows(&sql, &mut |row| {
                number += 1;
                outcome = self.fact(query, &row, number).map_err(E::from).and_then(|fact| {
                    let (progress, witnesses) =
                        ((number.unsigned_abs(), total.unwrap_or(0.0) as u64), &row[first_witness..]);
                    take(SourceRow { table: &query.table, progress, fact, extraction: self, query, witnesses })
                });
                outcome.is_ok()
            });
            outcome?;
            read.map_err(|cause| source.failure(&cause))?;
        }
        Ok(())
    }

    /// `row` has the columns' values, and then whether each that can have a flaw has.
    fn fact(&self, query: &Query, row: &[Value], number: i64) -> Result<Fact, SourceError> {
        let model = self.model;
        let raw = |origin: &Origin| match origin {
            Origin::Column(at) => row.get(*at).cloned().unwrap_or_default(),
            Origin::Number => Value::Int(number),
            Origin::Constant(value) => value.clone(),
            Origin::Derived => Value::Null,
        };
        let flaws = query.readings.iter().enumerate().filter_map(|(at, reading)| Some((at, reading.flaw.as_ref()?.1)));
        let flawed: Vec<_> =
            flaws.zip(&row[query.columns.len()..]).filter(|(_, has)| !has.is_null()).map(|(flaw, _)| flaw).collect();
        let shown = |(path, origin): &(Path, Origin)| {
            convert(&raw(origin), &model[path.field], self.allow).unwrap_or(raw(origin))
        };
        let value = |(path, origin): &(Path, Origin)| {
            let Origin::Column(at) = origin else { return Ok(raw(origin)) };
            let field = &model[path.field];
            let is_optional = path.hops.first().map_or(field.optional, |hop| model[hop.relationship].optional);
            let converted = match flawed.iter().find(|(column, _)| column == at) {
                Some((_, problem)) => Err((*problem).to_owned()),
                None => convert(&raw(origin), field, self.allow),
            };
            let checked = converted.and_then(|value| {
                if value.is_null() && !is_optional {
                    Err("it is absent, and the model needs a value; make it `optional`".to_owned())
                } else {
                    Ok(value)
                }
            });
            checked.map_err(|problem| {
                let key: Vec<Value> = query.key_paths(model).map(shown).collect();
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
        let position = |field: FieldId| query.paths.iter().position(|(path, _)| *path == Path::own(field));
        for (field, derivation) in model.derived_fields(query.entity) {
            if let Some((at, source)) = position(field).zip(position(derivation.source())) {
                values[at] = derivation.apply(&values[source]);
            }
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

impl Query {
    fn new(
        source: &mut Source,
        model: &Model,
        (entity, link): (EntityId, Option<Hop>),
        (table, others): (&Table, &[&Table]),
        wanted: Vec<Wanted>,
    ) -> Result<Self, SourceError> {
        let (mut columns, mut paths) = (Vec::new(), Vec::new());
        for (path, names, subject) in wanted {
            let field = &model[path.field];
            let is_own = link.is_none() && path.hops.is_empty() && field.column.is_none();
            let origin = match (find(&table.columns, |column| &column.name, &names), &field.default) {
                _ if field.derivation.is_some() => Origin::Derived,
                (Some(column), _) => {
                    columns.push((column.name.as_str(), &field.ty));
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
        let readings = source.dialect.readings(table, &columns).map_err(|cause| source.failure(&cause))?;
        let rows = source.dialect.own_rows(table, others).map_err(|cause| source.failure(&cause))?;
        let columns = columns.into_iter().map(|(name, _)| name.to_owned()).collect();
        Ok(Self { entity, link, table: label(table), columns, readings, rows, paths })
    }

    /// It selects each column's value, and then `more`.
    fn sql(&self, more: impl Iterator<Item = String>) -> String {
        let selected: Vec<String> = self.readings.iter().map(|reading| reading.value.clone()).chain(more).collect();
        let mut sql = format!("SELECT {} FROM {}", selected.join(", "), self.rows);
        if self.paths.iter().any(|(_, origin)| matches!(origin, Origin::Number)) {
            // So that every run numbers them alike.
            sql +=
                &format!(" ORDER BY {}", Vec::from_iter((1..=self.columns.len()).map(|at| at.to_string())).join(", "));
        }
        sql
    }

    fn key_paths<'q>(&'q self, model: &'q Model) -> impl Iterator<Item = &'q (Path, Origin)> {
        let far = self.link.into_iter().flat_map(|hop| model.reference(hop));
        let key = model[self.entity].key.iter().cloned().chain(far);
        key.filter_map(|wanted| self.paths.iter().find(|(path, _)| *path == wanted))
    }

    fn name_row(&self, model: &Model, key: &[Value]) -> String {
        let parts = self.key_paths(model).zip(key).map(|((_, origin), value)| match origin {
            Origin::Column(at) => format!("{} = {value}", self.columns[*at]),
            _ => format!("row {value}"),
        });
        format!("{} ({})", self.table, Vec::from_iter(parts).join(", "))
    }
}
