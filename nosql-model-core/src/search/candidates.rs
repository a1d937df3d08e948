//! The keys that could serve a request: equalities, then order or range, then enough of the identity.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Kept;
use crate::estimate::{Hints, Statistics};
use crate::model::value::Type;
use crate::model::{
    Comparison, Condition, Disjunction, EntityId, FieldId, KeyPart, Model, Path, Pin, Query, SortBy, Term, Test,
};
use crate::planner::{PlanRequest, Planner, ranked, ranking_total, totals_for};
use crate::storage::layout::check::is_storable;
use crate::storage::structure::{Content, Definition, Form, Part, Total, identity_paths};

/// A band has up to 2 to this power narrower ones, whose counts one page of any engine holds. Our own judgement.
const BAND_BITS: u32 = 10;
/// Each level is two more rows for a write that changes the value. Our own judgement.
const MOST_BAND_LEVELS: u32 = 4;

pub(super) struct Keys<'a> {
    pub(super) model: &'a Model,
    statistics: &'a Statistics<'a>,
    kept: &'a Kept,
    unpartitioned: bool,
    key_columns: usize,
    /// Whether the busiest read that is ordered by a field first wants it descending.
    descends: BTreeMap<FieldId, bool>,
}

impl<'a> Keys<'a> {
    pub(super) fn new(planner: &Planner<'a>, kept: &'a Kept) -> Self {
        let model = planner.model;
        let mut orders = Vec::new();
        for read in model.reads() {
            for query in read.query.includes.iter().map(|include| &include.query).chain([&read.query]) {
                let first = query.order.first().and_then(|order| Some((order.term()?.path.field, order.descending)));
                orders.extend(first.map(|order| (read.traffic.rate.get(), order)));
            }
        }
        orders.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let capabilities = &planner.engine.profile().capabilities;
        Self {
            model,
            statistics: planner.statistics,
            kept,
            unpartitioned: capabilities.unpartitioned,
            key_columns: capabilities.key_columns.unwrap_or(usize::MAX),
            descends: orders.into_iter().map(|(_, order)| order).collect(),
        }
    }

    /// Whether a structure may hold `path` at all.
    pub(super) fn may_store(&self, path: &Path) -> bool {
        is_storable(self.model, path)
            && !(self.model.is_copy(path) && self.model.pins().contains(&Pin::NeverCopy(path.field)))
    }

    /// A structure that is looked up by `equal` and ordered by `sort`. A sort key and its reverse serve the same
    /// reads, so both give the same definition.
    pub(super) fn keyed(&self, entity: EntityId, mut equal: Vec<Part>, mut sort: Vec<(Part, bool)>) -> Definition {
        let wanted =
            |part: &Part| part.path().and_then(|path| self.descends.get(&path.field)).is_some_and(|descends| *descends);
        if sort.first().is_some_and(|(part, descending)| wanted(part) != *descending) {
            sort.iter_mut().for_each(|(_, descending)| *descending = !*descending);
        }
        if self.unpartitioned {
            sort.splice(..0, equal.drain(..).map(|part| (part, false)));
        }
        Definition::derived(entity, equal, Content { sort, ..Content::default() })
    }

    /// The structure that lets only one of the records that pass `filter` have each value of `paths`.
    pub(super) fn claim(&self, entity: EntityId, (paths, filter): (&[Path], &[Condition])) -> Definition {
        let mut claim = self.keyed(entity, paths.iter().cloned().map(Part::from).collect(), Vec::new());
        claim.content.filter = self.presence(paths.iter()).chain(filter.iter().cloned()).collect();
        claim.content.stores.extend(self.model[entity].key.iter().cloned());
        claim.unique = true;
        claim
    }

    /// The counter for a field that writes increment, if it could live in one.
    pub(super) fn counter(&self, field: FieldId) -> Option<Definition> {
        let (model, entity) = (self.model, self.model[field].entity);
        (model.is_updated(field) && model.uncountable(field).is_none()).then_some(())?;
        let mut counter = self.keyed(entity, model[entity].key.iter().cloned().map(Part::from).collect(), Vec::new());
        counter.content.totals = Some([Total::Count, Total::Sum(Path::own(field))].into());
        Some(Definition { counter: true, ..counter })
    }

