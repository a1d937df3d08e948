//! SQL statements as reads and writes.

mod assignments;
mod changes;
mod conditions;
mod plain;
mod scope;
mod select;

use std::collections::BTreeMap;

use sqlparser::ast::{SetExpr, Statement};
use sqlparser::dialect::{Dialect, GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;

use super::lexer::Script;
use super::mapping::Mapping;
use super::names::{self, Names};
use super::yaml::{self, Pattern};
use super::{ImportError, Note, Sql, starters};
use crate::model::{Duration, Rate};

const GUESSED_PERIOD: Duration = Duration::from_seconds(86_400.0);
/// A longer statement is no access pattern, and its tree would take a deep stack.
const LONGEST_STATEMENT: usize = 4000;
/// A model holds as many reads and writes, and `pg_stat_statements` keeps half as many.
const MOST_STATEMENTS: usize = 10_000;
/// As much of a statement as its comment shows.
const SHOWN_LETTERS: usize = 200;
/// How far down a CSV's header is looked for.
const TITLE_LINES: usize = 10;
/// Statements that touch no record.
const IDLE: [&str; 10] =
    ["begin", "commit", "rollback", "start", "set", "show", "savepoint", "release", "deallocate", "discard"];

/// Why a statement is skipped.
type Skip = String;
type Keys = Vec<(&'static str, String)>;

/// A statement in a model's words.
struct Translated {
    name: String,
    is_read: bool,
    keys: Keys,
    /// What it says less exactly than the statement.
    losses: Vec<String>,
}

#[derive(Clone, Debug)]
struct Entry {
    text: String,
    line: usize,
    name: Option<String>,
    rate: Option<Rate>,
    calls: Option<f64>,
}

/// An application's statements.
#[derive(Clone, Debug)]
pub struct Workload {
    file: Sql,
    entries: Vec<Entry>,
    period: Option<Duration>,
}

impl Workload {
    /// SQL statements, or a CSV export of `pg_stat_statements` with the columns `query` and `calls`.
    ///
    /// Comments before a statement may say `-- name: order_history` and `-- rate: 500/s`.
    pub fn new(sql: &Sql) -> Result<Self, ImportError> {
        let header = sql.text.lines().take(TITLE_LINES).enumerate().find_map(|(above, line)| {
            let is_named = |column: &str, name: &str| column.trim().trim_matches('"').eq_ignore_ascii_case(name);
            let has = |delimiter: char, name: &str| line.split(delimiter).any(|column| is_named(column, name));
            let is_sql = line.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("select"));
            let delimiter =
                [',', ';', '\t'].into_iter().find(|delimiter| has(*delimiter, "query") && has(*delimiter, "calls"));
            Some((above, delimiter.filter(|_| !is_sql)? as u8))
        });
        let entries = match header {
            Some((above, delimiter)) => counted(sql, above, delimiter)?,
            None => listed(sql)?,
        };
        if entries.is_empty() {
            return Err(ImportError::Syntax(sql.note(1, "there is no statement")));
        }
        if let Some(entry) = entries.get(MOST_STATEMENTS) {
            return Err(sql.too_many(entry.line, MOST_STATEMENTS, "statements"));
        }
        Ok(Self { file: Sql::new(&sql.name, ""), entries, period: None })
    }

    /// The time in which the calls were counted. A day is guessed.
    pub fn counted_over(self, period: Duration) -> Self {
        Self { period: Some(period), ..self }
    }

    pub(super) fn patterns(&self, mapping: &Mapping<'_>, notes: &mut Vec<Note>) -> Vec<Pattern> {
        let mut found: Vec<(Translated, &Entry, Option<f64>)> = Vec::new();
        let mut first_with = BTreeMap::new();
        for entry in &self.entries {
            let verb = entry.text.split_whitespace().next().unwrap_or_default().trim_end_matches(';').to_lowercase();
            if IDLE.contains(&verb.as_str()) {
                continue;
            }
            let seconds = self.period.unwrap_or(GUESSED_PERIOD).seconds().max(1.0);
            let rate = entry.rate.map(Rate::get).or(entry.calls.map(|calls| calls / seconds));
            match translate(mapping, &plain::spelled(&entry.text)) {
                Err(why) => notes.push(self.file.note(entry.line, format!("skipped a statement: {why}"))),
                Ok(translated) => {
                    notes.extend(translated.losses.iter().map(|loss| self.file.note(entry.line, loss)));
                    let first = *first_with.entry(translated.keys.clone()).or_insert(found.len());
                    match found.get_mut(first).filter(|_| entry.name.is_none()) {
                        Some((.., held)) => *held = held.iter().chain(&rate).copied().reduce(|a, b| a + b),
                        None => found.push((translated, entry, rate)),
                    }
                }
            }
        }
        let mut taken = Names::default();
        let pattern = |(Translated { name, is_read, mut keys, .. }, entry, rate): (Translated, &Entry, Option<f64>)| {
            keys.push((
                "rate",
                rate.map_or_else(|| guessed_rate(mapping, &keys), |rate| Rate::per_second(rate).to_string()),
            ));
            let guess = match (rate, entry.rate, self.period) {
                (None, ..) => Some("Its rate is a guess"),
                (_, None, None) => Some("Its rate is a guess: the calls are taken as one day's"),
                _ => None,
            };
            keys.extend(guess.map(|guess| ("about", yaml::text(guess))));
            let sql = Vec::from_iter(entry.text.split_whitespace()).join(" ").chars().take(SHOWN_LETTERS).collect();
            let name = taken.claim(&[names::snake(entry.name.as_ref().unwrap_or(&name))]);
            Pattern {
                name,
                is_read,
                body: yaml::map(keys),
                origin: Some(self.file.note(entry.line, "")),
                sql: Some(sql),
            }
        };
        found.into_iter().map(pattern).collect()
    }
}

/// A rate under which a table keeps about its size, and a read of all of it is a report.
fn guessed_rate(mapping: &Mapping<'_>, keys: &Keys) -> String {
    let value = |wanted: &str| keys.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value);
    let changed = ["insert", "upsert", "delete", "update", "link", "unlink"].into_iter().find_map(value);
    let table = changed
        .and_then(|name| mapping.tables.iter().find(|it| name.trim_matches('"').split('.').next() == Some(&it.name)));
    match table {
        Some(table) => starters::write_rate(table),
        None if value("where").or(value("limit")).is_none() => "1/day".to_owned(),
        None => starters::READ_RATE.to_owned(),
    }
}

