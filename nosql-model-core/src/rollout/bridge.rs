//! The layouts of the middle stages: one design's structures, with the other's beside them, written but not read.

use super::matching::rows_of;
use super::{RolloutError, Version};
use crate::backend::Evolving;
use crate::design::{Access, Design, DesignError};
use crate::model::Model;
use crate::modeler::{Designer, Modeler};
use crate::storage::layout::{EmbedLayout, Layout, StructureLayout};
use crate::storage::structure::{Column, Embed, Role, Shape, Structure};

const APART: &str = "change the model's data in one rollout and its reads in the next, or pin what is deployed";

pub(super) fn bridges<B: Evolving>(
    designer: &Designer<B>,
    old: &Version<B>,
    new: &Version<B>,
    models: &[Model; 2],
) -> Result<[Version<B>; 2], RolloutError> {
    for (one, other) in [(old, new), (new, old)] {
        let counters = one.schema().structures().map(|(_, structure)| structure).filter(|held| held.counter);
        let mut moved = counters.filter(|held| other.schema().find(&held.name).is_none());
        let is_in_other = |held: &&Structure| has_entity(other.schema().model(), one.schema().model(), &held.shape);
        if let Some(counter) = moved.find(is_in_other) {
            let problem = "increments can't be sent to a counter and to another place as one";
            return Err(RolloutError::unsupported(
                &counter.name,
                problem,
                "design with `--keep`, which keeps counters",
            ));
        }
    }
    let bridge = |model: &Model, primary: &Version<B>, secondary: &Version<B>| {
        let layout = Layout {
            structures: structures(primary, secondary),
            schema_version: new.layout.schema_version,
            journal: old.layout.journal || new.layout.journal,
            ..primary.layout.clone()
        };
        let bridge = designer.version_beside(model, layout, &[new, old]).map_err(|error| match error {
            DesignError::Layout(error) => {
                RolloutError::unsupported(error.place, format!("beside the old layout, {}", error.problem), APART)
            }
            other => other.into(),
        })?;
        [old, new].into_iter().try_for_each(|version| check(&bridge, version)).map(|()| bridge)
    };
    Ok([bridge(&models[0], old, new)?, bridge(&models[1], new, old)?])
}

/// That a bridge keeps each of a version's structures as that version does.
fn check<B: Evolving>(bridge: &Version<B>, version: &Version<B>) -> Result<(), RolloutError> {
    for (id, structure) in version.schema().structures() {
        let is_alike = bridge.schema().find(&structure.name).is_some_and(|(held, bridged)| {
            rows_of(bridge.schema().model(), &bridged.shape) == rows_of(version.schema().model(), &structure.shape)
                && structure.shape.columns.iter().all(|column| bridged.shape.find_name(&column.name).is_some())
                && B::shares_rows((&version.deployment.codec, id), (&bridge.deployment.codec, held))
        });
        if !is_alike {
            let problem = "its rows depend on something that changes in the same rollout";
            return Err(RolloutError::unsupported(&structure.name, problem, APART));
        }
    }
    Ok(())
}

/// What the middle stages do worse than the old design. A pattern that they can't serve rightly is an error.
pub(super) fn cautions<B: Evolving>(
    designer: &Designer<B>,
    old: &Version<B>,
    bridges: [&Version<B>; 2],
) -> Result<Vec<String>, RolloutError> {
    let evaluate = |version: &Version<B>| designer.evaluate(version.schema().model(), &version.layout);
    let (before, mut cautions): (Design, Vec<String>) = (evaluate(old)?, Vec::new());
    for bridge in bridges {
        let design = evaluate(bridge)?;
        for (write, earlier) in design.writes.iter().zip(&before.writes) {
            let problem = match (earlier.access, write.access) {
                (Access::Unserved, _) => continue,
                (_, Access::Unserved) => "it can't keep the old and the new structures up at once",
                // It would turn to a structure that is not filled yet.
                (Access::Scan, _) if bridge.deployment.executor.reads_unread(&write.name) => {
                    "it scans the old structures, and can't be kept from the new ones before they are filled"
                }
                (Access::Scan, _) => continue,
                (_, Access::Scan) => {
                    cautions.push(format!("`{}` scans while both shapes are written", write.name));
                    continue;
                }
                _ => continue,
            };
            return Err(RolloutError::unsupported(&write.name, problem, APART));
        }
        let errors = design.findings.iter().filter(|finding| finding.severity == crate::design::Severity::Error);
        let new = errors.filter(|finding| {
            before.findings.iter().all(|held| (&held.rule, &held.subject) != (&finding.rule, &finding.subject))
        });
        cautions
            .extend(new.map(|found| format!("while both shapes are written, `{}`: {}", found.subject, found.message)));
    }
    cautions.sort();
    cautions.dedup();
    Ok(cautions)
}

