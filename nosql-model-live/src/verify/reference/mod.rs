//! The right answers: the normalized data in SQLite, and SQL made from the model's patterns.
//!
//! It sees the model and the calls, and nothing of layouts, plans or the executor.

mod cells;
mod reads;
mod records;
mod sql;
#[cfg(test)]
mod tests;
mod writes;

use nosql_model_core::Model;
use nosql_model_core::value::{Type, ValueError};
use rusqlite::{Connection, params_from_iter};

use cells::Cell;

/// Enough to keep every statement of a large model prepared.
const CACHED_STATEMENTS: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReferenceError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("a result is beyond the range of {0}")]
    OutOfRange(Type),
    #[error("an action is of a kind that the reference has not learnt")]
    UnknownAction,
}

type Result<T> = std::result::Result<T, ReferenceError>;

/// A table for each entity and many-to-many relationship, holding only what has not expired.
pub(crate) struct Reference<'m> {
    model: &'m Model,
    connection: Connection,
}

impl<'m> Reference<'m> {
    pub(crate) fn new(model: &'m Model) -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        cells::register(&connection)?;
        connection.execute_batch(&sql::schema(model))?;
        Ok(Self { model, connection })
    }

    fn run(&self, statement: &str, bound: &[Cell]) -> Result<()> {
        self.connection.prepare_cached(statement)?.execute(params_from_iter(bound))?;
        Ok(())
    }

    fn rows(&self, query: &str, bound: &[Cell]) -> Result<Vec<Vec<Cell>>> {
        let mut statement = self.connection.prepare_cached(query)?;
        let width = statement.column_count();
        let rows = statement.query_map(params_from_iter(bound), |row| (0..width).map(|at| row.get(at)).collect())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn ids(&self, query: &str, bound: &[Cell]) -> Result<Vec<i64>> {
        let mut statement = self.connection.prepare_cached(query)?;
        let ids = statement.query_map(params_from_iter(bound), |row| row.get(0))?;
        Ok(ids.collect::<rusqlite::Result<_>>()?)
    }
}
