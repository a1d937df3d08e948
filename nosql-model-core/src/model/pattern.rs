//! Reads and writes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::Value;
use super::{Count, Duration, EntityId, FieldId, Hop, KeyPart, Model, Path, Rate, Share, Term};

/// What a term is compared with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operand {
    /// A value that the caller gives, named without its colon.
    Parameter(String),
    /// A constant, already in the term's type.
    Literal(Value),
    /// A value from an enclosing step of a plan. A model's own conditions have none.
    Outer(u32),
}

/// `=`, `!=`, `<`, `<=`, `>` or `>=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// What a condition asks of its term. An absent value passes only [`Test::IsNull`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Test {
    /// A comparison.
    Compare(Comparison, Operand),
    /// An inclusive range.
    Between(Operand, Operand),
    /// A prefix of a string or enum.
    StartsWith(Operand),
    /// An element of a list or set.
    Contains(Operand),
    /// One of a list.
    In(Operand),
    /// Absent.
    IsNull,
    /// Present.
    IsNotNull,
}

impl Test {
    /// What the term is compared with.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        let operands = match self {
            Test::Compare(_, one) | Test::StartsWith(one) | Test::Contains(one) | Test::In(one) => [Some(one), None],
            Test::Between(low, high) => [Some(low), Some(high)],
            Test::IsNull | Test::IsNotNull => [None, None],
        };
        operands.into_iter().flatten()
    }
}

/// One item of a `where` or `require`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// What is tested.
    pub term: Term,
    /// The test.
    pub test: Test,
}

/// What an aggregate computes. All but `Count` skip absent values, and are absent if no value is left.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Function {
    /// `count(*)`.
    Count,
    /// The sum, in the field's type.
    Sum(Path),
    /// The mean, as a float.
    Avg(Path),
    /// The least value.
    Min(Path),
    /// The greatest value.
    Max(Path),
}

impl Function {
    /// The path that it takes.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Function::Count => None,
            Function::Sum(path) | Function::Avg(path) | Function::Min(path) | Function::Max(path) => Some(path),
        }
    }
}

/// A named aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Aggregate {
    /// Its name in the result.
    pub name: String,
    /// What it computes.
    pub function: Function,
}

/// What a result is sorted by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SortBy {
    /// A to-one path, or with aggregates one of `group_by`.
    Term(Term),
    /// A position in [`Query::aggregates`].
    Aggregate(usize),
}

/// One item of an `order_by`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Order {
    /// What is compared.
    pub by: SortBy,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// A nested read of each record's relatives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Include {
    /// Any to-one hops, then a to-many one.
    pub route: Vec<Hop>,
    /// What is read of the relatives.
    pub query: Query,
}

/// Which records are wanted, and what of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Query {
    /// Whose records.
    pub entity: EntityId,
    /// Conditions that all hold, sorted and distinct.
    pub conditions: Vec<Condition>,
    /// The order.
    pub order: Vec<Order>,
    /// At most this many, which is not 0.
    pub limit: Option<usize>,
    /// Distinct to-one paths, with `*` spelled out. Empty with aggregates.
    pub select: Vec<Path>,
    /// Nested reads, sorted by route. Empty with aggregates.
    pub includes: Vec<Include>,
    /// Aggregates, sorted by name.
    pub aggregates: Vec<Aggregate>,
    /// Distinct to-one terms. With none, aggregates give one row, even of no records.
    pub group_by: Vec<Term>,
}

impl Query {
    /// All records of `entity`, with nothing selected.
    pub(crate) fn of(entity: EntityId) -> Self {
        Self {
            entity,
            conditions: Vec::new(),
            order: Vec::new(),
            limit: None,
            select: Vec::new(),
            includes: Vec::new(),
            aggregates: Vec::new(),
            group_by: Vec::new(),
        }
    }
}

/// How often a pattern is called, and how fast it must be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// Average calls.
    pub rate: Rate,
    /// The peak rate as a multiple of `rate`; at least 1.
    pub peak: f64,
    /// The share of calls for the most popular parameter values.
    pub hottest: Option<Share>,
    /// The budget for one call.
    pub latency: Option<Duration>,
}

/// Whether a read may lag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consistency {
    /// It sees every acknowledged write.
    Strong,
    /// It may lag.
    Eventual,
}

/// A named read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Read {
    /// Its name, which no write shares.
    pub name: String,
    /// Its description.
    pub about: Option<String>,
    /// What it asks.
    pub query: Query,
    /// Whether callers ask for the next `limit` with a cursor. Only with a limit.
    pub paged: bool,
    /// Its rate and budget.
    pub traffic: Traffic,
    /// The usual width of its time range.
    pub window: Option<Duration>,
    /// The usual length of an `in :list`.
    pub list_size: Option<Count>,
    /// Records that usually meet its conditions.
    pub matches: Option<Count>,
    /// Whether it may lag.
    pub consistency: Consistency,
    /// The greatest lag that it can bear.
    pub staleness: Option<Duration>,
    /// Whether a call that is cut or repeated may leave its totals off. Only with aggregates.
    pub approximate: bool,
}

