//! Paths and conditions, evaluated naively on the records that are live at one instant.
//!
//! Plans are judged by this, so it shares nothing with the planner or the executor.

use std::collections::{BTreeMap, BTreeSet};

use super::{Dataset, Key};
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Condition, EntityId, Hop, Operand, Path, Test};

pub(crate) type Parameters = BTreeMap<String, Value>;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub data: &'a Dataset,
    pub now: Timestamp,
}

impl<'a> View<'a> {
    pub fn is_live(self, entity: EntityId, key: &Key) -> bool {
        let model = self.data.model();
        let mut owners = model[entity].hops.iter().filter(|hop| model.owns(hop.reversed()));
        self.data.get(entity, key).is_some_and(|record| self.data.end(entity, record).is_none_or(|end| end > self.now))
            && owners.all(|hop| self.data.tied(*hop, key).iter().all(|owner| self.is_live(model.target(*hop), owner)))
    }

    pub fn keys(self, entity: EntityId) -> Vec<&'a Key> {
        self.data.records(entity).map(|(key, _)| key).filter(|key| self.is_live(entity, key)).collect()
    }

    pub fn relatives(self, hop: Hop, key: &Key) -> Vec<&'a Key> {
        self.data.tied(hop, key).iter().filter(|key| self.is_live(self.data.model().target(hop), key)).collect()
    }

    /// The records at the end of a route, each once.
    pub fn follow(self, key: &'a Key, route: &[Hop]) -> BTreeSet<&'a Key> {
        let step =
            |keys: BTreeSet<&Key>, hop: &Hop| keys.into_iter().flat_map(|key| self.relatives(*hop, key)).collect();
        route.iter().fold(BTreeSet::from([key]), step)
    }

    /// The value of a to-one path.
    pub fn value(self, key: &'a Key, path: &Path) -> Value {
        let end = if path.hops.is_empty() { Some(key) } else { self.follow(key, &path.hops).first().copied() };
        let record = end.and_then(|key| self.data.get(self.data.model()[path.field].entity, key));
        record.and_then(|record| record.get(&Path::own(path.field))).cloned().unwrap_or_default()
    }

    pub fn meets(self, key: &'a Key, conditions: &[Condition], parameters: &Parameters) -> bool {
        self.meets_from(Some(key), 0, &conditions.iter().collect::<Vec<_>>(), parameters)
    }

    /// Whether conditions that share their first `depth` hops hold of the record, or the lack of one, found there.
    fn meets_from(
        self,
        key: Option<&'a Key>,
        depth: usize,
        conditions: &[&Condition],
        parameters: &Parameters,
    ) -> bool {
        let mut by_hop = BTreeMap::<Option<Hop>, Vec<&Condition>>::new();
        for condition in conditions {
            by_hop.entry(condition.term.path.hops.get(depth).copied()).or_default().push(condition);
        }
        by_hop.into_iter().all(|(hop, conditions)| {
            let Some(hop) = hop else {
                return conditions.iter().all(|Condition { term, test }| {
                    let value = key.map(|key| self.value(key, &Path::own(term.path.field))).unwrap_or_default();
                    passes(test, &term.apply(&value), parameters)
                });
            };
            let relatives = key.map(|key| self.relatives(hop, key)).unwrap_or_default();
            if relatives.is_empty() && !self.data.model().is_many(hop) {
                return self.meets_from(None, depth + 1, &conditions, parameters);
            }
            relatives.into_iter().any(|relative| self.meets_from(Some(relative), depth + 1, &conditions, parameters))
        })
    }
}

fn passes(test: &Test, value: &Value, parameters: &Parameters) -> bool {
    let operands = test.operands().map(|operand| match operand {
        Operand::Parameter(name) => parameters.get(name).unwrap_or(&Value::Null),
        Operand::Literal(literal) => literal,
        Operand::Outer(_) => &Value::Null,
    });
    let operands: Vec<&Value> = operands.collect();
    if value.is_null() || operands.contains(&&Value::Null) {
        return *test == Test::IsNull;
    }
    match (test, value, &operands[..]) {
        (Test::Compare(Comparison::Equal, _), _, [other]) => value == *other,
        (Test::Compare(Comparison::NotEqual, _), _, [other]) => value != *other,
        (Test::Compare(Comparison::Less, _), _, [other]) => value < *other,
        (Test::Compare(Comparison::AtMost, _), _, [other]) => value <= *other,
        (Test::Compare(Comparison::Greater, _), _, [other]) => value > *other,
        (Test::Compare(Comparison::AtLeast, _), _, [other]) => value >= *other,
        (Test::Between(..), _, [low, high]) => *low <= value && value <= *high,
        (Test::StartsWith(_), Value::Text(text), [Value::Text(prefix)]) => text.starts_with(prefix),
        (Test::Contains(_), Value::List(elements), [element]) => elements.contains(element),
        (Test::In(_), _, [Value::List(list)]) => list.contains(value),
        _ => *test == Test::IsNotNull,
    }
}
