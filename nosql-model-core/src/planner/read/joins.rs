//! Giving each thing that a plan wants a slot: a column of its view, or the result of a join.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::estimate::JoinFlow;
use super::key::tells;
use super::order::Pinned;
use super::stages::Origin;
use crate::model::{Hop, Include, Path, Query, Term};
use crate::plan::{Cell, Join, JoinKind};
use crate::planner::catalog::view::{ColumnSource, EntityView};
use crate::planner::{Catalog, CatalogEntry, CatalogKey, Freshness, PlanRequest, PlannedRead, Planner};
use crate::storage::structure::{StructureId, is_perishable};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Want {
    Value(Path),
    /// The relatives at the end of a route.
    Rows(Vec<Hop>, Query),
}

/// Where a join goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Destination {
    /// To the record at the end of a route, by its key; with no route, to another row of the tuple's own record.
    Record(Vec<Hop>),
    /// To the one child of the record at the end of a route.
    Child(Vec<Hop>, Hop),
    /// To a counter of the record at the end of a route.
    Counter(Vec<Hop>, StructureId),
    /// To the relatives that one want asks for.
    Relatives(usize),
}

/// A plan for a join, with the slots that it takes as outer values.
type Subplan = (Vec<(u32, usize)>, Arc<PlannedRead>);

struct Wanted {
    want: Want,
    slot: usize,
    early: bool,
}

pub(super) struct Tuple<'a> {
    planner: &'a Planner<'a>,
    catalog: &'a Catalog,
    request: &'a PlanRequest,
    view: &'a EntityView,
    /// The key of the record that an embed is in, which follows the embed's columns.
    parent: Vec<Path>,
    used: BTreeSet<usize>,
    wanted: Vec<Wanted>,
}

pub(super) type Joins = Vec<(Join, JoinFlow)>;

impl<'a> Tuple<'a> {
    pub(super) fn new(
        planner: &'a Planner<'a>,
        catalog: &'a Catalog,
        request: &'a PlanRequest,
        view: &'a EntityView,
        parent: Option<Hop>,
    ) -> Self {
        let parent = parent.map(|hop| planner.model.reference(hop)).unwrap_or_default();
        Self { planner, catalog, request, view, parent, used: BTreeSet::new(), wanted: Vec::new() }
    }

    pub(super) fn parent_len(&self) -> usize {
        self.parent.len()
    }

    pub(super) fn slots(&self) -> usize {
        self.view.columns.len() + self.parent.len() + self.wanted.len()
    }

    /// The columns to read of the stored row.
    pub(super) fn fetched(&self, entry: &CatalogEntry, sort_key: Range<usize>) -> Vec<usize> {
        let shape = &entry.structure.shape;
        if entry.structure.counter {
            return (0..shape.columns.len()).collect();
        }
        let mut columns: BTreeSet<usize> = self.used.range(..shape.columns.len()).copied().collect();
        columns.extend(
            sort_key.chain(shape.expiry.iter().map(|expiry| expiry.column)).chain(self.view.unnest.first().copied()),
        );
        columns.into_iter().collect()
    }

    pub(super) fn column(&mut self, slot: usize) -> Cell {
        self.used.insert(slot);
        Cell::of(slot)
    }

    /// The first hop of `route` whose record may have expired although the row refers to it.
    fn perishing(&self, route: &[Hop]) -> Option<usize> {
        let alive = |at: usize| {
            (at == 0 && self.request.ties.contains(&route[0]))
                || self.view.joined.iter().any(|joined| *joined == route[..=at])
        };
        (0..route.len()).find(|at| !self.request.raw && is_perishable(self.planner.model, route[*at]) && !alive(*at))
    }

    pub(super) fn may_have_perished(&self, route: &[Hop]) -> bool {
        self.perishing(route).is_some()
    }

