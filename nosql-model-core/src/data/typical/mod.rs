//! The style that estimates are held against: the sizes, shares and skew that the model states, at a small scale.
//!
//! The oldest record of each entity is the commonest parent, and a child of the other entities' oldest.

mod observe;
mod operands;
mod records;
mod sample;
mod scale;
mod values;

use std::collections::{BTreeMap, BTreeSet};

pub use sample::{Sample, WeightedCall};
use scale::Scale;
use values::{Place, Supply};

use super::generator::{Birth, Slot, Style, Target, Witness};
use super::{Dataset, Generator, Key, Rng, Stored, View};
use crate::estimate::{CLOSED_RANGE_SHARE, OPTIONAL_SHARE, Statistics};
use crate::execute::call::Call;
use crate::model::value::{Timestamp, Value};
use crate::model::{Action, Change, Condition, EntityId, Field, FieldId, Hop, Model, Read, Term, Traffic, Write};

/// How often values are drawn again before a record is given up for want of a free key.
const TRIES: usize = 12;
/// The records that a pattern is aimed at in turn, until one gives a call.
const ATTEMPTS: usize = 100;

/// The style of [`Generator::typical`].
pub struct Typical<'m> {
    model: &'m Model,
    statistics: Statistics<'m>,
    scale: Scale<'m>,
    rng: Rng,
    /// One for each field.
    supplies: Vec<Supply<'m>>,
    /// What the running loader is to store.
    batch: records::Batch,
    /// The values of every key and unique list.
    taken: BTreeSet<(EntityId, usize, Key)>,
    /// The values of each term that a parameter was needed for.
    histograms: BTreeMap<Term, operands::Histogram>,
}

impl<'m> Generator<Typical<'m>> {
    /// The largest entity gets about `size` records, and the others keep their ratios to it as far as that allows.
    /// No record has expired at `now`.
    pub fn typical(model: &'m Model, size: usize, seed: u64, now: Timestamp) -> Self {
        Self::at_scale(model, Scale { size, compact_for: None }, seed, now)
    }

    fn at_scale(model: &'m Model, scale: Scale<'m>, seed: u64, now: Timestamp) -> Self {
        let (statistics, mut rng) = (Statistics::new(model), Rng::new(seed));
        let supply = |(id, field): (FieldId, &Field)| {
            Supply::new(&statistics, scale, &mut rng, (id, scale.records(&statistics, field.entity)), now)
        };
        let supplies = model.fields().map(supply).collect();
        let (batch, taken, histograms) = Default::default();
        Self::new(model, Typical { model, statistics, scale, rng, supplies, batch, taken, histograms })
    }

    /// A call of a read, drawn as its traffic falls. `None` if the data has nothing to aim it at.
    pub fn draw_read(&mut self, data: &Dataset, read: &Read, now: Timestamp) -> Option<Call> {
        let view = data.at(now);
        let ways = |key: &Key| operands::ways(view, key, &read.query.conditions);
        let is_hottest = self.style.is_hottest(read.traffic);
        let witness =
            (0..ATTEMPTS).find_map(|at| self.style.draw(view, read.query.entity, is_hottest && at == 0, ways))?;
        Some(self.read_at(view, read, &witness))
    }

    /// As [`Self::draw_read`], for a write. A record that it inserts joins the data; one that it deletes stays there.
    pub fn draw_write(&mut self, data: &mut Dataset, write: &Write, now: Timestamp) -> Option<Call> {
        let (view, action, is_hottest) = (data.at(now), &write.action, self.style.is_hottest(write.traffic));
        let target = (0..ATTEMPTS).find_map(|at| {
            let like = self.style.draw(view, action.entity, is_hottest && at == 0, |key| ways(view, key, action))?;
            self.style.target(view, action, like, &mut BTreeSet::new())
        })?;
        let call = self.untried(view, write, &target)?;
        if let Target::New(record) = &target {
            self.style.take(action.entity, record);
            data.add(action, target);
        }
        Some(call)
    }
}

/// How many different calls of an action are modelled on one record.
fn ways(view: View<'_>, key: &Key, action: &Action) -> usize {
    match action.change {
        Change::Insert { .. } => 1,
        Change::Link(hop) | Change::Unlink(hop) => view.data.tied(hop, key).len(),
        _ => operands::ways(view, key, &action.conditions),
    }
}

