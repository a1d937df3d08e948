//! The share of rows that a key picks, or that conditions keep.

use std::collections::{BTreeMap, BTreeSet};

use super::statistics::DAY_SECONDS;
use super::{HotRecord, Statistics};
use crate::model::value::{TimeUnit, Value};
use crate::model::{
    Comparison, Condition, Count, Disjunction, Duration, EntityId, Hop, Operand, Path, Read, Term, Test,
};

/// What an open range keeps: System R's default (Selinger et al., 1979).
pub(crate) const OPEN_RANGE_SHARE: f64 = 1.0 / 3.0;
/// What a closed range keeps, from the same source.
pub(crate) const CLOSED_RANGE_SHARE: f64 = 1.0 / 4.0;
// The rest are our own judgement.
/// What a prefix keeps: about one first letter.
const PREFIX_SHARE: f64 = 0.05;
/// The calls of a read that give one of its optional conditions: as many as don't.
pub(crate) const OPTIONAL_SHARE: f64 = 0.5;
/// What a substring keeps: about one word.
const SUBSTRING_SHARE: f64 = 0.02;
const WINDOW_SECONDS: f64 = 30.0 * DAY_SECONDS;
const LIST_SIZE: f64 = 10.0;

/// What a read says about its usual parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    window_millis: Option<i64>,
    list_size: Option<u64>,
}

impl Hints {
    pub(crate) fn of(read: &Read) -> Self {
        Self {
            window_millis: read.window.map(Duration::millis),
            list_size: read.list_size.map(|size| size.get().ceil() as u64),
        }
    }
}

/// The share of all rows that one value of a key picks: on average, and at most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Portion {
    pub(crate) avg: f64,
    pub(crate) max: f64,
    /// Whether `max` is what the fullest value has. A period's is only what it has on average.
    pub(super) is_stated: bool,
}

/// One independent choice that a key makes.
enum Pick<'t> {
    /// Of the record at the end of a route.
    Record(&'t [Hop]),
    Value(Term),
}

