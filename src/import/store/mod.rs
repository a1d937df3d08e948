//! A NoSQL store's schema and sample records, as tables that can be imported.

mod copies;
mod json;
mod profile;
mod records;
mod schema;

use std::collections::BTreeMap;
use std::path::Path;

use self::json::Record;
use super::database::{Database, Table};
use super::{ImportError, Sql};
use crate::layout::LayoutFile;
use crate::native::{NativeSchema, NativeTable};

/// The records that are read of one sample. Shares of 1% are then known to a tenth.
const MOST_RECORDS: usize = 10_000;
/// The items from which a table's item types are inferred.
const TYPED_ITEMS: usize = 2000;

/// What is known of a NoSQL store: its schema, samples of its records, and the calls that it has served.
///
/// ```
/// use nosql_model::import::{Sql, Store};
///
/// let lines = r#"{"_id": 1, "name": "Ada", "address": {"city": "London"}}"#;
/// let store = Store::new("shop").sample("customers", &Sql::new("customers.json", lines), Some(50_000))?;
/// let import = store.database()?.import("shop", None)?;
/// assert!(import.yaml.contains("address: {type: object"));
/// # Ok::<(), nosql_model::import::ImportError>(())
/// ```
#[derive(Debug)]
pub struct Store {
    name: String,
    schema: Option<LayoutFile>,
    samples: Vec<Sample>,
    profile: Option<Sql>,
}

#[derive(Clone, Debug)]
struct Sample {
    table: String,
    records: Vec<Record>,
    /// Of the whole table.
    rows: u64,
    /// The share of the table that its records were taken from.
    share: f64,
}

impl Store {
    /// `name` is what notes call it.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), schema: None, samples: Vec::new(), profile: None }
    }

    /// Adds a file by what it holds: a schema, or records of the table that it is named after. A folder has schemas.
    pub fn read(self, path: impl AsRef<Path>) -> Result<Self, ImportError> {
        let path = path.as_ref();
        if path.is_dir() {
            return Ok(self.schema(LayoutFile::read(path)?));
        }
        let file = Sql::read(path)?;
        let is_json = path
            .extension()
            .is_some_and(|it| ["json", "jsonl", "ndjson"].iter().any(|ending| it.eq_ignore_ascii_case(ending)));
        let schema = (!Self::is_sample(&file)).then(|| LayoutFile::read(path));
        match schema.filter(|schema| !is_json || schema.as_ref().is_ok_and(|it| read_native(it).is_some())) {
            Some(schema) => Ok(self.schema(schema?)),
            None => self.sample(&path.file_stem().unwrap_or_default().to_string_lossy(), &file, None),
        }
    }

    /// Whether a file has records, as mongoexport's lines or a DynamoDB scan do, and no schema.
    fn is_sample(file: &Sql) -> bool {
        json::first(file).is_some_and(|first| {
            first.get("Items").or(first.get("Item")).is_some()
                || first.get("_id").is_some_and(|_| first.get("key").is_none_or(|key| !key.is_object()))
        })
    }

    /// Whether a file is for [`Store::read`], and is not SQL. CQL is told by the ending `.cql` or by a word of its own.
    pub fn reads(file: &Sql) -> bool {
        const ENDINGS: [&str; 7] = [".cql", ".tf", ".json", ".jsonl", ".ndjson", ".yaml", ".yml"];
        const MARKS: [&str; 6] =
            ["createkeyspace", "clusteringorderby", "primarykey((", "frozen<", "keyschema", ".getindexes("];
        let (name, start) = (file.name.to_ascii_lowercase(), file.text.split_whitespace().take(100_000));
        let words = String::from_iter(start).to_ascii_lowercase();
        let has_inserts = words.contains("insertinto") && name.ends_with(".sql");
        ENDINGS.iter().any(|ending| name.ends_with(ending))
            || words.starts_with(['{', '['])
            || !has_inserts && MARKS.iter().any(|mark| words.contains(mark))
    }

    /// Adds CQL, DynamoDB's tables or MongoDB's indexes, in any form that `review` reads.
    #[must_use]
    pub fn schema(mut self, file: LayoutFile) -> Self {
        self.schema = Some(self.schema.into_iter().fold(file, |file, held| held.and(file)));
        self
    }

    /// Adds records of a table that has `rows` in all; if that is not given, as many as the file. They are JSON objects,
    /// plain or as MongoDB or DynamoDB spell types, one after another or in a list.
    pub fn sample(mut self, table: &str, file: &Sql, rows: Option<u64>) -> Result<Self, ImportError> {
        let (records, counted) = json::records(file, MOST_RECORDS)?;
        let rows = rows.unwrap_or(0).max(counted);
        self.samples.push(Sample {
            table: table.to_owned(),
            records,
            rows,
            share: counted as f64 / rows.max(1) as f64,
        });
        Ok(self)
    }

    /// Adds the calls in MongoDB's log, or in an export of `system.profile`. They take the place of the guessed ones.
    #[must_use]
    pub fn profile(self, file: Sql) -> Self {
        Self { profile: Some(file), ..self }
    }

    /// One table for each kind of record. Those that only copy another become reads of it.
    pub fn database(mut self) -> Result<Database, ImportError> {
        let mut database =
            Database { tables: Vec::new(), notes: Vec::new(), file: Sql::new(&self.name, ""), is_relational: false };
        let ((native, lines), mut used) = (self.native()?, vec![false; self.samples.len()]);
        for (declared, line) in native.tables.iter().zip(lines) {
            let holder = declared.within.as_ref().map_or(&declared.name.text, |(name, _)| name);
            let is_alone = self.samples.len() == 1
                && native.tables.iter().all(|it| it.within.as_ref().map_or(&it.name.text, |(name, _)| name) == holder);
            let found = self.samples.iter().position(|sample| is_alone || sample.table == *holder);
            found.inspect(|at| used[*at] = true);
            let sample = found.map(|at| self.samples[at].of_type(declared, &native.tables));
            let (at, share) = (database.tables.len(), sample.as_ref().map_or(1.0, |sample| sample.share));
            database.add(schema::table(declared, line, sample.is_some()), sample);
            if let ([name], true) = (&declared.key.partition[..], !declared.key.sort.is_empty() && share > 0.0) {
                records::from_whole_partitions(&mut database.tables[at], &name.text, share);
            }
        }
        for (sample, _) in self.samples.into_iter().zip(used).filter(|(_, is_used)| !is_used) {
            database.add(Table { name: sample.table.clone(), line: 1, ..Table::default() }, Some(sample));
        }
        database
            .tables
            .retain(|table| !table.columns.is_empty() && !super::names::snake(&table.name).starts_with("nosql_model"));
        if database.tables.is_empty() {
            return Err(ImportError::Empty(self.name));
        }
        if let Some(file) = &self.profile {
            profile::add(file, &mut database)?;
        }
        copies::fold(&mut database);
        database.guess_references(|_, _| true);
        copies::drop_relatives_fields(&mut database);
        Ok(database)
    }

    /// With the line of each table.
    fn native(&mut self) -> Result<(NativeSchema, Vec<usize>), ImportError> {
        // A table of several item types shows them only by its items.
        let items = Vec::from_iter(
            self.samples.iter().filter_map(|sample| Some((sample, json::key_scan(&sample.records, TYPED_ITEMS)?))),
        );
        let mut file = self.schema.take();
        for (sample, (keys, scan)) in items {
            let key = Vec::from_iter(
                keys.iter()
                    .zip(["HASH", "RANGE"])
                    .map(|(name, role)| serde_json::json!({"AttributeName": name, "KeyType": role})),
            );
            let definition = || {
                LayoutFile::new(
                    &self.name,
                    &serde_json::json!({"TableName": sample.table, "KeySchema": key}).to_string(),
                )
            };
            file = Some(file.map_or_else(definition, Ok)?.and(LayoutFile::new(&self.name, &scan)?));
        }
        let Some(file) = file else { return Ok(Default::default()) };
        let native = read_native(&file).ok_or_else(|| ImportError::Empty(file.name().to_owned()))??;
        let before = |table: &NativeTable| file.parts().nth(table.file)?.text().get(..table.name.span.start);
        let lines =
            native.tables.iter().map(|table| 1 + before(table).unwrap_or_default().matches('\n').count()).collect();
        Ok((native, lines))
    }
}

