//! A plan with the estimate of what its usual run touches.

use std::sync::Arc;

use super::carried::Carried;
use crate::design::Access;
use crate::estimate::{Hints, HotRecord};
use crate::estimate::{Work, expected};
use crate::model::Consistency;
use crate::model::{Condition, Hop};
use crate::plan::{Lookup, Method, QueryPlan};
use crate::planner::catalog::view::EntityView;
use crate::planner::{CatalogEntry, PlanRequest};
use crate::storage::engine::Engine;

/// A run so long that rounding it to whole units changes nothing.
const LONG_RUN_BYTES: f64 = 1e9;

/// One lookup of a plan, over a whole call.
#[derive(Clone, Debug)]
pub(crate) struct LookupEstimate {
    pub(crate) plan: Arc<Lookup>,
    pub(crate) entry: Arc<CatalogEntry>,
    pub(crate) access: Access,
    /// The keys or slices asked for.
    pub(crate) partition_reads: f64,
    /// How many of the partition reads one value of the key's other parts takes: its shards and buckets.
    pub(crate) spread: f64,
    /// The rows examined.
    pub(crate) rows: f64,
    /// The time buckets that its range spans beyond all the data, where no list spares it those.
    pub(crate) empty_buckets: f64,
    /// For a range of one partition, the rows that it would examine without its limit.
    pub(crate) offered: Option<f64>,
    pub(crate) per_read: RowsPerRead,
    /// The share of calls that need it.
    pub(crate) needed: f64,
    /// The share of calls that take its plan, where optional conditions give a read several.
    pub(crate) taken: f64,
    /// Whether it finds a row by a record inside it, so that a row with many is found more often.
    pub(crate) is_by_child: bool,
    /// The share of its picks that the commonest relative gets, if it looks relatives up.
    pub(crate) hot_record: f64,
    /// The first range request's direction and limit.
    pub(crate) reverse: bool,
    pub(crate) limit: Option<usize>,
    /// The nodes that each partition read asks.
    pub(crate) fanned: f64,
    /// Whether it is made for each row of an earlier lookup.
    pub(crate) is_joined: bool,
    /// Set if it has no request of its own.
    pub(crate) carried: Option<Carried>,
    /// Whether it is part of a longer run, so that its bytes are not rounded up to whole units.
    pub(crate) shares_units: bool,
}

/// The stored rows of one partition read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowsPerRead {
    /// Those that it has on average.
    pub(crate) offered: f64,
    /// The most that it takes.
    pub(crate) limit: f64,
}

impl LookupEstimate {
    /// Plain ranges, with no limit.
    pub(super) fn new(plan: Arc<Lookup>, entry: Arc<CatalogEntry>, partition_reads: f64, rows: f64) -> Self {
        Self {
            plan,
            entry,
            access: Access::Range,
            partition_reads,
            spread: 1.0,
            empty_buckets: 0.0,
            rows,
            offered: None,
            per_read: RowsPerRead { offered: rows, limit: f64::INFINITY },
            needed: 1.0,
            is_by_child: false,
            hot_record: 0.0,
            reverse: false,
            limit: None,
            fanned: 1.0,
            taken: 1.0,
            is_joined: false,
            carried: None,
            shares_units: false,
        }
    }

    pub(crate) fn requests(&self, engine: &dyn Engine) -> f64 {
        if self.carried.is_some() {
            return 0.0;
        }
        let capabilities = &engine.profile().capabilities;
        let batch =
            if self.plan.method == Method::Get { capabilities.keys_per_get } else { capabilities.slices_per_range };
        let reads = self.partition_reads / self.taken;
        self.taken * if reads <= 1.0 { reads } else { (reads.round() / batch.max(1) as f64).ceil() }
    }

    pub(crate) fn is_probe(&self) -> bool {
        self.carried == Some(Carried::Probe)
    }

    /// The members that an intersection looks for in it. It reads no row for those.
    pub(crate) fn probes(&self) -> f64 {
        if self.is_probe() { self.partition_reads * self.per_read.offered } else { 0.0 }
    }

