//! A plan with the estimate of what its usual run touches.

use std::sync::Arc;

use crate::design::Access;
use crate::estimate::{Work, expected};
use crate::model::Consistency;
use crate::plan::{Lookup, Method, QueryPlan};
use crate::planner::{Goal, Prepared};
use crate::storage::engine::Engine;

/// One lookup of a plan, over a whole call.
#[derive(Clone, Debug)]
pub(crate) struct Touch {
    pub(crate) lookup: Arc<Lookup>,
    pub(crate) prepared: Arc<Prepared>,
    pub(crate) access: Access,
    /// The keys or slices asked for.
    pub(crate) lanes: f64,
    /// How many of the lanes one value of the key's other parts takes: its shards and buckets.
    pub(crate) spread: f64,
    /// The rows examined.
    pub(crate) rows: f64,
    /// For a range of one partition, the rows that it would examine without its limit.
    pub(crate) offered: Option<f64>,
    /// The stored rows that one lane has on average, and the most of them that it takes.
    pub(crate) lane_rows: (f64, f64),
    pub(crate) pull: Pull,
    /// Whether it finds a row by a record inside it, so that a row with many is found more often.
    pub(crate) is_by_child: bool,
    /// The shares of its picks that the busiest partition and the busiest row get, as the data's skew has it.
    pub(crate) shares: (f64, f64),
    /// The share of its picks that the commonest relative gets, if it looks relatives up.
    pub(crate) favourite: f64,
    /// The first range request's direction and limit.
    pub(crate) reverse: bool,
    pub(crate) limit: Option<usize>,
    /// The nodes that each lane asks.
    pub(crate) fanned: f64,
    /// Whether it is made for each row of an earlier lookup.
    pub(crate) is_joined: bool,
}

/// How a lookup's traffic differs from what its usual run suggests.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pull {
    /// The chance that a call looks up the busiest record, where an earlier lookup leads there.
    pub(crate) busiest: f64,
    /// How many times its usual lanes it has, once calls follow the data's skew.
    pub(crate) crowding: f64,
    /// The share of calls that need it.
    pub(crate) needed: f64,
}

impl Pull {
    pub(super) const EVEN: Self = Self { busiest: 0.0, crowding: 1.0, needed: 1.0 };
}

impl Touch {
    pub(crate) fn requests(&self, engine: &dyn Engine) -> f64 {
        let capabilities = &engine.profile().capabilities;
        let batch =
            if self.lookup.method == Method::Get { capabilities.keys_per_get } else { capabilities.slices_per_range };
        if self.lanes <= 1.0 { self.lanes } else { (self.lanes.round() / batch.max(1) as f64).ceil() }
    }

    /// The load that one lane puts on its partition.
    pub(crate) fn units_per_lane(&self, engine: &dyn Engine) -> f64 {
        self.units_per_lane_at(engine, self.prepared.read_bytes)
    }

    /// That load, if each row has `bytes`.
    pub(crate) fn units_per_lane_at(&self, engine: &dyn Engine, bytes: f64) -> f64 {
        let rows = if self.lanes > 0.0 { self.rows / self.lanes } else { 0.0 };
        let strong = self.lookup.fetch.consistency == Consistency::Strong;
        let (measured, units) = (&self.prepared.measured, |rows, bytes| engine.read_units(rows, bytes, strong));
        match self.offered {
            Some(offered) => {
                let limit = self.limit.map_or(f64::MAX, |limit| limit as f64);
                measured.range_units((offered, limit), bytes, self.favourite, units)
            }
            None => expected(rows * bytes, rows.sqrt() * measured.deviation, |bytes| units(rows, bytes)),
        }
    }

    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        Work {
            requests: self.requests(engine),
            scattered: self.lanes * (self.fanned - 1.0),
            partitions: self.lanes * self.fanned,
            records_read: self.rows,
            bytes_read: self.rows * self.prepared.read_bytes * self.prepared.share_read(&self.lookup.fetch.columns),
            read_units: self.lanes * self.units_per_lane(engine),
            ..Work::default()
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Planned {
    pub(crate) plan: Arc<QueryPlan>,
    pub(crate) reach: Reach,
    /// The rows of the result.
    pub(crate) rows: f64,
    /// The price of one run.
    pub(crate) price: f64,
}

/// What a plan, or part of one, does to the store.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    pub(crate) touches: Vec<Touch>,
    pub(crate) round_trips: f64,
    /// Records returned, included ones too.
    pub(crate) returned: f64,
    /// The most records that the caller sorts at once.
    pub(crate) sorted: f64,
    /// The goals that no key serves.
    pub(crate) scanned: Vec<Goal>,
}

impl Reach {
    /// Adds the lookups of `runs` runs of another plan; the caller accounts for the round trips.
    pub(crate) fn include(&mut self, other: &Reach, runs: f64, is_joined: bool) {
        self.touches.extend(other.touches.iter().map(|touch| Touch {
            lanes: touch.lanes * runs,
            rows: touch.rows * runs,
            pull: Pull { busiest: (touch.pull.busiest * runs).min(1.0), ..touch.pull },
            is_joined: touch.is_joined || is_joined,
            ..touch.clone()
        }));
        self.sorted = self.sorted.max(other.sorted);
        self.scanned.extend(other.scanned.iter().cloned());
    }

    /// Notes that `favoured` of the runs that made the lookups from `first` on go to one and the same record.
    pub(crate) fn favour(&mut self, first: usize, favoured: f64) {
        for touch in self.touches.iter_mut().skip(first).filter(|touch| touch.lanes > 0.0) {
            let picks = touch.lanes / touch.spread.max(1.0);
            touch.favourite = touch.favourite.max((favoured / picks).min(1.0));
        }
    }

    /// Notes what the data's skew does to the lookups from `first` on.
    pub(crate) fn pull(&mut self, first: usize, busiest: f64, crowding: f64) {
        for Touch { pull, .. } in self.touches.iter_mut().skip(first) {
            (pull.busiest, pull.crowding) = (pull.busiest.max(busiest), pull.crowding * crowding);
        }
    }

    pub(crate) fn work(&self, engine: &dyn Engine) -> Work {
        let mut work = Work { round_trips: self.round_trips, ..Work::default() };
        self.touches.iter().for_each(|touch| work.add(&touch.work(engine), 1.0));
        work
    }

    pub(crate) fn access(&self) -> Access {
        let access =
            |touch: &Touch| if touch.lanes.round() > 1.0 { touch.access.max(Access::Fanout) } else { touch.access };
        self.touches.iter().map(access).max().unwrap_or_default()
    }
}