/// By the first engine that knows its format.
fn read_native(file: &LayoutFile) -> Option<Result<NativeSchema, crate::ModelError>> {
    type Reader = fn(&LayoutFile) -> Option<Result<NativeSchema, crate::ModelError>>;
    let readers: &[Reader] = &[
        #[cfg(feature = "cassandra")]
        <crate::Cassandra as crate::backend::Backend>::read_native,
        #[cfg(feature = "dynamo")]
        <crate::Dynamo as crate::backend::Backend>::read_native,
        #[cfg(feature = "mongo")]
        <crate::Mongo as crate::backend::Backend>::read_native,
    ];
    readers.iter().find_map(|read| read(file))
}

impl Sample {
    /// Those of one item type, with the values of its key in place of the attributes that join them.
    fn of_type(&self, declared: &NativeTable, all: &[NativeTable]) -> Sample {
        let Some((holder, leads)) = &declared.within else { return self.clone() };
        let others = Vec::from_iter(all.iter().filter_map(|it| it.within.as_ref()).filter(|(name, _)| name == holder));
        // Of the types whose keys start as a record's do, the one that says the most has it.
        let fit = |record: &Record, leads: &[(String, String)]| {
            let length = |(name, lead): &(String, String)| match record.get(name).and_then(json::Node::text) {
                Some(text) if text == lead || text.starts_with(lead) && !lead.ends_with(char::is_alphanumeric) => {
                    Some(lead.len())
                }
                text => text.is_none().then_some(0),
            };
            leads.iter().map(length).sum::<Option<usize>>()
        };
        let is_own = |record: &&Record| {
            let own = fit(record, leads);
            own.is_some() && others.iter().all(|(_, leads)| fit(record, leads) <= own)
        };
        let bare = |record: &Record| {
            BTreeMap::from_iter(record.clone().into_iter().filter(|(name, _)| leads.iter().all(|(key, _)| key != name)))
        };
        let records = Vec::from_iter(self.records.iter().filter(is_own).map(bare));
        let rows = (self.rows as f64 * records.len() as f64 / self.records.len().max(1) as f64).round() as u64;
        Sample { table: declared.name.text.clone(), records, rows, share: self.share }
    }
}

impl Database {
    fn add(&mut self, mut table: Table, sample: Option<Sample>) {
        let children = sample.map(|sample| records::measure(&mut table, &sample.records, sample.rows));
        self.tables.extend([table].into_iter().chain(children.into_iter().flatten()));
    }
}
