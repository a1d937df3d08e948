//! Saying why each option won: the principle behind it, and what the runner-up would do.
//!
//! No reason names a structure, since a rollout may rename those.

use super::LayoutChange;
use super::assemble::Cause;
use super::contrast::counted;
use super::descent::Descent;
use super::describe::{change, structure};
use super::names::Named;
use super::outcome::pattern_name;
use super::plainer::{MARGIN, is_unusual};
use super::state::{Score, State};
use crate::design::{Alternative, Decision};
use crate::evaluate::rounded;
use crate::model::{ByteSize, Count, EntityId, Hop, Model, Pin, Share};
use crate::planner::CatalogKey;
use crate::storage::structure::{Definition, Form, StructureId};

/// The alternatives shown for a decision, besides those that a policy vetoed.
const RUNNERS_UP: usize = 3;
/// The patterns that a reason names.
const NAMED: usize = 3;

/// Each alternative's `cost` is what it would add. The report makes that a total, as only then do the structures
/// have the names that some engines store with every row.
pub(super) fn of_variables(descent: &mut Descent<'_>) -> Vec<Decision> {
    (0..descent.tried.len()).filter_map(|variable| of_variable(descent, variable)).collect()
}

/// What is said of a model that leaves nothing to choose.
pub(super) fn plainness(model: &Model) -> Decision {
    Decision::new(
        model.name(),
        "each record under its own key, and nothing else",
        "no pattern asks for a record in any other way",
    )
}

fn of_variable(Descent { state, tried, .. }: &mut Descent<'_>, number: usize) -> Option<Decision> {
    let (planner, variable, chosen) = (state.assembler.planner, &state.space.variables[number], state.chosen[number]);
    // Nothing could serve a read better than its home does with one row.
    let planned = variable.read.and_then(|read| state.outcomes.all[read].planned.as_ref());
    let work = planned.filter(|_| variable.options[chosen].is_empty()).map(|it| it.estimate.work(planner.engine));
    if work.is_some_and(|work| work.requests <= 1.0 && work.records_read <= 1.0) && tried[number].forgone.is_none() {
        return None;
    }
    let (choice, forgone) = (state.built(number), tried[number].forgone);
    let scores = tried[number].scores.iter().enumerate().filter_map(|(option, score)| Some((option, (*score)?)));
    let mut others =
        Vec::from_iter(scores.filter(|(option, score)| *option != chosen && Score::default().beats(score)));
    others.sort_by(|(_, a), (_, b)| a.order(b));

    let (mut rejected, mut against) = (Vec::<Alternative>::new(), None);
    if let Some((option, saved)) = forgone {
        let changes = Vec::from_iter(variable.options[option].iter().map(|it| change(planner, it)));
        rejected.push(Alternative { choice: changes.join(", and "), ..Alternative::default() });
        let saved =
            if saved < 0.001 { "under 0.1%".to_owned() } else { Share::new((saved * 1e3).round() / 1e3).to_string() };
        let margin = Share::new(MARGIN);
        against = Some(format!(
            "The runner-up saves {saved} of what its patterns cost, and what is less plain has to save {margin}"
        ));
    }
    for (option, _) in others.into_iter().take(2 * RUNNERS_UP) {
        if rejected.len() < RUNNERS_UP && state.attempt(number, option).is_some() {
            let (score, other) = (state.score(0), state.built(number));
            // One that comes to the same layout is no alternative.
            if Score::default().beats(&score) && other != choice && rejected.iter().all(|held| held.choice != other) {
                let broke = score
                    .broke
                    .filter(|_| score.breaches > Score::default().breaches)
                    .map(|it| it.spell(planner.model));
                let harm = || broke.clone().or_else(|| state.contrast());
                let sentence = || {
                    harm()
                        .map_or("The runner-up does about as well".to_owned(), |it| format!("With the runner-up, {it}"))
                };
                against.get_or_insert_with(sentence);
                rejected.push(Alternative { choice: other, cost: Some(rounded(score.added_cost())), broke });
            }
        }
        state.undo(0);
    }
    rejected.extend(variable.vetoed.iter().cloned());
    let is_pinned = matches!(variable.options[chosen][..], [LayoutChange::Inside(hop)] if planner.model.pins().contains(&Pin::Embed(hop)));
    let principle = if is_pinned { "a pin demands it".to_owned() } else { state.principle(number) };
    let because = against.map_or(principle.clone(), |against| format!("{principle}. {against}"));
    (is_pinned || !rejected.is_empty())
        .then(|| Decision { rejected, ..Decision::new(&variable.subject, choice, because) })
}

