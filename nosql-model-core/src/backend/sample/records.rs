//! The sample records: how many, in what order, and whose children they are.

use super::times::{self, Times};
use super::values::{self, meeting};
use crate::data::{Dataset, Key};
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{
    Cardinality, Change, Condition, EntityId, FieldId, Hop, KeyPart, Model, Operand, Path, Query, Test, Write,
};

/// The records of an entity with no parent. One with parents has twice as many as they do, up to [`MOST_RECORDS`].
const FEWEST_RECORDS: usize = 3;
const MOST_RECORDS: usize = 9;
const LINKS_EACH: usize = 2;
/// The calls that are tried in search of one that keeps the model's promises.
pub(super) const TRIES: usize = 12;

/// Makes records. Each has a serial number within its entity, from which all of its values follow.
pub(super) struct Maker<'a> {
    pub model: &'a Model,
    pub now: Timestamp,
    /// Parents before their children.
    order: Vec<EntityId>,
    /// For each entity, by its index.
    plans: Vec<Plan<'a>>,
}

/// The parent of a record that an `also` inserts, and how many children the call has given it already.
#[derive(Clone, Copy)]
pub(super) struct Birth<'a> {
    pub hop: Hop,
    pub parent: &'a Key,
    pub elder: usize,
}

struct Plan<'a> {
    count: usize,
    next_serial: usize,
    times: Times,
    /// The keys, oldest first.
    made: Vec<Key>,
    /// Lists of conditions with no parameter. Records take turns at meeting them, so that each pattern finds some.
    wishes: Vec<Vec<&'a Condition>>,
}

