//! New values for fields: ordinary ones, ones that the data already holds, and awkward ones.

use super::Hostile;
use super::values::{collect, edge, hostile_scalar};
use crate::data::generator::queries;
use crate::data::values::{self, scalar_type};
use crate::data::{Rng, View};
use crate::model::value::{MILLIS_PER_DAY, Timestamp, Type, Value};
use crate::model::{Change, Comparison, Condition, Field, FieldId, Function, Model, Operand, Path, Retention, Test};

const HOSTILE: f64 = 0.25;
const EXPIRED: f64 = 0.1;
/// The share of absent values where the model gives none, and the bounds that keep both cases in a small sample.
const ABSENT: (f64, f64, f64) = (0.25, 0.1, 0.7);
/// A live record lasts at least this long, so that no engine's clock removes it during a run.
const GRACE_MILLIS: i64 = 2 * 3_600_000;
/// Ordinary times are at most this old: several days and a week's edge, with a few records to each.
const RECENT_MILLIS: i64 = 9 * MILLIS_PER_DAY;
/// The greatest step count of a number that is added up, so that a million of them fit a float's 53 bits.
const SUMMED_STEPS: i64 = 1 << 32;

/// What a model's patterns do with a field.
#[derive(Clone, Debug, Default)]
pub(super) struct Uses {
    summed: bool,
    /// Whether records are found or grouped by its value.
    gathers: bool,
    literals: Vec<Value>,
}

pub(super) fn uses(model: &Model) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); model.fields().len()];
    let mut conditions: Vec<&Condition> = Vec::new();
    for query in queries(model) {
        conditions.extend(query.tests());
        query.group_by.iter().for_each(|term| uses[term.path.field.index()].gathers = true);
        for aggregate in &query.aggregates {
            if let Function::Sum(path) | Function::Avg(path) = &aggregate.function {
                uses[path.field.index()].summed = true;
            }
        }
    }
    for action in model.writes().iter().flat_map(|write| write.actions()) {
        conditions.extend(action.tests());
        if let Change::Update { increment, .. } = &action.change {
            increment.iter().for_each(|field| uses[field.index()].summed = true);
        }
    }
    conditions.extend(model.entities().flat_map(|(_, entity)| entity.constraints()).flat_map(|(_, filter)| filter));
    for Condition { term, test } in conditions {
        let id = model.unfolded(&term.path).field;
        let (field, uses) = (&model[id], &mut uses[id.index()]);
        uses.gathers |= matches!(
            test,
            Test::Compare(Comparison::Equal, _) | Test::In(_) | Test::Contains(_) | Test::ContainsAny(_)
        );
        for operand in test.operands() {
            let Operand::Literal(literal) = operand else { continue };
            let found = if let Test::In(_) | Test::ContainsAny(_) = test {
                literal.elements()
            } else {
                std::slice::from_ref(literal)
            };
            let storable = |value: &&Value| match value {
                Value::Float(number) => !uses.summed || (number * 4.0).fract() == 0.0,
                _ => values::can_hold(field, value),
            };
            let found: Vec<Value> = found.iter().filter(storable).cloned().collect();
            uses.literals.extend(found);
        }
    }
    uses
}

pub(super) fn absent_share(declared: Option<crate::model::Share>) -> f64 {
    declared.map_or(ABSENT.0, |share| share.get().clamp(ABSENT.1, ABSENT.2))
}

impl Hostile {
    /// A value to store in a field.
    pub(super) fn field(&mut self, view: View<'_>, id: FieldId) -> Value {
        let field = &view.data.model()[id];
        if field.optional && field.default.is_none() && self.rng.chance(absent_share(field.absent)) {
            return Value::Null;
        }
        let value = self.held(view, id).unwrap_or_else(|| {
            let uses = &self.uses[id.index()];
            collect(&mut self.rng, field, |rng| scalar(rng, field, uses, view.now))
        });
        let value = if field.folded.is_some() { respelled(&mut self.rng, value) } else { value };
        match view.data.model()[field.entity].retention.filter(|retention| retention.field == id) {
            Some(retention) => lifetime(&mut self.rng, field, retention, value, view.now),
            None => value,
        }
    }

