//! Building a whole plan on one face: what is left to filter, join, group and sort, and what that takes.

use std::sync::Arc;

use super::joins::{Tuple, Want};
use super::key::KeyMatch;
use super::order::{Pinned, StoredOrder, stored_order};
use super::totals::{fold_records, fold_totals};
use crate::design::Access;
use crate::estimate::Crowd;
use crate::model::value::Value;
use crate::model::{Comparison, Condition, Function, Hop, Operand, Query, SortBy, Term, Test};
use crate::plan::{Cell, Grouping, Input, KeyValue, Lookup, Method, QueryPlan, Stream};
use crate::planner::catalog::view::Face;
use crate::planner::{Catalog, Goal, Planned, Planner, Prepared, Reach, beyond};
use crate::storage::request::Fetch;
use crate::storage::structure::Role;

/// A plan whose rows give a lookup its outer values.
pub(super) struct Driver {
    pub(super) planned: Arc<Planned>,
    pub(super) values: Vec<u32>,
}

pub(super) enum Origin<'a> {
    Stored {
        prepared: &'a Arc<Prepared>,
        key: KeyMatch,
        driver: Option<&'a Driver>,
    },
    /// An embed along `hop`, which holds no more than `limit` rows.
    Embedded {
        hop: Hop,
        limit: Option<usize>,
    },
}

/// The conditions that the lookup leaves to the plan.
pub(super) struct Leftover<'g> {
    pub(super) checks: Vec<&'g Condition>,
    /// Conditions on relatives that the face doesn't hold, by the route to them.
    pub(super) relatives: Vec<(Vec<Hop>, Vec<Condition>)>,
}

impl Leftover<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.relatives.is_empty()
    }
}

