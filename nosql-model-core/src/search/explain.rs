//! Saying why each option won, with what the others would have cost.

use super::assemble::Cause;
use super::descent::Descent;
use super::names::Named;
use super::outcome::pattern_name;
use super::state::{Score, State};
use super::{LayoutChange, Maintainer};
use crate::design::{Alternative, Decision};
use crate::evaluate::rounded;
use crate::model::{Model, Rate};
use crate::planner::Planner;
use crate::storage::structure::{Content, Definition, Form, StructureId};

/// The alternatives shown for a decision, besides those that a policy vetoed.
const RUNNERS_UP: usize = 3;

/// Each alternative's `cost` is what it would add. The report makes that a total, as only then do the structures
/// have the names that some engines store with every row.
pub(super) fn decisions(descent: &Descent<'_>, named: &Named<'_>) -> Vec<Decision> {
    let chosen = (0..descent.tried.len()).filter_map(|variable| of_variable(descent, named, variable));
    chosen.chain(of_structures(&descent.state, named)).collect()
}

fn of_variable(descent: &Descent<'_>, named: &Named<'_>, number: usize) -> Option<Decision> {
    let (state, planner) = (&descent.state, descent.state.assembler.planner);
    let (model, variable, chosen) = (planner.model, &state.space.variables[number], state.chosen[number]);
    let scores = descent.tried[number].scores.iter().enumerate();
    let mut others: Vec<(usize, &Score)> =
        scores.filter_map(|(option, score)| Some((option, score.as_ref()?))).collect();
    // One that comes to the same layout is no alternative.
    others.retain(|(option, score)| *option != chosen && Score::default().beats(score));
    others.sort_by(|(_, a), (_, b)| a.order(b));

    if others.is_empty() && variable.vetoed.is_empty() && !variable.is_home() {
        return None;
    }
    let is_counter = variable.options.iter().flatten().any(|change| matches!(change, LayoutChange::Counter(_)));
    let label = |option: usize| match &variable.options[option][..] {
        [] if variable.read.is_some() => "no structure of its own".to_owned(),
        [] if is_counter => "keep it in the record".to_owned(),
        [] => "update them in the same call".to_owned(),
        changes => changes.iter().map(|change| describe(planner, change)).collect::<Vec<_>>().join(", and "),
    };
    let mut rejected: Vec<Alternative> = Vec::new();
    for (option, score) in &others {
        let broke = score.broke.map(|breach| breach.spell(model));
        let alternative = Alternative { choice: label(*option), cost: Some(rounded(score.added_cost())), broke };
        if rejected.len() < RUNNERS_UP
            && rejected.iter().all(|held| held.choice != alternative.choice && held.cost != alternative.cost)
        {
            rejected.push(alternative);
        }
    }
    let mut because = Vec::new();
    if let Some((read, Some(planned))) =
        variable.read.map(|read| (&model.reads()[read], &state.outcomes.all[read].planned))
    {
        let mut used: Vec<&str> = planned.estimate.lookups.iter().map(|lookup| named.name(lookup.entry.id)).collect();
        used.dedup();
        let (requests, rate) = (
            planned.estimate.work(planner.engine).requests.round().max(1.0),
            Rate::per_second(read.traffic.rate.get()),
        );
        because.push(format!(
            "{} then takes {requests} request{} to {}, at {rate}",
            read.name,
            if requests > 1.0 { "s" } else { "" },
            used.join(", ")
        ));
    }
    because.push(match rejected.first() {
        Some(Alternative { broke: Some(breach), .. }) => format!("with the runner-up, {breach}"),
        Some(_) => format!(
            "the runner-up would cost {} more",
            rounded(others.first().map_or(0.0, |(_, score)| score.added_cost()))
        ),
        _ if variable.options.len() == 1 && matches!(variable.options[0][..], [LayoutChange::Inside(_)]) => {
            "a pin demands it".to_owned()
        }
        _ => "nothing else that is allowed does better".to_owned(),
    });
    rejected.extend(variable.vetoed.iter().cloned());
    Some(Decision { rejected, ..Decision::new(&variable.subject, label(chosen), because.join("; ")) })
}