    /// Now and then a value that a record holds already, which makes ties, crowded keys and duplicates.
    fn held(&mut self, view: View<'_>, id: FieldId) -> Option<Value> {
        let (model, path) = (view.data.model(), Path::own(id));
        let (field, entity) = (&model[id], &model[model[id].entity]);
        let identifies = entity
            .constraints()
            .map(|(list, _)| list)
            .chain([&entity.key[..]])
            .any(|list| list == [model.compared(path.clone())]);
        let few = field.distinct.is_some_and(|distinct| distinct < entity.count);
        let gathers = !identifies && (few || self.uses[id.index()].gathers);
        let share = field.hottest.map_or(0.0, |share| share.get()).max(if gathers { 0.7 } else { 0.2 });
        let mut records = view.data.records(field.entity);
        let at = self.rng.chance(share.min(0.9)).then(|| self.rng.below(records.len()))?;
        records.nth(at)?.1.get(&path).filter(|value| !value.is_null()).cloned()
    }
}

/// A text, perhaps in another case.
pub(super) fn respelled(rng: &mut Rng, value: Value) -> Value {
    match value {
        Value::Text(text) if rng.chance(0.5) => text.to_ascii_uppercase().replace('é', "É").into(),
        other => other,
    }
}

fn scalar(rng: &mut Rng, field: &Field, uses: &Uses, now: Timestamp) -> Value {
    let ty = scalar_type(field);
    if let Some(literal) = rng.pick(&uses.literals).filter(|_| rng.chance(0.4)) {
        return literal.clone();
    }
    match (rng.chance(HOSTILE), uses.summed) {
        (true, true) => values::number(ty, rng.one_of([0, -1, 1, -10, SUMMED_STEPS, -SUMMED_STEPS]).into()),
        (true, false) => hostile_scalar(rng, field, now),
        (false, _) => ordinary(rng, field, uses.summed, now),
    }
}

fn ordinary(rng: &mut Rng, field: &Field, summed: bool, now: Timestamp) -> Value {
    let ty = scalar_type(field);
    let range = values::range(field);
    let mut within = |low: f64, high: f64| {
        let (low, high) = range.unwrap_or((low, high));
        low + (high - low) * rng.fraction()
    };
    match ty {
        Type::Int | Type::Float | Type::Decimal { .. } => {
            let step = values::number(ty, 1).as_f64().unwrap_or(1.0);
            let most = if summed { SUMMED_STEPS } else { i64::MAX } as f64;
            let number = within(-100.0, 10_000.0);
            match ty {
                Type::Float if !summed && (1e-9..1e100).contains(&number.abs()) => Value::Float(number),
                _ => values::number(ty, (number / step).round().clamp(-most, most) as i128),
            }
        }
        Type::Timestamp | Type::Date => {
            let time =
                Timestamp::from_millis(within((now.millis() - RECENT_MILLIS) as f64, now.millis() as f64) as i64);
            values::time(ty, if rng.chance(0.25) { edge(rng, now) } else { time })
        }
        Type::Uuid => Value::Uuid(rng.bytes()),
        Type::Bytes => Value::Bytes(rng.bytes::<6>().into_iter().take(values::room(field)).collect()),
        Type::Enum => values::variant_at(field, rng.fraction()).unwrap_or_else(|| hostile_scalar(rng, field, now)),
        Type::String => {
            let length = field.size.map_or(6, |size| size.bytes() as usize).clamp(2, 40);
            let text: String = (0..1 + length / 2 + rng.below(length))
                .map(|_| rng.one_of(['a', 'b', 'c', 'e', 'B', ' ', '1']))
                .collect();
            values::clipped(&text, field)
        }
        _ => hostile_scalar(rng, field, now),
    }
}

/// A time for a retention field, near `wanted`: of a record that has expired, or that will last a while.
fn lifetime(rng: &mut Rng, field: &Field, retention: Retention, wanted: Value, now: Timestamp) -> Value {
    let (keep, last_expired) = (retention.keep.millis(), now.plus_millis(-retention.keep.millis()));
    if rng.chance(EXPIRED) {
        return values::time(
            &field.ty,
            last_expired.plus_millis(-rng.one_of([0, 1, MILLIS_PER_DAY, 400 * MILLIS_PER_DAY])),
        );
    }
    // A date is rounded down, by a day at most.
    let first = last_expired.plus_millis(GRACE_MILLIS + if field.ty == Type::Date { MILLIS_PER_DAY } else { 0 });
    let last = first.plus_millis(keep.max(2 * MILLIS_PER_DAY));
    match wanted.as_time() {
        Some(time) if (first..=last).contains(&time) && rng.chance(0.7) => wanted,
        _ => values::time(&field.ty, first.plus_millis(rng.between(0, keep.clamp(2 * MILLIS_PER_DAY, RECENT_MILLIS)))),
    }
}
