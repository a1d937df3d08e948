//! Fields that are worked out from another, and stored beside it so that keys and indexes can hold them.

use std::collections::BTreeMap;

use super::value::Value;
use super::{EntityId, FieldId, Model, Path};

/// How a field follows from another of its record. No call gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Derivation {
    /// The [folded](Value::folded) text of a case-insensitive string.
    Folded(FieldId),
    /// What a map has under a key.
    Entry(FieldId, String),
}

impl Derivation {
    /// The field that it follows from.
    pub fn source(&self) -> FieldId {
        let (Self::Folded(source) | Self::Entry(source, _)) = self;
        *source
    }

    /// Its value, given that of its source.
    pub fn apply(&self, source: &Value) -> Value {
        match (self, source) {
            (Self::Folded(_), _) => source.folded(),
            (Self::Entry(_, key), Value::Map(entries)) => entries.get(key).cloned().unwrap_or_default(),
            (Self::Entry(..), _) => Value::Null,
        }
    }
}

impl Value {
    /// A text, or each text of a list, under Unicode's simple case folding. Stored keys depend on the result.
    pub fn folded(&self) -> Value {
        let fold = |c: char| unicode_case_mapping::case_folded(c).and_then(|it| char::from_u32(it.get())).unwrap_or(c);
        match self {
            Value::Text(text) => Value::Text(text.chars().map(fold).collect()),
            Value::List(items) => Value::List(items.iter().map(Value::folded).collect()),
            other => other.clone(),
        }
    }
}

impl Model {
    /// The fields of an entity that are not derived.
    pub fn stated_fields(&self, entity: EntityId) -> impl Iterator<Item = FieldId> {
        self[entity].fields.iter().copied().filter(|field| self[*field].derivation.is_none())
    }

    /// The fields of an entity that are derived.
    pub fn derived_fields(&self, entity: EntityId) -> impl Iterator<Item = (FieldId, &Derivation)> {
        self[entity].fields.iter().filter_map(|field| Some((*field, self[*field].derivation.as_ref()?)))
    }

    /// The [paths of a record](Self::record_paths) that an application gives.
    pub fn stated_paths(&self, entity: EntityId) -> Vec<Path> {
        let mut paths = self.record_paths(entity);
        paths.retain(|path| self[path.field].derivation.is_none());
        paths
    }

    /// Works out the derived fields of a record.
    pub fn derive(&self, entity: EntityId, record: &mut BTreeMap<Path, Value>) {
        for (field, derivation) in self.derived_fields(entity) {
            let value = record.get(&Path::own(derivation.source())).map(|source| derivation.apply(source));
            record.insert(Path::own(field), value.unwrap_or_default());
        }
    }

    /// What stands for `path` in comparisons: its folded text if it is case-insensitive, and otherwise itself.
    pub fn compared(&self, path: Path) -> Path {
        Path { field: self[path.field].folded.unwrap_or(path.field), ..path }
    }

    /// The inverse of [`Self::compared`].
    pub fn unfolded(&self, path: &Path) -> Path {
        let Some(Derivation::Folded(field)) = self[path.field].derivation else { return path.clone() };
        Path { hops: path.hops.clone(), field }
    }
}
