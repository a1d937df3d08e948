//! Parameters. They are taken from a stored record, the witness, so that a call finds something.

use super::{Generator, Style};
use crate::data::values::scalars;
use crate::data::view::Parameters;
use crate::data::{Key, View};
use crate::estimate::Hints;
use crate::execute::call::Call;
use crate::model::value::Value;
use crate::model::{Clause, Condition, Disjunction, EntityId, LIMIT, Operand, Path, Query, Read};

/// The share of an `or`'s alternatives that are aimed at another record, in a style that takes liberties.
const OTHER_WITNESS: f64 = 0.4;

/// The record that parameters are taken from; none if its entity has no record.
#[derive(Clone, Default)]
pub struct Witness {
    pub key: Option<Key>,
    /// Which relative or element to take, where a path has several. Conditions that share a route get the same one.
    pub way: usize,
}

impl Witness {
    pub fn new(key: Option<&Key>, way: usize) -> Self {
        Self { key: key.cloned(), way }
    }
}

/// What a list of conditions is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// A `where`, with what its pattern says of its windows and lists.
    Select(Hints),
    /// A `require`.
    Require,
}

/// The place of one parameter.
pub struct Slot<'a> {
    pub entity: EntityId,
    pub purpose: Purpose,
    pub conditions: &'a [Condition],
    pub condition: &'a Condition,
    pub operand: &'a Operand,
    /// Among the condition's operands.
    pub position: usize,
    /// What the witness holds there, before any truncation.
    pub own: Option<Value>,
}

impl<S: Style> Generator<S> {
    /// A call of a read that `witness` usually meets.
    pub(in crate::data) fn read_at(&mut self, view: View<'_>, read: &Read, witness: &Witness) -> Call {
        let mut call = Call::new();
        self.bind_query(view, &read.query, witness, Purpose::Select(Hints::of(read)), &mut call.parameters);
        let limit = read.max_limit.and_then(|most| self.style.limit(most));
        call.parameters.extend(limit.map(|limit| (LIMIT.to_owned(), Value::Int(limit as i64))));
        call
    }

    fn bind_query(
        &mut self,
        view: View<'_>,
        query: &Query,
        witness: &Witness,
        purpose: Purpose,
        into: &mut Parameters,
    ) {
        self.bind(view, (query.entity, query.clause()), witness, purpose, into);
        for include in query.includes.iter().filter(|include| takes_parameters(&include.query)) {
            let near: Vec<Key> = witness.key.iter().flat_map(|key| view.follow(key, &include.route)).cloned().collect();
            let witness = self.style.witness(view, include.query.entity, &include.query.conditions, &near);
            self.bind_query(view, &include.query, &witness, purpose, into);
        }
    }

    /// Adds the parameters that a clause names, and that have no value yet.
    pub(in crate::data) fn bind(
        &mut self,
        view: View<'_>,
        (entity, (conditions, disjunctions)): (EntityId, Clause<'_>),
        witness: &Witness,
        purpose: Purpose,
        into: &mut Parameters,
    ) {
        self.bind_all(view, (entity, conditions), witness, purpose, into);
        let (optional, mut given): (Vec<&Disjunction>, Vec<&Disjunction>) =
            disjunctions.iter().partition(|it| it.is_optional);
        if !optional.is_empty() {
            given.extend(self.style.optional(optional.len()).into_iter().map(|at| optional[at]));
        }
        for alternative in given.into_iter().flat_map(|either| &either.alternatives) {
            let other = self.style.varies(OTHER_WITNESS).then(|| self.style.witness(view, entity, alternative, &[]));
            self.bind_all(view, (entity, alternative), other.as_ref().unwrap_or(witness), purpose, into);
        }
    }

    fn bind_all(
        &mut self,
        view: View<'_>,
        (entity, conditions): (EntityId, &[Condition]),
        witness: &Witness,
        purpose: Purpose,
        into: &mut Parameters,
    ) {
        for condition in conditions {
            for (position, operand) in condition.test.operands().enumerate() {
                if let Some(name) = operand.parameter()
                    && !into.contains_key(name)
                {
                    let own = held(view, witness, &view.data.model().unfolded(&condition.term.path));
                    let slot = Slot { entity, purpose, conditions, condition, operand, position, own };
                    into.insert(name.clone(), self.style.operand(view, &slot));
                }
            }
        }
    }
}

fn takes_parameters(query: &Query) -> bool {
    query.nested().into_iter().flat_map(Query::tests).any(|condition| condition.parameters().next().is_some())
}

/// The witness's value at a path, or one of them.
pub(in crate::data) fn held(view: View<'_>, witness: &Witness, path: &Path) -> Option<Value> {
    let values = values_at(view, witness.key.as_ref()?, path);
    values.get(witness.way % values.len().max(1)).map(|value| (*value).clone())
}

/// In how many ways conditions on `paths` find a record: one for each value of the first path that has several, and
/// none if a path has no value.
pub(in crate::data) fn ways<'p>(view: View<'_>, key: &Key, paths: impl Iterator<Item = &'p Path>) -> usize {
    let counts = paths.map(|path| values_at(view, key, path).len());
    counts.fold(1, |ways, count| if ways == 1 || count == 0 { count } else { ways })
}

/// The values at a path, with a collection's elements each on its own, once for each route to them.
fn values_at<'a>(view: View<'a>, key: &'a Key, path: &Path) -> Vec<&'a Value> {
    let step = |keys: Vec<&'a Key>, hop: &_| keys.into_iter().flat_map(|key| view.relatives(*hop, key)).collect();
    let (entity, own) = (view.data.model()[path.field].entity, Path::own(path.field));
    let ends = path.hops.iter().fold(vec![key], step);
    ends.into_iter().filter_map(|end| view.data.get(entity, end)?.get(&own)).flat_map(scalars).collect()
}
