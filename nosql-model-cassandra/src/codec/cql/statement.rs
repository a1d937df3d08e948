//! One CQL statement, written either with markers or with literals.

use std::fmt;

use super::CqlValue;
use super::names::{quote, quote_all};

/// A column and the value that it takes.
pub(crate) type Assignment = (String, CqlValue);

/// `a = ?`, or `(a, b) < (?, ?)`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Relation {
    pub(crate) terms: Vec<Assignment>,
    pub(crate) operator: &'static str,
    pub(crate) is_tuple: bool,
}

impl Relation {
    pub(crate) fn new(column: &str, operator: &'static str, value: CqlValue) -> Self {
        Self { terms: vec![(column.to_owned(), value)], operator, is_tuple: false }
    }

    pub(crate) fn equal((column, value): Assignment) -> Self {
        Self { terms: vec![(column, value)], operator: "=", is_tuple: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Select {
    /// Already quoted, as one may be a function call.
    pub(crate) selectors: Vec<String>,
    /// Each column, and whether it descends.
    pub(crate) order: Vec<(String, bool)>,
    pub(crate) limit: Option<i32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verb {
    Select(Select),
    Insert {
        values: Vec<Assignment>,
        if_not_exists: bool,
    },
    Update(Vec<Assignment>),
    /// An update of counters.
    Add(Vec<Assignment>),
    Delete,
}

/// A statement about one table of the current keyspace. It displays with its values as literals.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub(crate) table: String,
    pub(crate) verb: Verb,
    pub(crate) ttl: Option<CqlValue>,
    /// In microseconds. Without one, the server takes its own time.
    pub(crate) timestamp: Option<CqlValue>,
    /// The `WHERE` clause.
    pub(crate) relations: Vec<Relation>,
    /// The `IF` clause.
    pub(crate) conditions: Vec<Relation>,
}

/// Writes each value as a literal, or as a marker while collecting it.
struct Writer<'a> {
    bound: Option<Vec<&'a CqlValue>>,
}

impl<'a> Writer<'a> {
    fn value(&mut self, value: &'a CqlValue) -> String {
        let Some(bound) = &mut self.bound else { return value.to_string() };
        bound.push(value);
        "?".to_owned()
    }

    fn values(&mut self, terms: &[&'a Assignment]) -> String {
        terms.iter().map(|(_, value)| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    /// An unset value has no literal, so its column is left out.
    fn written(&self, assignments: &'a [Assignment]) -> Vec<&'a Assignment> {
        assignments.iter().filter(|(_, value)| self.bound.is_some() || *value != CqlValue::Unset).collect()
    }

    fn clause(&mut self, keyword: &str, relations: &'a [Relation]) -> String {
        let mut text = String::new();
        for (at, Relation { terms, operator, is_tuple }) in relations.iter().enumerate() {
            let (columns, values) = (columns(terms), self.values(&terms.iter().collect::<Vec<_>>()));
            let (open, close) = if *is_tuple { ("(", ")") } else { ("", "") };
            let keyword = if at == 0 { keyword } else { "AND" };
            text += &format!(" {keyword} {open}{columns}{close} {operator} {open}{values}{close}");
        }
        text
    }

    fn using(&mut self, Statement { ttl, timestamp, .. }: &'a Statement) -> String {
        let options = [("TTL", ttl), ("TIMESTAMP", timestamp)].into_iter();
        let options = options.filter_map(|(name, value)| Some(format!("{name} {}", self.value(value.as_ref()?))));
        let options: Vec<String> = options.collect();
        if options.is_empty() { String::new() } else { format!(" USING {}", options.join(" AND ")) }
    }

    fn statement(&mut self, statement: &'a Statement) -> String {
        let Statement { table, verb, relations, conditions, .. } = statement;
        let table = quote(table);
        let head = match verb {
            Verb::Select(select) => format!("SELECT {} FROM {table}", select.selectors.join(", ")),
            Verb::Insert { values, if_not_exists } => {
                let written = self.written(values);
                let (columns, values) = (columns(written.iter().copied()), self.values(&written));
                let guard = if *if_not_exists { " IF NOT EXISTS" } else { "" };
                format!("INSERT INTO {table} ({columns}) VALUES ({values}){guard}{}", self.using(statement))
            }
            Verb::Update(values) | Verb::Add(values) => {
                let using = self.using(statement);
                let assignments = self.written(values).into_iter().map(|(column, value)| match verb {
                    Verb::Add(_) => format!("{0} = {0} + {1}", quote(column), self.value(value)),
                    _ => format!("{} = {}", quote(column), self.value(value)),
                });
                format!("UPDATE {table}{using} SET {}", assignments.collect::<Vec<_>>().join(", "))
            }
            Verb::Delete => format!("DELETE FROM {table}{}", self.using(statement)),
        };
        let mut text = head + &self.clause("WHERE", relations) + &self.clause("IF", conditions);
        if let Verb::Select(Select { order, .. }) = verb {
            for (at, (column, descending)) in order.iter().enumerate() {
                let (lead, way) = (if at == 0 { " ORDER BY" } else { "," }, if *descending { "DESC" } else { "ASC" });
                text += &format!("{lead} {} {way}", quote(column));
            }
        }
        text
    }
}

fn columns<'a>(terms: impl IntoIterator<Item = &'a Assignment>) -> String {
    quote_all(terms.into_iter().map(|(column, _)| column.as_str()))
}

impl Statement {
    pub(crate) fn new(table: &str, verb: Verb, relations: Vec<Relation>) -> Self {
        Self { table: table.to_owned(), verb, ttl: None, timestamp: None, relations, conditions: Vec::new() }
    }

    /// The text to prepare, which holds no value, and the value of each of its markers.
    pub fn prepared(&self) -> (String, Vec<CqlValue>) {
        let mut writer = Writer { bound: Some(Vec::new()) };
        let mut text = writer.statement(self);
        let mut values: Vec<CqlValue> = writer.bound.into_iter().flatten().cloned().collect();
        if let Some(limit) = self.limit() {
            text += " LIMIT ?";
            values.push(CqlValue::Integer(limit.into()));
        }
        (text, values)
    }

    pub(crate) fn limit(&self) -> Option<i32> {
        if let Verb::Select(select) = &self.verb { select.limit } else { None }
    }

    pub(crate) fn is_conditional(&self) -> bool {
        !self.conditions.is_empty() || matches!(self.verb, Verb::Insert { if_not_exists: true, .. })
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Writer { bound: None }.statement(self))?;
        self.limit().map_or(Ok(()), |limit| write!(f, " LIMIT {limit}"))
    }
}
