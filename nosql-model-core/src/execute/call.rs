//! What a caller gives a read or write, and what comes back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::cursor::Cursor;
use crate::model::value::Value;

/// The inputs of one call. Values are [fitted](Value::fit) to their types, so text will do for a uuid or time.
///
/// ```
/// use nosql_model_core::call::Call;
///
/// let place_order = Call::new()
///     .value("id", 7)
///     .value("customer.id", 1)
///     .also("lines", Call::new().value("number", 1).value("sku", "A-1"));
/// assert_eq!(place_order.also["lines"].len(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The `:parameters` of `where` and `require`, without their colons. An absent one matches nothing.
    /// An `also` entry's `require` looks here first, then in the enclosing call.
    pub parameters: BTreeMap<String, Value>,
    /// A write's key, new values and increments, by path: `status`, `customer.id`. A link gives the key at its
    /// near end, and the other under the relationship's name: `slug` and `tags.name`. An insert may leave out
    /// what is optional.
    pub values: BTreeMap<String, Value>,
    /// The entries of each `also` action, by its [label](crate::model::Action::label).
    ///
    /// - An insert has an entry per new record. The key of the record that it hangs from (`order.id`) may be left
    ///   out when the route reaches only one; one that the route doesn't reach is a bad call.
    /// - A link or unlink has an entry per pair, with values as for a main one; the near key may be left out likewise.
    /// - An update or delete applies to every record that its route reaches and its `where` admits, each once. It
    ///   takes values and parameters from the entry that has that record's key, or else from the entry with no key.
    pub also: BTreeMap<String, Vec<Call>>,
    /// Where the last page of a paged read ended.
    pub cursor: Option<Cursor>,
}

impl Call {
    /// A call with no inputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a `:parameter`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Sets a key part, a new value or an increment.
    pub fn value(mut self, path: impl Into<String>, value: impl Into<Value>) -> Self {
        self.values.insert(path.into(), value.into());
        self
    }

    /// Adds an entry to an `also` action.
    pub fn also(mut self, label: impl Into<String>, entry: Call) -> Self {
        self.also.entry(label.into()).or_default().push(entry);
        self
    }

    /// Adds these entries to an `also` action.
    pub fn also_each(mut self, label: impl Into<String>, entries: impl IntoIterator<Item = Call>) -> Self {
        self.also.entry(label.into()).or_default().extend(entries);
        self
    }

    /// Asks for the page after `cursor`, or with `None` for the first.
    pub fn after(mut self, cursor: impl Into<Option<Cursor>>) -> Self {
        self.cursor = cursor.into();
        self
    }
}

/// On one line, as `{:customer = 7, total = "9.50"}`.
impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parameters = self.parameters.iter().map(|(name, value)| format!(":{name} = {}", value.to_json()));
        let values = self.values.iter().map(|(name, value)| format!("{name} = {}", value.to_json()));
        let also = self.also.iter().map(|(label, entries)| {
            format!("{label}: [{}]", entries.iter().map(Call::to_string).collect::<Vec<_>>().join(", "))
        });
        write!(f, "{{{}}}", parameters.chain(values).chain(also).collect::<Vec<_>>().join(", "))
    }
}

/// One row of a result, by selected path, `group_by` term, aggregate name or included route.
///
/// Absent values are [`Value::Null`]. An include is a [`Value::List`] of [`Value::Map`]s, also when it aggregates.
pub type Record = BTreeMap<String, Value>;

/// The result of a read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page<R = Record> {
    /// The rows, in order.
    pub records: Vec<R>,
    /// Set when a paged read filled its page. The next page may be empty.
    pub next: Option<Cursor>,
}

/// How a write ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[must_use = "a write that was not applied is no error"]
#[non_exhaustive]
pub enum Outcome {
    /// It was applied. Linking a pair that is there, or unlinking one that is not, counts as applied.
    Applied,
    /// No record matched an update or delete, so nothing changed.
    NoMatch,
    /// A `require` did not hold, so nothing changed.
    RequirementFailed,
    /// A new record's key or a unique value is taken, so nothing changed.
    Duplicate,
    /// The owner of a new record, or an end of a new link, is not there, so nothing changed.
    MissingParent,
}