    /// The slot that tells `term` as it was stored.
    fn stored(&self, term: &Term) -> Option<usize> {
        let path = self.planner.model.fold(&term.path);
        let may_lag = self.request.freshness != Freshness::Eventual && self.planner.model.is_updated(path.field);
        self.planner.record_dependency(may_lag.then_some(CatalogKey::Streamed(path.field)));
        let late = may_lag && self.catalog.is_streamed(path.field);
        // What a write derives rows from must not itself be a row that another write has yet to bring up to date.
        let wants_original =
            self.request.raw && self.request.freshness == Freshness::Strong && self.planner.model.can_change(&path);
        let column = self.view.columns.iter().position(|column| {
            column.term().is_some_and(|held| {
                (held.path == path || held.path == term.path) && tells(held.truncate, term.truncate)
            }) && !(late && column.is_copy)
                && (column.is_original || !wants_original)
        });
        column.or_else(|| Some(self.view.columns.len() + self.parent.iter().position(|held| *held == path)?))
    }

    /// A part of the record's own key, which counts as stored even if what it refers to has expired.
    pub(super) fn identity(&mut self, path: &Path) -> Cell {
        let term = path.clone().into();
        match self.stored(&term) {
            Some(slot) => self.column(slot),
            None => self.term(&term, true),
        }
    }

    pub(super) fn term(&mut self, term: &Term, early: bool) -> Cell {
        let slot = match self.stored(term).filter(|_| !self.may_have_perished(&term.path.hops)) {
            Some(slot) => self.column(slot).slot,
            None => self.want(Want::Value(term.path.clone()), early),
        };
        Cell { slot, truncate: term.truncate }
    }

    pub(super) fn want(&mut self, want: Want, early: bool) -> usize {
        if let Some(known) = self.wanted.iter_mut().find(|known| known.want == want) {
            known.early |= early;
            return known.slot;
        }
        let slot = self.slots();
        self.wanted.push(Wanted { want, slot, early });
        slot
    }

    /// The slots of the key of the record at the end of `route`.
    fn key(&self, route: &[Hop]) -> Option<Vec<usize>> {
        let model = self.planner.model;
        model[model.end(self.view.entity, route)]
            .key
            .iter()
            .map(|path| self.stored(&path.under(route).into()))
            .collect()
    }

    fn destination(&self, index: usize) -> Option<Destination> {
        let model = self.planner.model;
        let (route, is_rows) = match &self.wanted[index].want {
            Want::Value(path) => (&path.hops[..], false),
            // A parent is found by the reference to it, and other relatives by the key of the record before them.
            Want::Rows(route, _) if model.holds(*route.last()?) => (&route[..], true),
            Want::Rows(route, _) => (route.split_last()?.1, true),
        };
        // A join may not start before a to-many relative of the tuple, as it would find all the others too.
        let least = route.iter().rposition(|hop| model.is_many(*hop)).map_or(0, |at| at + 1);
        let perishing = self.perishing(route);
        let most = perishing.map_or(route.len(), |at| at + 1);
        let known = (least..=most).rev().find(|end| self.key(&route[..*end]).is_some())?;
        let (start, rest) = route.split_at(known);
        if let Want::Value(path) = &self.wanted[index].want {
            self.planner.record_dependency(model.is_updated(path.field).then_some(CatalogKey::Counter(path.field)));
            if let Some(counter) = self.catalog.counter(path.field).filter(|_| rest.is_empty() && perishing.is_none()) {
                return Some(Destination::Counter(route.to_vec(), counter));
            }
        }
        Some(match rest.first() {
            _ if perishing.is_some_and(|at| at < known) => Destination::Record(start.to_vec()),
            None if is_rows => Destination::Relatives(index),
            Some(hop) if hop.forward => Destination::Child(start.to_vec(), *hop),
            _ => Destination::Record(start.to_vec()),
        })
    }