fn structures<B: Evolving>(primary: &Version<B>, secondary: &Version<B>) -> Vec<StructureLayout> {
    let (ours, theirs) = (primary.schema().model(), secondary.schema().model());
    let mut all = Vec::new();
    for (entry, (_, structure)) in primary.layout.structures.iter().zip(primary.schema().structures()) {
        let mut entry = entry.clone();
        let twin = secondary.layout.structures.iter().zip(secondary.schema().structures());
        if let Some((twin, (_, other))) = twin.into_iter().find(|(twin, _)| twin.name == entry.name) {
            let extra = other.shape.columns.iter().filter(|column| structure.shape.find_name(&column.name).is_none());
            let extra: Vec<&Column> = extra.collect();
            entry.stores.extend(extra.iter().filter_map(|column| column.path()).map(|path| theirs.spell(path)));
            for (column, spelled) in other.shape.columns.iter().filter(|held| held.embed().is_some()).zip(&twin.embeds)
            {
                let embed = column.embed().filter(|_| extra.contains(&column));
                entry.embeds.extend(embed.map(|embed| demoted(ours, theirs, embed, spelled)));
            }
            entry.unread_columns = extra.iter().map(|column| column.name.clone()).collect();
        }
        all.push(entry);
    }
    for (entry, (_, structure)) in secondary.layout.structures.iter().zip(secondary.schema().structures()) {
        if primary.schema().find(&entry.name).is_some() {
            continue;
        }
        let (mut entry, shape) = (entry.clone(), &structure.shape);
        let link = shape.expands.first().and_then(|route| route.first()).filter(|_| entry.role == Role::Home);
        // What only the other design has lives where that design keeps it.
        if has_entity(ours, theirs, shape) && link.is_none_or(|hop| has_hop(ours, &theirs.spell_hop(*hop))) {
            entry.stores = if entry.role == Role::Home { stored(theirs, shape) } else { entry.stores };
            (entry.role, entry.unread) = (Role::Derived, true);
        }
        let embeds = shape.columns.iter().filter_map(Column::embed).zip(&entry.embeds);
        entry.embeds = embeds.map(|(embed, spelled)| demoted(ours, theirs, embed, spelled)).collect();
        all.push(entry);
    }
    all
}

fn has_entity(ours: &Model, theirs: &Model, shape: &Shape) -> bool {
    ours.find_entity(&theirs[shape.entity].name).is_some()
}

fn has_hop(model: &Model, name: &str) -> bool {
    model.entities().flat_map(|(_, entity)| &entity.hops).any(|hop| model.spell_hop(*hop) == name)
}

fn stored(model: &Model, shape: &Shape) -> Vec<String> {
    shape.columns[shape.key_len()..].iter().filter_map(Column::path).map(|path| model.spell(path)).collect()
}

/// An embed as a copy, unless there is no other home for what is in it.
fn demoted(ours: &Model, theirs: &Model, embed: &Embed, spelled: &EmbedLayout) -> EmbedLayout {
    let mut spelled = spelled.clone();
    if spelled.role == Role::Home && has_hop(ours, &theirs.spell_hop(embed.hop)) {
        (spelled.role, spelled.stores) = (Role::Derived, stored(theirs, &embed.shape));
    }
    let nested = embed.shape.columns.iter().filter_map(Column::embed).zip(&spelled.embeds);
    spelled.embeds = nested.map(|(embed, spelled)| demoted(ours, theirs, embed, spelled)).collect();
    spelled
}
