//! How the data's skew falls on the lookups of a chosen plan.
//!
//! The planner counts what an average call reads. Calls follow the data, though: a seller with many orders is asked
//! about more often, and so is whatever those orders join. This works that out from a plan's [`RowFlow`].

use std::sync::Arc;

use crate::estimate::{HotRecord, SkewedRowCount, Statistics};
use crate::model::{Hop, Term};
use crate::planner::{JoinFlow, LookupEstimate, PlannedRead, RowFlow, StoredFlow};

/// How a lookup's traffic differs from what its usual run suggests.
#[derive(Clone, Copy, Debug)]
pub(super) struct SkewAdjustment {
    /// The share of its picks that go to the busiest partition.
    pub(super) partition_share: f64,
    /// The share that go to the busiest row.
    pub(super) row_share: f64,
    /// The chance that a call looks up the busiest record, where an earlier lookup leads there.
    pub(super) busiest: f64,
    /// How many times its usual partition reads it has.
    pub(super) multiplier: f64,
}

/// One for each lookup of some plans, in order, given how often each plan runs.
pub(super) fn of_runs(statistics: &Statistics<'_>, plans: &[(Arc<PlannedRead>, f64)]) -> Vec<SkewAdjustment> {
    plans.iter().flat_map(|(planned, runs)| repeated(statistics, planned, *runs)).collect()
}

/// One for each of a plan's lookups.
pub(super) fn of_read(statistics: &Statistics<'_>, planned: &PlannedRead) -> Vec<SkewAdjustment> {
    let (flow, mut all) = (&planned.flow, Vec::new());
    if let Some(stored) = &flow.stored {
        all.extend(stored.driver.iter().flat_map(|driver| repeated(statistics, driver, 1.0)));
        let own = of_own_lookup(statistics, flow, stored);
        let of = |lookup: &LookupEstimate| match lookup.is_probe() {
            true => SkewAdjustment { partition_share: lookup.entry.measured.read_share, ..own },
            false => own,
        };
        all.extend(planned.estimate.lookups.iter().skip(all.len()).take(stored.lookups).map(of));
    }
    let joins: Vec<&JoinFlow> = flow.joins.iter().filter(|join| !join.planned.estimate.lookups.is_empty()).collect();
    if !joins.is_empty() {
        let found = skewed_rows(statistics, flow);
        let examined = found.cut(1.0, flow.wanted.map_or(f64::INFINITY, |wanted| wanted.max(flow.examined)));
        let returned = found.cut(flow.passing, planned.plan.limit.map_or(f64::INFINITY, |limit| limit as f64));
        for join in joins {
            all.extend(of_join(statistics, flow, join, if join.early { examined } else { returned }));
        }
    }
    all.extend(of_runs(statistics, &flow.parts));
    all
}

fn repeated(statistics: &Statistics<'_>, planned: &PlannedRead, runs: f64) -> Vec<SkewAdjustment> {
    let mut all = of_read(statistics, planned);
    all.iter_mut().for_each(|skew| skew.busiest = (skew.busiest * runs).min(1.0));
    all
}

/// Calls follow the records that they are about, whatever rows those are kept in.
fn of_own_lookup(statistics: &Statistics<'_>, flow: &RowFlow, stored: &StoredFlow) -> SkewAdjustment {
    let (model, view) = (statistics.model, &flow.view);
    let (measured, shape) = (&stored.entry.measured, &stored.entry.structure.shape);
    let share = |columns: usize, as_stored: f64| {
        let terms = || view.columns[..columns].iter().filter_map(|column| column.term());
        let above = |term: &Term| Some(Term { path: term.path.beyond(&[stored.parent?])?, truncate: term.truncate });
        match (stored.parent, terms().map(above).collect::<Option<Vec<Term>>>()) {
            // A join asks about each parent as often as that is found, however many children it has.
            (Some(hop), Some(terms)) if !terms.is_empty() => statistics.asked_share(model.target(hop), &[], &terms),
            _ if view.is_direct => as_stored,
            _ => {
                let terms: Vec<Term> = terms().cloned().collect();
                statistics.asked_share(view.entity, &model.expansions(terms.iter().map(|term| &term.path)), &terms)
            }
        }
    };
    // A read of a total asks every one of its shards.
    let of_row = measured.row_share * if shape.grouped { measured.shards } else { 1.0 };
    SkewAdjustment {
        partition_share: share(shape.partition_len, measured.read_share),
        row_share: share(shape.key_len(), of_row),
        busiest: 0.0,
        multiplier: 1.0,
    }
}

/// What a plan's input finds where calls follow the data's skew.
fn skewed_rows(statistics: &Statistics<'_>, flow: &RowFlow) -> SkewedRowCount {
    match &flow.stored {
        Some(stored @ StoredFlow { driver: None, is_listed: false, .. }) if !flow.view.grouped => {
            let terms = flow.view.columns[..stored.given_columns].iter().filter_map(|column| column.key_term());
            statistics.skewed_rows(flow.view.entity, &terms.collect::<Vec<_>>(), stored.parent, flow.tuples)
        }
        _ => SkewedRowCount::even(flow.tuples),
    }
}

/// Those of a join that is made for each of the tuples `found`.
fn of_join(statistics: &Statistics<'_>, flow: &RowFlow, join: &JoinFlow, found: SkewedRowCount) -> Vec<SkewAdjustment> {
    let expands: Vec<Vec<Hop>> = flow.view.expansions(statistics.model).cloned().collect();
    // The share of tuples that start from the busiest record, and the share of records that the ranges keep.
    let share = match &expands[..] {
        [] => join.starts.map_or(0.0, |starts| starts.share),
        _ => statistics.busiest_share(flow.view.entity, &expands, &join.route),
    };
    let passing = statistics.selectivity(flow.view.entity, &join.ranges, &flow.hints);
    let tuples = if join.early { flow.examined } else { flow.rows };
    let (busiest, multiplier) = match join.starts {
        _ if join.shared => (share * found.mean().min(1.0), 1.0),
        // Each tuple joins a row of its own, so more tuples make more lookups.
        None => (found.finds(share, passing), if tuples > 0.0 { found.mean() / tuples } else { 1.0 }),
        Some(starts) => {
            let share = found.lucky_share(HotRecord { share, ..starts }, passing).unwrap_or(share);
            (found.finds(share, passing), 1.0)
        }
    };
    let mut all = repeated(statistics, &join.planned, join.runs);
    for (skew, lookup) in all.iter_mut().zip(&join.planned.estimate.lookups) {
        if !join.shared && lookup.hot_record > 0.0 {
            // Within a narrow range, chance can favour a record further on more than the model's skew does.
            let onward = HotRecord { records: lookup.entry.measured.rows, share: lookup.hot_record };
            skew.busiest =
                skew.busiest.max(found.lucky_share(onward, 1.0).map_or(0.0, |share| found.finds(share, 1.0)));
        }
        (skew.busiest, skew.multiplier) = (skew.busiest.max(busiest), skew.multiplier * multiplier);
    }
    all
}
