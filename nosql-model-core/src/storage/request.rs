//! What the executor asks of a store, and what it gets back.
//!
//! A backend must honour every request that its [capabilities](crate::backend::Capabilities) allow, for any values:
//! absent or empty key parts, separators, extreme numbers. It may return rows that have expired; core drops them.
//! A later kind of request, edit or guard comes with a capability, so a backend is sent only those that it knows.

use std::ops::Bound;

use serde::{Deserialize, Serialize};

pub use super::join::{Children, JoinReply, JoinRequest, Joined, Joins};
pub use super::modification::{Clears, Elements, Modification, Modifications, Pick, Picked};
use super::structure::{Row, Shape, StructureId};
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Consistency};

/// One logical request. The requests of a round don't depend on each other.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Request {
    /// Rows by their whole keys. Never asked of an index.
    Get {
        /// What is read.
        fetch: Fetch,
        /// Distinct keys, at least one, and any number.
        keys: Vec<Vec<Value>>,
    },
    /// Runs of rows in the order of the sort key. Only asked of an index, or a structure with a sort key.
    Range {
        /// What is read.
        fetch: Fetch,
        /// The runs, at least one, each answered on its own. They may overlap.
        slices: Vec<Slice>,
        /// Whether to go against the stored order.
        reverse: bool,
        /// The most rows wanted from each slice.
        limit: Option<usize>,
    },
    /// The number of rows in each slice, none of which has a `start`. Never asked where rows expire.
    Count {
        /// What is counted; it names no column.
        fetch: Fetch,
        /// The runs.
        slices: Vec<Slice>,
    },
    /// Every row, in any order. Never asked of an index.
    Scan(Fetch),
    /// Changes to distinct rows.
    Commit {
        /// The changes; at least one.
        mutations: Vec<Mutation>,
        /// If set, all apply or none does, within what [`Transactions`](crate::backend::Transactions) promises and
        /// the limits on atomic rows and bytes. If not, there may be any number, and only a lone one has a guard.
        atomic: bool,
    },
    /// A write that needs no read first. Only asked within the engine's [`Modifications`].
    Modify(Box<Modification>),
    /// A get or range that brings other structures' rows along. Only asked within the engine's [`Joins`].
    Join(Box<JoinRequest>),
}

impl Request {
    /// What it reads, if it only reads: its own structure first, and then those that are joined to it.
    pub fn fetches(&self) -> Vec<&Fetch> {
        match self {
            Self::Get { fetch, .. } | Self::Range { fetch, .. } | Self::Count { fetch, .. } | Self::Scan(fetch) => {
                vec![fetch]
            }
            Self::Join(join) => {
                [join.root.fetches(), join.joined.iter().map(|joined| &joined.fetch).collect()].concat()
            }
            Self::Commit { .. } | Self::Modify(_) => Vec::new(),
        }
    }

    /// The changes that it asks for; none if it only reads.
    pub fn mutations(&self) -> &[Mutation] {
        match self {
            Self::Commit { mutations, .. } => mutations,
            Self::Modify(modification) => std::slice::from_ref(&modification.mutation),
            _ => &[],
        }
    }
}

/// What to read of which structure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fetch {
    /// The structure.
    pub structure: StructureId,
    /// The columns wanted, ascending. They include the whole sort key. Others may come back as [`Value::Null`].
    pub columns: Vec<usize>,
    /// Whether the read must see every acknowledged write.
    pub consistency: Consistency,
}

impl Fetch {
    /// A read of these columns.
    pub fn new(structure: StructureId, columns: Vec<usize>, consistency: Consistency) -> Self {
        Self { structure, columns, consistency }
    }
}

/// A run of rows in one partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Slice {
    /// The whole partition key.
    pub partition: Vec<Value>,
    /// The values of the first sort columns, possibly all of them.
    pub prefix: Vec<Value>,
    /// The least value of the next sort column, whichever way it is stored. `Unbounded` admits an absent value;
    /// `Excluded(Null)` is the only bound with one, and is only given for a nullable column.
    pub low: Bound<Value>,
    /// Its greatest value, which is never below `low`.
    pub high: Bound<Value>,
    /// Where to resume, in the direction of travel.
    pub start: Option<Start>,
    /// For a whole [set](crate::structure::Form::Set): the other sets that a row's sort key has to be in, each with its
    /// partition key. Empty unless the engine has [intersections](crate::backend::Capabilities::intersections).
    pub within: Vec<(StructureId, Vec<Value>)>,
}

