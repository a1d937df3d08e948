//! Estimating the requests of a plan's own lookup.

use std::sync::Arc;

use super::carried::Carried;
use super::estimate::{LookupEstimate, PlanEstimate, RowsPerRead};
use super::stages::{Candidate, Stored};
use crate::design::Access;
use crate::model::{Condition, Term};
use crate::plan::{KeyValue, Lookup, Method};
use crate::planner::CatalogEntry;
use crate::storage::request::Fetch;
use crate::storage::structure::Form;

impl Stored<'_> {
    /// The different keys that a call asks for, shards and buckets aside.
    fn picks(&self) -> f64 {
        self.key.listed * self.driver.map_or(1.0, |driver| driver.planned.flow.rows)
    }
}

impl Candidate<'_> {
    /// Adds a lookup that offers `tuples`, of which reading stops at `wanted`. Returns the tuples that it examines.
    pub(super) fn add_lookup(
        &self,
        estimate: &mut PlanEstimate,
        stored: &Stored<'_>,
        lookup: &Arc<Lookup>,
        tuples: f64,
        wanted: Option<f64>,
    ) -> f64 {
        let (multiple, picks, shards) = (self.view.multiple, stored.picks(), stored.key.shards);
        let buckets = self.add_buckets(estimate, stored, tuples, wanted.filter(|_| lookup.walks_buckets));
        let partition_reads = picks * shards * buckets;
        // Any one of the runs that are merged could fill the page, so each is asked for a whole one.
        let examined = wanted.map_or(tuples, |wanted| tuples.min(wanted * (picks * shards).max(1.0)));
        let (access, rows) = self.access(stored, lookup.method, partition_reads, examined);
        let each = |rows: f64| rows / partition_reads.max(f64::MIN_POSITIVE);
        let per_read = match wanted.filter(|_| multiple > 0.0 && !lookup.walks_buckets) {
            Some(wanted) => RowsPerRead { offered: each(tuples / multiple), limit: (wanted / multiple).ceil() },
            None => RowsPerRead { offered: each(rows), limit: wanted.unwrap_or(f64::INFINITY) },
        };
        let is_one_range = access == Access::Range && lookup.method == Method::Range && shards * buckets <= 1.0;
        let nodes = self.planner.engine.profile().capabilities.nodes.max(1);
        let (is_scan, is_avoidable) = self.scans(stored);
        estimate.lookups.extend(probes(stored, lookup));
        estimate.lookups.push(LookupEstimate {
            access: if is_scan { Access::Scan } else { access },
            spread: shards * buckets,
            empty_buckets: self.empty_buckets(stored),
            offered: (is_one_range && multiple == 1.0).then(|| each(tuples)),
            per_read,
            is_by_child: !self.view.unnest.is_empty() && self.request.ties.is_empty(),
            fanned: if access >= Access::Scatter { nodes as f64 } else { 1.0 },
            reverse: self.order.as_ref().is_some_and(|order| order.reverse),
            limit: wanted.map(|wanted| wanted.ceil() as usize),
            is_joined: stored.driver.is_some(),
            ..LookupEstimate::new(lookup.clone(), stored.entry.clone(), partition_reads, rows)
        });
        estimate.scanned.extend(is_avoidable.then(|| self.request.clone()));
        estimate.round_trips += 1.0;
        examined
    }

    /// How far a lookup reaches, and the stored rows that it examines.
    fn access(
        &self,
        Stored { entry, key, .. }: &Stored<'_>,
        method: Method,
        reads: f64,
        examined: f64,
    ) -> (Access, f64) {
        let multiple = self.view.multiple;
        match method {
            Method::Get => (Access::Key, reads),
            Method::Scan => (Access::Scan, entry.measured.rows),
            // A set knows its size.
            Method::Count if entry.structure.shape.form == Form::Set => (Access::Range, reads),
            // A count by rank descends a tree, where any other walks the rows.
            Method::Count if self.planner.engine.profile().capabilities.counts_by_rank => {
                (Access::Range, reads * (examined / reads.max(1.0) + 2.0).log2())
            }
            _ if entry.index.is_some_and(|index| index.scatters) => (Access::Scatter, examined / multiple),
            _ if entry.structure.unique && key.values.len() == entry.structure.shape.key_len() => (Access::Key, reads),
            _ => (Access::Range, if multiple > 0.0 { examined / multiple } else { reads }),
        }
    }

    /// Whether a range is a scan in all but name, and whether the search should add a structure to spare it.
    fn scans(&self, Stored { entry, key, .. }: &Stored<'_>) -> (bool, bool) {
        let (capabilities, leftover) = (&self.planner.engine.profile().capabilities, &self.leftover);
        let narrows = key.values.iter().any(|value| !matches!(value, KeyValue::AllShards | KeyValue::Buckets { .. }))
            || key.settled.contains(&true)
            || key.bucket.is_some() && key.directory.is_none();
        // A page of rows that pass a range soon fills. One of rows with a given value may take the whole structure.
        let skims = self.stops_at().is_some() && !leftover.seeks();
        let is_needless = !narrows && !leftover.is_empty() && !skims;
        let reads_all =
            capabilities.unpartitioned && !narrows && self.stops_at().is_none() && self.view.filter.is_empty();
        let is_unable = key.method == Method::Scan && (!capabilities.scans || capabilities.scans_read_others);
        (is_needless || reads_all && !self.view.grouped, is_needless || is_unable || entry.structure.unread)
    }

    fn empty_buckets(&self, Stored { key, .. }: &Stored<'_>) -> f64 {
        let statistics = self.planner.statistics_for(self.request);
        let Some((at, unit)) = key.bucket.filter(|_| key.directory.is_none()) else { return 0.0 };
        let KeyValue::Buckets { range, .. } = &key.values[at] else { return 0.0 };
        let beyond = |term: &Term| statistics.window(term, &self.request.hints) - statistics.span(term.path.field);
        range.iter().find(|it| it.is_range()).map_or(0.0, |it| beyond(&it.term).max(0.0) / unit.seconds())
    }

    /// Adds what it takes to find a lookup's time buckets, and returns how many of them it reads.
    /// `wanted` is set if it reads them one after the other, until it has so many tuples.
    fn add_buckets(&self, estimate: &mut PlanEstimate, stored: &Stored<'_>, tuples: f64, wanted: Option<f64>) -> f64 {
        let (statistics, key) = (self.planner.statistics_for(self.request), &stored.key);
        let Some((at, unit)) = key.bucket else { return 1.0 };
        let (KeyValue::Buckets { range, .. }, Some(term)) = (&key.values[at], self.view.columns[at].term()) else {
            return 1.0;
        };
        let span = statistics.span(term.path.field);
        let mut buckets = match range.iter().filter(|c| c.pins()).find_map(|c| c.term.truncate) {
            Some(period) => (period.seconds() / unit.seconds()).ceil(),
            None => {
                let is_bounded = range.iter().any(Condition::is_range);
                let window = if is_bounded { statistics.window(term, &self.request.hints).min(span) } else { span };
                // A window seldom starts where a bucket does, so it reaches into one more.
                (window / unit.seconds() + 1.0).round()
            }
        };
        let is_listed = key.directory.as_ref().is_some_and(|list| list.structure.shape.form != Form::Ahead);
        if is_listed {
            // Only the buckets that have rows are listed.
            buckets = buckets.min((tuples / stored.picks()).ceil()).max(1.0);
        }
        let directory = directory_lookup(stored, at, if is_listed { buckets } else { 0.0 });
        if let Some(wanted) = wanted.filter(|_| tuples > 0.0) {
            buckets = buckets.min((wanted / tuples * buckets + 1.0).round());
            // The executor doubles the buckets that it reads in each round.
            estimate.round_trips += (buckets + 1.0).log2().ceil() - 1.0;
        }
        // A list of the buckets that are ahead is read beside the first rows.
        let is_beside = !is_listed && self.order.is_some() && stored.driver.is_none();
        estimate.round_trips += f64::from(directory.is_some() && !is_beside);
        estimate.lookups.extend(directory);
        buckets
    }
}