fn of_structures(state: &State<'_>, named: &Named<'_>) -> Vec<Decision> {
    let (model, mut decisions) = (state.assembler.planner.model, Vec::new());
    let used_by = |id: StructureId| {
        let users: Vec<&str> = state.outcomes.needing(id).iter().filter_map(|at| pattern_name(model, *at)).collect();
        if users.is_empty() { "loading data".to_owned() } else { users.join(", ") }
    };
    let is_supporting_index = |id: StructureId| {
        state.assemblies[state.groups[&id]]
            .placed
            .iter()
            .any(|(cause, held)| matches!(cause, Cause::SupportingIndex(_)) && *held == id)
    };
    for (draft, lists) in &named.drafts {
        let (id, name) = (draft.entry.id, named.name(draft.entry.id));
        decisions.extend(draft.repair.iter().map(|(choice, because)| Decision::new(name, choice, because)));
        if draft.definition.unique {
            let how = if draft.entry.index.is_some() { "a unique index" } else { "a row that claims each value" };
            decisions.push(Decision::new(name, how, "the model demands that no two records share the value"));
        } else if lists.is_some() {
            let because = format!("{} has an open range of time, and guessing its end would lose rows", used_by(id));
            decisions.push(Decision::new(name, "list the time buckets that have rows", because));
        } else if is_supporting_index(id) {
            decisions.push(Decision::new(
                name,
                format!("keyed by {}", key(state.assembler.planner, &draft.definition)),
                format!("{} would scan without it", used_by(id)),
            ));
        }
    }
    decisions
}

fn key(planner: &Planner<'_>, definition: &Definition) -> String {
    let model = planner.model;
    let partition = definition.partition.iter().map(|part| part.spell(model)).collect::<Vec<_>>().join(", ");
    let sort = definition
        .content
        .sort
        .iter()
        .map(|(part, descending)| part.spell(model) + if *descending { " desc" } else { "" });
    match sort.collect::<Vec<_>>().join(", ") {
        sort if partition.is_empty() && !planner.engine.profile().capabilities.unpartitioned => {
            format!("(one partition | {sort})")
        }
        sort if sort.is_empty() || partition.is_empty() => format!("({partition}{sort})"),
        sort => format!("({partition} | {sort})"),
    }
}

fn extras(model: &Model, content: &Content) -> Vec<String> {
    let copies: Vec<String> =
        content.stores.iter().filter(|path| model.is_copy(path)).map(|path| model.spell(path)).collect();
    let embeds = content.embeds.iter().map(|embed| {
        let name = &model.side(embed.hop).name;
        match (embed.limit, &embed.content.totals) {
            (_, Some(_)) => format!("totals of {name}"),
            (Some(limit), _) => format!("the first {limit} {name}"),
            _ => format!("its {name}"),
        }
    });
    (!copies.is_empty()).then(|| format!("a copy of {}", copies.join(", "))).into_iter().chain(embeds).collect()
}

fn describe(planner: &Planner<'_>, change: &LayoutChange) -> String {
    let model = planner.model;
    match change {
        LayoutChange::Home(definition @ Definition { form: Form::Packed(unit), .. }) => {
            format!("a home keyed by {}, with a record for each {}", key(planner, definition), unit.name())
        }
        LayoutChange::Home(definition) => format!("a home of its own, keyed by {}", key(planner, definition)),
        LayoutChange::Inside(hop) if model.is_link(*hop) => {
            format!("references inside {}", model[model.source(*hop)].name)
        }
        LayoutChange::Inside(hop) => format!("embed in {}", model.spell_hop(*hop)),
        LayoutChange::Counter(_) => "keep it in a counter of its own".to_owned(),
        LayoutChange::Stream(_) => "refresh them from a change stream".to_owned(),
        LayoutChange::Widen(entity, content) => {
            let extras = Some(extras(model, content))
                .filter(|extras| !extras.is_empty())
                .map_or("its relatives' keys".to_owned(), |extras| extras.join(" and "));
            format!("keep {extras} in {}", model[*entity].name)
        }
        LayoutChange::Derived(definition, maintainer) => {
            let is_key = |path: &&crate::model::Path| definition.key().any(|part| part.path() == Some(path));
            let what = match maintainer {
                Maintainer::EngineFromTotals => "an index of the totals of",
                _ if definition.form.band_width() > 1 => {
                    &format!("totals by bands of {} of", definition.form.band_width())
                }
                _ if definition.content.totals.is_some() => "totals of",
                Maintainer::Application if definition.content.stores.iter().all(|path| is_key(&path)) => "pointers to",
                Maintainer::Application => "rows of",
                Maintainer::EngineFromRecords => "an index of",
                Maintainer::EngineFromLinks => "an index of the links of",
            };
            let filter: Vec<String> =
                definition.content.filter.iter().map(|condition| model.spell_condition(condition)).collect();
            let filter = if filter.is_empty() { String::new() } else { format!(" where {}", filter.join(" and ")) };
            let with = Some(extras(model, &definition.content))
                .filter(|extras| !extras.is_empty())
                .map_or(String::new(), |extras| format!(" with {}", extras.join(" and ")));
            format!("{what} {} by {}{filter}{with}", model[definition.entity].name, key(planner, definition))
        }
    }
}
