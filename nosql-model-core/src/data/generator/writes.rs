//! Calls of writes.

use super::{Birth, Generator, Purpose, Style, Target, Witness, assign};
use crate::data::apply::Attempt;
use crate::data::dataset::key_in;
use crate::data::view::Parameters;
use crate::data::{Dataset, Key, Stored, View};
use crate::estimate::Hints;
use crate::execute::call::{Call, Outcome};
use crate::model::{Action, Change, EntityId, Hop, KeyPart, Model, Operand, Path, Write};

// The shares of calls that take each liberty, in a style that takes any.
const OMITS_ABSENT_VALUES: f64 = 0.5;
const OMITS_ONLY_PARENT: f64 = 0.7;
const SETS_THE_SAME: f64 = 0.15;
const ENTRY_HAS_OWN_KEY: f64 = 0.6;
const ENTRY_HAS_OWN_REQUIREMENT: f64 = 0.5;

/// A call that keeps the caller's promises.
pub(in crate::data) struct Tried {
    pub call: Call,
    pub outcome: Outcome,
    /// What the call leaves.
    pub data: Dataset,
}

/// The records at the end of a route from those that the main action writes, and their entity.
type Reach<'a> = &'a dyn Fn(&[Hop], EntityId) -> Vec<Key>;

impl<S: Style> Generator<S> {
    /// A call whose `also` entries each fit the data as the actions before them leave it.
    pub(in crate::data) fn tried(&mut self, view: View<'_>, write: &Write, target: &Target) -> Option<Tried> {
        let mut attempt = Attempt::new(view.data, view.now);
        let mut call = self.main(view, write.aimed(), target)?;
        let write = view.branch(write, &call);
        attempt.step(&write.action, &call).ok()?;
        for action in &write.also {
            self.also(attempt.view(), write, action, &|route, end| attempt.reach(route, end), &mut call)?;
            attempt.step(action, &call).ok()?;
        }
        let (outcome, data) = attempt.finish(write).ok()?;
        Some(Tried { call, outcome, data })
    }

    /// A call whose `also` entries fit the data as it is before the call.
    pub(in crate::data) fn untried(&mut self, view: View<'_>, write: &Write, target: &Target) -> Option<Call> {
        let mut call = self.main(view, &write.action, target)?;
        if let (Some(_), Target::Stored(Witness { key: Some(key), .. })) = (&write.creation, target) {
            let stored =
                call_of(view.data.model(), view.data.get(write.action.entity, key)?.clone(), Parameters::new());
            call.values = stored.values.into_iter().chain(call.values).collect();
        }
        for action in &write.also {
            self.also(view, write, action, &|route, _| target.reach(view, write.action.entity, route), &mut call)?;
        }
        Some(call)
    }

    fn main(&mut self, view: View<'_>, action: &Action, target: &Target) -> Option<Call> {
        let (model, mut values, mut parameters) = (view.data.model(), Stored::new(), Parameters::new());
        let key_paths = &model[action.entity].key;
        let (key, witness) = match (target, &action.change) {
            (Target::New(record), _) => return Some(self.insertion(model, record.clone())),
            (Target::Pair(near, far), Change::Link(hop) | Change::Unlink(hop)) => {
                return Some(pair(model, *hop, Some(near), far));
            }
            (Target::Pair(..), _) => return None,
            (Target::Stored(witness), _) => (witness.key.as_ref(), witness.clone()),
            (Target::Missing(key), _) => (Some(key), self.style.witness(view, action.entity, &[], &[])),
        };
        if action.conditions.is_empty() {
            assign(&mut values, key_paths, key?);
        }
        self.bind_action(view, action, &witness, &mut parameters);
        self.changes(view, action, witness.key.as_ref(), &mut values)?;
        Some(call_of(model, values, parameters))
    }

    fn also(
        &mut self,
        view: View<'_>,
        write: &Write,
        action: &Action,
        reach: Reach<'_>,
        call: &mut Call,
    ) -> Option<()> {
        let (model, count) = (view.data.model(), self.style.entries(write, action));
        let entries = match (&action.change, action.route.split_last()) {
            (Change::Insert { .. }, Some((hop, base))) => {
                self.children(view, *hop, &reach(base, model.source(*hop)), count)
            }
            (Change::Link(hop) | Change::Unlink(hop), _) => {
                self.links(view, action, *hop, &reach(&action.route, action.entity), count)
            }
            _ => {
                self.updates(view, write, action, &reach(&action.route, action.entity), count, &mut call.parameters)?
            }
        };
        call.also.insert(action.label.clone(), entries);
        Some(())
    }

    fn children(&mut self, view: View<'_>, hop: Hop, parents: &[Key], count: usize) -> Vec<Call> {
        let model = view.data.model();
        let (paths, mut records) = (model.reference(hop.reversed()), Vec::new());
        for _ in 0..if model.is_many(hop) { count } else { count.min(1) } {
            let Some(parent) = self.style.choose(parents) else { break };
            let birth = Birth { hop: hop.reversed(), parent, siblings: &records };
            let Some(mut record) = self.style.child(view, model.target(hop), birth) else { continue };
            assign(&mut record, &paths, parent);
            records.push(record);
        }
        let entry = |mut record: Stored| {
            if parents.len() == 1 && self.style.varies(OMITS_ONLY_PARENT) {
                record.retain(|path, _| !paths.contains(path));
            }
            self.insertion(model, record)
        };
        records.into_iter().map(entry).collect()
    }

