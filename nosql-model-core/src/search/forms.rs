//! The options that only some engines have: sets, lists, covering indexes, rankings that writes keep, and totals that a
//! worker counts.

use std::collections::BTreeSet;

use super::cover::Coverer;
use super::{LayoutChange, Maintainer};
use crate::model::value::Type;
use crate::model::{Condition, Field, Hop, Path, Query};
use crate::planner::{PlanRequest, Planner};
use crate::storage::profile::Transactions;
use crate::storage::structure::{Definition, Form, Part, Role};

/// The most rows of a list. A write within one walks it from an end. Our own judgement.
const MOST_LISTED: f64 = 2000.0;

/// The most fields that are added to an index so that it covers a read. Our own judgement.
const MOST_COVERED: usize = 4;
/// The longest text among those. An index has to stay in memory, which its price doesn't show. Our own judgement.
const MOST_COVERED_BYTES: f64 = 128.0;

/// The same structure as a set or as a list, if an option is just one that can be.
pub(super) fn of_option(planner: &Planner<'_>, option: &[LayoutChange]) -> Vec<Vec<LayoutChange>> {
    let ([LayoutChange::Home(plain)] | [LayoutChange::Derived(plain, Maintainer::Application)]) = option else {
        return Vec::new();
    };
    let capabilities = &planner.engine.profile().capabilities;
    if !(capabilities.sets || capabilities.lists)
        || plain.form != Form::Rows
        || plain.content.sort.is_empty()
        || plain.content.totals.is_some()
    {
        return Vec::new();
    }
    let is_set = capabilities.sets && is_only_key(planner, plain);
    let is_list = capabilities.lists && most_rows(planner, plain).is_some_and(|most| most <= MOST_LISTED);
    let change = |form| {
        let formed = Definition { form, ..plain.clone() };
        vec![if plain.role == Role::Home {
            LayoutChange::Home(formed)
        } else {
            LayoutChange::Derived(formed, Maintainer::Application)
        }]
    };
    is_set.then_some(Form::Set).into_iter().chain(is_list.then_some(Form::List)).map(change).collect()
}

fn is_only_key(planner: &Planner<'_>, definition: &Definition) -> bool {
    let is_record = definition.role == Role::Home && definition.expands(planner.model).is_empty();
    let own = if is_record { planner.model.record_paths(definition.entity) } else { Vec::new() };
    definition.content.embeds.is_empty()
        && definition.content.stores.iter().chain(&own).all(|path| definition.key().any(|it| it.plain() == Some(path)))
}

/// The bound that a cap, or a relationship's `max`, puts on a partition.
fn most_rows(planner: &Planner<'_>, definition: &Definition) -> Option<f64> {
    let (model, entity) = (planner.model, &planner.model[definition.entity]);
    let is_given = |path: &_| definition.partition.iter().any(|part| part.plain() == Some(path));
    let of_cap = entity.cap.iter().filter(|cap| cap.per.iter().all(is_given)).map(|cap| cap.limit as f64);
    let by_parent = |hop: &&Hop| model.reference(**hop).iter().all(is_given);
    let of_parents = entity.hops.iter().filter(by_parent).filter_map(|hop| planner.statistics.bound(hop.reversed()));
    match &definition.expands(model)[..] {
        [] => of_cap.chain(of_parents).reduce(f64::min),
        [route] if route.len() == 1 && entity.key.iter().all(is_given) => planner.statistics.bound(route[0]),
        [route] if route.len() == 1 && by_parent(&&route[0]) => planner.statistics.bound(route[0].reversed()),
        _ => None,
    }
}

/// Further options that serve a request's own records.
pub(super) fn serving(coverer: &Coverer<'_>, request: &PlanRequest) -> Vec<Vec<LayoutChange>> {
    let (capabilities, mut options) = (&coverer.planner.engine.profile().capabilities, Vec::new());
    let kept = |definition, maintainer| vec![LayoutChange::Derived(definition, maintainer)];
    if capabilities.transactions == Transactions::Unguarded {
        let ranking = coverer.keys.of_ranking(request).map(|ranking| Definition { guarded: true, ..ranking });
        options.extend(ranking.map(|ranking| kept(ranking, Maintainer::ApplicationFromTotals)));
    }
    if capabilities.streams && request.bears_worker {
        let totals = coverer.keys.of_totals(request).map(|totals| Definition { form: Form::Recounted, ..totals });
        options.extend(totals.map(|totals| kept(totals, Maintainer::Application)));
    }
    options.extend(capabilities.indexes_cover.then(|| covering(coverer, request)).flatten());
    options.extend(capabilities.intersections.then(|| intersected(coverer, request)).flatten());
    options
}

/// The likeliest index, with all else that a read selects at the end of its key. A value that changed there would move
/// its record past a cursor.
fn covering(coverer: &Coverer<'_>, request: &PlanRequest) -> Option<Vec<LayoutChange>> {
    let (model, query) = (coverer.planner.model, &request.query);
    let mut index = coverer.keys.of_records(request).into_iter().next()?;
    // A read of one record gains nothing.
    (!index.unique && index.key().count() > model[query.entity].key.len()).then_some(())?;
    let aggregated = query.aggregates.iter().filter_map(|aggregate| aggregate.function.path());
    let wanted = query.select.iter().chain(aggregated).chain(query.group_by.iter().map(|term| &term.path));
    let lacking = BTreeSet::from_iter(wanted.filter(|path| index.key().all(|part| part.plain() != Some(path))));
    let fits = |path: &&Path| {
        model.is_self_contained(query.entity, path) && !model.is_mutable(path) && is_narrow(&model[path.field])
    };
    let is_worth = (1..=MOST_COVERED).contains(&lacking.len()) && lacking.iter().all(fits) && query.includes.is_empty();
    let descending = index.content.sort.last()?.1;
    index.content.sort.extend(lacking.into_iter().map(|path| (path.clone().into(), descending)));
    is_worth.then(|| vec![LayoutChange::Derived(index, Maintainer::EngineFromRecords)])
}

fn is_narrow(field: &Field) -> bool {
    match field.ty {
        Type::String | Type::Bytes => field.max_size.is_some_and(|most| most.bytes() <= MOST_COVERED_BYTES),
        _ => field.ty.is_ordered(),
    }
}

/// A set for each condition that one key can't take beside the others: those on elements, and on to-many relatives.
fn intersected(coverer: &Coverer<'_>, request: &PlanRequest) -> Option<Vec<LayoutChange>> {
    let (model, query) = (coverer.planner.model, &request.query);
    let is_apart = |it: &&Condition| it.tests_elements() || it.pins() && !model.expansions([&it.term.path]).is_empty();
    let apart = Vec::from_iter(query.conditions.iter().filter(is_apart));
    let set = |condition: &&Condition| {
        let alone = request.nested(Query { conditions: vec![(*condition).clone()], ..Query::of(query.entity) });
        let keyed = coverer.keys.of_records(&alone).into_iter().next()?;
        let is_by_identity =
            |(part, _): &(Part, bool)| part.plain().is_some_and(|it| model[query.entity].key.contains(it));
        let is_set = keyed.content.sort.iter().all(is_by_identity) && !keyed.partition.is_empty();
        is_set.then_some(LayoutChange::Derived(Definition { form: Form::Set, ..keyed }, Maintainer::Application))
    };
    let mut sets: Vec<LayoutChange> = apart.iter().filter(|_| apart.len() > 1).map(set).collect::<Option<_>>()?;
    sets.dedup();
    (!sets.is_empty()).then_some(sets)
}
