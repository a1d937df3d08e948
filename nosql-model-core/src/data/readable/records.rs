//! The sample records: how many, in what order, and whose children they are.

use super::times::{self, Times};
use super::values::{self, meeting};
use crate::data::dataset::{key_in, references};
use crate::data::generator::{Birth, assign, queries};
use crate::data::{Key, Stored, View, load_order};
use crate::model::value::Value;
use crate::model::{
    Cardinality, Change, Clause, Condition, EntityId, FieldId, Hop, KeyPart, Model, Operand, Path, Test, Write,
};

/// The records of an entity with no parent. One with parents has twice as many as they do, up to [`MOST_RECORDS`].
const FEWEST_RECORDS: usize = 3;
const MOST_RECORDS: usize = 9;

/// Each record has a serial number within its entity, from which all of its values follow.
pub(crate) struct Readable<'a> {
    pub(super) model: &'a Model,
    /// How many calls were dropped before the one that is being made.
    pub(super) attempt: usize,
    /// For each entity, by its index.
    plans: Vec<Plan<'a>>,
}

struct Plan<'a> {
    count: usize,
    next_serial: usize,
    times: Times,
    /// Lists of conditions with no parameter. Records take turns at meeting them, so that each pattern finds some.
    wishes: Vec<Vec<&'a Condition>>,
}

impl<'a> Readable<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let inserts = load_order(model).into_iter().filter(|loader| !matches!(loader.action.change, Change::Link(_)));
        let (order, now): (Vec<EntityId>, _) =
            (inserts.map(|loader| loader.action.entity).collect(), times::clock(model));
        let plan = |(id, _)| {
            let wishes = wishes(model, id);
            let count = FEWEST_RECORDS.max(wishes.len() + 1).min(MOST_RECORDS);
            Plan { count, next_serial: 0, times: Times::new(model, id, now), wishes }
        };
        let mut plans: Vec<Plan<'a>> = model.entities().map(plan).collect();
        for (at, entity) in order.iter().enumerate() {
            for hop in references(model, *entity).filter(|hop| order[..at].contains(&model.target(*hop))) {
                let Plan { count, times, .. } = plans[model.target(hop).index()];
                let plan = &mut plans[entity.index()];
                let each = if model.is_many(hop.reversed()) { 2 } else { 1 };
                plan.count = plan.count.max(each * count).min(MOST_RECORDS);
                plan.times.follow(times);
            }
        }
        Self { model, attempt: 0, plans }
    }

    pub(super) fn count(&self, entity: EntityId) -> usize {
        self.plans[entity.index()].count
    }

    pub(super) fn next_serial(&self, entity: EntityId) -> usize {
        self.plans[entity.index()].next_serial
    }

    /// The value of a field for the record with this serial number.
    pub(super) fn value_of(&self, field: FieldId, serial: usize) -> Value {
        let plan = &self.plans[self.model[field].entity.index()];
        values::believable(self.model, field, serial, |found| plan.times.of(found, field, serial, plan.count))
    }

    /// The values of a new record. `None` if it needs a parent, and none has room.
    pub(super) fn record(&mut self, view: View<'_>, entity: EntityId, birth: Option<Birth<'_>>) -> Option<Stored> {
        let (model, serial, attempt) = (self.model, self.next_serial(entity), self.attempt);
        self.plans[entity.index()].next_serial += 1;
        let wishes = &self.plans[entity.index()].wishes;
        let wish = wishes.get(serial % (wishes.len() + 1)).map_or(&[][..], Vec::as_slice);
        let mut record = Stored::new();
        for id in &model[entity].fields {
            let (field, mut value) = (&model[*id], self.value_of(*id, serial));
            let mut is_absent = field.optional && serial % 3 == 2;
            for Condition { test, .. } in
                wish.iter().filter(|condition| model.unfolded(&condition.term.path).field == *id)
            {
                is_absent = field.optional && *test == Test::IsNull;
                value = meeting(field, test, value);
            }
            if !is_absent {
                record.insert(Path::own(*id), value);
            }
        }
        birth.inspect(|birth| assign(&mut record, &model.reference(birth.hop), birth.parent));
        let known = birth.map(|birth| birth.hop);
        for (at, hop) in references(model, entity).filter(|hop| Some(*hop) != known).enumerate() {
            let (is_optional, paths) = (model[hop.relationship].optional, model.reference(hop));
            let lacks = |condition: &&Condition| condition.test == Test::IsNull && condition.term.path.hops == [hop];
            if is_optional && (serial % 4 == 3 || wish.iter().any(lacks)) {
                continue;
            }
            // Each further reference shifts with every lap, so that a key made of two references doesn't repeat.
            let parents = with_room(view, hop);
            let turn = serial + at * (1 + serial / parents.len().max(1)) + attempt * at;
            match parents.get(turn % parents.len().max(1)) {
                Some(parent) => assign(&mut record, &paths, parent),
                None if is_optional => {}
                // Where every record needs a parent of its own kind, the first is its own.
                None => {
                    let own = key_in(&record, &model[entity].key).filter(|_| model.target(hop) == entity)?;
                    assign(&mut record, &paths, &own);
                }
            }
        }
        if attempt == 0 {
            self.number_among_siblings(view, entity, birth.map_or(0, |birth| birth.siblings.len()), &mut record);
        }
        Some(record)
    }

    /// Where a key is a parent and a number, as an order's lines have, the numbers start again with each parent.
    fn number_among_siblings(&self, view: View<'_>, entity: EntityId, elder: usize, record: &mut Stored) {
        let [KeyPart::Reference(_), KeyPart::Field(id)] = self.model[entity].key_parts[..] else { return };
        let Some(key) = key_in(record, &self.model[entity].key) else { return };
        let Value::Int(first) = self.value_of(id, 0) else { return };
        let siblings = view.data.records(entity).filter(|(other, _)| other.starts_with(&key[..key.len() - 1])).count();
        record.insert(Path::own(id), Value::Int(first.saturating_add((siblings + elder) as i64)));
    }
}

