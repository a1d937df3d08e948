//! MySQL and MariaDB as a source. Queries are prepared, as only then does a FLOAT come with all its digits.

use std::time::Duration;

use ::mysql::prelude::Queryable;
use ::mysql::{Conn, Opts, OptsBuilder, SslOpts, Value as Native};
use nosql_model::import::Table;
use nosql_model_core::value::{Type, Value};

use super::{Dialect, Reading, Visit, is_textual, text};
use crate::address::is_loopback;
use crate::tls::Endpoint;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The number of the character set `binary`.
const BINARY: u16 = 63;

/// A server's `sql_select_limit` would cut every table short without a word.
const BEGIN: [&str; 5] = [
    "SET NAMES utf8mb4",
    "SET time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, sql_select_limit = 18446744073709551615",
    "SET net_write_timeout = 3600, wait_timeout = 86400",
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
];
/// MySQL's and MariaDB's. Each refuses the other's.
const NO_TIME_LIMIT: [&str; 2] = ["SET max_execution_time = 0", "SET max_statement_time = 0"];

const TABLES: &str = "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type";

pub(super) fn open(endpoint: &Endpoint) -> Result<Box<dyn Dialect>, String> {
    let form = |_| "expected mysql://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE[?ssl-mode=MODE]";
    let options = Opts::from_url(&endpoint.url.replacen("mariadb:", "mysql:", 1)).map_err(form)?;
    // The driver adds a CA to the public ones, so without the name anyone's certificate would do.
    if endpoint.tls.as_ref().is_some_and(|tls| !tls.checks_name) && !is_loopback(&endpoint.url) {
        return Err("on MySQL, `VERIFY_CA` is only for a tunnel on loopback; use `VERIFY_IDENTITY`".to_owned());
    }
    let tls = endpoint.tls.as_ref().map(|tls| {
        SslOpts::default().with_root_cert_path(tls.ca.clone()).with_danger_skip_domain_validation(!tls.checks_name)
    });
    // Left to itself, the driver goes on to a socket file that the server names.
    let options = OptsBuilder::from_opts(options).prefer_socket(false).tcp_connect_timeout(Some(CONNECT_TIMEOUT));
    let mut connection = Conn::new(options.ssl_opts(tls)).map_err(|error| endpoint.explain(error))?;
    NO_TIME_LIMIT.iter().for_each(|statement| _ = connection.query_drop(statement));
    BEGIN.iter().try_for_each(|statement| connection.query_drop(statement)).map_err(|error| error.to_string())?;
    Ok(Box::new(connection))
}

impl Dialect for Conn {
    fn ddl(&mut self) -> Result<String, String> {
        let mut ddl = String::new();
        for name in self.all(&format!("{TABLES} IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1"))?.iter().flatten() {
            let shown = self.all(&format!("SHOW CREATE TABLE {}", self.quote(&text(name))))?;
            ddl.extend(shown.iter().filter_map(|row| row.get(1)).map(|statement| text(statement) + ";\n"));
        }
        Ok(ddl)
    }

    fn unseen(&mut self) -> Result<Vec<String>, String> {
        let versioned = self.all(&format!("{TABLES} = 'SYSTEM VERSIONED' ORDER BY 1"))?;
        Ok(versioned.iter().flatten().map(|name| format!("the history of {}", text(name))).collect())
    }

    fn readings(&mut self, table: &Table, columns: &[(&str, &Type)]) -> Result<Vec<Reading>, String> {
        let query = "SELECT column_name, data_type, character_set_name FROM information_schema.columns \
            WHERE table_schema = database() AND table_name = ? AND CAST(table_name AS BINARY) = CAST(? AS BINARY)";
        let natives: Vec<(String, String, Option<String>)> =
            self.exec(query, (&table.name, &table.name)).map_err(|error| error.to_string())?;
        let of = |(name, ty): &(&str, &Type)| {
            let missing = || format!("{} has no column {name}", table.name);
            let (_, native, charset) = natives.iter().find(|native| native.0 == *name).ok_or_else(missing)?;
            Ok(reading(&self.quote(name), native, charset.as_deref(), ty))
        };
        columns.iter().map(of).collect()
    }

    fn rows(&mut self, query: &str, visit: Visit<'_>) -> Result<(), String> {
        for row in self.exec_iter(query, ()).map_err(|error| error.to_string())? {
            let row = row.map_err(|error| error.to_string())?;
            let columns = row.columns();
            let cells = row.unwrap().into_iter().zip(columns.iter());
            if !visit(
                cells.map(|(cell, column)| value(cell, column.character_set() != BINARY)).collect::<Result<_, _>>()?,
            ) {
                break;
            }
        }
        Ok(())
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }
}

fn reading(column: &str, native: &str, charset: Option<&str>, ty: &Type) -> Reading {
    let spelled = |letter: char, value: &str| format!("CONCAT('{letter}', {value})");
    let text = format!("CAST({column} AS CHAR)");
    match (native, charset) {
        ("bit", _) if *ty == Type::Bytes => {
            Reading::new(column, spelled('b', &format!("HEX(CAST({column} AS BINARY))")))
        }
        // As bytes, 49 would be the digit 1.
        ("bit", _) => {
            Reading::new(format!("CAST({column} AS UNSIGNED)"), spelled('n', &format!("CONV(BIN({column}), 2, 10)")))
        }
        ("tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year", _) => {
            Reading::new(column, spelled('n', column))
        }
        ("float", _) => Reading::new(column, spelled('f', &format!("{column} * 1e0"))),
        ("double", _) => Reading::new(column, spelled('d', &format!("{column} * 1e0"))),
        ("date" | "datetime" | "timestamp", _) if !is_textual(ty) => {
            Reading::new(text, spelled('t', &format!("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {column})")))
        }
        ("date" | "datetime" | "timestamp" | "time" | "json" | "uuid" | "inet4" | "inet6", _) => {
            Reading::new(&text, spelled('s', &text))
        }
        (_, Some(charset)) if charset != "binary" => {
            // The server sends `?` for a byte that means nothing in its character set.
            let back = format!("HEX(CONVERT(CONVERT({column} USING utf8mb4) USING {charset})) <> HEX({column})");
            let is_plain = !charset.starts_with("utf8") && !matches!(native, "enum" | "set");
            let flaw = is_plain.then_some((back, "it has bytes that are no text in its character set"));
            Reading { flaw, ..Reading::new(column, spelled('s', &text)) }
        }
        _ => Reading::new(column, spelled('b', &format!("HEX({column})"))),
    }
}

fn value(cell: Native, is_text: bool) -> Result<Value, String> {
    Ok(match cell {
        Native::NULL => Value::Null,
        Native::Bytes(bytes) if is_text => {
            String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Text)
        }
        Native::Bytes(bytes) => Value::Bytes(bytes),
        Native::Int(number) => Value::Int(number),
        Native::UInt(number) => Value::Text(number.to_string()),
        Native::Float(number) => Value::Text(format!("{number:?}")),
        Native::Double(number) => Value::Float(number),
        Native::Date(..) | Native::Time(..) => return Err("a query gave a time that is not text".to_owned()),
    })
}
