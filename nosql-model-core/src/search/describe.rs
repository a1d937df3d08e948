//! What an option comes to, in words.

use super::assemble::{Cause, Draft};
use super::state::State;
use super::{LayoutChange, Maintainer};
use crate::model::{Model, Path};
use crate::planner::Planner;
use crate::storage::structure::{Content, Definition, Form, Part, Role, StructureId};

impl State<'_> {
    pub(super) fn draft(&self, id: StructureId) -> Option<&Draft> {
        self.assemblies[*self.groups.get(&id)?]
            .drafts
            .iter()
            .map(|(draft, _)| &**draft)
            .find(|draft| draft.entry.id == id)
    }

    /// The structures in which a read's variable finds its records.
    pub(super) fn serving(&self, variable: usize) -> Vec<&Draft> {
        let variable = &self.space.variables[variable];
        let planned = variable.read.and_then(|read| self.outcomes.all[read].planned.as_ref());
        let entries = planned.iter().flat_map(|planned| &planned.estimate.lookups).map(|lookup| &lookup.entry);
        let mut found = Vec::from_iter(
            entries
                .filter(|it| Some(it.structure.shape.entity) == variable.finds && !it.is_directory())
                .map(|it| it.id),
        );
        found.dedup();
        found.into_iter().filter_map(|id| self.draft(id)).collect()
    }

    /// What a variable's option has built, which may be more than it asked for, or what serves in its place.
    pub(super) fn built(&self, number: usize) -> String {
        let (planner, variable, option) = (self.assembler.planner, &self.space.variables[number], self.chosen[number]);
        let groups = self.space.groups.of_option[number][option].iter();
        let placed = groups
            .flat_map(|group| &self.assemblies[*group].placed)
            .filter(|(cause, _)| *cause == Cause::Variable(number));
        let mut own: Vec<String> = Vec::new();
        for text in placed.filter_map(|(_, id)| self.draft(*id)).map(|draft| structure(planner, draft)) {
            own.extend((!own.contains(&text)).then_some(text));
        }
        let is_counter = variable.options.iter().flatten().any(|change| matches!(change, LayoutChange::Counter(_)));
        match &variable.options[option][..] {
            _ if !own.is_empty() => own.join(", and "),
            [] | [LayoutChange::Derived(..), ..] if variable.read.is_some() => match self.serving(number).first() {
                Some(draft) => structure(planner, draft),
                None => "the rows of its relatives".to_owned(),
            },
            [] if is_counter => "keep it in the record".to_owned(),
            [] if variable.options.iter().flatten().any(|it| matches!(it, LayoutChange::Stream(_))) => {
                "update them in the same call".to_owned()
            }
            [] => "a structure that only finds its records".to_owned(),
            changes => changes.iter().map(|it| change(planner, it)).collect::<Vec<_>>().join(", and "),
        }
    }
}

pub(super) fn key(planner: &Planner<'_>, definition: &Definition) -> String {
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

pub(super) fn structure(planner: &Planner<'_>, draft: &Draft) -> String {
    describe(planner, &draft.definition, draft.entry.index.is_some())
}

fn describe(planner: &Planner<'_>, definition: &Definition, is_index: bool) -> String {
    let (model, content) = (planner.model, &definition.content);
    let is_key = |path: &Path| definition.key().any(|part| part.path() == Some(path));
    let own = model.record_paths(definition.entity);
    let held = own.iter().filter(|path| content.stores.contains(path) && !is_key(path));
    let held = Vec::from_iter(held.filter(|path| !model[definition.entity].key.contains(path)));
    let what = match () {
        () if definition.role == Role::Home && definition.expands(model).is_empty() => "the home of",
        () if definition.role == Role::Home => "the links of",
        () if definition.key().any(|part| matches!(part, Part::Total(_))) => {
            if is_index {
                "an index of the totals of"
            } else {
                "a ranking of the totals of"
            }
        }
        () if definition.form == Form::Recounted => "totals, which a worker counts, of",
        () if definition.form.band_width() > 1 => &format!("totals by bands of {} of", definition.form.band_width()),
        () if content.totals.is_some() => "totals of",
        () if is_index => "an index of",
        () if own.iter().all(|path| content.stores.contains(path) || is_key(path)) => "a full copy of",
        () if held.is_empty() => "pointers to",
        () => "a partial copy of",
    };
    let filter: Vec<String> = content.filter.iter().map(|condition| model.spell_condition(condition)).collect();
    let filter = if filter.is_empty() { String::new() } else { format!(" where {}", filter.join(" and ")) };
    let holds_values =
        !(is_index && planner.engine.profile().capabilities.indexes_hold_all) && definition.role != Role::Home;
    let extras = Some(extras(model, content)).filter(|extras| holds_values && !extras.is_empty());
    let with = extras.map_or(String::new(), |extras| format!(" with {}", extras.join(" and ")));
    format!(
        "{what} {} by {}{filter}{with}{}",
        model[definition.entity].name,
        key(planner, definition),
        held_as(definition)
    )
}

pub(super) fn change(planner: &Planner<'_>, change: &LayoutChange) -> String {
    let model = planner.model;
    match change {
        LayoutChange::Home(definition @ Definition { form: Form::Packed(unit), .. }) => {
            format!("a home keyed by {}, with a record for each {}", key(planner, definition), unit.name())
        }
        LayoutChange::Home(definition) => {
            format!("a home of its own, keyed by {}{}", key(planner, definition), held_as(definition))
        }
        LayoutChange::Inside(hop) if model.is_link(*hop) => {
            format!("references inside {}", model[model.source(*hop)].name)
        }
        LayoutChange::Inside(hop) => format!("embed in {}", model.spell_hop(*hop)),
        LayoutChange::Counter(_) => "keep it in a counter of its own".to_owned(),
        LayoutChange::Stream(_) => "refresh them from a change stream".to_owned(),
        LayoutChange::Widen(entity, content) => {
            let extras = Some(extras(model, content)).filter(|extras| !extras.is_empty());
            format!(
                "keep {} in {}",
                extras.map_or("its relatives' keys".to_owned(), |it| it.join(" and ")),
                model[*entity].name
            )
        }
        LayoutChange::Derived(definition, maintainer) => describe(
            planner,
            definition,
            !matches!(maintainer, Maintainer::Application | Maintainer::ApplicationFromTotals),
        ),
    }
}

fn held_as(definition: &Definition) -> &'static str {
    match definition.form {
        Form::Set => ", in sets",
        Form::List => ", in lists",
        _ => "",
    }
}