/// What an action does to a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Stores a new record.
    Insert {
        /// Whether the key is checked even if it is [generated](Model::has_generated_key).
        if_absent: bool,
    },
    /// Changes fields and references; never a key part or an owner.
    Update {
        /// What gets a new value, sorted.
        set: Vec<KeyPart>,
        /// Numbers that get an amount added, sorted, none of them in `set`. An absent one stays absent.
        increment: Vec<FieldId>,
    },
    /// Removes the record, what it owns, and their many-to-many links.
    Delete,
    /// Adds a many-to-many pair, unless it is there.
    Link(Hop),
    /// Removes a many-to-many pair, if it is there.
    Unlink(Hop),
}

/// One step of a write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Action {
    /// Where a call gives an `also` action's values: its path as written, or `unlink tags` and the like when
    /// several actions share the path. Empty for the main action.
    pub label: String,
    /// The way from the written record to `entity`. For a link, that leaves out the link's own hop.
    pub route: Vec<Hop>,
    /// Whose records it changes; for a link, the entity that its hop starts from.
    pub entity: EntityId,
    /// What it does.
    pub change: Change,
    /// Which records to update or delete, sorted. A main action with none names one record by its key.
    pub conditions: Vec<Condition>,
    /// Conditions on the record's own fields and references that fail the call unless they hold before an update or delete.
    pub require: Vec<Condition>,
    /// The records that it usually touches.
    pub count: Option<Count>,
    /// Whether the call counts as applied even if no record matches. Only for a main update or delete.
    pub blind: bool,
    /// Whether it is a [loader](Model::loaders)'s, which takes its key and parents on trust.
    pub is_loading: bool,
}

impl Action {
    pub(crate) fn new(entity: EntityId, change: Change) -> Self {
        let (conditions, require) = (Vec::new(), Vec::new());
        Self {
            label: String::new(),
            route: Vec::new(),
            entity,
            change,
            conditions,
            require,
            count: None,
            blind: false,
            is_loading: false,
        }
    }
}

/// A named write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Write {
    /// Its name, which no read shares.
    pub name: String,
    /// Its description.
    pub about: Option<String>,
    /// Its main action.
    pub action: Action,
    /// More actions, applied in this order after the main one. After a delete, their routes are followed as they
    /// were before it, to the records that are left.
    pub also: Vec<Action>,
    /// Whether all its actions happen or none does.
    pub atomic: bool,
    /// Its rate and budget.
    pub traffic: Traffic,
    /// For an upsert, whose action is its update: the insert that takes its place where there is no record.
    pub creation: Option<Box<Write>>,
}

impl Write {
    /// The main action, then the others.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        std::iter::once(&self.action).chain(&self.also)
    }
}

impl Model {
    /// `sum(total)`.
    pub fn spell_function(&self, function: &Function) -> String {
        let name = match function {
            Function::Count => "count",
            Function::Sum(_) => "sum",
            Function::Avg(_) => "avg",
            Function::Min(_) => "min",
            Function::Max(_) => "max",
        };
        format!("{name}({})", function.path().map_or("*".to_owned(), |path| self.spell(path)))
    }

    /// A condition as a model file spells it.
    pub fn spell_condition(&self, condition: &Condition) -> String {
        format!("{} {}", self.spell_term(&condition.term), condition.test.spell(|_| "?".to_owned()))
    }
}

impl Operand {
    /// `outer` names a value that an enclosing plan gives.
    pub(crate) fn spell(&self, outer: impl Fn(u32) -> String) -> String {
        match self {
            Operand::Parameter(name) => format!(":{name}"),
            Operand::Literal(value) => value.to_string(),
            Operand::Outer(id) => outer(*id),
        }
    }
}

impl Test {
    pub(crate) fn spell(&self, outer: impl Fn(u32) -> String) -> String {
        let spell = |operand: &Operand| operand.spell(&outer);
        match self {
            Test::Compare(comparison, operand) => {
                format!("{} {}", comparison.symbol(), spell(operand))
            }
            Test::Between(low, high) => format!("between {} and {}", spell(low), spell(high)),
            Test::StartsWith(operand) => format!("starts_with {}", spell(operand)),
            Test::Contains(operand) => format!("contains {}", spell(operand)),
            Test::In(operand) => format!("in {}", spell(operand)),
            Test::IsNull => "is null".to_owned(),
            Test::IsNotNull => "is not null".to_owned(),
        }
    }
}
