//! The values that a call leaves in one record, worked out naively.

use super::Stored;
use crate::execute::call::Call;
use crate::model::value::{Timestamp, Type, Value};
use crate::model::{Action, Field, KeyPart, Model, Path, Setting};

/// The error says which promise the call breaks.
type Kept<T> = Result<T, &'static str>;

pub(super) struct Assigner<'a> {
    pub model: &'a Model,
    pub action: &'a Action,
    pub call: &'a Call,
    pub now: Timestamp,
    /// Whether the call gives a whole record, so that a field which it leaves out takes its default.
    pub is_whole: bool,
}

impl Assigner<'_> {
    /// The new record, or `old` as an update leaves it.
    pub fn record(&self, old: Option<&Stored>) -> Kept<Stored> {
        let paths = self.model.stated_paths(self.action.entity).into_iter();
        paths.map(|path| Ok((path.clone(), self.value(&path, old.map(|old| &old[&path]))?))).collect()
    }

    fn given(&self, name: &str, ty: &Type) -> Kept<Option<Value>> {
        self.call.values.get(name).map(|value| value.fit(ty).map_err(|_| "a value is not of its type")).transpose()
    }

    fn value(&self, path: &Path, old: Option<&Value>) -> Kept<Value> {
        let (field, part) = (&self.model[path.field], path.first_part());
        let given = self.given(&self.model.spell(path), &field.ty)?;
        Ok(match (self.action.setting(part), old) {
            (_, Some(old)) if !self.action.changes(part) => old.clone(),
            (_, Some(old)) if !self.action.sets().contains(&part) => {
                let amount = given.filter(|amount| !amount.is_null()).ok_or("an increment is absent")?;
                if old.is_null() { Value::Null } else { old.checked_add(&amount).ok_or("an increment overflows")? }
            }
            (Setting::Constant(value), _) => value.clone(),
            (Setting::Now, _) => super::values::time(&field.ty, self.now),
            (Setting::IfGiven, Some(old)) => given.unwrap_or_else(|| old.clone()),
            (Setting::Elements { .. }, _) => {
                let start = if field.optional { Value::Null } else { field.ty.empty() };
                self.edited(field, old.cloned().or(given.filter(|given| !given.is_null())).unwrap_or(start))?
            }
            _ => given
                .or(field.default.clone().filter(|_| self.is_whole && matches!(part, KeyPart::Field(_))))
                .unwrap_or_default(),
        })
    }

    fn edited(&self, field: &Field, old: Value) -> Kept<Value> {
        let added = self.given(&format!("add {}", field.name), &field.ty)?.unwrap_or_default();
        let removed = self.given(&format!("remove {}", field.name), &field.ty.removed())?.unwrap_or_default();
        let stays = |item: &Value| !removed.elements().contains(item);
        let entries =
            |value: &Value| if let Value::Map(entries) = value { entries.clone() } else { Default::default() };
        let (count, new) = if let Type::Map(_) = field.ty {
            let mut all = entries(&old);
            all.retain(|key, _| stays(&key.as_str().into()));
            all.extend(entries(&added));
            (all.len(), Value::Map(all))
        } else {
            let all = old.elements().iter().filter(|item| stays(item)).chain(added.elements());
            let all =
                Value::List(all.cloned().collect()).fit(&field.ty).map_err(|_| "an element is not of its type")?;
            (all.elements().len(), all)
        };
        match field.max_items {
            Some(most) if count as f64 > most.get() => Err("a collection gets too many elements"),
            _ => Ok(if count == 0 && old.is_null() { old } else { new }),
        }
    }
}