/// A position within a [`Slice`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Start {
    /// Values for one or more sort columns after the slice's prefix. The first is within the slice's bounds.
    pub values: Vec<Value>,
    /// Whether rows that begin with these values are wanted, or only those beyond.
    pub inclusive: bool,
}

impl Start {
    /// The position at these values, or just beyond them.
    pub fn new(values: Vec<Value>, inclusive: bool) -> Self {
        Self { values, inclusive }
    }
}

impl Slice {
    /// All rows of a partition whose sort keys begin with `prefix`.
    pub fn new(partition: Vec<Value>, prefix: Vec<Value>) -> Self {
        Self { partition, prefix, low: Bound::Unbounded, high: Bound::Unbounded, start: None, within: Vec::new() }
    }

    /// All rows whose keys begin with `values`, which hold the whole partition key.
    pub fn under(shape: &Shape, values: &[Value]) -> Self {
        let (partition, prefix) = values.split_at(shape.partition_len.min(values.len()));
        Self::new(partition.to_vec(), prefix.to_vec())
    }

    /// The same rows as slices with no `start`, in the direction of travel: for engines that can't seek by tuple.
    pub fn without_start(&self, shape: &Shape, reverse: bool) -> Vec<Slice> {
        let Some(start) = &self.start else { return vec![self.clone()] };
        let piece = |(depth, value): (usize, &Value)| {
            let prefix = [&self.prefix[..], &start.values[..depth]].concat();
            let (column, descending) = (shape.sort_key().get(prefix.len())?, shape.descending.get(prefix.len())?);
            let mut piece = Slice::new(self.partition.clone(), prefix);
            if depth == 0 {
                (piece.low, piece.high) = (self.low.clone(), self.high.clone());
            }
            let inclusive = start.inclusive && depth + 1 == start.values.len();
            let bound = if inclusive { Bound::Included(value.clone()) } else { Bound::Excluded(value.clone()) };
            match (*descending == reverse, value.is_null(), inclusive) {
                (true, true, true) => {}
                (true, ..) => piece.low = bound,
                (false, true, false) => return None,
                (false, true, true) => {
                    piece.prefix.push(Value::Null);
                    (piece.low, piece.high) = (Bound::Unbounded, Bound::Unbounded);
                }
                (false, false, _) => piece.high = bound,
            }
            (!piece.is_empty() && (column.nullable || !value.is_null())).then_some(piece)
        };
        start.values.iter().enumerate().rev().filter_map(piece).collect()
    }

    /// Whether the bounds leave no value between them.
    pub(crate) fn is_empty(&self) -> bool {
        match (&self.low, &self.high) {
            (Bound::Included(low), Bound::Included(high)) => low > high,
            (Bound::Included(low) | Bound::Excluded(low), Bound::Included(high) | Bound::Excluded(high)) => low >= high,
            _ => false,
        }
    }

    /// Whether a row with this sort key is wanted.
    pub fn admits(&self, shape: &Shape, sort_key: &[Value], reverse: bool) -> bool {
        use std::ops::RangeBounds;
        let within = |value| (self.low.as_ref(), self.high.as_ref()).contains(value);
        let started = |start: &Start| {
            let order = shape.compare_sort_keys(sort_key, &[&self.prefix[..], &start.values].concat());
            if order.is_eq() { start.inclusive } else { order.is_gt() != reverse }
        };
        sort_key.starts_with(&self.prefix)
            && sort_key.get(self.prefix.len()).is_none_or(within)
            && self.start.as_ref().is_none_or(started)
    }
}

/// A change to one row of a structure that is no index.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mutation {
    /// The structure.
    pub structure: StructureId,
    /// A value for each column. The key always counts; unless this is a delete, so do the expiry columns.
    /// [`Edit`] says which others do. One that no write changes has its stored value, or is absent if that is unknown.
    pub row: Row,
    /// What happens to the row.
    pub edit: Edit,
    /// What must hold of the stored row.
    pub guard: Guard,
    /// What else must hold of it, beside a [`Guard::Matches`]. Empty unless the engine
    /// [compares](crate::backend::Capabilities::comparisons).
    pub compared: Vec<Compared>,
    /// Changes to rows of embeds that the engine [edits](crate::backend::Capabilities::edits), each with the embed's
    /// column. They come with an update under a [`Guard::Matches`], which then needn't change anything else.
    ///
    /// Those of one embed are of one kind: puts under [`Guard::Absent`], updates or deletes under [`Guard::Matches`],
    /// or one accumulation. If a guard of theirs fails, the whole mutation is refused. They have none of their own.
    pub embedded: Vec<(usize, Mutation)>,
    /// Set on a mutation with no guard that several processes may send, of which only the first is to have an effect.
    /// Only an engine that has [stamps](crate::backend::Stamps) gets one.
    pub stamp: Option<i64>,
}

