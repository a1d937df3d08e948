//! Ordinary values of one field.

use std::collections::BTreeSet;

use super::scale::{self, Scale};
use crate::data::Rng;
use crate::data::values::{number, range, scalar_type, time, variant_at};
use crate::estimate::Statistics;
use crate::model::value::{Timestamp, Type, Value};
use crate::model::{Comparison, Field, FieldId, Operand, Path, Test};

/// So many that a first letter keeps the share that is assumed of a prefix.
const LETTERS: u8 = 20;
/// How far a length lies from the average at most, as a share of it.
const LENGTH_SPREAD: f64 = 0.5;
/// The steps of a number with no `range`: the nine digits that are assumed of it.
const NINE_DIGITS: (f64, f64) = (1e8, 1e9 - 1.0);
/// Primes, so that no multiples of their roots keep step with each other.
const STRIDE_SQUARES: [f64; 12] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0, 31.0, 41.0];
const MAP_KEY_LETTERS: usize = 10;
/// The records that share a value at least, where records are found by it.
const RECORDS_PER_VALUE: usize = 4;
/// A greater text or collection is cut to this, which keeps a sample small whatever the model says.
const MOST_BYTES: f64 = 100_000.0;
const MOST_ITEMS: f64 = 200.0;

pub(super) struct Supply<'m> {
    field: &'m Field,
    present: f64,
    /// The average and the greatest.
    length: (f64, f64),
    items: (f64, f64),
    /// The first and last millisecond of a time.
    pub(super) period: (i64, i64),
    /// The values that records share, the commonest first; empty if each has its own.
    pool: Vec<Value>,
    commonest: f64,
    drawn: i64,
    /// The step from one length, time or choice to the next, as a share of their spread. Steps cover it more evenly than chance does.
    stride: f64,
    /// The order in which the first steps are taken, so that neighbours are no more even than any other records.
    steps: Vec<usize>,
}

/// Which record a value is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// The oldest, which has the average sizes, the commonest values and the latest times.
    First,
    /// From 0 for the oldest to 1 for a new one.
    At(f64),
    /// A new one, whose siblings may have taken every whole number of a `range`.
    Beyond,
}

impl Place {
    pub(super) const NEW: Self = Self::At(1.0);
}

impl<'m> Supply<'m> {
    pub(super) fn new(
        statistics: &Statistics<'m>,
        scale: Scale<'_>,
        rng: &mut Rng,
        (id, records): (FieldId, usize),
        now: Timestamp,
    ) -> Self {
        let field = &statistics.model[id];
        let (length, items) = (statistics.length(id), statistics.items(id));
        let mut supply = Self {
            field,
            present: scale.share(statistics.present(id)),
            length: (length.0.min(MOST_BYTES), length.1),
            items: (items.0.min(MOST_ITEMS), items.1),
            period: if scalar_type(field).is_time() { scale::period(statistics, scale, id, now) } else { (0, 0) },
            pool: Vec::new(),
            commonest: 0.0,
            drawn: 0,
            stride: STRIDE_SQUARES[id.index() % STRIDE_SQUARES.len()].sqrt(),
            steps: Vec::new(),
        };
        let queries = statistics.model.reads().iter().map(|read| &read.query.conditions);
        let actions = statistics.model.writes().iter().flat_map(|write| write.actions());
        let conditions = queries.chain(actions.map(|action| &action.conditions)).flatten();
        let equalities: Vec<&Operand> = (conditions.filter(|condition| condition.term.path.field == id))
            .filter_map(|condition| match &condition.test {
                Test::Compare(Comparison::Equal, operand) | Test::Contains(operand) | Test::In(operand) => {
                    Some(operand)
                }
                _ => None,
            })
            .collect();
        let term = Path::own(id).into();
        let (distinct, all) = (statistics.distinct(&term), statistics.records(field.entity));
        let is_shared = (field.distinct.is_some() || !equalities.is_empty()) && distinct < all && !field.monotonic;
        if is_shared && !matches!(scalar_type(field), Type::Bool | Type::Enum | Type::Timestamp | Type::Date) {
            let count =
                (records as f64 / scale.ratio(all / distinct)).max(scale.fewest()).min(distinct).ceil() as usize;
            let count = count.min((records as f64 * supply.present) as usize / RECORDS_PER_VALUE).max(1);
            let skew = statistics.value_skew(&term);
            supply.commonest = scale::commonest_share(skew / distinct, skew, count);
            let mut pool = vec![supply.fresh(rng, Place::First)];
            pool.extend(equalities.into_iter().flat_map(|operand| match operand {
                Operand::Literal(Value::List(values)) => values.clone(),
                Operand::Literal(value) => vec![value.clone()],
                _ => Vec::new(),
            }));
            pool.extend((pool.len()..count).map(|_| supply.fresh(rng, Place::At(0.0))).collect::<Vec<_>>());
            supply.pool = pool;
        } else {
            let count = (records as f64 * supply.present) as usize;
            supply.steps = Rng::new(field.entity.index() as u64).some((0..count).collect(), usize::MAX);
        }
        supply
    }