    /// Plans a join for all that is wanted and not stored. If the row `is_copy`, its home may embed what it lacks.
    pub(super) fn join(&mut self, pinned: &Pinned<'_>, is_copy: bool) -> Option<Joins> {
        if self.view.grouped && !self.wanted.is_empty() {
            return None;
        }
        let mut groups: BTreeMap<Destination, Vec<usize>> = BTreeMap::new();
        for index in 0..self.wanted.len() {
            groups.entry(self.destination(index)?).or_default().push(index);
        }
        // What is wanted of the tuple's own record is joined last, as relatives may be added to it on the way.
        let mut own = groups.remove(&Destination::Record(Vec::new()));
        let mut joins = Joins::new();
        for (destination, members) in groups {
            let (route, hop, kind, query) = match (&destination, &self.wanted[members[0]].want) {
                (Destination::Record(route), _) => {
                    let (outer, planned) = self.record(route, &members)?;
                    self.push(&mut joins, pinned, route, (JoinKind::One, outer, planned), &members);
                    continue;
                }
                (Destination::Counter(route, counter), _) => {
                    let (outer, planned) = self.counter(route, *counter, &members)?;
                    let kind = if route.is_empty() { JoinKind::Required } else { JoinKind::One };
                    self.push(&mut joins, pinned, route, (kind, outer, planned), &members);
                    continue;
                }
                (Destination::Child(route, hop), _) => {
                    (route.clone(), *hop, JoinKind::One, self.delegated(&[&route[..], &[*hop]].concat(), &members)?)
                }
                (_, Want::Rows(route, query)) => {
                    (route.split_last()?.1.to_vec(), *route.last()?, JoinKind::Many, query.clone())
                }
                (_, Want::Value(_)) => return None,
            };
            let embedded = self.embedded(&route, hop, &query);
            // The row that has to be read anyway may hold these relatives.
            if let Some(own) = own.as_mut().filter(|_| route.is_empty() && embedded.is_none()) {
                own.extend(members);
                continue;
            }
            // An embed that needs no further lookup can't be beaten.
            let free = embedded.as_ref().is_some_and(|(_, planned)| planned.estimate.lookups.is_empty());
            let options = embedded.into_iter().chain(if free { None } else { self.apart(&route, hop, query) });
            let best = options.min_by(|(_, a), (_, b)| self.planner.compare(a, b));
            let at_home = (is_copy && route.is_empty() && !free).then(|| self.record(&[], &members)).flatten();
            if at_home.is_some_and(|(_, home)| {
                best.as_ref().is_none_or(|(_, best)| self.planner.compare(&home, best).is_lt())
            }) {
                own.get_or_insert_default().extend(members);
                continue;
            }
            let (outer, planned) = best?;
            self.push(&mut joins, pinned, &route, (kind, outer, planned), &members);
        }
        if let Some(members) = own {
            let (outer, planned) = self.record(&[], &members)?;
            self.push(&mut joins, pinned, &[], (JoinKind::Required, outer, planned), &members);
        }
        Some(joins)
    }

    fn push(
        &mut self,
        joins: &mut Joins,
        pinned: &Pinned<'_>,
        route: &[Hop],
        join: (JoinKind, Vec<(u32, usize)>, Arc<PlannedRead>),
        members: &[usize],
    ) {
        let (kind, outer, planned) = join;
        let model = self.planner.model;
        self.used.extend(outer.iter().map(|(_, slot)| *slot));
        let values = members.iter().filter(|at| matches!(self.wanted[**at].want, Want::Value(_)));
        let rows = members.iter().filter(|at| matches!(self.wanted[**at].want, Want::Rows(..)));
        let into = values.chain(rows).map(|at| self.wanted[*at].slot).collect();
        let early = members.iter().any(|at| self.wanted[*at].early);
        let shared =
            model[model.end(self.view.entity, route)].key.iter().all(|path| pinned.fixes(&path.under(route).into()));
        let starts = (!route.is_empty()).then(|| self.planner.statistics.hot_record(self.view.entity, route));
        let ranges = self.request.query.conditions.iter().filter(|c| c.is_range() && c.term.path.hops == route);
        let ranges = ranges.filter(|c| self.view.columns.iter().any(|column| column.term() == Some(&c.term)));
        let join = Join { kind, outer, plan: planned.plan.clone(), into };
        let (route, ranges) = (route.to_vec(), ranges.cloned().collect());
        joins.push((join, JoinFlow { planned, route, starts, ranges, early, shared, runs: 0.0, carried: None }));
    }