/// The other sets of an intersection, in each of which the engine looks for the members of the smallest.
fn probes(Stored { entry, key, .. }: &Stored<'_>, lookup: &Lookup) -> Vec<LookupEstimate> {
    let sets = key.within.iter().map(|(other, _)| other).chain([*entry]);
    let least = sets.map(|set| set.measured.partition_rows.avg).fold(f64::INFINITY, f64::min);
    let probe = |(set, key): &(Arc<CatalogEntry>, Vec<KeyValue>)| {
        let fetch = Fetch::new(set.id, Vec::new(), lookup.fetch.consistency);
        let plan = Arc::new(Lookup { fetch, key: key.clone(), within: Vec::new(), ..lookup.clone() });
        LookupEstimate {
            carried: Some(Carried::Probe),
            rows: 0.0,
            ..LookupEstimate::new(plan, set.clone(), 1.0, least)
        }
    };
    key.within.iter().map(probe).collect()
}

/// The read of the list of buckets for the key column `at`, if the lookup has one.
fn directory_lookup(stored: &Stored<'_>, at: usize, listed: f64) -> Option<LookupEstimate> {
    let KeyValue::Buckets { range, directory: Some(fetch) } = &stored.key.values[at] else { return None };
    let partition = stored.key.values[..stored.entry.structure.shape.partition_len].iter();
    let key =
        partition.filter(|value| !matches!(value, KeyValue::Buckets { .. } | KeyValue::AllShards | KeyValue::Shard(_)));
    let lookup = Lookup {
        fetch: fetch.clone(),
        method: Method::Range,
        driver: None,
        key: key.cloned().collect(),
        periods: Vec::new(),
        range: range.clone(),
        walks_buckets: false,
        joined: Vec::new(),
        within: Vec::new(),
    };
    let (directory, picks) = (stored.key.directory.clone()?, stored.picks());
    Some(LookupEstimate {
        per_read: RowsPerRead { offered: listed, limit: f64::INFINITY },
        is_joined: stored.driver.is_some(),
        ..LookupEstimate::new(Arc::new(lookup), directory, picks, picks * listed)
    })
}
