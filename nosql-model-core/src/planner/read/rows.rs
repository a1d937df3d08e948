//! Estimating how many rows a lookup reads, and how many of them a plan keeps.

use super::carried::Carried;
use super::estimate::{PlanEstimate, RowFlow, StoredFlow};
use super::joins::Joins;
use super::stages::{Candidate, Stored};
use crate::estimate::{HotRecord, Statistics};
use crate::model::{Condition, Hop};
use crate::plan::{Input, Join, JoinKind, KeyValue, Method};
use crate::planner::{PlanRequest, Planner};

/// How many tuples a lookup offers, and how many of them are wanted.
struct RowEstimate {
    tuples: f64,
    /// The share of tuples that pass the filter; above 0.
    passing: f64,
    matches: f64,
}

/// Keeps an estimate of "nothing matches" from making a read look endless. Our own judgement.
const LEAST_PASSING: f64 = 1e-4;

/// A plan's estimates, before it has a price.
pub(super) struct Estimated {
    pub(super) estimate: PlanEstimate,
    pub(super) flow: RowFlow,
}

impl Candidate<'_> {
    /// The estimates of everything but the joins.
    pub(super) fn estimate(&self, input: &Input) -> Estimated {
        let (query, RowEstimate { tuples, passing, matches }) = (&self.request.query, self.rows());
        let wanted = self.stops_at().map(|limit| limit as f64 / passing);
        let (mut estimate, mut examined, mut stored_flow) = (PlanEstimate::default(), tuples, None);
        if let (Some(stored), Input::Stored { lookup, .. }) = (self.stored, input) {
            if let Some(driver) = stored.driver {
                estimate.include(&driver.planned.estimate, 1.0, false);
                estimate.round_trips = driver.planned.estimate.round_trips;
            }
            let before = estimate.lookups.len();
            examined = self.add_lookup(&mut estimate, stored, lookup, tuples, wanted);
            stored_flow = Some(StoredFlow {
                entry: stored.entry.clone(),
                driver: stored.driver.map(|driver| driver.planned.clone()),
                lookups: estimate.lookups.len() - before,
                given_columns: stored.key.values.len(),
                is_listed: stored.key.listed > 1.0,
                parent: self.joining_parent(stored),
            });
        }
        let passed = (examined * passing).min(matches.max(1.0));
        let results =
            if query.aggregates.is_empty() { passed } else { self.planner.groups_among(self.request, passed) };
        let rows = query.limit.map_or(results, |limit| results.min(limit as f64));
        let rows = (rows - self.request.skipped as f64).max(rows.min(1.0));
        if self.order.is_none() && (self.request.paged || !query.order.is_empty()) {
            estimate.sorted = estimate.sorted.max(results);
        }
        estimate.returned = rows;
        let (view, hints, (joins, parts)) = (self.view.clone(), self.request.hints, Default::default());
        let flow = RowFlow { view, stored: stored_flow, hints, tuples, passing, wanted, examined, rows, joins, parts };
        Estimated { estimate, flow }
    }

    fn share<'c>(&self, conditions: impl IntoIterator<Item = &'c Condition>) -> f64 {
        self.planner.statistics_for(self.request).selectivity(
            self.request.query.entity,
            conditions,
            &self.request.hints,
        )
    }

    /// The share of tuples that have the relatives which the leftover conditions ask for, and pass each `or`.
    fn share_with_relatives(&self) -> f64 {
        let (statistics, request) = (self.planner.statistics, self.request);
        let shares = self.leftover.relatives.iter().map(|(route, conditions)| {
            let entity = self.planner.model.end(request.query.entity, route);
            let meeting = statistics.matches(entity, conditions, &request.hints) / statistics.records(entity).max(1.0);
            // Each relative has its own chance to meet them.
            let fan = statistics.fan_along(route);
            if fan > 1.0 { 1.0 - (1.0 - meeting.min(1.0)).powf(fan) } else { (fan * meeting).min(1.0) }
        });
        shares.product::<f64>()
            * statistics.share_of_any(request.query.entity, &request.query.disjunctions, &request.hints)
    }

    fn rows(&self) -> RowEstimate {
        let (request, view, related) = (self.request, self.view, self.share_with_relatives());
        let Some(stored @ Stored { entry, key, driver }) = self.stored else {
            let passing = (self.share(self.leftover.checks.iter().copied()) * related).max(LEAST_PASSING);
            return RowEstimate { tuples: view.multiple, passing, matches: view.multiple * passing };
        };
        let (offered, kept) = self.shares_offered_and_kept(stored);
        let passing = (if offered > 0.0 { kept / offered } else { 1.0 } * related).clamp(LEAST_PASSING, 1.0);

        // The structure's rows are already only those that pass its own filter.
        let (measured, unfiltered) = (&entry.measured, self.share(&view.filter));
        let runs = driver.map_or(1.0, |driver| driver.planned.flow.rows);
        let joined = measured.tuples * view.multiple * if unfiltered > 0.0 { offered / unfiltered } else { 0.0 } * runs;
        // Callers get the keys that they have been given, so a get finds its row however sparse the keys are.
        let is_plain_get = key.method == Method::Get && !view.grouped && key.bucket.is_none();
        let mut tuples = if is_plain_get { key.listed * runs * view.multiple } else { joined };
        // What the model states of a read counts for more than what the statistics suggest.
        let matches = request.matches.map_or(tuples * passing, |matches| matches as f64);
        if request.matches.is_some() && key.method != Method::Get {
            tuples = if self.leftover.is_empty() { matches } else { tuples.max(matches) };
        }
        let passing = if tuples > 0.0 { (matches / tuples).clamp(LEAST_PASSING, 1.0) } else { passing };
        if view.grouped && measured.tuples > 0.0 {
            tuples = tuples.min((measured.rows * joined / measured.tuples).max(1.0));
        }
        RowEstimate { tuples, passing, matches }
    }

    /// The shares of all the entity's joined rows that the lookup reads, and that also pass the checks. Each is worked
    /// out from its whole set of conditions, since two conditions on one record are not independent.
    fn shares_offered_and_kept(&self, Stored { key, .. }: &Stored<'_>) -> (f64, f64) {
        let (conditions, filter) = (&self.request.query.conditions, &self.view.filter);
        let bucketed = key.values.iter().flat_map(|value| match value {
            KeyValue::Buckets { range, .. } => &range[..],
            _ => &[],
        });
        let settled = conditions.iter().zip(&key.settled).filter(|(_, settled)| **settled);
        let mut looked_up: Vec<&Condition> = settled.map(|(condition, _)| condition).collect();
        looked_up.extend(bucketed.filter(|condition| !key.range.contains(condition)));
        let filtered = filter.iter().filter(|filter| !looked_up.iter().any(|condition| condition.implies(filter)));
        let offered = self.share(looked_up.iter().copied().chain(filtered));
        if filter.is_empty() && self.leftover.checks.is_empty() {
            return (offered, offered);
        }
        let checked =
            self.leftover.checks.iter().copied().chain(filter.iter().filter(|held| conditions.contains(held)));
        (offered, self.share(looked_up.iter().copied().chain(checked.filter(|held| !looked_up.contains(held)))))
    }

    /// The hop to the parent that a join starts from. It goes to each as often as that is found, however many children
    /// it has. A get of one link is no such join: it comes from a write of that link.
    fn joining_parent(&self, Stored { key, driver, .. }: &Stored<'_>) -> Option<Hop> {
        let tie = self.request.ties.first().copied().filter(|_| driver.is_none());
        tie.filter(|hop| !(key.method == Method::Get && self.planner.model.is_link(*hop)))
    }
}

