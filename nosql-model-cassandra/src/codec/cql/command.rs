//! What a driver sends as one request, and what it gets back.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::{CqlValue, Statement, Verb};

/// How many replicas must answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ConsistencyLevel {
    /// One in the local data centre: an eventual read.
    LocalOne,
    /// Most in the local data centre: a write, or a strong read.
    LocalQuorum,
}

/// What made a lightweight transaction fail, though the row counts as absent.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// The stored row has no value in this column, its schema version.
    Unversioned(String),
    /// The stored row's time in this column is at most this, so it has expired.
    Expired(String, CqlValue),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fallback {
    pub(crate) obstacle: Obstacle,
    pub(crate) statement: Statement,
}

/// One statement, or a logged batch. A lightweight transaction runs at `LOCAL_SERIAL`.
///
/// A driver fetches every page of its result, and then sends its [follow-up](Command::follow_up), if any. It must
/// leave write timestamps to the server: a lightweight transaction always takes the server's, and would lose to an
/// earlier plain write that a client stamped with a finer or faster clock.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub(crate) statements: Vec<Statement>,
    pub(crate) consistency: ConsistencyLevel,
    pub(crate) fallbacks: Vec<Fallback>,
    /// The column that a select's rows must have in order to count.
    pub(crate) version: Option<String>,
    /// For an insert under a guard, the columns that no later write changes.
    pub(crate) fixed: Vec<String>,
}

/// All rows of a command's result; none for a plain write.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// The columns' names.
    pub columns: Vec<String>,
    /// A value for each column.
    pub rows: Vec<Vec<CqlValue>>,
    pub(crate) is_uncertain: bool,
}

impl Response {
    /// A result with these columns and rows.
    pub fn new(columns: Vec<String>, rows: Vec<Vec<CqlValue>>) -> Self {
        Self { columns, rows, is_uncertain: false }
    }

    pub(crate) fn cell<'r>(&self, row: &'r [CqlValue], column: &str) -> Option<&'r CqlValue> {
        row.get(self.columns.iter().position(|name| name == column)?)
    }

    fn has(&self, row: &[CqlValue], column: &str) -> bool {
        self.cell(row, column).is_some_and(|value| *value != CqlValue::Null)
    }

    /// The stored row that a lightweight transaction returns when it doesn't apply.
    pub(crate) fn refusal(&self) -> Option<&[CqlValue]> {
        self.rows
            .first()
            .map(Vec::as_slice)
            .filter(|row| self.cell(row, "[applied]") == Some(&CqlValue::Boolean(false)))
    }
}

impl Command {
    pub(crate) fn new(statements: Vec<Statement>, consistency: ConsistencyLevel) -> Self {
        Self { statements, consistency, fallbacks: Vec::new(), version: None, fixed: Vec::new() }
    }

    /// Its statements. More than one are a logged batch.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// How many replicas must answer.
    pub fn consistency(&self) -> ConsistencyLevel {
        self.consistency
    }

    /// Whether it can be sent again when its outcome is unknown.
    pub fn is_idempotent(&self) -> bool {
        self.statements.iter().all(|statement| !statement.is_conditional() && !matches!(statement.verb, Verb::Add(_)))
    }

    /// Whether it is a lightweight transaction.
    pub fn is_conditional(&self) -> bool {
        self.statements.iter().any(Statement::is_conditional)
    }

    /// What a lightweight transaction came to, if it timed out and `response` is that of sending it again. The second
    /// one finishes or overrules the first, but a refusal may be the work of the first.
    pub fn after_timeout(&self, response: Response) -> Response {
        let Some(stored) = response.refusal() else { return response };
        if let [Statement { verb: Verb::Insert { values, .. }, .. }] = &self.statements[..] {
            let is_ours = |(name, value): &&(String, CqlValue)| {
                response.cell(stored, name) == Some(if *value == CqlValue::Unset { &CqlValue::Null } else { value })
            };
            let differing: Vec<_> = values.iter().filter(|cell| !is_ours(cell)).collect();
            if differing.is_empty() {
                return Response::default();
            }
            if differing.iter().any(|(name, _)| self.fixed.contains(name)) {
                return response;
            }
        }
        Response { is_uncertain: true, ..Response::default() }
    }

    /// The command whose response replaces this one's, where what is left of an absent row got in the way.
    pub fn follow_up(&self, response: &Response) -> Option<Command> {
        match response.refusal() {
            Some(stored) => self.fall_back(response, stored),
            None => self.widen(response),
        }
    }

    fn fall_back(&self, response: &Response, stored: &[CqlValue]) -> Option<Command> {
        let at = self.fallbacks.iter().position(|fallback| match &fallback.obstacle {
            Obstacle::Unversioned(column) => !response.has(stored, column),
            Obstacle::Expired(column, latest) => match (response.cell(stored, column), latest) {
                (Some(CqlValue::Timestamp(time)), CqlValue::Timestamp(latest)) => time <= latest,
                (Some(CqlValue::Date(day)), CqlValue::Date(latest)) => day <= latest,
                _ => false,
            },
        })?;
        let mut next = self.clone();
        next.statements = vec![next.fallbacks.remove(at).statement];
        Some(next)
    }

    /// Asks for more where rows with no version used up the whole limit.
    fn widen(&self, response: &Response) -> Option<Command> {
        const GROWTH: i32 = 16;
        let (version, limit) = (self.version.as_ref()?, self.statements.first()?.limit()?);
        let is_full = usize::try_from(limit).is_ok_and(|limit| response.rows.len() >= limit);
        if !is_full || response.rows.iter().any(|row| response.has(row, version)) {
            return None;
        }
        let mut next = self.clone();
        if let Verb::Select(select) = &mut next.statements.first_mut()?.verb {
            select.limit = limit.checked_mul(GROWTH);
        }
        Some(next)
    }
}

/// The command as cqlsh takes it, without the last semicolon.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [statement] = &self.statements[..] {
            return write!(f, "{statement}");
        }
        f.write_str("BEGIN BATCH ")?;
        self.statements.iter().try_for_each(|statement| write!(f, "{statement}; "))?;
        f.write_str("APPLY BATCH")
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_conditional = self.is_conditional();
        let fallbacks: Vec<String> = self.fallbacks.iter().map(|fallback| fallback.statement.to_string()).collect();
        let fields = 2 + usize::from(is_conditional) + usize::from(!fallbacks.is_empty());
        let mut command = serializer.serialize_struct("Command", fields)?;
        command.serialize_field("cql", &self.to_string())?;
        command.serialize_field("consistency", &self.consistency)?;
        if is_conditional {
            command.serialize_field("serial_consistency", "LOCAL_SERIAL")?;
        }
        if !fallbacks.is_empty() {
            command.serialize_field("fallbacks", &fallbacks)?;
        }
        command.end()
    }
}
