//! Random rows of any shape, from so few values that keys collide.

use std::collections::BTreeMap;

use crate::data::hostile::values::{collect, hostile_scalar};
use crate::data::{Rng, values};
use crate::model::value::{MILLIS_PER_DAY, Timestamp, Value};
use crate::model::{FieldId, Model, Operand, Path, Test};
use crate::storage::structure::{Column, Embed, Row, Schema, Shape, Source, Total, shard_of};

/// How many values of a field are in use at once.
const POOL: usize = 5;
/// The share of draws that replace a value in use, so that a long run sees them all.
const TURNOVER: f64 = 0.02;
/// More than a year, since a row may expire from the end of one.
const LONG_AGO: i64 = 400 * MILLIS_PER_DAY;

/// The values that a row's paths have been given.
pub(super) type Assigned = BTreeMap<Path, Value>;

pub(super) struct Rows<'a> {
    pub rng: Rng,
    model: &'a Model,
    now: Timestamp,
    pools: BTreeMap<FieldId, Vec<Value>>,
    /// The constants of filters, without which a partial index would stay empty.
    literals: BTreeMap<FieldId, Vec<Value>>,
}

impl<'a> Rows<'a> {
    pub fn new(schema: &'a Schema, seed: u64, now: Timestamp) -> Self {
        let mut literals = BTreeMap::<_, Vec<_>>::new();
        for condition in schema.structures().flat_map(|(_, structure)| &structure.shape.filter) {
            for operand in condition.test.operands() {
                let Operand::Literal(value) = operand else { continue };
                let field = &schema.model()[condition.term.path.field];
                let found = if let Test::In(_) | Test::ContainsAny(_) = condition.test {
                    value.elements()
                } else {
                    std::slice::from_ref(value)
                };
                let is_listed = |value: &&Value| {
                    field.values.is_empty()
                        || field.values.iter().any(|(name, _)| Value::from(name.as_str()) == **value)
                };
                literals.entry(condition.term.path.field).or_default().extend(found.iter().filter(is_listed).cloned());
            }
        }
        Self { rng: Rng::new(seed), model: schema.model(), now, pools: BTreeMap::new(), literals }
    }

    fn scalar(&mut self, id: FieldId) -> Value {
        let (field, now) = (&self.model[id], self.now);
        let retention = self.model[field.entity].retention.filter(|retention| retention.field == id);
        if let Some(literals) = self.literals.get(&id).filter(|_| retention.is_none() && self.rng.chance(0.5))
            && let Some(literal) = self.rng.pick(literals)
        {
            return literal.clone();
        }
        let fresh = |rng: &mut Rng| match retention {
            // Far from the instant of expiry either way, as an engine's clock moves on.
            Some(retention) if rng.chance(0.2) => values::time(
                &field.ty,
                now.plus_millis(-retention.keep.millis() - retention.totals.unwrap_or_default().millis() - LONG_AGO),
            ),
            Some(_) => {
                values::time(&field.ty, now.plus_millis(rng.between(3, 6) * MILLIS_PER_DAY + rng.between(-1, 1)))
            }
            None => hostile_scalar(rng, field, now),
        };
        let pool = self.pools.entry(id).or_insert_with(|| (0..POOL).map(|_| fresh(&mut self.rng)).collect());
        let at = self.rng.below(POOL);
        if self.rng.chance(TURNOVER) {
            pool[at] = fresh(&mut self.rng);
        }
        pool[at].clone()
    }

    fn value(&mut self, path: &Path, nullable: bool, assigned: &mut Assigned) -> Value {
        if let Some(value) = assigned.get(path).filter(|value| nullable || !value.is_null()) {
            return value.clone();
        }
        let scalars = [(); 3].map(|()| self.scalar(path.field));
        let value = match nullable && self.rng.chance(0.25) {
            true => Value::Null,
            false => collect(&mut self.rng, &self.model[path.field], |rng| rng.one_of(scalars.clone())),
        };
        assigned.insert(path.clone(), value.clone());
        value
    }

    /// A value that a column could hold.
    pub fn column(&mut self, column: &Column, assigned: &mut Assigned) -> Value {
        match &column.source {
            Source::Journal | Source::WriteTime => Value::Null,
            Source::Term(term) => term.apply(&self.value(&term.path, column.nullable, assigned)),
            Source::Element(path) => self.scalar(path.field),
            Source::Shard { count, of } => {
                let identity: Vec<_> = of.iter().map(|path| self.value(path, false, assigned)).collect();
                shard_of(&identity, *count)
            }
            Source::Total(Total::Min(path) | Total::Max(path)) => self.value(path, true, &mut Assigned::new()),
            Source::Total(Total::Sum(_)) => self.amount(column),
            Source::Total(_) => Value::Int(self.rng.between(1, 3)),
            Source::Embed(embed) => self.embed(embed),
        }
    }

    /// A number to add, small enough that thousands of them fit 64 bits.
    pub fn amount(&mut self, column: &Column) -> Value {
        let steps = self.rng.one_of([0, 1, -1, 7, -250, 1_000_003, -1_000_003, (1 << 40) + 1]);
        values::number(&column.ty, steps)
    }

    pub fn row(&mut self, shape: &Shape, mut assigned: Assigned) -> Row {
        shape.columns.iter().map(|column| self.column(column, &mut assigned)).collect()
    }

    /// A new row whose first `len` columns, and what they are made from, are those of `other`.
    pub fn row_like(&mut self, shape: &Shape, other: &[Value], len: usize) -> Row {
        let inputs = shape.columns[..len].iter().flat_map(crate::storage::structure::paths);
        let assigned = inputs.filter_map(|path| Some((path.clone(), other.get(shape.find(path)?)?.clone())));
        let mut row = self.row(shape, assigned.collect());
        row[..len].clone_from_slice(&other[..len]);
        row
    }

    fn embed(&mut self, embed: &Embed) -> Value {
        let bound = self.model.side(embed.hop).max.map(|max| max.get() as usize);
        let most = if self.model.is_many(embed.hop) { 3 } else { 1 };
        let count = self.rng.below(embed.limit.into_iter().chain(bound).fold(most, usize::min) + 1);
        let mut rows: Vec<Row> = (0..count).map(|_| self.row(&embed.shape, Assigned::new())).collect();
        rows.sort_by(|a, b| embed.shape.compare_sort_keys(a, b));
        rows.dedup_by(|a, b| embed.shape.compare_sort_keys(a, b).is_eq());
        Value::List(rows.into_iter().map(Value::List).collect())
    }
}
