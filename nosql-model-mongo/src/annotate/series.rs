//! Why a collection of measurements is not a time series collection.

use nosql_model_core::design::{Alternative, Decision};
use nosql_model_core::model::ByteSize;
use nosql_model_core::structure::{Column, Role, Schema, StructureId};
use nosql_model_core::value::{TimeUnit, Type};

use crate::codec::packed;

/// Our own guideline: below this, what compression could save is not worth a decision.
const NOTABLE_BYTES: f64 = 10e9;

/// The decision for a large home whose key has a time that rises.
pub(crate) fn decision(schema: &Schema, id: StructureId, bytes: f64) -> Option<Decision> {
    let (model, structure) = (schema.model(), &schema[id]);
    let shape = &structure.shape;
    let rises = |it: &Column| it.ty == Type::Timestamp && it.path().is_some_and(|path| model[path.field].monotonic);
    if structure.role != Role::Home || bytes < NOTABLE_BYTES || !shape.columns[..shape.key_len()].iter().any(rises) {
        return None;
    }
    let changes = shape.columns.iter().filter_map(Column::path).find(|path| model.can_change(path));
    let mut others = schema.structures().filter(|(other, held)| *other != id && held.shape.entity == shape.entity);
    let companion = others.find(|(_, other)| other.base.is_none() || other.unique);
    let broke = match (changes, companion) {
        (Some(path), _) => format!("it refuses the update of `{}`", model.spell(path)),
        (_, Some((_, other))) if other.base.is_some() => format!("it refuses the unique index `{}`", other.name),
        (_, Some((_, other))) => format!("it refuses a transaction with `{}`", other.name),
        _ => "it has no unique key and no upsert, so an insert that is sent again would be stored twice".to_owned(),
    };
    let mut alternative = Alternative::default();
    (alternative.choice, alternative.broke) = ("a time series collection".to_owned(), Some(broke));
    let because = format!(
        "a time series collection could compress its {}, but not keep every plan right",
        ByteSize::from_bytes(bytes)
    );
    let period = packed::unit(shape).map_or("record", TimeUnit::name);
    let mut decision = Decision::new(&structure.name, format!("a document for each {period}"), because);
    decision.rejected.push(alternative);
    Some(decision)
}
