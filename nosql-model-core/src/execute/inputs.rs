//! Checking a call's inputs against its pattern, and fitting them to their types.

use std::collections::BTreeMap;

use super::call::Call;
use super::read::{Parameters, folded_name};
use super::{ExecutionError, Result};
use crate::model::value::{Type, Value};
use crate::model::{
    Action, Change, Condition, Disjunction, FieldId, Hop, LIMIT, Model, Operand, Path, Query, Read, Setting, Write,
};

/// The main call, or one entry of an `also` action.
#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    /// `lines[2].`, for messages.
    pub(super) place: String,
    pub(super) values: BTreeMap<Path, Value>,
    pub(super) parameters: Parameters,
    /// The elements to add to each collection.
    pub(super) added: BTreeMap<FieldId, Value>,
    /// The elements, or a map's keys, to remove.
    pub(super) removed: BTreeMap<FieldId, Value>,
}

/// The entries of each action of a write.
#[derive(Debug)]
pub(super) struct Inputs(pub(super) Vec<Vec<Entry>>);

/// The type of each parameter, and whether it is also needed folded.
type Wanted<'m> = BTreeMap<&'m str, (Type, bool)>;

fn wanted<'m>(model: &Model, conditions: impl Iterator<Item = &'m Condition>) -> Wanted<'m> {
    let mut wanted = Wanted::new();
    for condition in conditions {
        for (operand, name) in condition.test.operands().filter_map(|operand| Some((operand, operand.parameter()?))) {
            let (_, is_folded) = wanted.entry(name).or_insert_with(|| (model.operand_type(condition), false));
            *is_folded |= matches!(operand, Operand::Folded(_));
        }
    }
    wanted
}

fn fit_parameters(given: &Parameters, wanted: &Wanted<'_>, place: &str) -> Result<Parameters> {
    let mut fitted = Parameters::new();
    for (name, value) in given {
        let fail = |problem: String| ExecutionError::bad_call(format!("{place}:{name}"), problem);
        let (ty, is_folded) =
            wanted.get(name.as_str()).ok_or_else(|| fail("the pattern has no such parameter".to_owned()))?;
        let value = value.fit(ty).map_err(|error| fail(error.to_string()))?;
        fitted.extend(is_folded.then(|| (folded_name(name), value.folded())));
        fitted.insert(name.clone(), value);
    }
    Ok(fitted)
}

fn require_parameters<'c>(
    conditions: impl Iterator<Item = &'c Condition>,
    given: &Parameters,
    place: &str,
) -> Result<()> {
    let missing = conditions.flat_map(Condition::parameters).find(|name| !given.contains_key(*name));
    missing.map_or(Ok(()), |name| Err(ExecutionError::bad_call(format!("{place}:{name}"), "the parameter is missing")))
}

pub(super) fn read_parameters(model: &Model, read: &Read, call: &Call) -> Result<Parameters> {
    let queries = read.query.nested();
    let mut wanted = wanted(model, queries.iter().copied().flat_map(Query::tests));
    wanted.extend(read.max_limit.map(|_| (LIMIT, (Type::Int, false))));
    if let Some(name) = call.values.keys().chain(call.also.keys()).next() {
        return Err(ExecutionError::bad_call(name, "a read takes only parameters"));
    }
    let parameters = fit_parameters(&call.parameters, &wanted, "")?;
    for query in queries {
        let demanded = query.disjunctions.iter().filter(|either| !either.is_optional).flat_map(Disjunction::tests);
        require_parameters(query.conditions.iter().chain(demanded), &parameters, "")?;
    }
    if let Some(most) =
        read.max_limit.filter(|most| read.limit(&parameters).is_none_or(|asked| !(1..=*most).contains(&asked)))
    {
        return Err(ExecutionError::bad_call(format!(":{LIMIT}"), format!("it has to be from 1 to {most}")));
    }
    Ok(parameters)
}

impl Inputs {
    pub(super) fn of_write(model: &Model, write: &Write, call: &Call) -> Result<Self> {
        if let Some(label) = call.also.keys().find(|label| write.also.iter().all(|action| action.label != **label)) {
            return Err(ExecutionError::bad_call(label, "the write has no such `also` action"));
        }
        let wanted = wanted(model, write.actions().flat_map(Action::tests));
        let shared = fit_parameters(&call.parameters, &wanted, "")?;
        let mut actions = Vec::new();
        for (index, action) in write.actions().enumerate() {
            require_parameters(action.where_tests(), &shared, "")?;
            let calls = if index == 0 {
                std::slice::from_ref(call)
            } else {
                call.also.get(&action.label).map_or(&[][..], Vec::as_slice)
            };
            let entries = calls.iter().enumerate().map(|(number, call)| {
                let place = if index == 0 { String::new() } else { format!("{}[{number}].", action.label) };
                let mut parameters = shared.clone();
                parameters.extend(fit_parameters(&call.parameters, &wanted, &place)?);
                require_parameters(action.require_tests(), &parameters, &place)?;
                // An upsert's call gives what its insert takes.
                let taking = write.creation.as_ref().map_or(action, |insert| &insert.action);
                let mut entry = Entry { place, parameters, ..Entry::default() };
                let named = named_inputs(model, taking);
                call.values
                    .iter()
                    .try_for_each(|(name, value)| entry.take(model, taking, &named, name, value))
                    .map(|()| entry)
            });
            actions.push(entries.collect::<Result<_>>()?);
        }
        Ok(Self(actions))
    }
}