    /// The deleted and expired rows that it steps over.
    pub(crate) fn tombstones(&self) -> f64 {
        if self.plan.method == Method::Get { 0.0 } else { self.rows * self.entry.tombstones }
    }

    /// The load that one partition read puts on its partition.
    pub(crate) fn units_per_partition_read(&self, engine: &dyn Engine) -> f64 {
        self.units_per_partition_read_at(engine, self.entry.read_bytes)
    }

    /// That load, if each row has `bytes`.
    pub(crate) fn units_per_partition_read_at(&self, engine: &dyn Engine, bytes: f64) -> f64 {
        let rows = if self.partition_reads > 0.0 { self.rows / self.partition_reads } else { 0.0 };
        let strong = self.plan.fetch.consistency == Consistency::Strong;
        let (measured, units) = (&self.entry.measured, |rows, bytes| engine.read_units(rows, bytes, strong));
        if self.shares_units {
            return units(rows, LONG_RUN_BYTES) * rows * bytes / LONG_RUN_BYTES;
        }
        match self.offered {
            Some(offered) => {
                let limit = self.limit.map_or(f64::MAX, |limit| limit as f64);
                measured.range_units((offered, limit), bytes, self.hot_record, units)
            }
            None => expected(rows * bytes, rows.sqrt() * measured.deviation, |bytes| units(rows, bytes)),
        }
    }

    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        let is_covered = self.plan.method == Method::Range && self.entry.covers(&self.plan.fetch.columns);
        if self.is_probe() {
            return Work { partitions: self.partition_reads, joined_rows: self.probes(), ..Work::default() };
        }
        Work {
            requests: self.requests(engine),
            scattered: self.partition_reads * (self.fanned - 1.0),
            partitions: self.partition_reads * self.fanned,
            joined_rows: if self.carried == Some(Carried::Parent) { self.partition_reads } else { 0.0 },
            records_read: self.rows,
            covered_rows: if is_covered { self.rows } else { 0.0 },
            tombstones: self.tombstones(),
            bytes_read: self.rows
                * if is_covered {
                    self.entry.measured.size.record
                } else {
                    self.entry.read_bytes * self.entry.share_read(&self.plan.fetch.columns)
                },
            read_units: self.partition_reads * self.units_per_partition_read(engine),
            ..Work::default()
        }
    }
}

/// A read's plan, with its estimates.
#[derive(Debug)]
pub(crate) struct PlannedRead {
    pub(crate) plan: Arc<QueryPlan>,
    pub(crate) estimate: PlanEstimate,
    pub(crate) flow: RowFlow,
    /// The price of one run.
    pub(crate) price: f64,
}

/// How many rows pass each stage of a plan. Heat doesn't enter a price, so it is worked out from this later, and only
/// for the plans that are chosen.
#[derive(Debug)]
pub(crate) struct RowFlow {
    pub(crate) view: Arc<EntityView>,
    /// `None` for the rows of an embed, or of other plans.
    pub(crate) stored: Option<StoredFlow>,
    pub(crate) hints: Hints,
    /// The tuples that the input offers.
    pub(crate) tuples: f64,
    /// The share of them that pass the filter.
    pub(crate) passing: f64,
    /// The tuples after which reading stops, if it can.
    pub(crate) wanted: Option<f64>,
    pub(crate) examined: f64,
    /// The rows of the result.
    pub(crate) rows: f64,
    pub(crate) joins: Vec<JoinFlow>,
    /// The plans that it is made of, each with how often it runs in a call. Their lookups come last.
    pub(crate) parts: Vec<(Arc<PlannedRead>, f64)>,
}

impl RowFlow {
    pub(super) fn of_parts(view: Arc<EntityView>, rows: f64, parts: Vec<(Arc<PlannedRead>, f64)>) -> Self {
        let (hints, joins) = Default::default();
        Self { view, stored: None, hints, tuples: rows, passing: 1.0, wanted: None, examined: rows, rows, joins, parts }
    }
}

