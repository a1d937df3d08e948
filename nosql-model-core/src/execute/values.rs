//! The values that an action gives a record, and those that it returns.

use super::apply::Attempt;
use super::call::Record;
use super::inputs::Entry;
use super::working_set::{Identity, Time};
use super::write::Job;
use super::{ExecutionError, Result};
use crate::model::value::{Type, Value};
use crate::model::{Action, Change, FieldId, KeyPart, Path, Setting};

/// A record that an action has changed.
pub(super) struct Changed {
    pub(super) action: usize,
    /// Its values for the action's order, from before the change.
    pub(super) place: Vec<Value>,
    pub(super) returned: Record,
}

impl Job<'_> {
    /// A field's new value, if that is neither derived nor made from the old one, and if it has one.
    pub(super) fn new_value(self, action: &Action, entry: &Entry, field: FieldId) -> Result<Option<Value>> {
        let (model, path, now) = (self.session.executor.schema.model(), Path::own(field), self.session.now);
        let is_whole = matches!(action.change, Change::Insert { .. }) || self.write.creation.is_some();
        let value = match (action.setting(KeyPart::Field(field)), entry.values.get(&path)) {
            (Setting::Constant(value), _) => value.clone(),
            (Setting::Now, _) if model[field].ty == Type::Date => Value::Date(now.day()),
            (Setting::Now, _) => now.into(),
            (Setting::Derived | Setting::Elements { .. }, _) | (Setting::IfGiven, None) => return Ok(None),
            (_, Some(given)) => given.clone(),
            (_, None) if is_whole => model[field].default.clone().unwrap_or_default(),
            (_, None) => return Err(entry.missing(model, &path)),
        };
        if value.is_null() && !model[field].optional { Err(entry.missing(model, &path)) } else { Ok(Some(value)) }
    }

    /// Whether the call gives its main update nothing to change.
    pub(super) fn is_void(self) -> bool {
        let main = &self.write.action;
        main.can_be_void() && !self.call().values.keys().any(|path| main.changes(path.first_part()))
    }

    pub(super) fn amount(self, entry: &Entry, field: FieldId) -> Result<Value> {
        let amount = entry.values.get(&Path::own(field)).filter(|amount| !amount.is_null());
        amount.cloned().ok_or_else(|| entry.missing(self.session.executor.schema.model(), &Path::own(field)))
    }

    /// The fields of a new record.
    pub(super) fn new_record(self, action: &Action, entry: &Entry) -> Result<Vec<(FieldId, Value)>> {
        let model = self.session.executor.schema.model();
        let value = |field: FieldId| {
            let start = || if model[field].optional { Value::Null } else { model[field].ty.empty() };
            let given = || entry.values.get(&Path::own(field)).filter(|value| !value.is_null()).cloned();
            let value = self.new_value(action, entry, field)?;
            Ok((field, value.unwrap_or_else(|| entry.edited(model, field, given().unwrap_or_else(start)))))
        };
        model
            .stated_fields(action.entity)
            .map(value)
            .collect::<Result<_>>()
            .map(|values| self.with_derived(action, values))
    }

    /// New values, and those that follow from them.
    pub(super) fn with_derived(self, action: &Action, mut values: Vec<(FieldId, Value)>) -> Vec<(FieldId, Value)> {
        for (field, derivation) in self.session.executor.schema.model().derived_fields(action.entity) {
            let source = values.iter().find(|(source, _)| *source == derivation.source());
            values.extend(source.map(|(_, value)| (field, derivation.apply(value))));
        }
        values
    }
}

impl Attempt<'_> {
    pub(super) fn known(&self, time: Time, record: &Identity, path: &Path) -> Result<Value> {
        let unread =
            || ExecutionError::Internal(format!("a write did not read {}", self.working_set.model.spell(path)));
        self.working_set.value(time, record, &path.hops, path.field).ok_or_else(unread)
    }

    /// The fields to which an update gives new values, its increments aside.
    pub(super) fn updated(&self, action: &Action, entry: &Entry, record: &Identity) -> Result<Vec<(FieldId, Value)>> {
        let (model, mut values) = (self.working_set.model, Vec::new());
        for field in action.sets().iter().filter_map(|part| part.field()) {
            values.extend(self.job.new_value(action, entry, field)?.map(|value| (field, value)));
        }
        for field in action.edited_collections() {
            values.push((field, entry.edited(model, field, self.known(Time::After, record, &Path::own(field))?)));
        }
        Ok(self.job.with_derived(action, values))
    }

    /// What it has changed, once it has run.
    pub(super) fn results(&self) -> Result<Vec<Changed>> {
        let (model, actions) = (self.working_set.model, Vec::from_iter(self.job.write.actions()));
        let changed = |(action, record): &(usize, Identity)| {
            let Action { order, returning, .. } = actions[*action];
            let place = order.iter().map(|(path, _)| self.known(Time::Before, record, path));
            let returned = returning.iter().map(|path| Ok((model.spell(path), self.known(Time::After, record, path)?)));
            Ok(Changed {
                action: *action,
                place: place.collect::<Result<_>>()?,
                returned: returned.collect::<Result<_>>()?,
            })
        };
        self.changed.iter().map(changed).collect()
    }

    /// Has the group of a record trimmed, if the action can have brought it there.
    pub(super) fn note_group(&self, action: &Action, value: impl Fn(&Path) -> Result<Value>) -> Result<()> {
        let cap = self.working_set.model[action.entity].cap.as_ref();
        if let Some(cap) = cap.filter(|cap| cap.is_filled_by(action) && !action.is_loading) {
            self.job.groups.note(action.entity, cap.per.iter().map(value).collect::<Result<_>>()?);
        }
        Ok(())
    }
}