/// A test of a stored integer, decimal, timestamp or date outside the key. An absent value fails it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compared {
    /// The column.
    pub column: usize,
    /// How the stored value must stand to `value`.
    pub comparison: Comparison,
    /// A value of the column's type.
    pub value: Value,
}

impl Compared {
    /// A test of one column.
    pub fn new(column: usize, comparison: Comparison, value: Value) -> Self {
        Self { column, comparison, value }
    }

    /// Whether a row passes it.
    pub fn holds(&self, row: &[Value]) -> bool {
        row.get(self.column).is_some_and(|stored| !stored.is_null() && self.comparison.admits(stored.cmp(&self.value)))
    }
}

impl Mutation {
    /// A change to one row.
    pub fn new(structure: StructureId, row: Row, edit: Edit, guard: Guard) -> Self {
        Self { structure, row, edit, guard, compared: Vec::new(), embedded: Vec::new(), stamp: None }
    }
}

/// What happens to a row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Stores the whole row, with its schema version and expiry.
    Put {
        /// Whether it may overwrite a row with other values, so that absent columns have to be cleared.
        replaces: bool,
    },
    /// Changes columns outside the key and the expiry. If the row is not there, no read may find it afterwards.
    ///
    /// When it sets an [input](Shape::inputs) of an index with composed keys, all that index's inputs count.
    Update {
        /// Columns that take the row's values, which may be absent.
        set: Vec<usize>,
        /// Columns, never absent, to which the row's values are added.
        add: Vec<usize>,
    },
    /// Adds the row's totals to the stored ones, which start at zero. Never guarded. A structure gets these if
    /// [`Capabilities::accumulates`](crate::backend::Capabilities::accumulates), and then gets nothing else.
    Accumulate,
    /// Removes the row, if it is there.
    Delete,
}

/// What must hold of a stored row for a mutation to apply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// Nothing.
    None,
    /// There is no such row, or it has expired. Only on a put.
    Absent,
    /// The row is there, with these values, possibly absent ones, in these columns outside the key.
    Matches(Vec<(usize, Value)>),
}

/// The answer to one [`Request`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// For a get, the row of each key, in the keys' order.
    Found(Vec<Option<Row>>),
    /// For a range, a run for each slice.
    Runs(Vec<Run>),
    /// For a count, a number for each slice. For a modification that picks [all](Picked::All), the rows that it deleted.
    Counts(Vec<u64>),
    /// For a scan or a modification, the rows.
    Rows(Vec<Row>),
    /// For a join, its root's reply and the rows that came along.
    Joined(Box<JoinReply>),
    /// The commit applied.
    Committed,
    /// Nothing applied, because the guard of the mutation at this position failed.
    Refused(usize),
    /// Nothing applied, because a unique index holds the value.
    Duplicate,
    /// Nothing applied, because of a concurrent write; trying again may work.
    Contended,
    /// The guarded mutation may or may not have applied, and the store can't find out. It will not apply later.
    Uncertain,
}

/// The first rows of a [`Slice`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The rows, in the direction of travel, and no more than the limit.
    pub rows: Vec<Row>,
    /// Whether more may follow. A store may stop short of the limit, but only after one row at least.
    pub more: bool,
}

impl Reply {
    /// The rows that it holds, without those that were joined.
    pub fn rows(&self) -> Vec<&Row> {
        match self {
            Self::Found(rows) => rows.iter().flatten().collect(),
            Self::Runs(runs) => runs.iter().flat_map(|run| &run.rows).collect(),
            Self::Rows(rows) => rows.iter().collect(),
            Self::Joined(joined) => joined.root.rows(),
            _ => Vec::new(),
        }
    }
}

/// Why a store could not answer.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// Something that answers requests while its caller waits: a driver with its codec, or a store in memory.
pub trait Store {
    /// A reply to each request of one round, in order.
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError>;

    /// Refuses a request that it could never send, such as one with a value that is too large. It sends nothing.
    fn rehearse(&mut self, _request: &Request, _now: Timestamp) -> Result<(), StoreError> {
        Ok(())
    }

    /// The text of each entry of its [ledger](crate::ledger), oldest first. By default it keeps none.
    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }
}
