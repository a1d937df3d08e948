//! What a caller gives a read or write, and what comes back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::cursor::Cursor;
use crate::model::value::Value;
use crate::model::{Change, Write};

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
    /// The `:parameters` of `where` and `require`, without their colons. An absent one matches nothing,
    /// and turns off an `optional_where`.
    /// An `also` entry's `require` looks here first, then in the enclosing call.
    pub parameters: BTreeMap<String, Value>,
    /// A write's key, new values and increments, by path: `status`, `customer.id`. A link gives the key at its
    /// near end, and the other under the relationship's name: `slug` and `tags.name`. An insert may leave out
    /// what is optional or has a default, and an update what it `may_set`.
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

    /// Gives the value of a path that the write `may_set`, if there is one.
    pub fn maybe(self, path: impl Into<String>, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.value(path, value),
            None => self,
        }
    }

    /// Gives the elements, or a map's entries, that an `add` adds to a field.
    pub fn adding(self, field: &str, elements: impl Into<Value>) -> Self {
        self.value(format!("add {field}"), elements)
    }

    /// Gives the list of elements, or of a map's keys, that a `remove` takes from a field.
    pub fn removing(self, field: &str, elements: impl Into<Value>) -> Self {
        self.value(format!("remove {field}"), elements)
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

/// What a write did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a write that was not applied is no error"]
#[non_exhaustive]
pub struct Receipt<R = Record> {
    /// How it ended.
    pub outcome: Outcome,
    /// How many records its main action changed. A blind write, a link and an unlink don't learn that.
    pub count: Option<usize>,
    /// What its main action is `returning` of each of them; with a `limit`, in their order.
    pub records: Vec<R>,
    /// Likewise for each `also` action that has a `returning`, by its label.
    pub also: BTreeMap<String, Vec<Record>>,
}

impl Receipt {
    /// The receipt of `write`, given for each action the records that it has changed, with their returned values.
    #[doc(hidden)]
    pub fn new(write: &Write, outcome: Outcome, changed: Vec<Vec<Record>>) -> Self {
        let mut changed = changed.into_iter().filter(|_| outcome == Outcome::Applied);
        let (main, mut records) = (&write.action, changed.next().unwrap_or_default());
        let count =
            (!main.blind && !matches!(main.change, Change::Link(_) | Change::Unlink(_))).then_some(records.len());
        records.retain(|_| !main.returning.is_empty());
        let also = write.also.iter().map(|action| (action, changed.next().unwrap_or_default()));
        let also = also
            .filter(|(action, _)| !action.returning.is_empty())
            .map(|(action, records)| (action.label.clone(), records))
            .collect();
        Self { outcome, count, records, also }
    }

    /// Whether both tell the same of `write`, where the order of records is open.
    #[doc(hidden)]
    pub fn agrees_with(&self, other: &Self, write: &Write) -> bool {
        let [a, b] = [self, other].map(|receipt| {
            let mut receipt = receipt.clone();
            let main = Some(&mut receipt.records).filter(|_| write.action.limit.is_none());
            receipt.also.values_mut().chain(main).for_each(|records| records.sort());
            receipt
        });
        a == b
    }
}

impl<R> Receipt<R> {
    pub(crate) fn map<T, E>(self, convert: impl FnMut(R) -> Result<T, E>) -> Result<Receipt<T>, E> {
        let Self { outcome, count, records, also } = self;
        Ok(Receipt { outcome, count, records: records.into_iter().map(convert).collect::<Result<_, _>>()?, also })
    }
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
