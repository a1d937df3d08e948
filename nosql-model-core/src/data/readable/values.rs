//! A believable value for a field, from its type, its name and the record's serial number.

use super::text::{self, Name};
use super::words;
use crate::data::Rng;
use crate::data::values::{can_hold, number, range, room, scalar_type};
use crate::model::value::{Decimal, TimeUnit, Type, Value};
use crate::model::{Comparison, Field, FieldId, Model, Operand, Path, Test};
use crate::storage::structure::shard_of;

const ELEMENTS: usize = 2;
/// How many values a field takes if records are looked up by it, so that a lookup finds several.
const SHARED_VALUES: usize = 2;
const FIRST_ID: usize = 1001;
const MOST_BYTES: usize = 8;

/// The usual range of a number, by the words of its name.
const RANGES: [(&str, f64, f64); 13] = [
    ("latitude lat", 36.0, 59.0),
    ("longitude lon lng", -9.0, 24.0),
    ("stars rating", 3.0, 5.0),
    ("quantity qty guests priority level", 1.0, 4.0),
    ("age", 19.0, 70.0),
    ("year", 2015.0, 2026.0),
    ("percent battery progress humidity", 35.0, 100.0),
    ("temperature value", 17.0, 26.0),
    ("price cost fee rate paid bid", 8.0, 120.0),
    ("total amount subtotal", 20.0, 300.0),
    ("balance salary revenue budget", 400.0, 6000.0),
    ("views score points bytes", 100.0, 9000.0),
    ("count stock likes", 2.0, 60.0),
];
const ANY_RANGE: (f64, f64) = (1.0, 100.0);
/// The significant digits of a number that its range makes huge or tiny.
const DIGITS: usize = 6;

/// `time` gives the value of a field that holds times.
pub(super) fn believable(model: &Model, id: FieldId, serial: usize, time: impl Fn(&Field) -> Value) -> Value {
    let (field, entity) = (&model[id], &model[model[id].entity]);
    let identifies = entity
        .constraints()
        .map(|(list, _)| list)
        .chain([&entity.key[..]])
        .any(|list| list.contains(&model.compared(Path::own(id))));
    let name = Name::of(&field.name);
    // A person's names and email addresses must go on agreeing.
    let is_personal = name.has("name firstname lastname surname email");
    let serial = if !identifies && !is_personal && is_shared(model, id) { serial % SHARED_VALUES } else { serial };
    let source = Source { entity: &entity.name, field, identifies };
    let one = |serial| if scalar_type(field).is_time() { time(field) } else { source.scalar(serial) };
    let count = field.max_items.map_or(ELEMENTS, |most| ELEMENTS.min(most.get() as usize));
    let stride = if name.has("email") { words::WHOLE_NAMES } else { 1 };
    let elements = (serial..).step_by(stride).take(count).map(one);
    let value = match field.ty {
        Type::List(_) | Type::Set(_) => Value::List(elements.collect()),
        Type::Map(_) => Value::Map(words::MAP_KEYS.iter().map(|key| (*key).to_owned()).zip(elements).collect()),
        _ => one(serial),
    };
    value.fit(&field.ty).unwrap_or(value)
}

/// Whether many records have each value, and a read asks for those that have one.
fn is_shared(model: &Model, id: FieldId) -> bool {
    let mut conditions = crate::data::generator::queries(model).into_iter().flat_map(|query| &query.conditions);
    model[id].distinct.is_some_and(|distinct| distinct.get() * 2.0 <= model[model[id].entity].count.get())
        && conditions.any(|condition| {
            condition.term.path.field == id && matches!(condition.test, Test::Compare(Comparison::Equal, _))
        })
}

struct Source<'a> {
    entity: &'a str,
    field: &'a Field,
    /// Whether the field is part of a key, or of a unique list.
    identifies: bool,
}

