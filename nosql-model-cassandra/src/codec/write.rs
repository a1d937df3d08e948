//! Commits as plain writes, logged batches and lightweight transactions.
//!
//! An update is an upsert, so one that misses its row leaves cells behind. They have no schema version, which only
//! a put writes: no read returns them, no guard takes them for a row, and the next put covers them all.

use nosql_model_core::Model;
use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation};
use nosql_model_core::structure::Source;
use nosql_model_core::value::{Timestamp, Type, Value};

use super::cql::{Assignment, Fallback, Obstacle, Relation, Verb};
use super::expiry;
use crate::binding::table::{Kind, Table};
use crate::capabilities::MUTATION_BYTES;
use crate::{CassandraCodec, Command, ConsistencyLevel, CqlValue, Statement};

fn command(statements: Vec<Statement>) -> Command {
    Command::new(statements, ConsistencyLevel::LocalQuorum)
}

impl CassandraCodec {
    pub(super) fn commit(
        &self,
        mutations: &[Mutation],
        atomic: bool,
        now: Timestamp,
    ) -> Result<Vec<Command>, CodecError> {
        if let [mutation] = mutations {
            let change = self.change(mutation, now)?;
            let fixed = if mutation.guard == Guard::Absent { change.fixed(self.schema.model()) } else { Vec::new() };
            return Ok(vec![Command { fixed, ..change.alone(&mutation.guard, now)? }]);
        }
        if mutations
            .iter()
            .any(|mutation| mutation.guard != Guard::None || (atomic && mutation.edit == Edit::Accumulate))
        {
            return Err(CodecError::Unsupported("a batch takes no guard, and a logged one no counter".into()));
        }
        let statements = mutations.iter().map(|mutation| self.change(mutation, now)?.unguarded());
        let mut statements = statements.collect::<Result<Vec<_>, _>>()?;
        // Updates of a static column come out the same for every row of a partition.
        statements.dedup();
        if atomic && !statements.is_empty() {
            return Ok(vec![command(statements)]);
        }
        Ok(statements.into_iter().map(|statement| command(vec![statement])).collect())
    }

    fn change<'a>(&'a self, mutation: &'a Mutation, now: Timestamp) -> Result<Change<'a>, CodecError> {
        let Mutation { structure, row, edit, .. } = mutation;
        let table = self.table(*structure)?;
        let has_counters = table.version.is_none();
        if table.kind != Kind::Table || row.len() != table.columns.len() || has_counters != (*edit == Edit::Accumulate)
        {
            return Err(CodecError::Unsupported(format!("`{}` doesn't take this kind of change", table.name)));
        }
        let ttl = expiry::ttl(&table.shape, row, now, self.options.dialect)
            .filter(|_| *edit != Edit::Delete && !has_counters);
        Ok(Change {
            table,
            row,
            edit,
            key: table.primary_key(row)?,
            ttl,
            timestamp: mutation.stamp.map(CqlValue::Integer),
        })
    }
}

/// One mutation, with its key and TTL worked out.
struct Change<'a> {
    table: &'a Table,
    row: &'a [Value],
    edit: &'a Edit,
    key: Vec<Assignment>,
    ttl: Option<CqlValue>,
    timestamp: Option<CqlValue>,
}