    fn links(&mut self, view: View<'_>, action: &Action, hop: Hop, reached: &[Key], count: usize) -> Vec<Call> {
        let mut nears: Vec<&Key> = (0..count).filter_map(|_| self.style.choose(reached)).collect();
        nears.sort();
        let mut entries = Vec::new();
        for same in nears.chunk_by(PartialEq::eq) {
            for far in self.style.far_ends(view, action, same[0], same.len()) {
                let is_implied = reached.len() == 1 && self.style.varies(OMITS_ONLY_PARENT);
                entries.push(pair(view.data.model(), hop, (!is_implied).then_some(same[0]), &far));
            }
        }
        entries
    }

    /// The entries of an update or delete: perhaps a few that each name a record, and then one for all the rest.
    fn updates(
        &mut self,
        view: View<'_>,
        write: &Write,
        action: &Action,
        reached: &[Key],
        count: usize,
        parameters: &mut Parameters,
    ) -> Option<Vec<Call>> {
        let (model, entity) = (view.data.model(), action.entity);
        let witness = self.style.witness(view, entity, &action.conditions, reached);
        self.bind_action(view, action, &witness, parameters);
        let mut named = Vec::new();
        while named.len() + 1 < count && self.style.varies(ENTRY_HAS_OWN_KEY) {
            named.push(self.style.choose(reached));
        }
        let named: std::collections::BTreeSet<&Key> = named.into_iter().flatten().collect();
        let entry = |key: Option<&Key>| {
            let (mut values, mut own) = (Stored::new(), Parameters::new());
            key.inspect(|key| assign(&mut values, &model[entity].key, key));
            let witness = Witness::new(key.or(witness.key.as_ref()), witness.way);
            if self.style.varies(ENTRY_HAS_OWN_REQUIREMENT) {
                self.bind(view, (entity, &action.require), &witness, Purpose::Require, &mut own);
                own.retain(|name, _| !selects_by(write, name));
            }
            self.changes(view, action, witness.key.as_ref(), &mut values)?;
            Some(call_of(model, values, own))
        };
        named.into_iter().map(Some).chain([None]).map(entry).collect()
    }

    fn bind_action(&mut self, view: View<'_>, action: &Action, witness: &Witness, into: &mut Parameters) {
        self.bind(view, (action.entity, &action.conditions), witness, Purpose::Select(Hints::default()), into);
        self.bind(view, (action.entity, &action.require), witness, Purpose::Require, into);
    }

    /// Adds an update's new values and amounts for `key`'s record.
    fn changes(&mut self, view: View<'_>, action: &Action, key: Option<&Key>, values: &mut Stored) -> Option<()> {
        let Change::Update { set, increment } = &action.change else { return Some(()) };
        let (model, record) = (view.data.model(), key.and_then(|key| view.data.get(action.entity, key)));
        for part in set {
            let paths = match *part {
                KeyPart::Field(field) => vec![Path::own(field)],
                KeyPart::Reference(hop) => model.reference(hop),
            };
            let old = |path| record.and_then(|record| record.get(path));
            let new: Key = match *part {
                _ if record.is_some() && self.style.varies(SETS_THE_SAME) => {
                    paths.iter().map(|path| old(path).cloned().unwrap_or_default()).collect()
                }
                KeyPart::Field(field) => [self.style.value(view, field, old(&paths[0]))].into(),
                KeyPart::Reference(hop) => self.style.parent(view, hop, key)?,
            };
            assign(values, &paths, &new);
        }
        values.extend(increment.iter().map(|field| (Path::own(*field), self.style.amount(&model[*field]))));
        Some(())
    }

    fn insertion(&mut self, model: &Model, mut record: Stored) -> Call {
        if self.style.varies(OMITS_ABSENT_VALUES) {
            record.retain(|_, value| !value.is_null());
        }
        call_of(model, record, Parameters::new())
    }
}

impl Write {
    /// The action that decides what a call gives. An upsert's gives a whole record.
    pub(in crate::data) fn aimed(&self) -> &Action {
        &self.creation.as_deref().unwrap_or(self).action
    }
}

impl Target {
    /// The records at the end of a route from this one, which is of `entity`.
    fn reach(&self, view: View<'_>, entity: EntityId, route: &[Hop]) -> Vec<Key> {
        let model = view.data.model();
        let (start, rest) = match (self, route.split_first()) {
            (Self::New(record), None) => (key_in(record, &model[entity].key), route),
            (Self::New(record), Some((hop, rest))) if model.holds(*hop) => {
                (key_in(record, &model.reference(*hop)), rest)
            }
            (Self::New(_) | Self::Missing(_), _) => (None, route),
            (Self::Pair(near, _), _) => (Some(near.clone()), route),
            (Self::Stored(witness), _) => (witness.key.clone(), route),
        };
        start.iter().flat_map(|start| view.follow(start, rest)).cloned().collect()
    }
}

fn call_of(model: &Model, values: Stored, parameters: Parameters) -> Call {
    let mut call = Call::new();
    call.values = values.into_iter().map(|(path, value)| (model.spell(&path), value)).collect();
    call.parameters = parameters;
    call
}

/// The inputs of a link or unlink.
fn pair(model: &Model, hop: Hop, near: Option<&Key>, far: &Key) -> Call {
    let mut values = Stored::new();
    near.inspect(|near| assign(&mut values, &model[model.source(hop)].key, near));
    assign(&mut values, &model.reference(hop), far);
    call_of(model, values, Parameters::new())
}

/// Whether a `where` of the write names the parameter, which then has one value for the whole call.
fn selects_by(write: &Write, name: &str) -> bool {
    let mut operands =
        write.actions().flat_map(|action| &action.conditions).flat_map(|condition| condition.test.operands());
    operands.any(|operand| matches!(operand, Operand::Parameter(found) if found == name))
}
