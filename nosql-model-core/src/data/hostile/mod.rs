//! The style that looks for faults: awkward values, crowded keys, expired records, and calls that fail.

mod fields;
mod operands;
mod records;
mod scale;
pub(crate) mod values;

use super::generator::{Birth, Slot, Style, Target, Witness};
use super::view::Parameters;
use super::{Dataset, Generator, Key, Rng, Stored, View};
use crate::execute::call::{Call, Outcome};
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Change, Condition, EntityId, Field, FieldId, Hop, Model, Operand, Read, Write};

const TRIES: usize = 24;
/// The tries whose call is kept even though it fails.
const TRIES_THAT_MAY_FAIL: usize = 2;
/// The records among which a witness is sought.
const WITNESSES: usize = 8;
/// More ways than any record of a small dataset has.
const WAYS: usize = 1 << 16;

/// The style of [`Generator::hostile`].
#[derive(Debug)]
pub struct Hostile {
    size: usize,
    rng: Rng,
    /// For each field, what the model's patterns do with it.
    uses: Vec<fields::Uses>,
}

impl Generator<Hostile> {
    /// The largest entity gets about `size` records and the others fewer, on a logarithmic scale. An entity that is
    /// read with a limit gets enough for one parent to pass it. Some records have already expired.
    pub fn hostile(model: &Model, size: usize, seed: u64) -> Self {
        Self::new(model, Hostile { size, rng: Rng::new(seed), uses: fields::uses(model) })
    }

    /// A call that mostly finds data, with bounds that fall on stored values.
    pub fn read(&mut self, data: &Dataset, read: &Read, now: Timestamp) -> Call {
        let witness = self.style.witness(data.at(now), read.query.entity, &read.query.conditions, &[]);
        self.read_at(data.at(now), read, &witness)
    }

    /// A call of a write or [loader](Model::loaders) that keeps the caller's promises. It may well fail or change
    /// nothing. `None` if none was found, as when every record is pointed to.
    pub fn write(&mut self, data: &Dataset, write: &Write, now: Timestamp) -> Option<Call> {
        let mut failing = None;
        for attempt in 0..TRIES {
            let Some(target) = self.style.target(data.at(now), write.aimed()) else { continue };
            let Some(tried) = self.tried(data.at(now), write, &target) else { continue };
            if tried.outcome == Outcome::Applied || attempt < TRIES_THAT_MAY_FAIL {
                return Some(tried.call);
            }
            failing = Some(tried.call);
        }
        failing
    }
}

impl Style for Hostile {
    const IS_TRIED: bool = true;
    /// Several, so that optional references can lead to entities that come later.
    const PASSES: usize = 3;

    fn wanted(&mut self, view: View<'_>, loader: &Action, pass: usize) -> usize {
        (scale::wanted(view.data.model(), loader, self.size) * pass).div_ceil(Self::PASSES)
    }

    fn loaded(&mut self, view: View<'_>, loader: &Action, _: usize, _: usize) -> Option<Target> {
        self.target(view, loader)
    }

    /// If one can be found, a record that meets the conditions which have no parameter.
    fn witness(&mut self, view: View<'_>, entity: EntityId, conditions: &[Condition], near: &[Key]) -> Witness {
        let is_fixed =
            |condition: &&Condition| condition.test.operands().all(|operand| matches!(operand, Operand::Literal(_)));
        let fixed: Vec<Condition> = conditions.iter().filter(is_fixed).cloned().collect();
        let keys = self.rng.some(if near.is_empty() { view.keys(entity) } else { near.iter().collect() }, WITNESSES);
        let key = keys.iter().find(|key| view.meets(key, &fixed, &Parameters::new())).or(keys.first());
        Witness::new(key.copied(), self.rng.below(WAYS))
    }

    fn operand(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        let value = self.parameter(view, slot);
        if matches!(slot.operand, Operand::Folded(_)) { fields::respelled(&mut self.rng, value) } else { value }
    }

    fn entries(&mut self, _: &Write, _: &Action) -> usize {
        self.rng.one_of([0, 1, 1, 2, 3])
    }

    fn child(&mut self, view: View<'_>, entity: EntityId, birth: Birth<'_>) -> Option<Stored> {
        self.record(view, entity, Some(birth.hop))
    }

    fn far_ends(&mut self, view: View<'_>, action: &Action, near: &Key, count: usize) -> Vec<Key> {
        let (Change::Link(hop) | Change::Unlink(hop)) = action.change else { return Vec::new() };
        (0..count).filter_map(|_| self.far_end(view, action, hop, near)).collect()
    }

    fn value(&mut self, view: View<'_>, field: FieldId, _: Option<&Value>) -> Value {
        self.field(view, field)
    }

    fn parent(&mut self, view: View<'_>, hop: Hop, _: Option<&Key>) -> Option<Key> {
        self.reference(view, hop)
    }

    fn amount(&mut self, field: &Field) -> Value {
        super::values::number(&field.ty, self.rng.one_of([1, 1, -1, 0, 3, -250, 1_000_003]))
    }

    fn varies(&mut self, share: f64) -> bool {
        self.rng.chance(share)
    }

    fn optional(&mut self, count: usize) -> Vec<usize> {
        (0..count).filter(|_| self.rng.chance(0.5)).collect()
    }

    fn limit(&mut self, most: usize) -> Option<usize> {
        self.rng.one_of([None, Some(1), Some(most.div_ceil(2)), Some(most)])
    }

    fn choose<'k>(&mut self, keys: &'k [Key]) -> Option<&'k Key> {
        self.rng.pick(keys)
    }
}