    /// Whether records have its values in common.
    pub(super) fn is_shared(&self) -> bool {
        !self.pool.is_empty() || matches!(self.field.ty, Type::Bool | Type::Enum)
    }

    /// A record has the optional fields that more than `sparseness` of all records have, so those come together.
    pub(super) fn draw(&mut self, rng: &mut Rng, place: Place, sparseness: f64) -> Value {
        if place != Place::First && sparseness >= self.present {
            return Value::Null;
        }
        if self.field.ty.element().is_none() {
            return self.scalar(rng, place);
        }
        let count = around(rng.fraction(), rng, self.items, place);
        let elements: Vec<Value> =
            (0..count).map(|at| self.scalar(rng, if at == 0 { place } else { Place::At(0.0) })).collect();
        match self.field.ty {
            Type::Map(_) => {
                Value::Map(elements.into_iter().map(|item| (letters(rng, MAP_KEY_LETTERS), item)).collect())
            }
            Type::Set(_) => Value::List(elements.into_iter().collect::<BTreeSet<_>>().into_iter().collect()),
            _ => Value::List(elements),
        }
    }

    fn scalar(&mut self, rng: &mut Rng, place: Place) -> Value {
        match self.pool.split_first() {
            Some((first, _)) if place == Place::First || rng.chance(self.commonest) => first.clone(),
            Some((first, others)) => rng.pick(others).unwrap_or(first).clone(),
            None => self.fresh(rng, place),
        }
    }

    fn fresh(&mut self, rng: &mut Rng, place: Place) -> Value {
        let (field, ty) = (self.field, scalar_type(self.field));
        let step = self.steps.get(self.drawn as usize).map_or(self.drawn as f64, |step| *step as f64);
        let point = ((step + 1.0) * self.stride).fract();
        self.drawn += 1;
        match ty {
            Type::Bool => Value::Bool(rng.chance(0.5)),
            Type::Int | Type::Float | Type::Decimal { .. } => {
                let step = if *ty == Type::Float { 1.0 } else { number(ty, 1).as_f64().unwrap_or(1.0) };
                let range = range(field);
                let (low, high) = range.map_or(NINE_DIGITS, |(low, high)| (low / step, high / step));
                match ty {
                    Type::Float => Value::Float(low + (high - low) * rng.fraction() + 0.0),
                    _ if field.monotonic => number(ty, low as i128 + i128::from(self.drawn)),
                    Type::Int if place == Place::Beyond && range.is_some() => {
                        number(ty, (high as i64).saturating_add(1).into())
                    }
                    _ => number(ty, rng.between(low.round() as i64, high.round() as i64).into()),
                }
            }
            Type::Timestamp | Type::Date => {
                let (first, last) = self.period;
                let millis = match place {
                    Place::First => last,
                    // A little early, so that new records differ.
                    Place::At(age) if field.monotonic => {
                        (first + ((last - first) as f64 * age) as i64 - rng.between(0, 999)).max(first)
                    }
                    Place::Beyond if field.monotonic => last - rng.between(0, 999).min(last - first),
                    _ => first + ((last - first) as f64 * point) as i64,
                };
                time(ty, Timestamp::from_millis(millis))
            }
            Type::Uuid => {
                let mut bytes: [u8; 16] = rng.bytes();
                if field.monotonic {
                    bytes[..8].copy_from_slice(&self.drawn.to_be_bytes());
                }
                Value::Uuid(bytes)
            }
            Type::Enum => {
                let commonest = field.values.iter().max_by(|a, b| a.1.get().total_cmp(&b.1.get()));
                let drawn = variant_at(field, point).filter(|_| place != Place::First);
                drawn.or(commonest.map(|(name, _)| name.as_str().into())).unwrap_or_default()
            }
            _ => {
                let length = around(point, rng, self.length, place);
                match ty {
                    Type::Bytes => Value::Bytes((0..length).map(|_| rng.bytes::<1>()[0]).collect()),
                    Type::Json => Value::Text(format!("\"{}\"", letters(rng, length.saturating_sub(2)))),
                    _ => Value::Text(letters(rng, length)),
                }
            }
        }
    }
}

/// A length that is spread evenly about its average, as `point` is from 0 to 1.
fn around(point: f64, rng: &mut Rng, (average, most): (f64, f64), place: Place) -> usize {
    let reach = if place == Place::First { 0.0 } else { (LENGTH_SPREAD * average).min(most - average).max(0.0) };
    (average + reach * (2.0 * point - 1.0) + rng.fraction()).min(most) as usize
}

fn letters(rng: &mut Rng, count: usize) -> String {
    const BLOCK: usize = 32;
    let block: [u8; BLOCK] = rng.bytes();
    let mut text =
        block.iter().map(|byte| char::from(b'a' + byte % LETTERS)).collect::<String>().repeat(count.div_ceil(BLOCK));
    text.truncate(count);
    text
}