impl Planner<'_> {
    pub(super) fn stages(&self, catalog: &Catalog, goal: &Goal, face: &Face, origin: Origin<'_>) -> Option<Planned> {
        let (model, query) = (self.model, &goal.query);
        let (stored, driver, parent) = match &origin {
            Origin::Stored { prepared, key, driver } => (Some((*prepared, key)), *driver, None),
            Origin::Embedded { hop, .. } => (None, None, Some(hop.reversed()).filter(|back| !model.is_many(*back))),
        };
        let varying = driver.map_or(&[][..], |driver| &driver.values);
        let mut tuple = Tuple::new(self, catalog, goal, face, parent);
        let settled = stored.map_or(&[][..], |(_, key)| &key.settled);
        let leftover = self.leftover(goal, face, &tuple, settled, varying)?;
        let pinned = Pinned { model, conditions: &query.conditions, varying };
        let repeats = pinned.repeats(face);
        if let Origin::Embedded { limit: Some(held), .. } = origin {
            subset_suffices(query, face, held, &leftover).then_some(())?;
        }
        let stream = stored.and_then(|(prepared, key)| stored_order(&pinned, goal, prepared, face, key));
        let counts = stored.is_some_and(|(prepared, key)| {
            !repeats && leftover.is_empty() && self.can_count(query, prepared, face, key)
        });
        if face.grouped {
            let times = stored.iter().flat_map(|(prepared, _)| &prepared.structure.shape.expiry);
            let outlives = times
                .map(|expiry| face.columns[expiry.column].term())
                .any(|term| term.is_none_or(|term| !query.group_by.contains(term)));
            (!query.aggregates.is_empty() && !repeats && !outlives).then_some(())?;
        }

        let mut filter: Vec<(Cell, Test)> =
            face.witness.map(|at| (tuple.column(at), Test::IsNotNull)).into_iter().collect();
        for check in &leftover.checks {
            let cell =
                if check.is_correlated() { tuple.identity(&check.term.path) } else { tuple.term(&check.term, true) };
            filter.push((cell, check.test.clone()));
        }
        for (route, conditions) in &leftover.relatives {
            let query =
                Query { conditions: conditions.clone(), limit: Some(1), ..Query::of(model.end(query.entity, route)) };
            let some = Test::Compare(Comparison::NotEqual, Operand::Literal(Value::List(Vec::new())));
            filter.push((Cell::of(tuple.want(Want::Rows(route.clone(), query), true)), some));
        }
        let identity = |tuple: &mut Tuple<'_>| -> Vec<Cell> {
            model[query.entity].key.iter().map(|path| tuple.identity(path)).collect()
        };
        let distinct = if repeats { identity(&mut tuple) } else { Vec::new() };
        let (grouping, order, output) = if query.aggregates.is_empty() {
            let order = match &stream {
                Some(stream) => {
                    stream.order.iter().map(|(cell, descending)| (tuple.column(cell.slot), *descending)).collect()
                }
                None => {
                    let mut order: Vec<_> = (query.order.iter())
                        .filter_map(|order| {
                            if let SortBy::Term(term) = &order.by {
                                Some((tuple.term(term, true), order.descending))
                            } else {
                                None
                            }
                        })
                        .collect();
                    order.extend(identity(&mut tuple).into_iter().map(|cell| (cell, false)));
                    order
                }
            };
            let mut output: Vec<Cell> =
                query.select.iter().map(|path| tuple.term(&path.clone().into(), false)).collect();
            let includes =
                query.includes.iter().map(|include| Want::Rows(include.route.clone(), include.query.clone()));
            output.extend(includes.map(|want| Cell::of(tuple.want(want, false))));
            (None, order, output)
        } else {
            let grouping = self.grouping(query, face, &mut tuple, counts)?;
            let width = grouping.keys.len() + grouping.folds.len();
            (Some(grouping), group_order(query), (0..width).map(Cell::of).collect())
        };
        let joins = tuple.join(
            &pinned,
            stored.is_some_and(|(prepared, _)| {
                prepared.structure.role != Role::Home || !face.is_direct && face.unnest.is_empty()
            }),
        )?;

        let flow = self.flow(goal, face, &origin, &leftover);
        let wanted = query.limit.filter(|_| stream.is_some()).map(|limit| limit as f64 / flow.passing);
        let crowd = if joins.look_up() { self.crowd(goal, face, &origin, flow.tuples) } else { Crowd::even(0.0) };
        let mut reach = Reach::default();
        let (input, examined) = match origin {
            Origin::Embedded { .. } => {
                (Input::Embedded { rows: 0, parent: (1..).take(tuple.parent_len()).collect() }, flow.tuples)
            }
            Origin::Stored { prepared, key, driver } => {
                let sort = prepared.structure.shape.partition_len..prepared.structure.shape.key_len();
                let columns = if counts { Vec::new() } else { tuple.fetched(prepared, sort) };
                let lookup = Lookup {
                    fetch: Fetch { structure: prepared.id, columns, consistency: goal.consistency() },
                    method: if counts { Method::Count } else { key.method },
                    driver: driver.map(|driver| (driver.planned.plan.clone(), driver.values.clone())),
                    key: key.values.clone(),
                    periods: key.periods.clone(),
                    range: key.range.clone(),
                    walks_buckets: wanted.is_some() && stream.as_ref().is_some_and(|stream| stream.walks_buckets),
                };
                if let Some(driver) = driver {
                    reach.include(&driver.planned.reach, 1.0, false);
                    reach.round_trips = driver.planned.reach.round_trips;
                }
                let lookup = Arc::new(lookup);
                let examined =
                    self.touch(goal, face, (prepared, &key), &lookup, driver, flow.tuples, wanted, &mut reach);
                let picks =
                    key.values.iter().any(|value| !matches!(value, KeyValue::AllShards | KeyValue::Buckets { .. }))
                        || key.settled.contains(&true)
                        || key.bucket.is_some() && key.directory.is_none();
                let skims = wanted.is_some()
                    && leftover.relatives.is_empty()
                    && !leftover.checks.iter().any(|c| c.pins() || matches!(c.test, Test::In(_) | Test::Contains(_)));
                let needless = !picks && !leftover.is_empty() && !skims;
                let capabilities = &self.engine.profile().capabilities;
                let unable = key.method == Method::Scan && (!capabilities.scans || capabilities.scans_read_others);
                let is_container = self.engine.profile().capabilities.unpartitioned
                    && !picks
                    && wanted.is_none()
                    && face.filter.is_empty();
                if let Some(touch) = reach.touches.last_mut() {
                    touch.reverse = stream.as_ref().is_some_and(|stream| stream.reverse);
                    touch.access = if needless || is_container && !face.grouped { Access::Scan } else { touch.access };
                }
                reach.scanned.extend((needless || unable || prepared.structure.unread).then(|| goal.clone()));
                (Input::Stored { lookup, unnest: face.unnest.clone() }, examined)
            }
        };

        let passed = (examined * flow.passing).min(flow.matches.max(1.0));
        let results = if grouping.is_some() { self.groups(goal, passed) } else { passed };
        let rows = query.limit.map_or(results, |limit| results.min(limit as f64));
        if stream.is_none() && (goal.paged || !query.order.is_empty()) {
            reach.sorted = reach.sorted.max(results);
        }
        reach.returned = rows;
        let (early, late) = joins.account(
            &mut reach,
            (examined, crowd.cut(1.0, wanted.map_or(f64::INFINITY, |wanted| wanted.max(examined)))),
            (rows, crowd.cut(flow.passing, query.limit.map_or(f64::INFINITY, |limit| limit as f64))),
        );
        let stream = stream.map(|StoredOrder { sort_parts, reverse, .. }| Stream {
            sort_parts,
            reverse,
            overfetch: 1.0 / flow.passing,
        });
        let plan = QueryPlan {
            input,
            slots: tuple.slots(),
            early,
            filter,
            distinct,
            grouping,
            order,
            stream,
            limit: query.limit,
            late,
            output,
        };
        Some(Planned { plan: Arc::new(plan), price: self.price(&reach.work(self.engine)), reach, rows })
    }

    fn leftover<'g>(
        &self,
        goal: &'g Goal,
        face: &Face,
        tuple: &Tuple<'_>,
        settled: &[bool],
        varying: &[u32],
    ) -> Option<Leftover<'g>> {
        let model = self.model;
        let many_ties = goal.ties.iter().filter(|hop| model.is_many(**hop));
        many_ties.map(|hop| vec![*hop]).all(|route| face.joined.contains(&route)).then_some(())?;
        let mut leftover = Leftover { checks: Vec::new(), relatives: Vec::new() };
        let relative = |condition: &Condition, joined: &[Vec<Hop>]| {
            let hops = &condition.term.path.hops;
            (0..hops.len())
                .find(|at| model.is_many(hops[*at]) && !joined.iter().any(|route| *route == hops[..=*at]))
                .map(|at| hops[..=at].to_vec())
        };
        for (index, condition) in goal.query.conditions.iter().enumerate() {
            let holds = settled.get(index) == Some(&true) || face.filter.contains(condition);
            if holds && (condition.is_correlated() || !tuple.may_have_perished(&condition.term.path.hops)) {
                continue;
            }
            if condition.test.operands().any(|operand| matches!(operand, Operand::Outer(id) if varying.contains(id))) {
                return None;
            }
            match relative(condition, &face.joined) {
                None => leftover.checks.push(condition),
                Some(route) if leftover.relatives.iter().any(|(held, _)| *held == route) => {}
                Some(route) => leftover.relatives.push((route.clone(), beyond(&goal.query.conditions, &route))),
            }
        }
        for group in &goal.apart {
            let route = relative(group.first()?, &[])?;
            leftover.relatives.push((route.clone(), beyond(group, &route)));
        }
        Some(leftover)
    }

    fn can_count(&self, query: &Query, prepared: &Prepared, face: &Face, key: &KeyMatch) -> bool {
        self.engine.profile().capabilities.counts
            && key.method == Method::Range
            && !query.aggregates.is_empty()
            && query.aggregates.iter().all(|aggregate| aggregate.function == Function::Count)
            && query.group_by.is_empty()
            && face.is_direct
            && !face.grouped
            && prepared.structure.shape.expiry.is_empty()
            && !prepared.index.is_some_and(|index| index.unordered)
    }

    fn grouping(&self, query: &Query, face: &Face, tuple: &mut Tuple<'_>, counts: bool) -> Option<Grouping> {
        let keys = query.group_by.iter().map(|term| tuple.term(term, true)).collect();
        if face.grouped {
            (face.descending.len()..face.columns.len()).for_each(|column| _ = tuple.column(column));
            return Some(Grouping { keys, ..fold_totals(self.model, query, face)? });
        }
        let folds = query.aggregates.iter().map(|aggregate| {
            let value = aggregate.function.path().map(|path| tuple.term(&path.clone().into(), true).slot);
            fold_records(&aggregate.function, value.unwrap_or_default())
        });
        Some(Grouping { keys, weight: counts.then_some(0), folds: folds.collect() })
    }
}

