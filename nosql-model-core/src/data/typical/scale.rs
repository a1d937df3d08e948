//! How a model's counts, fan-outs, skew and times shrink to a sample's.

use crate::data::Rng;
use crate::estimate::Statistics;
use crate::model::value::{MILLIS_PER_DAY, TimeUnit, Timestamp, Type};
use crate::model::{EntityId, FieldId, Hop};
use crate::storage::structure::{Schema, Source};

/// A ratio up to this is kept; a greater one grows by this power of the rest.
const KEPT_RATIO: (f64, f64) = (4.0, 0.4);
/// The smallest entity has this share of the largest one's records, unless the model gives it fewer.
const SMALLEST_SHARE: f64 = 0.05;
/// Or this many, where ratios are kept.
const FEWEST_RECORDS: f64 = 20.0;
/// What is rarer than this is made so common, or a sample would have only one or two of it.
const RAREST_SHARE: f64 = 0.2;
/// The most links of one relationship, for each record of the largest entity.
pub(super) const MOST_LINKS: usize = 20;
/// The longest that a time spans, which keeps a time to live within every engine's limit.
const LONGEST_SPAN_DAYS: i64 = 3650;
/// The share that the commonest parent or value gets at most, unless the model gives it more.
const COMMONEST_SHARE: f64 = 0.2;
/// The buckets that a time spans, and the days that one spans which is in no bucket.
const BUCKETS: usize = 3;
const DAYS: i64 = 120;

#[derive(Clone, Copy)]
pub(super) struct Scale<'s> {
    /// About how many records the largest entity gets.
    pub(super) size: usize,
    /// Set to reach every part of this layout with little data: great ratios shrink, and times span a few of its
    /// buckets. Otherwise ratios and times are the model's, as far as the size allows.
    pub(super) compact_for: Option<&'s Schema>,
}

impl Scale<'_> {
    pub(super) fn ratio(self, ratio: f64) -> f64 {
        let (kept, power) = KEPT_RATIO;
        match self.compact_for {
            Some(_) if ratio > kept => kept * (ratio / kept).powf(power),
            _ => ratio.min(kept.max(self.size as f64)),
        }
    }

    /// The share of records that have an optional value.
    pub(super) fn share(self, share: f64) -> f64 {
        if self.compact_for.is_some() && share > 0.0 { share.max(RAREST_SHARE) } else { share }
    }

    pub(super) fn records(self, statistics: &Statistics<'_>, entity: EntityId) -> usize {
        let largest = statistics.model.entities().map(|(id, _)| statistics.records(id)).fold(1.0, f64::max);
        let (real, size) = (statistics.records(entity).max(1.0), self.size as f64);
        (size / self.ratio(largest / real)).max(self.fewest()).min(real).ceil() as usize
    }

    /// The records of the smallest entity, and the values of a shared field, unless the model has fewer.
    pub(super) fn fewest(self) -> f64 {
        let size = self.size as f64;
        if self.compact_for.is_some() { size * SMALLEST_SHARE } else { FEWEST_RECORDS.min(size) }
    }
}

/// The share of the commonest among `choices`, given its share and its skew at full scale.
pub(super) fn commonest_share(share: f64, skew: f64, choices: usize) -> f64 {
    let even = 1.0 / choices.max(1) as f64;
    (skew * even).min(COMMONEST_SHARE).max(share).max(even).min(1.0)
}

/// For up to `wanted` relatives along `hop`, which of `owners` records each belongs to. Record 0 has the most, up to
/// `most`, and the first; each other has one before any has two, and the rest fall at random.
pub(super) fn owners(
    statistics: &Statistics<'_>,
    rng: &mut Rng,
    hop: Hop,
    (owners, wanted, most): (usize, usize, usize),
) -> Vec<usize> {
    if owners == 0 || wanted == 0 {
        return Vec::new();
    }
    let all = statistics.records(statistics.model.source(hop)) * statistics.fan(hop);
    let share = commonest_share(statistics.largest(hop) / all.max(1.0), statistics.fan_skew(hop), owners);
    let most = statistics.bound(hop).map_or(most, |bound| most.min(bound as usize));
    let largest = ((share * wanted as f64).ceil() as usize).min(most).max(1);
    let mut slots = vec![0; largest - 1];
    let (mut held, mut open): (_, Vec<usize>) = (vec![1; owners], (1..owners).filter(|_| largest > 1).collect());
    slots.extend((1..owners).take(wanted.saturating_sub(largest)));
    while slots.len() + 1 < wanted && !open.is_empty() {
        let at = rng.below(open.len());
        slots.push(open[at]);
        held[open[at]] += 1;
        if held[open[at]] == largest {
            open.swap_remove(at);
        }
    }
    [vec![0], rng.some(slots, usize::MAX)].concat()
}

/// The first and last millisecond of a time field's values. They lie ahead, so that no engine expires a record.
pub(super) fn period(statistics: &Statistics<'_>, scale: Scale<'_>, field: FieldId, now: Timestamp) -> (i64, i64) {
    let whole = (statistics.span(field) * 1000.0) as i64;
    let Some(schema) = scale.compact_for else {
        let start = TimeUnit::Day.next(now).millis();
        return (start, start + whole.min(LONGEST_SPAN_DAYS * MILLIS_PER_DAY) - 1);
    };
    let keys = schema.structures().flat_map(|(_, held)| &held.shape.columns[..held.shape.key_len()]);
    let units = keys.filter_map(|column| match &column.source {
        Source::Term(term) if term.path.field == field => term.truncate,
        _ => None,
    });
    let widest = units.max();
    let least = if statistics.model[field].ty == Type::Date { TimeUnit::Day } else { TimeUnit::Hour };
    let unit = widest.unwrap_or(TimeUnit::Day).max(least);
    let start = unit.next(now);
    let end = match widest {
        Some(_) => (0..BUCKETS).fold(start, |time, _| unit.next(time)),
        None => start.plus_millis(DAYS * MILLIS_PER_DAY),
    };
    let span = (end.millis() - start.millis()).min(whole);
    (start.millis(), start.millis() + span - 1)
}
