//! Which indexes MongoDB can maintain, and on which fields.

use nosql_model_core::model::{Comparison, Condition, Hop, Model, Operand, Path, Test};
use nosql_model_core::structure::{Column, Shape, Source, Structure};
use nosql_model_core::value::{Type, Value};

use crate::capabilities::MAX_INDEX_FIELDS;
use crate::codec::document::{Bson, Document, doc, number};
use crate::codec::values::encode;

/// Where an index finds one of its columns in a document of its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Column(usize),
    /// Each element of an array.
    Element(usize),
    /// A column of each row of an embed.
    Embedded {
        embed: usize,
        column: usize,
    },
}

/// An index in terms of its base's columns.
#[derive(Clone, Debug)]
pub(crate) struct IndexPlan {
    /// One for each of the index's columns.
    pub(crate) origins: Vec<Origin>,
    /// The partial filter: a column, an operator and its operand.
    pub(crate) filter: Vec<(usize, &'static str, Bson)>,
}

impl IndexPlan {
    /// `None` if MongoDB can't maintain the index, or would not enforce what it means.
    pub(crate) fn new(model: &Model, index: &Structure, base: &Structure) -> Option<Self> {
        let (shape, base) = (&index.shape, &base.shape);
        let key = &shape.columns[..shape.key_len()];
        let repeats = |column: &Column| matches!(column.source, Source::Element(_));
        if !(1..=MAX_INDEX_FIELDS).contains(&key.len()) || base.columns.iter().any(repeats) {
            return None;
        }
        // A missing field would collide with another, and an expired document keeps its value until it is swept.
        if index.unique && (key.iter().any(|column| column.nullable) || !base.expiry.is_empty()) {
            return None;
        }
        let further: Vec<_> = shape.expands.iter().filter(|route| !base.expands.contains(route)).collect();
        // The server refuses a document that has two arrays in one index.
        if further.len() + key.iter().filter(|column| repeats(column)).count() > 1 {
            return None;
        }
        let embed = match further.first() {
            Some(route) => Some(base.columns.iter().position(|column| holds_entries(column, route, key, base))?),
            None => None,
        };
        let origin = |(at, column): (usize, &Column)| match &column.source {
            _ if base.grouped => base.find_name(&column.name).map(Origin::Column),
            Source::Term(term) if term.truncate.is_none() => base.find(&term.path).map(Origin::Column).or_else(|| {
                let embed = embed.filter(|_| at < key.len())?;
                Some(Origin::Embedded { embed, column: embedded_column(&base.columns[embed], &term.path)? })
            }),
            Source::Element(path) => base.find(path).map(Origin::Element),
            Source::Embed(_) => base.columns.iter().position(|held| held.source == column.source).map(Origin::Column),
            _ => None,
        };
        let origins: Vec<Origin> = shape.columns.iter().enumerate().map(origin).collect::<Option<_>>()?;
        let mut filter = Vec::new();
        for condition in shape.filter.iter().filter(|_| !base.grouped) {
            let column = base.find(&condition.term.path).filter(|at| !origins.contains(&Origin::Element(*at)))?;
            let operators = partial_operators(model, condition, base, column)?;
            filter.extend(operators.into_iter().map(|(operator, operand)| (column, operator, operand)));
        }
        Some(Self { origins, filter })
    }

    /// A structure's own rows, as its key orders them.
    pub(crate) fn of_collection(shape: &Shape) -> Self {
        Self { origins: (0..shape.columns.len()).map(Origin::Column).collect(), filter: Vec::new() }
    }

    /// Whether its entries alone can answer a read. They tell neither an array's other elements nor whether a field exists.
    pub(crate) fn can_cover(&self, shape: &Shape) -> bool {
        !self.is_multikey()
            && self.filter.is_empty()
            && shape.columns[..shape.key_len()].iter().all(|column| !column.nullable)
    }

