//! The joins that the engine makes within a lookup's own request, which then carries their rows.

use std::sync::Arc;

use super::estimate::JoinFlow;
use super::joins::Joins;
use super::rows::Estimated;
use super::stages::Candidate;
use crate::estimate::Work;
use crate::model::Operand;
use crate::model::value::Type;
use crate::plan::{Input, Join, KeyValue, Lookup, Method};
use crate::planner::CatalogEntry;
use crate::storage::request::{Children, Joined};
use crate::storage::structure::Form;

/// How a join's first lookup is carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carried {
    /// Once, by the key that the root is got by.
    Child,
    /// For each of the root's rows.
    Parent,
    /// As a set that the root's rows have to be in too. It gives none of its own.
    Probe,
}

impl Candidate<'_> {
    /// Has the plan's lookup carry those of its joins that the engine can make, and for less.
    pub(super) fn carry(&self, input: &mut Input, joins: &mut Joins, planned: &mut Estimated) {
        let (Some(stored), Input::Stored { lookup, unnest }) = (self.stored, input) else { return };
        let is_plain = unnest.is_empty() && lookup.driver.is_none() && !self.view.grouped && is_plain(stored.entry);
        if !(self.request.may_carry && is_plain && matches!(lookup.method, Method::Get | Method::Range)) {
            return;
        }
        let children = self.planner.engine.profile().capabilities.joins.children;
        let (mut carried, mut bytes) = (Vec::<Joined>::new(), self.largest(stored.entry));
        for (join, flow) in joins {
            let Some((joined, entry)) = self.joined(stored.entry, join, flow) else { continue };
            let is_one_run = carried.iter().chain([&joined]).all(|it| it.limit.is_none()) || carried.is_empty();
            flow.carried = if self.is_child((stored.entry, lookup), &joined, entry) {
                (children != Children::SamePartition || is_one_run).then_some(Carried::Child)
            } else {
                bytes += self.largest(entry);
                let fits = bytes <= self.planner.engine.profile().limits.advised_record_bytes.bytes();
                (fits && self.is_parent(entry) && self.pays(flow, planned)).then_some(Carried::Parent)
            };
            carried.extend(flow.carried.map(|_| joined));
        }
        let Some(own) = planned.estimate.lookups.last_mut().filter(|_| !carried.is_empty()) else { return };
        let Lookup { fetch, joined, .. } = Arc::make_mut(lookup);
        fetch.columns.extend(carried.iter().flat_map(|it| it.on.clone()));
        fetch.columns.sort_unstable();
        fetch.columns.dedup();
        *joined = carried;
        (own.plan, own.shares_units) = (lookup.clone(), children == Children::SamePartition);
    }

    fn largest(&self, entry: &CatalogEntry) -> f64 {
        entry.measured.largest_size.record.max(entry.read_bytes)
    }

    /// A join's first request, if the columns of a row of `root` are all that it takes.
    fn joined<'f>(&self, root: &CatalogEntry, join: &Join, flow: &'f JoinFlow) -> Option<(Joined, &'f CatalogEntry)> {
        let (Input::Stored { lookup, .. }, Some(first)) = (&join.plan.input, flow.planned.estimate.lookups.first())
        else {
            return None;
        };
        let column = |(value, keyed): (&KeyValue, &crate::storage::structure::Column)| {
            let KeyValue::One(Operand::Outer(number)) = value else { return None };
            let (_, slot) = join.outer.iter().find(|(held, _)| held == number)?;
            (root.structure.shape.columns.get(*slot)?.path().is_some() && keyed.path().is_some()).then_some(*slot)
        };
        let on = lookup.key.iter().zip(&first.entry.structure.shape.columns).map(column).collect::<Option<_>>()?;
        let is_whole = lookup.driver.is_none() && lookup.range.is_empty() && is_plain(&first.entry);
        let joined = Joined { fetch: lookup.fetch.clone(), on, reverse: first.reverse, limit: first.limit };
        (is_whole && matches!(lookup.method, Method::Get | Method::Range)).then_some((joined, &first.entry))
    }

    fn is_child(&self, (root, lookup): (&CatalogEntry, &Lookup), joined: &Joined, entry: &CatalogEntry) -> bool {
        let (model, own, shape) = (self.planner.model, &root.structure.shape, &entry.structure.shape);
        let is_given = lookup.is_one_key() && joined.on.iter().all(|at| *at < own.key_len());
        is_given
            && match self.planner.engine.profile().capabilities.joins.children {
                Children::None => false,
                Children::SamePartition => {
                    own.descending.is_empty()
                        && own.partition_owner(model).is_some_and(|owner| shape.partition_owner(model) == Some(owner))
                        && entry.index.is_none()
                        && entry.id != root.id
                        && joined.on.iter().copied().eq(0..shape.partition_len)
                }
                Children::Anywhere => true,
            }
    }

    fn is_parent(&self, entry: &CatalogEntry) -> bool {
        let shape = &entry.structure.shape;
        self.planner.engine.profile().capabilities.joins.parents
            && entry.index.is_none()
            && shape.key_len() == 1
            && shape.columns[0].ty != Type::Bytes
    }

    /// The engine looks a parent up for each row that it reads, where a request of its own names each only once.
    fn pays(&self, join: &JoinFlow, Estimated { estimate, flow }: &Estimated) -> bool {
        let (Some(own), Some(first)) = (estimate.lookups.last(), join.planned.estimate.lookups.first()) else {
            return false;
        };
        let (each, mut apart, mut within) = (first.work(self.planner.engine), Work::default(), Work::default());
        apart.add(&each, join.runs_among(flow));
        within.add(&each, own.rows);
        let apart = Work { requests: apart.requests.min(1.0), round_trips: apart.requests.min(1.0), ..apart };
        self.planner.price(&Work { requests: 0.0, joined_rows: own.rows, ..within }) < self.planner.price(&apart)
    }
}

/// Whether each of its rows is stored as one, where a read finds it.
fn is_plain(entry: &CatalogEntry) -> bool {
    !entry.structure.counter && entry.structure.shape.form == Form::Rows && entry.must_bind == 0
}