/// Whether the first `held` rows of an embed are all that `query` can want.
fn subset_suffices(query: &Query, face: &Face, held: usize, leftover: &Leftover<'_>) -> bool {
    let stored = face.columns.iter().zip(&face.descending);
    let same =
        |(order, (column, descending)): (&crate::model::Order, (&crate::planner::catalog::view::FaceColumn, &bool))| {
            order.descending == *descending && matches!(&order.by, SortBy::Term(term) if column.term() == Some(term))
        };
    leftover.is_empty()
        && query.aggregates.is_empty()
        && query.limit.is_some_and(|limit| limit <= held)
        && query.order.len() <= face.descending.len()
        && query.order.iter().zip(stored).all(same)
        && query.conditions.iter().all(|condition| face.filter.contains(condition))
}

/// The order of grouped tuples: as asked, then by the groups' keys.
fn group_order(query: &Query) -> Vec<(Cell, bool)> {
    let key = |term: &Term| query.group_by.iter().position(|key| key == term);
    let asked = query.order.iter().filter_map(|order| {
        let slot = match &order.by {
            SortBy::Term(term) => key(term)?,
            SortBy::Aggregate(index) => query.group_by.len() + index,
        };
        Some((Cell::of(slot), order.descending))
    });
    asked.chain((0..query.group_by.len()).map(|slot| (Cell::of(slot), false))).collect()
}