impl Source<'_> {
    fn scalar(&self, serial: usize) -> Value {
        let Self { entity, field, identifies } = *self;
        // Seeded by names, so that a change elsewhere in the model leaves these values alone.
        let seed = shard_of(&[entity.into(), field.name.as_str().into(), Value::Int(serial as i64)], u32::MAX);
        let mut rng = Rng::new(seed.as_f64().unwrap_or_default() as u64);
        let name = Name::of(&field.name);
        match scalar_type(field) {
            Type::Bool => Value::Bool(serial.is_multiple_of(2) != name.has("locked deleted banned hidden archived")),
            Type::Uuid => Value::Uuid(uuid::Builder::from_random_bytes(rng.bytes()).into_uuid().into_bytes()),
            Type::Bytes => Value::Bytes(rng.bytes::<MOST_BYTES>().into_iter().take(room(field)).collect()),
            Type::Enum => {
                let mut names: Vec<_> = field.values.iter().collect();
                names.sort_by(|a, b| b.1.get().total_cmp(&a.1.get()));
                names.get(serial % names.len().max(1)).map_or(Value::Null, |(name, _)| name.as_str().into())
            }
            Type::Json => text::document(&name, serial, room(field)).into(),
            Type::String => text::text(entity, field, identifies, serial, &mut rng).into(),
            _ => self.number(&name, serial, &mut rng),
        }
    }

    fn number(&self, name: &Name, serial: usize, rng: &mut Rng) -> Value {
        let ty = scalar_type(self.field);
        let declared = range(self.field);
        let usual = RANGES.iter().find(|(words, ..)| name.has(words)).map_or(ANY_RANGE, |(_, low, high)| (*low, *high));
        let (low, high) = match declared {
            Some((low, high)) if low.max(usual.0) >= high.min(usual.1) => (low, high),
            Some((low, high)) => (low.max(usual.0), high.min(usual.1)),
            None => usual,
        };
        let amount = match (name.has("id"), declared) {
            (true, None) => (FIRST_ID + serial) as f64,
            _ if self.identifies => low.ceil() + serial as f64,
            _ => low + (high - low) * rng.fraction(),
        };
        match ty {
            Type::Float if (0.1..1e9).contains(&amount.abs()) => Value::Float((amount * 100.0).round() / 100.0),
            Type::Float => Value::Float(format!("{amount:.DIGITS$e}").parse::<f64>().unwrap_or_default() + 0.0),
            Type::Decimal { scale } => {
                // A sum of samples must fit too.
                let most = 10i128.pow(Decimal::MAX_DIGITS - 3);
                let units = (0..*scale).fold(amount, |units, _| units * 10.0).round() as i128;
                number(ty, units.clamp(-most, most))
            }
            _ => number(ty, amount.round() as i128),
        }
    }
}

/// A value a little above (`way` 1) or below (-1) this one: a whole `period` away, if it is a time and there is one.
pub(super) fn nudged(value: &Value, way: i64, period: Option<TimeUnit>) -> Value {
    match value {
        Value::Timestamp(_) | Value::Date(_) => {
            let ty = if let Value::Date(_) = value { Type::Date } else { Type::Timestamp };
            let unit = period.or((ty == Type::Date).then_some(TimeUnit::Day));
            let moved = value.as_time().map(|time| match unit {
                Some(unit) if way > 0 => unit.next(time),
                Some(unit) => unit.floor(time).plus_millis(-1),
                None => time.plus_millis(way * 1000),
            });
            moved.map_or(Value::Null, |time| crate::data::values::time(&ty, time))
        }
        Value::Int(number) => Value::Int(number.saturating_add(way)),
        Value::Float(number) => Value::Float(number + way as f64),
        Value::Decimal(number) => {
            Decimal::new(number.units() + i128::from(way), number.scale()).map_or(value.clone(), Value::Decimal)
        }
        Value::Bool(_) => Value::Bool(way > 0),
        Value::Text(text) if way > 0 => format!("{text}z").into(),
        Value::Text(_) => "".into(),
        Value::Bytes(bytes) => Value::Bytes(if way > 0 { [&bytes[..], &[0xff]].concat() } else { Vec::new() }),
        Value::Uuid(_) => Value::Uuid([if way > 0 { 0xff } else { 0 }; 16]),
        _ => value.clone(),
    }
}

/// `value`, or something near it that passes a test against literals, if the field can hold that.
pub(super) fn meeting(field: &Field, test: &Test, value: Value) -> Value {
    let literals = test.operands().filter_map(|operand| match operand {
        Operand::Literal(literal) => Some(literal),
        _ => None,
    });
    let wanted = match (test, &literals.collect::<Vec<_>>()[..]) {
        (Test::Compare(Comparison::Equal, _), [one]) => (*one).clone(),
        (Test::Compare(Comparison::NotEqual, _), [one]) if value == **one => {
            let mut names = field.values.iter().map(|(name, _)| Value::from(name.as_str()));
            let way = if value == Value::Bool(true) { -1 } else { 1 };
            names.find(|name| name != *one).unwrap_or_else(|| nudged(one, way, None))
        }
        (Test::Compare(Comparison::AtLeast, _), [low]) => (&value).max(*low).clone(),
        (Test::Compare(Comparison::AtMost, _), [high]) => (&value).min(*high).clone(),
        (Test::Compare(Comparison::Greater, _), [low]) if value <= **low => nudged(low, 1, None),
        (Test::Compare(Comparison::Less, _), [high]) if value >= **high => nudged(high, -1, None),
        (Test::Between(..), [low, high]) => (&value).max(*low).min(*high).clone(),
        (Test::In(_), [list]) if !list.elements().contains(&value) => {
            list.elements().first().cloned().unwrap_or_default()
        }
        (Test::Contains(_), [one]) => {
            Value::List([*one].into_iter().chain(value.elements().iter().skip(1)).cloned().collect())
        }
        (Test::ContainsAny(_), [list]) => Value::List(list.elements().iter().take(1).cloned().collect()),
        (Test::StartsWith(_) | Test::HasSubstring(_), [Value::Text(prefix)]) => {
            let name = field.values.iter().map(|(name, _)| name).find(|name| name.starts_with(prefix));
            name.unwrap_or(prefix).as_str().into()
        }
        _ => return value,
    };
    wanted.fit(&field.ty).ok().filter(|wanted| can_hold(field, wanted)).unwrap_or(value)
}
