//! `nosql-model import`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use nosql_model::import::{Database, Sql, Store, Workload};
use nosql_model::model::Duration;

use super::Status;
use crate::error::Error;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  nosql-model import schema.sql > shop.yaml
  nosql-model import schema.sql --queries queries.sql > shop.yaml
  nosql-model import --url postgres://me@localhost/shop --queries statements.csv --period 7d > shop.yaml
  nosql-model import schema.cql > shop.yaml
  nosql-model import indexes.json orders.json customers.json --queries mongod.log > shop.yaml
  nosql-model import --url mongodb://localhost/shop > shop.yaml

What is skipped or lossy is listed on standard error, and at the end of the model.";

/// Print a model made from a schema, sample records or a database
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A file of SQL's DDL; or any of CQL, DynamoDB's tables, MongoDB's indexes, and records as JSON
    #[arg(required_unless_present = "url", conflicts_with = "url", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A database to read and measure: postgres://…, mysql://…, sqlite:PATH, or one of the four engines
    #[arg(long)]
    url: Option<String>,
    /// On one of the four engines: the database, keyspace, or table or key prefix [default: the URL's path]
    #[arg(long, value_name = "NAME", requires = "url")]
    database: Option<String>,
    /// SQL statements, a CSV of pg_stat_statements, or MongoDB's profile or log; without it, calls are guessed
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// The time in which the CSV's calls were counted [default: 1d]
    #[arg(long, value_name = "D", requires = "queries")]
    period: Option<Duration>,
    /// The model's name [default: the file's or the database's]
    #[arg(long)]
    name: Option<String>,
    /// Accept a URL whose host is not loopback
    #[arg(long, requires = "url")]
    allow_remote: bool,
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        let url = self.url.as_deref().unwrap_or_default();
        let place = self.database.as_deref().unwrap_or(database_in(url));
        let origin = self.files.first().map_or(Path::new(place), PathBuf::as_path);
        let sql = self
            .files
            .first()
            .filter(|file| !file.is_dir())
            .map(Sql::read)
            .transpose()?
            .filter(|file| !Store::reads(file));
        let store = match (&sql, self.files.len()) {
            (Some(_), 1) => None,
            (Some(_), _) => {
                return Err(Error::Usage("SQL comes in one file; join the migrations in their order".to_owned()));
            }
            (None, 0) => survey(url, place, self.allow_remote)?,
            (None, _) => Some(self.files.iter().try_fold(Store::new(&origin.display().to_string()), Store::read)?),
        };
        let queries = self.queries.as_ref().map(Sql::read).transpose()?;
        let (database, workload) = match store {
            Some(store) => (queries.into_iter().fold(store, Store::profile).database()?, None),
            None => {
                let workload = queries.as_ref().map(Workload::new).transpose()?;
                let database =
                    sql.map_or_else(|| inspect(url, self.allow_remote), |sql| Ok(Database::from_ddl(&sql)?))?;
                (database, workload.map(|workload| self.period.into_iter().fold(workload, Workload::counted_over)))
            }
        };
        let name = self.name.or_else(|| Some(origin.file_stem()?.to_string_lossy().into_owned()));
        let import = database.import(name.as_deref().unwrap_or("imported"), workload.as_ref())?;
        for note in &import.notes {
            _ = writeln!(io::stderr(), "note: {note}");
        }
        output.print(&import.model.to_json(), |_| import.yaml.clone())?;
        Ok(Status::Done)
    }
}

/// The path of a URL, without any part that can hold a password.
fn database_in(url: &str) -> &str {
    let place = || url.rsplit('@').next()?.rsplit("://").next()?.split('?').next()?.split_once('/');
    let plain = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    url.strip_prefix("sqlite:").or_else(|| place().map(|(_, name)| name).filter(plain)).unwrap_or_default()
}

#[cfg(feature = "sqlite")]
fn inspect(url: &str, allow_remote: bool) -> Result<Database, Error> {
    use nosql_model_live::data::DataError;
    use nosql_model_live::source::Source;

    let mut meter = crate::server::progress::Meter::default();
    let tell = move |done: usize, all: usize| meter.show("measuring", "tables", done as u64, Some(all as u64));
    Ok(Source::connect(url, allow_remote).and_then(|mut source| source.inspect(tell)).map_err(DataError::from)?)
}

#[cfg(not(feature = "sqlite"))]
fn inspect(url: &str, _: bool) -> Result<Database, Error> {
    Err(crate::server::no_source(url))
}

/// `None` if the URL is of none of the four engines.
#[cfg(feature = "sqlite")]
fn survey(url: &str, name: &str, allow_remote: bool) -> Result<Option<Store>, Error> {
    use nosql_model_live::survey::{survey, target_of};

    Ok(target_of(url)
        .map(|_| survey(url, name, allow_remote))
        .transpose()
        .map_err(nosql_model_live::data::DataError::from)?)
}

#[cfg(not(feature = "sqlite"))]
fn survey(url: &str, _: &str, _: bool) -> Result<Option<Store>, Error> {
    Err(crate::server::no_source(url))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_models_name_is_never_a_password() {
        let urls = [
            ("postgres://me:a/b@localhost:5432/shop?user=x", "shop"),
            ("postgres://me:secret@localhost", ""),
            ("postgres://localhost?password=a/b", ""),
            ("sqlite:data/shop.db", "data/shop.db"),
        ];
        urls.into_iter().for_each(|(url, name)| assert_eq!(super::database_in(url), name));
    }
}