fn listed(names: &[&str]) -> String {
    let mut shown = Vec::from_iter(names.iter().take(NAMED).map(|name| format!("`{name}`")));
    shown.extend((names.len() > NAMED).then(|| counted((names.len() - NAMED) as f64, "other")));
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

impl State<'_> {
    fn principle(&self, number: usize) -> String {
        let (planner, variable) = (self.assembler.planner, &self.space.variables[number]);
        let model = planner.model;
        if let Some((read, planned)) =
            variable.read.and_then(|read| Some((read, self.outcomes.all[read].planned.as_ref()?)))
        {
            let work = planned.estimate.work(planner.engine);
            let (requests, examined) =
                (counted(work.requests.round().max(1.0), "request"), counted(work.records_read.max(1.0), "row"));
            return format!("`{}` takes {requests}, and examines {examined}", model.reads()[read].name);
        }
        match (&variable.options[self.chosen[number]][..], variable.options.last().map(Vec::as_slice)) {
            ([LayoutChange::Home(home)], _) => self.of_home(home),
            ([LayoutChange::Inside(hop)], _) => self.of_embed(*hop),
            ([LayoutChange::Counter(_)], _) => {
                "it is only ever added to, so an addition needn't touch the record".to_owned()
            }
            ([LayoutChange::Stream(_)], _) => {
                format!(
                    "the write needn't wait for the copies, and reads of them bear a lag of {}",
                    planner.engine.profile().latency.lag
                )
            }
            ([], Some([LayoutChange::Counter(_)])) => "a read of the record gives it at no further cost".to_owned(),
            ([], Some([LayoutChange::Stream(_)])) => {
                "the copies are right when the write returns, with no worker".to_owned()
            }
            _ => "the write finds the first records in their order".to_owned(),
        }
    }

    fn readers(&self, entity: EntityId) -> Vec<&str> {
        let model = self.assembler.planner.model;
        let homes = self.catalog.under(CatalogKey::Home(entity));
        let reads = homes.flat_map(|home| self.outcomes.needing(home.id)).filter_map(|at| model.reads().get(*at));
        reads.map(|read| read.name.as_str()).collect()
    }

    fn of_home(&self, home: &Definition) -> String {
        let model = self.assembler.planner.model;
        let serves = Some(self.readers(home.entity)).filter(|names| !names.is_empty());
        let serves = serves.map_or(String::new(), |names| format!(", which serves {}", listed(&names)));
        match home.form {
            _ if !home.expands(model).is_empty() => {
                "each link is a row, so those of one record are one range, however many they are".to_owned()
            }
            Form::Packed(unit) => {
                format!("the rows are only added, so those of one source and {} can share a record", unit.name())
            }
            _ if home.partition.is_empty() && !self.assembler.planner.engine.profile().capabilities.unpartitioned => {
                format!("there are few enough records for one partition{serves}")
            }
            _ if is_unusual(model, home) => {
                format!("no write changes these fields, so the records can live in this order{serves}")
            }
            _ if !home.partition.is_empty() && !home.content.sort.is_empty() => {
                format!("the records that share the start of their key share a partition{serves}")
            }
            _ => format!("a record lives under its own key{serves}"),
        }
    }

    fn of_embed(&self, hop: Hop) -> String {
        let planner = self.assembler.planner;
        let (model, name, parent) = (planner.model, &planner.model.side(hop).name, planner.model.source(hop));
        let most = Count::new(planner.statistics.bound(hop).unwrap_or(1.0));
        let largest = self
            .catalog
            .under(CatalogKey::Home(parent))
            .map(|home| home.measured.largest_size.record)
            .fold(0.0, f64::max);
        let size = format!("The largest record that holds them is {}", ByteSize::from_bytes(largest.round()));
        if model.is_link(hop) {
            return format!("each {} has at most {most} `{name}`. {size}", model[parent].name);
        }
        let includes = |read: &&crate::model::Read| read.query.includes.iter().any(|it| it.route.contains(&hop));
        let readers = Vec::from_iter(model.reads().iter().filter(includes).map(|read| read.name.as_str()));
        let read =
            if readers.is_empty() { String::new() } else { format!(", are read with it by {}", listed(&readers)) };
        format!("the `{name}` belong to their {}{read}, and number at most {most}. {size}", model[parent].name)
    }
}

/// What the decisions that are `made` leave unsaid.
pub(super) fn of_structures(state: &State<'_>, named: &Named<'_>, made: &[Decision]) -> Vec<Decision> {
    let (planner, mut decisions) = (state.assembler.planner, Vec::new());
    let used_by = |id: StructureId| {
        let users: Vec<&str> =
            state.outcomes.needing(id).iter().filter_map(|at| pattern_name(planner.model, *at)).collect();
        if users.is_empty() { "loading data".to_owned() } else { listed(&users) }
    };
    let is_supporting_index = |id: StructureId| {
        let mut placed = state.assemblies[state.groups[&id]].placed.iter();
        placed.any(|(cause, held)| matches!(cause, Cause::SupportingIndex(_)) && *held == id)
    };
    let is_explained = |id: StructureId| {
        let mut reads = state.outcomes.needing(id).iter().filter_map(|at| planner.model.reads().get(*at));
        let choice = state.draft(id).map(|draft| structure(planner, draft));
        reads.any(|read| made.iter().any(|it| it.subject == read.name && Some(&it.choice) == choice.as_ref()))
    };
    for (draft, lists) in &named.drafts {
        let (id, name) = (draft.entry.id, named.name(draft.entry.id));
        decisions.extend(draft.repair.iter().map(|(choice, because)| Decision::new(name, choice, because)));
        if draft.definition.unique && draft.entry.index.is_none() {
            let because = "no two records may share the value, and no index of the engine can refuse the second";
            decisions.push(Decision::new(name, "a row that claims each value", because));
        } else if lists.is_some() {
            let because =
                format!("the range of time of {} is open or long, and guessing its end would lose rows", used_by(id));
            decisions.push(Decision::new(name, "list the time buckets that have rows", because));
        } else if is_supporting_index(id) && !draft.definition.unique && !is_explained(id) {
            decisions.push(Decision::new(
                name,
                structure(planner, draft),
                format!("{} would scan without it", used_by(id)),
            ));
        }
    }
    decisions
}
