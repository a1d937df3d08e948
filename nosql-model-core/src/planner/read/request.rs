//! What the planner is asked for: a query, with how it hangs from the query around it.

use crate::estimate::Hints;
use crate::model::{Condition, Consistency, Hop, Model, Operand, Path, Query, Read};
use crate::storage::profile::Profile;
use crate::storage::structure::StructureId;

/// How late an answer may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Freshness {
    Strong,
    /// An index may lag, but copies that a stream refreshes may not be used.
    Recent,
    Eventual,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlanRequest {
    pub(crate) query: Query,
    /// Groups of conditions on a to-many relative that need not be the one that the query's conditions speak of.
    pub(crate) apart: Vec<Vec<Condition>>,
    /// Hops that lead to records known from outside. The planner must find their links stored; to go and
    /// read them would lead back here.
    pub(crate) ties: Vec<Hop>,
    pub(crate) paged: bool,
    pub(crate) freshness: Freshness,
    /// Whether a reference counts even if its record has expired, as it does in stored keys.
    pub(crate) raw: bool,
    /// Whether it has to start at the records' home, as only that proves them to be there.
    pub(crate) at_home: bool,
    /// How many more times the planner may go from a row to another row of the same record.
    pub(crate) self_joins: u8,
    /// The counter that alone may serve it.
    pub(crate) counter: Option<StructureId>,
    pub(crate) hints: Hints,
    pub(crate) matches: Option<u64>,
}

/// From a copy to a pointer by key, and from there to the home.
const SELF_JOINS: u8 = 2;

impl PlanRequest {
    pub(crate) fn new(query: Query, freshness: Freshness) -> Self {
        let (apart, ties, hints) = (Vec::new(), Vec::new(), Hints::default());
        Self {
            query,
            apart,
            ties,
            paged: false,
            freshness,
            raw: false,
            at_home: false,
            self_joins: SELF_JOINS,
            counter: None,
            hints,
            matches: None,
        }
    }

    pub(crate) fn of_read(read: &Read, profile: &Profile) -> Self {
        let bears_lag = read.staleness.is_none_or(|staleness| staleness >= profile.latency.lag);
        let eventual = read.consistency == Consistency::Eventual && bears_lag;
        Self {
            paged: read.paged,
            hints: Hints::of(read),
            matches: read.matches.map(|count| count.get().ceil() as u64),
            ..Self::new(read.query.clone(), if eventual { Freshness::Eventual } else { Freshness::Strong })
        }
    }

    pub(crate) fn consistency(&self) -> Consistency {
        if self.freshness == Freshness::Strong { Consistency::Strong } else { Consistency::Eventual }
    }

    /// A request for `query` under the same demands.
    pub(crate) fn nested(&self, query: Query) -> Self {
        Self { raw: self.raw, hints: self.hints, ..Self::new(query, self.freshness) }
    }

    /// Makes each of `paths` equal an outer value, and returns those values' numbers.
    pub(crate) fn bind(&mut self, paths: impl IntoIterator<Item = Path>) -> Vec<u32> {
        let first = self.next_outer();
        let bound: Vec<Condition> =
            (first..).zip(paths).map(|(id, path)| Condition::equal(path, Operand::Outer(id))).collect();
        let ids = (first..).take(bound.len()).collect();
        self.query.conditions.extend(bound);
        ids
    }

    pub(crate) fn next_outer(&self) -> u32 {
        let operands = self.query.conditions.iter().chain(self.apart.iter().flatten()).flat_map(|c| c.test.operands());
        operands
            .filter_map(|operand| if let Operand::Outer(id) = operand { Some(id + 1) } else { None })
            .max()
            .unwrap_or(0)
    }

    /// Limits the request to the relatives along `hop` of one outer record, and returns the numbers of its key.
    pub(crate) fn correlate(&mut self, model: &Model, hop: Hop) -> Vec<u32> {
        let back = hop.reversed();
        if model.is_many(back) {
            let own: Vec<_> =
                self.query.conditions.extract_if(.., |c| c.term.path.hops.first() == Some(&back)).collect();
            self.apart.extend((!own.is_empty()).then_some(own));
        }
        self.ties.push(back);
        self.bind(model.reference(back))
    }

    /// A request for each of its includes, and theirs, as the planner would ask for them apart from any parent row.
    pub(crate) fn included(&self, model: &Model) -> Vec<PlanRequest> {
        let mut requests = Vec::new();
        for include in &self.query.includes {
            let mut request = self.nested(include.query.clone());
            include.route.last().map(|hop| request.correlate(model, *hop));
            let nested = request.included(model);
            requests.push(request);
            requests.extend(nested);
        }
        requests
    }
}

/// The conditions that go along `route`, as seen from its end.
pub(crate) fn beyond<'c>(conditions: impl IntoIterator<Item = &'c Condition>, route: &[Hop]) -> Vec<Condition> {
    conditions
        .into_iter()
        .filter_map(|condition| Some(condition.with_path(condition.term.path.beyond(route)?)))
        .collect()
}
