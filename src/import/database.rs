//! A relational schema, and what is known of its data.

use std::collections::BTreeMap;

use super::{Note, Sql, names};
use crate::value::Type;

/// Tables, as their DDL leaves them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Database {
    /// In the order of their creation.
    pub tables: Vec<Table>,
    pub(super) notes: Vec<Note>,
    /// The file's name, with no text.
    pub(super) file: Sql,
    /// Whether `migrate` can read its rows, by the names of its tables and columns.
    pub(super) is_relational: bool,
}

/// One table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    /// Its schema, unless that is the usual one.
    pub schema: Option<String>,
    /// Its name.
    pub name: String,
    /// Its columns.
    pub columns: Vec<Column>,
    /// Its foreign keys.
    pub foreign_keys: Vec<ForeignKey>,
    /// Its rows, if they are known.
    pub rows: Option<u64>,
    pub(super) primary: Option<Unique>,
    pub(super) uniques: Vec<Unique>,
    /// The first column of each index that is not unique.
    pub(super) indexed: Vec<String>,
    /// The calls that its keys suggest, or that were seen.
    pub(super) accesses: Vec<Access>,
    /// The column from which its rows expire, and the seconds after it.
    pub(super) retention: Option<(String, u64)>,
    pub(super) about: Option<String>,
    pub(super) line: usize,
}

/// One kind of call on a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Access {
    /// `from`, `insert`, `update` or `delete`.
    pub(super) verb: &'static str,
    /// Each column, with how it is compared with a parameter.
    pub(super) tests: Vec<(String, &'static str)>,
    /// Each column, and whether it descends.
    pub(super) order: Vec<(String, bool)>,
    pub(super) limit: Option<u64>,
    pub(super) set: Vec<String>,
    pub(super) increment: Vec<String>,
    /// Calls a second, if they were counted.
    pub(super) rate: Option<f64>,
}

/// One column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The type that its field gets.
    pub ty: Type,
    /// Whether it can be NULL.
    pub nullable: bool,
    /// What its data shows.
    pub facts: ColumnFacts,
    /// An enum's names.
    pub(super) values: Vec<String>,
    /// The declared length of text or bytes.
    pub(super) length: Option<u64>,
    /// What its type loses.
    pub(super) loss: Option<String>,
    pub(super) zero_dates: Option<String>,
    pub(super) rises: bool,
    /// Whether the dots in its name lead into objects.
    pub(super) is_nested: bool,
    /// Whether its type or collation ignores letter case.
    pub(super) ignores_case: bool,
    pub(super) about: Option<String>,
    pub(super) line: usize,
}

/// Statistics of a column's values, NULLs aside.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ColumnFacts {
    /// The share of rows that are NULL.
    pub absent: Option<f64>,
    /// The mean and the greatest bytes.
    pub sizes: Option<(f64, u64)>,
    /// The mean and the greatest number of elements.
    pub items: Option<(f64, u64)>,
    /// The different values.
    pub distinct: Option<u64>,
    /// The share that the commonest has.
    pub hottest: Option<f64>,
}

/// One foreign key.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ForeignKey {
    /// Its columns.
    pub columns: Vec<String>,
    /// The most rows that have one value.
    pub largest: Option<u64>,
    pub(super) name: Option<String>,
    pub(super) target: TableName,
    /// Empty for the target's primary key.
    pub(super) target_columns: Vec<String>,
    pub(super) cascades: bool,
    pub(super) line: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Unique {
    pub(super) name: Option<String>,
    pub(super) columns: Vec<String>,
    /// The positions among those of the ones that it takes without their letter case.
    pub(super) folded: Vec<usize>,
    /// The `WHERE` of a partial index.
    pub(super) filter: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct TableName {
    pub(super) schema: Option<String>,
    pub(super) name: String,
}

/// Whether SQL takes two names for one. Quoted names that differ only in case are told apart by [`position`].
pub(super) fn is_same(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

pub(super) fn position<'a>(names: impl Iterator<Item = &'a String> + Clone, wanted: &str) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| names.into_iter().position(|name| is_same(name, wanted)))
}