fn listed(sql: &Sql) -> Result<Vec<Entry>, ImportError> {
    let (mut script, mut entries) = (Script::new(sql), Vec::new());
    while let Some(statement) = script.next_statement()?.filter(|_| entries.len() <= MOST_STATEMENTS) {
        let line = statement.tokens[0].line;
        let said = |key: &str| {
            let mut comments =
                statement.lead.lines().filter_map(|line| line.trim().strip_prefix("--")?.split_once(':'));
            comments.rfind(|(held, _)| held.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
        };
        let rate = said("rate").map(str::parse::<Rate>).transpose();
        let rate = rate.map_err(|error| {
            ImportError::Syntax(sql.note(line, format!("this statement's rate is unusable: {error}")))
        })?;
        let name = said("name").and_then(|name| name.split_whitespace().next()).map(str::to_owned);
        entries.push(Entry { text: statement.text.to_owned(), line, name, rate, calls: None });
    }
    Ok(entries)
}

/// The rows of a CSV whose header has so many lines `above` it.
fn counted(sql: &Sql, above: usize, delimiter: u8) -> Result<Vec<Entry>, ImportError> {
    let text = sql.text.splitn(above + 1, '\n').last().unwrap_or_default();
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes());
    let line = |position: Option<&csv::Position>| above + position.map_or(1, |position| position.line() as usize);
    let unreadable = |error: csv::Error| ImportError::Syntax(sql.note(line(error.position()), error.to_string()));
    let (header, mut entries) = (reader.headers().map_err(unreadable)?.clone(), Vec::new());
    for record in reader.records() {
        let record = record.map_err(unreadable)?;
        if entries.len() > MOST_STATEMENTS {
            break;
        }
        if record.iter().all(str::is_empty) {
            continue;
        }
        let line = line(record.position());
        let refuse = |problem: String| ImportError::Syntax(sql.note(line, problem));
        if record.len() != header.len() {
            return Err(refuse(format!("the row has {} cells, and the header {}", record.len(), header.len())));
        }
        let cell = |name: &str| {
            header.iter().zip(&record).find(|(held, _)| held.eq_ignore_ascii_case(name)).unwrap_or_default().1
        };
        let calls = count(cell("calls")).ok_or_else(|| refuse(format!("`{}` is no count of calls", cell("calls"))))?;
        entries.push(Entry { text: cell("query").to_owned(), line, name: None, rate: None, calls: Some(calls) });
    }
    Ok(entries)
}

