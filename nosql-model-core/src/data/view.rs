//! Paths and conditions, evaluated naively on the records that are live at one instant.
//!
//! Plans are judged by this, so it shares nothing with the planner or the executor.

use std::collections::{BTreeMap, BTreeSet};

use super::{Dataset, Key, Stored};
use crate::model::value::{Timestamp, Value};
use crate::model::{Clause, Comparison, Condition, Disjunction, Duration, EntityId, Hop, Operand, Path, Term, Test};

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
        let model = self.data.model();
        let holder = (0..path.hops.len()).find(|at| model.outlives_delete(&path.hops[*at..], path.field));
        let (route, rest) = path.hops.split_at(holder.unwrap_or(path.hops.len()));
        let end = if route.is_empty() { Some(key) } else { self.follow(key, route).first().copied() };
        let entity = rest.first().map_or(model[path.field].entity, |hop| model.source(*hop));
        let (record, held) =
            (end.and_then(|key| self.data.get(entity, key)), Path { hops: rest.to_vec(), field: path.field });
        record.and_then(|record| record.get(&held)).cloned().unwrap_or_default()
    }

    pub fn meets(self, key: &'a Key, conditions: &[Condition], parameters: &Parameters) -> bool {
        self.meets_from(Some(key), 0, &conditions.iter().collect::<Vec<_>>(), parameters)
    }

    /// Whether a record meets all the items of a `where` or `require`.
    pub fn admits(self, key: &'a Key, (conditions, disjunctions): Clause<'_>, parameters: &Parameters) -> bool {
        admits((conditions, disjunctions), parameters, |conditions| self.meets(key, conditions, parameters))
    }

    /// The records that pass a clause on their own values, among those that totals which outlast them still count.
    pub fn counted(
        self,
        entity: EntityId,
        longer: Duration,
        clause: Clause<'_>,
        parameters: &Parameters,
    ) -> Vec<&'a Stored> {
        let all = self.data.records(entity).map(|(_, record)| record).chain(self.data.replaced(entity));
        let counts = |record: &&Stored| {
            self.data.end(entity, record).is_none_or(|end| end.plus_millis(longer.millis()) > self.now)
        };
        all.filter(counts)
            .filter(|record| admits(clause, parameters, |it| has_values(record, it, parameters)))
            .collect()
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
            let (rest, field) = (&condition.term.path.hops[depth..], condition.term.path.field);
            let hop = rest.first().filter(|_| !self.data.model().outlives_delete(rest, field));
            by_hop.entry(hop.copied()).or_default().push(condition);
        }
        by_hop.into_iter().all(|(hop, conditions)| {
            let Some(hop) = hop else {
                return conditions.iter().all(|Condition { term, test }| {
                    let rest = Path { hops: term.path.hops[depth..].to_vec(), field: term.path.field };
                    let value = key.map(|key| self.value(key, &rest)).unwrap_or_default();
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

fn admits(
    (conditions, disjunctions): Clause<'_>,
    parameters: &Parameters,
    meets: impl Fn(&[Condition]) -> bool,
) -> bool {
    let is_off = |either: &Disjunction| either.switches().any(|name| parameters.get(name).is_none_or(Value::is_null));
    meets(conditions)
        && disjunctions.iter().all(|either| is_off(either) || either.alternatives.iter().any(|it| meets(it)))
}

/// Whether a record's own values meet conditions.
pub(super) fn has_values(record: &Stored, conditions: &[Condition], parameters: &Parameters) -> bool {
    let value = |term: &Term| term.apply(record.get(&term.path).unwrap_or(&Value::Null));
    conditions.iter().all(|Condition { term, test }| passes(test, &value(term), parameters))
}

fn passes(test: &Test, value: &Value, parameters: &Parameters) -> bool {
    let operands = test.operands().map(|operand| match operand {
        Operand::Parameter(name) => parameters.get(name).cloned().unwrap_or_default(),
        Operand::Folded(name) => parameters.get(name).map(Value::folded).unwrap_or_default(),
        Operand::Literal(literal) => literal.clone(),
        Operand::Outer(_) => Value::Null,
    });
    let operands: Vec<Value> = operands.collect();
    let operands: Vec<&Value> = operands.iter().collect();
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
        (Test::ContainsAny(_), Value::List(elements), [Value::List(list)]) => {
            elements.iter().any(|it| list.contains(it))
        }
        (Test::HasSubstring(_), Value::Text(text), [Value::Text(part)]) => text.contains(part),
        (Test::In(_), _, [Value::List(list)]) => list.contains(value),
        _ => *test == Test::IsNotNull,
    }
}
