//! Looking at a NoSQL store that has no model. It only reads, and only so much of each table.

use nosql_model::import::{ImportError, Sql, Store};
use nosql_model::layout::LayoutFile;

use crate::address::{is_loopback, without_password};
use crate::source::SourceError;
use crate::{LiveError, Sandbox};

/// The most that is read of one table.
const MOST_ROWS: usize = 100_000;
const MOST_BYTES: usize = 32 << 20;

const SCHEMES: [(&str, &str); 7] = [
    ("mongodb", "mongo"),
    ("mongodb+srv", "mongo"),
    ("http", "dynamo"),
    ("https", "dynamo"),
    ("cassandra", "cassandra"),
    ("redis", "redis"),
    ("rediss", "redis"),
];

/// What a driver found, as the files that the engine's own tools would have written.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) schema: String,
    pub(crate) samples: Vec<Sample>,
    pub(crate) profile: String,
}

/// Some of a table's records, as lines of JSON.
#[derive(Default)]
pub(crate) struct Sample {
    pub(crate) table: String,
    lines: String,
    pub(crate) taken: usize,
    /// Of the whole table.
    pub(crate) rows: u64,
}

impl Sample {
    pub(crate) fn of(table: &str) -> Self {
        Self { table: table.to_owned(), ..Self::default() }
    }

    pub(crate) fn push(&mut self, record: impl std::fmt::Display) {
        self.lines += &format!("{record}\n");
        self.taken += 1;
    }

    /// How much it holds of what it may, from 0 to 1 or a little more.
    pub(crate) fn fullness(&self) -> f64 {
        (self.taken as f64 / MOST_ROWS as f64).max(self.lines.len() as f64 / MOST_BYTES as f64)
    }

    /// The records of this size that fill one.
    #[cfg(feature = "mongo")]
    pub(crate) fn room(bytes: f64) -> usize {
        ((MOST_BYTES as f64 / bytes) as usize).clamp(1, MOST_ROWS)
    }
}

/// The target whose servers have such URLs.
pub fn target_of(url: &str) -> Option<&'static str> {
    let (scheme, _) = url.split_once("://")?;
    SCHEMES.into_iter().find(|(known, _)| *known == scheme).map(|(_, target)| target)
}

/// The schema of a running store, with samples of its records, for [`Store::database`].
///
/// `name` is the database, the keyspace, or the prefix of the tables or keys, which can be empty.
pub fn survey(url: &str, name: &str, allow_remote: bool) -> Result<Store, SourceError> {
    type Look = fn(&Sandbox) -> Result<Survey, LiveError>;
    let drivers: &[(&str, Look)] = &[
        #[cfg(feature = "mongo")]
        ("mongo", crate::mongo::survey),
        #[cfg(feature = "dynamo")]
        ("dynamo", crate::dynamo::survey),
        #[cfg(feature = "cassandra")]
        ("cassandra", crate::cassandra::survey),
        #[cfg(feature = "redis")]
        ("redis", crate::redis::survey),
    ];
    let target = target_of(url).ok_or_else(|| SourceError::Url("it names none of the four engines".to_owned()))?;
    let unbuilt = || SourceError::Url(format!("it needs the feature `{target}` in the build"));
    let (_, look) = drivers.iter().find(|(known, _)| *known == target).ok_or_else(unbuilt)?;
    if !is_loopback(url) && !allow_remote {
        return Err(SourceError::Remote);
    }
    let found = look(&Sandbox::new(url, name))
        .map_err(|error| SourceError::Database(without_password(&error.to_string(), url)))?;
    let mut store = Store::new("the store");
    if !found.schema.is_empty() {
        store = store.schema(LayoutFile::new("the store's schema", &found.schema).map_err(ImportError::from)?);
    }
    if !found.profile.is_empty() {
        store = store.profile(Sql::new("system.profile", &found.profile));
    }
    let add = |store: Store, it: Sample| store.sample(&it.table, &Sql::new(&it.table, &it.lines), Some(it.rows));
    Ok(found.samples.into_iter().try_fold(store, add)?)
}
