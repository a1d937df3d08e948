//! Counts, fan-outs and value distributions at the horizon. Every default is named here and reported when used.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Hints;
use crate::design::Assumption;
use crate::model::value::Type;
use crate::model::{
    Action, Cardinality, Change, Count, Duration, EntityId, FieldId, Hop, Largest, Model, Retention, Term,
};

// These defaults are our own judgement of ordinary applications, set on the cautious side.
/// How many times the average the biggest parent has.
const PARENT_SKEW: f64 = 100.0;
/// How many times the average the commonest value of a field occurs.
const VALUE_SKEW: f64 = 10.0;
/// Records that share a value of a string, bytes or number field.
const RECORDS_PER_VALUE: f64 = 10.0;
/// The share of records that lack something optional.
const ABSENT_SHARE: f64 = 0.5;
/// How far the values of a time field spread, when nothing else says.
const TIME_SPAN_SECONDS: f64 = 365.0 * DAY_SECONDS;
/// The least share of an upsert's calls that is taken to create its record, where the entity's growth says less.
/// Our own judgement.
pub(crate) const LEAST_CREATED: f64 = 0.01;
pub(super) const DAY_SECONDS: f64 = 86_400.0;

#[derive(Clone)]
pub(crate) struct Statistics<'m> {
    pub(crate) model: &'m Model,
    records: Vec<f64>,
    growth: Vec<f64>,
    /// The records at the horizon, where `records` are those of another day.
    at_horizon: Option<Vec<f64>>,
    assumed: Option<Arc<Mutex<BTreeSet<Assumption>>>>,
    /// Where totals outlast records: the statistics of all that those count.
    counted: Option<Box<Statistics<'m>>>,
    /// Whether these are those.
    is_counted: bool,
}

impl<'m> Statistics<'m> {
    pub(crate) fn new(model: &'m Model) -> Self {
        let records = model.entities().map(|(_, entity)| entity.count.get()).collect();
        let growth = vec![0.0; model.entities().len()];
        let today = Self { model, records, growth, at_horizon: None, assumed: None, counted: None, is_counted: false };
        let today = Self { growth: today.growth_from_writes(), ..today };
        // The design is for a retention that has filled, even if that is after the horizon.
        today.at(model.horizon().seconds(), f64::INFINITY)
    }

    /// The statistics of the moment `seconds` from now.
    pub(crate) fn after(&self, seconds: f64) -> Self {
        Self { at_horizon: Some(self.records.clone()), assumed: None, ..self.clone() }.at(seconds, seconds)
    }

    fn at(mut self, seconds: f64, expiring_seconds: f64) -> Self {
        let has_totals =
            self.model.entities().any(|(_, entity)| entity.retention.is_some_and(|it| it.totals.is_some()));
        let counted =
            (has_totals && !self.is_counted).then(|| Self { is_counted: true, counted: None, ..self.clone() });
        self.counted = counted.map(|counted| Box::new(counted.at(seconds, expiring_seconds)));
        self.records = self.model.entities().map(|(id, _)| self.count(id, seconds, expiring_seconds)).collect();
        for (id, cap) in self.model.entities().filter_map(|(id, entity)| Some((id, entity.cap.as_ref()?))) {
            let terms = Vec::from_iter(cap.per.iter().cloned().map(Term::from));
            let groups = 1.0 / self.even_portion(id, &Vec::from_iter(&terms));
            self.records[id.index()] = self.records(id).min(groups * cap.limit as f64);
        }
        self
    }

    /// The statistics that hold for totals which outlast their records, if `outlasts` is set; otherwise these.
    pub(crate) fn counting(&self, outlasts: Option<Duration>) -> &Self {
        self.counted.as_deref().filter(|_| outlasts.is_some()).unwrap_or(self)
    }

    /// For how many seconds after its own end a record counts here.
    fn afterlife(&self, retention: Retention) -> f64 {
        retention.totals.filter(|_| self.is_counted).map_or(0.0, Duration::seconds)
    }

