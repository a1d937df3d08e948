//! SQLite as a source.

use nosql_model::import::Table;
use nosql_model_core::value::{Type, Value};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{Dialect, Reading, Visit, text};

pub(super) fn open(path: &str) -> Result<Box<dyn Dialect>, String> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(|error| error.to_string())?;
    // Otherwise the quoted name of a column that is not there is read as text.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(|error| error.to_string())?;
    connection.execute_batch("BEGIN").map_err(|error| error.to_string())?;
    Ok(Box::new(connection))
}

impl Dialect for Connection {
    fn ddl(&mut self) -> Result<String, String> {
        let statements = self.all("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")?;
        Ok(statements.iter().flatten().map(|statement| text(statement) + "\n;\n").collect())
    }

    /// Any column can hold a value of any kind.
    fn readings(&mut self, _: &Table, columns: &[(&str, &Type)]) -> Result<Vec<Reading>, String> {
        let reading = |(name, _): &(&str, &Type)| {
            let column = self.quote(name);
            let witness = format!(
                "CASE typeof({column}) WHEN 'integer' THEN 'n' || {column} WHEN 'real' THEN 'd' || quote({column}) \
                 WHEN 'text' THEN 's' || {column} WHEN 'blob' THEN 'b' || hex({column}) END"
            );
            Reading::new(column, witness)
        };
        Ok(columns.iter().map(reading).collect())
    }

    fn rows(&mut self, query: &str, visit: Visit<'_>) -> Result<(), String> {
        let mut read = || {
            let mut statement = self.prepare(query)?;
            let (width, mut rows) = (statement.column_count(), statement.query([])?);
            while let Some(row) = rows.next()? {
                if !visit((0..width).map(|at| row.get_ref(at).map(value)).collect::<Result<_, _>>()?) {
                    break;
                }
            }
            Ok(())
        };
        read().map_err(|error: rusqlite::Error| error.to_string())
    }
}

fn value(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Real(number) => Value::Float(number),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.to_vec()), Value::from),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
    }
}