impl<'a> Maker<'a> {
    pub fn new(model: &'a Model) -> Self {
        let (order, now) = (order(model), times::clock(model));
        let plan = |(id, _)| {
            let wishes = wishes(model, id);
            let count = FEWEST_RECORDS.max(wishes.len() + 1).min(MOST_RECORDS);
            Plan { count, next_serial: 0, times: Times::new(model, id, now), made: Vec::new(), wishes }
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
        Self { model, now, order, plans }
    }

    pub fn position(&self, entity: EntityId) -> usize {
        self.order.iter().position(|found| *found == entity).unwrap_or_default()
    }

    /// The sample data. `store` is given each call of a loader, and says whether it could store it.
    pub fn load(&mut self, mut store: impl FnMut(&Write, &Call) -> bool) -> Dataset {
        let (model, now, loaders) = (self.model, self.now, self.model.loaders());
        let mut data = Dataset::new(model);
        let mut put = |data: &mut Dataset, loader: &Write, call: &Call| {
            applied(data, loader, call, now).filter(|_| store(loader, call)).map(|after| *data = after).is_some()
        };
        let planned = self.order.iter().map(|entity| (*entity, self.plans[entity.index()].count));
        let rounds: Vec<_> = planned.chain(self.order.iter().map(|entity| (*entity, spares(model, *entity)))).collect();
        for (entity, count) in rounds {
            let loads = |loader: &&Write| {
                loader.action.entity == entity && matches!(loader.action.change, Change::Insert { .. })
            };
            let Some(loader) = loaders.iter().find(loads) else { continue };
            for _ in 0..count {
                for attempt in 0..TRIES {
                    let Some(call) = self.record(&data, entity, None, attempt) else { break };
                    if put(&mut data, loader, &call) {
                        self.keep(entity, &call);
                        break;
                    }
                }
            }
        }
        for loader in &loaders {
            let Change::Link(hop) = loader.action.change else { continue };
            let [near, far] = [model.source(hop), model.target(hop)].map(|entity| &self.plans[entity.index()].made);
            for (at, key) in near.iter().enumerate() {
                let others = far.iter().cycle().skip(at).take(far.len()).filter(|other| *other != key);
                for other in others.take(LINKS_EACH) {
                    let mut call = Call::new();
                    give(model, &mut call, &model[model.source(hop)].key, key);
                    give(model, &mut call, &model.reference(hop), other);
                    put(&mut data, loader, &call);
                }
            }
        }
        data
    }

    fn keep(&mut self, entity: EntityId, call: &Call) {
        let key = self.key(entity, call);
        self.plans[entity.index()].made.extend(key);
    }

    pub fn key(&self, entity: EntityId, call: &Call) -> Option<Key> {
        self.model[entity].key.iter().map(|path| call.values.get(&self.model.spell(path)).cloned()).collect()
    }

    /// An entity's live records: those that were loaded, oldest first, and then those that examples inserted.
    pub fn keys(&self, data: &Dataset, entity: EntityId) -> Vec<Key> {
        let made = &self.plans[entity.index()].made;
        let mut keys: Vec<Key> = data.at(self.now).keys(entity).into_iter().cloned().collect();
        keys.sort_by_key(|key| made.iter().position(|found| found == key).unwrap_or(usize::MAX));
        keys
    }

    pub fn serial(&mut self, entity: EntityId) -> usize {
        let next = &mut self.plans[entity.index()].next_serial;
        std::mem::replace(next, *next + 1)
    }

    /// The value of a field for the record with this serial number.
    pub fn value(&self, field: FieldId, serial: usize) -> Value {
        let plan = &self.plans[self.model[field].entity.index()];
        values::believable(self.model, field, serial, |found| plan.times.of(found, field, serial, plan.count))
    }

    /// The values of a new record. `None` if it needs a parent, and none has room.
    pub fn record(
        &mut self,
        data: &Dataset,
        entity: EntityId,
        birth: Option<Birth<'_>>,
        attempt: usize,
    ) -> Option<Call> {
        let (model, serial) = (self.model, self.serial(entity));
        let wishes = &self.plans[entity.index()].wishes;
        let wish = wishes.get(serial % (wishes.len() + 1)).map_or(&[][..], Vec::as_slice);
        let mut call = Call::new();
        for id in &model[entity].fields {
            let (field, mut value) = (&model[*id], self.value(*id, serial));
            let mut is_absent = field.optional && serial % 3 == 2;
            for Condition { test, .. } in wish.iter().filter(|condition| condition.term.path.field == *id) {
                is_absent = field.optional && *test == Test::IsNull;
                value = meeting(field, test, value);
            }
            if !is_absent {
                call.values.insert(field.name.clone(), value);
            }
        }
        birth.inspect(|birth| give(model, &mut call, &model.reference(birth.hop), birth.parent));
        let known = birth.map(|birth| birth.hop);
        for (at, hop) in references(model, entity).filter(|hop| Some(*hop) != known).enumerate() {
            let (is_optional, paths) = (model[hop.relationship].optional, model.reference(hop));
            let lacks = |condition: &&Condition| condition.test == Test::IsNull && condition.term.path.hops == [hop];
            if is_optional && (serial % 4 == 3 || wish.iter().any(lacks)) {
                continue;
            }
            // Each further reference shifts with every lap, so that a key made of two references doesn't repeat.
            let parents = self.with_room(data, hop);
            let turn = serial + at * (1 + serial / parents.len().max(1)) + attempt * at;
            match parents.get(turn % parents.len().max(1)) {
                Some(parent) => give(model, &mut call, &paths, parent),
                None if is_optional => {}
                // Where every record needs a parent of its own kind, the first is its own.
                None => {
                    let own = self.key(entity, &call).filter(|_| model.target(hop) == entity)?;
                    give(model, &mut call, &paths, &own);
                }
            }
        }
        if attempt == 0 {
            self.number_among_siblings(data, entity, birth.map_or(0, |birth| birth.elder), &mut call);
        }
        Some(call)
    }

    /// Where a key is a parent and a number, as an order's lines have, the numbers start again with each parent.
    fn number_among_siblings(&self, data: &Dataset, entity: EntityId, elder: usize, call: &mut Call) {
        let [KeyPart::Reference(_), KeyPart::Field(id)] = self.model[entity].key_parts[..] else { return };
        let (field, Some(key)) = (&self.model[id], self.key(entity, call)) else { return };
        let Value::Int(first) = self.value(id, 0) else { return };
        let siblings = data.records(entity).filter(|(other, _)| other.starts_with(&key[..key.len() - 1])).count();
        call.values.insert(field.name.clone(), Value::Int(first.saturating_add((siblings + elder) as i64)));
    }

    /// The records at the end of `hop` that can take another relative.
    pub fn with_room(&self, data: &Dataset, hop: Hop) -> Vec<Key> {
        let (model, back) = (self.model, hop.reversed());
        let most = if model.is_many(back) { model.side(back).max.map_or(f64::MAX, |max| max.get()) } else { 1.0 };
        let mut keys = self.keys(data, model.target(hop));
        keys.retain(|key| (data.at(self.now).relatives(back, key).len() as f64) < most);
        keys
    }
}

/// The data after a call that keeps the model's promises and applies.
pub(super) fn applied(data: &Dataset, write: &Write, call: &Call, now: Timestamp) -> Option<Dataset> {
    let mut after = data.clone();
    (after.apply(write, call, now) == Ok(Outcome::Applied)).then_some(after)
}

pub(super) fn give(model: &Model, call: &mut Call, paths: &[Path], values: &[Value]) {
    call.values.extend(paths.iter().map(|path| model.spell(path)).zip(values.iter().cloned()));
}

/// A model's queries, the nested ones among them.
pub(super) fn queries(model: &Model) -> Vec<&Query> {
    fn within(query: &Query) -> Vec<&Query> {
        [query].into_iter().chain(query.includes.iter().flat_map(|include| within(&include.query))).collect()
    }
    model.reads().iter().flat_map(|read| within(&read.query)).collect()
}

fn references(model: &Model, entity: EntityId) -> impl Iterator<Item = Hop> {
    model[entity].hops.iter().copied().filter(|hop| model.holds(*hop))
}

fn order(model: &Model) -> Vec<EntityId> {
    let (mut order, mut left) = (Vec::new(), model.entities().map(|(id, _)| id).collect::<Vec<_>>());
    while !left.is_empty() {
        let is_ready = |entity: EntityId, even_optional: bool| {
            let mut needed = references(model, entity).filter(|hop| even_optional || !model[hop.relationship].optional);
            needed.all(|hop| model.target(hop) == entity || !left.contains(&model.target(hop)))
        };
        let next = [true, false].into_iter().find_map(|all| left.iter().position(|entity| is_ready(*entity, all)));
        order.push(left.remove(next.unwrap_or(0)));
    }
    order
}

/// Records that are made last and get no children: for an example to delete, or to give its only child.
fn spares(model: &Model, entity: EntityId) -> usize {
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

fn wishes(model: &Model, entity: EntityId) -> Vec<Vec<&Condition>> {
    let actions = model.writes().iter().flat_map(Write::actions);
    let lists = (queries(model).into_iter().map(|query| query.conditions.iter().collect::<Vec<_>>()))
        .chain(actions.map(|action| action.conditions.iter().chain(&action.require).collect()));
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
