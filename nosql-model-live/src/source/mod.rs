//! Reading a running PostgreSQL, MySQL or SQLite. Every connection is read-only, and sees one snapshot.

mod convert;
mod extract;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod statistics;
mod witness;

use nosql_model::import::{Database, ImportError, Sql, Table};
use nosql_model_core::value::{Type, Value};

use crate::address::{is_loopback, without_password};
pub(crate) use extract::{Extraction, SourceRow};

/// Why a source can't be read, or carried.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The URL can't be used.
    #[error("bad source URL: {0}")]
    Url(String),
    /// The URL is not plainly loopback, and that was not allowed. Nothing was sent.
    #[error("the source's URL doesn't name a loopback host, as in SCHEME://127.0.0.1:PORT")]
    Remote,
    /// The database can't be reached, or refused a query.
    #[error("the source failed: {0}")]
    Database(String),
    /// Its schema can't be read.
    #[error(transparent)]
    Schema(#[from] ImportError),
    /// The model has something that the source lacks.
    #[error("{subject}: {problem}")]
    Unmapped {
        /// The entity, field or relationship.
        subject: String,
        /// What was looked for.
        problem: String,
    },
    /// A row can't be carried exactly.
    #[error("{row}: {problem}")]
    Row {
        /// Its table and key.
        row: String,
        /// What is wrong with it.
        problem: String,
    },
}

/// The changes to values that the user has allowed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Allowances {
    /// A time may lose what is finer than a millisecond.
    pub(crate) truncated_times: bool,
    /// A date of all zeros is absent.
    pub(crate) zero_dates: bool,
}

/// The SQL that reads one column.
struct Reading {
    /// The value, in a form that loses nothing.
    value: String,
    /// The same again, as a [`witness`].
    witness: String,
    /// A condition under which `value` would lose something after all, and what is wrong then.
    flaw: Option<(String, &'static str)>,
}

impl Reading {
    fn new(value: impl Into<String>, witness: String) -> Self {
        Self { value: value.into(), witness, flaw: None }
    }
}

/// Takes each row of a query, and says whether to go on.
type Visit<'a> = &'a mut dyn FnMut(Vec<Value>) -> bool;

/// What differs between the databases. A value is absent, an int, a float, text, bytes or a list of those.
trait Dialect {
    /// The statements that would create its tables.
    fn ddl(&mut self) -> Result<String, String>;

    /// Runs a query without holding its whole result.
    fn rows(&mut self, query: &str, visit: Visit<'_>) -> Result<(), String>;

    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    /// How to read each of these columns into a field of that type.
    fn readings(&mut self, table: &Table, columns: &[(&str, &Type)]) -> Result<Vec<Reading>, String>;

    /// What follows `FROM` to give a table's rows, where the `others` are read too and no row may come twice.
    fn own_rows(&mut self, table: &Table, _others: &[&Table]) -> Result<String, String> {
        Ok(self.name_of(table))
    }

    /// What the database keeps that its tables' rows don't show.
    fn unseen(&mut self) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    fn name_of(&self, table: &Table) -> String {
        Vec::from_iter(table.schema.iter().chain([&table.name]).map(|part| self.quote(part))).join(".")
    }

    /// The bytes of a [reading's](Reading) value.
    fn length(&self, selected: &str) -> String {
        format!("octet_length({selected})")
    }

    fn all(&mut self, query: &str) -> Result<Vec<Vec<Value>>, String> {
        let mut rows = Vec::new();
        self.rows(query, &mut |row| {
            rows.push(row);
            true
        })?;
        Ok(rows)
    }
}

/// A relational database.
pub struct Source {
    dialect: Box<dyn Dialect>,
    url: String,
}

impl Source {
    /// Connects to `postgres://…`, `mysql://…` or `sqlite:PATH`.
    pub fn connect(url: &str, allow_remote: bool) -> Result<Self, SourceError> {
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        #[cfg(any(feature = "postgres", feature = "mysql"))]
        let endpoint = || crate::tls::Endpoint::parse(url).map_err(SourceError::Url);
        let opened: Result<Box<dyn Dialect>, String> = match scheme {
            "sqlite" => sqlite::open(rest.strip_prefix("//").unwrap_or(rest)),
            "postgres" | "postgresql" | "mysql" | "mariadb" if !is_loopback(url) && !allow_remote => {
                return Err(SourceError::Remote);
            }
            #[cfg(feature = "postgres")]
            "postgres" | "postgresql" => postgres::open(&endpoint()?),
            #[cfg(feature = "mysql")]
            "mysql" | "mariadb" => mysql::open(&endpoint()?),
            _ => {
                let known =
                    "expected postgres://…, mysql://… or sqlite:PATH; the first two need their feature in the build";
                return Err(SourceError::Url(known.to_owned()));
            }
        };
        let dialect = opened.map_err(|cause| SourceError::Database(without_password(&cause, url)))?;
        Ok(Self { dialect, url: url.to_owned() })
    }

    /// Its tables, with their rows, sizes, distinct values and largest fan-outs. That reads every table several times.
    /// `observe` hears before each how many are done, of how many.
    pub fn inspect(&mut self, mut observe: impl FnMut(usize, usize)) -> Result<Database, SourceError> {
        let mut database = self.schema()?;
        let all = database.tables.clone();
        for (done, table) in database.tables.iter_mut().enumerate() {
            observe(done, all.len());
            statistics::measure(&mut *self.dialect, table, &Vec::from_iter(&all))
                .map_err(|cause| self.failure(&cause))?;
        }
        Ok(database)
    }

    fn schema(&mut self) -> Result<Database, SourceError> {
        let ddl = self.dialect.ddl().map_err(|cause| self.failure(&cause))?;
        Ok(Database::from_ddl(&Sql::new("the source's schema", &ddl))?)
    }

    fn failure(&self, cause: &str) -> SourceError {
        SourceError::Database(without_password(cause, &self.url))
    }
}

/// Whether a field of this type takes a value as the text that the database prints.
#[cfg(any(feature = "postgres", feature = "mysql"))]
fn is_textual(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Enum | Type::Json)
}

fn text(value: &Value) -> String {
    match value {
        Value::Text(text) => text.clone(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
}