    pub(crate) fn is_multikey(&self) -> bool {
        self.origins.iter().any(|origin| !matches!(origin, Origin::Column(_)))
    }
}

fn embedded_column(embed: &Column, path: &Path) -> Option<usize> {
    let embed = embed.embed()?;
    embed.shape.find(&path.beyond(&[embed.hop])?)
}

/// Whether `column` embeds every relative along `route`, with all that `key` takes from them.
fn holds_entries(column: &Column, route: &[Hop], key: &[Column], base: &Shape) -> bool {
    let whole = column.embed().is_some_and(|embed| {
        route == [embed.hop] && embed.limit.is_none() && embed.shape.filter.is_empty() && !embed.shape.grouped
    });
    let mut beyond = key.iter().filter_map(Column::path).filter(|path| base.find(path).is_none()).peekable();
    whole && beyond.peek().is_some() && beyond.all(|path| embedded_column(column, path).is_some())
}

/// A condition in the operators that `partialFilterExpression` accepts.
fn partial_operators(
    model: &Model,
    condition: &Condition,
    base: &Shape,
    at: usize,
) -> Option<Vec<(&'static str, Bson)>> {
    let column = &base.columns[at];
    let literal = |operand: &Operand| match operand {
        // How bytes are stored depends on the other indexes.
        _ if *column.ty.element().unwrap_or(&column.ty) == Type::Bytes => None,
        Operand::Literal(value) if !value.is_null() && !value.elements().contains(&Value::Null) => {
            Some(encode(value, false))
        }
        _ => None,
    };
    let one_of = |values: Bson| (values != Bson::Array(Vec::new())).then(|| vec![("$in", values)]);
    if condition.term.truncate.is_some() {
        return None;
    }
    Some(match &condition.test {
        Test::IsNull => vec![("$eq", Bson::Null)],
        // Only a part of `_id` is ever stored as `null`.
        Test::IsNotNull if at < base.key_len() && column.nullable => return None,
        Test::IsNotNull => vec![("$exists", true.into())],
        Test::Contains(operand) | Test::Compare(Comparison::Equal, operand) => vec![("$eq", literal(operand)?)],
        Test::Compare(Comparison::NotEqual, operand) => {
            let all: Vec<Bson> = match column.ty {
                Type::Bool => vec![false.into(), true.into()],
                Type::Enum => {
                    model[condition.term.path.field].values.iter().map(|(name, _)| name.as_str().into()).collect()
                }
                _ => return None,
            };
            let unwanted = literal(operand)?;
            one_of(Bson::Array(all.into_iter().filter(|value| *value != unwanted).collect()))?
        }
        Test::Compare(Comparison::Less, operand) => vec![("$lt", literal(operand)?)],
        Test::Compare(Comparison::AtMost, operand) => vec![("$lte", literal(operand)?)],
        Test::Compare(Comparison::Greater, operand) => vec![("$gt", literal(operand)?)],
        Test::Compare(Comparison::AtLeast, operand) => vec![("$gte", literal(operand)?)],
        Test::Between(low, high) => vec![("$gte", literal(low)?), ("$lte", literal(high)?)],
        Test::In(operand) => one_of(literal(operand)?)?,
        _ => return None,
    })
}

/// An index as `createIndexes` takes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NativeIndex {
    pub(crate) name: String,
    pub(crate) key: Document,
    pub(crate) unique: bool,
    pub(crate) partial: Document,
    pub(crate) expire_after_seconds: Option<i32>,
}

impl NativeIndex {
    /// Whether the server would refuse to have both.
    pub(crate) fn is_equivalent(&self, other: &NativeIndex) -> bool {
        (&self.key, self.unique, &self.partial) == (&other.key, other.unique, &other.partial)
    }

    pub(crate) fn specification(&self) -> Document {
        let mut specification = doc! { "name" => self.name.as_str(), "key" => self.key.clone() };
        if self.unique {
            specification.push("unique", true);
        }
        specification.push_filled("partialFilterExpression", self.partial.clone());
        if let Some(seconds) = self.expire_after_seconds {
            specification.push("expireAfterSeconds", number(seconds));
        }
        specification
    }
}

pub(crate) fn direction(descending: bool) -> Bson {
    Bson::Int32(if descending { -1 } else { 1 })
}