impl TableName {
    /// From the parts between its dots.
    pub(super) fn new(mut parts: Vec<String>) -> Self {
        let name = parts.pop().unwrap_or_default();
        let is_usual = |schema: &String| ["public", "dbo", "main"].iter().any(|usual| is_same(schema, usual));
        Self { name, schema: parts.pop().filter(|schema| !is_usual(schema)) }
    }

    /// The table that it names: in that schema, or else the only one of that name.
    pub(super) fn find(&self, tables: &[Table]) -> Option<usize> {
        let alike = || tables.iter().enumerate().filter(|(_, table)| is_same(&table.name, &self.name));
        let beside = alike().filter(|(_, table)| {
            table.schema.as_deref().map(str::to_lowercase) == self.schema.as_deref().map(str::to_lowercase)
        });
        let only = || {
            alike()
                .next()
                .filter(|(_, table)| alike().count() == 1 && (table.schema.is_none() || self.schema.is_none()))
        };
        beside.min_by_key(|(_, table)| table.name != self.name).or_else(only).map(|(at, _)| at)
    }
}

impl Column {
    pub(super) fn new(name: &str, ty: Type) -> Self {
        let (facts, values, length, loss, zero_dates, about) = Default::default();
        let name = name.to_owned();
        Self {
            name,
            ty,
            nullable: true,
            facts,
            values,
            length,
            loss,
            zero_dates,
            rises: false,
            is_nested: false,
            ignores_case: false,
            about,
            line: 1,
        }
    }

    /// Makes its field optional, and notes why: it `has` dates of all zeros, as MySQL allows.
    pub fn note_zero_dates(&mut self, has: &str) {
        let note = format!("{has}; the field is optional, and `migrate --zero-dates-absent` carries those as absent");
        (self.nullable, self.zero_dates) = (true, Some(note));
    }
}

impl Database {
    /// Takes a column such as `topic_id` to refer to the table `topics`, where it is `likely` to and nothing is declared.
    pub(super) fn guess_references(&mut self, likely: fn(&Table, &Column) -> bool) {
        let letters =
            |name: &str| String::from_iter(name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase));
        let mut keyed = BTreeMap::new();
        for table in &self.tables {
            let Some(&[key]) = table.primary.as_ref().and_then(|key| table.positions(&key.columns)).as_deref() else {
                continue;
            };
            let (entity, key) = (letters(&names::entity(&table.name)), &table.columns[key]);
            for ending in ["id".to_owned(), letters(&key.name)] {
                keyed.insert(entity.clone() + &ending, (table.schema.clone(), table.name.clone(), key.clone()));
            }
        }
        for table in &mut self.tables {
            let is_declared = |column: &Column| {
                table.foreign_keys.iter().any(|key| position(key.columns.iter(), &column.name).is_some())
            };
            let mut guessed = Vec::new();
            for column in table.columns.iter().filter(|column| likely(table, column) && !is_declared(column)) {
                let target = keyed
                    .get(&letters(&column.name))
                    .filter(|(_, name, key)| key.ty == column.ty && (*name != table.name || key.name != column.name));
                let Some((schema, name, _)) = target.cloned() else { continue };
                let message = format!(
                    "{}.{} is guessed to refer to {name}, though nothing declares that",
                    table.name, column.name
                );
                self.notes.push(self.file.note(column.line, message));
                let largest =
                    column.facts.hottest.zip(table.rows).map(|(share, rows)| (share * rows as f64).ceil() as u64);
                let (columns, target) = (vec![column.name.clone()], TableName { schema, name });
                guessed.push(ForeignKey { columns, target, largest, line: column.line, ..ForeignKey::default() });
            }
            table.foreign_keys.extend(guessed);
        }
    }
}

impl Table {
    pub(super) fn column(&self, name: &str) -> Option<usize> {
        position(self.columns.iter().map(|column| &column.name), name)
    }

    pub(super) fn positions(&self, names: &[String]) -> Option<Vec<usize>> {
        names.iter().map(|name| self.column(name)).collect()
    }
}
