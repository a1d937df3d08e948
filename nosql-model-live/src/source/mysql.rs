//! MySQL and MariaDB as a source. Queries are prepared, as only then does a FLOAT come with all its digits.

use std::time::Duration;

use ::mysql::prelude::Queryable;
use ::mysql::{Conn, Opts, OptsBuilder, Value as Native};
use nosql_model_core::value::Value;

use super::{Dialect, Visit, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const BEGIN: [&str; 4] = [
    "SET NAMES utf8mb4",
    "SET time_zone = '+00:00', sql_mode = '', net_write_timeout = 3600",
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
];

pub(super) fn open(url: &str) -> Result<Box<dyn Dialect>, String> {
    let options = Opts::from_url(url).map_err(|_| "expected mysql://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE")?;
    // Left to itself, the driver goes on to a socket file that the server names.
    let options = OptsBuilder::from_opts(options).prefer_socket(false).tcp_connect_timeout(Some(CONNECT_TIMEOUT));
    let mut connection = Conn::new(options).map_err(|error| error.to_string())?;
    BEGIN.iter().try_for_each(|statement| connection.query_drop(statement)).map_err(|error| error.to_string())?;
    Ok(Box::new(connection))
}

impl Dialect for Conn {
    fn ddl(&mut self) -> Result<String, String> {
        let tables = "SELECT table_name FROM information_schema.tables \
            WHERE table_schema = database() AND table_type LIKE '%TABLE' ORDER BY 1";
        let mut ddl = String::new();
        for name in self.all(tables)?.iter().flatten() {
            let shown = self.all(&format!("SHOW CREATE TABLE {}", self.quote(&text(name))))?;
            ddl.extend(shown.iter().filter_map(|row| row.get(1)).map(|statement| text(statement) + ";\n"));
        }
        Ok(ddl)
    }

    fn rows(&mut self, query: &str, visit: Visit<'_>) -> Result<(), String> {
        for row in self.exec_iter(query, ()).map_err(|error| error.to_string())? {
            let mut row = row.map_err(|error| error.to_string())?;
            if !visit((0..row.len()).map(|at| row.take(at).map_or(Value::Null, value)).collect()) {
                break;
            }
        }
        Ok(())
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }
}

fn value(cell: Native) -> Value {
    match cell {
        Native::NULL => Value::Null,
        Native::Bytes(bytes) => Value::Bytes(bytes),
        Native::Int(number) => Value::Int(number),
        Native::UInt(number) => Value::Text(number.to_string()),
        Native::Float(number) => Value::Text(number.to_string()),
        Native::Double(number) => Value::Float(number),
        Native::Date(year, month, day, hour, minute, second, micros) => {
            Value::Text(format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micros:06}"))
        }
        Native::Time(is_negative, days, hour, minute, second, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hour));
            let fraction = if micros > 0 { format!(".{micros:06}") } else { String::new() };
            Value::Text(format!("{sign}{hours:02}:{minute:02}:{second:02}{fraction}"))
        }
    }
}