impl Planner<'_> {
    pub(super) fn statistics_for(&self, request: &PlanRequest) -> &Statistics<'_> {
        self.statistics.counting(self.model.outlasts(&request.query))
    }

    /// The groups among so many tuples.
    pub(super) fn groups_among(&self, request: &PlanRequest, tuples: f64) -> f64 {
        let (query, statistics) = (&request.query, self.statistics_for(request));
        if query.group_by.is_empty() {
            return 1.0;
        }
        // Conditions on what the groups are keyed by leave fewer groups, not just emptier ones.
        let narrowing = query.conditions.iter().filter(|c| {
            query.group_by.iter().any(|term| {
                term.path == c.term.path || !term.path.hops.is_empty() && c.term.path.hops.starts_with(&term.path.hops)
            })
        });
        let places = 1.0 / statistics.even_portion(query.entity, &Vec::from_iter(&query.group_by));
        (places * statistics.selectivity(query.entity, narrowing, &request.hints)).max(1.0).min(tuples)
    }
}

impl Estimated {
    /// Adds the joins' lookups, and splits the joins into those that need only the `given` slots, those before the
    /// filter and those after the limit.
    pub(super) fn add_joins(&mut self, joins: Joins, given: &[usize]) -> [Vec<Join>; 3] {
        let (estimate, flow) = (&mut self.estimate, &mut self.flow);
        let (mut stages, mut round_trips): ([Vec<Join>; 3], _) = (Default::default(), [estimate.round_trips, 0.0, 0.0]);
        let (own, mut last_child) = (estimate.lookups.last().map(|own| (own.rows, own.shares_units)), None::<usize>);
        for (join, mut joined) in joins {
            let picks = joined.picks(flow);
            joined.runs = joined.runs_among(flow);
            let (first, inner) = (estimate.lookups.len(), &joined.planned);
            estimate.include(&inner.estimate, joined.runs, true);
            if let Some(((rows, shares_units), carried)) = own.zip(joined.carried) {
                let lookup = &mut estimate.lookups[first];
                lookup.carried = Some(carried);
                if carried == Carried::Parent {
                    (lookup.partition_reads, lookup.rows) = (rows, rows);
                } else if let Some(earlier) = last_child.replace(first) {
                    estimate.lookups[earlier].shares_units = shares_units;
                }
            }
            estimate.note_hot_record(first, joined.starts.map_or(0.0, |starts| HotRecord::found(starts.share, picks)));
            // A to-one join fills in the tuple's own row, which has been counted.
            let own_row = if join.kind == JoinKind::Many { 0.0 } else { inner.flow.rows };
            // Relatives that the filter looks at go no further.
            if !(joined.early && join.kind == JoinKind::Many) {
                estimate.returned += (inner.estimate.returned - own_row) * flow.rows;
            }
            // The joins of one stage run side by side.
            let is_beside = !join.outer.is_empty() && join.outer.iter().all(|(_, slot)| given.contains(slot));
            let stage = if joined.early {
                1
            } else if is_beside {
                0
            } else {
                2
            };
            let own_trips = inner.estimate.round_trips - f64::from(joined.carried.is_some());
            round_trips[stage] = round_trips[stage].max(own_trips * joined.runs.min(1.0));
            stages[stage].push(join);
            flow.joins.push(joined);
        }
        estimate.round_trips = round_trips.iter().sum();
        stages
    }
}