    /// An entity's records after it has grown for `seconds`, and today's have expired evenly for `expiring_seconds`.
    fn count(&self, id: EntityId, seconds: f64, expiring_seconds: f64) -> f64 {
        let (entity, growth) = (&self.model[id], self.growth[id.index()]);
        let (today, grown) = (entity.count.get(), entity.count.get() + growth * seconds);
        let Some(retention) = entity.retention else { return grown };
        let expiring = match self.model.lifetime(id).map(|keep| keep.seconds() + self.afterlife(retention)) {
            Some(keep) if growth > 0.0 => today + (growth * keep - today) * (expiring_seconds / keep).min(1.0),
            // Nothing says how long they live, so the writes' rates don't say how many there are.
            _ if entity.growth.is_none() => today,
            _ => grown,
        };
        let share = self.present(retention.field);
        share * expiring + (1.0 - share) * grown
    }

    /// Starts noting each default that an estimate relies on.
    pub(crate) fn noting_assumptions(mut self) -> Self {
        self.assumed = Some(Arc::default());
        if let Some(counted) = &mut self.counted {
            counted.assumed.clone_from(&self.assumed);
        }
        self
    }

    fn noted(&self) -> Option<MutexGuard<'_, BTreeSet<Assumption>>> {
        Some(self.assumed.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn assumptions(&self) -> Vec<Assumption> {
        self.noted().map(|noted| noted.iter().cloned().collect()).unwrap_or_default()
    }

    pub(crate) fn assume<T: std::fmt::Display>(&self, subject: impl FnOnce() -> String, value: T) -> T {
        if let Some(mut assumed) = self.noted() {
            assumed.insert(Assumption { subject: subject(), value: value.to_string() });
        }
        value
    }

    pub(super) fn assume_of<T: std::fmt::Display>(&self, field: FieldId, key: &str, value: T) -> T {
        self.assume(|| format!("{}.{key}", self.model.spell_field(field)), value)
    }

    fn growth_from_writes(&self) -> Vec<f64> {
        let mut net = vec![0.0; self.records.len()];
        for write in self.model.writes().iter().filter(|write| !write.is_trim()) {
            for action in write.actions() {
                let rate = write.traffic.rate.get() * self.records_per_call(&write.action, action);
                let mut removed = match action.change {
                    Change::Insert { .. } => {
                        net[action.entity.index()] += rate;
                        continue;
                    }
                    Change::Delete => vec![(action.entity, rate)],
                    _ => continue,
                };
                while let Some((entity, rate)) = removed.pop() {
                    net[entity.index()] -= rate;
                    let owned = self.model[entity].hops.iter().filter(|hop| self.model.owns(**hop));
                    removed.extend(owned.map(|hop| (self.model.target(*hop), rate * self.fan(*hop))));
                }
            }
        }
        let growth = self.model.entities().map(|(id, entity)| entity.growth.map_or(net[id.index()], |rate| rate.get()));
        growth.map(|rate| rate.max(0.0)).collect()
    }

    /// The records, or links, that one action of a write usually changes.
    pub(crate) fn records_per_call(&self, main: &Action, action: &Action) -> f64 {
        if let Some(count) = action.count {
            return count.get();
        }
        let passing = self.share_of_any(action.entity, &action.disjunctions, &Hints::default());
        if std::ptr::eq(main, action) {
            // A caller names values that some record has.
            let matches = || (self.matches(action.entity, &action.conditions, &Hints::default()) * passing).max(1.0);
            return if action.is_by_key() { 1.0 } else { action.limit.map_or_else(matches, |limit| limit as f64) };
        }
        if let Some(hop) = self.model.completes_key(action) {
            let parents = self.fan_along(&action.route[..action.route.len() - 1]);
            return self.records_per_call(main, main) * parents * self.fan(hop).min(1.0);
        }
        let route = if matches!(action.change, Change::Insert { .. }) {
            action.route.clone()
        } else {
            self.model.shortened(&action.route)
        };
        let reached = self.records_per_call(main, main) * self.fan_along(&route);
        match action.change {
            Change::Link(hop) | Change::Unlink(hop) => reached * self.fan(hop),
            Change::Insert { .. } if !action.route.iter().any(|hop| self.model.is_many(*hop)) => 1.0,
            _ => reached * passing * self.selectivity(action.entity, &action.conditions, &Hints::default()),
        }
    }

    /// Each entity's records, by its index.
    pub(crate) fn all_records(&self) -> &[f64] {
        &self.records
    }

    pub(crate) fn records(&self, entity: EntityId) -> f64 {
        self.records[entity.index()]
    }

    /// The share of children that have a parent.
    fn attached(&self, hop: Hop) -> f64 {
        let relationship = &self.model[hop.relationship];
        let subject = || format!("{}.optional", self.model.spell_hop(Hop { forward: false, ..hop }));
        match relationship.absent {
            Some(share) => 1.0 - share.get(),
            None if relationship.optional => 1.0 - self.assume(subject, ABSENT_SHARE),
            None => 1.0,
        }
    }

    /// The average relatives along `hop`.
    pub(crate) fn fan(&self, hop: Hop) -> f64 {
        let relationship = &self.model[hop.relationship];
        let ratio = self.records(self.model.target(hop)) / self.records(self.model.source(hop)).max(1.0);
        let fan = match (relationship.avg, hop.forward) {
            (Some(avg), true) => avg.get(),
            (Some(avg), false) => avg.get() * ratio,
            (None, true) => self.attached(hop) * ratio,
            (None, false) => self.attached(hop),
        };
        fan.min(self.bound(hop).unwrap_or(f64::INFINITY))
    }

    pub(crate) fn fan_along(&self, route: &[Hop]) -> f64 {
        route.iter().map(|hop| self.fan(*hop)).product()
    }

    /// The most relatives that the application allows.
    pub(crate) fn bound(&self, hop: Hop) -> Option<f64> {
        if self.model.is_many(hop) { self.model.side(hop).max.map(Count::get) } else { Some(1.0) }
    }

    /// The relatives of the record that has the most.
    pub(crate) fn largest(&self, hop: Hop) -> f64 {
        let (fan, all) = (self.fan(hop), self.records(self.model.target(hop)));
        let largest = match (self.model.side(hop).largest, self.bound(hop)) {
            (Some(Largest::Count(count)), _) => {
                // The count is for the horizon, and keeps its share of the records on other days.
                let then = self.at_horizon.as_ref().map(|records| records[self.model.target(hop).index()]);
                count.get() * then.map_or(1.0, |then| all / then.max(1.0))
            }
            (Some(Largest::Share(share)), _) => share.get() * all,
            (None, Some(bound)) => bound,
            (None, None) => {
                let inverse = self.model[hop.relationship].kind == Cardinality::ManyToMany && !hop.forward;
                let subject =
                    || format!("{}.{}largest", self.model.spell_hop(hop), if inverse { "inverse_" } else { "" });
                self.assume(subject, Count::new((fan.max(1.0) * PARENT_SKEW).min(all).ceil())).get()
            }
        };
        let cap = self.model[self.model.target(hop)].cap.as_ref();
        let cap = cap.filter(|cap| cap.per.is_empty() || cap.per == self.model.reference(hop.reversed()));
        largest.min(cap.map_or(f64::INFINITY, |cap| cap.limit as f64)).max(fan)
    }

    /// How many times the average the record with the most relatives has.
    pub(crate) fn fan_skew(&self, hop: Hop) -> f64 {
        let fan = self.fan(hop);
        if self.model.is_many(hop) && fan > 0.0 { self.largest(hop) / fan } else { 1.0 }
    }

    /// The share of records that have a value.
    pub(crate) fn present(&self, id: FieldId) -> f64 {
        match (self.model[id].absent, self.model[id].optional) {
            (Some(share), _) => 1.0 - share.get(),
            (None, true) => 1.0 - self.assume_of(id, "optional", ABSENT_SHARE),
            (None, false) => 1.0,
        }
    }

    /// The seconds between a time field's first and last values.
    pub(crate) fn span(&self, id: FieldId) -> f64 {
        let field = &self.model[id];
        let growth = self.growth[field.entity.index()];
        let range = field.range.as_ref().and_then(|(low, high)| Some((high.as_f64()? - low.as_f64()?) / 1000.0));
        let retention = self.model[field.entity].retention.filter(|it| it.field == id);
        let kept = retention.map(|it| it.keep.seconds() + self.afterlife(it)).filter(|seconds| *seconds > 0.0);
        let span = (kept.map(|seconds| seconds.min(range.unwrap_or(f64::INFINITY))))
            .or(range)
            .or(field.distinct.filter(|_| field.ty == Type::Date).map(|days| days.get() * DAY_SECONDS))
            .or((field.monotonic && growth > 0.0).then(|| self.records(field.entity) / growth));
        span.unwrap_or_else(|| self.assume_of(id, "range", Duration::from_seconds(TIME_SPAN_SECONDS)).seconds())
            .max(1.0)
    }

    /// The different values of a term, or of a collection's elements.
    pub(crate) fn distinct(&self, term: &Term) -> f64 {
        let id = term.path.field;
        let field = &self.model[id];
        let records = self.records(field.entity);
        let ty = field.ty.element().unwrap_or(&field.ty);
        let width = field.range.as_ref().and_then(|(low, high)| Some(high.as_f64()? - low.as_f64()?));
        let distinct = match (term.truncate, field.distinct, ty, width) {
            (Some(unit), ..) => self.span(id) / unit.seconds(),
            _ if self.is_identifying(id) => records,
            (_, Some(distinct), ..) => return distinct.get().max(1.0),
            (_, _, Type::Bool, _) => 2.0,
            (_, _, Type::Enum, _) => field.values.len() as f64,
            (_, _, Type::Date, _) => (self.span(id) / DAY_SECONDS).ceil(),
            (_, _, Type::Int, Some(width)) => width + 1.0,
            (_, _, Type::Decimal { scale }, Some(width)) => width * 10f64.powi(i32::from(*scale)) + 1.0,
            (_, _, Type::Uuid | Type::Float | Type::Timestamp, _) => records,
            _ if field.monotonic => records,
            _ => self.assume_of(id, "distinct", Count::new((records / RECORDS_PER_VALUE).ceil())).get(),
        };
        distinct.min(records).max(1.0)
    }

    fn is_identifying(&self, id: FieldId) -> bool {
        let entity = &self.model[self.model[id].entity];
        let alone = |paths: &[crate::model::Path]| matches!(paths, [path] if path.field == self.model[id].folded.unwrap_or(id) && path.hops.is_empty());
        entity.constraints().map(|(paths, _)| paths).chain([&entity.key[..]]).any(alone)
    }

    /// How many times the average the commonest value of a term occurs.
    pub(crate) fn value_skew(&self, term: &Term) -> f64 {
        let (field, distinct) = (&self.model[term.path.field], self.distinct(term));
        let commonest = field.values.iter().map(|(_, share)| share.get()).reduce(f64::max);
        let skew = match field.hottest.map(|share| share.get()).or(commonest) {
            _ if term.truncate.is_some() => 1.0,
            Some(share) => share * distinct,
            None if field.ty.is_time() || distinct >= self.records(field.entity) => 1.0,
            None => {
                let share = crate::model::Share::new((VALUE_SKEW / distinct).min(1.0));
                self.assume_of(term.path.field, "hottest", share).get() * distinct
            }
        };
        skew.max(1.0)
    }

    /// How often one record's value of a field changes, a second.
    pub(crate) fn change_rate(&self, field: FieldId) -> f64 {
        let writes = self.model.updaters(field).flat_map(|write| {
            let changing = write.actions().filter(|action| action.changes(crate::model::KeyPart::Field(field)));
            changing.map(|action| write.traffic.rate.get() * self.records_per_call(&write.action, action))
        });
        writes.sum::<f64>() / self.records(self.model[field].entity).max(1.0)
    }
}
