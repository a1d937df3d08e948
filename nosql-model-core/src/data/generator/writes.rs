//! Calls of writes.

use super::{Birth, Generator, Purpose, Style, Target, Witness, assign, complete};
use crate::data::apply::Attempt;
use crate::data::dataset::key_in;
use crate::data::view::Parameters;
use crate::data::{Dataset, Key, Stored, View};
use crate::estimate::Hints;
use crate::execute::call::{Call, Outcome};
use crate::model::value::Value;
use crate::model::{
    Action, Change, Condition, Derivation, EntityId, FieldId, Hop, KeyPart, Model, Path, Setting, Write,
};

// The shares of calls that take each liberty, in a style that takes any.
const OMITS_ABSENT_VALUES: f64 = 0.5;
const OMITS_ONLY_PARENT: f64 = 0.7;
const OMITS_OPTIONAL_CHANGE: f64 = 0.4;
const OMITS_ELEMENTS: f64 = 0.15;
const SEVERAL_ELEMENTS: f64 = 0.5;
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
        let mut call = self.main(view, write.aimed(), target)?;
        self.for_update(view, write, &mut call);
        let write = view.branch(write, &call);
        let mut attempt = Attempt::new(view.data, write, view.now);
        attempt.step(&write.action, &call).ok()?;
        for action in &write.also {
            self.also(attempt.view(), write, action, &|route, end| attempt.reach(route, end), &mut call)?;
            attempt.step(action, &call).ok()?;
        }
        let (receipt, data) = attempt.finish().ok()?;
        Some(Tried { call, outcome: receipt.outcome, data })
    }

    /// A call whose `also` entries fit the data as it is before the call.
    pub(in crate::data) fn untried(&mut self, view: View<'_>, write: &Write, target: &Target) -> Option<Call> {
        let mut call = self.main(view, &write.action, target)?;
        if let (Some(_), Target::Stored(Witness { key: Some(key), .. })) = (&write.creation, target) {
            let stored = whole(view.data.model(), write.aimed(), view.data.get(write.action.entity, key)?.clone());
            call.values = stored.values.into_iter().chain(call.values).collect();
        }
        for action in &write.also {
            self.also(view, write, action, &|route, _| target.reach(view, write.action.entity, route), &mut call)?;
        }
        Some(call)
    }

    /// The call of an upsert that makes a new record.
    pub(in crate::data) fn creating(&mut self, view: View<'_>, write: &Write, record: Stored) -> Option<Call> {
        let mut call = self.untried(view, write.creation.as_deref()?, &Target::New(record))?;
        self.for_update(view, write, &mut call);
        Some(call)
    }

    /// Adds what an upsert's update takes to a call that was made for its insert.
    fn for_update(&mut self, view: View<'_>, write: &Write, call: &mut Call) {
        let (model, action) = (view.data.model(), &write.action);
        if write.creation.is_none() {
            return;
        }
        let key: Option<Key> =
            model[action.entity].key.iter().map(|path| call.values.get(&model.spell(path)).cloned()).collect();
        self.bind_action(view, action, &Witness::new(key.as_ref(), 0), &mut call.parameters);
        self.elements(view, action, key.as_ref(), call);
        self.leave_out(model, action, call);
    }

    fn main(&mut self, view: View<'_>, action: &Action, target: &Target) -> Option<Call> {
        let (model, mut values, mut parameters) = (view.data.model(), Stored::new(), Parameters::new());
        let key_paths = &model[action.entity].key;
        let (key, witness) = match (target, &action.change) {
            (Target::New(record), _) => return Some(self.insertion(model, action, record.clone())),
            (Target::Pair(near, far), Change::Link(hop) | Change::Unlink(hop)) => {
                return Some(pair(model, *hop, Some(near), far));
            }
            (Target::Pair(..), _) => return None,
            (Target::Stored(witness), _) => (witness.key.as_ref(), witness.clone()),
            (Target::Missing(key), _) => (Some(key), self.style.witness(view, action.entity, &[], &[])),
        };
        if action.is_by_key() {
            assign(&mut values, key_paths, key?);
        }
        self.bind_action(view, action, &witness, &mut parameters);
        self.changes(view, action, witness.key.as_ref(), call_of(model, values, parameters))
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
                self.children(view, action, *hop, &reach(base, model.source(*hop)), count)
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

    fn children(&mut self, view: View<'_>, action: &Action, hop: Hop, parents: &[Key], count: usize) -> Vec<Call> {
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
            self.insertion(model, action, record)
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
        // A caller that names one record of those it reaches knows of that record.
        let choosing = if S::IS_TRIED || model.completes_key(action).is_none() { &action.conditions[..] } else { &[] };
        let witness = self.style.witness(view, entity, choosing, reached);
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
                self.bind(view, (entity, action.requirement()), &witness, Purpose::Require, &mut own);
                own.retain(|name, _| !selects_by(write, name));
            }
            self.changes(view, action, witness.key.as_ref(), call_of(model, values, own))
        };
        named.into_iter().map(Some).chain([None]).map(entry).collect()
    }

    fn bind_action(&mut self, view: View<'_>, action: &Action, witness: &Witness, into: &mut Parameters) {
        self.bind(view, (action.entity, action.clause()), witness, Purpose::Select(Hints::default()), into);
        self.bind(view, (action.entity, action.requirement()), witness, Purpose::Require, into);
    }

    /// Adds an update's new values and amounts for `key`'s record.
    fn changes(&mut self, view: View<'_>, action: &Action, key: Option<&Key>, mut call: Call) -> Option<Call> {
        let (model, record, values) =
            (view.data.model(), key.and_then(|key| view.data.get(action.entity, key)), &mut Stored::new());
        for part in
            action.sets().iter().filter(|part| matches!(action.setting(**part), Setting::Given | Setting::IfGiven))
        {
            let paths = model.part_paths(*part);
            let old = |path| record.and_then(|record| record.get(path));
            let new: Key = match *part {
                _ if record.is_some() && self.style.varies(SETS_THE_SAME) => {
                    paths.iter().map(|path| old(path).cloned().unwrap_or_default()).collect()
                }
                KeyPart::Field(field) => [self.value(view, field, old(&paths[0]))].into(),
                KeyPart::Reference(hop) => self.style.parent(view, hop, key)?,
            };
            assign(values, &paths, &new);
        }
        values.extend(action.increments().iter().map(|field| (Path::own(*field), self.style.amount(&model[*field]))));
        call.values.extend(call_of(model, std::mem::take(values), Parameters::new()).values);
        self.elements(view, action, key, &mut call);
        self.leave_out(model, action, &mut call);
        Some(call)
    }

    /// A new value for a field. That of a map may have the keys that patterns name.
    fn value(&mut self, view: View<'_>, field: FieldId, old: Option<&Value>) -> Value {
        let (model, entity) = (view.data.model(), view.data.model()[field].entity);
        let keys =
            model.derived_fields(entity).filter(|(_, it)| matches!(it, Derivation::Entry(map, _) if *map == field));
        let mut record = Stored::from([(Path::own(field), self.style.value(view, field, old))]);
        record.extend(keys.map(|(key, _)| (Path::own(key), self.style.value(view, key, None))));
        complete(model, entity, &mut record);
        record.remove(&Path::own(field)).unwrap_or_default()
    }

    /// Adds the elements that an update adds and removes. It removes one that the record has, and perhaps new ones.
    fn elements(&mut self, view: View<'_>, action: &Action, key: Option<&Key>, call: &mut Call) {
        let (model, record) = (view.data.model(), key.and_then(|key| view.data.get(action.entity, key)));
        let names = |value: &Value| match value {
            Value::Map(entries) => entries.keys().map(|key| key.as_str().into()).collect(),
            other => other.elements().to_vec(),
        };
        for field in action.edited_collections() {
            let Setting::Elements { adds, removes } = *action.setting(KeyPart::Field(field)) else { continue };
            let old = record.and_then(|record| record.get(&Path::own(field)));
            let mut new =
                Some(self.value(view, field, old)).filter(|new| !new.is_null()).unwrap_or(model[field].ty.empty());
            let most = if self.style.varies(SEVERAL_ELEMENTS) { usize::MAX } else { 1 };
            match &mut new {
                Value::Map(entries) => *entries = std::mem::take(entries).into_iter().take(most).collect(),
                Value::List(items) => items.truncate(most),
                _ => {}
            }
            let gone =
                old.map(names).unwrap_or_default().into_iter().take(1).chain(names(&new).into_iter().skip(1)).collect();
            for (verb, value) in [("remove", removes.then_some(Value::List(gone))), ("add", adds.then_some(new))] {
                call.values.extend(
                    value
                        .filter(|_| !self.style.varies(OMITS_ELEMENTS))
                        .map(|it| (format!("{verb} {}", model[field].name), it)),
                );
            }
        }
    }

    /// Takes the liberty of leaving out what an update `may_set`.
    fn leave_out(&mut self, model: &Model, action: &Action, call: &mut Call) {
        for (part, _) in action.settings.iter().filter(|(_, setting)| **setting == Setting::IfGiven) {
            if self.style.varies(OMITS_OPTIONAL_CHANGE) {
                model.part_paths(*part).iter().for_each(|path| _ = call.values.remove(&model.spell(path)));
            }
        }
    }

    fn insertion(&mut self, model: &Model, action: &Action, mut record: Stored) -> Call {
        complete(model, action.entity, &mut record);
        let default = |path: &Path| model[path.field].default.as_ref().filter(|_| path.hops.is_empty());
        // What is left out takes its default.
        model
            .stated_fields(action.entity)
            .map(Path::own)
            .filter(|path| default(path).is_some())
            .for_each(|path| _ = record.entry(path).or_default());
        if self.style.varies(OMITS_ABSENT_VALUES) {
            record.retain(|path, value| default(path).map_or(!value.is_null(), |_| action.is_loading));
        }
        whole(model, action, record)
    }
}

/// The call of an insert that gives a record.
fn whole(model: &Model, insert: &Action, mut record: Stored) -> Call {
    let is_given = |path: &Path| !matches!(insert.setting(path.first_part()), Setting::Constant(_) | Setting::Now);
    record.retain(|path, _| model[path.field].derivation.is_none() && is_given(path));
    call_of(model, record, Parameters::new())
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
    write.actions().flat_map(Action::where_tests).flat_map(Condition::parameters).any(|found| found == name)
}