impl Change<'_> {
    fn alone(&self, guard: &Guard, now: Timestamp) -> Result<Command, CodecError> {
        match (guard, self.edit, &self.table.version) {
            (Guard::None, ..) => Ok(command(vec![self.unguarded()?])),
            (Guard::Absent, Edit::Put { .. }, Some(version)) => self.if_absent(version, now),
            (Guard::Matches(values), _, Some(version)) => Ok(command(vec![self.if_matches(version, values)?])),
            _ => Err(CodecError::Unsupported(format!("this change to `{}` can't take that guard", self.table.name))),
        }
    }

    /// The columns outside the key that keep their first value.
    fn fixed(&self, model: &Model) -> Vec<String> {
        let is_fixed = |at: &usize| {
            let column = &self.table.shape.columns[*at];
            column.path().map_or(column.source == Source::Journal && !column.nullable, |path| !model.can_change(path))
        };
        self.attributes().filter(is_fixed).map(|at| self.table.columns[at].name.clone()).collect()
    }

    fn unguarded(&self) -> Result<Statement, CodecError> {
        Ok(match self.edit {
            Edit::Put { replaces } => self.insert(self.whole_row(|never_updated| *replaces || !never_updated)?, false),
            Edit::Update { set, add } => self.blind_update(set, add)?,
            Edit::Accumulate => self.by_key(Verb::Add(self.assignments(self.attributes())?), Vec::new()),
            Edit::Delete => self.by_key(Verb::Delete, Vec::new()),
            _ => return Err(CodecError::unknown_kind()),
        })
    }

    fn blind_update(&self, set: &[usize], add: &[usize]) -> Result<Statement, CodecError> {
        let mut statement = self.by_key(self.update(set, add)?, Vec::new());
        let columns = || set.iter().map(|at| &self.table.columns[*at]);
        if let Some(column) = columns().find(|column| column.never_updated) {
            let problem = format!("`{}.{}` is bound as `never_updated`", self.table.name, column.name);
            return Err(CodecError::Unsupported(problem));
        }
        if columns().all(|column| column.is_static) {
            statement.relations.truncate(self.table.partition_names().len());
        }
        Ok(statement)
    }

    fn if_absent(&self, version: &str, now: Timestamp) -> Result<Command, CodecError> {
        let overwrite = self.whole_row(|_| true)?;
        let mut obstacles = vec![Obstacle::Unversioned(version.to_owned())];
        let shape = &self.table.shape;
        for expiry in &shape.expiry {
            let (column, latest) = (&self.table.columns[expiry.column], now.plus_millis(-expiry.keep.millis()));
            if expiry.column < shape.key_len() {
                let time = self.row[expiry.column].as_time();
                if time.is_some_and(|time| expiry.after_period.map_or(time, |unit| unit.next(time)) <= latest) {
                    // Whatever is stored under this key has expired.
                    return Ok(command(vec![self.insert(overwrite, false)]));
                }
                continue;
            }
            let latest = match (&self.row[expiry.column], &column.ty) {
                (Value::Unbound(_), _) => CqlValue::Unbound("latest_expired".to_owned()),
                (_, Type::Date) => CqlValue::Date(latest.day()),
                _ => CqlValue::Timestamp(latest),
            };
            obstacles.push(Obstacle::Expired(column.name.clone(), latest));
        }
        let fallback = |obstacle: Obstacle| {
            let condition = match &obstacle {
                Obstacle::Unversioned(column) => Relation::new(column, "=", CqlValue::Null),
                Obstacle::Expired(column, latest) => Relation::new(column, "<=", latest.clone()),
            };
            Fallback { obstacle, statement: self.by_key(Verb::Update(overwrite.clone()), vec![condition]) }
        };
        let insert = self.insert(self.whole_row(|_| false)?, true);
        Ok(Command { fallbacks: obstacles.into_iter().map(fallback).collect(), ..command(vec![insert]) })
    }

    fn if_matches(&self, version: &str, values: &[(usize, Value)]) -> Result<Statement, CodecError> {
        let mut conditions = vec![Relation::new(version, "!=", CqlValue::Null)];
        for (at, value) in values {
            let column = self.table.column(*at)?;
            conditions.push(Relation::new(&column.name, "=", self.table.encode(column, value)?));
        }
        let verb = match self.edit {
            Edit::Update { set, add } => self.update(set, add)?,
            Edit::Delete => Verb::Delete,
            Edit::Put { .. } | Edit::Accumulate => Verb::Update(self.whole_row(|_| true)?),
            _ => return Err(CodecError::unknown_kind()),
        };
        Ok(self.by_key(verb, conditions))
    }

    fn update(&self, set: &[usize], add: &[usize]) -> Result<Verb, CodecError> {
        if !add.is_empty() || set.is_empty() || !set.iter().all(|at| self.attributes().contains(at)) {
            let problem = format!("an update of `{}` can only set columns outside its key", self.table.name);
            return Err(CodecError::Unsupported(problem));
        }
        Ok(Verb::Update(self.assignments(set.iter().copied())?))
    }

    fn attributes(&self) -> std::ops::Range<usize> {
        self.table.shape.key_len()..self.row.len()
    }

    /// All columns outside the key. `clears` says, from a column's `never_updated`, whether an absent value is
    /// written as a tombstone. A static column always is, as it outlives its rows.
    fn whole_row(&self, clears: impl Fn(bool) -> bool) -> Result<Vec<Assignment>, CodecError> {
        let mut values = self.assignments(self.attributes())?;
        for ((_, value), column) in values.iter_mut().zip(&self.table.columns[self.attributes()]) {
            if *value == CqlValue::Null && !column.is_static && !clears(column.never_updated) {
                *value = CqlValue::Unset;
            }
        }
        values.extend(
            self.table.version.iter().map(|name| (name.clone(), CqlValue::Integer(self.table.schema_version.into()))),
        );
        Ok(values)
    }

    fn assignments(&self, columns: impl Iterator<Item = usize>) -> Result<Vec<Assignment>, CodecError> {
        let assign = |at: usize| {
            let column = &self.table.columns[at];
            Ok((column.name.clone(), self.table.encode(column, &self.row[at])?))
        };
        let values = columns.map(assign).collect::<Result<Vec<_>, CodecError>>()?;
        let bytes: usize = values.iter().map(|(_, value)| value.bytes()).sum();
        if bytes > MUTATION_BYTES {
            let problem = format!("a write of {bytes} bytes passes the limit of {MUTATION_BYTES}");
            return Err(CodecError::Unrepresentable { place: self.table.name.clone(), problem });
        }
        Ok(values)
    }

    fn insert(&self, values: Vec<Assignment>, if_not_exists: bool) -> Statement {
        let verb = Verb::Insert { values: self.key.iter().cloned().chain(values).collect(), if_not_exists };
        Statement { relations: Vec::new(), ..self.by_key(verb, Vec::new()) }
    }

    fn by_key(&self, verb: Verb, conditions: Vec<Relation>) -> Statement {
        let relations = self.key.iter().cloned().map(Relation::equal).collect();
        Statement {
            ttl: self.ttl.clone(),
            timestamp: self.timestamp.clone(),
            conditions,
            ..Statement::new(&self.table.name, verb, relations)
        }
    }
}
