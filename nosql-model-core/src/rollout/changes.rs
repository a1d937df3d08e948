//! What differs between two models, and between their layouts.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

use super::union::{entries, items};
use crate::storage::structure::{Schema, Structure};

/// What happened to something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Verb {
    Added,
    Removed,
    Changed,
}

/// One thing that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// What happened to it.
    pub change: Verb,
    /// `entity`, `field`, `relationship`, `read`, `write`, `pin`, `target` or `structure`.
    pub kind: &'static str,
    /// Its name.
    pub subject: String,
    /// Of one that changed: the keys that did, or a structure's columns that came (`+`) and went (`-`).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = ["+", "-", "~"][self.change as usize];
        let lead = if self.parts.is_empty() { "" } else { ": " };
        write!(f, "{sign} {} {}{lead}{}", self.kind, self.subject, self.parts.join(", "))
    }
}

const KINDS: [&str; 8] = ["entity", "field", "relationship", "read", "write", "pin", "target", "structure"];

/// Everything that has a name, by the position of its kind and that name.
type Inventory = BTreeMap<(usize, String), Json>;

pub(super) fn between(old: &Schema, new: &Schema) -> Vec<Difference> {
    let (old, new) = (inventory(old), inventory(new));
    let mut subjects: Vec<_> = old.keys().chain(new.keys()).collect();
    subjects.sort();
    subjects.dedup();
    let difference = |subject: &(usize, String)| {
        let (kind, mut parts) = (KINDS[subject.0], Vec::new());
        let change = match (old.get(subject), new.get(subject)) {
            (Some(old), Some(new)) if old == new => return None,
            (Some(old), Some(new)) => {
                let keys = entries(old).chain(entries(new)).map(|(key, _)| key).filter(|key| old[key] != new[key]);
                let sign = |key: &String| if old[key].is_null() { "+" } else { "-" };
                parts.extend(keys.map(|key| format!("{}{key}", if kind == "structure" { sign(key) } else { "" })));
                parts.sort();
                parts.dedup();
                Verb::Changed
            }
            (None, _) => Verb::Added,
            (_, None) => Verb::Removed,
        };
        Some(Difference { change, kind, subject: subject.1.clone(), parts })
    };
    subjects.into_iter().filter_map(difference).collect()
}

fn inventory(schema: &Schema) -> Inventory {
    let (model, mut all) = (schema.model().to_json(), Inventory::new());
    let mut add = |kind: &str, name: String, json: &Json| {
        all.insert((KINDS.iter().position(|held| *held == kind).unwrap_or_default(), name), json.clone());
    };
    for (name, entity) in entries(&model["entities"]) {
        entries(&entity["fields"]).for_each(|(field, json)| add("field", format!("{name}.{field}"), json));
        let own = entries(entity).filter(|(key, _)| *key != "fields").map(|(key, value)| (key.clone(), value.clone()));
        add("entity", name.clone(), &own.collect());
    }
    for relationship in items(&model["relationships"]) {
        add("relationship", relationship["from"].as_str().unwrap_or_default().to_owned(), relationship);
    }
    for (kind, key) in [("read", "reads"), ("write", "writes"), ("target", "targets")] {
        entries(&model[key]).for_each(|(name, json)| add(kind, name.clone(), json));
    }
    schema.model().pins().iter().for_each(|pin| add("pin", schema.model().spell_pin(pin), &Json::Null));
    let columns = |held: &Structure| held.shape.columns.iter().map(|column| (column.name.clone(), true)).collect();
    schema.stored().for_each(|(_, structure)| add("structure", structure.name.clone(), &columns(structure)));
    all
}