    /// A query that gives `members` from the record at the end of `route`: their values, then their rows.
    fn delegated(&self, route: &[Hop], members: &[usize]) -> Option<Query> {
        let mut query = Query::of(self.planner.model.end(self.view.entity, route));
        for at in members {
            match &self.wanted[*at].want {
                Want::Value(path) => query.select.push(path.beyond(route)?),
                Want::Rows(to, nested) => {
                    query.includes.push(Include { route: to.strip_prefix(route)?.to_vec(), query: nested.clone() })
                }
            }
        }
        Some(query)
    }

    /// A plan that gets the record at the end of `route`, by its key and whatever else is known of where it lives.
    fn record(&self, route: &[Hop], members: &[usize]) -> Option<Subplan> {
        let mut request = self.request.nested(self.delegated(route, members)?);
        request.matches = Some(1);
        if route.is_empty() {
            request.self_joins = self.request.self_joins.checked_sub(1)?;
        }
        let (key, locator) =
            (&self.planner.model[request.query.entity].key, self.catalog.locator(request.query.entity));
        self.planner.record_dependency([CatalogKey::Home(request.query.entity)]);
        let paths = key.iter().chain(locator.iter().filter(|path| !key.contains(path)));
        let (paths, slots): (Vec<_>, Vec<_>) =
            paths.filter_map(|path| Some((path.clone(), self.stored(&path.under(route).into())?))).unzip();
        let outer = request.bind(paths).into_iter().zip(slots).collect();
        Some((outer, self.planner.plan(self.catalog, &request)?))
    }

    fn counter(&self, route: &[Hop], counter: StructureId, members: &[usize]) -> Option<Subplan> {
        let mut request =
            PlanRequest { counter: Some(counter), ..self.request.nested(self.delegated(route, members)?) };
        let outer =
            request.bind(self.planner.model[request.query.entity].key.clone()).into_iter().zip(self.key(route)?);
        Some((outer.collect(), self.planner.plan(self.catalog, &request)?))
    }

    /// A plan that finds the relatives in some other structure.
    fn apart(&self, route: &[Hop], hop: Hop, query: Query) -> Option<Subplan> {
        let mut request = self.request.nested(query);
        let model = self.planner.model;
        let (numbers, slots) = if model.holds(hop) {
            (request.bind(model[model.target(hop)].key.clone()), self.key(&[route, &[hop]].concat())?)
        } else {
            (request.correlate(model, hop), self.key(route)?)
        };
        let outer = numbers.into_iter().zip(slots).collect();
        Some((outer, self.planner.plan(self.catalog, &request)?))
    }

    /// The best plan on an embed of this row that holds the relatives.
    fn embedded(&self, route: &[Hop], hop: Hop, query: &Query) -> Option<Subplan> {
        let model = self.planner.model;
        let mut request = self.request.nested(query.clone());
        request.ties.extend(Some(hop.reversed()).filter(|back| !model.is_many(*back)));
        let plans = self.view.columns.iter().enumerate().filter_map(|(slot, column)| {
            let ColumnSource::Embed { route: at, hop: along, limit, view } = &column.holds else { return None };
            (at == route && *along == hop && view.has_all(model, &request)).then_some(())?;
            Some((slot, self.planner.plan_on(self.catalog, &request, view, Origin::Embedded { hop, limit: *limit })?))
        });
        let (slot, planned) = plans.min_by(|(_, a), (_, b)| self.planner.compare(a, b))?;
        let parent = if request.ties.is_empty() { Vec::new() } else { self.key(route)? };
        Some(((0..).zip(std::iter::once(slot).chain(parent)).collect(), Arc::new(planned)))
    }
}