impl Typical<'_> {
    fn is_hottest(&mut self, traffic: Traffic) -> bool {
        traffic.hottest.is_some_and(|share| self.rng.chance(share.get()))
    }

    fn any<'a>(&mut self, view: View<'a>, entity: EntityId) -> Option<&'a Key> {
        let keys = view.data.oldest_first(entity);
        keys.get(self.rng.below(keys.len()))
    }

    /// Any record, or the hottest, with one of its ways. `None` if it has none.
    fn draw(
        &mut self,
        view: View<'_>,
        entity: EntityId,
        hottest: bool,
        ways: impl Fn(&Key) -> usize,
    ) -> Option<Witness> {
        let key = if hottest { view.data.oldest_first(entity).first() } else { self.any(view, entity) }?;
        let ways = Some(ways(key)).filter(|ways| *ways > 0)?;
        Some(Witness::new(Some(key), self.rng.below(ways)))
    }

    /// What a write is aimed at, so that it meets the same parents and values as a stored record or link does.
    fn target(
        &mut self,
        view: View<'_>,
        action: &Action,
        like: Witness,
        linked: &mut BTreeSet<(Key, Key)>,
    ) -> Option<Target> {
        let key = like.key.as_ref()?;
        let far = |hop| view.data.tied(hop, key).iter().nth(like.way);
        match action.change {
            Change::Insert { .. } => self.imitation(view, action.entity, Some(key), None).map(Target::New),
            Change::Link(hop) => self.unlinked_like(view, hop, (key, far(hop)?), linked),
            Change::Unlink(hop) => Some(Target::Pair(key.clone(), far(hop)?.clone())),
            _ => Some(Target::Stored(like)),
        }
    }

    /// How many records or links the caller lists for an `also`, if it lists any.
    fn listed(&self, write: &Write, action: &Action) -> Option<f64> {
        let usual = || self.scale.ratio(self.statistics.records_per_call(&write.action, action)).round().max(1.0);
        (!matches!(action.change, Change::Update { .. } | Change::Delete)).then(usual)
    }
}

impl Style for Typical<'_> {
    const IS_TRIED: bool = false;
    const PASSES: usize = 1;

    fn wanted(&mut self, view: View<'_>, loader: &Action, _: usize) -> usize {
        self.plan_batch(view, loader)
    }

    fn loaded(&mut self, view: View<'_>, loader: &Action, place: usize, _: usize) -> Option<Target> {
        self.batch_item(view, loader, place)
    }

    /// The same record for every call, as a choice among those `near` would favour calls that find something.
    fn witness(&mut self, view: View<'_>, entity: EntityId, conditions: &[Condition], near: &[Key]) -> Witness {
        let near = near.first().filter(|_| conditions.is_empty());
        let all = view.data.oldest_first(entity);
        Witness::new(near.or_else(|| all.iter().find(|key| operands::ways(view, key, conditions) > 0)), 0)
    }

    fn optional(&mut self, count: usize) -> Vec<usize> {
        Vec::from_iter(self.rng.chance(OPTIONAL_SHARE).then(|| self.rng.below(count)))
    }

    fn operand(&mut self, view: View<'_>, slot: &Slot<'_>) -> Value {
        self.parameter(view, slot)
    }

    fn entries(&mut self, write: &Write, action: &Action) -> usize {
        self.listed(write, action).map_or(0, |count| count as usize)
    }

    fn child(&mut self, view: View<'_>, entity: EntityId, birth: Birth<'_>) -> Option<Stored> {
        let like = self.any(view, entity);
        self.imitation(view, entity, like, Some(birth))
    }

    /// A link goes to another record's relative, so that the common ones stay common.
    fn far_ends(&mut self, view: View<'_>, action: &Action, near: &Key, count: usize) -> Vec<Key> {
        match action.change {
            Change::Link(hop) => {
                let drawn = (0..count * TRIES).filter_map(|_| {
                    let others = view.data.tied(hop, self.any(view, action.entity)?);
                    others.iter().nth(self.rng.below(others.len()))
                });
                let mut seen = BTreeSet::new();
                let new = drawn.filter(|far| !view.data.tied(hop, near).contains(*far) && seen.insert(*far));
                new.take(count).cloned().collect()
            }
            Change::Unlink(hop) => view.data.tied(hop, near).iter().take(count).cloned().collect(),
            _ => Vec::new(),
        }
    }

    fn value(&mut self, _: View<'_>, field: FieldId, old: Option<&Value>) -> Value {
        let mut drawn = (0..TRIES * TRIES).map(|_| self.supplies[field.index()].draw(&mut self.rng, Place::NEW, 0.0));
        drawn.find(|new| Some(new) != old).or(old.cloned()).unwrap_or_default()
    }

    /// In a sample it is large enough to take a value out of its band, as estimates take it to.
    fn amount(&mut self, field: &Field) -> Value {
        let width = field.range.as_ref().and_then(|(low, high)| Some(high.as_f64()? - low.as_f64()?));
        let amount =
            width.filter(|_| self.scale.compact_for.is_some()).map_or(1, |width| (width * CLOSED_RANGE_SHARE) as i64);
        Value::Int(amount.max(1)).fit(&field.ty).unwrap_or_default()
    }

    /// Another record's parent, so that the common ones stay common.
    fn parent(&mut self, view: View<'_>, hop: Hop, _: Option<&Key>) -> Option<Key> {
        let others = self.any(view, self.model.source(hop)).and_then(|other| view.data.tied(hop, other).first());
        Some(others.or_else(|| self.any(view, self.model.target(hop))).cloned().unwrap_or_default())
    }
}
