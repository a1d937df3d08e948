//! Choosing, checking and quoting identifiers.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// The longest keyspace or table name in CQL's documentation.
pub(crate) const LONGEST_OBJECT_NAME: usize = 48;

/// The reserved words of Cassandra 5.0, its neighbouring versions and ScyllaDB, and words that can start a
/// selector or a literal.
const RESERVED: &str = "add allow alter and ann apply asc authorize batch begin by cast check columnfamily constraint \
    create default delete desc describe distinct drop entries execute false from full grant if in index infinity \
    insert into is json keyspace length limit materialized maxwritetime mbean mbeans modify nan norecursive not null \
    of on or order primary rename replace revoke schema scylla_clustering_bound scylla_counter_shard_list \
    scylla_timeuuid_list_index select set table to token true truncate ttl unlogged unset update use using view \
    where with writetime";

static RESERVED_WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());

/// The identifier as CQL spells it: bare where that is safe, else in double quotes.
pub(crate) fn quote(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    // `p1d` and `pt` are read as ISO 8601 durations.
    let is_duration = name
        .strip_prefix("pt")
        .or(name.strip_prefix('p'))
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.is_empty());
    if plain && !is_duration && !RESERVED_WORDS.contains(name) {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\"")).into()
    }
}

pub(crate) fn quote_all<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(quote).collect::<Vec<_>>().join(", ")
}

/// Whether a keyspace, table, view, index or type can have this name, which also names a directory.
pub(crate) fn is_object_name(name: &str) -> bool {
    (1..=LONGEST_OBJECT_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(crate) fn is_column_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The runs of letters, digits and `_` in `text`, joined by `_`: `day(at)` gives `day_at`.
pub(crate) fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// Names that must differ from each other.
#[derive(Default)]
pub(crate) struct Namespace(BTreeSet<String>);

impl Namespace {
    /// Takes `name`, if it is free.
    pub(crate) fn take(&mut self, name: &str) -> bool {
        self.0.insert(name.to_owned())
    }

    /// A free column name, `wanted` if possible.
    pub(crate) fn column(&mut self, wanted: &str) -> String {
        self.first_free(if wanted.is_empty() { "value" } else { wanted }, usize::MAX)
    }

    /// A free object name in lower-case ASCII, as near to `wanted` as that allows.
    pub(crate) fn object(&mut self, wanted: &str) -> String {
        let ascii = wanted.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
        let stem: String = ascii.collect();
        self.first_free(if stem.is_empty() { "unnamed" } else { &stem }, LONGEST_OBJECT_NAME)
    }

    fn first_free(&mut self, stem: &str, longest: usize) -> String {
        let suffixes = std::iter::once(String::new()).chain((2u64..).map(|number| format!("_{number}")));
        let mut names = suffixes.map(|suffix| stem.chars().take(longest - suffix.len()).collect::<String>() + &suffix);
        names.find(|name| self.take(name)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_only_what_cql_would_misread() {
        for bare in ["name", "date", "price", "customer_id", "count"] {
            assert_eq!(quote(bare), bare);
        }
        for name in ["order", "Name", "_id", "größe", "p1d", "pt", "1st", "true", "writetime"] {
            assert_eq!(quote(name), format!("\"{name}\""));
        }
    }

    #[test]
    fn long_and_similar_names_stay_apart() {
        let mut names = Namespace::default();
        assert_eq!([names.object("Größe"), names.object("grüße")], ["gr__e", "gr__e_2"]);
        let long = "x".repeat(60);
        assert_eq!([names.object(&long), names.object(&long)], ["x".repeat(48), "x".repeat(46) + "_2"]);
    }
}