impl Statistics<'_> {
    /// The portion that one combination of `terms` picks among the rows of `entity` joined along `expands`.
    /// Different records and fields are taken as independent.
    pub(crate) fn portion(&self, entity: EntityId, expands: &[Vec<Hop>], terms: &[&Term]) -> Portion {
        let whole = Portion { avg: 1.0, max: 1.0, is_stated: false };
        let portions = self.portions(entity, expands, terms);
        portions.iter().fold(whole, |all, one| Portion { avg: all.avg * one.avg, max: all.max * one.max, ..all })
    }

    /// The average of that portion.
    pub(crate) fn even_portion(&self, entity: EntityId, terms: &[&Term]) -> f64 {
        self.picks(entity, terms).iter().map(|pick| 1.0 / self.choices(entity, pick)).product()
    }

    /// That portion's independent factors.
    pub(super) fn portions(&self, entity: EntityId, expands: &[Vec<Hop>], terms: &[&Term]) -> Vec<Portion> {
        let portion = |pick: &Pick<'_>| {
            let avg = 1.0 / self.choices(entity, pick);
            let max = match pick {
                Pick::Record(route) => avg * self.join_skew(entity, expands, route),
                Pick::Value(term) => {
                    // The busiest record has the commonest value, as some others do.
                    let records = self.records(self.model[term.path.field].entity).max(1.0);
                    let busiest = (self.join_skew(entity, expands, &term.path.hops) / records).min(1.0);
                    let others = (avg * self.value_skew(term) * records - 1.0).max(0.0) / (records - 1.0).max(1.0);
                    busiest + others * (1.0 - busiest)
                }
            };
            let is_stated = !matches!(pick, Pick::Value(Term { truncate: Some(_), .. }));
            Portion { avg, max: max.clamp(avg, 1.0), is_stated }
        };
        self.picks(entity, terms).iter().map(portion).collect()
    }

    fn choices(&self, entity: EntityId, pick: &Pick<'_>) -> f64 {
        match pick {
            Pick::Record(route) => self.records(self.model.end(entity, route)).max(1.0),
            Pick::Value(term) => self.distinct(term),
        }
    }

    /// The records that `terms` identify, and the terms that don't follow from those.
    fn picks<'t>(&self, entity: EntityId, terms: &[&'t Term]) -> Vec<Pick<'t>> {
        let model = self.model;
        let mut finest: BTreeMap<&Path, Option<TimeUnit>> = BTreeMap::new();
        for term in terms {
            finest.entry(&term.path).and_modify(|unit| *unit = term.truncate.min(*unit)).or_insert(term.truncate);
        }
        let fixed = |path: &Path| finest.get(&model.fold(path)) == Some(&None);
        let nodes: BTreeSet<(usize, &[Hop])> =
            finest.keys().flat_map(|path| (0..=path.hops.len()).map(|length| (length, &path.hops[..length]))).collect();
        let mut picked: Vec<&[Hop]> = Vec::new();
        let follows = |picked: &[&[Hop]], route: &[Hop]| {
            picked
                .iter()
                .any(|node| route.strip_prefix(*node).is_some_and(|rest| !rest.iter().any(|hop| model.is_many(*hop))))
        };
        for (_, route) in nodes {
            if !follows(&picked, route) && model.identifies(model.end(entity, route), |path| fixed(&path.under(route)))
            {
                picked.push(route);
            }
        }
        let values = finest.iter().filter(|(path, _)| !follows(&picked, &path.hops));
        let values = values.map(|(path, truncate)| Pick::Value(Term { path: (*path).clone(), truncate: *truncate }));
        picked.iter().copied().map(Pick::Record).chain(values).collect()
    }

    /// The records at the end of a route, as the records at its start pick them.
    pub(crate) fn hot_record(&self, entity: EntityId, route: &[Hop]) -> HotRecord {
        let records = self.records(self.model.end(entity, route)).max(1.0);
        HotRecord { records, share: self.busiest_share(entity, &[], route) }
    }

    /// The share of the rows of `entity` joined along `expands` that pass through the busiest record on a route's end.
    pub(crate) fn busiest_share(&self, entity: EntityId, expands: &[Vec<Hop>], route: &[Hop]) -> f64 {
        (self.join_skew(entity, expands, route) / self.records(self.model.end(entity, route)).max(1.0)).min(1.0)
    }

    /// The factors that spread calls. Callers ask for the newest period of a rising time, so that is not among them.
    pub(super) fn asked_portions(&self, entity: EntityId, expands: &[Vec<Hop>], terms: &[Term]) -> Vec<Portion> {
        let is_steady = |term: &&Term| {
            let field = &self.model[term.path.field];
            !(field.monotonic && field.ty.is_time())
        };
        self.portions(entity, expands, &terms.iter().filter(is_steady).collect::<Vec<_>>())
    }

    /// The share of the rows of `entity` joined along `expands` that are asked for by the commonest of `terms`.
    pub(crate) fn asked_share(&self, entity: EntityId, expands: &[Vec<Hop>], terms: &[Term]) -> f64 {
        self.asked_portions(entity, expands, terms).iter().map(|factor| factor.max).product()
    }

    /// The records that meet `conditions`.
    pub(crate) fn matches(&self, entity: EntityId, conditions: &[Condition], hints: &Hints) -> f64 {
        let expands = self.model.expansions(conditions.iter().map(|condition| &condition.term.path));
        let tuples = self.tuples(entity, &expands);
        let rows = conditions
            .iter()
            .filter(|c| matches!(c.test, Test::Contains(_) | Test::ContainsAny(_)))
            .map(|c| self.items(c.term.path.field).0);
        (tuples * rows.product::<f64>() * self.selectivity(entity, conditions, hints)).min(self.records(entity))
    }

    /// The share of records that pass these items, taken as independent. An optional one is taken to be off.
    pub(crate) fn share_of_any<'d>(
        &self,
        entity: EntityId,
        disjunctions: impl IntoIterator<Item = &'d Disjunction>,
        hints: &Hints,
    ) -> f64 {
        let failing =
            |conditions: &Vec<Condition>| 1.0 - self.matches(entity, conditions, hints) / self.records(entity).max(1.0);
        let applied = disjunctions.into_iter().filter(|either| !either.is_optional);
        applied.map(|either| 1.0 - either.alternatives.iter().map(failing).product::<f64>()).product()
    }

    /// The share of joined rows that meet `conditions`; for `contains`, of the rows with one element each.
    pub(crate) fn selectivity<'c>(
        &self,
        entity: EntityId,
        conditions: impl IntoIterator<Item = &'c Condition>,
        hints: &Hints,
    ) -> f64 {
        let (mut share, mut equal) = (1.0, Vec::new());
        let mut ranges: BTreeMap<&Path, f64> = BTreeMap::new();
        let mut demanded: BTreeSet<&Path> = BTreeSet::new();
        for Condition { term, test } in conditions {
            if *test != Test::IsNull {
                demanded.insert(&term.path);
            }
            if let Some(listed) = self.listed_share(term, test) {
                share *= listed;
                continue;
            }
            match test {
                Test::Compare(Comparison::Equal, _) | Test::Contains(_) => equal.push(term),
                Test::In(operand) | Test::ContainsAny(operand) => {
                    share *= self.list_size(term, operand, hints);
                    equal.push(term);
                }
                Test::Compare(Comparison::NotEqual, _) => share *= 1.0 - 1.0 / self.distinct(term).max(2.0),
                Test::Compare(..) | Test::Between(..) if self.model[term.path.field].ty.is_time() => {
                    ranges.insert(&term.path, (self.window(term, hints) / self.span(term.path.field)).min(1.0));
                }
                Test::Compare(..) => {
                    ranges
                        .entry(&term.path)
                        .and_modify(|share| *share = CLOSED_RANGE_SHARE)
                        .or_insert(OPEN_RANGE_SHARE);
                }
                Test::Between(..) => share *= CLOSED_RANGE_SHARE,
                Test::StartsWith(_) => share *= PREFIX_SHARE,
                Test::HasSubstring(_) => share *= SUBSTRING_SHARE,
                Test::IsNull => share *= 1.0 - self.present_along(&term.path),
                Test::IsNotNull => {}
            }
        }
        // Things that are optional tend to be present together, so only the rarest counts.
        let present = demanded.into_iter().map(|path| self.present_along(path)).fold(1.0, f64::min);
        (share * present * ranges.values().product::<f64>() * self.even_portion(entity, &equal)).min(1.0)
    }

    /// The share that an enum's declared values give a test on literals.
    fn listed_share(&self, term: &Term, test: &Test) -> Option<f64> {
        let values = &self.model[term.path.field].values;
        let condition = Condition { term: term.clone(), test: test.clone() };
        let scalar = self.model[term.path.field].ty.element().is_none();
        (scalar && !values.is_empty() && *test != Test::IsNull && condition.is_constant()).then(|| {
            let passing = values.iter().filter(|(name, _)| condition.holds_for_literals(&Value::Text(name.clone())));
            passing.map(|(_, share)| share.get()).sum()
        })
    }

    /// The share of joined rows in which `path` has a value.
    pub(crate) fn present_along(&self, path: &Path) -> f64 {
        let joined = path.hops.iter().rposition(|hop| self.model.is_many(*hop)).map_or(0, |at| at + 1);
        self.present(path.field) * self.fan_along(&path.hops[joined..])
    }

    pub(crate) fn list_size(&self, term: &Term, operand: &Operand, hints: &Hints) -> f64 {
        match (operand, hints.list_size) {
            (Operand::Literal(list), _) => list.elements().len() as f64,
            (_, Some(size)) => size as f64,
            (_, None) => self
                .assume_of(term.path.field, "list_size", Count::new(LIST_SIZE.min(self.distinct(term).ceil())))
                .get(),
        }
    }

    /// The usual seconds of a range on `term`.
    pub(crate) fn window(&self, term: &Term, hints: &Hints) -> f64 {
        let assumed = || self.assume_of(term.path.field, "window", Duration::from_seconds(WINDOW_SECONDS)).seconds();
        hints.window_millis.map_or_else(assumed, |millis| millis as f64 / 1000.0)
    }
}