/// A plan's own lookup. Among the plan's lookups, its driver's come before it, and its joins' after.
#[derive(Debug)]
pub(crate) struct StoredFlow {
    pub(crate) entry: Arc<CatalogEntry>,
    pub(crate) driver: Option<Arc<PlannedRead>>,
    /// More than one if it lists its buckets first, or is an intersection.
    pub(crate) lookups: usize,
    /// The key columns that it gives values to.
    pub(crate) given_columns: usize,
    /// Whether it gives one of them a list.
    pub(crate) is_listed: bool,
    /// The hop to the record that it is joined to, if it is.
    pub(crate) parent: Option<Hop>,
}

#[derive(Debug)]
pub(crate) struct JoinFlow {
    pub(crate) planned: Arc<PlannedRead>,
    /// The way from the tuple's record to the one that it starts from.
    pub(crate) route: Vec<Hop>,
    /// The records at the end of that route, unless it is empty.
    pub(crate) starts: Option<HotRecord>,
    /// The query's ranges on what the view holds of that record.
    pub(crate) ranges: Vec<Condition>,
    /// Whether it comes before the filter.
    pub(crate) early: bool,
    /// Whether all tuples join the same record.
    pub(crate) shared: bool,
    /// How often it runs in a call.
    pub(crate) runs: f64,
    pub(crate) carried: Option<Carried>,
}

impl JoinFlow {
    /// The tuples of `flow` that it is made for.
    pub(super) fn picks(&self, flow: &RowFlow) -> f64 {
        let tuples = if self.early { flow.examined } else { flow.rows };
        if self.shared { tuples.min(1.0) } else { tuples }
    }

    /// Tuples that join the same record share one lookup.
    pub(super) fn runs_among(&self, flow: &RowFlow) -> f64 {
        self.starts.map_or(self.picks(flow), |starts| starts.distinct(self.picks(flow)))
    }
}

/// What a plan, or part of one, does to the store.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlanEstimate {
    pub(crate) lookups: Vec<LookupEstimate>,
    pub(crate) round_trips: f64,
    /// Records returned, included ones too.
    pub(crate) returned: f64,
    /// The most records that the caller sorts at once.
    pub(crate) sorted: f64,
    /// The requests that no key serves.
    pub(crate) scanned: Vec<PlanRequest>,
}

impl PlanEstimate {
    /// Adds the lookups of `runs` runs of another plan; the caller accounts for the round trips.
    pub(crate) fn include(&mut self, other: &PlanEstimate, runs: f64, is_joined: bool) {
        self.lookups.extend(other.lookups.iter().map(|lookup| LookupEstimate {
            partition_reads: lookup.partition_reads * runs,
            rows: lookup.rows * runs,
            is_joined: lookup.is_joined || is_joined,
            ..lookup.clone()
        }));
        self.sorted = self.sorted.max(other.sorted);
        self.scanned.extend(other.scanned.iter().cloned());
    }

    /// Notes that `hot_share` of the runs that made the lookups from `first` on go to one and the same record.
    pub(crate) fn note_hot_record(&mut self, first: usize, hot_share: f64) {
        for lookup in self.lookups.iter_mut().skip(first).filter(|lookup| lookup.partition_reads > 0.0) {
            let picks = lookup.partition_reads / lookup.spread.max(1.0);
            lookup.hot_record = lookup.hot_record.max((hot_share / picks).min(1.0));
        }
    }

    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        let mut work = Work { round_trips: self.round_trips, ..Work::default() };
        self.lookups.iter().for_each(|lookup| work.add(&lookup.work(engine), 1.0));
        work
    }

    pub(crate) fn access(&self) -> Access {
        let access = |lookup: &LookupEstimate| {
            if lookup.partition_reads.round() > 1.0 { lookup.access.max(Access::Fanout) } else { lookup.access }
        };
        self.lookups.iter().map(access).max().unwrap_or_default()
    }
}