/// A whole number as a spreadsheet saves one. `1.000` is not, as it may be a thousand.
fn count(text: &str) -> Option<f64> {
    let text = text.strip_suffix(".0").unwrap_or(text);
    let is_plain = !text.contains('.') || text.contains(['e', 'E']);
    text.parse().ok().filter(|count: &f64| is_plain && *count >= 0.0 && count.fract() == 0.0)
}

/// The `WHERE` of a partial index on a table, as a model's conditions.
pub(super) fn constant_conditions(mapping: &Mapping<'_>, table: usize, filter: &str) -> Result<Vec<String>, Skip> {
    if filter.len() > LONGEST_STATEMENT || mapping.tables[table].is_junction {
        return Err("its condition is too long, or is on pairs".to_owned());
    }
    let parser = Parser::new(&GenericDialect).try_with_sql(filter);
    let filter = parser.and_then(|mut parser| parser.parse_expr()).map_err(|error| error.to_string())?;
    let scope = scope::Scope::of_table(mapping, table, &filter);
    Ok(conditions::Conditions::new(&scope, &[Vec::new()])?.all)
}

fn translate(mapping: &Mapping<'_>, text: &str) -> Result<Translated, Skip> {
    if text.len() > LONGEST_STATEMENT {
        return Err(format!("it is longer than {LONGEST_STATEMENT} bytes"));
    }
    let dialects: [&dyn Dialect; 5] =
        [&PostgreSqlDialect {}, &MySqlDialect {}, &SQLiteDialect {}, &MsSqlDialect {}, &GenericDialect];
    let mut reasons = Vec::new();
    for dialect in dialects {
        let translated = match Parser::parse_sql(dialect, text).as_deref() {
            Ok([Statement::Query(query)]) => match (&*query.body, &query.with) {
                (SetExpr::Update(Statement::Update(update)), with) => changes::update(mapping, update, with.as_ref()),
                (SetExpr::Delete(Statement::Delete(delete)), with) => changes::delete(mapping, delete, with.as_ref()),
                _ => select::read(mapping, query),
            },
            Ok([Statement::Insert(insert)]) => changes::insert(mapping, insert),
            Ok([Statement::Update(update)]) => changes::update(mapping, update, None),
            Ok([Statement::Delete(delete)]) => changes::delete(mapping, delete, None),
            Ok(_) => Err("it is no SELECT, INSERT, UPDATE or DELETE".to_owned()),
            Err(error) => {
                reasons.push((true, error.to_string()));
                continue;
            }
        };
        // Another dialect may read a quoted name or a parameter differently.
        match translated {
            Ok(translated) => return Ok(translated),
            Err(why) => reasons.push((false, why)),
        }
    }
    Err(reasons.into_iter().min_by_key(|(is_unparsed, _)| *is_unparsed).unwrap_or_default().1)
}
