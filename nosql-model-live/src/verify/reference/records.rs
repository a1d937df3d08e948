//! The values that a call gives one record, and those that it returns.

use std::collections::BTreeMap;

use nosql_model_core::Model;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::model::{Action, EntityId, Field, Path, Setting, Write};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::cells::{Cell, from_cell, to_cell};
use super::{Reference, ReferenceError, Result};

type Values = BTreeMap<Path, Value>;

/// A write under way.
pub(super) struct Run {
    pub(super) now: Timestamp,
    /// Whether an update's call gives a whole record, as an upsert's does.
    pub(super) is_whole: bool,
    /// For each action so far, the records that it has changed.
    pub(super) changed: Vec<Vec<i64>>,
    /// The latest values of each of those, which may have gone since.
    pub(super) last: BTreeMap<(EntityId, i64), Values>,
}

impl Run {
    /// For each action, what it returns of each record that it has changed.
    pub(super) fn returned(&self, model: &Model, write: &Write) -> Vec<Vec<Record>> {
        let of_action = |(action, ids): (&Action, &Vec<i64>)| {
            let named = |record: &Values| {
                action.returning.iter().map(|path| (model.spell(path), record[path].clone())).collect()
            };
            ids.iter().filter_map(|id| self.last.get(&(action.entity, *id))).map(named).collect()
        };
        write.actions().zip(&self.changed).map(of_action).collect()
    }
}

impl Reference<'_> {
    pub(super) fn record(&self, entity: EntityId, id: i64) -> Result<Option<Values>> {
        let paths = self.model.record_paths(entity);
        let cells = self.stored(entity, id, &paths)?;
        let values = paths
            .into_iter()
            .zip(&cells)
            .map(|(path, cell)| Ok((path.clone(), from_cell(cell, &self.model[path.field].ty)?)));
        (!cells.is_empty()).then(|| values.collect()).transpose()
    }

    pub(super) fn remember(&self, entity: EntityId, id: i64, run: &mut Run) -> Result<()> {
        run.last.extend(self.record(entity, id)?.map(|record| ((entity, id), record)));
        Ok(())
    }

    /// The cells of a new record, or of `old` after an update.
    pub(super) fn assigned(
        &self,
        action: &Action,
        entry: &Call,
        old: Option<&Values>,
        run: &Run,
    ) -> Result<BTreeMap<Path, Cell>> {
        let (model, mut record) = (self.model, old.cloned().unwrap_or_default());
        for path in model.stated_paths(action.entity) {
            let (field, part, held) = (&model[path.field], path.first_part(), old.map(|old| &old[&path]));
            let given = entry.values.get(&model.spell(&path)).map(|value| value.fit(&field.ty)).transpose()?;
            let value = match (action.setting(part), held) {
                (_, Some(held))
                    if action.increments().contains(&path.field) && path.hops.is_empty() && !held.is_null() =>
                {
                    held.checked_add(&given.unwrap_or_default())
                        .ok_or_else(|| ReferenceError::OutOfRange(field.ty.clone()))?
                }
                (_, Some(_)) if !action.sets().contains(&part) => continue,
                (Setting::IfGiven, _) if given.is_none() => continue,
                (Setting::Constant(value), _) => value.clone(),
                (Setting::Now, _) if field.ty == Type::Date => Value::Date(run.now.day()),
                (Setting::Now, _) => run.now.into(),
                (Setting::Elements { .. }, _) => edited(field, held.cloned().or(given).unwrap_or_default(), entry)?,
                _ if path.hops.is_empty() && (old.is_none() || run.is_whole) => {
                    given.or(field.default.clone()).unwrap_or_default()
                }
                _ => given.unwrap_or_default(),
            };
            record.insert(path, value);
        }
        model.derive(action.entity, &mut record);
        record.into_iter().map(|(path, value)| Ok((path.clone(), to_cell(&value, &model[path.field].ty)?))).collect()
    }
}

/// A collection without what an entry removes, and then with what it adds.
fn edited(field: &Field, old: Value, entry: &Call) -> Result<Value> {
    let given =
        |verb: &str, ty: &Type| entry.values.get(&format!("{verb} {}", field.name)).unwrap_or(&Value::Null).fit(ty);
    let (removed, added) = (given("remove", &field.ty.removed())?, given("add", &field.ty)?);
    let new = match (if old.is_null() { field.ty.empty() } else { old.clone() }, added) {
        (Value::Map(mut entries), added) => {
            removed.elements().iter().filter_map(Value::as_text).for_each(|key| _ = entries.remove(key));
            if let Value::Map(added) = added {
                entries.extend(added);
            }
            Value::Map(entries)
        }
        (list, added) => {
            let kept = list.elements().iter().filter(|item| !removed.elements().contains(item));
            Value::List(kept.chain(added.elements()).cloned().collect())
        }
    };
    Ok(if old.is_null() && field.optional && new == field.ty.empty() { old } else { new })
}
