//! What the planner is asked for: a query, with how it hangs from the query around it.

use crate::estimate::Hints;
use crate::model::{
    Action, Condition, Consistency, Disjunction, Hop, Model, Operand, Order, Path, Query, Read, SortBy, Test,
};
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
    /// Whether it selects a key to look rows up by. That stays as it was stored, though a record that it names has expired.
    pub(crate) selects_key: bool,
    /// Whether it has to start at the records' home, as only that proves them to be there.
    pub(crate) at_home: bool,
    /// How many more times the planner may go from a row to another row of the same record.
    pub(crate) self_joins: u8,
    /// The counter that alone may serve it.
    pub(crate) counter: Option<StructureId>,
    pub(crate) hints: Hints,
    pub(crate) matches: Option<u64>,
    /// The first records, of which no more is read than what puts them in order.
    pub(crate) skipped: usize,
    /// Whether each of its optional conditions is to have a plan of its own.
    pub(crate) has_variants: bool,
    /// Whether it is one alternative of an `or`, and so is not split again.
    pub(crate) is_branch: bool,
    /// Whether a write takes its first records, and so must pass over one that another call is moving in their order.
    pub(crate) is_take: bool,
    /// Whether the engine may make its joins. Those of a nested request are batched over all its runs instead.
    pub(crate) may_carry: bool,
    /// Whether its read states a `staleness` that totals from a stream's worker meet.
    pub(crate) bears_worker: bool,
    /// If set, only totals by bands of this width serve it, and its range takes whole bands.
    pub(crate) band_width: Option<u64>,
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
            selects_key: false,
            at_home: false,
            self_joins: SELF_JOINS,
            counter: None,
            hints,
            matches: None,
            skipped: 0,
            has_variants: false,
            is_branch: false,
            is_take: false,
            may_carry: false,
            bears_worker: false,
            band_width: None,
        }
    }

    pub(crate) fn of_read(read: &Read, profile: &Profile) -> Self {
        let bears_lag = read.staleness.is_none_or(|staleness| staleness >= profile.latency.lag);
        let eventual = read.consistency == Consistency::Eventual && bears_lag;
        Self {
            paged: read.paged,
            may_carry: true,
            bears_worker: eventual && read.staleness.is_some(),
            has_variants: read.query.disjunctions.iter().any(|either| either.is_optional),
            hints: Hints::of(read),
            matches: read.matches.map(|count| count.get().ceil() as u64),
            ..Self::new(read.query.clone(), if eventual { Freshness::Eventual } else { Freshness::Strong })
        }
    }

    /// Limits it to the records that a main action's `where`, order and limit pick. What depends on a relative's expiry
    /// is checked once the record has been read, and until then the stored reference stands in for it.
    pub(crate) fn aim(&mut self, model: &Model, main: &Action) {
        let own = model.record_paths(main.entity);
        let is_lasting = |Condition { term, test }: &Condition| {
            !model.can_perish(&term.path) || own.contains(&term.path) && *test != Test::IsNull
        };
        let order = |(path, descending): &(Path, bool)| Order {
            by: SortBy::Term(path.clone().into()),
            descending: *descending,
        };
        self.query.conditions = main.conditions.iter().filter(|it| is_lasting(it)).cloned().collect();
        self.query.disjunctions =
            main.disjunctions.iter().filter(|either| either.tests().all(is_lasting)).cloned().collect();
        (self.query.order, self.query.limit) = (main.order.iter().map(order).collect(), main.limit);
        (self.skipped, self.is_take) = (main.spared.unwrap_or(0), main.limit.is_some());
        self.matches = main.count.filter(|_| main.order.is_empty()).map(|count| count.get().ceil() as u64);
    }

    pub(crate) fn consistency(&self) -> Consistency {
        if self.freshness == Freshness::Strong { Consistency::Strong } else { Consistency::Eventual }
    }

    /// A request for `query` under the same demands.
    pub(crate) fn nested(&self, query: Query) -> Self {
        Self { raw: self.raw, bears_worker: self.bears_worker, hints: self.hints, ..Self::new(query, self.freshness) }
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

    /// Itself with `conditions` in place of the disjunction at `at`.
    fn assuming(&self, at: usize, conditions: &[Condition]) -> Self {
        let mut request = Self { matches: None, has_variants: false, ..self.clone() };
        request.query.disjunctions.remove(at);
        request.query.conditions.extend_from_slice(conditions);
        request.query.conditions.sort();
        request.query.conditions.dedup();
        request
    }

    /// What a call asks that gives none of the optional conditions their parameters.
    pub(crate) fn unconditional(&self) -> Self {
        let mut request = Self { has_variants: false, ..self.clone() };
        request.query.disjunctions.retain(|either| !either.is_optional);
        request
    }

    /// For each optional condition, its parameters and what a call asks that gives them.
    pub(crate) fn variants(&self) -> Vec<(Vec<String>, Self)> {
        let optional = self.query.disjunctions.iter().enumerate().filter(|(_, it)| it.is_optional && self.has_variants);
        let variant = |(at, either): (usize, &Disjunction)| {
            let request = match &either.alternatives[..] {
                [only] => self.assuming(at, only),
                _ => {
                    let mut request = self.assuming(at, &[]);
                    request.query.disjunctions.push(Disjunction { is_optional: false, ..either.clone() });
                    request
                }
            };
            (either.switches().cloned().collect(), request)
        };
        optional.map(variant).collect()
    }

    /// For each `or` that can be taken apart, a request for each alternative. They select the same paths, the key among
    /// them, and with a limit they have one total order.
    pub(crate) fn branches(&self, model: &Model) -> Vec<Vec<Self>> {
        let (query, key) = (&self.query, &model[self.query.entity].key);
        let is_tied = |it: &Condition| it.term.path.hops.first().is_some_and(|hop| self.ties.contains(hop));
        let can_split = |either: &Disjunction| {
            !(either.is_optional || self.is_branch || self.has_variants || either.tests().any(is_tied))
                && model.outlasts(query).is_none()
                && !key.iter().any(|path| model.can_perish(path))
        };
        let branch = |at: usize, alternative: &[Condition]| {
            let mut branch = Self { is_branch: true, ..self.assuming(at, alternative) };
            let Query { select, order, limit, aggregates, group_by, distinct, .. } = &mut branch.query;
            let sorted = order.iter().filter_map(Order::term).chain(&*group_by).map(|term| &term.path);
            for path in sorted.chain(aggregates.iter().filter_map(|it| it.function.path())).chain(key) {
                select.extend((!select.contains(path)).then(|| path.clone()));
            }
            *limit = limit.filter(|_| aggregates.is_empty());
            (*aggregates, *group_by, *distinct) = Default::default();
            *order = if limit.is_some() { query.total_order(model) } else { Vec::new() };
            branch.paged = limit.is_some();
            branch
        };
        let split = query.disjunctions.iter().enumerate().filter(|(_, either)| can_split(either));
        split.map(|(at, either)| either.alternatives.iter().map(|it| branch(at, it)).collect()).collect()
    }

    /// Itself and all that it can be planned as: its variants, and their branches.
    pub(crate) fn forms(&self, model: &Model) -> Vec<Self> {
        let variants = self.variants().into_iter().map(|(_, variant)| variant);
        let whole =
            std::iter::once(if self.has_variants { self.unconditional() } else { self.clone() }).chain(variants);
        whole.flat_map(|request| [vec![request.clone()], request.branches(model).concat()].concat()).collect()
    }

    /// A request for one record of a group, with the numbers of the outer values that name the group.
    pub(crate) fn witness(&self) -> (Self, Vec<u32>) {
        let Query { entity, conditions, disjunctions, group_by, .. } = self.query.clone();
        let mut request = self.nested(Query { conditions, disjunctions, limit: Some(1), ..Query::of(entity) });
        let outer = request.bind(group_by.into_iter().map(|term| term.path));
        (request, outer)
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
