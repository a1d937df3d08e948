//! Building a whole plan on one view: what its key leaves to filter, join, group and sort.

use std::sync::Arc;

use super::joins::{Tuple, Want};
use super::key::KeyMatch;
use super::leftover::Leftover;
use super::order::{Pinned, StoredOrder, stored_order};
use super::totals::{fold_records, fold_totals};
use super::{PlanRequest, PlannedRead};
use crate::model::value::Value;
use crate::model::{Comparison, Function, Hop, Operand, Order, Path, Query, SortBy, Term, Test};
use crate::plan::{Cell, Choice, Grouping, Input, KeyValue, Lookup, Method, QueryPlan, Stream};
use crate::planner::catalog::view::{EntityView, ViewColumn};
use crate::planner::{Catalog, CatalogEntry, Planner};
use crate::storage::request::Fetch;
use crate::storage::structure::{Form, Role};

/// A plan whose rows give a lookup its outer values.
pub(super) struct Driver {
    pub(super) planned: Arc<PlannedRead>,
    pub(super) values: Vec<u32>,
}

/// A structure, and what its key does for the query.
pub(super) struct Stored<'a> {
    pub(super) entry: &'a Arc<CatalogEntry>,
    pub(super) key: KeyMatch,
    pub(super) driver: Option<&'a Driver>,
}

/// Where a plan's rows come from.
pub(super) enum Origin<'a> {
    Stored(Stored<'a>),
    /// An embed along `hop`, which holds no more than `limit` rows.
    Embedded {
        hop: Hop,
        limit: Option<usize>,
    },
}

/// One way to answer a request, as far as it is settled before any slot is given out.
pub(super) struct Candidate<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) request: &'a PlanRequest,
    pub(super) view: &'a Arc<EntityView>,
    /// `None` for the rows of an embed.
    pub(super) stored: Option<&'a Stored<'a>>,
    pub(super) leftover: Leftover<'a>,
    /// Set if the rows come in the query's order.
    pub(super) order: Option<StoredOrder>,
    /// Whether a record can have several tuples.
    repeats: bool,
}

/// What a plan makes of its tuples.
struct Projection {
    grouping: Option<Grouping>,
    order: Vec<(Cell, bool)>,
    output: Vec<Cell>,
}

impl Planner<'_> {
    /// The plan that answers `request` from one view; `None` if there is no right one.
    pub(super) fn plan_on(
        &self,
        catalog: &Catalog,
        request: &PlanRequest,
        view: &Arc<EntityView>,
        origin: Origin<'_>,
    ) -> Option<PlannedRead> {
        let (model, query) = (self.model, &request.query);
        let (stored, parent) = match &origin {
            Origin::Stored(stored) => (Some(stored), None),
            Origin::Embedded { hop, .. } => (None, Some(hop.reversed()).filter(|back| !model.is_many(*back))),
        };
        let varying = stored.and_then(|stored| stored.driver).map_or(&[][..], |driver| &driver.values);
        let pinned = Pinned { model, conditions: &query.conditions, varying };
        let mut tuple = Tuple::new(self, catalog, request, view, parent);
        let leftover = Leftover::of(&pinned, request, view, &tuple, stored.map_or(&[], |stored| &stored.key.settled))?;
        if let Origin::Embedded { limit: Some(held), .. } = origin {
            subset_suffices(query, view, held, &leftover).then_some(())?;
        }
        let order = stored.and_then(|stored| stored_order(&pinned, request, stored.entry, view, &stored.key));
        let repeats = pinned.repeats(view) || stored.is_some_and(|stored| stored.key.repeats);
        let candidate = Candidate { planner: self, request, view, stored, leftover, order, repeats };
        // Records that have expired are in no other structure.
        (model.outlasts(query) == stored.and_then(|stored| stored.entry.structure.shape.outlasts())).then_some(())?;
        (!view.grouped || candidate.totals_suffice()).then_some(())?;
        (!candidate.stalls()).then_some(())?;

        let mut filter = Vec::from_iter(view.witness.map(|at| (tuple.column(at), Test::IsNotNull)));
        filter.extend(candidate.tests(&candidate.leftover, &mut tuple));
        let choices = candidate.choices(&mut tuple);
        let distinct = candidate.distinct(&mut tuple);
        let Projection { grouping, order, output } = match query.aggregates[..] {
            [] => candidate.records(&mut tuple),
            _ => candidate.groups(&mut tuple)?,
        };
        // A group that has emptied keeps its row, and must not take one of the first places.
        let counted = grouping.as_ref().and_then(|grouping| grouping.weight).filter(|_| candidate.order.is_some());
        let has_records = Test::Compare(Comparison::Greater, Operand::Literal(Value::Int(0)));
        filter.extend(counted.map(|slot| (Cell::of(slot), has_records)));
        let listed = candidate.listed(&mut tuple);
        let mut joins = tuple.join(&pinned, candidate.is_copy())?;
        let mut input = candidate.input(&tuple);
        let mut planned = candidate.estimate(&input);
        candidate.carry(&mut input, &mut joins, &mut planned);
        let [beside, early, late] = planned.add_joins(joins, &candidate.given_slots(&input));
        let stream = candidate.order.map(|StoredOrder { sort_parts, reverse, .. }| Stream {
            sort_parts,
            reverse,
            overfetch: 1.0 / planned.flow.passing,
        });
        let (slots, limit, variants) = (tuple.slots(), query.limit, Vec::new());
        let plan = QueryPlan {
            variants,
            input,
            slots,
            beside,
            early,
            filter,
            choices,
            distinct,
            grouping,
            order,
            stream,
            limit,
            late,
            listed,
            output,
        };
        let price = self.price(&planned.estimate.work(self.engine));
        Some(PlannedRead { plan: Arc::new(plan), estimate: planned.estimate, flow: planned.flow, price })
    }
}