    /// Conditions that leave out the records that lack one of `paths`.
    fn presence<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> impl Iterator<Item = Condition> {
        paths
            .filter(|path| crate::storage::structure::may_be_absent(self.model, path))
            .map(|path| Condition::new(path.clone(), Test::IsNotNull))
    }

    /// Structures of records that serve `request`, storing only what they filter and sort by. The likeliest is first.
    pub(super) fn of_records(&self, request: &PlanRequest) -> Vec<Definition> {
        let (model, query) = (self.model, &request.query);
        let conditions = self.ranked(query.conditions.iter().filter(|c| self.may_store(&c.term.path)));
        let is_given = |path: &Path| {
            conditions.iter().any(|c| {
                c.term == path.clone().into() && matches!(c.test, Test::Compare(Comparison::Equal, _) | Test::In(_))
            })
        };
        let to_one =
            || conditions.iter().map(|c| &c.term.path).filter(|path| !path.hops.iter().any(|hop| model.is_many(*hop)));
        let entity = &model[query.entity];
        let by_identity = if entity.key.iter().all(is_given) {
            Some(self.keyed(query.entity, entity.key.iter().cloned().map(Part::from).collect(), Vec::new()))
        } else {
            let is_implied = |filter: &Condition| conditions.iter().any(|condition| condition.implies(filter));
            let given = entity
                .constraints()
                .find(|(paths, filter)| paths.iter().all(is_given) && filter.iter().all(is_implied));
            given.map(|constraint| self.claim(query.entity, constraint))
        };
        if let Some(mut definition) = by_identity.filter(|_| !request.ties.iter().any(|hop| model.is_many(*hop))) {
            definition.content.stores.extend(to_one().filter(|path| !model.is_copy(path)).cloned());
            return vec![definition];
        }

        let order = query.order.iter().map_while(|order| match &order.by {
            SortBy::Term(term)
                if query.aggregates.is_empty() && self.may_store(&term.path) && !model.can_perish(&term.path) =>
            {
                Some((Part::Term(term.clone()), order.descending))
            }
            _ => None,
        });
        let order: Vec<(Part, bool)> = order.collect();
        let mut definitions = Vec::new();
        for filters in [true, false] {
            let (constant, keyed): (Vec<&Condition>, Vec<&Condition>) =
                conditions.iter().partition(|c| filters && self.is_filter(c));
            let is_period = |c: &Condition| {
                c.term.truncate.is_some()
                    && c.pins()
                    && order.first().is_none_or(|(part, _)| part.path() == Some(&c.term.path))
            };
            let mut equal = self.equalities(query.entity, keyed.iter().copied().filter(|c| !is_period(c)));
            // What finds no room beside the order, a range and the identity is tested on the rows.
            equal.truncate(self.key_columns.saturating_sub(order.len().max(1) + entity.key.len()));
            let range =
                keyed.iter().filter(|c| c.is_range() || is_period(c)).map(|c| (Part::from(c.term.path.clone()), false));
            let by_range = range
                .filter(|(part, _)| order.first().is_none_or(|(first, _)| first.path() != part.path()))
                .map(|part| vec![part]);
            let mut sorts: Vec<Vec<(Part, bool)>> = by_range.collect();
            sorts.insert(if order.is_empty() { sorts.len() } else { 0 }, order.clone());
            for mut sort in sorts {
                let expands = model.expansions(conditions.iter().map(|c| &c.term.path));
                let descending = sort.last().is_some_and(|(_, descending)| *descending);
                sort.extend(
                    identity_paths(model, query.entity, &expands).into_iter().map(|path| (path.into(), descending)),
                );
                let mut seen: BTreeSet<Part> = equal.iter().cloned().collect();
                sort.retain(|(part, _)| seen.insert(part.clone()));
                let mut definition = self.keyed(query.entity, equal.clone(), sort);
                let demanded = keyed.iter().filter(|c| {
                    c.test != Test::IsNull
                        && seen.iter().any(|part| matches!(part, Part::Term(term) if term.path == c.term.path))
                });
                definition
                    .content
                    .filter
                    .extend(constant.iter().map(|c| (*c).clone()).chain(self.presence(demanded.map(|c| &c.term.path))));
                let checked =
                    keyed.iter().filter(|c| !c.tests_elements() || !seen.contains(&Part::Element(c.term.path.clone())));
                definition.content.stores.extend(
                    checked.map(|c| &c.term.path).chain(order.iter().filter_map(|(part, _)| part.path())).cloned(),
                );
                definition.content.stores.extend(self.chosen_by(query).map(|term| term.path.clone()));
                if !definitions.contains(&definition) {
                    definitions.push(definition);
                }
            }
        }
        definitions
    }