/// The records at the end of `hop` that can take another relative, oldest first.
pub(super) fn with_room(view: View<'_>, hop: Hop) -> Vec<&Key> {
    let keys = view.data.oldest_first(view.data.model().target(hop));
    keys.iter().filter(|key| view.data.has_room(hop.reversed(), key)).collect()
}

/// Records that are made last and get no children: for an example to delete, or to give its only child.
pub(super) fn spares(model: &Model, entity: EntityId) -> usize {
    let actions = || model.writes().iter().map(|write| &write.action);
    let children = || model[entity].hops.iter().filter(|hop| model.holds(hop.reversed()));
    let deletes = actions().filter(|action| action.entity == entity && action.change == Change::Delete).count();
    let gets_only_child = children().any(|hop| {
        model[hop.relationship].kind == Cardinality::OneToOne
            && actions()
                .any(|action| action.entity == model.target(*hop) && matches!(action.change, Change::Insert { .. }))
    });
    usize::from(gets_only_child) + if children().next().is_some() { deletes } else { 0 }
}

/// Conditions that are enough to meet a clause.
fn first_way((conditions, disjunctions): Clause<'_>) -> Vec<&Condition> {
    conditions.iter().chain(disjunctions.iter().filter_map(|either| either.alternatives.first()).flatten()).collect()
}

fn wishes(model: &Model, entity: EntityId) -> Vec<Vec<&Condition>> {
    let actions = model.writes().iter().flat_map(Write::actions);
    let lists = queries(model).into_iter().map(|query| first_way(query.clause()));
    let lists =
        lists.chain(actions.map(|action| [first_way(action.clause()), first_way(action.requirement())].concat()));
    let mut wishes = Vec::new();
    for mut list in lists {
        list.retain(|Condition { term, test }| {
            let lacks_parent = *test == Test::IsNull && term.path.hops.len() == 1;
            let owner = if lacks_parent { model.source(term.path.hops[0]) } else { model[term.path.field].entity };
            owner == entity && test.operands().all(|operand| matches!(operand, Operand::Literal(_)))
        });
        if !list.is_empty() && !wishes.contains(&list) {
            wishes.push(list);
        }
    }
    wishes
}