impl Candidate<'_> {
    /// Whether kept totals can answer the query. A row of totals expires whole, with its newest record, so it goes on
    /// counting the older ones. That is allowed only within one period: one that the query groups by, or else the
    /// one by which an approximate read may be over.
    fn totals_suffice(&self) -> bool {
        let query = &self.request.query;
        let overcounted = self.planner.model.overcounts(query).filter(|_| self.request.ties.is_empty());
        let expiry = self.stored.iter().flat_map(|stored| &stored.entry.structure.shape.expiry);
        let mut periods = expiry.map(|expiry| self.view.columns[expiry.column].term());
        !query.aggregates.is_empty()
            && !self.repeats
            && periods.all(|term| {
                term.is_some_and(|term| query.group_by.contains(term) || overcounted.as_ref() == Some(term))
            })
    }

    /// Whether the row is a copy of the record, whose home may embed what it lacks.
    fn is_copy(&self) -> bool {
        let is_relative = !self.view.is_direct && self.view.unnest.is_empty();
        self.stored.is_some_and(|stored| stored.entry.structure.role != Role::Home || is_relative)
    }

    /// Whether the engine can count the rows, which takes that each of them is one record that is wanted.
    fn counts(&self) -> bool {
        let (query, Some(Stored { entry, key, .. })) = (&self.request.query, self.stored) else { return false };
        self.planner.engine.profile().capabilities.counts
            && key.method == Method::Range
            && !self.repeats
            && self.leftover.is_empty()
            && !query.aggregates.is_empty()
            && query.aggregates.iter().all(|aggregate| aggregate.function == Function::Count)
            && query.group_by.is_empty()
            && self.view.is_direct
            && !self.view.grouped
            // The engine would count rows that have expired and are not removed yet.
            && entry.structure.shape.expiry.is_empty() && matches!(entry.structure.shape.form, Form::Rows | Form::Set | Form::List)
            && !entry.index.is_some_and(|index| index.unordered)
    }

    /// Whether it can ask for too large a set. That is read in one step, during which its node does nothing else.
    fn stalls(&self) -> bool {
        let Some(Stored { entry, key, .. }) = self.stored.filter(|it| it.entry.structure.shape.form == Form::Set)
        else {
            return false;
        };
        let sets = key.within.iter().map(|(other, _)| other).chain([*entry]);
        let least = sets.map(|set| set.measured.partition_rows.max).fold(f64::INFINITY, f64::min);
        let is_walked = key.method == Method::Range && !(self.counts() && key.within.is_empty());
        is_walked && least > self.planner.engine.profile().limits.atomic_rows.get()
    }

    /// The limit, if reading can stop there.
    pub(super) fn stops_at(&self) -> Option<usize> {
        self.request.query.limit.filter(|_| self.order.is_some())
    }

    fn choices(&self, tuple: &mut Tuple<'_>) -> Vec<Choice> {
        let choices = self.leftover.choices.iter().map(|(either, alternatives)| Choice {
            switches: either.switches().cloned().collect(),
            alternatives: alternatives.iter().map(|alternative| self.tests(alternative, tuple)).collect(),
        });
        choices.collect()
    }

    fn tests(&self, leftover: &Leftover<'_>, tuple: &mut Tuple<'_>) -> Vec<(Cell, Test)> {
        let mut filter = Vec::new();
        for check in &leftover.checks {
            let cell =
                if check.is_correlated() { tuple.identity(&check.term.path) } else { tuple.term(&check.term, true) };
            filter.push((cell, check.test.clone()));
        }
        // A condition on relatives is a semi-join: the first one that meets it is enough.
        for (route, conditions) in &leftover.relatives {
            let relative = self.planner.model.end(self.request.query.entity, route);
            let query = Query { conditions: conditions.clone(), limit: Some(1), ..Query::of(relative) };
            let some = Test::Compare(Comparison::NotEqual, Operand::Literal(Value::List(Vec::new())));
            filter.push((Cell::of(tuple.want(Want::Rows(route.clone(), query), true)), some));
        }
        filter
    }

    /// What tells tuples apart, if one can come twice. A group is in two places of a ranking while its row moves.
    fn distinct(&self, tuple: &mut Tuple<'_>) -> Vec<Cell> {
        match self.stored.map(|stored| &stored.entry.structure).filter(|it| it.is_ranking()).map(|it| &it.shape) {
            Some(shape) => {
                (0..shape.key_len()).filter(|at| !shape.columns[*at].is_total()).map(|at| tuple.column(at)).collect()
            }
            None if self.repeats => self.identity(tuple),
            None => Vec::new(),
        }
    }

    fn identity(&self, tuple: &mut Tuple<'_>) -> Vec<Cell> {
        self.planner.model[self.request.query.entity].key.iter().map(|path| tuple.identity(path)).collect()
    }

    fn records(&self, tuple: &mut Tuple<'_>) -> Projection {
        let query = &self.request.query;
        let order = match &self.order {
            Some(stored) => {
                stored.order.iter().map(|(cell, descending)| (tuple.column(cell.slot), *descending)).collect()
            }
            None => {
                let asked = query.order.iter().filter_map(|order| match &order.by {
                    SortBy::Term(term) => Some((tuple.term(term, true), order.descending)),
                    SortBy::Aggregate(_) => None,
                });
                let mut order: Vec<_> = asked.collect();
                // The key breaks ties, so that a cursor stands for one place.
                order.extend(self.identity(tuple).into_iter().map(|cell| (cell, false)));
                order
            }
        };
        let selected = |path: &Path| {
            if self.request.selects_key { tuple.identity(path) } else { tuple.term(&path.clone().into(), false) }
        };
        let mut output: Vec<Cell> = query.select.iter().map(selected).collect();
        let includes = query.includes.iter().map(|include| Want::Rows(include.route.clone(), include.query.clone()));
        output.extend(includes.map(|want| Cell::of(tuple.want(want, false))));
        Projection { grouping: None, order, output }
    }

    /// For a take, the stored columns that give its order, each with where the record's own value is.
    fn listed(&self, tuple: &mut Tuple<'_>) -> Vec<(Cell, Cell)> {
        let is_asked = |term: &&Term| self.request.query.order.iter().any(|order| order.term() == Some(term));
        let stored = self.order.iter().filter(|_| self.request.is_take).flat_map(|stored| &stored.order);
        let terms = stored.filter_map(|(cell, _)| Some((*cell, self.view.columns[cell.slot].term().filter(is_asked)?)));
        terms.map(|(cell, term)| (cell, tuple.term(term, false))).filter(|(cell, own)| cell.slot != own.slot).collect()
    }

    /// `None` if the view keeps totals, and lacks one that the query needs.
    fn groups(&self, tuple: &mut Tuple<'_>) -> Option<Projection> {
        let (query, view) = (&self.request.query, self.view);
        let keys = query.group_by.iter().map(|term| tuple.term(term, true)).collect();
        let grouping = if view.grouped {
            (view.descending.len()..view.columns.len()).for_each(|column| _ = tuple.column(column));
            Grouping { keys, ..fold_totals(self.planner.model, query, view)? }
        } else {
            let folds = query.aggregates.iter().map(|aggregate| {
                let value = aggregate.function.path().map(|path| tuple.term(&path.clone().into(), true).slot);
                fold_records(&aggregate.function, value.unwrap_or_default())
            });
            Grouping { keys, weight: self.counts().then_some(0), folds: folds.collect() }
        };
        let output = (0..grouping.keys.len() + grouping.folds.len()).map(Cell::of).collect();
        Some(Projection { grouping: Some(grouping), order: group_order(query), output })
    }

    /// The slots that a write's read of one key knows before it starts. A user's read may well find nothing, and then
    /// has no use for the relatives.
    fn given_slots(&self, input: &Input) -> Vec<usize> {
        let Input::Stored { lookup, unnest } = input else { return Vec::new() };
        let is_plain = self.request.raw && lookup.is_one_key() && unnest.is_empty() && !self.view.grouped;
        let is_exact = |at: usize| self.view.columns[at].term().is_some_and(|term| term.truncate.is_none());
        (0..lookup.key.len())
            .filter(|at| is_plain && matches!(lookup.key[*at], KeyValue::One(_)) && is_exact(*at))
            .collect()
    }

    /// The first stage. It is made last, once every column that the others use is known.
    fn input(&self, tuple: &Tuple<'_>) -> Input {
        let Some(Stored { entry, key, driver }) = self.stored else {
            return Input::Embedded { rows: 0, parent: (1..).take(tuple.parent_len()).collect() };
        };
        let shape = &entry.structure.shape;
        let (method, columns) = match self.counts() {
            true => (Method::Count, Vec::new()),
            false => (key.method, tuple.fetched(entry, shape.partition_len..shape.key_len())),
        };
        let lookup = Lookup {
            fetch: Fetch { structure: entry.id, columns, consistency: self.request.consistency() },
            method,
            driver: driver.map(|driver| (driver.planned.plan.clone(), driver.values.clone())),
            key: key.values.clone(),
            periods: key.periods.clone(),
            range: key.range.clone(),
            walks_buckets: self.stops_at().is_some() && self.order.as_ref().is_some_and(|order| order.walks_buckets),
            joined: Vec::new(),
            within: key.within.iter().map(|(set, key)| (set.id, key.clone())).collect(),
        };
        Input::Stored { lookup: Arc::new(lookup), unnest: self.view.unnest.clone() }
    }
}

/// Whether the first `held` rows of an embed are all that `query` can want.
fn subset_suffices(query: &Query, view: &EntityView, held: usize, leftover: &Leftover<'_>) -> bool {
    let stored = view.columns.iter().zip(&view.descending);
    let same = |(order, (column, descending)): (&Order, (&ViewColumn, &bool))| {
        order.descending == *descending && matches!(&order.by, SortBy::Term(term) if column.term() == Some(term))
    };
    leftover.is_empty()
        && query.aggregates.is_empty()
        && query.limit.is_some_and(|limit| limit <= held)
        && query.order.len() <= view.descending.len()
        && query.order.iter().zip(stored).all(same)
        && query.conditions.iter().all(|condition| view.filter.contains(condition))
}

/// The order of grouped tuples: as asked, then by the groups' keys.
pub(super) fn group_order(query: &Query) -> Vec<(Cell, bool)> {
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
