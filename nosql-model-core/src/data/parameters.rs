//! Parameters that mostly find data, with bounds that fall on stored values.

use std::collections::BTreeMap;

use super::view::Parameters;
use super::{Dataset, Key, Seeder, View, values};
use crate::execute::call::Call;
use crate::model::value::{MILLIS_PER_DAY, Timestamp, Value};
use crate::model::{Comparison, Condition, EntityId, Hop, Operand, Path, Query, Read, Test};

const ABSENT: f64 = 0.02;
/// How far a bound on time lies from its record at most, as each bucket in a range takes a request.
const WINDOW_MILLIS: i64 = 40 * MILLIS_PER_DAY;
const CONTRARY: f64 = 0.4;
const STRANGE: f64 = 0.06;

impl Seeder {
    /// A call for a read of this seeder's model.
    pub fn read(&mut self, data: &Dataset, read: &Read, now: Timestamp) -> Call {
        let mut call = Call::new();
        self.query(data.at(now), &read.query, &mut call.parameters);
        call
    }

    fn query(&mut self, view: View<'_>, query: &Query, parameters: &mut Parameters) {
        let witness = self.witness(view, query.entity, &query.conditions);
        self.parameters(view, query.entity, witness, &query.conditions, parameters);
        query.includes.iter().for_each(|include| self.query(view, &include.query, parameters));
    }

    /// A record to take parameters from; if one can be found, one that meets the conditions which have none.
    pub(super) fn witness<'a>(
        &mut self,
        view: View<'a>,
        entity: EntityId,
        conditions: &[Condition],
    ) -> Option<&'a Key> {
        let is_fixed =
            |condition: &&Condition| condition.test.operands().all(|operand| matches!(operand, Operand::Literal(_)));
        let fixed: Vec<Condition> = conditions.iter().filter(is_fixed).cloned().collect();
        let keys = self.rng.some(view.keys(entity), 8);
        keys.iter().find(|key| view.meets(key, &fixed, &Parameters::new())).or(keys.first()).copied()
    }

    /// Adds the parameters that `conditions` name, such that `witness` usually meets them.
    pub(super) fn parameters<'a>(
        &mut self,
        view: View<'a>,
        entity: EntityId,
        witness: Option<&'a Key>,
        conditions: &[Condition],
        parameters: &mut Parameters,
    ) {
        let mut relatives = BTreeMap::new();
        for condition in conditions {
            let own = self.sample(view, witness, &condition.term.path, &mut relatives);
            for (position, operand) in condition.test.operands().enumerate() {
                if let Operand::Parameter(name) = operand
                    && !parameters.contains_key(name)
                {
                    let value = self.operand(view, entity, condition, position, &own);
                    parameters.insert(name.clone(), if self.rng.chance(ABSENT) { Value::Null } else { value });
                }
            }
        }
    }

    /// As [`Self::parameters`], but so that `witness` often fails the conditions.
    pub(super) fn requirements<'a>(
        &mut self,
        view: View<'a>,
        entity: EntityId,
        witness: Option<&'a Key>,
        conditions: &[Condition],
        parameters: &mut Parameters,
    ) {
        for Condition { term, test } in conditions {
            if let Test::Compare(_, Operand::Parameter(name)) = test
                && self.rng.chance(CONTRARY)
            {
                parameters.entry(name.clone()).or_insert_with(|| self.stranger(view, entity, &term.path));
            }
        }
        self.parameters(view, entity, witness, conditions, parameters);
    }

    /// A value of `path` for a record. `relatives` remembers which one each route led to.
    fn sample<'a>(
        &mut self,
        view: View<'a>,
        mut key: Option<&'a Key>,
        path: &Path,
        relatives: &mut BTreeMap<Vec<Hop>, Option<&'a Key>>,
    ) -> Option<Value> {
        for (at, hop) in path.hops.iter().enumerate() {
            let choose = || self.rng.pick(&view.relatives(*hop, key?)).copied();
            key = *relatives.entry(path.hops[..=at].to_vec()).or_insert_with(choose);
        }
        let value = view.value(key?, &Path::own(path.field));
        let scalar = if let Value::List(elements) = &value { self.rng.pick(elements)?.clone() } else { value };
        Some(scalar).filter(|value| !value.is_null())
    }

    /// A value that some record holds or held, or else a strange one.
    fn stranger(&mut self, view: View<'_>, entity: EntityId, path: &Path) -> Value {
        let field = &view.data.model()[path.field];
        // Straight from the field's own entity, it may be that of a record which has expired or has no relatives.
        let (entity, path) =
            if self.rng.chance(0.5) { (entity, path.clone()) } else { (field.entity, Path::own(path.field)) };
        let mut records = view.data.records(entity);
        let key = records.nth(self.rng.below(records.len())).map(|(key, _)| key);
        let held = self.sample(view, key, &path, &mut BTreeMap::new()).filter(|_| !self.rng.chance(2.0 * STRANGE));
        held.unwrap_or_else(|| values::hostile_scalar(&mut self.rng, field, view.now))
    }

    fn operand(
        &mut self,
        view: View<'_>,
        entity: EntityId,
        condition: &Condition,
        position: usize,
        own: &Option<Value>,
    ) -> Value {
        let Condition { term, test } = condition;
        let centre = own.as_ref().and_then(Value::as_time).unwrap_or(view.now);
        let is_near = |value: &Value| {
            !condition.is_range()
                || value.as_time().is_none_or(|time| (time.millis() - centre.millis()).abs() < WINDOW_MILLIS)
        };
        let own = own.clone().filter(|_| !self.rng.chance(STRANGE));
        let own = own.or_else(|| Some(self.stranger(view, entity, &term.path)).filter(is_near));
        let own = own.unwrap_or_else(|| values::time(&view.data.model()[term.path.field].ty, centre));
        let count = self.rng.one_of([0, 1, 2, 6]);
        let mut others: Vec<Value> = (0..count).map(|_| self.stranger(view, entity, &term.path)).collect();
        others.retain(is_near);
        // A time within a period equals no period, and bounds them between two.
        let truncates = !self.rng.chance(2.0 * STRANGE);
        others.push(own.clone());
        let mut values = others.iter().map(|value| if truncates { term.apply(value) } else { value.clone() });
        let value = match (test, position) {
            (Test::Compare(Comparison::Equal, _) | Test::Contains(_), _) => values.next_back(),
            (Test::In(_), _) => Some(Value::List(values.filter(|_| !self.rng.chance(STRANGE)).collect())),
            (Test::StartsWith(_), _) => match &own {
                Value::Text(text) => {
                    Some(text[..text.floor_char_boundary(self.rng.one_of([0, 1, 1, 2, 4, text.len()]))].into())
                }
                _ => None,
            },
            _ if self.rng.chance(STRANGE) => values.next(),
            (Test::Compare(Comparison::Greater | Comparison::AtLeast, _), _) | (Test::Between(..), 0) => values.min(),
            (Test::Compare(Comparison::Less | Comparison::AtMost, _) | Test::Between(..), _) => values.max(),
            _ => values.next(),
        };
        value.unwrap_or(own)
    }
}