    /// What the `or`s and optional conditions of a query test of the record itself.
    fn chosen_by<'q>(&'q self, query: &'q Query) -> impl Iterator<Item = &'q Term> {
        let terms = query.disjunctions.iter().flat_map(Disjunction::tests).map(|condition| &condition.term);
        terms.filter(|term| self.model.record_paths(query.entity).contains(&term.path))
    }

    pub(super) fn is_filter(&self, condition: &Condition) -> bool {
        condition.is_constant()
            && self.may_store(&condition.term.path)
            && !(condition.test == Test::IsNull && self.model.can_perish(&condition.term.path))
    }

    /// The key parts that `conditions` give values to: single values first, then lists.
    fn equalities<'c>(&self, entity: EntityId, conditions: impl Iterator<Item = &'c Condition>) -> Vec<Part> {
        let (mut parts, mut conditions) = (Vec::<(bool, Part)>::new(), Vec::from_iter(conditions));
        // A key takes the elements of one collection: one that is deployed, or else the one that leaves the fewest records.
        if conditions.iter().filter(|it| it.tests_elements()).count() > 1 {
            let left = |it: &Condition| self.statistics.matches(entity, std::slice::from_ref(it), &Hints::default());
            let is_new = |it: &Condition| !self.kept.is_keyed_by(&Part::Element(it.term.path.clone()));
            conditions.sort_by(|a, b| is_new(a).cmp(&is_new(b)).then(left(a).total_cmp(&left(b))));
        }
        for condition in conditions {
            let is_scalar = self.model[condition.term.path.field].ty.is_ordered();
            let (is_list, part) = match condition.test {
                _ if condition.tests_elements() && !parts.iter().any(|(_, part)| matches!(part, Part::Element(_))) => {
                    (matches!(condition.test, Test::ContainsAny(_)), Part::Element(condition.term.path.clone()))
                }
                Test::In(_) => (true, Part::Term(condition.term.clone())),
                Test::IsNull if !is_scalar || self.model.can_perish(&condition.term.path) => continue,
                _ if condition.pins() => (false, Part::Term(condition.term.clone())),
                _ => continue,
            };
            if !parts.iter().any(|(_, held)| *held == part) {
                parts.push((is_list, part));
            }
        }
        // A reference's parts keep the order of its key, so that reads and homes agree on it.
        parts.sort_by_key(|(is_list, part)| (*is_list, part.path().map(|path| self.rank(path))));
        self.kept.in_deployed_order(parts.into_iter().map(|(_, part)| part).collect())
    }

    /// Conditions in the order that a key would have their paths in.
    fn ranked<'c>(&self, conditions: impl IntoIterator<Item = &'c Condition>) -> Vec<&'c Condition> {
        let mut conditions = Vec::from_iter(conditions);
        conditions.sort_by_cached_key(|condition| self.rank(&condition.term.path));
        conditions
    }

    /// Orders paths as the keys along their way list them, and others by their number of values, the most first.
    fn rank(&self, path: &Path) -> Vec<(usize, Reverse<u64>, usize)> {
        let model = self.model;
        let place = |entity: EntityId, part: KeyPart| model[entity].key_parts.iter().position(|held| *held == part);
        let hops = path.hops.iter().map(|hop| {
            let values = Reverse(self.statistics.records(model.target(*hop)) as u64);
            (
                place(model.source(*hop), KeyPart::Reference(*hop)).unwrap_or(usize::MAX - 1),
                values,
                hop.relationship.index(),
            )
        });
        let own = place(model[path.field].entity, KeyPart::Field(path.field)).unwrap_or(usize::MAX);
        hops.chain([(own, Reverse(self.statistics.distinct(&path.clone().into()) as u64), path.field.index())])
            .collect()
    }

    /// The directory of the groups of a `distinct` read. It never shrinks, so the groups have to be of a lasting kind.
    pub(super) fn of_groups(&self, request: &PlanRequest) -> Option<Definition> {
        let (model, query) = (self.model, &request.query);
        let is_own = |path: &Path| model.is_self_contained(query.entity, path);
        let is_listable = |Term { path, .. }: &Term| {
            let field = &model[path.field];
            let is_lasting =
                !path.hops.is_empty() || field.distinct.is_some() || matches!(field.ty, Type::Enum | Type::Bool);
            is_lasting && is_own(path) && !crate::storage::structure::may_be_absent(model, path)
        };
        (query.distinct && query.group_by.iter().all(is_listable)).then_some(())?;
        let is_given = |c: &&Condition| c.equates(&c.term.path).is_some() && !c.is_constant() && is_own(&c.term.path);
        let given = || query.conditions.iter().filter(is_given);
        let equal = self.equalities(query.entity, given());
        let sort = query
            .group_by
            .iter()
            .map(|term| (Part::Term(term.clone()), false))
            .filter(|(part, _)| !equal.contains(part));
        let mut definition = self.keyed(query.entity, equal.clone(), sort.collect());
        definition.content.filter.extend(self.presence(given().map(|c| &c.term.path)));
        definition.content.totals = Some(BTreeSet::new());
        Some(definition)
    }

    /// An index of its totals in the order of the one that `request` wants the first groups by.
    pub(super) fn of_ranking(&self, request: &PlanRequest) -> Option<Definition> {
        let (query, mut index) = (&request.query, self.of_totals(request)?);
        let (first, rest) = query.order.split_first().filter(|_| query.limit.is_some())?;
        let SortBy::Aggregate(at) = first.by else { return None };
        let total = Part::Total(ranking_total(self.model, &query.aggregates[at].function)?);
        let is_group = |(part, _): &(Part, bool)| matches!(part, Part::Term(term) if query.group_by.contains(term));
        let groups = index.content.sort.split_off(index.content.sort.iter().position(is_group)?);
        let then = rest.iter().map_while(|order| Some((Part::Term(order.term()?.clone()), order.descending)));
        let ties = groups.into_iter().map(|(part, _)| (part, first.descending));
        let mut seen = BTreeSet::new();
        let sort = [(total, first.descending)].into_iter().chain(then).chain(ties);
        index.content.sort.extend(sort.filter(|(part, _)| seen.insert(part.clone())));
        Some(index)
    }

    /// The counts that give a rank: by each value, and by ever wider bands of the field's stated range.
    pub(super) fn of_bands(&self, request: &PlanRequest) -> Option<Vec<Definition>> {
        let span = self.model[ranked(self.model, request)?.term.path.field].range_width()?;
        let (exact, bits) = (self.of_totals(request)?, (span.log2().ceil() as u32).min(i64::BITS - 1));
        let levels = bits.div_ceil(BAND_BITS).min(MOST_BAND_LEVELS);
        let wider = |level| Definition { form: Form::Banded(1_u64 << (bits * level / levels)), ..exact.clone() };
        (levels > 1).then(|| (1..levels).map(wider).chain([exact.clone()]).collect())
    }

    /// Keys for a request that has conditions on to-many relatives, if those are embedded in their record. One leaves
    /// them to be tested there. The others have entries for their values, which need not be told apart.
    pub(super) fn of_embedded(&self, request: &PlanRequest) -> Vec<Definition> {
        let (model, entity) = (self.model, request.query.entity);
        let is_embeddable =
            |hop: &crate::model::Hop| model.is_many(*hop) && model.owns(*hop) && !request.ties.contains(hop);
        let is_beyond = |path: &Path| path.hops.first().is_some_and(is_embeddable);
        let mut own = request.clone();
        own.query.conditions.retain(|condition| !is_beyond(&condition.term.path));
        if own == *request {
            return Vec::new();
        }
        let is_tested = |path: &Path| request.query.conditions.iter().any(|condition| condition.term.path == *path);
        let mut multikey = self.of_records(request);
        for Definition { content, .. } in &mut multikey {
            content.sort.retain(|(part, _)| part.path().is_none_or(|path| !is_beyond(path) || is_tested(path)));
            content.stores.retain(|path| !is_beyond(path));
        }
        multikey.retain(|definition| definition.entity == entity && definition.expanded_hop(model).is_some());
        let is_keyed =
            own.query.conditions.iter().any(|condition| !condition.is_constant()) || !own.query.order.is_empty();
        multikey.extend(if is_keyed { self.of_records(&own) } else { Vec::new() });
        multikey
    }

    /// The totals that answer `request`, if it aggregates.
    pub(super) fn of_totals(&self, request: &PlanRequest) -> Option<Definition> {
        let query = &request.query;
        let paths = query.tests().map(|c| &c.term.path).chain(query.group_by.iter().map(|term| &term.path));
        (!query.aggregates.is_empty()
            && request.apart.is_empty()
            && paths.into_iter().all(|path| self.may_store(path)))
        .then_some(())?;
        let chosen =
            || self.ranked(query.disjunctions.iter().flat_map(Disjunction::tests)).into_iter().map(|it| &it.term);
        let is_single =
            |term: &Term| self.model[term.path.field].ty.is_ordered() && self.model.expansions([&term.path]).is_empty();
        (chosen().all(is_single) && !query.tests().any(|c| matches!(c.test, Test::ContainsAny(_)))).then_some(())?;
        let (constant, keyed): (Vec<&Condition>, Vec<&Condition>) =
            self.ranked(&query.conditions).into_iter().partition(|c| self.is_filter(c));
        // A finer period among the groups also answers a condition on a coarser one.
        let grouped = |term: &Term| {
            query.group_by.iter().find(|group| {
                group.path == term.path
                    && group.truncate.is_some_and(|unit| term.truncate.is_some_and(|wider| unit.nests_in(wider)))
            })
        };
        let equal = self.equalities(query.entity, keyed.iter().copied().filter(|c| grouped(&c.term).is_none()));
        let (ranges, others): (Vec<&Condition>, Vec<&Condition>) =
            keyed.iter().partition(|c| c.is_range() || grouped(&c.term).is_some());
        let terms = ranges.iter().map(|c| grouped(&c.term).unwrap_or(&c.term)).chain(&query.group_by);
        let terms = terms
            .chain(others.iter().filter(|c| !matches!(c.test, Test::Contains(_))).map(|c| &c.term))
            .chain(chosen());
        let period = self.model.overcounts(query).filter(|_| request.ties.is_empty());
        let terms = terms.chain(&period);
        let mut seen: BTreeSet<Part> = equal.iter().cloned().collect();
        let sort = terms
            .map(|term| Part::Term(term.clone()))
            .filter(|part| seen.insert(part.clone()))
            .map(|part| (part, false));
        let mut definition = self.keyed(query.entity, equal, sort.collect());
        definition.content.filter.extend(
            constant.into_iter().cloned().chain(self.presence(keyed.iter().filter(|c| c.pins()).map(|c| &c.term.path))),
        );
        definition.content.totals = Some(totals_for(self.model, query));
        Some(definition)
    }
}
