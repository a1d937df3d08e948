//! The plan language for reads.
//!
//! A plan works on tuples of values. A tuple starts as a stored row, and each join fills more of its slots.
//! Plans are saved, so a change here may call for a new `PLAN_VERSION`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::value::{TimeUnit, Value};
use crate::model::{Condition, Operand, Test};
use crate::storage::request::{Fetch, Joined};
use crate::storage::structure::StructureId;

/// One slot of a tuple, perhaps truncated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub(crate) slot: usize,
    pub(crate) truncate: Option<TimeUnit>,
}

impl Cell {
    pub(crate) fn of(slot: usize) -> Self {
        Self { slot, truncate: None }
    }

    pub(crate) fn read(self, tuple: &[Value]) -> Value {
        let value = tuple.get(self.slot).unwrap_or(&Value::Null);
        self.truncate.map_or_else(|| value.clone(), |unit| value.truncated(unit))
    }
}

/// The stages run in the order of the fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueryPlan {
    /// The first of these whose parameters all have values takes this plan's place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) variants: Vec<(Vec<String>, Arc<QueryPlan>)>,
    pub(crate) input: Input,
    pub(crate) slots: usize,
    /// Joins that need only the one key that the input gets, and so run beside it.
    pub(crate) beside: Vec<Join>,
    /// Joins that the filter, groups or order need.
    pub(crate) early: Vec<Join>,
    pub(crate) filter: Vec<(Cell, Test)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) choices: Vec<Choice>,
    /// If not empty, only the first tuple with each value of these is kept.
    pub(crate) distinct: Vec<Cell>,
    /// Replaces the tuples by one for each group: its keys, then its folds.
    pub(crate) grouping: Option<Grouping>,
    /// A total order, each part with whether it descends. A cursor holds these values.
    pub(crate) order: Vec<(Cell, bool)>,
    /// Set if the input comes in that order, so that reading can stop at the limit.
    pub(crate) stream: Option<Stream>,
    pub(crate) limit: Option<usize>,
    /// Joins for the tuples that are returned.
    pub(crate) late: Vec<Join>,
    /// The values that put a tuple in its place, each with its record's own. A tuple in which they differ has moved since
    /// it was listed, and is dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) listed: Vec<(Cell, Cell)>,
    pub(crate) output: Vec<Cell>,
}

#[cfg(feature = "design")]
impl QueryPlan {
    /// A plan with no stage but its input.
    pub(crate) fn of(input: Input, slots: usize) -> Self {
        let (variants, beside, early, filter, choices, distinct) = Default::default();
        let (grouping, order, stream, limit, late, listed, output) = Default::default();
        Self {
            variants,
            input,
            slots,
            beside,
            early,
            filter,
            choices,
            distinct,
            grouping,
            order,
            stream,
            limit,
            late,
            listed,
            output,
        }
    }
}

/// A part of the filter that a tuple passes by passing all the tests of one alternative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// Every tuple passes if one of these parameters has no value.
    pub(crate) switches: Vec<String>,
    pub(crate) alternatives: Vec<Vec<(Cell, Test)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stream {
    /// How many parts of the order are the sort columns that follow the lookup's prefix.
    pub(crate) sort_parts: usize,
    pub(crate) reverse: bool,
    /// Rows to ask for per tuple still wanted, to allow for the filter.
    pub(crate) overfetch: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    /// Rows of a structure. For each embed column in `unnest`, a tuple goes on with one of that embed's rows.
    Stored { lookup: Arc<Lookup>, unnest: Vec<usize> },
    /// The rows of an embed that the enclosing plan has read, each followed by the values of `parent`.
    Embedded { rows: u32, parent: Vec<u32> },
    /// The outputs of several plans, each in the order of this one. With a limit, the last part of that order is a slot
    /// that holds where each branch has got to.
    Union(Vec<Arc<QueryPlan>>),
    /// The outputs of several plans, which see each edge as the outer value of its position.
    Bands { edges: Vec<Edge>, parts: Vec<Arc<QueryPlan>> },
}

/// The least or the greatest value of the band that an operand is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub(crate) of: Operand,
    pub(crate) width: u64,
    pub(crate) is_upper: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    Get,
    Range,
    /// Gives a tuple for each slice, holding its count.
    Count,
    Scan,
}

/// Which rows of a structure to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lookup {
    pub(crate) fetch: Fetch,
    pub(crate) method: Method,
    /// If set, the lookup is made for each row of this plan, whose outputs become these outer values.
    pub(crate) driver: Option<(Arc<QueryPlan>, Vec<u32>)>,
    /// The partition key, then a prefix of the sort key. Each combination of their values is one partition read.
    pub(crate) key: Vec<KeyValue>,
    /// The parts of `key` whose operands name a period. A time within one names none, and is not truncated to it.
    pub(crate) periods: Vec<usize>,
    /// Conditions that bound the next sort column.
    pub(crate) range: Vec<Condition>,
    /// The partition reads' order on the time bucket is the order of the rows, so buckets are read one after the other.
    pub(crate) walks_buckets: bool,
    /// What the plan's joins will ask for, and the engine brings along.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) joined: Vec<Joined>,
    /// The other sets that a row has to be in, each with its partition key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) within: Vec<(StructureId, Vec<KeyValue>)>,
}

impl Lookup {
    /// Whether it finds one row at most.
    pub(crate) fn is_one_key(&self) -> bool {
        let is_single = |value: &KeyValue| !matches!(value, KeyValue::Each(_) | KeyValue::Buckets { .. });
        self.method == Method::Get && self.driver.is_none() && self.key.iter().all(is_single)
    }
}

/// The values that a lookup gives one key column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum KeyValue {
    /// An operand, truncated if the column is. An absent operand matches nothing.
    One(Operand),
    /// Each element of an operand, likewise.
    Each(Operand),
    Absent,
    AllShards,
    /// One shard of a counter, which is enough to show that its record exists.
    AnyShard,
    /// The shard of this identity.
    Shard(Vec<Operand>),
    /// The periods that these conditions allow. The directory, if any, lists those that have rows.
    Buckets {
        range: Vec<Condition>,
        directory: Option<Fetch>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum JoinKind {
    /// Spreads the outputs of at most one row over the slots `into`.
    One,
    /// Likewise, but a tuple with no row is dropped: its record went while it was being read.
    Required,
    /// Puts the rows in one slot, as a list of lists.
    Many,
}

/// A plan that runs for each tuple. The executor gathers the runs' requests into batches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Join {
    pub(crate) kind: JoinKind,
    /// The slots that the plan sees as outer values. If one is absent, there are no rows.
    pub(crate) outer: Vec<(u32, usize)>,
    pub(crate) plan: Arc<QueryPlan>,
    pub(crate) into: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grouping {
    pub(crate) keys: Vec<Cell>,
    /// The slot that says how many records a tuple stands for, if not one.
    pub(crate) weight: Option<usize>,
    pub(crate) folds: Vec<Fold>,
}

/// `present` is the slot that counts the values within a kept sum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fold {
    Count,
    Sum { value: usize, present: Option<usize> },
    Avg { value: usize, present: Option<usize> },
    Min(usize),
    Max(usize),
}