/// What one of a call's values is for.
enum Input {
    Value(Path),
    Added(FieldId),
    Removed(FieldId),
}

fn named_inputs(model: &Model, action: &Action) -> BTreeMap<String, Input> {
    let mut paths = model[action.entity].key.clone();
    match &action.change {
        Change::Insert { .. } => {
            paths = model.stated_paths(action.entity);
            paths.retain(|path| !matches!(action.setting(path.first_part()), Setting::Constant(_) | Setting::Now));
            paths.extend(action.route.last().into_iter().flat_map(|hop| model.reference(hop.reversed())));
        }
        Change::Update { set, increment } => {
            let given = set.iter().filter(|part| matches!(action.setting(**part), Setting::Given | Setting::IfGiven));
            paths.extend(
                given.flat_map(|part| model.part_paths(*part)).chain(increment.iter().map(|field| Path::own(*field))),
            );
        }
        Change::Link(hop) | Change::Unlink(hop) => paths.extend(model.reference(*hop)),
        Change::Delete => {}
    }
    let mut named = BTreeMap::from_iter(paths.into_iter().map(|path| (model.spell(&path), Input::Value(path))));
    for (part, setting) in &action.settings {
        let (Some(field), Setting::Elements { adds, removes }) = (part.field(), setting) else { continue };
        named.extend(adds.then(|| (format!("add {}", model[field].name), Input::Added(field))));
        named.extend(removes.then(|| (format!("remove {}", model[field].name), Input::Removed(field))));
    }
    named
}

impl Entry {
    fn take(
        &mut self,
        model: &Model,
        action: &Action,
        named: &BTreeMap<String, Input>,
        name: &str,
        value: &Value,
    ) -> Result<()> {
        let fail = |problem: String| ExecutionError::bad_call(format!("{}{name}", self.place), problem);
        let fit = |ty: &Type| value.fit(ty).map_err(|error| fail(error.to_string()));
        match (named.get(name), value) {
            (Some(Input::Added(field)), _) => _ = self.added.insert(*field, fit(&model[*field].ty)?),
            (Some(Input::Removed(field)), _) => _ = self.removed.insert(*field, fit(&model[*field].ty.removed())?),
            (Some(Input::Value(path)), _) => {
                let (field, value) = (&model[path.field], fit(&model[path.field].ty)?);
                let is_stored =
                    matches!(action.change, Change::Insert { .. }) || !model[action.entity].key.contains(path);
                let is_listed =
                    || value.is_null() || field.values.iter().any(|(name, _)| value == name.as_str().into());
                if is_stored && path.hops.is_empty() && field.ty == Type::Enum && !is_listed() {
                    return Err(fail(format!("{value} is not one of the enum's values")));
                }
                self.values.insert(path.clone(), value);
            }
            (None, Value::Map(object)) if named.keys().any(|known| known.starts_with(&format!("{name}."))) => {
                for (inner, value) in object {
                    self.take(model, action, named, &format!("{name}.{inner}"), value)?;
                }
            }
            (None, _) => {
                return Err(fail(format!(
                    "the action takes only {}",
                    Vec::from_iter(named.keys().map(String::as_str)).join(", ")
                )));
            }
        }
        Ok(())
    }

    /// A collection as this entry leaves it. An absent one stays so unless it gains something.
    pub(super) fn edited(&self, model: &Model, field: FieldId, old: Value) -> Value {
        let removed = self.removed.get(&field).map_or(&[][..], Value::elements);
        match (old, self.added.get(&field).cloned().unwrap_or_default()) {
            (Value::Map(mut entries), added) => {
                entries.retain(|key, _| !removed.iter().any(|it| it.as_text() == Some(key)));
                entries.extend(if let Value::Map(added) = added { added } else { BTreeMap::new() });
                Value::Map(entries)
            }
            (Value::List(mut items), added) => {
                items.retain(|item| !removed.contains(item));
                items.extend_from_slice(added.elements());
                if let Type::Set(_) = model[field].ty {
                    items.sort();
                    items.dedup();
                }
                Value::List(items)
            }
            (old, added) => {
                if added == model[field].ty.empty() {
                    old
                } else {
                    added
                }
            }
        }
    }

    /// The values of `paths`: all of them, or `None` if all are absent.
    pub(super) fn key(&self, model: &Model, paths: &[Path]) -> Result<Option<Vec<Value>>> {
        let given = |path: &Path| self.values.get(path).filter(|value| !value.is_null());
        if paths.iter().all(|path| given(path).is_none()) {
            return Ok(None);
        }
        paths
            .iter()
            .map(|path| given(path).cloned().ok_or_else(|| self.missing(model, path)))
            .collect::<Result<_>>()
            .map(Some)
    }

    pub(super) fn required_key(&self, model: &Model, paths: &[Path]) -> Result<Vec<Value>> {
        self.key(model, paths)?.ok_or_else(|| match paths.first() {
            Some(path) => self.missing(model, path),
            None => ExecutionError::Internal("an entity has no key".to_owned()),
        })
    }

    /// The key of the record that a reference is to lead to.
    pub(super) fn reference(&self, model: &Model, hop: Hop) -> Result<Option<Vec<Value>>> {
        let paths = model.reference(hop);
        if model[hop.relationship].optional {
            self.key(model, &paths)
        } else {
            self.required_key(model, &paths).map(Some)
        }
    }

    pub(super) fn missing(&self, model: &Model, path: &Path) -> ExecutionError {
        ExecutionError::bad_call(format!("{}{}", self.place, model.spell(path)), "a value is needed")
    }
}
