//! The generator of data and calls. It knows what a call must contain; a [`Style`] makes every choice.

mod load;
mod parameters;
mod writes;

pub(crate) use load::load_order;
pub(super) use parameters::{Purpose, Slot, Witness, held, ways};

use super::{Dataset, Key, Stored, View};
use crate::model::value::Value;
use crate::model::{Action, Condition, Derivation, EntityId, Field, FieldId, Hop, Model, Path, Query, Write};

/// Makes data and calls for one model, in one of three styles. The same input gives the same ones on any platform.
///
/// - [Hostile](Self::hostile) data looks for faults: it has awkward values, expired records and calls that fail.
/// - [Typical](Self::typical) data has the model's sizes, shares and skew, so that estimates can be held against it.
/// - Readable data is a few believable records, for scripts and reports.
#[derive(Debug)]
pub struct Generator<S> {
    empty: Dataset,
    pub(super) style: S,
}

impl<S> Generator<S> {
    pub(super) fn new(model: &Model, style: S) -> Self {
        Self { empty: Dataset::new(model), style }
    }
}

/// What a write's main action is aimed at.
pub enum Target {
    /// A record to insert.
    New(Stored),
    /// The two ends of a link.
    Pair(Key, Key),
    /// A record to update or delete, by its key or by conditions that it meets.
    Stored(Witness),
    /// A key that no live record has.
    Missing(Key),
}

/// The parent of a record that an `also` inserts, and the children that the same call has given it already.
#[derive(Clone, Copy)]
pub struct Birth<'a> {
    /// From the child to the parent.
    pub hop: Hop,
    pub parent: &'a Key,
    pub siblings: &'a [Stored],
}

/// The choices behind data and calls.
pub trait Style {
    /// Whether calls are tried on a copy of the data, and dropped if they break a promise. That takes time in
    /// proportion to the data, so a style for large data must keep the promises by itself.
    const IS_TRIED: bool;
    /// How often the load goes through the loaders.
    const PASSES: usize;

    /// How many records or links a loader should have stored by the end of a pass, which counts from 1.
    fn wanted(&mut self, view: View<'_>, loader: &Action, pass: usize) -> usize;

    /// The record or link to load in the given place, after `attempt` others were dropped.
    fn loaded(&mut self, view: View<'_>, loader: &Action, place: usize, attempt: usize) -> Option<Target>;

    /// A record to take parameters from. The caller has already come by those in `near`.
    fn witness(&mut self, view: View<'_>, entity: EntityId, conditions: &[Condition], near: &[Key]) -> Witness;

    /// The value of a parameter.
    fn operand(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value;

    /// How many records or links a call lists for an `also`.
    fn entries(&mut self, write: &Write, action: &Action) -> usize;

    /// A record for an `also` to insert. The generator adds the reference to its parent.
    fn child(&mut self, view: View<'_>, entity: EntityId, birth: Birth<'_>) -> Option<Stored>;

    /// Up to `count` records for a link to add to `near`, or an unlink to remove.
    fn far_ends(&mut self, view: View<'_>, action: &Action, near: &Key, count: usize) -> Vec<Key>;

    /// What an update sets a field to.
    fn value(&mut self, view: View<'_>, field: FieldId, old: Option<&Value>) -> Value;

    /// What an update points `child`'s reference to. A key of absent values clears it.
    fn parent(&mut self, view: View<'_>, hop: Hop, child: Option<&Key>) -> Option<Key>;

    /// What an update adds to a field.
    fn amount(&mut self, field: &Field) -> Value {
        Value::Int(1).fit(&field.ty).unwrap_or_default()
    }

    /// Whether to take a liberty that callers have, such as leaving out what is implied. A style that takes
    /// liberties does so in about this share of cases.
    fn varies(&mut self, _share: f64) -> bool {
        false
    }

    /// Which of so many optional conditions a call gives.
    fn optional(&mut self, _count: usize) -> Vec<usize> {
        Vec::new()
    }

    /// The limit that a call asks for, if any.
    fn limit(&mut self, _most: usize) -> Option<usize> {
        None
    }

    /// One of several records that would all do.
    fn choose<'k>(&mut self, keys: &'k [Key]) -> Option<&'k Key> {
        keys.first()
    }
}

/// A model's queries, the nested ones among them.
pub(super) fn queries(model: &Model) -> Vec<&Query> {
    model.reads().iter().flat_map(|read| read.query.nested()).collect()
}

/// Puts the values that were drawn for a map's keys in that map, and then works out all derived fields.
pub(super) fn complete(model: &Model, entity: EntityId, record: &mut Stored) {
    for (field, derivation) in model.derived_fields(entity) {
        let Derivation::Entry(map, key) = derivation else { continue };
        let value = record.remove(&Path::own(field)).filter(|value| !value.is_null());
        if let (Some(value), Some(Value::Map(entries))) = (value, record.get_mut(&Path::own(*map)))
            && !entries.contains_key(key)
        {
            entries.pop_last();
            entries.insert(key.clone(), value);
        }
    }
    model.derive(entity, record);
}

/// Puts a key's values in a record, under `paths`.
pub(super) fn assign(record: &mut Stored, paths: &[Path], key: &[Value]) {
    record.extend(paths.iter().cloned().zip(key.iter().cloned()));
}
