//! `nosql-model import`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use nosql_model::import::{Database, Sql, Workload};
use nosql_model::model::Duration;

use super::Status;
use crate::error::Error;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  nosql-model import schema.sql > shop.yaml
  nosql-model import schema.sql --queries queries.sql > shop.yaml
  nosql-model import --url postgres://me@localhost/shop --queries statements.csv --period 7d > shop.yaml

What is skipped or lossy is listed on standard error, and at the end of the model.";

/// Print a model made from a relational schema
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// DDL from PostgreSQL, MySQL, SQLite or SQL Server: a dump, or migrations joined in their order
    #[arg(required_unless_present = "url", conflicts_with = "url")]
    file: Option<PathBuf>,
    /// A database to read and measure: postgres://…, mysql://… or sqlite:PATH
    #[arg(long)]
    url: Option<String>,
    /// SQL statements, or a CSV of pg_stat_statements; without it, reads and writes are guessed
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
        let mut workload = self.queries.as_ref().map(|file| Workload::new(&Sql::read(file)?)).transpose()?;
        if let Some(period) = self.period {
            workload = workload.map(|workload| workload.counted_over(period));
        }
        let url = self.url.as_deref().unwrap_or_default();
        let (database, origin) = match &self.file {
            Some(file) => (Database::from_ddl(&Sql::read(file)?)?, file.as_path()),
            None => (inspect(url, self.allow_remote)?, Path::new(database_in(url))),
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
