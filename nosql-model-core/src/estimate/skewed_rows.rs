//! What a lookup finds when its calls follow the data's skew, so that a key with many rows is asked for more often.

use super::occupancy::{fullest, is_stated};
use super::selectivity::Portion;
use super::{HotRecord, Statistics};
use crate::model::{EntityId, Hop, Term};

/// A range that keeps this share of the tuples is no range: the rest is rounding in the statistics.
const NEARLY_ALL: f64 = 0.99;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SkewedRowCount {
    /// The share of calls that ask for the busiest key.
    share: f64,
    /// The tuples of such a call, and of any other.
    busiest: f64,
    usual: f64,
    /// The share of all tuples that one of them is.
    one: f64,
    /// The share of a key's tuples that are within the lookup's range.
    in_range: f64,
}

impl SkewedRowCount {
    /// Every call finds as many.
    pub(crate) fn even(tuples: f64) -> Self {
        Self { share: 0.0, busiest: tuples, usual: tuples, one: 0.0, in_range: 1.0 }
    }

    /// What is left once `passing` of the tuples are kept, up to `most`.
    pub(crate) fn cut(self, passing: f64, most: f64) -> Self {
        Self { busiest: (self.busiest * passing).min(most), usual: (self.usual * passing).min(most), ..self }
    }

    pub(crate) fn mean(self) -> f64 {
        self.usual + self.share * (self.busiest - self.usual)
    }

    /// The share of the tuples within range that join the busiest record, if the range leaves chance a part in it.
    /// `passing` is the share that the range keeps by the joined record itself.
    pub(crate) fn lucky_share(self, HotRecord { records, share }: HotRecord, passing: f64) -> Option<f64> {
        let kept = self.in_range / passing.max(f64::MIN_POSITIVE);
        if !(self.one..NEARLY_ALL).contains(&kept) {
            return None;
        }
        let (portion, tuples) =
            (Portion { avg: 1.0 / records.max(1.0), max: share, is_stated: false }, kept / self.one);
        Some(share + (fullest(&[portion], 1.0, tuples) / tuples - share).max(0.0) * (1.0 - kept).sqrt())
    }

    /// The chance that a call joins the busiest record, which `share` of all tuples join, one of the busiest key's
    /// among them. It passes the conditions on itself, which keep `passing` of the others.
    pub(crate) fn finds(self, share: f64, passing: f64) -> f64 {
        let by_others = HotRecord::found((share - self.one).max(0.0), self.usual / passing.max(f64::MIN_POSITIVE));
        self.share * (self.busiest / passing.max(f64::MIN_POSITIVE)).min(1.0) + (1.0 - self.share) * by_others
    }
}

impl Statistics<'_> {
    /// For a lookup of `entity` by `terms` that finds `tuples` on average. With a `tie`, each record at its end is
    /// asked about as often as any other.
    pub(crate) fn skewed_rows(
        &self,
        entity: EntityId,
        terms: &[Term],
        tie: Option<Hop>,
        tuples: f64,
    ) -> SkewedRowCount {
        let expands = self.model.expansions(terms.iter().map(|term| &term.path));
        let (factors, all) = (self.asked_portions(entity, &expands, terms), self.tuples(entity, &expands).max(1.0));
        let keys: f64 = factors.iter().map(|factor| 1.0 / factor.avg).product();
        let (mean, most) = (all / keys, fullest(&factors, 1.0, all));
        let rest = (all - most).max(0.0) / (keys - 1.0).max(1.0);
        // A key is asked for by each of its rows, so a call finds the row that it came for, and then the others.
        let others = if is_stated(&factors, 1.0) { (rest - 1.0 / rest.max(1.0)).max(0.0) } else { rest };
        let (share, usual) = if tie.is_some() { (1.0 / keys, rest) } else { (most / all, (1.0 + others).min(most)) };
        SkewedRowCount { share, busiest: most, usual, one: 1.0 / all, in_range: tuples / mean }
            .cut(tuples / mean, f64::INFINITY)
    }
}
