//! Estimating how many rows a lookup reads, and how many of them a plan keeps.

use std::sync::Arc;

use super::estimate::Pull;
use super::key::KeyMatch;
use super::stages::{Driver, Leftover, Origin};
use crate::design::Access;
use crate::estimate::Crowd;
use crate::model::{Condition, Hop, Term};
use crate::plan::{KeyValue, Lookup, Method};
use crate::planner::catalog::view::{Face, Holding};
use crate::planner::{Goal, Planner, Prepared, Reach, Touch};

/// How many tuples a lookup offers, and how many of them are wanted.
pub(super) struct Flow {
    pub(super) tuples: f64,
    /// The share of tuples that pass the filter; above 0.
    pub(super) passing: f64,
    pub(super) matches: f64,
}

/// Keeps an estimate of "nothing matches" from making a read look endless.
const LEAST_PASSING: f64 = 1e-4;

impl Planner<'_> {
    pub(super) fn flow(&self, goal: &Goal, face: &Face, origin: &Origin<'_>, leftover: &Leftover<'_>) -> Flow {
        let (statistics, query) = (self.statistics, &goal.query);
        let share = |conditions: &mut dyn Iterator<Item = &Condition>| {
            statistics.selectivity(query.entity, conditions, &goal.hints)
        };
        let related = leftover.relatives.iter().map(|(route, conditions)| {
            let entity = self.model.end(query.entity, route);
            let meeting = statistics.matches(entity, conditions, &goal.hints) / statistics.records(entity).max(1.0);
            (statistics.fan_along(route) * meeting).min(1.0)
        });
        let related: f64 = related.product();
        let Origin::Stored { prepared, key, driver } = origin else {
            let passing = (share(&mut leftover.checks.iter().copied()) * related).max(LEAST_PASSING);
            return Flow { tuples: face.multiple, passing, matches: face.multiple * passing };
        };
        let bucketed = key
            .values
            .iter()
            .flat_map(|value| if let KeyValue::Buckets { range, .. } = value { &range[..] } else { &[] });
        let mut looked_up: Vec<&Condition> =
            query.conditions.iter().zip(&key.settled).filter(|(_, settled)| **settled).map(|(c, _)| c).collect();
        looked_up.extend(bucketed.filter(|condition| !key.range.contains(condition)));
        let filtered = face.filter.iter().filter(|filter| !looked_up.iter().any(|condition| condition.implies(filter)));
        let offered = share(&mut looked_up.iter().copied().chain(filtered));
        let kept = share(
            &mut looked_up
                .iter()
                .copied()
                .chain(leftover.checks.iter().copied().filter(|c| !looked_up.contains(c)))
                .chain(face.filter.iter().filter(|f| query.conditions.contains(f) && !looked_up.contains(f))),
        );
        let passing = (if offered > 0.0 { kept / offered } else { 1.0 } * related).clamp(LEAST_PASSING, 1.0);

        let measured = &prepared.measured;
        let unfiltered = statistics.selectivity(query.entity, &face.filter, &goal.hints);
        let runs = driver.map_or(1.0, |driver| driver.planned.rows);
        let joined = measured.tuples * face.multiple * if unfiltered > 0.0 { offered / unfiltered } else { 0.0 } * runs;
        let mut tuples = joined;
        if key.method == Method::Get && !face.grouped && key.bucket.is_none() {
            tuples = key.listed * runs * face.multiple;
        }
        let matches = goal.matches.map_or(tuples * passing, |matches| matches as f64);
        if goal.matches.is_some() && key.method != Method::Get {
            tuples = if leftover.is_empty() { matches } else { tuples.max(matches) };
        }
        let passing = if tuples > 0.0 { (matches / tuples).clamp(LEAST_PASSING, 1.0) } else { passing };
        if face.grouped && measured.tuples > 0.0 {
            tuples = tuples.min((measured.rows * joined / measured.tuples).max(1.0));
        }
        Flow { tuples, passing, matches }
    }

    /// The groups among `tuples` tuples.
    pub(super) fn groups(&self, goal: &Goal, tuples: f64) -> f64 {
        let query = &goal.query;
        if query.group_by.is_empty() {
            return 1.0;
        }
        // Conditions on what the groups are keyed by leave fewer groups, not just emptier ones.
        let narrowing = query.conditions.iter().filter(|c| {
            query.group_by.iter().any(|term| {
                term.path == c.term.path || !term.path.hops.is_empty() && c.term.path.hops.starts_with(&term.path.hops)
            })
        });
        let places = 1.0 / self.statistics.even_portion(query.entity, &query.group_by.iter().collect::<Vec<_>>());
        (places * self.statistics.selectivity(query.entity, narrowing, &goal.hints)).max(1.0).min(tuples)
    }

    /// A lookup's [`Touch::shares`]. Calls follow the records that they are about, whatever rows those are kept in.
    fn shares(&self, face: &Face, prepared: &Prepared, parent: Option<Hop>) -> (f64, f64) {
        let (measured, shape) = (&prepared.measured, &prepared.structure.shape);
        let share = |length: usize, stored: f64| {
            let terms = || face.columns[..length].iter().filter_map(|column| column.term());
            let above = |term: &Term| Some(Term { path: term.path.beyond(&[parent?])?, truncate: term.truncate });
            match (parent, terms().map(above).collect::<Option<Vec<Term>>>()) {
                (Some(hop), Some(terms)) if !terms.is_empty() => {
                    self.statistics.asked_share(self.model.target(hop), &[], &terms)
                }
                _ if face.is_direct => stored,
                _ => {
                    let terms: Vec<Term> = terms().cloned().collect();
                    let expands = self.model.expansions(terms.iter().map(|term| &term.path));
                    self.statistics.asked_share(face.entity, &expands, &terms)
                }
            }
        };
        let of_row = measured.row_share * if shape.grouped { measured.shards } else { 1.0 };
        (share(shape.partition_len, measured.read_share), share(shape.key_len(), of_row))
    }

    /// The hop to the parent that a join starts from. It goes to each as often as that is found, however many children
    /// it has. A get of one link is no such join: it comes from a write of that link.
    fn joining_parent(&self, goal: &Goal, key: &KeyMatch) -> Option<Hop> {
        goal.ties.first().copied().filter(|hop| !(key.method == Method::Get && self.model.is_link(*hop)))
    }

    /// What calls find where they follow the data's skew, if they find `tuples` on average.
    pub(super) fn crowd(&self, goal: &Goal, face: &Face, origin: &Origin<'_>, tuples: f64) -> Crowd {
        let Origin::Stored { key, driver: None, .. } = origin else { return Crowd::even(tuples) };
        if key.listed > 1.0 || face.grouped {
            return Crowd::even(tuples);
        }
        let terms = face.columns[..key.values.len()].iter().filter_map(|column| match &column.holds {
            Holding::Term(term) => Some(term.clone()),
            Holding::Element(path) => Some(path.clone().into()),
            _ => None,
        });
        self.statistics.crowd(face.entity, &terms.collect::<Vec<_>>(), self.joining_parent(goal, key), tuples)
    }

    /// Adds a lookup to `reach`, and returns the tuples that it gives.
    #[allow(clippy::too_many_arguments)]
    pub(super) fn touch(
        &self,
        goal: &Goal,
        face: &Face,
        (prepared, key): (&Arc<Prepared>, &KeyMatch),
        lookup: &Arc<Lookup>,
        driver: Option<&Driver>,
        tuples: f64,
        wanted: Option<f64>,
        reach: &mut Reach,
    ) -> f64 {
        let picks = key.listed * driver.map_or(1.0, |driver| driver.planned.rows);
        let parent = self.joining_parent(goal, key).filter(|_| driver.is_none());
        let (mut buckets, shares) = (1.0, self.shares(face, prepared, parent));
        if let Some((at, unit)) = key.bucket {
            let (range, term) = match (&key.values[at], face.columns[at].term()) {
                (KeyValue::Buckets { range, .. }, Some(term)) => (&range[..], term),
                _ => return tuples,
            };
            let span = self.statistics.span(term.path.field);
            let period = range.iter().filter(|c| c.pins()).find_map(|c| c.term.truncate).map(|unit| unit.seconds());
            let window = || {
                if range.iter().any(Condition::is_range) {
                    self.statistics.window(term, &goal.hints).min(span)
                } else {
                    span
                }
            };
            buckets = period
                .map_or_else(|| (window() / unit.seconds() + 1.0).round(), |period| (period / unit.seconds()).ceil());
            if key.directory.is_some() {
                buckets = buckets.min((tuples / picks).ceil()).max(1.0);
            }
            let listed = buckets;
            if let Some(wanted) = wanted.filter(|_| lookup.walks_buckets && tuples > 0.0) {
                buckets = buckets.min((wanted / tuples * buckets + 1.0).round());
                reach.round_trips += (buckets + 1.0).log2().ceil() - 1.0;
            }
            if let (Some(directory), KeyValue::Buckets { directory: Some(fetch), .. }) =
                (&key.directory, &key.values[at])
            {
                let rest = key.values[..prepared.structure.shape.partition_len].iter();
                let key = rest.filter(|value| {
                    !matches!(value, KeyValue::Buckets { .. } | KeyValue::AllShards | KeyValue::Shard(_))
                });
                let lookup = Lookup {
                    fetch: fetch.clone(),
                    method: Method::Range,
                    driver: None,
                    key: key.cloned().collect(),
                    periods: Vec::new(),
                    range: range.to_vec(),
                    walks_buckets: false,
                };
                let (lookup, prepared) = (Arc::new(lookup), directory.clone());
                reach.touches.push(Touch {
                    lookup,
                    prepared,
                    access: Access::Range,
                    lanes: picks,
                    spread: 1.0,
                    rows: picks * listed,
                    offered: None,
                    lane_rows: (listed, f64::INFINITY),
                    pull: Pull::EVEN,
                    is_by_child: false,
                    shares,
                    favourite: 0.0,
                    fanned: 1.0,
                    reverse: false,
                    limit: None,
                    is_joined: driver.is_some(),
                });
                reach.round_trips += 1.0;
            }
        }
        let lanes = picks * key.shards * buckets;
        // Each lane that is merged is asked for a whole page.
        let examined = wanted.map_or(tuples, |wanted| tuples.min(wanted * (picks * key.shards).max(1.0)));
        let shape = &prepared.structure.shape;
        let (access, rows) = match lookup.method {
            Method::Get => (Access::Key, lanes),
            Method::Scan => (Access::Scan, prepared.measured.rows),
            Method::Count if self.engine.profile().capabilities.counts_by_rank => {
                (Access::Range, lanes * (examined / lanes.max(1.0) + 2.0).log2())
            }
            _ if prepared.index.is_some_and(|index| index.scatters) => (Access::Scatter, examined / face.multiple),
            _ if prepared.structure.unique && key.values.len() == shape.key_len() => (Access::Key, lanes),
            _ => (Access::Range, if face.multiple > 0.0 { examined / face.multiple } else { lanes }),
        };
        let fanned =
            if access >= Access::Scatter { self.engine.profile().capabilities.nodes.max(1) as f64 } else { 1.0 };
        let in_lane = |rows: f64| rows / lanes.max(f64::MIN_POSITIVE);
        let lane_rows = match wanted.filter(|_| face.multiple > 0.0 && !lookup.walks_buckets) {
            Some(wanted) => (in_lane(tuples / face.multiple), (wanted / face.multiple).ceil()),
            None => (in_lane(rows), wanted.unwrap_or(f64::INFINITY)),
        };
        let lookup_is_range = lookup.method == Method::Range;
        let (lookup, prepared) = (lookup.clone(), prepared.clone());
        reach.touches.push(Touch {
            lookup,
            prepared,
            access,
            lanes,
            spread: key.shards * buckets,
            rows,
            offered: (access == Access::Range
                && lookup_is_range
                && key.shards * buckets <= 1.0
                && face.multiple == 1.0)
                .then(|| tuples / lanes.max(f64::MIN_POSITIVE)),
            lane_rows,
            pull: Pull::EVEN,
            is_by_child: !face.unnest.is_empty() && goal.ties.is_empty(),
            shares,
            favourite: 0.0,
            fanned,
            reverse: false,
            limit: wanted.map(|wanted| wanted.ceil() as usize),
            is_joined: driver.is_some(),
        });
        reach.round_trips += 1.0;
        examined
    }
}
