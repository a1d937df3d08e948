//! Conditions, reads and traffic.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::Value;
use super::{Count, Duration, EntityId, Hop, Model, Path, Rate, Share, Term};

/// The parameter by which a call of a read with a [`max_limit`](Read::max_limit) gives its limit.
pub const LIMIT: &str = "limit";

/// What a term is compared with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operand {
    /// A value that the caller gives, named without its colon.
    Parameter(String),
    /// A parameter that is compared with [folded](Value::folded) text, and so is folded too.
    Folded(String),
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
    /// One of a list, among the elements of a list or set.
    ContainsAny(Operand),
    /// A part of a string.
    HasSubstring(Operand),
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
            Test::Compare(_, one)
            | Test::StartsWith(one)
            | Test::Contains(one)
            | Test::ContainsAny(one)
            | Test::HasSubstring(one)
            | Test::In(one) => [Some(one), None],
            Test::Between(low, high) => [Some(low), Some(high)],
            Test::IsNull | Test::IsNotNull => [None, None],
        };
        operands.into_iter().flatten()
    }
}

/// A test of one term.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// What is tested.
    pub term: Term,
    /// The test.
    pub test: Test,
}

/// An item of a `where` or `require` that has an `or`, or one of an `optional_where`. It shares no to-many
/// relationship with any other item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Disjunction {
    /// A record passes if it meets all the conditions of one of these.
    pub alternatives: Vec<Vec<Condition>>,
    /// Whether every record passes, unless the call gives each of its parameters a value.
    pub is_optional: bool,
}

impl Disjunction {
    /// The conditions of all its alternatives.
    pub fn tests(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.alternatives.iter().flatten()
    }

    /// The parameters without which it doesn't apply.
    pub fn switches(&self) -> impl Iterator<Item = &String> {
        self.tests().filter(|_| self.is_optional).flat_map(Condition::parameters)
    }
}

/// The items of a `where` or `require`.
pub type Clause<'c> = (&'c [Condition], &'c [Disjunction]);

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

impl Order {
    /// What it sorts by, unless that is an aggregate.
    pub fn term(&self) -> Option<&Term> {
        if let SortBy::Term(term) = &self.by { Some(term) } else { None }
    }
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
    /// The rest of its `where`, and its `optional_where`.
    pub disjunctions: Vec<Disjunction>,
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
    /// Whether it only asks which groups there are. It then has one aggregate, a count, that is not in the result.
    pub distinct: bool,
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
            disjunctions: Vec::new(),
            distinct: false,
        }
    }

    /// Its `where` and `optional_where`.
    pub fn clause(&self) -> Clause<'_> {
        (&self.conditions, &self.disjunctions)
    }

    /// Each of its conditions, those within an `or` and optional ones too.
    pub fn tests(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().chain(self.disjunctions.iter().flat_map(Disjunction::tests))
    }

    /// Its order, and then the key in the direction that the order ends with.
    #[cfg(feature = "design")]
    pub(crate) fn total_order(&self, model: &Model) -> Vec<Order> {
        let descending = self.order.last().is_some_and(|last| last.descending);
        let key = model[self.entity].key.iter().map(|path| Order { by: SortBy::Term(path.clone().into()), descending });
        let unsorted = key.filter(|part| self.order.iter().all(|order| order.by != part.by));
        self.order.iter().cloned().chain(unsorted).collect()
    }

    /// The aggregates that are in its result.
    pub fn shown_aggregates(&self) -> &[Aggregate] {
        if self.distinct { &[] } else { &self.aggregates }
    }

    /// Itself, and the queries that are nested in it at any depth.
    pub fn nested(&self) -> Vec<&Query> {
        std::iter::once(self).chain(self.includes.iter().flat_map(|include| include.query.nested())).collect()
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
    /// The most that a call can ask for as its [`LIMIT`], in place of the query's.
    pub max_limit: Option<usize>,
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

impl Read {
    /// The most rows of one page, for a call with these parameters.
    pub fn limit(&self, parameters: &std::collections::BTreeMap<String, Value>) -> Option<usize> {
        match parameters.get(LIMIT).filter(|_| self.max_limit.is_some()) {
            Some(Value::Int(asked)) => usize::try_from(*asked).ok(),
            _ => self.query.limit,
        }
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
        format!("{name}({})", function.path().map_or("*".to_owned(), |path| self.spell(&self.unfolded(path))))
    }

    /// A condition as a model file spells it.
    pub fn spell_condition(&self, condition: &Condition) -> String {
        format!("{} {}", self.spell_term(&condition.term), condition.test.spell(|_| "?".to_owned()))
    }

    /// The items of a `where` or `require` as a model file spells them.
    pub fn spell_conditions<'d>(
        &self,
        conditions: &[Condition],
        disjunctions: impl IntoIterator<Item = &'d Disjunction>,
    ) -> Vec<String> {
        let either = |Disjunction { alternatives, .. }: &Disjunction| {
            let all = |conditions: &Vec<Condition>| {
                let text = self.spell_conditions(conditions, []).join(" and ");
                if conditions.len() > 1 && alternatives.len() > 1 { format!("({text})") } else { text }
            };
            Vec::from_iter(alternatives.iter().map(all)).join(" or ")
        };
        conditions
            .iter()
            .map(|condition| self.spell_condition(condition))
            .chain(disjunctions.into_iter().map(either))
            .collect()
    }
}

impl Operand {
    /// The name of the parameter that it is.
    pub fn parameter(&self) -> Option<&String> {
        if let Operand::Parameter(name) | Operand::Folded(name) = self { Some(name) } else { None }
    }

    /// `outer` names a value that an enclosing plan gives.
    pub(crate) fn spell(&self, outer: impl Fn(u32) -> String) -> String {
        match self {
            Operand::Parameter(name) | Operand::Folded(name) => format!(":{name}"),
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
            Test::Contains(operand) | Test::HasSubstring(operand) => format!("contains {}", spell(operand)),
            Test::ContainsAny(operand) => format!("contains any {}", spell(operand)),
            Test::In(operand) => format!("in {}", spell(operand)),
            Test::IsNull => "is null".to_owned(),
            Test::IsNotNull => "is not null".to_owned(),
        }
    }
}
