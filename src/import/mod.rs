//! Models from relational schemas and the statements that run on them; and, by [`Store`], from NoSQL schemas and data.
//!
//! ```
//! use nosql_model::import::{Database, Sql, Workload};
//!
//! let ddl = "CREATE TABLE customers (id bigint PRIMARY KEY, name varchar(80) NOT NULL);
//!     CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers);";
//! let queries = "SELECT o.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.id = $1";
//! let database = Database::from_ddl(&Sql::new("shop.sql", ddl))?;
//! let import = database.import("shop", Some(&Workload::new(&Sql::new("queries.sql", queries))?))?;
//! assert!(import.yaml.contains("from: Customer.orders, to: Order.customer"));
//! assert_eq!(import.model.reads()[0].name, "order_by_customer");
//! # Ok::<(), nosql_model::import::ImportError>(())
//! ```

mod database;
mod ddl;
mod lexer;
mod mapping;
mod names;
mod queries;
mod starters;
mod store;
mod types;
mod yaml;

use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use crate::Model;
pub use database::{Column, ColumnFacts, Database, ForeignKey, Table};
use mapping::Mapping;
pub use queries::Workload;
pub use store::Store;

/// The largest file that is read. A dump with more data than this has a schema-only form.
const MOST_BYTES: u64 = 256 << 20;

/// The text of a file of SQL, CSV or JSON.
#[derive(Clone, Debug)]
pub struct Sql {
    name: String,
    text: String,
}

impl Sql {
    /// `name` is what messages call it.
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.to_owned(), text }
    }

    /// Reads UTF-8, or what a byte-order mark says. Other bytes, which a dump's blobs have, become U+FFFD.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ImportError> {
        let (file, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
        let unreadable = |cause: String| ImportError::Unreadable { file: file.clone(), cause };
        let opened = std::fs::File::open(path);
        opened
            .and_then(|opened| opened.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(error.to_string()))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(unreadable(format!("it is larger than {} MiB; dump the schema alone", MOST_BYTES >> 20)));
        }
        if bytes.starts_with(b"SQLite format 3\0") {
            return Err(unreadable(format!("it is a database, so name it as `--url sqlite:{file}`")));
        }
        if bytes.starts_with(b"PGDMP") {
            return Err(unreadable("it is an archive; `pg_restore -s -f -` gives its SQL".to_owned()));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // Further on, a NUL may be part of a dump's blob.
        if text.chars().take(2).any(|letter| letter == '\0') {
            return Err(unreadable("it is not UTF-8 text; save it as UTF-8".to_owned()));
        }
        Ok(Self::new(&file, &text))
    }

    fn too_many(&self, line: usize, most: usize, what: &str) -> ImportError {
        ImportError::TooLarge(self.note(line, format!("there are more than {most} {what}")))
    }

    fn note(&self, line: usize, message: impl Into<String>) -> Note {
        Note { file: self.name.clone(), line, message: message.into() }
    }
}

/// Something that was skipped, or that the model says less exactly than the SQL does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// Where it is.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// What became of it.
    pub message: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{}:{}: {}", self.file, self.line, self.message).replace(yaml::is_unprintable, " "))
    }
}

/// Why there is no model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// A file can't be read as text.
    #[error("can't read {file}: {cause}")]
    Unreadable {
        /// Its path.
        file: String,
        /// Why.
        cause: String,
    },
    /// The text ends inside something, so what follows its start can't be told apart.
    #[error("{0}")]
    Syntax(Note),
    /// The file passes a limit, at this place.
    #[error("{0}")]
    TooLarge(Note),
    /// The file defines no table.
    #[error("{0} has no CREATE TABLE that could be read{notes}", notes = .1.iter().map(|note| format!("\n  {note}")).collect::<String>())]
    NoTables(String, Vec<Note>),
    /// A NoSQL schema can't be read.
    #[error(transparent)]
    Schema(#[from] crate::ModelError),
    /// There is nothing to make an entity of.
    #[error("{0} has no table, collection or record")]
    Empty(String),
    /// The schema passes one of a model's limits.
    #[error("the schema makes no model: {0}")]
    Model(String),
}

/// A model, with its file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Import {
    /// The commented model file. It ends with the notes.
    pub yaml: String,
    /// What that file loads as.
    pub model: Model,
    /// What was skipped or is lossy.
    pub notes: Vec<Note>,
}

impl Database {
    /// The model of these tables. With no workload, it has guessed reads and writes.
    pub fn import(&self, name: &str, workload: Option<&Workload>) -> Result<Import, ImportError> {
        let mut notes = self.notes.clone();
        let mut mapping = Mapping::new(self, &mut notes);
        let mut patterns = match workload {
            Some(workload) => workload.patterns(&mapping, &mut notes),
            None => starters::patterns(&mapping, &mut notes),
        };
        // The loader is the judge of each pattern and partial index.
        loop {
            notes.sort();
            let yaml = yaml::file(name, &mapping, &patterns, &notes);
            let error = match Model::from_yaml(&yaml) {
                Ok(model) => return Ok(Import { yaml, model, notes }),
                Err(error) => error,
            };
            let (before, mut has_dropped) = (patterns.len(), false);
            for mistake in error.diagnostics() {
                let (section, rest) = mistake.path.split_once('.').unwrap_or_default();
                let entity = rest.split_once(".unique").filter(|_| section == "entities").unwrap_or_default().0;
                for mapped in mapping.tables.iter_mut().filter(|it| it.name == entity && !it.partial_uniques.is_empty())
                {
                    let message =
                        format!("skipped the partial unique indexes of {}: {}", mapped.table.name, mistake.message);
                    notes.push(self.file.note(mapped.table.line, message));
                    (mapped.partial_uniques, has_dropped) = (Vec::new(), true);
                }
                let is_meant = |pattern: &mut yaml::Pattern| {
                    ["reads", "writes"].contains(&section) && rest.split(['.', '[']).next() == Some(&pattern.name)
                };
                for pattern in patterns.extract_if(.., is_meant) {
                    let message = format!("skipped a statement: {}", mistake.message);
                    notes.extend(pattern.origin.map(|origin| Note { message, ..origin }));
                }
            }
            if patterns.len() == before && !has_dropped {
                let first = &error.diagnostics()[0];
                let place = if first.path.is_empty() { String::new() } else { format!("{}: ", first.path) };
                return Err(ImportError::Model(place + &first.message));
            }
        }
    }
}
