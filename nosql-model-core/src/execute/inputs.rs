//! Checking a call's inputs against its pattern, and fitting them to their types.

use std::collections::BTreeMap;

use super::call::Call;
use super::read::Parameters;
use super::{ExecutionError, Result};
use crate::model::value::{Type, Value};
use crate::model::{Action, Change, Condition, Hop, KeyPart, Model, Path, Query, Read, Write};

/// The main call, or one entry of an `also` action.
#[derive(Debug, Default)]
pub(super) struct Entry {
    /// `lines[2].`, for messages.
    pub(super) place: String,
    pub(super) values: BTreeMap<Path, Value>,
    pub(super) parameters: Parameters,
}

/// The entries of each action of a write.
#[derive(Debug)]
pub(super) struct Inputs(pub(super) Vec<Vec<Entry>>);

fn types<'m>(model: &'m Model, conditions: &'m [Condition]) -> impl Iterator<Item = (&'m String, Type)> {
    conditions.iter().flat_map(|condition| condition.parameters().map(|name| (name, model.operand_type(condition))))
}

fn fit_parameters(given: &Parameters, types: &BTreeMap<&String, Type>, place: &str) -> Result<Parameters> {
    let fitted = given.iter().map(|(name, value)| {
        let fail = |problem: String| ExecutionError::bad_call(format!("{place}:{name}"), problem);
        let ty = types.get(name).ok_or_else(|| fail("the pattern has no such parameter".to_owned()))?;
        Ok((name.clone(), value.fit(ty).map_err(|error| fail(error.to_string()))?))
    });
    fitted.collect()
}

fn require_parameters<'n>(names: impl IntoIterator<Item = &'n String>, given: &Parameters, place: &str) -> Result<()> {
    let missing = names.into_iter().find(|name| !given.contains_key(*name));
    missing.map_or(Ok(()), |name| Err(ExecutionError::bad_call(format!("{place}:{name}"), "the parameter is missing")))
}

pub(super) fn read_parameters(model: &Model, read: &Read, call: &Call) -> Result<Parameters> {
    let mut wanted = BTreeMap::new();
    let mut pending: Vec<&Query> = vec![&read.query];
    while let Some(query) = pending.pop() {
        wanted.extend(types(model, &query.conditions));
        pending.extend(query.includes.iter().map(|include| &include.query));
    }
    if let Some(name) = call.values.keys().chain(call.also.keys()).next() {
        return Err(ExecutionError::bad_call(name, "a read takes only parameters"));
    }
    let parameters = fit_parameters(&call.parameters, &wanted, "")?;
    require_parameters(wanted.into_keys(), &parameters, "")?;
    Ok(parameters)
}

impl Inputs {
    pub(super) fn of_write(model: &Model, write: &Write, call: &Call) -> Result<Self> {
        if let Some(label) = call.also.keys().find(|label| write.also.iter().all(|action| action.label != **label)) {
            return Err(ExecutionError::bad_call(label, "the write has no such `also` action"));
        }
        let wanted = write
            .actions()
            .flat_map(|action| types(model, &action.conditions).chain(types(model, &action.require)))
            .collect();
        let shared = fit_parameters(&call.parameters, &wanted, "")?;
        let mut actions = Vec::new();
        for (index, action) in write.actions().enumerate() {
            require_parameters(types(model, &action.conditions).map(|(name, _)| name), &shared, "")?;
            let calls = if index == 0 {
                std::slice::from_ref(call)
            } else {
                call.also.get(&action.label).map_or(&[][..], Vec::as_slice)
            };
            let entries = calls.iter().enumerate().map(|(number, call)| {
                let place = if index == 0 { String::new() } else { format!("{}[{number}].", action.label) };
                let mut parameters = shared.clone();
                parameters.extend(fit_parameters(&call.parameters, &wanted, &place)?);
                require_parameters(types(model, &action.require).map(|(name, _)| name), &parameters, &place)?;
                Ok(Entry { values: values(model, action, call, &place)?, place, parameters })
            });
            actions.push(entries.collect::<Result<_>>()?);
        }
        Ok(Self(actions))
    }
}

fn values(model: &Model, action: &Action, call: &Call, place: &str) -> Result<BTreeMap<Path, Value>> {
    let mut paths = model[action.entity].key.clone();
    match &action.change {
        Change::Insert { .. } => {
            paths = model.record_paths(action.entity);
            paths.extend(action.route.last().into_iter().flat_map(|hop| model.reference(hop.reversed())));
        }
        Change::Update { set, increment } => {
            paths.extend(increment.iter().map(|field| Path::own(*field)));
            paths.extend(set.iter().flat_map(|part| match part {
                KeyPart::Field(field) => vec![Path::own(*field)],
                KeyPart::Reference(hop) => model.reference(*hop),
            }));
        }
        Change::Link(hop) | Change::Unlink(hop) => paths.extend(model.reference(*hop)),
        Change::Delete => {}
    }
    let named: BTreeMap<String, Path> = paths.into_iter().map(|path| (model.spell(&path), path)).collect();
    let fitted = call.values.iter().map(|(name, value)| {
        let fail = |problem: String| ExecutionError::bad_call(format!("{place}{name}"), problem);
        let known = || named.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let path = named.get(name).ok_or_else(|| fail(format!("the action takes only {}", known())))?;
        let field = &model[path.field];
        let value = value.fit(&field.ty).map_err(|error| fail(error.to_string()))?;
        let is_stored = !matches!(action.change, Change::Delete)
            && !matches!(action.change, Change::Update { .. } if model[action.entity].key.contains(path));
        if is_stored
            && path.hops.is_empty()
            && field.ty == Type::Enum
            && !value.is_null()
            && !field.values.iter().any(|(name, _)| value == name.as_str().into())
        {
            return Err(fail(format!("{value} is not one of the enum's values")));
        }
        Ok((path.clone(), value))
    });
    let mut values = fitted.collect::<Result<BTreeMap<_, _>>>()?;
    for field in model[action.entity].fields.iter().filter(|_| matches!(action.change, Change::Insert { .. })) {
        if let Some(default) = &model[*field].default {
            values.entry(Path::own(*field)).or_insert_with(|| default.clone());
        }
    }
    Ok(values)
}

impl Entry {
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
