//! SQLite as a source.

use nosql_model_core::value::Value;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{Dialect, Visit, text};

pub(super) fn open(path: &str) -> Result<Box<dyn Dialect>, String> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(|error| error.to_string())?;
    connection.execute_batch("BEGIN").map_err(|error| error.to_string())?;
    Ok(Box::new(connection))
}

impl Dialect for Connection {
    fn ddl(&mut self) -> Result<String, String> {
        let statements = self.all("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")?;
        Ok(statements.iter().flatten().map(|statement| text(statement) + "\n;\n").collect())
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
